/* Elementwise kinds and reductions, and their arithmetic on symbolic elements. */
#include "infer/shape_rules.h"

static tn_status infer_unary(tn_call *call)
{
    tn_unary_params *p = call->params ? call->params : TN_PARAMS(call, tn_unary_params);
    p->kind = call->node->kind;
    return tn_same_shape(call);
}

static tn_status infer_cast(tn_call *call)
{
    const tn_cast_params *p = call->params;
    if (p)
        call->out[0].dtype = p->to;
    return tn_same_shape(call);
}

static tn_status infer_broadcast(tn_call *call)
{
    tn_same_shape(call);
    for (int i = 1; i < call->in_count; i++)
        TN_TRY(tn_demand_broadcast(call, &call->out[0].shape, call->in[i]->shape));
    return TN_OK;
}

static tn_status infer_select(tn_call *call)
{
    tn_shape condition = call->in[0]->shape;
    if (!call->params || condition.rank != 1 || call->in[1]->shape.rank <= 1)
        return infer_broadcast(call);
    tn_dim *dims = tn_result_like_operand(call, 1);
    TN_TRY(tn_demand_equal(call, &dims[0], condition.dims[0]));
    return tn_demand_broadcast(call, &call->out[0].shape, call->in[2]->shape);
}

static tn_status infer_bias_add(tn_call *call)
{
    tn_bias_add_params *p = call->params;
    tn_dim *dims = tn_result_like_operand(call, 0);
    if (call->out[0].shape.rank < 0)
        return TN_OK;
    TN_TRY(tn_resolve_axis(&p->axis, call->out[0].shape.rank));
    return tn_demand_vector(call, 1, &dims[p->axis]);
}

