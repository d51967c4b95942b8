/* Loops over one or two arrays. The result may be either of them. */
#ifndef TN_KERNELS_CPU_SIMD_MAPS_H
#define TN_KERNELS_CPU_SIMD_MAPS_H

#include "kernels/cpu/simd/functions.h"

#define UNARY(name, expression)                                                          \
    static void name(float *y, const float *xs, int64_t count, const tn_unary_params *c) \
    {                                                                                    \
        __attribute__((unused)) const float alpha = c->alpha, beta = c->beta;            \
        EACH_VECTOR(count, vector x = load_some(xs + i, left);                           \
                    store_some(y + i, expression, left));                                \
    }

#define BINARY_LOOP(first, second, expression) \
    EACH_VECTOR(count, vector a = (first); vector b = (second); store_some(y + i, expression, left))

#define BINARY(name, expression)                                                                 \
    static void name(float *y, const float *as, int64_t a_step, const float *bs, int64_t b_step, \
                     int64_t count)                                                              \
    {                                                                                            \
        const vector a0 = splat(count ? *as : 0), b0 = splat(count ? *bs : 0);                   \
        if (a_step && b_step)                                                                    \
            BINARY_LOOP(load_some(as + i, left), load_some(bs + i, left), expression);           \
        else if (a_step)                                                                         \
            BINARY_LOOP(load_some(as + i, left), b0, expression);                                \
        else                                                                                     \
            BINARY_LOOP(a0, b_step ? load_some(bs + i, left) : b0, expression);                  \
    }

/* clang-format off */
UNARY(map_abs, magnitude(x))
UNARY(map_ceil, -rounded_down(-x))
UNARY(map_clamp, clamp(x, alpha, beta))
UNARY(map_cos, sine(x, 0.5F, cosf))
UNARY(map_elu, pick(x < 0, alpha * (exponential(x) - 1), x))
UNARY(map_erf, error_function(x))
UNARY(map_erfc, error_complement(x))
UNARY(map_exp, exponential(x))
UNARY(map_floor, rounded_down(x))
UNARY(map_gelu, 0.5F * x * error_complement(-(float)M_SQRT1_2 * x))
UNARY(map_gelu_tanh, gated(x, (float)(M_2_SQRTPI * M_SQRT2 * M_LOG2E) * x * (1 + 0.044715F * x * x)))
UNARY(map_hard_sigmoid, clamp(alpha * x + beta, 0, 1))
UNARY(map_hard_swish, x * clamp(x * (1.0F / 6) + 0.5F, 0, 1))
UNARY(map_leaky_relu, pick(x < 0, alpha * x, x))
UNARY(map_log, logarithm(x))
UNARY(map_mish, x * hyperbolic_tangent(softplus(x)))
UNARY(map_neg, -x)
UNARY(map_reciprocal, 1 / x)
UNARY(map_relu, larger(splat(0), x))
UNARY(map_round, rounded(x))
UNARY(map_rsqrt, 1 / lane_by_lane(sqrtf, x))
UNARY(map_selu, beta * pick(x < 0, alpha * (exponential(x) - 1), x))
UNARY(map_sigmoid, logistic(x))
UNARY(map_sin, sine(x, 0, sinf))
UNARY(map_softplus, softplus(x))
UNARY(map_softsign, x / (1 + magnitude(x)))
UNARY(map_sqrt, lane_by_lane(sqrtf, x))
UNARY(map_square, x * x)
UNARY(map_swish, gated(x, (float)M_LOG2E * alpha * x))
UNARY(map_tanh, hyperbolic_tangent(x))

BINARY(zip_add, a + b)
BINARY(zip_div, a / b)
BINARY(zip_maximum, maximum(a, b))
BINARY(zip_minimum, minimum(a, b))
BINARY(zip_mul, a * b)
BINARY(zip_prelu, pick(a < 0, a * b, a))
BINARY(zip_squared_difference, (a - b) * (a - b))
BINARY(zip_sub, a - b)
UNARY(map_cube, x * x * x)
/* clang-format on */

static void zip_pow(float *y, const float *a, int64_t a_step, const float *b, int64_t b_step,
                    int64_t count)
{
    if (!b_step && *b == 2) /* Exporters write squares and cubes so. */
        zip_mul(y, a, a_step, a, a_step, count);
    else if (!b_step && *b == 3 && a_step)
        map_cube(y, a, count, &(tn_unary_params){0});
    else
        for (int64_t i = 0; i < count; i++)
            y[i] = powf(a[i * a_step], b[i * b_step]);
}

static void scale_and_shift(float *y, const float *x, const float *scales, const float *shifts,
                            int64_t step, int64_t count)
{
    const float scale = *scales, shift = *shifts;
    if (step)
        EACH_VECTOR(count, store_some(y + i,
                                      load_some(x + i, left) * load_some(scales + i, left) +
                                          load_some(shifts + i, left),
                                      left));
    else
        EACH_VECTOR(count, store_some(y + i, load_some(x + i, left) * scale + shift, left));
}

#endif
