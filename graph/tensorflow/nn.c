/* Products, and the other layers of neural networks. */
#include "graph/tensorflow/ops.h"

const tn_tf_activation tn_tf_activations[] = {
    {"Relu", {TN_RELU}, true, true},
    {"Relu6", {TN_CLAMP, 0, 6}, true, true},
    {"Elu", {TN_ELU, 1}, true, true},
    {"LeakyRelu", {TN_LEAKY_RELU}, true, true, TN_TF_2_8},
    {"Tanh", {TN_TANH}, true, .since = TN_TF_2_9},
    {"Sigmoid", {TN_SIGMOID}, true, .since = TN_TF_2_9},
    {"GeluExact", {TN_GELU}},
    {"GeluApproximate", {TN_GELU_TANH}},
    {"_FusedHardSwish", {TN_HARD_SWISH}},
    {"_MklSwish", {TN_SWISH, 1}},
    {0},
};

/* A list has `width` items for every axis; `neutral` ones for the batch and the channels. Leaves
 * `*items` as it is if there is no list. */
static tn_status spatial_items(tn_list list, const char *what, const tn_window *window, int width,
                               int64_t neutral, const tn_dim **items)
{
    if (list.count < 0)
        return TN_OK;
    if (list.count != width * (window->rank + 2))
        return tn_fail(TN_INVALID, "there must be %d %s", width * (window->rank + 2), what);
    for (int i = 0; i < width; i++)
        if (list.at[i] != neutral || list.at[width * tn_channel_axis(window) + i] != neutral)
            return tn_fail(TN_UNSUPPORTED, "tenon has no %s over the batch or the channels", what);
    *items = &list.at[(ptrdiff_t)width * tn_spatial_axis(window, 0)];
    return TN_OK;
}

typedef struct window_lists {
    const char *format;
    tn_list sizes, strides, dilations;
} window_lists;

static tn_status read_window(const tn_node *node, window_lists lists, tn_window *window)
{
    static const tn_dim ones[TN_MAX_SPATIAL] = {1, 1, 1}, zeros[2 * TN_MAX_SPATIAL];
    const char *format = lists.format, *padding = tn_word(node, "padding");
    if (strchr(format, '_'))
        return tn_fail(TN_UNSUPPORTED, "tenon has no data_format '%s'", format);
    TN_TRY(tn_window_init(window, (int)strlen(format) - 2, strncmp(format, "NC", 2) != 0));

    const tn_dim *sizes = ones, *strides = ones, *dilations = ones, *pads = zeros;
    TN_TRY(spatial_items(lists.sizes, "window sizes", window, 1, 1, &sizes));
    TN_TRY(spatial_items(lists.strides, "strides", window, 1, 1, &strides));
    TN_TRY(spatial_items(lists.dilations, "dilations", window, 1, 1, &dilations));
    if (tn_streq(padding, "EXPLICIT"))
        TN_TRY(spatial_items(tn_ints(node, "explicit_paddings"), "paddings", window, 2, 0, &pads));

    window->padding = tn_streq(padding, "SAME") ? TN_PADDING_SAME_UPPER : TN_PADDING_EXPLICIT;
    for (ptrdiff_t i = 0; i < window->rank; i++)
        window->axes[i] =
            (tn_window_axis){sizes[i], strides[i], dilations[i], pads[2 * i], pads[2 * i + 1]};
    return TN_OK;
}

static tn_status decode_window(const tn_node *node, tn_window *window)
{
    const char *format = tn_word(node, "data_format");
    return read_window(node,
                       (window_lists){*format ? format : "NHWC", tn_ints(node, "ksize"),
                                      tn_ints(node, "strides"), tn_ints(node, "dilations")},
                       window);
}

