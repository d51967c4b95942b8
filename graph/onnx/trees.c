/* Decision trees, from the parallel lists that a file has to linked nodes. */
#include <math.h>

#include "graph/onnx/classical_ml.h"

typedef struct forest {
    tn_call *call;
    tn_predictor *p;
    tn_tree_node *nodes;
    tn_map trees, by_id;
    /* With two labels and two base values, ONNX Runtime's scores are -m and m, where m is the sum
     * of class 0's weights and the second base value. */
    bool is_mirrored;
    bool is_ragged; /* A list was shorter than the one that it goes with. */
} forest;

static tn_list ints(const forest *f, const char *name)
{
    return tn_ints(f->call->node, name);
}

static int64_t item(forest *f, tn_list list, int64_t index)
{
    f->is_ragged |= index >= list.count;
    return index < list.count ? list.at[index] : 0;
}

static double real(forest *f, tn_reals list, int64_t index)
{
    f->is_ragged |= index >= list.count;
    return index < list.count ? list.at[index] : 0;
}

/* Reads what both forms say in the same way, once each node has its test. */
static tn_status read_splits(forest *f, int count, const char *thresholds_name)
{
    tn_list features = ints(f, "nodes_featureids"),
            nans = ints(f, "nodes_missing_value_tracks_true");
    tn_reals thresholds = tn_onnx_reals(f->call, thresholds_name);
    for (int i = 0; i < count; i++) {
        tn_tree_node *node = &f->nodes[i];
        if (node->test == TN_AT_LEAF)
            continue;
        node->feature = item(f, features, i);
        node->threshold = real(f, thresholds, i);
        node->nan_passes = nans.count > 0 && item(f, nans, i);
        if (node->feature < 0 || node->feature >= TN_LARGEST_SIZE || !node->next[0] ||
            !node->next[1])
            return tn_fail(TN_INVALID, "tree node %d lacks a feature or a child", i);
        f->p->features = tn_max(f->p->features, node->feature + 1);
    }
    return f->is_ragged ? tn_fail(TN_INVALID, "the trees' lists differ in length") : TN_OK;
}

static tn_status add_vote(forest *f, tn_tree_node *leaf, int64_t target, double weight)
{
    if (!leaf || target < 0 || target >= f->p->targets)
        return tn_fail(TN_INVALID, "a weight has no leaf or no target");
    tn_vote vote = {target, weight, leaf->votes};
    leaf->votes = TN_DUP(f->call->arena, tn_vote, &vote, 1);
    return TN_OK;
}

/* TreeEnsemble lists its leaves apart. Here they follow the `count` other nodes. */
static tn_tree_node *node_at(const forest *f, int count, int64_t index, bool is_leaf)
{
    bool exists = index >= 0 && index < (is_leaf ? f->p->node_count - count : count);
    return exists ? &f->nodes[index + (is_leaf ? count : 0)] : NULL;
}

/* The sets follow each other, and a NaN ends each. */
static tn_reals take_set(tn_reals *rest)
{
    tn_reals set = {0, rest->at};
    while (set.count < rest->count && !isnan(set.at[set.count]))
        set.count++;
    if (set.count < rest->count)
        *rest = (tn_reals){rest->count - set.count - 1, rest->at + set.count + 1};
    else
        *rest = (tn_reals){0};
    return set;
}

static tn_status link_nodes(forest *f, int count)
{
    tn_reals modes = tn_onnx_reals(f->call, "nodes_modes"),
             members = tn_onnx_reals(f->call, "membership_values");
    tn_list ids[] = {ints(f, "nodes_falsenodeids"), ints(f, "nodes_truenodeids")},
            leaves[] = {ints(f, "nodes_falseleafs"), ints(f, "nodes_trueleafs")};
    for (int i = 0; i < count; i++) {
        double mode = real(f, modes, i);
        if (!(mode >= 0 && mode <= TN_IF_MEMBER))
            return tn_fail(TN_INVALID, "tree node %d has an unknown mode", i);
        f->nodes[i].test = (tn_tree_test)mode;
        if (f->nodes[i].test == TN_IF_MEMBER)
            f->nodes[i].members = take_set(&members);
        for (int side = 0; side < 2; side++)
            f->nodes[i].next[side] =
                node_at(f, count, item(f, ids[side], i), item(f, leaves[side], i));
    }
    return read_splits(f, count, "nodes_splits");
}

