/* Which tensors of a model may stand for the same variable, and what is done with them. */
#ifndef TN_PASSES_LIBRARY_ALIASES_H
#define TN_PASSES_LIBRARY_ALIASES_H

#include "graph/graph.h"

/* Handles and refs that flow into each other, through branches, loops and calls. */
typedef struct tn_aliases {
    struct tn_aliases *merged; /* If they turned out to be part of a larger set. */
    const tn_node *saved;      /* One of the variables among them that has a saved value. */
    /* The first node that may write to them, or that brings in something else. */
    const tn_node *obstacle;
} tn_aliases;

typedef struct tn_alias_table {
    tn_arena *arena;
    tn_map by_value;
    tn_nodes nodes; /* Of all graphs: those that make or take a handle or a ref. */
} tn_alias_table;

tn_alias_table tn_find_aliases(tn_arena *arena, tn_graph *graph);
/* NULL for a value that is no handle or ref. */
tn_aliases *tn_aliases_of(const tn_alias_table *table, const tn_value *value);

#endif
