/* What the parts of tn_verify_graphs share. */
#ifndef TN_VERIFY_VERIFIER_H
#define TN_VERIFY_VERIFIER_H

#include "verify/verify.h"

typedef struct tn_verifier {
    tn_arena *arena;
    const tn_comparison *comparison;
    tn_verification *result;
    tn_executor *first, *second;
    tn_values outputs, counterparts;

    const tn_inference *inference; /* That inputs are drawn for: the comparison's, or with ranks. */
    tn_nodes inputs;
    tn_input_set basis, latest; /* The first that both graphs ran on, and the last one. */

    tn_criterion criterion;
    const tn_value *handle; /* An output that is one. */
    bool saw_variety, saw_nan;
    bool *is_filled; /* By output: whether it has had elements, or never can. */
    bool saw_reals;  /* Whether the outputs have held more than counts and sizes. */
} tn_verifier;

/* An output that differs. */
typedef struct tn_mismatch {
    int output;
    const tn_tensor *expected, *actual;
    tn_difference difference;
} tn_mismatch;

/* attempts.c */

/* Tries the samples that one set of feeds calls for. */
tn_status tn_test_feed_set(tn_verifier *v, bool is_last_set, tn_finding *finding);

/* sample.c */

/* Draws inputs, which become the latest sample, runs both graphs on them and compares. `spec` need
 * not name the options. */
tn_status tn_test_input_set(tn_verifier *v, tn_input_spec spec, tn_finding *finding);
/* Readies an executor to run on those feeds, as if for the first time. */
tn_status tn_feed_sample(tn_executor *executor, const tn_feeds *feeds);
/* Gives back to the pool what the runs hold. */
void tn_release_runs(tn_verifier *v);
/* The first output that has been empty in every sample, but need not be; or NULL. */
const tn_value *tn_unfilled_output(const tn_verifier *v);

/* demands.c */

/* Whether the whole graph could give a window the latest sample, as far as sizes and the nodes of
 * the window show. It runs both sides again. */
bool tn_meets_preconditions(const tn_verifier *v);

/* noise.c */

/* Whether the first graph's output changes about as much when its inputs and inner results change
 * in their last bits. Inputs that `are_exact` stay as they are. */
bool tn_is_noise(const tn_verifier *v, const tn_mismatch *m, bool are_exact);
/* For an output that is within the whole tensor's tolerance, but not within its peers': whether
 * each such element is small only because larger numbers cancelled, and as uncertain as it is off.
 * Leaves in `m` the difference that remains. */
bool tn_is_cancellation(const tn_verifier *v, tn_mismatch *m);

/* probes.c */

/* Tries unusual inputs on a graph that is cheap to run. The finding is TN_AGREE or TN_DIFFER. */
tn_status tn_probe(tn_verifier *v, tn_finding *finding);
/* Tries other numbers and sizes, on any graph, while an output has only been empty. The finding is
 * as above. */
tn_status tn_fill_outputs(tn_verifier *v, tn_finding *finding);

/* divergence.c */

/* Runs both on the latest sample, in step with each other, and finds the first value on the way to
 * `output` that differs from its counterpart. `output` may be NULL. */
tn_status tn_find_divergence(const tn_verifier *v, const tn_value *output, tn_tensor_observer each,
                             const tn_value **diverging);

#endif
