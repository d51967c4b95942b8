/* From a GraphDef to the graph. */
#include "graph/ports.h"
#include "proto/tensorflow/graphdef.h"

/* Up to this producer, a Placeholder's empty shape is unknown rather than a scalar's. */
enum { LAST_WITHOUT_SCALAR_INPUTS = 21 };

static void read_legacy_shape(tn_node *node)
{
    static const tn_shape unknown = {TN_UNKNOWN_RANK};
    tn_attr *shape = tn_own_attr(node, "shape");
    if (tn_attr_is(shape, TN_ATTR_SHAPE, false) && shape->shapes[0].rank == 0)
        shape->shapes = &unknown;
}

static tn_status fill_node(tn_node *node, const TnTf__Node *message, const tn_node *bindings)
{
    tn_arena *arena = tn_arena_of(node);
    if (!*node->op_name)
        return tn_fail(TN_INVALID, "it has no op");
    TN_TRY(tn_check_attr_count(message->n_attr));
    node->attrs.at = TN_ARRAY(arena, tn_attr, message->n_attr);
    node->attrs.capacity = (int)message->n_attr;
    for (size_t i = 0; i < message->n_attr; i++) {
        tn_attr attr;
        TN_TRY(tn_tf_read_attr(arena, message->attr[i], &attr));
        if (tn_bind_attr(bindings, &attr))
            tn_put_attr(node, attr);
    }
    if (node->kind == TN_INPUT && node->graph->model->version <= LAST_WITHOUT_SCALAR_INPUTS &&
        tn_streq(node->op_name, "Placeholder"))
        read_legacy_shape(node);
    return tn_imply_outputs(node);
}

tn_status tn_tf_read_node(tn_graph *graph, const TnTf__Node *message, const tn_node *bindings,
                          tn_node **node)
{
    *node = tn_node_new(graph, tn_or_empty(message->name), tn_or_empty(message->op), "");
    (*node)->device = tn_or_empty(message->device);
    (*node)->origin = message;
    TN_TRY_NODE(fill_node(*node, message, bindings), *node);
    return tn_claim_names(*node);
}

tn_status tn_tf_demand_output(tn_node *node, int index, tn_value **value)
{
    if (!node->op)
        TN_TRY_AT(tn_extend_outputs(node, (int64_t)index + 1), "node '%s'", node->name);
    *value = tn_output(node, index);
    return *value ? TN_OK
                  : tn_fail(TN_INVALID, "it reads output %d of node '%s' (%s), which has only %d",
                            index, node->name, node->op_name, node->outputs.count);
}

static tn_status connect(tn_node *node, tn_node *source, int index, bool is_control)
{
    if (is_control) {
        tn_node_push_control(node, source);
        return TN_OK;
    }
    tn_value *value;
    TN_TRY(tn_tf_demand_output(source, index, &value));
    tn_node_push_input(node, value);
    return TN_OK;
}

/* Goes on until an input is not in the graph; `missing` is then that one. */
static tn_status connect_inputs(tn_node *node, const char **missing)
{
    const TnTf__Node *origin = node->origin;
    *missing = NULL;
    for (size_t i = (size_t)tn_edge_count(node); i < origin->n_input && !*missing; i++) {
        int index;
        bool is_control = *origin->input[i] == '^';
        const char *name = origin->input[i] + is_control;
        tn_node *source = tn_lookup_node(node->graph, name, tn_split_port(name, &index));
        if (source)
            TN_TRY_NODE(connect(node, source, index, is_control), node);
        else
            *missing = origin->input[i];
    }
    return TN_OK;
}

/* As long as the file has producers first, a node is connected while they are still in the cache.
 */
static tn_status read_nodes(tn_graph *graph, TnTf__Node *const *messages, size_t count)
{
    enum { LOOKAHEAD = 4 };
    tn_node *node, *unfinished = NULL;
    const char *missing;
    graph->names.expected = (int)count;
    for (size_t i = 0; i < count; i++) {
        if (i + LOOKAHEAD < count)
            tn_map_prefetch(&graph->names, tn_or_empty(messages[i + LOOKAHEAD]->name));
        TN_TRY(tn_tf_read_node(graph, messages[i], NULL, &node));
        if (!unfinished) {
            TN_TRY(connect_inputs(node, &missing));
            unfinished = missing ? node : NULL;
        }
    }
    for (node = unfinished; node; node = node->next) {
        TN_TRY(connect_inputs(node, &missing));
        if (missing)
            TN_TRY_NODE(tn_fail(TN_INVALID, "its input '%s' is not in the graph", missing), node);
    }
    return TN_OK;
}

static tn_status finish_node(tn_node *node)
{
    const tn_attr *recorded = tn_own_attr(node, "_output_shapes");
    int count = recorded && recorded->kind == TN_ATTR_SHAPE ? recorded->count : 0;
    int least = count ? count : !node->done; /* What is only waited for may have no result. */
    if (!node->op && least)
        TN_TRY(tn_tf_demand_output(node, least - 1, &(tn_value *){NULL}));

    for (int i = 0; i < count && i < node->outputs.count && !node->outputs.at[i]->is_misplaced;
         i++) {
        tn_desc declared = {.shape = recorded->shapes[i]};
        node->outputs.at[i]->declared = TN_DUP(tn_arena_of(node), tn_desc, &declared, 1);
    }
    return tn_check_node(node);
}

tn_status tn_tf_finish_nodes(tn_graph *graph)
{
    TN_EACH_NODE (node, graph)
        TN_TRY_NODE(finish_node(node), node);
    return tn_check_acyclic(graph);
}

tn_status tn_tf_read_graph(tn_model *model, const TnTf__Graph *message)
{
    tn_graph *graph = model->graph;
    model->origin = message;
    model->version = message->versions ? message->versions->producer : 0;
    TN_TRY(tn_tf_read_library(model, message->library));
    TN_TRY(read_nodes(graph, message->node, message->n_node));
    return tn_tf_finish_nodes(graph);
}

void tn_tf_declare_sinks(tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        if (tn_node_use_count(node) > 0)
            continue;
        if (node->outputs.count == 0)
            tn_node_push_control(graph->result, node);
        for (int i = 0; i < node->outputs.count; i++) {
            tn_value *value = node->outputs.at[i];
            tn_graph_push_output(graph, value, (tn_outlet){i ? value->name : node->name});
        }
    }
}
