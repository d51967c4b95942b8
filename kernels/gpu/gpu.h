/* The GPU's kernels: a table for each file, and what they all include.
 *
 * They are plain C that runs on the host, and queue work through the back end. As on the CPU, a
 * kernel computes in one working dtype, float32 or int64, through tn_input_as and tn_result_as. The
 * pointers that those give, and tn_temporary, lead into the GPU's memory.
 *
 * A kernel that fails with TN_UNSUPPORTED declines, and the node runs on the CPU from then on. The
 * functions here that return no status fail the job instead, after which nothing more is queued. */
#ifndef TN_KERNELS_GPU_GPU_H
#define TN_KERNELS_GPU_GPU_H

#include "kernels/common/matmul.h"
#include "kernels/gpu/back_end.h"
#include "kernels/gpu/memory.h"

#define TN_GPU_FLOATS (TN_FLOATS & ~TN_ONLY(TN_FLOAT64))
#define TN_GPU_INTEGERS ((TN_INTEGERS & ~TN_ONLY(TN_UINT64)) | TN_ONLY(TN_BOOL))
#define TN_GPU_NUMBERS (TN_GPU_FLOATS | TN_GPU_INTEGERS)
#define TN_GPU_CODES (TN_GPU_NUMBERS | TN_QUANTISED)
#define TN_GPU_MOVABLE (TN_REALS | TN_QUANTISED | TN_ONLY(TN_COMPLEX64))

typedef struct tn_gpu_kernel {
    tn_kind kind;
    /* NULL for the CPU's own function, which must then touch elements only through tn_walk_copy and
     * tn_multiply. */
    tn_status (*run)(tn_job *job);
    tn_dtype_set dtypes; /* That its operands in the GPU's memory and its results may have. */
    /* Of both formats' ops: the arguments that the shape function or the kernel reads. */
    const char *host_memory;
} tn_gpu_kernel;

/* Each table ends with an empty row, and the list of them with NULL. */
extern const tn_gpu_kernel *const tn_gpu_kernel_tables[];

extern const tn_gpu_kernel tn_gpu_elementwise_kernels[];
extern const tn_gpu_kernel tn_gpu_movement_kernels[];
extern const tn_gpu_kernel tn_gpu_indexing_kernels[];
extern const tn_gpu_kernel tn_gpu_reduce_kernels[];
extern const tn_gpu_kernel tn_gpu_matmul_kernels[];
extern const tn_gpu_kernel tn_gpu_conv_pool_kernels[];
extern const tn_gpu_kernel tn_gpu_normalisation_kernels[];
extern const tn_gpu_kernel tn_gpu_resize_stft_kernels[];
extern const tn_gpu_kernel tn_gpu_quantise_kernels[];
extern const tn_gpu_kernel tn_gpu_min_max_kernels[];

/* What every kernel keeps between runs. */
typedef struct tn_gpu_state {
    tn_status (*run)(tn_job *job);
    uint64_t culprit;                 /* Its number among the suspects, or 0. */
    const tn_tensor *derived, *basis; /* On the GPU, and the constant that it was derived from. */
} tn_gpu_state;

static inline tn_gpu *tn_gpu_of(const tn_job *job)
{
    return job->kernel->runtime->device_state;
}

static inline tn_gpu_state *tn_gpu_state_of(const tn_job *job)
{
    return job->kernel->device_state;
}

/* TN_GPU_CALL(job, multiply, &product), unless the job has failed. */
#define TN_GPU_CALL(job, function, ...) \
    (tn_job_status(job) != TN_OK        \
         ? tn_job_status(job)           \
         : tn_gpu_of(job)->back_end->function(tn_gpu_of(job)->stream, __VA_ARGS__))

static inline tn_dtype tn_working_dtype(tn_dtype dtype)
{
    return tn_dtype_in(dtype, TN_FLOATS) ? TN_FLOAT32 : TN_INT64;
}

/* launch.c */

tn_status tn_gpu_decline(const char *what);
/* Declines a number that is too large for the routines' arithmetic, and then gives 1. */
int32_t tn_gpu_int(tn_job *job, int64_t number);

/* With the walk's axes as they are, or merged where they can be. One with too many axes or
 * elements is empty and of rank -1, which tn_queue declines. */
tn_space tn_space_as_is(const tn_walk *walk);
tn_space tn_space_of(tn_walk *walk);
/* Array 1 is the index in a tensor that steps by `strides` along outer, length and inner, and array
 * 2 the index along the length. */
tn_space tn_space_of_fibres(tn_fibres fibres, tn_fibres strides);
tn_space tn_flat_space(int64_t count);

void tn_queue(tn_job *job, const tn_launch *launch);
/* For a routine that may meet a bad operand. That fails the run when the host next waits. */
void tn_queue_checked(tn_job *job, tn_launch *launch);

/* One element of a tensor on the host. */
uint64_t tn_bits_of(const tn_tensor *tensor, int64_t index);
void tn_gpu_fill(tn_job *job, void *y, size_t size, int64_t count, uint64_t bits);
void tn_gpu_walk_copy(tn_job *job, tn_walk *walk, size_t size, void *to, const void *from);
void tn_gpu_copy_all(tn_job *job, void *to, const void *from, size_t size, int64_t count);

/* A copy of the host's elements, for the length of the job. */
const void *tn_gpu_temporary_upload(tn_job *job, const void *elements, tn_dtype dtype,
                                    int64_t count);
/* Room that becomes the state's `derived`, in place of what that was. */
void *tn_gpu_derive(tn_job *job, tn_dtype dtype, int64_t count);

/* movement.c: `before` may be negative, to crop, and so may what follows the input. */
void tn_gpu_pad(tn_job *job, size_t size, void *y, tn_shape padded, const void *x, tn_shape shape,
                const tn_dim *before, tn_pad_mode mode, uint64_t fill);

/* elementwise.c: y = kind(a, b) in a working dtype, broadcast to `shape`. */
typedef struct tn_array {
    const void *data;
    tn_shape shape;
} tn_array;

void tn_gpu_combine(tn_job *job, tn_kind kind, tn_dtype dtype, void *y, tn_shape shape, tn_array a,
                    tn_array b);

/* Turns sums in the first result's shape into means. */
void tn_gpu_divide(tn_job *job, tn_dtype dtype, void *y, int64_t count);

/* matmul.c: in float32, and in int64. */
tn_status tn_gpu_multiply(tn_job *job, const tn_gemm *gemm);
void tn_gpu_multiply_integers(tn_job *job, const tn_gemm *gemm);

/* reduce.c: with one of the TN_REDUCE family. */
void tn_gpu_reduce(tn_job *job, tn_kind kind, float *y, tn_array x, tn_axis_set axes);
/* With a kind of the TN_BINARY family. `x` is not empty. */
void tn_gpu_reduce_integers(tn_job *job, tn_kind kind, int64_t *y, tn_array x, tn_axis_set axes);

/* conv_pool.c: the first result, in int64. */
tn_status tn_gpu_convolve_integers(tn_job *job, const tn_conv_params *p, const void *x,
                                   const void *filter);

/* quantise_min_max.c: for a product of codes. A factor less its code of 0, in int64; the later
 * results. */
const void *tn_gpu_subtract_zero_point(tn_job *job, int factor);
void tn_gpu_set_product_range(tn_job *job);

/* normalisation.c: applies a product's epilogue in place. `bias` may be NULL. */
void tn_gpu_apply_epilogue(tn_job *job, const tn_epilogue *epilogue, const float *bias,
                           tn_fibres fibres, float *y);

#endif
