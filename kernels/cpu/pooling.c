/* MaxPool, AveragePool and LpPool. */
#include <math.h>

#include "kernels/cpu/byte_product.h"
#include "kernels/cpu/images.h"

enum { MOSTLY_PADDING = 256 }; /* Taps of a window for each pixel of the image. */

typedef struct pooling {
    const tn_pool_params *params;
    tn_images x, y;
    bool takes_maximum;
    const double *from;
    double *to;
    int64_t *indices; /* Or NULL. */
} pooling;

static pooling describe(const tn_job *job)
{
    const tn_pool_params *p = job->params;
    return (pooling){p, tn_images_of(&p->window, job->in[0]->shape),
                     tn_images_of(&p->window, tn_result_shape(job, 0)),
                     job->kernel->node->kind == TN_MAX_POOL};
}

/* How many of a window's taps lie less than that far from its first. */
static int64_t taps_within(const tn_window_axis *axis, int64_t distance)
{
    return distance > 0 ? tn_min(tn_ceil_div(distance, axis->dilation), axis->size) : 0;
}

double tn_counted_taps(const tn_pool_params *params, const tn_images *x, const tn_images *y,
                       int64_t pixel)
{
    const tn_window *window = &params->window;
    double count = 1;
    for (int i = window->rank - 1; i >= 0; pixel /= y->sizes[i--]) {
        const tn_window_axis *axis = &window->axes[i];
        bool padded = params->counts_padding;
        int64_t start = pixel % y->sizes[i] * axis->stride - axis->before,
                end = x->sizes[i] + (padded ? axis->after : 0);
        count *=
            (double)(taps_within(axis, end - start) - (padded ? 0 : taps_within(axis, -start)));
    }
    return count;
}

static int64_t index_of(const pooling *o, int64_t image, int64_t channel, int64_t pixel)
{
    if (o->params->indexes_by_column) {
        int64_t turned = 0;
        for (int i = TN_MAX_SPATIAL - 1; i >= 0; pixel /= o->x.sizes[i--])
            turned = turned * o->x.sizes[i] + pixel % o->x.sizes[i];
        pixel = turned;
    }
    return tn_image_index(&o->x, o->params->indexes_by_image ? 0 : image, channel, pixel);
}

/* The part of a pixel's window that lies on the image. The whole may be far larger. */
static tn_window window_inside(const pooling *o, int64_t pixel)
{
    tn_window window = o->params->window;
    for (int i = window.rank - 1; i >= 0; pixel /= o->y.sizes[i--]) {
        tn_window_axis *axis = &window.axes[i];
        int64_t start = pixel % o->y.sizes[i] * axis->stride - axis->before,
                skipped = taps_within(axis, -start);
        axis->size = taps_within(axis, o->x.sizes[i] - start) - skipped;
        axis->before -= skipped * axis->dilation;
    }
    return window;
}

static void pool_plainly(const void *argument, int64_t begin, int64_t end, int thread)
{
    const pooling *o = argument;
    const tn_pool_params *p = o->params;
    for (int64_t at = begin; at < end; at++) {
        int64_t pixel = at % o->y.pixels, channel = at / o->y.pixels % o->y.channels,
                image = at / o->y.pixels / o->y.channels, winner = -1;
        double largest = -INFINITY, total = 0;
        tn_window window = window_inside(o, pixel);
        for (int64_t tap = 0, taps = tn_window_taps(&window); tap < taps; tap++) {
            int64_t source = tn_tap_source(&window, &o->x, &o->y, pixel, tap);
            double x = o->from[tn_image_index(&o->x, image, channel, source)];
            if (winner < 0 || (!(x <= largest) && !isnan(largest))) {
                largest = x;
                winner = source;
            }
            total += p->power != 0 ? pow(fabs(x), p->power) : x;
        }
        int64_t place = tn_image_index(&o->y, image, channel, pixel);
        o->to[place] = o->takes_maximum ? largest
                       : p->power != 0  ? pow(total, 1 / p->power)
                                        : total / tn_counted_taps(p, &o->x, &o->y, pixel);
        if (o->indices)
            o->indices[place] = winner < 0 ? -1 : index_of(o, image, channel, winner);
    }
}

static tn_status run_plain(tn_job *job)
{
    pooling o = describe(job);
    o.from = tn_input_as(job, 0, TN_FLOAT64);
    o.to = tn_result_as(job, 0, TN_FLOAT64);
    o.indices = tn_result_wanted(job, 1) ? tn_result_as(job, 1, TN_INT64) : NULL;
    tn_parallel(job, tn_result_count(job, 0), 1000, pool_plainly, &o);
    return TN_OK;
}

static bool skips_input(const tn_window *window)
{
    bool skips = false;
    for (int i = 0; i < window->rank; i++)
        skips |= window->axes[i].before < 0;
    return skips;
}

static tn_status run_tuned(tn_job *job)
{
    pooling o = describe(job);
    tn_dtype dtype = job->in[0]->dtype;
    bool are_codes = o.takes_maximum && (dtype == TN_INT8 || dtype == TN_UINT8);
    if (!(tn_fits_float32(dtype) || are_codes) || skips_input(&o.params->window) ||
        !tn_can_run_depthwise(&o.params->window, &o.x, &o.y) || o.params->power != 0 ||
        tn_result_wanted(job, 1) || tn_window_taps(&o.params->window) / MOSTLY_PADDING > o.x.pixels)
        return run_plain(job);
    if (are_codes && tn_suits_byte_windows(job, &o.params->window)) {
        tn_run_byte_windows(
            job, &o.params->window, NULL, 0,
            &(tn_rescaling){.multipliers = &(float){1}, .low = INT8_MIN, .high = UINT8_MAX});
        return TN_OK;
    }
    tn_run_depthwise(job, &o.params->window, (tn_depthwise){.takes_maximum = o.takes_maximum},
                     &(tn_unary_params){0});
    return TN_OK;
}

const tn_kernel_spec tn_pool_kernels[] = {
    {TN_POOL, run_tuned},
    {TN_POOL, run_plain, TN_REFERENCE},
    {0},
};
