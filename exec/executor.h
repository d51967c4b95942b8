/* Runs a graph as it is written. It plans once and runs many times. */
#ifndef TN_EXEC_EXECUTOR_H
#define TN_EXEC_EXECUTOR_H

#include "kernels/job.h"

typedef struct tn_step {
    tn_kernel kernel;
    bool *last_use; /* By operand: no later step reads it. */
    double seconds;
} tn_step;

typedef struct tn_executor {
    tn_runtime *runtime;
    tn_graph *graph;
    const char *device;
    bool profiles;
    tn_nodes inputs; /* Those that the fetches need. */
    TN_VEC(tn_step *) steps;
    tn_step **step_of; /* By node id. */

    /* By value id. */
    const tn_tensor **slots;
    const tn_tensor **feeds;
    bool *is_read; /* By a step or by the caller. */

    int next_step;
    const tn_tensor **operands, **results; /* Room for those of any step. */
} tn_executor;

/* Plans what `fetches` need, and the graph's control outputs. The graph must be inferred. It
 * lives as long as the runtime. */
tn_status tn_executor_new(tn_runtime *runtime, tn_graph *graph, const char *device,
                          tn_value *const *fetches, int count, tn_executor **executor);

/* Checks the tensor against the input's description. It is borrowed. */
tn_status tn_executor_feed(tn_executor *executor, const tn_value *input, const tn_tensor *tensor);

/* Sees each result as it is computed, and may retain it. */
typedef tn_status (*tn_watcher)(void *context, const tn_value *value, const tn_tensor *tensor);

/* A run is a start, and then steps until it is done. `watch` may be NULL. */
tn_status tn_executor_start(tn_executor *executor);
bool tn_executor_done(const tn_executor *executor);
tn_status tn_executor_step(tn_executor *executor, tn_watcher watch, void *context);
tn_status tn_executor_run(tn_executor *executor);

/* One of the fetches, after a run. */
const tn_tensor *tn_executor_fetch(const tn_executor *executor, const tn_value *value);

#endif
