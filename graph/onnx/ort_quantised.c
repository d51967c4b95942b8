/* ONNX Runtime's own ops on quantised tensors. Those that are variants of one of ONNX's stand
 * beside that. */
#include "graph/onnx/ops.h"
#include "graph/params/quantised.h"

/* QLinearOP is OP on those operands. The result's scale and zero point follow the last one's. */
static tn_status decode_linear(tn_call *call, const tn_dim *operands, int count)
{
    return tn_decode_coded(call, call->node->op_name + strlen("QLinear"),
                           (tn_coded_params){.operands = {count, operands},
                                             .result_scale = (int)operands[count - 1] + 3});
}

static void *plain_params(const tn_call *call)
{
    return ((tn_coded_params *)call->params)->params;
}

static tn_status decode_single(tn_call *call)
{
    static const tn_dim operands[] = {0};
    return decode_linear(call, operands, TN_COUNT(operands));
}

static tn_status decode_unary(tn_call *call)
{
    TN_TRY(decode_single(call));
    tn_coded_params *p = call->params;
    tn_unary_params function = {p->kind, tn_float(call->node, "alpha")};
    p->params = TN_DUP(call->arena, tn_unary_params, &function, 1);
    return TN_OK;
}

static tn_status decode_binary(tn_call *call)
{
    static const tn_dim operands[] = {0, 3};
    TN_TRY(decode_linear(call, operands, TN_COUNT(operands)));
    tn_coded_params *p = call->params;
    p->params = TN_DUP(call->arena, tn_binary_params, &(tn_binary_params){p->kind}, 1);
    return TN_OK;
}

static tn_status decode_where(tn_call *call)
{
    static const tn_dim operands[] = {0, 1, 4};
    return decode_linear(call, operands, TN_COUNT(operands));
}

/* Here the result's scale and zero point come first. */
static tn_status decode_concat(tn_call *call)
{
    tn_dtype codes = tn_operand_dtype(call, 1);
    bool fits = call->in_count > 2 && call->in_count % 3 == 2;
    for (int i = 2; fits && i < call->in_count; i++) {
        tn_dtype given = tn_operand_dtype(call, i), wanted = i % 3 ? codes : TN_FLOAT32;
        fits = tn_has_operand(call, i) && (!given || !wanted || given == wanted);
    }
    if (!fits)
        return tn_fail(TN_INVALID, "each part must be codes, a scale and a zero point");
    int count = call->in_count / 3;
    tn_dim *parts = TN_ARRAY(call->arena, tn_dim, count);
    for (int i = 0; i < count; i++)
        parts[i] = 2 + 3 * i;
    return tn_decode_coded(call, "Concat", (tn_coded_params){.operands = {count, parts}});
}

static tn_status decode_softmax(tn_call *call)
{
    TN_TRY(decode_single(call));
    ((tn_softmax_params *)plain_params(call))->flattens = tn_int(call->node, "opset") < 13;
    return TN_OK;
}

static tn_status decode_global_pool(tn_call *call)
{
    TN_TRY(decode_single(call));
    if (!tn_int(call->node, "channels_last"))
        return TN_OK;
    int count = tn_operand_shape(call, 0).rank - 2;
    tn_dim *axes = TN_ARRAY(call->arena, tn_dim, tn_max(count, 0));
    for (int i = 0; i < count; i++)
        axes[i] = i + 1;
    *(tn_reduce_params *)plain_params(call) = (tn_reduce_params){{count, axes}, .keep_dims = true};
    return TN_OK;
}

static tn_status decode_max_pool(tn_call *call)
{
    TN_TRY(tn_decode_coded(call, "MaxPool", (tn_coded_params){0}));
    tn_pool_params *p = call->params = plain_params(call);
    p->window.channels_last = true;
    return TN_OK;
}

static tn_status decode_gemm(tn_call *call)
{
    call->out[0].dtype = tn_has_operand(call, 8) ? tn_operand_dtype(call, 8) : TN_FLOAT32;
    return tn_decode_coded(
        call, "Gemm",
        (tn_coded_params){
            .second = 3, .zero_points = {2, 5}, .scales = {1, 4}, .bias = 6, .result_scale = 7});
}

static tn_status decode_to_float(tn_call *call)
{
    return tn_decode_coded(
        call, "MatMul",
        (tn_coded_params){.second = 1, .scales = {2, 3}, .zero_points = {4, 5}, .addend = 6});
}

static tn_status decode_dynamic(tn_call *call)
{
    return tn_decode_coded(call, "MatMul",
                           (tn_coded_params){.second = 1,
                                             .scales = {0, 2},
                                             .zero_points = {0, 3},
                                             .addend = 4,
                                             .quantises_first = true});
}

static tn_status read_packing(const tn_node *node, int64_t bits, tn_packing *packing)
{
    *packing = (tn_packing){bits, tn_int(node, "block_size")};
    if (bits != 2 && bits != 4 && bits != 8)
        return tn_fail(TN_UNSUPPORTED, "tenon has no weights of %" PRId64 " bits", bits);
    if (packing->block % 16 || packing->block > INT32_MAX)
        return tn_fail(TN_UNSUPPORTED, "tenon has no blocks of %" PRId64, packing->block);
    return TN_OK;
}

static tn_status decode_packed_matmul(tn_call *call, int64_t bits, const float *levels)
{
    tn_packed_matmul_params *p = TN_PARAMS(call, tn_packed_matmul_params);
    *p = (tn_packed_matmul_params){.depth = tn_dim_of(tn_int(call->node, "K")),
                                   .columns = tn_dim_of(tn_int(call->node, "N")),
                                   .levels = levels};
    return read_packing(call->node, bits, &p->packing);
}

