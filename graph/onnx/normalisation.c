/* Normalisation, and the losses built on it. */
#include "graph/onnx/ops.h"

static tn_status decode_batch_norm(tn_call *call)
{
    const tn_node *node = call->node;
    bool training =
        tn_int(node, "training_mode") || (node->outputs.count > 1 && *node->outputs.at[1]->name);
    *TN_PARAMS(call, tn_batch_norm_params) =
        (tn_batch_norm_params){1, tn_float(node, "epsilon"), training, tn_float(node, "momentum"),
                               !tn_int(node, "spatial")};
    return TN_OK;
}

static tn_status decode_group_norm(tn_call *call)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_group_norm_params) = (tn_group_norm_params){
        tn_int(node, "num_groups"), tn_float(node, "epsilon"), node->op->spec->since == 18};
    return TN_OK;
}

static tn_status decode_layer_norm(tn_call *call)
{
    const tn_node *node = call->node;
    TN_TRY(tn_decode_layer_norm(call));
    for (int i = 1; i < 3; i++)
        tn_set_result_dtype(call, i, tn_dtype_from_code(TN_ONNX, tn_int(node, "stash_type")));
    return TN_OK;
}

static tn_status decode_fused_norm(tn_call *call)
{
    *TN_PARAMS(call, tn_layer_norm_params) =
        (tn_layer_norm_params){-1, tn_float(call->node, "epsilon")};
    return TN_OK;
}

static tn_status decode_lp_norm(tn_call *call)
{
    tn_dim axis = tn_int(call->node, "axis"), order = tn_int(call->node, "p");
    if (order != 1 && order != 2)
        return tn_fail(TN_INVALID, "p must be 1 or 2");
    *TN_PARAMS(call, tn_axes_norm_params) = (tn_axes_norm_params){
        {1, TN_DUP(call->arena, tn_dim, &axis, 1)}, order == 1 ? TN_BY_SUM : TN_BY_LENGTH};
    return TN_OK;
}

static tn_status decode_mean_variance(tn_call *call)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_axes_norm_params) =
        (tn_axes_norm_params){tn_ints(node, "axes"), TN_BY_DEVIATION,
                              tn_find_attr(node, "epsilon") ? tn_float(node, "epsilon") : 1e-9F};
    return TN_OK;
}

static tn_status decode_old_mean_variance(tn_call *call)
{
    static const tn_dim axes[] = {0, 2, 3, 1};
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_axes_norm_params) =
        (tn_axes_norm_params){{tn_int(node, "across_channels") ? 4 : 3, axes},
                              tn_int(node, "normalize_variance") ? TN_BY_DEVIATION : TN_BY_ONE};
    return TN_OK;
}

static tn_status decode_local_response(tn_call *call)
{
    const tn_node *node = call->node;
    int64_t size = tn_int(node, "size");
    *TN_PARAMS(call, tn_local_response_params) =
        (tn_local_response_params){1,
                                   (size - 1) / 2,
                                   size / 2,
                                   tn_float(node, "bias"),
                                   tn_float(node, "alpha") / (float)size,
                                   tn_float(node, "beta")};
    return TN_OK;
}

static tn_status decode_softmax(tn_call *call)
{
    const tn_node *node = call->node;
    *TN_PARAMS(call, tn_softmax_params) =
        (tn_softmax_params){tn_int(node, "axis"), .flattens = node->op->spec->since < 13,
                            .log = tn_streq(node->op_name, "LogSoftmax")};
    return TN_OK;
}

static tn_status decode_loss(tn_call *call)
{
    const tn_node *node = call->node;
    const char *reduction = tn_word(node, "reduction");
    *TN_PARAMS(call, tn_loss_params) =
        (tn_loss_params){.from_logits = tn_streq(node->op_name, "SoftmaxCrossEntropyLoss"),
                         .sums = !tn_streq(reduction, "none"),
                         .averages = tn_streq(reduction, "mean"),
                         .ignores = tn_find_attr(node, "ignore_index"),
                         .ignored = tn_int(node, "ignore_index")};
    return TN_OK;
}

#define EPSILON "epsilon: float = 1e-5; "
#define STASH EPSILON "stash_type: int = 1; "
#define GROUP_NORM TN_GROUP_NORM, "X: T; scale: T; bias: T", "Y: T"
#define SKIP_RESULTS "output: T; mean?: float; inv_std_var?: float; input_skip_bias_sum?: T"
#define FUSED_NORM "epsilon: float = 1e-12", decode_fused_norm, .domain = TN_ORT_DOMAIN
#define UNARY "input: T", "output: T"
#define LOSS "ignore_index?: int; reduction: {'none', 'sum', 'mean'} = 'mean'"

