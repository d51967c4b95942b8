#include "base/transpose.h"

enum { STRIP = TN_TRANSPOSED_STRIP };

typedef int32_t word __attribute__((aligned(1), may_alias));
typedef int32_t quad __attribute__((vector_size(16), aligned(1), may_alias));

/* Four by four elements of four bytes, in registers. Strides are in bytes. */
static void transpose_quads(char *to, int64_t to_stride, const char *from, int64_t from_stride)
{
    quad a = *(const quad *)from, b = *(const quad *)(from + from_stride);
    quad c = *(const quad *)(from + 2 * from_stride), d = *(const quad *)(from + 3 * from_stride);
    quad ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5),
         ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
    quad cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5),
         cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
    *(quad *)to = __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5);
    *(quad *)(to + to_stride) = __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7);
    *(quad *)(to + 2 * to_stride) = __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5);
    *(quad *)(to + 3 * to_stride) = __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7);
}

void tn_transpose_words(void *to, int64_t to_stride, const void *from, int64_t from_stride,
                        int64_t rows, int64_t columns)
{
    int64_t whole_rows = rows / 4 * 4, whole_columns = columns / 4 * 4;
    for (int64_t strip = 0; strip < whole_columns; strip += STRIP) {
        for (int64_t i = 0; i < whole_rows; i += 4) {
            for (int64_t j = strip; j < tn_min(strip + STRIP, whole_columns); j += 4) {
                const char *quads = (const char *)from + 4 * (j * from_stride + i);
                /* Each line of the next strip, once. */
                __builtin_prefetch(quads + 4 * (STRIP + i / 4 % 4) * from_stride, 0, 2);
                transpose_quads((char *)to + 4 * (i * to_stride + j), 4 * to_stride, quads,
                                4 * from_stride);
            }
        }
    }
    for (int64_t j = whole_columns; j < columns; j++)
        for (int64_t i = 0; i < whole_rows; i++)
            ((word *)to)[i * to_stride + j] = ((const word *)from)[j * from_stride + i];
    for (int64_t i = whole_rows; i < rows; i++)
        for (int64_t j = 0; j < columns; j++)
            ((word *)to)[i * to_stride + j] = ((const word *)from)[j * from_stride + i];
}
