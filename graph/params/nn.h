/* Parameters of products, and of the other layers of neural networks. */
#ifndef TN_GRAPH_PARAMS_NN_H
#define TN_GRAPH_PARAMS_NN_H

#include <tenon/param.h>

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

/* 1x1, without stride or padding: output pixel i reads only input pixel i. */
static inline bool tn_window_is_pointwise(const tn_window *window)
{
    bool is = true;
    for (const tn_window_axis *a = window->axes; a < window->axes + window->rank; a++)
        is &= a->size == 1 && a->stride == 1 && a->before == 0 && a->after == 0;
    return is;
}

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
    bool adds; /* Of a convolution: a residual follows the bias, and is added before the activation.
                */
} tn_epilogue;

enum { TN_RESIDUAL_OPERAND = 3 };

/* At most a bias. */
static inline bool tn_epilogue_is_bare(const tn_epilogue *epilogue)
{
    return !epilogue->normalises && !epilogue->adds && !epilogue->activation.kind;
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

/* TN_DEFORM_CONV: input, filter, an offset for each tap and pixel, then optionally a bias, and a
 * factor for each tap and pixel. */
typedef struct tn_deform_params {
    tn_conv_params conv;
    int64_t offset_groups;
} tn_deform_params;

/* The TN_POOL family. A maximum may have a second result: where in the input it was found. */
typedef struct tn_pool_params {
    tn_window window;
    bool counts_padding;    /* In an average. */
    double power;           /* Of a TN_LP_POOL. */
    bool indexes_by_image;  /* Indices start afresh in each image. */
    bool indexes_by_column; /* They count pixels along the first spatial axis first. */
    bool crops;             /* SAME padding may be negative, where the windows leave input over. */
} tn_pool_params;

/* TN_EXTRACT_PATCHES makes channels of each window's taps. TN_SUM_PATCHES, its adjoint, takes
 * [batch, channels * taps, windows]. TN_UNPOOL puts maxima back at their flat indices. */
typedef struct tn_patch_params {
    tn_window window;
    bool has_sizes;
    tn_list sizes;                      /* Of the result: the spatial ones for a sum, else all. */
    tn_dim windows[TN_MAX_SPATIAL + 2]; /* Resolved: a sum's windows, as the shape of an image. */
} tn_patch_params;

/* alpha * a @ b + beta * bias, with NumPy's rules for batches and vectors. */
typedef struct tn_matmul_params {
    bool transpose_a, transpose_b;
    bool matrices_only;
    float alpha, beta;
    tn_epilogue epilogue;
    bool conjugates; /* An operand that is transposed is also conjugated. */
} tn_matmul_params;

/* Letters and the axes of an ellipsis, numbered from 0. */
#define TN_MAX_LABELS TN_MAX_RANK

typedef struct tn_subscripts {
    int rank;
    int labels[TN_MAX_RANK];
} tn_subscripts;

static inline tn_axis_set tn_labels_of(const tn_subscripts *subscripts)
{
    tn_axis_set labels = 0;
    for (int i = 0; i < subscripts->rank; i++)
        labels |= (tn_axis_set)1 << subscripts->labels[i];
    return labels;
}

typedef struct tn_einsum_params {
    const char *equation;
    /* Resolved. */
    int label_count;
    tn_dim sizes[TN_MAX_LABELS];
    tn_subscripts *operands, result;
} tn_einsum_params;

/* Input, scale, offset, mean, variance. Further results are the running mean and variance, and
 * then the batch's own. An input that ends before `axis` has one channel. */
typedef struct tn_batch_norm_params {
    int64_t axis;
    float epsilon;
    bool training;    /* The batch's own statistics are used. */
    float momentum;   /* How much of the running statistics is kept. */
    bool per_element; /* Each position on the later axes has statistics of its own. */
    bool unbiased;    /* The running variance is that of a sample. */
} tn_batch_norm_params;

/* A batch norm over the last axis, with operands input, mean, variance, offset, scale. */
typedef struct tn_global_norm_params {
    float epsilon;
    bool scales;
} tn_global_norm_params;

/* Input with its channels first, scale, offset. */
typedef struct tn_group_norm_params {
    tn_dim groups; /* 0, until resolved, for as many as there are channels. */
    float epsilon;
    bool scales_groups; /* The scale and the offset go by group, not by channel. */
} tn_group_norm_params;

/* The TN_LAYER_NORM family, over all axes from `axis` on: input, scale, optionally an offset.
 * Further results are the mean, which TN_RMS_NORM lacks, and the reciprocal of the deviation. */
typedef struct tn_layer_norm_params {
    int64_t axis;
    float epsilon;
} tn_layer_norm_params;

/* The TN_SKIP_LAYER_NORM family has these parameters too. It normalises input + skip + bias over
 * the last axis. TN_SKIP_RMS_NORM has no offset, so its bias comes in that place. */
enum { TN_SKIP = 1, TN_SKIP_SCALE, TN_SKIP_OFFSET };
enum { TN_SKIP_MEAN = 1, TN_SKIP_RECIPROCAL, TN_SKIP_SUM };

static inline int tn_skip_bias(const tn_node *node)
{
    return TN_SKIP_OFFSET + (node->kind == TN_SKIP_LAYER_NORM);
}

/* So does TN_EMBED_LAYER_NORM, which normalises the sum of a token's embeddings. */
enum {
    TN_WORD_IDS,
    TN_SEGMENT_IDS,
    TN_WORD_TABLE,
    TN_POSITION_TABLE,
    TN_SEGMENT_TABLE,
    TN_EMBED_SCALE,
    TN_EMBED_OFFSET,
    TN_EMBED_MASK,
    TN_POSITION_IDS,
};
enum { TN_EMBED_LENGTHS = 1, TN_EMBED_SUM };

/* The table that an operand indexes, or 0 if it holds no ids. */
static inline int tn_embedding_table(int ids)
{
    return ids == TN_WORD_IDS       ? TN_WORD_TABLE
           : ids == TN_SEGMENT_IDS  ? TN_SEGMENT_TABLE
           : ids == TN_POSITION_IDS ? TN_POSITION_TABLE
                                    : 0;
}

/* x * scale + offsets[channel], with the channels on axis 1. */
typedef struct tn_scale_channels_params {
    float scale;
    int channels;
    const float *offsets;
} tn_scale_channels_params;

typedef enum tn_norm { TN_BY_SUM, TN_BY_LENGTH, TN_BY_DEVIATION, TN_BY_ONE } tn_norm;

/* Divides by a norm over some axes; for the last two, after taking off the mean.
 * A sum or a length of 0 gives zeros. */
typedef struct tn_axes_norm_params {
    tn_list axes;
    tn_norm norm;
    float epsilon;       /* Added to the deviation. */
    tn_axis_set spanned; /* Resolved. */
} tn_axes_norm_params;

/* x / (bias + alpha * the sum of its and its neighbours' squares) ^ beta */
typedef struct tn_local_response_params {
    int64_t axis, before, after;
    float bias, alpha, beta;
} tn_local_response_params;

/* TN_SOFTMAX and TN_HARDMAX. */
typedef struct tn_softmax_params {
    int64_t axis;
    bool flattens; /* It spans all axes from `axis` on. */
    bool log;
} tn_softmax_params;

/* Log probabilities with classes on axis 1, labels, and optionally a weight for each class. */
typedef struct tn_loss_params {
    bool from_logits; /* The log probabilities are then computed, and are a second result. */
    bool sums, averages;
    bool ignores;
    int64_t ignored; /* A label. */
} tn_loss_params;

#endif
