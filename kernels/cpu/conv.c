/* Convolutions as implicit GEMM: matrix products whose im2col matrix is never stored whole. */
#include "kernels/common/walk.h"
#include "kernels/cpu/codes.h"
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/gemm_tiled.h"
#include "kernels/cpu/winograd.h"

typedef struct convolution {
    const tn_conv_params *params;
    const tn_unary_params *activation;
    tn_images x, y;          /* In the layout in which it is computed. */
    int64_t inputs, outputs; /* Channels in a group. */
    int64_t taps;
    const float *from, *bias, *addend;
    const tn_unaligned_float *filter;
    tn_packed *packed; /* The filter, if pixels are the product's rows. */
    float *to;
} convolution;

/* One that is not stored as float32 is that only for this job. */
static const tn_unaligned_float *filter_of(tn_job *job)
{
    const tn_tensor *filter = job->in[1];
    return tn_tensor_root(filter)->deferred ? tn_float_copy(job, 1)->data
                                            : tn_gemm_input(job, 1, TN_FLOAT32);
}

/* An item is one group of one image. */
static tn_tiled_item group_item(const void *argument, int64_t index)
{
    const convolution *c = argument;
    int64_t image = index / c->params->groups, group = index % c->params->groups;
    const tn_unaligned_float *x = c->from + tn_image_index(&c->x, image, group * c->inputs, 0);
    int64_t first = tn_image_index(&c->y, image, group * c->outputs, 0);
    return (tn_tiled_item){c->packed ? x : c->filter + group * c->outputs * c->inputs * c->taps,
                           c->packed ? c->packed->panels + group * c->packed->stride : x,
                           c->to + first, c->bias ? c->bias + group * c->outputs : NULL,
                           c->addend ? c->addend + first : NULL};
}

static const tn_sweep *sweep_of(tn_job *job, const tn_conv_params *p, const tn_images *x,
                                const tn_images *y)
{
    return tn_window_is_pointwise(&p->window) ? NULL : tn_sweep_of(job, &p->window, x, y);
}

static void multiply(tn_job *job, const convolution *c, tn_tiled product)
{
    product.batch = c->x.batch * c->params->groups;
    product.activation = *c->activation;
    product.item = group_item;
    product.argument = c;
    tn_multiply_tiled(job, &product);
}

/* [outputs, inputs * taps] @ [inputs * taps, pixels] */
static void convolve_planes(tn_job *job, convolution *c)
{
    int64_t depth = c->inputs * c->taps;
    c->filter = filter_of(job);
    multiply(job, c,
             (tn_tiled){.rows = c->outputs,
                        .a_stride = depth,
                        .c_stride = c->y.pixels,
                        .b = {1, 1, depth, c->y.pixels, 0, c->x.pixels, 1},
                        .bias_by_row = true,
                        .b_sweep = sweep_of(job, c->params, &c->x, &c->y)});
}

static tn_matrix_layout filter_layout(const tn_conv_params *p, const tn_images *x,
                                      const tn_images *y)
{
    int64_t taps = tn_window_taps(&p->window), inputs = x->channels / p->groups,
            outputs = y->channels / p->groups, depth = inputs * taps;
    if (p->filter == TN_FILTER_OIHW)
        return (tn_matrix_layout){p->groups, taps, inputs, outputs, outputs * depth, 1, depth};
    return (tn_matrix_layout){p->groups, taps, inputs, outputs, outputs, y->channels, 1};
}

tn_tiled tn_product_of_pixels(tn_job *job, const tn_conv_params *p, const tn_images *x,
                              const tn_images *y)
{
    const tn_window_axis *last = &p->window.axes[p->window.rank - 1];
    return (tn_tiled){.batch = x->batch * p->groups,
                      .rows = y->pixels,
                      .a_stride = x->channels,
                      .c_stride = y->channels,
                      .b = filter_layout(p, x, y),
                      .b_is_packed = true,
                      .a_sweep = sweep_of(job, p, x, y),
                      .adjacent_taps = p->groups == 1 && last->dilation == 1 ? last->size : 1};
}

static void pack_filter(tn_job *job, convolution *c, int slot, tn_winograd_form form)
{
    tn_matrix_layout layout = filter_layout(c->params, &c->x, &c->y);
    c->packed = tn_packed_slot(job, slot, job->in[1]);
    if (!tn_is_packed(c->packed, &layout, form))
        tn_pack(job, c->packed, &layout, filter_of(job), form);
}

/* [pixels, taps * inputs] @ [taps * inputs, outputs] */
static void convolve_pixels(tn_job *job, convolution *c)
{
    int slot = 0;
    for (tn_winograd_form form = tn_best_form(job, &c->x, &c->y); form;
         form = tn_safer_form(form)) {
        pack_filter(job, c, slot++, form);
        if (tn_convolve_by_winograd(job, &(tn_winograd){&c->params->window, &c->x, &c->y, c->from,
                                                        c->bias, c->addend, c->packed,
                                                        c->activation, c->to}))
            return;
    }
    pack_filter(job, c, slot, TN_PLAIN_SUM);
    multiply(job, c, tn_product_of_pixels(job, c->params, &c->x, &c->y));
}

static float *room_for_pixels(tn_job *job, tn_images *images)
{
    images->channel_stride = 1;
    images->pixel_stride = images->channels;
    return tn_temporary(job, TN_FLOAT32, images->batch * images->channels * images->pixels);
}

