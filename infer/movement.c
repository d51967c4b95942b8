/* Kinds that rearrange, repeat or join elements. */
#include "infer/shape_rules.h"

tn_status tn_infer_transpose(tn_call *call)
{
    tn_axes_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (!p->by_default && !tn_list_is_concrete(p->axes))
        return tn_only_rank(call, x.rank);
    if (!p->by_default && p->axes.count != x.rank)
        return tn_fail(TN_INVALID, "the permutation has %d axes", p->axes.count);
    TN_TRY(tn_resolve_axes(p->axes, x.rank, false, &p->set));

    tn_dim *dims = tn_result_dims(call, 0, x.rank), *order = TN_ARRAY(call->arena, tn_dim, x.rank);
    for (int i = 0; i < x.rank; i++) {
        order[i] = p->by_default ? x.rank - 1 - i : (p->axes.at[i] + x.rank) % x.rank;
        dims[i] = x.dims[order[i]];
    }
    *p = (tn_axes_params){{x.rank, order}};
    return TN_OK;
}

tn_status tn_infer_reverse(tn_call *call)
{
    tn_axes_params *p = call->params;
    int rank = call->in[0]->shape.rank;
    call->complete = tn_list_is_concrete(p->axes);
    if (call->complete && !p->as_flags)
        TN_TRY(tn_resolve_axes(p->axes, rank, false, &p->set));
    if (call->complete && p->as_flags && rank > 0 && p->axes.count != rank)
        return tn_fail(TN_INVALID, "there must be a flag for each axis");
    for (int i = 0; call->complete && p->as_flags && i < rank; i++)
        p->set |= (tn_axis_set)(p->axes.at[i] != 0) << i;
    return tn_same_shape(call);
}

tn_status tn_infer_expand(tn_call *call)
{
    const tn_sizes_params *p = call->params;
    if (p->sizes.count < 0)
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    tn_dim *sizes = TN_DUP(call->arena, tn_dim, p->sizes.at, p->sizes.count);
    TN_TRY(tn_equate_repeated_heads(call, call->in[0]->shape, sizes, p->sizes.count));
    tn_shape target = {p->sizes.count, sizes}, both = target;
    TN_TRY(tn_demand_broadcast(call, &both, call->in[0]->shape));
    if (!p->two_way && tn_shape_differs(both, target))
        return tn_fail(TN_INVALID, "the input does not broadcast to the target");
    tn_set_result_shape(call, 0, p->two_way ? both : target);
    return TN_OK;
}

tn_status tn_infer_tile(tn_call *call)
{
    const tn_sizes_params *p = call->params;
    int rank = call->in[0]->shape.rank;
    if (p->sizes.count < 0)
        return tn_only_rank(call, rank);
    if (p->sizes.count != rank)
        return tn_fail(TN_INVALID, "there must be a repeat count for each axis");
    tn_dim *dims = tn_result_like_operand(call, 0);
    for (int i = 0; i < rank; i++) {
        TN_TRY(tn_demand_at_most(call, 0, p->sizes.at[i]));
        dims[i] = tn_dim_mul(dims[i], p->sizes.at[i]);
    }
    return TN_OK;
}

tn_status tn_infer_concat(tn_call *call)
{
    tn_concat_params *p = call->params;
    int part_rank = TN_UNKNOWN_RANK;
    for (int k = 0; k < p->count; k++)
        part_rank = (int)tn_max(part_rank, call->in[p->first + k]->shape.rank);
    if (part_rank < 0 || !tn_dim_is_number(p->axis))
        return tn_only_rank(call, part_rank < 0 ? part_rank : part_rank + p->stacks);
    TN_TRY(tn_resolve_axis(&p->axis, part_rank + p->stacks));

    tn_dim *dims = tn_result_dims(call, 0, part_rank + p->stacks);
    dims[p->axis] = p->stacks ? p->count : 0;
    for (int k = 0; k < p->count; k++) {
        tn_shape part;
        TN_TRY(tn_operand_with_rank(call, p->first + k, part_rank, &part));
        for (int i = 0; i < part_rank; i++) {
            if (i == p->axis && !p->stacks)
                dims[i] = tn_dim_add(dims[i], part.dims[i]);
            else
                TN_TRY(tn_demand_equal(call, &dims[i + (p->stacks && i >= p->axis)], part.dims[i]));
        }
    }
    return TN_OK;
}

static tn_status demand_pad_source(tn_call *call, tn_pad_mode mode, tn_dim size, tn_dim amount)
{
    if (mode == TN_PAD_CONSTANT || tn_dim_at_most(amount, 0))
        return TN_OK;
    return tn_demand_at_most(call, tn_dim_min(amount, 1), size);
}

