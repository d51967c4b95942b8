/* Each row times the matrices that it chooses, as in a mixture of experts. */
#include "kernels/cpu/elements.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/reals.h"
#include "kernels/cpu/weights.h"

/* Chains the choices of each group: from first[group] along next[choice] until a -1. */
static void chain_choices(const int64_t *groups, int64_t choices, int64_t *first,
                          int64_t group_count, int64_t *next)
{
    for (int64_t group = 0; group < group_count; group++)
        first[group] = -1;
    for (int64_t i = choices - 1; i >= 0; i--) {
        next[i] = first[groups[i]];
        first[groups[i]] = i;
    }
}

/* The rows that chose a group are gathered into one product. */
static tn_status run_grouped_matmul(tn_job *job)
{
    tn_dtype dtype = tn_real_dtype(job);
    int64_t choices = job->in[2]->count, per_row = job->in[2]->shape.dims[1],
            group_count = job->in[1]->shape.dims[0], depth = job->in[0]->shape.dims[1],
            columns = tn_result_shape(job, 0).dims[2];
    const int64_t *groups;
    TN_TRY(tn_read_indices(job, 2, group_count, false, &groups));
    int64_t *first = tn_temporary(job, TN_INT64, group_count + choices),
            *next = first + group_count;
    chain_choices(groups, choices, first, group_count, next);

    const void *x = tn_input_as(job, 0, dtype), *bias = tn_input_as(job, 3, dtype);
    void *rows = tn_temporary(job, dtype, tn_dim_mul(choices, depth)),
         *y = tn_result_as(job, 0, dtype);
    tn_gemm g = {dtype,
                 0,
                 columns,
                 depth,
                 rows,
                 .transpose_b = ((const tn_matmul_params *)job->params)->transpose_b,
                 .c = tn_temporary(job, dtype, choices * columns)};
    tn_lines lines;
    bool is_narrow = dtype == TN_FLOAT32 && job->in[1]->dtype != dtype &&
                     tn_min(depth, columns) > 1 && tn_lines_in_place(job->in[1], &lines);
    const char *weights = is_narrow ? lines.elements : tn_gemm_input(job, 1, dtype);
    int64_t group_size =
        depth * columns * tn_dtype_info(is_narrow ? job->in[1]->dtype : dtype)->size;
    g.b_lines = is_narrow ? &lines : NULL;
    for (int64_t group = 0; group < group_count; group++) {
        g.rows = 0;
        for (int64_t i = first[group]; i >= 0; i = next[i])
            tn_copy_reals(dtype, tn_real_at(dtype, rows, g.rows++ * depth),
                          tn_real_at(dtype, x, i / per_row * depth), depth);
        g.b = lines.elements = weights + group * group_size;
        if (g.rows > 0)
            TN_TRY(tn_multiply(job, &g));
        for (int64_t i = first[group], row = 0; i >= 0; i = next[i], row++) {
            void *to = tn_real_at(dtype, y, i * columns);
            tn_copy_reals(dtype, to, tn_real_at(dtype, g.c, row * columns), columns);
            if (bias)
                tn_combine_reals(TN_ADD, dtype, to, to, tn_real_at(dtype, bias, group * columns), 1,
                                 columns);
        }
    }
    return TN_OK;
}

const tn_kernel_spec tn_grouped_matmul_kernels[] = {
    {TN_GROUPED_MATMUL, run_grouped_matmul},
    {TN_GROUPED_MATMUL, run_grouped_matmul, TN_REFERENCE},
    {0},
};
