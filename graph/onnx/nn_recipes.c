/* How rules write products and layers in an ONNX model. */
#include "graph/onnx/ops.h"

/* Leaves out a list that holds nothing but the default. */
static void put_unless_all(tn_node *node, const char *name, const int64_t *items, int count,
                           int64_t usual)
{
    for (int i = 0; i < count; i++) {
        if (items[i] != usual) {
            tn_put_ints(node, name, items, count);
            return;
        }
    }
}

static void put_window(tn_node *node, const tn_window *window)
{
    int rank = window->rank;
    int64_t sizes[TN_MAX_SPATIAL], strides[TN_MAX_SPATIAL], dilations[TN_MAX_SPATIAL],
        pads[2 * TN_MAX_SPATIAL] = {0};
    for (int i = 0; i < rank; i++) {
        sizes[i] = window->axes[i].size;
        strides[i] = window->axes[i].stride;
        dilations[i] = window->axes[i].dilation;
        pads[i] = window->axes[i].before;
        pads[rank + i] = window->axes[i].after;
    }
    if (window->channels_last)
        tn_put_int(node, "channels_last", 1);
    if (tn_list_is_concrete((tn_list){rank, sizes}))
        tn_put_ints(node, "kernel_shape", sizes, rank);
    put_unless_all(node, "strides", strides, rank, 1);
    put_unless_all(node, "dilations", dilations, rank, 1);
    if (window->padding == TN_PADDING_EXPLICIT)
        put_unless_all(node, "pads", pads, 2 * rank, 0);
    else
        tn_put_word(node, "auto_pad",
                    window->padding == TN_PADDING_SAME_UPPER ? "SAME_UPPER" : "SAME_LOWER");
}

void tn_onnx_put_conv(tn_node *node, const tn_conv_params *p)
{
    put_window(node, &p->window);
    if (p->groups != 1)
        tn_put_int(node, "group", p->groups);
}

static tn_value *build_conv(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_conv_params *p = params;
    if (p->filter != TN_FILTER_OIHW || p->window.channels_last ||
        !tn_epilogue_is_bare(&p->epilogue))
        return NULL;
    tn_node *node = tn_build_start(b, "Conv", "", inputs, count);
    tn_onnx_put_conv(node, p);
    return tn_build_end(b, node, 1);
}

static tn_value *build_conv_transpose(tn_builder *b, const void *params, tn_value *const *inputs,
                                      int count)
{
    const tn_conv_params *p = params;
    if (p->has_sizes)
        return NULL;
    tn_node *node = tn_build_start(b, "ConvTranspose", "", inputs, count);
    tn_onnx_put_conv(node, p);
    put_unless_all(node, "output_padding", p->extra.at, p->extra.count, 0);
    return tn_build_end(b, node, 1);
}

tn_value *tn_onnx_build_pool(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_pool_params *p = params;
    if (b->recipe->domain ? tn_value_dtype(inputs[0]) != TN_FLOAT32 : p->window.channels_last)
        return NULL;
    tn_node *node = tn_build_start_own(b, inputs, count);
    put_window(node, &p->window);
    if (p->window.rounds_up)
        tn_put_int(node, "ceil_mode", 1);
    if (p->counts_padding)
        tn_put_int(node, "count_include_pad", 1);
    return tn_build_end(b, node, 1);
}

/* Before opset 13 it spans all the axes from its own on. */
static tn_value *build_softmax(tn_builder *b, const void *params, tn_value *const *inputs,
                               int count)
{
    const tn_softmax_params *p = params;
    if (tn_model_opset(b->graph->model, "") < 13 && p->axis != inputs[0]->desc.shape.rank - 1)
        return NULL;
    tn_node *node = tn_build_start(b, p->log ? "LogSoftmax" : "Softmax", "", inputs, 1);
    tn_put_int(node, "axis", p->axis);
    return tn_build_end(b, node, 1);
}

void tn_onnx_put_gemm(tn_node *node, const tn_matmul_params *p)
{
    if (p->transpose_a)
        tn_put_int(node, "transA", 1);
    if (p->transpose_b)
        tn_put_int(node, "transB", 1);
    if (p->alpha != 1)
        tn_put_float(node, "alpha", p->alpha);
    if (p->beta != 1)
        tn_put_float(node, "beta", p->beta);
}

static tn_value *build_matmul(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_matmul_params *p = params;
    tn_value *bias = count > 2 ? inputs[2] : NULL;
    int64_t opset = tn_model_opset(b->graph->model, "");
    bool plain = !p->transpose_a && !p->transpose_b && p->alpha == 1 && (!bias || p->beta == 1);
    bool matrices =
        p->matrices_only || (inputs[0]->desc.shape.rank == 2 && inputs[1]->desc.shape.rank == 2);
    bool has_gemm =
        matrices && opset >= (bias ? 7 : 11) && tn_dtype_in(tn_value_dtype(inputs[0]), TN_FLOATS);
    if (!tn_epilogue_is_bare(&p->epilogue))
        return NULL;
    if (has_gemm && (bias || !plain)) {
        tn_node *node = tn_build_start(b, "Gemm", "", inputs, count);
        tn_onnx_put_gemm(node, p);
        return tn_build_end(b, node, 1);
    }
    if (!plain)
        return NULL;
    tn_value *product = tn_build_end(b, tn_build_start(b, "MatMul", "", inputs, 2), 1);
    return bias ? tn_build(b, TN_ADD, NULL, TN_INPUTS(product, bias)) : product;
}

static tn_value *build_batch_norm(tn_builder *b, const void *params, tn_value *const *inputs,
                                  int count)
{
    const tn_batch_norm_params *p = params;
    if (p->axis != 1 || p->training)
        return NULL;
    tn_node *node = tn_build_start(b, "BatchNormalization", "", inputs, count);
    tn_put_float(node, "epsilon", p->epsilon);
    return tn_build_end(b, node, 1);
}

const tn_recipe tn_onnx_nn_recipes[] = {
    {TN_BATCH_NORM, build_batch_norm, .since = 7},
    {TN_CONV, build_conv},
    {TN_CONV_TRANSPOSE, build_conv_transpose},
    {TN_AVERAGE_POOL, tn_onnx_build_pool, .op = "AveragePool", 7},
    {TN_MAX_POOL, tn_onnx_build_pool, .op = "MaxPool"},
    {TN_SOFTMAX, build_softmax},
    {TN_LAYER_NORM, tn_build_layer_norm, .op = "LayerNormalization", 17},
    {TN_RMS_NORM, tn_build_layer_norm, .op = "RMSNormalization", 23},
    {TN_MATMUL, build_matmul},
    {0},
};
