/* A frozen GraphDef leaves its tables to a node such as init_all_tables, which no output needs. */
#include "graph/tensorflow/resources.h"
#include "passes/library/library.h"

static bool fills_fixed_table(const tn_node *node)
{
    return tn_fills_table(node) && tn_makes_fixed_table(tn_trace_source(tn_input(node, 0))->node);
}

/* Whether it needs a feed or a checkpoint, or what follows may not run. */
static bool sets_condition(const tn_node *node)
{
    return node->kind == TN_INPUT || node->kind == TN_SWITCH || node->kind == TN_ENTER ||
           tn_streq(node->op_name, "RestoreV2");
}

static tn_status fill_tables(tn_rewrite *rw, tn_graph *graph)
{
    if (graph->owner || tn_is_stopped(rw) || !rw->model->dialect->has_control_edges ||
        !(tn_may_have(graph, TN_OPAQUE) || graph->may_have_bodies))
        return TN_OK;
    tn_nodes initialisers = {0}, fills = {0};
    bool *is_conditional = NULL;
    TN_EACH_NODE (node, graph) {
        int count = fills.count;
        tn_find_within(rw->scratch, node, fills_fixed_table, &fills);
        if (fills.count > count && !is_conditional)
            is_conditional = tn_mark_dependants(rw->scratch, graph, sets_condition);
        if (fills.count > count && !is_conditional[node->id])
            TN_PUSH(rw->scratch, initialisers, node);
    }
    if (initialisers.count == 0)
        return TN_OK;

    tn_nodes changed = tn_await_setup(rw->scratch, graph, initialisers, tn_makes_fixed_table);
    for (int i = 0; i < fills.count; i++)
        if (tn_drop_repeated_entries(rw->scratch, fills.at[i]))
            TN_PUSH(rw->scratch, changed, fills.at[i]);
    if (changed.count == 0)
        return TN_OK;
    TN_TRY(tn_infer_graph(rw->inference, graph));
    tn_record_patch(rw, changed.at[0], changed, changed);
    return TN_OK;
}

const tn_pass_spec tn_fill_tables_pass = {
    "fill-tables", "Makes the readers of a lookup table wait for the node that fills it",
    .run = fill_tables};
