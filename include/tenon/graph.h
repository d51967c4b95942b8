/* Looking at graphs, and building them node by node.
 *
 * A model owns its graphs, nodes and values, and every string and shape that they hand out.
 * Every value has a producer: a graph's inputs and constants are nodes too. */
#ifndef TENON_GRAPH_H
#define TENON_GRAPH_H

#include <tenon/kinds.h>
#include <tenon/tensor.h>

typedef struct tn_model tn_model;
typedef struct tn_graph tn_graph;
typedef struct tn_node tn_node;
typedef struct tn_value tn_value;
typedef struct tn_use tn_use;

typedef enum tn_format_id { TN_TENSORFLOW, TN_ONNX, TN_FORMAT_COUNT } tn_format_id;

TN_API tn_format_id tn_model_format(const tn_model *model);
TN_API tn_graph *tn_model_graph(const tn_model *model);

/* Graphs */

TN_API tn_model *tn_graph_model(const tn_graph *graph);

/* Each gives NULL past the last. */
TN_API tn_node *tn_graph_first_node(const tn_graph *graph);
TN_API tn_node *tn_node_next(const tn_node *node);
/* NOLINTBEGIN(bugprone-macro-parentheses): g++ warns of them in a declaration. */
#define TN_EACH_NODE(node, graph) \
    for (tn_node *node = tn_graph_first_node(graph); node; node = tn_node_next(node))
/* NOLINTEND(bugprone-macro-parentheses) */

/* An index past the last gives NULL. */
TN_API int tn_graph_input_count(const tn_graph *graph);
TN_API tn_value *tn_graph_input(const tn_graph *graph, int index);
TN_API int tn_graph_output_count(const tn_graph *graph);
TN_API tn_value *tn_graph_output(const tn_graph *graph, int index);
/* The output's name as the file or the caller spelled it. */
TN_API const char *tn_graph_output_label(const tn_graph *graph, int index);

/* In a GraphDef, `node` means `node:0`. A name that is not found gets suggestions. */
TN_API tn_status tn_graph_find_value(const tn_graph *graph, const char *name, tn_value **value);

/* Nodes */

TN_API tn_graph *tn_node_graph(const tn_node *node);
TN_API tn_model *tn_node_model(const tn_node *node);

/* A node without a name goes by its first output's. No device, and ONNX's own domain, are "". */
TN_API const char *tn_node_name(const tn_node *node);
TN_API const char *tn_node_op(const tn_node *node);
TN_API const char *tn_node_domain(const tn_node *node);
TN_API const char *tn_node_device(const tn_node *node);
TN_API tn_kind tn_node_kind(const tn_node *node);
/* Whether the node is of that kind or family. NULL is of none. */
TN_API bool tn_is(const tn_node *node, tn_kind kind);
/* Whether inference accepted the node's operands, and worked out its parameters. */
TN_API bool tn_node_is_understood(const tn_node *node);
/* Whether it lies in a branch or a loop of TensorFlow 1, so that its edges decide if it runs. */
TN_API bool tn_node_is_conditional(const tn_node *node);
/* A node that a patch removed stays readable, but has no edges. */
TN_API bool tn_node_is_removed(const tn_node *node);

TN_API int tn_input_count(const tn_node *node);
TN_API int tn_output_count(const tn_node *node);
/* NULL past the last, and for an optional input that is left out. Such an output is named "". */
TN_API tn_value *tn_input(const tn_node *node, int index);
TN_API tn_value *tn_output(const tn_node *node, int index);
/* All of them, as tn_replace_all takes them. */
TN_API tn_value *const *tn_outputs(const tn_node *node);
/* The node that computes an input, if it is of that kind or family. */
TN_API tn_node *tn_producer(const tn_node *node, int index, tn_kind kind);
/* The nodes that it waits for. Only a GraphDef has such edges. */
TN_API int tn_control_count(const tn_node *node);
TN_API tn_node *tn_control_input(const tn_node *node, int index);
/* Of all its outputs, and by nodes that wait for it. */
TN_API int tn_node_use_count(const tn_node *node);

/* The graphs in the node's attributes, such as the branches of an ONNX If. */
TN_API int tn_node_body_count(const tn_node *node);
TN_API tn_graph *tn_node_body(const tn_node *node, int index);

/* Values. Dtypes, shapes and constants are as inference last left them. */

typedef enum tn_layout { TN_ANY_LAYOUT, TN_NCHW, TN_NHWC } tn_layout;

TN_API const char *tn_value_name(const tn_value *value);
TN_API tn_node *tn_value_node(const tn_value *value);
/* Among its node's outputs. */
TN_API int tn_value_index(const tn_value *value);
TN_API tn_dtype tn_value_dtype(const tn_value *value);
TN_API tn_shape tn_value_shape(const tn_value *value);
TN_API tn_layout tn_value_layout(const tn_value *value);
/* NULL unless the value is the same in every run. */
TN_API const tn_tensor *tn_value_constant(const tn_value *value);
/* The elements of a small integer tensor that is computed from sizes; else NULL. */
TN_API const tn_dim *tn_value_elements(const tn_value *value);
TN_API bool tn_value_is_output(const tn_value *value);

/* Uses, in no particular order. A graph's outputs are used by a node of the kind TN_OUTPUT, and
 * what a body captures by the node that owns the body. An edit ends a walk over them. */

