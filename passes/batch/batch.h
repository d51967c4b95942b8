/* Frees the batch of a graph that has its size baked in. The batch's entries are taken to be
 * independent, so each tensor that depends on them holds them along one axis. */
#ifndef TN_PASSES_BATCH_BATCH_H
#define TN_PASSES_BATCH_BATCH_H

#include "passes/rewrite.h"

/* The size on `axis` is outer * batch * inner, in that order. */
typedef struct tn_batch_place {
    bool is_batched;
    int axis;
    tn_dim outer;
    tn_shape shape; /* With the batch's symbol. */
    int chooser;    /* The latest Reshape that had a say in it, by its place in the order; or -1. */
} tn_batch_place;

typedef enum tn_batch_edit {
    TN_EDIT_OPERANDS, /* Those that have the old size but no entries of their own are repeated. */
    TN_EDIT_VIEW,     /* It becomes a view with the new shape. */
    TN_EDIT_SIZES,    /* An operand lists the result's sizes. */
    TN_EDIT_INDICES,  /* It gathers from each entry, by constant indices that count the entries. */
} tn_batch_edit;

typedef struct tn_batch_trace {
    tn_rewrite *rw; /* On the graph at its old size, with its constants folded. */
    tn_dynamic_dim batch;
    tn_nodes sorted;
    tn_batch_place *places; /* By value id. */
    tn_batch_edit *edits;   /* By place in the order. */
} tn_batch_trace;

/* trace.c. `inputs` are the inputs' shapes with the batch's symbol. TN_INVALID names the node that
 * mixes the entries, or depends on their number. */
tn_status tn_trace_batch(tn_batch_trace *trace, const tn_shape *inputs);

/* The first operand that holds the batch, or NULL. */
const tn_value *tn_batched_operand(const tn_batch_trace *trace, const tn_node *node);
/* The axis on which an operand that holds no batch must fit the one that does; or -1. */
int tn_axis_to_repeat(const tn_batch_trace *trace, const tn_node *node, int index);
/* The operand that lists the result's sizes, or TN_NO_PORT. */
int tn_sizes_operand(const tn_node *node);

/* edit.c: gives the inputs those shapes, rewrites the graph to suit, and infers it. */
tn_status tn_free_traced_batch(const tn_batch_trace *trace, const tn_shape *inputs);

#endif
