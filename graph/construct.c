/* The public way to build a graph: node by node, from descriptions. */
#include "graph/dialect.h"
#include "graph/ports.h"

static tn_status describe(tn_arena *arena, const tn_description *given, tn_desc *desc)
{
    if (given->rank > TN_MAX_RANK)
        return tn_fail(TN_INVALID, "the rank %d is over the limit of %d", given->rank, TN_MAX_RANK);
    if (tn_without_ref(given->dtype) >= TN_DTYPE_COUNT)
        return tn_fail(TN_INVALID, "%u is not a dtype", given->dtype);
    for (int i = 0; i < given->rank; i++)
        if (given->dims[i] < TN_UNKNOWN_RANK)
            return tn_fail(TN_INVALID, "%" PRId64 " is not a dim", given->dims[i]);
    *desc = (tn_desc){given->dtype, given->layout,
                      tn_shape_from_sizes(arena, given->rank, given->dims)};
    return TN_OK;
}

static tn_status declare(tn_value *value, const tn_description *given)
{
    TN_TRY(describe(tn_arena_of(value->node), given, &value->desc));
    value->declared = TN_DUP(tn_arena_of(value->node), tn_desc, &value->desc, 1);
    return TN_OK;
}

tn_status tn_put_attrs(tn_node *node, const char *text)
{
    tn_attr_defs defs = {0};
    TN_TRY_AT(tn_parse_attr_defs(tn_arena_of(node), text, &defs), "attributes");
    for (int i = 0; i < defs.count; i++) {
        if (!defs.at[i].has_default)
            return tn_fail(TN_INVALID, "the attribute '%s' has no value", defs.at[i].value.name);
        tn_put_attr(node, defs.at[i].value);
    }
    return TN_OK;
}

static tn_status add_outputs(tn_node *node, const tn_node_spec *spec)
{
    bool names_nodes = node->graph->model->dialect->names_nodes;
    for (int i = 0; i < tn_max(spec->output_count, names_nodes ? 0 : 1); i++) {
        tn_value *output = tn_node_push_output(node, i ? tn_port_name(node, i) : node->name);
        if (spec->outputs && i < spec->output_count)
            TN_TRY(declare(output, &spec->outputs[i]));
    }
    TN_TRY(tn_imply_outputs(node));
    for (int i = 0; node->op && i < node->outputs.count; i++)
        if (!node->outputs.at[i]->declared) /* So that its consumers can imply their attributes. */
            node->outputs.at[i]->desc.dtype =
                tn_port_dtype(node, tn_port_at(node, &node->op->outputs, i), NULL);
    return TN_OK;
}

static tn_status fill_node(tn_node *node, const tn_node_spec *spec)
{
    TN_TRY(tn_put_attrs(node, spec->attrs));
    for (int i = 0; i < spec->input_count; i++) {
        tn_node *stub = tn_node_new(node->graph, "", "unconnected", TN_STRUCTURE_DOMAIN);
        tn_node_push_input(node, tn_node_push_output(stub, ""));
        stub->outputs.at[0]->name = "";
        if (spec->inputs)
            TN_TRY(declare(stub->outputs.at[0], &spec->inputs[i]));
    }
    tn_imply_attrs(node);
    TN_TRY(add_outputs(node, spec));
    TN_TRY(tn_check_node(node));
    return tn_claim_names(node);
}

static const char *kept(const tn_graph *graph, const char *text)
{
    return tn_strdup(graph->model->arena, text ? text : "");
}

static tn_status add_node(tn_graph *graph, const tn_node_spec *spec, tn_node **added)
{
    if (!spec->name || !spec->op || spec->output_count > TN_MAX_OUTPUTS)
        return tn_fail(TN_INVALID, "a node needs a name, an op and at most %d outputs",
                       TN_MAX_OUTPUTS);
    const char *domain = kept(graph, spec->domain);
    if (*domain && !tn_model_opset(graph->model, domain))
        TN_TRY(tn_model_import(graph->model, domain, 1));
    tn_node *node = tn_node_new(graph, kept(graph, spec->name), kept(graph, spec->op), domain);
    node->device = kept(graph, spec->device);

    tn_status status = fill_node(node, spec);
    while (status != TN_OK && !node->removed)
        tn_node_remove(graph->last);
    TN_TRY_NODE(status, node);
    *added = node;
    return TN_OK;
}

tn_status tn_graph_add_node(tn_graph *graph, const tn_node_spec *spec, tn_node **node)
{
    TN_GUARDED(add_node(graph, spec, node));
}

static tn_status connect(tn_node *node, int index, tn_value *value)
{
    if (index < 0 || index >= node->inputs.count)
        return tn_fail(TN_INVALID, "node '%s' has no input %d", tn_node_label(node), index);
    if (value && value->node->graph != node->graph)
        return tn_fail(TN_INVALID, "'%s' belongs to another graph", value->name);

    tn_node *stub = tn_producer(node, index, TN_UNCONNECTED);
    tn_use_set(node->inputs.at[index], value);
    if (stub)
        tn_node_remove(stub);
    tn_imply_attrs(node);
    node->checked = node->inferred = false;
    return TN_OK;
}

tn_status tn_node_connect(tn_node *node, int index, tn_value *value)
{
    TN_GUARDED(connect(node, index, value));
}

static tn_status add_control(tn_node *node, tn_node *before)
{
    if (!node->graph->model->dialect->has_control_edges || node->graph != before->graph)
        return tn_fail(TN_INVALID, "a control edge joins two nodes of one GraphDef");
    tn_node_push_control(node, before);
    return TN_OK;
}

tn_status tn_node_add_control(tn_node *node, tn_node *before)
{
    TN_GUARDED(add_control(node, before));
}

static tn_status add_input(tn_graph *graph, const char *name, const tn_description *given,
                           tn_value **value)
{
    tn_desc desc;
    TN_TRY_AT(describe(graph->model->arena, given, &desc), "input '%s'", name);
    TN_TRY(tn_add_input(graph, kept(graph, name), desc.dtype, desc.shape, value));
    return declare(*value, given);
}

tn_status tn_graph_add_input(tn_graph *graph, const char *name, const tn_description *description,
                             tn_value **value)
{
    TN_GUARDED(add_input(graph, name, description, value));
}

tn_status tn_graph_add_constant(tn_graph *graph, const char *name, const tn_tensor *tensor,
                                tn_value **value)
{
    TN_GUARDED(
        tn_add_const(graph, kept(graph, name), tn_tensor_copy(graph->model->arena, tensor), value));
}

static tn_status add_output(tn_graph *graph, tn_value *value)
{
    if (!value || value->node->graph != graph)
        return tn_fail(TN_INVALID, "an output must be a value of the same graph");
    tn_graph_push_output(graph, value,
                         (tn_outlet){value->index ? value->name : tn_value_stem(value)});
    return TN_OK;
}

tn_status tn_graph_add_output(tn_graph *graph, tn_value *value)
{
    TN_GUARDED(add_output(graph, value));
}
