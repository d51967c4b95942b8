/* Routines for min-max quantisation. Operands 1 and 2 are a min and a max, and 3 and 4 a second
 * pair. They stay on the GPU, so each thread works out the scale itself. */
#ifndef TN_KERNELS_GPU_ROUTINES_QUANTISE_MIN_MAX_H
#define TN_KERNELS_GPU_ROUTINES_QUANTISE_MIN_MAX_H

#include "kernels/gpu/routines/elements.h"

TN_ANYWHERE tn_interval tn_range_at(const tn_launch *l, int first)
{
    tn_interval range = {tn_float_at(l, first, 0), tn_float_at(l, first + 1, 0)};
    return range;
}

/* What `kind` does to an element, from `given` to `dtype`. For a product, it takes off the code of
 * 0. A ReLU's bound is `alpha`. */
TN_ANYWHERE void tn_do_requantise(const tn_launch *l, int32_t i)
{
    const tn_min_max_mode *c = &l->min_max.mode;
    tn_interval range = tn_range_at(l, 1);
    double x = tn_load_real(l->x[0], i, l->given), y;
    if (l->kind == TN_RANGED_QUANTISE) {
        y = tn_quantise_min_max(c, tn_quantiser_for(c, range), (float)x);
    } else if (l->kind == TN_RANGED_DEQUANTISE) {
        tn_dequantiser d = tn_dequantiser_for(c, range);
        y = ((float)x - d.origin) * d.step + d.offset;
    } else if (l->kind == TN_REQUANTISE) {
        tn_interval to = tn_range_at(l, 3);
        if (to.low > 0 || to.high < to.low)
            tn_blame(l);
        y = tn_requantise(tn_requantiser_for(range, to), (int32_t)x);
    } else if (l->kind == TN_RANGED_OP) {
        tn_interval kept = tn_relu_range(range, c->codes, l->alpha);
        y = fmin(fmax(x, (double)kept.low), (double)kept.high);
    } else {
        y = (float)x - tn_quantise_min_first(0, range, c->codes);
    }
    tn_store_real(l->y, i, l->dtype, y);
}

/* The low end of the range that `kind` gives or, with flags[0], the high one. For a
 * requantisation's range, operand 0 is the extreme code, which was of `size` bytes. */
TN_ANYWHERE void tn_do_find_range(const tn_launch *l, int32_t i)
{
    const tn_min_max_mode *c = &l->min_max.mode;
    tn_interval range = tn_range_at(l, 1), found;
    if (l->kind == TN_RANGED_QUANTISE) {
        if (range.high < range.low)
            tn_blame(l);
        found = tn_quantiser_for(c, range).range;
    } else if (l->kind == TN_REQUANTISATION_RANGE) {
        found.high =
            tn_dequantise_min_first((double)tn_integer_at(l, 0, 0), range, c->codes, l->size);
        found.low = fminf(0, found.high);
    } else {
        tn_interval ranges[2] = {range, tn_range_at(l, 3)};
        float step = tn_product_scale(ranges, l->min_max.factors);
        found.low = step * c->codes.low;
        found.high = step * c->codes.high;
    }
    ((float *)l->y)[i] = l->flags[0] ? found.high : found.low;
}

#endif
