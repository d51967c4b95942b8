/* Between ONNX's messages and the graph.
 *
 * An input is an "input" node, whose origin is its ValueInfo. An initialiser is a "const" node, and
 * its Tensor or SparseTensor is the origin of the node's attribute. A body reads an outer value
 * through a "capture" node, whose index is that of a use among its owner's captures. */
#ifndef TN_PROTO_ONNX_ONNX_H
#define TN_PROTO_ONNX_ONNX_H

#include <schema/onnx.pb-c.h>

#include "proto/common.h"

/* Before this IR version, every initialiser is listed among the inputs, and is a constant. */
#define TN_IR_WITH_DEFAULTS 4

/* tensor.c */

/* Gives NULL for a tensor that tenon cannot decode. */
tn_status tn_onnx_read_tensor(tn_arena *arena, const TnOnnx__Tensor *message,
                              const tn_tensor **tensor);
TnOnnx__Tensor *tn_onnx_write_tensor(tn_serialiser *serialiser, const tn_tensor *tensor);

/* sparse.c */

/* Gives NULL, too, for one that would be too large if it were dense. */
tn_status tn_onnx_read_sparse(tn_arena *arena, const TnOnnx__SparseTensor *message,
                              const tn_tensor **tensor);
TnOnnx__SparseTensor *tn_onnx_write_sparse(tn_serialiser *serialiser, const tn_tensor *tensor);

/* type.c */

/* Only the model's inputs bring symbols into being; elsewhere a new name is an unknown dim. */
/* `input` is the name of the model's input that has the type, or NULL. */
tn_status tn_onnx_read_type(tn_model *model, const TnOnnx__Type *message, const char *input,
                            tn_desc *desc);
/* `old`, which may be NULL, with what the arguments know. Of an unknown rank it keeps the rank. */
/* The same, but a sequence, a map or an optional is a variant with its contents. */
tn_status tn_onnx_read_input_type(tn_model *model, const TnOnnx__Type *message, const char *input,
                                  tn_desc *desc);
TnOnnx__Type *tn_onnx_write_type(tn_arena *arena, const TnOnnx__Type *old, tn_dtype dtype,
                                 tn_shape shape);

/* attr.c */

/* The items of a graph attribute are left as messages, for the caller to replace. */
tn_status tn_onnx_read_attr(tn_arena *arena, const TnOnnx__Attr *message, tn_attr *attr);
/* The items of a graph attribute must be messages. NULL for a kind that ONNX does not have. */
TnOnnx__Attr *tn_onnx_write_attr(tn_serialiser *serialiser, const tn_attr *attr);

/* external.c */

/* Maps the files beside `model->path` that the message's tensors name. */
tn_status tn_onnx_load_external_data(tn_model *model, TnOnnx__Model *message);

typedef TN_VEC(const char *) tn_paths;

/* The files that the tensors of the model at `path` name. `message` may be NULL. */
tn_paths tn_onnx_data_files(tn_arena *arena, const char *path, const TnOnnx__Model *message);

/* external_layout.c */

typedef struct tn_placed_bytes {
    size_t padding;
    ProtobufCBinaryData bytes;
} tn_placed_bytes;

/* A model's tensors, shared out between its own file and a data file. */
typedef struct tn_data_layout {
    tn_message *message;
    TnOnnx__Entry *location; /* Every external tensor shares it. */
    TN_VEC(tn_placed_bytes) pieces;
    size_t size;
} tn_data_layout;

/* With every tensor inside, unless `has_data_file`. */
tn_data_layout tn_onnx_lay_out(const tn_serialiser *serialiser, const TnOnnx__Model *message,
                               bool has_data_file);
/* A tn_producer_of_bytes, of a layout's data file. */
void tn_onnx_produce_data(const void *layout, ProtobufCBuffer *sink);

/* save.c */

/* With external data if the model had any, or would not fit in one file. */
tn_status tn_onnx_save(tn_serialiser *serialiser, const tn_model *model,
                       const TnOnnx__Model *message, const char *path);

/* function.c */

tn_status tn_onnx_read_functions(tn_model *model, const TnOnnx__Model *message);
void tn_onnx_omit_unused_functions(tn_arena *arena, TnOnnx__Model *model);

/* read.c and write.c */

tn_status tn_onnx_read_function_body(const tn_node *bindings, tn_graph *body);
tn_status tn_onnx_read_model(tn_model *model, const TnOnnx__Model *message);
tn_status tn_onnx_write_model(tn_serialiser *serialiser, const tn_model *model,
                              TnOnnx__Model **message);

#endif
