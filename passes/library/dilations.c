/* SpaceToBatchND, a convolution and BatchToSpaceND, as TensorFlow writes a dilated convolution. */
#include "passes/library/pads.h"
#include "passes/library/products.h"

/* Whether `lifted` is `shape` with a 1 put in as that axis. */
static bool lifts(tn_shape shape, tn_shape lifted, int axis)
{
    return lifted.rank == shape.rank + 1 && axis < lifted.rank && lifted.dims[axis] == 1 &&
           tn_shape_equal(tn_shape_part(shape, 0, axis), tn_shape_part(lifted, 0, axis)) &&
           tn_shape_equal(tn_shape_part(shape, axis, shape.rank),
                          tn_shape_part(lifted, axis + 1, lifted.rank));
}

/* A Conv1D runs on an image of one row or column: which spatial axis is that of size 1; else -1. */
static int find_idle_axis(const tn_node *to_batch, const tn_node *conv, const tn_node *to_space)
{
    const tn_window *window = &((const tn_conv_params *)conv->params)->window;
    for (int i = 0; i < window->rank; i++)
        if (window->axes[i].size == 1 && !window->axes[i].before && !window->axes[i].after &&
            lifts(tn_output_shape(to_batch), tn_input_shape(conv, 0), i + 1) &&
            lifts(tn_input_shape(to_space, 0), tn_output_shape(conv), i + 1))
            return i;
    return -1;
}

static tn_value *make_lifted(tn_rewrite *rw, tn_value *x, int axis)
{
    return tn_build(&rw->builder, TN_UNSQUEEZE, &(tn_axes_params){{1, &(tn_dim){axis}}}, &x, 1);
}

/* What is cropped at the end need not have been padded at the start. */
static const char *dilate(tn_window *window, int idle, const tn_block_params *in,
                          const tn_block_params *out)
{
    int rank = window->rank - (idle >= 0);
    if (in->block.count != rank || out->block.count != rank || in->margins.count != 2 * rank ||
        out->margins.count != 2 * rank || !tn_list_is_concrete(in->block))
        return "the blocks are not known for each spatial axis";
    for (ptrdiff_t i = 0; i < rank; i++) {
        int index = (int)i + (idle >= 0 && i >= idle);
        tn_window_axis *axis = &window->axes[index];
        if (in->block.at[i] != out->block.at[i] || axis->stride != 1 || axis->dilation != 1 ||
            axis->before || axis->after)
            return "the blocks differ, or the convolution strides, dilates or pads";
        if (in->block.at[i] > TN_LARGEST_WINDOW)
            return "the blocks are too large for a dilation";
        axis->dilation = in->block.at[i];
        if (!tn_widen(window, index, tn_dim_sub(in->margins.at[2 * i], out->margins.at[2 * i]),
                      tn_dim_sub(in->margins.at[2 * i + 1], out->margins.at[2 * i + 1])))
            return "the paddings less the crops are huge, negative or dynamic";
    }
    if (idle >= 0)
        window->axes[idle] = (tn_window_axis){1, 1, 1};
    return NULL;
}

static const tn_value *past_view(const tn_value *value)
{
    return tn_made_only_for(value, TN_VIEW) ? tn_input(value->node, 0) : value;
}

tn_match tn_dilate_conv(tn_rewrite *rw, tn_node *to_space)
{
    const tn_node *conv = tn_made_only_for(past_view(tn_input(to_space, 0)), TN_CONV);
    const tn_node *to_batch =
        conv ? tn_made_by(past_view(tn_input(conv, 0)), TN_SPACE_TO_BATCH) : NULL;
    if (!to_batch || !to_space->params)
        return TN_NO_MATCH;
    bool is_direct = tn_input(to_space, 0)->node == conv && tn_input(conv, 0)->node == to_batch;
    int idle = is_direct ? -1 : find_idle_axis(to_batch, conv, to_space);
    if (!is_direct && idle < 0)
        return TN_NO_MATCH;
    tn_conv_params p = *(const tn_conv_params *)conv->params;
    bool is_plain = p.filter == TN_FILTER_HWIO && p.groups == 1;
    if (!p.window.channels_last || !(is_plain || tn_rewrite_target(rw) == TN_TARGET_TENON))
        return tn_decline(rw, "not every runtime dilates such a convolution");
    const char *obstacle = dilate(&p.window, idle, to_batch->params, to_space->params);
    if (obstacle)
        return tn_decline(rw, "%s", obstacle);

    tn_value *x =
        is_direct ? tn_input(to_batch, 0) : make_lifted(rw, tn_input(to_batch, 0), idle + 1);
    tn_value *y =
        tn_build(&rw->builder, TN_CONV, &p, TN_INPUTS(x, tn_input(conv, 1), tn_input(conv, 2)));
    if (!is_direct)
        y = tn_build(&rw->builder, TN_SQUEEZE, &(tn_axes_params){{1, &(tn_dim){idle + 1}}}, &y, 1);
    return y ? tn_replace(rw, to_space, y)
             : tn_decline(rw, "the file's version has no such convolution");
}
