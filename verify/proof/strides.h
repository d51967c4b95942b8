/* Which elements of a row-major tensor a chain of views, transposes and slices takes, and in which
 * order. Sizes may be symbolic. Chains that take the same mostly get the same description. */
#ifndef TN_VERIFY_PROOF_STRIDES_H
#define TN_VERIFY_PROOF_STRIDES_H

#include "graph/params/movement.h"

/* One step of such a chain. With neither list, it is a view. */
typedef struct tn_motion {
    tn_shape from, to;
    const tn_dim *order;        /* Of a transpose. */
    const tn_slice_axis *taken; /* Of a slice that keeps all axes. */
} tn_motion;

static inline void tn_take_all(tn_shape shape, tn_slice_axis *taken)
{
    for (int i = 0; i < shape.rank; i++)
        taken[i] = (tn_slice_axis){0, 1, shape.dims[i]};
}

typedef struct tn_stride {
    tn_dim size, step;
} tn_stride;

/* Nested loops, the innermost first. None has size 1, and no two could be one. */
typedef struct tn_strides {
    tn_dim offset;
    TN_VEC(tn_stride) loops;
} tn_strides;

/* All the elements, in order. */
tn_strides tn_plain_strides(tn_arena *arena, tn_shape shape);
bool tn_same_strides(const tn_strides *x, const tn_strides *y);
/* False, and nothing changed, if no strides describe the result. */
bool tn_move_strides(tn_arena *arena, const tn_motion *motion, tn_strides *strides);
/* What an operand that is broadcast to `motion->from` must undergo, if there is such a motion. */
bool tn_motion_of_operand(tn_arena *arena, const tn_motion *motion, tn_shape operand,
                          tn_motion *own);

#endif
