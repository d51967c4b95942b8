#include "graph/handle.h"

#include <stdlib.h>

#include "graph/dim.h"

tn_structure tn_tensor_structure(const tn_tensor *tensor)
{
    tn_resource_role role = tensor->resource ? tensor->resource->role : TN_RESOURCE_NONE;
    return tensor->dtype == TN_VARIANT && role <= TN_RESOURCE_OPTIONAL ? (tn_structure)role
                                                                       : TN_NO_COLLECTION;
}

int64_t tn_collection_count(const tn_tensor *collection)
{
    return tn_tensor_structure(collection) ? collection->resource->count : 0;
}

const tn_tensor *tn_collection_item(const tn_tensor *collection, int64_t index)
{
    return index >= 0 && index < tn_collection_count(collection)
               ? collection->resource->items[index]
               : NULL;
}

tn_tensor *tn_collection_new(tn_arena *arena, tn_structure structure, const tn_tensor *const *items,
                             int64_t count)
{
    tn_tensor *handle = tn_tensor_header(arena, TN_VARIANT, tn_scalar_shape());
    tn_resource resource = {(tn_resource_role)structure, count, -1,
                            .items = TN_DUP(arena, const tn_tensor *, items, count),
                            .promised = tn_unknown_shape()};
    if (structure == TN_SEQUENCE && count > 0)
        resource.dtype = items[0]->dtype;
    for (int64_t i = 0; i < count; i++)
        ((tn_tensor *)items[i])->lasting = false; /* Nothing that kernels keep may outlive it. */
    handle->resource = TN_DUP(arena, tn_resource, &resource, 1);
    return handle;
}

/* Structures nest in one order only, which bounds the recursion here and in all that walk data. */
bool tn_is_data(const tn_tensor *tensor)
{
    tn_structure structure = tn_tensor_structure(tensor);
    for (int64_t i = 0; i < tn_collection_count(tensor); i++) {
        const tn_tensor *item = tn_collection_item(tensor, i);
        if (!item || tn_tensor_structure(item) >= structure || !tn_is_data(item))
            return false;
    }
    return structure || !tn_dtype_in(tensor->dtype, TN_HANDLES);
}

static bool is_map_of(const tn_tensor *keys, const tn_tensor *values)
{
    return (keys->dtype == TN_INT64 || keys->dtype == TN_STRING) && keys->shape.rank == 1 &&
           values->shape.rank == 1 && keys->count == values->count;
}

tn_status tn_check_collection(const tn_tensor *collection)
{
    tn_structure structure = tn_tensor_structure(collection);
    if (!structure || !tn_is_data(collection))
        return tn_fail(TN_INVALID, "no such collection can hold these items");
    const tn_tensor *const *items = collection->resource->items;
    int64_t count = collection->resource->count;
    if (structure == TN_MAP && (count != 2 || !is_map_of(items[0], items[1])))
        return tn_fail(TN_INVALID,
                       "a map is a vector of int64 or string keys, and one of as many values");
    if (structure == TN_OPTIONAL && count > 1)
        return tn_fail(TN_INVALID, "an optional holds one item or none");
    for (int64_t i = 1; i < count && structure == TN_SEQUENCE; i++)
        if (items[i]->dtype != items[0]->dtype)
            return tn_fail(TN_INVALID, "a sequence cannot hold both %s and %s",
                           tn_dtype_label(items[0]->dtype), tn_dtype_label(items[i]->dtype));
    return TN_OK;
}

const tn_tensor *tn_present_value(const tn_tensor *tensor)
{
    return tensor && tn_tensor_structure(tensor) == TN_OPTIONAL ? tn_collection_item(tensor, 0)
                                                                : tensor;
}

const char *tn_data_text(tn_arena *arena, const tn_tensor *tensor)
{
    tensor = tn_present_value(tensor);
    if (!tensor)
        return "nothing";
    if (!tn_tensor_structure(tensor) || !tn_is_data(tensor))
        return tn_type_text(arena, tensor->dtype, tensor->shape);
    const tn_tensor *first = tn_collection_item(tensor, 0);
    if (tn_tensor_structure(tensor) == TN_MAP)
        return tn_format(arena, "a map from %s to %s", tn_data_text(arena, first),
                         tn_data_text(arena, tn_collection_item(tensor, 1)));
    return first ? tn_format(arena, "a sequence of %" PRId64 ", from %s on",
                             tn_collection_count(tensor), tn_data_text(arena, first))
                 : "an empty sequence";
}

static int by_key(const void *first, const void *second, void *keys)
{
    int64_t i = *(const int64_t *)first, j = *(const int64_t *)second;
    if (tn_tensor_dtype(keys) != TN_STRING) {
        int64_t a = tn_tensor_integer(keys, i), b = tn_tensor_integer(keys, j);
        return (a > b) - (a < b);
    }
    tn_string a, b;
    tn_tensor_read(keys, i, 1, &a);
    tn_tensor_read(keys, j, 1, &b);
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

int64_t *tn_key_order(tn_arena *arena, const tn_tensor *keys)
{
    int64_t *order = TN_ARRAY(arena, int64_t, keys->count);
    for (int64_t i = 0; i < keys->count; i++)
        order[i] = i;
    qsort_r(order, (size_t)keys->count, sizeof *order, by_key, (void *)keys);
    return order;
}

void tn_bring_data_in(const tn_tensor *data)
{
    tn_tensor_data(data);
    for (int64_t i = 0; i < tn_collection_count(data); i++)
        tn_bring_data_in(tn_collection_item(data, i));
}
