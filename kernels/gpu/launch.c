/* From walks to launches. */
#include "kernels/gpu/gpu.h"

tn_status tn_gpu_decline(const char *what)
{
    return tn_fail(TN_UNSUPPORTED, "the GPU's kernel does not take %s", what);
}

static bool fits(int64_t number)
{
    return number <= TN_GPU_LARGEST && number >= -TN_GPU_LARGEST;
}

int32_t tn_gpu_int(tn_job *job, int64_t number)
{
    if (fits(number))
        return (int32_t)number;
    tn_job_fail(job, tn_gpu_decline("sizes above 2^30"));
    return 1;
}

static const tn_space too_large = {-1};

tn_space tn_space_as_is(const tn_walk *walk)
{
    if (walk->rank > TN_GPU_RANK)
        return too_large;
    tn_space space = {(int32_t)tn_max(walk->rank, 1), 1, {tn_divisor_of(1)}};
    for (int i = 0; i < walk->rank; i++) {
        const tn_walk_axis *axis = &walk->axes[i];
        if (!fits(axis->size) || !fits(space.count * axis->size))
            return too_large;
        space.axes[i] = tn_divisor_of((int32_t)axis->size);
        space.count *= (int32_t)axis->size;
        for (int k = 0; k < TN_GPU_ARRAYS; k++) {
            if (!fits(axis->strides[k]))
                return too_large;
            space.strides[i][k] = (int32_t)axis->strides[k];
        }
    }
    return space;
}

tn_space tn_space_of(tn_walk *walk)
{
    return tn_walk_merge(walk) > 0 ? tn_space_as_is(walk) : tn_flat_space(0);
}

tn_space tn_space_of_fibres(tn_fibres f, tn_fibres strides)
{
    tn_walk walk = {3,
                    {{f.outer, {0, strides.outer}},
                     {f.length, {0, strides.length, 1}},
                     {f.inner, {0, strides.inner}}}};
    return tn_space_of(&walk);
}

tn_space tn_flat_space(int64_t count)
{
    return fits(count) ? (tn_space){1, (int32_t)count, .strides = {{1, 1, 1, 1}}} : too_large;
}

void tn_queue(tn_job *job, const tn_launch *launch)
{
    if (launch->space.rank < 0 || launch->inner.rank < 0)
        tn_job_fail(job, tn_gpu_decline("so many axes, or sizes above 2^30"));
    else if (launch->space.count > 0)
        tn_job_fail(job, TN_GPU_CALL(job, launch, launch));
}

void tn_queue_checked(tn_job *job, tn_launch *launch)
{
    tn_gpu *gpu = tn_gpu_of(job);
    tn_gpu_state *state = tn_gpu_state_of(job);
    if (!gpu->fault && tn_job_status(job) == TN_OK) {
        uint64_t *fault = tn_pool_tensor(gpu->runtime->pool, TN_UINT64, tn_scalar_shape())->data;
        tn_gpu_fill(job, fault, sizeof *fault, 1, 0);
        gpu->fault = tn_job_status(job) == TN_OK ? fault : NULL;
    }
    if (tn_job_status(job) != TN_OK)
        return;
    if (!state->culprit) {
        TN_PUSH(gpu->runtime->arena, gpu->suspects, job->kernel->node);
        state->culprit = (uint64_t)gpu->suspects.count;
    }
    launch->fault = gpu->fault;
    launch->culprit = state->culprit;
    gpu->may_have_fault = true;
    tn_queue(job, launch);
}

/* Both the host and the GPU are little-endian. */
uint64_t tn_bits_of(const tn_tensor *tensor, int64_t index)
{
    uint64_t bits = 0;
    tn_tensor_read(tensor, index, 1, &bits);
    return bits;
}

void tn_gpu_fill(tn_job *job, void *y, size_t size, int64_t count, uint64_t bits)
{
    tn_queue(job, &(tn_launch){TN_DO_copy, .space = tn_flat_space(count), .y = y,
                               .size = (int32_t)size, .bits = {bits}});
}

void tn_gpu_copy_all(tn_job *job, void *to, const void *from, size_t size, int64_t count)
{
    tn_gpu_walk_copy(job, &(tn_walk){1, {{count, {1, 1}}}}, size, to, from);
}

void tn_gpu_walk_copy(tn_job *job, tn_walk *walk, size_t size, void *to, const void *from)
{
    tn_queue(job, &(tn_launch){TN_DO_copy, .space = tn_space_of(walk), .y = to, .x = {from},
                               .size = (int32_t)size});
}

const void *tn_gpu_temporary_upload(tn_job *job, const void *elements, tn_dtype dtype,
                                    int64_t count)
{
    void *copy = tn_temporary(job, dtype, count);
    tn_job_fail(job,
                TN_GPU_CALL(job, upload, copy, elements, (size_t)count * tn_dtype_size(dtype)));
    return copy;
}

void *tn_gpu_derive(tn_job *job, tn_dtype dtype, int64_t count)
{
    tn_gpu_state *state = tn_gpu_state_of(job);
    tn_release(state->derived);
    state->derived = state->basis = NULL;
    state->derived = tn_pool_tensor(job->kernel->runtime->pool, dtype, TN_SHAPE_OF(count));
    return state->derived->data;
}
