#include "kernels/cpu/gemm_tiled.h"

#include "kernels/cpu/epilogue.h"

/* In floats: what a block of one operand may take of the second-level cache, and the depth of a
 * block that is packed on the fly. */
enum { CACHED = 48 << 10, PACKED_DEPTH = 384, TASKS_PER_THREAD = 4 };

/* Of rows, in a block whose panels are packed already. */
enum { FEWEST_TILES = 18, MOST_TILES = 24 };

enum { TAKEN_TILES = 8 }; /* At once, by take_tile. */

/* Threads divide the rows if each gets so many, and there are at most so many columns to a row. */
enum { FEWEST_OWN_ROWS = 20, WIDEST_SHARED = 16 };

/* The result is cut into blocks, and each is a task for one thread. */
typedef struct schedule {
    const tn_tiled *product;
    const tn_simd_table *simd;
    int64_t block_rows, block_columns, block_depth;
    int64_t row_blocks, column_blocks;
    int64_t row_shares; /* The rows are cut into so many equal parts, and those into blocks. */
    bool by_columns;    /* Threads divide the columns between them, and not the rows. */
    tn_rooms pointers, panels;
    const float *padding;
    void (*tile)(const tn_tile *tile);
    int64_t tasks, threads;
    tn_forecast forecast;
} schedule;

/* Of the depth. */
typedef struct pieces {
    int64_t count, size;
} pieces;

typedef struct block {
    int64_t index;
    tn_tiled_item item;
    int64_t first_row, rows, first_column, columns, first_depth, depth;
    const tn_unaligned_float **pointers; /* [row tile][tap][row] */
    const float *panels;
    int64_t panel_size;
    const float *sequel; /* If these panels are the thread's last, its next product's first. */
    pieces pieces[MOST_TILES]; /* By row tile, under a sweep. */
} block;

/* A bit for each row of a tile, and perhaps for more. */
static unsigned rows_inside(const schedule *s, int64_t first, int64_t tap)
{
    const tn_sweep *sweep = s->product->a_sweep;
    int64_t lanes = s->simd->lanes, lane = first & (lanes - 1),
            end = tn_min(first + TN_TILE_ROWS, sweep->pixels);
    const uint16_t *mask = sweep->masks + (first >> __builtin_ctzll(lanes)) * sweep->taps + tap;
    unsigned bits = 0;
    for (int64_t at = 0; first - lane + at < end; at += lanes, mask += sweep->taps)
        bits |= (unsigned)*mask << at;
    return bits >> lane;
}

static int64_t point_at_windows(const schedule *s, const block *k, int64_t first, int64_t rows,
                                const tn_unaligned_float **to)
{
    const tn_tiled *p = s->product;
    const tn_sweep *sweep = p->a_sweep;
    const int64_t stride = p->a_stride, joined = p->adjacent_taps, taps = sweep->taps;
    const tn_unaligned_float *corners[TN_TILE_ROWS];
    for (int64_t r = 0; r < TN_TILE_ROWS; r++)
        corners[r] = k->item.a + sweep->origins[first + tn_min(r, rows - 1)] * stride;
    for (int64_t tap = 0; tap < taps; tap += joined, to += TN_TILE_ROWS)
        for (int64_t r = 0, shift = sweep->shifts[tap] * stride; r < TN_TILE_ROWS; r++)
            to[r] = corners[r] + shift;
    return joined;
}

/* If no window of the tile touches the padding, taps that lie side by side are read as one.
 * Returns how many. */
static int64_t point_at_taps(const schedule *s, const block *k, int64_t first, int64_t rows,
                             const tn_unaligned_float **to)
{
    const tn_tiled *p = s->product;
    const tn_sweep *sweep = p->a_sweep;
    unsigned all = (1U << rows) - 1;
    if ((rows_inside(s, first, 0) & rows_inside(s, first, sweep->taps - 1) & all) == all)
        return point_at_windows(s, k, first, rows, to);

    for (int64_t tap = 0; tap < sweep->taps; tap++, to += TN_TILE_ROWS) {
        unsigned inside = rows_inside(s, first, tap) & all;
        for (int64_t r = 0; r < rows; r++) {
            int64_t pixel = (int64_t)sweep->origins[first + r] + sweep->shifts[tap];
            to[r] = inside >> r & 1 ? k->item.a + pixel * p->a_stride : s->padding;
        }
        to[0] = inside || p->padding ? to[0] : NULL;
    }
    return 1;
}

