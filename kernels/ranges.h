/* The arithmetic of quantisation by a range, for the CPU and the GPU alike. It goes step by step as
 * TensorFlow's does, because a last bit can decide between two codes. */
#ifndef TN_KERNELS_RANGES_H
#define TN_KERNELS_RANGES_H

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
TN_ANYWHERE float tn_confine(float x, tn_interval interval)
{
    float raised = x > interval.low ? x : interval.low;
    return x > interval.high ? interval.high : raised;
}

/* The code of a real number in TN_MIN_FIRST, even if it lies outside the codes. */
TN_ANYWHERE float tn_code_in_range(float x, tn_interval range, tn_interval codes)
{
    double density = tn_width(range) == 0 ? 0 : (double)tn_width(codes) / tn_width(range);
    return (float)(round(x * density) - round(range.low * density) + codes.low);
}

/* The inverse, for codes of that many bytes: the low end is moved so that 0 has a code. */
TN_ANYWHERE float tn_value_in_range(double code, tn_interval range, tn_interval codes, int size)
{
    if (tn_width(range) == 0)
        return range.low;
    double step = tn_width(range) / (tn_power_of_two(8 * size) - 1);
    float low = roundf(range.low / (float)step) * (float)step;
    return (float)(low + (code - codes.low) * step);
}

/* The codes that a ReLU keeps. `top` is infinite, or the bound of one such as ReLU6. */
TN_ANYWHERE tn_interval tn_rectified_codes(tn_interval range, tn_interval codes, float top)
{
    tn_interval kept = {tn_confine(tn_code_in_range(0, range, codes), codes),
                        isinf(top) ? codes.high
                                   : tn_confine(tn_code_in_range(top, range, codes), codes)};
    return kept;
}

/* What one unit of a product of codes stands for. */
TN_ANYWHERE float tn_product_step(const tn_interval ranges[2], const tn_interval codes[2])
{
    return tn_width(ranges[0]) / tn_width(codes[0]) * (tn_width(ranges[1]) / tn_width(codes[1]));
}

/* The most codes for each unit with which an end of the range still fits. */
TN_ANYWHERE float tn_density_for(float code, float end)
{
    return code * end > 0 ? code / end : FLT_MAX;
}

/* As in tn_range_params. With neither of the first two, the mode is TN_MIN_COMBINED. */
typedef struct tn_coding {
    bool min_first, scaled, narrow, ties_to_even;
    float least_width;
    tn_interval codes;
} tn_coding;

typedef struct tn_encoder {
    tn_interval range; /* The given one, widened as need be. */
    float density;
} tn_encoder;

TN_ANYWHERE tn_encoder tn_encoder_for(const tn_coding *c, tn_interval given)
{
    float least = fmaxf(1, fmaxf(fabsf(given.low), fabsf(given.high))) * c->least_width;
    tn_encoder e = {{fminf(given.low, 0), 0}, 0};
    e.range.high = fmaxf(0, fmaxf(given.high, e.range.low + least));
    e.density = tn_width(c->codes) / tn_width(e.range);
    if (c->scaled) {
        float low = c->narrow ? c->codes.low + 1 : c->codes.low;
        e.density =
            fminf(tn_density_for(low, e.range.low), tn_density_for(c->codes.high, e.range.high));
        e.range.low = low / e.density;
        e.range.high = c->codes.high / e.density;
    }
    return e;
}

TN_ANYWHERE float tn_encode_in_range(const tn_coding *c, tn_encoder e, float x)
{
    /* The float must fit in 32 bits. */
    tn_interval codes = {c->codes.low, c->codes.high < 0x1p31F ? c->codes.high : 0x1.fffffep30F};
    float inside = tn_confine(x, e.range), code;
    if (c->min_first)
        code = roundf(x * e.density) - (roundf(e.range.low * e.density) - codes.low);
    else if (c->scaled)
        code = c->ties_to_even ? rintf(inside * e.density) : roundf(inside * e.density);
    else
        code = roundf(fmaf(inside - e.range.low, e.density, codes.low));
    return tn_confine(code, codes);
}

/* (code - origin) * step + offset */
typedef struct tn_decoder {
    float origin, step, offset;
} tn_decoder;

TN_ANYWHERE tn_decoder tn_decoder_for(const tn_coding *c, tn_interval range)
{
    tn_decoder d = {c->codes.low, tn_width(range) / tn_width(c->codes), range.low};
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
typedef struct tn_recoder {
    double factor, offset;
} tn_recoder;

TN_ANYWHERE tn_recoder tn_recoder_for(tn_interval from, tn_interval to)
{
    double density = tn_width(to) == 0 ? 0 : 0x1p16 * UINT8_MAX / tn_width(to);
    tn_recoder r = {trunc(density * tn_width(from)) * 0x1p-32,
                    trunc(density * (from.low + from.high) / 2) - trunc(density * to.low) + 0x1p15};
    return r;
}

TN_ANYWHERE uint8_t tn_recode(tn_recoder r, int32_t code)
{
    tn_interval codes = {0, UINT8_MAX};
    return (uint8_t)tn_confine((float)floor((floor(code * r.factor) + r.offset) * 0x1p-16), codes);
}

#endif
