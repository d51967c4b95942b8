/* Routines that compute each float from some neighbours. Array 1 of the space is the input, before
 * the neighbour's place is added. */
#ifndef TN_KERNELS_GPU_ROUTINES_WINDOWS_H
#define TN_KERNELS_GPU_ROUTINES_WINDOWS_H

#include "kernels/gpu/routines/elements.h"
#include "kernels/gpu/routines/functions.h"

/* Resizes along an axis whose elements are `step` apart. Array 2 is the pixel on it. Operand 1 has
 * room for `length` pairs of a source and a weight for each, and operand 2 their number. A pixel
 * with none gets `alpha`. */
TN_ANYWHERE void tn_do_resample(const tn_launch *l, int32_t i)
{
    tn_offsets at = tn_locate(&l->space, i);
    int32_t count = (int32_t)tn_integer_at(l, 2, at.in[2]), first = at.in[2] * l->length;
    float sum = count ? -0.0F : l->alpha;
    for (int32_t tap = first; tap < first + count; tap++) {
        int32_t source = (int32_t)tn_integer_at(l, 1, 2 * tap);
        float weight = (float)((const double *)l->x[1])[2 * tap + 1];
        sum += weight * tn_float_at(l, 0, at.in[1] + source * l->step);
    }
    ((float *)l->y)[i] = sum;
}

/* The taps of a window that lie inside its axis. */
typedef struct tn_reach {
    int32_t offset, step, count;
    int32_t counted; /* By an average. */
} tn_reach;

TN_ANYWHERE int32_t tn_taps_before(const tn_pool_axis *a, int32_t distance)
{
    int32_t taps = distance > 0 ? (distance - 1) / a->dilation + 1 : 0;
    return taps < a->size ? taps : a->size;
}

TN_ANYWHERE tn_reach tn_reach_of(const tn_pooling *p, int axis, int32_t pixel)
{
    const tn_pool_axis *a = &p->axes[axis];
    int32_t start = pixel * a->stride - a->before, skipped = tn_taps_before(a, -start);
    int32_t count = tn_taps_before(a, a->length - start) - skipped;
    tn_reach r = {count > 0 ? (start + skipped * a->dilation) * a->step : 0,
                  count > 1 ? a->dilation * a->step : 0, count,
                  p->counts_padding ? tn_taps_before(a, a->length + a->after - start) : count};
    return r;
}

/* The space is [planes, three axes, channels that come last], and is not merged. `kind` is
 * one of the TN_POOL family, and `alpha` the power of a norm. */
TN_ANYWHERE void tn_do_pool(const tn_launch *l, int32_t i)
{
    int32_t rest = i, first = tn_split_off(&rest, &l->space.axes[4]);
    tn_reach c = tn_reach_of(&l->pooling, 2, tn_split_off(&rest, &l->space.axes[3]));
    tn_reach b = tn_reach_of(&l->pooling, 1, tn_split_off(&rest, &l->space.axes[2]));
    tn_reach a = tn_reach_of(&l->pooling, 0, tn_split_off(&rest, &l->space.axes[1]));
    first += rest * l->space.strides[0][1] + a.offset + b.offset + c.offset;

    float total = l->kind == TN_MAX_POOL ? -INFINITY : 0;
    for (int32_t u = 0; u < a.count; u++) {
        for (int32_t v = 0; v < b.count; v++) {
            for (int32_t w = 0; w < c.count; w++) {
                float x = tn_float_at(l, 0, first + u * a.step + v * b.step + w * c.step);
                total = l->kind == TN_MAX_POOL
                            ? tn_larger(total, x)
                            : total + (l->kind == TN_LP_POOL ? powf(fabsf(x), l->alpha) : x);
            }
        }
    }
    if (l->kind == TN_AVERAGE_POOL)
        total /= (float)a.counted * (float)b.counted * (float)c.counted;
    ((float *)l->y)[i] = l->kind == TN_LP_POOL ? powf(total, 1 / l->alpha) : total;
}

/* A local response norm over `low` channels before and `high` after. Array 2 is the channel, of
 * `length` that are `step` apart, and `epsilon` the bias. */
TN_ANYWHERE void tn_do_lrn(const tn_launch *l, int32_t i)
{
    int32_t channel = tn_locate(&l->space, i).in[2];
    float squares = 0;
    for (int32_t k = channel < l->low ? -channel : -l->low; k <= l->high && channel + k < l->length;
         k++)
        squares += tn_float_at(l, 0, i + k * l->step) * tn_float_at(l, 0, i + k * l->step);
    ((float *)l->y)[i] = tn_float_at(l, 0, i) * powf(l->epsilon + l->alpha * squares, -l->beta);
}

/* One frequency, which is array 2, of a frame of `length` samples with `step` parts each. Operand 1
 * is an optional window. The result is a pair of floats. */
TN_ANYWHERE void tn_do_stft(const tn_launch *l, int32_t i)
{
    tn_offsets at = tn_locate(&l->space, i);
    float real = 0, imaginary = 0;
    for (int32_t k = 0, turn = 0; k < l->length; k++, turn = (turn + at.in[2]) % l->length) {
        int32_t nearest = 2 * turn > l->length ? turn - l->length : turn;
        float angle = -6.2831853F * (float)nearest / (float)l->length;
        float weight = l->x[1] ? tn_float_at(l, 1, k) : 1, c = cosf(angle), s = sinf(angle);
        float a = weight * tn_float_at(l, 0, at.in[1] + k * l->step),
              b = l->step == 2 ? weight * tn_float_at(l, 0, at.in[1] + 2 * k + 1) : 0;
        real += a * c - b * s;
        imaginary += a * s + b * c;
    }
    ((float *)l->y)[2 * (int64_t)i] = real;
    ((float *)l->y)[2 * (int64_t)i + 1] = imaginary;
}

#endif
