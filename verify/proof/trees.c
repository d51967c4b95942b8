/* Piecewise functions, as ordered decision trees. A test compares an atom with a number. Those of
 * one atom stand in a row, the lowest first, and each but the first lies above the one before. */
#include "verify/proof/algebra.h"

/* Past that many, a tree becomes an atom. */
enum { MOST_LEAVES = 64 };

static int leaves_of(const tn_formula *x)
{
    return x && x->breakpoint ? x->count : 1;
}

static const tn_atom *tested_atom(const tn_formula *test)
{
    return test->breakpoint ? tn_atom_in_key(test->breakpoint) : NULL;
}

static double threshold_of(const tn_atom *breakpoint)
{
    return tn_constant_term(breakpoint->operands[0]).mid;
}

static bool same_test(const tn_formula *x, const tn_formula *y)
{
    return x->breakpoint == y->breakpoint && x->is_inclusive == y->is_inclusive;
}

const tn_formula *tn_first_test(const tn_formula *x, const tn_formula *y)
{
    if (!x || !x->breakpoint)
        return y && y->breakpoint ? y : NULL;
    if (!y || !y->breakpoint)
        return x;
    if (tested_atom(x) != tested_atom(y))
        return tested_atom(x)->id < tested_atom(y)->id ? x : y;
    if (x->breakpoint != y->breakpoint)
        return threshold_of(x->breakpoint) < threshold_of(y->breakpoint) ? x : y;
    return x->is_inclusive ? x : y;
}

const tn_formula *tn_cofactor(const tn_formula *x, const tn_formula *test, bool is_above)
{
    if (!x || tested_atom(x) != tested_atom(test))
        return x;
    return !is_above ? x->below : same_test(x, test) ? x->above : x;
}

/* Of a polynomial that is no number: the root, and whether it rises there. */
static const tn_atom *find_breakpoint(tn_algebra *a, const tn_formula *x, bool *rises)
{
    tn_ball shift = tn_constant_term(x), scale;
    int skipped = shift.mid != 0;
    tn_formula rest = {x->count - skipped, .summands = x->summands + skipped};
    const tn_atom *atom = tn_split_scale(a, &rest, false, &scale);
    const tn_formula *root =
        shift.mid == 0
            ? &tn_zero
            : tn_ball_formula(a, tn_ball_quotient(a->precision, tn_ball_negated(shift), scale));
    *rises = scale.mid > 0;
    if (!tn_is_number(root)) { /* Integers do not divide. */
        atom = tn_split_scale(a, x, false, &scale);
        root = &tn_zero;
        *rises = scale.mid > 0;
    }
    return tn_atom_like(
        a, (tn_atom){TN_ATOM_BREAKPOINT, sizeof atom, 1, &atom, &root, .axes = atom->axes});
}

/* Whether a polynomial is 0 where that atom is, as u^2 and e^u - 1 are. */
static bool vanishes_with(tn_algebra *a, const tn_formula *x, const tn_atom *atom)
{
    int first = a->summands.count;
    for (const tn_summand *s = x->summands; s < x->summands + x->count; s++) {
        tn_factor room;
        tn_factors factors = tn_factors_of(s->monomial, &room);
        int kept = a->factors.count;
        bool is_zero = false;
        for (const tn_factor *f = factors.at; f < factors.at + factors.count; f++) {
            is_zero |= f->atom == atom && f->power > 0;
            if (f->atom->form != TN_ATOM_EXP || f->atom->operands[0]->count != 1 ||
                f->atom->operands[0]->summands->monomial != atom)
                TN_PUSH(a->arena, a->factors, *f);
        }
        const tn_atom *rest = tn_pop_monomial(a, kept);
        if (!is_zero)
            TN_PUSH(a->arena, a->summands, (tn_summand){rest, s->coefficient});
    }
    return tn_pop_polynomial(a, first, NULL)->count == 0;
}

static bool meet_at(tn_algebra *a, const tn_formula *x, const tn_formula *y,
                    const tn_atom *breakpoint)
{
    if (a->budget < 0 || tn_same_formula(x, y))
        return true;
    const tn_formula *test = tn_first_test(x, y);
    if (test)
        return meet_at(a, tn_cofactor(x, test, true), tn_cofactor(y, test, true), breakpoint) &&
               meet_at(a, tn_cofactor(x, test, false), tn_cofactor(y, test, false), breakpoint);
    if (x->domain != y->domain)
        return false;
    tn_formula gap = *tn_gap(a, x, y);
    gap.domain = NULL;
    return !tn_is_number(&gap) &&
           ((threshold_of(breakpoint) == 0 && vanishes_with(a, &gap, tn_atom_in_key(breakpoint))) ||
            find_breakpoint(a, &gap, &(bool){false}) == breakpoint);
}

/* No test in `above` or `below` may come before this one. Where the two meet, the breakpoint goes
 * to the side below, so that x >= 0 ? x : 0 and x > 0 ? x : 0 are the same. */
