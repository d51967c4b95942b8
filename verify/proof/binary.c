/* The TN_BINARY family. */
#include "infer/kinds.h"
#include "verify/proof/functions.h"

const tn_formula *tn_with_origin(tn_algebra *a, const tn_formula *x, tn_origin origin)
{
    tn_formula *copy = TN_DUP(a->arena, tn_formula, x, 1);
    origin.operands = TN_DUP(a->arena, const tn_formula *, origin.operands, origin.count);
    copy->origin = TN_DUP(a->arena, tn_origin, &origin, 1);
    return copy;
}

const tn_formula *tn_if_not_zero(tn_algebra *a, const tn_formula *x, const tn_formula *then,
                                 const tn_formula *otherwise)
{
    if (x->fits != TN_BOOL)
        otherwise = tn_if_positive(a, tn_negated(a, x), then, otherwise);
    return tn_if_positive(a, x, then, otherwise);
}

/* The operands of a maximum or a minimum, with those of any that is one itself. */
typedef struct contest {
    tn_algebra *a;
    tn_kind kind;
    tn_dtype dtype;
    TN_VEC(const tn_formula *) entrants;
    const tn_formula *bound; /* The best of those that are numbers, or NULL. */
} contest;

static const tn_formula *winner(const contest *c, const tn_formula *x, const tn_formula *y)
{
    if (tn_is_number(x) && tn_is_number(y))
        return (tn_constant_term(x).mid > tn_constant_term(y).mid) == (c->kind == TN_MAXIMUM) ? x
                                                                                              : y;
    const tn_formula *lead = c->kind == TN_MAXIMUM ? tn_minus(c->a, x, y) : tn_minus(c->a, y, x);
    return tn_if_positive(c->a, lead, x, y);
}

static bool always_loses(const contest *c, const tn_formula *x)
{
    return !x->breakpoint && x->count == 1 && x->summands->monomial->form == TN_ATOM_INFINITY &&
           x->domain == x->summands->monomial &&
           (x->summands->coefficient.mid < 0) == (c->kind == TN_MAXIMUM);
}

static void enter(contest *c, const tn_formula *x)
{
    const tn_origin *origin = x->origin && x->origin->dtype == c->dtype ? x->origin : NULL;
    bool is_relu = origin && origin->kind == TN_RELU && c->kind == TN_MAXIMUM;
    if (!tn_spend(c->a, 1) || always_loses(c, x))
        return;
    if (is_relu)
        enter(c, &tn_zero);
    if (is_relu || (origin && origin->kind == c->kind))
        for (int i = 0; i < origin->count; i++)
            enter(c, origin->operands[i]);
    else if (tn_is_number(x = tn_wrapped(c->a, c->dtype, x)))
        c->bound = c->bound ? winner(c, c->bound, x) : x;
    else
        TN_PUSH(c->a->arena, c->entrants, x);
}

static void drop_twins(contest *c)
{
    int kept = 0;
    tn_sort_formulas(c->entrants.at, c->entrants.count);
    for (int i = 0; i < c->entrants.count; i++)
        if (kept == 0 || !tn_same_formula(c->entrants.at[kept - 1], c->entrants.at[i]))
            c->entrants.at[kept++] = c->entrants.at[i];
    c->entrants.count = kept;
}

/* max(f(x), f(y)) = f(max(x, y)) for a rising f. NULL unless the entrants are like that. */
static const tn_formula *under_rising_function(const contest *c)
{
    const tn_origin *first = c->entrants.at[0]->origin;
    if (!first || !(tn_kinds[first->kind].traits & TN_TRAIT_RISING))
        return NULL;
    const tn_formula **operands = TN_ARRAY(c->a->arena, const tn_formula *, c->entrants.count);
    for (int i = 0; i < c->entrants.count; i++) {
        const tn_origin *origin = c->entrants.at[i]->origin;
        if (!origin || origin->kind != first->kind || origin->dtype != c->dtype)
            return NULL;
        operands[i] = origin->operands[0];
    }
    return tn_unary_formula(
        c->a, &(tn_unary_params){first->kind}, c->dtype,
        tn_extreme_formula(c->a, c->kind, c->dtype, operands, c->entrants.count));
}

