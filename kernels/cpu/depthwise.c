/* Depthwise convolutions and pools. With channels last a vector holds channels, else pixels. */
#include <math.h>

#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/images.h"

/* A padded plane may be this many times the size of the input's and the result's together. */
enum { MOST_PADDING = 64, ANY_PADDING = 1 << 14 };

/* One phase of the rows of one layer. */
typedef struct row_copy {
    int64_t to, from, count;
} row_copy;

/* A plane with its padding. Each row is sorted into phases, by the column modulo the stride, so
 * that neighbours in the result read neighbours. */
typedef struct padded_plane {
    tn_window_axis axes[TN_MAX_SPATIAL]; /* The last runs along the rows, whatever the rank. */
    int64_t sizes[TN_MAX_SPATIAL], padded[TN_MAX_SPATIAL], counts[TN_MAX_SPATIAL];
    int64_t phase_size, row_size, size;
    tn_padded_sweep sweep;
    TN_VEC(row_copy) copies;
} padded_plane;

/* What follows from the shapes. */
typedef struct depthwise_plan {
    padded_plane plane;     /* With channels first. */
    const int32_t *sources; /* With channels last. */
    float *factors;
} depthwise_plan;

typedef struct depthwise_work {
    tn_depthwise depthwise;
    const tn_unary_params *activation;
    const tn_window *window;
    tn_images x, y;
    const float *from;
    float *to;
    const depthwise_plan *plan;
    tn_rooms padded_planes;
} depthwise_work;

