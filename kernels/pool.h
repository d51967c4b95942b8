/* The tensors of a run. They are counted, and their buffers reused: touching fresh memory costs
 * more than most kernels do. */
#ifndef TN_KERNELS_POOL_H
#define TN_KERNELS_POOL_H

#include <tenon/kernel.h>

#include "graph/handle.h"

typedef struct tn_pool tn_pool;

tn_pool *tn_pool_new(tn_arena *arena);
/* One whose buffers come from a device's memory, and must not be touched from the host. */
tn_pool *tn_pool_on_device(tn_arena *arena, void *(*allocate)(void *device, size_t size),
                           void *device);
bool tn_is_on_device(const tn_tensor *tensor);

/* NULL lies in either. */
static inline bool tn_lies_in(const tn_tensor *tensor, tn_memory memory)
{
    return !tensor || tn_is_on_device(tensor) == (memory == TN_DEVICE_MEMORY);
}

/* Each of these has one reference. The shape must have passed tn_count_elements. */
tn_tensor *tn_pool_tensor(tn_pool *pool, tn_dtype dtype, tn_shape shape);
tn_tensor *tn_pool_view(tn_pool *pool, const tn_tensor *base, tn_shape shape);
/* A view of a caller's tensor. It may be refilled between runs, so it does not count as lasting. */
tn_tensor *tn_pool_borrow(tn_pool *pool, const tn_tensor *tensor);

/* A copy that lasts as long as the pool, since tensors share their strings without counting. Equal
 * strings share one copy, so repeated runs need no more memory. */
tn_string tn_pool_string(tn_pool *pool, const char *data, size_t size);

/* These do nothing to NULL, or to a tensor that is not from a pool. */
const tn_tensor *tn_retain(const tn_tensor *tensor);
void tn_release(const tn_tensor *tensor);
/* Whether the caller's reference is the only way to the elements. */
bool tn_is_sole_reference(const tn_tensor *tensor);

/* Gives a new tensor from a pool an empty resource, whose items are released along with it. */
tn_resource *tn_pool_attach(tn_tensor *tensor, tn_resource_role role);

/* The constant that a lasting tensor is, or is a view of; NULL for any other tensor. */
const tn_tensor *tn_lasting_source(const tn_tensor *tensor);

#endif
