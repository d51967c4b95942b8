/* What a format says of its ops, whether tenon has a row for them or not, and for which dtypes its
 * own runtime has a kernel. scripts/write_schemas.py collects both in each dialect's schemas.txt.
 */
#ifndef TN_GRAPH_SCHEMA_H
#define TN_GRAPH_SCHEMA_H

#include "graph/graph.h"

typedef struct tn_schema {
    tn_op_spec spec;
    tn_op signature;
    bool has_kernel;
    tn_attr_defs kernel_types; /* The type variables that kernels allow fewer dtypes for. */
    const char *kernel_text;
    struct tn_schema *earlier; /* Of the same name, in any domain. */
} tn_schema;

/* The version that holds in the model's opset or, if the op came later, its first one. NULL if the
 * format has no such op, or the node calls a function or is of a newer opset than tenon knows. */
const tn_schema *tn_schema_of(const tn_node *node);
const tn_schema *tn_find_schema(const tn_model *model, const char *domain, const char *name);
/* Those two do this for the one version that they give. A test rules out that it fails. */
bool tn_parse_schema(tn_arena *arena, tn_schema *schema);

/* Whether any format has an op of that name, in any domain and version. */
bool tn_is_op_name(const tn_ops *ops, const char *name);

/* The node as its schema describes it, for the functions of graph/ports.h. */
static inline tn_node tn_node_under(const tn_node *node, const tn_schema *schema)
{
    tn_node view = *node;
    view.op = &schema->signature;
    return view;
}

/* What the format says of the dtype of a result of an op that has no row: its schema, or in a
 * GraphDef a node that reads it. TN_UNTYPED if nothing does. */
tn_dtype tn_opaque_dtype(const tn_value *value);

#endif
