/* What the kernels share that normalise rows. */
#ifndef TN_KERNELS_CPU_LAYER_NORM_H
#define TN_KERNELS_CPU_LAYER_NORM_H

#include "kernels/cpu/reals.h"

/* y = (x - mean) / sqrt(variance + epsilon) * scale + offset, by row. The coefficients repeat after
 * `period` elements, and each serves `run` in a row. */
typedef struct tn_rowwise_norm {
    tn_dtype dtype; /* Float32 or float64. */
    int64_t length, period, run;
    double epsilon;
    bool centres;
    const void *x, *scales, *shifts;
    void *y;
    double *means, *reciprocals; /* By row, or NULL. */

    /* With a `skip`, x + skip + bias takes the place of x. The bias and the sum may be NULL. */
    const void *skip, *bias;
    int64_t skip_count;
    void *sum;
} tn_rowwise_norm;

/* Fills in `y`, which is the first result. */
tn_status tn_normalise_rows(tn_job *job, tn_rowwise_norm *s, int64_t rows);

/* For data of the dtype `given`. The float32 loops take no empty rows. */
static inline tn_dtype tn_norm_dtype(const tn_job *job, tn_dtype given)
{
    bool tuned = !job->kernel->entry->spec->label && tn_result_count(job, 0) > 0;
    return tuned && tn_fits_float32(given) ? TN_FLOAT32 : TN_FLOAT64;
}

#endif
