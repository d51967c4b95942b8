/* Tells a fault from rounding that a graph itself amplifies: by cancellation, at a quantiser's
 * thresholds, or at a tie in an ArgMax or a TopK. The measure is how far an output moves when the
 * graph's floats are perturbed. */
#include "verify/perturb.h"
#include "verify/verifier.h"

/* A difference may be this many times what a perturbation causes. */
enum { MARGIN = 4 };
enum { MANY = 1 << 16 }; /* Elements, which leave little to chance. */

static const tn_tensor *perturbed_output(const tn_verifier *v, int side, const tn_mismatch *m,
                                         tn_perturbation perturbation)
{
    perturbation.held = side == TN_FIRST ? v->held : NULL;
    return tn_run_perturbed(v->arena, &v->programs[side], tn_latest_request(v), perturbation,
                            m->output);
}

/* Whether the first graph differs from itself about as much, in about as many elements. */
static bool is_ill_conditioned(const tn_verifier *v, const tn_mismatch *m, bool keeps_inputs)
{
    static const tn_perturbation tries[] = {{1, 1}, {1, -1}, {2, 4}, {2, -4}};
    const tn_difference *seen = &m->difference;
    int count = seen->count < MANY ? TN_COUNT(tries) : 2;
    for (int i = 0; i < count; i++) {
        tn_perturbation p = tries[i];
        p.keeps_inputs = keeps_inputs;
        p.moves_exact_inputs = m->is_degenerate;
        const tn_tensor *perturbed = perturbed_output(v, TN_FIRST, m, p);
        if (!perturbed)
            continue;
        tn_difference own = tn_compare_by(m->expected, perturbed, v->criterion);
        tn_release(perturbed);
        if (own.other_type && v->criterion.leniency == TN_MAY_OVERFLOW)
            return true; /* A probe has hit a tie that decides how many elements there are. */
        if (own.other_type == seen->other_type && own.error >= seen->error / MARGIN &&
            own.near_limit * MARGIN >= seen->count)
            return true;
    }
    return false;
}

/* A mismatch, with each element's tolerance widened by how far perturbations have moved it. */
typedef struct estimate {
    const tn_verifier *v;
    const tn_mismatch *m;
    tn_arena *arena;
    double *noise;
    bool uses_local_scale, has_run;
    tn_difference remaining;
} estimate;

static void compare_again(estimate *e)
{
    tn_criterion criterion = {e->v->criterion.tolerance, e->v->criterion.leniency,
                              e->uses_local_scale, e->noise};
    e->remaining = tn_compare_by(e->m->expected, e->m->actual, criterion);
}

static estimate start_estimate(const tn_verifier *v, const tn_mismatch *m)
{
    tn_arena *arena = tn_arena_new(v->arena);
    return (estimate){v, m, arena, TN_ARRAY(arena, double, m->expected->count),
                      .remaining = m->difference};
}

static void allow_rounding_of_one(estimate *e)
{
    for (int64_t i = 0; i < e->m->expected->count; i++)
        e->noise[i] = MARGIN * tn_dtype_info(e->m->expected->dtype)->epsilon;
    compare_again(e);
}

/* Nothing runs once no difference remains. */
static void add_noise(estimate *e, int side, tn_perturbation perturbation)
{
    const tn_tensor *plain = side == TN_FIRST ? e->m->expected : e->m->actual,
                    *perturbed = tn_differs(&e->remaining)
                                     ? perturbed_output(e->v, side, e->m, perturbation)
                                     : NULL;
    if (perturbed && tn_shape_equal(perturbed->shape, plain->shape)) {
        e->has_run = true;
        tn_widen_noise(e->noise, plain, perturbed, MARGIN);
        compare_again(e);
    }
    tn_release(perturbed);
}

/* Whether each element that differs has met the limits of its dtype on the way: x * x overflowed in
 * the first graph, or 1 + erf(x) cancelled in either. The second is allowed no other noise, or a
 * rewrite could excuse itself by being unstable. */
static bool is_overflow_or_saturation(const tn_verifier *v, const tn_mismatch *m, bool keeps_inputs)
{
    if (m->difference.other_type || m->actual->dtype != m->expected->dtype ||
        !tn_dtype_in(m->expected->dtype, TN_FLOATS | TN_COMPLEX))
        return false;
    estimate e = start_estimate(v, m);
    bool is_sharp = v->comparison->is_window || v->criterion.leniency == TN_MAY_OVERFLOW;
    if (is_sharp && tn_dtype_size(m->expected->dtype) < sizeof(float))
        allow_rounding_of_one(&e); /* No perturbation moves a half that has rounded to 1. */
    const tn_graph *second = v->comparison->second;
    bool saturates = tn_may_have(second, TN_ERF) || tn_may_have(second, TN_TANH) ||
                     tn_may_have(second, TN_SIGMOID);
    for (int sign = 1; sign >= -1; sign -= 2) {
        add_noise(
            &e, TN_FIRST,
            (tn_perturbation){1, sign, .keeps_inputs = keeps_inputs, .clamps_overflow = true});
        if (saturates)
            add_noise(
                &e, TN_SECOND,
                (tn_perturbation){1, 2 * sign, TN_EXACT_ALL_BUT_SATURATING, .keeps_inputs = true});
    }
    tn_arena_free(e.arena);
    return !tn_differs(&e.remaining);
}

/* Whether each element that misses only its local tolerance is small because larger numbers
 * cancelled, and so has their rounding. Leaves in `m` the difference that remains. */
static bool is_cancellation(const tn_verifier *v, tn_mismatch *m)
{
    enum { DELTAS_IN_RTOL = 128 };
    static const tn_perturbation tries[] = {{1, 8, TN_EXACT_INTEGERS},
                                            {1, -8, TN_EXACT_INTEGERS},
                                            {2, 8, TN_EXACT_MASKS},
                                            {2, -8, TN_EXACT_MASKS}};
    estimate e = start_estimate(v, m);
    e.uses_local_scale = true;
    allow_rounding_of_one(&e);
    for (int i = 0; i < TN_COUNT(tries); i++) {
        tn_perturbation p = tries[i];
        p.least_delta = v->criterion.tolerance.rtol / DELTAS_IN_RTOL;
        add_noise(&e, TN_FIRST, p);
        add_noise(&e, TN_SECOND, p);
    }
    tn_arena_free(e.arena);
    if (e.has_run || !tn_differs(&e.remaining)) /* Or else the whole tensor's tolerance stands. */
        m->difference = e.remaining;
    return !tn_differs(&m->difference);
}

tn_finding tn_classify_mismatch(const tn_verifier *v, tn_mismatch *m, bool are_inputs_exact)
{
    if (!m->is_local) {
        m->excuse = "little more than it does when the first model's numbers change in their last "
                    "bits";
        if (is_ill_conditioned(v, m, are_inputs_exact)) {
            m->is_near_miss = m->difference.error <= TN_NEAR_MISS;
            return TN_NOISY;
        }
        m->excuse = "only where a model overflows, or cancels against 1";
        return is_overflow_or_saturation(v, m, are_inputs_exact) ? TN_NOISY : TN_DIFFER;
    }
    if (is_cancellation(v, m))
        return TN_AGREE;
    m->excuse =
        "only in small elements, and this runtime cannot show whether larger ones cancelled";
    return v->programs[TN_FIRST].runner->run_perturbed ? TN_DIFFER : TN_NOISY;
}
