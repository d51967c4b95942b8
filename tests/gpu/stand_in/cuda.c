/* The CUDA runtime. Work is done at once, but the host's side of a copy is in flight until the
 * stream is next waited for. */
#include "kernels/cuda/routines.h"
#include "stand_in.h"

typedef struct copy_in_flight {
    struct copy_in_flight *next;
    void *host;
    size_t size;
    bool is_upload;
    char bytes[];
} copy_in_flight;

static copy_in_flight *copies;

const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaErrorNoDevice ? "no CUDA-capable device is detected"
                                      : "the stand-in failed";
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = 1;
    return pretends("no-gpu")                                ? cudaErrorNoDevice
           : pretends("no-driver") || pretends("old-driver") ? cudaErrorInsufficientDriver
                                                             : cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    *driverVersion = pretends("no-driver") ? 0 : pretends("old-driver") ? 12040 : CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    *value = attr == cudaDevAttrComputeCapabilityMinor ? 0 : pretends("old-gpu") ? 7 : 9;
    return cudaSuccess;
}

/* Streams and events are allocations, so that the leak checker sees them. */
cudaError_t cudaStreamCreate(cudaStream_t *pStream)
{
    the_fake_gpu.capacity = pretends("little-memory") ? 1 << 16 : 0;
    *pStream = room(1, 1);
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    insist(!copies, "a copy is still in flight when its stream is destroyed");
    free(stream);
    return cudaSuccess;
}

static void land_copies(void)
{
    while (copies) {
        copy_in_flight *copy = copies;
        if (copy->is_upload)
            insist(memcmp(copy->host, copy->bytes, copy->size) == 0,
                   "the source of an upload changed before the stream was waited for");
        else
            memcpy(copy->host, copy->bytes, copy->size);
        copies = copy->next;
        free(copy);
    }
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    land_copies();
    return pretends("late-failure") ? cudaErrorIllegalAddress : cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    *event = room(1, 1);
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    free(event);
    return cudaSuccess;
}

bool is_timing;

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    is_timing = !is_timing;
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return cudaSuccess;
}

/* The times vary, so that each algorithm wins now and then. */
cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    static unsigned calls;
    *ms = 1 + (float)(calls++ * 3 % 7) / 20;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    *devPtr = fake_allocate(size);
    return *devPtr ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void *devPtr)
{
    fake_release(devPtr);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    insist(stream != NULL, "a copy is on the default stream");
    bool is_upload = kind == cudaMemcpyHostToDevice;
    insist(is_upload || kind == cudaMemcpyDeviceToHost, "a copy is neither to nor from the host");
    copy_in_flight *copy = room(1, sizeof *copy + count);
    *copy = (copy_in_flight){copies, is_upload ? (void *)src : dst, count, is_upload};
    copies = copy;
    memcpy(copy->bytes, is_upload ? src : fake_reach(src, count), count);
    if (is_upload)
        memcpy(fake_reach(dst, count), src, count);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    memset(fake_reach(devPtr, count), value, count);
    return cudaSuccess;
}

static const char functions[TN_ROUTINE_COUNT];

const void *tn_cuda_function(tn_routine routine)
{
    return &functions[routine];
}

/* It runs what the grid covers, so one that is too small leaves NaN behind. */
cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    tn_launch l = fake_translated(args[0]);
    if (gridDim.x == 0 || gridDim.x > INT32_MAX || gridDim.y * gridDim.z != 1 ||
        blockDim.x * blockDim.y * blockDim.z != TN_BLOCK)
        return cudaErrorInvalidConfiguration;
    insist(func == &functions[l.routine] && stream, "a launch has the wrong function or stream");
    for (int64_t i = (int64_t)gridDim.x * (TN_BLOCK / (l.lanes ? l.lanes : 1)) - 1; i >= 0; i--)
        if (i < l.space.count)
            fake_run(&l, (int32_t)i);
    return cudaSuccess;
}
