/* Softmax, BatchNorm, LRN, and the epilogue of a fused MatMul or Conv. */
#include "kernels/gpu/gpu.h"

/* cuDNN's batch norm takes no larger batch. */
enum { LARGEST_BATCH = 65535 };

static tn_launch by_channel(tn_fibres fibres, const float *x, float *y)
{
    return (tn_launch){TN_DO_epilogue, .space = tn_space_of_fibres(fibres, (tn_fibres){0, 1, 0}),
                       .y = y, .x = {x}};
}

/* Scale, offset, mean and variance are the four inputs from `first` on. */
static void add_statistics(tn_job *job, tn_launch *l, int first, float epsilon)
{
    for (int i = 0; i < 4; i++)
        l->x[i + 1] = tn_input_as(job, first + i, TN_FLOAT32);
    l->epsilon = epsilon;
}

void tn_gpu_apply_epilogue(tn_job *job, const tn_epilogue *epilogue, const float *bias,
                           tn_fibres fibres, float *y)
{
    if (!bias && tn_epilogue_is_bare(epilogue))
        return;
    tn_launch l = by_channel(fibres, y, y);
    l.x[2] = bias;
    if (epilogue->normalises)
        add_statistics(job, &l, 2, epilogue->epsilon);
    if (epilogue->adds) { /* As a second bias, with each element its own channel. */
        tn_queue(job, &l);
        l = by_channel((tn_fibres){1, fibres.outer * fibres.length * fibres.inner, 1}, y, y);
        l.x[2] = tn_input_as(job, TN_RESIDUAL_OPERAND, TN_FLOAT32);
    }
    l.kind = epilogue->activation.kind;
    l.alpha = epilogue->activation.alpha;
    l.beta = epilogue->activation.beta;
    tn_queue(job, &l);
}

static tn_gpu_fibres fibres_of(tn_job *job, tn_fibres f)
{
    return (tn_gpu_fibres){tn_gpu_int(job, f.outer), tn_gpu_int(job, f.length),
                           tn_gpu_int(job, f.inner), tn_input_as(job, 0, TN_FLOAT32),
                           tn_result_as(job, 0, TN_FLOAT32)};
}

static tn_status run_batch_norm(tn_job *job)
{
    const tn_batch_norm_params *p = job->params;
    if (p->training || job->in[0]->count == 0)
        return tn_gpu_decline("training, or an empty batch");
    tn_forward_statistics(job);
    if (tn_result_wanted(job, 5) && tn_output(job->kernel->node, 5)->use_count > 0)
        tn_gpu_fill(job, tn_result_as(job, 5, TN_FLOAT32), sizeof(float), 1, 0);

    tn_fibres fibres = tn_batch_norm_fibres(job);
    tn_gpu_fibres f = fibres_of(job, fibres);
    tn_launch l = by_channel(fibres, f.x, f.y);
    add_statistics(job, &l, 1, p->epsilon);

    /* Channels that come last would be a batch of single pixels to cuDNN. */
    tn_status status = TN_UNSUPPORTED;
    if (f.inner > 1 && f.outer <= LARGEST_BATCH && p->epsilon >= 0)
        status = TN_GPU_CALL(job, normalise, &f, (const float *[]){l.x[1], l.x[2], l.x[3], l.x[4]},
                             p->epsilon);
    if (status != TN_UNSUPPORTED)
        return status;
    tn_queue(job, &l);
    return TN_OK;
}

static tn_status run_global_norm(tn_job *job)
{
    const tn_global_norm_params *p = job->params;
    tn_launch l = by_channel(tn_fibres_of(job->in[0]->shape, 3, 4), tn_input_as(job, 0, TN_FLOAT32),
                             tn_result_as(job, 0, TN_FLOAT32));
    static const int operands[] = {4, 3, 1, 2};
    for (int i = !p->scales; i < 4; i++)
        l.x[i + 1] = tn_input_as(job, operands[i], TN_FLOAT32);
    l.epsilon = p->epsilon;
    tn_queue(job, &l);
    return TN_OK;
}

static tn_status run_local_response(tn_job *job)
{
    const tn_local_response_params *p = job->params;
    tn_fibres f = tn_fibres_of(job->in[0]->shape, p->axis, p->axis + 1);
    tn_launch l = {TN_DO_lrn,
                   .space = tn_space_of_fibres(f, (tn_fibres){0}),
                   .y = tn_result_as(job, 0, TN_FLOAT32),
                   .x = {tn_input_as(job, 0, TN_FLOAT32)},
                   .length = (int32_t)f.length,
                   .step = (int32_t)f.inner,
                   .low = tn_gpu_int(job, p->before),
                   .high = tn_gpu_int(job, p->after),
                   .alpha = p->alpha,
                   .beta = p->beta,
                   .epsilon = p->bias};
    tn_queue(job, &l);
    return TN_OK;
}

static tn_status run_softmax(tn_job *job)
{
    const tn_softmax_params *p = job->params;
    tn_gpu_fibres f = fibres_of(job, tn_softmax_fibres(job));
    return TN_GPU_CALL(job, softmax, &f, p->log);
}

const tn_gpu_kernel tn_gpu_normalisation_kernels[] = {
    {TN_BATCH_NORM, run_batch_norm, TN_GPU_FLOATS},
    {TN_GLOBAL_NORM, run_global_norm, TN_GPU_FLOATS},
    {TN_LOCAL_RESPONSE_NORM, run_local_response, TN_GPU_FLOATS},
    {TN_SOFTMAX, run_softmax, TN_GPU_FLOATS},
    {0},
};
