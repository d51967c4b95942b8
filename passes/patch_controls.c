/* What a replacement must wait for, so that it runs just when the original did. */
#include "passes/patch.h"

static bool reads(const tn_node *node, const tn_value *value)
{
    for (int i = 0; i < tn_edge_count(node); i++)
        if (tn_edge(node, i)->value == value)
            return true;
    return false;
}

/* Whether `fresh` can be had only once `value` is. */
static bool awaits(const tn_patch *p, const tn_value *fresh, const tn_value *value)
{
    if (fresh->node == value->node)
        return fresh == value || fresh->node->kind != TN_SWITCH;
    if (!tn_is_made(p, fresh->node))
        return fresh->node->kind != TN_MERGE && reads(fresh->node, value);
    for (int i = 0; i < p->made->count; i++)
        if (reads(p->made->at[i], value))
            return true;
    return false;
}

/* Each of the root's outputs waited for all of its operands. */
static bool is_still_awaited(const tn_patch *p, const tn_value *value)
{
    for (int i = 0; i < p->root->outputs.count; i++)
        if (p->values[i] && !awaits(p, p->values[i], value))
            return false;
    return true;
}

bool tn_opens_branch(const tn_patch *p, const tn_node *node)
{
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_producer(node, i, TN_SWITCH) && !is_still_awaited(p, tn_input(node, i)))
            return true;
    return false;
}

static void add_anchor(tn_patch *p, tn_node *node)
{
    if (!node->is_anchor)
        TN_PUSH(p->arena, p->anchors, node);
    node->is_anchor = true;
}

/* Callers go on feeding a Placeholder whose shape was all that the graph read, and a runtime
 * refuses a feed for one that is gone. One that only a dead branch read does go. */
static bool is_orphaned_input(const tn_patch *p, const tn_node *node)
{
    bool is_orphaned =
        node->kind == TN_INPUT && !node->graph->owner && node->doomed_uses == node->use_count;
    for (int i = 0; is_orphaned && i < p->root->outputs.count; i++)
        is_orphaned = !p->values[i] || p->values[i]->node != node;
    return is_orphaned && !tn_node_has_effects(p->root) && tn_node_body_count(p->root) == 0;
}

/* A control edge is kept. So is a data edge that decides whether the node runs, or that makes
 * something with effects run: it becomes a control edge. */
static const char *find_anchors(tn_patch *p)
{
    for (int d = 0; d < p->doomed.count && p->rw->model->dialect->has_control_edges; d++) {
        for (int i = 0; i < tn_edge_count(p->doomed.at[d]); i++) {
            const tn_value *value = tn_edge(p->doomed.at[d], i)->value;
            tn_node *source = value ? value->node : NULL;
            bool matters = source && source->doomed_uses >= 0 &&
                           (value == source->done || source->guarded ||
                            tn_node_has_effects(source) || is_orphaned_input(p, source));
            if (!matters || is_still_awaited(p, value))
                continue;
            if (source->kind == TN_SWITCH && value != source->done)
                return "it would no longer depend on the branch that it is in";
            add_anchor(p, source);
        }
    }
    return NULL;
}

/* A constant inside a loop needs an edge to be in the loop's frame. */
static const char *anchor_new_sources(tn_patch *p)
{
    bool has_source = false;
    for (int i = 0; i < p->made->count; i++)
        has_source |= p->made->at[i]->inputs.count == 0;
    for (int i = 0; i < p->anchors.count; i++)
        has_source &= !p->anchors.at[i]->guarded;
    if (!has_source || !p->root->guarded)
        return NULL;
    for (int d = 0; d < p->doomed.count; d++) {
        for (int i = 0; i < tn_edge_count(p->doomed.at[d]); i++) {
            tn_node *source = tn_edge_source(p->doomed.at[d], i);
            if (source && source->doomed_uses >= 0 && source->guarded &&
                source->kind != TN_SWITCH) {
                add_anchor(p, source);
                return NULL;
            }
        }
    }
    return "a new constant could not be tied to the branch or loop";
}

tn_node *tn_heir_of(const tn_patch *p)
{
    tn_node *heir = NULL;
    for (int i = 0; i < p->root->outputs.count; i++) {
        if (p->values[i] && heir && heir != p->values[i]->node)
            return NULL;
        heir = p->values[i] ? p->values[i]->node : heir;
    }
    return heir;
}

const char *tn_plan_controls(tn_patch *p)
{
    const char *obstacle = find_anchors(p);
    obstacle = obstacle ? obstacle : anchor_new_sources(p);
    for (int i = 0; !obstacle && i < p->root->outputs.count && p->anchors.count > 0; i++)
        if (p->values[i] && !tn_is_made(p, p->values[i]->node))
            return "it carries control edges";
    if (!obstacle && tn_has_control_users(p->root) &&
        (!tn_heir_of(p) || tn_heir_of(p)->kind == TN_SWITCH))
        return "a control edge from it has no equivalent";
    return obstacle;
}

void tn_attach_anchors(const tn_patch *p, tn_node *node)
{
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) && tn_is_made(p, tn_input(node, i)->node))
            return; /* It waits through that one. */
    for (int i = 0; i < p->anchors.count; i++)
        tn_node_push_control(node, p->anchors.at[i]);
}
