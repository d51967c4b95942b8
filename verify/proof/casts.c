/* Where a dtype is more than the real numbers: integers wrap, and casts round. */
#include "verify/proof/functions.h"

/* The bits of a magnitude that it holds exactly. */
static int digits_of(tn_dtype dtype)
{
    return tn_dtype_in(dtype, TN_FLOATS) ? 1 - ilogb(tn_dtype_info(dtype)->epsilon)
                                         : tn_dtype_bits(dtype) - tn_dtype_in(dtype, TN_SIGNED);
}

/* Whether `wide` has every value of `narrow`. */
static bool holds(tn_dtype wide, tn_dtype narrow)
{
    if (wide == narrow || narrow == TN_BOOL)
        return true;
    if (wide == TN_BOOL || !tn_dtype_in(narrow, TN_REALS))
        return false;
    if (tn_dtype_in(narrow, TN_FLOATS))
        return tn_dtype_in(wide, TN_FLOATS) && tn_dtype_bits(wide) > tn_dtype_bits(narrow);
    return digits_of(wide) >= digits_of(narrow) &&
           !(tn_dtype_in(wide, TN_UNSIGNED) && tn_dtype_in(narrow, TN_SIGNED));
}

const tn_formula *tn_as_value_of(tn_algebra *a, tn_dtype dtype, const tn_formula *x)
{
    if (holds(dtype, x->fits))
        return x;
    tn_formula *copy = TN_DUP(a->arena, tn_formula, x, 1);
    copy->fits = dtype;
    return copy;
}

const tn_formula *tn_typed(tn_algebra *a, tn_dtype dtype, const tn_formula *atom)
{
    if (tn_dtype_in(dtype, TN_INTEGERS) && atom->count == 1) {
        tn_atom *integer = (tn_atom *)atom->summands->monomial;
        integer->fits = dtype;
        integer->sign = tn_dtype_in(dtype, TN_UNSIGNED) ? TN_NOT_NEGATIVE : TN_ANY_SIGN;
    }
    if (dtype == TN_BOOL)
        atom = tn_if_positive(a, atom, &tn_one, &tn_zero);
    return tn_dtype_in(dtype, TN_REALS & ~TN_FLOATS) ? tn_as_value_of(a, dtype, atom) : atom;
}

typedef struct conversion {
    tn_kind cast;
    tn_dtype to;
    int from_float;
} conversion;

static bool survives(tn_dtype dtype, tn_ball x)
{
    double narrow, back;
    tn_convert(dtype, &narrow, TN_FLOAT64, &x.mid, 1);
    tn_convert(TN_FLOAT64, &back, dtype, &narrow, 1);
    return tn_ball_is(x, back);
}

static const tn_formula *convert(tn_algebra *a, const tn_formula *x, const tn_formula *unused,
                                 const void *context)
{
    const conversion *c = context;
    bool is_atom = x->count == 1 && tn_ball_is(x->summands->coefficient, 1);
    if (tn_is_number(x) ? survives(c->to, tn_constant_term(x))
                        : is_atom && holds(c->to, x->summands->monomial->fits))
        return x;
    return tn_uninterpreted(a, (tn_atom){TN_ATOM_FUNCTION, sizeof *c, 1, c, &x}, true);
}

static const tn_formula *converted(tn_algebra *a, conversion c, const tn_formula *x)
{
    return holds(c.to, x->fits)
               ? x
               : tn_as_value_of(a, c.to, tn_between_breakpoints(a, convert, x, NULL, &c));
}

const tn_formula *tn_wrapped(tn_algebra *a, tn_dtype dtype, const tn_formula *x)
{
    return tn_dtype_in(dtype, TN_INTEGERS) ? converted(a, (conversion){TN_CAST, dtype}, x) : x;
}

const tn_formula *tn_cast_formula(tn_algebra *a, tn_dtype from, tn_dtype to, const tn_formula *x)
{
    if (from == to || (tn_dtype_in(from, TN_INTEGERS) && tn_dtype_in(to, TN_INTEGERS) &&
                       tn_dtype_bits(to) <= tn_dtype_bits(from)))
        return x;
    x = tn_as_value_of(a, from, tn_wrapped(a, from, x));
    if (to == TN_BOOL)
        return tn_as_value_of(a, to, tn_if_not_zero(a, x, &tn_one, &tn_zero));
    return converted(a, (conversion){TN_CAST, to, tn_dtype_in(from, TN_FLOATS)}, x);
}
