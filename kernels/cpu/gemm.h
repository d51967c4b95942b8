/* GEMM on the CPU: float32 on tenon's micro-kernel, float64 and complex on OpenBLAS, and integers
 * in plain loops. */
#ifndef TN_KERNELS_CPU_GEMM_H
#define TN_KERNELS_CPU_GEMM_H

#include "kernels/common/matmul.h"
#include "kernels/cpu/gemm_pack.h"

/* The dtype in which products of this one are computed. */
tn_dtype tn_gemm_dtype(tn_dtype dtype);
/* The kernel's first place for a packed b, if that is the elements of a tensor that lasts. */
tn_packed *tn_keep_packed(tn_job *job, const tn_tensor *source);
/* That operand becomes the product's b, as it lies if that can be. `lines` is room to describe it.
 */
void tn_take_weights(tn_job *job, tn_gemm *gemm, int index, tn_lines *lines);
/* Fills a float32 product's `packed` now, so that no multiplication has to. */
void tn_pack_ahead(tn_job *job, const tn_gemm *gemm);

/* The CPU's tn_multiply. */
tn_status tn_cpu_multiply(tn_job *job, const tn_gemm *gemm);

/* The matrices of one product in the batch. */
typedef struct tn_gemm_item {
    const void *a, *b;
    void *c;
} tn_gemm_item;

tn_gemm_item tn_gemm_item_at(const tn_gemm *gemm, int64_t index);

/* gemm_blas.c: on OpenBLAS, in float64 or complex128. */
tn_status tn_multiply_with_blas(tn_job *job, const tn_gemm *gemm);
/* Whether the process's limits on memory leave room for OpenBLAS's buffers. */
bool tn_blas_has_room(const tn_job *job);

#endif
