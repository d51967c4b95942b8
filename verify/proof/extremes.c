/* Maxima and minima, in which order, brackets and repeats do not count. */
#include "verify/proof/functions.h"

const tn_formula *tn_with_origin(tn_algebra *a, const tn_formula *x, tn_origin origin)
{
    tn_formula *copy = TN_DUP(a->arena, tn_formula, x, 1);
    origin.operands = TN_DUP(a->arena, const tn_formula *, origin.operands, origin.count);
    copy->origin = TN_DUP(a->arena, tn_origin, &origin, 1);
    return copy;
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
    const tn_formula *lead = c->kind == TN_MAXIMUM ? tn_gap(c->a, x, y) : tn_gap(c->a, y, x);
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
    bool is_relu = origin && origin->function.kind == TN_RELU && c->kind == TN_MAXIMUM;
    if (!tn_spend(c->a, 1) || always_loses(c, x))
        return;
    if (is_relu)
        enter(c, &tn_zero);
    if (is_relu || (origin && origin->function.kind == c->kind))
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

/* Whether it is a rising function of its first operand alone, as min(x, 6) is. */
static bool rises(const tn_origin *origin)
{
    return origin && (origin->count == 1 ? tn_is_rising(&origin->function)
                                         : origin->count == 2 && tn_is_number(origin->operands[1]));
}

static bool same_function(const tn_origin *x, const tn_origin *y)
{
    return x->function.kind == y->function.kind && x->function.alpha == y->function.alpha &&
           x->function.beta == y->function.beta && x->count == y->count &&
           (x->count == 1 || tn_same_formula(x->operands[1], y->operands[1]));
}

/* max(f(x), f(y)) = f(max(x, y)) for a rising f. NULL unless the entrants are like that. */
static const tn_formula *under_rising_function(const contest *c)
{
    const tn_origin *f = c->entrants.at[0]->origin;
    const tn_formula **operands = TN_ARRAY(c->a->arena, const tn_formula *, c->entrants.count);
    for (int i = 0; i < c->entrants.count; i++) {
        const tn_origin *origin = c->entrants.at[i]->origin;
        if (!rises(origin) || origin->dtype != c->dtype || !same_function(origin, f))
            return NULL;
        operands[i] = origin->operands[0];
    }
    const tn_formula *x = tn_extreme_formula(c->a, c->kind, c->dtype, operands, c->entrants.count);
    return f->count == 1 ? tn_unary_formula(c->a, &f->function, c->dtype, x)
                         : tn_binary_formula(c->a, f->function.kind, c->dtype, x, f->operands[1]);
}

/* The integer dtype of which each is one atom, if there is such. */
static tn_dtype common_dtype(const tn_formula *const *xs, int count)
{
    tn_dtype dtype = TN_UNTYPED;
    for (int i = 0; i < count; i++) {
        const tn_formula *x = xs[i];
        if (x->breakpoint || x->count != 1 ||
            !tn_balls_meet(x->summands->coefficient, (tn_ball){1}) || !x->summands->monomial ||
            (i > 0 && x->summands->monomial->fits != dtype))
            return TN_UNTYPED;
        dtype = x->summands->monomial->fits;
    }
    return tn_dtype_in(dtype, TN_INTEGERS) ? dtype : TN_UNTYPED;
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
    return tn_plus(a, tn_times(a, tn_typed(a, common_dtype(xs, count), y), scale), shift);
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
    return tn_with_origin(a, y, (tn_origin){{kind}, dtype, c.entrants.count, c.entrants.at});
}
