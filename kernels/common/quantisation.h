/* What the kernels of quantisation share. They compute in float32, step by step as the formats'
 * own runtimes do, because a last bit can decide between two codes. */
#ifndef TN_KERNELS_COMMON_QUANTISATION_H
#define TN_KERNELS_COMMON_QUANTISATION_H

#include <math.h>

#include "graph/params/quantised.h"
#include "kernels/common/min_max.h"
#include "kernels/common/operands.h"

/* The values of an integer dtype of up to 32 bits. Any other fails the job. */
tn_interval tn_quantised_range(tn_job *job, tn_dtype dtype);

/* From the job's tn_range_params. */
tn_min_max_mode tn_min_max_mode_of(tn_job *job, tn_dtype dtype);
/* The bound of an activation on codes, for tn_relu_range. */
float tn_relu_bound(const tn_coded_params *p);

#endif
