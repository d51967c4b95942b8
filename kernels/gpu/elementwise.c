/* Elementwise kinds, and those that make their results from a few numbers. */
#include "kernels/gpu/routines/functions.h"

#include "kernels/gpu/gpu.h"

static tn_status map(tn_job *job, const tn_unary_params *function)
{
    tn_kind kind = function->kind;
    tn_dtype dtype = tn_working_dtype(job->in[0]->dtype);
    if (dtype == TN_FLOAT32 ? !TN_LISTS_KIND(TN_FLOAT_MAPS) : !TN_LISTS_KIND(TN_INTEGER_MAPS))
        return tn_refuse_dtype(job->in[0]->dtype);
    tn_launch l = {dtype == TN_FLOAT32 ? TN_DO_map_floats : TN_DO_map_integers,
                   .space = tn_flat_space(job->in[0]->count),
                   .x = {tn_input_as(job, 0, dtype)},
                   .y = tn_result_as(job, 0, dtype),
                   .kind = kind,
                   .alpha = function->alpha,
                   .beta = function->beta};
    tn_queue(job, &l);
    return TN_OK;
}

static tn_status run_unary(tn_job *job)
{
    return map(job, job->params);
}

/* The result is converted when the kernel returns. */
static tn_status run_cast(tn_job *job)
{
    tn_result_view(job, 0, job->in[0]);
    return TN_OK;
}

void tn_gpu_combine(tn_job *job, tn_kind kind, tn_dtype dtype, void *y, tn_shape shape, tn_array a,
                    tn_array b)
{
    if (dtype == TN_FLOAT32 ? !TN_LISTS_KIND(TN_FLOAT_PAIRS) : !TN_LISTS_KIND(TN_INTEGER_PAIRS))
        tn_job_fail(job, tn_refuse_dtype(job->in[0]->dtype));
    tn_walk walk;
    tn_walk_init(&walk, shape);
    tn_walk_broadcast(&walk, 1, a.shape);
    tn_walk_broadcast(&walk, 2, b.shape);
    tn_launch l = {dtype == TN_FLOAT32 ? TN_DO_combine_floats : TN_DO_combine_integers,
                   .space = tn_space_of(&walk), .y = y, .x = {a.data, b.data}, .kind = kind};
    if (dtype == TN_INT64 && tn_is_division(kind))
        tn_queue_checked(job, &l);
    else
        tn_queue(job, &l);
}

static tn_array operand(tn_job *job, int index, tn_dtype dtype)
{
    return (tn_array){tn_input_as(job, index, dtype), job->in[index]->shape};
}

void tn_gpu_divide(tn_job *job, tn_dtype dtype, void *y, int64_t count)
{
    uint64_t bits = 0;
    tn_convert(dtype, &bits, TN_INT64, &count, 1);
    void *divisor = tn_temporary(job, dtype, 1);
    tn_gpu_fill(job, divisor, tn_dtype_size(dtype), 1, bits);
    tn_shape shape = tn_result_shape(job, 0);
    tn_gpu_combine(job, TN_DIV, dtype, y, shape, (tn_array){y, shape},
                   (tn_array){divisor, tn_scalar_shape()});
}

static tn_status run_binary(tn_job *job)
{
    if (job->in_count == 1)
        return run_cast(job);
    tn_kind own = tn_binary_kind(job->call), kind = own == TN_AVERAGE ? TN_ADD : own;
    tn_dtype dtype = tn_working_dtype(job->in[0]->dtype);
    if (dtype == TN_INT64 && tn_dtype_in(job->in[1]->dtype, TN_FLOATS))
        return tn_gpu_decline("an integer to a fractional power");

    tn_shape shape = tn_result_shape(job, 0);
    tn_array total = operand(job, 0, dtype);
    void *y = tn_result_as(job, 0, dtype);
    for (int i = 1; i < job->in_count; i++, total = (tn_array){y, shape})
        tn_gpu_combine(job, kind, dtype, y, shape, total, operand(job, i, dtype));
    if (own == TN_AVERAGE)
        tn_gpu_divide(job, dtype, y, job->in_count);
    return TN_OK;
}

