/* The GPU as a runtime has it open: a stream, a pool of its memory, and copies to and fro. */
#ifndef TN_KERNELS_GPU_MEMORY_H
#define TN_KERNELS_GPU_MEMORY_H

#include "kernels/job.h"

typedef struct tn_gpu {
    const struct tn_back_end *back_end;
    struct tn_stream *stream;
    tn_runtime *runtime; /* Of its kernels. */
    TN_VEC(void *) buffers;
    tn_map constants; /* From a lasting tensor's address to its copy. */

    /* Where routines name a node that met a bad operand, and whether a queued one may. */
    uint64_t *fault;
    bool may_have_fault;
    tn_nodes suspects;
} tn_gpu;

/* As tn_device has them. A constant is uploaded only once. */
tn_status tn_gpu_open(tn_runtime *runtime);
tn_status tn_gpu_transfer(tn_runtime *runtime, tn_memory memory, const tn_tensor **tensor);
tn_status tn_gpu_convert(tn_runtime *runtime, const tn_tensor *from, tn_tensor *to);
tn_status tn_gpu_wait(tn_runtime *runtime);
tn_status tn_gpu_check_faults(tn_runtime *runtime);

/* Routines know a quantised dtype as the integers that it is made of. */
tn_dtype tn_plain_dtype(tn_dtype dtype);

#endif
