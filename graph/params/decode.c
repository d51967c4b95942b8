#include "graph/params/decode.h"

tn_status tn_decode_coefficients(tn_call *call)
{
    *TN_PARAMS(call, tn_unary_params) = (tn_unary_params){.alpha = tn_float(call->node, "alpha"),
                                                          .beta = tn_float(call->node, "beta")};
    return TN_OK;
}

tn_status tn_decode_running_sum(tn_call *call)
{
    *TN_PARAMS(call, tn_cumulate_params) =
        (tn_cumulate_params){TN_REDUCE_SUM, tn_operand_scalar(call, 1),
                             tn_int(call->node, "exclusive"), tn_int(call->node, "reverse")};
    return TN_OK;
}

tn_status tn_decode_sizes(tn_call *call)
{
    TN_PARAMS(call, tn_sizes_params)->sizes = tn_operand_list(call, 1);
    return TN_OK;
}

tn_status tn_decode_einsum(tn_call *call)
{
    TN_PARAMS(call, tn_einsum_params)->equation = tn_word(call->node, "equation");
    return TN_OK;
}

tn_status tn_decode_size_query(tn_call *call)
{
    TN_PARAMS(call, tn_shape_params)->query = TN_QUERY_SIZE;
    return TN_OK;
}

tn_matmul_params tn_plain_matmul(void)
{
    return (tn_matmul_params){.alpha = 1, .beta = 1};
}

const tn_tensor *tn_scalar(tn_call *call, tn_dtype dtype, double value)
{
    if (!tn_dtype_in(dtype, TN_NUMBERS))
        return tn_tensor_header(call->arena, dtype, tn_scalar_shape());
    return tn_tensor_from(call->arena, dtype, tn_scalar_shape(), TN_FLOAT64, &value);
}

tn_status tn_window_init(tn_window *window, int rank, bool channels_last)
{
    if (rank < 1 || rank > TN_MAX_SPATIAL)
        return tn_fail(TN_UNSUPPORTED, "tenon's windows have 1 to %d spatial axes", TN_MAX_SPATIAL);
    *window = (tn_window){rank, channels_last};
    for (int i = 0; i < TN_MAX_SPATIAL; i++)
        window->axes[i] = (tn_window_axis){.size = 1, .stride = 1, .dilation = 1};
    return TN_OK;
}

tn_status tn_decode_layer_norm(tn_call *call)
{
    *TN_PARAMS(call, tn_layer_norm_params) =
        (tn_layer_norm_params){tn_int(call->node, "axis"), tn_float(call->node, "epsilon")};
    return TN_OK;
}

const tn_tensor *tn_attr_vector(tn_call *call, const char *name)
{
    static const tn_dtype dtypes[TN_ATTR_KIND_COUNT] = {
        [TN_ATTR_INT] = TN_INT64, [TN_ATTR_FLOAT] = TN_FLOAT32, [TN_ATTR_STRING] = TN_STRING};
    const tn_attr *attr = tn_find_attr(call->node, name);
    if (!attr || attr->count == 0 || !dtypes[attr->kind])
        return NULL;
    tn_tensor *vector = tn_tensor_header(call->arena, dtypes[attr->kind], TN_SHAPE_OF(attr->count));
    vector->data = (void *)attr->items;
    return vector;
}
