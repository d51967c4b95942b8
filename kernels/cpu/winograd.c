#include "kernels/cpu/winograd.h"

#include <math.h>

#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/gemm_tiled.h"

enum { FEWEST_CHANNELS = TN_MOST_LANES, MOST_BLOCK_PATCHES = 10 * TN_TILE_ROWS, MOST_PIXELS = 16 };

/* How a form covers the result. Each pair is for the rows and then the columns. */
typedef struct tiling {
    int64_t pixels[2], points[2]; /* Of a patch. */
    int64_t across, per_image, patches;
} tiling;

/* Of the results of patches, as powers of two. Those that are all zeros do not count. */
typedef struct magnitudes {
    int64_t largest, sum, count;
    bool has_overflowed;
} magnitudes;

/* A task takes a block of patches to points, and multiplies those by some of the panels. */
typedef struct schedule {
    tn_winograd c;
    const tn_simd_table *simd;
    tiling t;
    int64_t points, blocks, block_patches, parts, panels;
    int64_t patch_stride, point_stride, product_stride, room_size;
    tn_rooms rooms;
    const float *zeros;     /* Stands in for a pixel in the padding. */
    magnitudes *magnitudes; /* By thread. */
} schedule;

typedef struct block {
    int64_t first, count;
    float *points;   /* [point][patch][channel] */
    float *products; /* [point][patch][column] */
    float *spare;    /* Takes the pixels past the image's edge. */
    float *pixels[MOST_BLOCK_PATCHES][MOST_PIXELS];
    magnitudes magnitudes; /* The thread's. */
} block;

static int64_t taps_along(const tn_window *window, int axis)
{
    return axis < window->rank ? window->axes[axis].size : 1;
}

static bool fits(const tn_window *window, tn_winograd_sizes f)
{
    int64_t rows = taps_along(window, 0), columns = taps_along(window, 1);
    return tn_max(rows, columns) == f.taps && tn_min(rows, columns) == (f.is_square ? f.taps : 1);
}

static tiling tiling_of(const tn_window *window, tn_winograd_form form, const tn_images *y)
{
    tn_winograd_sizes f = tn_winograd_sizes_of(form);
    tiling t;
    for (int i = 0; i < 2; i++) {
        t.pixels[i] = taps_along(window, i) > 1 ? f.pixels : 1;
        t.points[i] = taps_along(window, i) > 1 ? f.points : 1;
    }
    t.across = tn_ceil_div(y->sizes[1], t.pixels[1]);
    t.per_image = tn_ceil_div(y->sizes[0], t.pixels[0]) * t.across;
    t.patches = y->batch * t.per_image;
    return t;
}

/* In multiply-adds for each weight of a tap or a point. A weight takes about as long to come from
 * memory as to serve FETCH patches, and longer if all threads read the one panel. Packing it costs
 * PACK, and transforming a point TRANSFORM for each channel. */
static double cost_of(int64_t points, int64_t patches, const tn_images *x, const tn_images *y,
                      bool transforms, bool stays_packed)
{
    enum { FETCH = 24, SHARED_FETCH = 32, PACK = 240, TRANSFORM = 16 };
    int64_t fetch = y->channels > TN_WIDEST_PANEL ? FETCH : SHARED_FETCH;
    double each =
        transforms ? TRANSFORM / (double)x->channels + TRANSFORM / (double)y->channels : 0;
    return (double)points *
           ((double)(tn_max(patches, fetch) + (stays_packed ? 0 : PACK)) + (double)patches * each);
}

tn_winograd_form tn_best_form(const tn_job *job, const tn_images *x, const tn_images *y)
{
    const tn_conv_params *p = job->params;
    bool must_be_exact = job->kernel->node->kind == TN_QUANTISED_PRODUCT;
    bool can = p->window.rank <= 2 && p->groups == 1 && !must_be_exact &&
               tn_min(x->channels, y->channels) >= FEWEST_CHANNELS;
    for (int i = 0; i < p->window.rank; i++)
        can &= p->window.axes[i].stride == 1 && p->window.axes[i].dilation == 1;

    /* A check, and constant folding, must round as little as they can. */
    const tn_runtime *runtime = job->kernel->runtime;
    tn_winograd_form best = TN_PLAIN_SUM, last = runtime->is_brief || runtime->is_occasional
                                                     ? TN_F2X2_3X3
                                                     : TN_WINOGRAD_FORMS - 1;
    bool stays_packed = can && tn_stays_packed(job, job->in[1]);
    double least =
        cost_of(tn_window_taps(&p->window), y->batch * y->pixels, x, y, false, stays_packed);
    for (tn_winograd_form form = TN_F2X2_3X3; can && form <= last; form++) {
        if (!fits(&p->window, tn_winograd_sizes_of(form)))
            continue;
        double cost = cost_of(tn_winograd_points(form), tiling_of(&p->window, form, y).patches, x,
                              y, true, stays_packed);
        best = cost < least ? form : best;
        least = fmin(cost, least);
    }
    return best;
}

