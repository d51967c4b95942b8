/* Ragged tensors: values, and for each ragged dim the splits that group those of the next. */
#include "graph/params/sparse.h"
#include "kernels/cpu/rows.h"

typedef struct ragged {
    int depth;
    tn_splits levels[TN_MAX_RANK];
    const tn_tensor *values;
    tn_shape shape; /* The least that holds it. */
} ragged;

static tn_status read_ragged(tn_job *job, tn_partition_params p, int values, ragged *r)
{
    *r = (ragged){p.count, .values = job->in[values]};
    tn_shape flat = r->values->shape;
    tn_dim *dims = TN_ARRAY(job->call->arena, tn_dim, p.count + flat.rank);
    for (int i = 0; i < p.count; i++) {
        const tn_tensor *own = job->in[p.first + i], *outer = job->in[p.first + i - p.has_row_ids];
        int64_t items =
            i + 1 < p.count ? job->in[p.first + i + 1]->count - !p.has_row_ids : flat.dims[0];
        if (p.has_row_ids && (own->count != items || (i == 0 && outer->count != 1)))
            return tn_fail(TN_INVALID, "input %d does not give each item a row", p.first + i);
        TN_TRY(p.has_row_ids
                   ? tn_splits_of_rows(job, tn_input_as(job, p.first + i, TN_INT64), 1, items,
                                       i ? outer->count : tn_tensor_integer(outer, 0),
                                       &r->levels[i], NULL)
                   : tn_read_splits(job, p.first + i, items, &r->levels[i]));
        for (int64_t row = 0; row < r->levels[i].rows; row++)
            dims[i + 1] = tn_max(dims[i + 1], r->levels[i].at[row + 1] - r->levels[i].at[row]);
    }
    dims[0] = r->levels[0].rows;
    tn_copy(dims + p.count + 1, flat.dims + 1, (size_t)(flat.rank - 1) * sizeof *dims);
    r->shape = (tn_shape){p.count + flat.rank, dims};
    return TN_OK;
}

static tn_status read_nested(tn_job *job, ragged *r)
{
    int depth = ((const tn_nesting_params *)job->params)->depth;
    return read_ragged(job, (tn_partition_params){0, depth}, depth, r);
}

/* Visits each element in order, with its index along each axis. Those outside `bounds` are not. */
typedef struct walker {
    const ragged *ragged;
    tn_shape bounds;
    void (*visit)(struct walker *w, int64_t element);
    int64_t index[TN_MAX_RANK];
    char *to;
} walker;

static void walk(walker *w, int axis, int64_t first, int64_t end)
{
    const ragged *r = w->ragged;
    for (int64_t i = first; i < tn_min(end, first + w->bounds.dims[axis]); i++) {
        w->index[axis] = i - first;
        if (axis < r->depth)
            walk(w, axis + 1, r->levels[axis].at[i], r->levels[axis].at[i + 1]);
        else if (axis + 1 < r->shape.rank)
            walk(w, axis + 1, i * r->shape.dims[axis + 1], (i + 1) * r->shape.dims[axis + 1]);
        else
            w->visit(w, i);
    }
}

static void place_element(walker *w, int64_t element)
{
    int64_t at = 0;
    for (int axis = 0; axis < w->bounds.rank; axis++)
        at = at * w->bounds.dims[axis] + w->index[axis];
    tn_tensor_read(w->ragged->values, element, 1,
                   w->to + at * tn_dtype_size(w->ragged->values->dtype));
}

static tn_status run_to_dense(tn_job *job)
{
    ragged r;
    TN_TRY(read_ragged(job, *(const tn_partition_params *)job->params, 1, &r));
    tn_shape shape = tn_shape_copy(job->call->arena, r.shape);
    for (int i = 0; job->in[0]->shape.rank > 0 && i < shape.rank; i++)
        if (tn_tensor_integer(job->in[0], i) >= 0)
            ((tn_dim *)shape.dims)[i] = tn_tensor_integer(job->in[0], i);
    const tn_tensor *fallback = job->in[2];
    int inner = shape.rank - fallback->shape.rank;
    if (fallback->count != 1 &&
        (inner <= r.depth ||
         !tn_shape_equal(fallback->shape, (tn_shape){fallback->shape.rank, shape.dims + inner})))
        return tn_fail(TN_UNSUPPORTED, "tenon takes a default only as a scalar or whole");
    TN_TRY(tn_choose_result_shape(job, 0, shape));
    walker w = {&r, shape, place_element, .to = tn_result_as(job, 0, TN_UNTYPED)};
    for (int64_t i = 0, count = tn_result_count(job, 0); i < count; i += fallback->count)
        tn_tensor_read(fallback, 0, fallback->count, w.to + i * tn_dtype_size(fallback->dtype));
    walk(&w, 0, 0, r.shape.dims[0]);
    return TN_OK;
}

