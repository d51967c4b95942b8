/* What a cut leaves behind. */
#ifndef TN_API_CUT_H
#define TN_API_CUT_H

#include "graph/graph.h"

/* Finds the inputs that are not `kept` and whose values no output or effect needs, and removes all
 * that reads them. An Assert or a control edge does not hold on to one. The inputs themselves can
 * still be fed and set, until the model is optimised or written. */
void tn_cut_off(tn_arena *arena, tn_graph *graph, tn_nodes kept);
bool tn_has_cut_off_inputs(const tn_graph *graph);
void tn_drop_cut_off_inputs(tn_graph *graph);

#endif