static void convolve_planes_as_pixels(tn_job *job, convolution c)
{
    float *pixels = room_for_pixels(job, &c.x), *planes = c.to;
    tn_transpose_floats(job, pixels, c.from, c.x.batch, c.x.channels, c.x.pixels);
    c.from = pixels;
    c.to = room_for_pixels(job, &c.y);
    convolve_pixels(job, &c);
    tn_transpose_floats(job, planes, c.to, c.y.batch, c.y.pixels, c.y.channels);
}

/* With channels last no window is copied, taps in the padding are skipped, a few pixels still fill
 * vectors, and there is Winograd's way. But the images must be turned, and the filter packed. */
static bool pays_to_turn(const tn_job *job, const convolution *c)
{
    enum { FEWEST_CHANNELS = 32, FEWEST_TAPS = 9, FEWEST_PIXELS = 1024 };
    bool is_costly = c->taps >= FEWEST_TAPS || c->y.pixels < tn_simd()->lanes;
    bool earns_packing =
        tn_stays_packed(job, job->in[1]) || c->y.batch * c->y.pixels >= FEWEST_PIXELS;
    return tn_best_form(job, &c->x, &c->y) ||
           (is_costly && earns_packing && tn_min(c->inputs, c->outputs) >= FEWEST_CHANNELS);
}

/* With channels first, only ONNX's layout of filters is common. */
bool tn_conv_suits_tuned(const tn_job *job, const tn_images *wide)
{
    const tn_conv_params *p = job->params;
    return tn_fits_float32(job->in[1]->dtype) && job->in[1]->count > 0 &&
           (p->window.channels_last || p->filter == TN_FILTER_OIHW) &&
           tn_can_sweep(&p->window, wide);
}

/* What the inner loops have left of the epilogue. */
static void finish_result(tn_job *job, const tn_epilogue *epilogue, const tn_images *images)
{
    float *y = job->out[0]->data;
    int64_t count = job->out[0]->count;
    if (epilogue->normalises) {
        tn_channel_map map = tn_normalising_map(job, 2, epilogue->epsilon);
        for (int64_t at = 0; at < count; at += images->channels)
            tn_simd()->scale_and_shift(y + at, y + at, map.scales, map.shifts, 1, images->channels);
    }
    if (epilogue->adds)
        tn_simd()->binary[TN_ADD](y, y, 1, tn_input_as(job, TN_RESIDUAL_OPERAND, TN_FLOAT32), 1,
                                  count);
    tn_activate(&epilogue->activation, y, count);
}

/* With channels last, it is packed as a matrix of [taps, channels]. */
static const tn_unaligned_float *depthwise_filter(tn_job *job, const convolution *c)
{
    if (!c->params->window.channels_last)
        return filter_of(job);
    bool taps_last = c->params->filter == TN_FILTER_OIHW;
    tn_matrix_layout layout = {
        1, 1, c->taps, c->y.channels, 0, taps_last ? 1 : c->y.channels, taps_last ? c->taps : 1};
    tn_packed *packed = tn_packed_slot(job, 0, job->in[1]);
    if (!tn_is_packed(packed, &layout, TN_PLAIN_SUM))
        tn_pack(job, packed, &layout, filter_of(job), TN_PLAIN_SUM);
    return packed->panels;
}

static void convolve(tn_job *job, convolution *c)
{
    c->from = tn_input_as(job, 0, TN_FLOAT32);
    /* Winograd's way writes before it adds, and may have to start again. */
    c->to = c->addend && !tn_best_form(job, &c->x, &c->y)
                ? tn_result_over(job, TN_RESIDUAL_OPERAND, TN_FLOAT32)
                : NULL;
    c->to = c->to ? c->to : tn_result_as(job, 0, TN_FLOAT32);
    if (c->params->window.channels_last)
        convolve_pixels(job, c);
    else if (pays_to_turn(job, c))
        convolve_planes_as_pixels(job, *c);
    else
        convolve_planes(job, c);
}

static tn_status run_conv(tn_job *job)
{
    const tn_conv_params *p = job->params;
    convolution c = {p, &p->epilogue.activation, tn_images_of(&p->window, job->in[0]->shape),
                     tn_images_of(&p->window, tn_result_shape(job, 0))};
    if (!tn_conv_suits_tuned(job, &c.x) || (p->epilogue.normalises && !p->window.channels_last))
        return tn_run_reference_conv(job);

    c.inputs = c.x.channels / p->groups;
    c.outputs = c.y.channels / p->groups;
    c.taps = tn_window_taps(&p->window);
    c.bias = p->epilogue.normalises ? NULL : tn_input_as(job, 2, TN_FLOAT32);
    bool is_depthwise =
        c.inputs == 1 && c.outputs == 1 && tn_can_run_depthwise(&p->window, &c.x, &c.y);
    bool finishes_later =
        p->epilogue.normalises || (p->epilogue.adds && (is_depthwise || !p->window.channels_last));
    const tn_unary_params none = {0};
    if (finishes_later)
        c.activation = &none;
    else if (p->epilogue.adds)
        c.addend = tn_input_as(job, TN_RESIDUAL_OPERAND, TN_FLOAT32);

    if (is_depthwise)
        tn_run_depthwise(job, &p->window,
                         (tn_depthwise){.weights = depthwise_filter(job, &c), .bias = c.bias},
                         c.activation);
    else
        convolve(job, &c);
    if (finishes_later)
        finish_result(job, &p->epilogue, &c.y);
    return TN_OK;
}

const tn_kernel_spec tn_conv_kernels[] = {
    {TN_CONV, run_conv},
    {0},
};
