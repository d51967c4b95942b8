/* Products, convolutions and pools. */
#include "graph/onnx/ops.h"

/* Leaves `*items` as it is if the attribute is absent. */
static tn_status read_items(const tn_node *node, const char *name, int count, const tn_dim **items)
{
    tn_list list = tn_ints(node, name);
    if (list.count <= 0)
        return TN_OK;
    *items = list.at;
    return list.count == count ? TN_OK
                               : tn_fail(TN_INVALID, "'%s' must have %d items", name, count);
}

static tn_status read_window(const tn_node *node, int rank, tn_window *window)
{
    static const tn_dim ones[TN_MAX_SPATIAL] = {1, 1, 1}, zeros[2 * TN_MAX_SPATIAL];
    static const char *const paddings[] = {[TN_PADDING_EXPLICIT] = "NOTSET",
                                           [TN_PADDING_SAME_UPPER] = "SAME_UPPER",
                                           [TN_PADDING_SAME_LOWER] = "SAME_LOWER"};
    TN_TRY(tn_window_init(window, rank, tn_int(node, "channels_last")));

    const tn_dim *sizes = ones, *strides = ones, *dilations = ones, *pads = zeros;
    TN_TRY(read_items(node, "kernel_shape", rank, &sizes));
    TN_TRY(read_items(node, "strides", rank, &strides));
    TN_TRY(read_items(node, "dilations", rank, &dilations));
    int padding = TN_PADDING_EXPLICIT;
    bool valid = tn_streq(tn_word(node, "auto_pad"), "VALID");
    if (!valid && *tn_word(node, "auto_pad"))
        TN_TRY(tn_choice(node, "auto_pad", paddings, TN_COUNT(paddings), &padding));
    if (!valid && padding == TN_PADDING_EXPLICIT)
        TN_TRY(read_items(node, "pads", 2 * rank, &pads));

    window->padding = (tn_padding)padding;
    window->rounds_up = tn_int(node, "ceil_mode");
    for (int i = 0; i < rank; i++)
        window->axes[i] =
            (tn_window_axis){sizes[i], strides[i], dilations[i], pads[i], pads[rank + i]};
    return TN_OK;
}

static tn_status decode_window(const tn_call *call, tn_window *window)
{
    int rank = (int)tn_max(tn_operand_shape(call, 0).rank, tn_operand_shape(call, 1).rank) - 2;
    return read_window(call->node, rank > 0 ? rank : tn_ints(call->node, "kernel_shape").count,
                       window);
}

tn_status tn_onnx_decode_conv(tn_call *call)
{
    tn_conv_params *p = TN_PARAMS(call, tn_conv_params);
    *p = (tn_conv_params){.filter = TN_FILTER_OIHW, .groups = tn_int(call->node, "group")};
    return decode_window(call, &p->window);
}

static tn_status decode_conv_transpose(tn_call *call)
{
    TN_TRY(tn_onnx_decode_conv(call));
    tn_conv_params *p = call->params;
    p->bias = 2;
    p->sizes = tn_ints(call->node, "output_shape");
    p->has_sizes = p->sizes_set_padding = p->sizes.count > 0;
    p->extra = tn_ints(call->node, "output_padding");
    return TN_OK;
}

static tn_status decode_deform_conv(tn_call *call)
{
    TN_TRY(tn_onnx_decode_conv(call));
    tn_deform_params p = {*(tn_conv_params *)call->params, tn_int(call->node, "offset_group")};
    *TN_PARAMS(call, tn_deform_params) = p;
    return TN_OK;
}

tn_status tn_onnx_decode_pool(tn_call *call)
{
    const tn_node *node = call->node;
    tn_pool_params *p = TN_PARAMS(call, tn_pool_params);
    *p = (tn_pool_params){.counts_padding = tn_int(node, "count_include_pad"),
                          .power = (double)tn_int(node, "p"),
                          .indexes_by_column = tn_int(node, "storage_order"),
                          .crops = true};
    return decode_window(call, &p->window);
}

static tn_status decode_global_pool(tn_call *call)
{
    TN_TRY(tn_onnx_decode_pool(call));
    tn_window *window = &((tn_pool_params *)call->params)->window;
    for (int i = 0; i < window->rank; i++) {
        window->axes[i].size = tn_operand_shape(call, 0).dims[tn_spatial_axis(window, i)];
        if (window->axes[i].size == 0)
            return tn_fail(TN_UNSUPPORTED, "tenon does not pool an empty image");
    }
    return TN_OK;
}

static tn_status decode_unpool(tn_call *call)
{
    tn_patch_params *p = TN_PARAMS(call, tn_patch_params);
    *p = (tn_patch_params){.has_sizes = tn_has_operand(call, 2), .sizes = tn_operand_list(call, 2)};
    return decode_window(call, &p->window);
}

