/* Between a GraphDef's messages and the graph. A node's origin is a Node, an attribute's an Attr,
 * and the model's a Graph. */
#ifndef TN_PROTO_TENSORFLOW_GRAPHDEF_H
#define TN_PROTO_TENSORFLOW_GRAPHDEF_H

#include <schema/tensorflow.pb-c.h>

#include "proto/common.h"

/* tensor.c */

tn_status tn_tf_read_shape(tn_arena *arena, const TnTf__Shape *message, tn_shape *shape);
TnTf__Shape *tn_tf_write_shape(tn_arena *arena, tn_shape shape);
/* Gives NULL for a tensor that tenon cannot decode. */
tn_status tn_tf_read_tensor(tn_arena *arena, const TnTf__Tensor *message, const tn_tensor **tensor);
TnTf__Tensor *tn_tf_write_tensor(tn_serialiser *serialiser, const tn_tensor *tensor);

/* attr.c */

tn_status tn_tf_read_attr(tn_arena *arena, const TnTf__Attr *message, tn_attr *attr);
TnTf__Attr *tn_tf_write_attr(tn_serialiser *serialiser, const tn_attr *attr);

/* read.c */

/* Appends the node with its attributes and outputs, and claims its name. Edges are the caller's.
 * `bindings` is NULL outside a function. */
tn_status tn_tf_read_node(tn_graph *graph, const TnTf__Node *message, const tn_node *bindings,
                          tn_node **node);
/* An opaque node gets the outputs that are asked of it. */
tn_status tn_tf_demand_output(tn_node *node, int index, tn_value **value);
/* Once every node of the graph has its edges: checks each, and settles its outputs. */
tn_status tn_tf_finish_nodes(tn_graph *graph);
/* Fills an empty model, and declares no outputs. */
tn_status tn_tf_read_graph(tn_model *model, const TnTf__Graph *message);
/* Makes every node without a consumer an output. */
void tn_tf_declare_sinks(tn_graph *graph);

/* read_function.c */

tn_status tn_tf_read_library(tn_model *model, const TnTf__Library *message);

/* write.c */

typedef struct tn_tf_writer {
    tn_serialiser *serialiser;
    TN_VEC(TnTf__Function *) functions; /* Made from bodies. */
    tn_function_names names;
    TN_VEC(tn_attr) instances; /* Each a callee, under the name of the function made for it. */
    bool has_loader;           /* Which restores variables, runs an init op and finds assets. */
} tn_tf_writer;

tn_status tn_tf_write_nodes(tn_tf_writer *writer, const tn_graph *graph, TnTf__Node ***nodes,
                            size_t *count);
tn_status tn_tf_write_graph(tn_serialiser *serialiser, const tn_model *model,
                            TnTf__Graph **message);

/* write_function.c */

/* Turns an attribute of bodies or functions into one that names functions of the written file. */
tn_status tn_tf_refer_to_functions(tn_tf_writer *writer, const tn_node *node, tn_attr *attr);
char *tn_tf_spell_in_function(tn_arena *arena, const tn_value *value);
/* With only those of the functions that the graph's nodes may call; NULL if that is none. */
TnTf__Library *tn_tf_library_for(tn_arena *arena, const TnTf__Library *all,
                                 const TnTf__Graph *graph);
/* Once the graph has its nodes. */
void tn_tf_write_library(tn_tf_writer *writer, const tn_model *model, TnTf__Graph *graph);

#endif
