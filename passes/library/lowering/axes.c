/* Axes that only a run knows, for the opsets that want them in an attribute. They go into the
 * target of a Reshape. */
#include "passes/library/lowering/lowering.h"

/* For each axis of that rank: 0 if it is among `axes`, and else 1. */
static tn_value *mark_others(tn_rewrite *rw, tn_value *axes, int rank)
{
    axes = tn_emit_along(rw, tn_emit_wrapped(rw, axes, tn_emit_list(rw, TN_LIST_OF(rank))), 0, 2);
    tn_value *hits = tn_emit_binary(rw, TN_EQUAL, axes, tn_emit_list(rw, tn_span(rw, 0, rank))),
             *counts = tn_emit_reduce(rw, TN_REDUCE_SUM, tn_emit_cast(rw, hits, TN_INT64),
                                      tn_axes_between(0, 1), false);
    return tn_emit_cast(rw, tn_emit_with(rw, TN_EQUAL, counts, 0), TN_INT64);
}

/* The rank is stated again for shape inference, if it is known. */
static tn_value *squeezed(tn_rewrite *rw, tn_value *x, tn_value *others, int rank)
{
    tn_value *sizes = tn_emit(rw, "Compress", TN_ARGUMENTS({"axis", tn_integer(0)}),
                              TN_INPUTS(tn_emit_shape(rw, x), tn_emit_cast(rw, others, TN_BOOL)));
    return tn_emit_reshape(
        rw, x, rank > 0 ? tn_emit_reshape(rw, sizes, tn_emit_list(rw, TN_LIST_OF(rank))) : sizes);
}

static tn_value *unsqueezed(tn_rewrite *rw, tn_value *x, tn_value *others)
{
    tn_value *sizes = tn_emit_concat(
                 rw, 0, TN_INPUTS(tn_emit_list(rw, TN_LIST_OF(1)), tn_emit_shape(rw, x))),
             *places =
                 tn_emit(rw, "CumSum", NULL, TN_INPUTS(others, tn_emit_scalar(rw, others, 0)));
    return tn_emit_reshape(
        rw, x, tn_emit_gather(rw, sizes, 0, tn_emit_binary(rw, TN_MUL, places, others)));
}

/* Each axis becomes two, [size, 1] or [1, size], and the second ones are reduced. */
static tn_value *reduced(tn_rewrite *rw, const tn_node *node, tn_value *others)
{
    tn_value *x = tn_input(node, 0), *excess = tn_emit_with(rw, TN_SUB, tn_emit_shape(rw, x), 1),
             *kept = tn_emit_binary(rw, TN_MUL, excess, others),
             *both =
                 tn_emit_concat(rw, 0, TN_INPUTS(kept, tn_emit_binary(rw, TN_SUB, excess, kept)));
    int rank = tn_rank_of(x);
    tn_dim order[TN_MAX_RANK], seconds[TN_MAX_RANK];
    for (int i = 0; i < 2 * rank; i++) {
        order[i] = i / 2 + i % 2 * rank;
        seconds[i / 2] = i;
    }
    tn_value *shape = tn_emit_gather(rw, tn_emit_with(rw, TN_ADD, both, 1), 0,
                                     tn_emit_list(rw, (tn_list){2 * rank, order}));
    return tn_emit(rw, node->op_name,
                   TN_ARGUMENTS({"axes", tn_integers(seconds, rank)}, {"keepdims", tn_integer(0)}),
                   TN_INPUTS(tn_emit_reshape(rw, x, shape)));
}

tn_match tn_move_axes_into_shape(tn_rewrite *rw, tn_node *node)
{
    bool grows = node->kind == TN_UNSQUEEZE, reduces = tn_is(node, TN_REDUCE);
    tn_value *x = tn_input(node, 0), *axes = tn_input(node, 1);
    if (!(grows || reduces || node->kind == TN_SQUEEZE) || tn_rank_of(axes) != 1 ||
        axes->desc.constant || !tn_changes_row(node))
        return TN_NO_MATCH;
    tn_dim count = axes->desc.shape.dims[0];
    int rank = tn_rank_of(x);
    if (rank < 0 || !tn_dim_is_number(count) || count < 1 ||
        rank + (grows ? count : rank) > TN_MAX_RANK)
        return TN_NO_MATCH;
    if (grows)
        return tn_replace(rw, node, unsqueezed(rw, x, mark_others(rw, axes, rank + (int)count)));
    tn_value *others = mark_others(rw, axes, rank), *y = reduces ? reduced(rw, node, others) : x;
    return tn_replace(
        rw, node,
        tn_int(node, "keepdims") ? y : squeezed(rw, y, others, tn_output_shape(node).rank));
}
