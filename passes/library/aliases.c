#include "passes/library/aliases.h"

#include "graph/function.h"
#include "graph/params/state.h"
#include "graph/ports.h"

tn_aliases *tn_aliases_of(const tn_alias_table *table, const tn_value *value)
{
    tn_aliases *set = tn_map_get_bytes(&table->by_value, (const void *)&value, sizeof(tn_value *));
    for (; set && set->merged; set = set->merged)
        if (set->merged->merged)
            set->merged = set->merged->merged;
    return set;
}

static bool is_alias(const tn_value *value)
{
    return value && (value->desc.dtype == TN_RESOURCE || (value->desc.dtype & TN_REF));
}

static tn_aliases *set_for(tn_alias_table *table, const tn_value *value)
{
    if (!tn_aliases_of(table, value)) {
        const void *key = tn_memdup(table->arena, (const void *)&value, 1, sizeof(tn_value *));
        *tn_map_slot_bytes(table->arena, &table->by_value, key, sizeof(tn_value *)) =
            TN_NEW(table->arena, tn_aliases);
    }
    return tn_aliases_of(table, value);
}

static void obstruct(tn_alias_table *table, const tn_value *value, const tn_node *node)
{
    tn_aliases *set = is_alias(value) ? set_for(table, value) : NULL;
    if (set && (!set->obstacle || node->kind == TN_VARIABLE_ASSIGN))
        set->obstacle = node;
}

static void join(tn_alias_table *table, const tn_value *from, const tn_value *to)
{
    if (!from || !to)
        return;
    if (!from->desc.dtype)
        obstruct(table, to, from->node);
    if (!is_alias(from) || !is_alias(to))
        return;
    tn_aliases *a = set_for(table, from), *b = set_for(table, to);
    if (a == b)
        return;
    if (a->saved && b->saved &&
        tn_dtype_attr(a->saved, "dtype") != tn_dtype_attr(b->saved, "dtype"))
        obstruct(table, from, to->node);
    if (b->obstacle)
        obstruct(table, from, b->obstacle);
    a->saved = a->saved ? a->saved : b->saved;
    b->merged = a;
}

/* A loop's outputs go round again, so its operands, results and body all line up. */
static void join_body(tn_alias_table *table, const tn_node *owner, const tn_graph *body)
{
    int skipped = owner->inputs.count - body->inputs.count;
    for (int i = 0; i < body->inputs.count; i++)
        join(table, tn_input(owner, skipped + i), tn_graph_input(body, i));
    for (int i = 0; i < tn_graph_output_count(body); i++)
        join(table, tn_graph_output(body, i), tn_output(owner, i));
}

/* Whether handles only pass through, as ports whose dtype an attribute gives. */
static bool is_route(const tn_node *node)
{
    if (!node->op || tn_is_direct_call(node))
        return false;
    for (int i = 0; i < tn_node_body_count(node); i++)
        if (tn_node_body(node, i)->is_deferred)
            return false;
    return node->kind == TN_IDENTITY || tn_kind_family(node->kind) == TN_CONTROL;
}

static void join_route(tn_alias_table *table, const tn_node *node)
{
    int bodies = tn_node_body_count(node);
    for (int i = 0; i < bodies; i++)
        join_body(table, node, tn_node_body(node, i));
    for (int i = 0; i < node->inputs.count && (bodies == 0 || node->kind == TN_WHILE); i++)
        join(table, tn_input(node, i), tn_output(node, node->kind == TN_MERGE ? 0 : i));
    if (node->kind == TN_SWITCH)
        join(table, tn_input(node, 0), tn_output(node, 1));
}

static bool only_reads(const tn_node *node, int input)
{
    if (node->kind == TN_VARIABLE_READ || node->kind == TN_VARIABLE_QUERY)
        return true;
    const tn_arg *arg = node->op ? tn_port_at(node, &node->op->inputs, input).arg : NULL;
    return arg && !arg->is_ref && arg->dtype != TN_RESOURCE &&
           (tn_input(node, input)->desc.dtype & TN_REF);
}

static void note_variable(tn_alias_table *table, const tn_node *node, tn_map *by_name)
{
    const tn_value *handle = node->outputs.at[0];
    tn_node **namesake = (tn_node **)tn_map_slot(table->arena, by_name, tn_variable_name(node));
    if (tn_own_attr(node, TN_INITIAL_VALUE) && !tn_own_attr(node, TN_WRITTEN_ELSEWHERE))
        set_for(table, handle)->saved = node;
    else
        obstruct(table, handle, node);
    if (*namesake)
        join(table, (*namesake)->outputs.at[0], handle);
    *namesake = (tn_node *)node;
}

static bool touches_alias(const tn_node *node)
{
    bool touches = false;
    for (int i = 0; i < tn_max(node->inputs.count, node->outputs.count); i++)
        touches |= is_alias(tn_input(node, i)) || is_alias(tn_output(node, i));
    return touches;
}

static void note_graph(tn_alias_table *table, const tn_graph *graph, tn_map *by_name)
{
    TN_EACH_NODE (node, graph) {
        for (int i = 0; i < tn_node_body_count(node); i++)
            note_graph(table, tn_node_body(node, i), by_name);
        if (!touches_alias(node))
            continue;
        TN_PUSH(table->arena, table->nodes, node);
        if (node->kind == TN_VARIABLE) {
            note_variable(table, node, by_name);
        } else if (is_route(node)) {
            join_route(table, node);
        } else if (node->kind != TN_INPUT || !graph->owner) {
            for (int i = 0; i < node->inputs.count; i++)
                if (is_alias(tn_input(node, i)) && !only_reads(node, i))
                    obstruct(table, tn_input(node, i), node);
            for (int i = 0; i < node->outputs.count; i++)
                obstruct(table, node->outputs.at[i], node);
        }
    }
}

tn_alias_table tn_find_aliases(tn_arena *arena, tn_graph *graph)
{
    tn_alias_table table = {arena};
    note_graph(&table, graph, &(tn_map){0});
    for (int i = 0; i < tn_graph_output_count(graph); i++) {
        const tn_value *output = tn_graph_output(graph, i);
        if (output->desc.dtype == TN_RESOURCE)
            obstruct(&table, output, graph->result);
    }
    return table;
}
