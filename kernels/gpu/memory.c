#include "kernels/gpu/memory.h"

#include "kernels/gpu/back_end.h"

static void close_gpu(void *resource)
{
    tn_gpu *gpu = resource;
    for (int i = 0; i < gpu->buffers.count; i++)
        gpu->back_end->release(gpu->stream, gpu->buffers.at[i]);
    gpu->back_end->close(gpu->stream);
}

static void *allocate(void *device, size_t size)
{
    tn_gpu *gpu = device;
    TN_PUSH(gpu->runtime.arena, gpu->buffers, NULL);
    tn_status status = gpu->back_end->allocate(gpu->stream, size, &TN_LAST(gpu->buffers));
    if (status != TN_OK) {
        gpu->buffers.count--;
        tn_unwind(status);
    }
    return TN_LAST(gpu->buffers);
}

tn_status tn_open_gpu(tn_runtime *host, tn_runtime **runtime)
{
    if (!host->gpu) {
        tn_gpu *gpu = TN_NEW(host->arena, tn_gpu);
        gpu->back_end = host->kernels->back_end;
        gpu->runtime = (tn_runtime){
            host->arena,   host->kernels, tn_pool_on_device(host->arena, allocate, gpu),
            host->threads, .gpu = gpu,    .host = host};
        TN_TRY(gpu->back_end->open(tn_set_error, host->allows_tf32, &gpu->stream));
        tn_arena_defer(host->arena, close_gpu, gpu);
        host->gpu = gpu;
    }
    *runtime = &host->gpu->runtime;
    return TN_OK;
}

static tn_status check_fault(tn_gpu *gpu)
{
    if (!gpu->may_have_fault)
        return TN_OK;
    gpu->may_have_fault = false;
    uint64_t culprit;
    TN_TRY(gpu->back_end->download(gpu->stream, &culprit, gpu->fault, sizeof culprit));
    if (!culprit)
        return TN_OK;
    TN_TRY(gpu->back_end->upload(gpu->stream, gpu->fault, &(uint64_t){0}, sizeof culprit));
    const tn_node *node = gpu->suspects.at[culprit - 1];
    bool is_ranged = node->kind == TN_RANGED_QUANTISE || node->kind == TN_REQUANTISE;
    return tn_fail(TN_INVALID, "on the GPU, the node '%s' (%s) met %s", tn_node_label(node),
                   node->op_name,
                   tn_is(node, TN_BINARY) ? "an integer division by zero"
                   : is_ranged            ? "a range whose ends are not valid"
                                          : "an index out of range");
}

tn_status tn_wait_for_gpu(tn_gpu *gpu)
{
    return gpu->may_have_fault ? check_fault(gpu) : gpu->back_end->wait(gpu->stream);
}

static tn_status download(tn_gpu *gpu, const tn_tensor *tensor, tn_tensor **copy)
{
    *copy = tn_pool_tensor(gpu->runtime.host->pool, tensor->dtype, tensor->shape);
    gpu->runtime.host->placement.downloads++;
    if (tensor->count > 0)
        TN_TRY(gpu->back_end->download(gpu->stream, (*copy)->data, tn_tensor_data(tensor),
                                       (size_t)tn_tensor_bytes(tensor)));
    return check_fault(gpu);
}

static tn_status upload(tn_gpu *gpu, const tn_tensor *tensor, tn_tensor **copy)
{
    if (!tn_dtype_in(tensor->dtype, TN_NUMBERS))
        return tn_fail(TN_UNSUPPORTED, "the GPU holds no %s", tn_dtype_label(tensor->dtype));
    *copy = tn_pool_tensor(gpu->runtime.pool, tensor->dtype, tensor->shape);
    gpu->runtime.host->placement.uploads++;
    if (tensor->count == 0)
        return TN_OK;

    /* A constant that is not in one piece need not be kept so on the host. */
    tn_tensor *spelled_out = NULL;
    if (!tn_tensor_in_place(tensor)) {
        spelled_out = tn_pool_tensor(gpu->runtime.host->pool, tensor->dtype, tensor->shape);
        tn_tensor_read(tensor, 0, tensor->count, spelled_out->data);
    }
    tn_status status = gpu->back_end->upload(gpu->stream, (*copy)->data,
                                             tn_tensor_in_place(spelled_out ? spelled_out : tensor),
                                             (size_t)tn_tensor_bytes(tensor));
    tn_release(spelled_out);
    return status;
}

