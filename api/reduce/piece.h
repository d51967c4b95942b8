/* A piece is some nodes of a graph or a body as a model of their own. What they read from the other
 * nodes becomes inputs, and what the others read becomes outputs. */
#ifndef TN_API_REDUCE_PIECE_H
#define TN_API_REDUCE_PIECE_H

#include <tenon/reduce.h>

#include "graph/graph.h"

typedef struct tn_piece_spec {
    const tn_graph *graph;           /* It is inferred. */
    const bool *is_kept;             /* By node id. */
    const tn_tensor *const *tensors; /* By value id: the feeds of the new inputs, or NULL. */
    bool is_pinned;                  /* A new input has the shape of its feed, */
    bool has_defaults;               /* and that for its default. */
    bool has_only_sinks;             /* What a kept node reads is no output. */
    bool guesses_types;              /* Where a file must give one, and inference cannot. */
} tn_piece_spec;

/* Bodies included, each after its owner. A copy of the model has them in the same order. */
tn_nodes tn_all_nodes(tn_arena *arena, const tn_graph *graph);
/* Inputs and constants are not chosen: they come along with the nodes that read them. */
bool tn_is_leaf(const tn_node *node);
/* It brings no others along, as one does that has a list, or that steers a loop of TensorFlow 1. */
bool tn_stands_alone(const tn_node *node);

/* By node id: the chosen nodes, and those that a valid piece cannot leave out. */
bool *tn_close_piece(tn_arena *arena, const tn_graph *graph, tn_nodes chosen);
/* The values that the kept nodes read from others, without constants. */
tn_values tn_piece_inputs(tn_arena *arena, const tn_graph *graph, const bool *is_kept);
/* The model holds a reference to the graph's, and must be released even after a failure. */
tn_status tn_extract_piece(const tn_piece_spec *spec, tn_candidate *piece);

#endif
