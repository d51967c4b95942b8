/* What a kernel calls while it runs. */
#include "kernels/job.h"

#include "base/text.h"
#include "kernels/cpu/simd/simd.h"
#include "kernels/resource.h"

/* Handing out work costs about this many cycles: for each thread if they are awake, and if not. */
enum { WORTH_SHARING = 1500, WORTH_WAKING = 2000000 };
/* A thread that takes a chunk of another's share takes its data along, and the next kernel fetches
 * that back. So a chunk has this many cycles or more. */
enum { WORTH_MOVING = 150000, CHUNKS_PER_THREAD = 4 };
enum { CONVERTED = 1024 }; /* Elements, as one piece of work. */

tn_kernel *tn_job_kernel(const tn_job *job)
{
    return job->kernel;
}

const tn_tensor *tn_job_input(const tn_job *job, int index)
{
    return index >= 0 && index < job->in_count ? job->in[index] : NULL;
}

tn_status tn_refuse_dtype(tn_dtype dtype)
{
    return tn_fail(TN_UNSUPPORTED, "the kernel does not take %s", tn_dtype_label(dtype));
}

void tn_job_fail(tn_job *job, tn_status status)
{
    if (status == TN_OK || job->kernel->failure != TN_OK)
        return;
    job->kernel->complaint = tn_strdup(job->call->arena, tn_error());
    job->kernel->failure = status;
}

tn_tensor *tn_temporary_tensor(tn_job *job, tn_dtype dtype, tn_shape shape)
{
    if (tn_count_elements(dtype, shape, &(int64_t){0}) != TN_OK)
        tn_out_of_memory();
    tn_runtime *runtime = job->kernel->runtime;
    tn_tensor *tensor = tn_pool_tensor(runtime->pool, dtype, shape);
    TN_PUSH(runtime->arena, runtime->temporaries, tensor);
    return tensor;
}

void *tn_temporary(tn_job *job, tn_dtype dtype, int64_t count)
{
    return tn_temporary_tensor(job, dtype, TN_SHAPE_OF(count))->data;
}

static bool converts(tn_dtype from, tn_dtype to)
{
    return tn_dtype_in(from, TN_NUMBERS) && tn_dtype_in(to, TN_NUMBERS);
}

/* An accelerator's kernel may have operands and results in the host's memory too. */
static tn_pool *pool_in(const tn_job *job, tn_memory memory)
{
    const tn_runtime *runtime = job->kernel->runtime;
    return runtime->host && memory == TN_HOST_MEMORY ? runtime->host->pool : runtime->pool;
}

/* Room for the tensor's elements in another dtype, in the memory where it lies. */
static tn_tensor *room_beside(const tn_job *job, const tn_tensor *tensor, tn_dtype dtype)
{
    tn_memory memory = tn_is_on_device(tensor) ? TN_DEVICE_MEMORY : TN_HOST_MEMORY;
    return tn_pool_tensor(pool_in(job, memory), dtype, tensor->shape);
}

typedef struct conversion {
    const tn_tensor *from, *to;
} conversion;

static void convert_chunks(const void *argument, int64_t begin, int64_t end, int thread)
{
    const conversion *c = argument;
    int64_t first = begin * CONVERTED, count = tn_min(end * CONVERTED, c->from->count) - first;
    tn_tensor_read_as(c->from, first, count, c->to->dtype,
                      (char *)c->to->data + first * tn_dtype_info(c->to->dtype)->size);
}

void tn_convert_on_host(tn_job *job, const tn_tensor *from, const tn_tensor *to)
{
    tn_parallel(job, tn_ceil_div(from->count, CONVERTED), CONVERTED / 4, convert_chunks,
                &(conversion){from, to});
}

static tn_status convert(tn_job *job, const tn_tensor *from, tn_tensor *to)
{
    tn_runtime *runtime = job->kernel->runtime;
    if (tn_is_on_device(from))
        return runtime->device->convert(runtime, from, to);
    tn_convert_on_host(job, from, to);
    return TN_OK;
}

const void *tn_input_as(tn_job *job, int index, tn_dtype dtype)
{
    const tn_tensor *input = tn_job_input(job, index);
    if (!input || input->dtype == dtype || !dtype)
        return input ? tn_tensor_data(input) : NULL;

    if (tn_count_elements(dtype, input->shape, &(int64_t){0}) != TN_OK)
        tn_out_of_memory();
    tn_runtime *runtime = job->kernel->runtime;
    tn_tensor *converted = room_beside(job, input, dtype);
    TN_PUSH(runtime->arena, runtime->temporaries, converted);

    bool drops_imaginary = tn_dtype_in(input->dtype, TN_COMPLEX) && !tn_dtype_in(dtype, TN_COMPLEX);
    tn_status status = converts(input->dtype, dtype) && !drops_imaginary
                           ? convert(job, input, converted)
                           : tn_refuse_dtype(input->dtype);
    if (status != TN_OK && !tn_is_on_device(converted))
        memset(converted->data, 0, (size_t)tn_tensor_bytes(converted));
    tn_job_fail(job, status);
    return converted->data;
}

