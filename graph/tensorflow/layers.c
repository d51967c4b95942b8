/* Products, and the other layers of neural networks. */
#include "graph/tensorflow/ops.h"

const tn_tf_activation tn_tf_activations[] = {
    {"Relu", {TN_RELU}, true},
    {"Relu6", {TN_CLAMP, 0, 6}, true},
    {"Elu", {TN_ELU, 1}, true},
    {"LeakyRelu", {TN_LEAKY_RELU}, true},
    {"Tanh", {TN_TANH}},
    {"Sigmoid", {TN_SIGMOID}},
    {0},
};

/* The items of an attribute that has `width` for every axis; `neutral` for batch and channels. */
static tn_status spatial_items(const tn_node *node, const char *name, const tn_window *window,
                               int width, int64_t neutral, const tn_dim **items)
{
    tn_list list = tn_ints(node, name);
    if (list.count != width * (window->rank + 2))
        return tn_fail(TN_INVALID, "'%s' must have %d items", name, width * (window->rank + 2));
    for (int i = 0; i < width; i++)
        if (list.at[i] != neutral || list.at[width * tn_channel_axis(window) + i] != neutral)
            return tn_fail(TN_UNSUPPORTED, "tenon has no '%s' over the batch or the channels",
                           name);
    *items = &list.at[(ptrdiff_t)width * tn_spatial_axis(window, 0)];
    return TN_OK;
}

static tn_status decode_window(const tn_node *node, tn_window *window)
{
    static const tn_dim ones[TN_MAX_SPATIAL] = {1, 1, 1}, zeros[2 * TN_MAX_SPATIAL];
    const char *format = tn_word(node, "data_format"), *padding = tn_word(node, "padding");
    if (strchr(format, '_'))
        return tn_fail(TN_UNSUPPORTED, "tenon has no data_format '%s'", format);
    TN_TRY(tn_window_init(window, (int)strlen(format) - 2, strncmp(format, "NC", 2) != 0));

    const tn_dim *sizes = ones, *strides, *dilations = ones, *pads = zeros;
    TN_TRY(spatial_items(node, "strides", window, 1, 1, &strides));
    if (tn_ints(node, "ksize").count >= 0)
        TN_TRY(spatial_items(node, "ksize", window, 1, 1, &sizes));
    if (tn_ints(node, "dilations").count >= 0)
        TN_TRY(spatial_items(node, "dilations", window, 1, 1, &dilations));
    if (tn_streq(padding, "EXPLICIT"))
        TN_TRY(spatial_items(node, "explicit_paddings", window, 2, 0, &pads));

    window->padding = tn_streq(padding, "SAME") ? TN_PADDING_SAME_UPPER : TN_PADDING_EXPLICIT;
    for (ptrdiff_t i = 0; i < window->rank; i++)
        window->axes[i] =
            (tn_window_axis){sizes[i], strides[i], dilations[i], pads[2 * i], pads[2 * i + 1]};
    return TN_OK;
}

static tn_status decode_epilogue(const tn_call *call, tn_epilogue *epilogue)
{
    const tn_attr *ops = tn_find_attr_def(call->node->op, "fused_ops")
                             ? tn_find_attr(call->node, "fused_ops")
                             : NULL;
    if (!ops)
        return TN_OK;
    const char *first = ops->count > 0 ? ops->strings[0].data : "";
    epilogue->normalises = tn_streq(first, "FusedBatchNorm");
    epilogue->epsilon = tn_float(call->node, "epsilon");
    for (const tn_tf_activation *row = tn_tf_activations; row->name && ops->count == 2; row++)
        if (tn_streq(row->name, ops->strings[1].data))
            epilogue->activation = row->function;
    if (epilogue->activation.kind == TN_LEAKY_RELU)
        epilogue->activation.alpha = tn_float(call->node, "leakyrelu_alpha");

    if (!(epilogue->normalises || tn_streq(first, "BiasAdd")) ||
        (ops->count > 1 && !epilogue->activation.kind))
        return tn_fail(TN_UNSUPPORTED, "tenon cannot run these fused_ops");
    if (call->in_count != (epilogue->normalises ? 6 : 3))
        return tn_fail(TN_INVALID, "%s does not take %d arguments", first, call->in_count - 2);
    return TN_OK;
}

