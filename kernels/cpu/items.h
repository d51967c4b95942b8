/* Between a tensor and the items of a list: cutting and joining, as a job's tn_list_params say. */
#ifndef TN_KERNELS_CPU_ITEMS_H
#define TN_KERNELS_CPU_ITEMS_H

#include "graph/params/state.h"
#include "kernels/cpu/cpu.h"
#include "kernels/holder.h"

/* Of the pieces that the operand is cut into. They add up to its axis. */
tn_status tn_piece_lengths(tn_job *job, const int64_t **lengths, int64_t *count);
const tn_tensor *tn_cut_piece(tn_job *job, int64_t start, int64_t length);

/* The zeros that stand for an item which was never set. */
tn_status tn_blank_item(tn_job *job, const tn_holder *list, const tn_tensor **item);
/* Makes the first result of these items of the list, and the second, if any, of their lengths. */
tn_status tn_join_items(tn_job *job, const tn_holder *list, const tn_tensor *const *items,
                        int64_t count);

#endif
