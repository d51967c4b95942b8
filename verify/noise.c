/* Tells a fault from rounding that the graph itself amplifies: by cancellation, at a step of a
 * quantiser, or at a tie in an ArgMax or a TopK. The graph runs again with its floats nudged. */
#include <math.h>

#include "exec/placement.h"
#include "verify/verifier.h"

enum { CHUNK = 256 };

/* What is taken not to have been rounded, and is not moved. */
typedef enum spared {
    EXACT_ELEMENTS, /* And masks. */
    WHOLE_TENSORS,  /* Those with whole numbers only, which may be sizes or indices. */
    MASKS,          /* Those of them with one magnitude besides 0, as in m * 1e9 - 1e9. */
} spared;

typedef struct nudging {
    uint64_t seed;
    double ulps; /* The sign matters: one of two opposite nudges is sure to cross a near tie. */
    spared spared;
    double least_step; /* Relative, whatever the dtype. */
    bool saturates;    /* As erf does, whose 1 looks exact and is not. */
} nudging;

/* A whole number, or one that leaves half of its bits unused. */
static bool is_exact(double x, int precision)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits << (12 + precision / 2) == 0 || (fabs(x) < 0x1p23 && x == (double)(int32_t)x);
}

/* Of either sign, and at least a half, since less would be rounded away. */
static double share_of_step(uint64_t stream, int64_t index)
{
    double centred = 2 * tn_uniform(stream, (uint64_t)index) - 1;
    return copysign(0.5, centred) + 0.7 * centred;
}

static bool is_spared(const nudging *n, tn_dtype dtype, const char *data, int64_t total)
{
    double chunk[CHUNK], level = 0;
    for (int64_t done = 0; done < total; done += CHUNK) {
        int64_t count = tn_min(CHUNK, total - done);
        tn_convert(TN_FLOAT64, chunk, dtype, data + done * tn_dtype_info(dtype)->size, count);
        for (int64_t i = 0; i < count; i++) {
            double size = fabs(chunk[i]);
            level = level > 0 ? level : size;
            if (size != floor(size) || (n->spared != WHOLE_TENSORS && size > 0 && size != level))
                return false;
        }
    }
    return n->spared != EXACT_ELEMENTS || total > 1;
}

/* A number from 1e30 on stands for infinity in a mask, and stays. */
static void nudge_reals(const nudging *n, uint64_t stream, tn_dtype dtype, char *data,
                        int64_t total)
{
    if (is_spared(n, dtype, data, total))
        return;
    const tn_dtype_facts *facts = tn_dtype_info(dtype);
    int precision = -ilogb(facts->epsilon);
    double least_normal = dtype == TN_FLOAT16 ? 0x1p-14 : 0, chunk[CHUNK];
    double ulps = facts->size > 2 ? fabs(n->ulps) : 1, /* One of a 16-bit float is much already. */
        step = copysign(fmax(facts->epsilon * ulps, n->least_step), n->ulps);
    for (int64_t done = 0; done < total; done += CHUNK) {
        int64_t count = tn_min(CHUNK, total - done);
        tn_convert(TN_FLOAT64, chunk, dtype, data + done * facts->size, count);
        for (int64_t i = 0; i < count; i++) {
            double size = fabs(chunk[i]), share = share_of_step(stream + n->seed, done + i);
            if (size > 0 && size < least_normal)
                chunk[i] += step * share * least_normal;
            else if (size < 1e30 && !(n->spared == EXACT_ELEMENTS && !n->saturates &&
                                      is_exact(chunk[i], precision)))
                chunk[i] *= 1 + step * share;
        }
        tn_convert(dtype, data + done * facts->size, TN_FLOAT64, chunk, count);
    }
}

static void nudge(const nudging *n, uint64_t stream, const tn_tensor *tensor, char *data)
{
    if (tn_dtype_in(tensor->dtype, TN_FLOATS))
        nudge_reals(n, stream, tensor->dtype, data, tensor->count);
    else
        nudge_reals(n, stream, tensor->dtype == TN_COMPLEX64 ? TN_FLOAT32 : TN_FLOAT64, data,
                    2 * tensor->count);
}

/* A result that nothing else can see yet is changed where it lies. A Cast rounds as it is
 * told to, in any graph. */
