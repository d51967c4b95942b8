/* A SavedModel is read as the GraphDef of one signature. Each variable node in it that the
 * checkpoint restores gets its value as the tensor attribute `_initial_value`. */
#ifndef TN_PROTO_SAVED_MODEL_SAVED_MODEL_H
#define TN_PROTO_SAVED_MODEL_SAVED_MODEL_H

#include <schema/saved_model.pb-c.h>

#include "proto/tensorflow/graphdef.h"

#define TN_DEFAULT_SIGNATURE "serving_default"

typedef struct tn_assets {
    const char *folder; /* Its absolute path, with a slash at the end; NULL if none is used. */
    tn_map files;       /* From an absolute path to the name within that folder. */
} tn_assets;

/* What a model keeps of the file that it is a part of. */
typedef struct tn_saved_source {
    const TnTf__SavedGraph *graph;
    const char *name; /* These three are NULL if the graph was read whole. */
    const TnTf__SavedSignature *signature;
    const struct tn_cut *cut;
    bool has_folder; /* It is no bare MetaGraphDef. */
    tn_assets assets;
    TN_VEC(tn_signature) all;
} tn_saved_source;

/* read.c */

/* `model->path` is that of saved_model.pb. */
tn_status tn_read_saved_model(tn_model *model, const TnTf__SavedModel *message,
                              tn_load_options options);
/* The same for a MetaGraphDef. NAME.meta has its variables in the checkpoint NAME, if that is
 * there. */
tn_status tn_read_meta_graph(tn_model *model, const TnTf__SavedGraph *graph,
                             tn_load_options options);

/* tags.c */

/* The graph that has just these tags, which commas separate; if they are NULL, that for serving. */
tn_status tn_choose_graph(tn_arena *arena, const TnTf__SavedModel *message, const char *tags,
                          const TnTf__SavedGraph **graph);
/* With commas between them. */
const char *tn_tags_of(tn_arena *arena, const TnTf__SavedGraph *graph);

typedef TN_VEC(const char *) tn_signature_names;

/* Those for users, in order, but the default one first. */
tn_signature_names tn_signatures_of(tn_arena *arena, const TnTf__SavedGraph *graph);

/* messages.c: a graph that is still messages. Only what the signature needs is converted, so no
 * training or saving op can get in the way. */

typedef struct tn_raw_graph {
    tn_arena *arena;
    const TnTf__Graph *message;
    tn_map nodes, functions; /* By name. */
} tn_raw_graph;

typedef TN_VEC(TnTf__Node *) tn_raw_nodes;

tn_status tn_index_nodes(tn_arena *arena, TnTf__Node *const *nodes, size_t count, tn_map *by_name);
tn_status tn_index_raw_graph(tn_arena *arena, const TnTf__Graph *message, tn_raw_graph *graph);
/* The node that an input such as "a:1" or "^a" names, or NULL. */
TnTf__Node *tn_raw_source(const tn_raw_graph *graph, const char *input, int *index);
/* NULL unless the node has the attribute, and it is of that case. */
const TnTf__Value *tn_raw_attr(const TnTf__Node *node, const char *name,
                               TnTf__Value__ValueCase kind);
/* Adds what the nodes in `found` depend on, and enters them all in `seen` by name. Edges from the
 * tensors in `cut`, spelled "a:0", are not followed. */
void tn_add_dependencies(const tn_raw_graph *graph, const tn_map *cut, tn_raw_nodes *found,
                         tn_map *seen);
/* Each is NULL if there is none of that name. */
const TnTf__SavedSignature *tn_find_signature(const TnTf__SavedGraph *graph, const char *name);
const TnTf__SavedCollection *tn_find_collection(const TnTf__SavedGraph *graph, const char *name);
/* What has become of the node that `name` refers to, or NULL. `kept` is a cut's, or NULL. */
tn_node *tn_node_if_kept(const tn_graph *graph, const tn_map *kept, const char *name);

/* Splits "a:1". */
char *tn_raw_node_name(tn_arena *arena, const char *tensor, int *index);
/* The value is the caller's to fill in. */
TnTf__Value *tn_add_raw_attr(tn_arena *arena, TnTf__Node *node, const char *name,
                             TnTf__Value__ValueCase kind);
/* A ref stands for its plain dtype. */
void tn_add_raw_dtype(tn_arena *arena, TnTf__Node *node, const char *name, TnTf__DataType dtype);
/* Of the nodes that `_class` lists, in place, those that are not among the names. */
void tn_drop_missing_classes(TnTf__Node *node, const tn_map *names);

