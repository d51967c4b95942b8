/* What the rest of tenon calls among the GPU's kernels. */
#ifndef TN_KERNELS_GPU_DEVICE_H
#define TN_KERNELS_GPU_DEVICE_H

#include "kernels/common/walk.h"
#include "kernels/cpu/gemm.h"

/* Registers TN_GPU, with its memory and its built-in kernels on that back end. */
tn_status tn_add_gpu(tn_kernels *kernels, const struct tn_back_end *back_end);

/* tn_walk_copy and tn_multiply for a job on the GPU, so that kernels which need nothing else serve
 * both devices. */
void tn_gpu_walk_copy(tn_job *job, tn_walk *walk, size_t size, void *to, const void *from);
tn_status tn_gpu_multiply(tn_job *job, const tn_gemm *gemm);

#endif