static tn_status decode_conv(tn_call *call)
{
    tn_conv_params *p = TN_PARAMS(call, tn_conv_params);
    *p = (tn_conv_params){.filter = TN_FILTER_HWIO, .groups = TN_UNKNOWN};
    const char *filter_format = tn_word(call->node, "filter_format");
    if (*filter_format && !tn_streq(filter_format, "HWIO"))
        return tn_fail(TN_UNSUPPORTED, "tenon has no filter_format '%s'", filter_format);
    TN_TRY(decode_window(call->node, &p->window));
    return decode_epilogue(call, &p->epilogue);
}

static tn_status decode_depthwise(tn_call *call)
{
    TN_TRY(decode_conv(call));
    ((tn_conv_params *)call->params)->filter = TN_FILTER_HWCM;
    return TN_OK;
}

static tn_status decode_conv_transpose(tn_call *call)
{
    tn_conv_params *p = TN_PARAMS(call, tn_conv_params);
    *p = (tn_conv_params){.filter = TN_FILTER_HWIO,
                          .groups = 1,
                          .input = 2,
                          .bias = -1,
                          .has_sizes = true,
                          .sizes = tn_operand_list(call, 0)};
    return decode_window(call->node, &p->window);
}

static tn_status decode_pool(tn_call *call)
{
    return decode_window(call->node, &TN_PARAMS(call, tn_pool_params)->window);
}

static tn_status decode_matmul(tn_call *call)
{
    tn_matmul_params *p = TN_PARAMS(call, tn_matmul_params);
    *p = tn_plain_matmul();
    p->transpose_a = tn_int(call->node, "transpose_a");
    p->transpose_b = tn_int(call->node, "transpose_b");
    p->matrices_only = true;
    return decode_epilogue(call, &p->epilogue);
}

static tn_status decode_batch_matmul(tn_call *call)
{
    tn_matmul_params *p = TN_PARAMS(call, tn_matmul_params);
    *p = tn_plain_matmul();
    p->transpose_a = tn_int(call->node, "adj_x");
    p->transpose_b = tn_int(call->node, "adj_y");
    if ((p->transpose_a || p->transpose_b) && tn_dtype_in(tn_operand_dtype(call, 0), TN_COMPLEX))
        return tn_fail(TN_UNSUPPORTED, "tenon has no adjoint of complex matrices");
    return TN_OK;
}

static tn_status decode_batch_norm(tn_call *call)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_batch_norm_params) =
        (tn_batch_norm_params){strncmp(tn_word(node, "data_format"), "NC", 2) == 0 ? 1 : -1,
                               tn_float(node, "epsilon"), tn_int(node, "is_training")};
    return TN_OK;
}

static tn_status decode_softmax(tn_call *call)
{
    *TN_PARAMS(call, tn_softmax_params) =
        (tn_softmax_params){-1, .log = tn_streq(call->node->op_name, "LogSoftmax")};
    return TN_OK;
}

static tn_status decode_resize(tn_call *call)
{
    tn_sampling sampling = tn_int(call->node, "half_pixel_centers") ? TN_HALF_PIXEL
                           : tn_int(call->node, "align_corners")    ? TN_ALIGN_CORNERS
                                                                    : TN_ASYMMETRIC;
    *TN_PARAMS(call, tn_resize_params) = (tn_resize_params){1, tn_operand_list(call, 1), sampling};
    return TN_OK;
}

#define WINDOW                                                                                    \
    "strides: list(int); padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int) = " \
    "[]; data_format: {'NHWC', 'NCHW', 'NCHW_VECT_C'} = 'NHWC'; "
