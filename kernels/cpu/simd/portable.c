/* Four lanes, which the compiler maps to SSE2, NEON or plain scalars. A test compiles this with
 * the sizes of AVX-512 too, to run that code on any processor. */
#ifndef LANES
#define LANES 4
#define TILE_VECTORS 2
#endif
#include "kernels/cpu/simd/vector.h"

INLINE vector load_masked(const tn_unaligned_float *from, unsigned bits)
{
    vector v = {0};
    for (int i = 0; i < LANES; i++)
        v[i] = bits >> i & 1 ? from[i] : 0;
    return v;
}

INLINE void store_first(float *to, vector v, int count)
{
    for (int i = 0; i < count; i++)
        to[i] = v[i];
}

INLINE vector evens(vector low, vector high)
{
    vector v;
    for (int i = 0; i < LANES / 2; i++) {
        v[i] = low[2 * i];
        v[i + LANES / 2] = high[2 * i];
    }
    return v;
}

INLINE vector larger(vector bound, vector x)
{
    return pick(bound > x, bound, x);
}

INLINE vector smaller(vector bound, vector x)
{
    return pick(bound < x, bound, x);
}

INLINE words dot_pairs(shorts a, shorts b)
{
    words products = (words)(a * b);
    return (words)(((integers)(products << 16) >> 16) + ((integers)products >> 16));
}

#include "kernels/cpu/simd/table.h"

const tn_simd_table tn_simd_portable = TABLE("portable");