static tn_status infer_reduce(tn_call *call)
{
    tn_reduce_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (!tn_list_is_concrete(p->axes))
        return tn_only_rank(call, p->keep_dims ? x.rank : TN_UNKNOWN_RANK);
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

/* 1 or 0 if a proof either way was found. */
static tn_dim verdict(bool yes, bool no)
{
    return yes ? 1 : no ? 0 : TN_UNKNOWN;
}

static tn_dim equal(tn_dim a, tn_dim b)
{
    return verdict(tn_dim_equal(a, b), tn_dim_differs(a, b));
}

static tn_dim not_equal(tn_dim a, tn_dim b)
{
    return tn_dim_sub(1, equal(a, b));
}

static tn_dim less(tn_dim a, tn_dim b)
{
    return verdict(tn_dim_below(a, b), tn_dim_at_most(b, a));
}

static tn_dim greater(tn_dim a, tn_dim b)
{
    return less(b, a);
}

static tn_dim less_equal(tn_dim a, tn_dim b)
{
    return tn_dim_sub(1, less(b, a));
}

static tn_dim greater_equal(tn_dim a, tn_dim b)
{
    return tn_dim_sub(1, less(a, b));
}

static tn_dim both(tn_dim a, tn_dim b)
{
    return verdict(a == 1 && b == 1, a == 0 || b == 0);
}

static tn_dim either(tn_dim a, tn_dim b)
{
    return verdict(a == 1 || b == 1, a == 0 && b == 0);
}

/* Rounds towards zero, so the signs must be known. */
static tn_dim truncate_div(tn_dim a, tn_dim b)
{
    if (!tn_dim_at_most(0, b))
        return tn_dim_at_most(b, 0) ? tn_dim_sub(0, truncate_div(a, tn_dim_sub(0, b))) : TN_UNKNOWN;
    if (tn_dim_at_most(0, a))
        return tn_dim_div(a, b);
    return tn_dim_add(tn_dim_div(tn_dim_max(a, 0), b), tn_dim_ceil_div(tn_dim_min(a, 0), b));
}

static tn_dim truncate_mod(tn_dim a, tn_dim b)
{
    return b == 0 ? TN_UNKNOWN : tn_dim_sub(a, tn_dim_mul(b, truncate_div(a, b)));
}

static tn_dim (*const arithmetic[TN_KIND_COUNT])(tn_dim, tn_dim) = {
    [TN_ADD] = tn_dim_add,
    [TN_AND] = both,
    [TN_DIV] = truncate_div,
    [TN_EQUAL] = equal,
    [TN_FLOOR_DIV] = tn_dim_div,
    [TN_FLOOR_MOD] = tn_dim_mod,
    [TN_GREATER] = greater,
    [TN_GREATER_EQUAL] = greater_equal,
    [TN_LESS] = less,
    [TN_LESS_EQUAL] = less_equal,
    [TN_MAXIMUM] = tn_dim_max,
    [TN_MINIMUM] = tn_dim_min,
    [TN_MUL] = tn_dim_mul,
    [TN_NOT_EQUAL] = not_equal,
    [TN_OR] = either,
    [TN_REDUCE_MAX] = tn_dim_max,
    [TN_REDUCE_MIN] = tn_dim_min,
    [TN_REDUCE_PROD] = tn_dim_mul,
    [TN_REDUCE_SUM] = tn_dim_add,
    [TN_SUB] = tn_dim_sub,
    [TN_TRUNCATE_MOD] = truncate_mod,
};

/* Sizes do not overflow these, so arithmetic on them is that of dims. */
static bool holds_dims(tn_dtype dtype)
{
    return tn_dtype_in(dtype, TN_INDICES | TN_ONLY(TN_BOOL));
}

static int result_count(const tn_call *call)
{
    return (int)tn_shape_span(call->out[0].shape, 0, call->out[0].shape.rank);
}

/* The operand's elements, one for each of the result's; NULL unless it broadcasts simply. */
static tn_dim *stretched(tn_call *call, int index)
{
    int count = result_count(call);
    tn_list list =
        holds_dims(tn_operand_dtype(call, index)) ? tn_operand_list(call, index) : tn_no_list();
    if (list.count != 1 && list.count != count)
        return NULL;
    tn_dim *elements = TN_ARRAY(call->inference->scratch, tn_dim, count);
    for (int i = 0; i < count; i++)
        elements[i] = list.at[list.count == 1 ? 0 : i];
    return elements;
}

static void unary_elements(tn_call *call)
{
    tn_kind kind = call->node->kind;
    tn_dim *x = kind == TN_NEG || kind == TN_NOT || kind == TN_ABS ? stretched(call, 0) : NULL;
    for (int i = 0; x && i < result_count(call); i++)
        x[i] = kind == TN_ABS ? tn_dim_max(x[i], tn_dim_sub(0, x[i]))
                              : tn_dim_sub(kind == TN_NOT, x[i]);
    call->out[0].elements = x;
}

static void cast_elements(tn_call *call)
{
    tn_dim *x = holds_dims(call->out[0].dtype) ? stretched(call, 0) : NULL;
    for (int i = 0; x && i < result_count(call); i++) {
        if (call->out[0].dtype == TN_BOOL)
            x[i] = not_equal(x[i], 0);
        else if (call->out[0].dtype == TN_INT32 && tn_dim_is_number(x[i]))
            x[i] = (int32_t)x[i];
    }
    call->out[0].elements = x;
}

static void binary_elements(tn_call *call)
{
    tn_dim (*combine)(tn_dim, tn_dim) = arithmetic[call->node->kind];
    tn_dim *result = combine ? stretched(call, 0) : NULL;
    for (int k = 1; result && k < call->in_count; k++) {
        const tn_dim *next = stretched(call, k);
        if (!next)
            return;
        for (int i = 0; i < result_count(call); i++)
            result[i] = combine(result[i], next[i]);
    }
    call->out[0].elements = result;
}

static void select_elements(tn_call *call)
{
    tn_dim *condition = stretched(call, 0), *yes = stretched(call, 1), *no = stretched(call, 2);
    if (!condition || !yes || !no)
        return;
    for (int i = 0; i < result_count(call); i++)
        yes[i] = condition[i] == 1 || yes[i] == no[i] ? yes[i]
                 : condition[i] == 0                  ? no[i]
                                                      : TN_UNKNOWN;
    call->out[0].elements = yes;
}

static void reduce_elements(tn_call *call)
{
    tn_dim (*combine)(tn_dim, tn_dim) = arithmetic[call->node->kind];
    const tn_dim *elements = call->in[0]->elements;
    if (!combine || !elements || !holds_dims(call->out[0].dtype) || result_count(call) != 1)
        return;
    tn_dim total = elements[0];
    for (int i = 1, count = tn_operand_list(call, 0).count; i < count; i++)
        total = combine(total, elements[i]);
    call->out[0].elements = TN_DUP(call->inference->scratch, tn_dim, &total, 1);
}

const tn_shape_rule tn_elementwise_shapes[] = {
    {TN_UNARY, infer_unary, TN_ANY_RANK, unary_elements},
    {TN_CAST, infer_cast, TN_ANY_RANK, cast_elements},
    {TN_BINARY, infer_broadcast, TN_ANY_RANK, binary_elements},
    {TN_SELECT, infer_select, 0, select_elements},
    {TN_BIAS_ADD, infer_bias_add, TN_ANY_RANK},
    {TN_REDUCE, infer_reduce, 0, reduce_elements},
    {0},
};
