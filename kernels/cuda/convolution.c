/* Convolutions on cuDNN. The first of each shape tries the algorithms, and the fastest is kept.
 * cuDNN's own search is not used: it may answer with a math type that allows TF32. */
#include <search.h>
#include <stdlib.h>

#include "kernels/cuda/stream.h"

enum { LARGEST_WORKSPACE = 1 << 30, TIMED_RUNS = 3, NAN_BYTE = 0xff };

static const float one = 1, zero = 0;

typedef struct form {
    tn_gpu_window window;
    int transposed, has_bias, rectifies;
} form;

typedef struct plan {
    form form; /* First, as the key. */
    cudnnTensorDescriptor_t wide, narrow, bias;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t convolution;
    cudnnActivationDescriptor_t activation;
    int algorithm;
    size_t workspace_size;
    bool fuses;
} plan;

typedef struct candidate {
    int algorithm;
    bool is_rough; /* It rounds more than a plain sum does, so it goes with TF32. */
} candidate;

static const candidate candidates[2][4] = {
    {{CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM},
     {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM},
     {CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD},
     {CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, true}},
    {{CUDNN_CONVOLUTION_BWD_DATA_ALGO_1},
     {CUDNN_CONVOLUTION_BWD_DATA_ALGO_0},
     {CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD},
     {CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED, true}},
};

static tn_status describe(const tn_stream *s, plan *p)
{
    const tn_gpu_window *w = &p->form.window;
    int filter[] = {w->narrow[1], w->wide[1] / w->groups, w->sizes[0], w->sizes[1], w->sizes[2]};
    TN_CUDNN(s, cudnnCreateTensorDescriptor(&p->wide));
    TN_CUDNN(s, cudnnCreateTensorDescriptor(&p->narrow));
    TN_CUDNN(s, cudnnCreateTensorDescriptor(&p->bias));
    TN_CUDNN(s, cudnnCreateFilterDescriptor(&p->filter));
    TN_CUDNN(s, cudnnCreateConvolutionDescriptor(&p->convolution));
    TN_CUDNN(s, cudnnCreateActivationDescriptor(&p->activation));

    TN_TRY(tn_describe_images(s, p->wide, w, w->wide));
    TN_TRY(tn_describe_images(s, p->narrow, w, w->narrow));
    TN_TRY(tn_describe_images(s, p->bias, w, (int[]){1, w->narrow[1], 1, 1, 1}));
    TN_CUDNN(s, cudnnSetFilterNdDescriptor(p->filter, CUDNN_DATA_FLOAT,
                                           w->channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
                                           w->rank + 2, filter));
    TN_CUDNN(s, cudnnSetConvolutionNdDescriptor(p->convolution, w->rank, w->pads, w->strides,
                                                w->dilations, CUDNN_CROSS_CORRELATION,
                                                CUDNN_DATA_FLOAT));
    TN_CUDNN(s, cudnnSetConvolutionGroupCount(p->convolution, w->groups));
    /* The default allows TF32. */
    TN_CUDNN(s, cudnnSetConvolutionMathType(p->convolution,
                                            s->allows_tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH));
    TN_CUDNN(s, cudnnSetActivationDescriptor(p->activation,
                                             p->form.rectifies ? CUDNN_ACTIVATION_RELU
                                                               : CUDNN_ACTIVATION_IDENTITY,
                                             CUDNN_PROPAGATE_NAN, 0));
    return TN_OK;
}

static void free_plan(void *resource)
{
    plan *p = resource;
    cudnnDestroyTensorDescriptor(p->wide);
    cudnnDestroyTensorDescriptor(p->narrow);
    cudnnDestroyTensorDescriptor(p->bias);
    cudnnDestroyFilterDescriptor(p->filter);
    cudnnDestroyConvolutionDescriptor(p->convolution);
    cudnnDestroyActivationDescriptor(p->activation);
    free(p);
}

