/* What a product of quantised tensors needs of min-max quantisation. */
#ifndef TN_KERNELS_CPU_QUANTISE_MIN_MAX_H
#define TN_KERNELS_CPU_QUANTISE_MIN_MAX_H

#include "kernels/common/quantisation.h"
#include "kernels/cpu/cpu.h"

/* The range in two operands from `index` on. */
tn_status tn_read_range(tn_job *job, int index, tn_interval *range);
/* Sets the second and third result to the range of a product of codes. */
void tn_set_product_range(tn_job *job, const tn_interval ranges[2]);

#endif
