/* Ops that only tenon runs, for layers that TensorFlow spells as several nodes. */
#include "graph/params/attention.h"
#include "graph/tensorflow/ops.h"

#define UNARY "x: T", "y: T"
#define NORM "axis: int; epsilon: float", tn_decode_layer_norm

#define HEADS "query_heads: int >= 1; key_heads: int >= 1; scale: float", decode_attention

static tn_status decode_attention(tn_call *call)
{
    const tn_node *node = call->node;
    tn_heads queries = {.heads = tn_int(node, "query_heads")},
             keys = {.heads = tn_int(node, "key_heads")};
    *TN_PARAMS(call, tn_attention_params) = (tn_attention_params){{queries, keys, keys},
                                                                  .left = -1,
                                                                  .right = -1,
                                                                  .has_scale = true,
                                                                  .scale = tn_float(node, "scale")};
    return TN_OK;
}

static tn_value *build_attention(tn_builder *b, const void *params, tn_value *const *inputs,
                                 int count)
{
    const tn_attention_params *p = params;
    if (!tn_is_plain_attention(p) || !p->has_scale ||
        (count > TN_PAST_KEYS && inputs[TN_PAST_KEYS]))
        return NULL;
    bool has_mask = count > TN_ATTENTION_MASK && inputs[TN_ATTENTION_MASK];
    tn_node *node = tn_build_start(b, has_mask ? "_TenonMaskedAttention" : "_TenonAttention", "",
                                   inputs, count);
    tn_put_int(node, "query_heads", p->operands[TN_QUERIES].heads);
    tn_put_int(node, "key_heads", p->operands[TN_KEYS].heads);
    tn_put_float(node, "scale", p->scale);
    return tn_build_end(b, node, 1);
}

const tn_op_spec tn_tf_fused_ops[] = {
    {"_TenonAttention", TN_ATTENTION, "q: T; k: T; v: T", "y: T", HEADS},
    {"_TenonMaskedAttention", TN_ATTENTION, "q: T; k: T; v: T; mask: T", "y: T", HEADS},
    {"_TenonGelu", TN_GELU, UNARY},
    {"_TenonGeluTanh", TN_GELU_TANH, UNARY},
    {"_TenonHardSigmoid", TN_HARD_SIGMOID, UNARY, "alpha: float; beta: float",
     tn_decode_coefficients},
    {"_TenonHardSwish", TN_HARD_SWISH, UNARY},
    {"_TenonSwish", TN_SWISH, UNARY, "alpha: float", tn_decode_coefficients},
    {"_TenonLayerNorm", TN_LAYER_NORM, "x: T; scale: T; offset: T", "y: T", NORM},
    {"_TenonRmsNorm", TN_RMS_NORM, "x: T; scale: T", "y: T", NORM},
    {0},
};

const tn_recipe tn_tf_fused_recipes[] = {
    {TN_ATTENTION, build_attention, TN_TARGET_TENON},
    {TN_GELU, NULL, TN_TARGET_TENON, "_TenonGelu"},
    {TN_GELU_TANH, NULL, TN_TARGET_TENON, "_TenonGeluTanh"},
    {TN_HARD_SIGMOID, tn_build_with_coefficients, TN_TARGET_TENON, "_TenonHardSigmoid"},
    {TN_HARD_SWISH, NULL, TN_TARGET_TENON, "_TenonHardSwish"},
    {TN_SWISH, tn_build_with_coefficients, TN_TARGET_TENON, "_TenonSwish"},
    {TN_LAYER_NORM, tn_build_layer_norm, TN_TARGET_TENON, "_TenonLayerNorm"},
    {TN_RMS_NORM, tn_build_layer_norm, TN_TARGET_TENON, "_TenonRmsNorm"},
    {0},
};
