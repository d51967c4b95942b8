/* Which units get halves: the fewest casts, and then enough accuracy. */
#include <math.h>

#include "base/min_cut.h"
#include "passes/precision/plan.h"

static int vertex_of(const tn_precision_plan *plan, int first, int unit)
{
    const tn_unit *u = &plan->units.at[unit];
    return u->cause || unit < first ? TN_SINK : u->wants_half ? TN_SOURCE : TN_SINK + unit;
}

/* One in a branch or a loop may run many times. */
static int64_t cost_of_cast(const tn_value *value)
{
    enum { IN_BODY = 4 };
    return value->node->graph->owner || value->node->guarded ? IN_BODY : 1;
}

/* A value takes one cast unless all its ports agree. So they all lead into one arc, and that leads
 * back to each. The units before the first stay in float32. */
static bool *with_fewest_casts(const tn_precision_plan *plan, int first)
{
    tn_arena *arena = tn_arena_new(plan->arena);
    tn_arcs arcs = {0};
    int vertices = TN_SINK + plan->units.count;
    for (int i = 0; i < plan->floats.count; i++) {
        const tn_planned_value *v = plan->floats.at[i];
        int in = vertices++, out = vertices++;
        TN_PUSH(arena, arcs, (tn_arc){in, out, cost_of_cast(v->value)});
        for (int k = -1; k < v->readers.count && !tn_follows_readers(v); k++) {
            int port = vertex_of(plan, first,
                                 k < 0 ? v->unit
                                       : v->readers.at[k].node->edge_units[v->readers.at[k].edge]);
            TN_PUSH(arena, arcs, (tn_arc){port, in, TN_UNCUTTABLE});
            TN_PUSH(arena, arcs, (tn_arc){out, port, TN_UNCUTTABLE});
        }
    }
    const bool *with_source = tn_min_cut(arena, vertices, arcs);
    bool *is_half = TN_ARRAY(plan->arena, bool, plan->units.count);
    for (int unit = 0; unit < plan->units.count; unit++)
        is_half[unit] = with_source[vertex_of(plan, first, unit)];
    tn_arena_free(arena);
    return is_half;
}

/* By unit, what is lost if it stays: shares of the weights and of the nodes, which add up to 1. */
static double *worth_of_units(const tn_precision_plan *plan, const bool *is_half)
{
    double *worth = TN_ARRAY(plan->arena, double, plan->units.count), weights = 0, units = 0;
    for (int i = 0; i < plan->floats.count; i++) {
        const tn_planned_value *v = plan->floats.at[i];
        const tn_reader *r = v->readers.at;
        int unit = v->unit || v->readers.count == 0 ? v->unit : r->node->edge_units[r->edge];
        double count = v->literal && is_half[unit] ? (double)v->literal->count : 0;
        worth[unit] += count;
        weights += count;
    }
    for (int unit = 0; unit < plan->units.count; unit++)
        units += is_half[unit];
    for (int unit = 0; unit < plan->units.count; unit++)
        if (is_half[unit])
            worth[unit] = weights > 0 ? (worth[unit] / weights + 1 / units) / 2 : 1 / units;
    return worth;
}

static bool is_culprit(const tn_planned_value *v, const double *worth)
{
    enum { OUT_OF_PROPORTION = 8 };
    double lost = worth[v->unit];
    for (const tn_reader *r = v->readers.at; r < v->readers.at + v->readers.count; r++)
        lost += worth[r->node->edge_units[r->edge]];
    return lost > 0 && v->blame > fmin(OUT_OF_PROPORTION * lost, 1.0 / 3);
}

/* Keeps the few values that most of the error comes from, if there are such. */
static bool keep_culprits(tn_precision_plan *plan, const bool *is_half, const tn_trial *trial)
{
    const double *worth = worth_of_units(plan, is_half);
    double share = 0;
    for (int i = 0; i < plan->traced.count; i++)
        share += is_culprit(plan->traced.at[i], worth) ? plan->traced.at[i]->blame : 0;
    for (int i = 0; share > 0.5 && i < plan->traced.count; i++) {
        const tn_planned_value *v = plan->traced.at[i];
        if (!is_culprit(v, worth))
            continue;
        const char *name = tn_value_stem(v->value);
        tn_keep_value(plan, v, "accuracy",
                      isinf(trial->excess)
                          ? tn_format(plan->arena, "rounding '%s' would spoil an output", name)
                          : tn_format(plan->arena,
                                      "rounding '%s' would put an output off by about %.1g", name,
                                      sqrt(v->blame) * trial->excess * plan->allowed_error));
    }
    return share > 0.5;
}

/* The first of the last units that are worth at most that. */
static int first_within(const tn_precision_plan *plan, const double *worth, double share)
{
    int first = plan->units.count;
    while (first > 0 && (share -= worth[first - 1]) >= 0)
        first--;
    return first;
}

/* Where all nodes add to the error, the early ones stay: their errors have the longest to grow, and
 * one cut needs few casts. The excess is taken to be proportional to the share that is converted,
 * or at best to its root. */
static tn_status keep_early_units(tn_precision_plan *plan, const bool **is_half, tn_trial *best)
{
    enum { MOST_TRIALS = 4 };
    const double least_gain = 0.1, *worth = worth_of_units(plan, *is_half);
    const char *reason =
        isinf(best->excess)
            ? "with the nodes after it, it would spoil an output"
            : tn_format(plan->arena, "the errors of many nodes would add up to %.2g",
                        best->excess * plan->allowed_error);
    double borne = 0, too_much = 1, excess = best->excess;
    int kept = plan->units.count;
    *best = (tn_trial){0};
    *is_half = TN_ARRAY(plan->arena, bool, plan->units.count);
    for (int i = 0; i < MOST_TRIALS; i++) {
        double share = borne > 0 ? fmin(sqrt(borne * too_much), borne / pow(best->excess, 2))
                                 : too_much * pow(isinf(excess) ? 0.4 : 0.7 / excess, 1 + 0.5 * i);
        int first = first_within(plan, worth, share);
        if (first == kept || (borne > 0 && share - borne < least_gain))
            break;
        const bool *halves = with_fewest_casts(plan, first);
        tn_trial trial;
        TN_TRY(tn_try_conversion(plan, halves, 0, &trial));
        if ((excess = trial.excess) > 1) {
            too_much = share;
            continue;
        }
        borne = share;
        kept = first;
        *best = trial;
        *is_half = halves;
    }
    for (int unit = 0; unit < kept; unit++)
        if (worth[unit] > 0)
            tn_keep_unit(plan, unit, "accuracy", reason);
    return TN_OK;
}

/* A gross error hides lesser ones, so culprits are sought again while that helps. */
tn_status tn_choose_halves(tn_precision_plan *plan, const bool **is_half, tn_trial *trial)
{
    enum { MOST_ROUNDS = 3 };
    double most_to_blame = INFINITY;
    for (int round = 1;; round++) {
        *is_half = with_fewest_casts(plan, 0);
        TN_TRY(tn_try_conversion(plan, *is_half, most_to_blame, trial));
        if (trial->excess <= 1)
            return TN_OK;
        if (trial->excess > most_to_blame || !keep_culprits(plan, *is_half, trial))
            return keep_early_units(plan, is_half, trial);
        most_to_blame = round < MOST_ROUNDS ? trial->excess / 2 : 0;
    }
}
