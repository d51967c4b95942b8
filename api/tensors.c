/* Tensors that belong to the caller, and their files. */
#include "api/context.h"
#include "graph/handle.h"
#include "proto/proto.h"

static tn_status create(tn_context *context, tn_dtype dtype, tn_shape shape, const void *elements,
                        bool borrows, tn_tensor **tensor)
{
    if (dtype == TN_UNTYPED || dtype >= TN_DTYPE_COUNT || tn_dtype_in(dtype, TN_HANDLES))
        return tn_fail(TN_INVALID, "a tensor cannot be made of %s", tn_dtype_label(dtype));
    TN_TRY(tn_count_elements(dtype, shape, &(int64_t){0}));
    tn_arena *arena = tn_arena_new(context->arena);
    tn_tensor *given = tn_tensor_header(arena, dtype, shape);
    given->data = (void *)elements;
    *tensor = borrows && elements ? given : tn_tensor_copy(arena, given);
    return TN_OK;
}

tn_status tn_tensor_create(tn_context *context, tn_dtype dtype, tn_shape shape,
                           const void *elements, tn_tensor **tensor)
{
    TN_GUARDED(create(context, dtype, shape, elements, false, tensor));
}

tn_status tn_tensor_borrow(tn_context *context, tn_dtype dtype, tn_shape shape,
                           const void *elements, tn_tensor **tensor)
{
    TN_GUARDED(create(context, dtype, shape, elements, true, tensor));
}

static const tn_tensor *copied(tn_arena *arena, const tn_tensor *data)
{
    if (!tn_tensor_structure(data))
        return tn_tensor_copy(arena, data);
    int64_t count = tn_collection_count(data);
    const tn_tensor **items = TN_ARRAY(arena, const tn_tensor *, count);
    for (int64_t i = 0; i < count; i++)
        items[i] = copied(arena, tn_collection_item(data, i));
    return tn_collection_new(arena, tn_tensor_structure(data), items, count);
}

static tn_status collect(tn_context *context, tn_resource given, tn_tensor **collection)
{
    tn_tensor handle = {TN_VARIANT, .resource = &given};
    TN_TRY(tn_check_collection(&handle));
    *collection = (tn_tensor *)copied(tn_arena_new(context->arena), &handle);
    return TN_OK;
}

tn_status tn_collection_create(tn_context *context, tn_structure structure,
                               const tn_tensor *const *items, int64_t count, tn_tensor **collection)
{
    tn_resource given = {(tn_resource_role)structure, tn_max(count, 0),
                         .items = (const tn_tensor **)items};
    TN_GUARDED(collect(context, given, collection));
}

void tn_tensor_free(tn_tensor *tensor)
{
    if (tensor)
        tn_arena_free(tensor->arena);
}

static tn_status read_arrays(tn_arena *arena, const char *path, tn_named_arrays *read)
{
    TN_TRY(tn_read_arrays(arena, path, read, &(bool){false}));
    for (int i = 0; i < read->count; i++) /* So that the caller's tn_tensor_data cannot fail. */
        tn_tensor_data(read->at[i].tensor);
    return TN_OK;
}

static tn_status try_read_arrays(tn_arena *arena, const char *path, tn_named_arrays *read)
{
    TN_GUARDED(read_arrays(arena, path, read));
}

static tn_status load(tn_context *context, const char *path, const tn_named_tensor **arrays,
                      int *count)
{
    tn_arena *arena = tn_arena_new(context->arena);
    tn_named_arrays read = {0};
    tn_status status = try_read_arrays(arena, path, &read);
    if (status != TN_OK)
        tn_arena_free(arena);
    TN_TRY_AT(status, "%s", path);
    *arrays = read.at;
    *count = read.count;
    return TN_OK;
}

tn_status tn_arrays_load(tn_context *context, const char *path, const tn_named_tensor **arrays,
                         int *count)
{
    TN_GUARDED(load(context, path, arrays, count));
}

static tn_status save(tn_context *context, const char *path, const tn_named_tensor *arrays,
                      int count)
{
    TN_TRY(tn_check_file_name(path, TN_ARRAYS));
    if (!tn_is_array_file(context->arena, path))
        TN_TRY(tn_spare_inputs(context, path));
    TN_TRY_AT(tn_write_arrays(context->arena, path, arrays, count), "%s", path);
    return TN_OK;
}

tn_status tn_arrays_save(tn_context *context, const char *path, const tn_named_tensor *arrays,
                         int count)
{
    TN_GUARDED(save(context, path, arrays, count));
}
