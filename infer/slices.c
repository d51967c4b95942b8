/* Slices and splits. */
#include "infer/shape_rules.h"

/* An index from the start of the axis. One past any size moves closer, so as not to overflow. */
static tn_dim absolute(const tn_call *call, tn_dim index, tn_dim size)
{
    if (tn_dim_is_number(index) && (index > TN_LARGEST_SIZE || index < -TN_LARGEST_SIZE))
        return index > 0 ? size : -1;
    if (index == INT32_MAX) /* How exporters write "to the end" in 32 bits. */
        return size;
    return tn_dim_add(index, tn_dim_mul(size, tn_is_below(call, index, 0)));
}

/* A length of -1 stands for the rest of the axis. */
static tn_status take_strictly(tn_call *call, tn_slice_item item, tn_dim size, tn_slice_axis *taken)
{
    tn_dim rest = tn_dim_sub(size, item.begin), length = item.open_end ? rest : item.length;
    if (!tn_dim_is_number(item.length))
        length = tn_dim_select(tn_is_below(call, length, 0), rest, length);
    TN_TRY(tn_demand_at_most(call, 0, item.begin));
    TN_TRY(tn_demand_at_most(call, 0, length));
    *taken = (tn_slice_axis){item.begin, 1, length};
    return tn_demand_at_most(call, tn_dim_add(item.begin, length), size);
}

/* How many of [first, end) lie in [0, size). As one min, x[1:] and x[:-1] come out alike. */
static tn_dim overlap(tn_dim first, tn_dim end, tn_dim size)
{
    tn_dim from_first = tn_dim_min(tn_dim_sub(end, first), tn_dim_sub(size, first));
    return tn_dim_max(tn_dim_min(from_first, tn_dim_min(end, size)), 0);
}

static tn_status take_range(const tn_call *call, tn_slice_item item, tn_dim size,
                            tn_slice_axis *taken)
{
    const tn_slice_params *p = call->params;
    if (item.step == 0)
        return tn_fail(TN_INVALID, "a step is 0");
    bool forwards = tn_knows_at_most(call, 0, item.step);
    *taken = (tn_slice_axis){TN_UNKNOWN, TN_UNKNOWN, TN_UNKNOWN};
    if (!forwards && !tn_knows_at_most(call, item.step, 0))
        return TN_OK;

    tn_dim last = tn_dim_sub(size, 1), step = item.step;
    if (tn_dim_is_number(step))
        step = tn_clamp(step, -TN_LARGEST_SIZE, TN_LARGEST_SIZE);
    tn_dim begin = item.open_begin ? (forwards ? 0 : last) : absolute(call, item.begin, size);
    tn_dim end = item.open_end ? (forwards ? size : -1) : absolute(call, item.end, size);
    if (forwards) {
        *taken = (tn_slice_axis){tn_dim_min(tn_dim_max(begin, 0), size), step,
                                 tn_dim_ceil_div(overlap(begin, end, size), step)};
        return TN_OK;
    }
    begin = tn_dim_min(tn_dim_max(begin, p->clamps_to_first ? 0 : -1), last);
    tn_dim span = overlap(tn_dim_add(end, 1), tn_dim_add(begin, 1), size);
    *taken = (tn_slice_axis){begin, step, tn_dim_ceil_div(span, tn_dim_sub(0, step))};
    return TN_OK;
}

static tn_status take(tn_call *call, tn_slice_item item, tn_dim size, tn_slice_axis *taken)
{
    const tn_slice_params *p = call->params;
    if (item.role == TN_SLICE_RANGE)
        return p->strict ? take_strictly(call, item, size, taken)
                         : take_range(call, item, size, taken);
    *taken = (tn_slice_axis){absolute(call, item.begin, size), 1, 1};
    TN_TRY_AT(tn_demand_at_most(call, 0, taken->start), "the index is out of range");
    TN_TRY_AT(tn_demand_at_most(call, tn_dim_add(taken->start, 1), size),
              "the index is out of range");
    return TN_OK;
}

static tn_status slice_listed_axes(tn_call *call, tn_shape x, tn_slice_axis *taken)
{
    const tn_slice_params *p = call->params;
    TN_TRY(tn_resolve_axes(p->axes, x.rank, false, &(tn_axis_set){0}));
    tn_dim *dims = tn_result_like_operand(call, 0);
    for (int i = 0; i < p->count; i++) {
        int64_t axis = (p->axes.at[i] + x.rank) % x.rank;
        TN_TRY(take(call, p->items[i], x.dims[axis], &taken[axis]));
        dims[axis] = taken[axis].size;
    }
    return TN_OK;
}

