/* Transcendental functions on vectors, to within a few units in the last place. */
#ifndef TN_KERNELS_CPU_SIMD_FUNCTIONS_H
#define TN_KERNELS_CPU_SIMD_FUNCTIONS_H

#include "kernels/cpu/simd/vector.h"

/* The highest power comes first. */
INLINE vector horner(vector x, const float *coefficients, int count)
{
    vector sum = splat(coefficients[0]);
    for (int i = 1; i < count; i++)
        sum = sum * x + coefficients[i];
    return sum;
}

INLINE vector magnitude(vector x)
{
    return (vector)((integers)x & INT32_MAX);
}

INLINE vector with_sign_of(vector size, vector x)
{
    return (vector)((integers)size | ((integers)x & INT32_MIN));
}

/* 2^n * e^r with |r| <= ln(2) / 2, and Taylor's series for e^r. Results that would be subnormal
 * are 0, since computing with those is very slow. */
INLINE vector exponential(vector x)
{
    static const float doubled[] = {2.0F / 720, 2.0F / 120, 2.0F / 24, 2.0F / 6, 1, 2, 2};
    const float rounder = 0x1.8p23F + 126, ln2_high = 0x1.62e4p-1F, ln2_low = 0x1.7f7d1cp-20F,
                lowest = -86.9F;
    vector bounded = clamp(x, lowest, 89), shifted = bounded * (float)M_LOG2E + rounder,
           n = shifted - rounder;
    vector r = bounded - n * ln2_high - n * ln2_low;
    vector half_power = (vector)((words)shifted << 23); /* The low bits were n - 1 + the bias. */
    return pick(x < lowest, splat(0), horner(r, doubled, TN_COUNT(doubled)) * half_power);
}

INLINE vector hyperbolic_tangent(vector x)
{
    static const float series[] = {62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1};
    vector far = 1 - 2 / (exponential(2 * magnitude(x)) + 1);
    return pick(magnitude(x) < 0.3F, x * horner(x * x, series, TN_COUNT(series)),
                with_sign_of(far, x));
}

/* For t in [-127, 128], whose ends give 0 and infinity. It is quicker than `exponential`, but
 * loses what rounding t lost. The series is a minimax fit of 2^r for |r| <= 1/2. */
INLINE vector power_of_two(vector t)
{
    static const float fit[] = {0.0013264739F, 0.00967151672F, 0.0555073358F,
                                0.240222424F,  0.693147004F,   1};
    const float rounder = 0x1.8p23F + 127;
    vector shifted = t + rounder;
    return horner(t - (shifted - rounder), fit, TN_COUNT(fit)) * (vector)((words)shifted << 23);
}

/* erfc(x) for x >= 0, as e^(-x^2) * P(x) / Q(x): a minimax fit of the relative error, up to where
 * the power is 0. */
INLINE vector gaussian_tail(vector x)
{
    static const float p[] = {0.0873479806F, 0.451084633F, 0.990580359F, 1},
                       q[] = {0.154854638F, 0.798664047F, 1.84219475F, 2.11895082F, 1};
    x = smaller(splat(9.38F), x);
    return horner(x, p, TN_COUNT(p)) / horner(x, q, TN_COUNT(q)) *
           power_of_two(-(float)M_LOG2E * x * x);
}

/* x * logistic(t * ln(2)) */
INLINE vector gated(vector x, vector t)
{
    return x / (1 + power_of_two(clamp(-t, -100, 128)));
}

INLINE vector error_function(vector x)
{
    static const float series[] = {-1.0F / 1320, 1.0F / 216, -1.0F / 42, 1.0F / 10, -1.0F / 3, 1};
    vector near = (float)M_2_SQRTPI * x * horner(x * x, series, TN_COUNT(series));
    return pick(magnitude(x) < 0.5F, near, with_sign_of(1 - gaussian_tail(magnitude(x)), x));
}

INLINE vector error_complement(vector x)
{
    vector tail = gaussian_tail(magnitude(x));
    return pick(x < 0, 2 - tail, tail);
}

/* log(1 + t) for t in [-0.3, 1], as 2 * atanh(t / (2 + t)). */
INLINE vector log_near_one(vector t)
{
    static const float series[] = {2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2};
    vector s = t / (2 + t);
    return s * horner(s * s, series, TN_COUNT(series));
}

INLINE vector softplus(vector x)
{
    return larger(splat(0), x) + log_near_one(exponential(-magnitude(x)));
}

INLINE vector logistic(vector x)
{
    return 1 / (1 + exponential(-x));
}

/* n * ln(2) + log(m), with m in [0.71, 1.42). */
INLINE vector logarithm(vector x)
{
    const integers is_tiny = x < 0x1p-126F, root_of_half = (integers)splat((float)M_SQRT1_2);
    integers bits = (integers)pick(is_tiny, magnitude(x) * 0x1p24F, x);
    integers n = ((bits & INT32_MAX) - root_of_half) >> 23;
    vector m = (vector)((((bits & INT32_MAX) - root_of_half) & 0x7fffff) + root_of_half);
    vector result =
        __builtin_convertvector(n - (is_tiny & 24), vector) * (float)M_LN2 + log_near_one(m - 1);
    return pick(x > 0, pick(x < INFINITY, result, x), pick(x == 0, splat(-INFINITY), splat(NAN)));
}

/* To the nearest whole number, or the even one of two. From 2^23 on, there are no others. */
INLINE vector rounded(vector x)
{
    vector size = magnitude(x);
    return with_sign_of(pick(size < 0x1p23F, size + 0x1p23F - 0x1p23F, size), x);
}

INLINE vector rounded_down(vector x)
{
    vector nearest = rounded(x);
    return pick(nearest > x, nearest - 1, nearest);
}

INLINE vector lane_by_lane(float (*function)(float), vector x)
{
    for (int i = 0; i < LANES; i++)
        x[i] = function(x[i]);
    return x;
}

/* sin(x + phase * pi) = (-1)^n * sin(r), where x + phase * pi = n * pi + r and |r| is about pi / 2
 * at most. Finding r takes float64. For |x| < 2^17. */
INLINE vector sinusoid(vector x, float phase)
{
    typedef double doubles __attribute__((vector_size(2 * sizeof(vector))));
    static const float series[] = {
        1 / 6227020800.0F, -1 / 39916800.0F, 1 / 362880.0F, -1 / 5040.0F, 1 / 120.0F, -1 / 6.0F, 1};
    const double pi_high = 0x1.921fb544p1, pi_low = 0x1.0b4611a626331p-33;
    const float rounder = 0x1.8p23F;
    vector shifted = x * (float)M_1_PI + phase + rounder;
    doubles turns = __builtin_convertvector(shifted - rounder - phase, doubles);
    vector r = __builtin_convertvector(
        __builtin_convertvector(x, doubles) - turns * pi_high - turns * pi_low, vector);
    vector y = clamp(r * horner(r * r, series, TN_COUNT(series)), -1, 1);
    return pick(((integers)shifted & 1) == 1, -y, y);
}

/* sin(x + phase * pi), which `library` also computes. */
INLINE vector sine(vector x, float phase, float (*library)(float))
{
    integers is_far = magnitude(x) >= 0x1p17F;
    vector near = sinusoid(x, phase);
    bool has_far = sum_of_lanes(pick(is_far, splat(1), splat(0))) > 0;
    return has_far ? pick(is_far, lane_by_lane(library, x), near) : near;
}

#endif
