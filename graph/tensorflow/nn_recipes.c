/* How rules write products and layers in a GraphDef. */
#include "graph/tensorflow/ops.h"

static tn_value *third(tn_value *const *inputs, int count)
{
    return count > 2 ? inputs[2] : NULL;
}

static tn_value *build_bias_add(tn_builder *b, const void *params, tn_value *const *inputs,
                                int count)
{
    int64_t axis = ((const tn_bias_add_params *)params)->axis;
    int rank = inputs[0]->desc.shape.rank;
    bool last = axis == -1 || axis == rank - 1;
    if (rank < 2 || !(last || axis == 1))
        return NULL;
    tn_node *node = tn_build_start(b, "BiasAdd", "", inputs, count);
    tn_put_word(node, "data_format", last ? "NHWC" : "NCHW");
    return tn_build_end(b, node, 1);
}

static tn_value *with_bias(tn_builder *b, tn_value *product, tn_value *bias, int64_t axis)
{
    return bias ? tn_build(b, TN_BIAS_ADD, &(tn_bias_add_params){axis}, TN_INPUTS(product, bias))
                : product;
}

static bool has_explicit_padding(const tn_window *window)
{
    bool padded = false;
    for (int i = 0; i < window->rank; i++)
        padded |= window->axes[i].before || window->axes[i].after;
    return padded && window->padding == TN_PADDING_EXPLICIT;
}

static void put_window(tn_node *node, const tn_window *window)
{
    int64_t sizes[] = {1, 1, 1, 1}, strides[] = {1, 1, 1, 1}, dilations[] = {1, 1, 1, 1},
            pads[8] = {0};
    bool padded = has_explicit_padding(window);
    for (int i = 0; i < window->rank; i++) {
        const tn_window_axis *axis = &window->axes[i];
        ptrdiff_t at = tn_spatial_axis(window, i);
        sizes[at] = axis->size;
        strides[at] = axis->stride;
        dilations[at] = axis->dilation;
        pads[2 * at] = axis->before;
        pads[2 * at + 1] = axis->after;
    }
    tn_put_word(node, "data_format", window->channels_last ? "NHWC" : "NCHW");
    tn_put_word(node, "padding",
                window->padding != TN_PADDING_EXPLICIT ? "SAME"
                : padded                               ? "EXPLICIT"
                                                       : "VALID");
    tn_put_ints(node, "strides", strides, 4);
    if (tn_is(node, TN_POOL))
        tn_put_ints(node, "ksize", sizes, 4);
    else if (node->graph->model->version >= TN_TF_1_14 ||
             tn_max(dilations[1], tn_max(dilations[2], dilations[3])) > 1)
        tn_put_ints(node, "dilations", dilations, 4);
    if (padded)
        tn_put_ints(node, "explicit_paddings", pads, 8);
}

static bool is_conv_2d(const tn_conv_params *p)
{
    return p->window.rank == 2 && p->filter != TN_FILTER_OIHW &&
           p->window.padding != TN_PADDING_SAME_LOWER;
}

/* SAME is what every release has, and what kernels are tuned for. But with a dilation, tf2onnx
 * makes of it what ONNX Runtime refuses. */
static tn_window same_if_possible(tn_window window, tn_shape x)
{
    bool is_same = has_explicit_padding(&window) && x.rank == window.rank + 2;
    for (int i = 0; is_same && i < window.rank; i++) {
        tn_window_axis axis = window.axes[i];
        tn_dim size = x.dims[tn_spatial_axis(&window, i)];
        tn_dim last = tn_dim_mul(tn_dim_sub(tn_dim_ceil_div(size, axis.stride), 1), axis.stride);
        tn_dim span = tn_dim_add(tn_dim_mul(tn_dim_sub(axis.size, 1), axis.dilation), 1);
        tn_dim total = tn_dim_max(tn_dim_sub(tn_dim_add(last, span), size), 0);
        is_same = total == axis.before + axis.after && axis.before == total / 2;
    }
    window.padding = is_same ? TN_PADDING_SAME_UPPER : window.padding;
    return window;
}

static tn_value *build_conv(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_conv_params *p = params;
    bool depthwise = p->filter == TN_FILTER_HWCM;
    bool stays_explicit = !depthwise && b->graph->model->version >= TN_TF_1_14 &&
                          p->window.rank == 2 &&
                          (p->window.axes[0].dilation > 1 || p->window.axes[1].dilation > 1);
    tn_window window =
        stays_explicit ? p->window : same_if_possible(p->window, inputs[0]->desc.shape);
    if (!is_conv_2d(p) || !tn_epilogue_is_bare(&p->epilogue) ||
        (has_explicit_padding(&window) &&
         b->graph->model->version < (depthwise ? TN_TF_2_4 : TN_TF_1_14)))
        return NULL;
    tn_node *node =
        tn_build_start(b, depthwise ? "DepthwiseConv2dNative" : "Conv2D", "", inputs, 2);
    put_window(node, &window);
    return with_bias(b, tn_build_end(b, node, 1), third(inputs, count), tn_channel_axis(&window));
}

