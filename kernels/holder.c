#include "kernels/holder.h"

tn_tensor *tn_handle_new(tn_pool *pool, tn_dtype dtype, tn_shape shape, tn_holder_role role)
{
    tn_tensor *handle = tn_pool_tensor(pool, dtype, shape);
    memset(handle->data, 0, (size_t)tn_tensor_bytes(handle));
    tn_pool_attach(handle, role);
    return handle;
}

void tn_holder_promise(tn_holder *holder, tn_dtype dtype, tn_shape shape)
{
    tn_copy(holder->dims, shape.dims, (size_t)tn_max(shape.rank, 0) * sizeof *holder->dims);
    holder->dtype = dtype;
    holder->promised = (tn_shape){shape.rank, holder->dims};
}

static void make_room(tn_pool *pool, tn_holder *holder, int64_t count)
{
    if (holder->storage && holder->storage->count >= count)
        return;
    tn_tensor *larger =
        tn_pool_tensor(pool, TN_VARIANT, TN_SHAPE_OF(tn_max(count, 2 * holder->count)));
    tn_copy(larger->data, (const void *)holder->items,
            (size_t)holder->count * tn_dtype_size(TN_VARIANT));
    tn_release(holder->storage);
    holder->storage = larger;
    holder->items = (const tn_tensor **)larger->data;
}

tn_status tn_holder_resize(tn_pool *pool, tn_holder *holder, int64_t count)
{
    int64_t most = holder->limit < 0 ? TN_LONGEST_LIST : tn_min(holder->limit, TN_LONGEST_LIST);
    if (count < 0 || count > most)
        return tn_fail(TN_INVALID, "the list would have %" PRId64 " items, and may have %" PRId64,
                       count, most);
    make_room(pool, holder, count);
    while (holder->count < count)
        holder->items[holder->count++] = NULL;
    while (holder->count > count)
        tn_release(holder->items[--holder->count]);
    return TN_OK;
}

tn_status tn_holder_put(tn_job *job, tn_holder *holder, int64_t position, const tn_tensor *item)
{
    bool fits = (!holder->dtype || item->dtype == holder->dtype) &&
                !tn_shape_differs(item->shape, holder->promised);
    tn_status status = TN_OK;
    if (!fits)
        status = tn_fail(TN_INVALID, "the %s holds %s, not %s",
                         holder->role == TN_HOLDS_VARIABLE ? "variable" : "list",
                         tn_type_text(job->call->arena, holder->dtype, holder->promised),
                         tn_type_text(job->call->arena, item->dtype, item->shape));
    tn_release(fits ? holder->items[position] : item);
    if (fits)
        holder->items[position] = item;
    return status;
}

tn_holder *tn_variable_of(const tn_tensor *tensor)
{
    tn_holder *holder = tn_holder_of(tensor);
    if (holder && holder->role == TN_HOLDS_REF)
        return tn_holder_of(holder->items[0]);
    return holder && holder->role == TN_HOLDS_VARIABLE ? holder : NULL;
}

tn_status tn_variable_value(const tn_holder *variable, const tn_tensor **value)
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
        tn_holder *variable = tn_holder_of(runtime->variables.at[i]);
        tn_release(variable->items[0]);
        variable->items[0] = variable->initial;
    }
}
