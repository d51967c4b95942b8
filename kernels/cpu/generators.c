/* Kinds whose results come from sizes and constants, or are their operands unchanged. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/walk.h"

static tn_status run_nothing(tn_job *job)
{
    return TN_OK;
}

static tn_status run_const(tn_job *job)
{
    tn_result_view(job, 0, job->call->out[0].constant);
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

static tn_status run_fill(tn_job *job)
{
    const tn_fill_params *p = job->params;
    const tn_tensor *value = p->value ? p->value : job->in[1];
    tn_walk walk;
    tn_walk_init(&walk, tn_result_shape(job, 0));
    tn_walk_copy(job, &walk, tn_dtype_size(value->dtype), tn_result_as(job, 0, value->dtype),
                 tn_tensor_data(value));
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

const tn_kernel_spec tn_generator_kernels[] = {
    {TN_NO_OP, run_nothing}, {TN_CONST, run_const}, {TN_IDENTITY, run_view}, {TN_VIEW, run_view},
    {TN_SHAPE, run_shape},   {TN_FILL, run_fill},   {TN_RANGE, run_range},   {0},
};
