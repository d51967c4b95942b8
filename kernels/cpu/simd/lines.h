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

/* How codes are scaled. The first two have no zero points, and get loops without branches. */
typedef enum scaling { BY_BLOCK, BY_ELEMENT, ANY_SCALING } scaling;
typedef enum use { DECODES, COMBINES, DOTS } use;

/* What a loop is compiled for. */
typedef struct variant {
    use how;
    tn_encoding encoding;
    scaling scaled;
} variant;

INLINE vector coefficients(const float *values, int shift, int64_t i, int64_t left, const variant v)
{
    bool by_block = v.scaled == ANY_SCALING ? shift > 0 : v.scaled == BY_BLOCK;
    return by_block ? splat(values[i >> shift]) : load_some(values + i, left);
}

/* The vector from element i of the line on. Past the `left` elements its lanes mean nothing. */
INLINE vector decode(const tn_lines *x, const stored_line *l, int64_t i, int64_t left,
                     const variant v)
{
    const int bits = tn_encoded_bits(v.encoding);
    const uint8_t *from =
        l->bytes + (bits < 8 ? (uint64_t)i / (8U / bits) : (uint64_t)i * (bits / 8));
    if (v.encoding == TN_SINGLES)
        return load_some((const void *)from, left);
    uint8_t last[2 * LANES];
    if (left < LANES)
        from = memcpy(memset(last, 0, sizeof last), from, (size_t)(left * bits + 7) / 8);
    if (v.encoding == TN_HALVES)
        return load_halves(from);
    if (v.encoding == TN_BFLOATS)
        return (vector)(load_shorts(from) << 16);
    words codes = (bits == 8 ? load_bytes(from) : load_narrow_codes(from, bits)) ^ x->sign;
    vector zero = v.scaled == ANY_SCALING && l->zero_points
                      ? coefficients(l->zero_points, x->shift, i, left, v)
                      : splat(x->middle);
    return (__builtin_convertvector((integers)codes, vector) - zero) *
           coefficients(l->scales, x->shift, i, left, v);
}

/* `held` has a line's factor, or its dot product so far. */
INLINE void use_vectors(float *y, const tn_unaligned_float *a, vector *held, const tn_lines *x,
                        const stored_line *l, int64_t i, int64_t at, int64_t left, const int lines,
                        const variant v)
{
    vector shared = v.how == DECODES ? splat(0) : load_some((v.how == DOTS ? a : y) + i, left);
    UNROLLED
    for (int k = 0; k < lines; k++) {
        vector w = decode(x, l + k, at, left, v);
        if (v.how == DECODES)
            store(y + i, w);
        else if (v.how == COMBINES)
            shared += held[k] * w;
        else
            held[k] += shared * first_or(w, left, splat(0));
    }
    if (v.how == COMBINES)
        store_some(y + i, shared, left);
}

/* Of lines that are `apart`. */
INLINE void use_together(float *y, const tn_unaligned_float *a, int64_t apart, const tn_lines *x,
                         const stored_line *l, const tn_region *r, const int lines, const variant v)
{
    const int64_t bits = tn_encoded_bits(v.encoding), pair = 2 * (int64_t)LANES;
    vector held[TN_LINES_TOGETHER];
    UNROLLED for (int k = 0; k < lines; k++) held[k] = splat(v.how == COMBINES ? a[k * apart] : 0);
    int64_t i = 0;
    for (; i + pair <= r->count; i += pair) {
        const int64_t at = r->first + i, ahead = r->ahead + (at * bits >> 3);
        UNROLLED
        for (int k = 0; k < lines; k++) {
            __builtin_prefetch(l[k].bytes + ahead, 0, 2);
            if (LANES * bits == 512)
                __builtin_prefetch(l[k].bytes + ahead + 64, 0, 2);
        }
        use_vectors(y, a, held, x, l, i, at, LANES, lines, v);
        use_vectors(y, a, held, x, l, i + LANES, at + LANES, LANES, lines, v);
    }
    for (; i < r->count; i += LANES)
        use_vectors(y, a, held, x, l, i, r->first + i, r->count - i, lines, v);
    if (v.how == DOTS)
        UNROLLED for (int k = 0; k < lines; k++) y[k * apart] = sum_of_lanes(held[k]);
}

/* Walks down the lines. */
typedef struct line_cursor {
    const uint8_t *bytes;
    int64_t sharing, start; /* How many more lines have the scales from `start` on. */
} line_cursor;

INLINE line_cursor cursor_at(const tn_lines *x, int64_t line, const tn_encoding encoding)
{
    line_cursor c = {(const uint8_t *)x->elements + line * x->stride};
    if (encoding >= TN_CODES_8) {
        c.sharing = x->lines_per_scale - line % x->lines_per_scale;
        c.start = line / x->lines_per_scale * x->scale_stride;
    }
    return c;
}

INLINE stored_line next_line(const tn_lines *x, line_cursor *c, const tn_encoding encoding)
{
    stored_line l = {c->bytes};
    c->bytes += x->stride;
    if (encoding >= TN_CODES_8) {
        l.scales = x->scales + c->start;
        l.zero_points = x->zero_points ? x->zero_points + c->start : NULL;
        c->start += --c->sharing ? 0 : x->scale_stride;
        c->sharing = c->sharing ? c->sharing : x->lines_per_scale;
    }
    return l;
}

