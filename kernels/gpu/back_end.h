/* All that tenon asks of a GPU. kernels/cuda implements it in a shared library that calls nothing
 * of tenon's, so the kinds' parameters stay private.
 *
 * Work is queued on one stream, in order, and only `download` and `wait` wait for it. Pointers lead
 * into the GPU's memory. TN_UNSUPPORTED says that the GPU's libraries have no such form of the
 * work, and that nothing else is wrong. */
#ifndef TN_KERNELS_GPU_BACK_END_H
#define TN_KERNELS_GPU_BACK_END_H

#include "kernels/gpu/routines/launch.h"

/* The first number counts changes to this header and to what the routines mean. */
#define TN_BACK_END_VERSION \
    (((1 * 100 + TN_ROUTINE_COUNT) * 1000 + TN_KIND_COUNT) * 1000 + (int)sizeof(tn_launch))

/* A stream, with the libraries' handles and the algorithms that were chosen. */
typedef struct tn_stream tn_stream;

/* c = alpha * a @ b + beta * c, for `count` row-major matrices that are so many floats apart. */
typedef struct tn_gpu_product {
    int count, rows, columns, depth;
    bool transpose_a, transpose_b;
    int64_t a_stride, b_stride;
    float alpha, beta;
    const float *a, *b;
    float *c;
} tn_gpu_product;

/* A window that slides over `wide` images and gives `narrow` ones, with as much padding after each
 * axis as before it. Sizes are batch, channels and then two or three more, whatever the layout.
 * It is all ints, so that it can be a key. */
typedef struct tn_gpu_window {
    int rank; /* Spatial axes. */
    int channels_last;
    int wide[5], narrow[5];
    int sizes[3], strides[3], dilations[3], pads[3];
    int groups;
} tn_gpu_window;

/* The filter is [narrow channels, wide channels of a group, taps], or has the taps in the middle if
 * channels come last. */
typedef struct tn_gpu_convolution {
    tn_gpu_window window;
    bool transposed; /* From narrow to wide. */
    const float *x, *filter;
    float *y;
    const float *bias; /* With `rectifies`, an epilogue that the back end may apply. Or NULL. */
    bool rectifies;
} tn_gpu_convolution;

typedef enum tn_gpu_pooling { TN_TAKE_MAXIMUM, TN_AVERAGE_INSIDE, TN_AVERAGE_ALL } tn_gpu_pooling;

/* Along the middle axis of [outer, length, inner]. */
typedef struct tn_gpu_fibres {
    int outer, length, inner;
    const float *x;
    float *y;
} tn_gpu_fibres;

typedef void (*tn_error_setter)(const char *format, ...);

typedef struct tn_back_end {
    int version; /* TN_BACK_END_VERSION, as it was built. */

    /* Fails, and says what is missing, unless there is a GPU. */
    tn_status (*find_gpu)(tn_error_setter set_error);
    tn_status (*open)(tn_error_setter set_error, bool allows_tf32, tn_stream **stream);
    void (*close)(tn_stream *stream);

    tn_status (*allocate)(tn_stream *stream, size_t size, void **memory);
    void (*release)(tn_stream *stream, void *memory);
    /* The host's bytes may change as soon as this returns. */
    tn_status (*upload)(tn_stream *stream, void *to, const void *from_host, size_t size);
    tn_status (*download)(tn_stream *stream, void *to_host, const void *from, size_t size);
    tn_status (*wait)(tn_stream *stream);

    tn_status (*launch)(tn_stream *stream, const tn_launch *launch);
    tn_status (*multiply)(tn_stream *stream, const tn_gpu_product *product);
    tn_status (*convolve)(tn_stream *stream, const tn_gpu_convolution *convolution,
                          bool *applied_epilogue);
    tn_status (*pool)(tn_stream *stream, const tn_gpu_window *window, tn_gpu_pooling pooling,
                      const float *x, float *y);
    tn_status (*softmax)(tn_stream *stream, const tn_gpu_fibres *fibres, bool takes_log);
    /* By scale, offset, mean and variance. */
    tn_status (*normalise)(tn_stream *stream, const tn_gpu_fibres *fibres,
                           const float *const statistics[4], float epsilon);
} tn_back_end;

/* What the shared library exports. */
TN_API const tn_back_end tn_this_back_end;

#endif
