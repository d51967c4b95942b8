/* The public view of the table of kinds: names, traits, data operands and parameters. */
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

static bool kind_has_trait(const tn_node *node, tn_trait trait)
{
    const tn_kind_row row = tn_kind_row_of(node->kind);
    return (row.traits & trait) && !(row.lacks && (row.lacks(node) & trait));
}

/* Purity goes by the op: of two that work on lists, one may change what others hold. */
bool tn_has_trait(const tn_node *node, tn_trait trait)
{
    if (trait == TN_TRAIT_PURE)
        return tn_node_is_pure(node);
    if (trait == TN_TRAIT_COMMUTATIVE && node->op && (node->op->spec->flags & TN_COMMUTATIVE))
        return true;
    return (trait != TN_TRAIT_LINEAR_IN_SECOND || node->inputs.count > 1) &&
           kind_has_trait(node, trait);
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
    int data = tn_kind_row_of(node->kind).data;
    return data ? (int)tn_min(data, node->inputs.count) : node->inputs.count;
}

tn_value *tn_data_input(const tn_node *node, int index)
{
    return index >= 0 && index < tn_data_count(node) ? tn_input(node, first_data(node) + index)
                                                     : NULL;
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

tn_datum tn_datum_of(tn_value *value)
{
    return (tn_datum){value ? TN_VALUE : TN_NOTHING, .value = value};
}

tn_datum tn_keyword(const char *word)
{
    return word ? (tn_datum){TN_WORD, .word = word} : (tn_datum){0};
}

tn_datum tn_param(const tn_node *node, const char *name)
{
    const tn_field *field = node && node->understood ? tn_find_field(node->kind, name) : NULL;
    return field ? tn_read_field(tn_arena_of(node), node, field) : (tn_datum){0};
}

bool tn_param_is(const tn_node *node, const char *name, const char *word)
{
    tn_datum datum = tn_param(node, name);
    return datum.type == TN_WORD && tn_streq(datum.word, word);
}
