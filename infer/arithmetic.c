#include "infer/arithmetic.h"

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
    [TN_REDUCE_ALL] = both,
    [TN_REDUCE_ANY] = either,
    [TN_REDUCE_MAX] = tn_dim_max,
    [TN_REDUCE_MIN] = tn_dim_min,
    [TN_REDUCE_PROD] = tn_dim_mul,
    [TN_REDUCE_SUM] = tn_dim_add,
    [TN_SUB] = tn_dim_sub,
    [TN_TRUNCATE_DIV] = truncate_div,
    [TN_TRUNCATE_MOD] = truncate_mod,
    [TN_XOR] = not_equal,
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

static tn_dim apply_unary(tn_kind kind, tn_dim x)
{
    switch (kind) {
    case TN_ABS:
        return tn_dim_max(x, tn_dim_sub(0, x));
    case TN_NEG:
        return tn_dim_sub(0, x);
    case TN_NOT:
        return tn_dim_sub(1, x);
    case TN_RELU:
        return tn_dim_max(x, 0);
    case TN_SIGN:
        return tn_dim_min(tn_dim_max(x, -1), 1);
    case TN_SQUARE:
        return tn_dim_mul(x, x);
    default:
        return TN_UNKNOWN;
    }
}

void tn_unary_elements(tn_call *call)
{
    tn_dim *x = stretched(call, 0);
    for (int i = 0; x && i < result_count(call); i++)
        x[i] = apply_unary(call->node->kind, x[i]);
    call->out[0].elements = x;
}

void tn_clip_elements(tn_call *call)
{
    bool low_wins = ((const tn_clip_params *)call->params)->low_wins;
    tn_dim *x = stretched(call, 0);
    for (int step = 0; x && step < 2; step++) {
        int index = low_wins ? 2 - step : 1 + step;
        const tn_dim *bound = stretched(call, index);
        for (int i = 0; tn_has_operand(call, index) && i < result_count(call); i++)
            x[i] = (index == 1 ? tn_dim_max : tn_dim_min)(x[i], bound ? bound[i] : TN_UNKNOWN);
    }
    call->out[0].elements = x;
}

void tn_cast_elements(tn_call *call)
{
    const tn_tensor *given = call->in[0]->constant;
    tn_dtype to = call->out[0].dtype;
    if (given && tn_dtype_in(given->dtype, TN_NUMBERS) && tn_dtype_in(to, TN_NUMBERS)) {
        /* The operand that lends its dtype need not be constant. */
        call->out[0].constant = tn_tensor_from(call->arena, to, call->out[0].shape, given->dtype,
                                               tn_tensor_data(given));
        return;
    }
    tn_dim *x = holds_dims(call->out[0].dtype) ? stretched(call, 0) : NULL;
    for (int i = 0; x && i < result_count(call); i++) {
        if (call->out[0].dtype == TN_BOOL)
            x[i] = not_equal(x[i], 0);
        else if (call->out[0].dtype == TN_INT32 && tn_dim_is_number(x[i]))
            x[i] = (int32_t)x[i];
    }
    call->out[0].elements = x;
}

void tn_binary_elements(tn_call *call)
{
    tn_dim (*combine)(tn_dim, tn_dim) = arithmetic[tn_binary_kind(call)];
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

void tn_select_elements(tn_call *call)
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

void tn_reduce_elements(tn_call *call)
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

void tn_cumulate_elements(tn_call *call)
{
    const tn_cumulate_params *p = call->params;
    tn_dim (*combine)(tn_dim, tn_dim) = arithmetic[p->reduction];
    tn_dim *x =
        combine && call->complete && call->out[0].shape.rank == 1 ? stretched(call, 0) : NULL;
    tn_dim total = p->reduction == TN_REDUCE_PROD;
    for (int step = 0, count = result_count(call); x && step < count; step++) {
        tn_dim *element = &x[p->reverse ? count - 1 - step : step], before = total;
        total = combine(total, *element);
        *element = p->exclusive ? before : total;
    }
    call->out[0].elements = x;
}
