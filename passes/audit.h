/* --verify-each: runs each patch's window, old nodes against new, before the patch lands. */
#ifndef TN_PASSES_AUDIT_H
#define TN_PASSES_AUDIT_H

#include "exec/verify.h"
#include "passes/excerpt.h"
#include "passes/rewrite.h"

typedef struct tn_audit {
    tn_runtime *runtime;
    tn_run_options options; /* Those of the whole model. */
    bool has_sizes;
    tn_sizes sizes[2]; /* Of the model's symbols, so that windows keep its constraints. */

    int64_t last_seen, checked; /* The number of the latest patch; how many passed. */
    TN_VEC(tn_unchecked) unchecked;
    tn_fault *fault;
} tn_audit;

/* False if the patch is wrong; the audit then has a fault, and no more patches are made. */
bool tn_audit_patch(tn_rewrite *rw, const tn_proposal *proposal);
/* Counts the latest patch as unchecked, if it was made without a proposal. */
void tn_audit_recorded(tn_rewrite *rw);

/* Names the patch and lists its nodes, in the arena. */
tn_fault *tn_fault_of(tn_arena *arena, const tn_event *patch);

/* A test for `tenon test`, which checks the passes on the model; NULL if the model has no text. */
const char *tn_test_of(tn_arena *arena, const tn_model *model, const char *rule, const char *passes,
                       tn_target target);

#endif