/* Its arguments follow so many operands. */
static tn_status decode_epilogue(const tn_call *call, int operands, tn_epilogue *epilogue)
{
    const tn_attr *ops = tn_find_attr_def(call->node->op, "fused_ops")
                             ? tn_find_attr(call->node, "fused_ops")
                             : NULL;
    if (!ops)
        return TN_OK;
    const char *first = ops->count > 0 ? ops->strings[0].data : "";
    epilogue->normalises = tn_streq(first, "FusedBatchNorm");
    epilogue->epsilon = tn_float(call->node, "epsilon");
    epilogue->adds = call->node->kind == TN_CONV && !epilogue->normalises && ops->count > 1 &&
                     tn_streq(ops->strings[1].data, "Add");
    int last = 1 + epilogue->adds;
    for (const tn_tf_activation *row = tn_tf_activations; row->name && ops->count == last + 1;
         row++)
        if (tn_streq(row->name, ops->strings[last].data))
            epilogue->activation = row->function;
    if (epilogue->activation.kind == TN_LEAKY_RELU)
        epilogue->activation.alpha = tn_float(call->node, "leakyrelu_alpha");

    if (!(epilogue->normalises || tn_streq(first, "BiasAdd")) ||
        (ops->count > last && !epilogue->activation.kind))
        return tn_fail(TN_UNSUPPORTED, "tenon cannot run these fused_ops");
    if (call->in_count != operands + (epilogue->normalises ? 4 : 1 + epilogue->adds))
        return tn_fail(TN_INVALID, "%s does not take %d arguments", first,
                       call->in_count - operands);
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
    return decode_epilogue(call, 2, &p->epilogue);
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
    bool depthwise = strstr(call->node->op_name, "Depthwise");
    *p = (tn_conv_params){.filter = depthwise ? TN_FILTER_HWCM : TN_FILTER_HWIO,
                          .groups = TN_UNKNOWN,
                          .input = 2,
                          .bias = call->in_count > 3 ? 3 : TN_NO_PORT,
                          .has_sizes = true,
                          .sizes = tn_operand_list(call, 0)};
    TN_TRY(decode_window(call->node, &p->window));
    for (int i = 0; depthwise && i < p->window.rank; i++)
        if (p->window.axes[i].dilation > 1)
            return tn_fail(TN_UNSUPPORTED, "TensorFlow's CPU kernel ignores these dilations");
    TN_TRY(decode_epilogue(call, 3, &p->epilogue));
    return p->epilogue.normalises ? tn_fail(TN_UNSUPPORTED, "tenon cannot run these fused_ops")
                                  : TN_OK;
}

static tn_status decode_pool(tn_call *call)
{
    tn_pool_params *p = TN_PARAMS(call, tn_pool_params);
    p->indexes_by_image = !tn_int(call->node, "include_batch_in_index");
    return decode_window(call->node, &p->window);
}

static tn_status decode_pool_v2(tn_call *call)
{
    window_lists lists = {tn_word(call->node, "data_format"), tn_operand_list(call, 1),
                          tn_operand_list(call, 2), tn_no_list()};
    if (!tn_list_is_concrete(lists.sizes) || !tn_list_is_concrete(lists.strides))
        return tn_fail(TN_UNSUPPORTED, "the window is not known before the run");
    return read_window(call->node, lists, &TN_PARAMS(call, tn_pool_params)->window);
}

static tn_status decode_patches(tn_call *call)
{
    const tn_node *node = call->node;
    window_lists lists = {strstr(node->op_name, "Volume") ? "NDHWC" : "NHWC",
                          tn_ints(node, "ksizes"), tn_ints(node, "strides"),
                          tn_ints(node, "rates")};
    return read_window(node, lists, &TN_PARAMS(call, tn_patch_params)->window);
}

static tn_status decode_matmul(tn_call *call)
{
    tn_matmul_params *p = TN_PARAMS(call, tn_matmul_params);
    *p = tn_plain_matmul();
    p->transpose_a = tn_int(call->node, "transpose_a");
    p->transpose_b = tn_int(call->node, "transpose_b");
    p->matrices_only = true;
    return decode_epilogue(call, 2, &p->epilogue);
}