static tn_status slice_in_order(tn_call *call, tn_shape x, tn_slice_axis *taken)
{
    const tn_slice_params *p = call->params;
    int roles[TN_SLICE_ELLIPSIS + 1] = {0};
    for (int i = 0; i < p->count; i++)
        roles[p->items[i].role]++;
    int untouched = x.rank - roles[TN_SLICE_RANGE] - roles[TN_SLICE_INDEX], axis = 0;
    if (untouched < 0 || roles[TN_SLICE_ELLIPSIS] > 1)
        return tn_fail(TN_INVALID, "there are too many indices or ellipses");

    tn_dim *dims =
        tn_result_dims(call, 0, x.rank - roles[TN_SLICE_INDEX] + roles[TN_SLICE_NEW_AXIS]);
    for (int i = 0; i <= p->count; i++) {
        tn_slice_role role = i < p->count ? p->items[i].role : TN_SLICE_ELLIPSIS;
        for (; role == TN_SLICE_ELLIPSIS && untouched > 0; untouched--)
            *dims++ = x.dims[axis++];
        if (role == TN_SLICE_NEW_AXIS)
            *dims++ = 1;
        if (role != TN_SLICE_RANGE && role != TN_SLICE_INDEX)
            continue;
        TN_TRY(take(call, p->items[i], x.dims[axis], &taken[axis]));
        if (role == TN_SLICE_RANGE)
            *dims++ = taken[axis].size;
        axis++;
    }
    return TN_OK;
}

tn_status tn_infer_slice(tn_call *call)
{
    tn_slice_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (p->count < 0 || (p->has_axes && !tn_list_is_concrete(p->axes)))
        return tn_only_rank(call, p->strict || p->clamps_to_first ? x.rank : TN_UNKNOWN_RANK);

    tn_slice_axis *taken = TN_ARRAY(call->arena, tn_slice_axis, x.rank);
    for (int i = 0; i < x.rank; i++)
        taken[i] = (tn_slice_axis){0, 1, x.dims[i]};
    p->taken = taken;
    return p->has_axes ? slice_listed_axes(call, x, taken) : slice_in_order(call, x, taken);
}

tn_status tn_infer_slice_update(tn_call *call)
{
    tn_slice_params *p = call->params;
    TN_TRY(tn_infer_slice(call));
    p->part = call->out[0].shape;
    tn_shape both = p->part;
    TN_TRY(tn_demand_broadcast(call, &both, call->in[call->in_count - 1]->shape));
    if (tn_shape_differs(both, p->part))
        return tn_fail(TN_INVALID, "the new value does not broadcast to the slice");
    return tn_same_shape(call);
}

static tn_status listed_sizes(tn_call *call, tn_dim whole, tn_dim *sizes, int count)
{
    const tn_split_params *p = call->params;
    if (p->sizes.count >= 0 && p->sizes.count != count)
        return tn_fail(TN_INVALID, "there are %d sizes for %d outputs", p->sizes.count, count);
    tn_dim total = 0, *rest = NULL;
    for (int i = 0; i < count; i++) {
        sizes[i] = p->sizes.count < 0 ? TN_UNKNOWN : p->sizes.at[i];
        if (sizes[i] == -1 && !rest)
            rest = &sizes[i];
        else
            total = tn_dim_add(total, sizes[i]);
        if (tn_dim_below(whole, sizes[i])) /* The total may overflow, and then says nothing. */
            return tn_fail(TN_INVALID, "part %d is longer than the whole", i);
    }
    if (rest)
        *rest = tn_dim_sub(whole, total);
    return rest ? TN_OK : tn_demand_equal(call, &total, whole);
}

static tn_status split_sizes(tn_call *call, tn_dim whole, tn_dim *sizes, int count)
{
    const tn_split_params *p = call->params;
    if (p->unstacks)
        return tn_demand_equal(call, &whole, count);
    if (p->has_sizes)
        return listed_sizes(call, whole, sizes, count);

    tn_dim each = p->last_is_smaller ? tn_dim_ceil_div(whole, count) : tn_dim_div(whole, count);
    for (int i = 0; i < count; i++)
        sizes[i] =
            i == count - 1 && p->last_is_smaller ? tn_dim_sub(whole, tn_dim_mul(each, i)) : each;
    return p->last_is_smaller ? TN_OK : tn_demand_divisible(call, whole, count);
}

tn_status tn_infer_split(tn_call *call)
{
    tn_split_params *p = call->params;
    tn_shape x = call->in[p->data]->shape;
    tn_dim *sizes = TN_ARRAY(call->arena, tn_dim, call->out_count);
    call->complete = tn_dim_is_number(p->axis);
    if (call->complete) {
        TN_TRY(tn_resolve_axis(&p->axis, x.rank));
        TN_TRY(split_sizes(call, x.dims[p->axis], sizes, call->out_count));
    }
    for (int k = 0; k < call->out_count; k++) {
        tn_dim *dims = tn_result_dims(call, k, x.rank - p->unstacks);
        for (int i = 0; call->complete && i < x.rank; i++)
            if (i != p->axis || !p->unstacks)
                *dims++ = i == p->axis ? sizes[k] : x.dims[i];
    }
    return TN_OK;
}