tn_shape tn_result_shape(const tn_job *job, int index)
{
    return index >= 0 && index < job->call->out_count ? job->call->out[index].shape
                                                      : tn_unknown_shape();
}

int64_t tn_result_count(const tn_job *job, int index)
{
    tn_shape shape = tn_result_shape(job, index);
    return tn_shape_is_concrete(shape) ? tn_shape_span(shape, 0, shape.rank) : 0;
}

bool tn_result_wanted(const tn_job *job, int index)
{
    return tn_has_result(job->call, index);
}

tn_status tn_choose_result_shape(tn_job *job, int index, tn_shape shape)
{
    if (index < 0 || index >= job->call->out_count)
        return tn_fail(TN_INVALID, "the node has no output %d", index);
    TN_TRY(tn_count_elements(tn_result_dtype(job, index), shape, &(int64_t){0}));
    tn_set_result_shape(job->call, index, shape);
    job->kernel->resolved = false;
    return TN_OK;
}

/* Sizes that overflow, or whose operand holds no numbers, are unknown even in a run. */
static tn_status fail_unsized(int index)
{
    return tn_fail(TN_INVALID, "the size of output %d overflows, or is neither inferred nor chosen",
                   index);
}

/* No memory is sure to hold a result of unknown size, so asking for some fails as if it ran out. */
static tn_shape known_result_shape(tn_job *job, int index)
{
    tn_shape shape = tn_result_shape(job, index);
    if (!tn_shape_is_concrete(shape)) {
        tn_job_fail(job, fail_unsized(index));
        tn_out_of_memory();
    }
    return shape;
}

void *tn_result_as(tn_job *job, int index, tn_dtype dtype)
{
    tn_shape shape = known_result_shape(job, index);
    bool may_be_on_host = job->kernel->entry->host_arguments.count > 0;
    tn_pool *pool = pool_in(job, may_be_on_host ? tn_kernel_output_memory(job->kernel, index)
                                                : TN_DEVICE_MEMORY);
    /* If this is not the result's own dtype, it is converted when the kernel returns. */
    tn_tensor *result = tn_pool_tensor(pool, dtype ? dtype : tn_result_dtype(job, index), shape);
    tn_release(job->out[index]);
    job->out[index] = result;
    return result->data;
}

void tn_result_view(tn_job *job, int index, const tn_tensor *tensor)
{
    tn_shape shape = known_result_shape(job, index);
    job->out[index] = tn_shape_equal(shape, tensor->shape)
                          ? tn_retain(tensor)
                          : tn_pool_view(job->kernel->runtime->pool, tensor, shape);
}

static void *take_over(tn_job *job, int index, tn_dtype dtype)
{
    const tn_tensor *input = job->in[index];
    if (!input || !job->last_use || !job->last_use[index] || input->dtype != dtype ||
        input->count != tn_result_count(job, 0) || !tn_is_sole_reference(input))
        return NULL;
    tn_result_view(job, 0, input);
    return (void *)tn_tensor_data(input);
}

void *tn_result_over(tn_job *job, int index, tn_dtype dtype)
{
    for (int i = 0; i < job->in_count; i++)
        if (i != index && job->in[i] == job->in[index])
            return NULL;
    return take_over(job, index, dtype);
}

void *tn_result_in_place(tn_job *job, tn_dtype dtype)
{
    void *room = NULL;
    for (int i = 0; !room && i < tn_min(job->in_count, 2); i++)
        room = take_over(job, i, dtype);
    return room ? room : tn_result_as(job, 0, dtype);
}

/* Reproducible work is planned for so many threads, however many then share it. */
enum { FIXED_SHARES = 4 };

int tn_job_threads(const tn_job *job)
{
    const tn_runtime *runtime = job->kernel->runtime;
    return runtime->is_reproducible ? FIXED_SHARES : tn_threads_count(runtime->threads);
}

typedef struct task {
    int64_t count;
    tn_work work;
    const void *argument;
} task;

static void do_fixed_shares(const void *argument, int64_t begin, int64_t end, int thread)
{
    const task *t = argument;
    bool was_portable = tn_use_portable_simd(true);
    for (int64_t i = begin, size = tn_ceil_div(t->count, FIXED_SHARES); i < end; i++)
        if (i * size < t->count)
            t->work(t->argument, i * size, tn_min((i + 1) * size, t->count), (int)i);
    tn_use_portable_simd(was_portable);
}

