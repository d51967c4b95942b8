#include "graph/ports.h"

#include "graph/dialect.h"
#include "graph/function.h"

int tn_find_arg(const tn_args *args, const char *name)
{
    for (int i = 0; i < args->count; i++)
        if (tn_streq(args->at[i].name, name))
            return i;
    return TN_NO_PORT;
}

int tn_arg_width(const tn_node *node, const tn_arg *arg)
{
    if (arg->is_type_list) {
        const tn_attr *types = tn_find_attr(node, arg->type_var);
        return tn_attr_is(types, TN_ATTR_DTYPE, true) ? types->count : 0;
    }
    if (arg->count_var) {
        const tn_attr *count = tn_find_attr(node, arg->count_var);
        return tn_attr_is(count, TN_ATTR_INT, false)
                   ? (int)tn_clamp(count->ints[0], 0, INT32_MAX - 1)
                   : 0;
    }
    return arg->variadic ? INT32_MAX : 1;
}

tn_port tn_port_at(const tn_node *node, const tn_args *args, int index)
{
    for (int i = 0; i < args->count; i++) {
        int width = tn_arg_width(node, &args->at[i]);
        if (index < width)
            return (tn_port){&args->at[i], index};
        index -= width;
    }
    return (tn_port){0};
}

static tn_dtype operand_dtype(const tn_node *node, int64_t index, const tn_desc *const *operands)
{
    const tn_value *input = index < node->inputs.count ? tn_input(node, (int)index) : NULL;
    return input ? tn_without_ref(operands ? operands[index]->dtype : input->desc.dtype)
                 : TN_UNTYPED;
}

static tn_dtype bound_dtype(const tn_node *node, const char *variable,
                            const tn_desc *const *operands)
{
    int64_t index = 0;
    for (int i = 0; i < node->op->inputs.count; i++) {
        const tn_arg *arg = &node->op->inputs.at[i];
        int width = tn_arg_width(node, arg);
        bool describes = width > 0 && arg->type_var && tn_streq(arg->type_var, variable);
        if (describes && operand_dtype(node, index, operands))
            return operand_dtype(node, index, operands);
        index += width;
    }
    return TN_UNTYPED;
}

tn_dtype tn_variable_dtype(const tn_node *node, const char *variable,
                           const tn_desc *const *operands)
{
    const tn_attr *attr = tn_find_attr(node, variable);
    return tn_attr_is(attr, TN_ATTR_DTYPE, false) ? (tn_dtype)attr->ints[0]
                                                  : bound_dtype(node, variable, operands);
}

tn_dtype tn_port_dtype(const tn_node *node, tn_port port, const tn_desc *const *operands)
{
    const tn_arg *arg = port.arg;
    if (!arg)
        return TN_UNTYPED;
    tn_dtype dtype = arg->dtype;
    if (arg->is_type_list)
        dtype = (tn_dtype)tn_find_attr(node, arg->type_var)->ints[port.position];
    else if (arg->type_var)
        dtype = tn_variable_dtype(node, arg->type_var, operands);
    return arg->is_ref ? dtype | TN_REF : dtype;
}

tn_dtype tn_stated_dtype(const tn_value *value)
{
    const tn_node *node = value->node;
    if (!node->op || node->kind == TN_UNCONNECTED)
        return value->declared ? value->declared->dtype : TN_UNTYPED;
    tn_port port = tn_port_at(node, &node->op->outputs, value->index);
    if (port.arg && port.arg->type_var && !tn_has_attr(node, port.arg->type_var))
        return TN_UNTYPED;
    tn_dtype dtype = tn_port_dtype(node, port, NULL);
    const tn_graph *body = !dtype && node->kind == TN_CALL ? tn_node_body(node, 0) : NULL;
    const tn_value *result = body ? tn_graph_output(body, value->index) : NULL;
    return result ? tn_stated_dtype(result) : dtype;
}

static bool is_unsized(const tn_node *node, const tn_arg *arg)
{
    const char *variable = arg->is_type_list ? arg->type_var : arg->count_var;
    return variable && !tn_has_attr(node, variable);
}

/* Lists of unknown length share the inputs that the other arguments leave over. */
static int64_t implied_width(const tn_node *node)
{
    int64_t left = node->inputs.count, lists = 0;
    for (int i = 0; i < node->op->inputs.count; i++) {
        const tn_arg *arg = &node->op->inputs.at[i];
        lists += is_unsized(node, arg);
        left -= is_unsized(node, arg) ? 0 : tn_arg_width(node, arg);
    }
    return tn_max(left, 0) / tn_max(lists, 1);
}

