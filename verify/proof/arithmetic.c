/* Arithmetic on any formulas, trees included. */
#include "verify/proof/algebra.h"

static const tn_formula minus_one = {1, .summands = &(const tn_summand){&tn_unit_monomial, {-1}}};

/* x + y * factor */
static const tn_formula *add(tn_algebra *a, const tn_formula *x, const tn_formula *y,
                             const void *factor)
{
    int first = a->summands.count;
    tn_push_product(a, x, &tn_one);
    tn_push_product(a, y, factor);
    return tn_pop_polynomial(a, first, NULL);
}

static const tn_formula *multiply(tn_algebra *a, const tn_formula *x, const tn_formula *y,
                                  const void *unused)
{
    int first = a->summands.count;
    tn_push_product(a, x, y);
    return tn_pop_polynomial(a, first, NULL);
}

static const tn_formula *exponentiate(tn_algebra *a, const tn_formula *x, const tn_formula *unused,
                                      const void *context)
{
    enum { MOST_MULTIPLIED = 4 };
    double exponent = *(const double *)context;
    if (exponent < 0 || exponent > MOST_MULTIPLIED || exponent != rint(exponent))
        return tn_polynomial_power(a, x, exponent);
    const tn_formula *y = &tn_one;
    for (int i = 0; i < (int)exponent; i++)
        y = tn_times(a, y, x);
    return y;
}

static bool is_summand(const tn_formula *x)
{
    return x->count == 1 && !x->domain;
}

static bool is_one(const tn_formula *x)
{
    return tn_is_number(x) && tn_ball_is(tn_constant_term(x), 1);
}

const tn_formula *tn_plus(tn_algebra *a, const tn_formula *x, const tn_formula *y)
{
    return tn_is_zero(x) ? y : tn_is_zero(y) ? x : tn_between_breakpoints(a, add, x, y, &tn_one);
}

const tn_formula *tn_minus(tn_algebra *a, const tn_formula *x, const tn_formula *y)
{
    return tn_is_zero(y) ? x : tn_between_breakpoints(a, add, x, y, &minus_one);
}

const tn_formula *tn_gap(tn_algebra *a, const tn_formula *x, const tn_formula *y)
{
    bool outer = a->may_absorb;
    a->may_absorb = true;
    const tn_formula *gap = tn_minus(a, x, y);
    a->may_absorb = outer;
    return gap;
}

const tn_formula *tn_negated(tn_algebra *a, const tn_formula *x)
{
    return tn_minus(a, &tn_zero, x);
}

const tn_formula *tn_times(tn_algebra *a, const tn_formula *x, const tn_formula *y)
{
    if (is_one(x) || is_one(y))
        return is_one(x) ? y : x;
    if (!is_summand(x) || !is_summand(y)) /* The other case is most of a batch norm's work. */
        return tn_between_breakpoints(a, multiply, x, y, NULL);
    return tn_monomial_times(
        a, tn_monomial_product(a, x->summands->monomial, y->summands->monomial),
        tn_ball_product(a->precision, x->summands->coefficient, y->summands->coefficient));
}

const tn_formula *tn_over(tn_algebra *a, const tn_formula *x, const tn_formula *y)
{
    return tn_times(a, x, tn_power(a, y, -1));
}

const tn_formula *tn_power(tn_algebra *a, const tn_formula *x, double exponent)
{
    return exponent == 1 || is_one(x) ? x
                                      : tn_between_breakpoints(a, exponentiate, x, NULL, &exponent);
}

const tn_formula *tn_dot_product(tn_algebra *a, const tn_formula *const *xs,
                                 const tn_formula *const *ys, int64_t count)
{
    if (count == 1)
        return ys ? tn_times(a, *xs, *ys) : *xs;
    int first = a->summands.count;
    const tn_atom *domain = NULL;
    for (int64_t i = 0; i < count && a->budget >= 0; i++) {
        const tn_formula *x = tn_as_polynomial(a, xs[i]),
                         *y = ys ? tn_as_polynomial(a, ys[i]) : &tn_one;
        domain = tn_both_domains(a, tn_both_domains(a, domain, x->domain), y->domain);
        tn_push_product(a, x, y);
    }
    return tn_pop_polynomial(a, first, domain);
}

/* The first leaf that is no number; without one, NULL. */
static const tn_formula *first_variable_leaf(const tn_formula *x)
{
    if (!x->breakpoint)
        return x->count > (tn_constant_term(x).mid != 0) ? x : NULL;
    const tn_formula *leaf = first_variable_leaf(x->below);
    return leaf ? leaf : first_variable_leaf(x->above);
}

const tn_formula *tn_take_out_scale(tn_algebra *a, const tn_formula **xs, int64_t count)
{
    const tn_formula *leaf = NULL;
    for (int64_t i = 0; i < count && !leaf && isfinite(a->precision.epsilon); i++)
        leaf = first_variable_leaf(xs[i]);
    const tn_formula *scale = leaf ? tn_ball_formula(a, tn_leading_coefficient(a, leaf)) : &tn_one,
                     *inverse = tn_power(a, scale, -1);
    for (int64_t i = 0; i < count && !is_one(scale); i++)
        xs[i] = tn_times(a, xs[i], inverse);
    return scale;
}

static bool has_constant_term(const tn_formula *x, tn_ball term)
{
    return x->breakpoint ? has_constant_term(x->above, term) && has_constant_term(x->below, term)
                         : tn_balls_meet(tn_constant_term(x), term);
}

static const tn_formula *without_constant_term(tn_algebra *a, const tn_formula *x,
                                               const tn_formula *unused, const void *context)
{
    int skipped = tn_constant_term(x).mid != 0;
    tn_formula rest = {x->count - skipped, .summands = x->summands + skipped};
    return TN_DUP(a->arena, tn_formula, &rest, 1);
}

const tn_formula *tn_take_out_shift(tn_algebra *a, const tn_formula **xs, int64_t count)
{
    const tn_formula *leaf = *xs;
    while (leaf->breakpoint)
        leaf = leaf->below;
    tn_ball shift = tn_constant_term(leaf);
    for (int64_t i = 0; i < count; i++)
        if (shift.mid == 0 || !has_constant_term(xs[i], shift))
            return &tn_zero;
    for (int64_t i = 0; i < count; i++)
        xs[i] = tn_between_breakpoints(a, without_constant_term, xs[i], NULL, NULL);
    return tn_ball_formula(a, shift);
}

const tn_formula *tn_uninterpreted(tn_algebra *a, tn_atom sketch, bool is_total)
{
    for (int i = 0; i < sketch.count && is_total; i++)
        is_total = !tn_has_domain(sketch.operands[i]);
    const tn_atom *atom = tn_atom_like(a, sketch);
    return tn_restricted(a, tn_atom_formula(a, atom), is_total ? NULL : atom);
}

const tn_formula *tn_as_polynomial(tn_algebra *a, const tn_formula *x)
{
    enum { MOST_NORMALISED = 8 };
    if (!x->breakpoint)
        return x;
    const tn_formula *shift = &tn_zero, *scale = &tn_one;
    if (x->count <= MOST_NORMALISED) {
        shift = tn_take_out_shift(a, &x, 1);
        scale = tn_take_out_scale(a, &x, 1);
    }
    x = tn_uninterpreted(a, (tn_atom){TN_ATOM_BRACKET, 0, 1, NULL, &x, tn_sign_of(x)}, true);
    return tn_plus(a, tn_times(a, x, scale), shift);
}
