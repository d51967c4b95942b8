/* A resource is what a handle stands for in a run: a tensor list, an optional or a variable. It
 * belongs to the handle's tensor, and releases its items along with it. */
#ifndef TN_KERNELS_RESOURCE_H
#define TN_KERNELS_RESOURCE_H

#include "kernels/job.h"

#define TN_LONGEST_LIST ((int64_t)1 << 26)

/* A new handle, to something empty. */
tn_tensor *tn_handle_new(tn_pool *pool, tn_dtype dtype, tn_shape shape, tn_resource_role role);
void tn_resource_declare(tn_resource *resource, tn_dtype dtype, tn_shape shape);
/* A handle to a few items, whose references it takes over. */
tn_tensor *tn_pool_collection(tn_pool *pool, tn_resource_role role, const tn_tensor *const *items,
                              int count);
/* New items are NULL. */
tn_status tn_resource_resize(tn_pool *pool, tn_resource *resource, int64_t count);
/* Takes over the reference to `item`, even if it fails because the item breaks the promise. */
tn_status tn_resource_put(tn_job *job, tn_resource *resource, int64_t position,
                          const tn_tensor *item);

/* What is behind the handle or the ref; NULL if that is no variable. */
tn_resource *tn_variable_of(const tn_tensor *tensor);
/* Fails if it has none yet. */
tn_status tn_variable_value(const tn_resource *variable, const tn_tensor **value);
/* An op that does not ask for a ref gets what the variable holds at the moment that it runs.
 * `values` may be `inputs`; `*followed` is set if they differ. */
tn_status tn_follow_refs(const tn_node *node, const tn_tensor *const *inputs,
                         const tn_tensor **values, bool *followed);
/* Gives each variable of the runtime the value that it started with. */
void tn_reset_variables(tn_runtime *runtime);

#endif
