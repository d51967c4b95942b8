/* Matrix products, with their addends and epilogues. */
#include "kernels/common/walk.h"
#include "kernels/cpu/epilogue.h"
#include "kernels/cpu/gemm.h"

typedef struct addition {
    const tn_matmul_params *params;
    double *y;
    const double *addend;
} addition;

static void add_row(const void *argument, const tn_row *row)
{
    const addition *a = argument;
    for (int64_t i = 0; i < row->length; i++) {
        double *y = &a->y[row->starts[0] + i];
        *y = a->params->alpha * *y +
             (a->addend ? a->params->beta * a->addend[row->starts[1] + i * row->steps[1]] : 0);
    }
}

/* Scales the product, adds the addend and applies the epilogue, in float64. */
static tn_status finish(tn_job *job, const tn_gemm *g)
{
    const tn_matmul_params *p = job->params;
    if (g->dtype == TN_COMPLEX128)
        return tn_refuse_dtype(g->dtype);
    bool adds = tn_job_input(job, 2) && !p->epilogue.normalises && p->beta != 0;
    int64_t count = tn_result_count(job, 0);
    addition a = {p, tn_result_as(job, 0, TN_FLOAT64),
                  adds ? tn_input_as(job, 2, TN_FLOAT64) : NULL};
    tn_convert(TN_FLOAT64, a.y, g->dtype, g->c, count);

    tn_walk walk;
    tn_walk_init(&walk, tn_result_shape(job, 0));
    tn_walk_broadcast(&walk, 1, adds ? job->in[2]->shape : tn_scalar_shape());
    tn_walk_rows(job, &walk, 2, add_row, &a);
    tn_apply_epilogue(job, &p->epilogue, false, (tn_fibres){count / g->columns, g->columns, 1},
                      a.y);
    return TN_OK;
}

typedef struct float_addition {
    float *y;
    const float *addend; /* Times beta. */
    float alpha;
    const tn_unary_params *activation;
} float_addition;

static void finish_float_row(const void *argument, const tn_row *row)
{
    const float_addition *a = argument;
    const tn_simd_table *simd = tn_simd();
    float *y = a->y + row->starts[0];
    simd->binary[TN_MUL](y, y, 1, &a->alpha, 0, row->length);
    if (a->addend)
        simd->binary[TN_ADD](y, y, 1, a->addend + row->starts[1], row->steps[1], row->length);
    if (a->activation->kind)
        tn_activate(a->activation, y, row->length);
}

/* The same in float32, where the product lies. */
static void finish_floats(tn_job *job, float *y)
{
    const tn_matmul_params *p = job->params;
    const tn_tensor *addend = p->beta != 0 ? tn_job_input(job, 2) : NULL;
    float *scaled = addend ? tn_temporary(job, TN_FLOAT32, addend->count) : NULL;
    if (addend)
        tn_simd()->binary[TN_MUL](scaled, tn_input_as(job, 2, TN_FLOAT32), 1, &p->beta, 0,
                                  addend->count);
    tn_walk walk;
    tn_walk_init(&walk, tn_result_shape(job, 0));
    tn_walk_broadcast(&walk, 1, addend ? addend->shape : tn_scalar_shape());
    tn_walk_rows(job, &walk, 1, finish_float_row,
                 &(float_addition){y, scaled, p->alpha, &p->epilogue.activation});
}

static tn_gemm product_of_floats(tn_job *job, tn_lines *weights)
{
    tn_gemm g = tn_outline_of_matmul(job, TN_FLOAT32);
    g.a = tn_gemm_input(job, 0, TN_FLOAT32);
    tn_take_weights(job, &g, 1, weights);
    return g;
}

static tn_status run_matmul(tn_job *job)
{
    const tn_matmul_params *p = job->params;
    const tn_tensor *addend = tn_job_input(job, 2);
    /* A product of codes comes here in floats, though its result is of integers. */
    tn_dtype given = job->in[0]->dtype,
             dtype = tn_dtype_in(given, TN_FLOATS) ? given : tn_result_dtype(job, 0);
    tn_lines weights;
    tn_gemm g = tn_fits_float32(dtype) ? product_of_floats(job, &weights)
                                       : tn_gemm_of_matmul(job, tn_gemm_dtype(dtype));
    bool in_one_go = p->alpha == 1 && !p->epilogue.normalises &&
                     (g.dtype == TN_FLOAT32 ? !addend || tn_addend_is_bias(job, g.columns)
                                            : !addend && !p->epilogue.activation.kind);
    if (in_one_go) {
        g.bias = tn_input_as(job, 2, TN_FLOAT32);
        g.activation = p->epilogue.activation;
    }
    bool in_floats = g.dtype == TN_FLOAT32 && !p->epilogue.normalises;
    g.c = in_one_go || in_floats ? tn_result_as(job, 0, g.dtype)
                                 : tn_temporary(job, g.dtype, tn_result_count(job, 0));
    TN_TRY(tn_multiply(job, &g));
    if (!in_one_go && in_floats)
        finish_floats(job, g.c);
    return in_one_go || in_floats ? TN_OK : finish(job, &g);
}

static tn_status run_reference(tn_job *job)
{
    if (!tn_dtype_in(job->in[0]->dtype, TN_FLOATS))
        return run_matmul(job);
    tn_gemm g = tn_gemm_of_matmul(job, TN_FLOAT64);
    g.c = tn_temporary(job, g.dtype, tn_result_count(job, 0));
    TN_TRY(tn_multiply(job, &g));
    return finish(job, &g);
}

const tn_kernel_spec tn_matmul_kernels[] = {
    {TN_MATMUL, run_matmul},
    {TN_MATMUL, run_reference, TN_REFERENCE},
    {0},
};