/* The arguments are copies, which the stores cannot change. Lines that go together come from
 * different parts of the region, so that memory is read as a few steady streams. */
INLINE void use_encoded_lines(float *y, int64_t stride, const tn_unaligned_float *a, tn_lines x,
                              tn_region r, const variant v)
{
    const int parts = v.how == DECODES ? 1 : TN_LINES_TOGETHER;
    const int64_t apart = r.lines / parts;
    line_cursor c[TN_LINES_TOGETHER];
    stored_line l[TN_LINES_TOGETHER];
    UNROLLED for (int j = 0; j < parts; j++) c[j] =
        cursor_at(&x, r.first_line + j * apart, v.encoding);
    for (int64_t k = 0; k < apart; k++) {
        UNROLLED for (int j = 0; j < parts; j++) l[j] = next_line(&x, &c[j], v.encoding);
        use_together(y + k * stride, v.how == COMBINES ? a + k : a, apart, &x, l, &r, parts, v);
    }
    for (int64_t k = parts * apart; parts > 1 && k < r.lines; k++) {
        l[0] = next_line(&x, &c[parts - 1], v.encoding);
        use_together(y + k * stride, v.how == COMBINES ? a + k : a, 0, &x, l, &r, 1, v);
    }
}

INLINE void use_lines(float *y, int64_t stride, const tn_unaligned_float *a, const tn_lines *x,
                      const tn_region *r, const use how)
{
    scaling scaled = x->encoding != TN_CODES_4 || x->zero_points ? ANY_SCALING
                     : x->shift                                  ? BY_BLOCK
                                                                 : BY_ELEMENT;
#define VARIANT(its_encoding, its_scaling)                        \
    if (x->encoding == (its_encoding) && scaled == (its_scaling)) \
    use_encoded_lines(y, stride, a, *x, *r, (variant){how, its_encoding, its_scaling})
    VARIANT(TN_SINGLES, ANY_SCALING);
    VARIANT(TN_HALVES, ANY_SCALING);
    VARIANT(TN_BFLOATS, ANY_SCALING);
    VARIANT(TN_CODES_8, ANY_SCALING);
    VARIANT(TN_CODES_4, BY_BLOCK);
    VARIANT(TN_CODES_4, BY_ELEMENT);
    VARIANT(TN_CODES_4, ANY_SCALING);
    VARIANT(TN_CODES_2, ANY_SCALING);
#undef VARIANT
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

/* turned[i][j] = lines[j][first + i], for up to LANES words of each line. */
static void turn_words(vector *turned, const void *const *lines, int64_t first, int64_t left)
{
    const int64_t ahead = LANES * ((const char *)lines[1] - (const char *)lines[0]);
    vector rows[LANES];
    UNROLLED
    for (int j = 0; j < LANES; j++) {
        const tn_unaligned_float *from = (const tn_unaligned_float *)lines[j] + first;
        __builtin_prefetch((const char *)from + ahead, 0, 2);
        rows[j] = load_some(from, left);
    }
    transpose_square(rows);
    UNROLLED for (int j = 0; j < LANES; j++) turned[j] = rows[j];
}

enum { NIBBLES_IN_A_WORD = 8 };

/* Of up to LANES lines. Whole words of codes are turned, and only then become floats. */
static void turn_nibbles(float *y, int64_t stride, tn_lines x, tn_region r)
{
    const void *codes[LANES], *scales[LANES], *zero_points[LANES];
    line_cursor c = cursor_at(&x, r.first_line, TN_CODES_4);
    stored_line l = {0};
    for (int j = 0; j < LANES; j++) {
        l = j < r.lines ? next_line(&x, &c, TN_CODES_4) : l;
        codes[j] = l.bytes;
        scales[j] = l.scales;
        zero_points[j] = l.zero_points;
    }
    vector turned[3][LANES];
    const int64_t end = r.first + r.count, last_block = (end - 1) >> x.shift;
    for (int64_t at = r.first, word = 0, first_block = -LANES; at < end; at += NIBBLES_IN_A_WORD) {
        const int64_t block = at >> x.shift;
        if (word == 0)
            turn_words(turned[0], codes, at / NIBBLES_IN_A_WORD, (end - at) / NIBBLES_IN_A_WORD);
        if (block >= first_block + LANES) {
            first_block = block;
            turn_words(turned[1], scales, block, last_block + 1 - block);
            if (x.zero_points)
                turn_words(turned[2], zero_points, block, last_block + 1 - block);
        }
        const words held = (words)turned[0][word];
        const vector scale = turned[1][block - first_block],
                     zero = x.zero_points ? turned[2][block - first_block] : splat(x.middle);
        UNROLLED
        for (int k = 0; k < NIBBLES_IN_A_WORD; k++, y += stride)
            store(y, (__builtin_convertvector((integers)((held >> 4 * k & 15) ^ x.sign), vector) -
                      zero) *
                         scale);
        word = (word + 1) % LANES;
    }
}

static void turn_lines(float *y, int64_t stride, const tn_lines *x, const tn_region *r)
{
    enum { STRETCH = 384 };
    if (x->encoding == TN_CODES_4 && x->shift && (r->first | r->count) % NIBBLES_IN_A_WORD == 0) {
        for (int64_t k = 0; k < r->lines; k += LANES)
            turn_nibbles(y + k, stride, *x,
                         (tn_region){r->first_line + k, r->lines - k, r->first, r->count});
        return;
    }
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
