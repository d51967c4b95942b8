/* A kernel made for a node: its signature, and the way from input tensors to a job. */
#include "graph/ports.h"
#include "infer/infer.h"
#include "kernels/resource.h"

tn_runtime *tn_runtime_new(tn_arena *parent, const tn_kernels *kernels, int threads)
{
    tn_arena *arena = tn_arena_new(parent);
    tn_runtime runtime = {arena, kernels, tn_pool_new(arena), tn_threads_new(arena, threads),
                          .device = &tn_cpu_device};
    return TN_DUP(arena, tn_runtime, &runtime, 1);
}

tn_status tn_spend_steps(tn_runtime *runtime, double steps)
{
    runtime = runtime->host ? runtime->host : runtime;
    tn_arena_poll(runtime->arena);
    int64_t most = runtime->most_steps > 0 ? runtime->most_steps : (int64_t)1 << 46;
    runtime->steps += steps;
    if (runtime->steps <= (double)most)
        return TN_OK;
    return tn_fail(
        TN_UNSUPPORTED,
        "the run would pass the limit of %" PRId64 " steps, which the option max-steps sets", most);
}

static tn_status choose(tn_kernel *kernel, tn_runtime *runtime, tn_node *node, const char *device)
{
    const tn_device *row = tn_kernels_device(runtime->kernels, device);
    *kernel = (tn_kernel){NULL, node, runtime, row ? row->spec : (tn_device_spec){device}};
    TN_TRY(tn_check_node(node));
    TN_TRY(
        tn_kernels_find(runtime->kernels, node, device, runtime->preferred_label, &kernel->entry));
    return kernel->entry->spec->create ? kernel->entry->spec->create(kernel) : TN_OK;
}

/* It stays open as long as `host` lives. */
static tn_status open_accelerator(tn_runtime *host, const tn_device *device, tn_runtime **runtime)
{
    if (!host->accelerator) {
        tn_runtime *own = TN_NEW(host->arena, tn_runtime);
        *own = (tn_runtime){host->arena, host->kernels, .threads = host->threads, .device = device,
                            .host = host};
        TN_TRY(device->open(own));
        host->accelerator = own;
    }
    *runtime = host->accelerator;
    return TN_OK;
}

tn_status tn_kernel_init(tn_kernel *kernel, tn_runtime *runtime, tn_node *node, const char *device)
{
    TN_TRY(choose(kernel, runtime, node, device));
    const tn_device *row = tn_kernels_device(runtime->kernels, device);
    if (row && row->open)
        TN_TRY(open_accelerator(runtime, row, &kernel->runtime));
    int count = node->inputs.count + node->captures.count;
    kernel->call = tn_call_new(runtime->arena, node);
    kernel->call.arena = tn_arena_within(runtime->arena);
    kernel->operands = TN_ARRAY(runtime->arena, tn_desc, count);
    kernel->sources = TN_ARRAY(runtime->arena, const tn_tensor *, count);
    kernel->values = TN_ARRAY(runtime->arena, const tn_tensor *, count);
    return TN_OK;
}

static bool is_still_resolved(const tn_kernel *kernel, const tn_tensor *const *inputs)
{
    if (!kernel->resolved || kernel->call.reads_elements)
        return false;
    for (int i = 0; i < kernel->call.in_count; i++) {
        const tn_desc *last = &kernel->operands[i];
        if (inputs[i] &&
            (inputs[i]->dtype != last->dtype || !tn_shape_equal(inputs[i]->shape, last->shape) ||
             tn_lasting_source(inputs[i]) != kernel->sources[i]))
            return false;
    }
    return true;
}

static tn_status resolve(tn_kernel *kernel, const tn_tensor *const *inputs)
{
    tn_call *call = &kernel->call;
    tn_arena_clear(call->arena);
    kernel->plan = NULL;
    kernel->resolved = kernel->has_run = false;
    for (int i = 0; i < call->in_count + kernel->node->captures.count; i++) {
        const tn_tensor *input = inputs[i];
        if (input)
            kernel->operands[i] =
                (tn_desc){input->dtype, .shape = tn_shape_copy(call->arena, input->shape),
                          .constant = tn_is_on_device(input) ? NULL : input};
        else if (tn_input(kernel->node, i))
            return tn_fail(TN_INVALID, "input %d is missing", i);
        kernel->sources[i] = tn_lasting_source(input);
        call->in[i] = input ? &kernel->operands[i] : NULL;
    }
    TN_TRY(tn_resolve_call(call));
    kernel->steps = tn_cost_of(call);
    kernel->resolved = true;
    return TN_OK;
}

static bool is_ref(const tn_tensor *tensor)
{
    const tn_resource *resource = tn_resource_of(tensor);
    return resource && resource->role == TN_RESOURCE_REF;
}

tn_status tn_follow_refs(const tn_node *node, const tn_tensor *const *inputs,
                         const tn_tensor **values, bool *followed)
{
    for (int i = 0; i < node->inputs.count + node->captures.count; i++) {
        values[i] = inputs[i];
        if (i >= node->inputs.count || !is_ref(inputs[i]) ||
            tn_port_at(node, &node->op->inputs, i).arg->is_ref)
            continue;
        TN_TRY(tn_variable_value(tn_variable_of(inputs[i]), &values[i]));
        *followed = true;
    }
    return TN_OK;
}

