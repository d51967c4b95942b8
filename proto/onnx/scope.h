/* A graph or body while it is being written. */
#ifndef TN_PROTO_ONNX_SCOPE_H
#define TN_PROTO_ONNX_SCOPE_H

#include "proto/onnx/onnx.h"

typedef struct tn_scope {
    tn_draft *draft;
    const tn_graph *graph;
    struct tn_scope *outer;
    TnOnnx__Graph *message;
    const char **names; /* By value id, as they are written. */
    tn_map invented;
    int serial;
} tn_scope;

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

/* declare.c: all of a graph but its nodes, though an output may need one. */

tn_status tn_scope_write_initializers(tn_scope *scope);
void tn_scope_write_inputs(tn_scope *scope);
void tn_scope_write_outputs(tn_scope *scope);
void tn_scope_write_value_info(tn_scope *scope);

#endif
