/* Proves that the two sides of a window are equal over the real numbers. */
#ifndef TN_VERIFY_PROOF_PROOF_H
#define TN_VERIFY_PROOF_PROOF_H

#include "verify/sizes.h"

/* That two small models give the same outputs, in order, wherever the first has a result. Both are
 * inferred, and share their symbols and the names and types of their inputs. */
typedef struct tn_claim {
    const tn_inference *before, *after;
    bool needs_all_sizes; /* So no time goes into single ones. */
} tn_claim;

typedef struct tn_proof {
    bool is_proved;
    bool holds_at_all_sizes; /* Otherwise at those that were tried. */
    const char *obstacle;    /* Why it is not proved, in `scratch`. */
} tn_proof;

tn_proof tn_prove(tn_arena *scratch, const tn_claim *claim);

#endif
