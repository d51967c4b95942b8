/* The built-in CPU kernels: a table for each file, and what they all include.
 *
 * A kernel is written once for all dtypes. One that moves elements goes by their size. One that
 * computes does so in a wide dtype through tn_input_as and tn_result_as, and may have a tuned path
 * for float32, with the plain one registered under TN_REFERENCE as well. Results are sized
 * before a kernel runs, and it does not run if they are all empty. */
#ifndef TN_KERNELS_CPU_CPU_H
#define TN_KERNELS_CPU_CPU_H

#include "kernels/common/operands.h"
#include "kernels/cpu/rooms.h"

/* Each table ends with an empty row. */
extern const tn_kernel_spec tn_unary_kernels[];
extern const tn_kernel_spec tn_cast_kernels[];
extern const tn_kernel_spec tn_binary_kernels[];
extern const tn_kernel_spec tn_reduce_kernels[];
extern const tn_kernel_spec tn_float_reduce_kernels[];
extern const tn_kernel_spec tn_top_k_kernels[];
extern const tn_kernel_spec tn_linalg_kernels[];
extern const tn_kernel_spec tn_random_kernels[];
extern const tn_kernel_spec tn_quantise_kernels[];
extern const tn_kernel_spec tn_quantised_product_kernels[];
extern const tn_kernel_spec tn_quantised_op_kernels[];
extern const tn_kernel_spec tn_packed_weight_kernels[];
extern const tn_kernel_spec tn_min_max_kernels[];
extern const tn_kernel_spec tn_generator_kernels[];
extern const tn_kernel_spec tn_assert_kernels[];
extern const tn_kernel_spec tn_movement_kernels[];
extern const tn_kernel_spec tn_list_kernels[];
extern const tn_kernel_spec tn_variable_kernels[];
extern const tn_kernel_spec tn_feature_kernels[];
extern const tn_kernel_spec tn_predictor_kernels[];
extern const tn_kernel_spec tn_map_kernels[];
extern const tn_kernel_spec tn_string_kernels[];
extern const tn_kernel_spec tn_table_kernels[];
extern const tn_kernel_spec tn_hash_kernels[];
extern const tn_kernel_spec tn_string_map_kernels[];
extern const tn_kernel_spec tn_string_row_kernels[];
extern const tn_kernel_spec tn_record_kernels[];
extern const tn_kernel_spec tn_sparse_kernels[];
extern const tn_kernel_spec tn_ragged_kernels[];
extern const tn_kernel_spec tn_philox_kernels[];
extern const tn_kernel_spec tn_token_kernels[];
extern const tn_kernel_spec tn_ngram_kernels[];
extern const tn_kernel_spec tn_rearrange_kernels[];
extern const tn_kernel_spec tn_gather_kernels[];
extern const tn_kernel_spec tn_scatter_kernels[];
extern const tn_kernel_spec tn_diagonal_kernels[];
extern const tn_kernel_spec tn_compress_kernels[];
extern const tn_kernel_spec tn_unique_kernels[];
extern const tn_kernel_spec tn_pad_kernels[];
extern const tn_kernel_spec tn_matmul_kernels[];
extern const tn_kernel_spec tn_einsum_kernels[];
extern const tn_kernel_spec tn_conv_kernels[];
extern const tn_kernel_spec tn_conv_transpose_kernels[];
extern const tn_kernel_spec tn_conv_reference_kernels[];
extern const tn_kernel_spec tn_pool_kernels[];
extern const tn_kernel_spec tn_batch_norm_kernels[];
extern const tn_kernel_spec tn_resize_kernels[];
extern const tn_kernel_spec tn_im2col_kernels[];
extern const tn_kernel_spec tn_softmax_kernels[];
extern const tn_kernel_spec tn_layer_norm_kernels[];
extern const tn_kernel_spec tn_grid_sample_kernels[];
extern const tn_kernel_spec tn_roi_align_kernels[];
extern const tn_kernel_spec tn_nms_kernels[];
extern const tn_kernel_spec tn_rnn_kernels[];
extern const tn_kernel_spec tn_attention_kernels[];
extern const tn_kernel_spec tn_fused_attention_kernels[];
extern const tn_kernel_spec tn_rotary_kernels[];
extern const tn_kernel_spec tn_linear_attention_kernels[];
extern const tn_kernel_spec tn_fused_norm_kernels[];
extern const tn_kernel_spec tn_fused_elementwise_kernels[];
extern const tn_kernel_spec tn_grouped_matmul_kernels[];
extern const tn_kernel_spec tn_digits_kernels[];
extern const tn_kernel_spec tn_gguf_kernels[];
extern const tn_kernel_spec tn_fourier_kernels[];
extern const tn_kernel_spec tn_audio_kernels[];