static void point_at_rows(const schedule *s, block *k)
{
    const tn_tiled *p = s->product;
    for (int64_t r = 0; p->a_sweep && r < k->rows; r += TN_TILE_ROWS) {
        int64_t joined = point_at_taps(s, k, k->first_row + r, tn_min(TN_TILE_ROWS, k->rows - r),
                                       k->pointers + r * p->b.taps);
        k->pieces[r / TN_TILE_ROWS] = (pieces){p->b.taps / joined, k->depth * joined};
    }
    const tn_unaligned_float **to = k->pointers, *a = k->item.a + k->first_depth;
    for (int64_t r = 0, first = k->first_row, stride = p->a_stride, rows = p->a_sweep ? 0 : k->rows;
         r < rows; r++)
        to[r] = a + (first + r) * stride;
}

static void multiply_tile(const schedule *s, const block *k, tn_tile *t, int64_t tile,
                          int64_t panel)
{
    const tn_tiled *p = s->product;
    bool is_last = k->first_depth + k->depth == p->b.depth;
    const float *bias = is_last ? k->item.bias : NULL;
    int64_t width = s->simd->panel_width, r = tile * TN_TILE_ROWS;
    int64_t row = k->first_row + r, column = k->first_column + panel * width;
    t->a = k->pointers + r * p->b.taps;
    if (p->a_sweep) {
        t->taps = k->pieces[tile].count;
        t->depth = k->pieces[tile].size;
    }
    t->b = k->panels + panel * k->panel_size;
    _Alignas(64) float sums[TAKEN_TILES * TN_TILE_ROWS * TN_WIDEST_PANEL];
    t->c = p->take_tile ? sums : k->item.c + row * p->c_stride + column;
    t->addend = is_last && k->item.addend ? k->item.addend + (t->c - k->item.c) : NULL;
    t->rows = (int)tn_min(TN_TILE_ROWS, k->rows - r);
    t->columns = (int)tn_min(width, k->columns - panel * width);
    t->row_bias = bias && p->bias_by_row ? bias + row : NULL;
    t->column_bias = bias && !p->bias_by_row ? bias + column : NULL;
    s->tile(t);
    if (p->take_tile)
        p->take_tile(
            p->argument, k->index, row,
            &(tn_sums){sums, t->rows * (1 + t->repeats), t->columns, TN_WIDEST_PANEL, column});
}

/* The first tiles of a block of encoded rows fetch the next block: each one cache line from half
 * of its rows. */
static void fetch_next_block(const tn_tiled *p, const block *k, int64_t turn, tn_tile *t)
{
    enum { CACHE_LINE = 64 };
    const tn_lines *b = p->b_lines;
    int64_t row = k->first_depth + k->depth < p->b.depth ? k->first_depth + k->depth : 0,
            bits = tn_encoded_bits(b->encoding), column = k->first_column + (row ? 0 : k->columns),
            along = turn / 2 * CACHE_LINE;
    if (column == p->b.columns || along > k->columns * bits / 8)
        return;
    t->ahead = (const char *)b->elements + (row + turn % 2 * k->depth / 2) * b->stride +
               column * bits / 8 + along;
    t->pace = b->stride / 2;
}

static bool has_half_panels(const tn_tiled *p)
{
    return p->b_is_packed && p->b_lines;
}

/* In floats. */
static int64_t row_of_panel(const schedule *s)
{
    return s->simd->panel_width >> has_half_panels(s->product);
}

/* How many whole tiles after this one are in the same pieces. */
static int64_t tiles_alike(const tn_tiled *p, const block *k, int64_t tile)
{
    int64_t end = tile + 1,
            last = tn_min(k->rows / TN_TILE_ROWS, p->take_tile ? tile + TAKEN_TILES : INT64_MAX);
    while (end < last && (!p->a_sweep || k->pieces[end].count == k->pieces[tile].count))
        end++;
    return end - tile - 1;
}

/* The operand that comes from memory is the outer loop's, so that it is read only once, and its
 * next part is fetched bit by bit while the inner loop works on this one. */
static void multiply_block(const schedule *s, const block *k)
{
    const tn_tiled *p = s->product;
    tn_tile t = {.taps = p->b.taps,
                 .depth = k->depth,
                 .c_stride = p->take_tile ? TN_WIDEST_PANEL : p->c_stride,
                 .accumulates = k->first_depth > 0,
                 .a_step = TN_TILE_ROWS * p->b.taps,
                 .may_pair = p->b_is_packed};
    tn_activation_bounds(k->first_depth + k->depth == p->b.depth ? &p->activation
                                                                 : &(tn_unary_params){0},
                         &t.low, &t.high);
    int64_t width = s->simd->panel_width, panels = tn_ceil_div(k->columns, width),
            tiles = tn_ceil_div(k->rows, TN_TILE_ROWS);

    for (int64_t tile = 0; !p->b_is_packed && tile < tiles; tile++) {
        for (int64_t panel = 0; panel < panels; panel++) {
            t.ahead = k->pointers[tn_min((tile + 1) * TN_TILE_ROWS + panel, k->rows - 1)];
            t.pace = sizeof(float);
            if (p->b_lines && !tn_lies_by_columns(&p->b))
                fetch_next_block(p, k, tile * panels + panel, &t);
            multiply_tile(s, k, &t, tile, panel);
        }
    }
    int64_t part = k->panel_size / tiles;
    t.pace = tn_ceil_div(row_of_panel(s) * (int64_t)sizeof(float), tiles);
    for (int64_t panel = 0; p->b_is_packed && panel < panels; panel++) {
        const float *next =
            panel + 1 == panels && k->sequel ? k->sequel : k->panels + (panel + 1) * k->panel_size;
        for (int64_t tile = 0; tile < tiles; tile += 1 + t.repeats) {
            t.ahead = next + tile * part;
            t.repeats = tiles_alike(p, k, tile);
            multiply_tile(s, k, &t, tile, panel);
        }
    }
}

