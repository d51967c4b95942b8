/* A single node, from protobuf text. */
#include "graph/ports.h"
#include "proto/proto.h"
#include "proto/tensorflow/graphdef.h"
#include "proto/text.h"

static tn_value *unconnected_input(tn_node *node)
{
    tn_graph *graph = node->graph;
    const char *name = tn_format(tn_arena_of(node), "%s/input_%d", node->name, node->inputs.count);
    tn_node *source =
        tn_node_new(graph, tn_unused_name(graph, name), "unconnected", TN_STRUCTURE_DOMAIN);
    tn_node_move_before(source, node);
    (void)tn_claim_names(source); /* The name is unused. */
    return tn_node_push_output(source, "");
}

static tn_status connect_if_present(tn_node *node, const char *input)
{
    int index;
    const char *name = input + (*input == '^');
    tn_node *source = tn_lookup_node(node->graph, name, tn_split_port(name, &index));
    if (*input == '^') {
        if (source && source != node)
            tn_node_push_control(node, source);
        return TN_OK;
    }
    tn_value *value = NULL;
    if (source && source != node)
        TN_TRY(tn_tf_demand_output(source, index, &value));
    tn_node_push_input(node, value ? value : unconnected_input(node));
    return TN_OK;
}

static tn_status add_node(tn_graph *graph, const TnTf__Node *message, tn_node **node)
{
    TN_TRY(tn_tf_read_node(graph, message, NULL, node));
    for (size_t i = 0; i < message->n_input; i++)
        TN_TRY_NODE(connect_if_present(*node, message->input[i]), *node);
    if (!(*node)->op)
        tn_node_push_output(*node, "");
    return TN_OK;
}

tn_status tn_read_node_text(tn_graph *graph, const char *text, tn_node **node)
{
    *node = NULL;
    if (tn_model_format(graph->model) != TN_TENSORFLOW)
        return tn_fail(TN_INVALID, "a NodeDef needs a TensorFlow graph");
    tn_message *message;
    TN_TRY(tn_parse_message(graph->model->arena, &tn_tf__node__descriptor,
                            (tn_bytes){(const uint8_t *)text, strlen(text)}, &message));
    tn_status status = add_node(graph, (const TnTf__Node *)message, node);
    if (status != TN_OK) {
        tn_node_remove(*node);
        *node = NULL;
    }
    return status;
}
