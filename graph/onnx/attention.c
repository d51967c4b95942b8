/* Attention, what stands in for it, and rotary embeddings. */
#include "graph/params/attention.h"
#include "graph/onnx/ops.h"

static tn_status decode_attention(tn_call *call)
{
    const tn_node *node = call->node;
    int64_t stage = tn_int(node, "qk_matmul_output_mode"),
            key_heads = tn_max(tn_int(node, "kv_num_heads"), 0);
    if (stage > TN_SCORES_NORMALISED)
        return tn_fail(TN_UNSUPPORTED, "tenon has no qk_matmul_output_mode %" PRId64, stage);
    bool has_window = tn_find_attr_def(node->op, "left_window_size");
    *TN_PARAMS(call, tn_attention_params) =
        (tn_attention_params){{{.heads = tn_max(tn_int(node, "q_num_heads"), 0)},
                               {.heads = key_heads},
                               {.heads = key_heads}},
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

/* With a graph that modifies its scores, it is opaque. */
static tn_status decode_flex_attention(tn_call *call)
{
    *TN_PARAMS(call, tn_attention_params) =
        (tn_attention_params){.left = -1,
                              .right = -1,
                              .has_scale = tn_find_attr(call->node, "scale"),
                              .scale = tn_float(call->node, "scale")};
    return TN_OK;
}

/* ONNX Runtime reads a scale of 0 as none. */
static tn_attention_params runtime_attention(const tn_node *node, int64_t key_heads)
{
    float scale = tn_float(node, "scale");
    return (tn_attention_params){
        {{.heads = tn_int(node, "num_heads")}, {.heads = key_heads}, {.heads = key_heads}},
        .left = -1,
        .right = -1,
        .has_scale = scale != 0,
        .scale = scale,
        .cap = tn_float(node, "softcap"),
        .shown = TN_SCORES_MASKED};
}

tn_status tn_onnx_decode_multi_head(tn_call *call, int padding, int score_bias, int past)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_multi_head_params) =
        (tn_multi_head_params){runtime_attention(node, tn_int(node, "num_heads")),
                               padding,
                               score_bias,
                               past,
                               tn_float(node, "mask_filter_value"),
                               tn_int(node, "unidirectional") == 1,
                               tn_ints(node, "qkv_hidden_sizes")};
    return tn_onnx_refuse_attrs(node,
                                (const char *[]){"do_rotary", "past_present_share_buffer", 0});
}

static tn_status decode_self_attention(tn_call *call)
{
    return tn_onnx_decode_multi_head(call, 3, 5, 4);
}

static tn_status decode_quantised(tn_call *call)
{
    return tn_onnx_decode_multi_head(call, 5, TN_NO_PORT, 8);
}

static tn_status refuse_lone_past(const tn_call *call, int past)
{
    bool has_present =
        tn_has_result(call, TN_PRESENT_KEYS) && tn_has_result(call, TN_PRESENT_VALUES);
    if (tn_has_operand(call, past) && !has_present)
        return tn_fail(TN_UNSUPPORTED, "ONNX Runtime misreads a past that has no present");
    return TN_OK;
}

static tn_status decode_multi_head(tn_call *call)
{
    TN_TRY(refuse_lone_past(call, TN_MULTI_HEAD_PAST_KEYS));
    TN_TRY(tn_onnx_refuse_operands(call, 8));
    return tn_onnx_decode_multi_head(call, TN_MULTI_HEAD_PADDING, TN_MULTI_HEAD_SCORE_BIAS,
                                     TN_MULTI_HEAD_PAST_KEYS);
}

static tn_status decode_group_query(tn_call *call)
{
    const tn_node *node = call->node;
    TN_TRY(tn_onnx_refuse_operands(call, TN_GROUPED_OPERAND_COUNT));
    TN_TRY(tn_onnx_refuse_attrs(node, (const char *[]){"sliding_window_cache", 0}));
    TN_TRY(refuse_lone_past(call, TN_GROUPED_PAST_KEYS));
    int64_t window = tn_int(node, "local_window_size"), stage = tn_int(node, "qk_output");
    if (window == 0)
        return tn_fail(TN_UNSUPPORTED, "tenon has no window of 0");
    if (tn_has_result(call, TN_SCORES) && stage != 1 && stage != 2)
        return tn_fail(TN_INVALID, "scores need a qk_output of 1 or 2");

    tn_group_query_params *p = TN_PARAMS(call, tn_group_query_params);
    *p = (tn_group_query_params){
        runtime_attention(node, tn_int(node, "kv_num_heads")),
        tn_operand_scalar(call, TN_GROUPED_TOTAL), tn_int(node, "do_rotary") == 1,
        tn_int(node, "rotary_interleaved") == 1,
        tn_int(node, "smooth_softmax") == 1 || tn_has_operand(call, TN_GROUPED_SINKS)};
    p->attention.left = window > 0 ? window - 1 : -1; /* The window counts the query's own key. */
    p->attention.shown = stage == 2 ? TN_SCORES_NORMALISED : TN_SCORES_MASKED;
    p->attention.right = tn_int(node, "causal") ? 0 : -1;
    return TN_OK;
}

