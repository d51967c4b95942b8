/* Splitting a tensor into a list's items and concatenating them, as a job's tn_list_params say. */
#ifndef TN_KERNELS_CPU_LIST_SPLIT_CONCAT_H
#define TN_KERNELS_CPU_LIST_SPLIT_CONCAT_H

#include "graph/params/state.h"
#include "kernels/cpu/cpu.h"
#include "kernels/resource.h"

/* Of the pieces that the operand is cut into. They add up to its axis. */
tn_status tn_split_lengths(tn_job *job, const int64_t **lengths, int64_t *count);
const tn_tensor *tn_split_piece(tn_job *job, int64_t start, int64_t length);

/* The zeros that stand for an item which was never set. */
tn_status tn_default_item(tn_job *job, const tn_resource *list, const tn_tensor **item);
/* Makes the first result of these items of the list, and the second, if any, of their lengths. */
tn_status tn_concat_items(tn_job *job, const tn_resource *list, const tn_tensor *const *items,
                          int64_t count);

#endif