const tn_op_spec tn_onnx_norm_ops[] = {
    {"BatchNormalization", TN_BATCH_NORM, "X: T; scale: T1; B: T1; mean: T2; var: T2",
     "Y: T; running_mean?: T2; running_var?: T2; saved_mean?: T2; saved_var?: T2",
     EPSILON "momentum: float = 0.9; spatial: int = 1; training_mode: int = 0", decode_batch_norm,
     7},
    {"GroupNormalization", GROUP_NORM, EPSILON "num_groups: int >= 1", decode_group_norm, 18},
    {"GroupNormalization", GROUP_NORM, STASH "num_groups: int >= 1", decode_group_norm, 21},
    {"InstanceNormalization", GROUP_NORM, EPSILON, decode_group_norm, 6},
    {"LayerNormalization", TN_LAYER_NORM, "X: T; Scale: V; B?: V",
     "Y: V; Mean?: any; InvStdDev?: any", STASH "axis: int = -1", decode_layer_norm, 1},
    {"LayerNormalization", TN_LAYER_NORM, "X: T; Scale: T; B?: T",
     "Y: T; Mean?: any; InvStdDev?: any", STASH "axis: int = -1", decode_layer_norm, 17},
    {"RMSNormalization", TN_RMS_NORM, "X: T; scale: V", "Y: V", STASH "axis: int = -1",
     decode_layer_norm, 23},
    {"SimplifiedLayerNormalization", TN_RMS_NORM, "X: T; scale: V", "Y: V; inv_std_var?: any",
     STASH "axis: int = -1", decode_layer_norm, 1},
    {"SkipLayerNormalization", TN_SKIP_LAYER_NORM,
     "input: T; skip: T; gamma: T; beta?: T; bias?: T", SKIP_RESULTS, FUSED_NORM},
    {"SkipSimplifiedLayerNormalization", TN_SKIP_RMS_NORM, "input: T; skip: T; gamma: T; bias?: T",
     SKIP_RESULTS, FUSED_NORM},
    {"EmbedLayerNormalization", TN_EMBED_LAYER_NORM,
     "input_ids: int32; segment_ids?: int32; word_embedding: T; position_embedding: T; "
     "segment_embedding?: T; gamma: T; beta: T; mask?: int32; position_ids?: int32",
     "output: T; mask_index?: int32; embedding_sum?: T", "mask_index_type?: int; " FUSED_NORM},
    {"QEmbedLayerNormalization", TN_EMBED_LAYER_NORM,
     "input_ids: int32; segment_ids?: int32; words: Q; positions: Q; segments?: Q; gamma: Q; "
     "beta: Q; mask?: int32; word_scale: float; position_scale: float; segment_scale?: float; "
     "gamma_scale: float; beta_scale: float; word_zero_point: Q; position_zero_point: Q; "
     "segment_zero_point?: Q; gamma_zero_point: Q; beta_zero_point: Q",
     "output: float; mask_index: int32", FUSED_NORM},
    {"LpNormalization", TN_AXES_NORM, UNARY, "axis: int = -1; p: int = 2", decode_lp_norm, 1},
    {"MeanVarianceNormalization", TN_AXES_NORM, UNARY,
     "across_channels: int = 0; normalize_variance: int = 1", decode_old_mean_variance, 1},
    {"MeanVarianceNormalization", TN_AXES_NORM, UNARY, "axes: list(int) = [0, 2, 3]",
     decode_mean_variance, 9},
    {"MeanVarianceNormalization", TN_AXES_NORM, UNARY,
     "axes: list(int) = [0, 2, 3]; epsilon: float = 1e-9", decode_mean_variance, 29},
    {"LRN", TN_LOCAL_RESPONSE_NORM, UNARY,
     "alpha: float = 0.0001; beta: float = 0.75; bias: float = 1; size: int >= 1",
     decode_local_response, 1},

    {"Hardmax", TN_HARDMAX, UNARY, "axis: int = 1", decode_softmax, 1},
    {"Hardmax", TN_HARDMAX, UNARY, "axis: int = -1", decode_softmax, 13},
    {"LogSoftmax", TN_SOFTMAX, UNARY, "axis: int = 1", decode_softmax, 1},
    {"LogSoftmax", TN_SOFTMAX, UNARY, "axis: int = -1", decode_softmax, 13},
    {"Softmax", TN_SOFTMAX, UNARY, "axis: int = 1", decode_softmax, 1},
    {"Softmax", TN_SOFTMAX, UNARY, "axis: int = -1", decode_softmax, 13},

    {"NegativeLogLikelihoodLoss", TN_CLASS_LOSS, "input: T; target: Tind; weight?: T", "loss: T",
     LOSS, decode_loss, 12},
    {"SoftmaxCrossEntropyLoss", TN_CLASS_LOSS, "scores: T; labels: Tind; weights?: T",
     "output: T; log_prob?: T", LOSS, decode_loss, 12},
    {0},
};
