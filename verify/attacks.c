/* Runs the attacks, within a budget. They look for gross differences, so the tolerance is never the
 * tight one, and inputs that the first graph refuses are passed over. */
#include <math.h>

#include "verify/attack_plan.h"
#include "verify/verifier.h"

/* How many elements each attack should draw, in several rounds if need be. */
enum { ENOUGH_GENERATED = 96, MOST_ROUNDS = 8, MOST_ITERATIONS = 1000 };

/* In elements of all tensors. */
typedef struct budget {
    int64_t left, per_run;
} budget;

typedef struct campaign {
    tn_verifier *v;
    tn_critical critical;
    int traits, round;
    budget for_values, for_sizes;
    const tn_sizes *usual_sizes;
} campaign;

/* NULL if there are none. */
static const tn_sizes *choose_sizes(const tn_verifier *v, tn_size_hint hint)
{
    tn_sizes *sizes = TN_NEW(v->arena, tn_sizes);
    tn_note_inputs(v->arena, sizes, v->inference->model->graph, v->comparison->options);
    return tn_choose_sizes(v->inference, hint, sizes) == TN_OK ? sizes : NULL;
}

static tn_status try_rounds(campaign *c, const tn_attack *a, const tn_sizes *sizes,
                            tn_finding *finding)
{
    tn_verifier *v = c->v;
    budget *b = a->hint.pinned ? &c->for_sizes : &c->for_values;
    int64_t cost = sizes ? tn_survey(v->inference->model->graph, sizes, b->per_run).elements : 0;
    tn_input_spec spec = {.mode = a->mode,
                          .number = a->number,
                          .critical = &c->critical,
                          .negative = a->negative,
                          .hint = {{[TN_IN_FRONT] = 3}}, /* Unlike most defaults. */
                          .sizes = sizes,
                          .varies_defaults =
                              v->comparison->is_window || a->needs == TN_HAS_DEFAULTS};
    int64_t drawn = 0, rounds = a->needs & TN_HAS_FLAGS
                                    ? 1 << tn_min(v->basis.flag_count, TN_MOST_FLAGS)
                                    : tn_max(a->rounds, 1);
    for (int i = 0; sizes && cost <= tn_min(b->left, b->per_run) && *finding != TN_DIFFER &&
                    (i < rounds || (i < MOST_ROUNDS && drawn < ENOUGH_GENERATED));
         i++) {
        tn_verification earlier = *v->result;
        spec.round = c->round++;
        b->left -= cost;
        TN_TRY(tn_test_input_set(v, spec, finding));
        v->result->largest_error =
            *finding == TN_NOISY ? earlier.largest_error : v->result->largest_error;
        bool is_repeated = a->mode == TN_INPUTS_FILLED || a->hint.pinned || !v->latest.generated;
        drawn += is_repeated ? ENOUGH_GENERATED : v->latest.generated;
    }
    return TN_OK;
}

static tn_status try_attack(campaign *c, const tn_attack *a, tn_finding *finding)
{
    tn_verifier *v = c->v;
    const tn_comparison *t = v->comparison;
    if (*finding != TN_AGREE || (a->needs & ~c->traits))
        return TN_OK;
    bool saw_nan = v->saw_nan;
    v->criterion.leniency = a->mode == TN_INPUTS_NON_FINITE ? TN_NON_FINITE_ALIKE : TN_MAY_OVERFLOW;
    v->max_iterations =
        v->max_iterations ? tn_min(v->max_iterations, MOST_ITERATIONS) : MOST_ITERATIONS;
    if (t->is_window)
        v->criterion.tolerance.rtol =
            fmax(v->criterion.tolerance.rtol, tn_default_rtol(TN_FLOAT32));

    const tn_sizes *sizes = a->has_own_sizes ? choose_sizes(v, a->hint) : c->usual_sizes;
    TN_TRY(try_rounds(c, a, sizes, finding));
    /* The graph around a window may allow only sizes of its own choice. */
    if (*finding == TN_REFUSED && t->sizes && !a->hint.pinned)
        TN_TRY(try_rounds(c, a, &t->sizes[a->has_own_sizes ? TN_LEAST_SIZES : TN_FIRST_SIZES],
                          finding));
    if (*finding == TN_DIFFER)
        tn_locate_error("with %s", a->name);
    if (*finding == TN_DIFFER && t->culprit)
        *t->culprit = a->name;
    *finding = *finding == TN_DIFFER ? TN_DIFFER : TN_AGREE;
    v->saw_nan = saw_nan;
    return TN_OK;
}

