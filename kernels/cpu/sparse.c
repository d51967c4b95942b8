/* Sparse tensors: a matrix of indices, a vector of values, and the dense shape. */
#include <stdlib.h>

#include "base/text.h"
#include "graph/params/sparse.h"
#include "kernels/cpu/hashes.h"
#include "kernels/cpu/rows.h"

/* Writes entry `from` of the operands as entry `to` of the results. */
typedef struct mover {
    int64_t rank, *new_indices;
    const int64_t *indices;
    size_t size;
    char *new_values;
    const char *values;
} mover;

static mover start_moving(tn_job *job)
{
    return (mover){job->in[0]->shape.dims[1],        tn_zeroed_result(job, 0, TN_INT64),
                   tn_input_as(job, 0, TN_INT64),    tn_dtype_size(job->in[1]->dtype),
                   tn_result_as(job, 1, TN_UNTYPED), tn_tensor_data(job->in[1])};
}

static void move_entry(const mover *m, int64_t to, int64_t from)
{
    tn_copy(m->new_indices + to * m->rank, m->indices + from * m->rank,
            (size_t)m->rank * sizeof(int64_t));
    tn_copy(m->new_values + to * m->size, m->values + from * m->size, m->size);
}

static tn_status run_fill_empty_rows(tn_job *job)
{
    int64_t count = job->in[1]->count, rank = job->in[2]->count, *order, total = count;
    tn_splits s;
    TN_TRY(tn_splits_of_rows(job, tn_input_as(job, 0, TN_INT64), rank, count,
                             tn_tensor_integer(job->in[2], 0), &s, &order));
    TN_TRY(tn_choose_result_shape(job, 2, TN_SHAPE_OF(s.rows)));
    bool *is_empty = tn_result_as(job, 2, TN_BOOL);
    for (int64_t row = 0; row < s.rows; row++)
        total += is_empty[row] = s.at[row] == s.at[row + 1];
    TN_TRY(tn_choose_result_shape(job, 0, TN_SHAPE_OF(total, rank)));
    TN_TRY(tn_choose_result_shape(job, 1, TN_SHAPE_OF(total)));
    mover m = start_moving(job);
    int64_t *new_place = tn_result_as(job, 3, TN_INT64);
    for (int64_t row = 0, to = 0; row < s.rows; row++) {
        for (int64_t i = s.at[row]; i < s.at[row + 1]; i++)
            move_entry(&m, new_place[order[i]] = to++, order[i]);
        if (is_empty[row]) {
            m.new_indices[to * rank] = row;
            tn_tensor_read(job->in[3], 0, 1, m.new_values + to++ * m.size);
        }
    }
    return TN_OK;
}

static int by_index(const void *a, const void *b, void *argument)
{
    const mover *m = argument;
    int64_t i = *(const int64_t *)a, k = *(const int64_t *)b;
    const int64_t *x = m->indices + i * m->rank, *y = m->indices + k * m->rank;
    for (int64_t axis = 0; axis < m->rank; axis++)
        if (x[axis] != y[axis])
            return x[axis] < y[axis] ? -1 : 1;
    return (i > k) - (i < k);
}

static tn_status run_reorder(tn_job *job)
{
    int64_t count = job->in[1]->count, *order = tn_temporary(job, TN_INT64, count);
    mover m = start_moving(job);
    for (int64_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, (size_t)count, sizeof *order, by_index, &m);
    for (int64_t i = 0; i < count; i++)
        move_entry(&m, i, order[i]);
    return TN_OK;
}

/* The product of the sizes but that at `skipped`; -1 if one is negative, or it overflows. */
static int64_t product_of(const int64_t *sizes, int64_t count, int64_t skipped)
{
    int64_t product = 1;
    for (int64_t i = 0; i < count; i++)
        if (i != skipped && (sizes[i] < 0 || __builtin_mul_overflow(product, sizes[i], &product)))
            return -1;
    return product;
}