void tn_imply_attrs(tn_node *node)
{
    if (!node->op || !node->graph->model->dialect->types_are_attrs)
        return;
    int64_t width = implied_width(node), index = 0;
    for (int i = 0; i < node->op->inputs.count; i++) {
        const tn_arg *arg = &node->op->inputs.at[i];
        if (is_unsized(node, arg) && arg->count_var) {
            tn_put_int(node, arg->count_var, width);
        } else if (is_unsized(node, arg)) {
            int64_t *dtypes = TN_ARRAY(tn_arena_of(node), int64_t, width);
            for (int64_t j = 0; j < width; j++)
                dtypes[j] = operand_dtype(node, index + j, NULL);
            tn_put_attr(node, (tn_attr){arg->type_var, TN_ATTR_DTYPE, true, (int)width, {dtypes}});
        }
        if (arg->type_var && !arg->is_type_list && !tn_own_attr(node, arg->type_var) &&
            bound_dtype(node, arg->type_var, NULL))
            tn_put_dtype(node, arg->type_var, bound_dtype(node, arg->type_var, NULL));
        index += tn_arg_width(node, arg);
    }
}

typedef struct arity {
    int64_t least, most;
} arity;

static arity arity_of(const tn_node *node, const tn_args *args)
{
    arity total = {0, 0};
    for (int i = 0; i < args->count; i++) {
        const tn_arg *arg = &args->at[i];
        if (!arg->optional)
            total.least = total.most + (arg->variadic ? 1 : tn_arg_width(node, arg));
        total.most += tn_arg_width(node, arg);
    }
    return total;
}

tn_status tn_extend_outputs(tn_node *node, int64_t count)
{
    enum { FEW = 64, MOST_IMPLIED = 2000000 };
    if (count > TN_MAX_OUTPUTS)
        return tn_fail(TN_INVALID, "it has more outputs than the limit of %d", TN_MAX_OUTPUTS);
    int64_t added = count - node->outputs.count;
    if (added > FEW && (node->graph->model->library->implied_outputs += added) > MOST_IMPLIED)
        return tn_fail(TN_INVALID, "the model's wide nodes have more outputs than the limit of %d",
                       MOST_IMPLIED);
    while (node->outputs.count < count)
        tn_node_push_output(node, "");
    return TN_OK;
}

tn_status tn_imply_outputs(tn_node *node)
{
    return node->op ? tn_extend_outputs(node, arity_of(node, &node->op->outputs).least) : TN_OK;
}

static tn_status check_arity(const tn_node *node, const tn_args *args, int count, const char *what)
{
    arity wanted = arity_of(node, args);
    if (count >= wanted.least && count <= wanted.most)
        return TN_OK;
    const char *bound = wanted.least == wanted.most ? ""
                        : count < wanted.least      ? "at least "
                                                    : "at most ";
    return tn_fail(TN_INVALID, "too %s %s: it has %d, and needs %s%" PRId64,
                   count < wanted.least ? "few" : "many", what, count, bound,
                   count < wanted.least ? wanted.least : wanted.most);
}

tn_status tn_check_inputs(const tn_node *node)
{
    TN_TRY(check_arity(node, &node->op->inputs, node->inputs.count, "inputs"));
    for (int i = 0; i < node->inputs.count; i++) {
        const tn_arg *arg = tn_input(node, i) ? NULL : tn_port_at(node, &node->op->inputs, i).arg;
        if (arg && (!arg->optional || arg->variadic))
            return tn_fail(TN_INVALID, "the input '%s' is left out", arg->name);
    }
    return TN_OK;
}

tn_status tn_check_outputs(const tn_node *node)
{
    return check_arity(node, &node->op->outputs, node->outputs.count, "outputs");
}

tn_status tn_check_port(tn_port port, int index, tn_dtype given, tn_dtype wanted)
{
    given = tn_without_ref(given);
    wanted = tn_without_ref(wanted);
    return given && wanted && given != wanted
               ? tn_fail(TN_INVALID, "input %d (%s) is %s, not %s", index, port.arg->name,
                         tn_dtype_name(given), tn_dtype_name(wanted))
               : TN_OK;
}

