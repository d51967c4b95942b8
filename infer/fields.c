/* Reading and writing a kind's parameters by their fields. */
#include "infer/derived_fields.h"

const tn_field *tn_find_field(tn_kind kind, const char *name)
{
    const tn_params_layout *layout = tn_kind_row_of(kind).params;
    for (const tn_field *field = layout ? layout->fields : NULL; field && field->name; field++)
        if (*field->name == *name && tn_streq(field->name, name))
            return field;
    return NULL;
}

static tn_datum read_axes(tn_arena *arena, tn_axis_set set)
{
    tn_list axes = tn_list_axes(set, TN_ARRAY(arena, tn_dim, __builtin_popcountll(set)));
    return tn_integers(axes.at, axes.count);
}

static tn_datum read_kind(tn_arena *arena, tn_kind kind)
{
    return kind ? tn_keyword(tn_strdup(arena, tn_kind_name(kind))) : tn_integer(0);
}

tn_datum tn_read_field(tn_arena *arena, const tn_node *node, const tn_field *field)
{
    if (field->type == TN_FIELD_DTYPE && node->kind == TN_CAST) /* The signature may have it. */
        return tn_keyword(tn_dtype_name(tn_value_dtype(tn_output(node, 0))));
    if (!node->params)
        return field->is_variant ? tn_number(field->usual) : (tn_datum){0};
    if (field->accessor)
        return field->accessor->read(arena, node, field);
    const void *member = (const char *)node->params + field->offset;
    switch (field->type) {
    case TN_FIELD_INT:
        return tn_integer(*(const int *)member);
    case TN_FIELD_BOOL:
        return tn_integer(*(const bool *)member);
    case TN_FIELD_FLOAT:
        return tn_number(*(const float *)member);
    case TN_FIELD_DOUBLE:
        return tn_number(*(const double *)member);
    case TN_FIELD_DTYPE:
        return tn_keyword(tn_dtype_name(*(const tn_dtype *)member));
    case TN_FIELD_KIND:
        return read_kind(arena, *(const tn_kind *)member);
    case TN_FIELD_CHOICE:
        return tn_keyword(field->choices[*(const unsigned *)member]);
    case TN_FIELD_WORD:
        return tn_keyword(*(const char *const *)member);
    case TN_FIELD_LIST:
    case TN_FIELD_PERMUTATION:
        return tn_integers(((const tn_list *)member)->at, ((const tn_list *)member)->count);
    case TN_FIELD_AXES:
        return read_axes(arena,
                         *(const tn_axis_set *)((const char *)node->params + field->set_offset));
    default:
        return tn_integer(*(const tn_dim *)member);
    }
}

tn_status tn_refuse_datum(const tn_field *field, const char *wanted)
{
    return tn_fail(TN_INVALID, "the parameter '%s' takes %s", field->name, wanted);
}

tn_status tn_check_list(const tn_field *field, tn_datum datum)
{
    return datum.type == TN_LIST && tn_shape_is_concrete(datum.list)
               ? TN_OK
               : tn_refuse_datum(field, "a list of integers");
}

tn_status tn_number_from(const tn_field *field, tn_datum datum, double *number)
{
    bool is_integer = datum.type == TN_INTEGER && tn_dim_is_number(datum.integer);
    *number = is_integer ? (double)datum.integer : datum.number;
    return is_integer || datum.type == TN_NUMBER ? TN_OK : tn_refuse_datum(field, "a number");
}

static tn_status write_real(void *member, const tn_field *field, tn_datum datum)
{
    double number;
    TN_TRY(tn_number_from(field, datum, &number));
    if (field->type == TN_FIELD_FLOAT)
        *(float *)member = (float)number;
    else
        *(double *)member = number;
    return TN_OK;
}

static tn_status write_integer(void *member, const tn_field *field, tn_datum datum)
{
    if (datum.type == TN_NUMBER && datum.number > -0x1p62 && datum.number < 0x1p62 &&
        datum.number == (double)(int64_t)datum.number)
        datum = tn_integer((int64_t)datum.number);
    if (datum.type != TN_INTEGER || !tn_dim_is_number(datum.integer))
        return tn_refuse_datum(field, "an integer");
    if (field->type == TN_FIELD_BOOL)
        *(bool *)member = datum.integer != 0;
    else if (field->type == TN_FIELD_INT)
        *(int *)member = (int)tn_clamp(datum.integer, INT32_MIN, INT32_MAX);
    else
        *(tn_dim *)member = datum.integer;
    return TN_OK;
}

static tn_status write_choice(unsigned *member, const tn_field *field, const char *word)
{
    for (unsigned i = 0; field->choices[i]; i++) {
        if (tn_streq(field->choices[i], word)) {
            *member = i;
            return TN_OK;
        }
    }
    return tn_fail(TN_INVALID, "the parameter '%s' takes a word such as '%s', not '%s'",
                   field->name, field->choices[0], word);
}