static tn_status run_reshape(tn_job *job)
{
    const int64_t *x = tn_input_as(job, 0, TN_INT64), *old = tn_input_as(job, 1, TN_INT64);
    int64_t old_rank = job->in[1]->count, rank = job->in[2]->count, open = -1,
            count = job->in[0]->shape.dims[0], *y = tn_result_as(job, 0, TN_INT64),
            *sizes = tn_result_as(job, 1, TN_INT64), total = product_of(old, old_rank, -1);
    tn_tensor_read(job->in[2], 0, rank, sizes);
    for (int64_t i = 0; i < rank; i++)
        open = sizes[i] == -1 ? i : open;
    if (open >= 0 && product_of(sizes, rank, open) > 0)
        sizes[open] = total / product_of(sizes, rank, open);
    if (total < 0 || product_of(sizes, rank, -1) != total || (total == 0 && count > 0))
        return tn_fail(TN_INVALID, "the new shape does not hold the old one's elements");
    for (int64_t i = 0; i < count; i++, x += old_rank, y += rank) {
        uint64_t place = 0;
        for (int64_t axis = 0; axis < old_rank; axis++)
            place = place * (uint64_t)old[axis] + (uint64_t)x[axis];
        for (int64_t axis = rank - 1; axis >= 0; place /= (uint64_t)sizes[axis--])
            y[axis] = (int64_t)(axis ? place % (uint64_t)sizes[axis] : place);
    }
    return TN_OK;
}

static tn_status run_matmul(tn_job *job)
{
    const tn_adjoint_params *p = job->params;
    if (!tn_dtype_in(job->in[1]->dtype, TN_FLOATS))
        return tn_refuse_dtype(job->in[1]->dtype);
    const int64_t *indices = tn_input_as(job, 0, TN_INT64),
                  *a_shape = tn_input_as(job, 2, TN_INT64);
    const double *a = tn_input_as(job, 1, TN_FLOAT64), *b = tn_input_as(job, 3, TN_FLOAT64);
    int64_t rows = a_shape[p->of_sparse], depth = job->in[3]->shape.dims[p->of_dense],
            columns = job->in[3]->shape.dims[!p->of_dense];
    if (a_shape[!p->of_sparse] != depth || rows < 0)
        return tn_fail(TN_INVALID, "the shapes of the two matrices do not fit");
    TN_TRY(tn_choose_result_shape(job, 0, TN_SHAPE_OF(rows, columns)));
    double *y = tn_zeroed_result(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < job->in[1]->count; i++) {
        int64_t row = indices[2 * i + p->of_sparse], k = indices[2 * i + !p->of_sparse];
        if (row < 0 || row >= rows || k < 0 || k >= depth)
            return tn_fail(TN_INVALID, "the index of entry %" PRId64 " is out of range", i);
        for (int64_t c = 0; c < columns; c++)
            y[row * columns + c] += a[i] * b[p->of_dense ? c * depth + k : k * columns + c];
    }
    return TN_OK;
}

/* Crosses */

typedef struct column {
    const tn_tensor *values;
    tn_splits rows;
} column;

static tn_status read_column(tn_job *job, int index, column *c)
{
    int sparse_count = ((const tn_cross_params *)job->params)->sparse_count;
    c->values = job->in[index + (index < sparse_count ? 1 : 2) * sparse_count];
    tn_shape shape = c->values->shape;
    if (c->values->dtype != TN_INT64 && c->values->dtype != TN_STRING)
        return tn_refuse_dtype(c->values->dtype);
    if (index < sparse_count) {
        const tn_tensor *dense_shape = job->in[index + 2 * sparse_count];
        if (dense_shape->count != 2 || job->in[index]->count != 2 * c->values->count)
            return tn_fail(TN_INVALID, "it is no sparse matrix");
        return tn_splits_of_rows(job, tn_input_as(job, index, TN_INT64), 2, c->values->count,
                                 tn_tensor_integer(dense_shape, 0), &c->rows, NULL);
    }
    if (shape.rank != 2)
        return tn_fail(TN_INVALID, "it is no matrix");
    int64_t *starts = tn_temporary(job, TN_INT64, shape.dims[0] + 1);
    for (int64_t row = 0; row <= shape.dims[0]; row++)
        starts[row] = row * shape.dims[1];
    c->rows = (tn_splits){starts, shape.dims[0]};
    return TN_OK;
}

