/* The domain ai.onnx.ml. */
#include "graph/onnx/classical_ml.h"

tn_reals tn_onnx_reals(tn_call *call, const char *name)
{
    const tn_attr *list = tn_own_attr(call->node, name);
    const tn_tensor *tensor = tn_tensor_attr(call->node, name);
    if (tn_attr_is(list, TN_ATTR_FLOAT, true))
        tensor = tn_tensor_from(call->arena, TN_FLOAT32, TN_SHAPE_OF(list->count), TN_FLOAT32,
                                list->floats);
    if (!tensor)
        tensor = tn_tensor_attr(call->node, tn_format(call->arena, "%s_as_tensor", name));
    if (!tensor || !tn_dtype_in(tensor->dtype, TN_REALS))
        return (tn_reals){0};
    return (tn_reals){tensor->count, tn_tensor_converted(call->arena, tensor, TN_FLOAT64)};
}

static const tn_tensor *labels_of(tn_call *call)
{
    static const char *const names[] = {"classlabels_strings", "classlabels_ints",
                                        "classlabels_int64s"};
    for (int i = 0; i < TN_COUNT(names); i++) {
        const tn_attr *attr = tn_own_attr(call->node, names[i]);
        tn_dtype dtype = i == 0 ? TN_STRING : TN_INT64;
        if (attr && attr->count > 0)
            return tn_tensor_from(call->arena, dtype, TN_SHAPE_OF(attr->count), dtype, attr->items);
    }
    return NULL;
}

