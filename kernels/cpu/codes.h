/* What the kernels of quantisation share. They compute in float32, step by step as the formats'
 * own runtimes do, because a last bit can decide between two codes. */
#ifndef TN_KERNELS_CPU_CODES_H
#define TN_KERNELS_CPU_CODES_H

#include <math.h>

#include "graph/params/quantised.h"
#include "kernels/cpu/cpu.h"

typedef struct tn_interval {
    float low, high;
} tn_interval;

/* A NaN gives the low end. */
static inline float tn_confine(float x, tn_interval interval)
{
    float raised = x > interval.low ? x : interval.low;
    return x > interval.high ? interval.high : raised;
}

/* The values of an integer dtype of up to 32 bits. Leaves the kernel for any other. */
tn_interval tn_codes_of(tn_dtype dtype);

/* The range in two operands from `index` on. */
tn_status tn_read_range(tn_job *job, int index, tn_interval *range);
/* The code of a real number in TN_MIN_FIRST, even if it lies outside the dtype. */
float tn_code_in_range(float x, tn_interval range, tn_dtype dtype);
/* Sets the second and third result to the range of a product of codes. */
void tn_set_product_range(tn_job *job, const tn_interval ranges[2]);

#endif
