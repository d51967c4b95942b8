/* Tensors and windows, as the real cuDNN's descriptors have them. */
#ifndef TN_TESTS_GPU_IMAGES_H
#define TN_TESTS_GPU_IMAGES_H

#include <cudnn.h>

#include "stand_in.h"

/* Batch, channels and three more axes, of which the last has size 1 if the tensor has four. */
typedef struct images {
    int rank, sizes[5], strides[5];
    int pixels;
    float *at;
} images;

images images_of(cudnnTensorDescriptor_t descriptor, const void *data);

static inline float *element(const images *t, int image, int channel, int offset)
{
    return t->at + (ptrdiff_t)image * t->strides[0] + (ptrdiff_t)channel * t->strides[1] + offset;
}

typedef struct window {
    int sizes[3], pads[3], strides[3], dilations[3];
} window;

static inline window single_tap(void)
{
    return (window){{1, 1, 1}, {0}, {1, 1, 1}, {1, 1, 1}};
}

/* The offset in `wide` that a tap reads for a pixel of `narrow`, or -1 in the padding. */
int tap_offset(const window *w, const images *wide, const images *narrow, int pixel, int tap);
int pixel_offset(const images *t, int pixel);
void check_handle(cudnnHandle_t handle);

#endif
