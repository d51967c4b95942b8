#include "kernels/cpu/winograd.h"

#include <math.h>
#include <stdatomic.h>

#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/gemm_tiled.h"

/* With fewer channels the transforms cost what they save, and with fewer patches, reading the
 * larger filter does. It takes more to earn back a filter that is transformed for a single run. */
enum { FEWEST_CHANNELS = 16, FEWEST_PATCHES = 30, FEWEST_PATCHES_ONCE = 120 };
enum { MOST_BLOCK_PATCHES = 10 * TN_TILE_ROWS };

/* A task takes a block of patches to points, and multiplies those by some of the panels. */
typedef struct schedule {
    tn_winograd c;
    const tn_simd_table *simd;
    int64_t across, per_image, patches;
    int64_t blocks, block_patches, parts, panels;
    int64_t patch_stride, point_stride, product_stride, room_size;
    float *room;
    const float *zeros; /* Stands in for a pixel in the padding. */
    atomic_bool *overflowed;
} schedule;

typedef struct block {
    int64_t first, count;
    float *points;   /* [point][patch][channel] */
    float *products; /* [point][patch][panel_width] */
    float *pixels[MOST_BLOCK_PATCHES][4];
} block;

static int64_t patch_count(const tn_images *y)
{
    return y->batch * tn_ceil_div(y->sizes[0], 2) * tn_ceil_div(y->sizes[1], 2);
}

bool tn_winograd_pays(const tn_job *job, const tn_images *x, const tn_images *y)
{
    const tn_conv_params *p = job->params;
    bool must_be_exact = job->kernel->node->kind == TN_QUANTISED_PRODUCT;
    bool fits = p->window.rank == 2 && p->groups == 1 && !must_be_exact;
    for (const tn_window_axis *axis = p->window.axes; fits && axis < p->window.axes + 2; axis++)
        fits = axis->size == 3 && axis->stride == 1 && axis->dilation == 1;
    return fits && tn_min(x->channels, y->channels) >= FEWEST_CHANNELS &&
           tn_min(y->sizes[0], y->sizes[1]) > 1 &&
           patch_count(y) >=
               (tn_stays_packed(job, job->in[1]) ? FEWEST_PATCHES : FEWEST_PATCHES_ONCE);
}

/* Of a pixel's first channel; -1 outside the image. */
static int64_t pixel_index(const tn_images *images, int64_t image, int64_t row, int64_t column)
{
    if (row < 0 || row >= images->sizes[0] || column < 0 || column >= images->sizes[1])
        return -1;
    return ((image * images->sizes[0] + row) * images->sizes[1] + column) * images->channels;
}

static void transform_patches(const schedule *s, block *k)
{
    const tn_window_axis *axes = s->c.window->axes;
    for (int64_t i = 0, patch = k->first; i < k->count; i++, patch++) {
        int64_t image = patch / s->per_image, row = patch % s->per_image / s->across * 2,
                column = patch % s->across * 2;
        const float *sources[TN_WINOGRAD_POINTS];
        for (int j = 0; j < TN_WINOGRAD_POINTS; j++) {
            int64_t at = pixel_index(s->c.x, image, row + j / 4 - axes[0].before,
                                     column + j % 4 - axes[1].before);
            sources[j] = at < 0 ? s->zeros : s->c.from + at;
        }
        for (int j = 0; j < 4; j++) {
            int64_t at = pixel_index(s->c.y, image, row + j / 2, column + j % 2);
            k->pixels[i][j] = at < 0 ? NULL : s->c.to + at;
        }
        s->simd->winograd_patch(k->points + i * s->patch_stride, s->point_stride, sources,
                                s->c.x->channels);
    }
}

static void multiply_points(const schedule *s, const block *k, int64_t panel)
{
    int64_t width = s->simd->panel_width, depth = s->c.x->channels, part = depth * width / k->count;
    const tn_unaligned_float *rows[TN_TILE_ROWS];
    tn_tile t = {rows,
                 .taps = 1,
                 .depth = depth,
                 .c_stride = width,
                 .columns = (int)width,
                 .low = -INFINITY,
                 .high = INFINITY};
    t.pace = tn_ceil_div(width * (int64_t)sizeof(float), tn_ceil_div(k->count, TN_TILE_ROWS));
    for (int64_t point = 0; point < TN_WINOGRAD_POINTS; point++) {
        t.b = s->c.filter->panels + (panel * TN_WINOGRAD_POINTS + point) * depth * width;
        for (int64_t first = 0; first < k->count; first += TN_TILE_ROWS) {
            t.rows = (int)tn_min(TN_TILE_ROWS, k->count - first);
            for (int r = 0; r < t.rows; r++)
                rows[r] = k->points + point * s->point_stride + (first + r) * s->patch_stride;
            t.c = k->products + point * s->product_stride + first * width;
            t.ahead = t.b + depth * width + first * part;
            s->simd->tile(&t);
        }
    }
}

