/* The one way from C into routines.cu. */
#ifndef TN_KERNELS_CUDA_ROUTINES_H
#define TN_KERNELS_CUDA_ROUTINES_H

#include "kernels/gpu/routines/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For cudaLaunchKernel, with blocks of TN_BLOCK threads and the launch as its only argument. */
const void *tn_cuda_function(tn_routine routine);

#ifdef __cplusplus
}
#endif

#endif
