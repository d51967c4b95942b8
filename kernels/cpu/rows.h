/* What the kernels share whose results are as long as the data decides. As those choose their
 * shapes in each job, the call's arena lasts just that long, and serves them for scratch. */
#ifndef TN_KERNELS_CPU_ROWS_H
#define TN_KERNELS_CPU_ROWS_H

#include "kernels/cpu/cpu.h"

typedef TN_VEC(int64_t) tn_row_ends;
typedef TN_VEC(tn_string) tn_strings;

/* Row i of a ragged tensor is its items from at[i] up to at[i + 1]. */
typedef struct tn_splits {
    const int64_t *at;
    int64_t rows;
} tn_splits;

/* Fails unless the operand rises from 0 to at most `items`. */
tn_status tn_read_splits(tn_job *job, int operand, int64_t items, tn_splits *splits);
/* The same from the row of each item, which are `step` apart. `order`, if not NULL, gets the items
 * by row; without it they must be so already. */
tn_status tn_splits_of_rows(tn_job *job, const int64_t *ids, int64_t step, int64_t items,
                            int64_t rows, tn_splits *splits, int64_t **order);

/* Chooses the result's shape, and copies its elements, which are of that dtype. */
tn_status tn_give_result(tn_job *job, int index, tn_shape shape, tn_dtype dtype,
                         const void *elements);
/* The indices and the dense shape of a sparse matrix whose rows start at the left; of a vector, if
 * `rank` is 1. */
tn_status tn_give_indices(tn_job *job, int indices, int dense_shape, tn_splits splits, int rank);

/* For results that are found row by row: ends a row at `items`. */
static inline void tn_end_row(tn_job *job, tn_row_ends *ends, int64_t items)
{
    if (ends->count == 0)
        TN_PUSH(job->call->arena, *ends, 0);
    TN_PUSH(job->call->arena, *ends, items);
}

static inline tn_splits tn_splits_of(tn_row_ends ends)
{
    static const int64_t none[] = {0};
    return ends.count ? (tn_splits){ends.at, ends.count - 1} : (tn_splits){none};
}

#endif
