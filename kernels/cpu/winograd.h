/* 3x3 convolutions by Winograd's F(2x2, 3x3): 16 multiplications in place of 36. Unlike the larger
 * forms it computes each pixel from its own window alone, and rounds about as a plain sum does. */
#ifndef TN_KERNELS_CPU_WINOGRAD_H
#define TN_KERNELS_CPU_WINOGRAD_H

#include "kernels/cpu/gemm_pack.h"
#include "kernels/cpu/images.h"

/* The images have their channels last, whatever the window says. */
typedef struct tn_winograd {
    const tn_window *window;
    const tn_images *x, *y;
    const float *from, *bias;
    const tn_packed *filter;
    const tn_unary_params *activation;
    float *to;
} tn_winograd;

bool tn_winograd_pays(const tn_job *job, const tn_images *x, const tn_images *y);
/* False if a sum was not finite. The result is then void, since Inf - Inf may have made a NaN. */
bool tn_convolve_by_winograd(tn_job *job, const tn_winograd *convolution);

#endif
