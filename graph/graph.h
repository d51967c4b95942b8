/* The one graph that both formats are held in. Nodes keep their own op names and attributes.
 *
 * Everything lives in the model's arena. A node that is removed is unlinked but stays readable,
 * so worklists and logs may keep pointing at it. */
#ifndef TN_GRAPH_GRAPH_H
#define TN_GRAPH_GRAPH_H

#include <tenon/model.h>

#include "graph/dim.h"
#include "graph/op.h"

/* Integer tensors of up to this many elements carry them as dims. */
#define TN_SMALL_TENSOR 64
#define TN_MAX_OUTPUTS 65536

/* What is known of the list, map, optional or variable behind a handle. A variable is a list of
 * one. */
typedef struct tn_contents {
    tn_dtype dtype;
    tn_dim length;
    bool has_items;     /* If not, nothing has been put there yet, and `shape` means nothing. */
    tn_shape shape;     /* What the items share. A dim in which they may differ is TN_UNKNOWN. */
    tn_shape promised;  /* What any item must be like, now or later. */
    tn_dtype key_dtype; /* Of a map, whose values are the items. */
    const struct tn_desc *optional; /* Of an optional, in place of the rest: its value, if any. */
} tn_contents;

/* What is known of a tensor. */
typedef struct tn_desc {
    tn_dtype dtype;
    tn_layout layout;
    tn_shape shape;
    const tn_tensor *constant;
    const tn_dim *elements;      /* Of a small integer or bool tensor that is not constant. */
    const tn_contents *contents; /* Of a handle, or a TensorArray's flow; NULL if not known. */
} tn_desc;

/* An edge. A control edge is a use of the `done` value of the node that it waits for. */
struct tn_use {
    tn_value *value; /* NULL for an input that is left out. */
    tn_node *user;
    struct tn_use *next, **link;
};

typedef TN_VEC(tn_use *) tn_uses;
typedef TN_VEC(tn_node *) tn_nodes;
typedef TN_VEC(tn_value *) tn_values;

typedef struct tn_function tn_function;
typedef struct tn_library tn_library;

struct tn_value {
    const char *name;
    tn_node *node;
    int index; /* Among the node's outputs; -1 for `done`. */
    int id;    /* Dense within the graph, for side tables. */
    tn_use *uses;
    int use_count, output_count; /* How many uses there are, and how many of them are outputs. */
    tn_desc desc;
    const tn_desc *declared; /* What the file or the builder said; only opaque ops are believed. */
    const void *origin;
    const char *port;  /* What a TensorFlow function calls the output, as "y:0". */
    bool is_misplaced; /* Its op is unknown, so that name may belong to another index. */
    bool is_optional;  /* An input of optional type, which a caller may leave out. */
};

/* What a walk over all nodes reads comes first. */
struct tn_node {
    tn_node *next;
    int id;
    tn_kind kind;
    int use_count; /* Of all its outputs, and by control edges. */
    bool checked, removed;
    bool states_shape; /* An input whose shape the user gave, so its names are trusted. */
    bool may_have_bodies, may_ask_again; /* If not, its attributes need no look. */

    /* Kept by inference. */
    bool inferred;
    bool understood; /* Its shape function ran, and accepted the operands. */
    bool guarded; /* Is a Switch, or lies in a branch or frame: its edges decide whether it runs. */
    bool unneeded;         /* No output depends on it, */
    bool only_for_default; /* or none does once the inputs are fed. */

    /* Kept by the pass manager. */
    bool queued, suspended;
    bool is_vouched_for; /* It is opaque, but a rule knows it: it has no effects, and its declared
                            type. */
    bool is_anchor;      /* While a patch is weighed: whether the replacement must wait for it, */
    int doomed_uses;     /* and its uses by nodes that would go. */
    int generation;      /* How many patches led to it. */
    int visits;

    tn_uses inputs;
    tn_uses controls;
    tn_uses captures; /* The outer values that its bodies read. */
    tn_values outputs;
    tn_value *done; /* Made when the first control edge leaves. */
    tn_graph *graph;
    tn_node *previous;
    const char *name, *op_name, *domain, *device;
    const tn_op *op; /* NULL if it is opaque. */
    TN_VEC(tn_attr) attrs;
    const void *origin; /* What the reader made it from; the writer keeps what tenon ignores. */

    /* Kept by inference too. */
    const void *params;                   /* Its kind's; NULL if they could not be worked out. */
    const struct tn_condition *condition; /* Under which it runs; NULL if it always does. */
    const tn_desc *argument;              /* Of a body's input: what the owner gives it. */
};

/* What a graph says of an output besides its value. */
typedef struct tn_outlet {
    const char *label;
    const void *origin;
} tn_outlet;

struct tn_graph {
    tn_model *model;
    tn_node *owner; /* Of a body. */
    const char *name;
    tn_node *first, *last;
    int node_count, node_ids, value_ids;

