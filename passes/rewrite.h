/* The state behind tn_rewrite: one run of one or more passes over a model. */
#ifndef TN_PASSES_REWRITE_H
#define TN_PASSES_REWRITE_H

#include <tenon/optimise.h>

#include "graph/dialect.h"
#include "infer/infer.h"

typedef struct tn_setting {
    const char *name, *value;
} tn_setting;

typedef struct tn_asked {
    tn_node *node;
    tn_request request;
} tn_asked;

typedef TN_VEC(tn_asked) tn_requests;

/* A pass with its options. */
struct tn_pass {
    tn_arena *arena;
    const tn_pass_spec *spec;
    TN_VEC(tn_setting) settings;
    TN_VEC(const char *) skipped; /* The names of rules. */
    void *state;
    tn_map slots;
    tn_pass_record *record;
    tn_requests requests;                         /* Of its latest run on one node. */
    const tn_rule **rules_by_kind[TN_KIND_COUNT]; /* Each list is made when first needed. */
};

struct tn_rewrite {
    tn_arena *arena;
    tn_arena *scratch; /* What a rule or a visit takes from it lasts for that turn. */
    tn_model *model;
    tn_inference *inference;
    tn_optimise_options options;
    struct tn_pass_registry *registry; /* While a pipeline runs. */
    const struct tn_runner *runner;    /* For a pass that runs the whole model, */
    struct tn_pool *pool;              /* and for the inputs of that. */
    const tn_mixed_precision *mixed_precision;
    int64_t patches;
    struct tn_verify_each *verify_each; /* NULL unless each patch is checked. */
    int64_t spare_bytes;                /* What is left of the growth allowed. */

    tn_pass *pass;
    const char *rule;
    const void *rule_context;
    tn_node *node;
    bool after_subgraph;
    bool repeats_sweep;   /* Then the rules that decline have been heard already. */
    bool ignores_limits;  /* The pass was asked for nodes that the runtime's CPU may refuse. */
    bool defers_validity; /* The pass goes on to mend the new nodes that the opset refuses. */
    bool ascends;         /* It is taking the model to a later opset. */
    bool has_named_opset; /* The pass `opset` has run. */
    tn_builder builder;
    tn_requests requests;        /* For the manager to act on after the visit. */
    tn_status failure;           /* Of a call that had no status to return. */
    const char *recent_rules[8]; /* By patch number, to name in an error. */
};

tn_rewrite *tn_rewrite_new(tn_arena *arena, tn_model *model, tn_evaluator evaluator,
                           const tn_optimise_options *options);
/* Gives each pass its turn on a node for as long as that is there, or one its turn on a graph. */
tn_status tn_visit(tn_rewrite *rw, tn_pass *const *passes, int count, tn_node *node);
tn_status tn_run_on_graph(tn_rewrite *rw, tn_pass *pass, tn_graph *graph);

/* Empties the scratch arena, and readies the builder for nodes that go before this one. */
void tn_start_afresh(tn_rewrite *rw, tn_node *node);
/* For a whole-graph pass: the next patch is about this node. */
void tn_turn_to(tn_rewrite *rw, tn_node *node);

/* tn_make_kind, with the kind's struct of parameters. */
tn_value *tn_make_best(tn_rewrite *rw, tn_kind kind, const void *params, tn_value *const *inputs,
                       int count);
/* Whether the format or the target has a recipe for the kind. */
bool tn_can_make(const tn_rewrite *rw, tn_kind kind);
/* A vector of dims, read from x, the graph's inputs, `holders` or what comes shortly before them.
 */
tn_value *tn_make_sizes(tn_rewrite *rw, tn_shape shape, tn_value *x, tn_value *const *holders,
                        int count);
/* x broadcast against a shape, whose sizes may also be read from `holders`. Only ONNX has that. */
tn_value *tn_make_expand(tn_rewrite *rw, tn_value *x, tn_shape shape, tn_value *const *holders,
                         int count);

/* Moves the uses of `old`, and queues their nodes to be inferred again. */
void tn_hand_over(tn_rewrite *rw, tn_value *old, tn_value *fresh);

/* Whether --stop-after, or a patch that was found wrong, forbids another. */
bool tn_is_stopped(const tn_rewrite *rw);
/* Numbers and reports an edit that has been made. One made in place has its node on both sides. */
void tn_record_patch(tn_rewrite *rw, const tn_node *node, tn_nodes removed, tn_nodes added);
/* Counts `uses` more for the node of each value that is not NULL, so that none looks unused. */
void tn_hold(tn_value *const *values, int count, int uses);
/* Removes the nodes that were made and that nothing uses, unless they compute one of `kept`. */
void tn_discard_unused(tn_rewrite *rw, tn_value *const *kept, int count);

/* Attributes that start with an underscore do not count, unless they choose a kernel or a device
 * and that is heeded. */
bool tn_have_same_attrs(const tn_node *a, const tn_node *b, bool heeds_placement);

/* What a constant takes in the model's file. */
int64_t tn_size_in_file(const tn_model *model, const tn_tensor *tensor);

#endif
