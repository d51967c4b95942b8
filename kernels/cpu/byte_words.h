/* Lays codes out for the tile of bytes: four along the depth make a word, and words are moved and
 * packed as floats are. A last word is filled up with zeros. Codes of the other signedness than
 * the one that is wanted are shifted. */
#ifndef TN_KERNELS_CPU_BYTE_WORDS_H
#define TN_KERNELS_CPU_BYTE_WORDS_H

#include "kernels/cpu/images.h"

enum { TN_BYTE_SHIFT = 128 };

static inline int64_t tn_words_for(int64_t codes)
{
    return tn_ceil_div(codes, 4);
}

/* The depth runs along the fibres. */
const float *tn_as_words(tn_job *job, const tn_tensor *x, tn_fibres f, tn_dtype wanted);
/* In int8, as HWIO. The fibres are those of that layout. */
const float *tn_words_of_filter(tn_job *job, const tn_tensor *oihw, tn_fibres f);
/* In uint8, for an image with its channels last. Each of the `columns` of a row holds all that a
 * window reads along that last axis, with `padding` where it overhangs. */
const float *tn_words_of_window_rows(tn_job *job, const tn_tensor *x, const tn_window_axis *axis,
                                     int64_t columns, uint8_t padding);

#endif
