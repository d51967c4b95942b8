/* The MatMul and Conv of eight-bit codes, summed exactly in int32 on the micro-kernel. */
#ifndef TN_KERNELS_CPU_BYTE_PRODUCT_H
#define TN_KERNELS_CPU_BYTE_PRODUCT_H

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/simd.h"

/* Whether tn_multiply_bytes takes this TN_QUANTISED_PRODUCT. */
bool tn_suits_bytes(const tn_job *job, bool is_rescaled);
/* Makes the first result of (a - zero_point) @ (b - zb): rescaled by column, or in int32 if `how`
 * is NULL. `a` stands for the first operand. */
void tn_multiply_bytes(tn_job *job, const tn_tensor *a, int zero_point, const tn_rescaling *how);

/* byte_windows.c: a depthwise convolution or a MaxPool, of bytes whose channels come last. */
bool tn_suits_byte_windows(const tn_job *job, const tn_window *window);
/* The weights are [taps][channels], less their zero points; NULL for a pool. */
void tn_run_byte_windows(tn_job *job, const tn_window *window, const int32_t *weights,
                         int zero_point, const tn_rescaling *how);

#endif
