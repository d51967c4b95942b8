/* A node's traits and parameters, through the table of kinds. */
#include <ctype.h>

#include "graph/params/movement.h"
#include "infer/kinds.h"

#define NAME(kind, family) #kind,
static const char names[][sizeof "REQUANTISATION_RANGE" + 8] = {TN_KINDS(NAME)};

const char *tn_kind_name(tn_kind kind)
{
    static _Thread_local char ring[4][sizeof *names];
    static _Thread_local unsigned turn;
    char *name = ring[turn++ % TN_COUNT(ring)], *next = name;
    for (const char *c = names[kind]; *c; c++)
        if (*c != '_')
            *next++ = (char)(c == names[kind] || c[-1] == '_' ? *c : tolower(*c));
    *next = '\0';
    return kind == TN_MATMUL ? "MatMul" : name;
}

static bool spells(const char *name, const char *upper)
{
    for (;; name++, upper++) {
        name += *name == '_' && *upper == '_';
        upper += *upper == '_';
        if (toupper((unsigned char)*name) != *upper || !*name)
            return !*name && !*upper;
    }
}

tn_kind tn_kind_named(const char *name)
{
    int initial = toupper((unsigned char)*name);
    for (tn_kind kind = TN_CUSTOM + 1; kind < TN_KIND_COUNT; kind++)
        if (*names[kind] == initial && spells(name, names[kind]))
            return kind;
    return TN_OPAQUE;
}

/* Adding strings joins them, the old Select goes by rows, and a CastLike only looks at a dtype. */
bool tn_has_trait(const tn_node *node, tn_trait trait)
{
    if (!(tn_kind_row_of(node->kind).traits & trait))
        return false;
    if (trait == TN_TRAIT_COMMUTATIVE)
        return node->kind != TN_ADD || tn_value_dtype(tn_output(node, 0)) != TN_STRING;
    return trait != TN_TRAIT_ELEMENTWISE ||
           !(node->kind == TN_SELECT ? node->params != NULL
                                     : node->kind == TN_CAST && node->inputs.count > 1);
}

static int first_data(const tn_node *node)
{
    if (node->kind == TN_SPLIT && node->params)
        return ((const tn_split_params *)node->params)->data;
    return node->kind == TN_CONCAT && node->params ? ((const tn_concat_params *)node->params)->first
                                                   : 0;
}

int tn_data_count(const tn_node *node)
{
    if (node->kind == TN_CONCAT && node->params)
        return ((const tn_concat_params *)node->params)->count;
    int data = node->kind == TN_SPLIT ? 1 : tn_kind_row_of(node->kind).data;
    return data ? (int)tn_min(data, node->inputs.count) : node->inputs.count;
}

tn_value *tn_data_input(const tn_node *node, int index)
{
    return index < tn_data_count(node) ? tn_input(node, first_data(node) + index) : NULL;
}

const tn_field *tn_find_field(tn_kind kind, const char *name)
{
    const tn_params_layout *layout = tn_kind_row_of(kind).params;
    for (const tn_field *field = layout ? layout->fields : NULL; field && field->name; field++)
        if (tn_streq(field->name, name))
            return field;
    return NULL;
}

const char *tn_param_name(tn_kind kind, int index)
{
    const tn_params_layout *layout = tn_kind_row_of(kind).params;
    for (const tn_field *field = layout ? layout->fields : NULL; field && field->name; field++)
        if (index-- == 0)
            return field->name;
    return NULL;
}

tn_datum tn_integer(tn_dim integer)
{
    return (tn_datum){TN_INTEGER, .integer = integer};
}

tn_datum tn_number(double number)
{
    return (tn_datum){TN_NUMBER, .number = number};
}

tn_datum tn_integers(const tn_dim *integers, int count)
{
    return count < 0 ? (tn_datum){0} : (tn_datum){TN_LIST, .list = {count, integers}};
}

static tn_datum list_datum(tn_list list)
{
    return tn_integers(list.at, list.count);
}

tn_datum tn_keyword(const char *word)
{
    return word ? (tn_datum){TN_WORD, .word = word} : (tn_datum){0};
}

