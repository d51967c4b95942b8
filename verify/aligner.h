/* What the parts of tn_align share. */
#ifndef TN_VERIFY_ALIGNER_H
#define TN_VERIFY_ALIGNER_H

#include "verify/alignment.h"

/* Of a value of the second graph. */
typedef struct tn_lineage {
    const tn_value *anchor; /* The latest of the first graph's values that it is computed from. */
    double drift;           /* How far the sketches on the way were from their matches. */
} tn_lineage;

/* Two graphs or two bodies, while the second one's nodes are matched in order. */
typedef struct tn_level {
    tn_congruence *congruence;
    const tn_graph_pair *pair;
    tn_graph *graphs[TN_SIDES];
    const tn_sketch *sketches[TN_SIDES]; /* NULL in a body. */
    tn_lineage *lineages;                /* By the second one's value id. */
    const tn_value **twins;              /* By the first one's. */
    int *visits[TN_SIDES];               /* By value id: the latest search that reached it. */
} tn_level;

/* candidates.c: the first graph's value that one of the second most likely stands for, when their
 * structures differ; or NULL. */
tn_value *tn_candidate_for(const tn_level *level, const tn_value *value);
/* Between the sketches of two values; 0 if one has none. */
double tn_distance_in(const tn_level *level, const tn_value *first, const tn_value *second);

#endif
