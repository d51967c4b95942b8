/* Linear quantisation, and the MatMul and Conv of quantised tensors. */
#include "graph/params/quantised.h"
#include "kernels/common/quantisation.h"
#include "kernels/gpu/gpu.h"

/* Scales or zero points, in the shape in which they broadcast over `whole`: one in all, or one for
 * each place on the axis. */
static tn_array per_axis(tn_job *job, int index, tn_dtype dtype, tn_shape whole, int64_t axis,
                         tn_dim *dims)
{
    const tn_tensor *given = index ? tn_job_input(job, index) : NULL;
    if (!given || given->count == 1)
        return (tn_array){given ? tn_input_as(job, index, dtype) : NULL, tn_scalar_shape()};
    axis += axis < 0 ? whole.rank : 0;
    if (given->shape.rank != 1 || axis < 0 || axis >= whole.rank ||
        given->count != whole.dims[axis]) {
        tn_job_fail(job, tn_gpu_decline("scales or zero points of this shape"));
        return (tn_array){NULL, tn_scalar_shape()};
    }
    return (tn_array){tn_input_as(job, index, dtype), tn_shape_along(whole, axis, dims)};
}

static tn_array coefficients(tn_job *job, int index, tn_dim *dims)
{
    const tn_quantise_params *p = job->params;
    return per_axis(job, index, TN_FLOAT32, job->in[0]->shape, p ? p->axis : 0, dims);
}

static tn_status encode(tn_job *job, tn_array scales, tn_array zero_points)
{
    tn_interval codes = tn_quantised_range(job, tn_result_dtype(job, 0));
    tn_walk walk;
    tn_walk_init(&walk, job->in[0]->shape);
    tn_walk_broadcast(&walk, 2, scales.shape);
    tn_walk_broadcast(&walk, 3, zero_points.shape);
    tn_launch l = {TN_DO_quantise,
                   .space = tn_space_of(&walk),
                   .y = tn_result_as(job, 0, TN_FLOAT32),
                   .x = {tn_input_as(job, 0, TN_FLOAT32), scales.data, zero_points.data},
                   .alpha = codes.low,
                   .beta = codes.high};
    tn_queue(job, &l);
    return TN_OK;
}

static tn_status run_quantise(tn_job *job)
{
    if (((const tn_quantise_params *)job->params)->precision)
        return tn_gpu_decline("a division in 16 bits");
    tn_dim dims[2][TN_MAX_RANK];
    return encode(job, coefficients(job, 1, dims[0]), coefficients(job, 2, dims[1]));
}

static tn_status run_dequantise(tn_job *job)
{
    tn_dim dims[TN_MAX_RANK];
    tn_array x = {tn_input_as(job, 0, TN_FLOAT32), job->in[0]->shape};
    float *y = tn_result_as(job, 0, TN_FLOAT32);
    if (tn_job_input(job, 2)) {
        tn_gpu_combine(job, TN_SUB, TN_FLOAT32, y, x.shape, x, coefficients(job, 2, dims));
        x.data = y;
    }
    tn_gpu_combine(job, TN_MUL, TN_FLOAT32, y, x.shape, x, coefficients(job, 1, dims));
    return TN_OK;
}

static tn_status run_dynamic_quantise(tn_job *job)
{
    tn_array x = {tn_input_as(job, 0, TN_FLOAT32), job->in[0]->shape}, chosen[2];
    float *ends = tn_temporary(job, TN_FLOAT32, 2);
    for (int i = 0; i < 2; i++)
        tn_gpu_reduce(job, i ? TN_REDUCE_MAX : TN_REDUCE_MIN, ends + i, x, ~(tn_axis_set)0);
    for (int i = 0; i < 2; i++) {
        void *y = tn_result_as(job, i + 1, TN_FLOAT32);
        tn_queue(job, &(tn_launch){TN_DO_choose_scale, .space = tn_flat_space(1), .y = y,
                                   .x = {ends, ends + 1}, .flags = {i == 1}});
        chosen[i] = (tn_array){y, tn_scalar_shape()};
    }
    return encode(job, chosen[0], chosen[1]);
}

/* Zero points go by the rows of a matrix product's first factor and the columns of its second, or
 * by a filter's first axis. */
static const void *less_zero_point(tn_job *job, int factor)
{
    const tn_coded_params *p = job->params;
    if (p->range)
        return tn_gpu_subtract_zero_point(job, factor);
    tn_dim dims[TN_MAX_RANK];
    tn_array x = {tn_input_as(job, factor, TN_INT64), job->in[factor]->shape};
    tn_array zero = per_axis(job, p->zero_points[factor], TN_INT64, x.shape,
                             p->kind == TN_CONV ? !factor : factor - 2, dims);
    if (!zero.data)
        return x.data;
    void *y = tn_temporary(job, TN_INT64, job->in[factor]->count);
    tn_gpu_combine(job, TN_SUB, TN_INT64, y, x.shape, x, zero);
    return y;
}

static tn_status run_product(tn_job *job)
{
    const tn_coded_params *p = job->params;
    if (p->second != 1 || p->scales[1] || !job->in[0]->count || !job->in[1]->count ||
        !tn_result_count(job, 0))
        return tn_gpu_decline("this product of codes");
    if (p->range)
        tn_gpu_set_product_range(job);
    if (p->kind == TN_CONV)
        return tn_gpu_convolve_integers(job, p->params, less_zero_point(job, 0),
                                        less_zero_point(job, 1));
    tn_job plain = *job;
    plain.params = p->params;
    tn_gemm g = tn_gemm_of_matmul(&plain, TN_UNTYPED);
    g.a = less_zero_point(job, 0);
    g.b = less_zero_point(job, 1);
    g.c = tn_result_as(job, 0, TN_INT64);
    tn_gpu_multiply_integers(job, &g);
    return TN_OK;
}

const tn_gpu_kernel tn_gpu_quantise_kernels[] = {
    {TN_QUANTISE, run_quantise, TN_GPU_NUMBERS},
    {TN_DEQUANTISE, run_dequantise, TN_GPU_NUMBERS},
    {TN_DYNAMIC_QUANTISE, run_dynamic_quantise, TN_GPU_NUMBERS},
    {TN_QUANTISED_PRODUCT, run_product, TN_GPU_CODES},
    {0},
};
