/* One launch of a routine: a kernel of tenon's own for the GPU. The headers of this folder are both
 * C and CUDA, so tests run the same code on the CPU. */
#ifndef TN_KERNELS_GPU_ROUTINES_LAUNCH_H
#define TN_KERNELS_GPU_ROUTINES_LAUNCH_H

#include <math.h>
#include <stdbool.h>

#include <tenon/kinds.h>
#include <tenon/tensor.h>

#include "kernels/common/min_max.h"

enum {
    TN_GPU_RANK = 8,
    TN_GPU_ARRAYS = 4,
    TN_GPU_OPERANDS = 5,
    TN_GPU_LARGEST = 1 << 30, /* Elements of a tensor, so that 32 bits hold any index. */
    TN_WARP = 32,
    TN_BLOCK = 256,
};

/* clang-format off */
/* A thread does one item of these, */
#define TN_ITEM_ROUTINES(R) \
    R(convert) R(map_floats) R(map_integers) R(combine_floats) R(combine_integers) R(select) \
    R(epilogue) R(copy) R(pad) R(gather_scatter) R(range) R(one_hot) R(band) R(resample) R(pool) \
    R(lrn) R(reduce_integers) R(cumulate) R(arg_extreme) R(multiply_integers) R(quantise) \
    R(choose_scale) R(stft) R(requantise) R(find_range)
/* and a team of 1, TN_WARP or TN_BLOCK lanes one row of these. */
#define TN_ROW_ROUTINES(R) R(reduce) R(layer_norm)

#define TN_ROUTINE_ENUMERATOR(name) TN_DO_##name,
typedef enum tn_routine {
    TN_ITEM_ROUTINES(TN_ROUTINE_ENUMERATOR)
    TN_ROW_ROUTINES(TN_ROUTINE_ENUMERATOR)
    TN_ROUTINE_COUNT
} tn_routine;
/* clang-format on */

/* GPUs have no instruction that divides integers, so it is a product and a shift. */
typedef struct tn_divisor {
    int32_t size;
    uint32_t factor, shift;
} tn_divisor;

TN_ANYWHERE tn_divisor tn_divisor_of(int32_t size)
{
    tn_divisor d = {size, 0, 0};
    while ((int64_t)1 << d.shift < size)
        d.shift++;
    if (size > 0)
        d.factor = (uint32_t)(((((uint64_t)1 << d.shift) - size) << 32) / size + 1);
    return d;
}

/* Divides `*index`, which is not negative, and returns the remainder. */
TN_ANYWHERE int32_t tn_split_off(int32_t *index, const tn_divisor *d)
{
    uint32_t whole = (uint32_t)*index;
    *index = (int32_t)(((uint32_t)((uint64_t)whole * d->factor >> 32) + whole) >> d->shift);
    return (int32_t)whole - *index * d->size;
}

/* Indices in row-major order, and where each lies in several strided arrays. */
typedef struct tn_space {
    int32_t rank, count; /* There is at least one axis. */
    tn_divisor axes[TN_GPU_RANK];
    int32_t strides[TN_GPU_RANK][TN_GPU_ARRAYS];
} tn_space;

typedef struct tn_offsets {
    int32_t in[TN_GPU_ARRAYS];
} tn_offsets;

TN_ANYWHERE tn_offsets tn_locate(const tn_space *space, int32_t index)
{
    tn_offsets at = {{0}};
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        int32_t coordinate = axis ? tn_split_off(&index, &space->axes[axis]) : index;
        for (int k = 0; k < TN_GPU_ARRAYS; k++)
            at.in[k] += coordinate * space->strides[axis][k];
    }
    return at;
}

/* Where the input lies on an axis of the result, and how it repeats outside. */
typedef struct tn_margins {
    int32_t first[TN_GPU_RANK], kept[TN_GPU_RANK];
    bool fills, clamps, mirrors, repeats_edge; /* With none of these it wraps. */
} tn_margins;

/* Each index has `depth` coordinates, on axes of these sizes and strides. */
typedef struct tn_indexing {
    int32_t depth, sizes[TN_GPU_RANK], strides[TN_GPU_RANK];
    bool wraps, skips_bad, scatters;
} tn_indexing;

typedef struct tn_pool_axis {
    int32_t length, size, stride, dilation, before, after;
    int32_t step; /* Between neighbours in the input. */
} tn_pool_axis;

typedef struct tn_pooling {
    tn_pool_axis axes[3];
    bool counts_padding;
} tn_pooling;

typedef struct tn_min_max_params {
    tn_min_max_mode mode;
    tn_interval factors[2]; /* The codes of a product's. */
} tn_min_max_params;

/* What each field means is said at the routine. `space` has its items or rows. */
typedef struct tn_launch {
    tn_routine routine;
    int32_t lanes; /* 0 for a routine of items. */
    tn_space space;
    void *y;
    const void *x[TN_GPU_OPERANDS];

    tn_kind kind;
    tn_dtype dtype, given;
    int32_t size; /* Of an element that is only moved: 1, 2, 4 or 8 bytes. */
    int32_t length, step, low, high;
    float alpha, beta, epsilon;
    bool flags[2];
    uint64_t bits[2];
    union {
        tn_space inner;
        tn_margins margins;
        tn_indexing indexing;
        tn_pooling pooling;
        tn_min_max_params min_max;
        double reals[2];
    };

    /* A routine that meets a bad operand writes `culprit` here, and goes on. */
    uint64_t *fault, culprit;
} tn_launch;

TN_ANYWHERE void tn_blame(const tn_launch *l)
{
    if (!*l->fault)
        *l->fault = l->culprit;
}

#endif
