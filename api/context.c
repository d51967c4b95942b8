#include "api/context.h"

#include "base/file.h"
#include "infer/declarations.h"

#define SPELL(number) #number
#define DOTTED(major, minor, patch) SPELL(major) "." SPELL(minor) "." SPELL(patch)

const char *tn_version(void)
{
    return DOTTED(TN_VERSION_MAJOR, TN_VERSION_MINOR, TN_VERSION_PATCH);
}

static tn_status fill_context(tn_arena **arena, tn_context **created)
{
    *arena = tn_arena_new(NULL);
    tn_context *context = TN_NEW(*arena, tn_context);
    *context = (tn_context){*arena, tn_ops_new(*arena), tn_kernels_new(*arena)};
    context->passes = tn_pass_registry_new(*arena, context->ops);
    tn_context_limit_memory(context, 0);
    *created = context;
    return TN_OK;
}

static tn_status try_fill_context(tn_arena **arena, tn_context **context)
{
    TN_GUARDED(fill_context(arena, context));
}

tn_status tn_context_create(tn_context **context)
{
    tn_arena *arena = NULL;
    *context = NULL;
    tn_status status = try_fill_context(&arena, context);
    if (status != TN_OK)
        tn_arena_free(arena);
    return status;
}

void tn_context_free(tn_context *context)
{
    if (context)
        tn_arena_free(context->arena);
}

void tn_context_limit_memory(tn_context *context, size_t bytes)
{
    tn_arena_limit(context->arena, bytes ? bytes : tn_machine_memory() / 10 * 9);
}

void tn_context_limit_steps(tn_context *context, int64_t steps)
{
    context->most_steps = steps;
}

void tn_context_interrupt(tn_context *context)
{
    tn_arena_interrupt(context->arena);
}

tn_status tn_register_op(tn_context *context, tn_format_id format, const tn_op_spec *spec)
{
    TN_GUARDED(tn_ops_add(context->ops, format, spec));
}

const tn_op_spec *tn_op_at(const tn_context *context, tn_format_id format, int index)
{
    bool exists = format < TN_FORMAT_COUNT && index >= 0 && index < context->ops->all[format].count;
    return exists ? context->ops->all[format].at[index]->spec : NULL;
}

tn_status tn_register_device(tn_context *context, const tn_device_spec *spec)
{
    tn_device device = tn_cpu_device;
    device.spec = *spec;
    TN_GUARDED(tn_kernels_add_device(context->kernels, &device));
}

const char *tn_device_at(const tn_context *context, int index)
{
    bool exists = index >= 0 && index < context->kernels->devices.count;
    return exists ? context->kernels->devices.at[index]->spec.name : NULL;
}

tn_status tn_register_kernel(tn_context *context, const tn_kernel_spec *spec)
{
    TN_GUARDED(tn_kernels_add(context->kernels, spec));
}

tn_status tn_spare_inputs(const tn_context *context, const char *path)
{
    if (tn_is_mapped(context->arena, path))
        return tn_fail(TN_INVALID,
                       "%s: it is an input, and would be lost; name another file for the output",
                       path);
    return TN_OK;
}

tn_runtime *tn_runtime_for(tn_model *model, int threads)
{
    tn_runtime *runtime = tn_runtime_new(model->arena, model->context->kernels, threads);
    runtime->most_steps = model->context->most_steps;
    return runtime;
}

static tn_status infer_anew(tn_runtime *runtime, tn_model *model, tn_inference **inference)
{
    *inference = tn_inference_new(runtime->arena, model, tn_evaluator_on(runtime));
    return tn_infer_graph(*inference, model->graph);
}

/* A graph that contradicts its file's names or records is valid all the same. */
tn_runtime *tn_runtime_with(tn_model *model, const tn_run_options *options)
{
    tn_runtime *runtime = tn_runtime_for(model, options->threads);
    runtime->seed = options->seed;
    runtime->max_iterations = options->max_iterations;
    runtime->allows_tf32 = options->allows_tf32;
    tn_threads_delegate(runtime->threads, options->scheduler);
    runtime->preferred_label =
        options->kernel_label ? tn_strdup(runtime->arena, options->kernel_label) : NULL;
    return runtime;
}

tn_status tn_infer_with(tn_runtime *runtime, tn_model *model, tn_inference **inference)
{
    tn_status status = infer_anew(runtime, model, inference);
    bool is_at_odds =
        status == TN_INFERSHAPE_FAILED || (status == TN_OK && tn_names_force_zero(*inference));
    return is_at_odds && tn_model_distrust(model) ? infer_anew(runtime, model, inference) : status;
}
