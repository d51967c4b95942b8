/* A replacement while it is being planned. */
#ifndef TN_PASSES_PATCH_H
#define TN_PASSES_PATCH_H

#include "passes/rewrite.h"

typedef struct tn_patch {
    tn_rewrite *rw;
    tn_arena *arena;
    tn_node *root;
    tn_value **values; /* NULL for an output that is not used. */
    bool *takes_name;
    tn_nodes *made;
    int first_made_id;
    tn_nodes doomed;  /* The root, and what only it used. */
    tn_nodes touched; /* Nodes that lose a use. */
    tn_nodes anchors; /* What the replacement must wait for. */
} tn_patch;

static inline bool tn_is_made(const tn_patch *p, const tn_node *node)
{
    return node->id >= p->first_made_id;
}

static inline bool tn_has_control_users(const tn_node *node)
{
    return node->done && node->done->use_count > 0;
}

/* These three return why the patch cannot be made, or NULL. */
const char *tn_plan_names(tn_patch *p);
const char *tn_plan_controls(tn_patch *p);
const char *tn_find_defect(const tn_patch *p);

/* Whether the node has to stay since a control edge cannot leave one side of a Switch. */
bool tn_opens_branch(const tn_patch *p, const tn_node *node);
/* The one node that takes over the root's control edges, or NULL. */
tn_node *tn_heir_of(const tn_patch *p);
void tn_attach_anchors(const tn_patch *p, tn_node *node);

#endif
