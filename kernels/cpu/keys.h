/* Finding strings or numbers among the keys of a table. */
#ifndef TN_KERNELS_CPU_KEYS_H
#define TN_KERNELS_CPU_KEYS_H

#include "kernels/cpu/cpu.h"

enum { TN_ABSENT = -1 };

typedef struct tn_key_index {
    tn_dtype dtype; /* TN_STRING, TN_INT64 or TN_FLOAT64; TN_UNTYPED until it is built. */
    tn_map positions;
} tn_key_index;

/* Builds the index unless that has been done. It lasts as long as the kernel. */
void tn_index_keys(tn_job *job, tn_key_index *index, const tn_tensor *keys);
/* For each element of `x`, the position of the last key that equals it, or TN_ABSENT. A NaN equals
 * a NaN. Numbers are first converted to the index's dtype. The result is a temporary. */
int64_t *tn_find_keys(tn_job *job, const tn_key_index *index, const tn_tensor *x);
/* Both, for a kernel whose state is that index. */
int64_t *tn_look_up(tn_job *job, const tn_tensor *keys, const tn_tensor *x);

#endif
