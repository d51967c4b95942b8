/* The names under which values are written. Each graph chooses its names alone, and passes move
 * values between graphs, but in the file a body shares them with all that surrounds it. */
#include "proto/onnx/scope.h"

bool tn_is_structure(const tn_node *node, const char *op)
{
    return tn_streq(node->domain, TN_STRUCTURE_DOMAIN) && tn_streq(node->op_name, op);
}

/* Runtimes order nodes as they like, so only the owner's own results are sure to come later. */
static bool is_visible_outside(const tn_scope *scope, const char *name)
{
    for (; scope->outer; scope = scope->outer) {
        const tn_value *value = tn_lookup_value(scope->outer->graph, name);
        if ((value && value->node != scope->graph->owner) ||
            tn_map_get(&scope->outer->invented, name))
            return true;
    }
    return false;
}

const char *tn_scope_invent_name(tn_scope *scope, const char *stem)
{
    char *name;
    do
        name =
            tn_format(scope->serialiser->arena, "%s_%d", *stem ? stem : "value", ++scope->serial);
    while (tn_map_get(&scope->graph->names, name) || is_visible_outside(scope, name));
    *tn_map_slot(scope->serialiser->arena, &scope->invented, name) = name;
    return name;
}

/* An input's default goes by the input's name. */
static bool needs_name(const tn_value *value)
{
    TN_EACH_USE (use, value)
        if (use->user->kind != TN_INPUT)
            return true;
    return value->node->kind == TN_INPUT;
}

static tn_status name_capture(tn_scope *scope, const tn_node *node)
{
    const tn_node *owner = scope->graph->owner;
    int64_t index;
    TN_TRY(tn_get_int64(node, "index", &index));
    if (!scope->outer || index < 0 || index >= owner->captures.count)
        return tn_fail(TN_INVALID, "it captures nothing");
    scope->names[tn_output(node, 0)->id] =
        tn_scope_name(scope->outer, owner->captures.at[index]->value);
    return TN_OK;
}

/* A body's input may hide an outer value, unless the body reads that too. */
static bool must_be_renamed(const tn_scope *scope, const tn_value *value)
{
    if (!*value->name)
        return needs_name(value);
    if (!is_visible_outside(scope, value->name))
        return false;
    const tn_uses *captures = &scope->graph->owner->captures;
    bool may_hide = value->node->kind == TN_INPUT && value->node->origin;
    for (int i = 0; may_hide && i < captures->count; i++)
        may_hide = !tn_streq(tn_scope_name(scope->outer, captures->at[i]->value), value->name);
    return !may_hide;
}

tn_status tn_scope_name_values(tn_scope *scope)
{
    scope->names = TN_ARRAY(scope->serialiser->arena, const char *, scope->graph->value_ids);
    TN_EACH_NODE (node, scope->graph) {
        if (node->kind == TN_CAPTURE) {
            TN_TRY_NODE(name_capture(scope, node), node);
            continue;
        }
        for (int i = 0; i < node->outputs.count; i++) {
            const tn_value *value = node->outputs.at[i];
            bool unfit = must_be_renamed(scope, value);
            scope->names[value->id] =
                unfit ? tn_scope_invent_name(scope, value->name) : value->name;
        }
    }
    return TN_OK;
}
