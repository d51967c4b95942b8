#include "graph/narrow.h"
#include "proto/onnx/onnx.h"

/* Where a tensor lists its elements, unless it has them as bytes. */
static const char *const list_of[TN_DTYPE_COUNT] = {
    [TN_BOOL] = "int32_data",     [TN_INT8] = "int32_data",      [TN_INT16] = "int32_data",
    [TN_INT32] = "int32_data",    [TN_INT64] = "int64_data",     [TN_UINT8] = "int32_data",
    [TN_UINT16] = "int32_data",   [TN_UINT32] = "uint64_data",   [TN_UINT64] = "uint64_data",
    [TN_FLOAT16] = "int32_data",  [TN_BFLOAT16] = "int32_data",  [TN_FLOAT32] = "float_data",
    [TN_FLOAT64] = "double_data", [TN_COMPLEX64] = "float_data", [TN_COMPLEX128] = "double_data",
    [TN_STRING] = "string_data",
};

/* Each item is a byte of raw data, but an element of six bits has an item to itself. */
static tn_status load_narrow_list(tn_tensor *tensor, const TnOnnx__Tensor *message)
{
    size_t count = message->n_int32_data;
    uint8_t *bytes = tn_alloc_data(tensor->arena, count);
    tn_convert(TN_UINT8, bytes, TN_INT32, message->int32_data, (int64_t)count);
    if (8 % tn_dtype_bits(tensor->dtype) != 0 && count == (size_t)tensor->count) {
        tn_pack_narrow(tensor->dtype, bytes, bytes, tensor->count);
        count = (size_t)tn_packed_bytes(tensor->dtype, tensor->count);
    }
    return tn_load_bytes(tensor, bytes, count);
}

tn_status tn_onnx_read_tensor(tn_arena *arena, const TnOnnx__Tensor *message,
                              const tn_tensor **tensor)
{
    tn_dtype dtype = tn_dtype_from_code(TN_ONNX, message->data_type);
    *tensor = NULL;
    if (!dtype || message->segment)
        return TN_OK;

    tn_tensor *made;
    TN_TRY(tn_check_rank(message->n_dims));
    TN_TRY(tn_checked_tensor(arena, dtype, (tn_shape){(int)message->n_dims, message->dims}, &made));
    *tensor = made;
    made->is_absent =
        message->data_location == TN_ONNX__LOCATION__EXTERNAL && !message->has_raw_data;
    if (made->is_absent)
        return TN_OK;
    if (message->raw_data.len && dtype != TN_STRING)
        return tn_load_bytes(made, message->raw_data.data, message->raw_data.len);
    if (tn_dtype_in(dtype, TN_NARROW))
        return load_narrow_list(made, message);
    int64_t count = tn_load_elements(made, &message->base, list_of[dtype]);
    if (count != made->count)
        return tn_fail(TN_INVALID,
                       "a tensor of type %s needs %" PRId64 " elements, but has %" PRId64,
                       tn_type_text(arena, dtype, made->shape), made->count, count);
    return TN_OK;
}

TnOnnx__Tensor *tn_onnx_write_tensor(tn_serialiser *serialiser, const tn_tensor *tensor)
{
    TnOnnx__Tensor *message = TN_MESSAGE(serialiser->arena, tn_onnx__tensor, NULL);
    TN_SET(message, data_type, tn_dtype_code(TN_ONNX, tensor->dtype));
    message->dims = (int64_t *)tensor->shape.dims;
    message->n_dims = (size_t)tensor->shape.rank;
    if (tensor->dtype == TN_STRING)
        tn_store_elements(serialiser->arena, &message->base, list_of[TN_STRING], tensor,
                          tensor->count);
    else if (tensor->count > 0)
        TN_SET(message, raw_data, tn_defer_bytes(serialiser, tensor));
    return message;
}
