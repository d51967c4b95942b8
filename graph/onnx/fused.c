/* The fused ops of ONNX Runtime and of tenon, each in its own domain: rows, and recipes. */
#include "graph/onnx/ops.h"

#define ORT TN_ORT_DOMAIN
#define TENON "tenon"

typedef struct activation {
    const char *name;
    tn_kind kind;
    int coefficients;
    bool after_conv, after_gemm; /* Where ONNX Runtime runs it. tenon runs all of them. */
} activation;

static const activation activations[] = {
    {"Relu", TN_RELU, 0, true, true},
    {"Sigmoid", TN_SIGMOID, 0, true, true},
    {"Tanh", TN_TANH, 0, true, true},
    {"LeakyRelu", TN_LEAKY_RELU, 1, true, true},
    {"HardSigmoid", TN_HARD_SIGMOID, 2, true, true},
    {"Clip", TN_CLAMP, 2, true},
    {"Elu", TN_ELU, 1, false, true},
    {"Gelu", TN_GELU},
    {"FastGelu", TN_GELU_TANH},
    {"HardSwish", TN_HARD_SWISH},
    {"Swish", TN_SWISH, 1},
};

static const char *const coefficient_names[] = {"activation_alpha", "activation_beta"};

/* A convolution has the coefficients as a list, a matrix product one by one. */
static tn_status decode_activation(const tn_node *node, tn_unary_params *function)
{
    const char *name = tn_word(node, "activation");
    const activation *row = activations;
    while (row < activations + TN_COUNT(activations) - 1 && !tn_streq(row->name, name))
        row++;
    if (!tn_streq(row->name, name))
        return *name ? tn_fail(TN_UNSUPPORTED, "tenon has no activation '%s'", name) : TN_OK;

    float values[2] = {0};
    int count = 0;
    if (tn_has_attr(node, "activation_params"))
        TN_TRY(tn_get_floats(node, "activation_params", values, TN_COUNT(values), &count));
    for (; count < TN_COUNT(values) && tn_has_attr(node, coefficient_names[count]); count++)
        values[count] = tn_float(node, coefficient_names[count]);
    *function = (tn_unary_params){row->kind, values[0], values[1]};
    return count >= row->coefficients ? TN_OK
                                      : tn_fail(TN_UNSUPPORTED, "%s lacks a coefficient", name);
}

static tn_status decode_conv(tn_call *call)
{
    TN_TRY(tn_onnx_decode_conv(call));
    tn_epilogue *epilogue = &((tn_conv_params *)call->params)->epilogue;
    epilogue->adds = tn_has_operand(call, TN_RESIDUAL_OPERAND);
    return decode_activation(call->node, &epilogue->activation);
}

static tn_status decode_batch_norm(tn_call *call)
{
    *TN_PARAMS(call, tn_batch_norm_params) =
        (tn_batch_norm_params){tn_int(call->node, "axis"), tn_float(call->node, "epsilon")};
    return TN_OK;
}

static tn_status decode_gemm(tn_call *call)
{
    TN_TRY(tn_onnx_decode_gemm(call));
    tn_matmul_params *p = call->params;
    p->matrices_only = tn_streq(call->node->domain, ORT);
    return decode_activation(call->node, &p->epilogue.activation);
}

static tn_status decode_stacked_product(tn_call *call)
{
    const tn_node *node = call->node;
    if (tn_int(node, "transBatchA") || tn_int(node, "transBatchB"))
        return tn_fail(TN_UNSUPPORTED, "tenon has no product that moves a batch axis");
    *TN_PARAMS(call, tn_matmul_params) =
        (tn_matmul_params){tn_int(node, "transA"), tn_int(node, "transB"),
                           .alpha = tn_float(node, "alpha"), .beta = 1};
    return TN_OK;
}

static tn_status decode_gelu(tn_call *call)
{
    bool is_fast = tn_streq(call->node->op_name, "FastGelu");
    TN_PARAMS(call, tn_unary_params)->kind = is_fast ? TN_GELU_TANH : TN_GELU;
    return TN_OK;
}

#define UNARY "X: T", "Y: T"
#define WINDOW \
    "auto_pad: string = 'NOTSET'; dilations?: list(int); pads?: list(int); strides?: list(int); "
#define CONV(more)                                                                    \
    TN_CONV, "X: T; W: T; B?: T; Z?: T", "Y: T",                                      \
        WINDOW "group: int >= 1 = 1; kernel_shape?: list(int); activation?: string; " \
               "activation_params?: list(float)" more,                                \
        decode_conv
