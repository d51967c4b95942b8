#include "kernels/cpu/gemm.h"

#include <complex.h>

#include "kernels/common/walk.h"
#include "kernels/cpu/gemm_tiled.h"
#include "kernels/cpu/weights.h"

tn_dtype tn_gemm_dtype(tn_dtype dtype)
{
    return tn_fits_float32(dtype) ? TN_FLOAT32 : tn_wide_dtype(dtype);
}

static int64_t broadcast_index(tn_shape batch, tn_shape own, int64_t index)
{
    int64_t result = 0, stride = 1;
    for (int i = 1; i <= own.rank; i++) {
        result += index % batch.dims[batch.rank - i] % own.dims[own.rank - i] * stride;
        index /= batch.dims[batch.rank - i];
        stride *= own.dims[own.rank - i];
    }
    return result;
}

tn_gemm_item tn_gemm_item_at(const tn_gemm *g, int64_t index)
{
    int64_t size = tn_dtype_info(g->dtype)->size;
    return (tn_gemm_item){(const char *)g->a + broadcast_index(g->batch, g->a_batch, index) *
                                                   g->rows * g->depth * size,
                          (const char *)g->b + broadcast_index(g->batch, g->b_batch, index) *
                                                   g->depth * g->columns * size,
                          (char *)g->c + index * g->rows * g->columns * size};
}

static void multiply_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const tn_gemm *g = argument;
    for (int64_t at = begin; at < end; at++) {
        tn_gemm_item m = tn_gemm_item_at(g, at / g->rows);
        for (int64_t i = at % g->rows, j = 0; j < g->columns; j++) {
            double real = 0;
            double complex number = 0;
            uint64_t integer = 0;
            for (int64_t k = 0; k < g->depth; k++) {
                int64_t a = g->transpose_a ? k * g->rows + i : i * g->depth + k,
                        b = g->transpose_b ? j * g->depth + k : k * g->columns + j;
                if (g->dtype == TN_FLOAT64)
                    real += ((const double *)m.a)[a] * ((const double *)m.b)[b];
                else if (g->dtype == TN_COMPLEX128)
                    number += ((const double complex *)m.a)[a] * ((const double complex *)m.b)[b];
                else
                    integer += ((const uint64_t *)m.a)[a] * ((const uint64_t *)m.b)[b];
            }
            if (g->dtype == TN_FLOAT64)
                ((double *)m.c)[i * g->columns + j] = real;
            else if (g->dtype == TN_COMPLEX128)
                ((double complex *)m.c)[i * g->columns + j] = number;
            else
                ((uint64_t *)m.c)[i * g->columns + j] = integer;
        }
    }
}

/* For integers, and when OpenBLAS has no room. */
static void multiply_with_loops(tn_job *job, const tn_gemm *g)
{
    tn_parallel(job, tn_gemm_count(g) * g->rows, g->columns * g->depth, multiply_rows, g);
}

tn_packed *tn_keep_packed(tn_job *job, const tn_tensor *source)
{
    return tn_stays_packed(job, source) ? tn_packed_slot(job, 0, source) : NULL;
}

static tn_tiled_item tiled_item(const void *argument, int64_t index)
{
    const tn_gemm *g = argument;
    tn_gemm_item m = tn_gemm_item_at(g, index);
    if (g->packed)
        m.b = g->packed->panels + broadcast_index(g->batch, g->b_batch, index) * g->packed->stride;
    return (tn_tiled_item){m.a, m.b, m.c, g->bias};
}

/* The micro-kernel reads rows of `a`. */
static void untranspose_a(tn_job *job, tn_gemm *g)
{
    int64_t count = tn_shape_span(g->a_batch, 0, g->a_batch.rank);
    float *copy = tn_temporary(job, TN_FLOAT32, count * g->rows * g->depth);
    tn_transpose_floats(job, copy, g->a, count, g->depth, g->rows);
    g->a = copy;
    g->transpose_a = false;
}

static tn_matrix_layout layout_of_b(const tn_gemm *g)
{
    return (tn_matrix_layout){tn_shape_span(g->b_batch, 0, g->b_batch.rank),
                              1,
                              g->depth,
                              g->columns,
                              g->depth * g->columns,
                              g->transpose_b ? 1 : g->columns,
                              g->transpose_b ? g->depth : 1};
}

/* Packing pays unless the rows are few, and b is too large to stay in the cache. */
static bool pays_to_pack(const tn_gemm *g)
{
    enum { CACHED = 1 << 17 };
    tn_matrix_layout b = layout_of_b(g);
    return g->depth * g->columns <= CACHED ||
           !tn_has_few_rows(g->rows * (b.count == 1 ? tn_gemm_count(g) : 1), &b);
}

/* A tile widens its panel of float16 anew. With many rows it is cheaper to do so once for all. */
static bool pays_to_pack_halves(const tn_gemm *g)
{
    enum { MOST_ROWS = 144 };
    return g->b_lines->encoding == TN_HALVES && tn_simd()->half_tile &&
           g->rows * tn_gemm_count(g) <= MOST_ROWS;
}

void tn_take_weights(tn_job *job, tn_gemm *g, int index, tn_lines *lines)
{
    const tn_tensor *b = job->in[index];
    bool is_turned = false;
    if (g->dtype != TN_FLOAT32 || !tn_lines_of_matrix(b, lines, &is_turned)) {
        g->b = tn_gemm_input(job, index, g->dtype);
    } else {
        g->b = lines->elements;
        g->transpose_b ^= is_turned;
        if (lines->encoding == TN_SINGLES && !pays_to_pack(g))
            tn_narrow_weights(job, b, lines);
        g->b_lines = lines->encoding == TN_SINGLES ? NULL : lines;
    }
    if (g->dtype == TN_FLOAT32 && pays_to_pack(g) && (!g->b_lines || pays_to_pack_halves(g)))
        g->packed = tn_keep_packed(job, b);
}

void tn_pack_ahead(tn_job *job, const tn_gemm *g)
{
    tn_matrix_layout b = layout_of_b(g);
    tn_pack(job, g->packed, &b, g->b, TN_PLAIN_SUM);
}

static void multiply_floats(tn_job *job, tn_gemm *g)
{
    if (g->transpose_a)
        untranspose_a(job, g);
    tn_matrix_layout b = layout_of_b(g);
    if (b.count == 1) { /* The batch is one tall matrix. */
        g->rows *= tn_gemm_count(g);
        g->batch = g->a_batch = g->b_batch = tn_scalar_shape();
    }

    tn_tiled p = {tn_gemm_count(g),
                  g->rows,
                  g->depth,
                  g->columns,
                  b,
                  g->packed != NULL,
                  .b_lines = g->b_lines,
                  .activation = g->activation,
                  .item = tiled_item,
                  .argument = g};
    if (g->packed && g->b_lines)
        tn_pack_halves(job, g->packed, &p.b, g->b_lines);
    else if (g->packed)
        tn_pack(job, g->packed, &p.b, g->b, TN_PLAIN_SUM);
    if (!g->packed && tn_has_few_rows(g->rows, &b))
        tn_multiply_few_rows(job, &p);
    else
        tn_multiply_tiled(job, &p);
}

tn_status tn_cpu_multiply(tn_job *job, const tn_gemm *g)
{
    tn_gemm copy = *g;
    if (g->dtype == TN_FLOAT32)
        multiply_floats(job, &copy);
    else if (tn_dtype_in(g->dtype, TN_INTEGERS) || !tn_blas_has_room(job))
        multiply_with_loops(job, g);
    else
        return tn_multiply_with_blas(job, g);
    return TN_OK;
}