/* The addresses of a rectangle of pixels, with `outside` for those that the image lacks. */
static void point_at(const float **to, const float *image, const tn_images *x, int64_t top,
                     int64_t left, const int64_t *sizes, const float *outside)
{
    const int64_t height = x->sizes[0], width = x->sizes[1], channels = x->channels;
    for (int64_t row = top; row < top + sizes[0]; row++) {
        uint64_t inside = row >= 0 && row < height ? width : 0;
        for (int64_t column = left, at = (row * width + left) * channels; column < left + sizes[1];
             column++, at += channels)
            *to++ = (uint64_t)column < inside ? image + at : outside;
    }
}

static void transform_patches(const schedule *s, block *k)
{
    const tn_winograd *c = &s->c;
    const tiling *t = &s->t;
    for (int64_t i = 0, patch = k->first; i < k->count; i++, patch++) {
        int64_t image = patch / t->per_image, row = patch % t->per_image / t->across * t->pixels[0],
                column = patch % t->across * t->pixels[1];
        const float *sources[TN_MOST_POINTS];
        point_at(sources, c->from + tn_image_index(c->x, image, 0, 0), c->x,
                 row - c->window->axes[0].before, column - c->window->axes[1].before, t->points,
                 s->zeros);
        point_at((const float **)k->pixels[i], c->to + tn_image_index(c->y, image, 0, 0), c->y, row,
                 column, t->pixels, k->spare);
        s->simd->winograd_patch(c->filter->form, k->points + i * s->patch_stride, s->point_stride,
                                sources, c->x->channels);
    }
}

/* `columns` are whole vectors. */
static void multiply_points(const schedule *s, const block *k, int64_t first_column,
                            int64_t columns)
{
    int64_t depth = s->c.x->channels, tiles = tn_ceil_div(k->count, TN_TILE_ROWS);
    const tn_unaligned_float *rows[MOST_BLOCK_PATCHES];
    tn_tile t = {rows,
                 s->c.filter->panels + first_column * s->points * depth,
                 .taps = 1,
                 .depth = depth,
                 .c_stride = columns,
                 .columns = (int)columns,
                 .low = -INFINITY,
                 .high = INFINITY,
                 .pace = tn_ceil_div(columns * (int64_t)sizeof(float), tiles),
                 .is_tight = true};
    for (int64_t point = 0; point < s->points; point++, t.b += depth * columns) {
        for (int64_t r = 0; r < k->count; r++)
            rows[r] = k->points + point * s->point_stride + r * s->patch_stride;
        t.c = k->products + point * s->product_stride;
        t.ahead = t.b + depth * columns;
        tn_multiply_rows(&t, k->count);
    }
}

static void note_magnitude(magnitudes *m, float size)
{
    uint32_t bits;
    memcpy(&bits, &size, sizeof bits);
    m->largest = tn_max(m->largest, bits >> 23);
    m->sum += bits >> 23;
    m->count += size > 0;
    m->has_overflowed |= !isfinite(size);
}

static void compute_panel(const schedule *s, block *k, int64_t panel)
{
    const tn_winograd *c = &s->c;
    int64_t width = s->simd->panel_width, first = panel * width,
            columns = tn_min(width, c->y->channels - first),
            tight = tn_share(columns, 1, s->simd->lanes);
    multiply_points(s, k, first, tight);

    tn_winograd_result r = {k->products, s->product_stride, NULL, first, columns, c->bias};
    const tn_unary_params *none = &(tn_unary_params){0};
    bool is_done =
        tn_activation_bounds(c->addend ? none : c->activation, &r.low, &r.high) && !c->addend;
    for (int64_t i = 0; i < k->count; i++, r.points += tight) {
        r.pixels = k->pixels[i];
        note_magnitude(&k->magnitudes, s->simd->winograd_result(c->filter->form, &r));
        for (int64_t j = 0; !is_done && j < s->t.pixels[0] * s->t.pixels[1]; j++) {
            float *y = r.pixels[j] + first;
            if (c->addend && r.pixels[j] != k->spare)
                s->simd->binary[TN_ADD](y, y, 1, c->addend + (y - c->to), 1, columns);
            tn_activate(c->activation, y, columns);
        }
    }
}