TN_API int tn_use_count(const tn_value *value);
/* Each gives NULL past the last. */
TN_API tn_use *tn_value_first_use(const tn_value *value);
TN_API tn_use *tn_use_next(const tn_use *use);
TN_API tn_node *tn_use_node(const tn_use *use);
/* Which input of that node it is; -1 for a capture. */
TN_API int tn_use_index(const tn_use *use);
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TN_EACH_USE(use, value) \
    for (tn_use *use = tn_value_first_use(value); use; use = tn_use_next(use))
/* NOLINTEND(bugprone-macro-parentheses) */

/* These write as snprintf does, and return the length of the whole text. A dim comes in Python's
 * syntax, or as "?" if a size that inference lost is part of it; a type like "float32[n,3]". */
TN_API size_t tn_dim_print(char *buffer, size_t size, tn_dim dim);
TN_API size_t tn_type_print(char *buffer, size_t size, tn_dtype dtype, tn_shape shape);
/* The node as a line of the text form, abbreviated. */
TN_API size_t tn_node_print(char *buffer, size_t size, const tn_node *node);

typedef struct tn_cause {
    const tn_node *node; /* NULL if the dim follows from those of the inputs. */
    const char *reason;  /* For people. It lasts as long as the model. */
} tn_cause;

/* Where and why inference lost a dim of a value or, whatever the axis, its rank. */
TN_API tn_status tn_value_explain(const tn_value *value, int axis, tn_cause *cause);

/* Attributes. A getter falls back on the op's default, and succeeds only for the right kind.
 * The strings, shapes and tensors that it gives belong to the model. */

TN_API bool tn_has_attr(const tn_node *node, const char *name);
TN_API tn_status tn_get_string(const tn_node *node, const char *name, tn_string *value);
TN_API tn_status tn_get_int64(const tn_node *node, const char *name, int64_t *value);
TN_API tn_status tn_get_int32(const tn_node *node, const char *name, int32_t *value);
TN_API tn_status tn_get_float(const tn_node *node, const char *name, float *value);
TN_API tn_status tn_get_bool(const tn_node *node, const char *name, bool *value);
TN_API tn_status tn_get_dtype(const tn_node *node, const char *name, tn_dtype *value);
TN_API tn_status tn_get_shape(const tn_node *node, const char *name, tn_shape *value);
TN_API tn_status tn_get_tensor(const tn_node *node, const char *name, const tn_tensor **value);

/* A list getter sets `count` to the list's length, and fails if `capacity` is less. */
TN_API tn_status tn_get_strings(const tn_node *node, const char *name, tn_string *values,
                                int capacity, int *count);
TN_API tn_status tn_get_int64s(const tn_node *node, const char *name, int64_t *values, int capacity,
                               int *count);
TN_API tn_status tn_get_int32s(const tn_node *node, const char *name, int32_t *values, int capacity,
                               int *count);
TN_API tn_status tn_get_floats(const tn_node *node, const char *name, float *values, int capacity,
                               int *count);
TN_API tn_status tn_get_bools(const tn_node *node, const char *name, bool *values, int capacity,
                              int *count);
TN_API tn_status tn_get_dtypes(const tn_node *node, const char *name, tn_dtype *values,
                               int capacity, int *count);
TN_API tn_status tn_get_shapes(const tn_node *node, const char *name, tn_shape *values,
                               int capacity, int *count);

/* Sets an attribute from a kind and text, such as "list(type)" and "[DT_INT32, DT_BOOL]". The
 * kinds are string, int, float, bool, type and shape ("[2, -1]", or "?"), and lists of those. */
TN_API tn_status tn_node_parse_attr(tn_node *node, const char *name, const char *kind,
                                    const char *text);
TN_API void tn_node_remove_attr(tn_node *node, const char *name);

/* Building. Inside a pass, use the functions of tenon/pass.h instead. */

typedef struct tn_description {
    tn_dtype dtype;
    int rank;
    const int64_t *dims; /* -1 is an unknown dim; -2 anywhere, an unknown rank. */
    tn_layout layout;
} tn_description;

typedef struct tn_node_spec {
    const char *name, *op;
    const char *attrs; /* Such as "T: type = DT_FLOAT; strides: list(int) = [1, 2]". */
    const char *domain, *device;
    const tn_description *inputs, *outputs;
    int input_count, output_count; /* In a GraphDef, an op with a row implies its outputs. */
} tn_node_spec;

/* Adds a node whose inputs are described but not yet connected. A type or count attribute that
 * is left out follows from those descriptions. */
TN_API tn_status tn_graph_add_node(tn_graph *graph, const tn_node_spec *spec, tn_node **node);
TN_API tn_status tn_node_connect(tn_node *node, int index, tn_value *value);
/* Makes `node` wait for `before`. Only a GraphDef has such edges. */
TN_API tn_status tn_node_add_control(tn_node *node, tn_node *before);

TN_API tn_status tn_graph_add_input(tn_graph *graph, const char *name,
                                    const tn_description *description, tn_value **value);
/* Copies the tensor. */
TN_API tn_status tn_graph_add_constant(tn_graph *graph, const char *name, const tn_tensor *tensor,
                                       tn_value **value);
TN_API tn_status tn_graph_add_output(tn_graph *graph, tn_value *value);

#endif
