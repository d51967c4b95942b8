/* Turns names into edges, at a graph's end: a line may use what a later one makes. */
#include "graph/ports.h"
#include "graph/text/syntax.h"

typedef struct capture {
    const tn_node *owner;
    int index;
} capture;

void tn_capture_outer(tn_reader *r, tn_node *node, const char *name, const char *at)
{
    tn_scope *outer = r->scope->outer;
    tn_node *owner = r->scope->graph->owner;
    capture **known = (capture **)tn_map_slot(r->scratch, &outer->captured, name);
    if (!*known || (*known)->owner != owner) { /* The bodies of one node share a capture. */
        *known = TN_NEW(r->scratch, capture);
        **known = (capture){owner, owner->captures.count};
        tn_node_push_capture(owner, NULL);
        TN_PUSH(r->scratch, outer->references,
                (tn_reference){name, at, owner, TN_LAST(owner->captures)});
    }
    tn_put_int(node, "index", (*known)->index);
}

static tn_status name_operand(const tn_operand_node *operand)
{
    tn_node *node = operand->node;
    const char *name = *operand->name ? tn_unused_name(node->graph, operand->name) : "";
    if (node->graph->model->dialect->names_nodes)
        node->name = name;
    tn_value *value = tn_node_push_output(node, name);
    value->declared = operand->declared;
    tn_use_set(operand->use, value);
    if (*name)
        return tn_claim_names(node);
    value->name = "";
    return TN_OK;
}

static tn_status fail_unknown(tn_reader *r, const tn_reference *reference)
{
    tn_suggestions suggestions = {reference->name};
    TN_EACH_NODE (node, r->scope->graph) {
        if (r->model->dialect->names_nodes)
            tn_suggest(&suggestions, node->name);
        for (int i = 0; !r->model->dialect->names_nodes && i < node->outputs.count; i++)
            if (*node->outputs.at[i]->name)
                tn_suggest(&suggestions, node->outputs.at[i]->name);
    }
    (void)tn_fail_unknown(reference->use ? "tensor" : "node", &suggestions);
    return tn_scan_fail(tn_scanner_at(r, reference->at), "%s", tn_error());
}

/* A GraphDef node has the outputs that are used; its row, if it has one, is checked later. */
static tn_status link_to_node(tn_reader *r, const tn_reference *reference)
{
    int index = 0;
    size_t size = reference->use ? tn_split_port(reference->name, &index) : strlen(reference->name);
    tn_node *source = tn_lookup_node(r->scope->graph, reference->name, size);
    if (!source)
        return fail_unknown(r, reference);
    if (!reference->use) {
        tn_node_push_control(reference->user, source);
        return TN_OK;
    }
    if (tn_extend_outputs(source, (int64_t)index + 1) != TN_OK)
        return tn_scan_fail(tn_scanner_at(r, reference->at), "node '%s': %s", source->name,
                            tn_error());
    tn_use_set(reference->use, tn_output(source, index));
    return TN_OK;
}

/* A name that a body does not define is that of an outer value. */
static tn_status link_to_value(tn_reader *r, const tn_reference *reference)
{
    tn_graph *graph = r->scope->graph;
    tn_value *value = tn_lookup_value(graph, reference->name);
    if (!value && !r->scope->outer)
        return fail_unknown(r, reference);
    if (!value) {
        tn_node *node = tn_start_node(r, reference->at, "", "capture", TN_STRUCTURE_DOMAIN);
        if (node != graph->first)
            tn_node_move_before(node, graph->first);
        value = tn_node_push_output(node, reference->name);
        TN_TRY(tn_claim_names(node));
        tn_capture_outer(r, node, reference->name, reference->at);
    }
    tn_use_set(reference->use, value);
    return TN_OK;
}

static tn_status complete(tn_node *node)
{
    TN_TRY_NODE(tn_complete_node(node), node);
    return TN_OK;
}

static void output_what_is_unused(tn_graph *graph)
{
    bool names_nodes = graph->model->dialect->names_nodes;
    TN_EACH_NODE (node, graph) {
        if (tn_node_use_count(node) > 0)
            continue;
        if (names_nodes && !node->op && node->outputs.count == 0)
            tn_node_push_output(node, "");
        if (names_nodes && node->outputs.count == 0)
            tn_node_push_control(graph->result, node);
        for (int i = 0; i < node->outputs.count; i++) {
            tn_value *value = node->outputs.at[i];
            if (*value->name)
                tn_graph_push_output(graph, value,
                                     (tn_outlet){i ? value->name : tn_value_stem(value)});
        }
    }
}

tn_status tn_link_graph(tn_reader *r)
{
    tn_scope *scope = r->scope;
    for (int i = 0; i < scope->operands.count; i++)
        TN_TRY(name_operand(&scope->operands.at[i]));
    for (int i = 0; i < scope->references.count; i++)
        TN_TRY(r->model->dialect->names_nodes ? link_to_node(r, &scope->references.at[i])
                                              : link_to_value(r, &scope->references.at[i]));

    tn_nodes sorted;
    TN_TRY(tn_sort_nodes(r->scratch, scope->graph, &sorted));
    for (int i = 0; i < sorted.count; i++)
        if (complete(sorted.at[i]) != TN_OK)
            return tn_scan_fail(tn_scanner_at(r, scope->places.at[sorted.at[i]->id]), "%s",
                                tn_error());
    if (!scope->has_outputs)
        output_what_is_unused(scope->graph);
    return TN_OK;
}
