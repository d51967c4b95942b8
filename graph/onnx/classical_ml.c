/* The models of ai.onnx.ml: linear ones, support vector machines and trees. Where the
 * specification is silent, as on two labels with one score, they are as ONNX Runtime has them. */
#include "graph/onnx/classical_ml.h"

const tn_tensor *tn_onnx_vector(tn_call *call, const char *const *names)
{
    const tn_tensor *found = NULL;
    for (; *names && !found; names++) {
        const tn_attr *attr = tn_find_attr(call->node, *names);
        found = tn_attr_is(attr, TN_ATTR_TENSOR, false) ? attr->tensors[0]
                                                        : tn_attr_vector(call, *names);
    }
    return found;
}

tn_reals tn_onnx_reals(tn_call *call, const char *name)
{
    const tn_tensor *vector =
        TN_ONNX_VECTOR(call, name, tn_format(call->arena, "%s_as_tensor", name));
    if (!vector || !tn_dtype_in(vector->dtype, TN_REALS))
        return (tn_reals){0};
    return (tn_reals){vector->count, tn_tensor_converted(call->arena, vector, TN_FLOAT64)};
}

const tn_tensor *tn_onnx_labels(tn_call *call)
{
    return TN_ONNX_VECTOR(call, "classlabels_strings", "classlabels_ints", "classlabels_int64s");
}

static tn_status decode_transform(const tn_node *node, tn_predictor *p)
{
    static const char *const names[] = {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};
    int chosen = (int)tn_clamp(tn_int(node, "post_transform"), -1, TN_COUNT(names));
    if (tn_find_attr(node, "post_transform")->kind == TN_ATTR_STRING)
        TN_TRY(tn_choice(node, "post_transform", names, TN_COUNT(names), &chosen));
    if (chosen < 0 || chosen >= TN_COUNT(names))
        return tn_fail(TN_UNSUPPORTED, "tenon does not have this post_transform");
    p->transform = (tn_score_transform)chosen;
    return TN_OK;
}

/* A lone score is only transformed by PROBIT, and a shared one only by LOGISTIC, as a margin. */
static tn_status settle_transform(tn_predictor *p)
{
    if (p->is_binary && p->transform == TN_PROBIT_SCORES)
        return tn_fail(TN_UNSUPPORTED, "PROBIT of a score that two labels share is not defined");
    if (p->is_binary && p->transform == TN_LOGISTIC_SCORES)
        p->total = 0;
    else if (p->targets == 1 && p->transform != TN_PROBIT_SCORES)
        p->transform = TN_RAW_SCORES;
    return TN_OK;
}

tn_status tn_onnx_decode_scores(tn_call *call, tn_predictor *p)
{
    TN_TRY(decode_transform(call->node, p));
    if (p->targets < 1 || (p->biases.count > 0 && p->biases.count != p->targets))
        return tn_fail(p->targets < 1 ? TN_INVALID : TN_UNSUPPORTED,
                       "it has %" PRId64 " targets and %" PRId64 " biases", p->targets,
                       p->biases.count);
    TN_TRY(settle_transform(p));
    if (call->node->op->outputs.count == 1)
        return TN_OK;
    p->labels = tn_onnx_labels(call);
    if (!p->labels)
        return tn_fail(TN_INVALID, "it has no labels");
    if (p->svm.per_class.count <= 0 && p->labels->count != p->targets + p->is_binary)
        return tn_fail(TN_UNSUPPORTED, "tenon needs a score for each label");
    tn_set_result_dtype(call, 0, p->labels->dtype);
    return TN_OK;
}

static tn_status count_features(tn_predictor *p, tn_reals matrix, int64_t rows)
{
    p->features = matrix.count / rows;
    return p->features * rows == matrix.count
               ? TN_OK
               : tn_fail(TN_INVALID, "%" PRId64 " numbers do not make %" PRId64 " rows of features",
                         matrix.count, rows);
}

static tn_status decode_linear(tn_call *call)
{
    tn_predictor *p = TN_PARAMS(call, tn_predictor);
    p->weights = tn_onnx_reals(call, "coefficients");
    p->biases = tn_onnx_reals(call, "intercepts");
    const tn_tensor *labels = tn_onnx_labels(call);
    p->targets = !labels           ? tn_int(call->node, "targets")
                 : p->biases.count ? p->biases.count
                                   : labels->count;
    p->is_binary = p->has_cut = labels && labels->count == 2 && p->targets == 1;
    p->total = 1;
    TN_TRY(tn_onnx_decode_scores(call, p));
    return count_features(p, p->weights, p->targets);
}

static tn_status decode_svm(tn_call *call, tn_svm *svm)
{
    static const char *const names[] = {"LINEAR", "POLY", "RBF", "SIGMOID"};
    int kernel;
    TN_TRY(tn_choice(call->node, "kernel_type", names, TN_COUNT(names), &kernel));
    tn_reals settings = tn_onnx_reals(call, "kernel_params");
    if (settings.count != 0 && settings.count != 3)
        return tn_fail(TN_INVALID, "its kernel_params are not gamma, coef0 and degree");
    const double *at = settings.count ? settings.at : (const double[3]){0};
    *svm = (tn_svm){(tn_svm_kernel)kernel,
                    at[0],
                    at[1],
                    at[2],
                    .vectors = tn_onnx_reals(call, "support_vectors"),
                    .coefficients = tn_onnx_reals(call, "coefficients"),
                    .intercepts = tn_onnx_reals(call, "rho")};
    return svm->intercepts.count > 0 ? TN_OK : tn_fail(TN_INVALID, "it has no rho");
}

