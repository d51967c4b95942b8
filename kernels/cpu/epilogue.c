#include "kernels/cpu/epilogue.h"

#include "kernels/cpu/simd/simd.h"

void tn_activate(const tn_unary_params *activation, float *y, int64_t count)
{
    const tn_simd_table *simd = tn_simd();
    if (simd->unary[activation->kind])
        simd->unary[activation->kind](y, y, count, activation);
    else if (activation->kind)
        for (int64_t i = 0; i < count; i++)
            y[i] = (float)tn_apply_unary(activation, y[i]);
}

tn_statistics tn_read_statistics(tn_job *job, int first, float epsilon)
{
    return (tn_statistics){
        tn_input_as(job, first, TN_FLOAT64), tn_input_as(job, first + 1, TN_FLOAT64),
        tn_input_as(job, first + 2, TN_FLOAT64), tn_input_as(job, first + 3, TN_FLOAT64), epsilon};
}

double tn_normalise(const tn_statistics *s, int64_t channel, double x)
{
    return (x - s->mean[channel]) / sqrt(s->variance[channel] + s->epsilon) * s->scale[channel] +
           s->offset[channel];
}

tn_channel_map tn_normalising_map(tn_job *job, int first, float epsilon)
{
    int64_t channels = job->in[first]->count;
    const float *scale = tn_input_as(job, first, TN_FLOAT32),
                *offset = tn_input_as(job, first + 1, TN_FLOAT32);
    const float *mean = tn_input_as(job, first + 2, TN_FLOAT32),
                *variance = tn_input_as(job, first + 3, TN_FLOAT32);
    float *scales = tn_temporary(job, TN_FLOAT32, 2 * channels), *shifts = scales + channels;
    for (int64_t i = 0; i < channels; i++) {
        scales[i] = scale[i] / sqrtf(variance[i] + epsilon);
        shifts[i] = offset[i] - mean[i] * scales[i];
    }
    return (tn_channel_map){scales, shifts};
}

void tn_apply_epilogue(tn_job *job, const tn_epilogue *epilogue, bool adds_bias, tn_fibres fibres,
                       double *y)
{
    tn_statistics statistics =
        epilogue->normalises ? tn_read_statistics(job, 2, epilogue->epsilon) : (tn_statistics){0};
    const double *bias =
        adds_bias && !epilogue->normalises ? tn_input_as(job, 2, TN_FLOAT64) : NULL;
    const double *residual =
        epilogue->adds ? tn_input_as(job, TN_RESIDUAL_OPERAND, TN_FLOAT64) : NULL;
    for (int64_t i = 0; i < fibres.outer * fibres.length * fibres.inner; i++) {
        int64_t channel = i / fibres.inner % fibres.length;
        double x = epilogue->normalises ? tn_normalise(&statistics, channel, y[i])
                   : bias               ? y[i] + bias[channel]
                                        : y[i];
        y[i] = tn_apply_unary(&epilogue->activation, residual ? x + residual[i] : x);
    }
}
