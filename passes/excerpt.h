/* A patch's window: the nodes that it touches, copied into two small models, one as they were and
 * one as they will be. Both have the same inputs, and their outputs correspond in order. */
#ifndef TN_PASSES_EXCERPT_H
#define TN_PASSES_EXCERPT_H

#include "graph/graph.h"

/* A patch before it lands, while its old and new nodes are both in the graph. */
typedef struct tn_proposal {
    tn_node *root;
    tn_value *const *values; /* For the root's outputs; NULL for one that is not used. */
    tn_nodes removed, added;
} tn_proposal;

typedef struct tn_excerpt {
    tn_model *before, *after;
    bool is_complete;   /* No margin could add anything. */
    bool lacks_context; /* The new nodes read something that nothing here relates to the old. */
} tn_excerpt;

/* `margin` is how many levels of producers to take along. The models live in `arena`. */
tn_status tn_make_excerpt(tn_arena *arena, const tn_proposal *proposal, int margin,
                          tn_excerpt *excerpt);

/* One model with the nodes that read `node`, for a rule that replaces a node other than its own. */
tn_status tn_excerpt_users(tn_arena *arena, tn_node *node, tn_node *visited, tn_model **model);

#endif
