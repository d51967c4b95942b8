/* Convolutions as matrix products, without ever unfolding a whole image. */
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/images.h"
#include "kernels/cpu/tiled.h"

typedef struct convolution {
    const tn_conv_params *params;
    tn_images x, y;
    int64_t inputs, outputs; /* Channels in a group. */
    const float *from, *bias;
    const tn_loose_float *filter;
    int64_t filter_stride; /* Between groups. */
    float *to;
} convolution;

/* An item is one group of one image. */
static tn_tiled_item group_item(const void *argument, int64_t index)
{
    const convolution *c = argument;
    int64_t image = index / c->params->groups, group = index % c->params->groups;
    const tn_loose_float *x = c->from + tn_image_index(&c->x, image, group * c->inputs, 0),
                         *filter = c->filter + group * c->filter_stride;
    bool pixels_are_rows = c->params->window.channels_last;
    return (tn_tiled_item){pixels_are_rows ? x : filter, pixels_are_rows ? filter : x,
                           c->to + tn_image_index(&c->y, image, group * c->outputs, 0),
                           c->bias ? c->bias + group * c->outputs : NULL};
}

/* Each pixel reads only its namesake. */
static bool is_pointwise(const tn_window *window)
{
    bool pointwise = true;
    for (int i = 0; i < window->rank; i++) {
        const tn_window_axis *axis = &window->axes[i];
        pointwise &= axis->size == 1 && axis->stride == 1 && axis->before == 0 && axis->after == 0;
    }
    return pointwise;
}

static void multiply(tn_job *job, convolution *c, const tn_unary_params *activation)
{
    const tn_conv_params *p = c->params;
    const tn_sweep *sweep =
        is_pointwise(&p->window) ? NULL : tn_sweep_of(job, &p->window, &c->x, &c->y);
    int64_t taps = tn_window_taps(&p->window);
    tn_tiled product;
    if (p->window.channels_last) { /* [pixels, taps * inputs] @ [taps * inputs, outputs] */
        product = (tn_tiled){.rows = c->y.pixels,
                             .columns = c->outputs,
                             .taps = taps,
                             .depth = c->inputs,
                             .a_stride = c->x.channels,
                             .c_stride = c->y.channels,
                             .b_row_stride = c->y.channels,
                             .b_is_packed = true,
                             .a_sweep = sweep};
    } else { /* [outputs, inputs * taps] @ [inputs * taps, pixels] */
        product = (tn_tiled){.rows = c->outputs,
                             .columns = c->y.pixels,
                             .taps = 1,
                             .depth = c->inputs * taps,
                             .a_stride = c->inputs * taps,
                             .c_stride = c->y.pixels,
                             .b_row_stride = c->x.pixels,
                             .bias_by_row = true,
                             .b_sweep = sweep};
        c->filter_stride = product.rows * product.depth;
    }
    product.batch = c->x.batch * p->groups;
    product.b_column_stride = 1;
    product.activation = *activation;
    product.item = group_item;
    product.argument = c;
    if (product.b_is_packed)
        c->filter = tn_pack_weights(job, &product, job->in[1], c->filter, p->groups, c->outputs,
                                    &c->filter_stride);
    c->from = tn_input_as(job, 0, TN_FLOAT32);
    c->to = tn_result_as(job, 0, TN_FLOAT32);
    tn_multiply_tiled(job, &product);
}

/* Each dialect pairs its filter layout with one layout of images; the others are rare. */
static bool suits_tuned(const tn_job *job, const tn_conv_params *p, const tn_images *wide)
{
    return tn_fits_float32(job->in[1]->dtype) && job->in[1]->count > 0 &&
           p->window.channels_last == (p->filter != TN_FILTER_OIHW) &&
           tn_can_sweep(&p->window, wide);
}

static void normalise_result(tn_job *job, const tn_conv_params *p, const tn_images *images)
{
    tn_channel_map map = tn_normalising_map(job, 2, p->epilogue.epsilon);
    float *y = job->out[0]->data;
    for (int64_t at = 0; at < job->out[0]->count; at += images->channels)
        tn_simd()->scale_and_shift(y + at, y + at, map.scales, map.shifts, 1, images->channels);
    if (p->epilogue.activation.kind)
        tn_simd()->unary[p->epilogue.activation.kind](y, y, job->out[0]->count,
                                                      &p->epilogue.activation);
}

