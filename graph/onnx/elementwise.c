/* Elementwise ops and reductions. */
#include "graph/onnx/ops.h"

static tn_status decode_clip_attrs(tn_call *call)
{
    *TN_PARAMS(call, tn_unary_params) = (tn_unary_params){.alpha = tn_float(call->node, "min"),
                                                          .beta = tn_float(call->node, "max")};
    return TN_OK;
}

static tn_status decode_cast(tn_call *call)
{
    tn_dtype to = tn_dtype_from_code(TN_ONNX, tn_int(call->node, "to"));
    TN_PARAMS(call, tn_cast_params)->to = to;
    return to ? TN_OK
              : tn_fail(TN_UNSUPPORTED, "tenon has no dtype number %" PRId64,
                        tn_int(call->node, "to"));
}

static tn_status decode_reduce(tn_call *call)
{
    tn_list axes = tn_attr_or_operand(call, "axes", 1);
    bool none = axes.count == 0 || (axes.count < 0 && !tn_has_operand(call, 1));
    *TN_PARAMS(call, tn_reduce_params) =
        (tn_reduce_params){none ? (tn_list){0} : axes,
                           .from_axis = none && !tn_int(call->node, "noop_with_empty_axes"),
                           .keep_dims = tn_int(call->node, "keepdims")};
    return TN_OK;
}

static tn_status decode_global_pool(tn_call *call)
{
    *TN_PARAMS(call, tn_reduce_params) =
        (tn_reduce_params){.from_axis = true, .first_axis = 2, .keep_dims = true};
    return TN_OK;
}

#define UNARY "X: T", "Y: T"
#define BINARY "A: T; B: T", "C: T"
#define VARIADIC "data: T...", "result: T"
#define COMPARISON "A: T; B: T", "C: bool"
#define LOGIC "A: bool; B: bool", "C: bool"
#define REDUCTION_BY_ATTR \
    "data: T", "reduced: T", "axes?: list(int); keepdims: int = 1", decode_reduce
#define REDUCTION                                                                              \
    "data: T; axes?: int64", "reduced: T", "keepdims: int = 1; noop_with_empty_axes: int = 0", \
        decode_reduce

const tn_op_spec tn_onnx_elementwise_ops[] = {
    {"Abs", TN_ABS, UNARY, .since = 6},
    {"Clip", TN_CLAMP, UNARY, "min: float = -3.402823466e38; max: float = 3.402823466e38",
     decode_clip_attrs, 6},
    {"Clip", TN_OPAQUE, .since = 11},
    {"Elu", TN_ELU, UNARY, "alpha: float = 1", tn_decode_coefficients, 6},
    {"Erf", TN_ERF, UNARY, .since = 9},
    {"Exp", TN_EXP, UNARY, .since = 6},
    {"Floor", TN_FLOOR, UNARY, .since = 6},
    {"LeakyRelu", TN_LEAKY_RELU, UNARY, "alpha: float = 0.01", tn_decode_coefficients, 6},
    {"Log", TN_LOG, UNARY, .since = 6},
    {"Neg", TN_NEG, UNARY, .since = 6},
    {"Not", TN_NOT, "X: bool", "Y: bool", .since = 1},
    {"Reciprocal", TN_RECIPROCAL, UNARY, .since = 6},
    {"Relu", TN_RELU, UNARY, .since = 6},
    {"Sigmoid", TN_SIGMOID, UNARY, .since = 6},
    {"Sqrt", TN_SQRT, UNARY, .since = 6},
    {"Tanh", TN_TANH, UNARY, .since = 6},
    {"Cast", TN_CAST, "input: T", "output: any",
     "to: int; saturate: int = 1; round_mode: string = 'up'", decode_cast, 6},

    {"Add", TN_ADD, BINARY, .since = 7, .flags = TN_COMMUTATIVE},
    {"And", TN_AND, LOGIC, .since = 7, .flags = TN_COMMUTATIVE},
    {"Div", TN_DIV, BINARY, .since = 7},
    {"Equal", TN_EQUAL, COMPARISON, .since = 7, .flags = TN_COMMUTATIVE},
    {"Greater", TN_GREATER, COMPARISON, .since = 7},
    {"GreaterOrEqual", TN_GREATER_EQUAL, COMPARISON, .since = 12},
    {"Less", TN_LESS, COMPARISON, .since = 7},
    {"LessOrEqual", TN_LESS_EQUAL, COMPARISON, .since = 12},
    {"Max", TN_MAXIMUM, VARIADIC, .since = 6},
    {"Min", TN_MINIMUM, VARIADIC, .since = 6},
    {"Mul", TN_MUL, BINARY, .since = 7, .flags = TN_COMMUTATIVE},
    {"Or", TN_OR, LOGIC, .since = 7, .flags = TN_COMMUTATIVE},
    {"Pow", TN_POW, "X: T; Y: T1", "Z: T", .since = 7},
    {"Sub", TN_SUB, BINARY, .since = 7},
    {"Sum", TN_ADD, VARIADIC, .since = 6},
    {"Where", TN_SELECT, "condition: bool; X: T; Y: T", "output: T", .since = 9},

    {"GlobalAveragePool", TN_REDUCE_MEAN, UNARY, "", decode_global_pool, 1},
    {"GlobalMaxPool", TN_REDUCE_MAX, UNARY, "", decode_global_pool, 1},
    {"ReduceMax", TN_REDUCE_MAX, REDUCTION_BY_ATTR, 1},
    {"ReduceMax", TN_REDUCE_MAX, REDUCTION, 18},
    {"ReduceMean", TN_REDUCE_MEAN, REDUCTION_BY_ATTR, 1},
    {"ReduceMean", TN_REDUCE_MEAN, REDUCTION, 18},
    {"ReduceMin", TN_REDUCE_MIN, REDUCTION_BY_ATTR, 1},
    {"ReduceMin", TN_REDUCE_MIN, REDUCTION, 18},
    {"ReduceProd", TN_REDUCE_PROD, REDUCTION_BY_ATTR, 1},
    {"ReduceProd", TN_REDUCE_PROD, REDUCTION, 18},
    {"ReduceSum", TN_REDUCE_SUM, REDUCTION_BY_ATTR, 1},
    {"ReduceSum", TN_REDUCE_SUM, REDUCTION, 13},
    {0},
};
