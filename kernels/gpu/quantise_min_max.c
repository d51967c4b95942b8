/* TensorFlow's min-max quantisation. */
#include "kernels/common/quantisation.h"
#include "kernels/gpu/gpu.h"

/* With the ends of `count` ranges, from that input on. */
static tn_launch with_ranges(tn_job *job, int first, int count, tn_min_max_mode mode)
{
    tn_launch l = {.kind = job->kernel->node->kind, .min_max.mode = mode};
    for (int i = 0; i < 2 * count; i++) {
        if (job->in[first + i]->count != 1)
            tn_job_fail(job, tn_gpu_decline("ranges by channel"));
        l.x[i + 1] = tn_input_as(job, first + i, TN_FLOAT32);
    }
    return l;
}

static tn_min_max_mode plain_mode(tn_job *job, tn_dtype dtype)
{
    return (tn_min_max_mode){.codes = tn_quantised_range(job, dtype)};
}

static void recode(tn_job *job, tn_launch l, int input, void *y, tn_dtype dtype)
{
    l.routine = TN_DO_requantise;
    l.space = tn_flat_space(job->in[input]->count);
    l.x[0] = tn_tensor_data(job->in[input]);
    l.given = tn_plain_dtype(job->in[input]->dtype);
    l.y = y;
    l.dtype = tn_plain_dtype(dtype);
    tn_queue_checked(job, &l);
}

static tn_status recode_result(tn_job *job, tn_launch l)
{
    recode(job, l, 0, tn_result_as(job, 0, TN_UNTYPED), tn_result_dtype(job, 0));
    return TN_OK;
}

static void find_end(tn_job *job, tn_launch l, int result, bool is_high)
{
    l.routine = TN_DO_find_range;
    l.space = tn_flat_space(1);
    l.y = tn_result_as(job, result, TN_FLOAT32);
    l.flags[0] = is_high;
    tn_queue_checked(job, &l);
}

static void pass_range_on(tn_job *job, int first)
{
    for (int i = 0; i < 2; i++)
        tn_result_view(job, i + 1, job->in[first + i]);
}

static tn_status run_quantise(tn_job *job)
{
    tn_launch l = with_ranges(job, 1, 1, tn_min_max_mode_of(job, tn_result_dtype(job, 0)));
    for (int i = 0; i < 2; i++)
        find_end(job, l, i + 1, i);
    return recode_result(job, l);
}

static tn_status run_dequantise(tn_job *job)
{
    return recode_result(job, with_ranges(job, 1, 1, tn_min_max_mode_of(job, job->in[0]->dtype)));
}

static tn_status run_requantisation_range(tn_job *job)
{
    const tn_tensor *codes = job->in[0];
    if (codes->count == 0)
        return tn_gpu_decline("an empty tensor");
    tn_launch l = with_ranges(job, 1, 1, plain_mode(job, codes->dtype));
    tn_array x = {tn_input_as(job, 0, TN_INT64), codes->shape};
    l.size = tn_dtype_info(codes->dtype)->size;
    for (int i = 0; i < 2; i++) {
        int64_t *extreme = tn_temporary(job, TN_INT64, 1);
        tn_gpu_reduce_integers(job, i ? TN_MAXIMUM : TN_MINIMUM, extreme, x, ~(tn_axis_set)0);
        l.x[0] = extreme;
        find_end(job, l, i, i);
    }
    return TN_OK;
}

static tn_status run_requantise(tn_job *job)
{
    if (job->in[0]->dtype != TN_QINT32 || tn_result_dtype(job, 0) != TN_QUINT8 ||
        job->in[0]->count == 0)
        return tn_gpu_decline("these codes");
    tn_launch l = with_ranges(job, 1, 2, plain_mode(job, TN_QUINT8));
    pass_range_on(job, 3);
    return recode_result(job, l);
}

static tn_status run_ranged_op(tn_job *job)
{
    const tn_coded_params *p = job->params;
    tn_launch l = with_ranges(job, p->range, 1, (tn_min_max_mode){0});
    pass_range_on(job, p->range);
    if (p->kind == TN_RESHAPE) {
        tn_result_view(job, 0, job->in[0]);
        return TN_OK;
    }
    l.min_max.mode = plain_mode(job, job->in[0]->dtype);
    l.alpha = tn_relu_bound(p);
    return recode_result(job, l);
}

const void *tn_gpu_subtract_zero_point(tn_job *job, int factor)
{
    const tn_coded_params *p = job->params;
    void *centred = tn_temporary(job, TN_INT64, job->in[factor]->count);
    recode(job, with_ranges(job, p->range + 2 * factor, 1, plain_mode(job, job->in[factor]->dtype)),
           factor, centred, TN_INT64);
    return centred;
}

void tn_gpu_set_product_range(tn_job *job)
{
    const tn_coded_params *p = job->params;
    tn_launch l = with_ranges(job, p->range, 2, plain_mode(job, tn_result_dtype(job, 0)));
    for (int i = 0; i < 2; i++)
        l.min_max.factors[i] = tn_quantised_range(job, job->in[i]->dtype);
    for (int i = 0; i < 2; i++)
        find_end(job, l, i + 1, i);
}

const tn_gpu_kernel tn_gpu_min_max_kernels[] = {
    {TN_RANGED_QUANTISE, run_quantise, TN_GPU_CODES},
    {TN_RANGED_DEQUANTISE, run_dequantise, TN_GPU_CODES},
    {TN_REQUANTISATION_RANGE, run_requantisation_range, TN_GPU_CODES},
    {TN_REQUANTISE, run_requantise, TN_GPU_CODES},
    {TN_RANGED_OP, run_ranged_op, TN_GPU_CODES, "shape"},
    {0},
};
