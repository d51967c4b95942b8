/* Patches that change the flow of control, and that tn_replace therefore would decline. They cannot
 * be taken back, so a rule looks for obstacles first. */
#ifndef TN_PASSES_SPLICE_H
#define TN_PASSES_SPLICE_H

#include "passes/rewrite.h"

/* Its new nodes are those of rw->builder. */
typedef struct tn_splice {
    tn_rewrite *rw;
    tn_node *root;
    tn_nodes removed;
    bool adds_frames;
} tn_splice;

/* Adds to `waits` a node that has run if, and only if, the value is alive. */
void tn_splice_await(tn_splice *splice, tn_nodes *waits, tn_value *value);
void tn_splice_await_controls(tn_splice *splice, tn_nodes *waits, const tn_node *node);
/* A node that waits for all of those; NULL if there is none. */
tn_node *tn_splice_join(tn_splice *splice, tn_nodes waits);

/* Whether one of the model's outputs goes by the name of this node or of one of its results. */
bool tn_names_an_output(const tn_node *node);

void tn_splice_remove(tn_splice *splice, tn_node *node);
/* Removes the node. Its users get `values` instead, once `waits` have run. Each output needs a
 * value if it is used, or if another output of a GraphDef node is an output of the graph. */
void tn_splice_replace(tn_splice *splice, tn_node *node, tn_value *const *values, tn_nodes waits);
/* Removes what is now unused, and records the patch. */
tn_match tn_splice_end(tn_splice *splice);

#endif
