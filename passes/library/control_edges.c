/* A control edge does two things: it orders effects, and it ties a node to a branch or a loop. One
 * that leads back to no effect, and ties the node to nothing new, can go. */
#include "infer/control.h"
#include "passes/library/library.h"

typedef struct sweep {
    tn_rewrite *rw;
    const bool *follows_effect; /* By node id: it has one, or something before it does. */
    const tn_node **awaited_by; /* By node id: the latest node seen to wait for it. */
    tn_map pivots; /* By condition: the Identity that ties nodes to that side of a Switch. */
    tn_map
        unbarred; /* By name: the loops whose iterations no longer wait for all their variables. */
} sweep;

/* Only a Merge can take these in every iteration of a loop. */
static bool is_for_one_iteration(const tn_node *node)
{
    return node->kind == TN_NEXT_ITERATION ||
           (node->kind == TN_ENTER && !tn_int(node, "is_constant"));
}

/* Switch and its kin count as having effects so that no rule moves them, but they only route. */
static bool starts_effect(const tn_node *node)
{
    bool routes = tn_is(node, TN_CONTROL) && tn_node_body_count(node) == 0;
    for (int i = 0; i < tn_edge_count(node); i++) {
        const tn_value *value = tn_edge(node, i)->value;
        bool is_merged = node->kind == TN_MERGE && i < node->inputs.count;
        if (value && is_for_one_iteration(value->node) && !is_merged)
            return true;
        routes &= !value || i >= node->inputs.count ||
                  (value->desc.dtype && !(value->desc.dtype & TN_REF));
    }
    return !routes && !tn_node_is_pure(node);
}

static bool only_ties(const sweep *s, const tn_node *source)
{
    bool keeps_input = source->kind == TN_INPUT && source->use_count == 1; /* For its feeders. */
    return !s->follows_effect[source->id] && !is_for_one_iteration(source) && !keeps_input;
}

/* A Merge runs once any one input is there, and a body's results are no condition of each other. */
static bool needs_all_edges(const tn_node *node)
{
    return node->kind != TN_MERGE && node->kind != TN_OUTPUT;
}

/* The edge with the narrowest condition, apart from `skipped`; among equals the first. */
static const tn_use *narrowest_edge(const tn_node *node, const tn_use *skipped)
{
    const tn_use *narrowest = NULL;
    for (int i = 0; i < tn_edge_count(node) && needs_all_edges(node); i++) {
        const tn_use *edge = tn_edge(node, i);
        const tn_value *so_far = narrowest ? narrowest->value : NULL;
        if (edge->value && edge != skipped && !tn_is_alive_with(so_far, edge->value) &&
            (!so_far || tn_is_alive_with(edge->value, so_far)))
            narrowest = edge;
    }
    return narrowest;
}

static bool is_tied_by(const tn_use *narrowest, const tn_value *value)
{
    return tn_is_alive_with(narrowest ? narrowest->value : NULL, value);
}

static void note_barrier(sweep *s, const tn_node *node, const tn_node *source)
{
    for (int i = 0; node->kind == TN_NO_OP && source->kind == TN_MERGE && i < source->inputs.count;
         i++) {
        const tn_node *enter = tn_producer(source, i, TN_ENTER);
        if (enter)
            *tn_map_slot(s->rw->scratch, &s->unbarred, tn_word(enter, "frame_name")) = s;
    }
}

static bool drop_needless(sweep *s, tn_node *node)
{
    for (int i = 0; i < node->inputs.count && node->kind != TN_MERGE; i++)
        if (tn_input(node, i))
            s->awaited_by[tn_input(node, i)->node->id] = node;

    int count = node->controls.count;
    const tn_use *narrowest = count > 0 ? narrowest_edge(node, NULL) : NULL;
    for (int i = 0; i < node->controls.count;) {
        const tn_use *edge = node->controls.at[i];
        const tn_node *source = edge->value->node;
        bool is_needless =
            edge != narrowest && (s->awaited_by[source->id] == node ||
                                  (only_ties(s, source) && is_tied_by(narrowest, edge->value)));
        s->awaited_by[source->id] = node;
        if (is_needless) {
            note_barrier(s, node, source);
            tn_node_drop_control(node, i);
        } else {
            i++;
        }
    }
    return node->controls.count < count;
}