static tn_status decode_transform(const tn_node *node, tn_predictor *p)
{
    static const char *const names[] = {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"};
    int chosen = (int)tn_clamp(tn_int(node, "post_transform"), -1, TN_COUNT(names));
    if (tn_find_attr(node, "post_transform")->kind == TN_ATTR_STRING)
        TN_TRY(tn_choice(node, "post_transform", names, TN_COUNT(names), &chosen));
    if (chosen < 0 || chosen >= TN_COUNT(names))
        return tn_fail(TN_UNSUPPORTED, "tenon does not have this post_transform");
    p->transform = (tn_score_transform)chosen;
    return TN_OK;
}

tn_status tn_onnx_decode_scores(tn_call *call, tn_predictor *p)
{
    TN_TRY(decode_transform(call->node, p));
    if (p->targets < 1 || (p->biases.count > 0 && p->biases.count != p->targets))
        return tn_fail(TN_INVALID, "it has %" PRId64 " targets and %" PRId64 " biases", p->targets,
                       p->biases.count);
    if (call->node->op->outputs.count == 1)
        return TN_OK;
    p->labels = labels_of(call);
    if (!p->labels)
        return tn_fail(TN_INVALID, "it has no labels");
    if (p->labels->count != p->targets + p->is_binary)
        return tn_fail(TN_UNSUPPORTED, "tenon needs a score for each label");
    tn_set_result_dtype(call, 0, p->labels->dtype);
    return TN_OK;
}

static tn_status decode_linear(tn_call *call)
{
    tn_predictor *p = TN_PARAMS(call, tn_predictor);
    p->weights = tn_onnx_reals(call, "coefficients");
    p->biases = tn_onnx_reals(call, "intercepts");
    const tn_tensor *labels = labels_of(call);
    p->targets = !labels           ? tn_int(call->node, "targets")
                 : p->biases.count ? p->biases.count
                                   : labels->count;
    TN_TRY(tn_onnx_decode_scores(call, p));
    p->features = p->weights.count / p->targets;
    return p->features * p->targets == p->weights.count
               ? TN_OK
               : tn_fail(TN_INVALID, "the coefficients are not a row for each target");
}

static tn_status decode_scaler(tn_call *call)
{
    *TN_PARAMS(call, tn_feature_scaling) =
        (tn_feature_scaling){tn_onnx_reals(call, "offset"), tn_onnx_reals(call, "scale")};
    return TN_OK;
}

static tn_status decode_norm(tn_call *call)
{
    static const char *const names[] = {"MAX", "L1", "L2"};
    int chosen;
    TN_TRY(tn_choice(call->node, "norm", names, TN_COUNT(names), &chosen));
    *TN_PARAMS(call, tn_row_norm) = (tn_row_norm)chosen;
    return TN_OK;
}

static tn_status decode_threshold(tn_call *call)
{
    TN_PARAMS(call, tn_unary_params)->alpha = tn_float(call->node, "threshold");
    return TN_OK;
}

/* With a matrix and a vector it is a Gather; runtimes do not agree on the rest. */
static tn_status decode_extractor(tn_call *call)
{
    int indices = tn_operand_shape(call, 1).rank;
    if (tn_operand_shape(call, 0).rank == 1 || (indices >= 0 && indices != 1))
        return tn_fail(TN_UNSUPPORTED, "tenon takes rows of features, and a vector of indices");
    TN_PARAMS(call, tn_axis_params)->axis = -1;
    return TN_OK;
}

#define ML .since = 1, .domain = "ai.onnx.ml"
#define NUMBERS "T: {float, double, int32, int64}; "
#define TRANSFORM "post_transform: string = 'NONE'; "
#define LINEAR NUMBERS TRANSFORM "coefficients: list(float); intercepts?: list(float); "
#define REALS(name) name "?: list(float); " name "_as_tensor?: tensor; "
#define OLD_TREES(vote)                                                                        \
    NUMBERS TRANSFORM REALS("base_values") REALS("nodes_values") REALS("nodes_hitrates")       \
        REALS(vote "_weights") "nodes_treeids: list(int); nodes_nodeids: list(int); "          \
                               "nodes_featureids: list(int); nodes_modes: list(string); "      \
                               "nodes_truenodeids: list(int); nodes_falsenodeids: list(int); " \
                               "nodes_missing_value_tracks_true?: list(int); " vote            \
                               "_treeids: list(int); " vote "_nodeids: list(int); " vote       \
                               "_ids: list(int); "

const tn_op_spec tn_onnx_ml_ops[] = {
    {"ArrayFeatureExtractor", TN_GATHER, "X: T; Y: int64", "Z: T", NULL, decode_extractor, ML},
    {"Binarizer", TN_BINARISE, "X: T", "Y: T", NUMBERS "threshold: float = 0", decode_threshold,
     ML},
    {"Normalizer", TN_NORMALISE_ROWS, "X: T", "Y: float", NUMBERS "norm: string = 'MAX'",
     decode_norm, ML},
    {"Scaler", TN_SCALE_FEATURES, "X: T", "Y: float",
     NUMBERS "offset: list(float) >= 1; scale: list(float) >= 1", decode_scaler, ML},
    {"LinearRegressor", TN_LINEAR_MODEL, "X: T", "Y: float", LINEAR "targets: int = 1",
     decode_linear, ML},
    {"LinearClassifier", TN_LINEAR_MODEL, "X: T", "Y: any; Z: float",
     LINEAR
     "classlabels_ints?: list(int); classlabels_strings?: list(string); multi_class: int = 0",
     decode_linear, ML},
    {"TreeEnsembleRegressor", TN_TREE_ENSEMBLE, "X: T", "Y: float",
     OLD_TREES("target") "n_targets: int; aggregate_function: string = 'SUM'",
     tn_onnx_decode_old_trees, ML},
    {"TreeEnsembleClassifier", TN_TREE_ENSEMBLE, "X: T", "Y: any; Z: float",
     OLD_TREES("class") "classlabels_int64s?: list(int); classlabels_strings?: list(string)",
     tn_onnx_decode_old_trees, ML},
    {"TreeEnsemble", TN_TREE_ENSEMBLE, "X: T", "Y: T",
     "T: {half, float, double}; n_targets: int; aggregate_function: int = 1; post_transform: int = "
     "0; tree_roots: list(int); leaf_targetids: list(int); leaf_weights: tensor; "
     "membership_values?: tensor; nodes_featureids: list(int); nodes_modes: tensor; nodes_splits: "
     "tensor; nodes_hitrates?: tensor; nodes_truenodeids: list(int); nodes_trueleafs: list(int); "
     "nodes_falsenodeids: list(int); nodes_falseleafs: list(int); "
     "nodes_missing_value_tracks_true?: list(int)",
     tn_onnx_decode_trees, 5, .domain = "ai.onnx.ml"},
    {0},
};
