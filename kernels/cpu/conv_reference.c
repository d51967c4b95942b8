/* Convolutions by their definition, in float64. */
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/images.h"

/* `wide` is the convolution's input and `narrow` its result, whichever of them is computed. */
typedef struct convolution {
    const tn_conv_params *params;
    tn_images wide, narrow;
    const double *from, *filter;
    double *to;
    bool transposed;
} convolution;

static void join_pixels(const convolution *c, int64_t image, int64_t wide_pixel,
                        int64_t narrow_pixel, int64_t tap)
{
    const tn_conv_params *p = c->params;
    int64_t inputs = c->wide.channels / p->groups, outputs = c->narrow.channels,
            taps = tn_window_taps(&p->window);
    for (int64_t o = 0; o < outputs; o++) {
        int64_t narrow = tn_image_index(&c->narrow, image, o, narrow_pixel),
                first = o / (outputs / p->groups) * inputs;
        for (int64_t i = 0; i < inputs; i++) {
            int64_t wide = tn_image_index(&c->wide, image, first + i, wide_pixel);
            double weight =
                c->filter[p->filter == TN_FILTER_OIHW ? (o * inputs + i) * taps + tap
                                                      : (tap * inputs + i) * outputs + o];
            c->to[c->transposed ? wide : narrow] += weight * c->from[c->transposed ? narrow : wide];
        }
    }
}

static void convolve(const void *argument, int64_t begin, int64_t end, int thread)
{
    const convolution *c = argument;
    for (int64_t at = begin, taps = tn_window_taps(&c->params->window); at < end; at++) {
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t source =
                tn_tap_source(&c->params->window, &c->wide, &c->narrow, at % c->narrow.pixels, tap);
            if (source >= 0)
                join_pixels(c, at / c->narrow.pixels, source, at % c->narrow.pixels, tap);
        }
    }
}

static convolution start(tn_job *job, bool transposed)
{
    const tn_conv_params *p = job->params;
    tn_images x = tn_images_of(&p->window, job->in[p->input]->shape),
              y = tn_images_of(&p->window, tn_result_shape(job, 0));
    return (convolution){p,
                         transposed ? y : x,
                         transposed ? x : y,
                         tn_input_as(job, p->input, TN_FLOAT64),
                         tn_input_as(job, 1, TN_FLOAT64),
                         tn_zeroed_result(job, 0, TN_FLOAT64),
                         transposed};
}

static tn_status finish(tn_job *job, const convolution *c, bool adds_bias)
{
    int axis = tn_channel_axis(&c->params->window);
    tn_apply_epilogue(job, &c->params->epilogue, adds_bias,
                      tn_fibres_of(tn_result_shape(job, 0), axis, axis + 1), c->to);
    return TN_OK;
}

tn_status tn_run_reference_conv(tn_job *job)
{
    convolution c = start(job, false);
    tn_parallel(job, c.narrow.batch * c.narrow.pixels, job->in[1]->count, convolve, &c);
    return finish(job, &c, true);
}

tn_status tn_run_reference_conv_transpose(tn_job *job)
{
    convolution c = start(job, true);
    convolve(&c, 0, c.narrow.batch * c.narrow.pixels, 0); /* Windows overlap, so on one thread. */
    return finish(job, &c, c.params->bias >= 0);
}

const tn_kernel_spec tn_conv_reference_kernels[] = {
    {TN_CONV, tn_run_reference_conv, TN_REFERENCE},
    {TN_CONV_TRANSPOSE, tn_run_reference_conv_transpose, TN_REFERENCE},
    {0},
};
