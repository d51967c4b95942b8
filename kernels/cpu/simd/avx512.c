#include <immintrin.h>

#define LANES 16
#define TILE_VECTORS 4
#define VNNI(sum, a, b) __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#include "kernels/cpu/simd/vector.h"

INLINE vector load_masked(const tn_unaligned_float *from, unsigned bits)
{
    return _mm512_maskz_loadu_ps((__mmask16)bits, from);
}

INLINE void store_first(float *to, vector v, int count)
{
    _mm512_mask_storeu_ps(to, (__mmask16)first_lanes(count), v);
}

INLINE vector evens(vector low, vector high)
{
    return __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28,
                                   30);
}

INLINE vector odds(vector low, vector high)
{
    return __builtin_shufflevector(low, high, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29,
                                   31);
}

INLINE vector interleaved(vector a, vector b, bool high)
{
    return high ? __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14,
                                          30, 15, 31)
                : __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7,
                                          23);
}

INLINE words load_bytes(const uint8_t *from)
{
    return (words)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

INLINE words load_shorts(const uint8_t *from)
{
    return (words)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from));
}

INLINE void store_bytes(uint8_t *to, words v, int64_t left)
{
    __m128i bytes = _mm512_cvtepi32_epi8((__m512i)v);
    memcpy(to, &bytes, (size_t)left);
}

INLINE vector load_halves(const uint8_t *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

INLINE vector larger(vector bound, vector x)
{
    return _mm512_max_ps(bound, x);
}

INLINE vector smaller(vector bound, vector x)
{
    return _mm512_min_ps(bound, x);
}

INLINE words dot_pairs(shorts a, shorts b)
{
    return (words)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

#include "kernels/cpu/simd/table.h"

const tn_simd_table tn_simd_avx512 = TABLE("avx512");
