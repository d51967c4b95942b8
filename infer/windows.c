/* Convolutions and pools. */
#include "infer/shape_rules.h"

static tn_dim reach_of(const tn_window_axis *axis)
{
    return tn_dim_add(tn_dim_mul(tn_dim_sub(axis->size, 1), axis->dilation), 1);
}

/* The input that `count` windows span, padding included. */
static tn_dim span_of(const tn_window_axis *axis, tn_dim count)
{
    return tn_dim_add(tn_dim_mul(tn_dim_sub(count, 1), axis->stride), reach_of(axis));
}

static tn_status check_axis(const tn_window_axis *axis)
{
    const tn_dim values[] = {axis->before, axis->after, axis->size, axis->stride, axis->dilation};
    for (int i = 0; i < TN_COUNT(values); i++)
        if (tn_dim_below(values[i], i >= 2) || tn_dim_below(TN_LARGEST_WINDOW, values[i]))
            return tn_fail(TN_INVALID,
                           "a kernel size, stride, dilation or padding is out of range");
    return TN_OK;
}

static void share_padding(tn_window_axis *axis, tn_dim total, bool more_after)
{
    tn_dim half = tn_dim_div(total, 2);
    axis->before = more_after ? half : tn_dim_sub(total, half);
    axis->after = tn_dim_sub(total, axis->before);
}

/* How many windows fit. Resolves SAME padding. */
static tn_status slide(tn_call *call, tn_window *window, int index, tn_dim size, tn_dim *count)
{
    tn_window_axis *axis = &window->axes[index];
    TN_TRY(check_axis(axis));
    if (window->padding != TN_PADDING_EXPLICIT) {
        *count = tn_dim_ceil_div(size, axis->stride);
        share_padding(axis, tn_dim_max(tn_dim_sub(span_of(axis, *count), size), 0),
                      window->padding == TN_PADDING_SAME_UPPER);
        return TN_OK;
    }
    tn_dim start = tn_dim_add(size, axis->before),
           slack = tn_dim_sub(tn_dim_add(start, axis->after), reach_of(axis));
    *count = tn_dim_add((window->rounds_up ? tn_dim_ceil_div : tn_dim_div)(slack, axis->stride), 1);
    if (window->rounds_up)
        *count = tn_dim_min(*count, tn_dim_ceil_div(start, axis->stride));
    return tn_demand_at_most(call, 0, *count);
}

static tn_status slide_all(tn_call *call, tn_window *window, tn_shape x, tn_dim *dims)
{
    dims[0] = x.dims[0];
    for (int i = 0; i < window->rank; i++)
        TN_TRY(slide(call, window, i, x.dims[tn_spatial_axis(window, i)],
                     &dims[tn_spatial_axis(window, i)]));
    if (window->rank == 2)
        call->out[0].layout = window->channels_last ? TN_NHWC : TN_NCHW;
    return TN_OK;
}

typedef struct filter_channels {
    tn_dim in_per_group, out;
} filter_channels;

static tn_status read_filter(tn_call *call, tn_conv_params *p, filter_channels *channels)
{
    int rank = p->window.rank;
    tn_shape filter;
    TN_TRY(tn_operand_with_rank(call, 1, rank + 2, &filter));
    for (int i = 0; i < rank; i++)
        p->window.axes[i].size = filter.dims[p->filter == TN_FILTER_OIHW ? i + 2 : i];

    if (p->filter == TN_FILTER_HWCM) {
        p->groups = filter.dims[rank];
        *channels = (filter_channels){1, tn_shape_span(filter, rank, rank + 2)};
    } else if (p->filter == TN_FILTER_HWIO) {
        *channels = (filter_channels){filter.dims[rank], filter.dims[rank + 1]};
    } else {
        *channels = (filter_channels){filter.dims[1], filter.dims[0]};
    }
    return TN_OK;
}

/* Without an epilogue, operand 3 is the bias. */
static tn_status convolve(tn_call *call, tn_conv_params *p, const tn_epilogue *epilogue)
{
    tn_shape x;
    filter_channels filter;
    TN_TRY(tn_operand_with_rank(call, 0, p->window.rank + 2, &x));
    TN_TRY(read_filter(call, p, &filter));

    tn_dim channels = x.dims[tn_channel_axis(&p->window)];
    if (p->groups == TN_UNKNOWN) {
        TN_TRY_AT(tn_demand_divisible(call, channels, filter.in_per_group), "channels");
        p->groups = tn_dim_div(channels, filter.in_per_group);
    }
    TN_TRY_AT(tn_demand_equal(call, &channels, tn_dim_mul(filter.in_per_group, p->groups)),
              "channels");
    TN_TRY_AT(tn_demand_divisible(call, filter.out, p->groups), "filters");
    TN_TRY(epilogue ? tn_demand_epilogue(call, epilogue, &filter.out)
                    : tn_demand_vector(call, 3, &filter.out));

    tn_dim *dims = tn_result_dims(call, 0, x.rank);
    dims[tn_channel_axis(&p->window)] = filter.out;
    return slide_all(call, &p->window, x, dims);
}

