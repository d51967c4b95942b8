/* Kinds that make a tensor from sizes and a few values. */
#include <math.h>

#include "infer/arithmetic.h"

tn_status tn_infer_shape(tn_call *call)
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

void tn_shape_elements(tn_call *call)
{
    const tn_shape_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (x.rank < 0)
        return;
    tn_note_sizes(call, 0);
    tn_dim single = p->query == TN_QUERY_RANK ? x.rank : tn_shape_span(x, 0, x.rank);
    bool listed = p->query == TN_QUERY_DIMS && x.rank > 0;
    call->out[0].elements = listed ? x.dims + p->start : TN_DUP(call->arena, tn_dim, &single, 1);
}

tn_status tn_infer_shape_n(tn_call *call)
{
    for (int i = 0; i < call->in_count; i++) {
        int rank = call->in[i]->shape.rank;
        *tn_result_dims(call, i, 1) = rank < 0 ? TN_UNKNOWN : rank;
    }
    return TN_OK;
}

void tn_shape_n_elements(tn_call *call)
{
    for (int i = 0; i < call->in_count; i++) {
        tn_note_sizes(call, i);
        call->out[i].elements = call->in[i]->shape.dims;
    }
}

tn_status tn_infer_broadcast_shapes(tn_call *call)
{
    tn_shape both = tn_scalar_shape();
    for (int i = 0; i < call->in_count; i++) {
        TN_TRY(tn_demand_vector(call, i, &(tn_dim){TN_UNKNOWN}));
        tn_list sizes = tn_operand_list(call, i);
        if (sizes.count < 0)
            return tn_only_rank(call, 1);
        TN_TRY(tn_demand_broadcast(call, &both, (tn_shape){sizes.count, sizes.at}));
    }
    TN_PARAMS(call, tn_sizes_params)->sizes = (tn_list){both.rank, both.dims};
    tn_set_result_shape(call, 0, TN_SHAPE_OF(both.rank));
    return TN_OK;
}

void tn_broadcast_shapes_elements(tn_call *call)
{
    call->out[0].elements = ((const tn_sizes_params *)call->params)->sizes.at;
}

tn_status tn_infer_fill(tn_call *call)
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

/* Only the operand's shape matters. */
void tn_fill_like_elements(tn_call *call)
{
    const tn_fill_params *p = call->params;
    tn_tensor *repeated = tn_tensor_header(call->arena, p->value->dtype, call->out[0].shape);
    repeated->stored.elements = tn_tensor_data(p->value);
    repeated->stored.count = tn_min(repeated->count, 1);
    call->out[0].constant = repeated;
}

tn_status tn_infer_eye(tn_call *call)
{
    const tn_eye_params *p = call->params;
    call->out[0].dtype = p->dtype ? p->dtype : tn_operand_dtype(call, 0);
    return tn_operand_with_rank(call, 0, 2, &call->out[0].shape);
}

static double rounded_to(tn_dtype dtype, double x)
{
    double narrow;
    tn_convert(dtype, &narrow, TN_FLOAT64, &x, 1);
    tn_convert(TN_FLOAT64, &x, dtype, &narrow, 1);
    return x;
}

static tn_status real_range_length(tn_call *call, tn_dim *length)
{
    double bounds[3];
    for (int i = 0; i < 3; i++) {
        const tn_tensor *operand = tn_operand_tensor(call, i);
        if (!operand) {
            *length = call->inference ? tn_real_range_length(call) : TN_UNKNOWN;
            return TN_OK;
        }
        bounds[i] = tn_tensor_real(operand, 0);
    }
    const tn_arange_params *p = call->params;
    tn_dtype dtype = call->out[0].dtype;
    if ((p && p->counts_in_float64) || !tn_dtype_in(dtype, TN_FLOATS))
        dtype = TN_FLOAT64;
    double steps = rounded_to(dtype, rounded_to(dtype, bounds[1] - bounds[0]) / bounds[2]);
    if (!(fabs(steps) <= (double)TN_LARGEST_SIZE))
        return tn_fail(TN_INVALID, "the range has no end");
    *length = (tn_dim)fmax(ceil(steps), 0);
    return TN_OK;
}

tn_status tn_infer_range(tn_call *call)
{
    for (int i = 0; i < 3; i++)
        TN_TRY(tn_demand_single(call, i));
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

void tn_range_elements(tn_call *call)
{
    if (!tn_dtype_in(call->out[0].dtype, TN_INDICES))
        return;
    tn_dim count = call->out[0].shape.dims[0];
    tn_dim *elements = TN_ARRAY(call->inference->scratch, tn_dim, count);
    for (int64_t i = 0; i < count; i++)
        elements[i] =
            tn_dim_add(tn_operand_scalar(call, 0), tn_dim_mul(i, tn_operand_scalar(call, 2)));
    call->out[0].elements = elements;
}

tn_status tn_infer_lin_space(tn_call *call)
{
    for (int i = 0; i < 3; i++)
        TN_TRY(tn_demand_single(call, i));
    tn_dim count = tn_operand_scalar(call, 2);
    tn_set_result_shape(call, 0, TN_SHAPE_OF(count));
    return tn_demand_at_most(call, 1, count);
}

tn_status tn_infer_one_hot(tn_call *call)
{
    tn_one_hot_params *p = call->params;
    tn_shape indices = call->in[0]->shape;
    TN_TRY(tn_demand_single(call, 1));
    TN_TRY(p->paired ? tn_demand_vector(call, 2, &(tn_dim){2}) : tn_demand_single(call, 2));
    TN_TRY(tn_demand_single(call, 3));
    TN_TRY(tn_resolve_axis(&p->axis, indices.rank + 1));

    tn_dim *dims = tn_result_dims(call, 0, indices.rank + 1);
    for (int i = 0; i < indices.rank; i++)
        dims[i + (i >= p->axis)] = indices.dims[i];
    dims[p->axis] = tn_operand_scalar(call, 1);
    return TN_OK;
}
