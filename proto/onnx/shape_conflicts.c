/* Sizes that ONNX's own inference works out otherwise than runtimes do. Its checker refuses a file
 * that records the true ones. */
#include <math.h>

#include "graph/params/nn.h"
#include "graph/params/sampling.h"
#include "proto/onnx/scope.h"

/* It keeps a last window that starts in the padding, and one that is larger than its input. */
static bool counts_other_windows(const tn_window *window, tn_shape x, tn_shape y)
{
    for (int i = 0; i < window->rank; i++) {
        tn_window_axis axis = window->axes[i];
        int at = tn_spatial_axis(window, i);
        if (!tn_dim_is_number(x.dims[at]) || !tn_dim_is_number(y.dims[at]))
            continue;
        tn_dim padded = tn_dim_add(x.dims[at], tn_dim_add(axis.before, axis.after)),
               reach = tn_dim_add(tn_dim_mul(tn_dim_sub(axis.size, 1), axis.dilation), 1);
        tn_dim steps = tn_dim_ceil_div(tn_dim_sub(padded, reach), axis.stride);
        if (y.dims[at] == 0 || (window->rounds_up && steps != y.dims[at] - 1))
            return true;
    }
    return false;
}

/* With SAME padding it adds the output padding, and never pads by less than nothing. */
static bool pads_otherwise(const tn_conv_params *p)
{
    for (int i = 0; p->window.padding != TN_PADDING_EXPLICIT && i < p->window.rank; i++)
        if ((i < p->extra.count && p->extra.at[i] != 0) ||
            !tn_dim_at_most(p->window.axes[i].stride, p->window.axes[i].size))
            return true;
    return false;
}

/* It multiplies in float64, where 10 times the float32 0.7 is below 7. */
static bool scales_otherwise(const tn_resize_params *p, tn_shape x, tn_shape y)
{
    for (int i = 0; p->scales && i < p->axes.count; i++) {
        tn_dim from = x.dims[p->axes.at[i]], to = y.dims[p->axes.at[i]];
        if (tn_dim_is_number(from) && floor((double)from * p->scales[i]) != (double)to)
            return true;
    }
    return false;
}

static bool is_disputed(const tn_node *node)
{
    for (int i = 0; i < tn_node_body_count(node); i++)
        TN_EACH_NODE (inner, tn_node_body(node, i))
            if (is_disputed(inner))
                return true;
    if (!node->params || !tn_input(node, 0) || !tn_output(node, 0))
        return false;
    tn_shape x = tn_input(node, 0)->desc.shape, y = tn_output(node, 0)->desc.shape;
    if (node->kind == TN_RANGE)
        return tn_dtype_in(tn_value_dtype(tn_output(node, 0)), TN_FLOATS) &&
               tn_shape_is_concrete(y);
    if (x.rank != y.rank || x.rank < 0)
        return false;
    if (node->kind == TN_RESIZE)
        return scales_otherwise(node->params, x, y);
    if (node->kind == TN_CONV_TRANSPOSE)
        return pads_otherwise(node->params);
    if (node->kind == TN_CONV)
        return counts_other_windows(&((const tn_conv_params *)node->params)->window, x, y);
    return tn_is(node, TN_POOL) &&
           counts_other_windows(&((const tn_pool_params *)node->params)->window, x, y);
}

const bool *tn_mark_shape_conflicts(tn_arena *arena, const tn_graph *graph)
{
    bool *marks = TN_ARRAY(arena, bool, graph->node_ids);
    tn_nodes pending = {0};
    TN_EACH_NODE (node, graph)
        if ((marks[node->id] = is_disputed(node)))
            TN_PUSH(arena, pending, node);
    while (pending.count > 0) {
        const tn_node *node = TN_POP(pending);
        for (int i = 0; i < node->outputs.count; i++) {
            TN_EACH_USE (use, node->outputs.at[i]) {
                if (!marks[use->user->id])
                    TN_PUSH(arena, pending, use->user);
                marks[use->user->id] = true;
            }
        }
    }
    return marks;
}
