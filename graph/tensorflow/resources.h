/* Lookup tables and other resources.
 *
 * TensorFlow leaves it to the caller to run an initialiser first. A GraphDef works without that
 * once each reader waits for the fill, which does nothing when it runs again. */
#ifndef TN_GRAPH_TENSORFLOW_RESOURCES_H
#define TN_GRAPH_TENSORFLOW_RESOURCES_H

#include "graph/graph.h"

typedef bool (*tn_node_test)(const tn_node *node);

/* A table that is filled once, and never changes. */
bool tn_makes_fixed_table(const tn_node *node);
/* Any table, or another resource but a variable. */
bool tn_makes_resource(const tn_node *node);
/* Its first operand is the table. */
bool tn_fills_table(const tn_node *node);
/* Equal for the nodes that stand for one variable or other resource. */
const char *tn_resource_identity(tn_arena *arena, const tn_node *node);
/* Appends the node if it passes the test, and those in its bodies that do. */
void tn_find_within(tn_arena *arena, tn_node *node, tn_node_test test, tn_nodes *found);
/* The node of the model's graph that it lies within, or itself. */
tn_node *tn_outermost(tn_node *node);

/* Where the value comes from, seen through Identity nodes, calls, branches and variables' reads. */
const tn_value *tn_trace_source(const tn_value *value);
/* The constant, or the variable's initial value, that it comes from; else NULL. */
const tn_tensor *tn_trace_constant(const tn_value *value);

/* The nodes of the model's graph that fill a fixed table, themselves or in a body, and need no
 * feed, checkpoint or condition. `fills` gets the nodes that do it, also those that need one. */
tn_nodes tn_find_plain_fills(tn_arena *arena, tn_graph *graph, tn_nodes *fills);

/* The setup is `initialisers` and all that they depend on. Any other node that takes a resource
 * from a node that passes `makes` gets control edges from what the setup does with that resource.
 * Returns the nodes that changed. */
tn_nodes tn_await_setup(tn_arena *arena, tn_graph *graph, tn_nodes initialisers,
                        tn_node_test makes);

/* TensorFlow lets a table be filled again only with as many entries as it has. So this drops the
 * entries that a fill of constants repeats, and says whether there were any. */
bool tn_drop_repeated_entries(tn_arena *arena, tn_node *fill);

#endif
