/* New names for a graph's inputs and outputs. */
#ifndef TN_GRAPH_RENAMING_H
#define TN_GRAPH_RENAMING_H

#include "graph/graph.h"

typedef struct tn_new_name {
    const char *old, *fresh;
} tn_new_name;

typedef TN_VEC(tn_new_name) tn_new_names;

/* What was renamed at one time. */
typedef struct tn_renaming {
    tn_new_names names;
    const struct tn_renaming *earlier;
} tn_renaming;

/* An input or an output, by its name or its label; else NULL. */
tn_value *tn_lookup_boundary(const tn_graph *graph, const char *name);
bool tn_suits_tensorflow(const char *node_name);

/* All at once, so that names may be swapped; or none. An inner tensor gives way. The strings must
 * live as long as the model. */
tn_status tn_rename_boundary(tn_model *model, tn_new_names names);
/* Back to the names that it had after `last`, which is NULL or one of its renamings. */
tn_status tn_undo_renamings(tn_model *model, const tn_renaming *last);

#endif
