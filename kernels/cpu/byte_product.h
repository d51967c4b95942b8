/* The MatMul and Conv of eight-bit codes, summed exactly in int32 on the micro-kernel. */
#ifndef TN_KERNELS_CPU_BYTE_PRODUCT_H
#define TN_KERNELS_CPU_BYTE_PRODUCT_H

#include "kernels/cpu/cpu.h"

/* Whether tn_multiply_bytes takes this TN_QUANTISED_PRODUCT. */
bool tn_suits_bytes(const tn_job *job);
/* Leaves (a - zero_point) @ (b - zb) as the first result, in int32. `a` stands for the first
 * operand. */
void tn_multiply_bytes(tn_job *job, const tn_tensor *a, int zero_point);

#endif
