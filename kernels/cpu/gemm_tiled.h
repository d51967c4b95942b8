/* Float32 matrix products on tenon's own micro-kernel. Unlike OpenBLAS it keeps weights packed
 * between runs, reads a convolution's input where it lies, and finishes a tile while it is hot. */
#ifndef TN_KERNELS_CPU_GEMM_TILED_H
#define TN_KERNELS_CPU_GEMM_TILED_H

#include "kernels/common/matmul.h"
#include "kernels/cpu/gemm_pack.h"

typedef struct tn_tiled tn_tiled;

/* One product of a batch. */
typedef struct tn_tiled_item {
    const tn_unaligned_float *a, *b;
    float *c;
    const float *bias;   /* Or NULL. */
    const float *addend; /* Or NULL. It lies as c does. */
} tn_tiled_item;

/* c[rows, columns] = activation(a[rows, taps * depth] @ b[taps * depth, columns] + bias + addend)
 */
struct tn_tiled {
    int64_t batch, rows;
    int64_t a_stride, c_stride;
    tn_matrix_layout b;
    bool b_is_packed;        /* By tn_pack, or tn_pack_halves. If not, there is a single tap. */
    const tn_lines *b_lines; /* Stands for the b of every item, if that is not floats. */
    bool bias_by_row;
    tn_unary_params activation;
    bool is_of_bytes;     /* As a tile may be. Then b is packed. */
    const float *padding; /* The pixel that a_sweep finds there; NULL for zeros. */

    /* At most one of these. */
    const tn_sweep *a_sweep; /* `a` is an image with its channels last; a row is a pixel. */
    const tn_sweep *b_sweep; /* `b` is an image of planes; a column is a pixel. */
    int64_t adjacent_taps;   /* Of a_sweep: each run of so many reads one stretch of `a`. */

    tn_tiled_item (*item)(const void *argument, int64_t index);
    /* Or NULL. With a packed b, it takes tiles while they are hot, and there is no c. */
    void (*take_tile)(const void *argument, int64_t index, int64_t row, const tn_sums *tile);
    const void *argument;
};

void tn_multiply_tiled(tn_job *job, const tn_tiled *product);

/* gemm_lines.c: with so few rows, b is read where it lies, since no packing would be earned back.
 */
bool tn_has_few_rows(int64_t rows, const tn_matrix_layout *b);
void tn_multiply_few_rows(tn_job *job, const tn_tiled *product);

static inline tn_lines tn_lines_of_b(const tn_tiled *p, const tn_tiled_item *item)
{
    return p->b_lines ? *p->b_lines : tn_lines_of_floats(&p->b, item->b);
}

/* A tile of floats with any number of rows. Its pointers are [row tile][tap][row]. */
void tn_multiply_rows(const tn_tile *tile, int64_t rows);

/* c = a @ b, for dense matrices that fit in the cache. It stays on the caller's thread and
 * allocates nothing, so parallel work may call it. */
void tn_multiply_serially(float *c, const float *a, int64_t rows, const tn_packed *b);

/* The size of each of about `parts` equal blocks, as a multiple of `unit`. */
static inline int64_t tn_share(int64_t total, int64_t parts, int64_t unit)
{
    return tn_max(tn_ceil_div(tn_ceil_div(total, unit), tn_max(parts, 1)), 1) * unit;
}

#endif
