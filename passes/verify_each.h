/* --verify-each: has each patch checked before it lands, and keeps the tally. */
#ifndef TN_PASSES_VERIFY_EACH_H
#define TN_PASSES_VERIFY_EACH_H

#include "passes/rewrite.h"
#include "verify/patch_check.h"

typedef struct tn_verify_each {
    tn_patch_checker checker;
    int64_t last_seen, checked; /* The number of the latest patch; how many passed. */
    TN_VEC(tn_unchecked) unchecked;
    tn_fault *fault;
    tn_nodes site; /* What the faulty patch would have removed, and the node that it was made at. */
} tn_verify_each;

/* False if the patch is wrong. There is a fault then, and no more patches are made. */
bool tn_verify_patch(tn_rewrite *rw, const tn_proposal *proposal);
/* For a patch that is wrong on its face. */
void tn_reject_patch(tn_rewrite *rw, const tn_proposal *proposal, const char *difference);
/* Counts the latest patch as unchecked, if it was made without a proposal. */
void tn_count_unverified_patch(tn_rewrite *rw, const tn_node *node, const tn_nodes *added);

/* Names the patch and lists its nodes, in the arena. */
tn_fault *tn_fault_of(tn_arena *arena, const tn_event *patch);

#endif
