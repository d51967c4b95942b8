/* The CPU's row in the table of devices. */
#include "kernels/cpu/gemm.h"

static const tn_kernel_spec *const builtins[] = {
    tn_unary_kernels,
    tn_cast_kernels,
    tn_binary_kernels,
    tn_reduce_kernels,
    tn_float_reduce_kernels,
    tn_top_k_kernels,
    tn_linalg_kernels,
    tn_random_kernels,
    tn_quantise_kernels,
    tn_quantised_product_kernels,
    tn_quantised_op_kernels,
    tn_packed_weight_kernels,
    tn_min_max_kernels,
    tn_generator_kernels,
    tn_assert_kernels,
    tn_movement_kernels,
    tn_rearrange_kernels,
    tn_gather_kernels,
    tn_scatter_kernels,
    tn_diagonal_kernels,
    tn_compress_kernels,
    tn_unique_kernels,
    tn_pad_kernels,
    tn_matmul_kernels,
    tn_einsum_kernels,
    tn_conv_kernels,
    tn_conv_transpose_kernels,
    tn_conv_reference_kernels,
    tn_pool_kernels,
    tn_batch_norm_kernels,
    tn_resize_kernels,
    tn_list_kernels,
    tn_variable_kernels,
    tn_feature_kernels,
    tn_predictor_kernels,
    tn_map_kernels,
    tn_string_kernels,
    tn_table_kernels,
    tn_hash_kernels,
    tn_string_map_kernels,
    tn_string_row_kernels,
    tn_record_kernels,
    tn_sparse_kernels,
    tn_ragged_kernels,
    tn_philox_kernels,
    tn_token_kernels,
    tn_ngram_kernels,
    tn_im2col_kernels,
    tn_softmax_kernels,
    tn_layer_norm_kernels,
    tn_grid_sample_kernels,
    tn_roi_align_kernels,
    tn_nms_kernels,
    tn_rnn_kernels,
    tn_attention_kernels,
    tn_fused_attention_kernels,
    tn_rotary_kernels,
    tn_linear_attention_kernels,
    tn_fused_norm_kernels,
    tn_fused_elementwise_kernels,
    tn_grouped_matmul_kernels,
    tn_digits_kernels,
    tn_gguf_kernels,
    tn_fourier_kernels,
    tn_audio_kernels,
    NULL,
};

const tn_device tn_cpu_device = {{TN_CPU}, builtins, tn_cpu_copy, tn_cpu_multiply};

const tn_kernel_spec *tn_cpu_kernel_for(tn_kind kind)
{
    for (const tn_kernel_spec *const *table = builtins; *table; table++)
        for (const tn_kernel_spec *spec = *table; spec->run; spec++)
            if (spec->kind == kind && !spec->label)
                return spec;
    return tn_cpu_kernel_for(tn_kind_family(kind));
}
