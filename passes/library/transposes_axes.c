/* Nodes that name axes can go before a Transpose too, once those are renumbered. Each function here
 * makes the node anew on the Transpose's operand `x`, or gives NULL. */
#include "passes/library/pads.h"
#include "passes/library/slices.h"
#include "passes/library/transposes.h"

static tn_axis_set renumber(tn_axis_set axes, tn_list order)
{
    tn_axis_set earlier = 0;
    for (int i = 0; i < order.count; i++)
        earlier |= (tn_axis_set)tn_has_axis(axes, i) << order.at[i];
    return earlier;
}

static tn_value *pad_first(tn_rewrite *rw, const tn_node *pad, tn_value *x, tn_list order)
{
    const tn_pad_params *p = pad->params;
    tn_dim before[TN_MAX_RANK], after[TN_MAX_RANK];
    for (int i = 0; i < order.count; i++) {
        before[order.at[i]] = p->before[i];
        after[order.at[i]] = p->after[i];
    }
    return tn_make_pad(rw, x, pad, before, after);
}

static tn_value *slice_first(tn_rewrite *rw, const tn_node *slice, tn_value *x, tn_list order)
{
    tn_slice_item items[TN_MAX_RANK], earlier[TN_MAX_RANK];
    if (!tn_read_ranges(slice, items))
        return NULL;
    for (int i = 0; i < order.count; i++)
        earlier[order.at[i]] = items[i];
    return tn_make_slice(rw, x, earlier);
}

static tn_value *reverse_first(tn_rewrite *rw, const tn_node *reverse, tn_value *x, tn_list order)
{
    tn_axis_set axes = renumber(((const tn_axes_params *)reverse->params)->set, order);
    return tn_build(&rw->builder, TN_REVERSE,
                    &(tn_axes_params){tn_list_axes(axes, (tn_dim[TN_MAX_RANK]){0})}, &x, 1);
}

static tn_value *softmax_first(tn_rewrite *rw, const tn_node *softmax, tn_value *x, tn_list order)
{
    tn_softmax_params p = *(const tn_softmax_params *)softmax->params;
    if (p.flattens)
        return NULL;
    p.axis = order.at[p.axis];
    return tn_build(&rw->builder, TN_SOFTMAX, &p, &x, 1);
}

static tn_value *reduce_first(tn_rewrite *rw, const tn_node *reduce, tn_value *x, tn_list order)
{
    tn_reduce_params p = *(const tn_reduce_params *)reduce->params;
    tn_dim axes[TN_MAX_RANK];
    p.axes = tn_list_axes(renumber(p.reduced, order), axes);
    return p.reduced ? tn_build(&rw->builder, reduce->kind, &p, &x, 1) : NULL;
}

static tn_value *gather_first(tn_rewrite *rw, const tn_node *gather, tn_value *x, tn_list order)
{
    const tn_axis_params *p = gather->params;
    if (p->batch_dims != 0 || tn_input_shape(gather, 1).rank > 1)
        return NULL;
    return tn_build(&rw->builder, TN_GATHER, &(tn_axis_params){order.at[p->axis]},
                    TN_INPUTS(x, tn_input(gather, 1)));
}

static tn_axis_set axes_dropped_by(const tn_node *node)
{
    if (node->kind == TN_GATHER && tn_input_shape(node, 1).rank == 0)
        return (tn_axis_set)1 << ((const tn_axis_params *)node->params)->axis;
    const tn_reduce_params *p = tn_is(node, TN_REDUCE) ? node->params : NULL;
    return p && !p->keep_dims ? p->reduced : 0;
}

/* What is left to transpose after the node, without the axes that it drops. */
static tn_list order_after(const tn_node *node, tn_list order, tn_dim *room)
{
    tn_axis_set dropped = axes_dropped_by(node), earlier = renumber(dropped, order);
    int count = 0;
    for (int i = 0; i < order.count; i++)
        if (!tn_has_axis(dropped, i))
            room[count++] =
                order.at[i] - __builtin_popcountll(earlier & (((tn_axis_set)1 << order.at[i]) - 1));
    return (tn_list){count, room};
}

static const struct {
    tn_kind kind;
    tn_value *(*make)(tn_rewrite *rw, const tn_node *node, tn_value *x, tn_list order);
} sinks[] = {
    {TN_PAD, pad_first},         {TN_SLICE, slice_first},   {TN_REVERSE, reverse_first},
    {TN_SOFTMAX, softmax_first}, {TN_REDUCE, reduce_first}, {TN_GATHER, gather_first},
};

tn_match tn_sink_through_axes(tn_rewrite *rw, tn_node *node)
{
    const tn_node *transpose = tn_sinkable(rw, tn_input(node, 0));
    tn_list order = tn_order_of(transpose);
    for (int i = 0; order.count > 0 && node->understood && i < TN_COUNT(sinks); i++) {
        if (!tn_is(node, sinks[i].kind))
            continue;
        tn_dim room[TN_MAX_RANK];
        tn_list left = order_after(node, order, room);
        if (!tn_is_in_order(left) && !tn_is_worth_sinking(rw, node))
            return tn_decline(rw, "no other Transpose comes soon after it");
        tn_value *moved = sinks[i].make(rw, node, tn_input(transpose, 0), order);
        return moved ? tn_replace(rw, node, tn_make_transpose(rw, moved, left))
                     : tn_decline(rw, "the format has no such op on the other axes");
    }
    return TN_NO_MATCH;
}
