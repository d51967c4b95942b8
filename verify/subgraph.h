/* Subgraph extraction. A patch's window is the nodes that it touches, copied into two small models,
 * one as they were and one as they will be. Both have the same inputs, and their outputs correspond
 * in order. */
#ifndef TN_VERIFY_SUBGRAPH_H
#define TN_VERIFY_SUBGRAPH_H

#include "graph/graph.h"

/* A patch before it lands, while its old and new nodes are both in the graph. */
typedef struct tn_proposal {
    tn_node *root;
    tn_value *const *values; /* For the root's outputs; NULL for one that is not used. */
    tn_nodes removed, added;
} tn_proposal;

typedef struct tn_patch_window {
    /* What is asked for. A product can give any number, so a rule cannot rely on its range, and it
     * would only blunt the drawn inputs: beyond `free_levels`, the margin stops at one. */
    int margin, free_levels; /* Of producers to take along. */
    bool is_downscaled;      /* It is cleared if the inputs keep their sizes after all. */

    tn_model *before, *after;
    const tn_value **originals[2]; /* Of each one's values, by id; NULL for those of new nodes. */
    bool is_complete;              /* No margin could add anything. */
    bool lacks_context; /* The new nodes read something that nothing here relates to the old. */
} tn_patch_window;

/* The models live in `arena`. */
tn_status tn_extract_window(tn_arena *arena, const tn_proposal *proposal, tn_patch_window *window);

#endif