static int64_t length_of(const column *c, int64_t row)
{
    return c->rows.at[row + 1] - c->rows.at[row];
}

/* The cross with that number among the row's `count`. The last column changes fastest. */
static void cross(tn_job *job, const column *columns, int64_t row, int64_t number, int64_t count,
                  tn_text *text, void *y)
{
    const tn_cross_params *p = job->params;
    uint64_t hash = p->key;
    text->size = 0;
    for (const column *c = columns; c->values; c++) {
        count /= length_of(c, row);
        int64_t at = c->rows.at[row] + number / count % length_of(c, row);
        bool is_word = c->values->dtype == TN_STRING;
        tn_string word = tn_element_bytes(c->values, at);
        int64_t id = is_word ? (int64_t)tn_fingerprint(word) : tn_tensor_integer(c->values, at);
        hash = tn_join_fingerprints(hash, (uint64_t)id);
        if (p->is_hashed)
            continue;
        tn_text_add(text, c > columns ? "_X_" : "");
        if (is_word)
            tn_text_bytes(text, word.data, word.size);
        else
            tn_text_printf(text, "%" PRId64, id);
    }
    if (p->is_hashed)
        *(uint64_t *)y = hash % (p->buckets ? p->buckets : INT64_MAX);
    else
        *(tn_string *)y =
            tn_pool_string(job->kernel->runtime->pool, tn_text_string(text), text->size);
}

static tn_status run_cross(tn_job *job)
{
    int count = job->in_count - 2 * ((const tn_cross_params *)job->params)->sparse_count;
    column *columns = TN_ARRAY(job->call->arena, column, count + 1);
    for (int i = 0; i < count; i++) {
        TN_TRY_AT(read_column(job, i, &columns[i]), "column %d", i);
        if (columns[i].rows.rows != columns[0].rows.rows)
            return tn_fail(TN_INVALID, "the columns differ in their numbers of rows");
    }
    int64_t rows = columns[0].rows.rows, *ends = tn_zeroed_temporary(job, TN_INT64, rows + 1);
    for (int64_t row = 0; row < rows; row++) {
        tn_dim crosses = 1;
        for (int i = 0; i < count; i++)
            crosses = tn_dim_mul(crosses, length_of(&columns[i], row));
        if (!tn_dim_is_number(ends[row + 1] = tn_dim_add(ends[row], crosses)))
            return tn_fail(TN_INVALID, "the number of crosses overflows");
    }
    TN_TRY(tn_choose_result_shape(job, 1, TN_SHAPE_OF(ends[rows])));
    char *y = tn_result_as(job, 1, TN_UNTYPED);
    tn_text text = {job->call->arena};
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = ends[row]; i < ends[row + 1]; i++)
            cross(job, columns, row, i - ends[row], ends[row + 1] - ends[row], &text,
                  y + i * tn_dtype_size(tn_result_dtype(job, 1)));
    return tn_give_indices(job, 0, 2, (tn_splits){ends, rows}, 2);
}

const tn_kernel_spec tn_sparse_kernels[] = {
    {TN_FILL_EMPTY_ROWS, run_fill_empty_rows},
    {TN_SPARSE_CROSS, run_cross},
    {TN_SPARSE_MATMUL, run_matmul},
    {TN_SPARSE_REORDER, run_reorder},
    {TN_SPARSE_RESHAPE, run_reshape},
    {0},
};
