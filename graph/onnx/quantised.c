/* Quantisation by a scale and a zero point. */
#include "graph/params/quantised.h"

#include "graph/onnx/ops.h"

static tn_status decode_scaling(tn_call *call, tn_dtype dtype)
{
    tn_quantise_params *p = TN_PARAMS(call, tn_quantise_params);
    *p = (tn_quantise_params){tn_int(call->node, "axis"), tn_int(call->node, "block_size"), dtype};
    return tn_onnx_dtype_attr(call->node, "output_dtype", &p->dtype);
}

/* Before opset 23, which says otherwise, ONNX Runtime divides in float32. */
static tn_status decode_precision(tn_call *call, tn_dtype *precision)
{
    const tn_node *node = call->node;
    tn_dtype scale = tn_operand_dtype(call, 1);
    bool follows_scale = node->op->spec->since >= 23;
    *precision = follows_scale && tn_dtype_in(scale, TN_FLOATS) ? scale : TN_FLOAT32;
    TN_TRY(tn_onnx_dtype_attr(node, "precision", precision));
    if (!tn_dtype_in(*precision, TN_FLOATS & ~TN_ONLY(TN_FLOAT64)))
        return tn_fail(TN_UNSUPPORTED, "tenon has no precision %s", tn_dtype_name(*precision));
    *precision = *precision == TN_FLOAT32 ? TN_UNTYPED : *precision;
    return TN_OK;
}

static tn_status decode_quantise(tn_call *call)
{
    TN_TRY(decode_scaling(call, tn_has_operand(call, 2) ? tn_operand_dtype(call, 2) : TN_UINT8));
    tn_quantise_params *p = call->params;
    p->overflows = !tn_int(call->node, "saturate");
    return decode_precision(call, &p->precision);
}

static tn_status decode_dequantise(tn_call *call)
{
    return decode_scaling(call, tn_operand_dtype(call, 1));
}

static tn_status decode_product(tn_call *call)
{
    static const tn_coded_params integer = {.second = 1, .zero_points = {2, 3}},
                                 linear = {.second = 3,
                                           .zero_points = {2, 5},
                                           .scales = {1, 4},
                                           .bias = 8,
                                           .result_scale = 6};
    const char *op = call->node->op_name;
    return tn_decode_coded(call, strstr(op, "Conv") ? "Conv" : "MatMul",
                           strstr(op, "Integer") ? integer : linear);
}

#define SCALING "axis: int = 1; block_size: int >= 0 = 0; output_dtype: int = 0; "
#define QUANTISE                                                    \
    TN_QUANTISE, "x: T1; y_scale: T2; y_zero_point?: T3", "y: any", \
        SCALING "precision: int = 0; saturate: int = 1", decode_quantise
#define CONV                                                                    \
    "auto_pad: string = 'NOTSET'; dilations?: list(int); group: int >= 1 = 1; " \
    "kernel_shape?: list(int); pads?: list(int); strides?: list(int)"
#define LINEAR                                                                     \
    "x: T1; x_scale: TS; x_zero_point: T1; w: T2; w_scale: TS; w_zero_point: T2; " \
    "y_scale: TS; y_zero_point: T3"
#define INTEGER "x: T1; w: T2; x_zero_point?: T1; w_zero_point?: T2", "y: int32"

const tn_op_spec tn_onnx_quantised_ops[] = {
    {"DequantizeLinear", TN_DEQUANTISE, "x: T1; x_scale: T2; x_zero_point?: T1", "y: any", SCALING,
     decode_dequantise, 10, TN_NEVER_FOLD},
    {"DynamicQuantizeLinear", TN_DYNAMIC_QUANTISE, "x: T",
     "y: uint8; y_scale: float; y_zero_point: uint8", .since = 11},
    {"QuantizeLinear", QUANTISE, 10, TN_NEVER_FOLD},
    {"QuantizeLinear", QUANTISE, 23, TN_NEVER_FOLD},

    {"DequantizeLinear", TN_DEQUANTISE, "x: T1; x_scale: T2; x_zero_point?: T1", "y: T2",
     "axis: int = 1", decode_dequantise, .flags = TN_NEVER_FOLD, .domain = TN_ORT_DOMAIN},
    {"QuantizeLinear", TN_QUANTISE, "x: T1; y_scale: T1; y_zero_point?: T2", "y: any",
     "axis: int = 1", decode_quantise, .flags = TN_NEVER_FOLD, .domain = TN_ORT_DOMAIN},

    {"ConvInteger", TN_QUANTISED_PRODUCT, INTEGER, CONV, decode_product, 10},
    {"MatMulInteger", TN_QUANTISED_PRODUCT, INTEGER, "", decode_product, 10},
    {"QLinearConv", TN_QUANTISED_PRODUCT, LINEAR "; B?: int32", "y: T3", CONV, decode_product, 10},
    {"QLinearMatMul", TN_QUANTISED_PRODUCT, LINEAR, "y: T3", "", decode_product, 10},
    {"QLinearConv", TN_QUANTISED_PRODUCT, LINEAR "; B?: int32", "y: T3",
     CONV "; channels_last: int = 0", decode_product, .domain = TN_ORT_DOMAIN},
    {0},
};
