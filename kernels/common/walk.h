/* Steps through several strided arrays at once, a row at a time. */
#ifndef TN_KERNELS_COMMON_WALK_H
#define TN_KERNELS_COMMON_WALK_H

#include "kernels/job.h"

#define TN_WALK_ARRAYS 4

typedef struct tn_walk_axis {
    int64_t size;
    int64_t strides[TN_WALK_ARRAYS]; /* In elements. */
} tn_walk_axis;

typedef struct tn_walk {
    int rank;
    tn_walk_axis axes[2 * TN_MAX_RANK];
} tn_walk;

/* Over `shape`, with array 0 dense in it and the other strides zero. */
void tn_walk_init(tn_walk *walk, tn_shape shape);
/* Gives an array the strides of a dense tensor of `shape` that is broadcast to the walk's. */
void tn_walk_broadcast(tn_walk *walk, int array, tn_shape shape);
void tn_dense_strides(tn_shape shape, int64_t *strides);
/* Joins axes where it can, leaving at least one. Returns the number of elements. */
int64_t tn_walk_merge(tn_walk *walk);

typedef struct tn_row {
    int64_t length;
    int64_t starts[TN_WALK_ARRAYS];
    const int64_t *steps;
} tn_row;

typedef void (*tn_row_function)(const void *argument, const tn_row *row);

/* Merges axes where it can, and calls `function` for each row or part of one. With a job, rows
 * are shared among its threads at `cost` cycles an element; without, they come in order. */
void tn_walk_rows(tn_job *job, tn_walk *walk, int64_t cost, tn_row_function function,
                  const void *argument);

/* Copies elements of `size` bytes from array 1 to array 0, on the job's device. Neither need be
 * aligned. */
static inline void tn_walk_copy(tn_job *job, tn_walk *walk, size_t size, void *to, const void *from)
{
    job->kernel->runtime->device->copy(job, walk, size, to, from);
}

#endif