    /* These spare walks over the nodes. */
    uint8_t kinds_seen[TN_KIND_COUNT / 8 + 1];
    bool may_have_bodies;
    bool is_sorted; /* Producers come first in the list. */

    tn_nodes inputs;
    tn_node *result; /* Uses the outputs. It is not in the list of nodes. */
    TN_VEC(tn_outlet) outlets;
    tn_map names; /* To nodes or to values, as the dialect has it. No name is ever freed. */
    const void *origin;

    /* Of a body that was made from a function. */
    const tn_function *function;
    tn_callee callee;
    bool is_deferred; /* A recursive call, which is instantiated when a run gets there. */
    bool is_edited;   /* Its own nodes have changed since. */

    tn_map conditions; /* Kept by inference. */
};

typedef struct tn_opset {
    const char *domain;
    int64_t version;
} tn_opset;

/* What inference believes of the dims' names, and of the shapes recorded for opaque ops. */
typedef enum tn_trust {
    TN_TRUST_PLAUSIBLE, /* To show shapes and draw inputs: whatever does not look wrong. */
    TN_TRUST_GRAPH,     /* For rewrites, and from then on: only what the graph demands. */
    TN_TRUST_ALL,       /* A test's text, or a program's, means what it says. */
} tn_trust;

struct tn_model {
    tn_arena *arena;
    tn_arena *node_arena, *edge_arena; /* Apart, so that a walk over them reads little else. */
    struct tn_context *context;
    tn_ops *ops;
    const struct tn_dialect *dialect;
    tn_dim_table *dims;
    tn_graph *graph;
    tn_library *library;
    bool omits_unused_functions; /* When it is written. */
    TN_VEC(tn_opset) opsets;
    int64_t version;      /* A GraphDef's producer, or ONNX's IR version. */
    const char *producer; /* The program that wrote an ONNX file, or NULL. */
    const char *path;
    const char *absent_weights; /* Why a file of them was not read, or NULL. */
    int64_t file_size;
    bool is_part_of_file; /* Such as one signature of a SavedModel, which it must not replace. */
    const struct tn_saved_source *saved; /* Which signature that is. */
    bool stays_signature; /* It will be one again, so it keeps its inputs, and may keep state. */
    const void *origin;
    tn_trust trust;
    bool is_inferred, is_optimised;
    bool shapes_stale;   /* The inputs were changed, so the shapes in the file no longer hold. */
    bool shapes_wanted;  /* Inferred shapes are to be written where the format has room. */
    bool assumes_finite; /* An unsafe pass has run, which need not keep NaN and Inf. */
    tn_dtype lowered_to; /* What a pass has converted its float32 to, if any has. */
    const tn_model *before_lowering;     /* A copy from then, if other passes had changed it. */
    const struct tn_renaming *renamings; /* Of its inputs and outputs, the latest first. */
    tn_model *original;                  /* A clone shares its weights and symbols. */
    int references;
};

/* Models and graphs: graph.c */

/* In a child of `parent`. Its graph is empty. */
tn_model *tn_model_new(tn_arena *parent, tn_ops *ops, tn_format_id format);
tn_model *tn_model_copy(tn_arena *parent, tn_model *model);
/* An empty model that shares the other's opsets and symbols, and must go before it. */
tn_model *tn_model_like(tn_arena *parent, const tn_model *model);
/* From now on inference trusts only the graph, unless all is. Returns whether that is news. */
bool tn_model_distrust(tn_model *model);
void tn_model_release(tn_model *model);
/* Whether the bytes lie in a file that it, or its original, has mapped, and are enough to be worth
 * tn_bring_in and tn_give_back. The model may be NULL. */
bool tn_model_maps(const tn_model *model, tn_bytes bytes);
/* Fails only if a new domain is one too many. */
tn_status tn_model_import(tn_model *model, const char *domain, int64_t version);

tn_graph *tn_graph_new(tn_model *model, tn_node *owner);
void tn_graph_push_output(tn_graph *graph, tn_value *value, tn_outlet outlet);
void tn_graph_clear_outputs(tn_graph *graph);

/* False only if no node of the graph itself was ever made of that kind or family. */
static inline bool tn_may_have(const tn_graph *graph, tn_kind kind)
{
    return graph->kinds_seen[kind / 8] >> kind % 8 & 1;
}

static inline tn_arena *tn_arena_of(const tn_node *node)
{
    return node->graph->model->arena;
}

/* Nodes and edges: node.c. Strings are borrowed. */

/* Appends a node without edges or outputs, and looks up its op. */
tn_node *tn_node_new(tn_graph *graph, const char *name, const char *op_name, const char *domain);
void tn_node_move_before(tn_node *node, tn_node *anchor);
/* Drops its edges; its outputs must have no uses left, or lose them before anyone looks. */
void tn_node_remove(tn_node *node);
void tn_node_make_opaque(tn_node *node);
void tn_node_set_kind(tn_node *node, tn_kind kind);
/* Fails if the node's opset is newer than tenon, which makes any op opaque. */
tn_status tn_check_opset(const tn_node *node);
tn_status tn_check_domain(const tn_model *model, const char *domain);

