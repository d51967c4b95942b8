/* GEMM: the product of dense matrices, of any dtype. */
#ifndef TN_KERNELS_CPU_GEMM_H
#define TN_KERNELS_CPU_GEMM_H

#include "kernels/cpu/gemm_pack.h"

/* c[i] = a[i] @ b[i] for a batch of dense matrices. No size but `depth` may be 0. */
typedef struct tn_gemm {
    tn_dtype dtype; /* One that tn_gemm_dtype gives. */
    int64_t rows, columns, depth;
    const void *a, *b;             /* Float32 may be unaligned. */
    bool transpose_a, transpose_b; /* They are stored the other way round. */
    void *c;
    tn_shape batch, a_batch, b_batch; /* The last two broadcast to the first. */
    tn_packed *packed; /* Where to keep a float32 b that will be used again, or NULL. */

    /* Float32 only. */
    const float *bias; /* By column. */
    tn_unary_params activation;
} tn_gemm;

/* The dtype in which products of this one are computed. */
tn_dtype tn_gemm_dtype(tn_dtype dtype);
/* An input in that dtype. */
const void *tn_gemm_input(tn_job *job, int index, tn_dtype dtype);
/* The kernel's first place for a packed b, if that is the elements of a tensor that lasts. */
tn_packed *tn_keep_packed(tn_job *job, const tn_tensor *source);
/* Fills a float32 product's `packed` now, so that no multiplication has to. */
void tn_pack_ahead(tn_job *job, const tn_gemm *gemm);

/* matmul.c: the product of a TN_MATMUL's first two inputs, without `c` or an epilogue. */
tn_gemm tn_gemm_of_matmul(tn_job *job, tn_dtype dtype);
/* Whether its third input is one number for each column, to be added as it is. */
bool tn_addend_is_bias(const tn_job *job, int64_t columns);

tn_status tn_multiply(tn_job *job, const tn_gemm *gemm);
/* With three loops, in any dtype but float32. */
void tn_multiply_with_loops(tn_job *job, const tn_gemm *gemm);

/* The matrices of one product in the batch. */
typedef struct tn_gemm_item {
    const void *a, *b;
    void *c;
} tn_gemm_item;

int64_t tn_gemm_count(const tn_gemm *gemm);
tn_gemm_item tn_gemm_item_at(const tn_gemm *gemm, int64_t index);

/* gemm_blas.c: on OpenBLAS, in float64 or complex128. */
tn_status tn_multiply_with_blas(tn_job *job, const tn_gemm *gemm);
/* Whether the process's limits on memory leave room for OpenBLAS's buffers. */
bool tn_blas_has_room(const tn_job *job);

#endif