static tn_status run_conv(tn_job *job)
{
    const tn_conv_params *p = job->params;
    convolution c = {p, tn_images_of(&p->window, job->in[0]->shape),
                     tn_images_of(&p->window, tn_result_shape(job, 0))};
    if (!suits_tuned(job, p, &c.x) || (p->epilogue.normalises && !p->window.channels_last))
        return tn_run_conv_plainly(job);

    const tn_unary_params *activation =
        p->epilogue.normalises ? &(tn_unary_params){0} : &p->epilogue.activation;
    c.inputs = c.x.channels / p->groups;
    c.outputs = c.y.channels / p->groups;
    c.filter = tn_loose_input(job, 1);
    c.bias = p->epilogue.normalises ? NULL : tn_input_as(job, 2, TN_FLOAT32);
    if (c.inputs == 1 && c.outputs == 1)
        tn_run_stencil(job, &p->window, (tn_stencil){.weights = c.filter, .bias = c.bias},
                       activation);
    else
        multiply(job, &c, activation);
    if (p->epilogue.normalises)
        normalise_result(job, p, &c.y);
    return TN_OK;
}

/* The product gives what each pixel of the input adds to each tap and channel of the result. */
typedef struct scattering {
    const tn_sweep *sweep;
    tn_images y;
    bool channels_last;
    const float *parts, *bias;
    float *to;
} scattering;

static void scatter_pixel(const scattering *s, float *image, const float *parts, int64_t pixel,
                          int64_t first, int64_t end)
{
    const tn_sweep *sweep = s->sweep;
    const tn_simd_table *simd = tn_simd();
    const uint16_t *masks = sweep->masks + pixel / simd->lanes * sweep->taps;
    for (int64_t tap = 0, lane = pixel % simd->lanes; tap < sweep->taps; tap++) {
        if (!(masks[tap] >> lane & 1))
            continue;
        float *y =
            image + tn_image_index(&s->y, 0, first, sweep->origins[pixel] + sweep->shifts[tap]);
        if (s->channels_last)
            simd->binary[TN_ADD](y, y, 1, parts + (pixel * sweep->taps + tap) * s->y.channels, 1,
                                 end - first);
        else
            *y += parts[(first * sweep->taps + tap) * sweep->pixels + pixel];
    }
}

/* An item is an image if its channels come last, and else one plane of it. */
static void scatter(const void *argument, int64_t begin, int64_t end, int thread)
{
    const scattering *s = argument;
    int64_t channels = s->y.channels, each = s->channels_last ? channels : 1;
    for (int64_t item = begin; item < end; item++) {
        int64_t image = item * each / channels, first = item * each % channels;
        float *y = s->to + tn_image_index(&s->y, image, 0, 0);
        for (int64_t pixel = 0; pixel < s->y.pixels; pixel++)
            for (int64_t channel = first; channel < first + each; channel++)
                y[tn_image_index(&s->y, 0, channel, pixel)] = s->bias ? s->bias[channel] : 0;
        for (int64_t pixel = 0; pixel < s->sweep->pixels; pixel++)
            scatter_pixel(s, y, s->parts + image * channels * s->sweep->taps * s->sweep->pixels,
                          pixel, first, first + each);
    }
}

static tn_status run_conv_transpose(tn_job *job)
{
    const tn_conv_params *p = job->params;
    tn_images x = tn_images_of(&p->window, job->in[p->input]->shape),
              y = tn_images_of(&p->window, tn_result_shape(job, 0));
    bool last = p->window.channels_last;
    if (!suits_tuned(job, p, &y) || x.pixels == 0 || (last && p->groups != 1))
        return tn_run_conv_transpose_plainly(job);

    int64_t parts = y.channels / p->groups * tn_window_taps(&p->window);
    const void *image = tn_loose_input(job, p->input), *filter = tn_loose_input(job, 1);
    tn_shape batch = TN_SHAPE_OF(x.batch, p->groups), groups = TN_SHAPE_OF(p->groups);
    tn_gemm g = last ? (tn_gemm){TN_FLOAT32,
                                 x.pixels,
                                 parts,
                                 x.channels,
                                 image,
                                 filter,
                                 .transpose_b = true,
                                 .a_batch = batch,
                                 .b_batch = groups,
                                 .b_source = job->in[1]}
                     : (tn_gemm){TN_FLOAT32,
                                 parts,
                                 x.pixels,
                                 x.channels / p->groups,
                                 filter,
                                 image,
                                 .transpose_a = true,
                                 .a_batch = groups,
                                 .b_batch = batch};
    g.batch = batch;
    g.c = tn_temporary(job, TN_FLOAT32, tn_dim_mul(tn_gemm_count(&g) * x.pixels, parts));
    TN_TRY(tn_multiply(job, &g));

    scattering s = {
        tn_sweep_of(job, &p->window, &y, &x), y, last, g.c, tn_input_as(job, p->bias, TN_FLOAT32),
        tn_result_as(job, 0, TN_FLOAT32)};
    tn_parallel(job, y.batch * (last ? 1 : y.channels), 4 * x.pixels * s.sweep->taps, scatter, &s);
    return TN_OK;
}

const tn_kernel_spec tn_conv_kernels[] = {
    {TN_CONV, run_conv},
    {TN_CONV_TRANSPOSE, run_conv_transpose},
    {0},
};
