/* The GPU as a runtime has it open: a stream, a pool of its memory, and copies to and fro. */
#ifndef TN_KERNELS_GPU_MEMORY_H
#define TN_KERNELS_GPU_MEMORY_H

#include "kernels/job.h"

typedef struct tn_gpu {
    const struct tn_back_end *back_end;
    struct tn_stream *stream;
    tn_runtime runtime; /* Of its kernels. */
    TN_VEC(void *) buffers;
    tn_map constants; /* From a lasting tensor's address to its copy. */

    /* Where routines name a node that met a bad operand, and whether a queued one may. */
    uint64_t *fault;
    bool may_have_fault;
    tn_nodes suspects;
} tn_gpu;

/* Gives the runtime for the GPU's kernels. The GPU stays open as long as `host` lives. */
tn_status tn_open_gpu(tn_runtime *host, tn_runtime **runtime);

bool tn_lies_in(const tn_tensor *tensor, tn_memory memory);
/* Exchanges a reference to a tensor, or NULL, for one to its elements in that memory. A constant is
 * uploaded once. A download waits for all earlier work, and fails if that did. */
tn_status tn_transfer(tn_gpu *gpu, tn_memory memory, const tn_tensor **tensor);
tn_status tn_wait_for_gpu(tn_gpu *gpu);

/* Routines know a quantised dtype as the integers that it is made of. */
tn_dtype tn_plain_dtype(tn_dtype dtype);

/* For job.c, on behalf of the GPU's kernels. Conversions happen where the tensor lies. */
tn_pool *tn_gpu_result_pool(const tn_job *job, int index);
const void *tn_gpu_temporary_as(tn_job *job, const tn_tensor *tensor, tn_dtype dtype);
tn_status tn_gpu_convert_result(tn_job *job, int index);

#endif
