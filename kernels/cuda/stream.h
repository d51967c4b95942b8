/* What the files of the CUDA back end share. kernels/gpu/back_end.h says what each call does. */
#ifndef TN_KERNELS_CUDA_STREAM_H
#define TN_KERNELS_CUDA_STREAM_H

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include "kernels/gpu/back_end.h"

/* The libraries take a while to start, so each handle is made when it is first needed. */
struct tn_stream {
    tn_error_setter set_error;
    bool allows_tf32;
    cudaStream_t queue;
    cublasHandle_t blas;

    cudnnHandle_t dnn;
    cudnnTensorDescriptor_t from, to, channels; /* Set anew for each call. */
    cudnnPoolingDescriptor_t pooling;
    void *convolutions; /* A tsearch tree of those for which an algorithm was chosen. */
    void *workspace;
    size_t workspace_size;
};

/* These set the message, in which the call's text is cut at its parenthesis. */
tn_status tn_cuda_status(const tn_stream *s, cudaError_t error, const char *call);
tn_status tn_cudnn_status(const tn_stream *s, cudnnStatus_t status, const char *call);
tn_status tn_call_failed(const tn_stream *s, tn_status status, const char *call,
                         const char *reason);

#define TN_CUDA(s, call) TN_TRY(tn_cuda_status(s, call, #call))
#define TN_CUDNN(s, call) TN_TRY(tn_cudnn_status(s, call, #call))

/* runtime.c */
tn_status tn_cuda_allocate(tn_stream *s, size_t size, void **memory);
tn_status tn_cuda_download(tn_stream *s, void *to_host, const void *from, size_t size);

/* cublas.c */
tn_status tn_cuda_multiply(tn_stream *s, const tn_gpu_product *p);

/* cudnn.c */
tn_status tn_start_cudnn(tn_stream *s);
void tn_stop_cudnn(tn_stream *s);
/* Dense, in the window's layout. `sizes` are in the window's order. */
tn_status tn_describe_images(const tn_stream *s, cudnnTensorDescriptor_t images,
                             const tn_gpu_window *window, const int *sizes);
tn_status tn_cuda_pool(tn_stream *s, const tn_gpu_window *window, tn_gpu_pooling pooling,
                       const float *x, float *y);
tn_status tn_cuda_softmax(tn_stream *s, const tn_gpu_fibres *f, bool takes_log);
tn_status tn_cuda_batch_norm(tn_stream *s, const tn_gpu_fibres *f, const float *const statistics[4],
                             float epsilon);

/* convolution.c */
tn_status tn_cuda_convolve(tn_stream *s, const tn_gpu_convolution *c, bool *applied_epilogue);
void tn_forget_convolutions(tn_stream *s);

#endif
