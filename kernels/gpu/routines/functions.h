/* The TN_UNARY and TN_BINARY families on one float or one int64. Each list says which kinds the GPU
 * has, and what they do. */
#ifndef TN_KERNELS_GPU_ROUTINES_FUNCTIONS_H
#define TN_KERNELS_GPU_ROUTINES_FUNCTIONS_H

#include "kernels/gpu/routines/launch.h"

/* Unlike fmaxf and fminf, these keep a NaN. */
TN_ANYWHERE float tn_larger(float a, float b)
{
    return a > b || isnan(a) ? a : b;
}

TN_ANYWHERE float tn_smaller(float a, float b)
{
    return a < b || isnan(a) ? a : b;
}

TN_ANYWHERE float tn_between(float x, float low, float high)
{
    return tn_smaller(tn_larger(x, low), high);
}

TN_ANYWHERE float tn_softplus(float x)
{
    return tn_larger(x, 0) + log1pf(expf(-fabsf(x)));
}

TN_ANYWHERE float tn_log_add_exp(float a, float b)
{
    return tn_larger(a, b) + log1pf(a == b ? 1 : expf(-fabsf(a - b)));
}

TN_ANYWHERE float tn_floored_rest(float rest, float divisor)
{
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

/* The divisor is not 0. The quotient of the least integer and -1 wraps. */
TN_ANYWHERE uint64_t tn_quotient(int64_t a, int64_t b, bool floored)
{
    if (b == -1)
        return 0 - (uint64_t)a;
    return (uint64_t)(a / b - (floored && a % b != 0 && (a < 0) != (b < 0)));
}

TN_ANYWHERE uint64_t tn_integer_power(int64_t base, int64_t exponent)
{
    if (exponent < 0)
        return base == 1 || base == -1 ? (uint64_t)(exponent % 2 ? base : 1) : 0;
    uint64_t product = 1;
    for (int bit = 62; bit >= 0; bit--)
        product *= product * (exponent >> bit & 1 ? (uint64_t)base : 1);
    return product;
}

/* clang-format off */
#define TN_FLOAT_MAPS(F) \
    F(ABS, fabsf(x)) F(ACOS, acosf(x)) F(ACOSH, acoshf(x)) F(ASIN, asinf(x)) F(ASINH, asinhf(x)) \
    F(ATAN, atanf(x)) F(ATANH, atanhf(x)) F(CEIL, ceilf(x)) F(COS, cosf(x)) F(COSH, coshf(x)) \
    F(ERF, erff(x)) F(ERFC, erfcf(x)) F(EXP, expf(x)) F(EXPM1, expm1f(x)) F(FLOOR, floorf(x)) \
    F(LOG, logf(x)) F(LOG1P, log1pf(x)) F(NEG, -x) F(RECIPROCAL, 1 / x) F(ROUND, rintf(x)) \
    F(RSQRT, 1 / sqrtf(x)) F(SIN, sinf(x)) F(SINH, sinhf(x)) F(SQRT, sqrtf(x)) F(SQUARE, x * x) \
    F(TAN, tanf(x)) F(TANH, tanhf(x)) \
    F(CELU, x < 0 ? alpha * expm1f(x / alpha) : x) \
    F(CLAMP, tn_between(x, alpha, beta)) \
    F(ELU, x < 0 ? alpha * expm1f(x) : x) \
    F(GELU, 0.5F * x * erfcf(-0.70710678F * x)) \
    F(GELU_TANH, 0.5F * x * (1 + tanhf(0.79788456F * (x + 0.044715F * x * x * x)))) \
    F(HARD_SIGMOID, tn_between(alpha * x + beta, 0, 1)) \
    F(HARD_SWISH, x * tn_between(x / 6 + 0.5F, 0, 1)) \
    F(IS_FINITE, isfinite(x) != 0) \
    F(IS_INF, isinf(x) && (x < 0 ? alpha : beta) != 0) \
    F(IS_NAN, isnan(x) != 0) \
    F(LEAKY_RELU, x < 0 ? alpha * x : x) \
    F(MISH, x * tanhf(tn_softplus(x))) \
    F(RELU, x < 0 ? 0 : x) \
    F(SELU, beta * (x < 0 ? alpha * expm1f(x) : x)) \
    F(SHRINK, x < -alpha ? x + beta : x > alpha ? x - beta : 0) \
    F(SIGMOID, 1 / (1 + expf(-x))) \
    F(SIGN, isnan(x) ? x : (float)((x > 0) - (x < 0))) \
    F(SOFTPLUS, tn_softplus(x)) \
    F(SOFTSIGN, x / (1 + fabsf(x))) \
    F(SWISH, x / (1 + expf(-alpha * x))) \
    F(THRESHOLDED_RELU, x > alpha ? x : 0)

/* In these and in TN_INTEGER_PAIRS, a name with a u is the same bits, whose arithmetic wraps. */
#define TN_INTEGER_MAPS(F) \
    F(ABS, x < 0 ? 0 - ux : ux) F(BIT_NOT, ~ux) F(NEG, 0 - ux) F(NOT, !x) F(RELU, x < 0 ? 0 : x) \
    F(SIGN, (x > 0) - (x < 0)) F(SQUARE, ux * ux)

#define TN_COMPARISONS(F) \
    F(EQUAL, a == b) F(NOT_EQUAL, a != b) F(GREATER, a > b) F(GREATER_EQUAL, a >= b) \
    F(LESS, a < b) F(LESS_EQUAL, a <= b)

#define TN_FLOAT_PAIRS(F) TN_COMPARISONS(F) \
    F(ADD, a + b) F(SUB, a - b) F(MUL, a * b) F(DIV, a / b) F(POW, powf(a, b)) \
    F(MAXIMUM, tn_larger(a, b)) F(MINIMUM, tn_smaller(a, b)) F(ATAN2, atan2f(a, b)) \
    F(DIV_NO_NAN, b == 0 ? 0 : a / b) \
    F(FLOOR_DIV, floorf(a / b)) \
    F(FLOOR_MOD, tn_floored_rest(fmodf(a, b), b)) \
    F(MUL_NO_NAN, b == 0 ? 0 : a * b) \
    F(PRELU, a < 0 ? a * b : a) \
    F(SQUARED_DIFFERENCE, (a - b) * (a - b)) \
    F(TRUNCATE_DIV, truncf(a / b)) \
    F(TRUNCATE_MOD, fmodf(a, b)) \
    F(XDIVY, a == 0 ? 0 : a / b) \
    F(XLOG1PY, a == 0 ? 0 : a * log1pf(b)) \
    F(XLOGY, a == 0 ? 0 : a * logf(b))

#define TN_INTEGER_DIVISIONS(F) \
    F(DIV, tn_quotient(a, b, false)) \
    F(FLOOR_DIV, tn_quotient(a, b, true)) \
    F(FLOOR_MOD, ua - ub * tn_quotient(a, b, true)) \
    F(TRUNCATE_DIV, tn_quotient(a, b, false)) \
    F(TRUNCATE_MOD, ua - ub * tn_quotient(a, b, false))

#define TN_INTEGER_PAIRS(F) TN_COMPARISONS(F) TN_INTEGER_DIVISIONS(F) \
    F(ADD, ua + ub) F(SUB, ua - ub) F(MUL, ua * ub) F(POW, tn_integer_power(a, b)) \
    F(MAXIMUM, a > b ? a : b) F(MINIMUM, a < b ? a : b) \
    F(AND, a && b) F(OR, a || b) F(XOR, !a != !b) \
    F(BIT_AND, ua & ub) F(BIT_OR, ua | ub) F(BIT_XOR, ua ^ ub) \
    F(SHIFT_LEFT, ub < 64 ? ua << ub : 0) \
    F(SHIFT_RIGHT, a >> (ub < 63 ? ub : 63)) \
    F(SQUARED_DIFFERENCE, (ua - ub) * (ua - ub))

#define TN_FLOAT_CASE(name, expression) case TN_##name: return (float)(expression);
#define TN_INTEGER_CASE(name, expression) case TN_##name: return (int64_t)(expression);
#define TN_OR_KIND(name, expression) || kind == TN_##name
/* Whether a variable called `kind` is in one of the lists. */
#define TN_LISTS_KIND(list) (false list(TN_OR_KIND))

/* NOLINTBEGIN(bugprone-branch-clone): some kinds do the same. */

/* Any other kind leaves the number as it is. */
TN_ANYWHERE float tn_map_float(tn_kind kind, float x, float alpha, float beta)
{
    switch (kind) { TN_FLOAT_MAPS(TN_FLOAT_CASE) default: return x; }
}

TN_ANYWHERE int64_t tn_map_integer(tn_kind kind, int64_t x)
{
    uint64_t ux = (uint64_t)x;
    switch (kind) { TN_INTEGER_MAPS(TN_INTEGER_CASE) default: return x; }
}

TN_ANYWHERE float tn_pair_floats(tn_kind kind, float a, float b)
{
    switch (kind) { TN_FLOAT_PAIRS(TN_FLOAT_CASE) default: return a; }
}

TN_ANYWHERE int64_t tn_pair_integers(tn_kind kind, int64_t a, int64_t b)
{
    uint64_t ua = (uint64_t)a, ub = (uint64_t)b;
    switch (kind) { TN_INTEGER_PAIRS(TN_INTEGER_CASE) default: return a; }
}

/* NOLINTEND(bugprone-branch-clone) */
/* clang-format on */

TN_ANYWHERE bool tn_is_division(tn_kind kind)
{
    return TN_LISTS_KIND(TN_INTEGER_DIVISIONS);
}

#endif
