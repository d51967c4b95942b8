#include "passes/library/library.h"

typedef struct facts {
    bool is_inert; /* Neither it nor anything before it has effects or may be skipped. */
    const tn_node *awaited_by; /* The latest node seen to wait for it. */
} facts;

/* Whether it matters that `node` waits for `source`. A Merge waits for only one of its inputs. */
static bool is_needless(facts *of, const tn_node *node, const tn_node *source)
{
    bool keeps_input = source->kind == TN_INPUT && source->use_count == 1; /* For its feeders. */
    bool needless = (of[source->id].is_inert && !keeps_input) || of[source->id].awaited_by == node;
    of[source->id].awaited_by = node;
    return needless;
}

static void drop_needless(tn_rewrite *rw, facts *of, tn_node *node)
{
    for (int i = 0; i < node->inputs.count && node->kind != TN_MERGE; i++)
        if (tn_input(node, i))
            of[tn_input(node, i)->node->id].awaited_by = node;

    int count = node->controls.count;
    for (int i = count - 1; i >= 0; i--)
        if (is_needless(of, node, node->controls.at[i]->value->node))
            tn_node_drop_control(node, i);
    if (node->controls.count < count)
        tn_record_patch(rw, node, (tn_nodes){&node, 1}, (tn_nodes){&node, 1});
}

static tn_status run(tn_rewrite *rw, tn_graph *graph)
{
    bool any = graph->result->controls.count > 0;
    TN_EACH_NODE (node, graph)
        any |= node->controls.count > 0;
    if (!any)
        return TN_OK;
    tn_nodes order;
    TN_TRY(tn_sort_nodes(rw->scratch, graph, &order));
    facts *of = tn_scratch(rw, (size_t)graph->node_ids, sizeof *of);
    for (int n = 0; n < order.count && !tn_is_stopped(rw); n++) {
        tn_node *node = order.at[n];
        drop_needless(rw, of, node);
        of[node->id].is_inert = tn_node_is_pure(node);
        for (int i = 0; i < tn_edge_count(node); i++)
            of[node->id].is_inert &=
                !tn_edge_source(node, i) || of[tn_edge_source(node, i)->id].is_inert;
    }
    if (graph->owner &&
        !tn_is_stopped(rw)) /* A function's control outputs have no names to keep. */
        drop_needless(rw, of, graph->result);
    return TN_OK;
}

const tn_pass_spec tn_control_edges_pass = {
    "control-edges",
    "Drops control edges that repeat another edge, or wait for nothing with effects",
    .run = run,
};
