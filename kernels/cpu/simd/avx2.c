#include <immintrin.h>

#define LANES 8
#define TILE_VECTORS 2
#define VNNI(sum, a, b) __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b))
#include "kernels/cpu/simd/vector.h"

INLINE vector load_masked(const tn_unaligned_float *from, unsigned bits)
{
    return _mm256_maskload_ps((const void *)from, (__m256i)mask_of(bits));
}

INLINE void store_first(float *to, vector v, int count)
{
    /* A masked store is very slow on AMD's processors. */
    __m128 part = _mm256_castps256_ps128(v);
    if (count & 4) {
        _mm_storeu_ps(to, part);
        part = _mm256_extractf128_ps(v, 1);
    }
    if (count & 2) {
        _mm_storeu_si64(to + (count & 4), _mm_castps_si128(part));
        part = _mm_movehl_ps(part, part);
    }
    if (count & 1)
        _mm_store_ss(to + (count & 6), part);
}

INLINE vector evens(vector low, vector high)
{
    return __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14);
}

INLINE vector odds(vector low, vector high)
{
    return __builtin_shufflevector(low, high, 1, 3, 5, 7, 9, 11, 13, 15);
}

INLINE vector interleaved(vector a, vector b, bool high)
{
    return high ? __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15)
                : __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
}

INLINE words load_bytes(const uint8_t *from)
{
    return (words)_mm256_cvtepu8_epi32(_mm_loadu_si64(from));
}

INLINE words load_shorts(const uint8_t *from)
{
    return (words)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from));
}

INLINE void store_bytes(uint8_t *to, words v, int64_t left)
{
    __m256i fours = _mm256_shuffle_epi8((__m256i)v, _mm256_set1_epi32(0x0c080400));
    __m128i bytes =
        _mm_unpacklo_epi32(_mm256_castsi256_si128(fours), _mm256_extracti128_si256(fours, 1));
    memcpy(to, &bytes, (size_t)left);
}

INLINE vector load_halves(const uint8_t *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}

INLINE vector larger(vector bound, vector x)
{
    return _mm256_max_ps(bound, x);
}

INLINE vector smaller(vector bound, vector x)
{
    return _mm256_min_ps(bound, x);
}

INLINE words dot_pairs(shorts a, shorts b)
{
    return (words)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

#include "kernels/cpu/simd/table.h"

const tn_simd_table tn_simd_avx2 = TABLE("avx2");
