/* The micro-kernel of matrix products: a tile of the result that stays in registers. */
#ifndef TN_KERNELS_CPU_SIMD_TILES_H
#define TN_KERNELS_CPU_SIMD_TILES_H

#include "kernels/cpu/simd/vector.h"

typedef vector tile_sums[TN_TILE_ROWS][TILE_VECTORS];
/* IN_PAIRS is of floats too, but a vector has half as many columns, for two steps of the depth. So
 * a narrow tile wastes fewer lanes, and needs fewer loads. */
typedef enum arithmetic { OF_FLOATS, IN_PAIRS, OF_HALVES, OF_BYTES, BY_VNNI } arithmetic;

#define EACH_SUM \
    UNROLLED for (int64_t r = 0; r < rows; r++) UNROLLED for (int64_t v = 0; v < vectors; v++)

INLINE vector plus(vector a, vector b, const arithmetic how)
{
    return how < OF_BYTES ? a + b : (vector)((words)a + (words)b);
}

INLINE shorts signed_high_bytes(words x)
{
    return (shorts)x >> 8;
}

/* sum + a * b. Bytes are widened first, since x86's own product of their pairs saturates. */
INLINE vector plus_product(vector sum, const tn_unaligned_float *a, vector b, const arithmetic how)
{
    if (how < OF_BYTES)
        return sum + *a * b;
    uint32_t four;
    memcpy(&four, a, sizeof four);
    words x = four + (words){0};
#ifdef VNNI
    if (how == BY_VNNI) {
        VNNI(sum, x, b);
        return sum;
    }
#endif
    return (vector)((words)sum +
                    dot_pairs((shorts)(x & 0xff00ff), signed_high_bytes((words)b << 8)) +
                    dot_pairs((shorts)(x >> 8 & 0xff00ff), signed_high_bytes((words)b)));
}

INLINE void tile_step(tile_sums sums, const tn_unaligned_float *const *a, const float *b, int64_t k,
                      const int rows, const int vectors, const arithmetic how)
{
    EACH_SUM sums[r][v] = plus_product(
        sums[r][v], a[r] + k,
        how == OF_HALVES ? load_halves((const uint8_t *)(b + v * LANES / 2)) : load(b + v * LANES),
        how);
}

/* a[0], a[1], a[0], a[1], ... A last step alone is paired with zeros, here and in b. */
INLINE vector splat_pair(const tn_unaligned_float *a, const bool is_alone)
{
    typedef uint64_t pairs __attribute__((vector_size(sizeof(vector))));
    if (is_alone)
        return interleaved(splat(*a), splat(0), false);
    uint64_t pair;
    memcpy(&pair, a, sizeof pair);
    return (vector)(pair + (pairs){0});
}

INLINE void paired_step(tile_sums sums, const tn_unaligned_float *const *a, const float *b,
                        int64_t width, int64_t k, const bool is_alone, const int rows,
                        const int vectors)
{
    EACH_SUM sums[r][v] +=
        splat_pair(a[r] + k, is_alone) *
        interleaved(load(b + v / 2 * LANES), is_alone ? splat(0) : load(b + width + v / 2 * LANES),
                    v % 2);
}

#define ADD_TO_SUMS(term) EACH_SUM sums[r][v] = plus(sums[r][v], term, how)
#define COLUMNS_LEFT (v < vectors - 1 ? LANES : columns - v * LANES)

INLINE void add_pairs(tile_sums sums, const int rows, const int vectors)
{
    EACH_SUM if (v % 2 == 0)
    {
        const vector low = sums[r][v], high = sums[r][tn_min(v + 1, vectors - 1)];
        sums[r][v / 2] = evens(low, high) + odds(low, high);
    }
}

/* The bias comes last, as an Add would, so that it is not lost among large terms that cancel. */
INLINE void finish_tile(const tn_tile *t, int64_t first, tile_sums sums, const int rows,
                        const int vectors, const arithmetic how)
{
    const int64_t columns = t->columns, stride = t->c_stride;
    const float low = t->low, high = t->high;
    float *c = t->c + first * stride;
    if (t->accumulates)
        ADD_TO_SUMS(load_some(c + r * stride + v * LANES, COLUMNS_LEFT));
    if (t->column_bias)
        ADD_TO_SUMS(load_some(t->column_bias + v * LANES, COLUMNS_LEFT));
    if (t->row_bias)
        ADD_TO_SUMS(splat(t->row_bias[first + r]));
    if (t->addend)
        ADD_TO_SUMS(load_some(t->addend + (first + r) * stride + v * LANES, COLUMNS_LEFT));
    EACH_SUM store_some(c + r * stride + v * LANES,
                        how < OF_BYTES ? clamp(sums[r][v], low, high) : sums[r][v], COLUMNS_LEFT);
}

