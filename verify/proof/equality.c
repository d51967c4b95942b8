/* The last step of a proof. Formulas that are not the same may become so when their denominators
 * are cleared and their brackets opened, as 1 / (1 + e^-x) and 1 - 1 / (1 + e^x) do. */
#include "verify/proof/algebra.h"

enum { MOST_OPENED = 12 }; /* Brackets, for one pair of formulas. */

static bool is_within(const tn_atom *conditions, const tn_atom *assumed)
{
    if (!conditions || !assumed || conditions == assumed)
        return !conditions || conditions == assumed;
    tn_factor rooms[2];
    tn_factors some = tn_factors_of(conditions, &rooms[0]), all = tn_factors_of(assumed, &rooms[1]);
    int found = 0;
    for (int i = 0; i < all.count && found < some.count; i++)
        found += all.at[i].atom == some.at[found].atom;
    return found == some.count;
}

static double power_in(const tn_atom *monomial, const tn_atom *atom)
{
    tn_factor room;
    tn_factors factors = tn_factors_of(monomial, &room);
    for (int i = 0; i < factors.count; i++)
        if (factors.at[i].atom == atom)
            return factors.at[i].power;
    return 0;
}

/* The latest bracket with a whole power to open, or `latest` if that is later. */
static const tn_atom *find_bracket(const tn_formula *x, const tn_atom *latest)
{
    for (int i = 0; i < x->count; i++) {
        tn_factor room;
        tn_factors factors = tn_factors_of(x->summands[i].monomial, &room);
        for (const tn_factor *f = factors.at; f < factors.at + factors.count; f++)
            if (f->atom->form == TN_ATOM_BRACKET && floor(f->power) != 0 &&
                (!latest || f->atom->id > latest->id))
                latest = f->atom;
    }
    return latest;
}

static double least_power(const tn_formula *x, const tn_atom *bracket)
{
    double least = 0;
    for (int i = 0; i < x->count; i++)
        least = fmin(least, floor(power_in(x->summands[i].monomial, bracket)));
    return least;
}

static const tn_atom *raised(tn_algebra *a, const tn_atom *atom, double power)
{
    int first = a->factors.count;
    if (power != 0)
        TN_PUSH(a->arena, a->factors, (tn_factor){atom, power});
    return tn_pop_monomial(a, first);
}

/* x * bracket^clearing, with what the bracket holds in place of its whole powers. */
static const tn_formula *opened(tn_algebra *a, const tn_formula *x, const tn_atom *bracket,
                                double clearing)
{
    const tn_formula *y = &tn_zero;
    for (const tn_summand *s = x->summands; s < x->summands + x->count; s++) {
        double whole = floor(power_in(s->monomial, bracket));
        const tn_atom *rest = tn_monomial_product(a, s->monomial, raised(a, bracket, -whole));
        y = tn_plus(a, y,
                    tn_times(a, tn_monomial_times(a, rest, s->coefficient),
                             tn_power(a, bracket->operands[0], whole + clearing)));
    }
    return y;
}

static bool refines(tn_algebra *a, const tn_formula *before, const tn_formula *after, int depth)
{
    if (!tn_spend(a, 1) || tn_same_formula(before, after))
        return a->budget >= 0;
    const tn_formula *test = tn_first_test(before, after);
    if (test)
        return refines(a, tn_cofactor(before, test, true), tn_cofactor(after, test, true), depth) &&
               refines(a, tn_cofactor(before, test, false), tn_cofactor(after, test, false), depth);
    if (depth == 0 && !is_within(after->domain, before->domain))
        return false;
    tn_formula x = *before, y = *after;
    x.domain = y.domain = NULL;
    if (tn_same_formula(&x, &y))
        return true;
    const tn_atom *bracket = find_bracket(&x, find_bracket(&y, NULL));
    if (!bracket || depth == MOST_OPENED)
        return false;
    double clearing = -fmin(least_power(&x, bracket), least_power(&y, bracket));
    return refines(a, opened(a, before, bracket, clearing), opened(a, after, bracket, clearing),
                   depth + 1);
}

bool tn_refines(tn_algebra *a, const tn_formula *before, const tn_formula *after)
{
    return refines(a, before, after, 0);
}
