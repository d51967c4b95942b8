/* Two elementwise steps in one op: f(x + bias), f(a) * b, and x * scale + offsets[channel]. */
#include "kernels/cpu/reals.h"

typedef struct activating {
    const tn_unary_params *function;
    tn_dtype dtype;
    int64_t width; /* Of a row. */
    const void *x, *other;
    void *y;
} activating;

static void bias_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const activating *a = argument;
    for (int64_t at = begin * a->width; at < end * a->width; at += a->width) {
        void *y = tn_real_at(a->dtype, a->y, at);
        tn_combine_reals(TN_ADD, a->dtype, y, tn_real_at(a->dtype, a->x, at), a->other, 1,
                         a->width);
        tn_activate_reals(a->function, a->dtype, y, a->width);
    }
}

static void gate_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const activating *a = argument;
    int64_t at = begin * a->width, count = (end - begin) * a->width;
    void *y = tn_real_at(a->dtype, a->y, at);
    tn_copy_reals(a->dtype, y, tn_real_at(a->dtype, a->x, at), count);
    tn_activate_reals(a->function, a->dtype, y, count);
    tn_combine_reals(TN_MUL, a->dtype, y, y, tn_real_at(a->dtype, a->other, at), 1, count);
}

static tn_status run_activation(tn_job *job)
{
    bool is_gated = job->kernel->node->kind == TN_GATED_ACTIVATION;
    tn_dtype dtype = tn_real_dtype(job);
    activating a = {job->params,
                    dtype,
                    is_gated ? 1 : job->in[1]->count,
                    tn_input_as(job, 0, dtype),
                    tn_input_as(job, 1, dtype),
                    tn_result_as(job, 0, dtype)};
    tn_parallel(job, job->in[0]->count / a.width, 3 * a.width, is_gated ? gate_rows : bias_rows,
                &a);
    return TN_OK;
}

static tn_status run_scale_channels(tn_job *job)
{
    const tn_scale_channels_params *p = job->params;
    int64_t plane = tn_fibres_of(job->in[0]->shape, 1, 2).inner;
    const double *x = tn_input_as(job, 0, TN_FLOAT64);
    double *y = tn_result_as(job, 0, TN_FLOAT64);
    for (int64_t i = 0; i < job->in[0]->count; i++)
        y[i] = x[i] * p->scale + p->offsets[i / plane % p->channels];
    return TN_OK;
}

const tn_kernel_spec tn_fused_elementwise_kernels[] = {
    {TN_BIASED_ACTIVATION, run_activation},  {TN_BIASED_ACTIVATION, run_activation, TN_REFERENCE},
    {TN_GATED_ACTIVATION, run_activation},   {TN_GATED_ACTIVATION, run_activation, TN_REFERENCE},
    {TN_SCALE_CHANNELS, run_scale_channels}, {0},
};
