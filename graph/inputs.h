/* A graph's inputs as a caller names and feeds them. */
#ifndef TN_GRAPH_INPUTS_H
#define TN_GRAPH_INPUTS_H

#include "graph/graph.h"

tn_status tn_find_input(const tn_graph *graph, const char *name, tn_value **input);
/* Fails unless the tensor has the input's dtype, rank and fixed dims. */
tn_status tn_check_feed(tn_arena *arena, const tn_value *input, const tn_tensor *tensor);

/* The type of an input that is a sequence, a map or an optional; else NULL. */
static inline const tn_desc *tn_declared_collection(const tn_value *input)
{
    return input->declared && input->declared->contents ? input->declared : NULL;
}

tn_structure tn_structure_of(const tn_desc *desc);
/* What is known of an optional with that value. Unless it `may_be_filled`, it holds nothing. */
const tn_contents *tn_optional_of(tn_arena *arena, tn_desc value, bool may_be_filled);

/* A Placeholder cannot be called "split:1". So the input that takes that tensor's place is
 * "split/output_1", and tn_lookup_value finds it under both names. */
#define TN_CUT_OUTPUT "/output_"

#endif
