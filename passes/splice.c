#include "passes/splice.h"

/* The dtypes are stated, since inference may not know those of the values. */
static tn_node *pass_on(tn_splice *s, tn_value *const *values, tn_value *const *like, int count,
                        tn_nodes waits)
{
    tn_builder *b = &s->rw->builder;
    const char *op = count == 0 ? "NoOp" : count == 1 ? "Identity" : "IdentityN";
    tn_node *node = tn_build_start(b, op, "", values, count);
    if (count > 0 && s->rw->model->dialect->types_are_attrs) {
        int64_t *dtypes = TN_ARRAY(s->rw->model->arena, int64_t, count);
        for (int i = 0; i < count; i++)
            dtypes[i] = tn_value_dtype(like[i]);
        tn_put_attr(node, (tn_attr){"T", TN_ATTR_DTYPE, count > 1, count, {dtypes}});
    }
    for (int i = 0; i < waits.count; i++)
        tn_node_push_control(node, waits.at[i]);
    tn_build_end(b, node, count);
    if (b->status != TN_OK && s->rw->failure == TN_OK)
        s->rw->failure = b->status;
    while (node->outputs.count < count) /* So that a splice which has failed can still end. */
        tn_node_push_output(node, "");
    return node;
}

/* A control edge from a Switch does not tell its outputs apart. */
void tn_splice_await(tn_splice *s, tn_nodes *waits, tn_value *value)
{
    tn_node *source =
        value->node->kind == TN_SWITCH ? pass_on(s, &value, &value, 1, (tn_nodes){0}) : value->node;
    if (waits->count == 0 || TN_LAST(*waits) != source)
        TN_PUSH(s->rw->scratch, *waits, source);
}

void tn_splice_await_controls(tn_splice *s, tn_nodes *waits, const tn_node *node)
{
    for (int i = 0; i < node->controls.count; i++)
        TN_PUSH(s->rw->scratch, *waits, node->controls.at[i]->value->node);
}

tn_node *tn_splice_join(tn_splice *s, tn_nodes waits)
{
    return waits.count > 1 ? pass_on(s, NULL, NULL, 0, waits) : waits.count ? waits.at[0] : NULL;
}

void tn_splice_remove(tn_splice *s, tn_node *node)
{
    tn_node_remove(node);
    TN_PUSH(s->rw->scratch, s->removed, node);
}

bool tn_names_an_output(const tn_node *node)
{
    bool names = node->done && node->done->output_count > 0;
    for (int i = 0; i < node->outputs.count; i++)
        names |= node->outputs.at[i]->output_count > 0;
    return names && !node->graph->owner;
}

/* In a GraphDef a name goes with the whole node. */
static void replace_whole(tn_splice *s, tn_node *node, tn_value *const *values, tn_nodes waits)
{
    tn_node *heir = pass_on(s, values, node->outputs.at, node->outputs.count, waits);
    for (int i = 0; i < node->outputs.count; i++)
        tn_hand_over(s->rw, node->outputs.at[i], heir->outputs.at[i]);
    tn_hand_over(s->rw, tn_node_done(node), tn_node_done(heir));
    tn_take_name(heir->done, node->done);
}

static void replace_each(tn_splice *s, tn_node *node, tn_value *const *values, tn_nodes waits)
{
    bool is_awaited = node->done && node->done->uses;
    tn_nodes all = {TN_DUP(s->rw->scratch, tn_node *, waits.at, waits.count), waits.count,
                    waits.count};
    tn_node *before = tn_splice_join(s, waits);
    for (int i = 0; i < node->outputs.count; i++) {
        tn_value *old = node->outputs.at[i], *fresh = values[i];
        if (fresh && is_awaited)
            tn_splice_await(s, &all, fresh);
        if (!fresh || !old->uses)
            continue;
        bool keeps_name = old->output_count > 0 && !s->rw->model->dialect->names_nodes;
        bool reads_ref = fresh->desc.dtype & ~old->desc.dtype & TN_REF;
        if (before || keeps_name || reads_ref)
            fresh = tn_output(pass_on(s, &fresh, &old, 1, (tn_nodes){&before, before != NULL}), 0);
        tn_hand_over(s->rw, old, fresh);
        if (keeps_name)
            tn_take_name(fresh, old);
    }
    if (is_awaited)
        tn_hand_over(s->rw, node->done, tn_node_done(pass_on(s, NULL, NULL, 0, all)));
}

void tn_splice_replace(tn_splice *s, tn_node *node, tn_value *const *values, tn_nodes waits)
{
    s->rw->builder.like = node;
    if (s->rw->model->dialect->names_nodes && tn_names_an_output(node))
        replace_whole(s, node, values, waits);
    else
        replace_each(s, node, values, waits);
    tn_splice_remove(s, node);
}

static void remove_if_unused(tn_splice *s, tn_node *node)
{
    if (node && !node->removed && tn_node_use_count(node) == 0 && node->kind != TN_INPUT &&
        (node->kind == TN_SWITCH || !tn_node_has_effects(node)))
        tn_splice_remove(s, node);
}

tn_match tn_splice_end(tn_splice *s)
{
    tn_rewrite *rw = s->rw;
    tn_nodes made = rw->builder.made, added = {0}, removed = {0};
    rw->builder.made = (tn_nodes){0};
    for (int i = 0; i < made.count; i++)
        remove_if_unused(s, made.at[i]);
    for (int n = 0; n < s->removed.count; n++) {
        tn_node *node = s->removed.at[n];
        for (int i = 0; i < tn_edge_count(node); i++)
            remove_if_unused(s, tn_edge_source(node, i));
        if (made.count == 0 || node->id < made.at[0]->id)
            TN_PUSH(rw->scratch, removed, node);
    }
    for (int i = 0; i < made.count; i++)
        if (!made.at[i]->removed)
            TN_PUSH(rw->scratch, added, made.at[i]);
    for (int i = added.count - 1; i >= 0; i--)
        tn_ask(rw, added.at[i], TN_VISIT_NOW);

    if (s->adds_frames && rw->failure == TN_OK) /* A loop is inferred as a whole. */
        rw->failure = tn_infer_graph(rw->inference, s->root->graph);
    tn_record_patch(rw, s->root, removed, added);
    return TN_MATCHED;
}

tn_match tn_silence(tn_rewrite *rw, tn_node *node)
{
    if (tn_is_stopped(rw) || tn_node_use_count(node) == 0)
        return TN_NO_MATCH;
    if (node->done->output_count > 0)
        return tn_decline(rw, "it is an output of the graph");
    tn_splice s = {rw, node};
    tn_nodes waits = {0};
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_edge_source(node, i)->guarded || tn_node_has_effects(tn_edge_source(node, i)))
            tn_splice_await(&s, &waits, tn_input(node, i));
    tn_splice_await_controls(&s, &waits, node);
    tn_hand_over(rw, node->done, tn_node_done(pass_on(&s, NULL, NULL, 0, waits)));
    tn_splice_remove(&s, node);
    return tn_splice_end(&s);
}
