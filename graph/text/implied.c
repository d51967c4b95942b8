/* What a node's line need not say: the reader fills it in, and the writer leaves it out. */
#include "graph/ports.h"
#include "graph/sparse.h"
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

static void describe_outputs(tn_node *node)
{
    for (int i = 0; i < node->outputs.count; i++) {
        tn_value *output = node->outputs.at[i];
        if (output->declared && (!node->op || node->kind == TN_UNCONNECTED))
            output->desc = *output->declared;
        output->desc.dtype = tn_stated_dtype(output);
    }
    const tn_tensor *tensor = tensor_of(node);
    if (tensor)
        node->outputs.at[0]->desc = tn_constant_desc(tensor);
    if (node->kind == TN_INPUT) {
        node->outputs.at[0]->desc.dtype = (tn_dtype)tn_find_attr(node, "dtype")->ints[0];
        node->outputs.at[0]->desc.shape = tn_find_attr(node, "shape")->shapes[0];
    }
}

/* A call whose function is written in place. */
static void adopt_body(tn_node *node, const tn_graph *body)
{
    tn_model *model = node->graph->model;
    node->op = tn_ops_find(model->ops, model->dialect->format, TN_STRUCTURE_DOMAIN, "call", 0);
    node->kind = TN_CALL;
    while (model->dialect->names_nodes && node->outputs.count < body->outlets.count)
        tn_node_push_output(node, "");
}

tn_status tn_complete_node(tn_node *node)
{
    const tn_attr *body = tn_own_attr(node, TN_BODY);
    if (tn_attr_is(body, TN_ATTR_GRAPH, false))
        adopt_body(node, body->graphs[0]);
    const tn_dialect *dialect = node->graph->model->dialect;
    if (dialect->types_are_attrs && tensor_of(node) && !tn_own_attr(node, "dtype"))
        tn_put_dtype(node, "dtype", tensor_of(node)->dtype);
    tn_imply_attrs(node);
    if (dialect->names_nodes)
        TN_TRY(tn_imply_outputs(node));
    bool passes_row = dialect->names_nodes && node->op && node->outputs.count > 0 &&
                      !tn_port_at(node, &node->op->outputs, node->outputs.count - 1).arg;
    TN_TRY(tn_check_node(node));
    if (passes_row && !node->op) /* It has turned opaque, but a GraphDef would still be refused. */
        return tn_fail(TN_INVALID, "it has no output %d", node->outputs.count - 1);
    describe_outputs(node);
    return TN_OK;
}

/* A loop's back edge is completed after its user. */
static bool input_has_dtype(const tn_node *node, int index, int64_t dtype)
{
    const tn_value *input = tn_input(node, index);
    return input && input->node->kind != TN_NEXT_ITERATION && dtype != TN_UNTYPED &&
           tn_without_ref(tn_stated_dtype(input)) == dtype;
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
    if (tn_is_direct_call(node) && !tn_is_written_by_name(tn_node_body(node, 0)))
        return !tn_streq(attr->name, TN_BODY) && attr->name[0] != '_'; /* The body has them. */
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
