/* cuDNN's handle, pools, softmax and batch norm. This file and convolution.c hold all the calls
 * that cuDNN 9 keeps but marks as deprecated. */
#include "kernels/cuda/stream.h"

static const float one = 1, zero = 0;

/* Other statuses of that category speak of the installation, which is no reason to decline. */
static bool lacks_form(cudnnStatus_t status)
{
    return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED &&
           (status < CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER ||
            status > CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE);
}

tn_status tn_cudnn_status(const tn_stream *s, cudnnStatus_t status, const char *call)
{
    if (status == CUDNN_STATUS_SUCCESS)
        return TN_OK;
    bool lacks_memory = status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
    return tn_call_failed(s,
                          lacks_memory         ? TN_NO_MEMORY
                          : lacks_form(status) ? TN_UNSUPPORTED
                                               : TN_IO_ERROR,
                          call, cudnnGetErrorString(status));
}

static tn_status start(tn_stream *s)
{
    cudnnHandle_t dnn;
    TN_CUDNN(s, cudnnCreate(&dnn));
    s->dnn = dnn;
    TN_CUDNN(s, cudnnSetStream(s->dnn, s->queue));
    TN_CUDNN(s, cudnnCreateTensorDescriptor(&s->from));
    TN_CUDNN(s, cudnnCreateTensorDescriptor(&s->to));
    TN_CUDNN(s, cudnnCreateTensorDescriptor(&s->channels));
    TN_CUDNN(s, cudnnCreatePoolingDescriptor(&s->pooling));
    return TN_OK;
}

tn_status tn_start_cudnn(tn_stream *s)
{
    tn_status status = s->dnn ? TN_OK : start(s);
    if (status != TN_OK)
        tn_stop_cudnn(s);
    return status;
}

void tn_stop_cudnn(tn_stream *s)
{
    if (!s->dnn)
        return;
    tn_forget_convolutions(s);
    cudnnDestroyTensorDescriptor(s->from);
    cudnnDestroyTensorDescriptor(s->to);
    cudnnDestroyTensorDescriptor(s->channels);
    cudnnDestroyPoolingDescriptor(s->pooling);
    cudnnDestroy(s->dnn);
    *s = (tn_stream){s->set_error, s->allows_tf32, s->queue, s->blas};
}

tn_status tn_describe_images(const tn_stream *s, cudnnTensorDescriptor_t images,
                             const tn_gpu_window *window, const int *sizes)
{
    int strides[5], pixels = 1, between_pixels = window->channels_last ? sizes[1] : 1;
    for (int i = window->rank + 1; i >= 2; pixels *= sizes[i--])
        strides[i] = pixels * between_pixels;
    strides[1] = window->channels_last ? 1 : pixels;
    strides[0] = pixels * sizes[1];
    TN_CUDNN(
        s, cudnnSetTensorNdDescriptor(images, CUDNN_DATA_FLOAT, window->rank + 2, sizes, strides));
    return TN_OK;
}

tn_status tn_cuda_pool(tn_stream *s, const tn_gpu_window *window, tn_gpu_pooling pooling,
                       const float *x, float *y)
{
    static const cudnnPoolingMode_t modes[] = {
        [TN_TAKE_MAXIMUM] = CUDNN_POOLING_MAX,
        [TN_AVERAGE_INSIDE] = CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
        [TN_AVERAGE_ALL] = CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING,
    };
    TN_TRY(tn_start_cudnn(s));
    TN_TRY(tn_describe_images(s, s->from, window, window->wide));
    TN_TRY(tn_describe_images(s, s->to, window, window->narrow));
    TN_CUDNN(s, cudnnSetPoolingNdDescriptor(s->pooling, modes[pooling], CUDNN_PROPAGATE_NAN,
                                            window->rank, window->sizes, window->pads,
                                            window->strides));
    TN_CUDNN(s, cudnnPoolingForward(s->dnn, s->pooling, &one, s->from, x, &zero, s->to, y));
    return TN_OK;
}

/* The fibres run along the channels of images that are one pixel wide. */
static tn_status describe_fibres(tn_stream *s, const tn_gpu_fibres *f)
{
    TN_TRY(tn_start_cudnn(s));
    return tn_describe_images(s, s->from, &(tn_gpu_window){2},
                              (int[]){f->outer, f->length, f->inner, 1});
}

tn_status tn_cuda_softmax(tn_stream *s, const tn_gpu_fibres *f, bool takes_log)
{
    TN_TRY(describe_fibres(s, f));
    /* For single pixels the two modes mean the same. */
    TN_CUDNN(s, cudnnSoftmaxForward(s->dnn, takes_log ? CUDNN_SOFTMAX_LOG : CUDNN_SOFTMAX_ACCURATE,
                                    f->inner == 1 ? CUDNN_SOFTMAX_MODE_INSTANCE
                                                  : CUDNN_SOFTMAX_MODE_CHANNEL,
                                    &one, s->from, f->x, &zero, s->from, f->y));
    return TN_OK;
}

tn_status tn_cuda_batch_norm(tn_stream *s, const tn_gpu_fibres *f, const float *const statistics[4],
                             float epsilon)
{
    TN_TRY(describe_fibres(s, f));
    TN_TRY(tn_describe_images(s, s->channels, &(tn_gpu_window){2}, (int[]){1, f->length, 1, 1}));
    TN_CUDNN(s, cudnnBatchNormalizationForwardInference(s->dnn, CUDNN_BATCHNORM_SPATIAL, &one,
                                                        &zero, s->from, f->x, s->from, f->y,
                                                        s->channels, statistics[0], statistics[1],
                                                        statistics[2], statistics[3], epsilon));
    return TN_OK;
}
