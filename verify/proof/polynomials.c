/* Sums of monomials. A power may be negative or a fraction, so quotients and roots are here too. */
#include <stdlib.h>

#include "verify/proof/algebra.h"

const tn_formula tn_zero = {0, TN_BOOL},
                 tn_one = {1, TN_BOOL, .summands = &(const tn_summand){&tn_unit_monomial, {1}}};

static const tn_formula *new_polynomial(tn_algebra *a, const tn_summand *summands, int count,
                                        const tn_atom *domain)
{
    tn_spend(a, 1 + count);
    tn_formula *x = tn_alloc_unset(a->arena, sizeof *x + (size_t)count * sizeof *summands);
    tn_copy(x + 1, summands, (size_t)count * sizeof *summands);
    *x = (tn_formula){count, .summands = (const tn_summand *)(x + 1), .domain = domain};
    return x;
}

const tn_formula *tn_unknown(tn_algebra *a)
{
    const tn_atom *variable = tn_new_variable(a, ~(tn_axis_set)0);
    return new_polynomial(a, &(tn_summand){variable, {1}}, 1, variable);
}

/* Far enough from float64's limits that no product of two underflows. */
static bool is_usable(tn_ball x)
{
    return fabs(x.mid) > 0x1p-500 && fabs(x.mid) < 0x1p500 && x.radius < fabs(x.mid);
}

const tn_formula *tn_monomial_times(tn_algebra *a, const tn_atom *monomial, tn_ball coefficient)
{
    if (is_usable(coefficient))
        return new_polynomial(a, &(tn_summand){monomial, coefficient}, 1, NULL);
    return isfinite(coefficient.radius) && fabs(coefficient.mid) <= coefficient.radius
               ? &tn_zero
               : tn_unknown(a);
}

const tn_formula *tn_atom_formula(tn_algebra *a, const tn_atom *atom)
{
    return tn_monomial_times(a, atom, (tn_ball){1});
}

const tn_formula *tn_ball_formula(tn_algebra *a, tn_ball number)
{
    return tn_monomial_times(a, &tn_unit_monomial, number);
}

const tn_formula *tn_literal(tn_algebra *a, double number)
{
    if (isinf(number)) {
        const tn_atom *infinity = tn_atom_like(a, (tn_atom){TN_ATOM_INFINITY, .sign = TN_POSITIVE});
        return new_polynomial(a, &(tn_summand){infinity, {copysign(1, number)}}, 1, infinity);
    }
    return tn_ball_formula(a, tn_ball_round(a->precision, (tn_ball){number}, fabs(number), true));
}

/* Adds up coefficients. Gives false if rounding could swallow a scalar among them: one that a side
 * drops, as in (x + 1) + 1e-8, must not pass for rounding. */
static bool add_up(const tn_algebra *a, const tn_summand *summands, int count, tn_ball *sum)
{
    enum { LEAST_RADII = 4 };
    tn_ball total = {0};
    double terms = 0, least_scalar = INFINITY;
    bool is_exact = true;
    for (int i = 0; i < count; i++) {
        tn_ball x = summands[i].coefficient;
        double mid = total.mid + x.mid;
        is_exact &= mid - total.mid == x.mid && mid - x.mid == total.mid;
        total = (tn_ball){mid, total.radius + x.radius, total.is_weight || x.is_weight};
        terms += fabs(x.mid);
        least_scalar = x.is_weight ? least_scalar : fmin(least_scalar, fabs(x.mid));
    }
    *sum = tn_ball_round(a->precision, total, terms, is_exact);
    return LEAST_RADII * sum->radius < least_scalar;
}

static int by_monomial(const void *x, const void *y)
{
    return ((const tn_summand *)x)->monomial->id - ((const tn_summand *)y)->monomial->id;
}

