/* Elementwise work on a tensor that is broadcast is cheaper before the broadcast, and elementwise
 * nodes broadcast by themselves. */
#include "passes/library/affine.h"

/* Whether the operands still give the node's shape, with `smaller` for that of one. */
static bool gives_result(const tn_node *node, int index, tn_shape smaller)
{
    tn_shape result = tn_output_shape(node);
    for (int back = 1; back <= result.rank; back++) {
        bool is_given = false;
        for (int i = 0; i < node->inputs.count; i++) {
            tn_shape own = i == index ? smaller : tn_input_shape(node, i);
            is_given |= back <= own.rank &&
                        tn_dim_equal(own.dims[own.rank - back], result.dims[result.rank - back]);
        }
        if (!is_given)
            return false;
    }
    return smaller.rank >= 0 && result.rank >= 0;
}

/* The one element of a Fill. */
static tn_value *make_element(tn_rewrite *rw, const tn_node *fill)
{
    const tn_tensor *value = ((const tn_fill_params *)fill->params)->value;
    return value ? tn_build_const(&rw->builder,
                                  tn_tensor_reshaped(rw->model->arena, value, tn_scalar_shape()))
                 : tn_input(fill, 1);
}

/* An op for any number of operands may want them all in one shape. */
static tn_value *rebuild_to_broadcast(tn_rewrite *rw, const tn_node *node, int index, tn_value *x)
{
    if (node->op->inputs.count == node->inputs.count)
        return tn_rebuild_with(rw, node, index, x);
    return tn_make(rw, node->kind,
                   TN_INPUTS(index ? tn_input(node, 0) : x, index ? x : tn_input(node, 1)));
}

static tn_match drop_expand(tn_rewrite *rw, tn_node *node)
{
    if (!(tn_is(node, TN_BINARY) || node->kind == TN_SELECT) || !tn_is_elementwise(node) ||
        node->kind == TN_PRELU)
        return TN_NO_MATCH;
    for (int i = 0; i < node->inputs.count; i++) {
        const tn_node *expand = tn_made_by(tn_input(node, i), TN_EXPAND),
                      *fill = tn_made_by(tn_input(node, i), TN_FILL);
        tn_value *x = NULL;
        if (expand && gives_result(node, i, tn_input_shape(expand, 0)))
            x = tn_input(expand, 0);
        else if (fill && gives_result(node, i, tn_scalar_shape()))
            x = make_element(rw, fill);
        if (x)
            return tn_replace(rw, node, rebuild_to_broadcast(rw, node, i, x));
    }
    return TN_NO_MATCH;
}

/* Not for integers: a quotient might now be computed, and fail, where the result is empty. */
static tn_match expand_later(tn_rewrite *rw, tn_node *node)
{
    const tn_node *expand = tn_made_only_for(tn_input(node, 0), TN_EXPAND);
    if (!expand || !tn_is_elementwise(node) || tn_constant_input(expand, 0))
        return TN_NO_MATCH;
    tn_dtype result = tn_value_dtype(tn_output(node, 0));
    if (result != TN_FLOAT32 && result != TN_BOOL)
        return TN_NO_MATCH;
    for (int i = 1; i < node->inputs.count; i++)
        if (tn_input(node, i) && tn_input_shape(node, i).rank != 0)
            return TN_NO_MATCH;
    tn_value *small = tn_rebuild_with(rw, node, 0, tn_input(expand, 0));
    return tn_replace(rw, node, tn_rebuild_with(rw, expand, 0, small));
}

/* The Concat's parts without their Negs, and a sign for each place along its axis. */
static tn_value *make_signs(tn_rewrite *rw, const tn_node *concat, tn_value **parts)
{
    const tn_concat_params *p = concat->params;
    tn_shape y = tn_output_shape(concat);
    double *signs = tn_scratch(rw, (size_t)y.dims[p->axis], sizeof *signs), *next = signs;
    bool any = false;
    for (int i = 0; i < p->count; i++) {
        tn_value *part = tn_input(concat, p->first + i);
        const tn_node *neg = tn_made_only_for(part, TN_NEG);
        if (part->desc.shape.rank != y.rank || !tn_dim_is_number(part->desc.shape.dims[p->axis]))
            return NULL;
        parts[i] = neg ? tn_input(neg, 0) : part;
        any |= neg != NULL;
        for (tn_dim k = 0; k < part->desc.shape.dims[p->axis]; k++)
            *next++ = neg ? -1 : 1;
    }
    return any ? tn_make_vector(rw, TN_FLOAT32, signs, y.dims[p->axis]) : NULL;
}

/* A rotary embedding negates half of each head in each layer, before one table of sines. */
static tn_match negate_smaller(tn_rewrite *rw, tn_node *mul)
{
    enum { LONGEST = 4096 };
    for (int side = 0; side < 2 && tn_is_binary(mul); side++) {
        const tn_node *concat = tn_made_only_for(tn_input(mul, side), TN_CONCAT);
        const tn_concat_params *p = concat ? concat->params : NULL;
        tn_value *table = tn_input(mul, !side);
        tn_shape y = tn_input_shape(mul, side), own = table->desc.shape;
        if (!p || p->stacks || p->count > TN_MOST_SIBLINGS || p->axis != y.rank - 1 ||
            tn_value_dtype(table) != TN_FLOAT32 || own.rank < 1 || y.dims[p->axis] < 1 ||
            y.dims[p->axis] > LONGEST || own.dims[own.rank - 1] != y.dims[p->axis])
            continue;
        tn_value *parts[TN_MOST_SIBLINGS], *signs = make_signs(rw, concat, parts);
        if (!signs)
            continue;
        if (tn_shape_equal(own, y))
            return tn_decline(rw, "the other factor is no smaller");
        tn_value *joined = tn_build(&rw->builder, TN_CONCAT, p, parts, p->count);
        tn_value *signed_table = tn_make(rw, TN_MUL, TN_INPUTS(table, signs));
        return tn_replace(rw, mul, tn_make(rw, TN_MUL, TN_INPUTS(joined, signed_table)));
    }
    return TN_NO_MATCH;
}

const tn_pass_spec tn_arithmetic_pass = {
    "arithmetic",
    .rules =
        (const tn_rule[]){
            {"drop-expand", TN_ANY_KIND, drop_expand,
             "f(Expand(a), b) -> f(a, b), if b gives the shape"},
            {"expand-later", TN_ANY_KIND, expand_later, "f(Expand(x)) -> Expand(f(x))"},
            {"negate-smaller", TN_MUL, negate_smaller,
             "Concat(-a, b) * t -> Concat(a, b) * (t * signs), for a smaller t"},
            {0},
        },
    .text = tn_arithmetic_rules,
};
