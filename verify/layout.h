/* One tensor in two layouts: channels last, as in NHWC, and channels first, as in NCHW. */
#ifndef TN_VERIFY_LAYOUT_H
#define TN_VERIFY_LAYOUT_H

#include "kernels/pool.h"
#include "verify/compare.h"

typedef enum tn_channel_move {
    TN_CHANNELS_STAY,
    TN_CHANNELS_TO_FIRST,
    TN_CHANNELS_TO_LAST,
    TN_CHANNEL_MOVES
} tn_channel_move;

static inline tn_channel_move tn_opposite_move(tn_channel_move move)
{
    return move ? TN_CHANNEL_MOVES - move : move;
}

/* The axis that comes to lie at `axis`. */
int tn_moved_axis(tn_channel_move move, int rank, int axis);
/* How many sizes of `from`, so moved, are numbers and equal those of `to`; -1 if it cannot be. */
int tn_layout_fit(tn_shape from, tn_channel_move move, tn_shape to);

/* Takes a reference to `actual`, and gives one to it in the layout that is nearest to `expected`.
 */
const tn_tensor *tn_in_layout_of(tn_pool *pool, const tn_tensor *expected, const tn_tensor *actual,
                                 tn_criterion criterion);

#endif
