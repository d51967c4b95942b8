/* What each kind of the TN_BINARY family does to two numbers. */
#include <complex.h>
#include <math.h>

#include "kernels/cpu/cpu.h"

static double floor_mod_real(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* INT64_MIN / -1 traps, so that divisor is taken apart. */
static int64_t quotient(int64_t a, int64_t b, bool floored)
{
    return b == -1 ? (int64_t)(0 - (uint64_t)a) : floored ? tn_floor_div(a, b) : a / b;
}

static int64_t rest_of(int64_t a, int64_t b, bool floored)
{
    return (int64_t)((uint64_t)a - (uint64_t)quotient(a, b, floored) * (uint64_t)b);
}

static uint64_t power(uint64_t base, uint64_t exponent)
{
    uint64_t result = 1;
    for (; exponent; exponent /= 2, base *= base)
        result *= exponent % 2 ? base : 1;
    return result;
}

static double log_add_exp_reals(double a, double b)
{
    if (a == b) /* Two infinities have no difference. */
        return a + M_LN2;
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

/* Each line defines a function for each wide dtype: of the reals a and b, the signed integers
 * a and b, and the unsigned ones ua and ub, whose arithmetic wraps. */
#define DEFINE(name, of_reals, of_signed, of_unsigned)                    \
    static double name##_reals(double a, double b)                        \
    {                                                                     \
        return of_reals;                                                  \
    }                                                                     \
    static uint64_t name##_signed(uint64_t ua, uint64_t ub)               \
    {                                                                     \
        __attribute__((unused)) int64_t a = (int64_t)ua, b = (int64_t)ub; \
        return (uint64_t)(of_signed);                                     \
    }                                                                     \
    static uint64_t name##_unsigned(uint64_t ua, uint64_t ub)             \
    {                                                                     \
        return of_unsigned;                                               \
    }
#define REAL(name, expression)                     \
    static double name##_reals(double a, double b) \
    {                                              \
        return expression;                         \
    }
#define COMPLEX(name, expression)                                              \
    static double complex name##_complexes(double complex a, double complex b) \
    {                                                                          \
        return expression;                                                     \
    }
#define BITS(name, expression)                     \
    static uint64_t name(uint64_t ua, uint64_t ub) \
    {                                              \
        return expression;                         \
    }
#define ALL(name) name##_reals, name##_signed, name##_unsigned

/* clang-format off */
DEFINE(add, a + b, ua + ub, ua + ub)
DEFINE(both, a != 0 && b != 0, a && b, ua && ub)
DEFINE(divide, a / b, quotient(a, b, false), ua / ub)
DEFINE(either, a != 0 || b != 0, a || b, ua || ub)
DEFINE(equal, a == b, a == b, ua == ub)
DEFINE(floor_div, floor(a / b), quotient(a, b, true), ua / ub)
DEFINE(floor_mod, floor_mod_real(a, b), rest_of(a, b, true), ua % ub)
DEFINE(greater, a > b, a > b, ua > ub)
DEFINE(greater_equal, a >= b, a >= b, ua >= ub)
DEFINE(less, a < b, a < b, ua < ub)
DEFINE(less_equal, a <= b, a <= b, ua <= ub)
DEFINE(maximum, a > b || isnan(a) ? a : b, tn_max(a, b), ua > ub ? ua : ub)
DEFINE(minimum, a < b || isnan(a) ? a : b, tn_min(a, b), ua < ub ? ua : ub)
DEFINE(multiply, a * b, ua * ub, ua * ub)
DEFINE(not_equal, a != b, a != b, ua != ub)
DEFINE(prelu, a < 0 ? a * b : a, a < 0 ? ua * ub : ua, ua)
DEFINE(raise, pow(a, b), b >= 0 || a == 1 || a == -1 ? power(ua, ub) : 0, power(ua, ub))
DEFINE(squared_difference, (a - b) * (a - b), (ua - ub) * (ua - ub), (ua - ub) * (ua - ub))
DEFINE(subtract, a - b, ua - ub, ua - ub)
DEFINE(truncate_div, trunc(a / b), quotient(a, b, false), ua / ub)
DEFINE(truncate_mod, fmod(a, b), rest_of(a, b, false), ua % ub)

BITS(bit_and, ua & ub)
BITS(bit_or, ua | ub)
BITS(bit_xor, ua ^ ub)
BITS(shift_left, ub < 64 ? ua << ub : 0)
BITS(shift_right, ub < 64 ? ua >> ub : 0)
BITS(shift_right_signed, (int64_t)ua < 0 ? ~shift_right(~ua, ub) : shift_right(ua, ub))

REAL(divide_no_nan, b == 0 ? 0 : a / b)
REAL(multiply_no_nan, b == 0 ? 0 : a * b)
REAL(xdivy, a == 0 ? 0 : a / b)
REAL(xlog1py, a == 0 ? 0 : a * log1p(b))
REAL(xlogy, a == 0 ? 0 : a * log(b))

COMPLEX(add, a + b)
COMPLEX(divide, a / b)
COMPLEX(divide_no_nan, b == 0 ? 0 : a / b)
COMPLEX(equal, a == b)
COMPLEX(make, __builtin_complex(creal(a), creal(b)))
COMPLEX(multiply, a * b)
COMPLEX(multiply_no_nan, b == 0 ? 0 : a * b)
COMPLEX(not_equal, a != b)
COMPLEX(raise, b == 0 ? 1 : cpow(a, b))
COMPLEX(squared_difference, (a - b) * conj(a - b))
COMPLEX(subtract, a - b)
COMPLEX(xdivy, a == 0 ? 0 : a / b)
COMPLEX(xlog1py, a == 0 ? 0 : a * clog(1 + b))
COMPLEX(xlogy, a == 0 ? 0 : a * clog(b))
/* clang-format on */

const tn_binary_function tn_binary_functions[TN_KIND_COUNT] = {
    [TN_ADD] = {ALL(add), add_complexes},
    [TN_AND] = {ALL(both)},
    [TN_ATAN2] = {atan2},
    [TN_BIT_AND] = {NULL, bit_and, bit_and},
    [TN_BIT_OR] = {NULL, bit_or, bit_or},
    [TN_BIT_XOR] = {NULL, bit_xor, bit_xor},
    [TN_DIV] = {ALL(divide), divide_complexes, .divides = true},
    [TN_DIV_NO_NAN] = {divide_no_nan_reals, .complexes = divide_no_nan_complexes},
    [TN_EQUAL] = {ALL(equal), equal_complexes},
    [TN_FLOOR_DIV] = {ALL(floor_div), .divides = true},
    [TN_FLOOR_MOD] = {ALL(floor_mod), .divides = true},
    [TN_GREATER] = {ALL(greater)},
    [TN_GREATER_EQUAL] = {ALL(greater_equal)},
    [TN_LESS] = {ALL(less)},
    [TN_LESS_EQUAL] = {ALL(less_equal)},
    [TN_LOG_ADD_EXP] = {log_add_exp_reals},
    [TN_MAKE_COMPLEX] = {.complexes = make_complexes},
    [TN_MAXIMUM] = {ALL(maximum)},
    [TN_MINIMUM] = {ALL(minimum)},
    [TN_MUL] = {ALL(multiply), multiply_complexes},
    [TN_MUL_NO_NAN] = {multiply_no_nan_reals, .complexes = multiply_no_nan_complexes},
    [TN_NOT_EQUAL] = {ALL(not_equal), not_equal_complexes},
    [TN_OR] = {ALL(either)},
    [TN_POW] = {ALL(raise), raise_complexes},
    [TN_PRELU] = {ALL(prelu)},
    [TN_SHIFT_LEFT] = {NULL, shift_left, shift_left},
    [TN_SHIFT_RIGHT] = {NULL, shift_right_signed, shift_right},
    [TN_SQUARED_DIFFERENCE] = {ALL(squared_difference), squared_difference_complexes},
    [TN_SUB] = {ALL(subtract), subtract_complexes},
    [TN_TRUNCATE_DIV] = {ALL(truncate_div), .divides = true},
    [TN_TRUNCATE_MOD] = {ALL(truncate_mod)},
    [TN_XDIVY] = {xdivy_reals, .complexes = xdivy_complexes},
    [TN_XLOG1PY] = {xlog1py_reals, .complexes = xlog1py_complexes},
    [TN_XLOGY] = {xlogy_reals, .complexes = xlogy_complexes},
    [TN_XOR] = {ALL(not_equal)},
};

bool tn_can_combine(tn_kind kind, tn_dtype dtype)
{
    const tn_binary_function *f = &tn_binary_functions[kind];
    return dtype == TN_FLOAT64      ? f->reals != NULL
           : dtype == TN_COMPLEX128 ? f->complexes != NULL
                                    : f->signed_integers != NULL;
}

#define COMBINE(type, function)         \
    for (int64_t i = 0; i < count; i++) \
    ((type *)y)[i * steps[0]] =         \
        (function)(((const type *)a)[i * steps[1]], ((const type *)b)[i * steps[2]])

void tn_combine(tn_kind kind, tn_dtype dtype, void *y, const void *a, const void *b,
                const int64_t steps[3], int64_t count)
{
    const tn_binary_function *f = &tn_binary_functions[kind];
    if (dtype == TN_FLOAT64)
        COMBINE(double, f->reals);
    else if (dtype == TN_COMPLEX128)
        COMBINE(double complex, f->complexes);
    else
        COMBINE(uint64_t, dtype == TN_INT64 ? f->signed_integers : f->unsigned_integers);
}
