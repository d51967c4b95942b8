#include "graph/frames.h"
#include "passes/manager.h"

/* No sound set of rules rewrites its own results this often, or needs this many looks at a node
 * beyond those that its operands' patches ask for. */
enum { MOST_GENERATIONS = 200, SPARE_VISITS = 1000, VISITS_PER_EDGE = 100 };
enum { LOOKAHEAD = 3, CACHE_LINE = 64 };

/* `urgent` is a stack that goes first; `waiting` is a queue. */
typedef struct worklist {
    tn_rewrite *rw;
    tn_arena *arena;
    tn_graph *graph;
    tn_pass *const *passes;
    int pass_count;
    tn_nodes urgent, waiting;
    int next_waiting, suspended;
} worklist;

static void enqueue(worklist *w, tn_node *node)
{
    if (!node->queued && node->kind != TN_OUTPUT)
        TN_PUSH(w->arena, w->waiting, node);
    node->queued = node->kind != TN_OUTPUT;
}

static void enqueue_users(worklist *w, const tn_value *value)
{
    TN_EACH_USE (use, value)
        enqueue(w, use->user);
}

static void set_suspended(worklist *w, tn_node *node, bool suspended)
{
    w->suspended += suspended - node->suspended;
    node->suspended = suspended;
    if (suspended)
        return;
    enqueue(w, node);
    for (int i = 0; i < node->outputs.count; i++)
        enqueue_users(w, node->outputs.at[i]);
    if (node->done)
        enqueue_users(w, node->done);
}

static void act_on_requests(worklist *w)
{
    tn_requests *requests = &w->rw->requests;
    for (int i = 0; i < requests->count; i++) {
        tn_asked asked = requests->at[i];
        if (asked.node->graph != w->graph || asked.node->kind == TN_OUTPUT)
            continue;
        if (asked.request == TN_VISIT_LATER) {
            enqueue(w, asked.node);
        } else if (asked.request == TN_VISIT_NOW) {
            asked.node->queued = true; /* An entry further back is then skipped. */
            TN_PUSH(w->arena, w->urgent, asked.node);
        } else if (asked.request != TN_NO_REQUEST) {
            set_suspended(w, asked.node, asked.request == TN_SUSPEND);
        }
    }
    requests->count = 0;
}

static bool is_held_up(const worklist *w, const tn_node *node)
{
    for (int i = 0; w->suspended > 0 && i < tn_edge_count(node); i++)
        if (tn_edge_source(node, i) && tn_edge_source(node, i)->suspended)
            return true;
    return node->suspended;
}

/* A large graph is not in the cache. Each pointer is followed one visit after it was fetched.
 * Unless this is inlined, gcc finds that it has no effect, and drops it. */
__attribute__((always_inline)) static inline void prefetch_around(tn_node *const *coming)
{
    for (size_t at = 0; at < sizeof(tn_node); at += CACHE_LINE)
        __builtin_prefetch((const char *)coming[LOOKAHEAD] + at);
    const tn_node *soon = coming[LOOKAHEAD - 1];
    __builtin_prefetch(soon->inputs.at);
    __builtin_prefetch(soon->outputs.at);
    __builtin_prefetch(soon->attrs.at);
    __builtin_prefetch(soon->params);
    const tn_node *next = coming[LOOKAHEAD - 2];
    for (int i = 0; i < next->inputs.count && i < 2; i++)
        __builtin_prefetch(next->inputs.at[i]);
    if (next->outputs.count > 0) {
        __builtin_prefetch(next->outputs.at[0]);
        __builtin_prefetch(&next->outputs.at[0]->desc.constant);
    }
    if (next->attrs.count > 0)
        __builtin_prefetch(next->attrs.at[0].items);
}

static tn_node *next_node(worklist *w)
{
    while (w->urgent.count > 0 || w->next_waiting < w->waiting.count) {
        tn_node *node = w->urgent.count > 0 ? TN_POP(w->urgent) : w->waiting.at[w->next_waiting++];
        if (w->next_waiting + LOOKAHEAD < w->waiting.count)
            prefetch_around(w->waiting.at + w->next_waiting);
        bool is_due = node->queued && !node->removed;
        node->queued = false;
        if (is_due && !is_held_up(w, node))
            return node;
    }
    return NULL;
}