static void sort_summands(tn_summand *summands, int count)
{
    enum { MOST_INSERTED = 16 };
    for (int i = 1; i < count; i++) {
        if (by_monomial(&summands[i - 1], &summands[i]) <= 0)
            continue;
        if (count > MOST_INSERTED) {
            qsort(summands, (size_t)count, sizeof *summands, by_monomial);
            return;
        }
        tn_summand moved = summands[i];
        int at = i;
        for (; at > 0 && by_monomial(&summands[at - 1], &moved) > 0; at--)
            summands[at] = summands[at - 1];
        summands[at] = moved;
    }
}

const tn_formula *tn_pop_polynomial(tn_algebra *a, int first, const tn_atom *domain)
{
    int count = a->summands.count - first, kept = 0;
    a->summands.count = first;
    if (count == 0 || a->budget < 0)
        return domain ? new_polynomial(a, NULL, 0, domain) : &tn_zero;
    tn_summand *summands = a->summands.at + first;
    sort_summands(summands, count);
    bool may_absorb = a->may_absorb || summands[count - 1].monomial == &tn_unit_monomial;
    for (int i = 0, end; i < count; i = end) {
        tn_summand s = summands[i];
        for (end = i + 1; end < count && summands[end].monomial == s.monomial;)
            end++;
        if (end > i + 1 && !add_up(a, summands + i, end - i, &s.coefficient) && !may_absorb)
            return tn_unknown(a);
        if (is_usable(s.coefficient))
            summands[kept++] = s;
        else if (tn_monomial_times(a, s.monomial, s.coefficient) != &tn_zero)
            return tn_unknown(a);
    }
    return new_polynomial(a, summands, kept, domain);
}

tn_ball tn_leading_coefficient(const tn_algebra *a, const tn_formula *x)
{
    enum { MOST_ULPS = 8 }; /* One that is less certain would blur all that it divides. */
    tn_ball lead =
        x->summands[x->count > 1 && x->summands->monomial == &tn_unit_monomial].coefficient;
    lead.radius = fmin(lead.radius, MOST_ULPS * a->precision.epsilon * fabs(lead.mid));
    return lead;
}

tn_sign tn_sign_of(const tn_formula *x)
{
    if (x->breakpoint)
        return (tn_sign)tn_min(tn_sign_of(x->above), tn_sign_of(x->below));
    tn_sign sign = TN_NOT_NEGATIVE;
    for (const tn_summand *s = x->summands; s < x->summands + x->count; s++) {
        if (s->coefficient.mid < 0 || s->monomial->sign == TN_ANY_SIGN)
            return TN_ANY_SIGN;
        sign = (tn_sign)tn_max(sign, s->monomial->sign);
    }
    return sign;
}

static const tn_atom *bracket(tn_algebra *a, const tn_formula *x, tn_ball divisor)
{
    int first = a->summands.count;
    for (const tn_summand *s = x->summands; s < x->summands + x->count; s++)
        TN_PUSH(a->arena, a->summands,
                (tn_summand){s->monomial, tn_ball_quotient(a->precision, s->coefficient, divisor)});
    x = tn_pop_polynomial(a, first, NULL);
    return tn_atom_like(a, (tn_atom){TN_ATOM_BRACKET, 0, 1, NULL, &x, tn_sign_of(x)});
}

const tn_atom *tn_split_scale(tn_algebra *a, const tn_formula *x, bool keeps_sign, tn_ball *scale)
{
    *scale = x->summands->coefficient;
    if (x->count == 1 && (scale->mid > 0 || !keeps_sign))
        return x->summands->monomial;
    *scale = isfinite(a->precision.epsilon) ? tn_leading_coefficient(a, x) : (tn_ball){1};
    scale->mid = keeps_sign ? fabs(scale->mid) : scale->mid;
    return bracket(a, x, *scale);
}

