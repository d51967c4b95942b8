/* A SavedModel is written from a model for each signature, as one graph in the layout of
 * TensorFlow 1, which every loader reads. */
#ifndef TN_PROTO_SAVED_MODEL_WRITER_H
#define TN_PROTO_SAVED_MODEL_WRITER_H

#include "proto/saved_model/saved_model.h"

/* A constant or a variable with its tensor, or a table's fill with one of its two. */
typedef struct tn_saved_value {
    TnTf__Node *node;
    const tn_tensor *tensor;
    int operand;     /* Of the fill; else 0. */
    const char *key; /* In the checkpoint. */
} tn_saved_value;

typedef TN_VEC(tn_saved_value) tn_saved_values;

typedef struct tn_saved_writer {
    tn_arena *arena;
    tn_tf_writer functions;
    TnTf__SavedGraph *message;
    tn_map taken, reserved; /* Names. Only a signature's tensors get the reserved ones. */
    tn_map shared;          /* What a later signature may use too, by a key. */
    tn_raw_nodes roots;     /* What the signatures name. */
    tn_raw_nodes setup;     /* What the loader runs. */
    tn_saved_values restored, constants;
} tn_saved_writer;

/* new_nodes.c */

/* `stem`, or a variation that is neither taken nor reserved. */
char *tn_saved_name(tn_saved_writer *w, const char *stem);
char *tn_claim_saved_name(tn_saved_writer *w, const char *stem, bool may_be_reserved);
/* Appends a node to the graph. The inputs end with NULL. */
TnTf__Node *tn_saved_node(tn_saved_writer *w, char *name, const char *op, ...)
    __attribute__((sentinel));
TnTf__Node *tn_saved_constant(tn_saved_writer *w, const char *stem, const tn_tensor *tensor);
/* A constant of one string. */
TnTf__Node *tn_saved_word(tn_saved_writer *w, const char *stem, const char *word);

/* merge.c */

typedef struct tn_merged_node {
    TnTf__Node *message; /* Its own, or the earlier one that stands for it. */
    bool is_shared, is_new;
} tn_merged_node;

typedef struct tn_merger {
    tn_saved_writer *w;
    const tn_model *model;
    int number;
    tn_map inputs; /* From a node's name in the cut to its port. */
    /* By node id. */
    tn_merged_node *members;
    const bool *is_setup, *follows_setup;
} tn_merger;

tn_status tn_merge_nodes(tn_merger *m);
/* For an input of the signature in the file, its port, and the name of its node there; else NULL.
 */
const TnTf__SavedPort *tn_port_of_input(const tn_merger *m, const tn_node *node);
const char *tn_public_name(const tn_merger *m, const tn_node *node);

/* signature_write.c */

/* Adds the graph and the signature of each model. */
tn_status tn_merge_signatures(tn_saved_writer *w, tn_model *const *models, int count);

/* saver.c */

/* The large constants become variables, whose values a checkpoint has room for. */
void tn_spill_constants(tn_saved_writer *w);
/* The nodes that restore and save the variables and tables, which are then sorted by their keys. */
void tn_add_saver(tn_saved_writer *w);
/* The collection of that name, which is new. */
TnTf__SavedCollection *tn_add_collection(tn_saved_writer *w, const char *name);

/* checkpoint_write.c */

/* They are in the order of their keys. */
tn_status tn_write_checkpoint(tn_serialiser *serialiser, const char *prefix,
                              tn_saved_values values);

#endif
