/* The seam between the verifier and whatever computes a graph's results. */
#ifndef TN_VERIFY_RUNNER_H
#define TN_VERIFY_RUNNER_H

#include "kernels/pool.h"
#include "verify/feeds.h"

/* Equal requests give equal results: random ops and variables start afresh in each run. */
typedef struct tn_run_request {
    tn_feeds feeds;         /* Borrowed. One that names no input of the graph is ignored. */
    int64_t max_iterations; /* Of one loop; 0 for the default. */
    tn_pool *pool;          /* For a runner that has none of its own to make results in. */
    bool allows_gaps;       /* An inner tensor that the runner cannot give is left NULL. */
    bool hooks_bodies;      /* The hook of `run_perturbed` also gets the tensors within bodies. */
} tn_run_request;

/* Gets a value of the main graph as it is computed, in host memory, and may retain it. */
typedef tn_status (*tn_tensor_hook)(void *context, const tn_value *value, const tn_tensor *tensor);

/* A run that goes one node at a time. Each start is followed by a stop, even if it fails. */
typedef struct tn_tracer {
    tn_status (*start)(void *state, const tn_run_request *request);
    const tn_node *(*next_node)(const void *state); /* NULL at the end. */
    tn_status (*advance)(void *state, tn_tensor_hook hook, void *context);
    void (*stop)(void *state);
} tn_tracer;

/* TN_INVALID says that the graph or its inputs are at fault, and can make a verdict `failed`.
 * TN_UNSUPPORTED says that the runner is, and leaves it `unverified`. */
typedef struct tn_runner tn_runner;
struct tn_runner {
    /* The graph is inferred, and `fetches` may be any values of it. The state ends with `arena`. */
    tn_status (*load)(const tn_runner *runner, tn_arena *arena, tn_graph *graph, tn_values fetches,
                      void **state);
    /* If it succeeds, it gives a reference for each fetch, to a tensor in host memory that no later
     * run changes. */
    tn_status (*run)(void *state, const tn_run_request *request, const tn_tensor **results);
    void *context;

    /* Each of the rest may be NULL. */

    /* Without it, all inner tensors are fetched at once, which takes more memory. */
    const tn_tracer *tracer;
    /* A run in which the hook may overwrite a tensor to which it has the sole reference. Without
     * it, noise is measured by perturbing the inputs alone. */
    tn_status (*run_perturbed)(void *state, const tn_run_request *request, tn_tensor_hook hook,
                               void *context, const tn_tensor **results);
    /* Prepares for run_both, on two of its states. NULL if these must run one after the other. */
    void *(*pair)(void *first, void *second);
    /* What two runs would give, in less time. If it fails, only those can tell why. */
    tn_status (*run_both)(void *pair, const tn_run_request *request, tn_tensor_hook hook,
                          void *const contexts[2], const tn_tensor **const results[2]);
    /* One that rounds less. Without it, a window that is only just off stays unchecked. */
    const tn_runner *reference;

    /* It is not tenon's kernels on the graph as it is. So its results are themselves in question:
     * equal structure and proofs say nothing of them, and the whole graph must run. */
    bool is_foreign;
    /* It optimises, and an inner tensor that is fetched stops the fusions around it. */
    bool fuses;
};

/* A graph that a runner has loaded. */
typedef struct tn_program {
    const tn_runner *runner;
    void *state;
    tn_graph *graph;
    tn_values fetches;
    tn_nodes nodes;        /* That the fetches and the control outputs need, producers first. */
    const bool *is_needed; /* The same, by node id. */
} tn_program;

/* By node id: whether the fetches or the control outputs need it. */
bool *tn_mark_fetched(tn_arena *arena, const tn_graph *graph, tn_values fetches);
/* The program's fetches, its inputs, and what it computes and reads; producers first. */
tn_values tn_computed_values(tn_arena *arena, const tn_program *program);

tn_status tn_load_program(tn_arena *arena, const tn_runner *runner, tn_graph *graph,
                          tn_values fetches, tn_program *program);

static inline tn_status tn_run_program(const tn_program *program, const tn_run_request *request,
                                       const tn_tensor **results)
{
    return program->runner->run(program->state, request, results);
}

/* Releases what a run gave, and leaves NULL in its place. */
void tn_release_results(const tn_program *program, const tn_tensor **results);

#endif
