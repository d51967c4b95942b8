/* What many shape functions need. */
#include "infer/shape_rules.h"

tn_status tn_only_rank(tn_call *call, int rank)
{
    call->complete = false;
    tn_result_dims(call, 0, rank);
    return TN_OK;
}

tn_status tn_same_shape(tn_call *call)
{
    tn_set_result_shape(call, 0, call->in[0]->shape);
    call->out[0].layout = call->in[0]->layout;
    return TN_OK;
}

tn_dim *tn_result_like_operand(tn_call *call, int operand)
{
    tn_shape shape = call->in[operand]->shape;
    tn_dim *dims = tn_result_dims(call, 0, shape.rank);
    tn_copy(dims, shape.dims, (size_t)tn_max(shape.rank, 0) * sizeof *dims);
    return dims;
}

tn_status tn_resolve_axis(tn_dim *axis, int rank)
{
    if (*axis < -rank || *axis >= rank)
        return tn_fail(TN_INVALID, "the axis %" PRId64 " is out of range for rank %d", *axis, rank);
    *axis += *axis < 0 ? rank : 0;
    return TN_OK;
}

tn_status tn_resolve_axes(tn_list axes, int rank, bool allow_repeats, tn_axis_set *set)
{
    if (rank > TN_MAX_RANK)
        return tn_fail(TN_INVALID, "the rank %d is over the limit of %d", rank, TN_MAX_RANK);
    *set = 0;
    for (int i = 0; i < axes.count; i++) {
        tn_dim axis = axes.at[i];
        TN_TRY(tn_resolve_axis(&axis, rank));
        if (tn_has_axis(*set, axis) && !allow_repeats)
            return tn_fail(TN_INVALID, "the axis %" PRId64 " is listed twice", axis);
        *set |= (tn_axis_set)1 << axis;
    }
    return TN_OK;
}

tn_status tn_demand_vector(tn_call *call, int index, tn_dim *length)
{
    if (!tn_has_operand(call, index))
        return TN_OK;
    tn_shape shape;
    TN_TRY(tn_operand_with_rank(call, index, 1, &shape));
    return tn_demand_equal(call, length, shape.dims[0]);
}

tn_status tn_demand_matrices(tn_call *call, int index, tn_shape shape)
{
    if (!tn_has_operand(call, index))
        return TN_OK;
    tn_shape given = call->in[index]->shape, batch = {shape.rank - 2, shape.dims}, both = batch;
    if (given.rank < 2)
        return tn_fail(TN_INVALID, "input %d needs at least two axes", index);
    given.rank -= 2;
    TN_TRY(tn_demand_broadcast(call, &both, given));
    if (tn_shape_differs(both, batch))
        return tn_fail(TN_INVALID, "input %d is larger than what it applies to", index);
    return tn_demand_joined(call, index, given, (tn_shape){2, shape.dims + batch.rank});
}

tn_status tn_demand_single(tn_call *call, int index)
{
    tn_shape shape = tn_operand_shape(call, index);
    if (shape.rank >= 0 && tn_dim_differs(tn_shape_span(shape, 0, shape.rank), 1))
        return tn_fail(TN_INVALID, "input %d must be a single element", index);
    return TN_OK;
}

static tn_dim joined_dim(tn_shape head, tn_shape tail, int axis)
{
    return axis < head.rank ? head.dims[axis] : tail.dims[axis - head.rank];
}

tn_status tn_demand_joined(tn_call *call, int index, tn_shape head, tn_shape tail)
{
    tn_shape shape;
    TN_TRY(tn_operand_with_rank(call, index, head.rank + tail.rank, &shape));
    for (int i = 0; i < shape.rank; i++)
        TN_TRY_AT(tn_demand_equal(call, &(tn_dim){shape.dims[i]}, joined_dim(head, tail, i)),
                  "input %d, axis %d", index, i);
    return TN_OK;
}

tn_status tn_demand_operand_shape(tn_call *call, int index, tn_shape shape)
{
    return tn_has_operand(call, index) ? tn_demand_joined(call, index, tn_scalar_shape(), shape)
                                       : TN_OK;
}

void tn_result_joined(tn_call *call, int index, tn_shape head, tn_shape tail)
{
    tn_dim *dims = tn_result_dims(call, index, head.rank + tail.rank);
    for (int i = 0; i < head.rank + tail.rank; i++)
        dims[i] = joined_dim(head, tail, i);
}

tn_status tn_demand_epilogue(tn_call *call, const tn_epilogue *epilogue, tn_dim *channels)
{
    for (int i = 2; i < (epilogue->normalises ? 6 : 3); i++)
        TN_TRY(tn_demand_vector(call, i, channels));
    return TN_OK;
}
