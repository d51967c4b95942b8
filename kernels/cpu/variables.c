/* Variables. They belong to the runtime, so they last from one run to the next. A value is never
 * changed where it lies: whoever has read it keeps what they read. */
#include "graph/params/state.h"
#include "infer/shape_rules.h"
#include "kernels/cpu/cpu.h"
#include "kernels/resource.h"

static tn_status create_variable(tn_job *job, const tn_tensor **handle)
{
    const tn_variable_params *p = job->params;
    tn_runtime *runtime = job->kernel->runtime;
    if (p->shape.rank > TN_MAX_RANK)
        return tn_fail(TN_INVALID, "the variable's rank is over the limit of %d", TN_MAX_RANK);
    *handle = tn_handle_new(runtime->pool, TN_RESOURCE, tn_scalar_shape(), TN_RESOURCE_VARIABLE);
    tn_resource *variable = tn_resource_of(*handle);
    tn_resource_declare(variable, p->dtype, p->shape);
    TN_TRY(tn_resource_resize(runtime->pool, variable, 1));
    variable->name = tn_variable_name(job->kernel->node);
    variable->items[0] = variable->initial = p->initial;
    TN_PUSH(runtime->arena, runtime->variables, *handle);
    return TN_OK;
}

/* Two models that share a runtime, as in a verification, do not share variables. */
static tn_status find_variable(tn_job *job, const tn_tensor **handle)
{
    tn_runtime *runtime = job->kernel->runtime;
    const tn_node *node = job->kernel->node;
    const char *key = tn_format(runtime->arena, "%p %s %s", (void *)node->graph->model,
                                tn_word(node, "container"), tn_variable_name(node));
    *handle = tn_map_get(&runtime->variables_by_name, key);
    if (!*handle)
        TN_TRY(create_variable(job, handle));
    *tn_map_slot(runtime->arena, &runtime->variables_by_name, key) = (void *)*handle;
    return TN_OK;
}

/* A ref reads as the present value, and leads tn_kernel_launch to any later one. */
static tn_status give_ref(tn_job *job, const tn_tensor *handle)
{
    tn_pool *pool = job->kernel->runtime->pool;
    const tn_resource *variable = tn_resource_of(handle);
    const tn_tensor *value = variable->items[0];
    if (tn_output(job->kernel->node, 0)->output_count > 0)
        TN_TRY(tn_variable_value(variable, &value));
    tn_tensor *ref = value ? tn_pool_view(pool, value, value->shape)
                           : tn_pool_tensor(pool, variable->dtype, TN_SHAPE_OF(0));
    tn_resource *resource = tn_pool_attach(ref, TN_RESOURCE_REF);
    job->out[0] = ref;
    TN_TRY(tn_resource_resize(pool, resource, 1));
    resource->items[0] = tn_retain(handle);
    return TN_OK;
}

static tn_status run_variable(tn_job *job)
{
    const tn_tensor **handle = (const tn_tensor **)tn_kernel_state(job->kernel, sizeof(void *));
    if (!*handle)
        TN_TRY(find_variable(job, handle));
    if (job->call->out[0].dtype & TN_REF)
        return give_ref(job, *handle);
    job->out[0] = tn_retain(*handle);
    return TN_OK;
}

static tn_status given_variable(const tn_job *job, tn_resource **variable)
{
    *variable = tn_variable_of(job->in[0]);
    return *variable ? TN_OK : tn_fail(TN_UNSUPPORTED, "input 0 is no variable of the model");
}

/* What was fed is only borrowed for the run. */
static const tn_tensor *kept(tn_job *job, const tn_tensor *value)
{
    if (tn_dtype_in(value->dtype, TN_HANDLES) || value->lasting)
        return tn_retain(value);
    if (value->dtype == TN_STRING)
        return tn_tensor_copy(job->kernel->runtime->arena, value);
    tn_tensor *copy = tn_pool_tensor(job->kernel->runtime->pool, value->dtype, value->shape);
    tn_tensor_read(value, 0, value->count, copy->data);
    return copy;
}

