/* For a runner without a tracer: one run fetches every tensor, and they are replayed in order. */
#include "verify/trace.h"

typedef struct replay {
    tn_arena *arena;
    tn_program program;
    const tn_tensor **results;
    int next;
} replay;

static tn_status record(void *state, const tn_run_request *request)
{
    replay *r = state;
    r->results = TN_ARRAY(r->arena, const tn_tensor *, r->program.fetches.count);
    tn_run_request lenient = *request;
    lenient.allows_gaps = true;
    return tn_run_program(&r->program, &lenient, r->results);
}

static const tn_node *next_node(const void *state)
{
    const replay *r = state;
    return r->next < r->program.fetches.count ? r->program.fetches.at[r->next]->node : NULL;
}

static tn_status advance(void *state, tn_tensor_hook hook, void *context)
{
    replay *r = state;
    for (const tn_node *node = next_node(r); next_node(r) == node; r->next++)
        if (r->results[r->next])
            TN_TRY(hook(context, r->program.fetches.at[r->next], r->results[r->next]));
    return TN_OK;
}

static void stop(void *state)
{
    replay *r = state;
    tn_release_results(&r->program, r->results);
    tn_arena_free(r->arena);
}

static const tn_tracer replayer = {record, next_node, advance, stop};

tn_status tn_start_trace(tn_arena *arena, const tn_program *program, const tn_run_request *request,
                         tn_trace *trace)
{
    const tn_runner *runner = program->runner;
    if (runner->tracer) {
        *trace = (tn_trace){runner->tracer, program->state};
        return runner->tracer->start(program->state, request);
    }
    tn_arena *own = tn_arena_new(arena);
    replay *r = TN_DUP(own, replay, &(replay){own}, 1);
    *trace = (tn_trace){&replayer, r};
    tn_values all = tn_computed_values(own, program);
    if (tn_load_program(own, runner, program->graph, all, &r->program) == TN_OK &&
        record(r, request) == TN_OK)
        return TN_OK;
    trace->has_only_fetches = true;
    r->program = *program;
    return record(r, request);
}
