/* Inputs, constants, and the kinds that only route values. */
#include "graph/frames.h"
#include "graph/inputs.h"
#include "graph/sparse.h"
#include "infer/control.h"
#include "infer/declarations.h"

tn_status tn_infer_nothing(tn_call *call)
{
    return TN_OK;
}

tn_status tn_infer_input(tn_call *call)
{
    const tn_node *node = call->node;
    tn_dtype stated = tn_dtype_attr(node, "dtype");
    if (!node->graph->owner) /* What a body says of its inputs may hold in one iteration only. */
        call->out[0].shape = tn_shape_of_input(call);
    else if (node->argument)
        call->out[0] = *node->argument;
    if (!node->graph->owner && tn_declared_collection(tn_output(node, 0)))
        call->out[0] = tn_collection_of_input(call);
    const tn_desc *fallback = call->in_count > 0 ? call->in[0] : NULL;
    if (fallback && node->graph->model->shapes_stale &&
        tn_shape_differs(fallback->shape, call->out[0].shape))
        return tn_fail(TN_INVALID, "its default does not have the shape that it was given");
    if (stated && call->out[0].dtype && call->out[0].dtype != stated)
        return tn_fail(TN_INVALID, "it is %s, but is given %s", tn_dtype_label(stated),
                       tn_dtype_label(call->out[0].dtype));
    call->out[0].dtype = stated ? stated : call->out[0].dtype;
    return TN_OK;
}

tn_status tn_infer_const(tn_call *call)
{
    const tn_const_params *p = call->params;
    const tn_tensor *value = p ? p->value : tn_tensor_attr(call->node, "value");
    if (call->out[0].dtype && call->out[0].dtype != value->dtype)
        return tn_fail(TN_INVALID, "its value is %s, not %s", tn_dtype_label(value->dtype),
                       tn_dtype_label(call->out[0].dtype));
    call->out[0] = tn_constant_desc(value);
    return TN_OK;
}

tn_status tn_infer_capture(tn_call *call)
{
    const tn_node *owner = call->node->graph->owner;
    int64_t index = tn_int(call->node, "index");
    if (!owner || index < 0 || index >= owner->captures.count)
        return tn_fail(TN_INVALID, "there is no outer value for it");
    call->out[0] = owner->captures.at[index]->value->desc;
    return TN_OK;
}

tn_status tn_infer_identity(tn_call *call)
{
    for (int i = 0; i < call->in_count; i++) {
        tn_dtype stated = call->out[i].dtype;
        call->out[i] = *call->in[i];
        call->out[i].dtype = stated ? stated : tn_operand_dtype(call, i);
    }
    return TN_OK;
}

static void hand_on(tn_call *call, int index, const tn_desc *desc)
{
    tn_dtype stated = call->out[index].dtype;
    call->out[index] = tn_handed_on(desc);
    call->out[index].dtype = stated;
}

tn_status tn_infer_routed(tn_call *call)
{
    for (int i = 0; i < call->out_count; i++)
        hand_on(call, i, call->in[0]);
    return TN_OK;
}

static tn_dim unless_guarded(void *context, tn_dim part)
{
    const tn_node *source = tn_expr_of(part)->node;
    return source && source->guarded ? TN_UNKNOWN : part;
}

static const tn_dim *outer_dims(tn_arena *arena, const tn_dim *dims, int64_t count)
{
    tn_dim *outer = TN_ARRAY(arena, tn_dim, tn_max(count, 0));
    for (int64_t i = 0; i < count; i++)
        outer[i] = tn_dim_substitute(dims[i], unless_guarded, NULL);
    return outer;
}

/* A size that arose in the loop is another in each iteration. If it got out, what is demanded of
 * the last one would be taken to hold for all. */
tn_status tn_infer_exit(tn_call *call)
{
    tn_desc *out = &call->out[0];
    hand_on(call, 0, call->in[0]);
    if (out->elements)
        out->elements =
            outer_dims(call->arena, out->elements, tn_shape_span(out->shape, 0, out->shape.rank));
    out->shape.dims = outer_dims(call->arena, out->shape.dims, out->shape.rank);
    if (out->contents) {
        tn_contents *held = TN_DUP(call->arena, tn_contents, out->contents, 1);
        held->length = *outer_dims(call->arena, &held->length, 1);
        held->shape.dims = outer_dims(call->arena, held->shape.dims, held->shape.rank);
        held->promised.dims = outer_dims(call->arena, held->promised.dims, held->promised.rank);
        out->contents = held;
    }
    return TN_OK;
}

/* What a loop's Merge said last is part of the join, so that it only widens. */
tn_status tn_infer_merge(tn_call *call)
{
    const tn_node *node = call->node;
    bool opens = call->inference && call->inference->opens_frame;
    const tn_desc *first = tn_is_loop_merge(node) && !opens ? &tn_output(node, 0)->desc : NULL;
    tn_desc shared = first ? *first : call->out[0];
    for (int i = 0; i < call->in_count; i++) {
        if (opens && tn_producer(node, i, TN_NEXT_ITERATION))
            continue;
        shared = first ? tn_desc_join(call->arena, &shared, call->in[i]) : *call->in[i];
        first = call->in[i];
    }
    hand_on(call, 0, &shared);
    call->out[1].shape = tn_scalar_shape();
    return TN_OK;
}