static tn_status run_bias_add(tn_job *job)
{
    tn_dim dims[TN_MAX_RANK];
    tn_dtype dtype = tn_working_dtype(job->in[0]->dtype);
    tn_array bias = {tn_input_as(job, 1, dtype),
                     tn_shape_along(tn_result_shape(job, 0),
                                    ((const tn_bias_add_params *)job->params)->axis, dims)};
    tn_gpu_combine(job, TN_ADD, dtype, tn_result_as(job, 0, dtype), job->in[0]->shape,
                   operand(job, 0, dtype), bias);
    return TN_OK;
}

static tn_status run_clip(tn_job *job)
{
    const tn_clip_params *p = job->params;
    tn_dtype dtype = tn_working_dtype(job->in[0]->dtype);
    if (p->clamp.kind && dtype == TN_FLOAT32)
        return map(job, &p->clamp);
    if (!tn_job_input(job, 1) && !tn_job_input(job, 2))
        return run_cast(job);

    tn_array x = operand(job, 0, dtype);
    void *y = tn_result_as(job, 0, dtype);
    for (int step = 0; step < 2; step++) {
        int index = p->low_wins ? 2 - step : 1 + step;
        const tn_tensor *bound = tn_job_input(job, index);
        if (!bound)
            continue;
        tn_gpu_combine(job, index == 1 ? TN_MAXIMUM : TN_MINIMUM, dtype, y, x.shape, x,
                       (tn_array){tn_gpu_temporary_upload(job, tn_input_as(job, index, dtype),
                                                          dtype, bound->count),
                                  bound->shape});
        x.data = y;
    }
    return TN_OK;
}

static tn_status run_select(tn_job *job)
{
    tn_walk walk;
    tn_walk_selection(job, &walk);
    tn_launch l = {TN_DO_select, .space = tn_space_of(&walk), .y = tn_result_as(job, 0, TN_UNTYPED),
                   .size = tn_dtype_info(job->in[1]->dtype)->size};
    for (int i = 0; i < 3; i++)
        l.x[i] = tn_tensor_data(job->in[i]);
    tn_queue(job, &l);
    return TN_OK;
}

static tn_status run_fill(tn_job *job)
{
    const tn_fill_params *p = job->params;
    const tn_tensor *value = p->value ? p->value : job->in[1];
    if (!tn_dtype_in(value->dtype, TN_GPU_MOVABLE))
        return tn_refuse_dtype(value->dtype);
    tn_gpu_fill(job, tn_result_as(job, 0, value->dtype), tn_dtype_size(value->dtype),
                tn_result_count(job, 0), tn_bits_of(value, 0));
    return TN_OK;
}

static tn_status run_range(tn_job *job)
{
    tn_launch l = {TN_DO_range, .space = tn_flat_space(tn_result_count(job, 0)),
                   .y = tn_result_as(job, 0, TN_UNTYPED), .dtype = tn_result_dtype(job, 0)};
    for (int i = 0; i < 2; i++) {
        l.reals[i] = tn_tensor_real(job->in[i ? 2 : 0], 0);
        l.bits[i] = (uint64_t)tn_tensor_integer(job->in[i ? 2 : 0], 0);
    }
    tn_queue(job, &l);
    return TN_OK;
}

/* Outside training it passes its input on. */
static tn_status run_dropout(tn_job *job)
{
    if (tn_scalar_or(job, 2, 0) != 0)
        return tn_gpu_decline("training");
    if (tn_result_wanted(job, 1))
        tn_gpu_fill(job, tn_result_as(job, 1, TN_BOOL), 1, job->in[0]->count, true);
    return run_cast(job);
}

const tn_gpu_kernel tn_gpu_elementwise_kernels[] = {
    {TN_UNARY, run_unary, TN_GPU_NUMBERS},
    {TN_CAST, run_cast, TN_REALS},
    {TN_BINARY, run_binary, TN_GPU_NUMBERS},
    {TN_BIAS_ADD, run_bias_add, TN_GPU_NUMBERS},
    {TN_CLIP, run_clip, TN_GPU_NUMBERS, "min, max, clip_value_min, clip_value_max"},
    {TN_SELECT, run_select, TN_GPU_MOVABLE},
    {TN_FILL, run_fill, TN_GPU_MOVABLE, "input, dims, value"},
    {TN_FILL_LIKE, run_fill, TN_GPU_MOVABLE},
    {TN_RANGE, run_range, TN_REALS, "start, limit, delta"},
    {TN_DROPOUT, run_dropout, TN_GPU_MOVABLE, "ratio, training_mode"},
    {0},
};
