/* What ONNX Runtime refuses although the op's schema allows it, and what older opsets say only in
 * their prose. */
#include "graph/onnx/ops.h"

static tn_status limit_conv(const tn_node *node, int unused)
{
    const tn_window *window = &((const tn_conv_params *)node->params)->window;
    for (int i = 0; i < window->rank && window->padding != TN_PADDING_EXPLICIT; i++)
        if (window->axes[i].dilation > 1)
            return tn_fail(TN_UNSUPPORTED, "onnxruntime takes no auto_pad with dilations");
    return TN_OK;
}

static tn_status limit_variadic(const tn_node *node, int since)
{
    if (!node->op->inputs.at[0].variadic || tn_model_opset(node->graph->model, "") >= since)
        return TN_OK;
    for (int i = 1; i < node->inputs.count; i++)
        if (!tn_shape_equal(tn_input(node, i)->desc.shape, tn_input(node, 0)->desc.shape))
            return tn_fail(TN_UNSUPPORTED, "it broadcasts only from opset %d on", since);
    return TN_OK;
}

static tn_status limit_clip(const tn_node *node, int unused)
{
    for (int i = 1; i < node->inputs.count; i++)
        if (tn_input(node, i) && tn_input(node, i)->desc.shape.rank > 0)
            return tn_fail(TN_UNSUPPORTED, "its bounds must be scalars");
    return TN_OK;
}

const tn_limit tn_onnx_limits[] = {
    {TN_BINARY, limit_variadic, 8},
    {TN_CLIP, limit_clip},
    {TN_CONV, limit_conv},
    {TN_POOL, tn_limit_pool_padding},
    {0},
};
