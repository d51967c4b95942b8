/* Inputs, constants, and the kinds that only route values. */
#include "infer/shape_rules.h"

static tn_status infer_nothing(tn_call *call)
{
    return TN_OK;
}

static tn_status infer_input(tn_call *call)
{
    const tn_node *node = call->node;
    call->out[0].dtype = tn_dtype_attr(node, "dtype");
    if (!node->graph->owner) /* What a body says of its inputs may hold in one iteration only. */
        call->out[0].shape = tn_find_attr(node, "shape")->shapes[0];
    return TN_OK;
}

static tn_status infer_const(tn_call *call)
{
    const tn_const_params *p = call->params;
    const tn_tensor *value = p ? p->value : tn_tensor_attr(call->node, "value");
    if (call->out[0].dtype && call->out[0].dtype != value->dtype)
        return tn_fail(TN_INVALID, "its value is %s, not %s", tn_dtype_label(value->dtype),
                       tn_dtype_label(call->out[0].dtype));
    call->out[0] = (tn_desc){value->dtype, .shape = value->shape, .constant = value};
    return TN_OK;
}

static tn_status infer_capture(tn_call *call)
{
    const tn_node *owner = call->node->graph->owner;
    int64_t index = tn_int(call->node, "index");
    if (!owner || index < 0 || index >= owner->captures.count)
        return tn_fail(TN_INVALID, "there is no outer value for it");
    call->out[0] = owner->captures.at[index]->value->desc;
    return TN_OK;
}

static tn_status infer_identity(tn_call *call)
{
    for (int i = 0; i < call->in_count; i++) {
        tn_dtype stated = call->out[i].dtype;
        call->out[i] = *call->in[i];
        call->out[i].dtype = stated ? stated : tn_operand_dtype(call, i);
    }
    return TN_OK;
}

static tn_status infer_switch(tn_call *call)
{
    call->out[0].shape = call->out[1].shape = call->in[0]->shape;
    return TN_OK;
}

static tn_status infer_merge(tn_call *call)
{
    tn_shape shared = call->in[0]->shape;
    for (int i = 0; i < call->in_count; i++) {
        bool loops_back = tn_producer(call->node, i, TN_NEXT_ITERATION);
        shared = tn_shape_join(call->arena, shared,
                               loops_back ? tn_unknown_shape() : call->in[i]->shape);
    }
    call->out[0].shape = shared;
    call->out[1].shape = tn_scalar_shape();
    return TN_OK;
}

const tn_shape_rule tn_structure_shapes[] = {
    {TN_INPUT, infer_input, TN_ANY_RANK},
    {TN_CONST, infer_const},
    {TN_CAPTURE, infer_capture},
    {TN_NO_OP, infer_nothing},
    {TN_IDENTITY, infer_identity, TN_ANY_RANK},
    {TN_SWITCH, infer_switch, TN_ANY_RANK},
    {TN_MERGE, infer_merge, TN_ANY_RANK},
    {TN_ENTER, tn_same_shape},
    {TN_EXIT, tn_same_shape},
    {TN_NEXT_ITERATION, tn_same_shape},
    {0},
};
