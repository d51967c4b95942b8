/* The elements of tensors, between messages and memory. */
#include "proto/common.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "weights are used as the files have them");

tn_status tn_checked_tensor(tn_arena *arena, tn_dtype dtype, tn_shape shape, tn_tensor **tensor)
{
    int64_t count;
    TN_TRY(tn_count_elements(dtype, shape, &count));
    *tensor = tn_tensor_header(arena, dtype, shape);
    return TN_OK;
}

/* A file may hold any byte for true, and a C bool must be 1. */
static const void *as_bools(tn_arena *arena, const uint8_t *bytes, size_t size)
{
    uint8_t bits = 0;
    for (size_t i = 0; i < size; i++)
        bits |= bytes[i];
    if (bits <= 1)
        return bytes;
    void *bools = tn_alloc_data(arena, size);
    tn_convert(TN_BOOL, bools, TN_UINT8, bytes, (int64_t)size);
    return bools;
}

tn_status tn_load_bytes(tn_tensor *tensor, const void *bytes, size_t size)
{
    int64_t needed = tn_packed_bytes(tensor->dtype, tensor->count);
    if (size != (size_t)needed)
        return tn_fail(TN_INVALID, "a tensor of type %s needs %" PRId64 " bytes, but has %zu",
                       tn_type_text(tensor->arena, tensor->dtype, tensor->shape), needed, size);
    tensor->stored.elements =
        tensor->dtype == TN_BOOL ? as_bools(tensor->arena, bytes, size) : bytes;
    tensor->stored.count = tensor->count;
    tensor->stored.is_packed = tn_dtype_info(tensor->dtype)->packed_bits > 0;
    return TN_OK;
}

tn_string *tn_load_strings(tn_arena *arena, const ProtobufCBinaryData *items, size_t count)
{
    tn_string *strings = TN_ARRAY(arena, tn_string, count);
    for (size_t i = 0; i < count; i++)
        strings[i] = (tn_string){tn_strndup(arena, items[i].data, items[i].len), items[i].len};
    return strings;
}

ProtobufCBinaryData *tn_store_strings(tn_arena *arena, const tn_string *strings, size_t count)
{
    ProtobufCBinaryData *items = TN_ARRAY(arena, ProtobufCBinaryData, count);
    for (size_t i = 0; i < count; i++)
        items[i] = (ProtobufCBinaryData){strings[i].size, (uint8_t *)strings[i].data};
    return items;
}

/* In a field of integers, a 16-bit float is its bit pattern. */
static tn_dtype as_integer(tn_dtype dtype)
{
    return tn_dtype_in(dtype, TN_FLOATS) ? TN_UINT16 : dtype;
}

static tn_dtype integer_of_size(size_t size)
{
    return size == sizeof(int32_t) ? TN_INT32 : TN_INT64;
}

int64_t tn_load_elements(tn_tensor *tensor, const tn_message *message, const char *field)
{
    tn_items items = tn_field_items(message, tn_field_named(message, field));
    size_t size = tn_dtype_size(tensor->dtype);
    int64_t count = (int64_t)(size > items.size ? items.count * items.size / size : items.count);
    int64_t used = tn_min(count, tensor->count);
    void *elements = items.at;
    if (tensor->dtype == TN_STRING) {
        elements = tn_load_strings(tensor->arena, items.at, (size_t)used);
    } else if (size < items.size) {
        elements = tn_alloc(tensor->arena, (size_t)used, size);
        tn_convert(as_integer(tensor->dtype), elements, integer_of_size(items.size), items.at,
                   used);
    }
    tensor->stored.elements = used ? elements : NULL;
    tensor->stored.count = used;
    return count;
}

void tn_store_elements(tn_arena *arena, tn_message *message, const char *field,
                       const tn_tensor *tensor, int64_t count)
{
    const tn_proto_field *list = tn_field_named(message, field);
    size_t size = tn_dtype_size(tensor->dtype), item_size = tn_field_item_size(list);
    void *elements = tn_alloc(arena, (size_t)count, size), *items = elements;
    tn_tensor_read(tensor, 0, count, elements);
    if (tensor->dtype == TN_STRING) {
        items = tn_store_strings(arena, elements, (size_t)count);
    } else if (size < item_size) {
        items = tn_alloc(arena, (size_t)count, item_size);
        tn_convert(integer_of_size(item_size), items, as_integer(tensor->dtype), elements, count);
    }
    tn_field_set(message, list, items, (size_t)count * (size > item_size ? size / item_size : 1));
}
