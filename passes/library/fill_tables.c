/* A frozen GraphDef leaves its tables to a node such as init_all_tables, which no output needs. */
#include "graph/tensorflow/resources.h"
#include "passes/library/library.h"

static tn_status fill_tables(tn_rewrite *rw, tn_graph *graph)
{
    if (graph->owner || tn_is_stopped(rw) || !rw->model->dialect->has_control_edges)
        return TN_OK;
    tn_nodes fills = {0}, initialisers = tn_find_plain_fills(rw->scratch, graph, &fills);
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
