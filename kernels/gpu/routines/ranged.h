/* Routines for quantisation by a range. Operands 1 and 2 are the ends of a range, and 3 and 4 those
 * of a second. They stay on the GPU, so each thread works out what follows from them. */
#ifndef TN_KERNELS_GPU_ROUTINES_RANGED_H
#define TN_KERNELS_GPU_ROUTINES_RANGED_H

#include "kernels/gpu/routines/elements.h"

TN_ANYWHERE tn_interval tn_range_at(const tn_launch *l, int first)
{
    tn_interval range = {tn_float_at(l, first, 0), tn_float_at(l, first + 1, 0)};
    return range;
}

/* What `kind` does to an element, from `given` to `dtype`. For a product, it takes off the code of
 * 0. A ReLU's bound is `alpha`. */
TN_ANYWHERE void tn_do_recode(const tn_launch *l, int32_t i)
{
    const tn_coding *c = &l->ranging.coding;
    tn_interval range = tn_range_at(l, 1);
    double x = tn_load_real(l->x[0], i, l->given), y;
    if (l->kind == TN_RANGED_QUANTISE) {
        y = tn_encode_in_range(c, tn_encoder_for(c, range), (float)x);
    } else if (l->kind == TN_RANGED_DEQUANTISE) {
        tn_decoder d = tn_decoder_for(c, range);
        y = ((float)x - d.origin) * d.step + d.offset;
    } else if (l->kind == TN_REQUANTISE) {
        tn_interval to = tn_range_at(l, 3);
        if (to.low > 0 || to.high < to.low)
            tn_blame(l);
        y = tn_recode(tn_recoder_for(range, to), (int32_t)x);
    } else if (l->kind == TN_RANGED_OP) {
        tn_interval kept = tn_rectified_codes(range, c->codes, l->alpha);
        y = fmin(fmax(x, (double)kept.low), (double)kept.high);
    } else {
        y = (float)x - tn_code_in_range(0, range, c->codes);
    }
    tn_store_real(l->y, i, l->dtype, y);
}

/* The low end of the range that `kind` gives or, with flags[0], the high one. For a
 * requantisation's range, operand 0 is the extreme code, which was of `size` bytes. */
TN_ANYWHERE void tn_do_find_range(const tn_launch *l, int32_t i)
{
    const tn_coding *c = &l->ranging.coding;
    tn_interval range = tn_range_at(l, 1), found;
    if (l->kind == TN_RANGED_QUANTISE) {
        if (range.high < range.low)
            tn_blame(l);
        found = tn_encoder_for(c, range).range;
    } else if (l->kind == TN_REQUANTISATION_RANGE) {
        found.high = tn_value_in_range((double)tn_integer_at(l, 0, 0), range, c->codes, l->size);
        found.low = fminf(0, found.high);
    } else {
        tn_interval ranges[2] = {range, tn_range_at(l, 3)};
        float step = tn_product_step(ranges, l->ranging.factors);
        found.low = step * c->codes.low;
        found.high = step * c->codes.high;
    }
    ((float *)l->y)[i] = l->flags[0] ? found.high : found.low;
}

#endif
