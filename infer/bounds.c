/* What the constraints imply for the bounds of dims, and the simpler dims that follow from that.
 * Unlike an expression's own range, these hold only in the runs that are valid. */
#include "infer/shape_rules.h"

static const tn_range unbounded = {INT64_MIN, INT64_MAX};

static tn_range intersect(tn_range a, tn_range b)
{
    return (tn_range){tn_max(a.low, b.low), tn_min(a.high, b.high)};
}

/* Of a * x + b, for x in the range. */
static tn_range affine(tn_range x, int64_t a, int64_t b)
{
    return tn_combine_ranges(TN_FORM_SUM, tn_combine_ranges(TN_FORM_PRODUCT, x, (tn_range){a, a}),
                             (tn_range){b, b});
}

/* A dim as sign * core + offset. Bounds are kept by core, so n - m and m - n + 1 share them. */
typedef struct normalised {
    tn_dim core;
    int64_t sign, offset;
} normalised;

static normalised normalise(const tn_expr *expr)
{
    if (expr->form != TN_FORM_SUM)
        return (normalised){tn_dim_for(expr), 1, 0};
    int64_t sign = expr->terms[0].factor < 0 ? -1 : 1;
    return (normalised){tn_dim_mul(sign, tn_dim_sub(tn_dim_for(expr), expr->constant)), sign,
                        expr->constant};
}

static tn_range known_range(const void *context, tn_dim dim)
{
    const tn_inference *inference = context;
    const tn_expr *expr = tn_expr_of(dim);
    if (!expr || !inference->bounds.count)
        return tn_dim_range(dim);
    tn_range range = expr->count ? tn_range_from_parts(expr, known_range, inference) : expr->range;
    normalised n = normalise(expr);
    const tn_range *noted = tn_map_get_bytes(&inference->bounds, &n.core, sizeof n.core);
    return noted ? intersect(range, affine(*noted, n.sign, n.offset)) : range;
}

static void note(tn_inference *inference, const tn_expr *expr, tn_range range)
{
    normalised n = normalise(expr);
    if (n.core == TN_UNKNOWN)
        return;
    range = affine(affine(range, 1, -n.offset), n.sign, 0);
    void **slot = tn_map_slot_bytes(inference->arena, &inference->bounds,
                                    TN_DUP(inference->arena, tn_dim, &n.core, 1), sizeof n.core);
    range = intersect(range, *slot ? *(tn_range *)*slot : unbounded);
    *slot = TN_DUP(inference->arena, tn_range, &range, 1);
}

/* The x for which factor * x lies in the range. */
static tn_range divide_range(tn_range range, int64_t factor)
{
    if (factor < 0)
        return divide_range(affine(range, -1, 0), -factor);
    return (tn_range){range.low == INT64_MIN ? INT64_MIN : -tn_floor_div(-range.low, factor),
                      range.high == INT64_MAX ? INT64_MAX : tn_floor_div(range.high, factor)};
}

/* Whether the operands other than `skipped` all lie outside the range. */
static bool others_miss(const tn_inference *inference, const tn_expr *choice, int skipped,
                        tn_range range)
{
    for (int i = 0; i < choice->count; i++) {
        tn_range shared = intersect(range, known_range(inference, choice->terms[i].operand));
        if (i != skipped && shared.low <= shared.high)
            return false;
    }
    return true;
}

/* What the range of an expression says of one of its operands. */
static tn_range range_of_operand(const tn_inference *inference, const tn_expr *expr, int index,
                                 tn_range range)
{
    tn_term term = expr->terms[index];
    tn_dim divisor = expr->terms[expr->count - 1].operand;
    switch (expr->form) {
    case TN_FORM_SUM:
        return expr->count > 1 ? unbounded
                               : divide_range(affine(range, 1, -expr->constant), term.factor);
    case TN_FORM_PRODUCT:
        return range.low > 0 && tn_dim_range(term.operand).low >= 0 ? (tn_range){1, range.high}
                                                                    : unbounded;
    case TN_FORM_QUOTIENT:
        if (!tn_dim_is_number(divisor))
            return unbounded;
        return (tn_range){affine(range, divisor, 0).low, affine(range, divisor, divisor - 1).high};
    default:
        if (others_miss(inference, expr, index, range))
            return range;
        return (tn_range){expr->form == TN_FORM_MIN ? range.low : INT64_MIN,
                          expr->form == TN_FORM_MAX ? range.high : INT64_MAX};
    }
}

void tn_narrow(tn_inference *inference, tn_dim dim, tn_range range)
{
    const tn_expr *expr = tn_expr_of(dim);
    tn_range old = known_range(inference, dim), narrower = intersect(old, range);
    if (!expr || narrower.low > narrower.high ||
        (narrower.low == old.low && narrower.high == old.high))
        return;
    note(inference, expr, range);
    inference->epoch++;
    for (int i = 0; i < expr->count; i++)
        tn_narrow(inference, expr->terms[i].operand, range_of_operand(inference, expr, i, range));
}

