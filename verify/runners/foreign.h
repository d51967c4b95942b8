/* The runners that are not tenon's executor as it is. Each lives as long as the arena. */
#ifndef TN_VERIFY_RUNNERS_FOREIGN_H
#define TN_VERIFY_RUNNERS_FOREIGN_H

#include "infer/infer.h"
#include "verify/runner.h"
#include "verify/runners/process.h"

/* The first thing that went wrong with a model as a whole, which no other inputs would mend. The
 * verifier passes over many a run that fails, so whoever made the runner looks here afterwards. */
typedef struct tn_incident {
    const tn_graph *graph; /* Given: the model's. */
    bool is_excused;       /* Given: a run then says TN_UNSUPPORTED, and blames no graph. */
    tn_status status;      /* TN_INVALID for a refusal to load, a crash or a hang. */
    const char *message;
    const char *version; /* The runtime's release, if it has a library. */
} tn_incident;

typedef struct tn_external_options {
    tn_worker *worker;
    bool is_optimised;
    int threads;
    double timeout; /* Of each load and run, in seconds; 0 for the default. */
    tn_incident *incident;
} tn_external_options;

/* external.c: ONNX Runtime or TensorFlow. */
const tn_runner *tn_external_runner(tn_arena *arena, tn_external_options options);
/* function.c: it loads only the incident's graph. */
const tn_runner *tn_function_runner(tn_arena *arena, tn_run_function function, void *context,
                                    tn_incident *incident);
/* saved.c: each fetch is the tensor of its name, whatever the feeds. */
const tn_runner *tn_saved_runner(tn_arena *arena, tn_feeds saved);
/* float64.c: `inner` runs a copy of each graph whose floats are all float64. Results are rounded
 * once, to the dtypes that the graph has. */
const tn_runner *tn_float64_runner(tn_arena *arena, const tn_runner *inner, tn_evaluator evaluator);

/* borrowed_noise.c: the runner with a perturbed run, by way of one that has it. */
const tn_runner *tn_with_borrowed_noise(tn_arena *arena, const tn_runner *runner,
                                        const tn_runner *lender);

/* For a fetch that a runner cannot give. */
static inline tn_status tn_leave_gap(const tn_run_request *request, const tn_value *fetch)
{
    return request->allows_gaps && fetch->output_count == 0
               ? TN_OK
               : tn_fail(TN_UNSUPPORTED, "the runtime does not give the tensor '%s'", fetch->name);
}

#endif
