/* Kinds that give the same elements another shape. */
#include "infer/shape_rules.h"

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

/* Beside a 0, TensorFlow solves for -1 as if the zeros on both sides were not there. ONNX
 * Runtime refuses. */
static tn_status solve_rest(tn_call *call, tn_shape x, tn_shape target, int rest, tn_dim *solved)
{
    bool has_zero = product_without(target, rest, false) == 0;
    if (has_zero && !call->inference && tn_model_format(tn_node_model(call->node)) == TN_ONNX)
        return tn_fail(TN_INVALID, "beside a 0, the target's -1 could be any size");
    tn_dim total = product_without(x, -1, has_zero),
           others = product_without(target, rest, has_zero);
    *solved = tn_dim_div(total, others);
    return has_zero ? TN_OK : tn_demand_divisible(call, total, others);
}

/* With no plain -1, an expression may come to that. It cannot if the sizes multiply out; if it is
 * the only one in doubt it is the rest either way; and otherwise there is no telling. */
static int find_hidden_rest(const tn_call *call, tn_shape x, tn_dim *dims, int rank)
{
    if (x.rank >= 0 && tn_dim_equal(tn_shape_span(x, 0, x.rank), tn_dim_product(dims, rank)))
        return -1;
    int doubts = 0, last = -1;
    bool is_expression = false;
    for (int i = 0; i < rank; i++) {
        if (tn_dim_is_number(dims[i]) || tn_knows_at_most(call, 0, dims[i]))
            continue;
        is_expression = dims[i] != TN_UNKNOWN;
        dims[i] = TN_UNKNOWN;
        doubts++;
        last = i;
    }
    /* Beside a 0, any size will do. */
    tn_dim others = product_without((tn_shape){rank, dims}, last, false);
    return doubts == 1 && (is_expression ? others != 0 : tn_knows_at_most(call, 1, others)) ? last
                                                                                            : -1;
}

tn_status tn_infer_reshape(tn_call *call)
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
    if (rest < 0)
        rest = find_hidden_rest(call, x, dims, p->sizes.count);
    if (x.rank < 0)
        return TN_OK;

    tn_shape target = call->out[0].shape;
    TN_TRY(tn_equate_reshaped_heads(call, x, dims, target.rank, rest));
    if (rest >= 0)
        TN_TRY_AT(solve_rest(call, x, target, rest, &dims[rest]), "cannot reshape");
    if (call->inference && rest > 0)
        TN_TRY(tn_check_dynamic_batch(call, x, target));
    tn_dim count = tn_shape_span(x, 0, x.rank);
    TN_TRY_AT(tn_demand_equal(call, &count, tn_shape_span(target, 0, target.rank)),
              "cannot reshape");
    return finish_view(call);
}

tn_status tn_infer_flatten(tn_call *call)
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

tn_status tn_infer_squeeze(tn_call *call)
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

tn_status tn_infer_unsqueeze(tn_call *call)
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

tn_status tn_infer_ensure_shape(tn_call *call)
{
    const tn_sizes_params *p = call->params;
    if (p->sizes.count < 0)
        return tn_same_shape(call);
    tn_shape x;
    TN_TRY(tn_operand_with_rank(call, 0, p->sizes.count, &x));
    tn_dim *dims = tn_result_dims(call, 0, x.rank);
    for (int i = 0; i < x.rank; i++) {
        dims[i] = x.dims[i];
        TN_TRY(tn_demand_equal(call, &dims[i], p->sizes.at[i]));
    }
    return finish_view(call);
}
