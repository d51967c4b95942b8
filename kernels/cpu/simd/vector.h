/* A vector of LANES floats. The file for each instruction set defines LANES and TILE_VECTORS,
 * includes this, defines the functions declared here, and includes table.h. One that may have
 * VNNI defines that as the instruction. */
#ifndef TN_KERNELS_CPU_SIMD_VECTOR_H
#define TN_KERNELS_CPU_SIMD_VECTOR_H

#include <math.h>

#include "kernels/cpu/simd/simd.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 24")

enum { PANEL = LANES * TILE_VECTORS, ALL_LANES = (1 << LANES) - 1 };

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t integers __attribute__((vector_size(sizeof(vector))));
typedef uint32_t words __attribute__((vector_size(sizeof(vector)))); /* Their sums wrap. */
typedef int16_t shorts __attribute__((vector_size(sizeof(vector))));

/* Zeros where a lane's bit is clear, and memory is not touched there. */
INLINE vector load_masked(const tn_unaligned_float *from, unsigned bits);
/* `count` is below LANES. */
INLINE void store_first(float *to, vector v, int count);
INLINE vector evens(vector low, vector high);
INLINE vector odds(vector low, vector high);
/* a[i], b[i], a[i + 1], b[i + 1], ... from the low or the high half of each. */
INLINE vector interleaved(vector a, vector b, bool high);
INLINE words load_bytes(const uint8_t *from);
INLINE words load_shorts(const uint8_t *from);
/* The low byte of each lane that is left. */
INLINE void store_bytes(uint8_t *to, words v, int64_t left);
INLINE vector load_halves(const uint8_t *from);
/* A NaN in `x` stays. */
INLINE vector larger(vector bound, vector x);
INLINE vector smaller(vector bound, vector x);
/* a[2i] * b[2i] + a[2i + 1] * b[2i + 1], where each product fits in 16 bits. */
INLINE words dot_pairs(shorts a, shorts b);

INLINE vector splat(float x)
{
    return x - (vector){0};
}

INLINE vector pick(integers mask, vector yes, vector no)
{
    return (vector)((mask & (integers)yes) | (~mask & (integers)no));
}

/* Keeps the compiler from loading it anew for each use. */
INLINE vector in_register(vector x)
{
#ifdef __AVX2__
    __asm__("" : "+v"(x));
#endif
    return x;
}

INLINE unsigned first_lanes(int64_t count)
{
    return (1U << count) - 1;
}

INLINE integers mask_of(unsigned bits)
{
    integers each;
    for (int i = 0; i < LANES; i++)
        each[i] = 1 << i;
    return (each & (int32_t)bits) == each;
}

INLINE vector load(const tn_unaligned_float *from)
{
    vector v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store(float *to, vector v)
{
    memcpy(to, &v, sizeof v);
}

/* These take as many lanes as are left, if those are fewer than all. */
INLINE vector load_some(const tn_unaligned_float *from, int64_t left)
{
    return left >= LANES ? load(from) : load_masked(from, first_lanes(tn_max(left, 0)));
}

INLINE void store_some(float *to, vector v, int64_t left)
{
    if (left >= LANES)
        store(to, v);
    else
        store_first(to, v, (int)left);
}

/* The lanes of x that are left, and beyond them the other's. */
INLINE vector first_or(vector x, int64_t left, vector other)
{
    return left >= LANES ? x : pick(mask_of(first_lanes(left)), x, other);
}

/* Runs the statement for each vector at `i`, with `left` a constant for the whole ones. */
#define EACH_VECTOR(count, statement)                                        \
    do {                                                                     \
        int64_t i = 0;                                                       \
        for (const int64_t left = LANES; i + LANES <= (count); i += LANES) { \
            statement;                                                       \
        }                                                                    \
        const int64_t left = (count)-i;                                      \
        if (left > 0) {                                                      \
            statement;                                                       \
        }                                                                    \
    } while (0)

/* Lane i gets lane i ^ distance. */
INLINE vector exchanged(vector v, int distance)
{
    vector other;
    UNROLLED for (int i = 0; i < LANES; i++) other[i] = v[i ^ distance];
    return other;
}

INLINE float sum_of_lanes(vector v)
{
    UNROLLED for (int width = LANES; width > 1; width /= 2) v += exchanged(v, width / 2);
    return v[0];
}

INLINE vector clamp(vector x, float low, float high)
{
    return smaller(splat(high), larger(splat(low), x));
}

/* A NaN on either side wins. */
INLINE vector maximum(vector a, vector b)
{
    return pick(a != a, a, larger(a, b)); /* NOLINT(misc-redundant-expression): the test for NaN */
}

INLINE vector minimum(vector a, vector b)
{
    return -maximum(-a, -b);
}

#endif
