/* Nodes that name axes can go before a Transpose too, once those are renumbered. */
#include "passes/library/transposes.h"

/* The parameters that a kind has for each axis, and the one that names axes. */
static const struct sink {
    tn_kind kind;
    const char *per_axis[3], *axes;
} sinks[] = {
    {TN_PAD, {"pads_before", "pads_after"}},
    {TN_SLICE, {"begins", "ends", "steps"}},
    {TN_REVERSE, .axes = "axes"},
    {TN_REDUCE, .axes = "axes"},
    {TN_SOFTMAX, .axes = "axis"},
    {TN_GATHER, .axes = "axis"},
};

/* A bit for each of the axes in a parameter, as they are numbered before the Transpose. */
static uint64_t renumber(tn_datum axes, tn_shape order)
{
    uint64_t earlier = axes.type == TN_INTEGER ? (uint64_t)1 << order.dims[axes.integer] : 0;
    for (int i = 0; axes.type == TN_LIST && i < axes.list.rank; i++)
        earlier |= (uint64_t)1 << order.dims[axes.list.dims[i]];
    return earlier;
}

/* The node anew on the Transpose's operand, or NULL. */
static tn_value *go_first(tn_rewrite *rw, const struct sink *sink, const tn_node *node, tn_value *x,
                          tn_shape order)
{
    tn_argument arguments[4] = {{0}};
    tn_dim lists[3][TN_MAX_RANK];
    for (int k = 0; k < 3 && sink->per_axis[k]; k++) {
        tn_shape own = tn_param(node, sink->per_axis[k]).list;
        for (int i = 0; i < own.rank; i++)
            lists[k][order.dims[i]] = own.dims[i];
        arguments[k] = (tn_argument){sink->per_axis[k], tn_integers(lists[k], own.rank)};
    }
    if (sink->axes) {
        tn_datum own = tn_param(node, sink->axes);
        int count = 0;
        for (uint64_t rest = renumber(own, order); rest; rest &= rest - 1)
            lists[0][count++] = __builtin_ctzll(rest);
        if (count == 0 || tn_param(node, "flattens").integer ||
            (sink->kind == TN_GATHER && tn_input_shape(node, 1).rank > 1))
            return NULL;
        arguments[0] = (tn_argument){sink->axes, own.type == TN_LIST ? tn_integers(lists[0], count)
                                                                     : tn_integer(lists[0][0])};
    }
    return tn_remake(rw, node, arguments, &x, 1);
}

/* What is left to transpose after the node, without the axes that it drops. */
static tn_shape order_after(const struct sink *sink, const tn_node *node, tn_shape order,
                            tn_dim *room)
{
    bool drops = sink->axes && tn_output_shape(node).rank < order.rank;
    uint64_t dropped = drops ? renumber(tn_param(node, sink->axes), order) : 0;
    int count = 0;
    for (int i = 0; i < order.rank; i++) {
        uint64_t bit = (uint64_t)1 << order.dims[i];
        if (!(dropped & bit))
            room[count++] = order.dims[i] - __builtin_popcountll(dropped & (bit - 1));
    }
    return (tn_shape){count, room};
}

tn_match tn_sink_through_axes(tn_rewrite *rw, tn_node *node)
{
    const tn_node *transpose = tn_sinkable(rw, tn_input(node, 0));
    tn_shape order = tn_order_of(transpose);
    for (size_t i = 0; order.rank > 0 && i < sizeof sinks / sizeof *sinks; i++) {
        if (!tn_is(node, sinks[i].kind) || !tn_node_is_understood(node))
            continue;
        tn_shape left = order_after(&sinks[i], node, order, (tn_dim[TN_MAX_RANK]){0});
        if (!tn_is_in_order(left) && !tn_is_worth_sinking(rw, node))
            return tn_decline(rw, "no other Transpose comes soon after it");
        tn_value *moved = go_first(rw, &sinks[i], node, tn_input(transpose, 0), order);
        return moved ? tn_replace(rw, node, tn_make_transpose(rw, moved, left))
                     : tn_decline(rw, "the format has no such op on the other axes");
    }
    return TN_NO_MATCH;
}