static tn_status demand_rank(const tn_call *call, int operand, int least, int most)
{
    int rank = call->in[operand]->shape.rank;
    if (rank >= 0 && (rank < least || rank > most))
        return tn_fail(TN_INVALID, "operand %d needs at %s %d axes, and has %d", operand,
                       rank < least ? "least" : "most", rank < least ? least : most, rank);
    return TN_OK;
}

static tn_status decode_batch_matmul(tn_call *call)
{
    TN_TRY(demand_rank(call, 0, 2, TN_MAX_RANK));
    TN_TRY(demand_rank(call, 1, 2, TN_MAX_RANK));
    tn_matmul_params *p = TN_PARAMS(call, tn_matmul_params);
    *p = tn_plain_matmul();
    p->transpose_a = tn_int(call->node, "adj_x");
    p->transpose_b = tn_int(call->node, "adj_y");
    p->conjugates = true;
    return TN_OK;
}

static tn_status decode_batch_norm(tn_call *call)
{
    const tn_node *node = call->node;
    int rank = (int)strlen(tn_word(node, "data_format")); /* A letter for each axis. */
    TN_TRY(demand_rank(call, 0, rank, rank));
    *TN_PARAMS(call, tn_batch_norm_params) =
        (tn_batch_norm_params){strncmp(tn_word(node, "data_format"), "NC", 2) == 0 ? 1 : -1,
                               tn_float(node, "epsilon"), tn_int(node, "is_training"),
                               1 - tn_float(node, "exponential_avg_factor"), .unbiased = true};
    return TN_OK;
}

static tn_status decode_global_norm(tn_call *call)
{
    *TN_PARAMS(call, tn_global_norm_params) = (tn_global_norm_params){
        tn_float(call->node, "variance_epsilon"), tn_int(call->node, "scale_after_normalization")};
    return TN_OK;
}

static tn_status decode_local_response(tn_call *call)
{
    const tn_node *node = call->node;
    int64_t radius = tn_int(node, "depth_radius");
    *TN_PARAMS(call, tn_local_response_params) = (tn_local_response_params){-1,
                                                                            radius,
                                                                            radius,
                                                                            tn_float(node, "bias"),
                                                                            tn_float(node, "alpha"),
                                                                            tn_float(node, "beta")};
    return TN_OK;
}

static tn_status decode_softmax(tn_call *call)
{
    *TN_PARAMS(call, tn_softmax_params) =
        (tn_softmax_params){-1, .log = tn_streq(call->node->op_name, "LogSoftmax")};
    return TN_OK;
}

#define WINDOW                                                                                    \
    "strides: list(int); padding: {'SAME', 'VALID', 'EXPLICIT'}; explicit_paddings: list(int) = " \
    "[]; data_format: {'NHWC', 'NCHW', 'NCHW_VECT_C'} = 'NHWC'; "
#define CONV WINDOW "dilations: list(int) = [1, 1, 1, 1]; "
#define POOL WINDOW "ksize: list(int)"
#define FLOAT "T: type = DT_FLOAT; "
#define STEPS "strides: list(int); padding: {'SAME', 'VALID'}; "
#define WINDOW_3D STEPS "data_format: {'NDHWC', 'NCDHW'} = 'NDHWC'; "
#define CONV_3D WINDOW_3D "dilations: list(int) = [1, 1, 1, 1, 1]; "
#define POOL_3D WINDOW_3D "ksize: list(int)"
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

