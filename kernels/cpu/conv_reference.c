/* Convolutions in float64, as im2col and a matrix product for each group:
 *
 *   Conv            y = im2col(x) @ filter^T
 *   ConvTranspose   y = col2im(x @ filter)
 *
 * They share no inner loop with the tuned kernels, which are tested against them. */
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/images.h"

/* Pixels go in blocks whose matrices have about this many elements. */
enum { BLOCK_ELEMENTS = 1 << 18 };

/* `wide` is the convolution's input and `narrow` its result, whichever of them is computed. */
typedef struct convolution {
    const tn_conv_params *params;
    tn_images wide, narrow;
    const double *from;
    double *to;
    bool transposed;
    int64_t taps, inputs, outputs; /* The last two are the channels of one group. */

    /* A block has a row for each of some narrow pixels, numbered through the batch. */
    int64_t first, rows;
    double *windows; /* [groups, rows, inputs * taps] */
    double *pixels;  /* [groups, rows, outputs] */
} convolution;

/* im2col, or col2im if transposed: between the wide images and `windows`. */
static void move_windows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const convolution *c = argument;
    for (int64_t row = begin; row < end; row++) {
        int64_t image = (c->first + row) / c->narrow.pixels,
                pixel = (c->first + row) % c->narrow.pixels;
        for (int64_t tap = 0; tap < c->taps; tap++) {
            int64_t source = tn_tap_source(&c->params->window, &c->wide, &c->narrow, pixel, tap);
            for (int64_t channel = 0; channel < c->wide.channels; channel++) {
                int64_t at = tn_image_index(&c->wide, image, channel, source),
                        group = channel / c->inputs;
                double *cell =
                    &c->windows[((group * c->rows + row) * c->inputs + channel % c->inputs) *
                                    c->taps +
                                tap];
                if (!c->transposed)
                    *cell = source < 0 ? 0 : c->from[at];
                else if (source >= 0)
                    c->to[at] += *cell;
            }
        }
    }
}

/* Between the narrow images and `pixels`. */
static void move_pixels(const convolution *c)
{
    for (int64_t row = 0; row < c->rows; row++) {
        int64_t image = (c->first + row) / c->narrow.pixels,
                pixel = (c->first + row) % c->narrow.pixels;
        for (int64_t channel = 0; channel < c->narrow.channels; channel++) {
            int64_t at = tn_image_index(&c->narrow, image, channel, pixel),
                    group = channel / c->outputs;
            double *cell = &c->pixels[(group * c->rows + row) * c->outputs + channel % c->outputs];
            if (c->transposed)
                *cell = c->from[at];
            else
                c->to[at] = *cell;
        }
    }
}

/* As [groups, outputs, inputs * taps]. */
static const double *filter_matrices(tn_job *job, const convolution *c)
{
    const double *given = tn_input_as(job, 1, TN_FLOAT64);
    if (c->params->filter == TN_FILTER_OIHW)
        return given;
    int64_t channels = c->narrow.channels;
    tn_walk walk = {3,
                    {{channels, {c->inputs * c->taps, 1}},
                     {c->inputs, {c->taps, channels}},
                     {c->taps, {1, c->inputs * channels}}}};
    double *filter = tn_temporary(job, TN_FLOAT64, job->in[1]->count);
    tn_walk_copy(job, &walk, sizeof *filter, filter, given);
    return filter;
}

static tn_status convolve_block(tn_job *job, const convolution *c, const double *filter)
{
    int64_t depth = c->inputs * c->taps;
    tn_dim group_count = c->params->groups;
    tn_shape groups = {1, &group_count};
    if (c->transposed) {
        move_pixels(c);
        TN_TRY(tn_multiply(job, &(tn_gemm){TN_FLOAT64, c->rows, depth, c->outputs, c->pixels,
                                           filter, .c = c->windows, groups, groups, groups}));
        move_windows(c, 0, c->rows, 0); /* Windows overlap, so on one thread. */
    } else {
        tn_parallel(job, c->rows, c->wide.channels * c->taps, move_windows, c);
        TN_TRY(
            tn_multiply(job, &(tn_gemm){TN_FLOAT64, c->rows, c->outputs, depth, c->windows, filter,
                                        .transpose_b = true, c->pixels, groups, groups, groups}));
        move_pixels(c);
    }
    return TN_OK;
}

static tn_status convolve(tn_job *job, convolution *c)
{
    const double *filter = filter_matrices(job, c);
    int64_t total = c->narrow.batch * c->narrow.pixels, window = c->wide.channels * c->taps,
            block = tn_clamp(BLOCK_ELEMENTS / (window + c->narrow.channels), 1, tn_max(total, 1));
    c->windows = tn_temporary(job, TN_FLOAT64, block * window);
    c->pixels = tn_temporary(job, TN_FLOAT64, block * c->narrow.channels);
    for (c->first = 0; c->first < total; c->first += block) {
        c->rows = tn_min(block, total - c->first);
        TN_TRY(convolve_block(job, c, filter));
    }
    return TN_OK;
}

static tn_status run(tn_job *job, bool transposed)
{
    const tn_conv_params *p = job->params;
    tn_images x = tn_images_of(&p->window, job->in[p->input]->shape),
              y = tn_images_of(&p->window, tn_result_shape(job, 0));
    convolution c = {p,
                     transposed ? y : x,
                     transposed ? x : y,
                     tn_input_as(job, p->input, TN_FLOAT64),
                     tn_zeroed_result(job, 0, TN_FLOAT64),
                     transposed,
                     tn_window_taps(&p->window)};
    c.inputs = c.wide.channels / p->groups;
    c.outputs = c.narrow.channels / p->groups;
    if (job->in[1]->count > 0)
        TN_TRY(convolve(job, &c));

    int axis = tn_channel_axis(&p->window);
    tn_apply_epilogue(job, &p->epilogue, !transposed || p->bias >= 0,
                      tn_fibres_of(tn_result_shape(job, 0), axis, axis + 1), c.to);
    return TN_OK;
}

tn_status tn_run_reference_conv(tn_job *job)
{
    return run(job, false);
}

tn_status tn_run_reference_conv_transpose(tn_job *job)
{
    return run(job, true);
}

const tn_kernel_spec tn_conv_reference_kernels[] = {
    {TN_CONV, tn_run_reference_conv, TN_REFERENCE},
    {TN_CONV_TRANSPOSE, tn_run_reference_conv_transpose, TN_REFERENCE},
    {0},
};