tn_status tn_infer_conv(tn_call *call)
{
    tn_conv_params *p = call->params;
    TN_TRY(convolve(call, p, &p->epilogue));
    if (!p->epilogue.adds)
        return TN_OK;
    tn_shape residual, y = call->out[0].shape;
    TN_TRY(tn_operand_with_rank(call, TN_RESIDUAL_OPERAND, y.rank, &residual));
    for (int i = 0; i < y.rank; i++)
        TN_TRY_AT(tn_demand_equal(call, &(tn_dim){y.dims[i]}, residual.dims[i]), "the residual");
    return TN_OK;
}

static tn_dim taps_of(const tn_window *window)
{
    tn_dim taps = 1;
    for (int i = 0; i < window->rank; i++)
        taps = tn_dim_mul(taps, window->axes[i].size);
    return taps;
}

tn_status tn_infer_deform_conv(tn_call *call)
{
    tn_deform_params *p = call->params;
    TN_TRY(convolve(call, &p->conv, NULL));
    tn_shape x, y = tn_shape_copy(call->arena, call->out[0].shape);
    TN_TRY(tn_operand_with_rank(call, 0, y.rank, &x));
    TN_TRY_AT(tn_demand_divisible(call, x.dims[1], p->offset_groups), "channels");

    tn_dim *channels = (tn_dim *)&y.dims[1];
    *channels = tn_dim_mul(p->offset_groups, taps_of(&p->conv.window));
    TN_TRY_AT(tn_demand_operand_shape(call, 4, y), "mask");
    *channels = tn_dim_mul(*channels, p->conv.window.rank);
    TN_TRY_AT(tn_demand_operand_shape(call, 2, y), "offsets");
    return TN_OK;
}

/* The size of the result, given that of the input, which is what the convolution would give. */
static tn_status unslide(tn_call *call, tn_conv_params *p, int index, tn_dim count, tn_dim *size)
{
    tn_window *window = &p->window;
    tn_window_axis *axis = &window->axes[index];
    TN_TRY(check_axis(axis));
    if (p->has_sizes && p->sizes.count >= 0)
        *size =
            p->sizes.at[p->sizes.count == window->rank ? index : tn_spatial_axis(window, index)];
    if (p->has_sizes && !p->sizes_set_padding) {
        tn_dim windows;
        TN_TRY(slide(call, window, index, *size, &windows));
        return tn_demand_equal(call, &windows, count);
    }

    tn_dim full = tn_dim_add(span_of(axis, count), index < p->extra.count ? p->extra.at[index] : 0);
    if (!p->has_sizes && window->padding == TN_PADDING_EXPLICIT) {
        *size = tn_dim_sub(full, tn_dim_add(axis->before, axis->after));
        return TN_OK;
    }
    if (!p->has_sizes)
        *size = tn_dim_min(tn_dim_mul(count, axis->stride), full);
    share_padding(axis, tn_dim_max(tn_dim_sub(full, *size), 0),
                  window->padding == TN_PADDING_SAME_UPPER);
    return TN_OK;
}

tn_status tn_infer_conv_transpose(tn_call *call)
{
    tn_conv_params *p = call->params;
    int rank = p->window.rank, channel_axis = tn_channel_axis(&p->window);
    tn_shape x;
    filter_channels filter;
    TN_TRY(tn_operand_with_rank(call, p->input, rank + 2, &x));
    TN_TRY(read_filter(call, p, &filter));
    if (p->has_sizes && p->sizes.count >= 0 && p->sizes.count != rank && p->sizes.count != rank + 2)
        return tn_fail(TN_INVALID, "there must be %d or %d sizes for the result", rank, rank + 2);
    TN_TRY_AT(tn_demand_equal(call, &filter.out, x.dims[channel_axis]), "channels");
    if (p->groups == TN_UNKNOWN && p->sizes.count >= 0)
        p->groups =
            p->sizes.count == rank ? 1 : tn_dim_div(p->sizes.at[channel_axis], filter.in_per_group);
    TN_TRY_AT(tn_demand_divisible(call, filter.out, p->groups), "channels");

    tn_dim *dims = tn_result_dims(call, 0, x.rank);
    dims[0] = x.dims[0];
    dims[channel_axis] = tn_dim_mul(filter.in_per_group, p->groups);
    if (p->has_sizes && p->sizes.count == rank + 2) {
        TN_TRY(tn_demand_equal(call, &dims[0], p->sizes.at[0]));
        TN_TRY(tn_demand_equal(call, &dims[channel_axis], p->sizes.at[channel_axis]));
    }
    for (int i = 0; i < rank; i++)
        TN_TRY(unslide(call, p, i, x.dims[tn_spatial_axis(&p->window, i)],
                       &dims[tn_spatial_axis(&p->window, i)]));
    return tn_demand_vector(call, p->bias, &dims[channel_axis]);
}

