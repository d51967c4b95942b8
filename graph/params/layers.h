/* Parameters of products, and of the other layers of neural networks. */
#ifndef TN_GRAPH_PARAMS_LAYERS_H
#define TN_GRAPH_PARAMS_LAYERS_H

#include "graph/params/elementwise.h"

#define TN_MAX_SPATIAL 3

typedef enum tn_padding {
    TN_PADDING_EXPLICIT,
    TN_PADDING_SAME_UPPER,
    TN_PADDING_SAME_LOWER
} tn_padding;

typedef struct tn_window_axis {
    tn_dim size; /* Of the kernel. A convolution's is resolved. */
    int64_t stride, dilation;
    tn_dim before, after; /* Resolved if the padding is SAME. */
} tn_window_axis;

/* How a convolution or a pool slides over its input. */
typedef struct tn_window {
    int rank; /* Spatial axes. */
    bool channels_last;
    tn_padding padding;
    bool rounds_up; /* A last window that overhangs counts, if it starts inside. */
    tn_window_axis axes[TN_MAX_SPATIAL];
} tn_window;

/* Starts with strides and dilations of 1, and no padding. */
tn_status tn_window_init(tn_window *window, int rank, bool channels_last);

static inline int tn_channel_axis(const tn_window *window)
{
    return window->channels_last ? window->rank + 1 : 1;
}

static inline int tn_spatial_axis(const tn_window *window, int index)
{
    return index + (window->channels_last ? 1 : 2);
}

/* What a product does to its result. The operands for it come third and on. */
typedef struct tn_epilogue {
    bool normalises; /* Scale, offset, mean and variance follow, in place of an optional bias. */
    float epsilon;
    tn_unary_params activation;
} tn_epilogue;

/* At most a bias. */
static inline bool tn_epilogue_is_bare(const tn_epilogue *epilogue)
{
    return !epilogue->normalises && !epilogue->activation.kind;
}

typedef enum tn_filter_layout {
    TN_FILTER_OIHW,
    TN_FILTER_HWIO,
    TN_FILTER_HWCM, /* Depthwise: channels, multiplier. In memory, HWIO with an I of 1. */
} tn_filter_layout;

/* TN_CONV: input, filter, epilogue. A TN_CONV_TRANSPOSE is the adjoint of the convolution that
 * this describes, so its filter's O are the channels of its input. */
typedef struct tn_conv_params {
    tn_window window;
    tn_filter_layout filter;
    tn_dim groups; /* TN_UNKNOWN until resolved, if the shapes are to tell. */
    tn_epilogue epilogue;

    /* Transposed only. */
    int input, bias; /* Which operands. */
    bool has_sizes;
    tn_list sizes;          /* Of the result: all its dims, or the spatial ones. */
    bool sizes_set_padding; /* Otherwise the padding stands, and the sizes must agree with it. */
    tn_list extra;          /* Without sizes: added at the end of each axis. */
} tn_conv_params;

/* The TN_POOL family. */
typedef struct tn_pool_params {
    tn_window window;
    bool counts_padding; /* In an average. */
} tn_pool_params;

/* alpha * a @ b + beta * bias, with NumPy's rules for batches and vectors. */
typedef struct tn_matmul_params {
    bool transpose_a, transpose_b;
    bool matrices_only;
    float alpha, beta;
    tn_epilogue epilogue;
} tn_matmul_params;

/* Letters and the axes of an ellipsis, numbered from 0. */
#define TN_MAX_LABELS TN_MAX_RANK

typedef struct tn_subscripts {
    int rank;
    int labels[TN_MAX_RANK];
} tn_subscripts;

typedef struct tn_einsum_params {
    const char *equation;
    /* Resolved. */
    int label_count;
    tn_dim sizes[TN_MAX_LABELS];
    tn_subscripts *operands, result;
} tn_einsum_params;

/* Input, scale, offset, mean, variance. */
typedef struct tn_batch_norm_params {
    int64_t axis;
    float epsilon;
    bool training; /* The batch's own statistics are used. */
} tn_batch_norm_params;

typedef struct tn_softmax_params {
    int64_t axis;
    bool flattens; /* It spans all axes from `axis` on. */
    bool log;
} tn_softmax_params;

typedef enum tn_sampling { TN_ASYMMETRIC, TN_ALIGN_CORNERS, TN_HALF_PIXEL } tn_sampling;

/* Bilinear, over the axes from `first_axis` on that `sizes` has an item for. */
typedef struct tn_resize_params {
    int first_axis;
    tn_list sizes;
    tn_sampling sampling;
} tn_resize_params;

#endif