/* max(s x + t, s y + t, ...) = s max(x, y, ...) + t, with min for a negative s. */
static const tn_formula *as_atom(const contest *c)
{
    tn_algebra *a = c->a;
    int count = c->entrants.count;
    const tn_formula **xs = TN_DUP(a->arena, const tn_formula *, c->entrants.at, count),
                     *shift = tn_take_out_shift(a, xs, count);
    tn_sort_formulas(xs, count);
    const tn_formula *scale = tn_take_out_scale(a, xs, count);
    bool is_maximum = (c->kind == TN_MAXIMUM) == (tn_constant_term(scale).mid > 0);
    tn_kind kind = is_maximum ? TN_MAXIMUM : TN_MINIMUM;
    const tn_formula *y =
        tn_uninterpreted(a, (tn_atom){TN_ATOM_FUNCTION, sizeof kind, count, &kind, xs}, true);
    return tn_plus(a, tn_times(a, y, scale), shift);
}

const tn_formula *tn_extreme_formula(tn_algebra *a, tn_kind kind, tn_dtype dtype,
                                     const tn_formula *const *xs, int count)
{
    contest c = {a, kind, dtype};
    for (int i = 0; i < count; i++)
        enter(&c, xs[i]);
    if (c.entrants.count == 0)
        return c.bound ? c.bound : *xs;
    drop_twins(&c);
    const tn_formula *y = c.entrants.count == 1 ? c.entrants.at[0] : under_rising_function(&c);
    if (y && !c.bound)
        return y;
    if (!y)
        y = c.entrants.count == 2 ? winner(&c, c.entrants.at[0], c.entrants.at[1]) : as_atom(&c);
    if (c.bound) {
        y = winner(&c, y, c.bound);
        TN_PUSH(a->arena, c.entrants, c.bound);
    }
    y = tn_dtype_in(dtype, TN_FLOATS) ? y : tn_as_value_of(a, dtype, y);
    return tn_with_origin(a, y, (tn_origin){kind, dtype, c.entrants.count, c.entrants.at});
}

static const tn_formula *truth(tn_algebra *a, tn_kind kind, const tn_formula *x,
                               const tn_formula *y)
{
    const tn_formula *yes = &tn_one, *no = &tn_zero;
    switch (kind) {
    case TN_GREATER:
        return tn_if_positive(a, tn_minus(a, x, y), yes, no);
    case TN_LESS:
        return tn_if_positive(a, tn_minus(a, y, x), yes, no);
    case TN_GREATER_EQUAL:
        return tn_if_positive(a, tn_minus(a, y, x), no, yes);
    case TN_LESS_EQUAL:
        return tn_if_positive(a, tn_minus(a, x, y), no, yes);
    case TN_EQUAL:
        return tn_if_not_zero(a, tn_minus(a, x, y), no, yes);
    case TN_NOT_EQUAL:
    case TN_XOR:
        return tn_if_not_zero(a, tn_minus(a, x, y), yes, no);
    case TN_AND:
        return tn_if_not_zero(a, x, tn_if_not_zero(a, y, yes, no), no);
    case TN_OR:
        return tn_if_not_zero(a, x, yes, tn_if_not_zero(a, y, yes, no));
    default:
        return NULL;
    }
}

/* These give NULL for a kind that they do not spell out. */

static const tn_formula *in_ring(tn_algebra *a, tn_kind kind, const tn_formula *x,
                                 const tn_formula *y)
{
    if ((kind == TN_DIV || kind == TN_POW) && tn_is_number(y) && tn_ball_is(tn_constant_term(y), 1))
        return x;
    return kind == TN_ADD   ? tn_plus(a, x, y)
           : kind == TN_SUB ? tn_minus(a, x, y)
           : kind == TN_MUL ? tn_times(a, x, y)
                            : NULL;
}

