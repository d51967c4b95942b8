#include "kernels/cpu/tiled.h"

#include <math.h>

/* In floats: what a block of one operand may take of the second-level cache, and the depth of a
 * block that is packed on the fly. */
enum { CACHED = 48 << 10, PACKED_DEPTH = 384, TASKS_PER_THREAD = 4 };

const tn_loose_float *tn_loose_input(tn_job *job, int index)
{
    return job->in[index]->dtype == TN_FLOAT32 ? tn_tensor_unaligned(job->in[index])
                                               : tn_input_as(job, index, TN_FLOAT32);
}

bool tn_activation_bounds(const tn_unary_params *activation, float *low, float *high)
{
    tn_kind kind = activation->kind;
    *low = kind == TN_RELU ? 0 : kind == TN_CLAMP ? activation->alpha : -INFINITY;
    *high = kind == TN_CLAMP ? activation->beta : INFINITY;
    return !kind || kind == TN_RELU || kind == TN_CLAMP;
}

void tn_finish_activation(const tn_unary_params *activation, float *y, int64_t count)
{
    if (tn_activation_bounds(activation, &(float){0}, &(float){0}))
        return;
    if (tn_simd()->unary[activation->kind]) {
        tn_simd()->unary[activation->kind](y, y, count, activation);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        y[i] = (float)tn_apply_unary(activation, y[i]);
}

static void pack_panel(const tn_tiled *p, const tn_loose_float *b, float *panel, int64_t first_row,
                       int64_t depth, int64_t first_column)
{
    const tn_simd_table *simd = tn_simd();
    int width = simd->panel_width, columns = (int)tn_min(width, p->columns - first_column);
    if (p->b_sweep) {
        simd->pack_windows(panel, (const float *)b, p->b_sweep, first_row, depth, first_column);
        return;
    }
    b += first_row * p->b_row_stride + first_column * p->b_column_stride;
    if (p->b_column_stride == 1) {
        simd->pack_rows(panel, b, p->b_row_stride, depth, columns);
        return;
    }
    for (int64_t k = 0; k < depth; k++)
        for (int j = 0; j < width; j++)
            panel[k * width + j] =
                j < columns ? b[k * p->b_row_stride + j * p->b_column_stride] : 0;
}

typedef struct packing {
    const tn_tiled *product;
    const tn_loose_float *b;
    int64_t stride, panels, panel_size;
    float *packed;
} packing;

static void pack_panels(const void *argument, int64_t begin, int64_t end, int thread)
{
    const packing *k = argument;
    const tn_tiled *p = k->product;
    for (int64_t i = begin; i < end; i++)
        pack_panel(p, k->b + i / k->panels * k->stride, k->packed + i * k->panel_size, 0,
                   p->taps * p->depth, i % k->panels * tn_simd()->panel_width);
}

typedef struct packed_weights {
    const tn_tensor *source;
    int64_t layout[5];
    tn_arena *arena;
    float *packed;
} packed_weights;

const float *tn_pack_weights(tn_job *job, const tn_tiled *p, const tn_tensor *source,
                             const tn_loose_float *b, int64_t count, int64_t stride,
                             int64_t *packed_stride)
{
    int64_t width = tn_simd()->panel_width, depth = p->taps * p->depth;
    packing k = {p, b, stride, tn_ceil_div(p->columns, width), depth * width};
    *packed_stride = k.panels * k.panel_size;

    packed_weights wanted = {tn_lasting_source(source),
                             {count, depth, p->columns, p->b_row_stride, p->b_column_stride}};
    packed_weights *kept = tn_kernel_state(job->kernel, sizeof *kept);
    if (wanted.source && kept->source == wanted.source &&
        memcmp(kept->layout, wanted.layout, sizeof wanted.layout) == 0)
        return kept->packed;
    if (wanted.source) {
        tn_arena_free(kept->arena);
        *kept = (packed_weights){0};
        wanted.arena = tn_arena_new(job->kernel->runtime->arena);
        k.packed = wanted.packed =
            tn_alloc_data(wanted.arena, (size_t)(count * *packed_stride) * sizeof(float));
        *kept = wanted;
    } else {
        k.packed = tn_temporary(job, TN_FLOAT32, count * *packed_stride);
    }
    tn_parallel(job, count * k.panels, k.panel_size, pack_panels, &k);
    return k.packed;
}

/* The result is cut into blocks, and each is a task for one thread. */
typedef struct schedule {
    const tn_tiled *product;
    const tn_simd_table *simd;
    int64_t block_rows, block_columns, block_depth;
    int64_t row_blocks, column_blocks;
    int64_t pointer_count, panel_floats; /* What a thread needs. */
    const tn_loose_float **pointers;
    float *panels;
    const float *zeros;
} schedule;

typedef struct block {
    tn_tiled_item item;
    int64_t first_row, rows, first_column, columns, first_depth, depth;
    const tn_loose_float **pointers; /* [row tile][tap][row] */
    const float *panels;
    int64_t panel_size;
} block;

static void point_at_rows(const schedule *s, const block *k)
{
    const tn_tiled *p = s->product;
    const tn_sweep *sweep = p->a_sweep;
    int lane_bits = __builtin_ctz((unsigned)s->simd->lanes);
    for (int64_t r = 0; r < k->rows; r++) {
        const tn_loose_float **to =
            k->pointers + r / TN_TILE_ROWS * p->taps * TN_TILE_ROWS + r % TN_TILE_ROWS;
        int64_t row = k->first_row + r;
        if (!sweep) {
            *to = k->item.a + row * p->a_stride + k->first_depth;
            continue;
        }
        const uint16_t *masks = sweep->masks + (row >> lane_bits) * p->taps;
        for (int64_t tap = 0, lane = row & (s->simd->lanes - 1); tap < p->taps; tap++)
            to[tap * TN_TILE_ROWS] =
                masks[tap] >> lane & 1
                    ? k->item.a + ((int64_t)sweep->origins[row] + sweep->shifts[tap]) * p->a_stride
                    : s->zeros;
    }
}

static void multiply_block(const schedule *s, const block *k)
{
    const tn_tiled *p = s->product;
    const float *bias = k->item.bias;
    tn_tile t = {.taps = p->taps,
                 .depth = k->depth,
                 .c_stride = p->c_stride,
                 .accumulates = k->first_depth > 0};
    tn_activation_bounds(k->first_depth + k->depth == p->depth ? &p->activation
                                                               : &(tn_unary_params){0},
                         &t.low, &t.high);

    /* The operand that comes from memory is the outer loop's, so that it is read only once. */
    int64_t width = s->simd->panel_width, panels = tn_ceil_div(k->columns, width),
            tiles = tn_ceil_div(k->rows, TN_TILE_ROWS);
    for (int64_t outer = 0; outer < (p->b_is_packed ? panels : tiles); outer++) {
        for (int64_t inner = 0; inner < (p->b_is_packed ? tiles : panels); inner++) {
            int64_t panel = p->b_is_packed ? outer : inner,
                    r = (p->b_is_packed ? inner : outer) * TN_TILE_ROWS;
            int64_t row = k->first_row + r, column = k->first_column + panel * width;
            t.a = k->pointers + r * p->taps;
            t.b = k->panels + panel * k->panel_size;
            t.c = k->item.c + row * p->c_stride + column;
            t.rows = (int)tn_min(TN_TILE_ROWS, k->rows - r);
            t.columns = (int)tn_min(width, k->columns - panel * width);
            t.row_bias = bias && p->bias_by_row ? bias + row : NULL;
            t.column_bias = bias && !p->bias_by_row ? bias + column : NULL;
            s->simd->tile(&t);
        }
    }
}

static void provide_panels(const schedule *s, block *k, int thread)
{
    const tn_tiled *p = s->product;
    int64_t width = s->simd->panel_width;
    k->panel_size = p->taps * k->depth * width;
    if (p->b_is_packed) {
        k->panels = (const float *)k->item.b + k->first_column / width * k->panel_size;
        return;
    }
    float *room = s->panels + thread * s->panel_floats;
    for (int64_t j = 0; j < k->columns; j += width)
        pack_panel(p, k->item.b, room + j * k->depth, k->first_depth, k->depth,
                   k->first_column + j);
    k->panels = room;
}

static void run_tasks(const void *argument, int64_t begin, int64_t end, int thread)
{
    const schedule *s = argument;
    const tn_tiled *p = s->product;
    for (int64_t task = begin; task < end; task++) {
        block k = {p->item(p->argument, task / (s->row_blocks * s->column_blocks))};
        k.first_row = task / s->column_blocks % s->row_blocks * s->block_rows;
        k.first_column = task % s->column_blocks * s->block_columns;
        k.rows = tn_min(s->block_rows, p->rows - k.first_row);
        k.columns = tn_min(s->block_columns, p->columns - k.first_column);
        k.pointers = s->pointers + thread * s->pointer_count;
        do {
            k.depth = tn_min(s->block_depth, p->depth - k.first_depth);
            provide_panels(s, &k, thread);
            point_at_rows(s, &k);
            multiply_block(s, &k);
            k.first_depth += k.depth;
        } while (k.first_depth < p->depth);
        for (int64_t r = 0; p->activation.kind && r < k.rows; r++)
            tn_finish_activation(&p->activation,
                                 k.item.c + (k.first_row + r) * p->c_stride + k.first_column,
                                 k.columns);
    }
}

/* The size of each of about `parts` equal blocks, as a multiple of `unit`. */
static int64_t share(int64_t total, int64_t parts, int64_t unit)
{
    return tn_max(tn_ceil_div(tn_ceil_div(total, unit), tn_max(parts, 1)), 1) * unit;
}

/* Blocks of rows stay in the cache while the panels pass by. Columns are split for more tasks. */
static void plan_for_packed(schedule *s, int64_t tasks)
{
    const tn_tiled *p = s->product;
    int64_t most_rows = tn_clamp(CACHED / tn_max(p->depth, 1), 10 * (int64_t)TN_TILE_ROWS,
                                 20 * (int64_t)TN_TILE_ROWS);
    s->block_depth = p->depth;
    s->block_rows = share(p->rows, tn_ceil_div(p->rows, most_rows), TN_TILE_ROWS);
    s->block_columns = share(p->columns, tn_ceil_div(tasks, tn_ceil_div(p->rows, s->block_rows)),
                             s->simd->panel_width);
}

/* Blocks of panels stay while the rows pass by. Splitting the rows repeats the packing, so that
 * is done only to give each thread something. */
static void plan_for_packing(schedule *s, int64_t tasks)
{
    const tn_tiled *p = s->product;
    int64_t threads = tn_ceil_div(tasks, TASKS_PER_THREAD), width = s->simd->panel_width;
    s->block_depth = share(p->depth, tn_ceil_div(p->depth, PACKED_DEPTH), 1);
    int64_t parts = tn_ceil_div(p->columns, tn_clamp(CACHED / s->block_depth, width, 512));
    if (p->columns > p->rows)
        parts = tn_ceil_div(tn_max(parts, tasks), threads) * threads;
    s->block_columns = share(p->columns, parts, width);
    parts = tn_ceil_div(p->columns, s->block_columns);
    s->block_rows = share(
        p->rows, tn_max(parts < tasks && parts % threads ? threads : 1, tn_ceil_div(p->rows, 4096)),
        TN_TILE_ROWS);
    s->panel_floats = s->block_depth * s->block_columns;
}

void tn_multiply_tiled(tn_job *job, const tn_tiled *p)
{
    int64_t threads = tn_job_threads(job);
    schedule s = {p, tn_simd()};
    (p->b_is_packed ? plan_for_packed : plan_for_packing)(
        &s, threads == 1 ? 1 : tn_ceil_div(threads * TASKS_PER_THREAD, p->batch));
    s.row_blocks = tn_ceil_div(p->rows, s.block_rows);
    s.column_blocks = tn_ceil_div(p->columns, s.block_columns);

    s.pointer_count = s.block_rows * p->taps + 8; /* Threads get cache lines of their own. */
    s.pointers =
        tn_temporary(job, TN_UINT8, threads * s.pointer_count * (int64_t)sizeof *s.pointers);
    s.panels = tn_temporary(job, TN_FLOAT32, threads * s.panel_floats);
    if (p->a_sweep)
        s.zeros =
            memset(tn_temporary(job, TN_FLOAT32, p->depth), 0, (size_t)p->depth * sizeof(float));
    int64_t cost = s.block_rows * s.block_columns / s.simd->panel_width * (p->taps * p->depth + 8);
    tn_parallel(job, p->batch * s.row_blocks * s.column_blocks, cost, run_tasks, &s);
}