#define LAYOUT "; channels_last: int = 0"
#define POOL                                                                                   \
    UNARY,                                                                                     \
        WINDOW                                                                                 \
        "kernel_shape: list(int) >= 1; ceil_mode: int = 0; count_include_pad: int = 0" LAYOUT, \
        tn_onnx_decode_pool
#define GEMM                                                                                 \
    TN_MATMUL, "A: T; B: T; C?: T", "Y: T",                                                  \
        "alpha: float = 1; beta: float = 1; transA: int = 0; transB: int = 0; activation?: " \
        "string; "                                                                           \
        "activation_alpha?: float; activation_beta?: float",                                 \
        decode_gemm
#define NORM "axis: int; epsilon: float", tn_decode_layer_norm

const tn_op_spec tn_onnx_fused_ops[] = {
    {"FusedConv", CONV(""), .domain = ORT},
    {"FusedGemm", GEMM, .domain = ORT},
    {"FusedMatMul", TN_MATMUL, "A: T; B: T", "Y: T",
     "alpha: float = 1; transA: int = 0; transB: int = 0; transBatchA: int = 0; "
     "transBatchB: int = 0",
     decode_stacked_product, .domain = ORT},
    {"TransposeMatMul", TN_MATMUL, "A: T; B: T", "Y: T",
     "alpha: float = 1; transA: int = 0; transB: int = 0", decode_stacked_product, .domain = ORT},
    {"Gelu", TN_GELU, UNARY, .domain = ORT},
    {"FastGelu", TN_GELU_TANH, "X: T; bias?: T", "Y: T", "", decode_gelu, .domain = ORT},
    {"BiasGelu", TN_BIASED_ACTIVATION, "A: T; B: T", "C: T", "", decode_gelu, .domain = ORT},
    {"QuickGelu", TN_SWISH, UNARY, "alpha: float = 1.702", tn_decode_coefficients, .domain = ORT},

    {"AveragePool", TN_AVERAGE_POOL, POOL, .domain = TENON},
    {"BatchNorm", TN_BATCH_NORM, "X: T; scale: T; B: T; mean: T; var: T", "Y: T",
     "axis: int >= 0; epsilon: float", decode_batch_norm, .domain = TENON},
    {"MaxPool", TN_MAX_POOL, POOL, .domain = TENON},
    {"FusedConv", CONV(LAYOUT), .domain = TENON},
    {"FusedMatMul", GEMM, .domain = TENON},
    {"HardSwish", TN_HARD_SWISH, UNARY, .domain = TENON},
    {"LayerNorm", TN_LAYER_NORM, "X: T; Scale: T; B: T", "Y: T", NORM, .domain = TENON},
    {"RmsNorm", TN_RMS_NORM, "X: T; Scale: T", "Y: T", NORM, .domain = TENON},
    {0},
};

/* NULL unless the target runs that product with that epilogue. */
static tn_node *start_product(tn_builder *b, const tn_epilogue *epilogue, tn_value *const *inputs,
                              int count)
{
    bool is_conv = b->recipe->kind == TN_CONV, runs_all = b->recipe->target == TN_TARGET_TENON;
    const activation *found = NULL;
    for (const activation *row = activations; row < activations + TN_COUNT(activations); row++)
        if (row->kind == epilogue->activation.kind &&
            (runs_all || (is_conv ? row->after_conv : row->after_gemm)))
            found = row;
    tn_dtype_set dtypes =
        runs_all && !is_conv ? TN_FLOATS & ~TN_ONLY(TN_FLOAT64) : TN_ONLY(TN_FLOAT32);
    if (!tn_dtype_in(tn_value_dtype(inputs[0]), dtypes) || epilogue->normalises ||
        (!found && (epilogue->activation.kind || !runs_all)))
        return NULL;

    tn_node *node = tn_build_start_own(b, inputs, count);
    if (!found)
        return node;
    const float values[] = {epilogue->activation.alpha, epilogue->activation.beta};
    tn_put_word(node, "activation", found->name);
    if (is_conv && found->coefficients > 0)
        tn_put_attr(node, tn_attr_list(tn_arena_of(node), "activation_params", TN_ATTR_FLOAT,
                                       values, found->coefficients));
    for (int i = 0; !is_conv && i < TN_COUNT(values) && i < found->coefficients; i++)
        tn_put_float(node, coefficient_names[i], values[i]);
    return node;
}

