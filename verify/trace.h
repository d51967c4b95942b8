/* A program's tensors one node at a time, whatever its runner can do. */
#ifndef TN_VERIFY_TRACE_H
#define TN_VERIFY_TRACE_H

#include "verify/runner.h"

typedef struct tn_trace {
    const tn_tracer *tracer;
    void *state;
    bool has_only_fetches; /* The runner gives no inner tensors. */
} tn_trace;

/* A runner without a tracer runs the whole graph now, so that no failure is tied to a node. The
 * trace must be stopped either way. */
tn_status tn_start_trace(tn_arena *arena, const tn_program *program, const tn_run_request *request,
                         tn_trace *trace);

/* NULL at the end. */
static inline const tn_node *tn_next_node(const tn_trace *trace)
{
    return trace->tracer->next_node(trace->state);
}

static inline tn_status tn_advance_trace(const tn_trace *trace, tn_tensor_hook hook, void *context)
{
    return trace->tracer->advance(trace->state, hook, context);
}

static inline void tn_stop_trace(const tn_trace *trace)
{
    trace->tracer->stop(trace->state);
}

#endif