static const tn_tensor *updated(tn_job *job, const tn_tensor *old, int sign)
{
    tn_dtype wide = tn_wide_dtype(old->dtype);
    const void *change = tn_input_as(job, 1, wide);
    void *sum = tn_temporary(job, wide, old->count);
    tn_convert(wide, sum, old->dtype, tn_tensor_data(old), old->count);
    for (int64_t i = 0; i < old->count * (wide == TN_COMPLEX128 ? 2 : 1); i++) {
        if (tn_dtype_in(wide, TN_INTEGERS))
            ((uint64_t *)sum)[i] += (uint64_t)sign * ((const uint64_t *)change)[i];
        else
            ((double *)sum)[i] += sign * ((const double *)change)[i];
    }
    tn_tensor *result = tn_pool_tensor(job->kernel->runtime->pool, old->dtype, old->shape);
    tn_convert(old->dtype, result->data, wide, sum, old->count);
    return result;
}

static tn_status run_assign(tn_job *job)
{
    const tn_assign_params *p = job->params;
    tn_resource *variable;
    TN_TRY(given_variable(job, &variable));
    const tn_tensor *old = variable->items[0], *value = job->in[1];
    if (p->sign && !old)
        return tn_variable_value(variable, &old);
    if (old && p->keeps_shape &&
        (old->dtype != value->dtype || !tn_shape_equal(old->shape, value->shape)))
        return tn_fail(TN_INVALID, "the variable '%s' is %s, not %s", variable->name,
                       tn_type_text(job->call->arena, old->dtype, old->shape),
                       tn_type_text(job->call->arena, value->dtype, value->shape));
    TN_TRY(
        tn_resource_put(job, variable, 0, p->sign ? updated(job, old, p->sign) : kept(job, value)));
    const tn_resource *ref = tn_resource_of(job->in[0]);
    return job->call->out_count > 0 ? give_ref(job, ref->items[0]) : TN_OK;
}

/* The value's shape is known only now, so the other kind is sized here. */
static tn_status run_on_value(tn_job *job, const tn_tensor *value)
{
    const tn_read_params *p = job->params;
    const tn_tensor *operands[] = {value, tn_job_input(job, 1)};
    tn_call call;
    job->kernel->resolved = false;
    TN_TRY(tn_infer_read_of(job->call, value->shape, &call));
    int64_t count;
    TN_TRY(tn_count_elements(tn_result_dtype(job, 0), tn_result_shape(job, 0), &count));
    if (count == 0) {
        tn_result_as(job, 0, TN_UNTYPED);
        return TN_OK;
    }
    return tn_cpu_kernel_for(p->kind)->run(
        &(tn_job){job->kernel, &call, call.params, job->in_count, operands, job->out});
}

static tn_status run_read(tn_job *job)
{
    const tn_read_params *p = job->params;
    tn_resource *variable;
    const tn_tensor *value;
    TN_TRY(given_variable(job, &variable));
    TN_TRY(tn_variable_value(variable, &value));
    if (p->kind != TN_SHAPE && value->dtype != tn_result_dtype(job, 0))
        return tn_fail(TN_INVALID, "the variable '%s' is %s, not %s", variable->name,
                       tn_dtype_label(value->dtype), tn_dtype_label(tn_result_dtype(job, 0)));
    if (p->kind != TN_IDENTITY)
        return run_on_value(job, value);
    job->out[0] = tn_retain(value);
    return TN_OK;
}

static tn_status run_query(tn_job *job)
{
    tn_resource *variable;
    TN_TRY(given_variable(job, &variable));
    *(bool *)tn_result_as(job, 0, TN_BOOL) = variable->items[0] != NULL;
    return TN_OK;
}

const tn_kernel_spec tn_variable_kernels[] = {
    {TN_VARIABLE, run_variable},
    {TN_VARIABLE_ASSIGN, run_assign},
    {TN_VARIABLE_READ, run_read},
    {TN_VARIABLE_QUERY, run_query},
    {0},
};