/* Without numbers whose squares overflow, or that would make a tensor huge. */
static tn_numbers safe_numbers(const tn_numbers *numbers, int traits)
{
    bool is_fixed = traits & TN_HAS_FIXED_SIZES;
    double largest = !is_fixed                        ? 64
                     : !(traits & TN_HAS_WIDE_FLOATS) ? 255
                     : traits & TN_KEEPS_NON_FINITE   ? 1e12
                                                      : 1e4;
    tn_numbers safe = {0};
    for (int i = 0; i < numbers->count; i++) {
        double size = fabs(numbers->at[i]);
        if (size <= largest && (is_fixed || size == 0 || size >= 1 / largest))
            tn_add_number(&safe, numbers->at[i]);
    }
    return safe;
}

static int traits_of_inputs(const tn_verifier *v)
{
    const tn_input_set *basis = &v->basis;
    return (basis->has_symbols ? TN_HAS_SYMBOLS : 0) | (basis->generated ? TN_READS_INPUTS : 0) |
           (basis->generated && basis->feeds.count > 1 ? TN_READS_SEVERAL : 0) |
           (basis->flag_count > 1 ? TN_HAS_FLAGS : 0) |
           (basis->generated_dtypes & TN_FLOATS ? TN_READS_FLOATS : 0) |
           (basis->generated_dtypes & TN_INTEGERS ? TN_READS_INTEGERS : 0) |
           (basis->has_defaults && !v->comparison->options->feed_count ? TN_HAS_DEFAULTS : 0);
}

/* Small sizes cost less, and suit all attacks on values but those on defaults. */
static const tn_sizes *cheapest_sizes(const campaign *c, int64_t cost)
{
    tn_size_hint spread = tn_small_sizes;
    spread.spreads = true;
    bool is_worthwhile = (c->traits & TN_HAS_SYMBOLS) && !(c->traits & TN_HAS_DEFAULTS) &&
                         cost > (c->v->comparison->is_window ? 1 << 11 : 1 << 16);
    const tn_sizes *sizes = is_worthwhile ? choose_sizes(c->v, spread) : NULL;
    return sizes ? sizes : c->usual_sizes;
}

static campaign start_campaign(tn_verifier *v, const tn_aim *aim)
{
    const tn_graph *graph = v->inference->model->graph;
    campaign c = {v,
                  .round = 2,
                  {aim->budget, aim->budget / 8},
                  {aim->budget, aim->budget / 2},
                  &v->basis.sizes};
    tn_graph_survey survey =
        tn_survey(graph, c.usual_sizes, aim->critical ? INT64_MAX : aim->budget);
    c.traits = survey.traits | traits_of_inputs(v) | (aim->critical ? TN_IS_AIMED : 0) |
               (v->comparison->second->model->assumes_finite ? 0 : TN_KEEPS_NON_FINITE);
    if (!aim->critical)
        return c;
    c.critical = *aim->critical;
    c.critical.elements = safe_numbers(&c.critical.elements, c.traits);
    c.usual_sizes = cheapest_sizes(&c, survey.elements);
    int64_t cost = aim->runs ? tn_survey(graph, c.usual_sizes, INT64_MAX).elements : 0;
    if (cost * aim->runs > aim->budget) {
        c.for_values = (budget){cost * aim->runs, 2 * cost};
        c.for_sizes = (budget){cost * aim->runs, cost * aim->runs / 2};
    }
    return c;
}

tn_status tn_run_attacks(tn_verifier *v, const tn_aim *aim, tn_finding *finding)
{
    campaign c = start_campaign(v, aim);
    tn_attacks plan = tn_plan_attacks(v->arena, &c.critical, &v->inputs);
    for (int is_late = !aim->culprit; is_late <= 1; is_late++)
        for (int i = 0; i < plan.count; i++)
            if (is_late != (aim->culprit && tn_streq(aim->culprit, plan.at[i].name)))
                TN_TRY(try_attack(&c, &plan.at[i], finding));
    return TN_OK;
}

tn_status tn_fill_outputs(tn_verifier *v, tn_finding *finding)
{
    campaign c = {v,
                  .traits = traits_of_inputs(v),
                  1 << 10,
                  {INT64_MAX, INT64_MAX},
                  .usual_sizes = &v->basis.sizes};
    tn_attacks plan = tn_plan_fillers(v->arena, &v->inputs);
    for (int i = 0; i < plan.count && tn_unfilled_output(v); i++)
        TN_TRY(try_attack(&c, &plan.at[i], finding));
    return TN_OK;
}
