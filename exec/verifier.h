/* What the parts of tn_verify_graphs share. */
#ifndef TN_EXEC_VERIFIER_H
#define TN_EXEC_VERIFIER_H

#include "exec/verify.h"

typedef struct tn_verifier {
    tn_arena *arena;
    const tn_trial *trial;
    tn_verification *result;
    tn_executor *first, *second;
    tn_values outputs, namesakes;

    const tn_inference *inference; /* That inputs are drawn for: the trial's, or with ranks. */
    tn_nodes inputs;
    tn_sample basis, latest; /* The first that both graphs ran on, and the last one. */

    tn_tolerance tolerance;
    tn_leniency leniency;
    const tn_value *handle; /* An output that is one. */
    bool saw_variety, saw_nan;
} tn_verifier;

/* sample.c */

/* Draws inputs, which become the latest sample, runs both graphs on them and compares. `how` need
 * not name the options. */
tn_status tn_try_sample(tn_verifier *v, tn_drawing how, tn_finding *finding);
/* Readies an executor to run on those feeds, as if for the first time. */
tn_status tn_feed_sample(tn_executor *executor, const tn_feeds *feeds);
/* Gives back to the pool what the runs hold. */
void tn_release_runs(tn_verifier *v);

/* noise.c */

/* Whether the first graph's output, which was `expected`, changes about as much as `seen` when its
 * inputs and inner results change in their last bits. Inputs that `are_exact` stay as they are. */
bool tn_is_noise(const tn_verifier *v, const tn_value *output, const tn_tensor *expected,
                 const tn_difference *seen, bool are_exact);

/* probes.c */

/* Tries unusual inputs on a graph that is cheap to run. The finding is TN_AGREE or TN_DIFFER. */
tn_status tn_probe(tn_verifier *v, tn_finding *finding);

/* divergence.c */

/* Runs both on the latest sample, in step with each other, and finds the first value on the way to
 * `output` that differs from its namesake. `output` may be NULL. */
tn_status tn_find_divergence(const tn_verifier *v, const tn_value *output, tn_tensor_observer each,
                             const tn_value **diverging);

#endif
