/* Elementwise kinds. */
#include <math.h>

#include "infer/arithmetic.h"

tn_status tn_infer_unary(tn_call *call)
{
    tn_unary_params *p = call->params ? call->params : TN_PARAMS(call, tn_unary_params);
    p->kind = p->kind ? p->kind : call->node->kind;
    return tn_same_shape(call);
}

tn_status tn_infer_cast(tn_call *call)
{
    const tn_cast_params *p = call->params;
    if (p && p->to)
        call->out[0].dtype = p->to;
    return tn_same_shape(call);
}

tn_status tn_infer_broadcast(tn_call *call)
{
    tn_same_shape(call);
    for (int i = 1; i < call->in_count; i++)
        TN_TRY(tn_demand_broadcast(call, &call->out[0].shape, call->in[i]->shape));
    return TN_OK;
}

tn_status tn_infer_select(tn_call *call)
{
    tn_shape condition = call->in[0]->shape;
    TN_TRY(call->params ? tn_demand_operand_shape(call, 2, call->in[1]->shape) : TN_OK);
    if (!call->params || condition.rank != 1 || call->in[1]->shape.rank <= 1)
        return tn_infer_broadcast(call);
    tn_dim *dims = tn_result_like_operand(call, 1);
    TN_TRY(tn_demand_equal(call, &dims[0], condition.dims[0]));
    return tn_demand_broadcast(call, &call->out[0].shape, call->in[2]->shape);
}

tn_status tn_infer_bias_add(tn_call *call)
{
    tn_bias_add_params *p = call->params;
    tn_dim *dims = tn_result_like_operand(call, 0);
    if (call->out[0].shape.rank < 0)
        return TN_OK;
    TN_TRY(tn_resolve_axis(&p->axis, call->out[0].shape.rank));
    return tn_demand_vector(call, 1, &dims[p->axis]);
}

tn_status tn_infer_biased_activation(tn_call *call)
{
    tn_dim *dims = tn_result_like_operand(call, 0);
    int rank = call->out[0].shape.rank;
    if (rank == 0)
        return tn_fail(TN_INVALID, "a scalar has no axis for a bias");
    return rank < 0 ? TN_OK : tn_demand_vector(call, 1, &dims[rank - 1]);
}

tn_status tn_infer_gated_activation(tn_call *call)
{
    tn_same_shape(call);
    return tn_demand_operand_shape(call, 1, call->in[0]->shape);
}

tn_status tn_infer_scale_channels(tn_call *call)
{
    tn_dim *dims = tn_result_like_operand(call, 0);
    if (call->out[0].shape.rank < 2)
        return tn_fail(TN_INVALID, "the input needs a batch and channels");
    return tn_demand_equal(call, &dims[1],
                           ((const tn_scale_channels_params *)call->params)->channels);
}

/* Whether a bound is left out, or is one known number that a float holds. */
static bool read_bound(tn_call *call, int index, float *bound)
{
    const tn_tensor *given = tn_operand_tensor(call, index);
    if (!given || given->count != 1 || !tn_dtype_in(given->dtype, TN_FLOATS))
        return !tn_has_operand(call, index);
    *bound = (float)tn_tensor_real(given, 0);
    return *bound == tn_tensor_real(given, 0);
}

tn_status tn_infer_clip(tn_call *call)
{
    tn_clip_params *p = call->params ? call->params : TN_PARAMS(call, tn_clip_params);
    for (int i = 1; i < call->in_count; i++) {
        tn_shape bound = tn_operand_shape(call, i);
        if (tn_shape_is_concrete(bound) && tn_shape_span(bound, 0, bound.rank) != 1 &&
            tn_shape_differs(bound, call->in[0]->shape))
            return tn_fail(TN_INVALID, "a bound must be a scalar, or have the input's shape");
    }
    float low = -INFINITY, high = INFINITY;
    if (read_bound(call, 1, &low) && read_bound(call, 2, &high))
        p->clamp = (tn_unary_params){TN_CLAMP, low, p->low_wins ? fmaxf(low, high) : high};
    return tn_same_shape(call);
}

/* A wider element becomes a last axis of narrower ones, and the other way round. */
tn_status tn_infer_bitcast(tn_call *call)
{
    tn_dtype from = tn_operand_dtype(call, 0), to = call->out[0].dtype;
    if (!from)
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    if (!tn_dtype_in(from, TN_NUMBERS) || !tn_dtype_in(to, TN_NUMBERS & ~TN_ONLY(TN_BOOL)))
        return tn_fail(TN_INVALID, "only numbers have bits to cast");
    tn_shape x = call->in[0]->shape;
    int from_size = tn_dtype_info(from)->size, to_size = tn_dtype_info(to)->size;
    if (from_size < to_size) {
        tn_dim last = x.rank > 0 ? x.dims[--x.rank] : 1;
        TN_TRY(tn_demand_equal(call, &last, to_size / from_size));
    }
    tn_dim *dims = tn_result_dims(call, 0, x.rank + (from_size > to_size));
    tn_copy(dims, x.dims, (size_t)x.rank * sizeof *dims);
    if (from_size > to_size)
        dims[x.rank] = from_size / to_size;
    return TN_OK;
}
