/* Copies of nodes and graphs. They share strings, tensors and symbols with the originals. */
#include "graph/graph.h"

static tn_attr copy_bodies(tn_node *owner, tn_attr attr)
{
    tn_graph **bodies = TN_ARRAY(tn_arena_of(owner), tn_graph *, attr.count);
    for (int i = 0; i < attr.count; i++) {
        bodies[i] = tn_graph_new(owner->graph->model, owner);
        tn_graph_copy(bodies[i], attr.graphs[i]);
    }
    attr.graphs = bodies;
    return attr;
}

tn_node *tn_node_copy(tn_graph *graph, const tn_node *node, const char *name)
{
    tn_node *copy = tn_node_new(graph, name, node->op_name, node->domain);
    if (!node->op)
        tn_node_make_opaque(copy);
    if (node->op != copy->op) { /* The name may not say which function, or which opset's row. */
        copy->op = node->op;
        tn_node_set_kind(copy, node->kind);
    }
    copy->device = node->device;
    copy->origin = node->origin;
    copy->states_shape = node->states_shape;
    copy->may_ask_again = node->may_ask_again;
    for (int i = 0; i < node->attrs.count; i++) {
        tn_attr attr = node->attrs.at[i];
        attr = attr.kind == TN_ATTR_GRAPH ? copy_bodies(copy, attr) : attr;
        TN_PUSH(tn_arena_of(copy), copy->attrs, attr);
    }
    return copy;
}

static tn_value *counterpart(tn_node *const *copies, const tn_value *value)
{
    return value ? copies[value->node->id]->outputs.at[value->index] : NULL;
}

static void copy_edges(tn_node *const *copies, const tn_node *node)
{
    tn_node *copy = copies[node->id];
    for (int i = 0; i < node->inputs.count; i++)
        tn_node_push_input(copy, counterpart(copies, node->inputs.at[i]->value));
    for (int i = 0; i < node->captures.count; i++)
        tn_node_push_capture(copy, counterpart(copies, node->captures.at[i]->value));
    for (int i = 0; i < node->controls.count; i++)
        tn_node_push_control(copy, copies[node->controls.at[i]->value->node->id]);
}

void tn_graph_copy(tn_graph *copy, const tn_graph *graph)
{
    tn_arena *scratch = tn_arena_new(copy->model->arena);
    tn_node **copies = TN_ARRAY(scratch, tn_node *, graph->node_ids);
    copy->name = graph->name;
    copy->origin = graph->origin;
    TN_EACH_NODE (node, graph) {
        copies[node->id] = tn_node_copy(copy, node, node->name);
        for (int i = 0; i < node->outputs.count; i++) {
            const tn_value *value = node->outputs.at[i];
            tn_value *twin = tn_node_push_output(copies[node->id], value->name);
            twin->declared = value->declared;
            twin->origin = value->origin;
            twin->port = value->port;
            twin->is_misplaced = value->is_misplaced;
            twin->is_optional = value->is_optional;
        }
        (void)tn_claim_names(copies[node->id]); /* They were distinct in the original. */
    }

    copies[graph->result->id] = copy->result;
    TN_EACH_NODE (node, graph)
        copy_edges(copies, node);
    copy_edges(copies, graph->result);
    for (int i = 0; i < graph->inputs.count; i++)
        copy->inputs.at[i] = copies[graph->inputs.at[i]->id];
    for (int i = 0; i < graph->outlets.count; i++)
        TN_PUSH(copy->model->arena, copy->outlets, graph->outlets.at[i]);
    copy->function = graph->function;
    copy->callee = graph->callee;
    copy->is_deferred = graph->is_deferred;
    copy->is_edited = graph->is_edited;
    tn_arena_free(scratch);
}
