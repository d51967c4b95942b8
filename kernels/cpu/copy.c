/* Strided copies, and transpositions in blocks that stay in the cache. */
#include "base/transpose.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/simd.h"

enum {
    BLOCK_BYTES = 512,
    BLOCK_ROWS = 4096,
    TILE_ROWS = 64,
    CACHE_LINE = 64,
    LONGEST_SHORT_RUN = 512
};
enum { LARGEST_CACHED = 1 << 20 }; /* In bytes. */

typedef struct copier {
    char *to;
    const char *from;
    int64_t size;

    /* Of a transposition: the axes that are dense in the source and in the result, and the rest. */
    tn_walk_axis rows, columns;
    const tn_walk *outer;
    int64_t block_columns, row_blocks, column_blocks;
    bool is_staged;
} copier;

/* Inlined for each size, so that memcpy becomes a move. */
static inline __attribute__((always_inline)) void copy_sized(char *to, int64_t to_step,
                                                             const char *from, int64_t from_step,
                                                             int64_t count, int64_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step * size, from + i * from_step * size, (size_t)size);
}

static void copy_run(const copier *c, int64_t to_at, int64_t to_step, int64_t from_at,
                     int64_t from_step, int64_t count)
{
    char *to = c->to + to_at * c->size;
    const char *from = c->from + from_at * c->size;
    if (to_step == 1 && from_step == 1)
        memcpy(to, from, (size_t)(count * c->size));
    else if (c->size == 4)
        copy_sized(to, to_step, from, from_step, count, 4);
    else if (c->size == 1)
        copy_sized(to, to_step, from, from_step, count, 1);
    else if (c->size == 2)
        copy_sized(to, to_step, from, from_step, count, 2);
    else if (c->size == 8)
        copy_sized(to, to_step, from, from_step, count, 8);
    else
        copy_sized(to, to_step, from, from_step, count, c->size);
}

static void copy_row(const void *argument, const tn_row *row)
{
    copy_run(argument, row->starts[0], row->steps[0], row->starts[1], row->steps[1], row->length);
}

/* Each element of the walk is a short run of words, which would not earn a call of its own. */
static void copy_short_runs(const void *argument, const tn_row *row)
{
    const copier *c = argument;
    tn_simd()->copy_rows((float *)c->to + row->starts[0], row->steps[0],
                         (const tn_unaligned_float *)c->from + row->starts[1], row->steps[1],
                         row->length, c->columns.size, 1);
}

/* Through a tile in the cache, so that memory is written in long runs. */
static void transpose_staged(const copier *c, char *to, const char *from, int64_t rows,
                             int64_t columns)
{
    _Alignas(CACHE_LINE) char tile[TILE_ROWS][BLOCK_BYTES + CACHE_LINE];
    for (int64_t first = 0; first < rows; first += TILE_ROWS) {
        int64_t count = tn_min(TILE_ROWS, rows - first);
        tn_transpose(c->size, tile, (int64_t)sizeof *tile / c->size, from + first * c->size,
                     c->columns.strides[1], count, columns);
        for (int64_t i = 0; i < count; i++)
            memcpy(to + (first + i) * c->rows.strides[0] * c->size, tile[i],
                   (size_t)(columns * c->size));
    }
}

static void transpose_block(const copier *c, int64_t to, int64_t from, int64_t rows,
                            int64_t columns)
{
    const int64_t *across = c->columns.strides, *down = c->rows.strides;
    if (across[0] != 1)
        for (int64_t i = 0; i < rows; i++)
            copy_run(c, to + i * down[0], across[0], from + i, across[1], columns);
    else if (c->is_staged)
        transpose_staged(c, c->to + to * c->size, c->from + from * c->size, rows, columns);
    else
        tn_transpose(c->size, c->to + to * c->size, down[0], c->from + from * c->size, across[1],
                     rows, columns);
}

static void transpose_blocks(const void *argument, int64_t begin, int64_t end, int thread)
{
    const copier *c = argument;
    for (int64_t task = begin; task < end; task++) {
        int64_t row = task % c->row_blocks * BLOCK_ROWS, rest = task / c->row_blocks,
                column = rest % c->column_blocks * c->block_columns;
        int64_t to = row * c->rows.strides[0] + column * c->columns.strides[0],
                from = row + column * c->columns.strides[1];
        rest /= c->column_blocks;
        for (int i = c->outer->rank - 1; i >= 0; rest /= c->outer->axes[i--].size) {
            const tn_walk_axis *axis = &c->outer->axes[i];
            to += rest % axis->size * axis->strides[0];
            from += rest % axis->size * axis->strides[1];
        }
        transpose_block(c, to, from, tn_min(BLOCK_ROWS, c->rows.size - row),
                        tn_min(c->block_columns, c->columns.size - column));
    }
}

static tn_walk_axis take_axis(tn_walk *walk, int index)
{
    tn_walk_axis axis = walk->axes[index];
    memmove(&walk->axes[index], &walk->axes[index + 1],
            (size_t)(--walk->rank - index) * sizeof axis);
    return axis;
}

void tn_cpu_copy(tn_job *job, tn_walk *walk, size_t size, void *to, const void *from)
{
    copier c = {to, from, (int64_t)size, .outer = walk};
    int64_t count = tn_walk_merge(walk);
    int last = walk->rank - 1, dense = last;
    for (int i = 0; i < last && walk->axes[last].strides[1] > TN_TRANSPOSED_STRIP; i++)
        dense = walk->axes[i].strides[1] == 1 ? i : dense;
    const tn_walk_axis *run = &walk->axes[last];
    bool has_short_runs =
        count > 0 && run->strides[0] == 1 && run->strides[1] == 1 && run->size <= LONGEST_SHORT_RUN;
    if (has_short_runs && last == 0) {
        memcpy(to, from, (size_t)count * size);
        return;
    }
    if (has_short_runs && size == sizeof(float)) {
        c.columns = take_axis(walk, last);
        tn_walk_rows(job, walk, c.columns.size / 2 + 2, copy_short_runs, &c);
        return;
    }
    if (dense == last || count == 0) {
        tn_walk_rows(job, walk, 1, copy_row, &c);
        return;
    }
    c.columns = take_axis(walk, last);
    c.rows = take_axis(walk, dense);
    c.row_blocks = tn_ceil_div(c.rows.size, BLOCK_ROWS);
    c.block_columns = tn_ceil_div(BLOCK_BYTES, c.size);
    c.column_blocks = tn_ceil_div(c.columns.size, c.block_columns);
    c.is_staged =
        count * c.size > LARGEST_CACHED && c.column_blocks > 1 && CACHE_LINE % c.size == 0;
    int64_t tasks = count / c.rows.size / c.columns.size * c.row_blocks * c.column_blocks;
    tn_parallel(job, tasks, count / tasks, transpose_blocks, &c);
}

void tn_transpose_floats(tn_job *job, float *to, const void *from, int64_t count, int64_t rows,
                         int64_t columns)
{
    int64_t size = rows * columns;
    tn_walk walk = {3, {{count, {size, size}}, {columns, {rows, 1}}, {rows, {1, columns}}}};
    tn_walk_copy(job, &walk, sizeof *to, to, from);
}
