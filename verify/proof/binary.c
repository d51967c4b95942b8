/* The TN_BINARY family. */
#include "infer/kinds.h"
#include "verify/proof/functions.h"

const tn_formula *tn_if_not_zero(tn_algebra *a, const tn_formula *x, const tn_formula *then,
                                 const tn_formula *otherwise)
{
    if (x->fits != TN_BOOL)
        otherwise = tn_if_positive(a, tn_negated(a, x), then, otherwise);
    return tn_if_positive(a, x, then, otherwise);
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
