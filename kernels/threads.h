/* The threads on which kernels share out their work. */
#ifndef TN_KERNELS_THREADS_H
#define TN_KERNELS_THREADS_H

#include <tenon/kernel.h>
#include <tenon/run.h>

#include "base/base.h"

#define TN_MAX_THREADS 256

typedef struct tn_threads tn_threads;

/* `count` includes the caller; 0 is one for each core. They start when first needed, and end with
 * the arena. */
tn_threads *tn_threads_new(tn_arena *arena, int count);
/* Before any work: has the scheduler, if there is one, run it instead. */
void tn_threads_delegate(tn_threads *threads, tn_scheduler scheduler);
int tn_threads_count(const tn_threads *threads);
/* Returns when all items are done. They are handed out `chunk` at a time. */
void tn_threads_run(tn_threads *threads, int64_t count, int64_t chunk, tn_work work,
                    const void *argument);

#endif
