/* Under which condition a node of a TensorFlow 1 graph runs. A Switch or an Enter adds a clause,
 * and the Merge or Exit that completes the construct takes it off again. */
#include "infer/control.h"

/* Interned in its graph. It holds if `outer` does, and the predicate is `side`. */
typedef struct tn_condition {
    const struct tn_condition *outer;
    const tn_value *predicate; /* NULL for being in a frame. */
    int32_t side, depth;
} tn_condition;

enum { MOST_CLAUSES = 256 };

/* For what is not one chain of clauses. No Merge ends it. */
static const tn_condition tangled = {.side = -1};

static const tn_condition *with_clause(tn_graph *graph, const tn_condition *outer,
                                       const tn_value *predicate, int side)
{
    tn_condition clause = {outer, predicate, side, outer ? outer->depth + 1 : 0};
    if (clause.depth == MOST_CLAUSES)
        return &tangled;
    tn_condition *known = tn_map_get_bytes(&graph->conditions, &clause, sizeof clause);
    if (!known) {
        known = TN_DUP(graph->model->arena, tn_condition, &clause, 1);
        *tn_map_slot_bytes(graph->model->arena, &graph->conditions, known, sizeof *known) = known;
    }
    return known;
}

static const tn_condition *condition_of_value(const tn_value *value)
{
    tn_node *node = value->node;
    if (node->kind != TN_SWITCH || value->index < 0)
        return node->condition;
    const tn_value *predicate = tn_input(node, 1);
    if (!predicate)
        return &tangled;
    while (predicate->node->kind == TN_IDENTITY && tn_node_is_pure(predicate->node) &&
           tn_input(predicate->node, predicate->index))
        predicate = tn_input(predicate->node, predicate->index);
    return with_clause(node->graph, node->condition, predicate, value->index);
}

static bool implies(const tn_condition *a, const tn_condition *b)
{
    while (a && a != b)
        a = a->outer;
    return a == b;
}

bool tn_is_alive_with(const tn_value *a, const tn_value *b)
{
    const tn_condition *needed = condition_of_value(b);
    return !implies(needed, &tangled) && implies(a ? condition_of_value(a) : NULL, needed);
}

static const tn_condition *condition_of_edges(const tn_node *node)
{
    const tn_condition *all = NULL;
    for (int i = 0; i < tn_edge_count(node); i++) {
        const tn_value *value = tn_edge(node, i)->value;
        const tn_condition *one = value && value->node->guarded ? condition_of_value(value) : NULL;
        if (one)
            all = implies(all, one) ? all : implies(one, all) ? one : &tangled;
    }
    return all;
}

static const tn_condition *either(const tn_condition *a, const tn_condition *b)
{
    if (implies(a, b) || implies(b, a))
        return implies(a, b) ? b : a;
    bool complete = a->predicate && a->predicate == b->predicate && a->outer == b->outer;
    return complete ? a->outer : &tangled;
}

static const tn_condition *condition_of_merge(const tn_node *merge)
{
    const tn_condition *any = &tangled;
    for (int i = 0, seen = 0; i < merge->inputs.count; i++) {
        if (!tn_input(merge, i) || tn_producer(merge, i, TN_NEXT_ITERATION))
            continue;
        const tn_condition *one = condition_of_value(tn_input(merge, i));
        any = seen++ ? either(any, one) : one;
    }
    return any;
}

/* A loop that starts also ends, or else nothing matters. */
static const tn_condition *condition_after_loop(const tn_condition *inside)
{
    bool ends_loop = inside && inside->predicate && inside->side == 0 &&
                     inside->predicate->node->kind == TN_LOOP_COND && inside->outer &&
                     inside->outer != &tangled && !inside->outer->predicate;
    return ends_loop ? inside->outer->outer : &tangled;
}

static const tn_condition *condition_of(tn_node *node)
{
    if (node->kind == TN_MERGE)
        return condition_of_merge(node);
    const tn_condition *condition = condition_of_edges(node);
    if (node->kind == TN_ENTER)
        return with_clause(node->graph, condition, NULL, 0);
    return node->kind == TN_EXIT ? condition_after_loop(condition) : condition;
}

bool tn_update_condition(tn_node *node)
{
    const tn_condition *old = node->condition;
    bool was_guarded = node->guarded;
    node->condition = condition_of(node);
    node->guarded = node->condition || node->kind == TN_SWITCH;
    /* The outputs of a Switch have conditions of their own, which follow its predicate. */
    return node->condition != old || node->guarded != was_guarded || node->kind == TN_SWITCH;
}
