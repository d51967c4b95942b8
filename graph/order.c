/* Walks over a graph, with explicit stacks: its depth must not become C's. */
#include "graph/graph.h"

typedef enum progress { UNSEEN, OPEN, PLACED } progress;

typedef struct frame {
    tn_node *node;
    int next_edge;
} frame;

typedef struct sorter {
    tn_arena *arena;
    char *progress;
    TN_VEC(frame) stack;
    tn_nodes *sorted;
} sorter;

static tn_status place(sorter *s, tn_node *root)
{
    TN_PUSH(s->arena, s->stack, (frame){root});
    s->progress[root->id] = OPEN;
    while (s->stack.count > 0) {
        frame *top = &TN_LAST(s->stack);
        if (top->next_edge == tn_edge_count(top->node)) {
            s->progress[top->node->id] = PLACED;
            s->sorted->at[s->sorted->count++] = TN_POP(s->stack).node;
            continue;
        }
        tn_node *source = tn_edge_source(top->node, top->next_edge++);
        if (!source || s->progress[source->id] == PLACED || source->kind == TN_NEXT_ITERATION)
            continue;
        if (s->progress[source->id] == OPEN)
            return tn_fail(TN_INVALID, "the graph has a cycle through nodes '%s' and '%s'",
                           tn_node_label(source), tn_node_label(top->node));
        s->progress[source->id] = OPEN;
        TN_PUSH(s->arena, s->stack, (frame){source});
    }
    return TN_OK;
}

tn_status tn_sort_nodes(tn_arena *arena, const tn_graph *graph, tn_nodes *sorted)
{
    *sorted = (tn_nodes){TN_ARRAY(arena, tn_node *, graph->node_count), 0, graph->node_count};
    sorter s = {arena, TN_ARRAY(arena, char, graph->node_ids), .sorted = sorted};
    bool is_in_order = true;
    TN_EACH_NODE (node, graph) {
        if (graph->is_sorted)
            sorted->at[sorted->count++] = node;
        else if (s.progress[node->id] == UNSEEN)
            TN_TRY(place(&s, node));
        else
            is_in_order = false;
    }
    ((tn_graph *)graph)->is_sorted = is_in_order; /* Only a cache. */
    return TN_OK;
}

/* Without a cycle, every node then leads to the graph's result. */
static bool are_all_used(const tn_graph *graph)
{
    if (tn_may_have(graph, TN_NEXT_ITERATION))
        return false;
    TN_EACH_NODE (node, graph)
        if (node->use_count == 0)
            return false;
    return true;
}

bool *tn_mark_needed(tn_arena *arena, const tn_graph *graph, tn_node *const *roots, int count)
{
    return tn_mark_needed_up_to(arena, graph, roots, count, NULL);
}

bool *tn_mark_needed_up_to(tn_arena *arena, const tn_graph *graph, tn_node *const *roots, int count,
                           const bool *ends)
{
    bool *needed = TN_ARRAY(arena, bool, graph->node_ids);
    if (!ends && count > 0 && roots[0] == graph->result && are_all_used(graph))
        return memset(needed, true, (size_t)graph->node_ids);
    tn_nodes pending = {TN_DUP(arena, tn_node *, roots, count), count, count};
    for (int i = 0; i < count; i++)
        needed[roots[i]->id] = true;
    while (pending.count > 0) {
        const tn_node *node = TN_POP(pending);
        for (int i = 0; !(ends && ends[node->id]) && i < tn_edge_count(node); i++) {
            tn_node *source = tn_edge_source(node, i);
            if (source && !needed[source->id]) {
                needed[source->id] = true;
                TN_PUSH(arena, pending, source);
            }
        }
    }
    return needed;
}

static void mark_users(tn_arena *arena, const tn_value *value, bool *marks, tn_nodes *pending)
{
    for (const tn_use *use = value ? value->uses : NULL; use; use = use->next) {
        if (!marks[use->user->id])
            TN_PUSH(arena, *pending, use->user);
        marks[use->user->id] = true;
    }
}

bool *tn_mark_dependants(tn_arena *arena, const tn_graph *graph, bool (*is_source)(const tn_node *))
{
    bool *marks = TN_ARRAY(arena, bool, graph->node_ids);
    tn_nodes pending = {0};
    TN_EACH_NODE (node, graph)
        if ((marks[node->id] = is_source(node)))
            TN_PUSH(arena, pending, node);
    while (pending.count > 0) {
        const tn_node *node = TN_POP(pending);
        for (int i = 0; i < node->outputs.count; i++)
            mark_users(arena, node->outputs.at[i], marks, &pending);
        mark_users(arena, node->done, marks, &pending);
    }
    return marks;
}
