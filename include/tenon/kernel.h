/* Kernels: registering, choosing and writing them. */
#ifndef TENON_KERNEL_H
#define TENON_KERNEL_H

#include <tenon/op.h>

/* A kernel made for one node. */
typedef struct tn_kernel tn_kernel;
/* One execution of it. */
typedef struct tn_job tn_job;

#define TN_CPU "CPU"
#define TN_GPU "GPU"

/* Loads the CUDA back end, and registers TN_GPU with its kernels, unless a device has that name
 * already. TN_UNSUPPORTED says whether the back end, the driver or a GPU is missing. */
TN_API tn_status tn_load_gpu(tn_context *context);

typedef struct tn_device_spec {
    const char *name;
    bool keeps_temporaries; /* They outlive the job, as on a device that runs asynchronously. */
} tn_device_spec;

/* A node gets a kernel for its op if the device has any, and otherwise one for its kind. */
typedef struct tn_kernel_spec {
    tn_kind kind;
    tn_status (*run)(tn_job *job);
    const char *label; /* Only a node whose `_kernel` attribute says so gets this one. */
    const char *op;
    const char *device;                     /* TN_CPU if NULL. */
    const char *constraints;                /* Such as "T: {float, double}; Tidx: {int32}". */
    const char *host_memory;                /* Arguments that stay there, such as "axis, shape". */
    tn_status (*create)(tn_kernel *kernel); /* May refuse the node, or set up state. */
} tn_kernel_spec;

/* Specs are copied. */
TN_API tn_status tn_register_device(tn_context *context, const tn_device_spec *spec);
TN_API tn_status tn_register_kernel(tn_context *context, const tn_kernel_spec *spec);
/* TN_CPU, then the registered devices; NULL past the last. */
TN_API const char *tn_device_at(const tn_context *context, int index);

/* Copies to `supported`, in order, those of the `count` preferred devices that can run the node. */
TN_API tn_status tn_supported_devices(const tn_node *node, const char *const *preferred, int count,
                                      const char **supported, int *supported_count);

/* TN_NOT_FOUND if the op is unknown or no kernel fits; TN_INVALID if two do, or the node is at
 * fault. Free the kernel before its model. */
TN_API tn_status tn_kernel_create(tn_node *node, const char *device, tn_kernel **kernel);
TN_API void tn_kernel_free(tn_kernel *kernel);

/* Takes a tensor for each of the node's inputs, and fills in one for each of its outputs. Those
 * belong to the kernel until it runs again. One that is left out is NULL. */
TN_API tn_status tn_kernel_run(tn_kernel *kernel, const tn_tensor *const *inputs,
                               const tn_tensor **results);
/* How many temporaries of the latest run are still held for the device. */
TN_API int tn_kernel_kept_temporaries(const tn_kernel *kernel);

typedef enum tn_memory { TN_DEVICE_MEMORY, TN_HOST_MEMORY } tn_memory;

TN_API const tn_node *tn_kernel_node(const tn_kernel *kernel);
TN_API tn_dtype tn_kernel_input_dtype(const tn_kernel *kernel, int index);
TN_API tn_dtype tn_kernel_output_dtype(const tn_kernel *kernel, int index);
TN_API tn_memory tn_kernel_input_memory(const tn_kernel *kernel, int index);
TN_API tn_memory tn_kernel_output_memory(const tn_kernel *kernel, int index);

/* For `create`: fails unless the node has these dtypes. A ref may feed a plain input. */
TN_API tn_status tn_kernel_match_signature(const tn_kernel *kernel, const tn_dtype *inputs,
                                           int input_count, const tn_dtype *outputs,
                                           int output_count);
/* For `create` and `run`: memory that starts zeroed and lives as long as the kernel. The first
 * call decides its size. */
TN_API void *tn_kernel_state(tn_kernel *kernel, size_t size);

/* For `run`. None of these may be called from parallel work. If memory runs out, they leave the
 * kernel by longjmp, so hold nothing across them that needs releasing. */

TN_API tn_kernel *tn_job_kernel(const tn_job *job);
/* NULL for an optional input that is left out. */
TN_API const tn_tensor *tn_job_input(const tn_job *job, int index);
/* An input's elements, converted if they are of another dtype. NULL if it is left out. If they
 * cannot be converted it gives zeros, and the job fails with TN_UNSUPPORTED once `run` returns. */
TN_API const void *tn_input_as(tn_job *job, int index, tn_dtype dtype);

/* As the shape function gave it. */
TN_API tn_shape tn_result_shape(const tn_job *job, int index);
/* Settles sizes that the shape function left to the kernel. */
TN_API tn_status tn_choose_result_shape(tn_job *job, int index, tn_shape shape);
/* Room for a result, to be filled in with elements of `dtype`. They are converted afterwards if
 * the result has another; TN_UNTYPED stands for its own. Asking for a result whose size is not
 * settled counts as running out of memory, but fails the job with TN_INVALID. */
TN_API void *tn_result_as(tn_job *job, int index, tn_dtype dtype);

/* Uninitialised room for the length of the job. */
TN_API void *tn_temporary(tn_job *job, tn_dtype dtype, int64_t count);

/* Does the items from `begin` up to `end`. `thread` is below tn_job_threads. */
typedef void (*tn_work)(const void *argument, int64_t begin, int64_t end, int thread);

/* Shares `count` items among the threads if that pays; `cost` is about the cycles one takes. */
TN_API void tn_parallel(tn_job *job, int64_t count, int64_t cost, tn_work work,
                        const void *argument);
TN_API int tn_job_threads(const tn_job *job);

#endif