static tn_status nudge_result(void *context, const tn_value *value, const tn_tensor *tensor)
{
    nudging *n = context;
    tn_kind kind = value->node->kind;
    n->saturates = kind == TN_ERF || kind == TN_TANH || kind == TN_SIGMOID;
    if (tn_dtype_in(tensor->dtype, TN_FLOATS | TN_COMPLEX) && tn_is_sole_reference(tensor) &&
        kind != TN_INPUT && (kind != TN_CAST || n->spared == MASKS))
        nudge(n, tn_mix((uint64_t)value->id), tensor, (char *)tn_tensor_data(tensor));
    return TN_OK;
}

static tn_status run_nudged(const tn_verifier *v, tn_executor *executor, nudging n, bool are_exact)
{
    tn_feeds near = {0};
    for (int i = 0; i < v->latest.feeds.count; i++) {
        tn_named_tensor feed = v->latest.feeds.at[i];
        if (!are_exact && tn_dtype_in(feed.tensor->dtype, TN_FLOATS | TN_COMPLEX)) {
            feed.tensor = tn_tensor_copy(v->arena, feed.tensor);
            nudge(&n, ~(uint64_t)i, feed.tensor, feed.tensor->data);
        }
        TN_PUSH(v->arena, near, feed);
    }
    TN_TRY(tn_feed_sample(executor, &near));
    tn_executor_start(executor);
    while (!tn_executor_done(executor))
        TN_TRY(tn_executor_advance(executor, nudge_result, &n));
    return executor->copies ? tn_copy_fetches_to_host(executor) : TN_OK;
}

/* NULL if the graph does not run so. */
static const tn_tensor *nudged_output(const tn_verifier *v, tn_executor *executor, int output,
                                      nudging n, bool are_exact)
{
    return run_nudged(v, executor, n, are_exact) == TN_OK
               ? tn_executor_fetch(executor, executor->fetches.at[output])
               : NULL;
}

bool tn_is_noise(const tn_verifier *v, const tn_mismatch *m, bool are_exact)
{
    static const nudging tries[] = {{1, 1}, {1, -1}, {2, 4}, {2, -4}};
    const tn_difference *seen = &m->difference;
    for (int i = 0; i < TN_COUNT(tries); i++) {
        const tn_tensor *nudged = nudged_output(v, v->first, m->output, tries[i], are_exact);
        if (!nudged)
            continue;
        tn_difference own = tn_compare_by(m->expected, nudged, v->criterion);
        if (own.other_type && v->criterion.leniency == TN_MAY_OVERFLOW)
            return true; /* A probe has hit a tie that decides how many elements there are. */
        if (own.other_type == seen->other_type && own.error >= TN_NEAR_LIMIT * seen->error &&
            (double)own.near_limit >= TN_NEAR_LIMIT * (double)seen->count)
            return true;
    }
    return false;
}

bool tn_is_cancellation(const tn_verifier *v, tn_mismatch *m)
{
    enum { MARGIN = 4, STEPS_IN_RTOL = 128 };
    static const nudging tries[] = {
        {1, 8, WHOLE_TENSORS}, {1, -8, WHOLE_TENSORS}, {2, 8, MASKS}, {2, -8, MASKS}};
    tn_arena *arena = tn_arena_new(v->arena);
    double *noise = TN_ARRAY(arena, double, m->expected->count);
    for (int64_t i = 0; i < m->expected->count; i++) /* As in 1 - erf(x), where erf gives 1. */
        noise[i] = MARGIN * tn_dtype_info(m->expected->dtype)->epsilon;
    tn_criterion criterion = {v->criterion.tolerance, v->criterion.leniency, true, noise};
    m->difference = tn_compare_by(m->expected, m->actual, criterion);

    bool has_run = false;
    for (int i = 0; i < 2 * TN_COUNT(tries) && tn_differs(&m->difference); i++) {
        nudging n = tries[i / 2];
        n.least_step = criterion.tolerance.rtol / STEPS_IN_RTOL;
        const tn_tensor *nudged =
            nudged_output(v, i % 2 ? v->second : v->first, m->output, n, false);
        if (!nudged || !tn_shape_equal(nudged->shape, m->expected->shape))
            continue;
        has_run = true;
        tn_widen_noise(noise, i % 2 ? m->actual : m->expected, nudged, MARGIN);
        m->difference = tn_compare_by(m->expected, m->actual, criterion);
    }
    tn_arena_free(arena);
    if (!has_run && tn_differs(&m->difference)) /* Nothing is known of the noise. */
        m->difference = tn_compare_by(m->expected, m->actual, v->criterion);
    return !tn_differs(&m->difference);
}