static void list_index(walker *w, int64_t element)
{
    w->to = mempcpy(w->to, w->index, (size_t)w->bounds.rank * sizeof(int64_t));
}

static tn_status run_to_sparse(tn_job *job)
{
    ragged r;
    TN_TRY(read_nested(job, &r));
    for (int i = 0; i < r.depth; i++)
        if (r.levels[i].at[r.levels[i].rows] !=
            (i + 1 < r.depth ? r.levels[i + 1].rows : r.values->shape.dims[0]))
            return tn_fail(TN_INVALID, "the splits in input %d leave items over", i);
    TN_TRY(tn_choose_result_shape(job, 0, TN_SHAPE_OF(r.values->count, r.shape.rank)));
    walk(&(walker){&r, r.shape, list_index, .to = tn_result_as(job, 0, TN_INT64)}, 0, 0,
         r.shape.dims[0]);
    TN_TRY(tn_give_result(job, 1, TN_SHAPE_OF(r.values->count), r.values->dtype,
                          tn_tensor_data(r.values)));
    return tn_give_result(job, 2, TN_SHAPE_OF(r.shape.rank), TN_INT64, r.shape.dims);
}

/* Replaces rows by their items, and gives the splits that group those, unless `result` is -1. */
static tn_status descend(tn_job *job, tn_splits level, int result, const int64_t **picked,
                         int64_t *count)
{
    const int64_t *rows = *picked;
    int64_t *ends = tn_zeroed_temporary(job, TN_INT64, *count + 1), row_count = *count;
    for (int64_t i = 0; i < row_count; i++) {
        if (rows[i] < 0 || rows[i] >= level.rows)
            return tn_fail(TN_INVALID, "the index %" PRId64 " is out of range", rows[i]);
        ends[i + 1] = ends[i] + level.at[rows[i] + 1] - level.at[rows[i]];
    }
    int64_t *items = tn_temporary(job, TN_INT64, *count = ends[row_count]);
    for (int64_t i = 0; i < row_count; i++)
        for (int64_t k = ends[i]; k < ends[i + 1]; k++)
            items[k] = level.at[rows[i]] + k - ends[i];
    *picked = items;
    return result < 0 ? TN_OK
                      : tn_give_result(job, result, TN_SHAPE_OF(row_count + 1), TN_INT64, ends);
}

static tn_status run_gather(tn_job *job)
{
    ragged r;
    TN_TRY(read_nested(job, &r));
    tn_shape indices = job->in[r.depth + 1]->shape;
    for (int axis = 1; axis < indices.rank; axis++) { /* Their dims become ragged ones. */
        int64_t rows = tn_shape_span(indices, 0, axis);
        TN_TRY(tn_choose_result_shape(job, axis - 1, TN_SHAPE_OF(rows + 1)));
        int64_t *ends = tn_result_as(job, axis - 1, TN_INT64);
        for (int64_t row = 0; row <= rows; row++)
            ends[row] = row * indices.dims[axis];
    }
    const int64_t *picked = tn_input_as(job, r.depth + 1, TN_INT64);
    int64_t count = job->in[r.depth + 1]->count;
    for (int i = 0; i < r.depth; i++)
        TN_TRY(descend(job, r.levels[i], indices.rank - 1 + i, &picked, &count));
    tn_shape shape = tn_shape_copy(job->call->arena, r.values->shape);
    *(tn_dim *)shape.dims = count;
    int last = job->call->out_count - 1;
    TN_TRY(tn_choose_result_shape(job, last, shape));
    int64_t width = tn_shape_span(shape, 1, shape.rank);
    char *y = tn_result_as(job, last, TN_UNTYPED);
    for (int64_t i = 0; i < count; i++)
        tn_tensor_read(r.values, picked[i] * width, width,
                       y + i * width * tn_dtype_size(r.values->dtype));
    return TN_OK;
}

static int64_t bound_of(const tn_job *job, int operand, int64_t row)
{
    return tn_tensor_integer(job->in[operand], job->in[operand]->shape.rank ? row : 0);
}

