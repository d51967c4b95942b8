/* The walk that rewrites nodes until none is left that must go. */
#include "passes/library/lowering/lowering.h"
#include "passes/manager.h"

enum { MOST_NESTED_DEFINITIONS = 32 };

typedef struct walk {
    const tn_legaliser *legaliser;
    tn_arena *arena;
    tn_pass *revisions, *definitions;
} walk;

/* Keeps the reason that the last of its rules to decline gave. */
static tn_status try_rules(const walk *w, tn_pass *pass, tn_node *node, const char **reason)
{
    int64_t declines = pass->record->declines;
    tn_rewrite *rw = w->legaliser->rw;
    TN_TRY(tn_visit(rw, &pass, 1, node));
    if (!node->removed && pass->record->declines > declines)
        *reason = tn_format(w->arena, "%s, and %s", *reason, tn_error());
    return TN_OK;
}

static tn_status legalise_graph(const walk *w, tn_graph *graph);

static tn_status legalise_node(const walk *w, tn_node *node, int depth)
{
    tn_rewrite *rw = w->legaliser->rw;
    if (node->removed || tn_is_stopped(rw))
        return TN_OK;
    if (!node->inferred)
        TN_TRY(tn_infer_node(rw->inference, node, &(bool){false}));
    for (int i = 0; i < tn_node_body_count(node); i++)
        TN_TRY_NODE(legalise_graph(w, tn_node_body(node, i)), node);
    bool is_misfit = depth > 0 && tn_check_signature(node) != TN_OK;
    if (!is_misfit && w->legaliser->check(w->legaliser, node) == TN_OK)
        return TN_OK;
    rw->pass = w->legaliser->revises ? w->revisions : w->definitions;
    rw->rule = "unused";
    if (node->use_count == 0 && !tn_node_has_effects(node))
        return tn_delete_node(rw, node, NULL);

    const char *reason = tn_strdup(w->arena, tn_error());
    rw->requests.count = 0;
    if (depth < MOST_NESTED_DEFINITIONS && (is_misfit || w->legaliser->revises))
        TN_TRY(try_rules(w, w->revisions, node, &reason));
    if (depth < MOST_NESTED_DEFINITIONS && !node->removed)
        TN_TRY(try_rules(w, w->definitions, node, &reason));
    if (!node->removed && !tn_is_stopped(rw))
        TN_TRY_NODE(tn_fail(TN_UNSUPPORTED, "%s", reason), node);

    tn_requests asked = {TN_DUP(w->arena, tn_asked, rw->requests.at, rw->requests.count),
                         rw->requests.count};
    for (int i = asked.count - 1; i >= 0; i--)
        if (asked.at[i].request == TN_VISIT_NOW)
            TN_TRY_NODE(legalise_node(w, asked.at[i].node, depth + 1), node);
    return TN_OK;
}

static tn_status legalise_graph(const walk *w, tn_graph *graph)
{
    tn_nodes sorted;
    if (graph->is_deferred)
        return TN_OK;
    TN_TRY(tn_sort_nodes(w->arena, graph, &sorted));
    for (int i = 0; i < sorted.count; i++)
        TN_TRY(legalise_node(w, sorted.at[i], 0));
    return TN_OK;
}

/* The running pass itself, or another that counts its patches as that one's. */
static tn_status borrow_pass(const walk *w, const char *name, tn_pass **pass)
{
    tn_rewrite *rw = w->legaliser->rw;
    const tn_pass_spec *spec;
    TN_TRY(tn_find_pass_to_run(rw->registry, name, &spec));
    *pass = spec == rw->pass->spec ? rw->pass : tn_pass_new(w->arena, spec);
    (*pass)->record = rw->pass->record;
    return TN_OK;
}

/* The user asked for these patches, so they may grow the file. */
tn_status tn_legalise(const tn_legaliser *legaliser)
{
    tn_rewrite *rw = legaliser->rw;
    const tn_rewrite before = *rw;
    walk w = {legaliser, tn_arena_new(rw->arena)};
    TN_TRY(borrow_pass(&w, tn_opset_pass.name, &w.revisions));
    TN_TRY(borrow_pass(&w, tn_lower_pass.name, &w.definitions));
    rw->spare_bytes = rw->options.max_growth = INT64_MAX / 2;
    rw->options.time_passes = false;
    rw->defers_validity = rw->model->dialect->format == TN_ONNX;

    tn_status status = legalise_graph(&w, rw->model->graph);

    rw->options = before.options;
    rw->spare_bytes = before.spare_bytes;
    rw->defers_validity = false;
    rw->pass = before.pass;
    rw->rule = before.rule;
    tn_arena_free(w.arena);
    return status;
}