/* Inlined for each size, so that the sums are registers. A small tile has too few of them to hide
 * the latency of an addition, so it keeps a second set for the odd steps. */
INLINE void one_tile(const tn_tile *t, int64_t number, const int rows, const int vectors,
                     const arithmetic how)
{
    const bool is_small = rows * vectors <= TN_TILE_ROWS && how != IN_PAIRS;
    const int whole_vectors = how == IN_PAIRS ? (vectors + 1) / 2 : vectors;
    const bool fetches = rows > 2; /* Fewer rows read the panel as fast as the cache can give it. */
    tile_sums sums, odd_sums;
    EACH_SUM sums[r][v] = odd_sums[r][v] = splat(0);

    const char *ahead = (const char *)t->ahead + number * t->taps * t->depth * t->pace;
    const int64_t width = how == OF_HALVES ? PANEL / 2
                          : t->is_tight    ? whole_vectors * LANES
                                           : PANEL;
    for (int64_t tap = 0, depth = t->depth, pace = t->pace; tap < t->taps; tap++) {
        const tn_unaligned_float *const *a = t->a + number * t->a_step + tap * TN_TILE_ROWS;
        const float *b = t->b + tap * depth * width;
        if (!a[0])
            continue;
        for (int64_t k = 0; k < depth - 1; k += 2, b += 2 * width, ahead += 2 * pace) {
            if (fetches)
                __builtin_prefetch(ahead, 0, 2);
            if (how == IN_PAIRS) {
                paired_step(sums, a, b, width, k, false, rows, vectors);
                continue;
            }
            tile_step(sums, a, b, k, rows, vectors, how);
            if (fetches && vectors > 2)
                __builtin_prefetch(ahead + pace, 0, 2);
            tile_step(is_small ? odd_sums : sums, a, b + width, k + 1, rows, vectors, how);
        }
        if (depth % 2 && how == IN_PAIRS)
            paired_step(sums, a, b, width, depth - 1, true, rows, vectors);
        else if (depth % 2)
            tile_step(sums, a, b, depth - 1, rows, vectors, how);
    }

    if (is_small)
        ADD_TO_SUMS(odd_sums[r][v]);
    if (how == IN_PAIRS)
        add_pairs(sums, rows, vectors);
    finish_tile(t, number * rows, sums, rows, whole_vectors, how);
}

INLINE void tile_of_size(const tn_tile *t, const int rows, const int vectors, const arithmetic how)
{
    for (int64_t number = 0; number <= (rows == TN_TILE_ROWS ? t->repeats : 0); number++)
        one_tile(t, number, rows, vectors, how);
}

INLINE void tile_of_rows(const tn_tile *t, const int rows, const arithmetic how)
{
    int vectors = (t->columns + LANES - 1) / LANES;
    int halves = how == OF_FLOATS && t->may_pair ? (2 * t->columns + LANES - 1) / LANES : 0;
    if (halves == 1)
        tile_of_size(t, rows, 1, IN_PAIRS);
    else if (vectors == TILE_VECTORS)
        tile_of_size(t, rows, TILE_VECTORS, how);
#if TILE_VECTORS == 4
    else if (halves == 3)
        tile_of_size(t, rows, 3, IN_PAIRS);
    else if (halves == 2)
        tile_of_size(t, rows, 2, IN_PAIRS);
    else if (vectors == 3)
        tile_of_size(t, rows, 3, how);
    else if (vectors == 2)
        tile_of_size(t, rows, 2, how);
#endif
    else
        tile_of_size(t, rows, 1, how);
}

#define TILE_FUNCTION(name, rows, how)          \
    static void name##_##rows(const tn_tile *t) \
    {                                           \
        tile_of_rows(t, rows, how);             \
    }

#define TILE_FUNCTIONS(name, how)                                        \
    TILE_FUNCTION(name, 1, how)                                          \
    TILE_FUNCTION(name, 2, how)                                          \
    TILE_FUNCTION(name, 3, how)                                          \
    TILE_FUNCTION(name, 4, how)                                          \
    TILE_FUNCTION(name, 5, how)                                          \
    TILE_FUNCTION(name, 6, how)                                          \
    static void name(const tn_tile *t)                                   \
    {                                                                    \
        static void (*const by_rows[TN_TILE_ROWS])(const tn_tile *) = {  \
            name##_1, name##_2, name##_3, name##_4, name##_5, name##_6}; \
        by_rows[t->rows - 1](t);                                         \
    }

TILE_FUNCTIONS(tile, OF_FLOATS)
TILE_FUNCTIONS(byte_tile, OF_BYTES)
#ifdef VNNI
TILE_FUNCTIONS(vnni_tile, BY_VNNI)
TILE_FUNCTIONS(half_tile, OF_HALVES)
#define X86_TILES vnni_tile, half_tile
#else
#define X86_TILES NULL, NULL
#endif

#endif