tn_value *tn_node_push_output(tn_node *node, const char *name);
void tn_node_push_input(tn_node *node, tn_value *value);
void tn_node_push_capture(tn_node *node, tn_value *value);
/* Does not look for an equal edge. */
void tn_node_push_control(tn_node *node, tn_node *before);
void tn_node_drop_control(tn_node *node, int index);
tn_value *tn_node_done(tn_node *node);

void tn_use_set(tn_use *use, tn_value *value);
void tn_move_uses(tn_value *from, tn_value *to);

/* Inputs, then captures, then control edges. */
static inline int tn_edge_count(const tn_node *node)
{
    return node->inputs.count + node->captures.count + node->controls.count;
}

static inline tn_use *tn_edge(const tn_node *node, int index)
{
    if (index < node->inputs.count)
        return node->inputs.at[index];
    index -= node->inputs.count;
    return index < node->captures.count ? node->captures.at[index]
                                        : node->controls.at[index - node->captures.count];
}

/* NULL for an input that is left out. */
static inline tn_node *tn_edge_source(const tn_node *node, int index)
{
    const tn_value *value = tn_edge(node, index)->value;
    return value ? value->node : NULL;
}

/* Running it may matter even if nobody reads its results. */
bool tn_node_has_effects(const tn_node *node);
/* It has none, and equal operands give equal results. */
bool tn_node_is_pure(const tn_node *node);
/* For messages: its name or, as ONNX nodes need none, that of its first output. */
const char *tn_node_label(const tn_node *node);

#define TN_TRY_NODE(call, node) \
    TN_TRY_AT(call, "node '%s' (%s)", tn_node_label(node), (node)->op_name)

/* Attributes: node_attr.c */

/* The node's own, or else the op's default. */
const tn_attr *tn_find_attr(const tn_node *node, const char *name);
tn_attr *tn_own_attr(const tn_node *node, const char *name);
void tn_put_attr(tn_node *node, tn_attr attr);
void tn_put_int(tn_node *node, const char *name, int64_t value);
void tn_put_bool(tn_node *node, const char *name, bool value);
void tn_put_float(tn_node *node, const char *name, float value);
void tn_put_word(tn_node *node, const char *name, const char *value);
void tn_put_dtype(tn_node *node, const char *name, tn_dtype value);
void tn_put_ints(tn_node *node, const char *name, const int64_t *values, int count);

/* Names: names.c */

/* Enters the node, or its outputs, in the graph's table. Fails on a name that is there. */
tn_status tn_claim_names(tn_node *node);
/* `stem` if no node or value ever had it, else a variation. */
const char *tn_unused_name(tn_graph *graph, const char *stem);
/* The stem must be free, and live as long as the model. */
void tn_rename_value(tn_value *value, const char *stem);
/* Gives `value` the name of `old`, whose node is on its way out. */
void tn_take_name(tn_value *value, const tn_value *old);
void tn_swap_names(tn_value *a, tn_value *b);
/* Without the index, if the dialect names nodes. */
const char *tn_value_stem(const tn_value *value);
/* These are NULL if there is none. tn_lookup_node is for dialects that name nodes. */
tn_node *tn_lookup_node(const tn_graph *graph, const char *name, size_t size);
tn_value *tn_lookup_value(const tn_graph *graph, const char *name);
const char *tn_port_name(const tn_node *node, int index);
/* Splits "node:index": returns the length of the node's name. */
size_t tn_split_port(const char *name, int *index);

/* Order: order.c */

/* Producers first, and otherwise in the order of the list. Only a NextIteration may close a cycle.
 */
tn_status tn_sort_nodes(tn_arena *arena, const tn_graph *graph, tn_nodes *sorted);
/* By node id: whether one of `roots` depends on the node, or is it. */
bool *tn_mark_needed(tn_arena *arena, const tn_graph *graph, tn_node *const *roots, int count);
/* The same, but what lies behind a node that is marked in `ends` does not count. */
bool *tn_mark_needed_up_to(tn_arena *arena, const tn_graph *graph, tn_node *const *roots, int count,
                           const bool *ends);
/* The other way: whether the node is a source, or depends on one, also round a loop. */
bool *tn_mark_dependants(tn_arena *arena, const tn_graph *graph,
                         bool (*is_source)(const tn_node *));

/* Copying: clone.c */

/* Appends a copy, with its attributes and bodies, but without edges or outputs. */
tn_node *tn_node_copy(tn_graph *graph, const tn_node *node, const char *name);
void tn_graph_copy(tn_graph *copy, const tn_graph *graph);

#endif
