/* The sizes at which a claim is proved, if it cannot be for all at once. */
#ifndef TN_VERIFY_PROOF_TRIALS_H
#define TN_VERIFY_PROOF_TRIALS_H

#include "verify/proof/proof.h"

typedef struct tn_trial_sizes {
    tn_sizes sizes;
    bool is_optional; /* It lies at an edge, where the first graph need not run. */
} tn_trial_sizes;

typedef TN_VEC(tn_trial_sizes) tn_trials;

/* Returns NULL, or why no few sizes can speak for the others. */
const char *tn_choose_trials(tn_arena *arena, const tn_claim *claim, tn_trials *trials);

#endif
