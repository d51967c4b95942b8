/* Makes nodes by kind, so that a rule need not know the format. */
#ifndef TN_GRAPH_BUILDER_H
#define TN_GRAPH_BUILDER_H

#include <tenon/pass.h>

#include "graph/call.h"

typedef struct tn_builder {
    tn_graph *graph;
    const tn_node *like; /* New nodes go before it, and get its device and a name from its. */
    tn_status status;    /* The first failure; after it, everything gives NULL. */
    tn_nodes made;
    tn_arena *scratch;
    tn_status (*finish)(void *context, tn_node *node); /* Infers a new node, if not NULL. */
    void *context;
    const struct tn_recipe *recipe; /* The one being followed. */
} tn_builder;

/* How a dialect writes a kind: as one node or several. NULL if it has no way to. The inputs are
 * the data; axes, sizes and the like come from the parameters. The first recipe that the file is
 * new enough for is followed. */
typedef struct tn_recipe {
    tn_kind kind;
    tn_value *(*build)(tn_builder *builder, const void *params, tn_value *const *inputs, int count);
    tn_target target; /* Other than TN_TARGET_PORTABLE: a single fused op of that runtime. */
    const char *op;   /* For a `build` that serves several. Without one, the op is all there is. */
    int64_t since;    /* ONNX's opset, or a GraphDef's producer. */
    const char *domain;
} tn_recipe;

const tn_recipe *tn_find_recipe(const tn_builder *builder, tn_target target, tn_kind kind);

/* With public ops. A kind without a recipe needs no parameters, and gets its first row. */
tn_value *tn_build(tn_builder *builder, tn_kind kind, const void *params, tn_value *const *inputs,
                   int count);
tn_value *tn_build_fused(tn_builder *builder, tn_target target, tn_kind kind, const void *params,
                         tn_value *const *inputs, int count);

/* The tensor must live as long as the model. */
tn_value *tn_build_const(tn_builder *builder, const tn_tensor *tensor);
tn_value *tn_build_ints(tn_builder *builder, tn_dtype dtype, tn_shape shape,
                        const int64_t *elements);
/* A vector, in the dtype that the format gives to sizes and axes. */
tn_value *tn_build_list(tn_builder *builder, tn_list list);

/* For recipes: start a node, put its attributes, end it. Ending gives its first output. */
tn_node *tn_build_start(tn_builder *builder, const char *op, const char *domain,
                        tn_value *const *inputs, int count);
/* With the op that the recipe names. */
tn_node *tn_build_start_own(tn_builder *builder, tn_value *const *inputs, int count);
tn_node *tn_build_start_copy(tn_builder *builder, const tn_node *node);
tn_value *tn_build_end(tn_builder *builder, tn_node *node, int output_count);

/* From text, as in tn_node_spec. */
tn_status tn_put_attrs(tn_node *node, const char *text);

/* An input or a constant under a name of the caller's choice, which must be free. */
tn_status tn_add_input(tn_graph *graph, const char *name, tn_dtype dtype, tn_shape shape,
                       tn_value **value);
tn_status tn_add_const(tn_graph *graph, const char *name, const tn_tensor *tensor,
                       tn_value **value);

#endif
