/* What each kind of the TN_UNARY family does to one number. */
#include <complex.h>
#include <math.h>

#include "kernels/cpu/cpu.h"

#define REAL(name, expression)                             \
    static double name(double x, const tn_unary_params *c) \
    {                                                      \
        return expression;                                 \
    }
/* An integer comes as its bits, extended to 64. */
#define INTEGER(name, expression)                    \
    static uint64_t name(uint64_t x, tn_dtype dtype) \
    {                                                \
        return expression;                           \
    }
#define COMPLEX(name, expression)                \
    static double complex name(double complex z) \
    {                                            \
        return expression;                       \
    }

static bool is_negative(uint64_t x, tn_dtype dtype)
{
    return tn_dtype_in(dtype, TN_SIGNED) && (int64_t)x < 0;
}

/* clang-format off */
REAL(celu, x < 0 ? c->alpha * expm1(x / c->alpha) : x)
REAL(clamp, x > c->beta || (c->alpha > c->beta && !isnan(x)) ? c->beta : x < c->alpha ? c->alpha : x)
REAL(elu, x < 0 ? c->alpha * expm1(x) : x)
REAL(gelu, x / 2 * erfc(-x * M_SQRT1_2))
REAL(gelu_tanh, x / 2 * (1 + tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x))))
REAL(hard_sigmoid, clamp(c->alpha * x + c->beta, &(tn_unary_params){.beta = 1}))
REAL(hard_swish, x * clamp(x / 6 + 0.5, &(tn_unary_params){.beta = 1}))
REAL(is_finite, isfinite(x) != 0)
REAL(is_inf, isinf(x) && (x < 0 ? c->alpha : c->beta) != 0)
REAL(is_nan, isnan(x) != 0)
REAL(leaky_relu, x < 0 ? c->alpha * x : x)
REAL(log_gamma, lgamma_r(x, &(int){0}))
REAL(negate, -x)
REAL(reciprocal, 1 / x)
REAL(relu, x < 0 ? 0 : x)
REAL(rsqrt, 1 / sqrt(x))
REAL(selu, c->beta * elu(x, c))
REAL(shrink, x < -c->alpha ? x + c->beta : x > c->alpha ? x - c->beta : 0)
REAL(sigmoid, 1 / (1 + exp(-x)))
REAL(sign, isnan(x) ? x : (x > 0) - (x < 0))
REAL(softplus, relu(x, c) + log1p(exp(-fabs(x))))
REAL(softsign, x / (1 + fabs(x)))
REAL(square, x * x)
REAL(swish, x * sigmoid(c->alpha * x, c))
REAL(thresholded_relu, x > c->alpha ? x : 0)
REAL(affine, c->alpha * x + c->beta)
REAL(scaled_softplus, c->alpha * softplus(c->beta * x, c))
REAL(scaled_tanh, c->alpha * tanh(c->beta * x))
REAL(mish, x * tanh(softplus(x, c)))

INTEGER(abs_integer, is_negative(x, dtype) ? 0 - x : x)
INTEGER(count_bits, (uint64_t)__builtin_popcountll(x << (64 - 8 * tn_dtype_size(dtype))))
INTEGER(invert_bits, ~x)
INTEGER(negate_integer, 0 - x)
INTEGER(not_integer, !x)
INTEGER(relu_integer, is_negative(x, dtype) ? 0 : x)
INTEGER(same_integer, x)
INTEGER(sign_integer, is_negative(x, dtype) ? UINT64_MAX : x != 0)
INTEGER(square_integer, x * x)

COMPLEX(angle, carg(z))
COMPLEX(expm1_complex, 2 * cexp(z / 2) * csinh(z / 2))
COMPLEX(imaginary_part, cimag(z))
COMPLEX(log1p_complex, clog(1 + z))
COMPLEX(magnitude, cabs(z))
COMPLEX(negate_complex, -z)
COMPLEX(real_part, creal(z))
COMPLEX(reciprocal_complex, 1 / z)
COMPLEX(rsqrt_complex, 1 / csqrt(z))
COMPLEX(sigmoid_complex, 1 / (1 + cexp(-z)))
COMPLEX(sign_complex, z == 0 ? 0 : z / cabs(z))
COMPLEX(square_complex, z * z)
/* clang-format on */

