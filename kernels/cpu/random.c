/* Random draws. They follow each op's distribution, not another runtime's numbers. */
#include <math.h>

#include "graph/function.h"
#include "kernels/cpu/cpu.h"

typedef struct stream {
    uint64_t seed, epoch, drawn;
    const char *name;
} stream;

/* A node's stream depends on its own seed or else its name, so it is the same in a rewritten
 * graph. It goes on from one execution to the next, until the runtime has another epoch. */
static stream *stream_of(tn_job *job)
{
    const tn_random_params *p = job->params;
    stream *s = tn_kernel_state(job->kernel, sizeof *s);
    const char *name =
        s->name ? s->name : tn_inlined_name(job->kernel->runtime->arena, job->kernel->node);
    uint64_t seed = job->kernel->runtime->seed, epoch = job->kernel->runtime->epoch;
    seed = p->seed ? tn_mix(seed) ^ p->seed : tn_hash(seed, name, strlen(name));
    if (s->seed != seed || s->epoch != epoch)
        *s = (stream){seed, epoch};
    s->name = name;
    return s;
}

static double uniform(stream *s)
{
    return tn_uniform(s->seed, s->drawn++);
}

/* Box and Muller's transform. */
static double normal(stream *s, double bound)
{
    for (;;) {
        double radius = sqrt(-2 * log(1 - uniform(s))), x = radius * cos(2 * M_PI * uniform(s));
        if (fabs(x) <= bound)
            return x;
    }
}

static tn_status draw_integers(tn_job *job)
{
    if (job->in[1]->count != 1 || job->in[2]->count != 1)
        return tn_fail(TN_INVALID, "the bounds must be scalars");
    int64_t low = tn_tensor_integer(job->in[1], 0), high = tn_tensor_integer(job->in[2], 0),
            count = tn_result_count(job, 0);
    if (low >= high && count > 0)
        return tn_fail(TN_INVALID, "no integer is at least %" PRId64 " and below %" PRId64, low,
                       high);
    stream *s = stream_of(job);
    uint64_t *y = tn_result_as(job, 0, TN_UINT64);
    for (int64_t i = 0; i < count; i++)
        y[i] =
            (uint64_t)low + tn_mix(tn_mix(s->seed) + s->drawn++) % ((uint64_t)high - (uint64_t)low);
    return TN_OK;
}

static tn_status run_random(tn_job *job)
{
    const tn_random_params *p = job->params;
    if (p->distribution == TN_UNIFORM_INTEGERS)
        return draw_integers(job);
    stream *s = stream_of(job);
    const double *chances =
        p->distribution == TN_BERNOULLI ? tn_input_as(job, 0, TN_FLOAT64) : NULL;
    /* On this grid, no number below 1 is rounded up to it. */
    double grid = fmax(tn_dtype_info(tn_result_dtype(job, 0))->epsilon, 0x1p-52);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0, count = tn_result_count(job, 0); i < count; i++) {
        if (chances)
            y[i] = uniform(s) < chances[i];
        else if (p->distribution == TN_UNIFORM)
            y[i] = p->offset + p->scale * floor(uniform(s) / grid) * grid;
        else
            y[i] = p->offset + p->scale * normal(s, p->distribution == TN_NORMAL ? INFINITY : 2);
    }
    return TN_OK;
}

/* Running totals of the classes' weights. A logit that is not finite has none. */
static void weigh_classes(double *totals, const double *logits, int64_t classes)
{
    double top = -INFINITY, total = 0;
    for (int64_t k = 0; k < classes; k++)
        top = isfinite(logits[k]) ? fmax(top, logits[k]) : top;
    for (int64_t k = 0; k < classes; k++)
        totals[k] = total += isfinite(logits[k]) ? exp(logits[k] - top) : 0;
}

static tn_status run_multinomial(tn_job *job)
{
    int64_t *y = tn_result_as(job, 0, TN_INT64), classes = job->in[0]->shape.dims[1],
            samples = tn_result_shape(job, 0).dims[1];
    if (classes == 0)
        return tn_fail(TN_INVALID, "there are no classes to draw from");
    stream *s = stream_of(job);
    const double *logits = tn_input_as(job, 0, TN_FLOAT64);
    double *totals = tn_temporary(job, TN_FLOAT64, classes);
    for (int64_t i = 0, count = tn_result_count(job, 0); i < count; i++) {
        if (i % samples == 0)
            weigh_classes(totals, logits + i / samples * classes, classes);
        double point = uniform(s) * totals[classes - 1];
        for (y[i] = 0; y[i] < classes - 1 && totals[y[i]] <= point;)
            y[i]++;
    }
    return TN_OK;
}

static tn_status run_dropout(tn_job *job)
{
    int64_t count = job->in[0]->count;
    double ratio = tn_scalar_or(job, 2, 0) != 0 ? tn_scalar_or(job, 1, 0.5) : 0;
    if (!(ratio >= 0 && ratio < 1))
        return tn_fail(TN_INVALID, "the ratio must be at least 0 and below 1");
    bool *kept = job->kernel->node->outputs.count > 1 ? tn_result_as(job, 1, TN_BOOL) : NULL;
    if (ratio == 0) {
        if (kept)
            memset(kept, 1, (size_t)count);
        tn_result_view(job, 0, job->in[0]);
        return TN_OK;
    }
    stream *s = stream_of(job);
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < count; i++) {
        bool keeps = uniform(s) >= ratio;
        y[i] = keeps * x[i] / (1 - ratio);
        if (kept)
            kept[i] = keeps;
    }
    return TN_OK;
}

const tn_kernel_spec tn_random_kernels[] = {
    {TN_RANDOM, run_random},
    {TN_MULTINOMIAL, run_multinomial},
    {TN_DROPOUT, run_dropout},
    {0},
};