static bool knows_at_most(const tn_inference *inference, tn_dim a, tn_dim b)
{
    return tn_dim_at_most(a, b) || (inference && inference->bounds.count &&
                                    known_range(inference, tn_dim_sub(b, a)).low >= 0);
}

bool tn_knows_at_most(const tn_call *call, tn_dim a, tn_dim b)
{
    return knows_at_most(call ? call->inference : NULL, a, b);
}

tn_dim tn_is_below(const tn_call *call, tn_dim a, tn_dim b)
{
    if (tn_dim_below(a, b) || tn_knows_at_most(call, tn_dim_add(a, 1), b))
        return 1;
    return tn_knows_at_most(call, b, a) ? 0 : tn_dim_min(tn_dim_max(tn_dim_sub(b, a), 0), 1);
}

tn_dim tn_dim_select(tn_dim condition, tn_dim yes, tn_dim no)
{
    if (tn_dim_is_number(condition) || yes == no)
        return condition ? yes : no;
    return tn_dim_add(no, tn_dim_mul(condition, tn_dim_sub(yes, no)));
}

/* Shortens the chain that it follows, so that a long one is not walked again. */
static tn_dim simpler_equal(const tn_inference *inference, tn_dim dim)
{
    for (tn_dim *last = NULL, *next;
         (next = tn_map_get_bytes(&inference->simpler, &dim, sizeof dim)); last = next) {
        dim = *next;
        if (last)
            *last = dim;
    }
    return dim;
}

/* n + a = n + b says that a = b. */
static void cancel_common_terms(tn_inference *inference, tn_dim *a, tn_dim *b)
{
    const tn_expr *x = tn_expr_of(*a), *y = tn_expr_of(*b);
    if (!x || !y || x->form != TN_FORM_SUM || y->form != TN_FORM_SUM)
        return;
    const tn_expr *gap = tn_expr_of(tn_simplify_dim(inference, tn_dim_sub(*a, *b)));
    if (gap && gap->form == TN_FORM_SUM && gap->count == 2 && gap->constant == 0 &&
        gap->terms[0].factor == -gap->terms[1].factor) {
        *a = gap->terms[0].operand;
        *b = gap->terms[1].operand;
    }
}

void tn_equate(tn_inference *inference, tn_dim a, tn_dim b)
{
    cancel_common_terms(inference, &a, &b);
    tn_narrow(inference, tn_dim_sub(a, b), (tn_range){0, 0});
    tn_narrow(inference, a, known_range(inference, b));
    tn_narrow(inference, b, known_range(inference, a));

    a = simpler_equal(inference, a);
    b = simpler_equal(inference, b);
    tn_dim pair[] = {tn_dim_simpler(a, b) ? b : a, tn_dim_simpler(a, b) ? a : b};
    if (a == b || tn_dim_is_number(pair[0]))
        return;
    tn_dim *kept = TN_DUP(inference->arena, tn_dim, pair, 2);
    *tn_map_slot_bytes(inference->arena, &inference->simpler, kept, sizeof *kept) = &kept[1];
    inference->epoch++;
}

/* Whether a min, max or broadcast that has `a` among its operands can do without `b`. */
static bool dominates(const tn_inference *inference, tn_form form, tn_dim a, tn_dim b)
{
    if (form == TN_FORM_BROADCAST)
        return knows_at_most(inference, 2, a);
    return form == TN_FORM_MIN ? knows_at_most(inference, a, b) : knows_at_most(inference, b, a);
}

static tn_dim settle_choice(const tn_inference *inference, const tn_expr *choice)
{
    for (int i = 0; i < choice->count; i++) {
        bool wins = true;
        for (int j = 0; j < choice->count && wins; j++)
            wins = i == j || dominates(inference, choice->form, choice->terms[i].operand,
                                       choice->terms[j].operand);
        if (wins)
            return choice->terms[i].operand;
    }
    return tn_dim_for(choice);
}

static tn_dim simplify_part(void *context, tn_dim part)
{
    const tn_inference *inference = context;
    tn_range range = known_range(inference, part);
    if (range.low == range.high)
        return tn_dim_of(range.low);
    const tn_expr *expr = tn_expr_of(part);
    return simpler_equal(inference, tn_is_choice(expr) ? settle_choice(inference, expr) : part);
}

typedef struct simplified {
    tn_dim given, result;
    int64_t epoch;
} simplified;

tn_dim tn_simplify_dim(tn_inference *inference, tn_dim dim)
{
    if (inference->epoch == 0 || !tn_expr_of(dim))
        return dim;
    simplified *last = tn_map_get_bytes(&inference->simplified, &dim, sizeof dim);
    if (!last) {
        last = TN_DUP(inference->arena, simplified, &(simplified){dim}, 1);
        *tn_map_slot_bytes(inference->arena, &inference->simplified, &last->given, sizeof dim) =
            last;
    }
    if (last->epoch != inference->epoch) {
        tn_dim whole = simplify_part(inference, dim);
        tn_dim rebuilt = tn_dim_substitute(whole, simplify_part, inference);
        *last =
            (simplified){dim, tn_dim_simpler(whole, rebuilt) ? whole : rebuilt, inference->epoch};
    }
    return last->result;
}
