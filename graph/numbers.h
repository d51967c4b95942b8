/* Conversions of one number, for the CPU and the GPU alike. */
#ifndef TN_GRAPH_NUMBERS_H
#define TN_GRAPH_NUMBERS_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* For a function that is both C and CUDA. */
#ifdef __CUDACC__
#define TN_ANYWHERE static inline __host__ __device__
#else
#define TN_ANYWHERE static inline
#endif

/* A 16-bit float has a sign, then an exponent, then this many bits of fraction. */
enum { TN_HALF_FRACTION = 10, TN_BFLOAT_FRACTION = 7, TN_SIGN_BIT = 0x8000 };

TN_ANYWHERE double tn_power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

TN_ANYWHERE double tn_widen_short(uint16_t bits, int fraction_bits)
{
    int one = 1 << fraction_bits, top = TN_SIGN_BIT / one - 1, bias = top / 2;
    int exponent = bits >> fraction_bits & top, fraction = bits & (one - 1);
    double size = fraction ? NAN : INFINITY;
    if (exponent != top)
        size = (exponent ? one + fraction : 2 * fraction) *
               tn_power_of_two(exponent - bias - fraction_bits);
    return bits & TN_SIGN_BIT ? -size : size;
}

TN_ANYWHERE uint16_t tn_narrow_short(double x, int fraction_bits)
{
    int one = 1 << fraction_bits, infinity = TN_SIGN_BIT - one, bias = infinity / one / 2;
    int bits = isnan(x) ? infinity + one / 2 : infinity;
    if (fabs(x) < tn_power_of_two(bias + 1)) {
        int exponent = fabs(x) < tn_power_of_two(1 - bias) ? 1 - bias : ilogb(x);
        /* A carry out of the fraction lands in the exponent, which is where it belongs. */
        bits = (exponent + bias - 1) * one +
               (int)rint(fabs(x) * tn_power_of_two(fraction_bits - exponent));
    }
    return (uint16_t)(signbit(x) ? bits | TN_SIGN_BIT : bits);
}

TN_ANYWHERE int64_t tn_to_integer(double x)
{
    if (x >= 0x1p63)
        return x >= 0x1p64 ? -1 : (int64_t)(uint64_t)x;
    return x > -0x1p63 ? (int64_t)x : x < 0 ? INT64_MIN : 0;
}

#endif
