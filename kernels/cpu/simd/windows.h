/* Loops that follow a sweep. */
#ifndef TN_KERNELS_CPU_SIMD_WINDOWS_H
#define TN_KERNELS_CPU_SIMD_WINDOWS_H

#include "kernels/cpu/simd/vector.h"

/* Bit i moves to bit 2 * i. */
INLINE unsigned spread_bits(unsigned bits)
{
    bits = (bits | bits << 8) & 0x00ff00ffU;
    bits = (bits | bits << 4) & 0x0f0f0f0fU;
    bits = (bits | bits << 2) & 0x33333333U;
    return (bits | bits << 1) & 0x55555555U;
}

/* One tap of a plane for a vector of pixels; 0 in the padding. */
INLINE vector load_tap(const float *plane, const int32_t *origins, int spacing, int64_t shift,
                       unsigned bits)
{
    const float *first = plane + (origins[0] + shift);
    if (spacing == 1)
        return bits == ALL_LANES ? load(first) : load_masked(first, bits);
    if (spacing == 2) {
        unsigned wide = bits == ALL_LANES ? spread_bits(ALL_LANES) : spread_bits(bits);
        return evens(load_masked(first, wide & ALL_LANES),
                     load_masked(first + LANES, wide >> LANES));
    }
    vector v;
    for (int i = 0; i < LANES; i++)
        v[i] = plane[bits >> i & 1 ? origins[i] + shift : 0];
    return pick(mask_of(bits), v, splat(0));
}

static void pack_windows(float *panel, const float *image, const tn_sweep *sweep, int64_t first_row,
                         int64_t depth, int64_t first_pixel)
{
    const tn_sweep s = *sweep;
    for (int64_t at = 0; at < PANEL && first_pixel + at < s.pixels; at += LANES) {
        int64_t group = (first_pixel + at) / LANES, tap = first_row % s.taps;
        const float *plane = image + first_row / s.taps * s.input_pixels;
        const uint16_t *masks = s.masks + group * s.taps;
        const int spacing = s.spacing[group];
        for (int64_t k = 0; k < depth; k++) {
            store(panel + k * PANEL + at,
                  load_tap(plane, s.origins + group * LANES, spacing, s.shifts[tap], masks[tap]));
            if (++tap == s.taps) {
                tap = 0;
                plane += s.input_pixels;
            }
        }
    }
}

typedef enum depthwise_mode { WEIGHS, ADDS, TAKES_MAXIMUM } depthwise_mode;

INLINE depthwise_mode mode_of(const tn_depthwise *s)
{
    return s->weights ? WEIGHS : s->takes_maximum ? TAKES_MAXIMUM : ADDS;
}

INLINE vector depthwise_step(const depthwise_mode mode, vector total, vector x, vector weight)
{
    return mode == WEIGHS ? total + x * weight : mode == ADDS ? total + x : maximum(total, x);
}

static void copy_rows(float *to, int64_t to_stride, const float *from, int64_t from_stride,
                      int64_t rows, int64_t count, int64_t step)
{
    for (int64_t row = 0; row < rows; row++, to += to_stride, from += from_stride) {
        int64_t at = 0;
        for (; step == 2 && at + LANES < count; at += LANES)
            store(to + at, evens(load(from + 2 * at), load(from + 2 * at + LANES)));
        if (step == 1)
            EACH_VECTOR(count, store_some(to + i, load_some(from + i, left), left));
        for (; step > 1 && at < count; at++)
            to[at] = from[at * step];
    }
}