const tn_op_spec tn_tf_nn_ops[] = {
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
    {"_TenonConv2DBackpropInput", TN_CONV_TRANSPOSE,
     "input_sizes: int32; filter: T; out_backprop: T; args: num_args * T", "output: T", CONV FUSED,
     decode_conv_transpose},
    {"DepthwiseConv2dNativeBackpropInput", TN_CONV_TRANSPOSE,
     "input_sizes: int32; filter: T; out_backprop: T", "output: T", CONV, decode_conv_transpose},
    {"Conv3D", TN_CONV, "input: T; filter: T", "output: T", CONV_3D, decode_conv},
    {"Conv3DBackpropInputV2", TN_CONV_TRANSPOSE, "input_sizes: Tshape; filter: T; out_backprop: T",
     "output: T", CONV_3D "Tshape: type = DT_INT32", decode_conv_transpose},

    {"MatMul", TN_MATMUL, "a: T; b: T", "product: T", TRANSPOSES, decode_matmul},
    {"_FusedMatMul", TN_MATMUL, "a: T; b: T; args: num_args * T", "product: T", TRANSPOSES FUSED,
     decode_matmul},
    {"BatchMatMul", TN_MATMUL, "x: T; y: T", "output: T", ADJOINTS, decode_batch_matmul},
    {"BatchMatMulV2", TN_MATMUL, "x: T; y: T", "output: T", ADJOINTS, decode_batch_matmul},
    {"BatchMatMulV3", TN_MATMUL, "x: Ta; y: Tb", "output: Tout", ADJOINTS, decode_batch_matmul},
    {"Einsum", TN_EINSUM, "inputs: N * T", "output: T", "N: int >= 1; equation: string",
     tn_decode_einsum},

    {"AvgPool", TN_AVERAGE_POOL, "value: T", "output: T", POOL, decode_pool},
    {"AvgPool3D", TN_AVERAGE_POOL, "input: T", "output: T", POOL_3D, decode_pool},
    {"MaxPool", TN_MAX_POOL, "input: T", "output: T", FLOAT POOL, decode_pool},
    {"MaxPool3D", TN_MAX_POOL, "input: T", "output: T", POOL_3D, decode_pool},
    {"MaxPoolV2", TN_MAX_POOL, "input: T; ksize: int32; strides: int32", "output: T",
     FLOAT "padding: {'SAME', 'VALID'}; data_format: {'NHWC', 'NCHW', 'NCHW_VECT_C'} = 'NHWC'",
     decode_pool_v2},
    {"MaxPoolWithArgmax", TN_MAX_POOL, "input: T", "output: T; argmax: Targmax",
     STEPS "ksize: list(int); Targmax: type = DT_INT64; include_batch_in_index: bool = false",
     decode_pool},
    {"ExtractImagePatches", TN_EXTRACT_PATCHES, "images: T", "patches: T",
     STEPS "ksizes: list(int); rates: list(int)", decode_patches},
    {"ExtractVolumePatches", TN_EXTRACT_PATCHES, "input: T", "patches: T",
     STEPS "ksizes: list(int)", decode_patches},

    {"FusedBatchNorm", TN_BATCH_NORM, NORM_INPUTS("T"), NORM_OUTPUTS("T"), NORM, decode_batch_norm},
    {"FusedBatchNormV2", TN_BATCH_NORM, NORM_INPUTS("U"), NORM_OUTPUTS("U"), NORM,
     decode_batch_norm},
    {"FusedBatchNormV3", TN_BATCH_NORM, NORM_INPUTS("U"), NORM_OUTPUTS("U") "; reserve_space_3: U",
     NORM, decode_batch_norm},
    {"BatchNormWithGlobalNormalization", TN_GLOBAL_NORM, "t: T; m: T; v: T; beta: T; gamma: T",
     "result: T", "variance_epsilon: float; scale_after_normalization: bool", decode_global_norm},
    {"LRN", TN_LOCAL_RESPONSE_NORM, "input: T", "output: T",
     FLOAT "depth_radius: int >= 0 = 5; bias: float = 1; alpha: float = 1; beta: float = 0.5",
     decode_local_response},

    {"LogSoftmax", TN_SOFTMAX, "logits: T", "logsoftmax: T", "", decode_softmax},
    {"Softmax", TN_SOFTMAX, "logits: T", "softmax: T", "", decode_softmax},
    {0},
};
