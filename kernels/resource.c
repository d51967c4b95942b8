#include "kernels/resource.h"

tn_tensor *tn_handle_new(tn_pool *pool, tn_dtype dtype, tn_shape shape, tn_resource_role role)
{
    tn_tensor *handle = tn_pool_tensor(pool, dtype, shape);
    memset(handle->data, 0, (size_t)tn_tensor_bytes(handle));
    tn_pool_attach(handle, role);
    return handle;
}

void tn_resource_declare(tn_resource *resource, tn_dtype dtype, tn_shape shape)
{
    tn_copy(resource->dims, shape.dims, (size_t)tn_max(shape.rank, 0) * sizeof *resource->dims);
    resource->dtype = dtype;
    resource->promised = (tn_shape){shape.rank, resource->dims};
}

static void make_room(tn_pool *pool, tn_resource *resource, int64_t count)
{
    if (resource->storage && resource->storage->count >= count)
        return;
    tn_tensor *larger =
        tn_pool_tensor(pool, TN_VARIANT, TN_SHAPE_OF(tn_max(count, 2 * resource->count)));
    tn_copy(larger->data, (const void *)resource->items,
            (size_t)resource->count * tn_dtype_size(TN_VARIANT));
    tn_release(resource->storage);
    resource->storage = larger;
    resource->items = (const tn_tensor **)larger->data;
}

tn_tensor *tn_pool_collection(tn_pool *pool, tn_resource_role role, const tn_tensor *const *items,
                              int count)
{
    tn_tensor *handle = tn_handle_new(pool, TN_VARIANT, tn_scalar_shape(), role);
    make_room(pool, handle->resource, count);
    if (role == TN_RESOURCE_LIST && count > 0)
        handle->resource->dtype = items[0]->dtype;
    while (handle->resource->count < count)
        handle->resource->items[handle->resource->count++] = *items++;
    return handle;
}

tn_status tn_resource_resize(tn_pool *pool, tn_resource *resource, int64_t count)
{
    int64_t most = resource->limit < 0 ? TN_LONGEST_LIST : tn_min(resource->limit, TN_LONGEST_LIST);
    if (count < 0 || count > most)
        return tn_fail(TN_INVALID, "the list would have %" PRId64 " items, and may have %" PRId64,
                       count, most);
    make_room(pool, resource, count);
    while (resource->count < count)
        resource->items[resource->count++] = NULL;
    while (resource->count > count)
        tn_release(resource->items[--resource->count]);
    return TN_OK;
}

tn_status tn_resource_put(tn_job *job, tn_resource *resource, int64_t position,
                          const tn_tensor *item)
{
    bool fits = (!resource->dtype || item->dtype == resource->dtype) &&
                !tn_shape_differs(item->shape, resource->promised);
    tn_status status = TN_OK;
    if (!fits)
        status = tn_fail(TN_INVALID, "the %s holds %s, not %s",
                         resource->role == TN_RESOURCE_VARIABLE ? "variable" : "list",
                         tn_type_text(job->call->arena, resource->dtype, resource->promised),
                         tn_type_text(job->call->arena, item->dtype, item->shape));
    tn_release(fits ? resource->items[position] : item);
    if (fits)
        resource->items[position] = item;
    if (fits && resource->role == TN_RESOURCE_LIST)
        resource->dtype = item->dtype; /* One that was fed empty had none. */
    return status;
}

tn_resource *tn_variable_of(const tn_tensor *tensor)
{
    tn_resource *resource = tn_resource_of(tensor);
    if (resource && resource->role == TN_RESOURCE_REF)
        return tn_resource_of(resource->items[0]);
    return resource && resource->role == TN_RESOURCE_VARIABLE ? resource : NULL;
}

tn_status tn_variable_value(const tn_resource *variable, const tn_tensor **value)
{
    *value = variable->items[0];
    return *value ? TN_OK
                  : tn_fail(TN_INVALID,
                            "the variable '%s' has no value: nothing has assigned one, and only a "
                            "SavedModel, or a .meta beside its checkpoint, brings them along",
                            variable->name);
}

void tn_reset_variables(tn_runtime *runtime)
{
    for (int i = 0; i < runtime->variables.count; i++) {
        tn_resource *variable = tn_resource_of(runtime->variables.at[i]);
        tn_release(variable->items[0]);
        variable->items[0] = variable->initial;
    }
}
