/* --verify-each: runs each patch's window, old nodes against new, before the patch lands. */
#ifndef TN_PASSES_VERIFY_EACH_H
#define TN_PASSES_VERIFY_EACH_H

#include "passes/rewrite.h"
#include "verify/subgraph.h"
#include "verify/verify.h"

typedef struct tn_verify_each {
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
} tn_verify_each;

/* False if the patch is wrong; the verify_each then has a fault, and no more patches are made. */
bool tn_verify_patch(tn_rewrite *rw, const tn_proposal *proposal);
/* For a patch that is wrong on its face. */
void tn_reject_patch(tn_rewrite *rw, const tn_proposal *proposal, const char *difference);
/* Counts the latest patch as unchecked, if it was made without a proposal. */
void tn_count_unverified_patch(tn_rewrite *rw, const tn_node *node, const tn_nodes *added);

/* Names the patch and lists its nodes, in the arena. */
tn_fault *tn_fault_of(tn_arena *arena, const tn_event *patch);

#endif
