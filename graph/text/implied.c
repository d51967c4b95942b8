/* What a node's line need not say: the reader fills it in, and the writer leaves it out. */
#include "graph/ports.h"
#include "graph/text/syntax.h"

const char *tn_operand_name(tn_arena *arena, const tn_node *user, int index)
{
    const char *stem = user->outputs.count ? tn_value_stem(user->outputs.at[0]) : user->name;
    return tn_format(arena, "%s/%d", *stem ? stem : user->op_name, index);
}

static const tn_tensor *tensor_of(const tn_node *node)
{
    const tn_attr *value = node->kind == TN_CONST ? tn_own_attr(node, "value") : NULL;
    return value && tn_attr_is(value, TN_ATTR_TENSOR, false) ? value->tensors[0] : NULL;
}

/* The dtype that the text gives a value without inference. */
static tn_dtype stated_dtype(const tn_value *value)
{
    const tn_node *node = value->node;
    if (!node->op || node->kind == TN_UNCONNECTED)
        return value->declared ? value->declared->dtype : TN_UNTYPED;
    tn_port port = tn_port_at(node, &node->op->outputs, value->index);
    if (port.arg && port.arg->type_var && !tn_has_attr(node, port.arg->type_var))
        return TN_UNTYPED;
    return tn_port_dtype(node, port, NULL);
}

static void describe_outputs(tn_node *node)
{
    for (int i = 0; i < node->outputs.count; i++) {
        tn_value *output = node->outputs.at[i];
        if (output->declared && (!node->op || node->kind == TN_UNCONNECTED))
            output->desc = *output->declared;
        output->desc.dtype = stated_dtype(output);
    }
    const tn_tensor *tensor = tensor_of(node);
    if (tensor)
        node->outputs.at[0]->desc =
            (tn_desc){tensor->dtype, .shape = tensor->shape, .constant = tensor};
    if (node->kind == TN_INPUT) {
        node->outputs.at[0]->desc.dtype = (tn_dtype)tn_find_attr(node, "dtype")->ints[0];
        node->outputs.at[0]->desc.shape = tn_find_attr(node, "shape")->shapes[0];
    }
}

tn_status tn_complete_node(tn_node *node)
{
    const tn_dialect *dialect = node->graph->model->dialect;
    if (dialect->types_are_attrs && tensor_of(node) && !tn_own_attr(node, "dtype"))
        tn_put_dtype(node, "dtype", tensor_of(node)->dtype);
    tn_imply_attrs(node);
    if (dialect->names_nodes)
        TN_TRY(tn_imply_outputs(node));
    TN_TRY(tn_check_node(node));
    describe_outputs(node);
    return TN_OK;
}

/* A loop's back edge is completed after its user. */
static bool input_has_dtype(const tn_node *node, int index, int64_t dtype)
{
    const tn_value *input = tn_input(node, index);
    return input && input->node->kind != TN_NEXT_ITERATION && dtype != TN_UNTYPED &&
           tn_without_ref(stated_dtype(input)) == dtype;
}

/* The reader shares the inputs out evenly among the lists whose lengths it is not told. */
static bool lists_are_even(const tn_node *node)
{
    int64_t total = 0, list_width = -1;
    for (int i = 0; i < node->op->inputs.count; i++) {
        const tn_arg *arg = &node->op->inputs.at[i];
        int width = tn_arg_width(node, arg);
        total += width;
        if (!arg->is_type_list && !arg->count_var)
            continue;
        if (list_width >= 0 && list_width != width)
            return false;
        list_width = width;
    }
    return total == node->inputs.count;
}

/* `arg` is the first argument that mentions the attribute, and starts at input `first`. */
static bool follows_from(const tn_node *node, const tn_arg *arg, int first, const tn_attr *attr)
{
    if (attr->kind == TN_ATTR_DTYPE && !attr->is_list)
        return tn_arg_width(node, arg) > 0 && input_has_dtype(node, first, attr->ints[0]);
    bool follows = (attr->kind == TN_ATTR_INT || attr->kind == TN_ATTR_DTYPE) &&
                   !tn_find_attr_def(node->op, attr->name)->has_default && lists_are_even(node);
    for (int i = 0; follows && attr->kind == TN_ATTR_DTYPE && i < attr->count; i++)
        follows = input_has_dtype(node, first + i, attr->ints[i]);
    return follows;
}

bool tn_attr_is_implied(const tn_node *node, const tn_attr *attr)
{
    if (!node->op || !node->graph->model->dialect->types_are_attrs)
        return false;
    if (tensor_of(node) && tn_streq(attr->name, "dtype"))
        return tn_attr_is(attr, TN_ATTR_DTYPE, false) && attr->ints[0] == tensor_of(node)->dtype;

    int64_t first = 0;
    for (int i = 0; i < node->op->inputs.count && first <= node->inputs.count; i++) {
        const tn_arg *arg = &node->op->inputs.at[i];
        if ((arg->type_var && tn_streq(arg->type_var, attr->name)) ||
            (arg->count_var && tn_streq(arg->count_var, attr->name)))
            return follows_from(node, arg, (int)first, attr);
        first += tn_arg_width(node, arg);
    }
    return false;
}
