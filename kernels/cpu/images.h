/* What convolutions and pools share: images, and windows on them. */
#ifndef TN_KERNELS_CPU_IMAGES_H
#define TN_KERNELS_CPU_IMAGES_H

#include "kernels/cpu/gemm_tiled.h"

/* A batch of images in either layout. Missing spatial axes have size 1. */
typedef struct tn_images {
    int64_t batch, channels, pixels;
    int64_t sizes[TN_MAX_SPATIAL];
    int64_t channel_stride, pixel_stride;
} tn_images;

tn_images tn_images_of(const tn_window *window, tn_shape shape);

static inline int64_t tn_image_index(const tn_images *images, int64_t image, int64_t channel,
                                     int64_t pixel)
{
    return image * images->channels * images->pixels + channel * images->channel_stride +
           pixel * images->pixel_stride;
}

int64_t tn_window_taps(const tn_window *window);

/* The pixel of `x` that a tap reads for a pixel of `y`; -1 in the padding. */
int64_t tn_tap_source(const tn_window *window, const tn_images *x, const tn_images *y,
                      int64_t pixel, int64_t tap);

/* Without last axes of one pixel and one tap, as when a sequence is stored as a column. */
tn_window tn_trimmed_window(const tn_window *window, const tn_images *x, const tn_images *y);
/* A row runs along the last spatial axis. */
int64_t tn_window_rows(const tn_window *window);
/* By row of `y` and row of the window, the row of `x`; -1 in the padding. */
int32_t *tn_row_sources(tn_arena *arena, const tn_window *window, const tn_images *x,
                        const tn_images *y);

/* What an average pool divides by: the window's taps that count. */
double tn_counted_taps(const tn_pool_params *params, const tn_images *x, const tn_images *y,
                       int64_t pixel);

/* Whether the images are small enough for a sweep's 32-bit offsets, and not empty. */
bool tn_can_sweep(const tn_window *window, const tn_images *x);
/* Made once for each shape, and kept as the kernel's plan. */
const tn_sweep *tn_sweep_of(tn_job *job, const tn_window *window, const tn_images *x,
                            const tn_images *y);

/* depthwise.c: a depthwise convolution or a pool of float32 images, and then an activation.
 * It finds an average's factors itself. */
bool tn_can_run_depthwise(const tn_window *window, const tn_images *x, const tn_images *y);
void tn_run_depthwise(tn_job *job, const tn_window *window, tn_depthwise depthwise,
                      const tn_unary_params *activation);

/* conv.c: whether the tuned kernels take this convolution, whose input is `wide`. */
bool tn_conv_suits_tuned(const tn_job *job, const tn_images *wide);
/* A convolution as [pixels, taps * inputs] @ [taps * inputs, outputs] for each group of each image,
 * without its operands. The images have their channels last, whatever the window says. */
tn_tiled tn_product_of_pixels(tn_job *job, const tn_conv_params *p, const tn_images *x,
                              const tn_images *y);

/* conv_reference.c: in float64. */
tn_status tn_run_reference_conv(tn_job *job);
tn_status tn_run_reference_conv_transpose(tn_job *job);

#endif
