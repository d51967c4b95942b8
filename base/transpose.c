#include "base/transpose.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

enum { VECTOR = 16, LINE = 64 }; /* In bytes. */

typedef uint8_t bytes __attribute__((vector_size(VECTOR), aligned(1), may_alias));
typedef uint16_t shorts __attribute__((vector_size(VECTOR)));
typedef uint32_t words __attribute__((vector_size(VECTOR)));

/* Strides are in bytes here. */
typedef struct matrices {
    char *to;
    const char *from;
    int64_t to_stride, from_stride, rows, columns;
} matrices;

/* pair = a[0], b[0], a[1], b[1], ... */
INLINE void interleave(bytes pair[2], bytes a, bytes b, int64_t size)
{
    if (size == 1) {
        pair[0] =
            __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        pair[1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14,
                                          30, 15, 31);
    } else if (size == 2) {
        pair[0] = (bytes)__builtin_shufflevector((shorts)a, (shorts)b, 0, 8, 1, 9, 2, 10, 3, 11);
        pair[1] = (bytes)__builtin_shufflevector((shorts)a, (shorts)b, 4, 12, 5, 13, 6, 14, 7, 15);
    } else {
        pair[0] = (bytes)__builtin_shufflevector((words)a, (words)b, 0, 4, 1, 5);
        pair[1] = (bytes)__builtin_shufflevector((words)a, (words)b, 2, 6, 3, 7);
    }
}

/* A square of n vectors is transposed by log2(n) perfect shuffles. */
INLINE void transpose_square(matrices m, int64_t row, int64_t column, int64_t size)
{
    const int n = (int)(VECTOR / size), rounds = __builtin_ctz(n);
    bytes v[2][VECTOR];
    UNROLLED
    for (int i = 0; i < n; i++)
        v[0][i] = *(const bytes *)(m.from + (column + i) * m.from_stride + row * size);
    UNROLLED
    for (int round = 0; round < rounds; round++) {
        UNROLLED
        for (int i = 0; i < n; i += 2)
            interleave(&v[1 - round % 2][i], v[round % 2][i / 2], v[round % 2][(i + n) / 2], size);
    }
    UNROLLED
    for (int i = 0; i < n; i++)
        *(bytes *)(m.to + (row + i) * m.to_stride + column * size) = v[rounds % 2][i];
}

INLINE void move_element(matrices m, int64_t row, int64_t column, int64_t size)
{
    memcpy(m.to + row * m.to_stride + column * size, m.from + column * m.from_stride + row * size,
           (size_t)size);
}

/* Inlined for each size. */
INLINE void transpose_sized(matrices m, int64_t size)
{
    const int64_t n = VECTOR / size, width = LINE / size;
    int64_t rows = size <= 4 ? m.rows / n * n : 0, columns = size <= 4 ? m.columns / n * n : 0;
    for (int64_t strip = 0; strip < columns; strip += width) {
        for (int64_t i = 0; i < rows; i += n) {
            for (int64_t j = strip; j < tn_min(strip + width, columns); j += n) {
                /* Each line of the next strip, once. */
                UNROLLED
                for (int64_t k = 0; k < n; k += 4)
                    __builtin_prefetch(
                        m.from + (j + width + k + i / n % 4) * m.from_stride + i * size, 0, 2);
                transpose_square(m, i, j, size);
            }
        }
    }
    for (int64_t j = columns; j < m.columns; j++)
        for (int64_t i = 0; i < rows; i++)
            move_element(m, i, j, size);
    for (int64_t i = rows; i < m.rows; i++)
        for (int64_t j = 0; j < m.columns; j++)
            move_element(m, i, j, size);
}

void tn_transpose(int64_t size, void *to, int64_t to_stride, const void *from, int64_t from_stride,
                  int64_t rows, int64_t columns)
{
    matrices m = {to, from, to_stride * size, from_stride * size, rows, columns};
    if (size == 4)
        transpose_sized(m, 4);
    else if (size == 2)
        transpose_sized(m, 2);
    else if (size == 1)
        transpose_sized(m, 1);
    else if (size == 8)
        transpose_sized(m, 8);
    else
        for (int64_t i = 0; i < rows * columns; i++)
            move_element(m, i / columns, i % columns, size);
}
