/* Elementwise nodes broadcast by themselves. */
#include "passes/library/match.h"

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
    bool selects = node->kind == TN_SELECT && node->understood && !node->params; /* Not by rows. */
    if (!(tn_is_binary(node) || selects) || node->kind == TN_PRELU)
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

const tn_pass_spec tn_arithmetic_pass = {
    "arithmetic",
    .rules =
        (const tn_rule[]){
            {"drop-expand", TN_ANY_KIND, drop_expand,
             "f(Expand(a), b) -> f(a, b), if b gives the shape"},
            {0},
        },
    .text = tn_arithmetic_rules,
};
