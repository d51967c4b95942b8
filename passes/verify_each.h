/* Has each patch checked before it lands, and keeps the tally. */
#ifndef TN_PASSES_VERIFY_EACH_H
#define TN_PASSES_VERIFY_EACH_H

#include "passes/rewrite.h"
#include "verify/site_check.h"

/* A patch before it lands, while its old and new nodes are both in the graph. */
typedef struct tn_proposal {
    tn_node *root;
    tn_value *const *values; /* For the root's outputs; NULL for one that is not used. */
    tn_nodes removed, added;
} tn_proposal;

/* Whether control edges meant anything in a graph when a pass began with it. */
typedef struct tn_order_survey {
    const tn_pass *pass;
    const tn_graph *graph;
    bool has_order;
} tn_order_survey;

typedef struct tn_verify_each {
    tn_site_checker checker;
    int64_t last_seen;       /* The number of the latest patch. */
    int64_t checked, proved; /* How many passed, and how many of those by a proof. */
    int64_t bounded;
    const char *doubt; /* Why the latest is not proved, or NULL. */
    bool is_bounded;   /* Of the latest proof. */
    TN_VEC(tn_unchecked) unchecked;
    tn_order_survey surveyed;
    tn_fault *fault;
    tn_nodes site; /* What the faulty patch would have removed, and the node that it was made at. */
} tn_verify_each;

/* False if the patch is wrong. There is a fault then, and no more patches are made. */
bool tn_verify_patch(tn_rewrite *rw, const tn_proposal *proposal);
/* For a patch that is wrong on its face. */
void tn_reject_patch(tn_rewrite *rw, const tn_proposal *proposal, const char *difference);
/* Counts the latest patch, if it was made without a proposal. Returns why it is not proved, or
 * NULL. */
const char *tn_settle_patch(tn_rewrite *rw, const tn_node *node, tn_nodes removed, tn_nodes added);

/* Names the patch and lists its nodes, in the arena. */
tn_fault *tn_fault_of(tn_arena *arena, const tn_event *patch);

#endif
