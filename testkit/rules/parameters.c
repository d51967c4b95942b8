/* Values for a kind's parameters, and for a native op's attributes. */
#include <math.h>

#include "graph/ports.h"
#include "infer/derived_fields.h"
#include "testkit/rules/instance.h"

/* The items of lists that have one for each axis. */
static const struct item_choices {
    const char *name;
    int count;
    tn_dim items[4];
    int per_spatial_axis; /* In an attribute of ONNX. */
} item_choices[] = {
    {"kernel_shape", 3, {2, 1, 3}, 1}, {"strides", 2, {1, 2}, 1},
    {"dilations", 2, {1, 2}, 1},       {"pads", 3, {0, 1, 2}, 2},
    {"pads_before", 3, {0, 1, 2}},     {"pads_after", 3, {0, 1, 2}},
    {"begins", 4, {0, 1, -1, 2}},      {"ends", 4, {TN_TO_THE_END, -1, 1, 2}},
    {"steps", 4, {1, 1, 1, 2}},
};

static const struct item_choices *item_choices_for(const char *name)
{
    for (int i = 0; i < TN_COUNT(item_choices); i++)
        if (tn_streq(item_choices[i].name, name))
            return &item_choices[i];
    return NULL;
}

static tn_datum list_datum(tn_shape list)
{
    return tn_integers(list.dims, list.rank);
}

/* What the format's own layers have, and what keeps a result fit for broadcasting. */
static int plainest(const tn_draft *d, const char *name)
{
    bool is_layout = tn_streq(name, "channels_last") || tn_streq(name, "filter_layout");
    return is_layout ? d->at.g->rw->model->dialect->has_both_layouts : tn_streq(name, "keep_dims");
}

/* Next to a layer, a Pad or a Slice usually leaves the batch and the channels alone. */
static bool is_spared(const tn_draft *d, int axis, int rank)
{
    return (d->kind == TN_PAD || d->kind == TN_SLICE) && rank > 2 &&
           (axis == 0 || axis == (plainest(d, "channels_last") ? rank - 1 : 1)) &&
           !tn_choose(d->at, "is on all axes", 2);
}

/* All axes are alike, or each has its own item. The plainest Pad or Slice is not the identity. */
static tn_datum draw_items(const tn_draft *d, const char *name, int count)
{
    tn_site at = d->at;
    const struct item_choices *row = item_choices_for(name);
    if (!row || count < 0)
        return (tn_datum){0};
    tn_shape list = tn_spacious(at.g, tn_scalar_shape());
    int common = tn_choose(at, name, row->count) + (d->kind == TN_PAD || d->kind == TN_SLICE);
    for (int i = 0; i < count; i++) {
        int own = tn_choose(tn_nth(at, i), name, row->count);
        tn_insert_axis(&list, i,
                       row->items[is_spared(d, i, count) ? 0 : (common + own) % row->count]);
    }
    return list_datum(list);
}

tn_shape tn_draw_axes(tn_site at, int rank)
{
    tn_shape axes = tn_spacious(at.g, tn_scalar_shape());
    int from_end = 1 + tn_choose(at, "axes", (1 << tn_clamp(rank, 0, TN_MOST_AXES)) - 1);
    for (int back = 0; back < rank; back++)
        if (from_end >> back & 1)
            tn_insert_axis(&axes, 0, rank - 1 - back);
    return axes;
}

/* The plainest swaps the last two axes. */
tn_shape tn_draw_permutation(tn_site at, int rank)
{
    tn_shape perm = tn_spacious(at.g, tn_scalar_shape());
    for (int i = 0; i < rank; i++) {
        int back = (tn_choose(tn_nth(at, i), "perm", i + 1) + (i == rank - 1)) % (i + 1);
        tn_insert_axis(&perm, i - back, i);
    }
    return perm;
}

tn_shape tn_draw_reshaped(tn_site at, tn_shape shape)
{
    enum { FLAT, WITH_A_ONE, WITHOUT_ONES, MERGED, SWAPPED, SAME, FORMS };
    int form = tn_choose(at, "reshaped", FORMS), axis = tn_choose(at, "at axis", shape.rank + 1);
    tn_shape sizes = tn_spacious(at.g, form == FLAT ? TN_SHAPE_OF(-1) : tn_scalar_shape());
    for (int i = 0; i < shape.rank && form != FLAT; i++) {
        bool joins = i > 0 && i == tn_clamp(axis, 1, shape.rank - 1);
        tn_dim size = tn_dim_is_number(shape.dims[i]) ? shape.dims[i] : -1;
        if (form == MERGED && joins)
            tn_set_axis(&sizes, i - 1, tn_max(size * sizes.dims[i - 1], -1));
        else if (form != WITHOUT_ONES || size != 1)
            tn_insert_axis(&sizes, sizes.rank - (form == SWAPPED && joins), size);
    }
    if (form == WITH_A_ONE)
        tn_insert_axis(&sizes, axis, 1);
    return sizes;
}

