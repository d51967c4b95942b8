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

static double log_add_exp(double a, double b)
{
    if (a == b) /* Two infinities have no difference. */
        return a + M_LN2;
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is one. */
#define ROW(name, type, first, second, expression)                                              \
    static void name(void *y, const void *as, const void *bs, const int64_t steps[3],           \
                     int64_t count)                                                             \
    {                                                                                           \
        for (int64_t i = 0, to = steps[0], left = steps[1], right = steps[2]; i < count; i++) { \
            __attribute__((unused)) const type first = ((const type *)as)[i * left],            \
                                               second = ((const type *)bs)[i * right];          \
            ((type *)y)[i * to] = (type)(expression);                                           \
        }                                                                                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define REAL(name, expression) ROW(name##_reals, double, a, b, expression)
#define COMPLEX(name, expression) ROW(name##_complexes, double complex, a, b, expression)
#define BITS(name, expression) ROW(name, uint64_t, ua, ub, expression)

/* Each line defines a loop for each wide dtype: over the reals a and b, the signed integers a and
 * b, and the unsigned ones ua and ub. */
#define DEFINE(name, of_reals, of_signed, of_unsigned) \
    REAL(name, of_reals)                               \
    ROW(name##_signed, int64_t, a, b, of_signed) BITS(name##_unsigned, of_unsigned)
#define ALL(name) name##_reals, name##_signed, name##_unsigned

/* For arithmetic that wraps, which is the same with and without a sign. */
#define WRAPPING(name, of_reals, of_bits) REAL(name, of_reals) BITS(name##_bits, of_bits)
#define BOTH(name) name##_reals, name##_bits, name##_bits

/* clang-format off */
WRAPPING(add, a + b, ua + ub)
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
WRAPPING(multiply, a * b, ua * ub)
DEFINE(not_equal, a != b, a != b, ua != ub)
DEFINE(prelu, a < 0 ? a * b : a, a < 0 ? (int64_t)((uint64_t)a * (uint64_t)b) : a, ua)
DEFINE(raise, pow(a, b), b >= 0 || a == 1 || a == -1 ? power((uint64_t)a, (uint64_t)b) : 0, power(ua, ub))
WRAPPING(squared_difference, (a - b) * (a - b), (ua - ub) * (ua - ub))
WRAPPING(subtract, a - b, ua - ub)
DEFINE(truncate_div, trunc(a / b), quotient(a, b, false), ua / ub)
DEFINE(truncate_mod, fmod(a, b), rest_of(a, b, false), ua % ub)

BITS(bit_and, ua & ub)
BITS(bit_or, ua | ub)
BITS(bit_xor, ua ^ ub)
BITS(shift_left, ub < 64 ? ua << ub : 0)
BITS(shift_right, ub < 64 ? ua >> ub : 0)
BITS(shift_right_signed, (int64_t)ua >> (ub < 64 ? ub : 63))

REAL(angle, atan2(a, b))
REAL(log_add_exp, log_add_exp(a, b))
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
    [TN_ADD] = {BOTH(add), add_complexes},
    [TN_AND] = {ALL(both)},
    [TN_ATAN2] = {angle_reals},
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
    [TN_MUL] = {BOTH(multiply), multiply_complexes},
    [TN_MUL_NO_NAN] = {multiply_no_nan_reals, .complexes = multiply_no_nan_complexes},
    [TN_NOT_EQUAL] = {ALL(not_equal), not_equal_complexes},
    [TN_OR] = {ALL(either)},
    [TN_POW] = {ALL(raise), raise_complexes},
    [TN_PRELU] = {ALL(prelu)},
    [TN_SHIFT_LEFT] = {NULL, shift_left, shift_left},
    [TN_SHIFT_RIGHT] = {NULL, shift_right_signed, shift_right},
    [TN_SQUARED_DIFFERENCE] = {BOTH(squared_difference), squared_difference_complexes},
    [TN_SUB] = {BOTH(subtract), subtract_complexes},
    [TN_TRUNCATE_DIV] = {ALL(truncate_div), .divides = true},
    [TN_TRUNCATE_MOD] = {ALL(truncate_mod), .divides = true},
    [TN_XDIVY] = {xdivy_reals, .complexes = xdivy_complexes},
    [TN_XLOG1PY] = {xlog1py_reals, .complexes = xlog1py_complexes},
    [TN_XLOGY] = {xlogy_reals, .complexes = xlogy_complexes},
    [TN_XOR] = {ALL(not_equal)},
};

static tn_binary_row row_for(tn_kind kind, tn_dtype dtype)
{
    const tn_binary_function *f = &tn_binary_functions[kind];
    return dtype == TN_FLOAT64      ? f->reals
           : dtype == TN_COMPLEX128 ? f->complexes
           : dtype == TN_INT64      ? f->signed_integers
                                    : f->unsigned_integers;
}

bool tn_can_combine(tn_kind kind, tn_dtype dtype)
{
    return row_for(kind, dtype) != NULL;
}

void tn_combine(tn_kind kind, tn_dtype dtype, void *y, const void *a, const void *b,
                const int64_t steps[3], int64_t count)
{
    row_for(kind, dtype)(y, a, b, steps, count);
}
