#include "kernels/common/walk.h"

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

int64_t tn_walk_merge(tn_walk *walk)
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
    int64_t count = tn_walk_merge(walk);
    walker w = {walk, function, argument};
    if (job)
        tn_parallel(job, count, cost, walk_elements, &w);
    else if (count > 0)
        walk_elements(&w, 0, count, 0);
}
