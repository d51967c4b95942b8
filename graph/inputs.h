/* A graph's inputs as a caller names and feeds them. */
#ifndef TN_GRAPH_INPUTS_H
#define TN_GRAPH_INPUTS_H

#include "graph/graph.h"

tn_status tn_find_input(const tn_graph *graph, const char *name, tn_value **input);
/* Fails unless the tensor has the input's dtype, rank and fixed dims. */
tn_status tn_check_feed(tn_arena *arena, const tn_value *input, const tn_tensor *tensor);

#endif
