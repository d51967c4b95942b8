#include "graph/sparse.h"

#include "proto/onnx/onnx.h"

/* From [count, rank] coordinates, in place. */
static tn_status linearise(int64_t *indices, int64_t count, tn_shape shape)
{
    const int64_t *coordinate = indices;
    for (int64_t i = 0; i < count; i++) {
        int64_t index = 0;
        for (int axis = 0; axis < shape.rank; axis++, coordinate++) {
            if (*coordinate < 0 || *coordinate >= shape.dims[axis])
                return tn_fail(TN_INVALID,
                               "a sparse tensor has a value at %" PRId64
                               " on axis %d, whose size is %" PRId64,
                               *coordinate, axis, shape.dims[axis]);
            index = index * shape.dims[axis] + *coordinate;
        }
        indices[i] = index;
    }
    return TN_OK;
}

/* ONNX Runtime writes them in the smallest integer type that serves. */
static tn_status read_indices(tn_arena *arena, const tn_tensor *given, int64_t count,
                              tn_shape shape, int64_t **indices)
{
    bool is_linear = given && tn_shape_equal(given->shape, TN_SHAPE_OF(count));
    bool has_coordinates =
        given && shape.rank > 0 && tn_shape_equal(given->shape, TN_SHAPE_OF(count, shape.rank));
    if (!(is_linear || has_coordinates) || !tn_dtype_in(given->dtype, TN_INTEGERS))
        return tn_fail(TN_INVALID, "a sparse tensor needs indices for its %" PRId64 " values",
                       count);
    *indices = tn_tensor_converted(arena, given, TN_INT64);
    return is_linear ? TN_OK : linearise(*indices, count, shape);
}

tn_status tn_onnx_read_sparse(tn_arena *arena, const TnOnnx__SparseTensor *message,
                              const tn_tensor **tensor)
{
    if (!message || !message->values)
        return tn_fail(TN_INVALID, "a sparse tensor has no values");
    const tn_tensor *values, *places = NULL;
    TN_TRY(tn_check_rank(message->n_dims));
    TN_TRY(tn_onnx_read_tensor(arena, message->values, &values));
    TN_TRY(message->indices ? tn_onnx_read_tensor(arena, message->indices, &places) : TN_OK);
    tn_shape shape = {(int)message->n_dims, message->dims};
    *tensor = NULL;
    if (!values || tn_count_elements(values->dtype, shape, &(int64_t){0}) != TN_OK)
        return TN_OK;
    if (values->is_absent || (places && places->is_absent)) {
        tn_tensor *absent = tn_tensor_header(arena, values->dtype, shape);
        absent->is_absent = true;
        *tensor = absent;
        return TN_OK;
    }

    int64_t *indices = NULL;
    if (values->count > 0)
        TN_TRY(read_indices(arena, places, values->count, shape, &indices));
    return tn_tensor_sparse(arena, shape, values, indices, tensor);
}

TnOnnx__SparseTensor *tn_onnx_write_sparse(tn_serialiser *serialiser, const tn_tensor *tensor)
{
    const tn_sparse *sparse = tensor->sparse;
    tn_tensor *indices =
        tn_tensor_header(serialiser->arena, TN_INT64, TN_SHAPE_OF(sparse->values->count));
    indices->stored.elements = sparse->indices;
    indices->stored.count = indices->count;

    TnOnnx__SparseTensor *message = TN_MESSAGE(serialiser->arena, tn_onnx__sparse_tensor, NULL);
    message->values = tn_onnx_write_tensor(serialiser, sparse->values);
    message->indices = tn_onnx_write_tensor(serialiser, indices);
    message->dims = (int64_t *)tensor->shape.dims;
    message->n_dims = (size_t)tensor->shape.rank;
    return message;
}
