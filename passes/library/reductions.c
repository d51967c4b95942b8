/* Reductions that merge with each other, with a division, or change places with a function. */
#include "passes/library/regrouping.h"

static tn_value *make_reduction(tn_rewrite *rw, tn_kind kind, tn_value *x, tn_axis_set axes,
                                bool keep_dims)
{
    tn_reduce_params p = {tn_list_axes(axes, (tn_dim[TN_MAX_RANK]){0}), .keep_dims = keep_dims};
    return axes ? tn_build(&rw->builder, kind, &p, &x, 1) : NULL;
}

/* Those axes of the reduction's result, as axes of its operand. */
static tn_axis_set axes_before(const tn_node *reduce, tn_axis_set axes)
{
    const tn_reduce_params *p = reduce->params;
    tn_axis_set earlier = 0;
    for (int i = 0, kept = 0; i < tn_input_shape(reduce, 0).rank; i++)
        if (p->keep_dims || !tn_has_axis(p->reduced, i))
            earlier |= (tn_axis_set)tn_has_axis(axes, kept++) << i;
    return earlier;
}

static tn_dim count_terms(const tn_node *reduce)
{
    const tn_reduce_params *p = reduce->params;
    tn_shape x = tn_input_shape(reduce, 0);
    tn_dim count = 1;
    for (int i = 0; i < x.rank; i++)
        count = tn_dim_mul(count, tn_has_axis(p->reduced, i) ? x.dims[i] : 1);
    return count;
}

/* A runtime may add terms one by one, so the error of m sums of n grows from m + n to m * n. */
static bool adds_safely(const tn_node *inner, const tn_node *outer)
{
    tn_dim most = (tn_dim)tn_most_error_growth(TN_FLOAT32);
    return tn_dim_at_most(count_terms(inner), most) || tn_dim_at_most(count_terms(outer), most);
}

/* A mean of integers rounds each time, and a sum of narrow floats does. */
static tn_match merge_reductions(tn_rewrite *rw, tn_node *outer)
{
    const tn_node *inner = tn_made_only_for(tn_input(outer, 0), outer->kind);
    bool adds = outer->kind == TN_REDUCE_SUM || outer->kind == TN_REDUCE_MEAN;
    bool composes = adds || outer->kind == TN_REDUCE_MAX || outer->kind == TN_REDUCE_MIN;
    if (!inner || !composes || !outer->understood ||
        tn_value_dtype(tn_input(inner, 0)) != TN_FLOAT32)
        return TN_NO_MATCH;
    if (adds && !adds_safely(inner, outer))
        return tn_decline(rw, "one long sum would round more than two short ones");
    if (adds && !tn_may_round_otherwise(rw, outer))
        return TN_NO_MATCH;
    const tn_reduce_params *p = inner->params, *q = outer->params;
    tn_axis_set axes = p->reduced | axes_before(inner, q->reduced);
    tn_value *both = make_reduction(rw, outer->kind, tn_input(inner, 0), axes, q->keep_dims);
    return both && tn_shape_equal(both->desc.shape, tn_output_shape(outer))
               ? tn_replace(rw, outer, both)
               : tn_decline(rw, "one keeps its axes and the other drops them");
}

static tn_match sum_into_mean(tn_rewrite *rw, tn_node *node)
{
    double factor = 0;
    tn_value *total = tn_scaled_by(node, &factor);
    const tn_node *sum = tn_made_only_for(total, TN_REDUCE_SUM);
    if (!sum || tn_value_dtype(total) != TN_FLOAT32)
        return TN_NO_MATCH;
    const tn_reduce_params *p = sum->params;
    tn_dim count = count_terms(sum);
    if (count < 1 || (float)factor != 1 / (float)count)
        return tn_decline(rw, "the number is not that of the elements");
    if (!tn_may_round_otherwise(rw, node))
        return TN_NO_MATCH;
    return tn_replace(
        rw, node, make_reduction(rw, TN_REDUCE_MEAN, tn_input(sum, 0), p->reduced, p->keep_dims));
}

