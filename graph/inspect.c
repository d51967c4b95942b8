/* The public view of nodes and values. */
#include "graph/graph.h"

int64_t tn_model_version(const tn_model *model)
{
    return model->version;
}

const char *tn_model_producer(const tn_model *model)
{
    return model->producer ? model->producer : "";
}

tn_model *tn_graph_model(const tn_graph *graph)
{
    return graph->model;
}

tn_node *tn_node_next(const tn_node *node)
{
    /* Most nodes lie in the order of the list, and a large graph is not in the cache. */
    const char *ahead = (const char *)node + 8 * sizeof *node;
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + offsetof(tn_node, outputs));
    return node->next;
}

tn_graph *tn_node_graph(const tn_node *node)
{
    return node->graph;
}

tn_model *tn_node_model(const tn_node *node)
{
    return node->graph->model;
}

const char *tn_node_name(const tn_node *node)
{
    return tn_node_label(node);
}

const char *tn_node_op(const tn_node *node)
{
    return node->op_name;
}

const char *tn_node_domain(const tn_node *node)
{
    return tn_streq(node->domain, TN_STRUCTURE_DOMAIN) ? "" : tn_plain_domain(node->domain);
}

const char *tn_node_device(const tn_node *node)
{
    return node->device;
}

tn_kind tn_node_kind(const tn_node *node)
{
    return node->kind;
}

bool tn_is(const tn_node *node, tn_kind kind)
{
    return node && (node->kind == kind || tn_kind_family(node->kind) == kind);
}

bool tn_node_is_understood(const tn_node *node)
{
    return node->understood;
}

bool tn_node_is_conditional(const tn_node *node)
{
    return node->guarded;
}

bool tn_node_is_removed(const tn_node *node)
{
    return node->removed;
}

int tn_control_count(const tn_node *node)
{
    return node->controls.count;
}

tn_node *tn_control_input(const tn_node *node, int index)
{
    return index >= 0 && index < node->controls.count ? node->controls.at[index]->value->node
                                                      : NULL;
}

int tn_input_count(const tn_node *node)
{
    return node->inputs.count;
}

int tn_output_count(const tn_node *node)
{
    return node->outputs.count;
}

tn_value *tn_input(const tn_node *node, int index)
{
    return index >= 0 && index < node->inputs.count ? node->inputs.at[index]->value : NULL;
}

tn_value *tn_output(const tn_node *node, int index)
{
    return index >= 0 && index < node->outputs.count ? node->outputs.at[index] : NULL;
}

tn_value *const *tn_outputs(const tn_node *node)
{
    return node->outputs.at;
}

tn_node *tn_producer(const tn_node *node, int index, tn_kind kind)
{
    const tn_value *input = tn_input(node, index);
    return input && tn_is(input->node, kind) ? input->node : NULL;
}

int tn_node_body_count(const tn_node *node)
{
    int count = 0;
    for (int i = 0; node->may_have_bodies && i < node->attrs.count; i++)
        count += node->attrs.at[i].kind == TN_ATTR_GRAPH ? node->attrs.at[i].count : 0;
    return count;
}

tn_graph *tn_node_body(const tn_node *node, int index)
{
    for (int i = 0; i < node->attrs.count && index >= 0; i++) {
        const tn_attr *attr = &node->attrs.at[i];
        if (attr->kind == TN_ATTR_GRAPH && index < attr->count)
            return attr->graphs[index];
        index -= attr->kind == TN_ATTR_GRAPH ? attr->count : 0;
    }
    return NULL;
}

const char *tn_value_name(const tn_value *value)
{
    return value->name;
}

tn_node *tn_value_node(const tn_value *value)
{
    return value->node;
}

int tn_value_index(const tn_value *value)
{
    return value->index;
}

tn_dtype tn_value_dtype(const tn_value *value)
{
    return tn_without_ref(value->desc.dtype);
}

tn_shape tn_value_shape(const tn_value *value)
{
    return value->desc.shape;
}

tn_layout tn_value_layout(const tn_value *value)
{
    return value->desc.layout;
}

const tn_tensor *tn_value_constant(const tn_value *value)
{
    return value ? value->desc.constant : NULL;
}

const tn_dim *tn_value_elements(const tn_value *value)
{
    return value->desc.elements;
}

bool tn_value_is_output(const tn_value *value)
{
    return value->output_count > 0;
}

tn_use *tn_value_first_use(const tn_value *value)
{
    return value->uses;
}

tn_use *tn_use_next(const tn_use *use)
{
    return use->next;
}

tn_node *tn_use_node(const tn_use *use)
{
    return use->user;
}

int tn_use_index(const tn_use *use)
{
    for (int i = 0; i < use->user->inputs.count; i++)
        if (use->user->inputs.at[i] == use)
            return i;
    return -1;
}

int tn_use_count(const tn_value *value)
{
    return value->use_count;
}