static tn_datum draw_sizes(const tn_draft *d, tn_shape first)
{
    if (d->kind == TN_RESHAPE)
        return list_datum(tn_draw_reshaped(d->at, first));
    tn_shape sizes = tn_spacious(d->at.g, first);
    for (int i = 0; i < sizes.rank; i++)
        tn_set_axis(&sizes, i, first.dims[i] == 1 ? tn_choose_size(tn_nth(d->at, i), "size") : 1);
    if (tn_choose(d->at, "adds an axis", 2))
        tn_insert_axis(&sizes, 0, 2);
    return list_datum(sizes);
}

static tn_datum draw_axes(const tn_draft *d, tn_shape first)
{
    for (int i = 0; d->kind == TN_SQUEEZE && i < first.rank; i++)
        if (first.dims[i] == 1 && !tn_choose(tn_nth(d->at, i), "stays", 2))
            return list_datum(tn_spacious(d->at.g, TN_SHAPE_OF(i)));
    return list_datum(tn_draw_axes(d->at, first.rank + (d->kind == TN_UNSQUEEZE)));
}

static tn_datum draw_real(const tn_draft *d, const char *name)
{
    static const double epsilons[] = {1e-5, 0.5, 1e-3};
    bool is_low = tn_streq(name, "low");
    if (tn_streq(name, "epsilon"))
        return tn_number(TN_CHOOSE(d->at, name, epsilons));
    if ((is_low || tn_streq(name, "high")) &&
        tn_choose_rarely(d->at, is_low ? "no low" : "no high", 3))
        return tn_number(is_low ? -INFINITY : INFINITY);
    double number = tn_choose_number(d->at, name);
    return tn_number(is_low ? 2 - number : number);
}

static tn_datum draw_word(const tn_draft *d, const tn_field *field)
{
    int count = 1;
    while (field->choices[count])
        count++;
    return tn_keyword(
        field->choices[(plainest(d, field->name) + tn_choose(d->at, field->name, count)) % count]);
}

static tn_datum draw_axis(const tn_draft *d, const char *name, int rank)
{
    bool is_second = d->kind == TN_BATCH_NORM && !plainest(d, "channels_last");
    int back = tn_choose(d->at, name, rank);
    return tn_integer(is_second ? 1 : tn_max(rank - 1 - back, 0));
}

static tn_datum draw_dtype(const tn_draft *d, const char *name)
{
    return tn_keyword(tn_dtype_name(
        tn_choose(d->at, "has own dtype", 2) ? tn_choose_dtype(d->at, name) : d->wish.dtype));
}

/* TN_NOTHING leaves it as a new node has it. */
static tn_datum draw_field(const tn_draft *d, const tn_field *field, tn_shape first)
{
    const char *name = field->name;
    switch (field->type) {
    case TN_FIELD_AXIS:
        return draw_axis(d, name, first.rank);
    case TN_FIELD_AXES:
        return draw_axes(d, first);
    case TN_FIELD_PERMUTATION:
        return list_datum(tn_draw_permutation(d->at, first.rank));
    case TN_FIELD_BOOL:
        return tn_integer(plainest(d, name) != tn_choose(d->at, name, 2));
    case TN_FIELD_INT:
    case TN_FIELD_INTEGER:
        return tn_integer((tn_dim)field->usual + tn_choose(d->at, name, 3));
    case TN_FIELD_FLOAT:
    case TN_FIELD_DOUBLE:
        return field->is_variant && !tn_choose(tn_nth(d->at, 2), name, 2) ? tn_number(field->usual)
                                                                          : draw_real(d, name);
    case TN_FIELD_DTYPE:
        return draw_dtype(d, name);
    case TN_FIELD_CHOICE:
        return draw_word(d, field);
    case TN_FIELD_PER_AXIS:
        return draw_items(d, name, first.rank);
    case TN_FIELD_PER_SPATIAL_AXIS:
        return draw_items(d, name, first.rank - 2);
    case TN_FIELD_LIST:
        return tn_streq(name, "sizes") ? draw_sizes(d, first) : (tn_datum){0};
    default:
        if (d->kind == TN_SPLIT && first.rank > 0)
            return list_datum(tn_spacious(
                d->at.g,
                TN_SHAPE_OF(1,
                            tn_dim_sub(first.dims[draw_axis(d, "axis", first.rank).integer], 1))));
        return d->kind == TN_PAD && tn_choose(d->at, "has a value", 2) ? draw_real(d, name)
                                                                       : (tn_datum){0};
    }
}

static tn_datum latest(const tn_argument *arguments, int count, const char *name)
{
    while (count-- > 0)
        if (tn_streq(arguments[count].name, name))
            return arguments[count].datum;
    return (tn_datum){0};
}

tn_datum tn_drawn(const tn_draft *d, const char *name)
{
    return latest(d->parameters.at, d->parameters.count, name);
}

static const tn_ast *keyword_for(const tn_ast *op, const char *name)
{
    for (int i = 0; i < op->keywords.count; i++)
        if (tn_streq(op->keywords.at[i]->keyword, name))
            return op->keywords.at[i];
    return NULL;
}

