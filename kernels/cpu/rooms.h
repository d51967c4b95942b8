/* Scratch memory of each thread's own, which lasts until the job ends. */
#ifndef TN_KERNELS_CPU_ROOMS_H
#define TN_KERNELS_CPU_ROOMS_H

#include "kernels/job.h"

typedef struct tn_rooms {
    char *first;
    int64_t stride;
} tn_rooms;

/* Each has `count` elements of `size` bytes. They lie a page apart, since a core's prefetcher runs
 * on to the end of a page, and would take the lines that its neighbour is writing. */
static inline tn_rooms tn_rooms_for_threads(tn_job *job, int64_t count, size_t size)
{
    enum { CACHE_LINE = 64, PAGE = 4096 };
    int64_t threads = tn_job_threads(job), gap = threads > 1 ? PAGE / CACHE_LINE : 0,
            lines = tn_ceil_div(count, CACHE_LINE / (int64_t)size) + gap;
    return (tn_rooms){
        tn_temporary_tensor(job, TN_UINT8, TN_SHAPE_OF(threads, lines, CACHE_LINE))->data,
        lines * CACHE_LINE};
}

static inline void *tn_room_of(tn_rooms rooms, int thread)
{
    return rooms.first + thread * rooms.stride;
}

#endif