static tn_value *build_pool(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_pool_params *p = params;
    if (p->window.rank != 2 || p->counts_padding)
        return NULL;
    tn_window window = same_if_possible(p->window, inputs[0]->desc.shape);
    if (has_explicit_padding(&window) &&
        (b->recipe->kind != TN_MAX_POOL || b->graph->model->version < TN_TF_2_4))
        return NULL;
    tn_node *node = tn_build_start_own(b, inputs, count);
    put_window(node, &window);
    return tn_build_end(b, node, 1);
}

static tn_value *build_softmax(tn_builder *b, const void *params, tn_value *const *inputs,
                               int count)
{
    const tn_softmax_params *p = params;
    if (p->axis != inputs[0]->desc.shape.rank - 1)
        return NULL;
    return tn_build_end(b, tn_build_start(b, p->log ? "LogSoftmax" : "Softmax", "", inputs, 1), 1);
}

static void put_transposes(tn_node *node, const tn_matmul_params *p)
{
    tn_put_bool(node, p->matrices_only ? "transpose_a" : "adj_x", p->transpose_a);
    tn_put_bool(node, p->matrices_only ? "transpose_b" : "adj_y", p->transpose_b);
}

static tn_value *build_matmul(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_matmul_params *p = params;
    const tn_value *bias = third(inputs, count);
    if (p->alpha != 1 || p->beta != 1 || !tn_epilogue_is_bare(&p->epilogue) ||
        (bias && bias->desc.shape.rank != 1))
        return NULL;
    tn_shape left = inputs[0]->desc.shape, right = inputs[1]->desc.shape;
    bool broadcasts = left.rank < 2 || left.rank != right.rank ||
                      !tn_shape_equal((tn_shape){left.rank - 2, left.dims},
                                      (tn_shape){right.rank - 2, right.dims});
    const char *op = p->matrices_only                         ? "MatMul"
                     : b->graph->model->version >= TN_TF_1_14 ? "BatchMatMulV2"
                     : broadcasts                             ? NULL
                                                              : "BatchMatMul";
    if (!op)
        return NULL;
    tn_node *node = tn_build_start(b, op, "", inputs, 2);
    put_transposes(node, p);
    return with_bias(b, tn_build_end(b, node, 1), third(inputs, count), -1);
}

static tn_value *build_einsum(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    tn_node *node = tn_build_start(b, "Einsum", "", inputs, count);
    tn_put_word(node, "equation",
                tn_strdup(tn_arena_of(node), ((const tn_einsum_params *)params)->equation));
    return tn_build_end(b, node, 1);
}

static tn_value *build_batch_norm(tn_builder *b, const void *params, tn_value *const *inputs,
                                  int count)
{
    const tn_batch_norm_params *p = params;
    if (inputs[0]->desc.shape.rank != 4 || (p->axis != 1 && p->axis != 3))
        return NULL;
    tn_node *node = tn_build_start_own(b, inputs, count);
    tn_put_float(node, "epsilon", p->epsilon);
    tn_put_word(node, "data_format", p->axis == 1 ? "NCHW" : "NHWC");
    tn_put_bool(node, "is_training", p->training);
    return tn_build_end(b, node, 1);
}

static const tn_tf_activation *find_activation(tn_unary_params wanted)
{
    for (const tn_tf_activation *row = tn_tf_activations; row->name; row++) {
        tn_unary_params f = row->function;
        if (f.kind == wanted.kind &&
            (f.kind == TN_LEAKY_RELU || (f.alpha == wanted.alpha && f.beta == wanted.beta)))
            return row;
    }
    return NULL;
}

/* NULL unless there is a bias, and the activation is one that the op takes. */
static tn_node *start_fused(tn_builder *b, const char *op, const tn_epilogue *epilogue,
                            tn_value *const *inputs, int count)
{
    const tn_tf_activation *activation = find_activation(epilogue->activation);
    bool runs =
        activation &&
        (b->recipe->target == TN_TARGET_TENON ||
         ((b->recipe->kind == TN_CONV ? activation->after_conv : activation->after_matmul) &&
          b->graph->model->version >= activation->since));
    int operands = b->recipe->kind == TN_CONV_TRANSPOSE ? 3 : 2;
    if (count <= operands || !inputs[operands] || epilogue->normalises ||
        (epilogue->activation.kind && !runs) ||
        (epilogue->adds && (count <= TN_RESIDUAL_OPERAND || b->recipe->target != TN_TARGET_TENON)))
        return NULL;

    int arguments = 1 + epilogue->adds;
    tn_node *node = tn_build_start(b, op, "", inputs, operands + arguments);
    tn_string names[] = {{"BiasAdd", strlen("BiasAdd")}, {"Add", strlen("Add")}, {0}};
    if (activation)
        names[arguments] = (tn_string){activation->name, strlen(activation->name)};
    tn_put_attr(node, tn_attr_list(tn_arena_of(node), "fused_ops", TN_ATTR_STRING, names,
                                   arguments + (activation != NULL)));
    tn_put_int(node, "num_args", arguments);
    if (epilogue->activation.kind == TN_LEAKY_RELU)
        tn_put_float(node, "leakyrelu_alpha", epilogue->activation.alpha);
    return node;
}