static tn_status run(const tn_stream *s, const plan *p, const tn_gpu_convolution *c)
{
    if (p->fuses) /* It insists on a residual, which gets the weight 0. */
        TN_CUDNN(s, cudnnConvolutionBiasActivationForward(
                        s->dnn, &one, p->wide, c->x, p->filter, c->filter, p->convolution,
                        p->algorithm, s->workspace, p->workspace_size, &zero, p->narrow, c->y,
                        p->bias, c->bias, p->activation, p->narrow, c->y));
    else if (c->transposed)
        TN_CUDNN(s, cudnnConvolutionBackwardData(s->dnn, &one, p->filter, c->filter, p->narrow,
                                                 c->x, p->convolution, p->algorithm, s->workspace,
                                                 p->workspace_size, &zero, p->wide, c->y));
    else
        TN_CUDNN(s, cudnnConvolutionForward(s->dnn, &one, p->wide, c->x, p->filter, c->filter,
                                            p->convolution, p->algorithm, s->workspace,
                                            p->workspace_size, &zero, p->narrow, c->y));
    return TN_OK;
}

static tn_status provide_workspace(tn_stream *s, plan *p)
{
    if (p->form.transposed)
        TN_CUDNN(s, cudnnGetConvolutionBackwardDataWorkspaceSize(s->dnn, p->filter, p->narrow,
                                                                 p->convolution, p->wide,
                                                                 p->algorithm, &p->workspace_size));
    else
        TN_CUDNN(s, cudnnGetConvolutionForwardWorkspaceSize(s->dnn, p->wide, p->filter,
                                                            p->convolution, p->narrow, p->algorithm,
                                                            &p->workspace_size));
    if (p->workspace_size <= s->workspace_size)
        return TN_OK;
    if (p->workspace_size > LARGEST_WORKSPACE)
        return tn_call_failed(s, TN_UNSUPPORTED, "cuDNN", "the workspace is too large");

    /* Earlier plans rely on the old one, so that goes only once there is a new one. */
    void *old = s->workspace, *larger;
    TN_CUDA(s, cudaStreamSynchronize(s->queue));
    TN_TRY(tn_cuda_allocate(s, p->workspace_size, &larger));
    s->workspace = larger;
    s->workspace_size = p->workspace_size;
    TN_CUDA(s, cudaFree(old));
    return TN_OK;
}

/* What a search needs for a while. */
typedef struct trial {
    tn_stream *stream;
    const tn_gpu_convolution *work;
    cudaEvent_t start, end;
    void *nan_bias;
} trial;

/* The first run may load or compile code, and is not timed. */
static tn_status measure(const trial *t, const plan *p, float *milliseconds)
{
    const tn_stream *s = t->stream;
    TN_TRY(run(s, p, t->work));
    TN_CUDA(s, cudaEventRecord(t->start, s->queue));
    for (int i = 0; i < TIMED_RUNS; i++)
        TN_TRY(run(s, p, t->work));
    TN_CUDA(s, cudaEventRecord(t->end, s->queue));
    TN_CUDA(s, cudaEventSynchronize(t->end));
    TN_CUDA(s, cudaEventElapsedTime(milliseconds, t->start, t->end));
    return TN_OK;
}

/* An algorithm that fails is passed over. The most general comes first in the list, and is tried
 * last, so that it wins a tie and gives the message if all fail. */
static tn_status find_fastest(const trial *t, plan *best, float *least)
{
    tn_status status = TN_OK;
    *least = INFINITY;
    for (int i = (int)(sizeof *candidates / sizeof **candidates) - 1; i >= 0; i--) {
        candidate next = candidates[best->form.transposed][i];
        if (next.is_rough && !t->stream->allows_tf32)
            continue;
        plan p = *best;
        float milliseconds = INFINITY;
        p.algorithm = next.algorithm;
        status = provide_workspace(t->stream, &p);
        if (status == TN_OK)
            status = measure(t, &p, &milliseconds);
        if (status == TN_OK && milliseconds <= *least) {
            *best = p;
            *least = milliseconds;
        }
    }
    return isinf(*least) ? status : TN_OK;
}

