/* Tells a fault from rounding that the graph itself amplifies: by cancellation, at a step of a
 * quantiser, or at a tie in an ArgMax or a TopK. The graph runs again with its floats nudged. */
#include <math.h>

#include "exec/placement.h"
#include "exec/verifier.h"

enum { CHUNK = 256 };

typedef struct nudging {
    uint64_t seed;
    double ulps; /* The sign matters: one of two opposite nudges is sure to cross a near tie. */
} nudging;

/* A whole number, one that leaves half of its bits unused, or one that stands for infinity in a
 * mask, is taken not to have been rounded. */
static bool is_exact(double x, int precision)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return !(fabs(x) < 1e30) || bits << (12 + precision / 2) == 0 ||
           (fabs(x) < 0x1p23 && x == (double)(int32_t)x);
}

/* Of either sign, and at least a half, since less would be rounded away. */
static double share_of_step(uint64_t stream, int64_t index)
{
    double centred = 2 * tn_uniform(stream, (uint64_t)index) - 1;
    return copysign(0.5, centred) + 0.7 * centred;
}

static void nudge(const nudging *n, uint64_t stream, const tn_tensor *tensor, char *data)
{
    const tn_dtype_facts *facts = tn_dtype_info(tensor->dtype);
    int precision = -ilogb(facts->epsilon);
    double least_normal = tensor->dtype == TN_FLOAT16 ? 0x1p-14 : 0;
    stream += n->seed;
    /* One unit of a 16-bit float is much already. */
    double step = facts->epsilon * (facts->size > 2 ? n->ulps : copysign(1, n->ulps)), chunk[CHUNK];
    for (int64_t done = 0; done < tensor->count; done += CHUNK) {
        int64_t count = tn_min(CHUNK, tensor->count - done);
        tn_convert(TN_FLOAT64, chunk, tensor->dtype, data + done * facts->size, count);
        for (int64_t i = 0; i < count; i++) {
            double size = fabs(chunk[i]), share = share_of_step(stream, done + i);
            if (size > 0 && size < least_normal)
                chunk[i] += step * share * least_normal;
            else if (!is_exact(chunk[i], precision))
                chunk[i] *= 1 + step * share;
        }
        tn_convert(tensor->dtype, data + done * facts->size, TN_FLOAT64, chunk, count);
    }
}

/* A result that nothing else can see yet is changed where it lies. A Cast rounds as it is
 * told to, in any graph. */
static tn_status nudge_result(void *context, const tn_value *value, const tn_tensor *tensor)
{
    if (tn_dtype_in(tensor->dtype, TN_FLOATS) && tn_is_sole_reference(tensor) &&
        value->node->kind != TN_INPUT && value->node->kind != TN_CAST)
        nudge(context, tn_mix((uint64_t)value->id), tensor, (char *)tn_tensor_data(tensor));
    return TN_OK;
}

static tn_status run_nudged(const tn_verifier *v, nudging n, bool are_exact)
{
    tn_feeds near = {0};
    for (int i = 0; i < v->latest.feeds.count; i++) {
        tn_named_tensor feed = v->latest.feeds.at[i];
        if (!are_exact && tn_dtype_in(feed.tensor->dtype, TN_FLOATS)) {
            feed.tensor = tn_tensor_copy(v->arena, feed.tensor);
            nudge(&n, ~(uint64_t)i, feed.tensor, feed.tensor->data);
        }
        TN_PUSH(v->arena, near, feed);
    }
    TN_TRY(tn_feed_sample(v->first, &near));
    tn_executor_start(v->first);
    while (!tn_executor_done(v->first))
        TN_TRY(tn_executor_step(v->first, nudge_result, &n));
    return v->first->copies ? tn_bring_fetches_home(v->first) : TN_OK;
}

bool tn_is_noise(const tn_verifier *v, const tn_value *output, const tn_tensor *expected,
                 const tn_difference *seen, bool are_exact)
{
    static const nudging tries[] = {{1, 1}, {1, -1}, {2, 4}, {2, -4}};
    for (int i = 0; i < TN_COUNT(tries); i++) {
        const tn_tensor *nudged = run_nudged(v, tries[i], are_exact) == TN_OK
                                      ? tn_executor_fetch(v->first, output)
                                      : NULL;
        if (!nudged)
            continue;
        tn_difference own = tn_compare_leniently(expected, nudged, v->tolerance, v->leniency);
        if (own.other_type == seen->other_type && own.error >= TN_STRAIN * seen->error &&
            (double)own.strained >= TN_STRAIN * (double)seen->count)
            return true;
    }
    return false;
}
