/* A graph or body while it is being written. */
#ifndef TN_PROTO_ONNX_SCOPE_H
#define TN_PROTO_ONNX_SCOPE_H

#include "proto/onnx/onnx.h"

/* Receives the functions that are made from bodies. */
typedef struct tn_written_library {
    TnOnnx__Model *message;
    tn_function_names names;
} tn_written_library;

/* Neither the model's graph nor a function's body has an outer scope. */
typedef struct tn_scope {
    tn_serialiser *serialiser;
    const tn_graph *graph;
    struct tn_scope *outer;
    tn_written_library *library;
    TnOnnx__Graph *message;
    const char **names;   /* By value id, as they are written. */
    const bool *disputed; /* By node id; made when first needed. */
    tn_map invented;
    int serial;
} tn_scope;

/* write.c and function.c */

tn_status tn_scope_write_graph(tn_scope *scope);
/* If the call's body is not as the file defines it, defines a function and calls that instead. */
tn_status tn_scope_write_callee(tn_scope *scope, const tn_node *call, TnOnnx__Node *message);

/* scope.c */

/* Settles `names`. A capture takes the outer value's, and no other may hide an outer one. */
tn_status tn_scope_name_values(tn_scope *scope);
/* A name that neither this scope nor an outer one has. */
const char *tn_scope_invent_name(tn_scope *scope, const char *stem);
bool tn_is_structure(const tn_node *node, const char *op);

static inline char *tn_scope_name(const tn_scope *scope, const tn_value *value)
{
    return (char *)(value ? scope->names[value->id] : "");
}

/* shape_conflicts.c */

/* By node id: whether ONNX's own inference may give its results other sizes than they have. */
const bool *tn_mark_shape_conflicts(tn_arena *arena, const tn_graph *graph);

/* write_declarations.c: all of a graph but its nodes, though an output may need one. */

tn_status tn_scope_write_initializers(tn_scope *scope);
void tn_scope_write_inputs(tn_scope *scope);
void tn_scope_write_outputs(tn_scope *scope);
void tn_scope_write_value_info(tn_scope *scope);

#endif
