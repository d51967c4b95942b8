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
    TN_PUSH(gpu->runtime->arena, gpu->buffers, NULL);
    if (gpu->back_end->allocate(gpu->stream, size, &TN_LAST(gpu->buffers)) != TN_OK) {
        gpu->buffers.count--;
        tn_out_of_memory();
    }
    return TN_LAST(gpu->buffers);
}

tn_status tn_gpu_open(tn_runtime *runtime)
{
    tn_gpu *gpu = TN_NEW(runtime->arena, tn_gpu);
    *gpu = (tn_gpu){runtime->device->back_end, .runtime = runtime};
    runtime->device_state = gpu;
    runtime->pool = tn_pool_on_device(runtime->arena, allocate, gpu);
    TN_TRY(gpu->back_end->open(tn_set_error, runtime->host->allows_tf32, &gpu->stream));
    tn_arena_defer(runtime->arena, close_gpu, gpu);
    return TN_OK;
}

tn_status tn_gpu_check_faults(tn_runtime *runtime)
{
    tn_gpu *gpu = runtime->device_state;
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

tn_status tn_gpu_wait(tn_runtime *runtime)
{
    tn_gpu *gpu = runtime->device_state;
    return gpu->may_have_fault ? tn_gpu_check_faults(runtime) : gpu->back_end->wait(gpu->stream);
}

static tn_status download(tn_gpu *gpu, const tn_tensor *tensor, tn_tensor **copy)
{
    *copy = tn_pool_tensor(gpu->runtime->host->pool, tensor->dtype, tensor->shape);
    gpu->runtime->host->placement.downloads++;
    if (tensor->count > 0)
        TN_TRY(gpu->back_end->download(gpu->stream, (*copy)->data, tn_tensor_data(tensor),
                                       (size_t)tn_tensor_bytes(tensor)));
    return tn_gpu_check_faults(gpu->runtime);
}

static tn_status upload(tn_gpu *gpu, const tn_tensor *tensor, tn_tensor **copy)
{
    if (!tn_dtype_in(tensor->dtype, TN_NUMBERS))
        return tn_fail(TN_UNSUPPORTED, "the GPU holds no %s", tn_dtype_label(tensor->dtype));
    *copy = tn_pool_tensor(gpu->runtime->pool, tensor->dtype, tensor->shape);
    gpu->runtime->host->placement.uploads++;
    if (tensor->count == 0)
        return TN_OK;

    /* A constant that is not in one piece need not be kept so on the host. */
    tn_tensor *spelled_out = NULL;
    if (!tn_tensor_in_place(tensor)) {
        spelled_out = tn_pool_tensor(gpu->runtime->host->pool, tensor->dtype, tensor->shape);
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
        tn_arena *arena = gpu->runtime->arena;
        TN_TRY(upload(gpu, source, &copy));
        copy->lasting = true;
        *tn_map_slot_bytes(arena, &gpu->constants, TN_DUP(arena, tn_tensor *, &source, 1),
                           sizeof source) = copy;
    }
    *view = tn_pool_view(gpu->runtime->pool, copy, tensor->shape);
    return TN_OK;
}

tn_status tn_gpu_transfer(tn_runtime *runtime, tn_memory memory, const tn_tensor **tensor)
{
    tn_gpu *gpu = runtime->device_state;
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

tn_dtype tn_plain_dtype(tn_dtype dtype)
{
    static const tn_dtype integers[TN_DTYPE_COUNT] = {[TN_QINT8] = TN_INT8,
                                                      [TN_QUINT8] = TN_UINT8,
                                                      [TN_QINT16] = TN_INT16,
                                                      [TN_QUINT16] = TN_UINT16,
                                                      [TN_QINT32] = TN_INT32};
    return integers[dtype] ? integers[dtype] : dtype;
}

tn_status tn_gpu_convert(tn_runtime *runtime, const tn_tensor *from, tn_tensor *to)
{
    tn_gpu *gpu = runtime->device_state;
    if (from->count == 0)
        return TN_OK;
    tn_dtype given = tn_plain_dtype(from->dtype), dtype = tn_plain_dtype(to->dtype);
    if (!tn_dtype_in(given, TN_REALS) || !tn_dtype_in(dtype, TN_REALS) ||
        from->count > TN_GPU_LARGEST)
        return tn_fail(TN_UNSUPPORTED, "the GPU does not convert this tensor");
    tn_launch launch = {TN_DO_convert,  .space = {1, (int32_t)from->count},
                        .y = to->data,  .x = {tn_tensor_data(from)},
                        .dtype = dtype, .given = given};
    return gpu->back_end->launch(gpu->stream, &launch);
}