static tn_value *fuse_any_conv(tn_builder *b, const void *params, tn_value *const *inputs,
                               int count)
{
    const tn_conv_params *p = params;
    bool depthwise = p->filter == TN_FILTER_HWCM;
    tn_node *node = is_conv_2d(p)
                        ? start_fused(b, depthwise ? "_FusedDepthwiseConv2dNative" : "_FusedConv2D",
                                      &p->epilogue, inputs, count)
                        : NULL;
    if (!node)
        return NULL;
    put_window(node, &p->window);
    const int64_t dtypes[] = {tn_value_dtype(inputs[2]), tn_value_dtype(inputs[2])};
    if (!depthwise)
        tn_put_attr(node, tn_attr_list(tn_arena_of(node), "TArgs", TN_ATTR_DTYPE, dtypes,
                                       1 + p->epilogue.adds));
    return tn_build_end(b, node, 1);
}

/* The sizes come first, as the op has them. */
static tn_value *fuse_conv_transpose(tn_builder *b, const void *params, tn_value *const *inputs,
                                     int count)
{
    const tn_conv_params *p = params;
    tn_node *node = is_conv_2d(p) && p->filter == TN_FILTER_HWIO
                        ? start_fused(b, b->recipe->op, &p->epilogue, inputs, count)
                        : NULL;
    if (!node)
        return NULL;
    put_window(node, &p->window);
    return tn_build_end(b, node, 1);
}

static tn_value *fuse_stock_conv(tn_builder *b, const void *params, tn_value *const *inputs,
                                 int count)
{
    const tn_conv_params *p = params;
    bool runs = p->filter == TN_FILTER_HWIO && p->groups == 1 && p->window.channels_last &&
                tn_dtype_in(tn_value_dtype(inputs[0]), TN_ONLY(TN_FLOAT32) | TN_ONLY(TN_FLOAT64));
    return runs ? fuse_any_conv(b, params, inputs, count) : NULL;
}

static tn_value *fuse_any_matmul(tn_builder *b, const void *params, tn_value *const *inputs,
                                 int count)
{
    const tn_matmul_params *p = params;
    bool fits = p->matrices_only && p->alpha == 1 && p->beta == 1;
    tn_node *node = fits ? start_fused(b, "_FusedMatMul", &p->epilogue, inputs, count) : NULL;
    if (!node)
        return NULL;
    put_transposes(node, p);
    return tn_build_end(b, node, 1);
}

static tn_value *fuse_stock_matmul(tn_builder *b, const void *params, tn_value *const *inputs,
                                   int count)
{
    return tn_value_dtype(inputs[0]) == TN_FLOAT32 ? fuse_any_matmul(b, params, inputs, count)
                                                   : NULL;
}

const tn_recipe tn_tf_nn_recipes[] = {
    {TN_BIAS_ADD, build_bias_add},
    {TN_BATCH_NORM, build_batch_norm, .op = "FusedBatchNormV3", TN_TF_2_1},
    {TN_BATCH_NORM, build_batch_norm, .op = "FusedBatchNorm"},
    {TN_EINSUM, build_einsum, .since = TN_TF_2_1},
    {TN_AVERAGE_POOL, build_pool, .op = "AvgPool"},
    {TN_MAX_POOL, build_pool, .op = "MaxPool"},
    {TN_SOFTMAX, build_softmax, .since = TN_TF_1_14},
    {TN_CONV, build_conv},
    /* Today's op needs TArgs, and releases before 2.8 refuse an attribute that they do not know. */
    {TN_CONV, fuse_stock_conv, TN_TARGET_TENSORFLOW, .since = TN_TF_2_8},
    {TN_CONV, fuse_any_conv, TN_TARGET_TENON},
    {TN_CONV_TRANSPOSE, fuse_conv_transpose, TN_TARGET_TENON, "_TenonConv2DBackpropInput"},
    {TN_MATMUL, build_matmul},
    {TN_MATMUL, fuse_stock_matmul, TN_TARGET_TENSORFLOW, .since = TN_TF_1_14},
    {TN_MATMUL, fuse_any_matmul, TN_TARGET_TENON},
    {0},
};
