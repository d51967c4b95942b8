/* What a change of layout shares with the pass that sinks transposes. */
#ifndef TN_PASSES_LIBRARY_TRANSPOSES_H
#define TN_PASSES_LIBRARY_TRANSPOSES_H

#include "passes/library/match.h"

/* `x` itself, if the order moves nothing. */
tn_value *tn_make_transpose(tn_rewrite *rw, tn_value *x, tn_list order);

tn_match tn_merge_transposes(tn_rewrite *rw, tn_node *outer);
tn_match tn_sink_through_elementwise(tn_rewrite *rw, tn_node *node);
tn_match tn_sink_through_concat(tn_rewrite *rw, tn_node *concat);

#endif