static tn_status fail_to_converge(const worklist *w, const tn_node *node)
{
    tn_text names = {w->arena};
    const char *const *recent = w->rw->recent_rules;
    for (int i = 0; node->generation > MOST_GENERATIONS && i < TN_COUNT(w->rw->recent_rules); i++) {
        bool is_new = true;
        for (int j = 0; j < i; j++)
            is_new &= recent[j] != recent[i];
        if (is_new)
            tn_text_printf(&names, "%s%s", names.size ? ", " : "", recent[i]);
    }
    for (int i = 0; node->generation <= MOST_GENERATIONS && i < w->pass_count; i++)
        tn_text_printf(&names, "%s%s", i ? ", " : "", w->passes[i]->spec->name);
    return tn_fail(TN_NOT_CONVERGED, "these do not converge at node '%s': %s", tn_node_label(node),
                   tn_text_string(&names));
}

static tn_status run_passes(worklist *w, tn_node *node, bool after_subgraph)
{
    w->rw->after_subgraph = after_subgraph;
    TN_TRY(tn_visit(w->rw, w->passes, 1, node));
    /* If what is inferred does not hold yet, no rule may see it. */
    if (!after_subgraph || !tn_own_attr(node, TN_NEED_INFER_AGAIN))
        TN_TRY(tn_visit(w->rw, w->passes + 1, w->pass_count - 1, node));
    w->rw->after_subgraph = false;
    act_on_requests(w);
    return TN_OK;
}

static tn_status visit(worklist *w, tn_node *node)
{
    if (node->generation > MOST_GENERATIONS ||
        node->visits++ > SPARE_VISITS + (int64_t)VISITS_PER_EDGE * tn_edge_count(node))
        return fail_to_converge(w, node);
    if (node->may_ask_again && tn_own_attr(node, TN_NEED_INFER_AGAIN)) { /* This visit serves it. */
        tn_node_remove_attr(node, TN_NEED_INFER_AGAIN);
        node->inferred = false;
    }
    TN_TRY(run_passes(w, node, false));
    if (node->removed || tn_node_body_count(node) == 0)
        return TN_OK;

    for (int i = 0; i < tn_node_body_count(node); i++)
        TN_TRY_NODE(tn_run_worklist(w->rw, w->passes, w->pass_count, tn_node_body(node, i)), node);
    return run_passes(w, node, true);
}

/* Finds work that no request announced: a pass may have changed any node's attributes. */
static tn_status refill(worklist *w)
{
    w->waiting.count = w->next_waiting = 0;
    const tn_node *suspended = NULL;
    tn_nodes stale = {0};
    w->suspended = 0;
    TN_EACH_NODE (node, w->graph) {
        w->suspended += node->suspended;
        suspended = node->suspended ? node : suspended;
        if (!node->inferred)
            TN_PUSH(w->arena, stale, node);
    }
    for (int i = 0; i < stale.count; i++)
        if (!is_held_up(w, stale.at[i]))
            enqueue(w, stale.at[i]);

    for (int i = 0; suspended && w->waiting.count + w->urgent.count == 0 && i < w->pass_count;
         i++) {
        w->rw->pass = w->passes[i];
        if (w->passes[i]->spec->drained)
            TN_TRY(w->passes[i]->spec->drained(w->rw));
        act_on_requests(w);
    }
    if (suspended && w->waiting.count + w->urgent.count == 0)
        return tn_fail(TN_NOT_CONVERGED, "the node '%s' was suspended and never resumed",
                       tn_node_label(suspended));
    return TN_OK;
}

tn_status tn_run_worklist(tn_rewrite *rw, tn_pass *const *passes, int count, tn_graph *graph)
{
    worklist w = {rw, tn_arena_new(rw->arena), graph, passes, count};
    if (tn_has_frames(graph)) /* Node by node, what is known in a frame can only widen. */
        TN_TRY(tn_infer_graph(rw->inference, graph));
    TN_TRY(tn_sort_nodes(w.arena, graph, &w.waiting));
    TN_EACH_NODE (node, graph) {
        node->queued = true;
        node->suspended = false;
        node->visits = node->generation = 0;
    }
    while (w.waiting.count + w.urgent.count > 0 && !tn_is_stopped(rw)) {
        for (tn_node *node; !tn_is_stopped(rw) && (node = next_node(&w));)
            TN_TRY(visit(&w, node));
        if (!tn_is_stopped(rw))
            TN_TRY(refill(&w));
    }
    tn_arena_free(w.arena);
    return TN_OK;
}
