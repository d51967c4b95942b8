/* Finds a call's shape function and applies it. */
#include "infer/shape_rules.h"

tn_call tn_call_new(tn_arena *arena, tn_node *node)
{
    int in_count = node->inputs.count, out_count = node->outputs.count;
    for (int i = out_count; node->op && i < node->op->outputs.count; i++)
        out_count += node->op->outputs.at[i].optional;
    return (tn_call){node,
                     arena,
                     in_count,
                     out_count,
                     TN_ARRAY(arena, const tn_desc *, in_count + node->captures.count),
                     TN_ARRAY(arena, tn_desc, out_count)};
}

static tn_status check_dtype(const tn_call *call, int index)
{
    const tn_node *node = call->node;
    tn_port port = tn_port_at(node, &node->op->inputs, index);
    tn_dtype given = tn_operand_dtype(call, index),
             wanted = tn_without_ref(tn_port_dtype(node, port, call->in));
    if (!given || !wanted)
        return TN_OK;
    TN_TRY(tn_check_port(port, index, given, wanted));

    const tn_attr_def *def =
        port.arg->type_var ? tn_find_attr_def(node->op, port.arg->type_var) : NULL;
    if (def && !tn_attr_allowed(
                   def, &(tn_attr){.kind = TN_ATTR_DTYPE, .count = 1, .ints = &(int64_t){given}}))
        return tn_fail(TN_INVALID, "input %d (%s) may not be %s", index, port.arg->name,
                       tn_dtype_name(given));
    return TN_OK;
}

tn_status tn_check_dtypes(const tn_call *call)
{
    for (int i = 0; i < call->in_count; i++)
        TN_TRY(check_dtype(call, i));
    return TN_OK;
}

static tn_status check_result(const tn_call *call, int index)
{
    tn_shape shape = call->out[index].shape;
    if (shape.rank > TN_MAX_RANK)
        return tn_fail(TN_INVALID, "the result's rank %d is over the limit of %d", shape.rank,
                       TN_MAX_RANK);
    for (int i = 0; i < shape.rank; i++)
        if (tn_dim_range(shape.dims[i]).high < 0)
            return tn_fail(TN_INVALID, "the result would have the size %s on axis %d",
                           tn_dim_text(call->arena, shape.dims[i]), i);
    return TN_OK;
}

static tn_status apply_shape_function(tn_call *call)
{
    tn_shape_rule *own = call->node->op->spec->infer;
    const tn_kind_row row =
        own ? (tn_kind_row){own, TN_ANY_RANK} : tn_kind_row_of(call->node->kind);
    if (!row.infer)
        return TN_OK;
    for (int i = 0; i < call->in_count && !(row.traits & TN_ANY_RANK); i++)
        if (call->in[i] && call->in[i]->shape.rank < 0)
            return TN_OK;
    call->complete = true;
    return row.infer(call);
}

static tn_status resolve(tn_call *call)
{
    const tn_op *op = call->node->op;
    TN_TRY(tn_check_dtypes(call));
    if (op->spec->decode)
        TN_TRY(op->spec->decode(call));
    TN_TRY(apply_shape_function(call));
    if (call->not_single != TN_NO_PORT)
        TN_TRY(tn_demand_single(call, call->not_single));
    for (int i = 0; i < call->out_count; i++)
        TN_TRY(check_result(call, i));
    return TN_OK;
}

static void mention_operands(const tn_call *call)
{
    enum { MOST_SHOWN = 6 };
    tn_text text = {call->arena};
    for (int i = 0; i < tn_min(call->in_count, MOST_SHOWN); i++)
        tn_text_printf(&text, "%s%s", i ? ", " : "",
                       call->in[i]
                           ? tn_type_text(call->arena, call->in[i]->dtype, call->in[i]->shape)
                           : "none");
    if (call->in_count > 0)
        tn_set_error("%s; the inputs are %s%s", tn_error(), tn_text_string(&text),
                     call->in_count > MOST_SHOWN ? ", ..." : "");
}

tn_status tn_resolve_call(tn_call *call)
{
    tn_node *node = call->node;
    call->params = NULL;
    call->chosen_dims = 0;
    call->not_single = TN_NO_PORT;
    call->complete = call->reads_elements = false;
    for (int i = 0; i < call->out_count; i++)
        call->out[i] = (tn_desc){.shape = tn_unknown_shape()};
    TN_TRY(tn_check_node(node));
    if (!node->op)
        return tn_fail(TN_UNSUPPORTED, "tenon does not know this op");
    for (int i = 0; i < call->out_count; i++)
        call->out[i].dtype = tn_port_dtype(node, tn_port_at(node, &node->op->outputs, i), call->in);

    tn_status status = resolve(call);
    if (status == TN_INVALID)
        mention_operands(call);
    return status;
}
