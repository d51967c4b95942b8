/* Works out dtypes, symbolic shapes and small values. It may say less than is true, never more. */
#ifndef TN_INFER_INFER_H
#define TN_INFER_INFER_H

#include "graph/call.h"

/* Runs a resolved call whose operands are all constant, and puts the results in `arena`. */
typedef struct tn_evaluator {
    tn_status (*evaluate)(void *context, tn_call *call, tn_arena *arena, const tn_tensor **results);
    void *context;
} tn_evaluator;

typedef enum tn_relation { TN_IS_EQUAL, TN_IS_AT_MOST, TN_IS_BROADCASTABLE } tn_relation;

/* Holds in every valid run. */
typedef struct tn_constraint {
    tn_relation relation;
    tn_dim a, b;
} tn_constraint;

/* Whether it fails at all sizes of its symbols. */
bool tn_is_broken(tn_constraint c);

typedef struct tn_inference {
    tn_arena *arena, *scratch;
    tn_model *model;
    tn_evaluator evaluator;
    TN_VEC(tn_constraint) constraints;
    TN_VEC(tn_constraint) tentative; /* What branches and loops demand, if they run. */
    tn_map recorded;
    tn_map simpler;              /* From a dim to one that a constraint makes equal to it. */
    const tn_node *stepped_loop; /* The node of tn_infer_round. */
    bool opens_frame;  /* The first round of a TensorFlow 1 loop, which ignores back edges. */
    tn_map bounds;     /* From a dim to the range that constraints leave it. */
    int64_t epoch;     /* Counts the changes to those two. */
    tn_map simplified; /* What tn_simplify_dim gave, and in which epoch. */
    tn_map name_uses;  /* From a dim's name to how often the inputs have it. */
    bool is_proposal;  /* The node may never join the graph, so its demands teach nothing. */
    /* If set, it hears of each node that cannot run, with tn_error(), and inference goes on. */
    void (*on_refusal)(void *observer, const tn_node *node);
    void *observer;
} tn_inference;

/* In a child of `parent`; tn_arena_free(inference->arena) ends it. What it finds stays in the
 * model. */
tn_inference *tn_inference_new(tn_arena *parent, tn_model *model, tn_evaluator evaluator);

/* From the node's inputs as they are described now. If that changes what is known of an output,
 * `*changed` is set and its users are no longer `inferred`. */
tn_status tn_infer_node(tn_inference *inference, tn_node *node, bool *changed);
/* The same for a node that a rule has made, and may yet discard. */
tn_status tn_infer_proposal(tn_inference *inference, tn_node *node);
/* Like tn_infer_node, but a loop goes on from what it last knew of its variables, for one round
 * only. If that widens one, what is said of the loop does not hold yet: TN_NEED_INFER_AGAIN is set
 * to whether so.
 */
tn_status tn_infer_round(tn_inference *inference, tn_node *node, bool *changed);
/* Every node afresh, bodies included. */
tn_status tn_infer_graph(tn_inference *inference, tn_graph *graph);

/* Starts a call with room for its operands and results, which the caller then describes. */
tn_call tn_call_new(tn_arena *arena, tn_node *node);
/* Checks dtypes, decodes the parameters and sizes the results. */
tn_status tn_resolve_call(tn_call *call);
/* About how many elements the kernel of a resolved call reads or multiplies. */
double tn_cost_of(const tn_call *call);
/* Resolves a call on what inference knows of the node's inputs, and evaluates it, unless that takes
 * more than 2^30 steps. */
tn_status tn_evaluate_node(tn_inference *inference, tn_node *node, tn_arena *arena,
                           const tn_tensor **results);

/* Whether the two say the same. */
bool tn_desc_same(const tn_desc *a, const tn_desc *b);
/* What holds of a tensor that may be either. Dims in which they differ are TN_UNKNOWN. */
tn_desc tn_desc_join(tn_arena *arena, const tn_desc *a, const tn_desc *b);

/* Applies the equalities and bounds that constraints have established. */
tn_dim tn_simplify_dim(tn_inference *inference, tn_dim dim);

/* Fails if no constant may stand for a resolved call: runtimes may differ on the result for these
 * operands, or it converts or moves a narrow type. */
tn_status tn_check_foldable(const tn_call *call);

#endif