static void run_tasks(const void *argument, int64_t begin, int64_t end, int thread)
{
    const schedule *s = argument;
    block k;
    k.points = tn_room_of(s->rooms, thread);
    k.products = k.points + s->points * s->point_stride;
    k.spare = k.products + s->points * s->product_stride;
    k.magnitudes = s->magnitudes[thread];
    for (int64_t task = begin; task < end && !k.magnitudes.has_overflowed; task++) {
        int64_t part = task / s->blocks;
        k.first = task % s->blocks * s->block_patches;
        k.count = tn_min(s->block_patches, s->t.patches - k.first);
        transform_patches(s, &k);
        for (int64_t panel = s->panels * part / s->parts; panel < s->panels * (part + 1) / s->parts;
             panel++)
            compute_panel(s, &k, panel);
    }
    s->magnitudes[thread] = k.magnitudes;
}

/* A block's points should stay in the second-level cache, but a large filter, which comes from
 * further away, needs many patches to be worth the wait. If one block has them all, threads share
 * its panels. */
static void plan(schedule *s, int64_t threads)
{
    enum { CACHED = 128 << 10, LARGE_FILTER = 512 << 10, CACHE_LINE = 16 };
    int64_t depth = s->c.x->channels, outputs = s->c.y->channels, patches = s->t.patches,
            width = tn_min(s->simd->panel_width, tn_share(outputs, 1, CACHE_LINE));
    bool is_large = depth * outputs * s->points > LARGE_FILTER;
    int64_t most = is_large ? MOST_BLOCK_PATCHES
                            : tn_clamp(CACHED / s->points / (depth + width),
                                       5 * (int64_t)TN_TILE_ROWS, MOST_BLOCK_PATCHES);
    s->panels = tn_ceil_div(outputs, s->simd->panel_width);
    s->parts = is_large && patches <= most ? tn_min(threads, s->panels) : 1;
    s->blocks = tn_share(tn_ceil_div(patches, most), 1, tn_ceil_div(threads, s->parts));
    s->block_patches = tn_share(patches, s->blocks, patches > 4 * most ? TN_TILE_ROWS : 1);
    s->block_patches = tn_min(s->block_patches, MOST_BLOCK_PATCHES);
    s->blocks = tn_ceil_div(patches, s->block_patches);

    /* The spare lines keep the points from falling into one set of the cache. */
    s->patch_stride = tn_share(depth, 1, CACHE_LINE);
    s->point_stride = s->block_patches * s->patch_stride | CACHE_LINE;
    s->product_stride = s->block_patches * width | CACHE_LINE;
    s->room_size =
        s->points * (s->point_stride + s->product_stride) + tn_share(outputs, 1, CACHE_LINE);
}

/* A larger form's error is about 2^-20 of its patch. So while no patch is 2^6 times their geometric
 * mean, it stays below 10^-4 of a typical result. */
static bool is_sound(const schedule *s, int64_t threads)
{
    enum { WIDEST_SPREAD = 6 };
    magnitudes all = {0};
    for (const magnitudes *m = s->magnitudes; m < s->magnitudes + threads; m++)
        all = (magnitudes){tn_max(all.largest, m->largest), all.sum + m->sum, all.count + m->count,
                           all.has_overflowed || m->has_overflowed};
    return !all.has_overflowed && (s->c.filter->form == TN_F2X2_3X3 ||
                                   (all.largest - WIDEST_SPREAD) * all.count <= all.sum);
}

bool tn_convolve_by_winograd(tn_job *job, const tn_winograd *c)
{
    int64_t threads = tn_job_threads(job);
    schedule s = {*c, tn_simd(), tiling_of(c->window, c->filter->form, c->y),
                  tn_winograd_points(c->filter->form)};
    plan(&s, threads);
    int64_t panel_size = s.points * c->x->channels * s.simd->panel_width;
    tn_exchange_forecast(
        job, (tn_forecast){c->filter->panels, s.parts > 1 ? s.panels / s.parts * panel_size : 0});
    s.rooms = tn_rooms_for_threads(job, s.room_size, sizeof(float));
    s.zeros = tn_zeroed_temporary(job, TN_FLOAT32, c->x->channels);
    s.magnitudes = tn_zeroed_temporary(job, TN_UINT8, threads * (int64_t)sizeof(magnitudes));
    tn_parallel(job, s.blocks * s.parts,
                s.block_patches * c->x->channels * c->y->channels / s.parts, run_tasks, &s);
    return is_sound(&s, threads);
}
