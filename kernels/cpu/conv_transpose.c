/* Transposed convolutions: one matrix product, whose parts are then added where they belong. */
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/gemm_tiled.h"
#include "kernels/cpu/images.h"

/* The product gives what each pixel of the input adds to each tap and channel of the result. */
typedef struct scattering {
    const tn_sweep *sweep;
    tn_images y;
    const float *parts, *bias;
    float *to;
    int64_t bands; /* Of each image, if its channels come last. */
    int64_t reach; /* From a window's first tap to its last. */
} scattering;

static void scatter_to_band(const scattering *s, int64_t image, int64_t low, int64_t high)
{
    const tn_sweep *sweep = s->sweep;
    const tn_simd_table *simd = tn_simd();
    int64_t channels = s->y.channels, taps = sweep->taps;
    float *y = s->to + tn_image_index(&s->y, image, 0, 0);
    if (s->bias)
        simd->copy_rows(y + low * channels, channels, s->bias, 0, high - low, channels, 1);
    else
        memset(y + low * channels, 0, (size_t)((high - low) * channels) * sizeof *y);

    for (int64_t pixel = 0; pixel < sweep->pixels; pixel++) {
        int64_t origin = sweep->origins[pixel];
        if (origin >= high || origin + s->reach < low)
            continue;
        const uint16_t *masks = sweep->masks + pixel / simd->lanes * taps;
        const float *parts = s->parts + (image * sweep->pixels + pixel) * taps * channels;
        for (int64_t tap = 0, lane = pixel % simd->lanes; tap < taps; tap++) {
            int64_t at = origin + sweep->shifts[tap];
            if (masks[tap] >> lane & 1 && at >= low && at < high)
                simd->binary[TN_ADD](y + at * channels, y + at * channels, 1,
                                     parts + tap * channels, 1, channels);
        }
    }
}

static void scatter_to_bands(const void *argument, int64_t begin, int64_t end, int thread)
{
    const scattering *s = argument;
    for (int64_t item = begin; item < end; item++)
        scatter_to_band(s, item / s->bands, s->y.pixels * (item % s->bands) / s->bands,
                        s->y.pixels * (item % s->bands + 1) / s->bands);
}

static void scatter_to_planes(const void *argument, int64_t begin, int64_t end, int thread)
{
    const scattering *s = argument;
    const tn_sweep *sweep = s->sweep;
    int64_t lanes = tn_simd()->lanes;
    for (int64_t plane = begin; plane < end; plane++) {
        float *y = s->to + plane * s->y.pixels, bias = s->bias ? s->bias[plane % s->y.channels] : 0;
        for (int64_t pixel = 0; pixel < s->y.pixels; pixel++)
            y[pixel] = bias;
        const float *parts = s->parts + plane * sweep->taps * sweep->pixels;
        const uint16_t *masks = sweep->masks;
        for (int64_t first = 0; first < sweep->pixels; first += lanes) {
            for (int64_t tap = 0; tap < sweep->taps; tap++) {
                for (unsigned bits = *masks++; bits; bits &= bits - 1) {
                    int64_t pixel = first + __builtin_ctz(bits);
                    y[sweep->origins[pixel] + sweep->shifts[tap]] +=
                        parts[tap * sweep->pixels + pixel];
                }
            }
        }
    }
}

static void scatter(tn_job *job, const tn_images *x, const tn_images *y, const float *parts)
{
    const tn_conv_params *p = job->params;
    scattering s = {tn_sweep_of(job, &p->window, y, x),
                    *y,
                    parts,
                    tn_input_as(job, p->bias, TN_FLOAT32),
                    tn_result_as(job, 0, TN_FLOAT32),
                    tn_job_threads(job)};
    s.reach = s.sweep->shifts[s.sweep->taps - 1];
    int64_t cost = x->pixels * s.sweep->taps * 2;
    if (p->window.channels_last)
        tn_parallel(job, y->batch * s.bands, cost * (y->channels / 4 + 4), scatter_to_bands, &s);
    else
        tn_parallel(job, y->batch * y->channels, cost, scatter_to_planes, &s);
}

static tn_status run_conv_transpose(tn_job *job)
{
    const tn_conv_params *p = job->params;
    tn_images x = tn_images_of(&p->window, job->in[p->input]->shape),
              y = tn_images_of(&p->window, tn_result_shape(job, 0));
    bool last = p->window.channels_last;
    if (!tn_conv_suits_tuned(job, &y) || x.pixels == 0 || (last && p->groups != 1))
        return tn_run_reference_conv_transpose(job);

    int64_t parts = y.channels / p->groups * tn_window_taps(&p->window);
    const void *image = tn_gemm_input(job, p->input, TN_FLOAT32),
               *filter = tn_gemm_input(job, 1, TN_FLOAT32);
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
                                 .packed = tn_keep_packed(job, job->in[1])}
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
    scatter(job, &x, &y, g.c);
    return TN_OK;
}

const tn_kernel_spec tn_conv_transpose_kernels[] = {
    {TN_CONV_TRANSPOSE, run_conv_transpose},
    {0},
};
