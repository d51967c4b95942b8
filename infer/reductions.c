/* Reductions, running totals, order, and functions of square matrices. */
#include "infer/arithmetic.h"

tn_status tn_infer_reduce(tn_call *call)
{
    tn_reduce_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    p->kind = call->node->kind;
    if (x.rank < 0)
        return tn_only_rank(call, p->from_axis && !p->keep_dims ? 0 : TN_UNKNOWN_RANK);
    if (!tn_list_is_concrete(p->axes))
        return tn_only_rank(call, p->keep_dims         ? x.rank
                                  : p->axes.count == 1 ? x.rank - 1
                                                       : TN_UNKNOWN_RANK);
    TN_TRY(tn_resolve_axes(p->axes, x.rank, true, &p->reduced));
    for (int i = p->first_axis; p->from_axis && i < x.rank; i++)
        p->reduced |= (tn_axis_set)1 << i;

    tn_dim *dims =
        tn_result_dims(call, 0, x.rank - (p->keep_dims ? 0 : __builtin_popcountll(p->reduced)));
    for (int i = 0; i < x.rank; i++)
        if (!tn_has_axis(p->reduced, i) || p->keep_dims)
            *dims++ = tn_has_axis(p->reduced, i) ? 1 : x.dims[i];
    return TN_OK;
}

tn_status tn_infer_cumulate(tn_call *call)
{
    tn_cumulate_params *p = call->params;
    int rank = call->in[0]->shape.rank;
    call->complete = tn_dim_is_number(p->axis) && rank >= 0;
    if (call->complete)
        TN_TRY(tn_resolve_axis(&p->axis, rank));
    return tn_same_shape(call);
}

/* Sorted ids end with the last segment's. */
static tn_dim count_segments(tn_call *call, int ids_index)
{
    if (tn_has_operand(call, ids_index + 1))
        return tn_operand_scalar(call, ids_index + 1);
    const tn_tensor *ids = tn_operand_tensor(call, ids_index);
    if (!ids)
        return tn_data_dependent_dim(call);
    return ids->count ? tn_clamp(tn_tensor_integer(ids, ids->count - 1), 0, TN_LARGEST_SIZE) + 1
                      : 0;
}

tn_status tn_infer_segments(tn_call *call)
{
    const tn_segment_params *p = call->params;
    tn_shape x = call->in[0]->shape, ids = call->in[1 + p->gathers]->shape, rows = x;
    if (p->sorted)
        TN_TRY(tn_operand_with_rank(call, 1 + p->gathers, 1, &ids));
    if (p->gathers)
        TN_TRY(tn_operand_with_rank(call, 1, 1, &rows));
    if (x.rank < ids.rank)
        return tn_fail(TN_INVALID, "the data has fewer axes than the segment ids");
    for (int i = 0; i < ids.rank; i++)
        TN_TRY(tn_demand_equal(call, &(tn_dim){rows.dims[i]}, ids.dims[i]));

    tn_dim *dims = tn_result_dims(call, 0, x.rank - ids.rank + 1);
    *dims++ = count_segments(call, 1 + p->gathers);
    for (int i = ids.rank; i < x.rank; i++)
        *dims++ = x.dims[i];
    return TN_OK;
}

tn_status tn_infer_arg_extreme(tn_call *call)
{
    tn_order_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    p->smallest = call->node->kind == TN_ARG_MIN;
    if (!tn_dim_is_number(p->axis))
        return tn_only_rank(call, x.rank - !p->keep_dims);
    TN_TRY(tn_resolve_axis(&p->axis, x.rank));
    tn_dim *dims = tn_result_dims(call, 0, x.rank - !p->keep_dims);
    for (int i = 0; i < x.rank; i++)
        if (i != p->axis || p->keep_dims)
            *dims++ = i == p->axis ? 1 : x.dims[i];
    return TN_OK;
}

tn_status tn_infer_top_k(tn_call *call)
{
    tn_order_params *p = call->params;
    TN_TRY(tn_resolve_axis(&p->axis, call->in[0]->shape.rank));
    tn_dim *dims = tn_result_like_operand(call, 0);
    TN_TRY_AT(tn_demand_at_most(call, p->count, dims[p->axis]), "k");
    dims[p->axis] = p->count == TN_UNKNOWN ? tn_data_dependent_dim(call) : p->count;
    tn_set_result_shape(call, 1, call->out[0].shape);
    return TN_OK;
}

/* The second operand, of that rank, has something for each row of the first. */
static tn_status infer_by_rows(tn_call *call, int rank)
{
    tn_shape rows, queries;
    TN_TRY(tn_operand_with_rank(call, 0, 2, &rows));
    TN_TRY(tn_operand_with_rank(call, 1, rank, &queries));
    tn_set_result_shape(call, 0, queries);
    return tn_demand_equal(call, &(tn_dim){rows.dims[0]}, queries.dims[0]);
}

tn_status tn_infer_in_top_k(tn_call *call)
{
    return infer_by_rows(call, 1);
}

tn_status tn_infer_search(tn_call *call)
{
    return infer_by_rows(call, 2);
}

tn_status tn_infer_square_matrices(tn_call *call)
{
    tn_shape x = call->in[0]->shape;
    if (x.rank < 2)
        return tn_fail(TN_INVALID, "the input must be a matrix, or a batch of them");
    TN_TRY(tn_demand_equal(call, &(tn_dim){x.dims[x.rank - 1]}, x.dims[x.rank - 2]));
    x.rank -= call->node->kind == TN_DETERMINANT ? 2 : 0;
    tn_set_result_shape(call, 0, x);
    return TN_OK;
}
