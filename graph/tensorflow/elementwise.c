/* Elementwise ops and reductions. */
#include "graph/tensorflow/ops.h"

static tn_status decode_relu6(tn_call *call)
{
    TN_PARAMS(call, tn_unary_params)->beta = 6;
    return TN_OK;
}

static tn_status decode_elu(tn_call *call)
{
    TN_PARAMS(call, tn_unary_params)->alpha = 1;
    return TN_OK;
}

static tn_status decode_cast(tn_call *call)
{
    if (tn_int(call->node, "Truncate") && tn_dtype_in(tn_dtype_attr(call->node, "DstT"), TN_FLOATS))
        return tn_fail(TN_UNSUPPORTED, "tenon has no cast that truncates a float's fraction");
    return TN_OK;
}

static tn_status decode_bias_add(tn_call *call)
{
    TN_PARAMS(call, tn_bias_add_params)->axis =
        tn_streq(tn_word(call->node, "data_format"), "NCHW") ? 1 : -1;
    return TN_OK;
}

static tn_status decode_select(tn_call *call)
{
    TN_PARAMS(call, tn_select_params)->by_rows = true;
    return TN_OK;
}

static tn_status decode_reduce(tn_call *call)
{
    *TN_PARAMS(call, tn_reduce_params) =
        (tn_reduce_params){tn_operand_list(call, 1), .keep_dims = tn_int(call->node, "keep_dims")};
    return TN_OK;
}

#define UNARY "x: T", "y: T"
#define ACTIVATION "features: T", "activations: T"
#define BINARY "x: T; y: T", "z: T"
#define COMPARISON "x: T; y: T", "z: bool"
#define LOGIC "x: bool; y: bool", "z: bool"
#define REDUCTION \
    "input: T; reduction_indices: Tidx", "output: T", "keep_dims: bool = false", decode_reduce

const tn_op_spec tn_tf_elementwise_ops[] = {
    {"Abs", TN_ABS, UNARY},
    {"Elu", TN_ELU, ACTIVATION, "", decode_elu},
    {"Erf", TN_ERF, UNARY},
    {"Erfc", TN_ERFC, UNARY},
    {"Exp", TN_EXP, UNARY},
    {"Floor", TN_FLOOR, UNARY},
    {"LeakyRelu", TN_LEAKY_RELU, ACTIVATION, "alpha: float = 0.2", tn_decode_coefficients},
    {"Log", TN_LOG, UNARY},
    {"LogicalNot", TN_NOT, "x: bool", "y: bool"},
    {"Neg", TN_NEG, UNARY},
    {"Reciprocal", TN_RECIPROCAL, UNARY},
    {"Relu", TN_RELU, ACTIVATION},
    {"Relu6", TN_CLAMP, ACTIVATION, "", decode_relu6},
    {"Rsqrt", TN_RSQRT, UNARY},
    {"Sigmoid", TN_SIGMOID, UNARY},
    {"Sqrt", TN_SQRT, UNARY},
    {"Square", TN_SQUARE, UNARY},
    {"Tanh", TN_TANH, UNARY},
    {"Cast", TN_CAST, "x: SrcT", "y: DstT", "DstT: type; Truncate: bool = false", decode_cast},

    /* Add comes first, and so is what rules build: every TensorFlow has it. */
    {"Add", TN_ADD, BINARY},
    {"AddN", TN_ADD, "inputs: N * T", "sum: T", "N: int >= 1"},
    {"AddV2", TN_ADD, BINARY, .flags = TN_COMMUTATIVE},
    {"Div", TN_DIV, BINARY},
    {"Equal", TN_EQUAL, COMPARISON, .flags = TN_COMMUTATIVE},
    {"FloorDiv", TN_FLOOR_DIV, BINARY},
    {"FloorMod", TN_FLOOR_MOD, BINARY},
    {"Greater", TN_GREATER, COMPARISON},
    {"GreaterEqual", TN_GREATER_EQUAL, COMPARISON},
    {"Less", TN_LESS, COMPARISON},
    {"LessEqual", TN_LESS_EQUAL, COMPARISON},
    {"LogicalAnd", TN_AND, LOGIC, .flags = TN_COMMUTATIVE},
    {"LogicalOr", TN_OR, LOGIC, .flags = TN_COMMUTATIVE},
    {"Maximum", TN_MAXIMUM, BINARY},
    {"Minimum", TN_MINIMUM, BINARY},
    {"Mul", TN_MUL, BINARY, .flags = TN_COMMUTATIVE},
    {"NotEqual", TN_NOT_EQUAL, COMPARISON, .flags = TN_COMMUTATIVE},
    {"Pow", TN_POW, BINARY},
    {"RealDiv", TN_DIV, BINARY},
    {"SquaredDifference", TN_SQUARED_DIFFERENCE, BINARY, .flags = TN_COMMUTATIVE},
    {"Sub", TN_SUB, BINARY},
    {"TruncateMod", TN_TRUNCATE_MOD, BINARY},
    {"BiasAdd", TN_BIAS_ADD, "value: T; bias: T", "output: T",
     "data_format: {'NHWC', 'NCHW'} = 'NHWC'", decode_bias_add},
    {"Select", TN_SELECT, "condition: bool; t: T; e: T", "output: T", "", decode_select},
    {"SelectV2", TN_SELECT, "condition: bool; t: T; e: T", "output: T"},

    {"Max", TN_REDUCE_MAX, REDUCTION},
    {"Mean", TN_REDUCE_MEAN, REDUCTION},
    {"Min", TN_REDUCE_MIN, REDUCTION},
    {"Prod", TN_REDUCE_PROD, REDUCTION},
    {"Sum", TN_REDUCE_SUM, REDUCTION},
    {0},
};
