/* The ai.onnx.ml ops: Binarizer, Scaler, Normalizer, linear models and tree ensembles. */
#include <math.h>

#include "graph/params/classical_ml.h"
#include "kernels/cpu/cpu.h"

static int64_t feature_count(const tn_job *job)
{
    return job->in[0]->shape.dims[job->in[0]->shape.rank - 1];
}

static tn_status run_binarise(tn_job *job)
{
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    bool *y = tn_result_as(job, 0, TN_BOOL);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = x[i] > ((const tn_unary_params *)job->params)->alpha;
    return TN_OK;
}

static tn_status run_scale(tn_job *job)
{
    const tn_feature_scaling *p = job->params;
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = (x[i] - p->offsets.at[i % p->offsets.count]) * p->scales.at[i % p->scales.count];
    return TN_OK;
}

static double norm_of(tn_row_norm kind, const double *x, int64_t count)
{
    double norm = kind == TN_BY_MAX ? -INFINITY : 0;
    for (int64_t i = 0; i < count; i++)
        norm = kind == TN_BY_MAX ? fmax(norm, x[i])
                                 : norm + (kind == TN_BY_L1 ? fabs(x[i]) : x[i] * x[i]);
    return kind == TN_BY_L2 ? sqrt(norm) : norm;
}

static tn_status run_normalise(tn_job *job)
{
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    int64_t width = feature_count(job);
    for (int64_t start = 0; start < job->in[0]->count; start += width) {
        double norm = norm_of(*(const tn_row_norm *)job->params, x + start, width);
        for (int64_t i = start; i < start + width; i++)
            y[i] = norm == 0 ? x[i] : x[i] / norm;
    }
    return TN_OK;
}

static void weigh_features(const tn_predictor *p, const double *x, double *scores)
{
    for (int64_t t = 0; t < p->targets; t++)
        for (int64_t i = 0; i < p->features; i++)
            scores[t] += p->weights.at[t * p->features + i] * x[i];
}

static bool passes(const tn_tree_node *node, double x)
{
    double t = node->threshold;
    bool is_member = false;
    for (int64_t i = 0; i < node->members.count; i++)
        is_member |= x == node->members.at[i];
    const bool outcomes[] = {x <= t, (x < t), x >= t, (x > t), x == t, x != t, is_member};
    return outcomes[node->test] || (node->nan_passes && isnan(x));
}

static double with_vote(const tn_predictor *p, double score, bool is_first, double weight)
{
    if (p->aggregate == TN_MEAN_VOTE || p->aggregate == TN_SUM_VOTE)
        return score + (p->aggregate == TN_SUM_VOTE ? weight : weight / p->roots.count);
    return is_first                        ? weight
           : p->aggregate == TN_LEAST_VOTE ? fmin(score, weight)
                                           : fmax(score, weight);
}

static tn_status count_votes(const tn_predictor *p, const double *x, double *scores, bool *has_vote)
{
    memset(has_vote, 0, (size_t)p->targets);
    for (int i = 0; i < p->roots.count; i++) {
        const tn_tree_node *node = p->roots.at[i];
        for (int64_t steps = 0; node->test != TN_AT_LEAF; steps++) {
            if (steps > p->node_count)
                return tn_fail(TN_INVALID, "tree %d has a cycle", i);
            node = node->next[passes(node, x[node->feature])];
        }
        for (const tn_vote *vote = node->votes; vote; vote = vote->next) {
            scores[vote->target] =
                with_vote(p, scores[vote->target], !has_vote[vote->target], vote->weight);
            has_vote[vote->target] = true;
        }
    }
    return TN_OK;
}

static int64_t best_of(const double *scores, int64_t count)
{
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++)
        best = scores[i] > scores[best] ? i : best;
    return best;
}

static void transform_scores(tn_score_transform transform, double *scores, int64_t count)
{
    double largest = scores[best_of(scores, count)], total = 0;
    for (int64_t i = 0; i < count; i++) {
        if (transform == TN_LOGISTIC_SCORES)
            scores[i] = 1 / (1 + exp(-scores[i]));
        else if (transform == TN_SOFTMAX_SCORES || (transform && scores[i] != 0))
            total += scores[i] = exp(scores[i] - largest);
    }
    for (int64_t i = 0; i < count && total != 0; i++)
        scores[i] /= total;
}

/* Returns the index of the highest score. */
static int64_t finish_scores(const tn_predictor *p, double *scores)
{
    for (int64_t t = 0; t < p->biases.count; t++)
        scores[t] += p->biases.at[t];
    if (p->is_binary) {
        scores[1] = scores[0];
        scores[0] = p->total - scores[1];
    }
    int64_t best = best_of(scores, p->targets + p->is_binary);
    transform_scores(p->transform, scores, p->targets + p->is_binary);
    return best;
}

static tn_status run_predictor(tn_job *job)
{
    const tn_predictor *p = job->params;
    int64_t samples = tn_result_shape(job, 0).dims[0], width = p->targets + p->is_binary;
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double *scores = tn_zeroed_result(job, p->labels != NULL, TN_FLOAT64);
    char *labels = p->labels ? tn_result_as(job, 0, TN_UNTYPED) : NULL;
    bool *has_vote = tn_temporary(job, TN_BOOL, p->targets);
    for (int64_t i = 0; i < samples; i++, x += feature_count(job), scores += width) {
        if (job->kernel->node->kind == TN_LINEAR_MODEL)
            weigh_features(p, x, scores);
        else
            TN_TRY(count_votes(p, x, scores, has_vote));
        int64_t best = finish_scores(p, scores);
        if (p->labels)
            tn_tensor_read(p->labels, best, 1, labels + i * tn_dtype_info(p->labels->dtype)->size);
    }
    return TN_OK;
}

const tn_kernel_spec tn_classical_ml_kernels[] = {
    {TN_BINARISE, run_binarise},        {TN_SCALE_FEATURES, run_scale},
    {TN_NORMALISE_ROWS, run_normalise}, {TN_LINEAR_MODEL, run_predictor},
    {TN_TREE_ENSEMBLE, run_predictor},  {0},
};