static tn_value *fuse_conv(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_conv_params *p = params;
    bool fits = !p->window.channels_last || b->recipe->target == TN_TARGET_TENON;
    tn_node *node = fits ? start_product(b, &p->epilogue, inputs, count) : NULL;
    if (!node)
        return NULL;
    tn_onnx_put_conv(node, p);
    return tn_build_end(b, node, 1);
}

static tn_value *build_batch_norm(tn_builder *b, const void *params, tn_value *const *inputs,
                                  int count)
{
    const tn_batch_norm_params *p = params;
    if (p->training || tn_value_dtype(inputs[0]) != TN_FLOAT32)
        return NULL;
    tn_node *node = tn_build_start_own(b, inputs, count);
    tn_put_int(node, "axis", p->axis);
    tn_put_float(node, "epsilon", p->epsilon);
    return tn_build_end(b, node, 1);
}

static tn_value *fuse_matmul(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_matmul_params *p = params;
    bool fits = p->matrices_only || b->recipe->target == TN_TARGET_TENON ||
                (inputs[0]->desc.shape.rank == 2 && inputs[1]->desc.shape.rank == 2);
    tn_node *node = fits ? start_product(b, &p->epilogue, inputs, count) : NULL;
    if (!node)
        return NULL;
    tn_onnx_put_gemm(node, p);
    return tn_build_end(b, node, 1);
}

/* ONNX Runtime has one op for matrices with an activation, and another for stacks of them that are
 * scaled or transposed. */
static tn_value *fuse_stock_matmul(tn_builder *b, const void *params, tn_value *const *inputs,
                                   int count)
{
    tn_matmul_params p = *(const tn_matmul_params *)params;
    if (!tn_epilogue_is_bare(&p.epilogue) || (count > 2 && inputs[2]))
        return fuse_matmul(b, params, inputs, count);
    if (tn_value_dtype(inputs[0]) != TN_FLOAT32 || inputs[0]->desc.shape.rank < 2 ||
        inputs[1]->desc.shape.rank < 2)
        return NULL;
    p.beta = 1;
    tn_node *node = tn_build_start(b, "FusedMatMul", ORT, inputs, 2);
    tn_onnx_put_gemm(node, &p);
    return tn_build_end(b, node, 1);
}

const tn_recipe tn_onnx_fused_recipes[] = {
    {TN_CONV, fuse_conv, TN_TARGET_ONNXRUNTIME, "FusedConv", .domain = ORT},
    {TN_MATMUL, fuse_stock_matmul, TN_TARGET_ONNXRUNTIME, "FusedGemm", .domain = ORT},
    {TN_GELU, NULL, TN_TARGET_ONNXRUNTIME, "Gelu", .domain = ORT},
    {TN_GELU_TANH, NULL, TN_TARGET_ONNXRUNTIME, "FastGelu", .domain = ORT},
    {TN_SWISH, tn_build_with_coefficients, TN_TARGET_ONNXRUNTIME, "QuickGelu", .domain = ORT},

    {TN_AVERAGE_POOL, tn_onnx_build_pool, TN_TARGET_TENON, "AveragePool", .domain = TENON},
    {TN_MAX_POOL, tn_onnx_build_pool, TN_TARGET_TENON, "MaxPool", .domain = TENON},
    {TN_BATCH_NORM, build_batch_norm, TN_TARGET_TENON, "BatchNorm", .domain = TENON},
    {TN_CONV, fuse_conv, TN_TARGET_TENON, "FusedConv", .domain = TENON},
    {TN_MATMUL, fuse_matmul, TN_TARGET_TENON, "FusedMatMul", .domain = TENON},
    {TN_GELU, NULL, TN_TARGET_TENON, "Gelu", .domain = ORT},
    {TN_GELU_TANH, NULL, TN_TARGET_TENON, "FastGelu", .domain = ORT},
    {TN_SWISH, tn_build_with_coefficients, TN_TARGET_TENON, "QuickGelu", .domain = ORT},
    {TN_HARD_SWISH, NULL, TN_TARGET_TENON, "HardSwish", .domain = TENON},
    {TN_LAYER_NORM, tn_build_layer_norm, TN_TARGET_TENON, "LayerNorm", .domain = TENON},
    {TN_RMS_NORM, tn_build_layer_norm, TN_TARGET_TENON, "RmsNorm", .domain = TENON},
    {0},
};