/* ONNX Runtime skips half of the input that the windows leave over, rounded down. SAME_LOWER takes
 * one off first. What is left over is at most stride - reach. */
static void crop(tn_window *window, int index, tn_dim size, tn_dim count)
{
    tn_window_axis *axis = &window->axes[index];
    if (window->padding == TN_PADDING_EXPLICIT ||
        !tn_dim_below(tn_dim_add(reach_of(axis), 1), axis->stride))
        return;
    tn_dim spare = tn_dim_sub(tn_dim_sub(size, span_of(axis, count)),
                              window->padding == TN_PADDING_SAME_LOWER);
    axis->before = tn_dim_sub(axis->before, tn_dim_div(tn_dim_max(spare, 0), 2));
}

tn_status tn_infer_pool(tn_call *call)
{
    tn_pool_params *p = call->params;
    tn_window *window = &p->window;
    tn_shape x;
    TN_TRY(tn_operand_with_rank(call, 0, window->rank + 2, &x));
    tn_dim *dims = tn_result_dims(call, 0, x.rank);
    dims[tn_channel_axis(window)] = x.dims[tn_channel_axis(window)];
    TN_TRY(slide_all(call, window, x, dims));
    for (int i = 0; p->crops && i < window->rank; i++)
        crop(window, i, x.dims[tn_spatial_axis(window, i)], dims[tn_spatial_axis(window, i)]);
    tn_set_result_shape(call, 1, call->out[0].shape);
    return TN_OK;
}

tn_status tn_infer_extract_patches(tn_call *call)
{
    tn_window *window = &((tn_patch_params *)call->params)->window;
    tn_shape x;
    TN_TRY(tn_operand_with_rank(call, 0, window->rank + 2, &x));
    tn_dim *dims = tn_result_dims(call, 0, x.rank);
    dims[tn_channel_axis(window)] = tn_dim_mul(x.dims[tn_channel_axis(window)], taps_of(window));
    return slide_all(call, window, x, dims);
}

tn_status tn_infer_sum_patches(tn_call *call)
{
    tn_patch_params *p = call->params;
    tn_shape x;
    TN_TRY(tn_operand_with_rank(call, 0, 3, &x));
    tn_dim *dims = tn_result_dims(call, 0, p->window.rank + 2), windows = 1;
    for (int i = 0; i < p->window.rank; i++) {
        dims[i + 2] = p->sizes.at[i];
        TN_TRY(slide(call, &p->window, i, dims[i + 2], &p->windows[i + 2]));
        windows = tn_dim_mul(windows, p->windows[i + 2]);
    }
    TN_TRY_AT(tn_demand_equal(call, &windows, x.dims[2]), "blocks");
    TN_TRY_AT(tn_demand_divisible(call, x.dims[1], taps_of(&p->window)), "channels");
    dims[0] = p->windows[0] = x.dims[0];
    dims[1] = p->windows[1] = tn_dim_div(x.dims[1], taps_of(&p->window));
    return TN_OK;
}

tn_status tn_infer_unpool(tn_call *call)
{
    tn_patch_params *p = call->params;
    tn_shape x;
    TN_TRY(tn_operand_with_rank(call, 0, p->window.rank + 2, &x));
    TN_TRY_AT(tn_demand_operand_shape(call, 1, x), "indices");
    if (p->has_sizes && p->sizes.count < 0)
        return tn_only_rank(call, x.rank);
    if (p->has_sizes && p->sizes.count != x.rank)
        return tn_fail(TN_INVALID, "there must be %d sizes for the result", x.rank);
    tn_dim *dims = tn_result_dims(call, 0, x.rank);
    tn_copy(dims, p->has_sizes ? p->sizes.at : x.dims, (size_t)x.rank * sizeof *dims);
    for (int i = 0; !p->has_sizes && i < p->window.rank; i++) {
        const tn_window_axis *axis = &p->window.axes[i];
        TN_TRY(check_axis(axis));
        dims[i + 2] =
            tn_dim_sub(span_of(axis, x.dims[i + 2]), tn_dim_add(axis->before, axis->after));
    }
    for (int i = 0; i < x.rank; i++)
        TN_TRY(tn_demand_at_most(call, 0, dims[i]));
    return TN_OK;
}