static void transform_products(const schedule *s, const block *k, int64_t panel)
{
    int64_t width = s->simd->panel_width, column = panel * width;
    tn_winograd_result r = {.point_stride = s->product_stride,
                            .columns = (int)tn_min(width, s->c.y->channels - column),
                            .bias = s->c.bias ? s->c.bias + column : NULL};
    tn_activation_bounds(s->c.activation, &r.low, &r.high);
    for (int64_t i = 0; i < k->count; i++) {
        r.points = k->products + i * width;
        for (int j = 0; j < 4; j++)
            r.pixels[j] = k->pixels[i][j] ? k->pixels[i][j] + column : NULL;
        if (!s->simd->winograd_result(&r))
            atomic_store(s->overflowed, true);
    }
}

static void run_tasks(const void *argument, int64_t begin, int64_t end, int thread)
{
    const schedule *s = argument;
    block k = {.points = s->room + thread * s->room_size};
    k.products = k.points + TN_WINOGRAD_POINTS * s->point_stride;
    for (int64_t task = begin; task < end && !atomic_load(s->overflowed); task++) {
        int64_t part = task % s->parts, first_panel = s->panels * part / s->parts,
                end_panel = s->panels * (part + 1) / s->parts;
        k.first = task / s->parts * s->block_patches;
        k.count = tn_min(s->block_patches, s->patches - k.first);
        transform_patches(s, &k);
        for (int64_t panel = first_panel; panel < end_panel; panel++) {
            multiply_points(s, &k, panel);
            transform_products(s, &k, panel);
        }

        int64_t low = first_panel * s->simd->panel_width,
                high = tn_min(end_panel * s->simd->panel_width, s->c.y->channels);
        for (int64_t i = 0; s->c.activation->kind && i < 4 * k.count; i++)
            if (k.pixels[i / 4][i % 4])
                tn_finish_activation(s->c.activation, k.pixels[i / 4][i % 4] + low, high - low);
    }
}

/* A block's points should stay in the second-level cache, but a large filter, which comes from
 * further away, needs many patches to be worth the wait. */
static void plan(schedule *s, int64_t threads)
{
    enum { CACHED = 48 << 10, CACHE_LINE = 16 };
    int64_t depth = s->c.x->channels, width = s->simd->panel_width;
    int64_t most = depth * s->c.y->channels * TN_WINOGRAD_POINTS > 4 * (int64_t)CACHED
                       ? MOST_BLOCK_PATCHES
                       : tn_clamp(CACHED / TN_WINOGRAD_POINTS / depth, 4 * (int64_t)TN_TILE_ROWS,
                                  MOST_BLOCK_PATCHES);
    s->block_patches = tn_share(s->patches, tn_ceil_div(s->patches, most), TN_TILE_ROWS);
    s->blocks = tn_ceil_div(s->patches, s->block_patches);
    s->panels = tn_ceil_div(s->c.y->channels, width);
    s->parts = s->blocks < 4 * threads && s->blocks % threads ? tn_min(threads, s->panels) : 1;

    /* The spare lines keep the points from falling into one set of the cache. */
    s->patch_stride = tn_ceil_div(depth, CACHE_LINE) * CACHE_LINE;
    s->point_stride = s->block_patches * s->patch_stride + CACHE_LINE;
    s->product_stride = s->block_patches * width + CACHE_LINE;
    s->room_size = TN_WINOGRAD_POINTS * (s->point_stride + s->product_stride);
}

bool tn_convolve_by_winograd(tn_job *job, const tn_winograd *c)
{
    atomic_bool overflowed = false;
    int64_t threads = tn_job_threads(job), patches = patch_count(c->y);
    schedule s = {*c,
                  tn_simd(),
                  tn_ceil_div(c->y->sizes[1], 2),
                  patches / c->y->batch,
                  patches,
                  .overflowed = &overflowed};
    plan(&s, threads);
    s.room = tn_temporary(job, TN_FLOAT32, threads * s.room_size);
    s.zeros = tn_zeroed_temporary(job, TN_FLOAT32, c->x->channels);
    tn_parallel(job, s.blocks * s.parts,
                s.block_patches * c->x->channels * c->y->channels / s.parts, run_tasks, &s);
    return !atomic_load(&overflowed);
}