static const tn_formula *of_reals(tn_algebra *a, tn_kind kind, tn_dtype dtype, const tn_formula *x,
                                  const tn_formula *y)
{
    if (kind == TN_MAXIMUM || kind == TN_MINIMUM)
        return tn_extreme_formula(a, kind, dtype, (const tn_formula *[]){x, y}, 2);
    if (kind == TN_SQUARED_DIFFERENCE)
        return tn_power(a, tn_minus(a, x, y), 2);
    x = tn_wrapped(a, dtype, x);
    if (kind == TN_PRELU)
        return tn_if_positive(a, x, x, tn_times(a, x, y));
    const tn_formula *z = truth(a, kind, x, tn_wrapped(a, dtype, y));
    return z ? tn_as_value_of(a, TN_BOOL, z) : NULL;
}

static const tn_formula *of_floats(tn_algebra *a, tn_kind kind, const tn_formula *x,
                                   const tn_formula *y)
{
    enum { LARGEST_EXPONENT = 64 };
    tn_ball exponent = tn_is_number(y) ? tn_constant_term(y) : (tn_ball){INFINITY};
    switch (kind) {
    case TN_DIV:
        return tn_over(a, x, y);
    case TN_DIV_NO_NAN:
        return tn_if_not_zero(a, y, tn_over(a, x, y), &tn_zero);
    case TN_LOG_ADD_EXP:
        return tn_log_formula(a, tn_plus(a, tn_exp_formula(a, x), tn_exp_formula(a, y)));
    case TN_POW:
        return exponent.radius == 0 && fabs(exponent.mid) <= LARGEST_EXPONENT
                   ? tn_power(a, x, exponent.mid)
                   : NULL;
    default:
        return NULL;
    }
}

static const tn_formula *of_bits(tn_kind kind, const tn_formula *x, const tn_formula *y)
{
    if (kind != TN_BIT_AND && kind != TN_BIT_OR && kind != TN_BIT_XOR)
        return NULL;
    if (tn_same_formula(x, y))
        return kind == TN_BIT_XOR ? &tn_zero : x;
    if (tn_is_zero(x) || tn_is_zero(y))
        return kind == TN_BIT_AND ? &tn_zero : tn_is_zero(x) ? y : x;
    return NULL;
}

const tn_formula *tn_binary_formula(tn_algebra *a, tn_kind kind, tn_dtype dtype,
                                    const tn_formula *x, const tn_formula *y)
{
    const tn_formula *z = NULL;
    if (tn_dtype_in(dtype, TN_INTEGERS | TN_FLOATS | TN_COMPLEX))
        z = in_ring(a, kind, x, y);
    if (!z && tn_dtype_in(dtype, TN_FLOATS))
        z = of_floats(a, kind, x, y);
    if (!z && tn_dtype_in(dtype, TN_INTEGERS))
        z = of_bits(kind, x, y);
    if (!z && tn_dtype_in(dtype, TN_REALS))
        z = of_reals(a, kind, dtype, x, y);
    if (z)
        return z;
    if (kind == TN_NOT_EQUAL)
        return tn_unary_formula(a, &(tn_unary_params){TN_NOT}, TN_BOOL,
                                tn_binary_formula(a, TN_EQUAL, dtype, x, y));

    const tn_formula *operands[] = {x, y};
    if (tn_kinds[kind].traits & TN_TRAIT_COMMUTATIVE && (kind != TN_ADD || dtype != TN_STRING))
        tn_sort_formulas(operands, 2);
    int32_t key[] = {kind, dtype};
    z = tn_uninterpreted(a, (tn_atom){TN_ATOM_FUNCTION, sizeof key, 2, key, operands},
                         kind == TN_EQUAL);
    return tn_typed(a, kind == TN_EQUAL ? TN_BOOL : dtype, z);
}
