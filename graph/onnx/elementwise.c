/* Elementwise ops. */
#include "graph/onnx/ops.h"

static tn_status coefficients_from(tn_call *call, const char *alpha, const char *beta)
{
    *TN_PARAMS(call, tn_unary_params) =
        (tn_unary_params){.alpha = tn_float(call->node, alpha), .beta = tn_float(call->node, beta)};
    return TN_OK;
}

static tn_status decode_clip_attrs(tn_call *call)
{
    return coefficients_from(call, "min", "max");
}

static tn_status decode_selu(tn_call *call)
{
    return coefficients_from(call, "alpha", "gamma");
}

static tn_status decode_shrink(tn_call *call)
{
    return coefficients_from(call, "lambd", "bias");
}

static tn_status decode_is_inf(tn_call *call)
{
    *TN_PARAMS(call, tn_unary_params) =
        (tn_unary_params){.alpha = (float)tn_int(call->node, "detect_negative"),
                          .beta = (float)tn_int(call->node, "detect_positive")};
    return TN_OK;
}

static tn_status decode_gelu(tn_call *call)
{
    TN_PARAMS(call, tn_unary_params)->kind =
        tn_streq(tn_word(call->node, "approximate"), "tanh") ? TN_GELU_TANH : TN_GELU;
    return TN_OK;
}

static tn_status decode_swiglu(tn_call *call)
{
    *TN_PARAMS(call, tn_unary_params) = (tn_unary_params){TN_SWISH, tn_float(call->node, "alpha")};
    return TN_OK;
}

static tn_status decode_scale(tn_call *call)
{
    TN_PARAMS(call, tn_unary_params)->alpha = tn_float(call->node, "scale");
    return TN_OK;
}

static tn_status decode_image_scaler(tn_call *call)
{
    const tn_attr *bias = tn_find_attr(call->node, "bias");
    *TN_PARAMS(call, tn_scale_channels_params) =
        (tn_scale_channels_params){tn_float(call->node, "scale"), bias->count, bias->floats};
    return TN_OK;
}

static tn_status decode_mod(tn_call *call)
{
    TN_PARAMS(call, tn_binary_params)->kind =
        tn_int(call->node, "fmod") ? TN_TRUNCATE_MOD : TN_FLOOR_MOD;
    return TN_OK;
}

static tn_status decode_shift(tn_call *call)
{
    TN_PARAMS(call, tn_binary_params)->kind =
        tn_streq(tn_word(call->node, "direction"), "LEFT") ? TN_SHIFT_LEFT : TN_SHIFT_RIGHT;
    return TN_OK;
}

tn_status tn_onnx_dtype_attr(const tn_node *node, const char *name, tn_dtype *dtype)
{
    int64_t code = tn_int(node, name);
    if (code)
        *dtype = tn_dtype_from_code(TN_ONNX, code);
    if (code && !*dtype)
        return tn_fail(TN_UNSUPPORTED, "'%s' is %" PRId64 ", which is no dtype that tenon knows",
                       name, code);
    return TN_OK;
}

static tn_status decode_cast(tn_call *call)
{
    static const char *const modes[] = {"up", "down", "nearest"};
    int mode;
    TN_TRY(tn_choice(call->node, "round_mode", modes, TN_COUNT(modes), &mode));
    tn_cast_params *p = TN_PARAMS(call, tn_cast_params);
    p->narrowing = (tn_narrowing){tn_int(call->node, "saturate") != 0, (tn_round_mode)mode};
    return call->in_count > 1 ? TN_OK : tn_onnx_dtype_attr(call->node, "to", &p->to);
}

static tn_status decode_bitcast(tn_call *call)
{
    tn_dtype from = tn_operand_dtype(call, 0), *to = &call->out[0].dtype;
    TN_TRY(tn_onnx_dtype_attr(call->node, "to", to));
    if (from && tn_dtype_bits(from) != tn_dtype_bits(*to))
        return tn_fail(TN_INVALID, "%s has another width", tn_dtype_label(*to));
    return *to == TN_BOOL ? tn_fail(TN_UNSUPPORTED, "tenon casts no bits to bool") : TN_OK;
}