static void provide_panels(const schedule *s, block *k, int thread)
{
    const tn_tiled *p = s->product;
    int64_t width = s->simd->panel_width;
    k->panel_size = p->b.taps * k->depth * row_of_panel(s);
    if (p->b_is_packed) {
        k->panels = (const float *)k->item.b + k->first_column / width * k->panel_size;
        return;
    }
    float *room = tn_room_of(s->panels, thread);
    tn_lines lines = tn_lines_of_b(p, &k->item);
    k->panels = room;
    for (int64_t j = k->first_column; j < k->first_column + k->columns; j += width) {
        if (p->b_sweep)
            s->simd->pack_windows(room, (const float *)k->item.b, p->b_sweep, k->first_depth,
                                  k->depth, j);
        else
            tn_pack_panel(room, &p->b, &lines, k->first_depth, k->depth, j);
        room += k->panel_size;
    }
}

static void take_rows(const schedule *s, block *k, int64_t row_block)
{
    int64_t rows = s->product->rows, each = s->row_blocks / s->row_shares, share = row_block / each;
    k->first_row = rows * share / s->row_shares + row_block % each * s->block_rows;
    k->rows = tn_min(s->block_rows, rows * (share + 1) / s->row_shares - k->first_row);
}

static void run_tasks(const void *argument, int64_t begin, int64_t end, int thread)
{
    const schedule *s = argument;
    const tn_tiled *p = s->product;
    block k;
    for (int64_t task = begin; task < end; task++) {
        k.index = task / (s->row_blocks * s->column_blocks);
        k.item = p->item(p->argument, k.index);
        k.first_depth = 0;
        take_rows(s, &k, (s->by_columns ? task : task / s->column_blocks) % s->row_blocks);
        k.first_column =
            (s->by_columns ? task / s->row_blocks : task) % s->column_blocks * s->block_columns;
        k.columns = tn_min(s->block_columns, p->b.columns - k.first_column);
        bool ends_share = task + 1 == s->tasks * (thread + 1) / s->threads;
        k.sequel = ends_share && s->forecast.first ? s->forecast.first + thread * s->forecast.stride
                                                   : NULL;
        k.pointers = tn_room_of(s->pointers, thread);
        if (k.rows <= 0)
            continue;
        do {
            k.depth = tn_min(s->block_depth, p->b.depth - k.first_depth);
            provide_panels(s, &k, thread);
            point_at_rows(s, &k);
            multiply_block(s, &k);
            k.first_depth += k.depth;
        } while (k.first_depth < p->b.depth);
        tn_finish_rows(&p->activation, k.item.c + k.first_row * p->c_stride + k.first_column,
                       p->c_stride, k.rows, k.columns);
    }
}

/* Blocks of rows stay in the cache while the panels pass by. Columns are split for more tasks.
 * Threads that divide the rows find those in their own caches, but each reads all the panels. */
static void plan_for_packed(schedule *s, int64_t tasks)
{
    const tn_tiled *p = s->product;
    int64_t threads = tn_ceil_div(tasks, TASKS_PER_THREAD), width = s->simd->panel_width;
    int64_t most_rows =
        tn_clamp(CACHED / tn_max(p->b.depth, 1), FEWEST_TILES * (int64_t)TN_TILE_ROWS,
                 MOST_TILES * (int64_t)TN_TILE_ROWS);
    s->by_columns =
        p->rows < threads * FEWEST_OWN_ROWS || p->b.taps * p->b.columns > WIDEST_SHARED * p->rows;
    s->by_columns &= p->b.columns > width;
    s->block_depth = p->b.depth;
    s->row_shares = s->by_columns ? 1 : tn_clamp(p->rows, 1, threads);
    int64_t share = tn_ceil_div(p->rows, s->row_shares);
    s->block_rows = tn_share(share, tn_ceil_div(share, most_rows), TN_TILE_ROWS);
    s->block_columns = tn_share(
        p->b.columns, tn_ceil_div(tasks, s->row_shares * tn_ceil_div(share, s->block_rows)), width);
}

