/* Files. No protobuf type leaves this layer. Messages name the cause; callers add the path. */
#ifndef TN_PROTO_PROTO_H
#define TN_PROTO_PROTO_H

#include "base/file.h"
#include "graph/graph.h"

/* The model lives in a child of `parent`, and keeps the file mapped. Its outputs are those that
 * the file declares, else every node without a consumer. */
tn_status tn_read_model(tn_arena *parent, tn_ops *ops, const char *path, tn_load_options options,
                        tn_model **model);
/* The same from borrowed bytes. Its path is "". */
tn_status tn_decode_model(tn_arena *parent, tn_ops *ops, tn_bytes contents, tn_load_options options,
                          tn_model **model);
/* In the model's own format or the text form, as the path's ending says. */
tn_status tn_write_model(const tn_model *model, const char *path);
/* The first of the `possible` contents that the name allows. */
tn_status tn_choose_contents(const char *path, unsigned possible, tn_file_contents *chosen);

/* saved_model/: a model for each signature. */

/* Those under the tags, or those that the options list; then NULL. */
tn_status tn_list_signatures(tn_arena *arena, const char *path, tn_load_options options,
                             const char *const **names);
const char *tn_signature_name(const tn_model *model);
/* Whether it can be written as one. */
tn_status tn_check_is_signature(const tn_model *model);
tn_status tn_check_folder_for(tn_arena *arena, const tn_model *model, const char *path);
/* `reserved` is as a serialiser's. */
tn_status tn_write_saved_model(tn_arena *arena, tn_model *const *models, int count,
                               const char *path, size_t reserved);

/* stream.c: the binary encoding for a runtime that loads it from memory. An ONNX model that would
 * pass 2 GB has its weights in a second part, which it knows as `data_name`. */
typedef struct tn_encoded_model tn_encoded_model;
typedef enum tn_model_part { TN_MESSAGE_PART, TN_DATA_PART, TN_MODEL_PARTS } tn_model_part;

tn_status tn_encode_model(tn_arena *arena, const tn_model *model, const char *data_name,
                          const tn_encoded_model **encoded, size_t sizes[TN_MODEL_PARTS]);
/* Errors are left in the file's indicator. */
void tn_stream_model(const tn_encoded_model *encoded, tn_model_part part, FILE *file);

typedef struct tn_buffers {
    size_t size; /* That each should have. */
    void *(*allocate)(void *allocator, size_t size);
    void *allocator;
} tn_buffers;

/* The message part, as messages that give it when they are merged. */
tn_status tn_pack_model(const tn_encoded_model *encoded, tn_buffers buffers);
/* Whether an output of its ONNX file has become an inner tensor. */
bool tn_lost_an_output(const tn_model *model);

/* Adds the node that a NodeDef in protobuf text describes. Inputs that the graph lacks are left
 * unconnected. */
tn_status tn_read_node_text(tn_graph *graph, const char *text, tn_node **node);

typedef TN_VEC(tn_named_tensor) tn_named_arrays;

/* Appends the arrays of an .npz, the one of an .npy with the name "", or a TensorProto. */
tn_status tn_read_arrays(tn_arena *arena, const char *path, tn_named_arrays *arrays,
                         bool *is_archive);
bool tn_is_array_file(tn_arena *arena, const char *path);
/* An .npz; or an .npy, if the path ends so and there is one array. */
tn_status tn_write_arrays(tn_arena *arena, const char *path, const tn_named_tensor *arrays,
                          int count);

#endif
