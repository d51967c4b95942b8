/* Kinds that make a tensor from sizes, or give one another shape. */
#include <math.h>

#include "infer/shape_rules.h"

static tn_status infer_shape_query(tn_call *call)
{
    tn_shape_params *p = call->params;
    int rank = call->in[0]->shape.rank;
    tn_dim *dims = tn_result_dims(call, 0, p->query == TN_QUERY_DIMS);
    if (p->query != TN_QUERY_DIMS || rank < 0)
        return TN_OK;
    p->start = tn_clamp(p->start < 0 ? p->start + rank : p->start, 0, rank);
    p->end = tn_clamp(p->end < 0 ? p->end + rank : p->end, p->start, rank);
    dims[0] = p->end - p->start;
    return TN_OK;
}

static void shape_query_elements(tn_call *call)
{
    const tn_shape_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (x.rank < 0)
        return;
    tn_dim single = p->query == TN_QUERY_RANK ? x.rank : tn_shape_span(x, 0, x.rank);
    bool listed = p->query == TN_QUERY_DIMS && x.rank > 0;
    call->out[0].elements = listed ? x.dims + p->start : TN_DUP(call->arena, tn_dim, &single, 1);
}

static tn_status infer_fill(tn_call *call)
{
    const tn_fill_params *p = call->params;
    if (p->value)
        call->out[0].dtype = p->value->dtype;
    tn_shape value = p->value ? p->value->shape : call->in[1]->shape;
    if (value.rank >= 0 && tn_dim_differs(tn_shape_span(value, 0, value.rank), 1))
        return tn_fail(TN_INVALID, "the value to fill with must be a single element");
    if (p->dims.count < 0)
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    tn_set_result_shape(call, 0, (tn_shape){p->dims.count, p->dims.at});
    return TN_OK;
}

static tn_status real_range_length(tn_call *call, tn_dim *length)
{
    double bounds[3];
    for (int i = 0; i < 3; i++) {
        const tn_tensor *operand = tn_operand_tensor(call, i);
        if (!operand)
            return TN_OK;
        bounds[i] = tn_tensor_real(operand, 0);
    }
    /* The runtimes divide in the operands' own precision, which can decide the last element. */
    double steps = (bounds[1] - bounds[0]) / bounds[2];
    if (call->out[0].dtype == TN_FLOAT32)
        steps = ((float)bounds[1] - (float)bounds[0]) / (float)bounds[2];
    if (!(fabs(steps) <= (double)TN_LARGEST_SIZE))
        return tn_fail(TN_INVALID, "the range has no end");
    *length = (tn_dim)fmax(ceil(steps), 0);
    return TN_OK;
}

static tn_status infer_range(tn_call *call)
{
    for (int i = 0; i < 3; i++)
        if (tn_dim_differs(tn_shape_span(call->in[i]->shape, 0, call->in[i]->shape.rank), 1))
            return tn_fail(TN_INVALID, "start, limit and delta must be scalars");
    tn_dim *length = tn_result_dims(call, 0, 1);
    if (!tn_dtype_in(call->out[0].dtype, TN_INTEGERS))
        return real_range_length(call, length);

    tn_dim span = tn_dim_sub(tn_operand_scalar(call, 1), tn_operand_scalar(call, 0)),
           delta = tn_operand_scalar(call, 2);
    if (delta == 0)
        return tn_fail(TN_INVALID, "delta is 0");
    *length = tn_dim_max(tn_dim_ceil_div(span, delta), 0);
    return TN_OK;
}

/* A view of a constant is one too, at no cost. */
static tn_status finish_view(tn_call *call)
{
    const tn_tensor *constant = call->in[0]->constant;
    tn_desc *out = &call->out[0];
    int64_t count;
    if (call->inference && constant && tn_shape_is_concrete(out->shape) &&
        tn_count_elements(out->dtype, out->shape, &count) == TN_OK && count == constant->count)
        out->constant = tn_tensor_reshaped(call->arena, constant, out->shape);
    return TN_OK;
}

static tn_dim product_without(tn_shape shape, int skipped, bool skip_zeros)
{
    tn_dim product = 1;
    for (int i = 0; i < shape.rank; i++)
        if (i != skipped && !(skip_zeros && shape.dims[i] == 0))
            product = tn_dim_mul(product, shape.dims[i]);
    return product;
}

