/* A job is one execution of a kernel, as an OpKernelContext is in TensorFlow. */
#ifndef TN_KERNELS_JOB_H
#define TN_KERNELS_JOB_H

#include <tenon/run.h>

#include "graph/call.h"
#include "kernels/pool.h"
#include "kernels/registry.h"
#include "kernels/threads.h"

typedef TN_VEC(const tn_tensor *) tn_tensors;

/* What the kernels of a run share. */
typedef struct tn_runtime {
    tn_arena *arena;
    const tn_kernels *kernels;
    tn_pool *pool;
    tn_threads *threads;
    const char *preferred_label;
    uint64_t seed;  /* With a node's name, decides what a random op draws. */
    uint64_t epoch; /* When it changes, random ops draw their streams from the start again. */
    int64_t max_iterations; /* Of one loop; 0 for the default. */
    int64_t most_steps;     /* Of one run; likewise. */
    double steps;           /* Since the run began. */
    bool is_brief;          /* It runs too few times for keeping packed weights to pay. */
    bool is_occasional;   /* Kernels are far apart, so the other threads are asleep or not there. */
    bool is_reproducible; /* No bit of a result depends on the instruction set or the threads. */
    struct tn_forecast *latest_forecast; /* That of the last product that ran. */
    tn_tensors temporaries;
    tn_tensors variables; /* Their handles. */
    tn_map variables_by_name, tables;

    /* Or NULL. It gets each tensor of each body that runs. */
    tn_status (*watch_bodies)(void *watcher, const tn_value *value, const tn_tensor *tensor);
    void *watcher;

    bool allows_tf32;
    tn_placement placement;

    const tn_device *device;
    void *device_state;
    /* The host's runtime and an accelerator's lead to each other, once a kernel is made for that.
     */
    struct tn_runtime *accelerator, *host;
} tn_runtime;

/* In a child of `parent`; tn_arena_free(runtime->arena) ends it. */
tn_runtime *tn_runtime_new(tn_arena *parent, const tn_kernels *kernels, int threads);
/* Counts work that is about to be done, and fails if it takes the run past its limit. */
tn_status tn_spend_steps(tn_runtime *runtime, double steps);

struct tn_kernel {
    const tn_kernel_entry *entry;
    tn_node *node;
    tn_runtime *runtime;
    tn_device_spec device;
    void *state;
    void *device_state; /* What an accelerator keeps for its built-in kernel. */

    /* The call is resolved again only when the operands' shapes change. */
    tn_call call;
    tn_desc *operands;
    const tn_tensor **sources; /* Of lasting operands, when it was resolved. */
    const tn_tensor **values;  /* The operands, with what refs among them lead to. */
    bool resolved, has_run;    /* The latter since then, so that its results need no checks. */
    double steps;
    void *plan; /* What a kernel derived from the shapes. It lives in the call's arena. */
    struct tn_forecast *forecast;
    const tn_tensor **results; /* Of tn_kernel_run. */

    /* The first tn_job_fail of the job in progress, and its message. */
    tn_status failure;
    const char *complaint;
};

struct tn_job {
    tn_kernel *kernel;
    tn_call *call;
    const void *params;
    int in_count;
    const tn_tensor *const *in;
    const tn_tensor **out;
    const bool *last_use; /* By input, or NULL: no later input or step reads it. */
};

/* Chooses the kernel and calls its `create`. It lives as long as the runtime. */
tn_status tn_kernel_init(tn_kernel *kernel, tn_runtime *runtime, tn_node *node, const char *device);
/* Sizes the results and runs. `inputs` are followed by the node's captures. `results` needs room
 * for kernel->call.out_count, and gets a reference to each that was computed. */
tn_status tn_kernel_launch(tn_kernel *kernel, const tn_tensor *const *inputs, const bool *last_use,
                           const tn_tensor **results);

/* The evaluator that inference and constant folding use; `runtime` is its context. */
tn_status tn_evaluate_call(void *runtime, tn_call *call, tn_arena *arena,
                           const tn_tensor **results);

/* For built-in kernels, beside what tenon/kernel.h has. */

static inline tn_dtype tn_result_dtype(const tn_job *job, int index)
{
    return tn_without_ref(job->call->out[index].dtype);
}

static inline bool tn_uses_host_memory(const tn_job *job)
{
    return !job->kernel->runtime->host;
}

/* For a helper that returns no status. Unless `status` is TN_OK, the job will end with it and its
 * message, whatever the kernel returns. So the helper must give something harmless to go on with.
 */
void tn_job_fail(tn_job *job, tn_status status);

static inline tn_status tn_job_status(const tn_job *job)
{
    return job->kernel->failure;
}

int64_t tn_result_count(const tn_job *job, int index);
/* Whether the node has that output, and has not left it out. */
bool tn_result_wanted(const tn_job *job, int index);
/* The result is these same elements in its own shape. */
void tn_result_view(tn_job *job, int index, const tn_tensor *tensor);
/* tn_result_as for the first result, in the buffer of an input of its size that is no longer
 * needed, if there is one. For kernels that read each element before they write it. */
void *tn_result_in_place(tn_job *job, tn_dtype dtype);
/* The same in that input's buffer, if no other input shares it; else NULL. */
void *tn_result_over(tn_job *job, int index, tn_dtype dtype);
/* tn_temporary with a shape, which another kind's kernel can take as an operand. */
tn_tensor *tn_temporary_tensor(tn_job *job, tn_dtype dtype, tn_shape shape);
/* Fills `to` with the elements of `from`, in its own dtype. */
void tn_convert_on_host(tn_job *job, const tn_tensor *from, const tn_tensor *to);
/* Releases the latest temporaries until `kept` are left. */
void tn_release_temporaries(tn_runtime *runtime, int kept);
/* Fails with TN_UNSUPPORTED. */
tn_status tn_refuse_dtype(tn_dtype dtype);
/* Runs a kernel's function on a call that is resolved. */
tn_status tn_job_run(tn_job *job);

#endif
