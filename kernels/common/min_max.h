/* The arithmetic of min-max quantisation, for the CPU and the GPU alike. A code is a quantised
 * integer, `codes` the range of its dtype, and `range` the real min and max. Each step rounds as
 * TensorFlow's does, because a last bit can decide between two codes. */
#ifndef TN_KERNELS_COMMON_MIN_MAX_H
#define TN_KERNELS_COMMON_MIN_MAX_H

#include <float.h>
#include <stdbool.h>

#include "graph/numbers.h"

typedef struct tn_interval {
    float low, high;
} tn_interval;

TN_ANYWHERE float tn_width(tn_interval interval)
{
    return interval.high - interval.low;
}

/* A NaN gives the low end. */
TN_ANYWHERE float tn_saturate(float x, tn_interval interval)
{
    float raised = x > interval.low ? x : interval.low;
    return x > interval.high ? interval.high : raised;
}

/* round(x / scale) - round(min / scale) + lowest code, not saturated. */
TN_ANYWHERE float tn_quantise_min_first(float x, tn_interval range, tn_interval codes)
{
    double inverse_scale = tn_width(range) == 0 ? 0 : (double)tn_width(codes) / tn_width(range);
    return (float)(round(x * inverse_scale) - round(range.low * inverse_scale) + codes.low);
}

/* The inverse, for codes of that many bytes: the low end is moved so that 0 has a code. */
TN_ANYWHERE float tn_dequantise_min_first(double code, tn_interval range, tn_interval codes,
                                          int size)
{
    if (tn_width(range) == 0)
        return range.low;
    double step = tn_width(range) / (tn_power_of_two(8 * size) - 1);
    float low = roundf(range.low / (float)step) * (float)step;
    return (float)(low + (code - codes.low) * step);
}

/* The codes that a ReLU keeps. `top` is infinite, or the bound of one such as ReLU6. */
TN_ANYWHERE tn_interval tn_relu_range(tn_interval range, tn_interval codes, float top)
{
    tn_interval kept = {tn_saturate(tn_quantise_min_first(0, range, codes), codes),
                        isinf(top) ? codes.high
                                   : tn_saturate(tn_quantise_min_first(top, range, codes), codes)};
    return kept;
}

/* scale(a) * scale(b) */
TN_ANYWHERE float tn_product_scale(const tn_interval ranges[2], const tn_interval codes[2])
{
    return tn_width(ranges[0]) / tn_width(codes[0]) * (tn_width(ranges[1]) / tn_width(codes[1]));
}

/* The largest 1 / scale with which `end` still quantises to no more than `code`. */
TN_ANYWHERE float tn_inverse_scale_for(float code, float end)
{
    return code * end > 0 ? code / end : FLT_MAX;
}

/* As in tn_range_params. With neither of the first two, the mode is TN_MIN_COMBINED. */
typedef struct tn_min_max_mode {
    bool min_first, scaled, narrow, ties_to_even;
    float least_width;
    tn_interval codes;
} tn_min_max_mode;

typedef struct tn_quantiser {
    tn_interval range; /* The given one, widened as need be. */
    float inverse_scale;
} tn_quantiser;

TN_ANYWHERE tn_quantiser tn_quantiser_for(const tn_min_max_mode *c, tn_interval given)
{
    float least = fmaxf(1, fmaxf(fabsf(given.low), fabsf(given.high))) * c->least_width;
    tn_quantiser e = {{fminf(given.low, 0), 0}, 0};
    e.range.high = fmaxf(0, fmaxf(given.high, e.range.low + least));
    e.inverse_scale = tn_width(c->codes) / tn_width(e.range);
    if (c->scaled) {
        float low = c->narrow ? c->codes.low + 1 : c->codes.low;
        e.inverse_scale = fminf(tn_inverse_scale_for(low, e.range.low),
                                tn_inverse_scale_for(c->codes.high, e.range.high));
        e.range.low = low / e.inverse_scale;
        e.range.high = c->codes.high / e.inverse_scale;
    }
    return e;
}

TN_ANYWHERE float tn_quantise_min_max(const tn_min_max_mode *c, tn_quantiser e, float x)
{
    /* The float must fit in 32 bits. */
    tn_interval codes = {c->codes.low, c->codes.high < 0x1p31F ? c->codes.high : 0x1.fffffep30F};
    float inside = tn_saturate(x, e.range), code;
    if (c->min_first)
        code = roundf(x * e.inverse_scale) - (roundf(e.range.low * e.inverse_scale) - codes.low);
    else if (c->scaled)
        code = c->ties_to_even ? rintf(inside * e.inverse_scale) : roundf(inside * e.inverse_scale);
    else
        code = roundf(fmaf(inside - e.range.low, e.inverse_scale, codes.low));
    return tn_saturate(code, codes);
}

/* (code - origin) * step + offset */
typedef struct tn_dequantiser {
    float origin, step, offset;
} tn_dequantiser;

TN_ANYWHERE tn_dequantiser tn_dequantiser_for(const tn_min_max_mode *c, tn_interval range)
{
    tn_dequantiser d = {c->codes.low, tn_width(range) / tn_width(c->codes), range.low};
    if (c->min_first && d.step != 0)
        d.offset = roundf(range.low / d.step) * d.step;
    if (c->scaled) {
        d.step = range.high / c->codes.high;
        if (c->codes.low < 0)
            d.step = fmaxf(d.step, range.low / (c->narrow ? c->codes.low + 1 : c->codes.low));
        d.offset = d.origin = 0;
    }
    return d;
}

/* From 32 bits to 8 unsigned ones, in fixed point with 16 bits of fraction. */
typedef struct tn_requantiser {
    double factor, offset;
} tn_requantiser;

TN_ANYWHERE tn_requantiser tn_requantiser_for(tn_interval from, tn_interval to)
{
    double inverse_scale = tn_width(to) == 0 ? 0 : 0x1p16 * UINT8_MAX / tn_width(to);
    tn_requantiser r = {trunc(inverse_scale * tn_width(from)) * 0x1p-32,
                        trunc(inverse_scale * (from.low + from.high) / 2) -
                            trunc(inverse_scale * to.low) + 0x1p15};
    return r;
}

TN_ANYWHERE uint8_t tn_requantise(tn_requantiser r, int32_t code)
{
    tn_interval codes = {0, UINT8_MAX};
    return (uint8_t)tn_saturate((float)floor((floor(code * r.factor) + r.offset) * 0x1p-16), codes);
}

#endif