tn_status tn_kernel_launch(tn_kernel *kernel, const tn_tensor *const *inputs, const bool *last_use,
                           const tn_tensor **results)
{
    bool followed = false;
    if (kernel->runtime->variables.count > 0)
        TN_TRY(tn_follow_refs(kernel->node, inputs, kernel->values, &followed));
    if (followed) {
        inputs = kernel->values;
        last_use = NULL;
    }
    if (!is_still_resolved(kernel, inputs))
        TN_TRY(resolve(kernel, inputs));
    tn_call *call = &kernel->call;
    return tn_job_run(
        &(tn_job){kernel, call, call->params, call->in_count, inputs, results, last_use});
}

/* Weights that were only reshaped stay where they are. A small operand may be a temporary. */
static const tn_tensor *keep(tn_arena *arena, const tn_tensor *made)
{
    enum { FEWEST_WEIGHTS = 4096 };
    bool is_view = made->lasting && made->count >= FEWEST_WEIGHTS && made->dtype != TN_STRING;
    return is_view ? tn_tensor_reshaped(arena, made, made->shape) : tn_tensor_copy(arena, made);
}

tn_status tn_evaluate_call(void *runtime, tn_call *call, tn_arena *arena, const tn_tensor **results)
{
    TN_TRY(tn_check_foldable(call));
    tn_runtime own = *(tn_runtime *)runtime; /* What the kernel keeps goes with this arena. */
    own.steps = 0;
    own.arena = tn_arena_new(own.arena);
    own.temporaries = (tn_tensors){0};
    own.is_occasional = own.is_reproducible = true;
    int count = call->in_count + call->node->captures.count;
    const tn_tensor **inputs = TN_ARRAY(own.arena, const tn_tensor *, count);
    for (int i = 0; i < count; i++)
        inputs[i] = call->in[i] ? call->in[i]->constant : NULL;

    tn_kernel kernel;
    tn_status status = choose(&kernel, &own, call->node, TN_CPU);
    kernel.steps = tn_cost_of(call);
    if (status == TN_OK)
        status =
            tn_job_run(&(tn_job){&kernel, call, call->params, call->in_count, inputs, results});
    for (int i = 0; status == TN_OK && i < call->out_count; i++) {
        const tn_tensor *made = results[i];
        results[i] = made && !tn_dtype_in(made->dtype, TN_HANDLES) ? keep(arena, made) : NULL;
        tn_release(made);
    }
    tn_arena_free(own.arena);
    return status;
}

const tn_node *tn_kernel_node(const tn_kernel *kernel)
{
    return kernel->node;
}

void *tn_kernel_state(tn_kernel *kernel, size_t size)
{
    if (!kernel->state)
        kernel->state = tn_alloc(kernel->runtime->arena, 1, size);
    return kernel->state;
}

static tn_dtype dtype_at(const tn_kernel *kernel, const tn_args *args, int index,
                         const tn_value *value)
{
    tn_dtype stated = tn_port_dtype(kernel->node, tn_port_at(kernel->node, args, index), NULL);
    return !value ? TN_UNTYPED : stated ? stated : value->desc.dtype;
}

tn_dtype tn_kernel_input_dtype(const tn_kernel *kernel, int index)
{
    return dtype_at(kernel, &kernel->node->op->inputs, (int)tn_max(index, 0),
                    tn_input(kernel->node, index));
}

tn_dtype tn_kernel_output_dtype(const tn_kernel *kernel, int index)
{
    return dtype_at(kernel, &kernel->node->op->outputs, (int)tn_max(index, 0),
                    tn_output(kernel->node, index));
}

static tn_memory memory_at(const tn_kernel *kernel, const tn_args *args, int index)
{
    const tn_arg *arg = tn_port_at(kernel->node, args, index).arg;
    bool has_own_memory = !tn_streq(kernel->device.name, TN_CPU);
    for (int i = 0; arg && has_own_memory && i < kernel->entry->host_arguments.count; i++)
        if (tn_streq(kernel->entry->host_arguments.at[i], arg->name))
            return TN_HOST_MEMORY;
    return TN_DEVICE_MEMORY;
}

tn_memory tn_kernel_input_memory(const tn_kernel *kernel, int index)
{
    return memory_at(kernel, &kernel->node->op->inputs, index);
}

tn_memory tn_kernel_output_memory(const tn_kernel *kernel, int index)
{
    return memory_at(kernel, &kernel->node->op->outputs, index);
}

tn_status tn_kernel_match_signature(const tn_kernel *kernel, const tn_dtype *inputs,
                                    int input_count, const tn_dtype *outputs, int output_count)
{
    const tn_node *node = kernel->node;
    if (input_count != node->inputs.count || output_count != node->outputs.count)
        return tn_fail(TN_INVALID, "signature mismatch: the kernel has %d inputs and %d outputs",
                       input_count, output_count);
    for (int i = 0; i < input_count + output_count; i++) {
        bool is_input = i < input_count;
        int index = is_input ? i : i - input_count;
        tn_dtype has =
            is_input ? tn_kernel_input_dtype(kernel, index) : tn_kernel_output_dtype(kernel, index);
        tn_dtype wanted = is_input ? inputs[index] : outputs[index];
        if (has != wanted && !(is_input && tn_without_ref(has) == wanted))
            return tn_fail(TN_INVALID, "signature mismatch: %s %d is %s, and the kernel needs %s%s",
                           is_input ? "input" : "output", index, tn_dtype_label(has),
                           wanted & TN_REF ? "a ref to " : "", tn_dtype_label(wanted));
    }
    return TN_OK;
}
