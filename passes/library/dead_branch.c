#include "graph/control.h"
#include "passes/library/library.h"
#include "passes/splice.h"

static tn_match take_branch(tn_rewrite *rw, tn_node *node)
{
    tn_graph *taken;
    if (!node->understood || !tn_constant_input(node, 0) ||
        tn_choose_branch(node, tn_constant_input(node, 0), &taken) != TN_OK)
        return TN_NO_MATCH;
    return tn_inline_body(rw, node, taken);
}

/* What never runs, because one output of a Switch never has a value. While this is worked out,
 * `doomed_uses` is -1 for a dead node, and positive for a Merge that has lost an edge. */
typedef struct dead_side {
    tn_rewrite *rw;
    const tn_value *port;
    tn_nodes nodes, merges;
} dead_side;

static bool is_dead(const dead_side *d, const tn_value *value)
{
    return value == d->port || value->node->doomed_uses < 0;
}

/* A Merge needs one input, but a back edge cannot start a loop. */
static bool can_start(const dead_side *d, const tn_node *merge)
{
    for (int i = 0; i < merge->inputs.count; i++)
        if (!is_dead(d, tn_input(merge, i)) && !tn_producer(merge, i, TN_NEXT_ITERATION))
            return true;
    return false;
}

static void kill_users(dead_side *d, const tn_value *value)
{
    TN_EACH_USE (use, value) {
        tn_node *user = use->user;
        if (user->doomed_uses < 0)
            continue;
        if (user->kind != TN_MERGE || !can_start(d, user)) {
            user->doomed_uses = -1;
            TN_PUSH(d->rw->scratch, d->nodes, user);
        } else if (user->doomed_uses++ == 0) {
            TN_PUSH(d->rw->scratch, d->merges, user);
        }
    }
}

static void find_dead_side(dead_side *d)
{
    kill_users(d, d->port);
    for (int n = 0; n < d->nodes.count; n++) {
        const tn_node *node = d->nodes.at[n];
        for (int i = 0; i < node->outputs.count; i++)
            kill_users(d, node->outputs.at[i]);
        if (node->done)
            kill_users(d, node->done);
    }
}

static int count_alive(const dead_side *d, const tn_node *merge, int *last)
{
    int count = 0;
    for (int i = 0; i < merge->inputs.count; i++) {
        count += !is_dead(d, tn_input(merge, i));
        *last = is_dead(d, tn_input(merge, i)) ? *last : i;
    }
    return count;
}

static const char *find_obstacle(const dead_side *d)
{
    if (d->port->node->graph->result->doomed_uses < 0)
        return "an output of the graph lies in the dead branch";
    if (d->port->node->doomed_uses < 0)
        return "it lies on its own dead side";
    for (int m = 0; m < d->merges.count; m++) {
        const tn_node *merge = d->merges.at[m];
        int last = 0, count = count_alive(d, merge, &last);
        if (merge->doomed_uses < 0)
            continue;
        if (count > 1 && last >= count && tn_output(merge, 1)->uses)
            return "the index that a Merge gives would change";
        for (int i = 0; count == 1 && i < merge->controls.count; i++)
            if (merge->controls.at[i]->value->node->guarded &&
                !is_dead(d, merge->controls.at[i]->value))
                return "a Merge waits for a node that may not run";
    }
    return NULL;
}

static void drop_dead_inputs(const dead_side *d, tn_node *merge)
{
    int kept = 0;
    for (int i = 0; i < merge->inputs.count; i++) {
        if (is_dead(d, tn_input(merge, i)))
            tn_use_set(merge->inputs.at[i], NULL);
        else
            merge->inputs.at[kept++] = merge->inputs.at[i];
    }
    merge->inputs.count = kept;
    tn_put_int(merge, "N", kept);
    tn_ask(d->rw, merge, TN_VISIT_LATER);
}

static void mend_merge(tn_splice *splice, const dead_side *d, tn_node *merge)
{
    for (int i = merge->controls.count - 1; i >= 0; i--)
        if (is_dead(d, merge->controls.at[i]->value))
            tn_node_drop_control(merge, i);
    int last = 0;
    if (count_alive(d, merge, &last) > 1) {
        drop_dead_inputs(d, merge);
        return;
    }
    d->rw->builder.like = merge;
    tn_value *values[] = {
        tn_input(merge, last),
        tn_build_ints(&d->rw->builder, TN_INT32, tn_scalar_shape(), &(int64_t){last})};
    tn_nodes waits = {0}, alive = {0};
    tn_splice_await(splice, &alive, values[0]);
    tn_node_push_control(values[1]->node, alive.at[0]);
    values[1]->node->inferred = false;
    tn_splice_await_controls(splice, &waits, merge);
    tn_splice_replace(splice, merge, values, waits);
}

static tn_match remove_dead_side(const dead_side *d, tn_node *node)
{
    tn_splice splice = {d->rw, node};
    for (int i = 0; i < d->merges.count; i++)
        if (d->merges.at[i]->doomed_uses > 0)
            mend_merge(&splice, d, d->merges.at[i]);
    for (int i = 0; i < d->nodes.count; i++)
        tn_splice_remove(&splice, d->nodes.at[i]);

    tn_nodes waits = {0};
    tn_value *data = tn_input(node, 0), *predicate = tn_input(node, 1);
    d->rw->builder.like = node;
    if (predicate->node->guarded)
        tn_splice_await(&splice, &waits, predicate);
    tn_splice_await_controls(&splice, &waits, node);
    tn_splice_replace(&splice, node, (tn_value *[]){data, data}, waits);
    return tn_splice_end(&splice);
}

static tn_match take_side(tn_rewrite *rw, tn_node *node)
{
    bool truth;
    if (tn_is_stopped(rw) || !node->understood || !tn_constant_input(node, 1) ||
        tn_truth_of(node, tn_constant_input(node, 1), &truth) != TN_OK)
        return TN_NO_MATCH;
    const tn_value *live = tn_output(node, truth);
    if ((live->desc.dtype & TN_REF) && live->uses &&
        (node->controls.count > 0 || tn_input(node, 1)->node->guarded))
        return tn_decline(rw, "a reference cannot be made to wait");

    dead_side d = {rw, tn_output(node, !truth)};
    find_dead_side(&d);
    const char *obstacle = find_obstacle(&d);
    tn_match match = obstacle ? tn_decline(rw, "%s", obstacle) : remove_dead_side(&d, node);
    for (int i = 0; i < d.nodes.count; i++)
        d.nodes.at[i]->doomed_uses = 0;
    for (int i = 0; i < d.merges.count; i++)
        d.merges.at[i]->doomed_uses = 0;
    return match;
}

const tn_pass_spec tn_dead_branch_pass = {
    "dead-branch",
    "Removes the branches that a constant condition rules out",
    (const tn_rule[]){
        {"take-branch", TN_IF, take_branch, "If(true, f, g) -> f"},
        {"take-case", TN_CASE, take_branch, "Case(1, f, g) -> g"},
        {"take-side", TN_SWITCH, take_side,
         "Switch(x, true) -> x; the other side goes, to its Merges"},
        {0},
    },
};