static tn_status decode_linear_attention(tn_call *call)
{
    const tn_node *node = call->node;
    const char *rule = tn_word(node, "update_rule");
    if (tn_has_operand(call, TN_DECAY) != !!strstr(rule, "gated") ||
        tn_has_operand(call, TN_RATE) != !!strstr(rule, "delta"))
        return tn_fail(TN_INVALID, "the rule '%s' does not go with these inputs", rule);
    int64_t heads = tn_int(node, tn_int(node, "v_num_heads") ? "v_num_heads" : "kv_num_heads");
    *TN_PARAMS(call, tn_linear_attention_params) = (tn_linear_attention_params){
        {{.heads = tn_int(node, "q_num_heads")}, [TN_VALUES] = {.heads = heads}},
        tn_float(node, "scale")};
    return tn_onnx_refuse_attrs(node, (const char *[]){"state_window", 0});
}

static tn_status decode_causal_conv(tn_call *call)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_causal_conv_params) = (tn_causal_conv_params){
        tn_max(tn_int(node, "dilation"), 1),
        {tn_streq(tn_word(node, "activation"), "none") ? TN_OPAQUE : TN_SWISH, 1}};
    if (tn_int(node, "ndim") > 1 || tn_has_result(call, 2))
        return tn_fail(TN_UNSUPPORTED, "tenon has this op only along one axis, with two results");
    return tn_onnx_refuse_attrs(node, (const char *[]){"channels_last", "state_window", 0});
}

static tn_status decode_rotary(tn_call *call)
{
    const tn_node *node = call->node;
    bool is_runtimes = tn_streq(node->domain, TN_ORT_DOMAIN);
    *TN_PARAMS(call, tn_rotary_params) =
        (tn_rotary_params){{.heads = tn_max(tn_int(node, "num_heads"), 0)},
                           tn_int(node, "rotary_embedding_dim"),
                           tn_int(node, "interleaved"),
                           .cosines = is_runtimes ? 2 : 1,
                           .positions = is_runtimes ? 1 : 3,
                           .takes_offset = is_runtimes};
    return TN_OK;
}

#define ATTENTION                                                                              \
    TN_ATTENTION,                                                                              \
        "Q: T; K: T; V: T2; attn_mask?: U; past_key?: T; past_value?: T2; nonpad_kv_seqlen?: " \
        "int64",                                                                               \
        "Y: T; present_key?: T; present_value?: T2; qk_matmul_output?: T",                     \
        "is_causal: int = 0; kv_num_heads?: int; q_num_heads?: int; scale?: float; "           \
        "qk_matmul_output_mode: int >= 0 = 0; softcap: float = 0; softmax_precision?: int"

#define HEADS "num_heads: int >= 1; scale?: float; "
#define MULTI_HEAD HEADS "mask_filter_value: float = -10000; unidirectional: int = 0; "
#define LINEAR \
    TN_LINEAR_ATTENTION, "query: T; key: T; value: T; past_state?: S; decay?: T; beta?: T"
#define LINEAR_ATTRS                                                                   \
    "q_num_heads: int >= 1; kv_num_heads: int >= 1; scale?: float; chunk_size?: int; " \
    "update_rule: {'linear', 'gated', 'delta', 'gated_delta'} = 'gated_delta'; "
#define CAUSAL_CONV TN_CAUSAL_CONV, "input: T; weight: T; bias?: T; past_state?: T"
#define CAUSAL_ATTRS "activation: {'none', 'silu', 'swish'} = 'none'; dilation: int >= 1 = 1; "
#define ROTARY "interleaved: int = 0; num_heads?: int; rotary_embedding_dim: int >= 0 = 0"

