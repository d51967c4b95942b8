/* What is done to each channel after a product, and by a batch norm. */
#ifndef TN_KERNELS_CPU_EPILOGUE_H
#define TN_KERNELS_CPU_EPILOGUE_H

#include "kernels/cpu/cpu.h"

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
void tn_finish_plainly(tn_job *job, const tn_epilogue *epilogue, bool adds_bias, tn_fibres fibres,
                       double *y);

#endif
