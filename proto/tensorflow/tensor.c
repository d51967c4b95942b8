/* Shapes and tensors. */
#include "proto/tensorflow/graphdef.h"

/* Where a tensor lists its elements, unless it has them as bytes. */
static const char *const list_of[TN_DTYPE_COUNT] = {
    [TN_BOOL] = "bool_val",      [TN_INT8] = "int_val",           [TN_INT16] = "int_val",
    [TN_INT32] = "int_val",      [TN_INT64] = "int64_val",        [TN_UINT8] = "int_val",
    [TN_UINT16] = "int_val",     [TN_UINT32] = "uint32_val",      [TN_UINT64] = "uint64_val",
    [TN_FLOAT16] = "half_val",   [TN_BFLOAT16] = "half_val",      [TN_FLOAT32] = "float_val",
    [TN_FLOAT64] = "double_val", [TN_COMPLEX64] = "scomplex_val", [TN_COMPLEX128] = "dcomplex_val",
    [TN_STRING] = "string_val",  [TN_QINT8] = "int_val",          [TN_QUINT8] = "int_val",
    [TN_QINT16] = "int_val",     [TN_QUINT16] = "int_val",        [TN_QINT32] = "int_val",
};

tn_status tn_tf_read_shape(tn_arena *arena, const TnTf__Shape *message, tn_shape *shape)
{
    int64_t sizes[TN_MAX_RANK];
    size_t rank = message ? message->n_dim : 0;
    TN_TRY(tn_check_rank(rank));
    for (size_t i = 0; i < rank; i++)
        sizes[i] = message->dim[i]->size;
    bool unknown = message && message->unknown_rank;
    *shape = unknown ? tn_unknown_shape() : tn_shape_from_sizes(arena, (int)rank, sizes);
    return TN_OK;
}

TnTf__Shape *tn_tf_write_shape(tn_arena *arena, tn_shape shape)
{
    TnTf__Shape *message = TN_MESSAGE(arena, tn_tf__shape, NULL);
    if (shape.rank < 0)
        TN_SET(message, unknown_rank, true);
    for (int i = 0; i < shape.rank; i++) {
        TnTf__Dim *dim = TN_MESSAGE(arena, tn_tf__dim, NULL);
        TN_SET(dim, size, tn_dim_is_number(shape.dims[i]) ? shape.dims[i] : -1);
        TN_APPEND(arena, message, dim, dim);
    }
    return message;
}

tn_status tn_tf_read_tensor(tn_arena *arena, const TnTf__Tensor *message, const tn_tensor **tensor)
{
    tn_dtype dtype = tn_without_ref(tn_dtype_from_code(TN_TENSORFLOW, message->dtype));
    ProtobufCBinaryData content = message->tensor_content;
    *tensor = NULL;
    if (!list_of[dtype] || (dtype == TN_STRING && content.len))
        return TN_OK;

    tn_shape shape;
    tn_tensor *made;
    TN_TRY(tn_tf_read_shape(arena, message->tensor_shape, &shape));
    TN_TRY(tn_checked_tensor(arena, dtype, shape, &made));
    *tensor = made;
    if (content.len && made->count)
        return tn_load_bytes(made, content.data, content.len);
    tn_load_elements(made, &message->base, list_of[dtype]);
    return TN_OK;
}

TnTf__Tensor *tn_tf_write_tensor(tn_serialiser *serialiser, const tn_tensor *tensor)
{
    TnTf__Tensor *message = TN_MESSAGE(serialiser->arena, tn_tf__tensor, NULL);
    TN_SET(message, dtype, tn_dtype_code(TN_TENSORFLOW, tensor->dtype));
    message->tensor_shape = tn_tf_write_shape(serialiser->arena, tensor->shape);
    if (!list_of[tensor->dtype] || tensor->count == 0)
        return message;

    int64_t distinct = tn_tensor_stored_bytes(tensor) / tn_dtype_info(tensor->dtype)->size;
    if (distinct < tensor->count || tensor->count == 1 || tensor->dtype == TN_STRING)
        tn_store_elements(serialiser->arena, &message->base, list_of[tensor->dtype], tensor,
                          distinct);
    else
        TN_SET(message, tensor_content, tn_defer_bytes(serialiser, tensor));
    return message;
}
