/* Saved results as a runner. Whoever compares with them gives the inputs that they are for. */
#include "verify/runners/foreign.h"

typedef struct program {
    tn_values fetches;
    const tn_tensor **saved; /* By value id. */
} program;

static tn_status load(const tn_runner *runner, tn_arena *arena, tn_graph *graph, tn_values fetches,
                      void **state)
{
    const tn_feeds *saved = runner->context;
    program p = {fetches, TN_ARRAY(arena, const tn_tensor *, graph->value_ids)};
    for (int i = 0; i < saved->count; i++) {
        const tn_value *value = tn_lookup_value(graph, saved->at[i].name);
        if (value)
            p.saved[value->id] = saved->at[i].tensor;
    }
    *state = TN_DUP(arena, program, &p, 1);
    return TN_OK;
}

static tn_status run(void *state, const tn_run_request *request, const tn_tensor **results)
{
    const program *p = state;
    for (int i = 0; i < p->fetches.count; i++)
        if (!p->saved[p->fetches.at[i]->id])
            TN_TRY(tn_leave_gap(request, p->fetches.at[i]));
    for (int i = 0; i < p->fetches.count; i++)
        results[i] = tn_retain(p->saved[p->fetches.at[i]->id]);
    return TN_OK;
}

const tn_runner *tn_saved_runner(tn_arena *arena, tn_feeds saved)
{
    tn_runner runner = {load, run, TN_DUP(arena, tn_feeds, &saved, 1), .is_foreign = true};
    return TN_DUP(arena, tn_runner, &runner, 1);
}