void tn_parallel(tn_job *job, int64_t count, int64_t cost, tn_work work, const void *argument)
{
    const tn_runtime *runtime = job->kernel->runtime;
    int64_t threads = tn_job_threads(job),
            least = tn_ceil_div(runtime->is_occasional ? WORTH_WAKING : WORTH_SHARING * threads,
                                tn_max(cost, 1)),
            chunk = tn_max(tn_ceil_div(WORTH_MOVING, tn_max(cost, 1)),
                           tn_ceil_div(count, threads * CHUNKS_PER_THREAD));
    if (runtime->is_reproducible && count > least)
        tn_threads_run(runtime->threads, FIXED_SHARES, 1, do_fixed_shares,
                       &(task){count, work, argument});
    else if (threads > 1 && count > least)
        tn_threads_run(runtime->threads, count, chunk, work, argument);
    else if (count > 0)
        work(argument, 0, count, 0);
}

static tn_status convert_result(tn_job *job, int index)
{
    const tn_tensor *made = job->out[index];
    tn_dtype dtype = tn_result_dtype(job, index);
    if (!made || !dtype || made->dtype == dtype)
        return TN_OK;
    if (!converts(made->dtype, dtype))
        return tn_refuse_dtype(dtype);
    tn_tensor *result = room_beside(job, made, dtype);
    job->out[index] = result;
    tn_status status = convert(job, made, result);
    tn_release(made);
    return status;
}

/* Shape functions need not size the results of a user's op, or of one that deals in handles. */
static bool is_beyond_inference(const tn_job *job)
{
    const tn_call *call = job->call;
    bool is = call->node->kind == TN_CUSTOM || call->out[0].dtype & TN_REF ||
              tn_dtype_in(call->out[0].dtype, TN_HANDLES);
    for (int i = 0; i < job->in_count; i++)
        is |= tn_resource_of(job->in[i]) != NULL;
    return is;
}

static tn_status check_resolved(const tn_job *job)
{
    const tn_call *call = job->call;
    bool is_sized = tn_shape_is_concrete(call->out[0].shape) || call->chosen_dims > 0;
    if ((is_sized && call->complete) || is_beyond_inference(job))
        return TN_OK;
    return is_sized ? tn_fail(TN_INVALID, "an operand that gives axes or sizes holds no integers")
                    : fail_unsized(0);
}

/* So that no kernel need think of empty results, or of sizes and axes that stayed unknown. */
static tn_status check_results(const tn_job *job, bool *idle)
{
    const tn_node *node = job->kernel->node;
    *idle = node->outputs.count > 0 && !(node->op->spec->flags & TN_STATEFUL);
    for (int i = 0; i < job->call->out_count; i++) {
        const tn_desc *out = &job->call->out[i];
        int64_t count = 1;
        if (tn_shape_is_concrete(out->shape))
            TN_TRY(tn_count_elements(out->dtype, out->shape, &count));
        *idle &= count == 0 || i >= node->outputs.count;
    }
    return node->outputs.count > 0 ? check_resolved(job) : TN_OK;
}

static tn_status run_unless_empty(tn_job *job)
{
    tn_kernel *kernel = job->kernel;
    bool idle = false;
    if (!kernel->has_run)
        TN_TRY(check_results(job, &idle));
    kernel->has_run = !idle && job->call->complete;
    TN_TRY(tn_spend_steps(kernel->runtime, kernel->steps));
    for (int i = 0; idle && i < kernel->node->outputs.count; i++)
        tn_result_as(job, i, TN_UNTYPED);
    return idle ? TN_OK : kernel->entry->spec->run(job);
}

static tn_status run_guarded(tn_job *job)
{
    TN_GUARDED(run_unless_empty(job));
}

void tn_release_temporaries(tn_runtime *runtime, int kept)
{
    while (runtime->temporaries.count > kept)
        tn_release(TN_POP(runtime->temporaries));
}

tn_status tn_job_run(tn_job *job)
{
    tn_runtime *runtime = job->kernel->runtime;
    int outer_temporaries = runtime->temporaries.count, count = job->call->out_count;
    for (int i = 0; i < count; i++)
        job->out[i] = NULL;

    job->kernel->failure = TN_OK;
    bool was_portable = tn_use_portable_simd(runtime->is_reproducible);
    tn_status status = run_guarded(job);
    tn_use_portable_simd(was_portable);
    if (tn_job_status(job) != TN_OK)
        status = tn_fail(tn_job_status(job), "%s", job->kernel->complaint);
    if (!job->kernel->device.keeps_temporaries)
        tn_release_temporaries(runtime, outer_temporaries);
    for (int i = 0; i < count && status == TN_OK; i++)
        status = convert_result(job, i);
    for (int i = 0; i < count && status != TN_OK; i++) {
        tn_release(job->out[i]);
        job->out[i] = NULL;
    }
    return status;
}