const tn_unary_function tn_unary_functions[TN_KIND_COUNT] = {
    [TN_ABS] = {fabs, NULL, abs_integer, magnitude},
    [TN_ACOS] = {acos, .complexes = cacos},
    [TN_ACOSH] = {acosh, .complexes = cacosh},
    [TN_AFFINE] = {.reals = affine},
    [TN_ANGLE] = {.complexes = angle},
    [TN_ASIN] = {asin, .complexes = casin},
    [TN_ASINH] = {asinh, .complexes = casinh},
    [TN_ATAN] = {atan, .complexes = catan},
    [TN_ATANH] = {atanh, .complexes = catanh},
    [TN_BIT_COUNT] = {.integers = count_bits},
    [TN_BIT_NOT] = {.integers = invert_bits},
    [TN_CEIL] = {ceil, .integers = same_integer},
    [TN_CELU] = {.reals = celu},
    [TN_CLAMP] = {.reals = clamp},
    [TN_COMPLEX_ABS] = {.complexes = magnitude},
    [TN_CONJUGATE] = {.complexes = conj},
    [TN_COS] = {cos, .complexes = ccos},
    [TN_COSH] = {cosh, .complexes = ccosh},
    [TN_ELU] = {.reals = elu},
    [TN_ERF] = {erf},
    [TN_ERFC] = {erfc},
    [TN_EXP] = {exp, .complexes = cexp},
    [TN_EXPM1] = {expm1, .complexes = expm1_complex},
    [TN_FLOOR] = {floor, .integers = same_integer},
    [TN_GELU] = {.reals = gelu},
    [TN_GELU_TANH] = {.reals = gelu_tanh},
    [TN_HARD_SIGMOID] = {.reals = hard_sigmoid},
    [TN_HARD_SWISH] = {.reals = hard_swish},
    [TN_IMAGINARY_PART] = {.complexes = imaginary_part},
    [TN_IS_FINITE] = {.reals = is_finite},
    [TN_IS_INF] = {.reals = is_inf},
    [TN_IS_NAN] = {.reals = is_nan},
    [TN_LEAKY_RELU] = {.reals = leaky_relu},
    [TN_LOG] = {log, .complexes = clog},
    [TN_LOG1P] = {log1p, .complexes = log1p_complex},
    [TN_LOG_GAMMA] = {.reals = log_gamma},
    [TN_MISH] = {.reals = mish},
    [TN_NEG] = {NULL, negate, negate_integer, negate_complex},
    [TN_NOT] = {.integers = not_integer},
    [TN_REAL_PART] = {.complexes = real_part},
    [TN_RECIPROCAL] = {NULL, reciprocal, NULL, reciprocal_complex},
    [TN_RELU] = {NULL, relu, relu_integer},
    [TN_ROUND] = {rint, .integers = same_integer},
    [TN_RSQRT] = {NULL, rsqrt, NULL, rsqrt_complex},
    [TN_SCALED_SOFTPLUS] = {.reals = scaled_softplus},
    [TN_SCALED_TANH] = {.reals = scaled_tanh},
    [TN_SELU] = {.reals = selu},
    [TN_SHRINK] = {.reals = shrink},
    [TN_SIGMOID] = {NULL, sigmoid, NULL, sigmoid_complex},
    [TN_SIGN] = {NULL, sign, sign_integer, sign_complex},
    [TN_SIN] = {sin, .complexes = csin},
    [TN_SINH] = {sinh, .complexes = csinh},
    [TN_SOFTPLUS] = {.reals = softplus},
    [TN_SOFTSIGN] = {.reals = softsign},
    [TN_SQRT] = {sqrt, .complexes = csqrt},
    [TN_SQUARE] = {NULL, square, square_integer, square_complex},
    [TN_SWISH] = {.reals = swish},
    [TN_TAN] = {tan, .complexes = ctan},
    [TN_TANH] = {tanh, .complexes = ctanh},
    [TN_THRESHOLDED_RELU] = {.reals = thresholded_relu},
};

double tn_apply_unary(const tn_unary_params *function, double x)
{
    const tn_unary_function *f = &tn_unary_functions[function->kind];
    return f->library ? f->library(x) : f->reals ? f->reals(x, function) : x;
}
