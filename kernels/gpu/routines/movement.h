/* Routines that move elements of `size` bytes. Array 0 of the space is the result, and array 1 the
 * first operand. */
#ifndef TN_KERNELS_GPU_ROUTINES_MOVEMENT_H
#define TN_KERNELS_GPU_ROUTINES_MOVEMENT_H

#include "kernels/gpu/routines/elements.h"

/* Without an operand, it fills with bits[0]. */
TN_ANYWHERE void tn_do_copy(const tn_launch *l, int32_t i)
{
    tn_offsets at = tn_locate(&l->space, i);
    tn_store_bits(l->y, at.in[0], l->size,
                  l->x[0] ? tn_load_bits(l->x[0], at.in[1], l->size) : l->bits[0]);
}

/* Which of `count` elements stands at a position outside them. */
TN_ANYWHERE int32_t tn_folded_back(const tn_margins *m, int64_t at, int64_t count)
{
    if (m->clamps || count == 1)
        return (int32_t)(at < 0 ? 0 : count - 1);
    int64_t period = !m->mirrors ? count : 2 * (count - !m->repeats_edge);
    at = (at % period + period) % period;
    return (int32_t)(at < count ? at : period - at - m->repeats_edge);
}

/* The space's axes are not merged. The fill is bits[0]. */
TN_ANYWHERE void tn_do_pad(const tn_launch *l, int32_t i)
{
    const tn_margins *m = &l->margins;
    int32_t source = 0, rest = i;
    for (int axis = l->space.rank - 1; axis >= 0; axis--) {
        int32_t at = tn_split_off(&rest, &l->space.axes[axis]) - m->first[axis];
        if (at < 0 || at >= m->kept[axis]) {
            if (m->fills) {
                tn_store_bits(l->y, i, l->size, l->bits[0]);
                return;
            }
            at = tn_folded_back(m, at, m->kept[axis]);
        }
        source += at * l->space.strides[axis][1];
    }
    tn_store_bits(l->y, i, l->size, tn_load_bits(l->x[0], source, l->size));
}

/* Gathers or scatters. Array 0 is what is dense in the space, and array 1 what is indexed, before
 * the index is added. Array 2 leads to the index's coordinates, in operand 1. */
TN_ANYWHERE void tn_do_gather_scatter(const tn_launch *l, int32_t i)
{
    const tn_indexing *p = &l->indexing;
    tn_offsets at = tn_locate(&l->space, i);
    int32_t place = at.in[1];
    for (int k = 0; k < p->depth; k++) {
        int64_t index = tn_integer_at(l, 1, at.in[2] + k);
        index += index < 0 && p->wraps ? p->sizes[k] : 0;
        if (index < 0 || index >= p->sizes[k]) {
            if (!p->skips_bad)
                tn_blame(l);
            if (!p->scatters)
                tn_store_bits(l->y, i, l->size, 0);
            return;
        }
        place += (int32_t)index * p->strides[k];
    }
    tn_store_bits(l->y, p->scatters ? place : i, l->size,
                  tn_load_bits(l->x[0], p->scatters ? i : place, l->size));
}

/* Array 2 is the class, of `length`. Off and on are `bits`; flags[0] lets an index wrap. */
TN_ANYWHERE void tn_do_one_hot(const tn_launch *l, int32_t i)
{
    tn_offsets at = tn_locate(&l->space, i);
    int64_t index = tn_integer_at(l, 0, at.in[1]);
    bool is_on = index == at.in[2] || (l->flags[0] && index == at.in[2] - l->length);
    tn_store_bits(l->y, i, l->size, is_on ? l->bits[1] : l->bits[0]);
}

/* Array 1 is the diagonal, which is kept if it is from `low` to `high`. */
TN_ANYWHERE void tn_do_band(const tn_launch *l, int32_t i)
{
    int32_t diagonal = tn_locate(&l->space, i).in[1];
    bool is_kept = diagonal >= l->low && diagonal <= l->high;
    tn_store_bits(l->y, i, l->size, is_kept ? tn_load_bits(l->x[0], i, l->size) : 0);
}

#endif
