#include "kernels/common/matmul.h"

#include <complex.h>

bool tn_runs_often(const tn_job *job)
{
    const tn_node *node = job->kernel->node;
    bool may_repeat = node->guarded || tn_is(node, TN_RECURRENT);
    for (const tn_node *owner = node->graph->owner; owner; owner = owner->graph->owner)
        may_repeat |= owner->guarded ||
                      (owner->kind != TN_CALL && owner->kind != TN_IF && owner->kind != TN_CASE);
    return may_repeat || !job->kernel->runtime->is_brief;
}

const void *tn_gemm_input(tn_job *job, int index, tn_dtype dtype)
{
    const tn_tensor *x = job->in[index];
    if (dtype != TN_FLOAT32 || x->dtype != dtype)
        return tn_input_as(job, index, dtype);
    if (tn_tensor_in_place(x) || tn_runs_often(job) || !tn_uses_host_memory(job))
        return tn_tensor_unaligned(x);
    /* Weights that are computed when read would otherwise stay in memory. */
    tn_tensor *copy = tn_temporary_tensor(job, dtype, x->shape);
    tn_convert_on_host(job, x, copy);
    return copy->data;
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
