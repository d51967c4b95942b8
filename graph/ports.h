/* A node against its op's signature. */
#ifndef TN_GRAPH_PORTS_H
#define TN_GRAPH_PORTS_H

#include "graph/graph.h"

/* In place of the index of an operand or a result that the op does not have. */
#define TN_NO_PORT (-1)

/* An input or output, with list arguments expanded. */
typedef struct tn_port {
    const tn_arg *arg; /* NULL past the last. */
    int position;      /* Within the argument. */
} tn_port;

/* The index of the argument of that name, or TN_NO_PORT. */
int tn_find_arg(const tn_args *args, const char *name);
/* `args` are the inputs or the outputs of the node's op. */
tn_port tn_port_at(const tn_node *node, const tn_args *args, int index);
/* How many tensors the argument stands for on this node; INT32_MAX if any number. */
int tn_arg_width(const tn_node *node, const tn_arg *arg);

/* A variable's dtype comes from its attribute, or else from the first operand that it describes.
 * `operands` may be NULL for what inference knows of the node's inputs. */
tn_dtype tn_variable_dtype(const tn_node *node, const char *variable,
                           const tn_desc *const *operands);
tn_dtype tn_port_dtype(const tn_node *node, tn_port port, const tn_desc *const *operands);
/* What signatures and attributes say of a value's dtype, without inference. */
tn_dtype tn_stated_dtype(const tn_value *value);

/* For an op without a row: which output is at `index` within the argument of that name, by the
 * format's schema; -1 if that does not tell. */
int tn_place_of_output(const tn_node *node, const char *name, int index);

/* Fills in the type and count attributes that follow from the inputs, where the dialect has any. */
void tn_imply_attrs(tn_node *node);
/* Adds nameless outputs until there are `count`. A few bytes can ask for thousands, so there is a
 * limit for the node, and one for the model. */
tn_status tn_extend_outputs(tn_node *node, int64_t count);
/* Adds the outputs that the signature demands, in a dialect that names nodes. */
tn_status tn_imply_outputs(tn_node *node);
/* Each holds one thing against the op's signature. `attr` may be NULL. */
tn_status tn_check_attr(const tn_attr_def *def, const tn_attr *attr);
tn_status tn_check_inputs(const tn_node *node);
tn_status tn_check_outputs(const tn_node *node);
tn_status tn_check_port(tn_port port, int index, tn_dtype given, tn_dtype wanted);
/* Checks the attributes that the op declares. */
tn_status tn_check_attrs(const tn_node *node);
/* Checks attributes and arity, and gives the node the bodies of the functions that it refers to. A
 * node that says more than its row can express becomes opaque. */
tn_status tn_check_node(tn_node *node);

#endif