static const tn_formula *branch(tn_algebra *a, tn_formula test, const tn_formula *above,
                                const tn_formula *below)
{
    if (test.is_inclusive && meet_at(a, tn_cofactor(above, &test, false), below, test.breakpoint)) {
        test.is_inclusive = false;
        above = tn_cofactor(above, &test, true);
    }
    const tn_formula *next = tn_cofactor(above, &test, false);
    bool is_least = tested_atom(&test)->sign && threshold_of(test.breakpoint) == 0;
    if (tn_same_formula(next, below) || (is_least && meet_at(a, next, below, test.breakpoint)) ||
        !tn_spend(a, 2))
        return above;
    tn_formula tree = {leaves_of(above) + leaves_of(below), .breakpoint = test.breakpoint,
                       .above = above, .below = below, .is_inclusive = test.is_inclusive};
    return TN_DUP(a->arena, tn_formula, &tree, 1);
}

/* The same for any two formulas. */
static const tn_formula *choose(tn_algebra *a, const tn_formula *test, const tn_formula *above,
                                const tn_formula *below)
{
    const tn_formula *first = tn_first_test(test, tn_first_test(above, below));
    if (same_test(first, test) || !tn_spend(a, 1))
        return branch(a, *test, tn_cofactor(above, test, true), tn_cofactor(below, test, false));
    const tn_formula *low = tn_cofactor(below, first, false);
    if (tested_atom(first) != tested_atom(test))
        low = choose(a, test, tn_cofactor(above, first, false), low);
    return branch(a, *first,
                  choose(a, test, tn_cofactor(above, first, true), tn_cofactor(below, first, true)),
                  low);
}

static const tn_formula *with_domain(tn_algebra *a, const tn_formula *x, const tn_atom *domain)
{
    if (!x || x->domain == domain)
        return x;
    tn_formula *copy = TN_DUP(a->arena, tn_formula, x, 1);
    copy->domain = domain;
    copy->origin = NULL;
    return copy;
}

const tn_formula *tn_restricted(tn_algebra *a, const tn_formula *x, const tn_atom *domain)
{
    if (domain && x->breakpoint)
        return branch(a, *x, tn_restricted(a, x->above, domain),
                      tn_restricted(a, x->below, domain));
    return domain ? with_domain(a, x, tn_both_domains(a, x->domain, domain)) : x;
}

bool tn_has_domain(const tn_formula *x)
{
    return x->breakpoint ? tn_has_domain(x->above) || tn_has_domain(x->below) : x->domain != NULL;
}

static const tn_formula *apply(tn_algebra *a, tn_leaf_function *function, const tn_formula *x,
                               const tn_formula *y, const void *context)
{
    if (a->budget < 0)
        return &tn_zero;
    const tn_formula *test = tn_first_test(x, y);
    if (test) {
        const tn_formula *sides[2];
        for (int side = 0; side < 2; side++)
            sides[side] =
                apply(a, function, tn_cofactor(x, test, side), tn_cofactor(y, test, side), context);
        return choose(a, test, sides[true], sides[false]);
    }
    const tn_formula *z = function(a, with_domain(a, x, NULL), with_domain(a, y, NULL), context);
    return tn_restricted(a, z, tn_both_domains(a, x->domain, y ? y->domain : NULL));
}

static bool is_plain(const tn_formula *x)
{
    return !x->breakpoint && !x->domain;
}

const tn_formula *tn_between_breakpoints(tn_algebra *a, tn_leaf_function *function,
                                         const tn_formula *x, const tn_formula *y,
                                         const void *context)
{
    if (is_plain(x) && (!y || is_plain(y)) && a->budget >= 0)
        return function(a, x, y, context);
    if ((int64_t)leaves_of(x) * leaves_of(y) > MOST_LEAVES) {
        x = tn_as_polynomial(a, x);
        y = y ? tn_as_polynomial(a, y) : NULL;
    }
    return apply(a, function, x, y, context);
}

static const tn_formula *if_positive(tn_algebra *a, const tn_formula *x, const tn_formula *unused,
                                     const void *context)
{
    const tn_formula *const *sides = context;
    if (tn_is_number(x))
        return sides[tn_constant_term(x).mid > 0];
    bool rises;
    tn_formula test = {.breakpoint = find_breakpoint(a, x, &rises)};
    test.is_inclusive = !rises;
    tn_sign sign = tested_atom(&test)->sign;
    double threshold = threshold_of(test.breakpoint);
    if (sign && (threshold < 0 || (threshold == 0 && (sign == TN_POSITIVE || test.is_inclusive))))
        return sides[rises];
    return choose(a, &test, sides[rises], sides[!rises]);
}

const tn_formula *tn_if_positive(tn_algebra *a, const tn_formula *x, const tn_formula *above,
                                 const tn_formula *below)
{
    const tn_formula *sides[] = {below, above};
    for (int i = 0; i < 2; i++)
        sides[i] = leaves_of(sides[i]) > MOST_LEAVES ? tn_as_polynomial(a, sides[i]) : sides[i];
    return tn_between_breakpoints(a, if_positive, x, NULL, sides);
}
