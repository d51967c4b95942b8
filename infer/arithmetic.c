#include "infer/arithmetic.h"

/* A truth is a dim that is 1 or 0. Without a proof either way it is an expression, which the
 * constraints may yet settle. */
static tn_dim less(tn_dim a, tn_dim b)
{
    return tn_is_below(NULL, a, b);
}

static tn_dim not_equal(tn_dim a, tn_dim b)
{
    return tn_dim_add(less(a, b), less(b, a));
}

static tn_dim equal(tn_dim a, tn_dim b)
{
    return tn_dim_sub(1, not_equal(a, b));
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
    return tn_dim_mul(a, b);
}

static tn_dim either(tn_dim a, tn_dim b)
{
    return tn_dim_sub(1, both(tn_dim_sub(1, a), tn_dim_sub(1, b)));
}

tn_dim tn_truncate_div(tn_dim a, tn_dim b)
{
    if (!tn_dim_at_most(0, b))
        return tn_dim_at_most(b, 0) ? tn_dim_sub(0, tn_truncate_div(a, tn_dim_sub(0, b)))
                                    : TN_UNKNOWN;
    if (tn_dim_at_most(0, a))
        return tn_dim_div(a, b);
    return tn_dim_add(tn_dim_div(tn_dim_max(a, 0), b), tn_dim_ceil_div(tn_dim_min(a, 0), b));
}

static tn_dim truncate_mod(tn_dim a, tn_dim b)
{
    return b == 0 ? TN_UNKNOWN : tn_dim_sub(a, tn_dim_mul(b, tn_truncate_div(a, b)));
}

static tn_dim power(tn_dim a, tn_dim b)
{
    enum { HIGHEST = 4 };
    const tn_dim factors[HIGHEST] = {a, a, a, a};
    return b >= 0 && b <= HIGHEST ? tn_dim_product(factors, (int)b) : TN_UNKNOWN;
}

static tn_dim (*const arithmetic[TN_KIND_COUNT])(tn_dim, tn_dim) = {
    [TN_ADD] = tn_dim_add,
    [TN_AND] = both,
    [TN_DIV] = tn_truncate_div,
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
    [TN_POW] = power,
    [TN_REDUCE_ALL] = both,
    [TN_REDUCE_ANY] = either,
    [TN_REDUCE_MAX] = tn_dim_max,
    [TN_REDUCE_MIN] = tn_dim_min,
    [TN_REDUCE_PROD] = tn_dim_mul,
    [TN_REDUCE_SUM] = tn_dim_add,
    [TN_SUB] = tn_dim_sub,
    [TN_TRUNCATE_DIV] = tn_truncate_div,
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

/* Where an element of a tensor of the shape `whole` lies in one that broadcasts to it. */
static int64_t index_in(tn_shape part, tn_shape whole, int64_t index)
{
    int64_t found = 0, stride = 1;
    for (int i = 1; i <= part.rank; i++) {
        int64_t size = part.dims[part.rank - i];
        found += index % whole.dims[whole.rank - i] % size * stride;
        index /= whole.dims[whole.rank - i];
        stride *= size;
    }
    return found;
}

/* The operand's elements, one for each of the result's; NULL if it cannot hold dims. */
static tn_dim *stretched(tn_call *call, int index)
{
    tn_shape own = tn_operand_shape(call, index), whole = call->out[0].shape;
    if (!holds_dims(tn_operand_dtype(call, index)) || own.rank > whole.rank)
        return NULL;
    int count = result_count(call);
    tn_list list = tn_operand_list(call, index);
    tn_dim *elements = TN_ARRAY(call->inference->scratch, tn_dim, count);
    for (int i = 0; i < count; i++)
        elements[i] = list.count > 0 ? list.at[index_in(own, whole, i)] : TN_UNKNOWN;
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
    if (tn_check_foldable(call) != TN_OK)
        return;
    if (given && tn_dtype_in(given->dtype, TN_NUMBERS) && tn_dtype_in(to, TN_NUMBERS)) {
        /* The operand that lends its dtype need not be constant. */
        call->out[0].constant = tn_tensor_from(call->arena, to, call->out[0].shape, given->dtype,
                                               tn_tensor_data(given));
        return;
    }
    bool from_floats =
        tn_dtype_in(tn_operand_dtype(call, 0), TN_FLOATS) && tn_dtype_in(to, TN_INDICES);
    tn_dim *x = from_floats      ? TN_ARRAY(call->inference->scratch, tn_dim, result_count(call))
                : holds_dims(to) ? stretched(call, 0)
                                 : NULL;
    for (int i = 0; x && i < result_count(call); i++) {
        if (from_floats)
            x[i] = tn_truncated_element(call, i);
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

static tn_dim select_dim(tn_dim condition, tn_dim yes, tn_dim no)
{
    if (tn_expr_of(condition) && (condition == less(yes, no) || condition == less_equal(yes, no)))
        return tn_dim_min(yes, no);
    if (tn_expr_of(condition) && (condition == less(no, yes) || condition == less_equal(no, yes)))
        return tn_dim_max(yes, no);
    return tn_dim_select(condition, yes, no);
}

void tn_select_elements(tn_call *call)
{
    bool by_rows = call->params && call->in[0]->shape.rank == 1 && call->out[0].shape.rank > 1;
    tn_dim *condition = by_rows ? NULL : stretched(call, 0), *yes = stretched(call, 1),
           *no = stretched(call, 2);
    if (!condition || !yes || !no)
        return;
    for (int i = 0; i < result_count(call); i++)
        yes[i] = select_dim(condition[i], yes[i], no[i]);
    call->out[0].elements = yes;
}

void tn_reduce_elements(tn_call *call)
{
    tn_dim (*combine)(tn_dim, tn_dim) = arithmetic[call->node->kind];
    const tn_desc *x = call->in[0];
    if (!combine || !x->elements || !holds_dims(call->out[0].dtype))
        return;
    tn_dim kept[TN_MAX_RANK];
    for (int i = 0; i < x->shape.rank; i++)
        kept[i] = tn_has_axis(((const tn_reduce_params *)call->params)->reduced, i)
                      ? 1
                      : x->shape.dims[i];

    tn_dim *totals = TN_ARRAY(call->inference->scratch, tn_dim, result_count(call));
    bool begun[TN_SMALL_TENSOR] = {0};
    for (int i = 0, count = tn_operand_list(call, 0).count; i < count; i++) {
        int64_t at = index_in((tn_shape){x->shape.rank, kept}, x->shape, i);
        totals[at] = begun[at] ? combine(totals[at], x->elements[i]) : x->elements[i];
        begun[at] = true;
    }
    call->out[0].elements = totals;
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
