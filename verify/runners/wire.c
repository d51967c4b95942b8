#include "verify/runners/wire.h"

#include "kernels/resource.h"

_Static_assert((int)TN_WIRE_MAP == TN_MAP && (int)TN_WIRE_SEQUENCE == TN_SEQUENCE &&
                   (int)TN_WIRE_OPTIONAL == TN_OPTIONAL,
               "a value starts with its structure");

static tn_status send_tensor(tn_arena *scratch, FILE *file, tn_format_id format,
                             const tn_tensor *tensor)
{
    int code = tn_dtype_code(format, tensor->dtype);
    if (!code || tn_dtype_in(tensor->dtype, TN_HANDLES))
        return tn_fail(TN_UNSUPPORTED, "the runtime cannot be fed %s",
                       tn_dtype_label(tensor->dtype));
    tn_send_word(file, (uint64_t)code);
    tn_send_word(file, (uint64_t)tensor->shape.rank);
    for (int i = 0; i < tensor->shape.rank; i++)
        tn_send_word(file, (uint64_t)tensor->shape.dims[i]);
    if (tn_dtype_info(tensor->dtype)->packed_bits) {
        tn_bytes packed = tn_tensor_packed(scratch, tensor);
        tn_send_blob(file, packed.data, packed.size);
    } else if (tensor->dtype != TN_STRING) {
        tn_send_blob(file, tn_tensor_unaligned(tensor), (size_t)tn_tensor_bytes(tensor));
    } else {
        const tn_string *strings = tn_tensor_data(tensor);
        for (int64_t i = 0; i < tensor->count; i++)
            tn_send_blob(file, strings[i].data, strings[i].size);
    }
    return TN_OK;
}

tn_status tn_send_value(tn_arena *scratch, FILE *file, tn_format_id format, const tn_tensor *value)
{
    tn_send_word(file, tn_tensor_structure(value));
    if (!tn_tensor_structure(value))
        return send_tensor(scratch, file, format, value);
    tn_send_word(file, (uint64_t)tn_collection_count(value));
    for (int64_t i = 0; i < tn_collection_count(value); i++)
        TN_TRY(tn_send_value(scratch, file, format, tn_collection_item(value, i)));
    return TN_OK;
}

static tn_status unreadable(void)
{
    return tn_fail(TN_UNSUPPORTED, "the runtime gave a result that tenon cannot read");
}

static tn_status receive_tensor(tn_pool *pool, tn_wire_reader *reader, tn_format_id format,
                                const tn_tensor **value)
{
    tn_dtype dtype = tn_without_ref(tn_dtype_from_code(format, (int64_t)tn_receive_word(reader)));
    uint64_t rank = tn_receive_word(reader);
    tn_shape shape = {(int)rank, tn_receive_words(reader, rank)};
    int64_t count;
    if (!dtype || tn_dtype_in(dtype, TN_HANDLES) || rank > TN_MAX_RANK || reader->is_overrun ||
        tn_count_elements(dtype, shape, &count) != TN_OK)
        return unreadable();
    tn_blob bytes = dtype == TN_STRING ? (tn_blob){0} : tn_receive_blob(reader);
    if (dtype == TN_STRING ? (size_t)count > reader->left
                           : bytes.size != (size_t)tn_packed_bytes(dtype, count))
        return unreadable();

    tn_tensor *tensor = tn_pool_tensor(pool, dtype, shape);
    *value = tensor;
    for (int64_t i = 0; dtype == TN_STRING && i < count; i++) {
        tn_blob string = tn_receive_blob(reader);
        ((tn_string *)tensor->data)[i] = tn_pool_string(pool, string.data, string.size);
    }
    tn_tensor stored = {dtype, shape, count,
                        .stored = {bytes.data, count, tn_dtype_info(dtype)->packed_bits > 0}};
    if (dtype == TN_BOOL) /* Any byte may stand for true. */
        tn_convert(TN_BOOL, tensor->data, TN_UINT8, bytes.data, count);
    else if (dtype != TN_STRING)
        tn_tensor_read(&stored, 0, count, tensor->data);
    return TN_OK;
}

/* A collection holds only those of a structure that is listed before its own. */
static tn_status receive_below(uint64_t outer, tn_pool *pool, tn_wire_reader *reader,
                               tn_format_id format, const tn_tensor **value)
{
    uint64_t structure = tn_receive_word(reader);
    if (structure == TN_WIRE_TENSOR)
        return receive_tensor(pool, reader, format, value);
    uint64_t count = tn_receive_word(reader);
    if (structure >= outer || count > reader->left)
        return unreadable();
    *value = tn_pool_collection(pool, (tn_resource_role)structure, NULL, 0);
    tn_resource *collection = tn_resource_of(*value);
    TN_TRY(tn_resource_resize(pool, collection, (int64_t)count));
    for (uint64_t i = 0; i < count; i++)
        TN_TRY(receive_below(structure, pool, reader, format, &collection->items[i]));
    return tn_check_collection(*value) == TN_OK ? TN_OK : unreadable();
}

tn_status tn_receive_value(tn_pool *pool, tn_wire_reader *reader, tn_format_id format,
                           const tn_tensor **value)
{
    *value = NULL;
    tn_status status = receive_below(TN_WIRE_OPTIONAL + 1, pool, reader, format, value);
    if (status != TN_OK) {
        tn_release(*value);
        *value = NULL;
    }
    return status;
}