#define UNARY "X: T", "Y: T"
#define TEST "X: T", "Y: bool"
#define BINARY "A: T; B: T", "C: T"
#define VARIADIC "data: T...", "result: T"
#define COMPARISON "A: T; B: T", "C: bool"
#define LOGIC "A: bool; B: bool", "C: bool"
/* These bear only on the 8-bit floats. */
#define CAST_ATTRS "saturate: int = 1; round_mode: string = 'up'"

const tn_op_spec tn_onnx_elementwise_ops[] = {
    {"Abs", TN_ABS, UNARY, .since = 6},
    {"Acos", TN_ACOS, UNARY, .since = 7},
    {"Acosh", TN_ACOSH, UNARY, .since = 9},
    {"Asin", TN_ASIN, UNARY, .since = 7},
    {"Asinh", TN_ASINH, UNARY, .since = 9},
    {"Atan", TN_ATAN, UNARY, .since = 7},
    {"Atanh", TN_ATANH, UNARY, .since = 9},
    {"BitwiseNot", TN_BIT_NOT, UNARY, .since = 18},
    {"Ceil", TN_CEIL, UNARY, .since = 6},
    {"Cos", TN_COS, UNARY, .since = 7},
    {"Cosh", TN_COSH, UNARY, .since = 9},
    {"Erf", TN_ERF, UNARY, .since = 9},
    {"Exp", TN_EXP, UNARY, .since = 6},
    {"Expm1", TN_EXPM1, UNARY, .since = 29},
    {"Floor", TN_FLOOR, UNARY, .since = 6},
    {"IsInf", TN_IS_INF, TEST, "detect_negative: int = 1; detect_positive: int = 1", decode_is_inf,
     10},
    {"IsNaN", TN_IS_NAN, TEST, .since = 9},
    {"Log", TN_LOG, UNARY, .since = 6},
    {"Log1p", TN_LOG1P, UNARY, .since = 29},
    {"Neg", TN_NEG, UNARY, .since = 6},
    {"Not", TN_NOT, "X: bool", "Y: bool", .since = 1},
    {"Reciprocal", TN_RECIPROCAL, UNARY, .since = 6},
    {"Round", TN_ROUND, UNARY, .since = 11},
    {"Sign", TN_SIGN, UNARY, .since = 9},
    {"Sin", TN_SIN, UNARY, .since = 7},
    {"Sinh", TN_SINH, UNARY, .since = 9},
    {"Sqrt", TN_SQRT, UNARY, .since = 6},
    {"Tan", TN_TAN, UNARY, .since = 7},

    {"Celu", TN_CELU, UNARY, "alpha: float = 1", tn_decode_coefficients, 12},
    {"Clip", TN_CLAMP, UNARY, "min: float = -3.402823466e38; max: float = 3.402823466e38",
     decode_clip_attrs, 6},
    {"Clip", TN_CLIP, "input: T; min?: T; max?: T", "output: T", .since = 11},
    {"Elu", TN_ELU, UNARY, "alpha: float = 1", tn_decode_coefficients, 6},
    {"Gelu", TN_GELU, UNARY, "approximate: {'none', 'tanh'} = 'none'", decode_gelu, 20},
    {"HardSigmoid", TN_HARD_SIGMOID, UNARY, "alpha: float = 0.2; beta: float = 0.5",
     tn_decode_coefficients, 6},
    {"HardSwish", TN_HARD_SWISH, UNARY, .since = 14},
    {"LeakyRelu", TN_LEAKY_RELU, UNARY, "alpha: float = 0.01", tn_decode_coefficients, 6},
    {"Mish", TN_MISH, UNARY, .since = 18},
    {"PRelu", TN_PRELU, "X: T; slope: T", "Y: T", .since = 7},
    {"Relu", TN_RELU, UNARY, .since = 6},
    {"Selu", TN_SELU, UNARY, "alpha: float = 1.67326319; gamma: float = 1.05070102", decode_selu,
     6},
    {"Shrink", TN_SHRINK, UNARY, "bias: float = 0; lambd: float = 0.5", decode_shrink, 9},
    {"Sigmoid", TN_SIGMOID, UNARY, .since = 6},
    {"Softplus", TN_SOFTPLUS, UNARY, .since = 1},
    {"Softsign", TN_SOFTSIGN, UNARY, .since = 1},
    {"Swish", TN_SWISH, UNARY, "alpha: float = 1", tn_decode_coefficients, 24},
    {"Tanh", TN_TANH, UNARY, .since = 6},
    {"ThresholdedRelu", TN_THRESHOLDED_RELU, UNARY, "alpha: float = 1", tn_decode_coefficients, 1},
    {"GeGLU", TN_GATED_ACTIVATION, BINARY, "approximate: {'none', 'tanh'} = 'none'", decode_gelu,
     29},
    {"SwiGLU", TN_GATED_ACTIVATION, BINARY, "alpha: float = 1", decode_swiglu, 28},

    /* ONNX has withdrawn these, and ONNX Runtime runs them in old opsets. */
    {"Affine", TN_AFFINE, UNARY, "alpha: float = 1; beta: float = 0", tn_decode_coefficients, 1},
    {"ImageScaler", TN_SCALE_CHANNELS, UNARY, "scale: float = 1; bias: list(float)",
     decode_image_scaler, 1},
    {"ParametricSoftplus", TN_SCALED_SOFTPLUS, UNARY, "alpha: float; beta: float",
     tn_decode_coefficients, 1},
    {"Scale", TN_AFFINE, UNARY, "scale: float = 1", decode_scale, 1},
    {"ScaledTanh", TN_SCALED_TANH, UNARY, "alpha: float; beta: float", tn_decode_coefficients, 1},

    {"BitCast", TN_BITCAST, "input: T", "output: any", "to: int >= 1", decode_bitcast, 26},
    {"Cast", TN_CAST, "input: T", "output: any", "to: int >= 1; " CAST_ATTRS, decode_cast, 6},
    {"CastLike", TN_CAST, "input: T1; target_type: T2", "output: T2", CAST_ATTRS, decode_cast, 15},

    {"Add", TN_ADD, BINARY, .since = 7},
    {"And", TN_AND, LOGIC, .since = 7},
    {"BitShift", TN_SHIFT, BINARY, "direction: {'LEFT', 'RIGHT'}", decode_shift, 11},
    {"BitwiseAnd", TN_BIT_AND, BINARY, .since = 18},
    {"BitwiseOr", TN_BIT_OR, BINARY, .since = 18},
    {"BitwiseXor", TN_BIT_XOR, BINARY, .since = 18},
    {"Div", TN_DIV, BINARY, .since = 7},
    {"Equal", TN_EQUAL, COMPARISON, .since = 7},
    {"Greater", TN_GREATER, COMPARISON, .since = 7},
    {"GreaterOrEqual", TN_GREATER_EQUAL, COMPARISON, .since = 12},
    {"Less", TN_LESS, COMPARISON, .since = 7},
    {"LessOrEqual", TN_LESS_EQUAL, COMPARISON, .since = 12},
    {"Max", TN_MAXIMUM, VARIADIC, .since = 6},
    {"Mean", TN_AVERAGE, VARIADIC, .since = 6},
    {"Min", TN_MINIMUM, VARIADIC, .since = 6},
    {"Mod", TN_MOD, BINARY, "fmod: int = 0", decode_mod, 10},
    {"Mul", TN_MUL, BINARY, .since = 7},
    {"Or", TN_OR, LOGIC, .since = 7},
    {"Pow", TN_POW, "X: T; Y: T1", "Z: T", .since = 7},
    {"Sub", TN_SUB, BINARY, .since = 7},
    {"Sum", TN_ADD, VARIADIC, .since = 6},
    {"Where", TN_SELECT, "condition: bool; X: T; Y: T", "output: T", .since = 9},
    {"Xor", TN_XOR, LOGIC, .since = 7},
    {0},
};