/* The result starts as NaN, as a used buffer might. */
static tn_status gives_nan(const trial *t, const plan *p, const float *bias, bool *is_nan)
{
    tn_stream *s = t->stream;
    tn_gpu_convolution c = *t->work;
    float first;
    size_t size = sizeof first;
    for (int i = 0; i < c.window.rank + 2; i++)
        size *= (size_t)c.window.narrow[i];
    c.bias = bias;
    TN_CUDA(s, cudaMemsetAsync(c.y, NAN_BYTE, size, s->queue));
    TN_TRY(run(s, p, &c));
    TN_TRY(tn_cuda_download(s, &first, c.y, sizeof first));
    *is_nan = isnan(first);
    return TN_OK;
}

/* cuDNN does not promise that the fused call keeps a NaN through its ReLU, nor that it ignores a
 * residual of weight 0. So each shape is tried, and is fused only if it does both. */
static tn_status try_fusing(trial *t, plan *p, float unfused)
{
    static const float worth = 1.25F; /* About what a separate epilogue adds. */
    tn_stream *s = t->stream;
    size_t size = (size_t)p->form.window.narrow[1] * sizeof(float);
    plan fused = *p;
    fused.fuses = true;
    bool reads_residual, keeps_nan;
    float milliseconds;
    TN_TRY(tn_cuda_allocate(s, size, &t->nan_bias));
    TN_CUDA(s, cudaMemsetAsync(t->nan_bias, NAN_BYTE, size, s->queue));
    TN_TRY(gives_nan(t, &fused, t->work->bias, &reads_residual));
    TN_TRY(gives_nan(t, &fused, t->nan_bias, &keeps_nan));
    TN_TRY(measure(t, &fused, &milliseconds));
    p->fuses = !reads_residual && keeps_nan && milliseconds <= worth * unfused;
    return TN_OK;
}

static tn_status search(trial *t, plan *p)
{
    float milliseconds;
    TN_CUDA(t->stream, cudaEventCreate(&t->start));
    TN_CUDA(t->stream, cudaEventCreate(&t->end));
    TN_TRY(find_fastest(t, p, &milliseconds));
    /* Without a ReLU, the fused call is defined for only one algorithm. A failure leaves it
     * unfused, and one that lasts shows at the next call. */
    if (p->form.has_bias &&
        (p->form.rectifies || p->algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM))
        (void)try_fusing(t, p, milliseconds);
    return TN_OK;
}

static tn_status choose(tn_stream *s, plan *p, const tn_gpu_convolution *c)
{
    TN_TRY(describe(s, p));
    trial t = {s, c};
    tn_status status = search(&t, p);
    if (t.start)
        cudaEventDestroy(t.start);
    if (t.end)
        cudaEventDestroy(t.end);
    cudaFree(t.nan_bias);
    return status;
}

static int compare_forms(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(form));
}

static tn_status out_of_host_memory(const tn_stream *s)
{
    s->set_error("out of memory");
    return TN_NO_MEMORY;
}

static tn_status plan_for(tn_stream *s, const tn_gpu_convolution *c, const plan **found)
{
    form key = {c->window, c->transposed, c->bias != NULL, c->rectifies};
    plan **known = tfind(&key, &s->convolutions, compare_forms);
    plan *p = known ? *known : calloc(1, sizeof *p);
    *found = p;
    if (known || !p)
        return p ? TN_OK : out_of_host_memory(s);
    p->form = key;
    tn_status status = choose(s, p, c);
    if (status == TN_OK && !tsearch(p, &s->convolutions, compare_forms))
        status = out_of_host_memory(s);
    if (status != TN_OK)
        free_plan(p);
    return status;
}

tn_status tn_cuda_convolve(tn_stream *s, const tn_gpu_convolution *c, bool *applied_epilogue)
{
    const plan *p;
    TN_TRY(tn_start_cudnn(s));
    TN_TRY(plan_for(s, c, &p));
    *applied_epilogue = p->fuses;
    return run(s, p, c);
}

void tn_forget_convolutions(tn_stream *s)
{
    tdestroy(s->convolutions, free_plan);
    cudaFree(s->workspace);
}