/* `accuracy_level` allows a runtime to round the input, and tenon does not. */
static tn_status decode_n_bits(tn_call *call)
{
    TN_TRY(tn_onnx_refuse_attrs(call->node, (const char *[]){"weight_prepacked", 0}));
    return decode_packed_matmul(call, tn_int(call->node, "bits"), NULL);
}

/* The two code books of bitsandbytes: FP4, and NF4, the quantiles of a normal distribution. */
static tn_status decode_code_book(tn_call *call)
{
    static const float levels[][16] = {
        {0, 1 / 192.F, 2 / 3.F, 1, 1 / 3.F, 0.5F, 1 / 6.F, 0.25F, -0.F, -1 / 192.F, -2 / 3.F, -1,
         -1 / 3.F, -0.5F, -1 / 6.F, -0.25F},
        {-1, -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
         0.0795803F, 0.1609302F, 0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1},
    };
    int64_t book = tn_int(call->node, "quant_type");
    if (book >= TN_COUNT(levels) || !tn_int(call->node, "transB"))
        return tn_fail(TN_UNSUPPORTED, "tenon has only FP4 and NF4, with transB");
    return decode_packed_matmul(call, 4, levels[book]);
}

/* A dtype that is narrower than a byte comes with a code in each element. */
static tn_status decode_packed_gather(tn_call *call)
{
    const tn_node *node = call->node;
    tn_packed_gather_params *p = TN_PARAMS(call, tn_packed_gather_params);
    p->axis = tn_int(node, "gather_axis");
    p->block_axis = tn_int(node, "quantize_axis");
    if (!tn_operand_dtype(call, 0))
        return tn_fail(TN_UNSUPPORTED, "the dtype of the weights is not known");
    return read_packing(node, tn_operand_dtype(call, 0) == TN_UINT8 ? tn_int(node, "bits") : 8,
                        &p->packing);
}

#define ORT .domain = TN_ORT_DOMAIN
#define CODES(x) #x ": T; " #x "_scale: float; " #x "_zero_point?: T; "
#define RESULT "Y_scale: float; Y_zero_point?: T", "Y: T"
#define UNARY TN_QUANTISED_OP, CODES(X) RESULT
#define BINARY TN_QUANTISED_OP, CODES(A) CODES(B) RESULT, "", decode_binary
#define WINDOW                                                                        \
    "auto_pad: string = 'NOTSET'; ceil_mode: int = 0; kernel_shape: list(int) >= 1; " \
    "pads?: list(int); strides?: list(int); "
#define BLOCKS "K: int >= 0; N: int >= 0; block_size: int >= 1; "

const tn_op_spec tn_onnx_ort_quantised_ops[] = {
    {"QLinearAdd", BINARY, ORT},
    {"QLinearMul", BINARY, ORT},
    {"QLinearLeakyRelu", UNARY, "alpha: float = 0.01", decode_unary, ORT},
    {"QLinearSigmoid", UNARY, "", decode_unary, ORT},
    {"QLinearSoftmax", UNARY, "axis: int = -1; opset: int", decode_softmax, ORT},
    {"QLinearAveragePool", UNARY, WINDOW "channels_last: int = 0; count_include_pad: int = 0",
     decode_single, ORT},
    {"QLinearGlobalAveragePool", UNARY, "channels_last: int = 0", decode_global_pool, ORT},
    {"QLinearReduceMean", UNARY, "axes: list(int); keepdims: int", decode_single, ORT},
    {"QLinearWhere", TN_QUANTISED_OP, "condition: bool; " CODES(A) CODES(B) RESULT, "",
     decode_where, ORT},
    {"QLinearConcat", TN_QUANTISED_OP, "Y_scale: float; Y_zero_point: T; inputs: any...", "Y: T",
     "axis: int", decode_concat, ORT},
    {"NhwcMaxPool", TN_MAX_POOL, "X: T", "Y: T", WINDOW "dilations?: list(int)", decode_max_pool,
     ORT},

    {"DynamicQuantizeMatMul", TN_QUANTISED_PRODUCT,
     "A: T; B: TB; b_scale: T; b_zero_point?: TB; bias?: T", "Y: T", "", decode_dynamic, ORT},
    {"MatMulIntegerToFloat", TN_QUANTISED_PRODUCT,
     "A: TA; B: TB; a_scale: T; b_scale: T; a_zero_point?: TA; b_zero_point?: TB; bias?: T", "Y: T",
     "", decode_to_float, ORT},
    {"QGemm", TN_QUANTISED_PRODUCT,
     "A: TA; a_scale: float; a_zero_point: TA; B: TB; b_scale: float; b_zero_point: TB; C?: int32; "
     "y_scale?: float; y_zero_point?: TY",
     "Y: any", "alpha: float = 1; transA: int = 0; transB: int = 0", decode_gemm, ORT},

    {"GatherBlockQuantized", TN_PACKED_GATHER, "data: Q; indices: Tind; scales: T; zero_points?: Q",
     "output: T",
     "bits: int = 4; block_size: int >= 0 = 128; gather_axis: int = 0; quantize_axis: int = 1",
     decode_packed_gather, .flags = TN_NEVER_FOLD, ORT},
    {"MatMulBnb4", TN_PACKED_MATMUL, "A: T; B: uint8; absmax: T", "Y: T",
     BLOCKS "quant_type: int >= 0; training_mode: int = 0; transB: int = 1", decode_code_book, ORT},
    {"MatMulNBits", TN_PACKED_MATMUL,
     "A: T; B: uint8; scales: T; zero_points?: TZ; g_idx?: int32; bias?: T", "Y: T",
     BLOCKS "accuracy_level: int = 0; bits: int = 4; weight_prepacked: int = 0", decode_n_bits,
     ORT},
    {0},
};
