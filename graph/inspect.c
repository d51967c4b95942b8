/* The public view of nodes and values. */
#include "graph/graph.h"

tn_node *tn_node_next(const tn_node *node)
{
    /* Most nodes lie in the order of the list, and a large graph is not in the cache. */
    const char *ahead = (const char *)node + 8 * sizeof *node;
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + offsetof(tn_node, outputs));
    return node->next;
}

const char *tn_node_name(const tn_node *node)
{
    return tn_node_label(node);
}

const char *tn_node_op(const tn_node *node)
{
    return node->op_name;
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

int tn_use_count(const tn_value *value)
{
    return value->use_count;
}