const tn_op_spec tn_onnx_attention_ops[] = {
    {"Attention", ATTENTION, decode_attention, 23},
    {"Attention", ATTENTION "; left_window_size: int = -1; right_window_size: int = -1",
     decode_attention, 25},
    {"RotaryEmbedding", TN_ROTARY_EMBEDDING,
     "X: T; cos_cache: T; sin_cache: T; position_ids?: int64", "Y: T", ROTARY, decode_rotary, 23},
    {"Attention", ATTENTION, decode_attention, .domain = "tenon"},
    {"RotaryEmbedding", TN_ROTARY_EMBEDDING, "X: T; cos_cache: T; sin_cache: T", "Y: T", ROTARY,
     decode_rotary, .domain = "tenon"},
    {"FlexAttention", TN_ATTENTION, "Q: T; K: T; V: T", "Y: T",
     "scale?: float; softmax_precision?: int", decode_flex_attention, .domain = "ai.onnx.preview"},
    {"LinearAttention", LINEAR, "output: T; present_state: any; states?: any",
     LINEAR_ATTRS "v_num_heads: int >= 0 = 0", decode_linear_attention, 27},
    {"CausalConvWithState", CAUSAL_CONV, "output: T; present_state: T", CAUSAL_ATTRS,
     decode_causal_conv, 27},

    {"Attention", TN_SELF_ATTENTION,
     "input: T; weights: T; bias?: T; mask_index?: int32; past?: T; attention_bias?: T; "
     "past_sequence_length?: int32",
     "output: T; present?: T",
     MULTI_HEAD "qkv_hidden_sizes?: list(int); do_rotary?: int; rotary_embedding_dim?: int; "
                "past_present_share_buffer?: int",
     decode_self_attention, .domain = TN_ORT_DOMAIN},
    {"QAttention", TN_QUANTISED_ATTENTION,
     "input: TA; weight: TB; bias: T; input_scale: T; weight_scale: T; mask_index?: int32; "
     "input_zero_point?: TA; weight_zero_point?: TB; past?: T",
     "output: T; present?: T", MULTI_HEAD "do_rotary?: int; past_present_share_buffer?: int",
     decode_quantised, .domain = TN_ORT_DOMAIN},
    {"MultiHeadAttention", TN_MULTI_HEAD_ATTENTION,
     "query: T; key?: T; value?: T; bias?: T; key_padding_mask?: int32; attention_bias?: T; "
     "past_key?: T; past_value?: T; past_sequence_length?: int32; cache_indirection?: int32",
     "output: T; present_key?: T; present_value?: T; qk?: T", MULTI_HEAD, decode_multi_head,
     .domain = TN_ORT_DOMAIN},
    {"GroupQueryAttention", TN_GROUP_QUERY_ATTENTION,
     "query: T; key?: T; value?: T; past_key?: any; past_value?: any; seqlens_k: int32; "
     "total_sequence_length: int32; cos_cache?: T; sin_cache?: T; position_ids?: int64; "
     "attention_bias?: T; head_sink?: T; k_scale?: float; v_scale?: float; q_norm_weight?: T; "
     "k_norm_weight?: T; query_seqlens?: int32",
     "output: T; present_key?: T; present_value?: T; output_qk?: T",
     HEADS "kv_num_heads: int >= 1; causal: int = 1; local_window_size: int = -1; softcap?: float; "
           "smooth_softmax?: int; do_rotary?: int; rotary_interleaved?: int; qk_output?: int; "
           "sliding_window_cache?: int; k_quant_type?: string; v_quant_type?: string; "
           "kv_cache_bit_width?: int; qk_norm_epsilon?: float; q_norm_epsilon?: float; "
           "k_norm_epsilon?: float",
     decode_group_query, .domain = TN_ORT_DOMAIN},
    {"RotaryEmbedding", TN_ROTARY_EMBEDDING,
     "input: T; position_ids: int64; cos_cache: T; sin_cache: T", "output: T",
     ROTARY "; is_packed_batching?: int; scale?: float", decode_rotary, .domain = TN_ORT_DOMAIN},
    {"LinearAttention", LINEAR, "output: T; present_state: any", LINEAR_ATTRS "state_window?: int",
     decode_linear_attention, .domain = TN_ORT_DOMAIN},
    {"CausalConvWithState", CAUSAL_CONV, "output: T; present_state: T; state_update?: T",
     CAUSAL_ATTRS "ndim?: int; channels_last?: int; state_window?: int", decode_causal_conv,
     .domain = TN_ORT_DOMAIN},
    {0},
};