/* Beside a 0, TensorFlow solves for -1 as if the zeros on both sides were not there. */
static tn_status solve_rest(tn_call *call, tn_shape x, tn_shape target, int rest, tn_dim *solved)
{
    bool has_zero = product_without(target, rest, false) == 0;
    tn_dim total = product_without(x, -1, has_zero),
           others = product_without(target, rest, has_zero);
    *solved = tn_dim_div(total, others);
    return has_zero ? TN_OK : tn_demand_divisible(call, total, others);
}

static tn_status infer_reshape(tn_call *call)
{
    const tn_sizes_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (p->sizes.count < 0)
        return tn_only_rank(call, TN_UNKNOWN_RANK);

    tn_dim *dims = tn_result_dims(call, 0, p->sizes.count);
    int rest = -1;
    for (int i = 0; i < p->sizes.count; i++) {
        tn_dim size = p->sizes.at[i];
        bool copies = size == 0 && p->zero_copies;
        if ((size == -1 && rest >= 0) || (copies && x.rank >= 0 && i >= x.rank))
            return tn_fail(TN_INVALID, "the target's %" PRId64 " on axis %d stands for nothing",
                           size, i);
        rest = size == -1 ? i : rest;
        dims[i] = size == -1 || (copies && x.rank < 0) ? TN_UNKNOWN : copies ? x.dims[i] : size;
    }
    if (x.rank < 0)
        return TN_OK;

    tn_shape target = call->out[0].shape;
    if (rest >= 0)
        TN_TRY_AT(solve_rest(call, x, target, rest, &dims[rest]), "cannot reshape");
    tn_dim count = tn_shape_span(x, 0, x.rank);
    TN_TRY_AT(tn_demand_equal(call, &count, tn_shape_span(target, 0, target.rank)),
              "cannot reshape");
    return finish_view(call);
}

static tn_status infer_flatten(tn_call *call)
{
    tn_axis_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (x.rank < 0)
        return tn_only_rank(call, 2);
    if (p->axis != x.rank)
        TN_TRY(tn_resolve_axis(&p->axis, x.rank));
    tn_set_result_shape(
        call, 0,
        TN_SHAPE_OF(tn_shape_span(x, 0, (int)p->axis), tn_shape_span(x, (int)p->axis, x.rank)));
    return finish_view(call);
}

static tn_status infer_squeeze(tn_call *call)
{
    tn_axes_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (!p->by_default && !tn_list_is_concrete(p->axes))
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    TN_TRY(tn_resolve_axes(p->axes, x.rank, true, &p->set));
    for (int i = 0; p->by_default && i < x.rank; i++) {
        if (x.dims[i] != 1 && !tn_dim_differs(x.dims[i], 1))
            return tn_only_rank(call, TN_UNKNOWN_RANK);
        p->set |= (tn_axis_set)(x.dims[i] == 1) << i;
    }

    tn_dim *dims = tn_result_dims(call, 0, x.rank - __builtin_popcountll(p->set));
    for (int i = 0; i < x.rank; i++) {
        if (tn_has_axis(p->set, i))
            TN_TRY(tn_demand_equal(call, &(tn_dim){x.dims[i]}, 1));
        else
            *dims++ = x.dims[i];
    }
    return finish_view(call);
}

static tn_status infer_unsqueeze(tn_call *call)
{
    tn_axes_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    int rank = p->axes.count < 0 ? TN_UNKNOWN_RANK : x.rank + p->axes.count;
    if (!tn_list_is_concrete(p->axes))
        return tn_only_rank(call, rank);
    TN_TRY(tn_resolve_axes(p->axes, rank, false, &p->set));

    tn_dim *dims = tn_result_dims(call, 0, rank);
    for (int i = 0, next = 0; i < rank; i++)
        dims[i] = tn_has_axis(p->set, i) ? 1 : x.dims[next++];
    return finish_view(call);
}

const tn_shape_rule tn_view_shapes[] = {
    {TN_SHAPE, infer_shape_query, TN_ANY_RANK, shape_query_elements},
    {TN_FILL, infer_fill, TN_ANY_RANK | TN_MOVES},
    {TN_RANGE, infer_range},
    {TN_RESHAPE, infer_reshape, TN_ANY_RANK | TN_MOVES},
    {TN_FLATTEN, infer_flatten, TN_ANY_RANK | TN_MOVES},
    {TN_SQUEEZE, infer_squeeze, TN_MOVES},
    {TN_UNSQUEEZE, infer_unsqueeze, TN_MOVES},
    {0},
};
