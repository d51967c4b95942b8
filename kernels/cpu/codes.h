/* Arithmetic on codes, which are held as float32 while a kernel works on them. */
#ifndef TN_KERNELS_CPU_CODES_H
#define TN_KERNELS_CPU_CODES_H

#include "kernels/common/quantisation.h"
#include "kernels/cpu/cpu.h"

#define TN_READ_AS_FLOATS (TN_INTEGERS | TN_QUANTISED | TN_FLOATS | TN_NARROW)

/* An operand's elements. A dtype that holds no reals fails the job. */
void tn_read_floats(tn_job *job, int index, float *y);
/* The same, as a temporary that may be changed. */
const tn_tensor *tn_float_copy(tn_job *job, int index);
/* A temporary or a result, in that dtype. */
const tn_tensor *tn_converted(tn_job *job, const tn_tensor *x, tn_dtype dtype);
/* Brings the first result, as another kind's kernel has left it, into float32. */
const tn_tensor *tn_result_in_floats(tn_job *job);

/* y = kind(y, values), which must broadcast to y. Values that are NULL change nothing. */
tn_status tn_update(tn_job *job, const tn_tensor *y, tn_kind kind, const float *values,
                    tn_shape shape);
void tn_update_by(tn_job *job, const tn_tensor *y, tn_kind kind, float value);
void tn_round_floats(const tn_tensor *y);
void tn_saturate_floats(float *y, int64_t count, tn_interval codes);
/* To the range of the first result's dtype. */
void tn_saturate_codes(tn_job *job, const tn_tensor *y);

/* Widened to include 0. */
tn_interval tn_min_and_max(const float *x, int64_t count);

typedef struct tn_coding {
    float scale, zero_point;
} tn_coding;

/* Lays the codes of uint8 over the range of x. */
tn_coding tn_dynamic_coding(const float *x, int64_t count);
/* The same, and gives y = code - zero point. */
tn_coding tn_quantise_dynamically(float *y, const float *x, int64_t count);
/* quantise.c: the same of the first operand, and gives the codes. */
tn_coding tn_quantise_input(tn_job *job, const tn_tensor *y);

#endif
