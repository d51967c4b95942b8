/* The epilogue of a fused MatMul or Conv: a bias or a batch norm, a residual, and then an
 * activation. */
#ifndef TN_KERNELS_CPU_EPILOGUE_H
#define TN_KERNELS_CPU_EPILOGUE_H

#include <math.h>

#include "kernels/cpu/cpu.h"

/* In place. Without a kind, it does nothing. */
void tn_activate(const tn_unary_params *activation, float *y, int64_t count);

/* Inner loops clamp what they store. These are the bounds of an activation that is only a clamp,
 * and no bounds for any other. */
static inline bool tn_activation_bounds(const tn_unary_params *activation, float *low, float *high)
{
    tn_kind kind = activation->kind;
    *low = kind == TN_RELU ? 0 : kind == TN_CLAMP ? activation->alpha : -INFINITY;
    *high = kind == TN_CLAMP ? activation->beta : INFINITY;
    return !kind || kind == TN_RELU || kind == TN_CLAMP;
}

/* Does what those bounds have left. */
static inline void tn_finish_activation(const tn_unary_params *activation, float *y, int64_t count)
{
    if (!tn_activation_bounds(activation, &(float){0}, &(float){0}))
        tn_activate(activation, y, count);
}

static inline void tn_finish_rows(const tn_unary_params *activation, float *y, int64_t stride,
                                  int64_t rows, int64_t columns)
{
    if (tn_activation_bounds(activation, &(float){0}, &(float){0}))
        return;
    for (int64_t r = 0, joined = columns == stride ? rows : 1; r < rows; r += joined)
        tn_activate(activation, y + r * stride, joined * columns);
}

typedef struct tn_statistics {
    const double *scale, *offset, *mean, *variance;
    double epsilon;
} tn_statistics;

/* From four inputs, starting at `first`. */
tn_statistics tn_read_statistics(tn_job *job, int first, float epsilon);
double tn_normalise(const tn_statistics *statistics, int64_t channel, double x);

/* The same as x * scales[channel] + shifts[channel]. */
typedef struct tn_channel_map {
    const float *scales, *shifts;
} tn_channel_map;

tn_channel_map tn_normalising_map(tn_job *job, int first, float epsilon);

/* Applies a product's epilogue the plain way. `y` is [outer, channels, inner]. The bias is left to
 * the caller unless `adds_bias`. */
void tn_apply_epilogue(tn_job *job, const tn_epilogue *epilogue, bool adds_bias, tn_fibres fibres,
                       double *y);

#endif
