#include "kernels/gpu/device.h"

#include "kernels/gpu/gpu.h"

const tn_gpu_kernel *const tn_gpu_kernel_tables[] = {
    tn_gpu_elementwise_kernels,
    tn_gpu_movement_kernels,
    tn_gpu_indexing_kernels,
    tn_gpu_reduce_kernels,
    tn_gpu_matmul_kernels,
    tn_gpu_conv_pool_kernels,
    tn_gpu_normalisation_kernels,
    tn_gpu_resize_stft_kernels,
    tn_gpu_quantise_kernels,
    tn_gpu_min_max_kernels,
    NULL,
};

static const tn_gpu_kernel *row_for(tn_kind kind)
{
    for (const tn_gpu_kernel *const *table = tn_gpu_kernel_tables;; table++)
        for (const tn_gpu_kernel *row = *table; row->kind; row++)
            if (row->kind == kind)
                return row;
}

static tn_status check_dtype(const tn_gpu_kernel *row, tn_dtype dtype)
{
    return tn_dtype_in(dtype, row->dtypes) ? TN_OK : tn_refuse_dtype(dtype);
}

static tn_status create(tn_kernel *kernel)
{
    const tn_gpu_kernel *row = row_for(kernel->entry->spec->kind);
    const tn_node *node = kernel->node;
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) && tn_kernel_input_memory(kernel, i) == TN_DEVICE_MEMORY)
            TN_TRY(check_dtype(row, tn_kernel_input_dtype(kernel, i)));
    if (node->outputs.count > 0 && tn_kernel_output_dtype(kernel, 0))
        TN_TRY(check_dtype(row, tn_kernel_output_dtype(kernel, 0)));
    tn_gpu_state *state = TN_NEW(kernel->runtime->arena, tn_gpu_state);
    state->run = row->run ? row->run : tn_cpu_kernel_for(row->kind)->run;
    kernel->device_state = state;
    return TN_OK;
}

static tn_status run(tn_job *job)
{
    /* A shape function does not see the elements of an operand in the GPU's memory. */
    if (!job->call->complete || !tn_shape_is_concrete(tn_result_shape(job, 0)))
        return tn_gpu_decline("sizes that depend on its elements");
    tn_gpu_int(job, tn_result_count(job, 0));
    for (int i = 0; i < job->in_count; i++)
        tn_gpu_int(job, job->in[i] ? job->in[i]->count : 0);
    TN_TRY(tn_job_status(job));

    tn_status status = tn_gpu_state_of(job)->run(job);
    if (tn_job_status(job) != TN_OK) /* What it meant to keep on the GPU may not be there. */
        job->kernel->plan = NULL;
    return status;
}

tn_status tn_add_gpu(tn_kernels *kernels, const tn_back_end *back_end)
{
    tn_device device = {
        .spec = {TN_GPU},
        .copy = tn_gpu_walk_copy,
        .multiply = tn_gpu_multiply,
        .open = tn_gpu_open,
        .transfer = tn_gpu_transfer,
        .convert = tn_gpu_convert,
        .wait = tn_gpu_wait,
        .check_faults = tn_gpu_check_faults,
        .back_end = back_end,
    };
    TN_TRY(tn_kernels_add_device(kernels, &device));
    for (const tn_gpu_kernel *const *table = tn_gpu_kernel_tables; *table; table++)
        for (const tn_gpu_kernel *row = *table; row->kind; row++)
            TN_TRY(tn_kernels_add(kernels, &(tn_kernel_spec){row->kind, run, .device = TN_GPU,
                                                             .host_memory = row->host_memory,
                                                             .create = create}));
    return TN_OK;
}