/* What the pattern says of it; else `drawn`, which a new name then stands for. */
static tn_datum as_written(const tn_draft *d, const tn_ast *keyword, tn_datum drawn)
{
    tn_bindings *bindings = &d->at.g->bindings;
    tn_datum written = keyword ? tn_evaluate_term(bindings, keyword) : (tn_datum){0};
    if (!written.type && keyword && keyword->form == TN_AST_NAME && d->operands[0])
        bindings->data[keyword->name->index] = drawn;
    if (written.type == TN_INTEGER && drawn.type == TN_LIST) { /* It stands for each item. */
        tn_shape list = tn_spacious(d->at.g, drawn.list);
        for (int i = 0; i < list.rank; i++)
            tn_set_axis(&list, i, written.integer);
        return list_datum(list);
    }
    return written.type ? written : drawn;
}

/* Guards often want two nodes to have the same axes or the like, so that is the plainest. */
static tn_datum draw_or_repeat(const tn_draft *d, const tn_field *field, tn_shape first)
{
    const tn_generation *g = d->at.g;
    bool may_repeat = field->type == TN_FIELD_AXIS || field->type == TN_FIELD_AXES ||
                      field->type == TN_FIELD_PERMUTATION || field->type == TN_FIELD_BOOL ||
                      field->type == TN_FIELD_CHOICE;
    tn_datum earlier =
        may_repeat ? latest(g->drawn.at, g->drawn.count, field->name) : (tn_datum){0};
    return earlier.type && !tn_choose(d->at, "has own parameters", 2) ? earlier
                                                                      : draw_field(d, field, first);
}

void tn_draw_parameters(tn_draft *d, tn_shape first)
{
    tn_generation *g = d->at.g;
    const tn_ast *op = d->at.term;
    const tn_params_layout *layout = tn_kind_row_of(d->kind).params;
    d->parameters.count = 0;
    for (const tn_field *field = layout ? layout->fields : NULL; field && field->name; field++) {
        const tn_ast *keyword = op->domain ? NULL : keyword_for(op, field->name);
        if ((field->is_variant && !keyword && !op->has_rest && !op->domain) ||
            (field->accessor && !field->accessor->write))
            continue;
        tn_argument argument = {field->name,
                                as_written(d, keyword, draw_or_repeat(d, field, first))};
        if (argument.datum.type) {
            TN_PUSH(g->arena, d->parameters, argument);
            TN_PUSH(g->arena, g->drawn, argument);
        }
    }
}

static tn_datum draw_list_attribute(const tn_draft *d, const char *name, tn_shape first)
{
    const struct item_choices *row = item_choices_for(name);
    if (row)
        return draw_items(d, name, (first.rank - 2) * row->per_spatial_axis);
    return tn_streq(name, "perm") ? list_datum(tn_draw_permutation(d->at, first.rank))
                                  : draw_axes(d, first);
}

static tn_datum draw_attribute(const tn_draft *d, const tn_attr_def *def, tn_shape first)
{
    static const tn_dim integers[] = {1, 0, -1, 2};
    const tn_attr *attr = &def->value;
    if (tn_drawn(d, attr->name).type && attr->kind == TN_ATTR_INT) /* The operands go by it. */
        return tn_streq(attr->name, "hidden_size") ? tn_integer(TN_HIDDEN_SIZE)
                                                   : tn_drawn(d, attr->name);
    if ((def->has_default || def->optional) &&
        !tn_choose(tn_nth(d->at, TN_MOST_AXES), attr->name, 2))
        return (tn_datum){0};
    if (attr->is_list)
        return attr->kind == TN_ATTR_INT ? draw_list_attribute(d, attr->name, first)
                                         : (tn_datum){0};
    switch (attr->kind) {
    case TN_ATTR_INT:
        return tn_integer(TN_CHOOSE(d->at, attr->name, integers));
    case TN_ATTR_BOOL:
        return tn_integer(!def->has_default || !attr->ints[0]);
    case TN_ATTR_FLOAT:
        return draw_real(d, attr->name);
    case TN_ATTR_DTYPE:
        return draw_dtype(d, attr->name);
    case TN_ATTR_STRING:
        return def->allowed.count == 0
                   ? (tn_datum){0}
                   : tn_keyword(
                         def->allowed.strings[tn_choose(d->at, attr->name, def->allowed.count)]
                             .data);
    default:
        return (tn_datum){0};
    }
}

tn_status tn_draw_attributes(tn_draft *d, tn_node *node, const tn_op *op)
{
    const tn_ast *term = d->at.term;
    tn_shape first = d->operands[0] ? tn_value_shape(d->operands[0]) : tn_scalar_shape();
    tn_imply_attrs(node);
    for (int i = 0; op && i < op->attrs.count; i++) {
        const tn_attr_def *def = &op->attrs.at[i];
        const char *name = def->value.name;
        if (tn_own_attr(node, name))
            continue;
        tn_datum datum = as_written(d, keyword_for(term, name), draw_attribute(d, def, first));
        TN_TRY(datum.type ? tn_put_datum(node, name, datum) : TN_OK);
    }
    for (int i = 0; !op && i < term->keywords.count; i++)
        TN_TRY(tn_put_datum(node, term->keywords.at[i]->keyword,
                            as_written(d, term->keywords.at[i], tn_integer(1))));
    return TN_OK;
}