#define TN_TEMPORARIES(job, type, count) \
    ((type *)tn_temporary(job, TN_UINT8, tn_dim_mul(count, (int64_t)sizeof(type))))

static inline void *tn_zeroed_temporary(tn_job *job, tn_dtype dtype, int64_t count)
{
    void *room = tn_temporary(job, dtype, count);
    return memset(room, 0, (size_t)count * tn_dtype_size(dtype));
}

static inline void *tn_zeroed_result(tn_job *job, int index, tn_dtype dtype)
{
    void *room = tn_result_as(job, index, dtype);
    return memset(room, 0, (size_t)tn_tensor_bytes(job->out[index]));
}

/* The dtype that holds every value of this one: int64, uint64, float64 or complex128. */
static inline tn_dtype tn_wide_dtype(tn_dtype dtype)
{
    if (tn_dtype_in(dtype, TN_FLOATS | TN_COMPLEX))
        return tn_dtype_in(dtype, TN_FLOATS) ? TN_FLOAT64 : TN_COMPLEX128;
    return dtype == TN_UINT64 ? TN_UINT64 : TN_INT64;
}

/* Whether tuned kernels, which compute in float32, lose nothing on it. */
static inline bool tn_fits_float32(tn_dtype dtype)
{
    return tn_dtype_in(dtype, TN_FLOATS) && dtype != TN_FLOAT64;
}

/* copy.c: the CPU's tn_walk_copy. */
void tn_cpu_copy(tn_job *job, tn_walk *walk, size_t size, void *to, const void *from);
/* Each of `count` matrices, which `from` has as [rows, columns]. */
void tn_transpose_floats(tn_job *job, float *to, const void *from, int64_t count, int64_t rows,
                         int64_t columns);

/* Along each fibre; `y` may be `x`. */
void tn_reference_softmax(double *y, const double *x, tn_fibres fibres, bool takes_log);

/* One of the TN_UNARY family, for the dtypes that it takes. */
typedef struct tn_unary_function {
    double (*library)(double x);
    double (*reals)(double x, const tn_unary_params *coefficients);
    uint64_t (*integers)(uint64_t x, tn_dtype dtype); /* Without it, they go through the reals. */
    double _Complex (*complexes)(double _Complex z);
} tn_unary_function;

extern const tn_unary_function tn_unary_functions[TN_KIND_COUNT];

/* The first result is that function of the first operand. */
tn_status tn_map_operand(tn_job *job, const tn_unary_params *function, bool tuned);
/* On a real number. */
double tn_apply_unary(const tn_unary_params *function, double x);

/* The reference kernel of the TN_REDUCE family. */
tn_status tn_run_reference_reduce(tn_job *job);

typedef void (*tn_binary_row)(void *y, const void *a, const void *b, const int64_t steps[3],
                              int64_t count);

/* One of the TN_BINARY family, for each wide dtype. */
typedef struct tn_binary_function {
    tn_binary_row reals, signed_integers, unsigned_integers, complexes;
    bool divides; /* An integer b must not be 0. */
} tn_binary_function;

extern const tn_binary_function tn_binary_functions[TN_KIND_COUNT];

bool tn_can_combine(tn_kind kind, tn_dtype wide_dtype);
/* y = kind(a, b) for `count` elements in turn, which are `steps` apart in those three. */
void tn_combine(tn_kind kind, tn_dtype wide_dtype, void *y, const void *a, const void *b,
                const int64_t steps[3], int64_t count);

#endif
