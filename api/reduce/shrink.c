/* The order in which a failing case is made smaller, and the test of each candidate. */
#include "api/reduce/shrink.h"

static const char *label_of(tn_violation violation)
{
    return violation.node ? tn_node_label(violation.node) : "";
}

/* In an opset that is newer than tenon, no fault is known. */
static int find_violations(tn_shrinker *s, tn_model *model, const tn_violation **found)
{
    int count = 0;
    tn_status status = tn_model_check(model, found, &count);
    if (status == TN_UNSUPPORTED)
        status = tn_model_infer(model);
    if (status == TN_NO_MEMORY || status == TN_INTERRUPTED)
        s->status = status;
    return count;
}

bool tn_is_valid_candidate(tn_shrinker *s, tn_model *model)
{
    const tn_violation *found;
    for (int i = s->status == TN_OK ? find_violations(s, model, &found) : 0; i-- > 0;)
        if (!tn_map_get(&s->excused, label_of(found[i])))
            return false;
    return s->status == TN_OK;
}

void tn_start_shrinking(tn_shrinker *s, tn_model *model)
{
    const tn_violation *found;
    s->best = tn_copy_candidate((tn_candidate){model});
    s->best.model->omits_unused_functions = true;
    (void)tn_model_infer(s->best.model); /* It settles how far the file's word is trusted. */
    for (int i = find_violations(s, s->best.model, &found) - 1; i >= 0; i--)
        *tn_map_slot(s->arena, &s->excused, label_of(found[i])) = s;
}

bool tn_try_candidate(tn_shrinker *s, tn_candidate candidate)
{
    bool fails = false;
    if (tn_is_valid_candidate(s, candidate.model)) {
        if (s->run)
            tn_draw_missing_feeds(s->run, &candidate);
        s->status = s->test(s->context, &candidate, &fails);
    }
    fails &= s->status == TN_OK;
    tn_model_release(fails ? s->best.model : candidate.model);
    if (fails)
        s->best = candidate;
    return fails;
}

/* y = f(x) -> x. The first operand that is no constant serves, if it has the dtype. */
static int bypass_for(const tn_node *node)
{
    const tn_value *value = tn_output(node, 0);
    if (!value || node->kind == TN_INPUT || (value->output_count > 0 && !node->graph->owner))
        return -1;
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) && !tn_input(node, i)->desc.constant &&
            tn_input(node, i)->desc.dtype == value->desc.dtype)
            return i;
    return -1;
}

/* A body keeps its arguments, and a model its inputs, which have feeds. */
static bool remove_unneeded(tn_graph *graph)
{
    int before = graph->node_count;
    const bool *needed = tn_mark_needed(graph->model->arena, graph, &graph->result, 1);
    TN_EACH_NODE (node, graph) {
        const tn_use *use = node->kind == TN_CONST ? tn_output(node, 0)->uses : NULL;
        bool is_default = use && use->user->kind == TN_INPUT;
        if (!needed[node->id] && node->kind != TN_INPUT && node->kind != TN_CAPTURE && !is_default)
            tn_node_remove(node);
    }
    return graph->node_count < before;
}

/* A loop may no longer end without the node. */
static bool try_bypass(tn_shrinker *s, int index, int operand, bool must_run)
{
    tn_candidate candidate = tn_copy_candidate(s->best);
    tn_node *node = tn_all_nodes(candidate.model->arena, candidate.model->graph).at[index];
    tn_move_uses(tn_output(node, 0), tn_input(node, operand));
    if (remove_unneeded(node->graph) && (!must_run || (tn_is_valid_candidate(s, candidate.model) &&
                                                       tn_candidate_runs(s->run, candidate))))
        return tn_try_candidate(s, candidate);
    tn_model_release(candidate.model);
    return false;
}

/* For nodes that only join the ones that matter, and for those in bodies. Later ones come first,
 * since they may take a whole branch along. */
static bool bypass_nodes(tn_shrinker *s)
{
    bool is_smaller = false, must_run = s->run && tn_candidate_runs(s->run, s->best);
    tn_nodes nodes = tn_all_nodes(s->best.model->arena, s->best.model->graph);
    for (int i = nodes.count - 1; i >= 0 && s->status == TN_OK; i--) {
        int operand = bypass_for(nodes.at[i]), after = nodes.count - 1 - i;
        if (operand < 0 || !try_bypass(s, i, operand, must_run))
            continue;
        is_smaller = true;
        nodes = tn_all_nodes(s->best.model->arena, s->best.model->graph);
        i = (int)tn_min(i, nodes.count - after);
    }
    return is_smaller;
}

void tn_shrink(tn_shrinker *s, const tn_node *suspect)
{
    if (s->run) {
        int id = suspect ? suspect->id : -1; /* A copy keeps the ids. */
        tn_pin_sizes(s);
        TN_EACH_NODE (node, s->best.model->graph)
            suspect = node->id == id ? node : suspect;
    }
    do {
        tn_drop_nodes(s, suspect);
        suspect = NULL;
    } while (tn_hoist_a_body(s) || bypass_nodes(s));
    tn_shrink_sizes(s);
    if (!s->run)
        tn_draw_constants(s);
}
