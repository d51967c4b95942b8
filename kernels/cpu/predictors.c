/* Linear models, support vector machines and tree ensembles: a row of scores for each sample, and
 * of a classifier the label that wins. */
#include <math.h>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/svm.h"

static void weigh_features(const tn_predictor *p, const double *x, double *scores)
{
    for (int64_t t = 0; t < p->targets; t++)
        for (int64_t i = 0; i < p->features; i++)
            scores[t] += p->weights.at[t * p->features + i] * x[i];
}

static bool passes(const tn_tree_node *node, double x)
{
    double t = node->threshold;
    if (node->nan_passes && isnan(x))
        return true;
    if (node->test == TN_IF_AT_MOST)
        return x <= t;
    bool is_member = false;
    for (int64_t i = 0; i < node->members.count; i++)
        is_member |= x == node->members.at[i];
    return (const bool[]){x <= t, (x < t), x >= t, (x > t), x == t, x != t, is_member}[node->test];
}

static double with_vote(const tn_predictor *p, double score, bool is_first, double weight)
{
    if (p->aggregate == TN_MEAN_VOTE || p->aggregate == TN_SUM_VOTE)
        return score + (p->aggregate == TN_SUM_VOTE ? weight : weight / p->roots.count);
    return is_first                        ? weight
           : p->aggregate == TN_LEAST_VOTE ? fmin(score, weight)
                                           : fmax(score, weight);
}

/* Returns the index of a tree that has a cycle, or -1. */
static int count_votes(const tn_predictor *p, const double *x, double *scores, bool *has_vote)
{
    memset(has_vote, 0, (size_t)p->targets);
    for (int i = 0; i < p->roots.count; i++) {
        const tn_tree_node *node = p->roots.at[i];
        for (int64_t steps = 0; node->test != TN_AT_LEAF; steps++) {
            if (steps > p->node_count)
                return i;
            node = node->next[passes(node, x[node->feature])];
        }
        for (const tn_vote *vote = node->votes; vote; vote = vote->next) {
            scores[vote->target] =
                with_vote(p, scores[vote->target], !has_vote[vote->target], vote->weight);
            has_vote[vote->target] = true;
        }
    }
    return -1;
}

/* Among those that are marked, unless `competes` is NULL. */
static int64_t best_of(const double *scores, const bool *competes, int64_t count)
{
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++)
        if (!competes || competes[i])
            best = scores[i] > scores[best] || (competes && !competes[best]) ? i : best;
    return best;
}

/* sqrt(2) * erfinv(2p - 1), by Winitzki's approximation, as ONNX's reference has it. */
static double probit(double p)
{
    const double a = 0.147, x = 2 * p - 1, ln = log(1 - x * x), v = 2 / (M_PI * a) + ln / 2;
    return copysign(sqrt(2 * (sqrt(v * v - ln / a) - v)), x);
}

static void softmax(double *scores, int64_t count, bool keeps_zeros)
{
    double largest = scores[best_of(scores, NULL, count)], total = 0;
    for (int64_t i = 0; i < count; i++)
        if (!keeps_zeros || scores[i] != 0)
            total += scores[i] = exp(scores[i] - largest);
    for (int64_t i = 0; i < count && total != 0; i++)
        scores[i] /= total;
}

static void transform_scores(tn_score_transform transform, double *scores, int64_t count)
{
    if (transform == TN_SOFTMAX_SCORES || transform == TN_NONZERO_SOFTMAX_SCORES)
        softmax(scores, count, transform == TN_NONZERO_SOFTMAX_SCORES);
    else
        for (int64_t i = 0; i < count && transform != TN_RAW_SCORES; i++)
            scores[i] =
                transform == TN_PROBIT_SCORES ? probit(scores[i]) : 1 / (1 + exp(-scores[i]));
}

enum { UNDECIDED = -1, ENDLESS = -2 };

/* Returns the index of the label that wins, or ENDLESS - i if tree i has a cycle. */
static int64_t predict(const tn_predictor *p, const double *x, double *scores, double *scratch)
{
    int64_t best = UNDECIDED, width = p->targets + p->is_binary;
    bool *has_vote = p->roots.count > 0 ? (bool *)scratch : NULL;
    if (p->svm.count > 0)
        best = tn_svm_scores(p, x, scores, scratch);
    else if (p->weights.count > 0)
        weigh_features(p, x, scores);
    int endless = has_vote ? count_votes(p, x, scores, has_vote) : -1;
    if (endless >= 0)
        return ENDLESS - endless;

    /* Among several targets of a regressor, ONNX Runtime leaves one without a vote at 0. */
    bool needs_vote = has_vote && !p->labels && p->targets > 1;
    for (int64_t t = 0; t < p->biases.count; t++)
        scores[t] += needs_vote && !has_vote[t] ? 0 : p->biases.at[t];
    if (p->svm.gives_sign)
        scores[0] = scores[0] > 0 ? 1 : -1;
    if (p->is_binary) {
        scores[1] = scores[0];
        scores[0] = p->total - scores[1];
    }
    if (best == UNDECIDED)
        best = p->has_cut ? scores[1] > p->cut
                          : best_of(scores, p->biases.count > 0 ? NULL : has_vote, width);
    transform_scores(p->transform, scores, width);
    return best;
}

typedef struct batch {
    const tn_predictor *p;
    const double *x;
    int64_t features;
    double *scores;
    int64_t *winners;
    tn_rooms scratch;
} batch;

static void predict_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const batch *b = argument;
    for (int64_t i = begin; i < end; i++)
        b->winners[i] =
            predict(b->p, b->x + i * b->features, b->scores + i * (b->p->targets + b->p->is_binary),
                    tn_room_of(b->scratch, thread));
}

static tn_status run_predictor(tn_job *job)
{
    const tn_predictor *p = job->params;
    tn_shape x = job->in[0]->shape;
    int64_t samples = tn_result_shape(job, 0).dims[0];
    batch b = {p,
               tn_input_as(job, 0, TN_FLOAT64),
               x.dims[x.rank - 1],
               tn_zeroed_result(job, p->labels != NULL, TN_FLOAT64),
               tn_temporary(job, TN_INT64, samples),
               tn_rooms_for_threads(job, p->svm.count > 0 ? tn_svm_room(&p->svm) : p->targets,
                                    sizeof(double))};
    tn_parallel(job, samples, tn_work_per_sample(p), predict_rows, &b);

    char *labels = p->labels ? tn_result_as(job, 0, TN_UNTYPED) : NULL;
    for (int64_t i = 0; i < samples; i++) {
        if (b.winners[i] <= ENDLESS)
            return tn_fail(TN_INVALID, "tree %d has a cycle", (int)(ENDLESS - b.winners[i]));
        if (labels)
            tn_tensor_read(p->labels, b.winners[i], 1,
                           labels + i * tn_dtype_size(p->labels->dtype));
    }
    return TN_OK;
}

const tn_kernel_spec tn_predictor_kernels[] = {
    {TN_LINEAR_MODEL, run_predictor},
    {TN_SUPPORT_VECTOR_MACHINE, run_predictor},
    {TN_TREE_ENSEMBLE, run_predictor},
    {0},
};
