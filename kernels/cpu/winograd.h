/* Convolutions by Winograd's minimal filtering. F(2x2, 3x3) takes 16 multiplications in place of
 * 36, computes each pixel from its own window alone, and rounds about as a plain sum does. The
 * larger forms save more, but a pixel gets rounding errors from all of its patch. */
#ifndef TN_KERNELS_CPU_WINOGRAD_H
#define TN_KERNELS_CPU_WINOGRAD_H

#include "kernels/cpu/gemm_pack.h"
#include "kernels/cpu/images.h"

/* The images have their channels last, whatever the window says. */
typedef struct tn_winograd {
    const tn_window *window;
    const tn_images *x, *y;
    const float *from, *bias, *addend;
    const tn_packed *filter;
    const tn_unary_params *activation;
    float *to;
} tn_winograd;

/* The fastest for the job's convolution, which may be the plain sum. */
tn_winograd_form tn_best_form(const tn_job *job, const tn_images *x, const tn_images *y);
/* False if the result is void: a sum was not finite, where Inf - Inf may have made a NaN, or one
 * patch was so far above the others that its errors could drown their like. */
bool tn_convolve_by_winograd(tn_job *job, const tn_winograd *convolution);
/* What to try after that. */
static inline tn_winograd_form tn_safer_form(tn_winograd_form form)
{
    return form == TN_F4X4_3X3 ? TN_F2X2_3X3 : TN_PLAIN_SUM;
}

#endif