static tn_status run_range(tn_job *job)
{
    if (!tn_dtype_in(job->in[0]->dtype, TN_SIGNED))
        return tn_refuse_dtype(job->in[0]->dtype);
    int64_t rows = tn_result_count(job, 0) - 1, *ends = tn_zeroed_result(job, 0, TN_INT64);
    for (int64_t row = 0; row < rows; row++) {
        __int128 span = (__int128)bound_of(job, 1, row) - bound_of(job, 0, row),
                 step = bound_of(job, 2, row);
        if (step == 0)
            return tn_fail(TN_INVALID, "the step is 0");
        __int128 length = (span + step - (step > 0 ? 1 : -1)) / step;
        if (length > INT32_MAX - ends[row])
            return tn_fail(TN_UNSUPPORTED, "the ranges are too long");
        ends[row + 1] = ends[row] + (int64_t)(length > 0 ? length : 0);
    }
    TN_TRY(tn_choose_result_shape(job, 1, TN_SHAPE_OF(ends[rows])));
    uint64_t *y = tn_result_as(job, 1, TN_INT64);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = ends[row]; i < ends[row + 1]; i++)
            y[i] = (uint64_t)bound_of(job, 0, row) +
                   (uint64_t)(i - ends[row]) * (uint64_t)bound_of(job, 2, row);
    return TN_OK;
}

/* The row of the result that each value counts in. */
static tn_status rows_of_values(tn_job *job, int64_t count, int64_t *rows, int64_t *ids)
{
    const tn_bincount_params *p = job->params;
    tn_shape x = job->in[0]->shape;
    tn_splits splits = {0};
    if (p->grouping == TN_BY_SPLITS)
        TN_TRY(tn_read_splits(job, 0, count, &splits));
    *rows = splits.at                      ? splits.rows
            : p->grouping == TN_BY_INDICES ? tn_tensor_integer(job->in[2], 0)
                                           : x.dims[0];
    for (int64_t i = 0, row = 0; i < count; ids[i++] = row) {
        while (splits.at && row < splits.rows && splits.at[row + 1] <= i)
            row++;
        if (!splits.at)
            row = p->grouping == TN_BY_ROW ? i / x.dims[1]
                                           : tn_tensor_integer(job->in[0], i * x.dims[1]);
        if (row < 0 || row >= *rows)
            return tn_fail(TN_INVALID, "value %" PRId64 " is in no row", i);
    }
    return TN_OK;
}

/* A value past the last bin is not counted. */
static tn_status run_bincount(tn_job *job)
{
    const tn_bincount_params *p = job->params;
    const tn_tensor *size = job->in[job->in_count - 2], *weights = job->in[job->in_count - 1];
    int64_t count = job->in[p->values]->count, rows = 1,
            *ids = tn_zeroed_temporary(job, TN_INT64, count);
    int64_t bins = size->count == 1 ? tn_tensor_integer(size, 0) : -1;
    int rank = tn_result_shape(job, 0).rank;
    if (bins < 0 || (weights->count && weights->count != count) ||
        (p->grouping == TN_BY_INDICES && !job->in[2]->count))
        return tn_fail(TN_INVALID,
                       "it needs a size that is not negative, and a weight for each value or none");
    TN_TRY(rank == 2 ? rows_of_values(job, count, &rows, ids) : TN_OK);
    TN_TRY(tn_choose_result_shape(job, 0, rank == 2 ? TN_SHAPE_OF(rows, bins) : TN_SHAPE_OF(bins)));
    const int64_t *values = tn_input_as(job, p->values, TN_INT64);
    tn_dtype wide = tn_wide_dtype(weights->dtype);
    const char *addends = tn_input_as(job, job->in_count - 1, wide);
    char *y = tn_zeroed_result(job, 0, wide), one[sizeof(int64_t)] __attribute__((aligned(8)));
    tn_convert(wide, one, TN_INT64, &(int64_t){1}, 1);
    for (int64_t i = 0; i < count; i++) {
        if (values[i] < 0)
            return tn_fail(TN_INVALID, "value %" PRId64 " is negative", i);
        char *bin = values[i] < bins ? y + (ids[i] * bins + values[i]) * sizeof one : NULL;
        if (bin && p->is_binary)
            memcpy(bin, one, sizeof one);
        else if (bin)
            tn_combine(TN_ADD, wide, bin, bin, weights->count ? addends + i * sizeof one : one,
                       (int64_t[3]){0}, 1);
    }
    return TN_OK;
}

const tn_kernel_spec tn_ragged_kernels[] = {
    {TN_BINCOUNT, run_bincount},          {TN_RAGGED_GATHER, run_gather},
    {TN_RAGGED_RANGE, run_range},         {TN_RAGGED_TO_DENSE, run_to_dense},
    {TN_RAGGED_TO_SPARSE, run_to_sparse}, {0},
};