tn_status tn_onnx_decode_trees(tn_call *call)
{
    forest f = {call, TN_PARAMS(call, tn_predictor)};
    tn_list targets = ints(&f, "leaf_targetids"), roots = ints(&f, "tree_roots");
    tn_reals weights = tn_onnx_reals(call, "leaf_weights");
    int count = ints(&f, "nodes_featureids").count;
    int64_t aggregate = tn_int(call->node, "aggregate_function");
    if (aggregate < 0 || aggregate > TN_MOST_VOTE)
        return tn_fail(TN_INVALID, "its aggregate_function is unknown");
    *f.p = (tn_predictor){tn_int(call->node, "n_targets"),
                          .node_count = (int64_t)count + targets.count,
                          .aggregate = (tn_aggregate)aggregate};
    f.p->nodes = f.nodes = TN_ARRAY(call->arena, tn_tree_node, f.p->node_count);

    for (int i = 0; i < targets.count; i++) {
        f.nodes[count + i].test = TN_AT_LEAF;
        TN_TRY(add_vote(&f, &f.nodes[count + i], targets.at[i], real(&f, weights, i)));
    }
    for (int i = 0; i < roots.count; i++) {
        TN_PUSH(call->arena, f.p->roots, node_at(&f, count, roots.at[i], false));
        if (!TN_LAST(f.p->roots))
            return tn_fail(TN_INVALID, "tree %d has no root", i);
    }
    TN_TRY(link_nodes(&f, count));
    return tn_onnx_decode_scores(call, f.p);
}

/* The older ops number the nodes within each tree, and mostly from 0 up. */
typedef struct numbering {
    int64_t count;
    tn_tree_node **by_id;
} numbering;

static tn_tree_node **slot_of(forest *f, int64_t tree, int64_t id)
{
    const numbering *dense = tn_map_get_bytes(&f->trees, &tree, sizeof tree);
    if (dense && id >= 0 && id < dense->count)
        return &dense->by_id[id];
    const int64_t key[] = {tree, id};
    tn_arena *arena = f->call->arena;
    return (tn_tree_node **)tn_map_slot_bytes(arena, &f->by_id,
                                              tn_memdup(arena, key, 1, sizeof key), sizeof key);
}

/* A tree's first node is its root. */
static void start_tree(forest *f, tn_list trees, int first)
{
    tn_arena *arena = f->call->arena;
    numbering dense = {0};
    while (first + dense.count < trees.count && trees.at[first + dense.count] == trees.at[first])
        dense.count++;
    dense.by_id = TN_ARRAY(arena, tn_tree_node *, dense.count);
    void **slot = tn_map_slot_bytes(arena, &f->trees, &trees.at[first], sizeof *trees.at);
    *slot = *slot ? *slot : TN_DUP(arena, numbering, &dense, 1);
    TN_PUSH(arena, f->p->roots, &f->nodes[first]);
}

static tn_status read_old_test(const tn_attr *modes, int index, tn_tree_test *test)
{
    static const char *const names[] = {
        "BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE",         "BRANCH_GT",
        "BRANCH_EQ",  "BRANCH_NEQ", [TN_AT_LEAF] = "LEAF"};
    for (*test = 0; index < modes->count && *test <= TN_AT_LEAF; ++*test)
        if (names[*test] && tn_streq(names[*test], modes->strings[index].data))
            return TN_OK;
    return tn_fail(TN_INVALID, "tree node %d has an unknown mode", index);
}

