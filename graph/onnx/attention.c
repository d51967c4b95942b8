/* Attention and rotary embeddings. */
#include "graph/params/attention.h"
#include "graph/onnx/ops.h"

static tn_status decode_attention(tn_call *call)
{
    const tn_node *node = call->node;
    int64_t stage = tn_int(node, "qk_matmul_output_mode"), key_heads = tn_int(node, "kv_num_heads");
    if (stage > TN_SCORES_NORMALISED)
        return tn_fail(TN_UNSUPPORTED, "tenon has no qk_matmul_output_mode %" PRId64, stage);
    bool has_window = tn_find_attr_def(node->op, "left_window_size");
    *TN_PARAMS(call, tn_attention_params) = (tn_attention_params){
        {{.heads = tn_int(node, "q_num_heads")}, {.heads = key_heads}, {.heads = key_heads}},
        .left = has_window ? tn_int(node, "left_window_size") : -1,
        .right = tn_int(node, "is_causal") ? 0
                 : has_window              ? tn_int(node, "right_window_size")
                                           : -1,
        .has_scale = tn_find_attr(node, "scale"),
        .scale = tn_float(node, "scale"),
        .cap = tn_float(node, "softcap"),
        .shown = (tn_score_stage)stage};
    return TN_OK;
}

static tn_status decode_rotary(tn_call *call)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_rotary_params) = (tn_rotary_params){{.heads = tn_int(node, "num_heads")},
                                                            tn_int(node, "rotary_embedding_dim"),
                                                            tn_int(node, "interleaved")};
    return TN_OK;
}

#define ATTENTION                                                                              \
    TN_ATTENTION,                                                                              \
        "Q: T; K: T; V: T2; attn_mask?: U; past_key?: T; past_value?: T2; nonpad_kv_seqlen?: " \
        "int64",                                                                               \
        "Y: T; present_key?: T; present_value?: T2; qk_matmul_output?: T",                     \
        "is_causal: int = 0; kv_num_heads?: int; q_num_heads?: int; scale?: float; "           \
        "qk_matmul_output_mode: int >= 0 = 0; softcap: float = 0; softmax_precision?: int"

const tn_op_spec tn_onnx_attention_ops[] = {
    {"Attention", ATTENTION, decode_attention, 23},
    {"Attention", ATTENTION "; left_window_size: int = -1; right_window_size: int = -1",
     decode_attention, 25},
    {"RotaryEmbedding", TN_ROTARY_EMBEDDING,
     "X: T; cos_cache: T; sin_cache: T; position_ids?: int64", "Y: T",
     "interleaved: int = 0; num_heads?: int; rotary_embedding_dim: int >= 0 = 0", decode_rotary,
     23},
    {0},
};
