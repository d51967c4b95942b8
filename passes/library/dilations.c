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
    tn_shape kernel = tn_param(conv, "kernel_shape").list;
    for (int i = 0; i < kernel.rank; i++)
        if (kernel.dims[i] == 1 &&
            lifts(tn_output_shape(to_batch), tn_input_shape(conv, 0), i + 1) &&
            lifts(tn_input_shape(to_space, 0), tn_output_shape(conv), i + 1))
            return i;
    return -1;
}

static tn_value *make_on_axis(tn_rewrite *rw, tn_kind kind, tn_value *x, tn_dim axis)
{
    return tn_make_kind(rw, kind, NULL, TN_ARGUMENTS({"axes", tn_integers(&axis, 1)}), &x, 1);
}

/* What is cropped at the end need not have been padded at the start. */
static const char *dilate(const tn_node *to_batch, const tn_node *conv, const tn_node *to_space,
                          int idle, tn_dim *dilations, tn_margins *m)
{
    tn_shape block = tn_param(to_batch, "block_shape").list,
             pads = tn_param(to_batch, "margins").list, crops = tn_param(to_space, "margins").list;
    int rank = m->count - (idle >= 0);
    if (block.rank != rank || pads.rank != 2 * rank || crops.rank != 2 * rank ||
        !tn_shape_is_concrete(block))
        return "the blocks are not known for each spatial axis";
    for (ptrdiff_t i = 0; i < rank; i++) {
        int index = (int)i + (idle >= 0 && i >= idle);
        if (!tn_shape_equal(block, tn_param(to_space, "block_shape").list) || tn_is_padded(conv) ||
            tn_param(conv, "strides").list.dims[index] != 1 ||
            tn_param(conv, "dilations").list.dims[index] != 1)
            return "the blocks differ, or the convolution strides, dilates or pads";
        if (block.dims[i] > TN_LARGEST_WINDOW)
            return "the blocks are too large for a dilation";
        dilations[index] = block.dims[i];
        if (!tn_widen(m, index, tn_dim_sub(pads.dims[2 * i], crops.dims[2 * i]),
                      tn_dim_sub(pads.dims[2 * i + 1], crops.dims[2 * i + 1])))
            return "the paddings less the crops are huge, negative or dynamic";
    }
    return NULL;
}

static const tn_value *past_view(const tn_value *value)
{
    const tn_node *view = tn_made_only_for(value, TN_VIEW);
    return view ? tn_input(view, 0) : value;
}

tn_match tn_dilate_conv(tn_rewrite *rw, tn_node *to_space)
{
    const tn_node *conv = tn_made_only_for(past_view(tn_input(to_space, 0)), TN_CONV);
    const tn_node *to_batch =
        conv ? tn_made_by(past_view(tn_input(conv, 0)), TN_SPACE_TO_BATCH) : NULL;
    if (!to_batch || !tn_node_is_understood(to_space))
        return TN_NO_MATCH;
    bool is_direct = tn_producer(to_space, 0, TN_CONV) && tn_producer(conv, 0, TN_SPACE_TO_BATCH);
    int idle = is_direct ? -1 : find_idle_axis(to_batch, conv, to_space);
    if (!is_direct && idle < 0)
        return TN_NO_MATCH;
    bool is_plain =
        tn_param_is(conv, "filter_layout", "hwio") && tn_param(conv, "groups").integer == 1;
    if (tn_first_spatial_axis(conv) != 1 || !(is_plain || tn_rewrite_target(rw) == TN_TARGET_TENON))
        return tn_decline(rw, "not every runtime dilates such a convolution");
    tn_margins m = tn_margins_of(conv);
    tn_dim dilations[] = {1, 1, 1}, strides[] = {1, 1, 1};
    const char *obstacle = dilate(to_batch, conv, to_space, idle, dilations, &m);
    if (obstacle)
        return tn_decline(rw, "%s", obstacle);

    tn_value *y = tn_input(to_batch, 0);
    y = is_direct ? y : make_on_axis(rw, TN_UNSQUEEZE, y, idle + 1);
    y = tn_remake(rw, conv,
                  TN_ARGUMENTS(TN_MARGINS(m), {"dilations", tn_integers(dilations, m.count)},
                               {"strides", tn_integers(strides, m.count)}),
                  &y, 1);
    y = is_direct ? y : make_on_axis(rw, TN_SQUEEZE, y, idle + 1);
    return y ? tn_replace(rw, to_space, y)
             : tn_decline(rw, "the file's version has no such convolution");
}
