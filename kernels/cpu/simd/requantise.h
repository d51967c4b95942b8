/* From the sums of a quantised product to bytes, in one pass. */
#ifndef TN_KERNELS_CPU_SIMD_REQUANTISE_H
#define TN_KERNELS_CPU_SIMD_REQUANTISE_H

#include "kernels/cpu/simd/functions.h"

INLINE void requantise_vector(uint8_t *y, const float *sums, const tn_rescaling *r, int64_t i,
                              int64_t left)
{
    typedef uint8_t codes __attribute__((vector_size(LANES)));
    vector x = load_some(sums + i, left);
    x = r->sums_are_floats ? x : __builtin_convertvector((integers)x, vector);
    x = r->step ? (x + load_some(r->biases + i, left)) * load_some(r->multipliers + i, left)
                : (x + *r->biases) * *r->multipliers;
    /* With the bound in that place, a NaN becomes the lowest code. */
    x = smaller(larger(rounded(x) + r->zero_point, splat(r->low)), splat(r->high));
    codes bytes = __builtin_convertvector(__builtin_convertvector(x, integers), codes);
    memcpy(y + i, &bytes, (size_t)left);
}

static void requantise(uint8_t *restrict y, const void *sums, const tn_rescaling *how,
                       int64_t count)
{
    if (count < LANES)
        requantise_vector(y, sums, how, 0, count);
    /* The last vector overlaps the one before, which is cheaper than storing a part. */
    for (int64_t i = 0; count >= LANES && i < count; i += LANES)
        requantise_vector(y, sums, how, tn_min(i, count - LANES), LANES);
}

#endif
