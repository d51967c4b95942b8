/* Runs of float32 or float64, for kernels that are written once for both. */
#ifndef TN_KERNELS_CPU_REALS_H
#define TN_KERNELS_CPU_REALS_H

#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/simd/simd.h"

/* Float32, unless the first input would lose by it or this is the reference kernel. */
static inline tn_dtype tn_real_dtype(const tn_job *job)
{
    bool tuned = !job->kernel->entry->spec->label;
    return tuned && tn_fits_float32(job->in[0]->dtype) ? TN_FLOAT32 : TN_FLOAT64;
}

/* Room for a result in float64, or NULL if the node leaves it out. */
static inline double *tn_optional_result(tn_job *job, int index)
{
    return tn_result_wanted(job, index) ? tn_result_as(job, index, TN_FLOAT64) : NULL;
}

static inline int64_t tn_real_size(tn_dtype dtype)
{
    return dtype == TN_FLOAT32 ? sizeof(float) : sizeof(double);
}

static inline void *tn_real_at(tn_dtype dtype, const void *x, int64_t index)
{
    return (char *)x + index * tn_real_size(dtype);
}

static inline void tn_copy_reals(tn_dtype dtype, void *y, const void *x, int64_t count)
{
    tn_copy(y, x, (size_t)(count * tn_real_size(dtype)));
}

static inline void tn_fill_reals(tn_dtype dtype, void *y, float value, int64_t count)
{
    for (int64_t i = 0; dtype == TN_FLOAT32 && i < count; i++)
        ((float *)y)[i] = value;
    for (int64_t i = 0; dtype == TN_FLOAT64 && i < count; i++)
        ((double *)y)[i] = value;
}

/* y = kind(a, b), for TN_ADD, TN_SUB or TN_MUL. A step of 0 repeats b. */
static inline void tn_combine_reals(tn_kind kind, tn_dtype dtype, void *y, const void *a,
                                    const void *b, int64_t step, int64_t count)
{
    if (dtype == TN_FLOAT32)
        tn_simd()->binary[kind](y, a, 1, b, step, count);
    else
        tn_combine(kind, dtype, y, a, b, (int64_t[]){1, 1, step}, count);
}

static inline void tn_add_to_rows(tn_dtype dtype, void *y, const void *bias, int64_t rows,
                                  int64_t width)
{
    for (int64_t row = 0; width > 0 && row < rows; row++, y = tn_real_at(dtype, y, width))
        tn_combine_reals(TN_ADD, dtype, y, y, bias, 1, width);
}

/* In place. */
static inline void tn_activate_reals(const tn_unary_params *function, tn_dtype dtype, void *y,
                                     int64_t count)
{
    if (dtype == TN_FLOAT32)
        tn_activate(function, y, count);
    for (int64_t i = 0; dtype == TN_FLOAT64 && i < count; i++)
        ((double *)y)[i] = tn_apply_unary(function, ((double *)y)[i]);
}

#endif
