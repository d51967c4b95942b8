/* Normalisation, and the losses built on it. */
#include "graph/params/quantised.h"
#include "infer/attention.h"

tn_status tn_infer_batch_norm(tn_call *call)
{
    tn_batch_norm_params *p = call->params;
    tn_dim *dims = tn_result_like_operand(call, 0);
    if (call->out[0].shape.rank < 0)
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    int rank = call->out[0].shape.rank;
    bool is_batch_of_scalars = rank == 1 && p->axis == 1;
    p->per_element &= !is_batch_of_scalars;
    if (!is_batch_of_scalars)
        TN_TRY(tn_resolve_axis(&p->axis, rank));
    tn_dim one = 1, *channels = is_batch_of_scalars ? &one : dims + p->axis;
    tn_shape statistics = {p->per_element ? rank - (int)p->axis : 1, channels};
    bool reads_statistics = !p->training || p->momentum != 0; /* Otherwise they may be empty. */
    for (int i = 1; i < (reads_statistics ? 5 : 3); i++)
        TN_TRY(p->per_element ? tn_demand_operand_shape(call, i, statistics)
                              : tn_demand_vector(call, i, channels));
    for (int i = 1; i < 5; i++)
        tn_set_result_shape(call, i, statistics);
    tn_set_result_shape(call, 5, tn_scalar_shape()); /* Scratch space, which a CPU has none of. */
    return TN_OK;
}

tn_status tn_infer_global_norm(tn_call *call)
{
    tn_shape x;
    TN_TRY(tn_operand_with_rank(call, 0, 4, &x));
    for (int i = 1; i < 5; i++)
        TN_TRY(tn_demand_vector(call, i, &(tn_dim){x.dims[3]}));
    tn_set_result_shape(call, 0, x);
    return TN_OK;
}

tn_status tn_infer_group_norm(tn_call *call)
{
    tn_group_norm_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (x.rank < 2)
        return tn_fail(TN_INVALID, "the input needs a batch and channels");
    if (p->groups)
        TN_TRY_AT(tn_demand_divisible(call, x.dims[1], p->groups), "channels");
    else
        p->groups = x.dims[1];
    for (int i = 1; i < 3; i++)
        TN_TRY(tn_demand_vector(call, i, &(tn_dim){p->scales_groups ? p->groups : x.dims[1]}));
    return tn_same_shape(call);
}

tn_status tn_infer_layer_norm(tn_call *call)
{
    tn_layer_norm_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    TN_TRY(tn_resolve_axis(&p->axis, x.rank));
    for (int i = 1; i < 3; i++) {
        tn_shape both = x;
        if (tn_has_operand(call, i))
            TN_TRY(tn_demand_broadcast(call, &both, call->in[i]->shape));
        if (tn_shape_differs(both, x))
            return tn_fail(TN_INVALID, "input %d is larger than what it applies to", i);
        tn_dim *dims = tn_result_dims(call, i, x.rank);
        for (int axis = 0; axis < x.rank; axis++)
            dims[axis] = axis < p->axis ? x.dims[axis] : 1;
    }
    return tn_same_shape(call);
}

tn_status tn_infer_skip_norm(tn_call *call)
{
    tn_dim *dims = tn_result_like_operand(call, 0);
    tn_shape x = call->out[0].shape;
    if (x.rank != 2 && x.rank != 3)
        return tn_fail(TN_INVALID, "the input must have rank 2 or 3");
    ((tn_layer_norm_params *)call->params)->axis = x.rank - 1;
    for (int i = TN_SKIP_SCALE; i < call->in_count; i++)
        TN_TRY(tn_demand_vector(call, i, &dims[x.rank - 1]));
    for (int i = TN_SKIP_MEAN; i <= TN_SKIP_RECIPROCAL; i++)
        tn_result_joined(call, i, (tn_shape){x.rank - 1, dims}, TN_SHAPE_OF(1));
    tn_set_result_shape(call, TN_SKIP_SUM, x);
    return tn_demand_matrices(call, TN_SKIP, x);
}

