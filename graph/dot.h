/* Pictures of graphs, in Graphviz's DOT. */
#ifndef TN_GRAPH_DOT_H
#define TN_GRAPH_DOT_H

#include "graph/graph.h"

/* As tn_model_draw. The models are inferred. */
tn_status tn_write_dot(tn_text *out, const tn_model *model, const tn_model *changed,
                       const char *around, int radius);

#endif
