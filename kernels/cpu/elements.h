/* For kernels that move elements without looking at them, and that find them by indices. */
#ifndef TN_KERNELS_CPU_ELEMENTS_H
#define TN_KERNELS_CPU_ELEMENTS_H

#include "kernels/common/walk.h"
#include "kernels/cpu/cpu.h"

/* Of any dtype, and perhaps unaligned. Those of an input must only be read. */
typedef struct tn_elements {
    char *data;
    int64_t size; /* Of one, in bytes. */
} tn_elements;

static inline tn_elements tn_elements_of(const tn_tensor *tensor)
{
    return (tn_elements){(char *)tn_tensor_unaligned(tensor), tn_dtype_info(tensor->dtype)->size};
}

static inline void *tn_element_at(tn_elements elements, int64_t index)
{
    return elements.data + index * elements.size;
}

static inline void tn_move(tn_elements to, int64_t at, tn_elements from, int64_t first,
                           int64_t count)
{
    if (count > 0)
        memcpy(tn_element_at(to, at), tn_element_at(from, first), (size_t)(count * to.size));
}

/* Room for a result. */
tn_elements tn_result_elements(tn_job *job, int index, tn_dtype dtype);
/* The first result, full of the first element of `value`, or of zeros if that is NULL. */
tn_elements tn_result_filled(tn_job *job, tn_dtype dtype, const tn_tensor *value);
/* The first result, as a copy of the first input. */
tn_elements tn_result_copied(tn_job *job);

/* An input's elements, checked against an axis of that size and counted from its start. */
tn_status tn_read_indices(tn_job *job, int input, int64_t size, bool wraps,
                          const int64_t **indices);
/* The coordinates of an element, which go to `coordinates` at that stride. */
void tn_unravel(int64_t index, const int64_t *sizes, int64_t rank, int64_t *coordinates,
                int64_t stride);

/* Runs of `width` elements in a tensor. An offset is negative for an index that is skipped. */
typedef struct tn_places {
    int64_t count, width;
    const int64_t *offsets;
} tn_places;

/* In the first input: each place of the second, moved along `axis` to the index that it holds. */
tn_status tn_locate_elements(tn_job *job, int64_t axis, bool wraps, tn_places *places);
/* In a tensor of the shape `data`, by indices whose last axis holds coordinates. */
tn_status tn_locate_slices(tn_job *job, const tn_index_params *p, tn_shape indices, tn_shape data,
                           tn_places *places);

#endif