tn_status tn_infer_embed_norm(tn_call *call)
{
    tn_shape ids, table;
    TN_TRY(tn_operand_with_rank(call, TN_WORD_IDS, 2, &ids));
    if (tn_has_operand(call, TN_SEGMENT_IDS) != tn_has_operand(call, TN_SEGMENT_TABLE))
        return tn_fail(TN_INVALID, "segment ids and their table go together");
    TN_TRY_AT(tn_demand_operand_shape(call, TN_SEGMENT_IDS, ids), "segment ids");
    TN_TRY_AT(tn_demand_operand_shape(call, TN_EMBED_MASK, ids), "the mask");

    int positions = tn_embeds_codes(call) ? TN_NO_PORT : TN_POSITION_IDS;
    for (int i = TN_POSITION_IDS; tn_embeds_codes(call) && i < call->in_count; i++)
        TN_TRY(tn_demand_single(call, i));

    tn_dim width = TN_UNKNOWN;
    for (int i = TN_WORD_TABLE; i <= TN_SEGMENT_TABLE && tn_has_operand(call, i); i++) {
        TN_TRY(tn_operand_with_rank(call, i, 2, &table));
        TN_TRY_AT(tn_demand_equal(call, &width, table.dims[1]), "the tables");
        if (i == TN_POSITION_TABLE && !tn_has_operand(call, positions))
            TN_TRY_AT(tn_demand_at_most(call, ids.dims[1], table.dims[0]), "positions");
    }
    for (int i = TN_EMBED_SCALE; i <= TN_EMBED_OFFSET; i++)
        TN_TRY(tn_demand_vector(call, i, &width));
    ((tn_layer_norm_params *)call->params)->axis = 2;
    tn_result_joined(call, 0, ids, (tn_shape){1, &width});
    tn_set_result_shape(call, TN_EMBED_LENGTHS, (tn_shape){1, ids.dims});
    tn_set_result_shape(call, TN_EMBED_SUM, call->out[0].shape);
    return tn_demand_positions(call, positions, 2, ids.dims[0], ids.dims[1]);
}

tn_status tn_infer_axes_norm(tn_call *call)
{
    tn_axes_norm_params *p = call->params;
    TN_TRY(tn_resolve_axes(p->axes, call->in[0]->shape.rank, true, &p->spanned));
    return tn_same_shape(call);
}

tn_status tn_infer_lrn(tn_call *call)
{
    tn_local_response_params *p = call->params;
    TN_TRY(tn_resolve_axis(&p->axis, call->in[0]->shape.rank));
    return tn_same_shape(call);
}

tn_status tn_infer_softmax(tn_call *call)
{
    tn_softmax_params *p = call->params;
    TN_TRY(tn_resolve_axis(&p->axis, call->in[0]->shape.rank));
    p->flattens &= p->axis != call->in[0]->shape.rank - 1;
    return tn_same_shape(call);
}

tn_status tn_infer_loss(tn_call *call)
{
    tn_shape x = call->in[0]->shape;
    if (x.rank < 2)
        return tn_fail(TN_INVALID, "the input needs a batch and classes");
    tn_dim *dims = tn_result_dims(call, 0, x.rank - 1);
    for (int i = 0; i < x.rank - 1; i++)
        dims[i] = x.dims[i + (i > 0)];
    TN_TRY_AT(tn_demand_operand_shape(call, 1, call->out[0].shape), "labels");
    TN_TRY_AT(tn_demand_vector(call, 2, &(tn_dim){x.dims[1]}), "weights");
    if (((const tn_loss_params *)call->params)->sums)
        tn_set_result_shape(call, 0, tn_scalar_shape());
    tn_set_result_shape(call, 1, x);
    return TN_OK;
}
