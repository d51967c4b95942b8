/* Takes nodes and outputs away for as long as the failure stays. */
#include "testkit/fuzz/fuzz.h"

static void remove_unneeded(tn_graph *graph)
{
    const bool *needed = tn_mark_needed(graph->model->arena, graph, &graph->result, 1);
    TN_EACH_NODE (node, graph)
        if (!needed[node->id])
            tn_node_remove(node);
}

static bool keep_only(tn_node *node)
{
    tn_value *value = tn_output(node, 0);
    if (!value || !*value->name || (value->output_count > 0 && node->graph->outlets.count == 1))
        return false;
    tn_graph_clear_outputs(node->graph);
    return tn_graph_add_output(node->graph, value) == TN_OK;
}

static bool make_input(tn_node *node)
{
    tn_value *value = tn_output(node, 0);
    return node->inputs.count > 0 && value && *value->name && value->output_count == 0 &&
           tn_model_set_inputs(node->graph->model, &value->name, 1) == TN_OK;
}

static bool bypass(tn_node *node)
{
    tn_value *value = tn_output(node, 0), *input = tn_input(node, 0);
    if (!value || !input || value->output_count > 0)
        return false;
    tn_move_uses(value, input);
    return true;
}

static tn_node *node_at(const tn_graph *graph, int index)
{
    tn_node *node = graph->first;
    for (; node && index > 0; index--)
        node = node->next;
    return node;
}

tn_model *tn_shrink_graph(tn_arena *arena, tn_model *model, bool (*still_fails)(void *, tn_model *),
                          void *context)
{
    static bool (*const edits[])(tn_node *) = {keep_only, make_input, bypass};
    for (int attempt = 0; attempt < TN_COUNT(edits) * model->graph->node_count; attempt++) {
        tn_model *smaller = tn_model_copy(arena, model);
        int count = model->graph->node_count;
        bool edited = edits[attempt / count](node_at(smaller->graph, attempt % count));
        remove_unneeded(smaller->graph);
        if (edited && smaller->graph->node_count < count && still_fails(context, smaller)) {
            model = smaller;
            attempt = -1;
        } else {
            tn_model_release(smaller);
        }
    }
    return model;
}