/* A node that is as good to wait for as `source`, and lets that one go. */
static tn_node *stand_in_for(sweep *s, tn_node *source)
{
    if (source->kind == TN_NO_OP && source->controls.count == 1)
        return source->controls.at[0]->value->node;
    if (source->kind != TN_IDENTITY || source->inputs.count != 1 || source->controls.count > 0 ||
        !tn_producer(source, 0, TN_SWITCH) || !only_ties(s, source) ||
        !tn_is_alive_with(source->done, source->done))
        return source;
    tn_node **pivot = (tn_node **)tn_map_slot_bytes(
        s->rw->scratch, &s->pivots, (const void *)&source->condition, sizeof(void *));
    *pivot = *pivot ? *pivot : source;
    return *pivot;
}

static bool shorten_waits(sweep *s, tn_node *node)
{
    bool changed = false;
    for (int i = 0; i < node->controls.count && node->kind != TN_OUTPUT; i++) {
        tn_node *source = node->controls.at[i]->value->node, *stand_in = stand_in_for(s, source);
        if (stand_in == source || !tn_streq(stand_in->device, source->device))
            continue;
        tn_use_set(node->controls.at[i], tn_node_done(stand_in));
        changed = true;
    }
    return changed;
}

/* An Identity that does nothing but tie a value to a branch or a loop. */
static bool is_gate(const sweep *s, const tn_node *node)
{
    return node->kind == TN_IDENTITY && node->inputs.count == 1 && node->controls.count == 1 &&
           tn_node_is_pure(node) && only_ties(s, node->controls.at[0]->value->node) &&
           tn_streq(node->device, tn_input(node, 0)->node->device);
}

static bool read_past_gates(const sweep *s, tn_node *node)
{
    bool changed = false;
    for (int i = 0; i < node->inputs.count && node->inputs.count <= TN_MOST_SIBLINGS; i++) {
        tn_use *edge = node->inputs.at[i];
        const tn_node *gate = edge->value ? edge->value->node : NULL;
        if (!gate || !is_gate(s, gate) ||
            !is_tied_by(narrowest_edge(node, edge), gate->controls.at[0]->value))
            continue;
        tn_use_set(edge, tn_input(gate, 0));
        changed = true;
    }
    return changed;
}

static void tidy(sweep *s, tn_node *node)
{
    bool changed = shorten_waits(s, node);
    changed |= node->kind != TN_OUTPUT && read_past_gates(s, node);
    changed |= drop_needless(s, node);
    if (changed)
        tn_record_patch(s->rw, node, (tn_nodes){&node, 1}, (tn_nodes){&node, 1});
}

/* A loop that TensorFlow has lowered starts an iteration when all its variables are there. Without
 * that the counter would run far ahead, and handing so much work between threads costs a third
 * more. */
static void limit_overlap(const sweep *s, tn_graph *graph)
{
    enum { MOST_AT_ONCE = 2 };
    tn_nodes enters = {0};
    TN_EACH_NODE (node, graph) {
        if (node->kind != TN_ENTER || tn_int(node, "parallel_iterations") <= MOST_AT_ONCE ||
            !tn_map_get(&s->unbarred, tn_word(node, "frame_name")))
            continue;
        tn_put_int(node, "parallel_iterations", MOST_AT_ONCE);
        TN_PUSH(s->rw->scratch, enters, node);
    }
    if (enters.count > 0)
        tn_record_patch(s->rw, enters.at[0], enters, enters);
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
    sweep s = {rw, tn_mark_dependants(rw->scratch, graph, starts_effect),
               TN_ARRAY(rw->scratch, const tn_node *, graph->node_ids)};
    for (int n = 0; n < order.count && !tn_is_stopped(rw); n++) {
        tn_node *node = order.at[n];
        tidy(&s, node);
        tn_update_condition(node); /* An earlier pass may have left it stale. */
    }
    if (s.unbarred.count > 0 && !tn_is_stopped(rw))
        limit_overlap(&s, graph);
    if (graph->owner && !tn_is_stopped(rw))
        tidy(&s, graph->result); /* A function's control outputs have no names to keep. */
    return TN_OK;
}

const tn_pass_spec tn_control_edges_pass = {
    "control-edges",
    "Drops control edges that order no effects, and tie a node to no further branch or loop",
    .run = run,
};
