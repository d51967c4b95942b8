#include "api/cut.h"

#define CUT_OFF "_cut_off"

static bool *mark_read(tn_arena *arena, const tn_graph *graph, tn_nodes pending)
{
    bool *is_read = TN_ARRAY(arena, bool, graph->node_ids);
    while (pending.count > 0) {
        const tn_node *node = TN_POP(pending);
        int operands = is_read[node->id] ? 0 : node->inputs.count + node->captures.count;
        is_read[node->id] = true;
        for (int i = 0; i < operands; i++)
            if (tn_edge_source(node, i))
                TN_PUSH(arena, pending, tn_edge_source(node, i));
    }
    return is_read;
}

static bool is_cut_off(const tn_node *node)
{
    return node->removed || (node->kind == TN_INPUT && tn_own_attr(node, CUT_OFF));
}

static void remove_readers(tn_arena *arena, tn_nodes pending)
{
    tn_nodes waiting = {0};
    while (pending.count > 0) {
        tn_node *node = TN_POP(pending);
        if (node->removed)
            continue;
        for (int i = 0; i < node->outputs.count; i++)
            TN_EACH_USE (use, node->outputs.at[i])
                TN_PUSH(arena, pending, use->user);
        for (const tn_use *use = node->done ? node->done->uses : NULL; use; use = use->next)
            TN_PUSH(arena, waiting, use->user);
        if (node->kind != TN_INPUT || node->inputs.count > 0)
            tn_node_remove(node);
    }
    for (int n = 0; n < waiting.count; n++)
        for (int i = waiting.at[n]->controls.count - 1; i >= 0 && !waiting.at[n]->removed; i--)
            if (is_cut_off(waiting.at[n]->controls.at[i]->value->node))
                tn_node_drop_control(waiting.at[n], i);
}

void tn_cut_off(tn_arena *arena, tn_graph *graph, tn_nodes kept)
{
    const bool *needed = tn_mark_needed(arena, graph, &graph->result, 1);
    TN_PUSH(arena, kept, graph->result);
    TN_EACH_NODE (node, graph)
        if (needed[node->id] && node->kind != TN_ASSERT && tn_node_has_effects(node))
            TN_PUSH(arena, kept, node);
    const bool *is_read = mark_read(arena, graph, kept);

    tn_nodes unread = {0};
    for (int i = 0; i < graph->inputs.count; i++) {
        if (!is_read[graph->inputs.at[i]->id]) {
            tn_put_bool(graph->inputs.at[i], CUT_OFF, true);
            TN_PUSH(arena, unread, graph->inputs.at[i]);
        }
    }
    remove_readers(arena, unread);
}

bool tn_has_cut_off_inputs(const tn_graph *graph)
{
    for (int i = 0; i < graph->inputs.count; i++)
        if (is_cut_off(graph->inputs.at[i]))
            return true;
    return false;
}

void tn_drop_cut_off_inputs(tn_graph *graph)
{
    for (int i = graph->inputs.count - 1; i >= 0; i--) {
        tn_node *input = graph->inputs.at[i];
        if (is_cut_off(input) && tn_node_use_count(input) == 0)
            tn_node_remove(input);
        tn_node_remove_attr(input, CUT_OFF);
    }
}
