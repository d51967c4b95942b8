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

INLINE vector every_other(vector low, vector high, int first)
{
    vector v;
    for (int i = 0; i < LANES / 2; i++) {
        v[i] = low[2 * i + first];
        v[i + LANES / 2] = high[2 * i + first];
    }
    return v;
}

INLINE vector evens(vector low, vector high)
{
    return every_other(low, high, 0);
}

INLINE vector odds(vector low, vector high)
{
    return every_other(low, high, 1);
}

INLINE words load_widened(const uint8_t *from, size_t size)
{
    uint32_t each[LANES] = {0};
    for (size_t i = 0; i < LANES; i++)
        memcpy(&each[i], from + i * size, size);
    return (words)load((const void *)each);
}

INLINE vector interleaved(vector a, vector b, bool high)
{
    vector v;
    for (int i = 0; i < LANES; i++)
        v[i] = (i % 2 ? b : a)[high * LANES / 2 + i / 2];
    return v;
}

INLINE words load_bytes(const uint8_t *from)
{
    return load_widened(from, 1);
}

INLINE words load_shorts(const uint8_t *from)
{
    return load_widened(from, 2);
}

INLINE void store_bytes(uint8_t *to, words v, int64_t left)
{
    for (int i = 0; i < left; i++)
        to[i] = (uint8_t)v[i];
}

INLINE vector load_halves(const uint8_t *from)
{
    uint16_t each[LANES];
    float v[LANES];
    tn_convert(TN_FLOAT32, v, TN_FLOAT16, memcpy(each, from, sizeof each), LANES);
    return load(v);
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
