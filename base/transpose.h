/* Transposing a matrix of four-byte elements. Kernels and folded weights both need it. */
#ifndef TN_BASE_TRANSPOSE_H
#define TN_BASE_TRANSPOSE_H

#include "base/base.h"

/* Columns go in strips: read as this many streams, and written a cache line to each row. */
#define TN_TRANSPOSED_STRIP 16

/* to[row * to_stride + column] = from[column * from_stride + row]. Neither need be aligned. */
void tn_transpose_words(void *to, int64_t to_stride, const void *from, int64_t from_stride,
                        int64_t rows, int64_t columns);

#endif
