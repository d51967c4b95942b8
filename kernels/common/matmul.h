/* Products of dense matrices, on any device. */
#ifndef TN_KERNELS_COMMON_MATMUL_H
#define TN_KERNELS_COMMON_MATMUL_H

#include "kernels/common/operands.h"

/* c[i] = a[i] @ b[i] for a batch of dense matrices. No size but `depth` may be 0. */
typedef struct tn_gemm {
    tn_dtype dtype; /* One that tn_gemm_dtype gives. */
    int64_t rows, columns, depth;
    const void *a, *b;             /* Float32 may be unaligned. */
    bool transpose_a, transpose_b; /* They are stored the other way round. */
    void *c;
    tn_shape batch, a_batch, b_batch; /* The last two broadcast to the first. */
    struct tn_packed
        *packed; /* Where the CPU keeps a float32 b that will be used again, or NULL. */

    /* Float32 only. */
    const struct tn_lines *b_lines; /* How the CPU reads a single b that is not stored so. */
    const float *bias;              /* By column. */
    tn_unary_params activation;
} tn_gemm;

static inline int64_t tn_gemm_count(const tn_gemm *gemm)
{
    return tn_shape_span(gemm->batch, 0, gemm->batch.rank);
}

static inline tn_status tn_multiply(tn_job *job, const tn_gemm *gemm)
{
    return job->kernel->runtime->device->multiply(job, gemm);
}

/* tn_input_as, except that float32 is left where it lies even if that is unaligned. */
const void *tn_gemm_input(tn_job *job, int index, tn_dtype dtype);
/* Often enough to keep what it derives from its weights. */
bool tn_runs_often(const tn_job *job);
/* The product of a TN_MATMUL's first two inputs, without any elements or an epilogue. */
tn_gemm tn_outline_of_matmul(const tn_job *job, tn_dtype dtype);
/* The same with `a` and `b`. */
tn_gemm tn_gemm_of_matmul(tn_job *job, tn_dtype dtype);
/* Whether its third input is one number for each column, to be added as it is. */
bool tn_addend_is_bias(const tn_job *job, int64_t columns);

#endif
