/* The micro-kernel of matrix products: a tile of the result that stays in registers. */
#ifndef TN_KERNELS_CPU_SIMD_TILES_H
#define TN_KERNELS_CPU_SIMD_TILES_H

#include "kernels/cpu/simd/vector.h"

typedef vector tile_sums[TN_TILE_ROWS][TILE_VECTORS];
typedef enum arithmetic { OF_FLOATS, OF_HALVES, OF_BYTES, BY_VNNI } arithmetic;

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
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int64_t v = 0; v < vectors; v++)
            sums[r][v] =
                plus_product(sums[r][v], a[r] + k,
                             how == OF_HALVES ? load_halves((const uint8_t *)(b + v * LANES / 2))
                                              : load(b + v * LANES),
                             how);
    }
}

#define EACH_SUM \
    UNROLLED for (int64_t r = 0; r < rows; r++) UNROLLED for (int64_t v = 0; v < vectors; v++)
#define ADD_TO_SUMS(term) EACH_SUM sums[r][v] = plus(sums[r][v], term, how)
#define COLUMNS_LEFT (v < vectors - 1 ? LANES : columns - v * LANES)

/* The bias comes last, as an Add would, so that it is not lost among large terms that cancel. */
INLINE void finish_tile(const tn_tile *t, int64_t first, tile_sums sums, const int rows,
                        const int vectors, const arithmetic how)
{
    const int64_t columns = t->columns, stride = t->c_stride;
    const float low = t->low, high = t->high;
    float *c = t->c + first * stride;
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
    const bool is_small = rows * vectors <= TN_TILE_ROWS;
    const bool fetches = rows > 2; /* Fewer rows read the panel as fast as the cache can give it. */
    const int64_t columns = t->columns;
    tile_sums sums, odd_sums;
    EACH_SUM sums[r][v] = odd_sums[r][v] = splat(0);
    if (t->accumulates)
        EACH_SUM sums[r][v] =
            load_some(t->c + (number * rows + r) * t->c_stride + v * LANES, COLUMNS_LEFT);

    const char *ahead = (const char *)t->ahead + number * t->taps * t->depth * t->pace;
    const int64_t width = how == OF_HALVES ? PANEL / 2 : t->is_tight ? vectors * LANES : PANEL;
    for (int64_t tap = 0, depth = t->depth, pace = t->pace; tap < t->taps; tap++) {
        const tn_unaligned_float *const *a = t->a + number * t->a_step + tap * TN_TILE_ROWS;
        const float *b = t->b + tap * depth * width;
        if (!a[0])
            continue;
        for (int64_t k = 0; k < depth - 1; k += 2, b += 2 * width, ahead += 2 * pace) {
            if (fetches)
                __builtin_prefetch(ahead, 0, 2);
            tile_step(sums, a, b, k, rows, vectors, how);
            if (fetches && vectors > 2)
                __builtin_prefetch(ahead + pace, 0, 2);
            tile_step(is_small ? odd_sums : sums, a, b + width, k + 1, rows, vectors, how);
        }
        if (depth % 2)
            tile_step(sums, a, b, depth - 1, rows, vectors, how);
    }

    if (is_small)
        ADD_TO_SUMS(odd_sums[r][v]);
    finish_tile(t, number * rows, sums, rows, vectors, how);
}

INLINE void tile_of_size(const tn_tile *t, const int rows, const int vectors, const arithmetic how)
{
    for (int64_t number = 0; number <= (rows == TN_TILE_ROWS ? t->repeats : 0); number++)
        one_tile(t, number, rows, vectors, how);
}

INLINE void tile_of_rows(const tn_tile *t, const int rows, const arithmetic how)
{
    int vectors = (t->columns + LANES - 1) / LANES;
    if (vectors == TILE_VECTORS)
        tile_of_size(t, rows, TILE_VECTORS, how);
#if TILE_VECTORS == 4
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