tn_datum tn_read_field(tn_arena *arena, const tn_node *node, const tn_field *field)
{
    if (field->type == TN_FIELD_DTYPE && node->kind == TN_CAST) /* The signature may have it. */
        return tn_keyword(tn_dtype_name(tn_value_dtype(tn_output(node, 0))));
    if (!node->params)
        return field->is_variant ? (tn_datum){TN_NUMBER, .number = field->usual} : (tn_datum){0};
    const void *member = (const char *)node->params + field->offset;
    switch (field->type) {
    case TN_FIELD_BOOL:
        return (tn_datum){TN_INTEGER, {*(const bool *)member}};
    case TN_FIELD_FLOAT:
        return (tn_datum){TN_NUMBER, .number = *(const float *)member};
    case TN_FIELD_DTYPE:
        return tn_keyword(tn_dtype_name(*(const tn_dtype *)member));
    case TN_FIELD_KIND:
        return *(const tn_kind *)member
                   ? tn_keyword(tn_strdup(arena, tn_kind_name(*(const tn_kind *)member)))
                   : (tn_datum){TN_INTEGER};
    case TN_FIELD_WORD:
        return tn_keyword(*(const char *const *)member);
    case TN_FIELD_LIST:
    case TN_FIELD_PERMUTATION:
        return list_datum(*(const tn_list *)member);
    case TN_FIELD_AXES: {
        tn_axis_set set = *(const tn_axis_set *)((const char *)node->params + field->set_offset);
        return list_datum(tn_list_axes(set, TN_ARRAY(arena, tn_dim, __builtin_popcountll(set))));
    }
    default:
        return (tn_datum){TN_INTEGER, {*(const tn_dim *)member}};
    }
}

tn_datum tn_param(const tn_node *node, const char *name)
{
    const tn_field *field = tn_find_field(node->kind, name);
    return field && node->understood ? tn_read_field(tn_arena_of(node), node, field)
                                     : (tn_datum){0};
}

static tn_status refuse(const tn_field *field, const char *wanted)
{
    return tn_fail(TN_INVALID, "the parameter '%s' takes %s", field->name, wanted);
}

static tn_status write_number(void *member, const tn_field *field, tn_datum datum)
{
    bool is_whole = datum.type == TN_NUMBER && datum.number > -0x1p62 && datum.number < 0x1p62 &&
                    datum.number == (double)(int64_t)datum.number;
    tn_dim integer = is_whole ? (int64_t)datum.number : datum.integer;
    is_whole |= datum.type == TN_INTEGER && tn_dim_is_number(datum.integer);
    if (field->type == TN_FIELD_FLOAT && (is_whole || datum.type == TN_NUMBER))
        *(float *)member = datum.type == TN_NUMBER ? (float)datum.number : (float)integer;
    else if (!is_whole)
        return refuse(field, field->type == TN_FIELD_FLOAT ? "a number" : "an integer");
    else if (field->type == TN_FIELD_BOOL)
        *(bool *)member = integer != 0;
    else
        *(tn_dim *)member = integer;
    return TN_OK;
}

tn_status tn_write_field(void *params, const tn_field *field, tn_datum datum)
{
    void *member = (char *)params + field->offset;
    const char *word = datum.type == TN_WORD ? datum.word : "";
    switch (field->type) {
    case TN_FIELD_DTYPE:
        *(tn_dtype *)member = tn_dtype_named(word);
        return *(tn_dtype *)member ? TN_OK : refuse(field, "a dtype");
    case TN_FIELD_KIND:
        *(tn_kind *)member = tn_kind_named(word);
        return *(tn_kind *)member || !*word ? TN_OK : refuse(field, "a kind");
    case TN_FIELD_WORD:
        *(const char **)member = word;
        return datum.type == TN_WORD ? TN_OK : refuse(field, "a string");
    case TN_FIELD_LIST:
    case TN_FIELD_PERMUTATION:
    case TN_FIELD_AXES:
        *(tn_list *)member = (tn_list){datum.list.rank, datum.list.dims};
        return datum.type == TN_LIST && tn_shape_is_concrete(datum.list)
                   ? TN_OK
                   : refuse(field, "a list of integers");
    default:
        return write_number(member, field, datum);
    }
}

void *tn_params_new(tn_arena *arena, tn_kind kind, const tn_node *like)
{
    const tn_params_layout *layout = tn_kind_row_of(kind).params;
    if (!layout)
        return like ? (void *)like->params : NULL;
    void *params = tn_alloc(arena, 1, layout->size);
    for (const tn_field *field = layout->fields; field->name; field++) {
        if (field->is_variant)
            tn_write_field(params, field, (tn_datum){TN_NUMBER, .number = field->usual});
    }
    if (like && like->params)
        memcpy(params, like->params, layout->size);
    for (const tn_field *field = layout->fields; like && field->name; field++)
        if (field->type == TN_FIELD_AXES || field->type == TN_FIELD_DTYPE)
            tn_write_field(params, field, tn_read_field(arena, like, field));
    if (tn_kind_family(kind) == TN_UNARY)
        ((tn_unary_params *)params)->kind = kind;
    return params;
}