static padded_plane measure_plane(const tn_window *window, const tn_images *x, const tn_images *y)
{
    padded_plane p = {0};
    for (int i = 0, own = window->rank - TN_MAX_SPATIAL; i < TN_MAX_SPATIAL; i++, own++) {
        tn_window_axis axis = p.axes[i] = own < 0 ? (tn_window_axis){1, 1, 1} : window->axes[own];
        p.sizes[i] = own < 0 ? 1 : x->sizes[own];
        p.counts[i] = own < 0 ? 1 : y->sizes[own];
        p.padded[i] = tn_max(axis.before + p.sizes[i],
                             (p.counts[i] - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1);
    }
    p.phase_size = tn_ceil_div(p.padded[2], p.axes[2].stride);
    p.row_size = p.phase_size * p.axes[2].stride;
    p.size =
        (tn_ceil_div(p.padded[0] * p.padded[1] * p.row_size, TN_MOST_LANES) + 2) * TN_MOST_LANES;
    return p;
}

bool tn_can_run_depthwise(const tn_window *window, const tn_images *x, const tn_images *y)
{
    return tn_can_sweep(window, x) &&
           (window->channels_last || measure_plane(window, x, y).size <=
                                         MOST_PADDING * (x->pixels + y->pixels) + ANY_PADDING);
}

static int32_t padded_index(const padded_plane *p, int64_t layer, int64_t row, int64_t column)
{
    int64_t stride = p->axes[2].stride;
    return (int32_t)((layer * p->padded[1] + row) * p->row_size + column % stride * p->phase_size +
                     column / stride);
}

static tn_padded_sweep sweep_plane(tn_arena *arena, const padded_plane *p)
{
    const tn_window_axis *a = p->axes;
    int64_t lanes = tn_simd()->lanes, rows = p->counts[0] * p->counts[1],
            vectors = rows * tn_ceil_div(p->counts[2], lanes),
            taps = a[0].size * a[1].size * a[2].size;
    int32_t *starts = TN_ARRAY(arena, int32_t, vectors + TN_PLANE_VECTORS),
            *places = TN_ARRAY(arena, int32_t, vectors), *shifts = TN_ARRAY(arena, int32_t, taps);
    for (int64_t tap = 0; tap < taps; tap++)
        shifts[tap] = padded_index(p, tap / a[2].size / a[1].size * a[0].dilation,
                                   tap / a[2].size % a[1].size * a[1].dilation,
                                   tap % a[2].size * a[2].dilation);
    for (int64_t row = 0, v = 0; row < rows; row++) {
        for (int64_t column = 0; column < p->counts[2]; column += lanes, v++) {
            starts[v] = padded_index(p, row / p->counts[1] * a[0].stride,
                                     row % p->counts[1] * a[1].stride, column * a[2].stride);
            places[v] = (int32_t)(row * p->counts[2] + column);
        }
    }
    return (tn_padded_sweep){taps, vectors, rows * p->counts[2], starts, shifts, places};
}

static void plan_copies(tn_arena *arena, padded_plane *p)
{
    const tn_window_axis *a = p->axes;
    for (int64_t layer = 0, width = p->sizes[2]; layer < p->sizes[0]; layer++) {
        for (int64_t first = 0; first < tn_min(a[2].stride, width); first++) {
            row_copy copy = {padded_index(p, layer + a[0].before, a[1].before, first + a[2].before),
                             layer * p->sizes[1] * width + first,
                             tn_ceil_div(width - first, a[2].stride)};
            TN_PUSH(arena, p->copies, copy);
        }
    }
}

static const depthwise_plan *plan_of(tn_job *job, const depthwise_work *w)
{
    if (job->kernel->plan)
        return job->kernel->plan;
    tn_arena *arena = job->call->arena;
    depthwise_plan *plan = TN_NEW(arena, depthwise_plan);
    if (w->window->channels_last) {
        plan->sources = tn_row_sources(arena, w->window, &w->x, &w->y);
    } else {
        plan->plane = measure_plane(w->window, &w->x, &w->y);
        plan->plane.sweep = sweep_plane(arena, &plan->plane);
        plan_copies(arena, &plan->plane);
    }
    if (!w->depthwise.weights && !w->depthwise.takes_maximum)
        plan->factors = TN_ARRAY(arena, float, w->y.pixels);
    for (int64_t pixel = 0; plan->factors && pixel < w->y.pixels; pixel++)
        plan->factors[pixel] = (float)(1 / tn_counted_taps(job->params, &w->x, &w->y, pixel));
    return job->kernel->plan = plan;
}

static void pad_plane(const padded_plane *p, float *to, const float *from)
{
    for (const row_copy *c = p->copies.at; c < p->copies.at + p->copies.count; c++)
        tn_simd()->copy_rows(to + c->to, p->row_size, from + c->from, p->sizes[2], p->sizes[1],
                             c->count, p->axes[2].stride);
}

static void depthwise_planes(const void *argument, int64_t begin, int64_t end, int thread)
{
    const depthwise_work *w = argument;
    const padded_plane *p = &w->plan->plane;
    float *room = tn_room_of(w->padded_planes, thread);
    for (int64_t i = 0; i < p->size; i++)
        room[i] = w->depthwise.takes_maximum ? -INFINITY : 0;
    for (int64_t plane = begin; plane < end; plane++) {
        float *y = w->to + plane * w->y.pixels;
        pad_plane(p, room, w->from + plane * w->x.pixels);
        tn_simd()->depthwise_plane(y, room, &w->depthwise, &p->sweep, plane % w->x.channels);
    }
    tn_finish_activation(w->activation, w->to + begin * w->y.pixels, (end - begin) * w->y.pixels);
}

/* How many channels at a time keep the rows of a window in the first-level cache, from where the
 * next rows of the result read them again. All of them, if even one panel's would not. */
static int64_t block_of_channels(const tn_pixel_row *r)
{
    enum { CACHED = 6 << 10 }; /* In floats. */
    int64_t most = CACHED / ((r->window_rows + 1) * r->width);
    return r->window_rows == 1 || most < TN_WIDEST_PANEL / 3
               ? r->channels
               : tn_max(most / TN_WIDEST_PANEL, 1) * TN_WIDEST_PANEL;
}

/* An item is a strip of a row. A band of rows goes through one block of channels after another. */
static void depthwise_strips(const void *argument, int64_t begin, int64_t end, int thread)
{
    enum { BAND_ROWS = 14 };
    const depthwise_work *w = argument;
    int last = w->window->rank - 1;
    int64_t width = w->y.sizes[last], strips = tn_ceil_div(width, TN_STRIP_PIXELS),
            rows = w->y.pixels / width, channels = w->y.channels;
    tn_pixel_row r = {.window_rows = tn_window_rows(w->window),
                      .width = w->x.sizes[last],
                      .channels = channels,
                      .axis = w->window->axes[last]};
    int64_t block = block_of_channels(&r), band = block < channels ? BAND_ROWS : 1;
    for (int64_t top = begin / strips; top * strips < end; top += band) {
        for (r.first_channel = 0; r.first_channel < channels; r.first_channel += block) {
            r.end_channel = tn_min(r.first_channel + block, channels);
            for (int64_t row = top; row < top + band && row * strips < end; row++) {
                r.image = w->from + row / rows * w->x.pixels * channels;
                r.sources = w->plan->sources + row % rows * r.window_rows;
                r.factors = w->plan->factors ? w->plan->factors + row % rows * width : NULL;
                r.y = w->to + row * width * channels;
                r.begin = tn_max(begin - row * strips, 0) * TN_STRIP_PIXELS;
                r.end = tn_min((end - row * strips) * TN_STRIP_PIXELS, width);
                tn_simd()->depthwise_row(&w->depthwise, &r);
                if (r.end_channel == channels)
                    tn_finish_activation(w->activation, r.y + r.begin * channels,
                                         (r.end - r.begin) * channels);
            }
        }
    }
}

void tn_run_depthwise(tn_job *job, const tn_window *window, tn_depthwise depthwise,
                      const tn_unary_params *activation)
{
    tn_activation_bounds(activation, &depthwise.low, &depthwise.high);
    depthwise_work w = {depthwise,
                        activation,
                        window,
                        tn_images_of(window, job->in[0]->shape),
                        tn_images_of(window, tn_result_shape(job, 0)),
                        tn_input_as(job, 0, TN_FLOAT32),
                        tn_result_as(job, 0, TN_FLOAT32)};
    const tn_window trimmed = tn_trimmed_window(window, &w.x, &w.y);
    w.window = window = &trimmed;
    w.plan = plan_of(job, &w);
    w.depthwise.factors = w.plan->factors;
    int64_t taps = tn_window_taps(window), width = w.y.sizes[window->rank - 1];
    if (window->channels_last) {
        tn_parallel(job, w.y.batch * w.y.pixels / width * tn_ceil_div(width, TN_STRIP_PIXELS),
                    (taps + 8) * (w.y.channels / 2 + 4), depthwise_strips, &w);
        return;
    }
    w.padded_planes = tn_rooms_for_threads(job, w.plan->plane.size, sizeof(float));
    tn_parallel(job, w.y.batch * w.y.channels, w.x.pixels + taps * w.plan->plane.sweep.vectors,
                depthwise_planes, &w);
}