static tn_status upload_once(tn_gpu *gpu, const tn_tensor *tensor, tn_tensor **view)
{
    const tn_tensor *source = tn_lasting_source(tensor);
    tn_tensor *copy = tn_map_get_bytes(&gpu->constants, &source, sizeof source);
    if (!copy) {
        tn_arena *arena = gpu->runtime.arena;
        TN_TRY(upload(gpu, source, &copy));
        copy->lasting = true;
        *tn_map_slot_bytes(arena, &gpu->constants, TN_DUP(arena, tn_tensor *, &source, 1),
                           sizeof source) = copy;
    }
    *view = tn_pool_view(gpu->runtime.pool, copy, tensor->shape);
    return TN_OK;
}

bool tn_lies_in(const tn_tensor *tensor, tn_memory memory)
{
    return !tensor || tn_is_on_device(tensor) == (memory == TN_DEVICE_MEMORY);
}

tn_status tn_transfer(tn_gpu *gpu, tn_memory memory, const tn_tensor **tensor)
{
    if (tn_lies_in(*tensor, memory))
        return TN_OK;
    tn_tensor *copy = NULL;
    tn_status status = memory == TN_HOST_MEMORY ? download(gpu, *tensor, &copy)
                       : (*tensor)->lasting     ? upload_once(gpu, *tensor, &copy)
                                                : upload(gpu, *tensor, &copy);
    tn_release(status == TN_OK ? *tensor : copy);
    *tensor = status == TN_OK ? copy : *tensor;
    return status;
}

tn_pool *tn_gpu_result_pool(const tn_job *job, int index)
{
    const tn_runtime *runtime = job->kernel->runtime;
    bool is_on_host = job->kernel->entry->host_arguments.count > 0 &&
                      tn_kernel_output_memory(job->kernel, index) == TN_HOST_MEMORY;
    return is_on_host ? runtime->host->pool : runtime->pool;
}

tn_dtype tn_plain_dtype(tn_dtype dtype)
{
    static const tn_dtype integers[TN_DTYPE_COUNT] = {[TN_QINT8] = TN_INT8,
                                                      [TN_QUINT8] = TN_UINT8,
                                                      [TN_QINT16] = TN_INT16,
                                                      [TN_QUINT16] = TN_UINT16,
                                                      [TN_QINT32] = TN_INT32};
    return integers[dtype] ? integers[dtype] : dtype;
}

static tn_status convert(tn_gpu *gpu, const tn_tensor *from, tn_tensor *to)
{
    if (!tn_is_on_device(from) || from->count == 0) {
        tn_convert(to->dtype, to->data, from->dtype, tn_tensor_data(from), from->count);
        return TN_OK;
    }
    tn_dtype given = tn_plain_dtype(from->dtype), dtype = tn_plain_dtype(to->dtype);
    if (!tn_dtype_in(given, TN_REALS) || !tn_dtype_in(dtype, TN_REALS) ||
        from->count > TN_GPU_LARGEST)
        return tn_fail(TN_UNSUPPORTED, "the GPU does not convert this tensor");
    tn_launch launch = {TN_DO_convert,  .space = {1, (int32_t)from->count},
                        .y = to->data,  .x = {tn_tensor_data(from)},
                        .dtype = dtype, .given = given};
    return gpu->back_end->launch(gpu->stream, &launch);
}

static tn_tensor *room_beside(const tn_gpu *gpu, const tn_tensor *tensor, tn_dtype dtype)
{
    return tn_pool_tensor(tn_is_on_device(tensor) ? gpu->runtime.pool : gpu->runtime.host->pool,
                          dtype, tensor->shape);
}

const void *tn_gpu_temporary_as(tn_job *job, const tn_tensor *tensor, tn_dtype dtype)
{
    tn_runtime *runtime = job->kernel->runtime;
    tn_tensor *converted = room_beside(runtime->gpu, tensor, dtype);
    TN_PUSH(runtime->arena, runtime->temporaries, converted);
    tn_status status = convert(runtime->gpu, tensor, converted);
    if (status != TN_OK)
        tn_unwind(status);
    return converted->data;
}

tn_status tn_gpu_convert_result(tn_job *job, int index)
{
    tn_gpu *gpu = job->kernel->runtime->gpu;
    const tn_tensor *made = job->out[index];
    tn_tensor *result = room_beside(gpu, made, tn_result_dtype(job, index));
    job->out[index] = result;
    tn_status status = convert(gpu, made, result);
    tn_release(made);
    return status;
}