static inline ProtobufCBinaryData tn_raw_bytes(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

/* ports.c */

typedef TN_VEC(TnTf__SavedPort *) tn_saved_ports;

TnTf__SavedPort *tn_new_port(tn_arena *arena, const char *key, TnTf__SavedTensor *tensor);
/* The parts of a sparse tensor KEY are KEY/indices, KEY/values and KEY/dense_shape. Those of any
 * other composite are KEY/0, KEY/1 and so on. */
tn_saved_ports tn_split_ports(tn_arena *arena, TnTf__SavedPort *const *ports, size_t count);
/* The reverse, for the composites among `old` that have all their parts in `dense`. */
tn_saved_ports tn_join_ports(tn_arena *arena, tn_saved_ports dense, TnTf__SavedPort *const *old,
                             size_t count);

/* signature.c */

typedef struct tn_signature_port {
    TnTf__SavedPort *port; /* A dense one. */
    const char *node;
} tn_signature_port;

typedef TN_VEC(tn_signature_port) tn_signature_ports;

typedef struct tn_cut {
    TnTf__Graph *message;
    tn_signature_ports inputs, outputs;
    tn_map kept; /* From a node's old name to its new one. */
} tn_cut;

/* The nodes that the signature and the initialisers need, with the signature's inputs and outputs
 * named after their keys. */
tn_status tn_cut_to_signature(const tn_raw_graph *graph, const TnTf__SavedSignature *signature,
                              tn_raw_nodes initialisers, tn_cut *cut);

/* init_op.c: what a loader does after restoring the variables. */

tn_raw_nodes tn_find_initialisers(const tn_raw_graph *raw, const TnTf__SavedGraph *graph);
/* Gives variables the constants that the initialisers assign, makes the readers of a resource wait
 * for its setup, and removes what the outputs then do not need, but for the first inputs. */
tn_status tn_absorb_init_op(tn_arena *arena, tn_graph *graph, tn_nodes initialisers,
                            int input_count);
/* The node can be looked at, but a GraphDef with it is refused, for the reason in tn_error(). */
void tn_mark_unwritable(tn_node *node);

/* assets.c */

/* Turns the tensors that a loader feeds with the assets' paths into constants. `kept` is NULL if
 * the graph was not cut. */
tn_status tn_name_assets(tn_arena *arena, tn_graph *graph, const TnTf__SavedGraph *message,
                         const tn_map *kept, tn_assets *assets);
/* The name of the asset whose path the value is, or NULL. */
const char *tn_asset_at(const tn_assets *assets, const tn_value *value);
/* Puts the contents in the place of the ops that read those files. */
void tn_embed_assets(tn_arena *arena, tn_graph *graph, const tn_assets *assets);

/* vocabulary.c */

/* Turns an InitializeTableFromTextFile into a fill of constants, given the file's contents. */
tn_status tn_embed_vocabulary(tn_arena *arena, tn_node *fill, tn_bytes text);

/* restore.c */

typedef struct tn_restoration {
    const TnTf__Node *variable;
    const char *key;   /* NULL if it is neither a variable nor a table. */
    const char *slice; /* As RestoreV2 takes it: "", or such as "4 2 2,2:-". */
    /* A table has two tensors, its keys and its values, and an op that takes them. */
    const char *values_key, *import_op;
} tn_restoration;

typedef TN_VEC(tn_restoration) tn_restorations;

/* Finds what the restore op puts where, since names do not tell. */
tn_status tn_trace_restore_op(const tn_raw_graph *graph, const char *name, tn_restorations *found);

/* checkpoint.c */

typedef struct tn_checkpoint {
    tn_arena *arena;
    const char *folder, *name;
    tn_map entries;
    TN_VEC(tn_bytes) shards;
    int64_t size;
} tn_checkpoint;

#define TN_SAVED_VARIABLES "variables/variables"

/* Maps the files `folder`/`name`.* into the arena, and checks every checksum. */
tn_status tn_open_checkpoint(tn_arena *arena, const char *folder, const char *name,
                             tn_checkpoint *c);
/* A tensor of the entry's type, without its elements. */
tn_status tn_checkpoint_header(const tn_checkpoint *c, const TnTf__BundleEntry *entry,
                               tn_tensor **tensor);
/* The tensor that an entry without slices holds. */
tn_status tn_checkpoint_tensor(const tn_checkpoint *c, const TnTf__BundleEntry *entry,
                               const tn_tensor **tensor);

/* slices.c */

tn_status tn_checkpoint_read(const tn_checkpoint *c, const char *key, const char *slice,
                             const tn_tensor **tensor);

#endif
