/* Matrix products. */
#include "kernels/gpu/gpu.h"

/* The back end steps through a batch evenly, so an operand that repeats only in part is spelled
 * out. Sets how far apart its matrices then are. */
static const float *evenly_spaced(tn_job *job, const tn_gemm *g, const void *matrices,
                                  tn_shape batch, int64_t size, int64_t *stride)
{
    int64_t count = tn_shape_span(batch, 0, batch.rank);
    *stride = count == 1 ? 0 : size;
    if (count == 1 || count == tn_gemm_count(g))
        return matrices;
    tn_walk walk;
    tn_walk_init(&walk, g->batch);
    tn_walk_broadcast(&walk, 1, batch);
    for (int i = 0; i < walk.rank; i++)
        for (int k = 0; k < 2; k++)
            walk.axes[i].strides[k] *= size;
    walk.axes[walk.rank++] = (tn_walk_axis){size, {1, 1}};
    float *copy = tn_temporary(job, TN_FLOAT32, tn_gpu_int(job, tn_gemm_count(g) * size));
    tn_gpu_walk_copy(job, &walk, sizeof *copy, copy, matrices);
    return copy;
}

static tn_status multiply(tn_job *job, const tn_gemm *g, float alpha, float beta)
{
    tn_gpu_product p = {tn_gpu_int(job, tn_gemm_count(g)),
                        tn_gpu_int(job, g->rows),
                        tn_gpu_int(job, g->columns),
                        tn_gpu_int(job, g->depth),
                        g->transpose_a,
                        g->transpose_b,
                        .alpha = alpha,
                        .beta = beta,
                        .c = g->c};
    if (p.count == 0 || p.rows == 0 || p.columns == 0 || p.depth == 0)
        return tn_gpu_decline("empty matrices");
    p.a = evenly_spaced(job, g, g->a, g->a_batch, g->rows * g->depth, &p.a_stride);
    p.b = evenly_spaced(job, g, g->b, g->b_batch, g->depth * g->columns, &p.b_stride);
    if (p.b_stride == 0 && !p.transpose_a) { /* The batch is one tall matrix. */
        p.rows = tn_gpu_int(job, (int64_t)p.rows * p.count);
        p.count = 1;
    }
    return TN_GPU_CALL(job, multiply, &p);
}

tn_status tn_gpu_multiply(tn_job *job, const tn_gemm *g)
{
    return multiply(job, g, 1, 0);
}

/* cuBLAS has no products of wide integers. */
void tn_gpu_multiply_integers(tn_job *job, const tn_gemm *g)
{
    tn_walk walk,
        terms = {1,
                 {{g->depth, {0, g->transpose_a ? g->rows : 1, g->transpose_b ? 1 : g->columns}}}};
    tn_walk_init(&walk, g->batch);
    tn_walk_broadcast(&walk, 1, g->a_batch);
    tn_walk_broadcast(&walk, 2, g->b_batch);
    for (int i = 0; i < walk.rank; i++) {
        const int64_t *steps = walk.axes[i].strides;
        walk.axes[i] =
            (tn_walk_axis){walk.axes[i].size,
                           {0, steps[1] * g->rows * g->depth, steps[2] * g->depth * g->columns}};
    }
    walk.axes[walk.rank++] = (tn_walk_axis){g->rows, {0, g->transpose_a ? 1 : g->depth, 0}};
    walk.axes[walk.rank++] = (tn_walk_axis){g->columns, {0, 0, g->transpose_b ? g->depth : 1}};
    tn_queue(job, &(tn_launch){TN_DO_multiply_integers, .space = tn_space_of(&walk), .y = g->c,
                               .x = {g->a, g->b}, .inner = tn_space_of(&terms)});
}

static tn_status run_integer_matmul(tn_job *job)
{
    const tn_matmul_params *p = job->params;
    if (tn_job_input(job, 2) || p->alpha != 1 || !tn_epilogue_is_bare(&p->epilogue))
        return tn_gpu_decline("an addend or a factor for integers");
    tn_gemm g = tn_gemm_of_matmul(job, TN_INT64);
    g.c = tn_result_as(job, 0, TN_INT64);
    tn_gpu_multiply_integers(job, &g);
    return TN_OK;
}

static tn_status run_matmul(tn_job *job)
{
    if (tn_working_dtype(job->in[0]->dtype) == TN_INT64)
        return run_integer_matmul(job);
    const tn_matmul_params *p = job->params;
    const tn_tensor *addend = p->epilogue.normalises || p->beta == 0 ? NULL : tn_job_input(job, 2);
    const float *added = addend ? tn_input_as(job, 2, TN_FLOAT32) : NULL;
    tn_gemm g = tn_gemm_of_matmul(job, TN_FLOAT32);
    g.c = tn_result_as(job, 0, TN_FLOAT32);

    /* A bias goes with the activation. Any other addend is what the product starts from. */
    bool is_bias = addend && tn_addend_is_bias(job, g.columns);
    if (addend && !is_bias) {
        tn_walk walk;
        tn_walk_init(&walk, tn_result_shape(job, 0));
        tn_walk_broadcast(&walk, 1, addend->shape);
        tn_gpu_walk_copy(job, &walk, sizeof(float), g.c, added);
    }
    TN_TRY(multiply(job, &g, p->alpha, addend && !is_bias ? p->beta : 0));
    tn_gpu_apply_epilogue(job, &p->epilogue, is_bias ? added : NULL,
                          (tn_fibres){tn_result_count(job, 0) / g.columns, g.columns, 1}, g.c);
    return TN_OK;
}

const tn_gpu_kernel tn_gpu_matmul_kernels[] = {
    {TN_MATMUL, run_matmul, TN_GPU_NUMBERS},
    {TN_EINSUM, NULL, TN_GPU_FLOATS},
    {0},
};