tn_status tn_write_field(void *params, const tn_field *field, tn_datum datum)
{
    if (field->accessor)
        return field->accessor->write ? field->accessor->write(params, field, datum)
                                      : tn_refuse_writing(field);
    void *member = (char *)params + field->offset;
    const char *word = datum.type == TN_WORD ? datum.word : "";
    switch (field->type) {
    case TN_FIELD_FLOAT:
    case TN_FIELD_DOUBLE:
        return write_real(member, field, datum);
    case TN_FIELD_DTYPE:
        *(tn_dtype *)member = tn_dtype_named(word);
        return *(tn_dtype *)member ? TN_OK : tn_refuse_datum(field, "a dtype");
    case TN_FIELD_KIND:
        *(tn_kind *)member = tn_kind_named(word);
        return *(tn_kind *)member || !*word ? TN_OK : tn_refuse_datum(field, "a kind");
    case TN_FIELD_CHOICE:
        return write_choice(member, field, word);
    case TN_FIELD_WORD:
        *(const char **)member = word;
        return datum.type == TN_WORD ? TN_OK : tn_refuse_datum(field, "a string");
    case TN_FIELD_LIST:
    case TN_FIELD_PERMUTATION:
    case TN_FIELD_AXES:
        TN_TRY(tn_check_list(field, datum));
        *(tn_list *)member = (tn_list){datum.list.rank, datum.list.dims};
        return TN_OK;
    default:
        return write_integer(member, field, datum);
    }
}

/* A stack's axis counts in its result, and its op resolves that. */
static tn_status write_argument(void *params, tn_kind kind, tn_argument argument, int rank)
{
    const tn_field *field = tn_find_field(kind, argument.name);
    if (!field)
        return tn_fail(TN_INVALID, "%s has no parameter '%s'", tn_kind_name(kind), argument.name);
    TN_TRY(tn_write_field(params, field, argument.datum));
    if (field->type == TN_FIELD_PER_AXIS && argument.datum.list.rank != rank)
        return tn_refuse_datum(field, "an integer for each axis");
    if (field->type == TN_FIELD_AXIS && kind != TN_CONCAT && rank > 0) {
        tn_dim *axis = (tn_dim *)((char *)params + field->offset);
        *axis += *axis < 0 && *axis >= -rank ? rank : 0;
    }
    return TN_OK;
}

tn_status tn_write_arguments(void *params, tn_kind kind, const tn_argument *arguments, int rank)
{
    const tn_params_layout *layout = tn_kind_row_of(kind).params;
    tn_window *window = layout && layout->start == tn_start_window ? params : NULL;
    if (window && !window->rank) {
        TN_TRY(tn_window_init(&(tn_window){0}, rank - 2, false));
        window->rank = rank - 2;
    }
    for (const tn_argument *argument = arguments; argument && argument->name; argument++)
        TN_TRY(write_argument(params, kind, *argument, rank));
    return TN_OK;
}

/* Recipes take axes as a list, and a dtype from the parameters. */
static void copy_params(tn_arena *arena, void *params, const tn_params_layout *layout,
                        const tn_node *like)
{
    if (like->params)
        memcpy(params, like->params, layout->size);
    for (const tn_field *field = layout->fields; field->name; field++)
        if (field->type == TN_FIELD_AXES || field->type == TN_FIELD_DTYPE)
            tn_write_field(params, field, tn_read_field(arena, like, field));
}

/* From a node with other parameters, those of the same names. */
static void copy_namesakes(tn_arena *arena, void *params, const tn_params_layout *layout,
                           const tn_node *like)
{
    for (const tn_field *field = layout->fields; field->name; field++) {
        const tn_field *namesake = tn_find_field(like->kind, field->name);
        if (namesake)
            tn_write_field(params, field, tn_read_field(arena, like, namesake));
    }
}

void *tn_params_new(tn_arena *arena, tn_kind kind, const tn_node *like)
{
    const tn_params_layout *layout = tn_kind_row_of(kind).params;
    if (!layout)
        return like && like->kind == kind ? (void *)like->params : NULL;
    void *params = tn_alloc(arena, 1, layout->size);
    bool is_alike = like && tn_kind_row_of(like->kind).params == layout;
    for (const tn_field *field = layout->fields; field->name; field++)
        if (field->usual != 0 || field->type == TN_FIELD_WORD)
            tn_write_field(params, field,
                           field->usual != 0 ? tn_number(field->usual) : tn_keyword(""));
    if (is_alike)
        copy_params(arena, params, layout, like);
    if (layout->start)
        layout->start(arena, params, is_alike && like->params ? like : NULL);
    if (like && !is_alike)
        copy_namesakes(arena, params, layout, like);
    if (tn_kind_family(kind) == TN_UNARY)
        ((tn_unary_params *)params)->kind = kind;
    return params;
}
