/* What the kernels of quantisation share. They compute in float32, step by step as the formats'
 * own runtimes do, because a last bit can decide between two codes. */
#ifndef TN_KERNELS_COMMON_QUANTISATION_H
#define TN_KERNELS_COMMON_QUANTISATION_H

#include <math.h>

#include "graph/params/quantised.h"
#include "kernels/common/min_max.h"
#include "kernels/cpu/cpu.h"

/* The values of an integer dtype of up to 32 bits. Leaves the kernel for any other. */
tn_interval tn_quantised_range(tn_dtype dtype);

/* The range in two operands from `index` on. */
tn_status tn_read_range(tn_job *job, int index, tn_interval *range);
tn_min_max_mode tn_min_max_mode_of(const tn_range_params *p, tn_dtype dtype);
/* The bound of an activation on codes, for tn_relu_range. */
float tn_relu_bound(const tn_coded_params *p);
/* Sets the second and third result to the range of a product of codes. */
void tn_set_product_range(tn_job *job, const tn_interval ranges[2]);

#endif