/* Without support vectors, the coefficients are those of a linear model. */
static tn_status decode_as_linear(tn_call *call, tn_predictor *p, int64_t targets)
{
    double *biases = TN_ARRAY(call->arena, double, targets);
    for (int64_t i = 0; i < targets; i++)
        biases[i] = p->svm.intercepts.at[0];
    p->targets = targets;
    p->biases = (tn_reals){targets, biases};
    p->weights = p->svm.coefficients;
    return count_features(p, p->weights, targets);
}

static tn_status decode_svm_regressor(tn_call *call)
{
    tn_predictor *p = TN_PARAMS(call, tn_predictor);
    TN_TRY(decode_svm(call, &p->svm));
    p->targets = 1;
    p->svm.gives_sign = tn_int(call->node, "one_class");
    p->svm.count = tn_max(tn_int(call->node, "n_supports"), 0);
    if (p->svm.count == 0)
        return decode_as_linear(call, p, 1);
    return p->svm.coefficients.count >= p->svm.count
               ? count_features(p, p->svm.vectors, p->svm.count)
               : tn_fail(TN_INVALID, "a support vector has no coefficient");
}

static tn_status decode_contests(tn_call *call, tn_predictor *p, int64_t classes)
{
    tn_svm *svm = &p->svm;
    int64_t contests = classes * (classes - 1) / 2;
    svm->slopes = tn_onnx_reals(call, "prob_a");
    svm->shifts = tn_onnx_reals(call, "prob_b");
    bool is_scaled = svm->slopes.count > 0;
    if (classes < 2 || svm->per_class.count != classes || svm->intercepts.count < contests ||
        svm->coefficients.count / (classes - 1) < svm->count ||
        (is_scaled && tn_min(svm->slopes.count, svm->shifts.count) < contests))
        return tn_fail(TN_INVALID, "its lists do not fit %" PRId64 " classes", classes);
    p->targets = is_scaled ? classes : contests;
    p->is_binary = p->targets == 1;
    p->total = !tn_streq(tn_word(call->node, "post_transform"), "NONE");
    return count_features(p, svm->vectors, svm->count);
}

static tn_status decode_svm_classifier(tn_call *call)
{
    tn_predictor *p = TN_PARAMS(call, tn_predictor);
    TN_TRY(decode_svm(call, &p->svm));
    const tn_tensor *labels = tn_onnx_labels(call);
    tn_list per_class = tn_ints(call->node, "vectors_per_class");
    if (!labels)
        return tn_fail(TN_INVALID, "it has no labels");
    for (int i = 0; i < per_class.count; i++) {
        if (per_class.at[i] < 0 || per_class.at[i] > p->svm.vectors.count)
            return tn_fail(TN_INVALID, "class %d cannot have that many support vectors", i);
        p->svm.count += per_class.at[i];
    }
    if (p->svm.count == 0 && labels->count == 2)
        return tn_fail(TN_UNSUPPORTED, "with two labels, tenon needs support vectors");
    p->svm.per_class = p->svm.count > 0 ? per_class : tn_no_list();
    TN_TRY(p->svm.count > 0 ? decode_contests(call, p, labels->count)
                            : decode_as_linear(call, p, labels->count));
    return tn_onnx_decode_scores(call, p);
}

#define TRANSFORM "post_transform: string = 'NONE'; "
#define LABELS "classlabels_ints?: list(int); classlabels_strings?: list(string); "
#define SVM                                                             \
    NUMBERS TRANSFORM                                                   \
        "kernel_type: string = 'LINEAR'; kernel_params?: list(float); " \
        "support_vectors?: list(float); coefficients?: list(float); rho?: list(float); "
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
    {"LinearRegressor", TN_LINEAR_MODEL, "X: T", "Y: float", LINEAR "targets: int = 1",
     decode_linear, 1, ML},
    {"LinearClassifier", TN_LINEAR_MODEL, "X: T", "Y: any; Z: float",
     LINEAR LABELS "multi_class: int = 0", decode_linear, 1, ML},
    {"SVMRegressor", TN_SUPPORT_VECTOR_MACHINE, "X: T", "Y: float",
     SVM "n_supports: int = 0; one_class: int = 0", decode_svm_regressor, 1, ML},
    {"SVMClassifier", TN_SUPPORT_VECTOR_MACHINE, "X: T", "Y: any; Z: float",
     SVM LABELS "vectors_per_class?: list(int); prob_a?: list(float); prob_b?: list(float)",
     decode_svm_classifier, 1, ML},
    {"TreeEnsembleRegressor", TN_TREE_ENSEMBLE, "X: T", "Y: float",
     OLD_TREES("target") "n_targets: int; aggregate_function: string = 'SUM'",
     tn_onnx_decode_old_trees, 1, ML},
    {"TreeEnsembleClassifier", TN_TREE_ENSEMBLE, "X: T", "Y: any; Z: float",
     OLD_TREES("class") "classlabels_int64s?: list(int); classlabels_strings?: list(string)",
     tn_onnx_decode_old_trees, 1, ML},
    {"TreeEnsemble", TN_TREE_ENSEMBLE, "X: T", "Y: T",
     "T: {half, float, double}; n_targets: int; aggregate_function: int = 1; post_transform: int = "
     "0; tree_roots: list(int); leaf_targetids: list(int); leaf_weights: tensor; "
     "membership_values?: tensor; nodes_featureids: list(int); nodes_modes: tensor; nodes_splits: "
     "tensor; nodes_hitrates?: tensor; nodes_truenodeids: list(int); nodes_trueleafs: list(int); "
     "nodes_falsenodeids: list(int); nodes_falseleafs: list(int); "
     "nodes_missing_value_tracks_true?: list(int)",
     tn_onnx_decode_trees, 5, ML},
    {0},
};
