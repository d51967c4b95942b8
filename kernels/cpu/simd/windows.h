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

static void copy_rows(float *to, int64_t to_stride, const tn_unaligned_float *from,
                      int64_t from_stride, int64_t rows, int64_t count, int64_t step)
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

/* Bit i is set if that many steps from `column` is inside the row. */
INLINE uint32_t columns_inside(const tn_pixel_row *row, int64_t column, int64_t step)
{
    int64_t low = tn_max(-column, 0), high = tn_max(row->width - column, 0);
    if (step > 1) {
        low = low ? tn_ceil_div(low, step) : 0;
        high = high < TN_STRIP_PIXELS * step ? tn_ceil_div(high, step) : TN_STRIP_PIXELS;
    }
    return first_lanes(tn_min(high, 31)) & ~first_lanes(tn_min(low, 31));
}

/* Keeps the compiler from working out, and spilling, all that follows from a variable. */
#define OPAQUE(variable) __asm__("" : "+r"(variable))

/* A strip takes so many vectors of channels, if its sums then still fit in the registers. */
enum { LONGEST_RUN = 7, STRIP_VECTORS = TILE_VECTORS / 2 };

typedef vector strip_sums[TN_STRIP_PIXELS][STRIP_VECTORS];

#define EACH_OF_STRIP UNROLLED for (int64_t v = 0; v < vectors; v++)

/* A run of taps that lie side by side shares the pixels that it reads. */
INLINE void add_run(strip_sums totals, const float *x, int64_t step, uint32_t inside,
                    const float *weights, const int vectors, int64_t left, const int run,
                    const int stride, const depthwise_mode mode)
{
    vector w[LONGEST_RUN][STRIP_VECTORS];
    UNROLLED
    for (int64_t tap = 0; tap < run; tap++)
        EACH_OF_STRIP w[tap][v] =
            mode == WEIGHS ? load(weights + tap * PANEL + v * LANES) : splat(0);
    OPAQUE(inside);
    UNROLLED
    for (int i = 0; i < (TN_STRIP_PIXELS - 1) * stride + run; i++, x += step) {
        OPAQUE(x);
        if (__builtin_expect(!(inside >> i & 1), 0))
            continue;
        EACH_OF_STRIP
        {
            const vector pixel = in_register(load_some(x + v * LANES, left));
            UNROLLED
            for (int p = 0; p < TN_STRIP_PIXELS; p++)
                if (i >= p * stride && i < p * stride + run)
                    totals[p][v] = depthwise_step(mode, totals[p][v], pixel, w[i - p * stride][v]);
        }
    }
}

/* Vectors of channels, for a strip of pixels from `first` on. A run is a whole row of the window,
 * or else one tap, which steps by the axis's stride. */
INLINE void strip_channels(const tn_depthwise *d, const tn_pixel_row *row, int64_t first,
                           int64_t channel, const int vectors, int64_t left, const int run,
                           const int stride, const depthwise_mode mode)
{
    const int64_t size = run > 1 ? run : row->axis.size, step = run > 1 ? 1 : row->axis.stride,
                  channels = row->channels, lane = channel & (PANEL - 1);
    strip_sums totals;
    UNROLLED
    for (int p = 0; p < TN_STRIP_PIXELS; p++)
        EACH_OF_STRIP totals[p][v] = d->bias ? load_some(d->bias + channel + v * LANES, left)
                                             : splat(mode == TAKES_MAXIMUM ? -INFINITY : 0);
    for (int64_t tap = 0; tap < size; tap += run) {
        const int64_t column =
            first * row->axis.stride + tap * row->axis.dilation - row->axis.before;
        const uint32_t inside = columns_inside(row, column, step);
        int64_t weight = (channel - lane) * row->window_rows * size + tap * PANEL + lane;
        for (int64_t r = 0; r < row->window_rows; r++, weight += size * PANEL)
            if (row->sources[r] >= 0)
                add_run(totals,
                        row->image + ((row->sources[r] * row->width + column) * channels + channel),
                        step * channels, inside,
                        mode == WEIGHS ? (const float *)d->weights + weight : NULL, vectors, left,
                        run, stride, mode);
    }
    float *y = row->y + first * channels + channel;
    int64_t count = row->end - first;
    OPAQUE(count);
    UNROLLED
    for (int p = 0; p < TN_STRIP_PIXELS; p++, y += channels) {
        OPAQUE(y);
        if (p >= count)
            continue;
        const float factor = mode == ADDS ? row->factors[first + p] : 1;
        EACH_OF_STRIP store_some(y + v * LANES, clamp(totals[p][v] * factor, d->low, d->high),
                                 left);
    }
}

INLINE void row_in_mode(const tn_depthwise d, const tn_pixel_row row, const int run,
                        const int stride, const depthwise_mode mode)
{
    const int64_t width = (int64_t)STRIP_VECTORS * LANES;
    for (int64_t first = row.begin; first < row.end; first += TN_STRIP_PIXELS) {
        int64_t channel = row.first_channel;
        for (; channel + width <= row.end_channel; channel += width)
            strip_channels(&d, &row, first, channel, STRIP_VECTORS, LANES, run, stride, mode);
        EACH_VECTOR(row.end_channel - channel,
                    strip_channels(&d, &row, first, channel + i, 1, left, run, stride, mode));
    }
}

/* It passes copies, which the stores cannot change. */
#define ROW_FUNCTION(name, run, stride, mode)                        \
    static void name(const tn_depthwise *d, const tn_pixel_row *row) \
    {                                                                \
        row_in_mode(*d, *row, run, stride, mode);                    \
    }

ROW_FUNCTION(weigh_taps, 1, 1, WEIGHS)
ROW_FUNCTION(add_taps, 1, 1, ADDS)
ROW_FUNCTION(compare_taps, 1, 1, TAKES_MAXIMUM)
ROW_FUNCTION(weigh_3, 3, 1, WEIGHS)
ROW_FUNCTION(weigh_5, 5, 1, WEIGHS)
ROW_FUNCTION(weigh_7, 7, 1, WEIGHS)
ROW_FUNCTION(weigh_3_by_2, 3, 2, WEIGHS)
ROW_FUNCTION(weigh_5_by_2, 5, 2, WEIGHS)
ROW_FUNCTION(weigh_7_by_2, 7, 2, WEIGHS)
ROW_FUNCTION(add_3, 3, 1, ADDS)
ROW_FUNCTION(compare_3_by_2, 3, 2, TAKES_MAXIMUM)

static void depthwise_row(const tn_depthwise *d, const tn_pixel_row *row)
{
    typedef void (*function)(const tn_depthwise *, const tn_pixel_row *);
    static const function any[] = {
        [WEIGHS] = weigh_taps, [ADDS] = add_taps, [TAKES_MAXIMUM] = compare_taps};
    /* By mode, size and stride. */
    static const function runs[][LONGEST_RUN + 1][2] = {
        [WEIGHS][3] = {weigh_3, weigh_3_by_2},       [WEIGHS][5] = {weigh_5, weigh_5_by_2},
        [WEIGHS][7] = {weigh_7, weigh_7_by_2},       [ADDS][3] = {add_3},
        [TAKES_MAXIMUM][3] = {NULL, compare_3_by_2},
    };
    const tn_window_axis *a = &row->axis;
    function run = a->dilation == 1 && a->stride <= 2 && a->size <= LONGEST_RUN
                       ? runs[mode_of(d)][a->size][a->stride - 1]
                       : NULL;
    (run ? run : any[mode_of(d)])(d, row);
}

#endif
