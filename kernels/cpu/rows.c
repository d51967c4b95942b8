#include "kernels/cpu/rows.h"

tn_status tn_read_splits(tn_job *job, int operand, int64_t items, tn_splits *splits)
{
    *splits = (tn_splits){tn_input_as(job, operand, TN_INT64), job->in[operand]->count - 1};
    bool rises = splits->rows >= 0 && splits->at[0] == 0 && splits->at[splits->rows] <= items;
    for (int64_t i = 0; rises && i < splits->rows; i++)
        rises = splits->at[i] <= splits->at[i + 1];
    return rises
               ? TN_OK
               : tn_fail(TN_INVALID, "the splits in input %d must rise from 0 to at most %" PRId64,
                         operand, items);
}

tn_status tn_splits_of_rows(tn_job *job, const int64_t *ids, int64_t step, int64_t items,
                            int64_t rows, tn_splits *splits, int64_t **order)
{
    if (rows < 0)
        return tn_fail(TN_INVALID, "there are %" PRId64 " rows", rows);
    TN_TRY(tn_count_elements(TN_INT64, TN_SHAPE_OF(rows), &(int64_t){0}));
    int64_t *ends = tn_zeroed_temporary(job, TN_INT64, rows + 1);
    for (int64_t i = 0; i < items; i++) {
        int64_t row = ids[i * step];
        if (row < 0 || row >= rows)
            return tn_fail(TN_INVALID, "the row %" PRId64 " is not among %" PRId64, row, rows);
        if (!order && i > 0 && row < ids[(i - 1) * step])
            return tn_fail(TN_INVALID, "the rows are not in order");
        ends[row]++;
    }
    for (int64_t row = 0; row < rows; row++)
        ends[row + 1] += ends[row];
    int64_t *sorted = tn_temporary(job, TN_INT64, items);
    for (int64_t i = items - 1; i >= 0; i--) /* Which moves each end to its row's start. */
        sorted[--ends[ids[i * step]]] = i;
    if (order)
        *order = sorted;
    *splits = (tn_splits){ends, rows};
    return TN_OK;
}

tn_status tn_give_result(tn_job *job, int index, tn_shape shape, tn_dtype dtype,
                         const void *elements)
{
    TN_TRY(tn_choose_result_shape(job, index, shape));
    tn_copy(tn_result_as(job, index, dtype), elements,
            (size_t)tn_result_count(job, index) * tn_dtype_size(dtype));
    return TN_OK;
}

tn_status tn_give_indices(tn_job *job, int indices, int dense_shape, tn_splits splits, int rank)
{
    int64_t shape[] = {splits.rows, 0};
    TN_TRY(tn_choose_result_shape(job, indices, TN_SHAPE_OF(splits.at[splits.rows], rank)));
    int64_t *next = tn_result_as(job, indices, TN_INT64);
    for (int64_t row = 0; row < splits.rows; row++) {
        int64_t length = splits.at[row + 1] - splits.at[row];
        shape[1] = tn_max(shape[1], length);
        for (int64_t column = 0; column < length; column++) {
            if (rank == 2)
                *next++ = row;
            *next++ = column;
        }
    }
    return tn_give_result(job, dense_shape, TN_SHAPE_OF(rank), TN_INT64, shape + 2 - rank);
}
