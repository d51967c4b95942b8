/* Elementwise ops. */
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

static tn_status decode_selu(tn_call *call)
{
    *TN_PARAMS(call, tn_unary_params) =
        (tn_unary_params){.alpha = 1.67326324F, .beta = 1.05070099F};
    return TN_OK;
}

static tn_status decode_is_inf(tn_call *call)
{
    *TN_PARAMS(call, tn_unary_params) = (tn_unary_params){.alpha = 1, .beta = 1};
    return TN_OK;
}

static tn_status decode_clip(tn_call *call)
{
    TN_PARAMS(call, tn_clip_params)->low_wins = true;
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

static bool are_sure_to_broadcast(tn_shape a, tn_shape b)
{
    for (int i = 1; i <= tn_min(a.rank, b.rank); i++) {
        tn_dim x = a.dims[a.rank - i], y = b.dims[b.rank - i];
        if (!tn_dim_equal(x, y) && x != 1 && y != 1)
            return false;
    }
    return a.rank == 0 || b.rank == 0 || (a.rank > 0 && b.rank > 0);
}

/* Python's == asks for a single answer, in place of an error, if the shapes do not broadcast. Where
 * that may happen, inference must demand nothing, and rules must leave the node alone. */
static tn_status decode_equality(tn_call *call)
{
    if (tn_int(call->node, "incompatible_shape_error") ||
        are_sure_to_broadcast(tn_operand_shape(call, 0), tn_operand_shape(call, 1)))
        return TN_OK;
    return tn_fail(TN_UNSUPPORTED, "tenon compares only shapes that are sure to broadcast");
}

static tn_status decode_select(tn_call *call)
{
    TN_PARAMS(call, tn_select_params)->by_rows = true;
    return TN_OK;
}

#define UNARY "x: T", "y: T"
#define ACTIVATION "features: T", "activations: T"
#define BINARY "x: T; y: T", "z: T"
#define COMPARISON "x: T; y: T", "z: bool"
#define EQUALITY COMPARISON, "incompatible_shape_error: bool = true", decode_equality
#define LOGIC "x: bool; y: bool", "z: bool"
#define TEST "x: T", "y: bool"
#define PART "input: T", "output: Tout", "Tout: type = DT_FLOAT"

const tn_op_spec tn_tf_elementwise_ops[] = {
    {"Abs", TN_ABS, UNARY},
    {"Acos", TN_ACOS, UNARY},
    {"Acosh", TN_ACOSH, UNARY},
    {"Asin", TN_ASIN, UNARY},
    {"Asinh", TN_ASINH, UNARY},
    {"Atan", TN_ATAN, UNARY},
    {"Atanh", TN_ATANH, UNARY},
    {"Ceil", TN_CEIL, UNARY},
    {"Cos", TN_COS, UNARY},
    {"Cosh", TN_COSH, UNARY},
    {"Erf", TN_ERF, UNARY},
    {"Erfc", TN_ERFC, UNARY},
    {"Exp", TN_EXP, UNARY},
    {"Expm1", TN_EXPM1, UNARY},
    {"Floor", TN_FLOOR, UNARY},
    {"Invert", TN_BIT_NOT, UNARY},
    {"Lgamma", TN_LOG_GAMMA, UNARY},
    {"Log", TN_LOG, UNARY},
    {"Log1p", TN_LOG1P, UNARY},
    {"Neg", TN_NEG, UNARY},
    {"Reciprocal", TN_RECIPROCAL, UNARY},
    {"Inv", TN_RECIPROCAL, UNARY},
    {"Round", TN_ROUND, UNARY},
    {"Rint", TN_ROUND, UNARY},
    {"Rsqrt", TN_RSQRT, UNARY},
    {"Sigmoid", TN_SIGMOID, UNARY},
    {"Sign", TN_SIGN, UNARY},
    {"Sin", TN_SIN, UNARY},
    {"Sinh", TN_SINH, UNARY},
    {"Sqrt", TN_SQRT, UNARY},
    {"Square", TN_SQUARE, UNARY},
    {"Tan", TN_TAN, UNARY},
    {"Tanh", TN_TANH, UNARY},
    {"IsFinite", TN_IS_FINITE, TEST},
    {"IsInf", TN_IS_INF, TEST, "", decode_is_inf},
    {"IsNan", TN_IS_NAN, TEST},
    {"LogicalNot", TN_NOT, "x: bool", "y: bool"},
    {"PopulationCount", TN_BIT_COUNT, "x: T", "y: uint8"},

    {"ClipByValue", TN_CLIP, "t: T; clip_value_min: T; clip_value_max: T", "output: T", "",
     decode_clip},
    {"Elu", TN_ELU, ACTIVATION, "", decode_elu},
    {"LeakyRelu", TN_LEAKY_RELU, ACTIVATION, "alpha: float = 0.2", tn_decode_coefficients},
    {"Relu", TN_RELU, ACTIVATION},
    {"Relu6", TN_CLAMP, ACTIVATION, "", decode_relu6},
    {"Selu", TN_SELU, ACTIVATION, "", decode_selu},
    {"Softplus", TN_SOFTPLUS, ACTIVATION},
    {"Softsign", TN_SOFTSIGN, ACTIVATION},

    {"Angle", TN_ANGLE, PART},
    {"Complex", TN_MAKE_COMPLEX, "real: T; imag: T", "out: Tout", "Tout: type = DT_COMPLEX64"},
    {"ComplexAbs", TN_COMPLEX_ABS, "x: T", "y: Tout", "Tout: type = DT_FLOAT"},
    {"Conj", TN_CONJUGATE, "input: T", "output: T"},
    {"Imag", TN_IMAGINARY_PART, PART},
    {"Real", TN_REAL_PART, PART},

    {"Bitcast", TN_BITCAST, "input: T", "output: type", "type: type"},
    {"Cast", TN_CAST, "x: SrcT", "y: DstT", "DstT: type; Truncate: bool = false", decode_cast},

    /* Add comes first, and so is what rules build: every TensorFlow has it. */
    {"Add", TN_ADD, BINARY},
    {"AddN", TN_ADD, "inputs: N * T", "sum: T", "N: int >= 1"},
    {"AccumulateNV2", TN_ADD, "inputs: N * T", "sum: T", "N: int >= 1"},
    {"AddV2", TN_ADD, BINARY},
    {"Atan2", TN_ATAN2, BINARY},
    {"BitwiseAnd", TN_BIT_AND, BINARY},
    {"BitwiseOr", TN_BIT_OR, BINARY},
    {"BitwiseXor", TN_BIT_XOR, BINARY},
    {"Div", TN_DIV, BINARY},
    {"DivNoNan", TN_DIV_NO_NAN, BINARY},
    {"Equal", TN_EQUAL, EQUALITY},
    {"FloorDiv", TN_FLOOR_DIV, BINARY},
    {"FloorMod", TN_FLOOR_MOD, BINARY},
    {"Greater", TN_GREATER, COMPARISON},
    {"GreaterEqual", TN_GREATER_EQUAL, COMPARISON},
    {"LeftShift", TN_SHIFT_LEFT, BINARY},
    {"Less", TN_LESS, COMPARISON},
    {"LessEqual", TN_LESS_EQUAL, COMPARISON},
    {"LogicalAnd", TN_AND, LOGIC},
    {"LogicalOr", TN_OR, LOGIC},
    {"Maximum", TN_MAXIMUM, BINARY},
    {"Minimum", TN_MINIMUM, BINARY},
    {"Mod", TN_TRUNCATE_MOD, BINARY},
    {"Mul", TN_MUL, BINARY},
    {"MulNoNan", TN_MUL_NO_NAN, BINARY},
    {"NotEqual", TN_NOT_EQUAL, EQUALITY},
    {"Pow", TN_POW, BINARY},
    {"RealDiv", TN_DIV, BINARY},
    {"RightShift", TN_SHIFT_RIGHT, BINARY},
    {"SquaredDifference", TN_SQUARED_DIFFERENCE, BINARY},
    {"Sub", TN_SUB, BINARY},
    {"TruncateDiv", TN_TRUNCATE_DIV, BINARY},
    {"TruncateMod", TN_TRUNCATE_MOD, BINARY},
    {"Xdivy", TN_XDIVY, BINARY},
    {"Xlog1py", TN_XLOG1PY, BINARY},
    {"Xlogy", TN_XLOGY, BINARY},
    {"BiasAdd", TN_BIAS_ADD, "value: T; bias: T", "output: T",
     "data_format: {'NHWC', 'NCHW'} = 'NHWC'", decode_bias_add},
    {"BiasAddV1", TN_BIAS_ADD, "value: T; bias: T", "output: T", "", decode_bias_add},
    {"Select", TN_SELECT, "condition: bool; t: T; e: T", "output: T", "", decode_select},
    {"SelectV2", TN_SELECT, "condition: bool; t: T; e: T", "output: T"},
    {0},
};
