/* Loops over a matrix as it is stored, in floats of any width or in codes. */
#ifndef TN_KERNELS_CPU_SIMD_LINES_H
#define TN_KERNELS_CPU_SIMD_LINES_H

#include "kernels/cpu/simd/vector.h"

typedef struct stored_line {
    const uint8_t *bytes;
    const float *scales, *zero_points;
} stored_line;

/* Each lane takes the word that holds its code, and shifts that down. */
INLINE words load_narrow_codes(const uint8_t *from, const int bits)
{
    uint32_t low = 0, high = 0;
    memcpy(&low, from, (size_t)tn_min(LANES * bits / 8, 4));
    if (LANES * bits > 32)
        memcpy(&high, from + 4, sizeof high);
    words starts;
    UNROLLED
    for (int i = 0; i < LANES; i++)
        starts[i] = (uint32_t)(i * bits);
    words held = (words)pick(starts < 32, (vector)(low + (words){0}), (vector)(high + (words){0}));
    return held >> starts % 32 & ((1U << bits) - 1);
}

INLINE vector coefficients(const float *values, int shift, int64_t i, int64_t left)
{
    return shift ? splat(values[i >> shift]) : load_some(values + i, left);
}

/* The vector from element i of the line on. Past the `left` elements its lanes mean nothing. */
INLINE vector decode(const tn_lines *x, const stored_line *l, int64_t i, int64_t left,
                     const tn_encoding encoding)
{
    const int bits = tn_encoded_bits(encoding);
    const uint8_t *from = l->bytes + (uint64_t)i * (unsigned)bits / 8;
    if (encoding == TN_SINGLES)
        return load_some((const void *)from, left);
    uint8_t last[2 * LANES];
    if (left < LANES)
        from = memcpy(memset(last, 0, sizeof last), from, (size_t)(left * bits + 7) / 8);
    if (encoding == TN_HALVES)
        return load_halves(from);
    if (encoding == TN_BFLOATS)
        return (vector)(load_shorts(from) << 16);
    words codes = (bits == 8 ? load_bytes(from) : load_narrow_codes(from, bits)) ^ x->sign;
    vector zero =
        l->zero_points ? coefficients(l->zero_points, x->shift, i, left) : splat(x->middle);
    return (__builtin_convertvector((integers)codes, vector) - zero) *
           coefficients(l->scales, x->shift, i, left);
}

typedef enum use { DECODES, COMBINES, DOTS } use;

/* Returns the dot product so far. */
INLINE vector use_vector(float *y, const tn_unaligned_float *a, vector sum, vector v, int64_t left,
                         const use how)
{
    if (how == DECODES)
        store(y, v);
    else if (how == COMBINES)
        store_some(y, load_some(y, left) + sum * v, left);
    else
        sum += load_some(a, left) * first_or(v, left, splat(0));
    return sum;
}

/* Two vectors at a time, so that a dot product has two sums in flight. */
INLINE void use_line(float *y, const tn_unaligned_float *a, const tn_lines *x, const stored_line *l,
                     const tn_region *r, const use how, const tn_encoding encoding)
{
    const int64_t step = how != DOTS, pair = 2 * (int64_t)LANES, bits = tn_encoded_bits(encoding);
    vector sums[2];
    sums[0] = sums[1] = splat(how == COMBINES ? *a : 0);
    int64_t i = 0;
    for (; i + pair <= r->count; i += pair) {
        UNROLLED
        for (int64_t v = 0, at = i; v < 2; v++, at += LANES) {
            if (v == 0 || LANES * bits == 512)
                __builtin_prefetch(l->bytes + r->ahead + ((r->first + at) * bits >> 3), 0, 2);
            sums[v] = use_vector(y + at * step, how == DOTS ? a + at : a, sums[v],
                                 decode(x, l, r->first + at, LANES, encoding), LANES, how);
        }
    }
    for (; i < r->count; i += LANES)
        sums[0] = use_vector(y + i * step, how == DOTS ? a + i : a, sums[0],
                             decode(x, l, r->first + i, r->count - i, encoding), r->count - i, how);
    if (how == DOTS)
        *y = sum_of_lanes(sums[0] + sums[1]);
}