#define CONV WINDOW "dilations: list(int) = [1, 1, 1, 1]; "
#define POOL WINDOW "ksize: list(int)"
#define TRANSPOSES "transpose_a: bool = false; transpose_b: bool = false; "
#define ADJOINTS "adj_x: bool = false; adj_y: bool = false"
#define FUSED                                                                                      \
    "num_args: int >= 0; fused_ops: list(string) = []; epsilon: float = 0.0001; leakyrelu_alpha: " \
    "float = 0.2; "
#define NORM_INPUTS(type) "x: T; scale: " type "; offset: " type "; mean: " type "; variance: " type
#define NORM_OUTPUTS(type)                                                         \
    "y: T; batch_mean: " type "; batch_variance: " type "; reserve_space_1: " type \
    "; reserve_space_2: " type
#define NORM                                                                                 \
    "epsilon: float = 0.0001; exponential_avg_factor: float = 1; is_training: bool = true; " \
    "data_format: {'NHWC', 'NCHW', 'NDHWC', 'NCDHW'} = 'NHWC'"

const tn_op_spec tn_tf_layer_ops[] = {
    {"Conv2D", TN_CONV, "input: T; filter: T", "output: T", CONV, decode_conv},
    {"DepthwiseConv2dNative", TN_CONV, "input: T; filter: T", "output: T", CONV, decode_depthwise},
    {"_FusedConv2D", TN_CONV,
     "input: T; filter: T; args: num_args * any; host_args: num_host_args * float", "output: T",
     CONV FUSED "TArgs?: list(type); num_host_args: int >= 0 = 0; filter_format: string = 'HWIO'",
     decode_conv},
    {"_FusedDepthwiseConv2dNative", TN_CONV, "input: T; filter: T; args: num_args * T", "output: T",
     CONV FUSED, decode_depthwise},
    {"Conv2DBackpropInput", TN_CONV_TRANSPOSE, "input_sizes: int32; filter: T; out_backprop: T",
     "output: T", CONV, decode_conv_transpose},

    {"MatMul", TN_MATMUL, "a: T; b: T", "product: T", TRANSPOSES, decode_matmul},
    {"_FusedMatMul", TN_MATMUL, "a: T; b: T; args: num_args * T", "product: T", TRANSPOSES FUSED,
     decode_matmul},
    {"BatchMatMul", TN_MATMUL, "x: T; y: T", "output: T", ADJOINTS, decode_batch_matmul},
    {"BatchMatMulV2", TN_MATMUL, "x: T; y: T", "output: T", ADJOINTS, decode_batch_matmul},
    {"Einsum", TN_EINSUM, "inputs: N * T", "output: T", "N: int >= 1; equation: string",
     tn_decode_einsum},

    {"AvgPool", TN_AVERAGE_POOL, "value: T", "output: T", POOL, decode_pool},
    {"MaxPool", TN_MAX_POOL, "input: T", "output: T", POOL, decode_pool},

    {"FusedBatchNorm", TN_BATCH_NORM, NORM_INPUTS("T"), NORM_OUTPUTS("T"), NORM, decode_batch_norm},
    {"FusedBatchNormV2", TN_BATCH_NORM, NORM_INPUTS("U"), NORM_OUTPUTS("U"), NORM,
     decode_batch_norm},
    {"FusedBatchNormV3", TN_BATCH_NORM, NORM_INPUTS("U"), NORM_OUTPUTS("U") "; reserve_space_3: U",
     NORM, decode_batch_norm},

    {"LogSoftmax", TN_SOFTMAX, "logits: T", "logsoftmax: T", "", decode_softmax},
    {"Softmax", TN_SOFTMAX, "logits: T", "softmax: T", "", decode_softmax},
    {"ResizeBilinear", TN_RESIZE, "images: T; size: int32", "resized_images: float",
     "align_corners: bool = false; half_pixel_centers: bool = false", decode_resize},
    {0},
};