static tn_status link_old_nodes(forest *f)
{
    tn_list trees = ints(f, "nodes_treeids"), own = ints(f, "nodes_nodeids"),
            ids[] = {ints(f, "nodes_falsenodeids"), ints(f, "nodes_truenodeids")};
    const tn_attr *modes = tn_find_attr(f->call->node, "nodes_modes");
    f->p->node_count = trees.count;
    f->p->nodes = f->nodes = TN_ARRAY(f->call->arena, tn_tree_node, trees.count);
    for (int i = 0; i < trees.count; i++) {
        if (i == 0 || trees.at[i] != trees.at[i - 1])
            start_tree(f, trees, i);
        *slot_of(f, trees.at[i], item(f, own, i)) = &f->nodes[i];
        TN_TRY(read_old_test(modes, i, &f->nodes[i].test));
    }
    for (int i = 0; i < trees.count; i++)
        for (int side = 0; side < 2 && f->nodes[i].test != TN_AT_LEAF; side++)
            f->nodes[i].next[side] = *slot_of(f, trees.at[i], item(f, ids[side], i));
    return read_splits(f, trees.count, "nodes_values");
}

/* With two labels, most exporters weigh class 0 alone. That score is the second label's: a
 * probability if no weight is negative, and else a margin. */
static tn_status count_classes(forest *f, tn_list classes, tn_reals weights)
{
    tn_predictor *p = f->p;
    const tn_tensor *labels = tn_onnx_labels(f->call);
    p->targets = labels ? labels->count : 0;
    if (p->targets != 2)
        return TN_OK;
    bool is_weighed[2] = {false, false}, is_probability = true;
    for (int i = 0; i < classes.count; i++) {
        is_weighed[classes.at[i] != 0] = true;
        is_probability &= real(f, weights, i) >= 0;
    }
    p->has_cut = true;
    p->total = is_probability && is_weighed[0] != is_weighed[1];
    p->cut = p->total / 2;
    p->is_binary = !is_weighed[1];
    p->targets -= p->is_binary;
    f->is_mirrored = is_weighed[1] && p->biases.count == 2;
    if (f->is_mirrored)
        p->biases.at =
            TN_DUP(f->call->arena, double, ((double[]){-p->biases.at[1], p->biases.at[1]}), 2);
    return TN_OK;
}

static tn_status add_old_vote(forest *f, tn_tree_node *leaf, int64_t target, double weight)
{
    if (!f->is_mirrored)
        return add_vote(f, leaf, target, weight);
    weight = target == 0 ? weight : 0;
    TN_TRY(add_vote(f, leaf, 0, -weight));
    return add_vote(f, leaf, 1, weight);
}

static tn_status count_targets(forest *f)
{
    static const char *const names[] = {"AVERAGE", "SUM", "MIN", "MAX"};
    int chosen;
    TN_TRY(tn_choice(f->call->node, "aggregate_function", names, TN_COUNT(names), &chosen));
    f->p->aggregate = (tn_aggregate)chosen;
    f->p->targets = tn_int(f->call->node, "n_targets");
    return TN_OK;
}

tn_status tn_onnx_decode_old_trees(tn_call *call)
{
    forest f = {call, TN_PARAMS(call, tn_predictor)};
    bool classifies = call->node->op->outputs.count > 1;
    tn_list trees = ints(&f, classifies ? "class_treeids" : "target_treeids"),
            leaves = ints(&f, classifies ? "class_nodeids" : "target_nodeids"),
            targets = ints(&f, classifies ? "class_ids" : "target_ids");
    tn_reals weights = tn_onnx_reals(call, classifies ? "class_weights" : "target_weights");
    f.p->aggregate = TN_SUM_VOTE;
    f.p->biases = tn_onnx_reals(call, "base_values");
    TN_TRY(classifies ? count_classes(&f, targets, weights) : count_targets(&f));
    TN_TRY(link_old_nodes(&f));
    for (int i = 0; i < trees.count; i++)
        TN_TRY(add_old_vote(&f, *slot_of(&f, trees.at[i], item(&f, leaves, i)),
                            item(&f, targets, i), real(&f, weights, i)));
    if (f.is_ragged)
        return tn_fail(TN_INVALID, "the trees' lists differ in length");
    return tn_onnx_decode_scores(call, f.p);
}