/* The arguments are copies, which the stores cannot change. */
INLINE void use_encoded_lines(float *y, int64_t stride, const tn_unaligned_float *a, tn_lines x,
                              tn_region r, const use how, const tn_encoding encoding)
{
    stored_line l = {(const uint8_t *)x.elements + r.first_line * x.stride};
    int64_t sharing = 0, start = 0;
    if (encoding >= TN_CODES_8) {
        sharing = x.lines_per_scale - r.first_line % x.lines_per_scale;
        start = r.first_line / x.lines_per_scale * x.scale_stride;
    }
    for (int64_t k = 0; k < r.lines; k++, l.bytes += x.stride) {
        if (encoding >= TN_CODES_8) {
            l.scales = x.scales + start;
            l.zero_points = x.zero_points ? x.zero_points + start : NULL;
            start += --sharing ? 0 : x.scale_stride;
            sharing = sharing ? sharing : x.lines_per_scale;
        }
        use_line(y + k * stride, how == COMBINES ? a + k : a, &x, &l, &r, how, encoding);
    }
}

INLINE void use_lines(float *y, int64_t stride, const tn_unaligned_float *a, const tn_lines *x,
                      const tn_region *r, const use how)
{
    UNROLLED
    for (tn_encoding encoding = TN_SINGLES; encoding <= TN_CODES_2; encoding++)
        if (encoding == x->encoding)
            use_encoded_lines(y, stride, a, *x, *r, how, encoding);
}

static void decode_lines(float *y, int64_t stride, const tn_lines *x, const tn_region *r)
{
    use_lines(y, stride, NULL, x, r, DECODES);
}

static void combine_lines(float *y, const tn_unaligned_float *a, const tn_lines *x,
                          const tn_region *r)
{
    use_lines(y, 0, a, x, r, COMBINES);
}

static void dot_lines(float *y, const tn_unaligned_float *a, const tn_lines *x, const tn_region *r)
{
    use_lines(y, 1, a, x, r, DOTS);
}

/* Each round of evens and odds rotates an element's place by one bit, so after log2(LANES) of them
 * its row and column have changed places. */
INLINE void transpose_square(vector rows[LANES])
{
    UNROLLED
    for (int lanes = LANES; lanes > 1; lanes /= 2) {
        vector next[LANES];
        UNROLLED
        for (int64_t i = 0; i < LANES / 2; i++) {
            next[i] = evens(rows[2 * i], rows[2 * i + 1]);
            next[i + LANES / 2] = odds(rows[2 * i], rows[2 * i + 1]);
        }
        UNROLLED
        for (int i = 0; i < LANES; i++)
            rows[i] = next[i];
    }
}

static void turn_lines(float *y, int64_t stride, const tn_lines *x, const tn_region *r)
{
    enum { STRETCH = 384 };
    _Alignas(vector) float strip[LANES][STRETCH];
    for (int64_t k = 0; k < r->lines; k += LANES) {
        for (int64_t done = 0; done < r->count; done += STRETCH) {
            tn_region part = {r->first_line + k, tn_min(LANES, r->lines - k), r->first + done,
                              tn_min(STRETCH, r->count - done), r->ahead};
            decode_lines(strip[0], STRETCH, x, &part);
            for (int64_t j = part.lines; j < LANES; j++)
                memset(strip[j], 0, (size_t)tn_ceil_div(part.count, LANES) * sizeof(vector));
            for (int64_t i = 0; i < part.count; i += LANES) {
                vector rows[LANES];
                UNROLLED
                for (int j = 0; j < LANES; j++)
                    rows[j] = load(strip[j] + i);
                transpose_square(rows);
                UNROLLED
                for (int j = 0; j < LANES; j++)
                    if (i + j < part.count)
                        store(y + (done + i + j) * stride + k, rows[j]);
            }
        }
    }
}

#endif
