/* One kernel on its own. */
#include "api/context.h"
#include "graph/ports.h"
#include "kernels/job.h"

static tn_status find(const tn_node *node, const char *device)
{
    TN_TRY(tn_check_node((tn_node *)node));
    return tn_kernels_find(node->graph->model->context->kernels, node, device, NULL,
                           &(const tn_kernel_entry *){NULL});
}

static tn_status list_devices(const tn_node *node, const char *const *preferred, int count,
                              const char **supported, int *supported_count)
{
    *supported_count = 0;
    for (int i = 0; i < count; i++) {
        tn_status status = find(node, preferred[i]);
        if (status == TN_OK)
            supported[(*supported_count)++] = preferred[i];
        else if (status != TN_NOT_FOUND || !node->op)
            TN_TRY_NODE(status, node);
    }
    return TN_OK;
}

tn_status tn_supported_devices(const tn_node *node, const char *const *preferred, int count,
                               const char **supported, int *supported_count)
{
    TN_GUARDED(list_devices(node, preferred, count, supported, supported_count));
}

bool tn_node_can_run(const tn_node *node)
{
    int count = 0;
    tn_supported_devices(node, (const char *[]){TN_CPU}, 1, &(const char *){NULL}, &count);
    return count > 0 || node->kind == TN_INPUT || node->kind == TN_CAPTURE ||
           tn_is(node, TN_CONTROL) || node->graph->is_deferred;
}

static tn_status create(tn_node *node, const char *device, tn_kernel **created)
{
    tn_runtime *runtime = tn_runtime_for(node->graph->model, 0);
    tn_kernel *kernel = TN_NEW(runtime->arena, tn_kernel);
    tn_status status =
        tn_kernel_init(kernel, runtime, node, tn_strdup(runtime->arena, device ? device : TN_CPU));
    if (status != TN_OK)
        tn_arena_free(runtime->arena);
    TN_TRY_NODE(status, node);
    kernel->results = TN_ARRAY(runtime->arena, const tn_tensor *, kernel->call.out_count);
    *created = kernel;
    return TN_OK;
}

tn_status tn_kernel_create(tn_node *node, const char *device, tn_kernel **kernel)
{
    TN_GUARDED(create(node, device, kernel));
}

void tn_kernel_free(tn_kernel *kernel)
{
    if (kernel)
        tn_arena_free(kernel->runtime->arena);
}

/* The caller's tensors lie on the host, and so do the results that it gets. */
static tn_status launch_on_accelerator(tn_kernel *kernel, const tn_tensor **inputs)
{
    tn_runtime *runtime = kernel->runtime;
    for (int i = 0; i < kernel->call.in_count; i++)
        TN_TRY(runtime->device->transfer(runtime, tn_kernel_input_memory(kernel, i), &inputs[i]));
    TN_TRY(tn_kernel_launch(kernel, inputs, NULL, kernel->results));
    for (int i = 0; i < kernel->call.out_count; i++)
        TN_TRY(runtime->device->transfer(runtime, TN_HOST_MEMORY, &kernel->results[i]));
    return runtime->device->wait(runtime);
}

static tn_status run(tn_kernel *kernel, const tn_tensor *const *inputs, const tn_tensor **results)
{
    tn_runtime *runtime = kernel->runtime;
    for (int i = 0; i < kernel->call.out_count; i++) {
        tn_release(kernel->results[i]);
        kernel->results[i] = NULL;
    }
    while (runtime->temporaries.count > 0)
        tn_release(TN_POP(runtime->temporaries));

    tn_arena *scratch = tn_arena_new(runtime->arena);
    int count = kernel->call.in_count;
    const tn_tensor **views =
        TN_ARRAY(scratch, const tn_tensor *, count + kernel->node->captures.count);
    for (int i = 0; i < count; i++)
        views[i] = inputs[i] ? tn_pool_borrow(runtime->pool, inputs[i]) : NULL;
    tn_status status = runtime->host ? launch_on_accelerator(kernel, views)
                                     : tn_kernel_launch(kernel, views, NULL, kernel->results);
    for (int i = 0; i < count; i++)
        tn_release(views[i]);
    tn_arena_free(scratch);

    TN_TRY_NODE(status, kernel->node);
    tn_copy((void *)results, (const void *)kernel->results,
            (size_t)kernel->node->outputs.count * sizeof(tn_tensor *));
    return TN_OK;
}

tn_status tn_kernel_run(tn_kernel *kernel, const tn_tensor *const *inputs,
                        const tn_tensor **results)
{
    TN_GUARDED(run(kernel, inputs, results));
}

int tn_kernel_kept_temporaries(const tn_kernel *kernel)
{
    return kernel->runtime->temporaries.count;
}
