/* The model that a runtime is given for a list of fetches. */
#ifndef TN_VERIFY_RUNNERS_EXPORT_H
#define TN_VERIFY_RUNNERS_EXPORT_H

#include "verify/feeds.h"

typedef TN_VEC(const char *) tn_names;

/* What a run of that model needs to know. */
typedef struct tn_export {
    const char **fetches;    /* The runtime's name for each; NULL for one that it cannot give. */
    const bool *has_node;    /* By the graph's node id. */
    tn_names targets;        /* Nodes that run for their effects. */
    tn_names initialisers;   /* Those that give the variables their values, */
    tn_feeds initial_values; /* and what they are fed. */
    bool changes_variables;
} tn_export;

/* Writes the two blobs of a LOAD. The graph is left as it is. */
tn_status tn_export_model(tn_arena *arena, tn_graph *graph, tn_values fetches, FILE *file,
                          tn_export *exported);

#endif
