#include "kernels/common/matmul.h"

#include <complex.h>

const void *tn_gemm_input(tn_job *job, int index, tn_dtype dtype)
{
    return dtype == TN_FLOAT32 && job->in[index]->dtype == dtype
               ? tn_tensor_unaligned(job->in[index])
               : tn_input_as(job, index, dtype);
}

static tn_shape batch_of(tn_shape shape)
{
    return (tn_shape){(int)tn_max(shape.rank - 2, 0), shape.dims};
}

static const void *read_operand(tn_job *job, int index, tn_dtype dtype, bool transposed)
{
    const void *elements = tn_gemm_input(job, index, dtype);
    if (dtype != TN_COMPLEX128 || !transposed ||
        !((const tn_matmul_params *)job->params)->conjugates)
        return elements;
    double complex *conjugates = tn_temporary(job, dtype, job->in[index]->count);
    for (int64_t i = 0; i < job->in[index]->count; i++)
        conjugates[i] = conj(((const double complex *)elements)[i]);
    return conjugates;
}

tn_gemm tn_outline_of_matmul(const tn_job *job, tn_dtype dtype)
{
    const tn_matmul_params *p = job->params;
    tn_shape a = job->in[0]->shape, b = job->in[1]->shape, c = tn_result_shape(job, 0);
    tn_gemm g = {dtype, .transpose_a = p->transpose_a && a.rank > 1,
                 .transpose_b = p->transpose_b && b.rank > 1, .a_batch = batch_of(a),
                 .b_batch = batch_of(b)};
    g.batch = (tn_shape){(int)tn_max(g.a_batch.rank, g.b_batch.rank), c.dims};
    g.rows = a.rank > 1 ? c.dims[g.batch.rank] : 1;
    g.columns = b.rank > 1 ? c.dims[c.rank - 1] : 1;
    g.depth = a.dims[a.rank - 1 - g.transpose_a];
    return g;
}

tn_gemm tn_gemm_of_matmul(tn_job *job, tn_dtype dtype)
{
    tn_gemm g = tn_outline_of_matmul(job, dtype);
    g.a = read_operand(job, 0, dtype, g.transpose_a);
    g.b = read_operand(job, 1, dtype, g.transpose_b);
    return g;
}

bool tn_addend_is_bias(const tn_job *job, int64_t columns)
{
    tn_shape shape = job->in[2]->shape;
    return ((const tn_matmul_params *)job->params)->beta == 1 && job->in[2]->count == columns &&
           shape.rank > 0 && shape.dims[shape.rank - 1] == columns;
}
