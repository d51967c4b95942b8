#include "verify/fingerprint.h"

enum { MOST_HASHED = 4096 }; /* Elements of a constant. */

static bool add_item(uint64_t *hash, const tn_attr *attr, int index)
{
    if (attr->kind == TN_ATTR_STRING) {
        *hash = tn_hash(*hash, attr->strings[index].data, attr->strings[index].size);
    } else if (attr->kind == TN_ATTR_SHAPE) {
        tn_shape shape = attr->shapes[index];
        *hash = tn_hash(*hash + (uint64_t)shape.rank, shape.dims,
                        (size_t)tn_max(shape.rank, 0) * sizeof(tn_dim));
    } else if (attr->kind == TN_ATTR_TENSOR && attr->tensors[index]->count <= MOST_HASHED) {
        *hash = tn_mix(*hash + tn_tensor_hash(attr->tensors[index]));
        *hash = tn_mix(*hash + tn_tensor_whole_hash(attr->tensors[index]));
    } else {
        return false;
    }
    return true;
}

static bool add_attr(uint64_t *hash, const tn_attr *attr)
{
    bool are_numbers = attr->kind == TN_ATTR_INT || attr->kind == TN_ATTR_FLOAT ||
                       attr->kind == TN_ATTR_BOOL || attr->kind == TN_ATTR_DTYPE;
    *hash =
        tn_hash(tn_mix(*hash + attr->kind) + (uint64_t)attr->count, attr->name, strlen(attr->name));
    if (are_numbers)
        *hash = tn_hash(*hash, attr->items, (size_t)attr->count * tn_attr_item_size(attr->kind));
    for (int i = 0; i < attr->count && !are_numbers; i++)
        if (!add_item(hash, attr, i))
            return false;
    return true;
}

static bool add_node(uint64_t *hash, const tn_node *node)
{
    *hash = tn_mix(*hash + (uintptr_t)node->op);
    *hash = tn_mix(*hash + (uint64_t)tn_model_opset(node->graph->model, node->domain));
    for (int i = 0; i < node->inputs.count; i++)
        *hash = tn_mix(*hash + (tn_input(node, i) ? 2 + (uint64_t)tn_input(node, i)->id : 1));
    for (int i = 0; i < node->outputs.count; i++)
        *hash = tn_mix(*hash - 1 - (*node->outputs.at[i]->name != 0));
    for (int i = 0; i < node->attrs.count; i++)
        if (!add_attr(hash, &node->attrs.at[i]))
            return false;
    return node->op && node->kind != TN_CALL;
}

static bool add_graph(uint64_t *hash, const tn_graph *graph)
{
    TN_EACH_NODE (node, graph)
        if (!add_node(hash, node))
            return false;
    return add_node(hash, graph->result);
}

uint64_t tn_fingerprint_of(const tn_site_window *window)
{
    uint64_t hash = window->after->assumes_finite;
    return add_graph(&hash, window->before->graph) && add_graph(&hash, window->after->graph) ? hash
                                                                                             : 0;
}

static uint64_t add_pattern(uint64_t hash, const tn_graph *graph)
{
    TN_EACH_NODE (node, graph) {
        const tn_desc *desc = node->outputs.count ? &node->outputs.at[0]->desc : &(tn_desc){0};
        bool is_source = node->kind == TN_CONST || node->kind == TN_INPUT;
        hash = tn_hash(hash + desc->dtype, node->op_name, strlen(node->op_name));
        int64_t most_read = tn_dtype_in(desc->dtype, TN_FLOATS) ? 1 : 2 * TN_MAX_RANK;
        hash += desc->constant && desc->constant->count <= most_read
                    ? tn_tensor_hash(desc->constant)
                    : (uint64_t)desc->shape.rank;
        for (int i = 0; node->kind == TN_INPUT && i < desc->shape.rank; i++)
            hash = tn_mix(hash + tn_dim_is_number(desc->shape.dims[i]));
        for (int i = 0; i < node->inputs.count; i++)
            hash = tn_mix(hash + (tn_input(node, i) ? (uint64_t)tn_input(node, i)->id : 0));
        for (const tn_attr *a = node->attrs.at;
             a < node->attrs.at + node->attrs.count && !is_source; a++)
            hash = tn_mix(hash + (tn_streq(a->name, "group") ? 0 : tn_attr_hash(a)));
    }
    return hash;
}

uint64_t tn_pattern_of(const tn_site_window *window, bool is_proved)
{
    return add_pattern(add_pattern(is_proved, window->before->graph), window->after->graph);
}
