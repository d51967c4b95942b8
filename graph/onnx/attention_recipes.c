/* Attention without windows, and the rotary embedding of whole heads. */
#include "graph/onnx/ops.h"
#include "graph/params/attention.h"

/* The past keys and values come last, and bring the present ones. */
static tn_value *end_attention(tn_builder *b, tn_node *node, const tn_attention_params *p, int past)
{
    if (p->has_scale)
        tn_put_float(node, "scale", p->scale);
    bool has_past = tn_input(node, past);
    tn_value *attended = tn_build_end(b, node, p->shown ? TN_SCORES + 1 : has_past ? TN_SCORES : 1);
    for (int i = TN_PRESENT_KEYS; attended && p->shown && !has_past && i < TN_SCORES; i++)
        tn_output(node, i)->name = "";
    return attended;
}

static tn_value *build_attention(tn_builder *b, const void *params, tn_value *const *inputs,
                                 int count)
{
    const tn_attention_params *p = params;
    if (p->left >= 0 || p->right >= 0)
        return NULL;
    tn_node *node = tn_build_start_own(b, inputs, count);
    if (p->cap > 0)
        tn_put_float(node, "softcap", p->cap);
    if (p->shown)
        tn_put_int(node, "qk_matmul_output_mode", p->shown);
    if (inputs[0]->desc.shape.rank == 3) {
        tn_put_int(node, "q_num_heads", p->operands[TN_QUERIES].heads);
        tn_put_int(node, "kv_num_heads", p->operands[TN_KEYS].heads);
    }
    return end_attention(b, node, p, TN_PAST_KEYS);
}

static tn_value *build_multi_head(tn_builder *b, const void *params, tn_value *const *inputs,
                                  int count)
{
    const tn_multi_head_params *p = params;
    if (!tn_is_plain_attention(&p->attention) || p->causal)
        return NULL;
    tn_node *node = tn_build_start_own(b, inputs, count);
    tn_put_int(node, "num_heads", p->attention.operands[TN_QUERIES].heads);
    return end_attention(b, node, &p->attention, TN_MULTI_HEAD_PAST_KEYS);
}

static tn_value *build_rotary(tn_builder *b, const void *params, tn_value *const *inputs, int count)
{
    const tn_rotary_params *p = params;
    bool is_runtimes = b->recipe->target == TN_TARGET_ONNXRUNTIME;
    if (is_runtimes && count != 4)
        return NULL;
    tn_node *node =
        is_runtimes ? tn_build_start_own(b, TN_INPUTS(inputs[0], inputs[3], inputs[1], inputs[2]))
                    : tn_build_start_own(b, inputs, count);
    if (inputs[0]->desc.shape.rank == 3)
        tn_put_int(node, "num_heads", p->input.heads);
    if (p->interleaved)
        tn_put_int(node, "interleaved", 1);
    if (p->rotated)
        tn_put_int(node, "rotary_embedding_dim", p->rotated);
    return tn_build_end(b, node, 1);
}

const tn_recipe tn_onnx_attention_recipes[] = {
    {TN_ATTENTION, build_attention, .op = "Attention", 23},
    {TN_ROTARY_EMBEDDING, build_rotary, .op = "RotaryEmbedding", 23},
    {TN_MULTI_HEAD_ATTENTION, build_multi_head, TN_TARGET_ONNXRUNTIME, "MultiHeadAttention",
     .domain = TN_ORT_DOMAIN},
    {TN_ROTARY_EMBEDDING, build_rotary, TN_TARGET_ONNXRUNTIME, "RotaryEmbedding",
     .domain = TN_ORT_DOMAIN},
    {TN_ATTENTION, build_attention, TN_TARGET_TENON, "Attention", .domain = "tenon"},
    {TN_ROTARY_EMBEDDING, build_rotary, TN_TARGET_TENON, "RotaryEmbedding", .domain = "tenon"},
    {0},
};