/* Multiplying out two long sums costs much, and seldom shows anything. */
static const tn_formula *shortened(tn_algebra *a, const tn_formula *x, const tn_formula *other)
{
    enum { LONGEST = 16 };
    if (x->count <= LONGEST || other->count == 1)
        return x;
    tn_ball scale;
    const tn_atom *atom = tn_split_scale(a, x, false, &scale);
    return tn_monomial_times(a, atom, scale);
}

void tn_push_product(tn_algebra *a, const tn_formula *x, const tn_formula *y)
{
    if (x->count == 0 || y->count == 0)
        return;
    const tn_formula *p = shortened(a, x, y), *q = shortened(a, y, x);
    if (!tn_spend(a, (int64_t)p->count * q->count))
        return;
    for (const tn_summand *s = p->summands; s < p->summands + p->count; s++)
        for (const tn_summand *t = q->summands; t < q->summands + q->count; t++)
            TN_PUSH(a->arena, a->summands,
                    (tn_summand){tn_monomial_product(a, s->monomial, t->monomial),
                                 tn_ball_product(a->precision, s->coefficient, t->coefficient)});
}

static tn_ball ball_power(const tn_algebra *a, tn_ball x, double exponent)
{
    if (exponent == -1)
        return tn_ball_quotient(a->precision, (tn_ball){1}, x);
    double mid = fabs(exponent) != 0.5 ? pow(x.mid, exponent)
                 : exponent > 0        ? sqrt(x.mid)
                                       : 1 / sqrt(x.mid);
    tn_ball y = {mid, fabs(exponent * mid) * x.radius / (fabs(x.mid) - x.radius), x.is_weight};
    return tn_ball_round(a->precision, y, fabs(mid), a->precision.low_bits || x.mid == 1);
}

/* Whether (u^p * v^q)^r is u^(p r) * v^(q r), where r is a fraction. It is not for (u^2)^0.5. */
static bool has_root_by_factors(const tn_atom *monomial)
{
    tn_factor room;
    tn_factors factors = tn_factors_of(monomial, &room);
    for (const tn_factor *f = factors.at; f < factors.at + factors.count; f++)
        if (!f->atom->sign && f->power == rint(f->power))
            return factors.count == 1 && fmod(f->power, 2) != 0;
    return true;
}

static const tn_atom *condition(tn_algebra *a, tn_atom_form form, const tn_atom *atom)
{
    return tn_atom_like(a, (tn_atom){form, sizeof atom, .key = &atom, .axes = atom->axes});
}

const tn_formula *tn_polynomial_power(tn_algebra *a, const tn_formula *x, double exponent)
{
    bool is_root = exponent != rint(exponent);
    if (x->count == 0 && exponent > 0)
        return x;
    tn_ball scale = {1};
    const tn_atom *base = x->count ? tn_split_scale(a, x, is_root, &scale) : bracket(a, x, scale),
                  *domain = NULL;
    if (is_root && !has_root_by_factors(base))
        base = bracket(a, tn_atom_formula(a, base), (tn_ball){1});

    tn_factor room;
    tn_factors factors = tn_factors_of(base, &room);
    int first = a->factors.count;
    for (const tn_factor *f = factors.at; f < factors.at + factors.count; f++) {
        if (exponent < 0 && f->atom->sign != TN_POSITIVE)
            domain = tn_both_domains(a, domain, condition(a, TN_ATOM_NOT_ZERO, f->atom));
        if (is_root && f->atom->sign == TN_ANY_SIGN)
            domain = tn_both_domains(a, domain, condition(a, TN_ATOM_NOT_NEGATIVE, f->atom));
        TN_PUSH(a->arena, a->factors, (tn_factor){f->atom, f->power * exponent});
    }
    tn_ball coefficient = ball_power(a, scale, exponent);
    const tn_atom *monomial = tn_pop_monomial(a, first);
    return coefficient.mid == 0
               ? tn_unknown(a)
               : tn_restricted(a, tn_monomial_times(a, monomial, coefficient), domain);
}
