#include "graph/tensorflow/resources.h"
#include "passes/library/library.h"

/* A body's inputs are its signature. */
static bool stays_if_unneeded(const tn_node *node)
{
    const tn_graph *graph = node->graph;
    const tn_dialect *dialect = graph->model->dialect;
    if (node->kind == TN_INPUT)
        return dialect->keeps_unused_inputs || graph->owner || graph->model->stays_signature;
    return dialect->runs_unneeded_nodes && !node->op;
}

static void find_used_captures(tn_rewrite *rw, const tn_node *owner, int *new_index)
{
    for (int b = 0; b < tn_node_body_count(owner); b++)
        TN_EACH_NODE (node, tn_node_body(owner, b))
            if (node->kind == TN_CAPTURE)
                new_index[tn_int(node, "index")] = 1;
}

/* Bodies are pruned first, and may have stopped reading an outer value. */
static void drop_unused_captures(tn_rewrite *rw, tn_node *owner)
{
    int *new_index = tn_scratch(rw, (size_t)owner->captures.count, sizeof *new_index), kept = 0;
    find_used_captures(rw, owner, new_index);
    for (int i = 0; i < owner->captures.count; i++) {
        if (new_index[i]) {
            new_index[i] = kept;
            owner->captures.at[kept++] = owner->captures.at[i];
        } else {
            tn_use_set(owner->captures.at[i], NULL);
        }
    }
    owner->captures.count = kept;
    for (int b = 0; b < tn_node_body_count(owner); b++)
        TN_EACH_NODE (node, tn_node_body(owner, b))
            if (node->kind == TN_CAPTURE)
                tn_put_int(node, "index", new_index[tn_int(node, "index")]);
}

/* Nothing need depend on what fills a table, but the table is of no use without it. */
static const bool *mark_needed(tn_rewrite *rw, const tn_graph *graph, tn_nodes roots,
                               tn_nodes fills)
{
    const bool *needed = NULL;
    for (int marked = 0; marked < roots.count;) {
        marked = roots.count;
        needed = tn_mark_needed(rw->scratch, graph, roots.at, roots.count);
        for (int i = 0; i < fills.count; i++) {
            tn_node *table = tn_outermost(tn_trace_source(tn_input(fills.at[i], 0))->node),
                    *fill = tn_outermost(fills.at[i]);
            if (needed[table->id] && !needed[fill->id])
                TN_PUSH(rw->scratch, roots, fill);
        }
    }
    return needed;
}

static tn_status prune(tn_rewrite *rw, tn_graph *graph)
{
    tn_nodes roots = {0}, fills = {0}, removed = {0};
    if (tn_is_stopped(rw) || tn_edge_count(graph->result) == 0)
        return TN_OK;
    rw->model->omits_unused_functions = true;
    TN_PUSH(rw->scratch, roots, graph->result);
    TN_EACH_NODE (node, graph) {
        if (node->captures.count > 0)
            drop_unused_captures(rw, node);
        if (stays_if_unneeded(node))
            TN_PUSH(rw->scratch, roots, node);
        if (!graph->owner && (!node->op || node->kind == TN_TABLE_UPDATE || node->may_have_bodies))
            tn_find_within(rw->scratch, node, tn_fills_table, &fills);
    }

    const bool *needed = mark_needed(rw, graph, roots, fills);
    TN_EACH_NODE (node, graph)
        if (!needed[node->id])
            TN_PUSH(rw->scratch, removed, node);
    for (int i = removed.count - 1; i >= 0; i--)
        tn_node_remove(removed.at[i]);
    if (removed.count > 0)
        tn_record_patch(rw, removed.at[0], removed, (tn_nodes){0});
    return TN_OK;
}

const tn_pass_spec tn_prune_pass = {"prune", "Removes the nodes that no output needs",
                                    .run = prune};
