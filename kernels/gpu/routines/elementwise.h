/* Routines that compute each element from those at its place. The result is dense, and array k + 1
 * of the space is operand k. */
#ifndef TN_KERNELS_GPU_ROUTINES_ELEMENTWISE_H
#define TN_KERNELS_GPU_ROUTINES_ELEMENTWISE_H

#include "kernels/gpu/routines/elements.h"
#include "kernels/gpu/routines/functions.h"

/* From `given` to `dtype`, as tn_convert does. */
TN_ANYWHERE void tn_do_convert(const tn_launch *l, int32_t i)
{
    if (tn_is_real(l->given) || tn_is_real(l->dtype))
        tn_store_real(l->y, i, l->dtype, tn_load_real(l->x[0], i, l->given));
    else
        tn_store_integer(l->y, i, l->dtype, tn_load_integer(l->x[0], i, l->given));
}

TN_ANYWHERE void tn_do_map_floats(const tn_launch *l, int32_t i)
{
    ((float *)l->y)[i] = tn_map_float(l->kind, tn_float_at(l, 0, i), l->alpha, l->beta);
}

TN_ANYWHERE void tn_do_map_integers(const tn_launch *l, int32_t i)
{
    ((int64_t *)l->y)[i] = tn_map_integer(l->kind, tn_integer_at(l, 0, i));
}

TN_ANYWHERE void tn_do_combine_floats(const tn_launch *l, int32_t i)
{
    tn_offsets at = tn_locate(&l->space, i);
    ((float *)l->y)[i] =
        tn_pair_floats(l->kind, tn_float_at(l, 0, at.in[1]), tn_float_at(l, 1, at.in[2]));
}

TN_ANYWHERE void tn_do_combine_integers(const tn_launch *l, int32_t i)
{
    tn_offsets at = tn_locate(&l->space, i);
    int64_t a = tn_integer_at(l, 0, at.in[1]), b = tn_integer_at(l, 1, at.in[2]);
    if (b == 0 && tn_is_division(l->kind)) {
        tn_blame(l);
        b = 1;
    }
    ((int64_t *)l->y)[i] = tn_pair_integers(l->kind, a, b);
}

TN_ANYWHERE void tn_do_select(const tn_launch *l, int32_t i)
{
    tn_offsets at = tn_locate(&l->space, i);
    bool yes = tn_load_bits(l->x[0], at.in[1], 1) != 0;
    tn_store_bits(l->y, i, l->size,
                  tn_load_bits(yes ? l->x[1] : l->x[2], yes ? at.in[2] : at.in[3], l->size));
}

/* Operands 1 to 4 are scale, offset, mean and variance, by the channel that is array 1. Any may be
 * NULL, the last two together. The activation `kind` follows. */
TN_ANYWHERE void tn_do_epilogue(const tn_launch *l, int32_t i)
{
    int32_t channel = tn_locate(&l->space, i).in[1];
    float x = tn_float_at(l, 0, i);
    if (l->x[3])
        x = (x - tn_float_at(l, 3, channel)) / sqrtf(tn_float_at(l, 4, channel) + l->epsilon);
    if (l->x[1])
        x *= tn_float_at(l, 1, channel);
    if (l->x[2])
        x += tn_float_at(l, 2, channel);
    ((float *)l->y)[i] = tn_map_float(l->kind, x, l->alpha, l->beta);
}

/* To the nearest code from `alpha` to `beta`, by a scale and an optional zero point. */
TN_ANYWHERE void tn_do_quantise(const tn_launch *l, int32_t i)
{
    tn_offsets at = tn_locate(&l->space, i);
    float code = rintf(tn_float_at(l, 0, i) / tn_float_at(l, 1, at.in[2])) +
                 (l->x[2] ? tn_float_at(l, 2, at.in[3]) : 0);
    ((float *)l->y)[i] = fminf(fmaxf(code, l->alpha), l->beta);
}

/* From the two extremes: the scale for 8 bits or, with flags[0], the zero point. */
TN_ANYWHERE void tn_do_choose_scale(const tn_launch *l, int32_t i)
{
    float low = fminf(tn_float_at(l, 0, i), 0), high = fmaxf(tn_float_at(l, 1, i), 0);
    float scale = high == low ? 1 : (high - low) / UINT8_MAX;
    ((float *)l->y)[i] = l->flags[0] ? rintf(fminf(-low / scale, UINT8_MAX)) : scale;
}

/* Start and step are `reals` or, for an integer `dtype`, `bits`. */
TN_ANYWHERE void tn_do_range(const tn_launch *l, int32_t i)
{
    if (tn_is_real(l->dtype))
        tn_store_real(l->y, i, l->dtype, l->reals[0] + i * l->reals[1]);
    else
        tn_store_integer(l->y, i, l->dtype, (int64_t)(l->bits[0] + (uint64_t)i * l->bits[1]));
}

#endif
