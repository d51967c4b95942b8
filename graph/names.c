/* Names. A GraphDef names its nodes, and a value is `node:index`; ONNX names its values. */
#include "graph/graph.h"

#include <ctype.h>
#include <stdlib.h>

#include "graph/dialect.h"
#include "graph/inputs.h"

static bool names_nodes(const tn_graph *graph)
{
    return graph->model->dialect->names_nodes;
}

static void **slot_for(tn_graph *graph, const char *name)
{
    return tn_map_slot(graph->model->arena, &graph->names, name);
}

const char *tn_port_name(const tn_node *node, int index)
{
    if (index > 9)
        return tn_format(tn_arena_of(node), "%s:%d", node->name, index);
    size_t size = strlen(node->name); /* The common case, without printf. */
    char *name = tn_alloc(tn_arena_of(node), size + sizeof ":0", 1);
    memcpy(stpcpy(name, node->name), (char[]){':', (char)('0' + index)}, 2);
    return name;
}

size_t tn_split_port(const char *name, int *index)
{
    const char *colon = strrchr(name, ':');
    char *end = NULL;
    long number = colon && isdigit((unsigned char)colon[1]) ? strtol(colon + 1, &end, 10) : 0;
    bool has_port = end && !*end;
    *index = has_port ? (int)tn_min(number, INT32_MAX) : 0;
    return has_port ? (size_t)(colon - name) : strlen(name);
}

const char *tn_value_stem(const tn_value *value)
{
    return names_nodes(value->node->graph) ? value->node->name : value->name;
}

/* An entry of the table stays when its node goes or is renamed. */
static bool node_is_called(const tn_node *node, const char *name, size_t size)
{
    return node && !node->removed && strncmp(node->name, name, size) == 0 && !node->name[size];
}

static bool value_is_called(const tn_value *value, const char *name)
{
    return value && !value->node->removed && tn_streq(value->name, name);
}

tn_node *tn_lookup_node(const tn_graph *graph, const char *name, size_t size)
{
    tn_node *node = names_nodes(graph) ? tn_map_get_bytes(&graph->names, name, size) : NULL;
    return node_is_called(node, name, size) ? node : NULL;
}

static tn_value *input_cut_at(const tn_graph *graph, const char *name, size_t size, int index)
{
    char own[1024];
    int length = snprintf(own, sizeof own, "%.*s" TN_CUT_OUTPUT "%d", (int)size, name, index);
    const tn_node *input =
        (size_t)length < sizeof own ? tn_lookup_node(graph, own, (size_t)length) : NULL;
    return input && input->kind == TN_INPUT ? tn_output(input, 0) : NULL;
}

tn_value *tn_lookup_value(const tn_graph *graph, const char *name)
{
    if (names_nodes(graph)) {
        int index;
        size_t size = tn_split_port(name, &index);
        const tn_node *node = tn_lookup_node(graph, name, size);
        tn_value *value = node ? tn_output(node, index) : NULL,
                 *input = value && value->uses ? NULL : input_cut_at(graph, name, size, index);
        return input ? input : value;
    }
    tn_value *value = tn_map_get(&graph->names, name);
    return value_is_called(value, name) ? value : NULL;
}

tn_status tn_graph_find_value(const tn_graph *graph, const char *name, tn_value **value)
{
    *value = tn_lookup_value(graph, name);
    if (*value)
        return TN_OK;

    int index;
    const tn_node *named = tn_lookup_node(graph, name, tn_split_port(name, &index));
    if (named)
        return tn_fail(TN_NOT_FOUND, "node '%s' (%s) has no output %d", named->name, named->op_name,
                       index);
    tn_suggestions suggestions = {name};
    TN_EACH_NODE (node, graph)
        for (int i = 0; i < node->outputs.count; i++)
            tn_suggest(&suggestions,
                       i == 0 ? tn_value_stem(node->outputs.at[i]) : node->outputs.at[i]->name);
    return tn_fail_unknown("tensor", &suggestions);
}

tn_status tn_claim_names(tn_node *node)
{
    tn_graph *graph = node->graph;
    if (names_nodes(graph)) {
        if (!*node->name)
            return tn_fail(TN_INVALID, "a %s node has no name", node->op_name);
        void **slot = slot_for(graph, node->name);
        if (node_is_called(*slot, node->name, strlen(node->name)))
            return tn_fail(TN_INVALID, "two nodes are called '%s'", node->name);
        *slot = node;
        return TN_OK;
    }
    for (int i = 0; i < node->outputs.count; i++) {
        tn_value *value = node->outputs.at[i];
        if (!*value->name)
            continue;
        void **slot = slot_for(graph, value->name);
        if (value_is_called(*slot, value->name))
            return tn_fail(TN_INVALID, "two tensors are called '%s'", value->name);
        *slot = value;
    }
    return TN_OK;
}

const char *tn_unused_name(tn_graph *graph, const char *stem)
{
    /* Numbering from the graph's size avoids a long search when many share a stem. */
    const char *name = stem;
    for (int number = 1; tn_map_get(&graph->names, name);
         number += number < 8 ? 1 : graph->node_ids)
        name = tn_format(graph->model->arena, "%s_%d", stem, number);
    return name;
}

void tn_rename_value(tn_value *value, const char *stem)
{
    tn_node *node = value->node;
    if (!names_nodes(node->graph)) {
        value->name = stem;
        *slot_for(node->graph, stem) = value;
        return;
    }
    node->name = stem;
    for (int i = 0; i < node->outputs.count; i++)
        node->outputs.at[i]->name = tn_port_name(node, i);
    *slot_for(node->graph, stem) = node;
}

void tn_take_name(tn_value *value, const tn_value *old)
{
    tn_rename_value(value, tn_value_stem(old));
    value->origin = old->origin;
}

void tn_swap_names(tn_value *a, tn_value *b)
{
    const char *stem = tn_value_stem(a);
    tn_rename_value(a, tn_value_stem(b));
    tn_rename_value(b, stem);
}
