#include "verify/runners/tenon.h"

#include "exec/executor.h"
#include "kernels/resource.h"
#include "verify/congruence.h"

typedef struct settings {
    tn_runtime *base;
    const char *device, *label;
    tn_runtime *latest; /* Or NULL: that of the programs in the arena that was last loaded into. */
} settings;

static void forget_latest(void *context)
{
    ((settings *)context)->latest = NULL;
}

/* What kernels keep must end with a program's arena, so each arena gets a runtime of its own. They
 * all share the threads and the pool. */
static tn_runtime *runtime_in(settings *s, tn_arena *arena)
{
    if (arena == s->base->arena && s->label == s->base->preferred_label)
        return s->base;
    if (s->latest && s->latest->arena == arena)
        return s->latest;
    tn_runtime *runtime = TN_DUP(arena, tn_runtime, s->base, 1);
    runtime->arena = arena;
    runtime->preferred_label = s->label;
    runtime->temporaries = runtime->variables = (tn_tensors){0};
    runtime->variables_by_name = (tn_map){0};
    tn_arena_defer(arena, forget_latest, s);
    return s->latest = runtime;
}

static tn_status load(const tn_runner *runner, tn_arena *arena, tn_graph *graph, tn_values fetches,
                      void **state)
{
    settings *s = runner->context;
    tn_runtime *runtime = runtime_in(s, arena);
    tn_executor *executor;
    runtime->is_brief = true;
    TN_TRY(tn_executor_new(runtime, graph, s->device, fetches.at, fetches.count, &executor));
    *state = executor;
    return TN_OK;
}

static tn_status start(void *state, const tn_run_request *request)
{
    tn_executor *executor = state;
    executor->runtime->epoch++;
    executor->runtime->max_iterations = request->max_iterations;
    tn_reset_variables(executor->runtime);
    for (int i = 0; i < request->feeds.count; i++) {
        const tn_value *input = tn_lookup_value(executor->graph, request->feeds.at[i].name);
        if (input && input->node->kind == TN_INPUT)
            TN_TRY(tn_executor_feed(executor, input, request->feeds.at[i].tensor));
    }
    tn_executor_start(executor);
    return TN_OK;
}

static const tn_node *next_node(const void *state)
{
    return tn_executor_next_node(state);
}

static tn_status advance(void *state, tn_tensor_hook hook, void *context)
{
    return tn_executor_advance(state, hook, context);
}

static void stop(void *state)
{
    tn_executor_reset(state);
}

static tn_status end_run(tn_executor *executor, tn_status status, const tn_tensor **results)
{
    for (int i = 0; status == TN_OK && i < executor->fetches.count; i++)
        results[i] = tn_retain(tn_executor_fetch(executor, executor->fetches.at[i]));
    stop(executor);
    return status;
}

static tn_status run_perturbed(void *state, const tn_run_request *request, tn_tensor_hook hook,
                               void *context, const tn_tensor **results)
{
    tn_runtime *runtime = ((tn_executor *)state)->runtime;
    runtime->watch_bodies = request->hooks_bodies ? hook : NULL;
    runtime->watcher = context;
    tn_status status = start(state, request);
    status = status == TN_OK ? tn_executor_finish(state, hook, context) : status;
    runtime->watch_bodies = NULL;
    return end_run(state, status, results);
}

static tn_status run(void *state, const tn_run_request *request, const tn_tensor **results)
{
    return run_perturbed(state, request, NULL, NULL, results);
}

static void *pair(void *first, void *second)
{
    tn_lockstep lockstep = tn_plan_lockstep(first, second, tn_same_operation);
    return lockstep.twins ? TN_DUP(lockstep.executors[1]->runtime->arena, tn_lockstep, &lockstep, 1)
                          : NULL;
}

static tn_status run_both(void *pair, const tn_run_request *request, tn_tensor_hook hook,
                          void *const contexts[2], const tn_tensor **const results[2])
{
    const tn_lockstep *lockstep = pair;
    tn_status status = start(lockstep->executors[0], request);
    status = status == TN_OK ? start(lockstep->executors[1], request) : status;
    status = status == TN_OK ? tn_finish_lockstep(lockstep, hook, contexts) : status;
    end_run(lockstep->executors[0], status, results[0]);
    return end_run(lockstep->executors[1], status, results[1]);
}

static tn_runner *new_runner(settings s)
{
    static const tn_tracer tracer = {start, next_node, advance, stop};
    tn_runner runner = {
        load, run, TN_DUP(s.base->arena, settings, &s, 1), &tracer, run_perturbed, pair, run_both};
    return TN_DUP(s.base->arena, tn_runner, &runner, 1);
}

const tn_runner *tn_tenon_runner(tn_runtime *runtime, const char *device)
{
    device = device ? device : TN_CPU;
    tn_runner *tuned = new_runner((settings){runtime, device, runtime->preferred_label}),
              *plain = new_runner((settings){runtime, device, TN_REFERENCE});
    tuned->reference = plain->reference = plain;
    return tuned;
}