tn_status tn_check_attr(const tn_attr_def *def, const tn_attr *attr)
{
    const char *name = def->value.name;
    if (!attr)
        return def->optional || def->has_default
                   ? TN_OK
                   : tn_fail(TN_INVALID, "the attribute '%s' is missing", name);
    if (!tn_attr_is(attr, def->value.kind, def->value.is_list))
        return tn_fail(TN_INVALID, "the attribute '%s' is %s, not %s", name,
                       tn_attr_kind_name(attr->kind, attr->is_list),
                       tn_attr_kind_name(def->value.kind, def->value.is_list));
    if (!tn_attr_allowed(def, attr))
        return tn_fail(TN_INVALID, "the attribute '%s' has a value that is not allowed", name);
    if (attr->is_list ? attr->count < def->minimum
                      : attr->kind == TN_ATTR_INT && attr->ints[0] < def->minimum)
        return tn_fail(TN_INVALID, "the attribute '%s' must %s at least %" PRId64, name,
                       attr->is_list ? "have a length of" : "be", def->minimum);
    return TN_OK;
}

tn_status tn_check_attrs(const tn_node *node)
{
    const tn_attr_defs *defs = &node->op->attrs;
    for (int i = 0; i < defs->count; i++) {
        const tn_attr *attr = tn_own_attr(node, defs->at[i].value.name);
        TN_TRY(tn_check_attr(&defs->at[i], attr));
        for (int k = 0; attr && attr->kind == TN_ATTR_INT && k < attr->count; k++)
            if (!tn_dim_is_number(attr->ints[k]))
                return tn_fail(TN_INVALID, "the attribute '%s' is out of range", attr->name);
    }
    return TN_OK;
}

static bool is_beyond_row(const tn_node *node, const tn_attr *attr)
{
    if (attr->name[0] == '_' || tn_is_direct_call(node))
        return false;
    const tn_attr_def *def = tn_find_attr_def(node->op, attr->name);
    if (!def)
        return !node->graph->model->dialect->ignores_unknown_attrs;
    bool unknown_dtype = false;
    for (int i = 0; attr->kind == TN_ATTR_DTYPE && i < attr->count; i++)
        unknown_dtype |= attr->ints[i] == TN_UNTYPED && node->kind != TN_INPUT;
    return unknown_dtype || attr->kind == TN_ATTR_REFERENCE ||
           (attr->kind == TN_ATTR_OPAQUE && !attr->is_list && def->value.kind != TN_ATTR_OPAQUE);
}

/* Each dynamic dim of an input is a symbol. The attribute's origin still writes it as unknown. */
static void name_unknown_dims(tn_node *node)
{
    tn_attr *attr = tn_own_attr(node, "shape");
    if (!attr || tn_shape_is_concrete(attr->shapes[0]))
        return;
    tn_arena *arena = tn_arena_of(node);
    tn_shape shape = tn_shape_copy(arena, attr->shapes[0]);
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] != TN_UNKNOWN)
            continue;
        const char *hint = tn_format(arena, "%s_%d", tn_value_stem(node->outputs.at[0]), i);
        ((tn_dim *)shape.dims)[i] =
            tn_dim_fresh(node->graph->model->dims, TN_ANONYMOUS, hint, NULL);
    }
    attr->shapes = TN_DUP(arena, tn_shape, &shape, 1);
}

static bool is_of_strings(const tn_node *node)
{
    const tn_attr *dtype = tn_own_attr(node, "T");
    return tn_attr_is(dtype, TN_ATTR_DTYPE, false) && dtype->ints[0] == TN_STRING;
}

tn_status tn_check_node(tn_node *node)
{
    for (int i = 0; node->op && !node->checked && i < node->attrs.count; i++)
        if (is_beyond_row(node, &node->attrs.at[i]))
            tn_node_make_opaque(node);
    if (!node->checked)
        TN_TRY(tn_bind_functions(node));
    if (!node->op || node->checked)
        return TN_OK;

    TN_TRY(tn_check_attrs(node));
    TN_TRY(tn_check_inputs(node));
    TN_TRY(tn_check_outputs(node));
    if (node->op->spec->kind == TN_GELU_TANH) /* FastGelu's bias is optional. */
        tn_node_set_kind(node, tn_input(node, 1) ? TN_BIASED_ACTIVATION : TN_GELU_TANH);
    if (node->kind == TN_ADD && node->inputs.count == 2 && is_of_strings(node))
        tn_node_set_kind(node, TN_STRING_CONCAT);
    if (node->kind == TN_INPUT && node->graph == node->graph->model->graph)
        name_unknown_dims(node);
    node->checked = true;
    return TN_OK;
}