/* Blocks of panels stay while the rows pass by. Splitting the rows repeats the packing, so that
 * is done only to give each thread something. */
static void plan_for_packing(schedule *s, int64_t tasks)
{
    const tn_tiled *p = s->product;
    int64_t threads = tn_ceil_div(tasks, TASKS_PER_THREAD), width = s->simd->panel_width;
    s->block_depth = tn_share(p->b.depth, tn_ceil_div(p->b.depth, PACKED_DEPTH), s->simd->lanes);
    int64_t parts = tn_ceil_div(p->b.columns, tn_clamp(CACHED / s->block_depth, width, 512));
    if (p->b.columns > p->rows)
        parts = tn_ceil_div(tn_max(parts, tasks), threads) * threads;
    s->block_columns = tn_share(p->b.columns, parts, width);
    parts = tn_ceil_div(p->b.columns, s->block_columns);
    s->block_rows = tn_share(
        p->rows, tn_max(parts < tasks && parts % threads ? threads : 1, tn_ceil_div(p->rows, 4096)),
        TN_TILE_ROWS);
}

static tn_forecast first_panels(const schedule *s)
{
    const tn_tiled *p = s->product;
    int64_t own = s->by_columns ? s->column_blocks / s->threads * s->block_columns : 0;
    return (tn_forecast){(const float *)p->item(p->argument, 0).b,
                         own / s->simd->panel_width * p->b.taps * p->b.depth * row_of_panel(s)};
}

void tn_multiply_tiled(tn_job *job, const tn_tiled *p)
{
    int64_t threads = tn_job_threads(job);
    schedule s = {p, tn_simd(), .row_shares = 1, .threads = threads};
    (p->b_is_packed ? plan_for_packed : plan_for_packing)(
        &s, threads == 1 ? 1 : tn_ceil_div(threads * TASKS_PER_THREAD, p->batch));
    s.row_blocks = s.row_shares * tn_ceil_div(tn_ceil_div(p->rows, s.row_shares), s.block_rows);
    s.column_blocks = tn_ceil_div(p->b.columns, s.block_columns);

    s.pointers = tn_rooms_for_threads(job, tn_share(s.block_rows, 1, TN_TILE_ROWS) * p->b.taps,
                                      sizeof(float *));
    if (!p->b_is_packed)
        s.panels = tn_rooms_for_threads(job, s.block_depth * s.block_columns, sizeof(float));
    s.padding =
        p->a_sweep && !p->padding ? tn_zeroed_temporary(job, TN_FLOAT32, p->b.depth) : p->padding;
    s.tile = p->is_of_bytes       ? s.simd->byte_tile
             : has_half_panels(p) ? s.simd->half_tile
                                  : s.simd->tile;
    s.tasks = p->batch * s.row_blocks * s.column_blocks;
    if (p->b_is_packed)
        s.forecast = tn_exchange_forecast(job, first_panels(&s));
    int64_t cost =
        s.block_rows * s.block_columns / s.simd->lanes * (p->b.taps * p->b.depth + 8) / 2;
    tn_parallel(job, s.tasks, cost, run_tasks, &s);
}

void tn_multiply_rows(const tn_tile *tile, int64_t rows)
{
    tn_tile t = *tile;
    int64_t whole = rows / TN_TILE_ROWS;
    t.rows = TN_TILE_ROWS;
    t.repeats = whole - 1;
    t.a_step = TN_TILE_ROWS * t.taps;
    if (whole > 0)
        tn_simd()->tile(&t);
    t.rows = (int)(rows % TN_TILE_ROWS);
    if (t.rows == 0)
        return;
    t.a += whole * t.a_step;
    t.c += whole * TN_TILE_ROWS * t.c_stride;
    t.ahead = (const char *)t.ahead + whole * t.taps * t.depth * t.pace;
    tn_simd()->tile(&t);
}

void tn_multiply_serially(float *c, const float *a, int64_t rows, const tn_packed *b)
{
    const tn_simd_table *simd = tn_simd();
    const tn_unaligned_float *pointers[TN_TILE_ROWS];
    int64_t depth = b->layout.depth, columns = b->layout.columns;
    tn_tile t = {pointers,         .taps = 1,        .depth = depth,    .c_stride = columns,
                 .low = -INFINITY, .high = INFINITY, .ahead = b->panels};
    for (int64_t row = 0; row < rows; row += TN_TILE_ROWS) {
        t.rows = (int)tn_min(TN_TILE_ROWS, rows - row);
        for (int r = 0; r < t.rows; r++)
            pointers[r] = a + (row + r) * depth;
        for (int64_t column = 0; column < columns; column += simd->panel_width) {
            t.b = b->panels + column * depth;
            t.c = c + row * columns + column;
            t.columns = (int)tn_min(simd->panel_width, columns - column);
            simd->tile(&t);
        }
    }
}
