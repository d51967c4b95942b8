/* Loops of quantised layers: from sums to results in one pass, and windows within a channel. */
#ifndef TN_KERNELS_CPU_SIMD_BYTES_H
#define TN_KERNELS_CPU_SIMD_BYTES_H

#include "kernels/cpu/simd/functions.h"

INLINE vector coefficient(const float *values, int64_t step, int64_t i, int64_t left)
{
    return !values ? splat(-0.0F) : step ? load_some(values + i, left) : splat(values[i]);
}

/* What is added to a float below 2^22 to leave it, rounded, in the low bits. */
#define ROUNDER 0x1.8p23F

/* `vectors` side by side, down all the rows. Only a single one may be short. */
INLINE void rescale_columns(void *y, int64_t stride, const tn_sums *s, const tn_rescaling *r,
                            int64_t i, const int vectors, int64_t left)
{
    vector multipliers[TILE_VECTORS], biases[TILE_VECTORS], addends[TILE_VECTORS];
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) {
        int64_t at = s->first + (r->step ? i + v * LANES : 0);
        multipliers[v] = coefficient(r->multipliers, r->step, at, left);
        biases[v] = coefficient(r->biases, r->step, at, left);
        addends[v] = coefficient(r->addends, r->step, at, left);
    }
    const tn_rescaling how = *r; /* Copies, which the stores cannot change. */
    const tn_sums sums = *s;
    const vector low = splat(how.low - how.zero_point), high = splat(how.high - how.zero_point);
    for (int64_t row = 0; row < sums.rows; row++) {
        UNROLLED
        for (int64_t v = 0; v < vectors; v++) {
            int64_t column = i + v * LANES;
            vector x = load_some((const float *)sums.elements + row * sums.stride + column, left);
            x = (how.sums_are_floats ? x : __builtin_convertvector((integers)x, vector)) +
                biases[v];
            if (how.gives_floats) {
                /* The bound also keeps the product rounded, as a Mul before an Add would be. */
                store_some((float *)y + row * stride + column,
                           larger(low, x * multipliers[v]) + addends[v], left);
                continue;
            }
            /* With the bound in that place, a NaN becomes the lowest code. */
            x = smaller(larger(x * multipliers[v], low), high) + ROUNDER;
            store_bytes((uint8_t *)y + row * stride + column,
                        (words)x + (uint32_t)(int32_t)how.zero_point, left);
        }
    }
}

static void rescale(void *y, int64_t stride, const tn_sums *sums, const tn_rescaling *how)
{
    int64_t i = 0, columns = sums->columns;
    for (; i + PANEL <= columns; i += PANEL)
        rescale_columns(y, stride, sums, how, i, TILE_VECTORS, LANES);
    if (columns < LANES)
        rescale_columns(y, stride, sums, how, 0, 1, columns);
    /* The last vector overlaps the one before, which is cheaper than storing a part. */
    for (; columns >= LANES && i < columns; i += LANES)
        rescale_columns(y, stride, sums, how, tn_min(i, columns - LANES), 1, LANES);
}

/* Rounded on its own: no multiply-add is fused across a bound. */
INLINE vector scaled_bytes(const uint8_t *x, uint32_t sign, float zero_point, float factor)
{
    vector codes = __builtin_convertvector((integers)(load_bytes(x) ^ sign), vector);
    return larger(splat(-INFINITY), (codes - zero_point) * factor);
}

static void add_bytes(uint8_t *y, const uint8_t *a, const uint8_t *b, const tn_byte_sum *how,
                      int64_t count)
{
    const tn_byte_sum s = *how;
    for (int64_t i = 0; i < count; i += LANES) {
        int64_t at = tn_min(i, count - LANES);
        vector x = scaled_bytes(a + at, s.sign, s.za, s.a_factor) +
                   scaled_bytes(b + at, s.sign, s.zb, s.b_factor) + s.zy;
        store_bytes(y + at, (words)(smaller(larger(x, splat(s.low)), splat(s.high)) + ROUNDER),
                    LANES);
    }
}

INLINE void window_channels(int32_t *sums, tn_byte_window w, int64_t i, const int vectors)
{
    vector totals[TILE_VECTORS];
    UNROLLED for (int v = 0; v < vectors; v++) totals[v] = splat(0);
    for (int64_t tap = 0; tap < w.taps; tap++) {
        UNROLLED
        for (int64_t v = 0, at = i; v < vectors; v++, at += LANES) {
            words x = load_bytes(w.pixels[tap] + at) ^ w.sign;
            if (w.weights)
                totals[v] =
                    (vector)((words)totals[v] +
                             (x - w.zero_point) * (words)load((const void *)(w.weights[tap] + at)));
            else
                totals[v] = pick((integers)x > (integers)totals[v], (vector)x, totals[v]);
        }
    }
    UNROLLED
    for (int64_t v = 0; v < vectors; v++)
        store((float *)sums + i + v * LANES,
              (vector)((words)totals[v] - (w.weights ? 0 : w.zero_point)));
}

static void byte_window(int32_t *sums, const tn_byte_window *window, int64_t channels)
{
    int64_t i = 0;
    for (; i + PANEL <= channels; i += PANEL)
        window_channels(sums, *window, i, TILE_VECTORS);
    for (; i < channels; i += LANES)
        window_channels(sums, *window, tn_min(i, channels - LANES), 1);
}

#endif
