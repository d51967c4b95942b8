/* What sets the formats apart, as far as anything above proto/ needs to know. */
#ifndef TN_GRAPH_DIALECT_H
#define TN_GRAPH_DIALECT_H

#include "graph/builder.h"

typedef struct tn_dialect {
    tn_format_id format;
    const char *name, *version_name;    /* In the header of the text form. */
    const tn_op_spec *const *op_tables; /* Each table ends with an empty row, the list with NULL. */
    const tn_recipe *const *recipes;    /* Likewise. */
    const struct tn_limit *limits;      /* Ends with an empty row. */
    const char *schemas;                /* Its schemas.txt. */
    const size_t *schemas_size;
    int64_t schemas_version; /* The producer of the TensorFlow that they are from. */
    /* Whether the runtime leaves a node of that name and its neighbours alone. NULL if it does. */
    bool (*may_name)(const tn_node *node, const char *name);
    const char *made_prefix; /* Sets a made node's name apart from those that the runtime makes. */
    tn_dtype size_dtype;
    const char *input_op, *const_op, *structure_domain;
    const char *defaulted_input_op; /* NULL if `input_op` takes a default itself. */
    int64_t default_version, default_opset, newest_opset;
    tn_target own_runtime;
    bool names_nodes;     /* And a value is `node:index`. Otherwise values have the names. */
    bool types_are_attrs; /* Otherwise the operands bind a signature's variables. */
    bool has_control_edges;
    bool allows_recursion;
    bool has_optional_arguments; /* A call may leave out arguments and results. */
    bool has_lenient_conditions; /* Any tensor is true or false. */
    bool ignores_unknown_attrs;
    bool has_refs;
    bool has_both_layouts;    /* Its layers take channels first or last. */
    bool runs_unneeded_nodes; /* So an opaque node stays even if no output depends on it. */
    bool keeps_unused_inputs;
    bool adds_in_order;  /* Its runtime adds the terms of one node from the left. */
    bool stores_repeats; /* A constant of one repeated value takes no room. */
} tn_dialect;

extern const tn_dialect tn_tensorflow_dialect, tn_onnx_dialect;

const tn_dialect *tn_dialect_of(tn_format_id format);

#endif