tn_status tn_infer_pad(tn_call *call)
{
    tn_pad_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (p->amounts.count < 0 || (p->has_axes && !tn_list_is_concrete(p->axes)))
        return tn_only_rank(call, x.rank);
    int count = p->has_axes ? p->axes.count : x.rank;
    if (p->amounts.count != 2 * count)
        return tn_fail(TN_INVALID, "there must be two amounts for each of %d axes", count);
    TN_TRY(tn_resolve_axes(p->has_axes ? p->axes : tn_no_list(), x.rank, false, &(tn_axis_set){0}));

    tn_dim *dims = tn_result_like_operand(call, 0);
    tn_dim *before = TN_ARRAY(call->arena, tn_dim, x.rank),
           *after = TN_ARRAY(call->arena, tn_dim, x.rank);
    for (int i = 0; i < count; i++) {
        int64_t axis = p->has_axes ? (p->axes.at[i] + x.rank) % x.rank : i;
        before[axis] = p->amounts.at[p->interleaved ? 2 * i : i];
        after[axis] = p->amounts.at[p->interleaved ? 2 * i + 1 : count + i];
        tn_dim kept = tn_dim_add(
            x.dims[axis], tn_dim_add(tn_dim_min(before[axis], 0), tn_dim_min(after[axis], 0)));
        TN_TRY(demand_pad_source(call, p->mode, kept, tn_dim_max(before[axis], after[axis])));
        dims[axis] = tn_dim_add(x.dims[axis], tn_dim_add(before[axis], after[axis]));
    }
    p->before = before;
    p->after = after;
    return TN_OK;
}

tn_status tn_infer_batch_and_space(tn_call *call)
{
    const tn_block_params *p = call->params;
    bool to_batch = call->node->kind == TN_SPACE_TO_BATCH;
    int rank = call->in[0]->shape.rank;
    if (p->block.count < 0 || p->margins.count < 0)
        return tn_only_rank(call, rank);
    if (p->block.count >= rank || p->margins.count != 2 * p->block.count)
        return tn_fail(TN_INVALID, "the block and its margins do not fit the input's axes");

    tn_dim *dims = tn_result_like_operand(call, 0),
           cells = tn_dim_product(p->block.at, p->block.count);
    for (ptrdiff_t i = 0; i < p->block.count; i++) {
        tn_dim block = p->block.at[i], before = p->margins.at[2 * i],
               after = p->margins.at[2 * i + 1];
        tn_dim margin = tn_dim_add(before, after), padded = tn_dim_add(dims[i + 1], margin);
        if (tn_dim_below(block, 1) || tn_dim_below(before, 0) || tn_dim_below(after, 0))
            return tn_fail(TN_INVALID, "a block is empty or a margin negative");
        if (to_batch)
            TN_TRY(tn_demand_divisible(call, padded, block));
        dims[i + 1] = to_batch ? tn_dim_div(padded, block)
                               : tn_dim_sub(tn_dim_mul(dims[i + 1], block), margin);
    }
    if (!to_batch)
        TN_TRY(tn_demand_divisible(call, dims[0], cells));
    dims[0] = to_batch ? tn_dim_mul(dims[0], cells) : tn_dim_div(dims[0], cells);
    return TN_OK;
}

tn_status tn_infer_depth_and_space(tn_call *call)
{
    const tn_depth_params *p = call->params;
    tn_shape x;
    TN_TRY(tn_operand_with_rank(call, 0, 4, &x));
    if (p->block < 1 || p->block > INT32_MAX)
        return tn_fail(TN_INVALID, "the block size %" PRId64 " is out of range", p->block);

    tn_dim *dims = tn_result_dims(call, 0, 4);
    dims[0] = x.dims[0];
    for (int i = 1; i < 4; i++) {
        bool is_depth = i == (p->channels_last ? 3 : 1),
             shrinks = is_depth == (call->node->kind == TN_DEPTH_TO_SPACE);
        tn_dim factor = is_depth ? p->block * p->block : p->block;
        if (shrinks)
            TN_TRY(tn_demand_divisible(call, x.dims[i], factor));
        dims[i] = shrinks ? tn_dim_div(x.dims[i], factor) : tn_dim_mul(x.dims[i], factor);
    }
    return TN_OK;
}

tn_status tn_infer_reverse_sequence(tn_call *call)
{
    tn_reverse_sequence_params *p = call->params;
    TN_TRY(tn_resolve_axis(&p->batch_axis, call->in[0]->shape.rank));
    TN_TRY(tn_resolve_axis(&p->time_axis, call->in[0]->shape.rank));
    if (p->batch_axis == p->time_axis)
        return tn_fail(TN_INVALID, "the batch and the sequence share an axis");
    return tn_demand_vector(call, 1, &tn_result_like_operand(call, 0)[p->batch_axis]);
}

tn_status tn_infer_roll(tn_call *call)
{
    const tn_roll_params *p = call->params;
    call->complete = tn_list_is_concrete(p->shifts) && tn_list_is_concrete(p->axes);
    if (call->complete && p->shifts.count != p->axes.count)
        return tn_fail(TN_INVALID, "there must be a shift for each axis listed");
    if (call->complete)
        TN_TRY(tn_resolve_axes(p->axes, call->in[0]->shape.rank, true, &(tn_axis_set){0}));
    return tn_same_shape(call);
}
