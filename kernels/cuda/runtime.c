/* The back end's table, and its calls to the CUDA runtime. */
#include <stdlib.h>

#include "kernels/cuda/routines.h"
#include "kernels/cuda/stream.h"

/* The oldest compute capability that the routines are built for. */
enum { OLDEST = 75 };

tn_status tn_call_failed(const tn_stream *s, tn_status status, const char *call, const char *reason)
{
    s->set_error("%s%.*s: %s", status == TN_NO_MEMORY ? "the GPU is out of memory: " : "",
                 (int)strcspn(call, "("), call, reason);
    return status;
}

tn_status tn_cuda_status(const tn_stream *s, cudaError_t error, const char *call)
{
    if (error == cudaSuccess)
        return TN_OK;
    return tn_call_failed(s, error == cudaErrorMemoryAllocation ? TN_NO_MEMORY : TN_IO_ERROR, call,
                          cudaGetErrorString(error));
}

static tn_status check_capability(const tn_stream *s)
{
    int device, major, minor;
    TN_CUDA(s, cudaGetDevice(&device));
    TN_CUDA(s, cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
    TN_CUDA(s, cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device));
    if (10 * major + minor >= OLDEST)
        return TN_OK;
    s->set_error("no GPU found that will do: its compute capability is %d.%d, and 7.5 is needed",
                 major, minor);
    return TN_UNSUPPORTED;
}

static tn_status find_gpu(tn_error_setter set_error)
{
    int count = 0, driver = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaSuccess && count > 0)
        return check_capability(&(tn_stream){set_error});

    /* Without any driver, the error is that of one that is too old. */
    if (error == cudaErrorStubLibrary || cudaDriverGetVersion(&driver) != cudaSuccess || !driver)
        set_error("no GPU found: there is no NVIDIA driver");
    else if (error == cudaErrorInsufficientDriver)
        set_error("no GPU found: the NVIDIA driver is for CUDA %d, and one for %d is needed",
                  driver / 1000, CUDART_VERSION / 1000);
    else
        set_error("no GPU found: the NVIDIA driver reports none (%s)",
                  cudaGetErrorString(error == cudaSuccess ? cudaErrorNoDevice : error));
    return TN_UNSUPPORTED;
}

/* The stream blocks, so that a plugin's launches on the default stream keep their turn. */
static tn_status open_stream(tn_error_setter set_error, bool allows_tf32, tn_stream **stream)
{
    tn_stream s = {set_error, allows_tf32};
    TN_CUDA(&s, cudaStreamCreate(&s.queue));
    *stream = malloc(sizeof s);
    if (!*stream) {
        cudaStreamDestroy(s.queue);
        set_error("out of memory");
        return TN_NO_MEMORY;
    }
    **stream = s;
    return TN_OK;
}

/* What fails while resources are given back has no one to be told. */
static void close_stream(tn_stream *s)
{
    tn_stop_cudnn(s);
    if (s->blas)
        cublasDestroy(s->blas);
    cudaStreamDestroy(s->queue);
    free(s);
}

tn_status tn_cuda_allocate(tn_stream *s, size_t size, void **memory)
{
    cudaError_t error = cudaMalloc(memory, size);
    if (error != cudaErrorMemoryAllocation)
        return tn_cuda_status(s, error, "cudaMalloc");
    s->set_error("the GPU is out of memory: it has no room for another %zu bytes", size);
    return TN_NO_MEMORY;
}

static void release(tn_stream *s, void *memory)
{
    cudaFree(memory);
}

static tn_status wait(tn_stream *s)
{
    TN_CUDA(s, cudaStreamSynchronize(s->queue));
    return TN_OK;
}

/* CUDA may read the host's bytes at any time until the stream has passed the copy. */
static tn_status upload(tn_stream *s, void *to, const void *from_host, size_t size)
{
    TN_CUDA(s, cudaMemcpyAsync(to, from_host, size, cudaMemcpyHostToDevice, s->queue));
    return wait(s);
}

tn_status tn_cuda_download(tn_stream *s, void *to_host, const void *from, size_t size)
{
    TN_CUDA(s, cudaMemcpyAsync(to_host, from, size, cudaMemcpyDeviceToHost, s->queue));
    return wait(s);
}

static tn_status launch(tn_stream *s, const tn_launch *l)
{
    int per_block = TN_BLOCK / (l->lanes ? l->lanes : 1);
    dim3 grid = {(unsigned)(l->space.count - 1) / per_block + 1, 1, 1}, block = {TN_BLOCK, 1, 1};
    void *arguments[] = {(void *)l};
    TN_CUDA(s, cudaLaunchKernel(tn_cuda_function(l->routine), grid, block, arguments, 0, s->queue));
    return TN_OK;
}

const tn_back_end tn_this_back_end = {
    .version = TN_BACK_END_VERSION,
    .find_gpu = find_gpu,
    .open = open_stream,
    .close = close_stream,
    .allocate = tn_cuda_allocate,
    .release = release,
    .upload = upload,
    .download = tn_cuda_download,
    .wait = wait,
    .launch = launch,
    .multiply = tn_cuda_multiply,
    .convolve = tn_cuda_convolve,
    .pool = tn_cuda_pool,
    .softmax = tn_cuda_softmax,
    .normalise = tn_cuda_batch_norm,
};