/* Each rises over all the reals, so none makes a NaN that the extreme would then pass over. */
static bool never_falls(const tn_node *node)
{
    if (!tn_dtype_in(tn_value_dtype(tn_input(node, 0)), TN_FLOATS))
        return node->kind == TN_RELU; /* The others may wrap around. */
    return node->kind == TN_EXP || node->kind == TN_SIGMOID || node->kind == TN_TANH ||
           node->kind == TN_RELU || node->kind == TN_ERF || node->kind == TN_ATAN ||
           node->kind == TN_FLOOR || node->kind == TN_CEIL;
}

static tn_match take_extreme_first(tn_rewrite *rw, tn_node *reduce)
{
    const tn_node *function = tn_made_only_for(tn_input(reduce, 0), TN_UNARY);
    if (!function || !reduce->understood || !never_falls(function))
        return TN_NO_MATCH;
    if (tn_biased_product_behind(tn_input(function, 0)))
        return tn_decline(rw, "it costs nothing where it is, right after a product");
    tn_shape x = tn_input_shape(reduce, 0);
    for (int i = 0; i < x.rank; i++)
        if (tn_has_axis(((const tn_reduce_params *)reduce->params)->reduced, i) &&
            !tn_dim_below(0, x.dims[i]))
            return tn_decline(rw, "an axis may be empty, and the extreme of nothing is infinite");
    tn_value *extreme = tn_rebuild_with(rw, reduce, 0, tn_input(function, 0));
    return tn_replace(rw, reduce, tn_rebuild_with(rw, function, 0, extreme));
}

/* The axis of a reduction of that kind over `x` alone, which it keeps as a 1; else -1. */
static int sole_axis(const tn_value *reduced, tn_kind kind, const tn_value *x)
{
    const tn_node *reduce = tn_made_only_for(reduced, kind);
    const tn_reduce_params *p = reduce && tn_input(reduce, 0) == x ? reduce->params : NULL;
    return p && p->keep_dims && __builtin_popcountll(p->reduced) == 1 ? __builtin_ctzll(p->reduced)
                                                                      : -1;
}

static tn_match fuse_softmax(tn_rewrite *rw, tn_node *div)
{
    const tn_value *powers = tn_input(div, 0);
    const tn_node *exp = tn_is_binary(div) ? tn_made_by(powers, TN_EXP) : NULL;
    int axis = exp ? sole_axis(tn_input(div, 1), TN_REDUCE_SUM, powers) : -1;
    if (axis < 0 || tn_node_use_count(exp) != 2 || tn_value_dtype(powers) != TN_FLOAT32)
        return TN_NO_MATCH;
    const tn_node *sub = tn_made_only_for(tn_input(exp, 0), TN_SUB);
    if (!sub || sole_axis(tn_input(sub, 1), TN_REDUCE_MAX, tn_input(sub, 0)) != axis)
        return tn_decline(
            rw, "the maximum is not taken off first, so it overflows where a Softmax does not");
    tn_value *softmax =
        tn_build(&rw->builder, TN_SOFTMAX, &(tn_softmax_params){axis}, TN_INPUTS(tn_input(sub, 0)));
    return softmax ? tn_replace(rw, div, softmax)
                   : tn_decline(rw, "the file's version has no Softmax along that axis");
}

const tn_pass_spec tn_reductions_pass = {
    "reductions",
    "Merges reductions with each other and with the nodes around them",
    (const tn_rule[]){
        {"merge-reductions", TN_REDUCE, merge_reductions, "Two of one sort in a row"},
        {"sum-into-mean", TN_BINARY, sum_into_mean, "A sum divided by the number of its terms"},
        {"take-max-first", TN_REDUCE_MAX, take_extreme_first,
         "The largest value of a rising function"},
        {"take-min-first", TN_REDUCE_MIN, take_extreme_first, "The least value of one"},
        {"fuse-softmax", TN_DIV, fuse_softmax, "A Softmax that is written out"},
        {0},
    },
};
