/* Which units get halves: the fewest casts, and then enough accuracy. */
#include <math.h>

#include "base/min_cut.h"
#include "passes/precision/plan.h"

enum { MOST_TRIALS = 64 };

static int vertex_of(const tn_precision_plan *plan, int unit)
{
    const tn_unit *u = &plan->units.at[unit];
    return u->cause ? TN_SINK : u->wants_half ? TN_SOURCE : TN_SINK + unit;
}

/* One in a branch or a loop may run many times. */
static int64_t cost_of_cast(const tn_value *value)
{
    enum { IN_BODY = 4 };
    return value->node->graph->owner || value->node->guarded ? IN_BODY : 1;
}

/* A value takes one cast unless all its ports agree. So they all lead into one arc, and that leads
 * back to each. */
static bool *with_fewest_casts(const tn_precision_plan *plan)
{
    tn_arena *arena = tn_arena_new(plan->arena);
    tn_arcs arcs = {0};
    int vertices = TN_SINK + plan->units.count;
    for (int i = 0; i < plan->floats.count; i++) {
        const tn_planned_value *v = plan->floats.at[i];
        int in = vertices++, out = vertices++;
        TN_PUSH(arena, arcs, (tn_arc){in, out, cost_of_cast(v->value)});
        for (int k = -1; k < v->readers.count && !tn_follows_readers(v); k++) {
            int port = vertex_of(
                plan, k < 0 ? v->unit : v->readers.at[k].node->edge_units[v->readers.at[k].edge]);
            TN_PUSH(arena, arcs, (tn_arc){port, in, TN_UNCUTTABLE});
            TN_PUSH(arena, arcs, (tn_arc){out, port, TN_UNCUTTABLE});
        }
    }
    const bool *with_source = tn_min_cut(arena, vertices, arcs);
    bool *is_half = TN_ARRAY(plan->arena, bool, plan->units.count);
    for (int unit = 0; unit < plan->units.count; unit++)
        is_half[unit] = with_source[vertex_of(plan, unit)];
    tn_arena_free(arena);
    return is_half;
}

/* A run of the candidates, and the excess with halves in those alone. */
typedef struct block {
    int first, count;
    double excess;
} block;

typedef struct search {
    tn_precision_plan *plan;
    TN_VEC(int) candidates;
    TN_VEC(block) blocks;
    int sample, trials;
} search;

static tn_status add_block(search *s, int first, int count)
{
    bool *is_half = TN_ARRAY(s->plan->arena, bool, s->plan->units.count);
    for (int i = first; i < first + count; i++)
        is_half[s->candidates.at[i]] = true;
    tn_trial trial;
    TN_TRY(tn_try_conversion(s->plan, is_half, s->sample, &trial));
    s->trials++;
    TN_PUSH(s->plan->arena, s->blocks, (block){first, count, trial.excess});
    return TN_OK;
}

/* Independent errors add in their squares. */
static double predicted_excess(const search *s)
{
    double sum = 0;
    for (int i = 0; i < s->blocks.count; i++)
        sum = hypot(sum, s->blocks.at[i].excess);
    return sum;
}

static block take_worst(search *s)
{
    block *worst = s->blocks.at;
    for (block *b = worst; b < s->blocks.at + s->blocks.count; b++)
        worst = b->excess > worst->excess ? b : worst;
    block taken = *worst;
    *worst = TN_POP(s->blocks);
    return taken;
}

static void keep_block(const search *s, block b)
{
    tn_precision_plan *plan = s->plan;
    const char *whose =
        b.count == 1 ? "it alone" : tn_format(plan->arena, "it and %d neighbours", b.count - 1);
    const char *reason = isinf(b.excess)
                             ? tn_format(plan->arena, "%s would spoil an output", whose)
                             : tn_format(plan->arena, "%s would put an output off by %.2g", whose,
                                         b.excess * plan->allowed_error);
    for (int i = b.first; i < b.first + b.count; i++)
        tn_keep_unit(plan, s->candidates.at[i], "accuracy", reason);
}

/* Halves the worst block until it is one unit, and keeps that; and so on until the rest should do.
 * Once the trials are spent, it keeps whole blocks. */
static tn_status keep_worst(search *s, double measured)
{
    double predicted = predicted_excess(s),
           goal = 0.9 * (isfinite(measured) && predicted < measured ? predicted / measured : 1);
    for (bool has_kept = false; s->blocks.count > 0 && (!has_kept || predicted_excess(s) > goal);) {
        block b = take_worst(s);
        if (b.count > 1 && s->trials < MOST_TRIALS) {
            TN_TRY(add_block(s, b.first, b.count / 2));
            TN_TRY(add_block(s, b.first + b.count / 2, b.count - b.count / 2));
        } else {
            keep_block(s, b);
            has_kept = true;
        }
    }
    return TN_OK;
}

tn_status tn_choose_halves(tn_precision_plan *plan, const bool **is_half, tn_trial *trial)
{
    search s = {plan};
    for (bool is_first = true;; is_first = false) {
        *is_half = with_fewest_casts(plan);
        TN_TRY(tn_try_conversion(plan, *is_half, TN_ALL_SAMPLES, trial));
        for (int unit = 0; is_first && unit < plan->units.count; unit++)
            if ((*is_half)[unit] && plan->units.at[unit].leader == unit)
                TN_PUSH(plan->arena, s.candidates, unit);
        if (is_first && s.candidates.count > 0)
            TN_PUSH(plan->arena, s.blocks, (block){0, s.candidates.count, trial->excess});
        if (trial->excess <= 1 || s.blocks.count == 0)
            return TN_OK;
        bool is_stale = !is_first && s.sample != trial->worst_sample && s.trials < MOST_TRIALS;
        s.sample = trial->worst_sample;
        for (int i = 0; is_stale && i < s.blocks.count; i++) {
            TN_TRY(add_block(&s, s.blocks.at[i].first, s.blocks.at[i].count));
            s.blocks.at[i].excess = fmax(s.blocks.at[i].excess, TN_POP(s.blocks).excess);
        }
        TN_TRY(keep_worst(&s, trial->excess));
    }
}
