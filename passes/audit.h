/* --verify-each: runs each patch's window, old nodes against new, before the patch lands. */
#ifndef TN_PASSES_AUDIT_H
#define TN_PASSES_AUDIT_H

#include "exec/verify.h"
#include "passes/excerpt.h"
#include "passes/rewrite.h"

typedef struct tn_audit {
    tn_runtime *runtime;
    tn_run_options options; /* Those of the whole model, with its first set of feeds. */
    bool has_sizes;
    /* Of the model's symbols, so that windows keep its constraints. Heavy ones get smaller ones. */
    tn_sizes sizes[TN_SIZE_SETS], small_sizes[TN_SIZE_SETS];
    tn_map probed; /* The likenesses of windows that have passed. */

    int64_t last_seen, checked; /* The number of the latest patch; how many passed. */
    TN_VEC(tn_unchecked) unchecked;
    tn_fault *fault;
    tn_nodes site; /* What the faulty patch would have removed, and the node that it was made at. */
} tn_audit;

/* False if the patch is wrong; the audit then has a fault, and no more patches are made. */
bool tn_audit_patch(tn_rewrite *rw, const tn_proposal *proposal);
/* For a patch that is wrong on its face. */
void tn_audit_refuse(tn_rewrite *rw, const tn_proposal *proposal, const char *difference);
/* Counts the latest patch as unchecked, if it was made without a proposal. */
void tn_audit_recorded(tn_rewrite *rw, const tn_node *node, const tn_nodes *added);

/* Names the patch and lists its nodes, in the arena. */
tn_fault *tn_fault_of(tn_arena *arena, const tn_event *patch);

#endif
