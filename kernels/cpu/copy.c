/* Strided copies, and transpositions in blocks that stay in the cache. */
#include "kernels/cpu/walk.h"

/* A strip is read as this many streams, and written a cache line to each row. A task is a block. */
enum { STRIP = 16, BLOCK_COLUMNS = 64, BLOCK_ROWS = 4096 };

typedef struct copier {
    char *to;
    const char *from;
    int64_t size;

    /* Of a transposition: the axes that are dense in the source and in the result, and the rest. */
    tn_walk_axis rows, columns;
    const tn_walk *outer;
    int64_t row_blocks, column_blocks;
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
    else if (c->size == 8)
        copy_sized(to, to_step, from, from_step, count, 8);
    else
        copy_sized(to, to_step, from, from_step, count, c->size);
}

static void copy_row(const void *argument, const tn_row *row)
{
    copy_run(argument, row->starts[0], row->steps[0], row->starts[1], row->steps[1], row->length);
}

typedef int32_t quad __attribute__((vector_size(16), aligned(1), may_alias));

/* Four by four elements of four bytes, in registers. Strides are in bytes. */
static void transpose_quads(char *to, int64_t to_stride, const char *from, int64_t from_stride)
{
    quad a = *(const quad *)from, b = *(const quad *)(from + from_stride);
    quad c = *(const quad *)(from + 2 * from_stride), d = *(const quad *)(from + 3 * from_stride);
    quad ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5),
         ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
    quad cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5),
         cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
    *(quad *)to = __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5);
    *(quad *)(to + to_stride) = __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7);
    *(quad *)(to + 2 * to_stride) = __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5);
    *(quad *)(to + 3 * to_stride) = __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7);
}

void tn_transpose_words(void *to, int64_t to_stride, const void *from, int64_t from_stride,
                        int64_t rows, int64_t columns)
{
    const copier c = {to, from, 4};
    int64_t whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
    for (int64_t strip = 0; strip < whole_columns; strip += STRIP) {
        for (int64_t i = 0; i < whole_rows; i += 4) {
            for (int64_t j = strip; j < tn_min(strip + STRIP, whole_columns); j += 4) {
                const char *quads = c.from + 4 * (j * from_stride + i);
                /* Each line of the next strip, once. */
                __builtin_prefetch(quads + 4 * (STRIP + i / 4 % 4) * from_stride, 0, 2);
                transpose_quads(c.to + 4 * (i * to_stride + j), 4 * to_stride, quads,
                                4 * from_stride);
            }
        }
    }
    for (int64_t j = whole_columns; j < columns; j++)
        copy_run(&c, j, to_stride, j * from_stride, 1, whole_rows);
    for (int64_t i = whole_rows; i < rows; i++)
        copy_run(&c, i * to_stride, 1, i, from_stride, columns);
}

static void transpose_block(const copier *c, int64_t to, int64_t from, int64_t rows,
                            int64_t columns)
{
    const int64_t *across = c->columns.strides, *down = c->rows.strides;
    if (c->size == 4 && across[0] == 1)
        tn_transpose_words(c->to + 4 * to, down[0], c->from + 4 * from, across[1], rows, columns);
    else
        for (int64_t i = 0; i < rows; i++)
            copy_run(c, to + i * down[0], across[0], from + i, across[1], columns);
}

static void transpose_blocks(const void *argument, int64_t begin, int64_t end, int thread)
{
    const copier *c = argument;
    for (int64_t task = begin; task < end; task++) {
        int64_t row = task % c->row_blocks * BLOCK_ROWS, rest = task / c->row_blocks,
                column = rest % c->column_blocks * BLOCK_COLUMNS;
        int64_t to = row * c->rows.strides[0] + column * c->columns.strides[0],
                from = row + column * c->columns.strides[1];
        rest /= c->column_blocks;
        for (int i = c->outer->rank - 1; i >= 0; rest /= c->outer->axes[i--].size) {
            const tn_walk_axis *axis = &c->outer->axes[i];
            to += rest % axis->size * axis->strides[0];
            from += rest % axis->size * axis->strides[1];
        }
        transpose_block(c, to, from, tn_min(BLOCK_ROWS, c->rows.size - row),
                        tn_min(BLOCK_COLUMNS, c->columns.size - column));
    }
}

static tn_walk_axis take_axis(tn_walk *walk, int index)
{
    tn_walk_axis axis = walk->axes[index];
    memmove(&walk->axes[index], &walk->axes[index + 1],
            (size_t)(--walk->rank - index) * sizeof axis);
    return axis;
}

void tn_walk_copy(tn_job *job, tn_walk *walk, size_t size, void *to, const void *from)
{
    copier c = {to, from, (int64_t)size, .outer = walk};
    int64_t count = tn_walk_merge(walk);
    int last = walk->rank - 1, dense = last;
    for (int i = 0; i < last && walk->axes[last].strides[1] > STRIP; i++)
        dense = walk->axes[i].strides[1] == 1 ? i : dense;
    if (dense == last || count == 0) {
        tn_walk_rows(job, walk, 1, copy_row, &c);
        return;
    }
    c.columns = take_axis(walk, last);
    c.rows = take_axis(walk, dense);
    c.row_blocks = tn_ceil_div(c.rows.size, BLOCK_ROWS);
    c.column_blocks = tn_ceil_div(c.columns.size, BLOCK_COLUMNS);
    int64_t tasks = count / c.rows.size / c.columns.size * c.row_blocks * c.column_blocks;
    if (job)
        tn_parallel(job, tasks, count / tasks, transpose_blocks, &c);
    else
        transpose_blocks(&c, 0, tasks, 0);
}
