/* Transposing a matrix. Kernels and folded weights both need it. */
#ifndef TN_BASE_TRANSPOSE_H
#define TN_BASE_TRANSPOSE_H

#include "base/base.h"

/* Columns go in strips: words are read as this many streams, and written a cache line to a row. */
#define TN_TRANSPOSED_STRIP 16

/* to[row * to_stride + column] = from[column * from_stride + row], for elements of `size` bytes.
 * Neither need be aligned. */
void tn_transpose(int64_t size, void *to, int64_t to_stride, const void *from, int64_t from_stride,
                  int64_t rows, int64_t columns);

static inline void tn_transpose_words(void *to, int64_t to_stride, const void *from,
                                      int64_t from_stride, int64_t rows, int64_t columns)
{
    tn_transpose(4, to, to_stride, from, from_stride, rows, columns);
}

#endif