static tn_status decode_sum_patches(tn_call *call)
{
    tn_patch_params *p = TN_PARAMS(call, tn_patch_params);
    *p = (tn_patch_params){.has_sizes = true, .sizes = tn_operand_list(call, 1)};
    tn_list block = tn_operand_list(call, 2);
    TN_TRY(read_window(call->node, (int)tn_min(block.count, p->sizes.count), &p->window));
    if (block.count != p->sizes.count)
        return tn_fail(TN_INVALID, "the image and the block differ in rank");
    for (int i = 0; i < block.count; i++)
        p->window.axes[i].size = block.at[i];
    return TN_OK;
}

static tn_status decode_matmul(tn_call *call)
{
    *TN_PARAMS(call, tn_matmul_params) = tn_plain_matmul();
    return TN_OK;
}

tn_status tn_onnx_decode_gemm(tn_call *call)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_matmul_params) =
        (tn_matmul_params){tn_int(node, "transA"), tn_int(node, "transB"), true,
                           tn_float(node, "alpha"), tn_float(node, "beta")};
    return TN_OK;
}

/* From opset 29 on, A may have any rank. */
static tn_status decode_gemm_29(tn_call *call)
{
    int rank = tn_operand_shape(call, 1).rank;
    if (rank >= 0 && rank != 2)
        return tn_fail(TN_INVALID, "B must be a matrix");
    TN_TRY(tn_onnx_decode_gemm(call));
    ((tn_matmul_params *)call->params)->matrices_only = tn_operand_shape(call, 0).rank == 2;
    return TN_OK;
}

static tn_status decode_grouped_matmul(tn_call *call)
{
    TN_PARAMS(call, tn_matmul_params)->transpose_b = tn_int(call->node, "transB");
    return TN_OK;
}

#define GEMM "alpha: float = 1; beta: float = 1; transA: int = 0; transB: int = 0"
#define STEPS "pads?: list(int); strides?: list(int); "
#define WINDOW STEPS "auto_pad: string = 'NOTSET'; dilations?: list(int); "
#define CONV WINDOW "kernel_shape?: list(int); group: int >= 1 = 1; "
#define POOL WINDOW "kernel_shape: list(int) >= 1; ceil_mode: int = 0; "

const tn_op_spec tn_onnx_nn_ops[] = {
    {"Conv", TN_CONV, "X: T; W: T; B?: T", "Y: T", CONV, tn_onnx_decode_conv, 1},
    {"ConvTranspose", TN_CONV_TRANSPOSE, "X: T; W: T; B?: T", "Y: T",
     CONV "output_padding?: list(int); output_shape?: list(int)", decode_conv_transpose, 1},
    {"DeformConv", TN_DEFORM_CONV, "X: T; W: T; offset: T; B?: T; mask?: T", "Y: T",
     CONV "offset_group: int >= 1 = 1", decode_deform_conv, 19},

    {"Einsum", TN_EINSUM, "Inputs: T...", "Output: T", "equation: string", tn_decode_einsum, 12},
    {"Gemm", TN_MATMUL, "A: T; B: T; C?: T", "Y: T", GEMM, tn_onnx_decode_gemm, 7},
    {"Gemm", TN_MATMUL, "A: T; B: T; C?: T", "Y: T", GEMM, decode_gemm_29, 29},
    {"GroupedMatMul", TN_GROUPED_MATMUL, "input: T; weights: T; group_indices: Tind; bias?: T",
     "output: T", "transB: int = 0", decode_grouped_matmul, 29},
    {"MatMul", TN_MATMUL, "A: T; B: T", "Y: T", "", decode_matmul, 1},

    {"AveragePool", TN_AVERAGE_POOL, "X: T", "Y: T", POOL "count_include_pad: int = 0",
     tn_onnx_decode_pool, 1},
    {"MaxPool", TN_MAX_POOL, "X: T", "Y: T; Indices?: int64", POOL "storage_order: int = 0",
     tn_onnx_decode_pool, 1},
    {"LpPool", TN_LP_POOL, "X: T", "Y: T", POOL "p: int >= 1 = 2", tn_onnx_decode_pool, 2},
    {"GlobalLpPool", TN_LP_POOL, "X: T", "Y: T", "p: int >= 1 = 2", decode_global_pool, 2},
    {"MaxUnpool", TN_UNPOOL, "X: T; I: int64; output_shape?: int64", "output: T",
     STEPS "kernel_shape: list(int) >= 1", decode_unpool, 9},
    {"Col2Im", TN_SUM_PATCHES, "input: T; image_shape: int64; block_shape: int64", "output: T",
     STEPS "dilations?: list(int)", decode_sum_patches, 18},
    {0},
};
