/* The function library.
 *
 * A function is kept as its file has it, and read anew for each node that refers to it, with that
 * node's attributes in the place of `$T` and the like. The result is a body of that node alone. So
 * inference, passes and the executor know only bodies, and may specialise each to its site. */
#ifndef TN_GRAPH_FUNCTION_H
#define TN_GRAPH_FUNCTION_H

#include "graph/graph.h"

/* The attribute that holds the body of a node whose op is a function. */
#define TN_BODY "_body"

/* Bodies are walked by recursion; and a few functions that each call the next twice are enough to
 * describe more nodes than there is memory. */
enum { TN_DEEPEST_BODY = 500, TN_MOST_INSTANTIATED_NODES = 2000000 };

/* Gives a body, which has its inputs, its nodes and outputs. `bindings` has the attributes. */
typedef tn_status (*tn_body_reader)(const tn_node *bindings, tn_graph *body);

struct tn_function {
    tn_op_spec spec; /* Its name and domain. */
    tn_op signature;
    tn_body_reader read;
    const void *origin; /* Its message, or its place in the text form. */
    const char *text;   /* Its definition, if that is in the text form. */
    /* Picks the overload that a call means, if there may be several; NULL if none fits. */
    const tn_function *(*choose)(const tn_node *call, const tn_function *latest);
    const tn_function *earlier; /* Of the same name. */
};

/* A model shares it with its clones. */
struct tn_library {
    tn_map by_name;
    TN_VEC(const tn_function *) all;
    int64_t instantiated_nodes;
    int64_t implied_outputs; /* See tn_extend_outputs. */
};

/* The caller completes it, before any node refers to it. */
tn_function *tn_add_function(tn_model *model, const char *domain, const char *name);
const tn_function *tn_find_function(const tn_model *model, const char *domain, const char *name);

/* Turns the functions that the node refers to into its bodies. If one is missing, the node becomes
 * opaque. A function that is reached from within itself gets a deferred body: a stand-in with the
 * right inputs and outputs. */
tn_status tn_bind_functions(tn_node *node);
/* A new body for `owner`, which is never deferred, and which the owner does not list. */
tn_status tn_instantiate(tn_node *owner, const tn_function *function, tn_callee callee,
                         tn_graph **body);

/* For body readers. Resolves references, also in a callee's attributes; false if there is nothing
 * to refer to, and so no attribute. `bindings` is NULL outside a function. */
bool tn_bind_attr(const tn_node *bindings, tn_attr *attr);
/* The inputs of the body that stand for the argument of that name; false if there is none. */
bool tn_find_argument(const tn_node *bindings, const char *name, size_t size, int *first,
                      int *count);

/* Whether the node's op is a function, rather than an op with a function in an attribute. */
bool tn_is_direct_call(const tn_node *node);
/* Whether the body still is just what its function says. */
bool tn_is_as_defined(const tn_graph *body);
/* Whether it is a function's body, or a body inside one. */
bool tn_lies_in_function(const tn_graph *graph);
/* The number of bodies that it lies in, itself included. */
int tn_body_depth(const tn_graph *graph);
/* The name that the node would have if the bodies around it were inlined. */
const char *tn_inlined_name(tn_arena *arena, const tn_node *node);

#endif
