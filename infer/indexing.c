/* Kinds that read or write elements at indices that are data. */
#include "infer/shape_rules.h"

tn_status tn_infer_gather(tn_call *call)
{
    tn_axis_params *p = call->params;
    tn_shape x = call->in[0]->shape, indices = call->in[1]->shape;
    p->batch_dims += p->batch_dims < 0 ? indices.rank : 0;
    if (p->batch_dims < 0 || p->batch_dims > indices.rank || p->batch_dims >= x.rank)
        return tn_fail(TN_INVALID, "the data or the indices have too few axes");
    int batch = (int)p->batch_dims, rank = x.rank - 1 + indices.rank - batch;
    if (!tn_dim_is_number(p->axis))
        return tn_only_rank(call, rank);
    TN_TRY(tn_resolve_axis(&p->axis, x.rank));
    if (p->axis < batch)
        return tn_fail(TN_INVALID, "the axis lies among the batch dims");

    tn_dim *dims = tn_result_dims(call, 0, rank);
    for (int i = 0, next = 0; i < x.rank; i++) {
        if (i != p->axis)
            dims[next++] = x.dims[i];
        for (int j = batch; i == p->axis && j < indices.rank; j++)
            dims[next++] = indices.dims[j];
        if (i < batch)
            TN_TRY(tn_demand_equal(call, &dims[i], indices.dims[i]));
    }
    return TN_OK;
}

/* The second operand has an index along `axis` for some of the first one's places. */
static tn_status demand_element_indices(tn_call *call, tn_dim *axis, tn_shape *indices)
{
    tn_shape x = call->in[0]->shape;
    TN_TRY(tn_operand_with_rank(call, 1, x.rank, indices));
    TN_TRY(tn_resolve_axis(axis, x.rank));
    for (int i = 0; i < x.rank; i++)
        if (i != *axis)
            TN_TRY(tn_demand_at_most(call, indices->dims[i], x.dims[i]));
    return TN_OK;
}

tn_status tn_infer_gather_elements(tn_call *call)
{
    tn_axis_params *p = call->params;
    return demand_element_indices(call, &p->axis, &call->out[0].shape);
}

/* The last axis of the indices holds coordinates. What they address has the shape `*slice`, whose
 * rank is unknown if their number is. */
static tn_status split_at_coordinates(tn_call *call, tn_shape x, tn_shape *places, tn_shape *slice)
{
    const tn_index_params *p = call->params;
    tn_shape indices = call->in[p->indices]->shape;
    if (p->batch_dims < 0 || p->batch_dims >= indices.rank || p->batch_dims > x.rank)
        return tn_fail(TN_INVALID, "the data or the indices have too few axes");
    tn_dim coordinates = indices.dims[indices.rank - 1];
    TN_TRY_AT(tn_demand_at_most(call, coordinates, x.rank - p->batch_dims),
              "an index has more coordinates than the data have axes");
    for (int i = 0; i < p->batch_dims; i++)
        TN_TRY(tn_demand_equal(call, &(tn_dim){x.dims[i]}, indices.dims[i]));
    *places = tn_shape_part(indices, 0, indices.rank - 1);
    *slice = tn_dim_is_number(coordinates)
                 ? tn_shape_part(x, (int)(p->batch_dims + coordinates), x.rank)
                 : tn_unknown_shape();
    return TN_OK;
}

tn_status tn_infer_gather_nd(tn_call *call)
{
    tn_shape places, slice;
    TN_TRY(split_at_coordinates(call, call->in[0]->shape, &places, &slice));
    if (slice.rank < 0)
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    tn_result_joined(call, 0, places, slice);
    return TN_OK;
}

tn_status tn_infer_scatter_nd(tn_call *call)
{
    const tn_index_params *p = call->params;
    tn_shape x = p->from_zeros ? (tn_shape){p->sizes.count, p->sizes.at} : call->in[0]->shape;
    if (x.rank < 0)
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    tn_set_result_shape(call, 0, x);
    if (call->in[p->indices]->shape.rank < 0)
        return TN_OK;
    tn_shape places, slice;
    TN_TRY(split_at_coordinates(call, x, &places, &slice));
    return slice.rank < 0 ? TN_OK : tn_demand_joined(call, p->indices + 1, places, slice);
}

tn_status tn_infer_scatter_elements(tn_call *call)
{
    tn_index_params *p = call->params;
    tn_shape indices;
    if (call->in[0]->shape.rank < 0)
        return tn_only_rank(call, call->in[1]->shape.rank);
    TN_TRY(demand_element_indices(call, &p->axis, &indices));
    TN_TRY(tn_demand_joined(call, 2, indices, tn_scalar_shape()));
    return tn_same_shape(call);
}

void tn_scatter_elements(tn_call *call)
{
    if (!((const tn_index_params *)call->params)->combine)
        tn_move_elements(call);
}

tn_status tn_infer_sparse_to_dense(tn_call *call)
{
    tn_shape indices = call->in[0]->shape;
    tn_list sizes = tn_operand_list(call, 1);
    if (indices.rank > 2)
        return tn_fail(TN_INVALID, "the indices have more than two axes");
    if (sizes.count < 0)
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    tn_set_result_shape(call, 0, (tn_shape){sizes.count, sizes.at});
    TN_TRY(tn_demand_single(call, 3));
    if (indices.rank < 0)
        return TN_OK;
    TN_TRY(tn_demand_equal(call, &(tn_dim){sizes.count}, indices.rank == 2 ? indices.dims[1] : 1));
    return call->in[2]->shape.rank <= 0
               ? TN_OK
               : tn_demand_vector(call, 2, &(tn_dim){indices.rank ? indices.dims[0] : 1});
}

tn_status tn_infer_cache_update(tn_call *call)
{
    tn_cache_update_params *p = call->params;
    tn_shape cache = call->in[0]->shape, update;
    TN_TRY(tn_operand_with_rank(call, 1, cache.rank, &update));
    TN_TRY(tn_resolve_axis(&p->axis, cache.rank));
    if (p->axis == 0)
        return tn_fail(TN_INVALID, "the batch and the sequence share an axis");
    tn_dim *dims = tn_result_like_operand(call, 0);
    for (int i = 0; i < cache.rank; i++)
        TN_TRY(i == p->axis ? tn_demand_at_most(call, update.dims[i], dims[i])
                            : tn_demand_equal(call, &dims[i], update.dims[i]));
    return tn_demand_vector(call, 2, &dims[0]);
}

tn_status tn_infer_invert_permutation(tn_call *call)
{
    return tn_operand_with_rank(call, 0, 1, &call->out[0].shape);
}

tn_status tn_infer_unravel_index(tn_call *call)
{
    tn_shape sizes;
    TN_TRY(tn_operand_with_rank(call, 1, 1, &sizes));
    tn_result_joined(call, 0, sizes, call->in[0]->shape);
    return TN_OK;
}
