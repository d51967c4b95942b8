/* Const, Identity, Reshape and Shape; Fill, Range, LinSpace and OneHot. */
#include "graph/sparse.h"
#include "kernels/cpu/elements.h"

static tn_status run_nothing(tn_job *job)
{
    return TN_OK;
}

static tn_status run_const(tn_job *job)
{
    const tn_tensor *dense = job->call->out[0].constant;
    tn_result_view(job, 0, dense ? dense : tn_sparse_constant(job->kernel->node));
    return TN_OK;
}

static tn_status run_view(tn_job *job)
{
    for (int i = 0; i < job->call->out_count; i++)
        tn_result_view(job, i, job->in[i]);
    return TN_OK;
}

static tn_status run_shape(tn_job *job)
{
    const tn_shape_params *p = job->params;
    const tn_tensor *x = job->in[0];
    int64_t *y = tn_result_as(job, 0, TN_INT64);
    if (p->query != TN_QUERY_DIMS)
        *y = p->query == TN_QUERY_SIZE ? x->count : x->shape.rank;
    for (int64_t i = p->start; p->query == TN_QUERY_DIMS && i < p->end; i++)
        *y++ = x->shape.dims[i];
    return TN_OK;
}

static void result_from_dims(tn_job *job, int index, const tn_dim *dims)
{
    tn_copy(tn_result_as(job, index, TN_INT64), dims,
            (size_t)tn_result_count(job, index) * sizeof *dims);
}

static tn_status run_shapes(tn_job *job)
{
    for (int i = 0; i < job->in_count; i++)
        result_from_dims(job, i, job->in[i]->shape.dims);
    return TN_OK;
}

static tn_status run_broadcast_shapes(tn_job *job)
{
    result_from_dims(job, 0, ((const tn_sizes_params *)job->params)->sizes.at);
    return TN_OK;
}

static tn_status run_fill(tn_job *job)
{
    const tn_fill_params *p = job->params;
    const tn_tensor *value = p->value ? p->value : job->in[1];
    tn_result_filled(job, value->dtype, value);
    return TN_OK;
}

static tn_status run_range(tn_job *job)
{
    tn_dtype dtype = tn_dtype_in(job->in[0]->dtype, TN_INTEGERS) ? TN_UINT64 : TN_FLOAT64;
    const void *start = tn_input_as(job, 0, dtype), *delta = tn_input_as(job, 2, dtype);
    void *y = tn_result_as(job, 0, dtype);
    for (int64_t i = 0, count = tn_result_count(job, 0); i < count; i++) {
        if (dtype == TN_UINT64)
            ((uint64_t *)y)[i] = *(const uint64_t *)start + (uint64_t)i * *(const uint64_t *)delta;
        else
            ((double *)y)[i] = *(const double *)start + (double)i * *(const double *)delta;
    }
    return TN_OK;
}

static tn_status run_lin_space(tn_job *job)
{
    double start = *(const double *)tn_input_as(job, 0, TN_FLOAT64),
           stop = *(const double *)tn_input_as(job, 1, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    int64_t last = tn_result_count(job, 0) - 1;
    y[last] = stop;
    y[0] = start;
    for (int64_t i = 1; i < last; i++)
        y[i] = start + (stop - start) / (double)last * (double)i;
    return TN_OK;
}

/* An index out of range is no error here: both formats leave all its elements off. */
static tn_status run_one_hot(tn_job *job)
{
    const tn_one_hot_params *p = job->params;
    const tn_tensor *values = job->in[2];
    const int64_t *indices = tn_input_as(job, 0, TN_INT64);
    tn_elements y = tn_result_filled(job, values->dtype, p->paired ? values : job->in[3]);
    tn_fibres fibres = tn_fibres_of(tn_result_shape(job, 0), p->axis, p->axis + 1);
    for (int64_t i = 0; i < job->in[0]->count; i++) {
        int64_t index = indices[i] + (p->wraps && indices[i] < 0 ? fibres.length : 0);
        if (index >= 0 && index < fibres.length)
            tn_move(y, tn_fibre_start(fibres, i) + index * fibres.inner, tn_elements_of(values),
                    p->paired, 1);
    }
    return TN_OK;
}

const tn_kernel_spec tn_generator_kernels[] = {
    {TN_NO_OP, run_nothing},     {TN_CONST, run_const},
    {TN_IDENTITY, run_view},     {TN_VIEW, run_view},
    {TN_ENSURE_SHAPE, run_view}, {TN_SHAPE, run_shape},
    {TN_SHAPE_N, run_shapes},    {TN_BROADCAST_SHAPES, run_broadcast_shapes},
    {TN_FILL, run_fill},         {TN_FILL_LIKE, run_fill},
    {TN_RANGE, run_range},       {TN_LIN_SPACE, run_lin_space},
    {TN_ONE_HOT, run_one_hot},   {0},
};
