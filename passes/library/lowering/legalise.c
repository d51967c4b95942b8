/* The walk that rewrites nodes until none is left that must go. */
#include "passes/library/lowering/lowering.h"
#include "passes/manager.h"

enum { MOST_NESTED_DEFINITIONS = 32 };

typedef struct walk {
    const tn_legaliser *legaliser;
    tn_arena *arena;
    tn_pass *own, *revisions, *definitions, *widening;
} walk;

static tn_status legalise_node(const walk *w, tn_node *node, int depth);

/* Goes on with the nodes of the patch, if a rule makes one. Otherwise adds to `reason`. */
static tn_status try_rules(const walk *w, tn_pass *pass, tn_node *node, int depth,
                           const char **reason)
{
    tn_rewrite *rw = w->legaliser->rw;
    int64_t declines = pass->record->declines;
    if (node->removed || depth == MOST_NESTED_DEFINITIONS)
        return TN_OK;
    rw->requests.count = 0;
    TN_TRY(tn_visit(rw, &pass, 1, node));
    if (!node->removed && pass->record->declines > declines)
        *reason = tn_format(w->arena, "%s; %s", *reason, tn_error());

    tn_requests asked = {TN_DUP(w->arena, tn_asked, rw->requests.at, rw->requests.count),
                         rw->requests.count};
    for (int i = asked.count - 1; i >= 0; i--)
        if (asked.at[i].request == TN_VISIT_NOW)
            TN_TRY(legalise_node(w, asked.at[i].node, depth + 1));
    return TN_OK;
}

static tn_status rewrite(const walk *w, tn_node *node, int depth, bool may_stay_its_op)
{
    tn_rewrite *rw = w->legaliser->rw;
    const char *reason = tn_strdup(w->arena, tn_error());
    rw->pass = w->own;
    rw->rule = "unused";
    if (node->use_count == 0 && !tn_node_has_effects(node))
        return tn_delete_node(rw, node, NULL);
    TN_TRY(may_stay_its_op ? try_rules(w, w->revisions, node, depth, &reason) : TN_OK);
    TN_TRY(try_rules(w, w->definitions, node, depth, &reason));
    return node->removed || tn_is_stopped(rw) ? TN_OK : tn_fail(TN_UNSUPPORTED, "%s", reason);
}

/* The node is valid, so it may stay. */
static tn_status seek_kernel(const walk *w, tn_node *node, int depth)
{
    const char *reason = "";
    bool is_integer_relu =
        node->kind == TN_RELU && tn_dtype_in(tn_value_dtype(tn_input(node, 0)), TN_INTEGERS);
    TN_TRY(try_rules(w, w->widening, node, depth, &reason));
    return is_integer_relu ? try_rules(w, w->definitions, node, depth, &reason) : TN_OK;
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

/* A definition may make a runtime's own op, to have that spelled out in turn. */
static tn_status check_made(const tn_node *node)
{
    return tn_has_fixed_schema(node) ? tn_check_signature(node)
                                     : tn_fail(TN_UNSUPPORTED, "it is no op of the format");
}

/* `depth` counts the patches of this walk that led to the node. */
static tn_status legalise_node(const walk *w, tn_node *node, int depth)
{
    const tn_legaliser *l = w->legaliser;
    if (node->removed || tn_is_stopped(l->rw))
        return TN_OK;
    if (!node->inferred)
        TN_TRY(tn_infer_node(l->rw->inference, node, &(bool){false}));
    for (int i = 0; i < tn_node_body_count(node); i++)
        TN_TRY_NODE(legalise_graph(w, tn_node_body(node, i)), node);

    bool is_misfit = depth > 0 && check_made(node) != TN_OK;
    if (is_misfit || l->check(l, node) != TN_OK)
        TN_TRY_NODE(rewrite(w, node, depth, is_misfit || l->revises), node);
    else if (l->is_last && (depth > 0 || l->revises) && tn_check_kernel(node) != TN_OK)
        TN_TRY_NODE(seek_kernel(w, node, depth), node);
    return TN_OK;
}

/* Its patches count as those of the running pass. */
static tn_pass *borrow(const walk *w, const tn_pass_spec *spec)
{
    tn_pass *pass = spec == w->own->spec ? w->own : tn_pass_new(w->arena, spec);
    pass->record = w->own->record;
    return pass;
}

/* The user asked for these patches, so they may grow the file. */
tn_status tn_legalise(const tn_legaliser *legaliser)
{
    tn_rewrite *rw = legaliser->rw;
    const tn_rewrite before = *rw;
    const tn_pass_spec *definitions;
    TN_TRY(tn_find_built_in_pass(rw->registry, tn_lower_pass.name, &definitions));
    const tn_pass_spec widening = {tn_opset_pass.name,
                                   .rules = (const tn_rule[]){tn_opset_pass.rules[0], {0}}};
    walk w = {legaliser, tn_arena_new(rw->arena), rw->pass};
    w.revisions = borrow(&w, &tn_opset_pass);
    w.definitions = borrow(&w, definitions);
    w.widening = borrow(&w, &widening);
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
