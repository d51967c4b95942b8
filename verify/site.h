/* Where two graphs differ, or one graph before and after a patch. */
#ifndef TN_VERIFY_SITE_H
#define TN_VERIFY_SITE_H

#include "verify/congruence.h"

enum { TN_FIRST, TN_SECOND, TN_SIDES };

typedef struct tn_site {
    tn_values outputs[TN_SIDES]; /* They should be equal, in order. */
    tn_nodes nodes[TN_SIDES];    /* What only that side computes on the way. */
    /* NULL in one graph. Otherwise an operand from outside these nodes stands for its leader. */
    tn_congruence *congruence;
    bool reads_state; /* One side alone reads what may come from a variable, and so cannot be drawn.
                       */
} tn_site;

bool tn_is_among(const tn_nodes *nodes, const tn_node *node);

/* For a site in one graph: whether its outputs are congruent. */
bool tn_is_same_in_structure(tn_arena *arena, tn_evaluator evaluator, const tn_site *site);

/* Walks back from a value of each graph until both read the same tensors. False if that takes too
 * many nodes. */
bool tn_find_site(tn_congruence *c, tn_value *first, tn_value *second, tn_site *site);

#endif