/* A vector that reaches past its row is mended by the next, which is stored after it. */
INLINE void plane_in_mode(float *y, const float *x, const tn_depthwise st, const tn_padded_sweep s,
                          int64_t channel, const depthwise_mode mode)
{
    const vector start = splat(mode == TAKES_MAXIMUM ? -INFINITY : st.bias ? st.bias[channel] : 0);
    for (int64_t first = 0; first < s.vectors; first += TN_PLANE_VECTORS) {
        vector totals[TN_PLANE_VECTORS];
        const float *from[TN_PLANE_VECTORS];
        UNROLLED
        for (int v = 0; v < TN_PLANE_VECTORS; v++) {
            totals[v] = start;
            from[v] = x + s.starts[first + v];
        }
        for (int64_t tap = 0; tap < s.taps; tap++) {
            vector weight = splat(mode == WEIGHS ? st.weights[channel * s.taps + tap] : 0);
            UNROLLED
            for (int v = 0; v < TN_PLANE_VECTORS; v++)
                totals[v] = depthwise_step(mode, totals[v], load(from[v] + s.shifts[tap]), weight);
        }
        UNROLLED
        for (int v = 0; v < TN_PLANE_VECTORS; v++) {
            if (first + v == s.vectors)
                return;
            int64_t at = s.places[first + v], left = s.pixels - at;
            vector total = mode == ADDS ? totals[v] * load_some(st.factors + at, left) : totals[v];
            store_some(y + at, clamp(total, st.low, st.high), left);
        }
    }
}

static void depthwise_plane(float *y, const float *x, const tn_depthwise *s,
                            const tn_padded_sweep *sweep, int64_t channel)
{
    if (mode_of(s) == WEIGHS)
        plane_in_mode(y, x, *s, *sweep, channel, WEIGHS);
    else if (mode_of(s) == ADDS)
        plane_in_mode(y, x, *s, *sweep, channel, ADDS);
    else
        plane_in_mode(y, x, *s, *sweep, channel, TAKES_MAXIMUM);
}

/* `vectors` of one pixel's channels from `first` on; only the last may be short. */
INLINE void pixel_channels(float *y, const float *x, const tn_depthwise *st, const tn_sweep *s,
                           int64_t channels, uint64_t pixel, int64_t first, const int vectors,
                           const int64_t last, const depthwise_mode mode)
{
    vector totals[4];
    for (int64_t v = 0; v < vectors; v++)
        totals[v] = st->bias ? load_some(st->bias + first + v * LANES, last)
                             : splat(mode == TAKES_MAXIMUM ? -INFINITY : 0);
    const uint16_t *masks = s->masks + pixel / LANES * s->taps;
    for (int64_t tap = 0; tap < s->taps; tap++) {
        if (!(masks[tap] >> pixel % LANES & 1))
            continue;
        const float *from = x + ((int64_t)s->origins[pixel] + s->shifts[tap]) * channels + first;
        for (int64_t v = 0; v < vectors; v++)
            totals[v] = depthwise_step(
                mode, totals[v], load_some(from + v * LANES, last),
                mode == WEIGHS ? load_some(st->weights + tap * channels + first + v * LANES, last)
                               : splat(0));
    }
    for (int64_t v = 0; v < vectors; v++)
        store_some(
            y + pixel * channels + first + v * LANES,
            clamp(st->factors ? totals[v] * st->factors[pixel] : totals[v], st->low, st->high),
            last);
}

INLINE void pixels_in_mode(float *y, const float *x, const tn_depthwise st, const tn_sweep s,
                           int64_t channels, int64_t begin, int64_t end, const depthwise_mode mode)
{
    enum { TWO = 2 * LANES, FOUR = 4 * LANES };
    for (int64_t pixel = begin; pixel < end; pixel++) {
        int64_t first = 0;
        for (; first + FOUR <= channels; first += FOUR)
            pixel_channels(y, x, &st, &s, channels, pixel, first, 4, LANES, mode);
        for (; first + TWO <= channels; first += TWO)
            pixel_channels(y, x, &st, &s, channels, pixel, first, 2, LANES, mode);
        for (; first < channels; first += LANES)
            pixel_channels(y, x, &st, &s, channels, pixel, first, 1, channels - first, mode);
    }
}

static void depthwise_pixels(float *y, const float *x, const tn_depthwise *s, const tn_sweep *sweep,
                             int64_t channels, int64_t begin, int64_t end)
{
    if (mode_of(s) == WEIGHS)
        pixels_in_mode(y, x, *s, *sweep, channels, begin, end, WEIGHS);
    else if (mode_of(s) == ADDS)
        pixels_in_mode(y, x, *s, *sweep, channels, begin, end, ADDS);
    else
        pixels_in_mode(y, x, *s, *sweep, channels, begin, end, TAKES_MAXIMUM);
}

#endif
