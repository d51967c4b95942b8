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

typedef enum stencil_mode { WEIGHS, ADDS, TAKES_MAXIMUM } stencil_mode;

INLINE stencil_mode mode_of(const tn_stencil *s)
{
    return s->weights ? WEIGHS : s->takes_maximum ? TAKES_MAXIMUM : ADDS;
}

INLINE vector stencil_step(const stencil_mode mode, vector total, vector x, vector weight)
{
    return mode == WEIGHS ? total + x * weight : mode == ADDS ? total + x : maximum(total, x);
}

INLINE void plane_in_mode(float *y, const float *x, const tn_stencil st, int64_t channel,
                          const stencil_mode mode)
{
    const tn_sweep s = *st.sweep;
    const vector start = splat(mode == TAKES_MAXIMUM ? -INFINITY : st.bias ? st.bias[channel] : 0);
    for (int64_t at = 0, group = 0; at < s.pixels; at += LANES, group++) {
        vector total = start;
        for (int64_t tap = 0; tap < s.taps; tap++) {
            unsigned bits = s.masks[group * s.taps + tap];
            vector v = load_tap(x, s.origins + at, s.spacing[group], s.shifts[tap], bits);
            v = mode == TAKES_MAXIMUM ? pick(mask_of(bits), v, start) : v;
            total = stencil_step(mode, total, v,
                                 splat(mode == WEIGHS ? st.weights[channel * s.taps + tap] : 0));
        }
        total = st.factors ? total * load_some(st.factors + at, s.pixels - at) : total;
        store_some(y + at, clamp(total, st.low, st.high), s.pixels - at);
    }
}

static void stencil_plane(float *y, const float *x, const tn_stencil *s, int64_t channel)
{
    if (mode_of(s) == WEIGHS)
        plane_in_mode(y, x, *s, channel, WEIGHS);
    else if (mode_of(s) == ADDS)
        plane_in_mode(y, x, *s, channel, ADDS);
    else
        plane_in_mode(y, x, *s, channel, TAKES_MAXIMUM);
}

/* `vectors` of one pixel's channels from `first` on; only the last may be short. */
INLINE void pixel_channels(float *y, const float *x, const tn_stencil *st, const tn_sweep *s,
                           int64_t channels, uint64_t pixel, int64_t first, const int vectors,
                           const int64_t last, const stencil_mode mode)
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
            totals[v] = stencil_step(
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

INLINE void pixels_in_mode(float *y, const float *x, const tn_stencil st, int64_t channels,
                           int64_t begin, int64_t end, const stencil_mode mode)
{
    enum { TWO = 2 * LANES, FOUR = 4 * LANES };
    const tn_sweep s = *st.sweep;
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

static void stencil_pixels(float *y, const float *x, const tn_stencil *s, int64_t channels,
                           int64_t begin, int64_t end)
{
    if (mode_of(s) == WEIGHS)
        pixels_in_mode(y, x, *s, channels, begin, end, WEIGHS);
    else if (mode_of(s) == ADDS)
        pixels_in_mode(y, x, *s, channels, begin, end, ADDS);
    else
        pixels_in_mode(y, x, *s, channels, begin, end, TAKES_MAXIMUM);
}

#endif
