#include "kernels/cpu/walk.h"

/* A transposition goes in strips of this many columns, whose cache lines then stay loaded. */
enum { STRIP = 16 };

void tn_dense_strides(tn_shape shape, int64_t *strides)
{
    int64_t stride = 1;
    for (int i = shape.rank - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= shape.dims[i];
    }
}

void tn_walk_broadcast(tn_walk *walk, int array, tn_shape shape)
{
    int64_t stride = 1;
    for (int i = 1; i <= walk->rank; i++) {
        int64_t size = i <= shape.rank ? shape.dims[shape.rank - i] : 1;
        walk->axes[walk->rank - i].strides[array] = size == 1 ? 0 : stride;
        stride *= size;
    }
}

void tn_walk_init(tn_walk *walk, tn_shape shape)
{
    walk->rank = shape.rank;
    for (int i = 0; i < shape.rank; i++)
        walk->axes[i] = (tn_walk_axis){shape.dims[i]};
    tn_walk_broadcast(walk, 0, shape);
}

static bool continues(const tn_walk_axis *outer, const tn_walk_axis *inner)
{
    for (int k = 0; k < TN_WALK_ARRAYS; k++)
        if (outer->strides[k] != inner->size * inner->strides[k])
            return false;
    return true;
}

/* Leaves at least one axis. Returns the number of elements. */
static int64_t merge_axes(tn_walk *walk)
{
    int rank = 0;
    int64_t count = 1;
    for (int i = 0; i < walk->rank; i++) {
        tn_walk_axis axis = walk->axes[i];
        count *= axis.size;
        if (axis.size == 1)
            continue;
        if (rank > 0 && continues(&walk->axes[rank - 1], &axis))
            axis.size *= walk->axes[--rank].size;
        walk->axes[rank++] = axis;
    }
    if (rank == 0)
        walk->axes[rank++] = (tn_walk_axis){1, {1, 1, 1, 1}};
    walk->rank = rank;
    return count;
}

typedef struct walker {
    const tn_walk *walk;
    tn_row_function function;
    const void *argument;
} walker;

static void advance(tn_row *row, const tn_walk_axis *axis, int64_t steps)
{
    for (int k = 0; k < TN_WALK_ARRAYS; k++)
        row->starts[k] += steps * axis->strides[k];
}

static void walk_elements(const void *argument, int64_t begin, int64_t end, int thread)
{
    const walker *w = argument;
    const tn_walk_axis *axes = w->walk->axes;
    int last = w->walk->rank - 1;
    int64_t index[TN_COUNT(w->walk->axes)], rest = begin;
    tn_row row = {.steps = axes[last].strides};
    for (int i = last; i >= 0; i--) {
        index[i] = rest % axes[i].size;
        rest /= axes[i].size;
        advance(&row, &axes[i], index[i]);
    }
    for (int64_t column = begin % axes[last].size; begin < end; begin += row.length, column = 0) {
        row.length = tn_min(axes[last].size - column, end - begin);
        w->function(w->argument, &row);
        if (column)
            advance(&row, &axes[last], -column);
        for (int i = last - 1; i >= 0; i--) {
            bool wraps = ++index[i] == axes[i].size;
            advance(&row, &axes[i], wraps ? 1 - axes[i].size : 1);
            if (!wraps)
                break;
            index[i] = 0;
        }
    }
}

void tn_walk_rows(tn_job *job, tn_walk *walk, int64_t cost, tn_row_function function,
                  const void *argument)
{
    int64_t count = merge_axes(walk);
    walker w = {walk, function, argument};
    if (job)
        tn_parallel(job, count, cost, walk_elements, &w);
    else if (count > 0)
        walk_elements(&w, 0, count, 0);
}

typedef struct copier {
    char *to;
    const char *from;
    int64_t size;
    tn_walk_axis columns; /* Of a transposition. */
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

static void transpose_strip(const copier *c, const tn_row *row, int64_t column, int64_t width)
{
    const int64_t *across = c->columns.strides, *down = row->steps;
    int64_t to = row->starts[0] + column * across[0], from = row->starts[1] + column * across[1],
            i = 0;
    bool in_quads = c->size == 4 && across[0] == 1 && down[1] == 1 && width % 4 == 0;
    for (; in_quads && i + 4 <= row->length; i += 4)
        for (int64_t j = 0; j < width; j += 4)
            transpose_quads(c->to + 4 * (to + i * down[0] + j), 4 * down[0],
                            c->from + 4 * (from + i + j * across[1]), 4 * across[1]);
    for (; i < row->length; i++)
        copy_run(c, to + i * down[0], across[0], from + i * down[1], across[1], width);
}

/* The row runs along the source's fastest axis; each of its elements starts a row of the result. */
static void copy_transposed(const void *argument, const tn_row *row)
{
    const copier *c = argument;
    for (int64_t column = 0; column < c->columns.size; column += STRIP)
        transpose_strip(c, row, column, tn_min(STRIP, c->columns.size - column));
}

void tn_walk_copy(tn_job *job, tn_walk *walk, size_t size, void *to, const void *from)
{
    copier c = {to, from, (int64_t)size};
    if (merge_axes(walk) == 0)
        return;
    int last = walk->rank - 1, fastest = last;
    for (int i = 0; i < last && walk->axes[last].strides[1] > STRIP; i++)
        fastest = walk->axes[i].strides[1] == 1 ? i : fastest;
    if (fastest == last) {
        tn_walk_rows(job, walk, 1, copy_row, &c);
        return;
    }
    tn_walk_axis down = walk->axes[fastest];
    c.columns = walk->axes[--walk->rank];
    walk->axes[fastest] = walk->axes[last - 1];
    walk->axes[last - 1] = down;
    tn_walk_rows(job, walk, 2 * c.columns.size, copy_transposed, &c);
}
