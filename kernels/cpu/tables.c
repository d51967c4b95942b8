#include "kernels/cpu/cpu.h"

const tn_kernel_spec *const tn_cpu_kernel_tables[] = {
    tn_unary_kernels,
    tn_binary_kernels,
    tn_reduce_kernels,
    tn_float_reduce_kernels,
    tn_order_kernels,
    tn_square_matrix_kernels,
    tn_random_kernels,
    tn_quantise_kernels,
    tn_ranged_kernels,
    tn_generator_kernels,
    tn_check_kernels,
    tn_movement_kernels,
    tn_rearrange_kernels,
    tn_gather_kernels,
    tn_scatter_kernels,
    tn_diagonal_kernels,
    tn_selection_kernels,
    tn_unique_kernels,
    tn_pad_kernels,
    tn_matmul_kernels,
    tn_einsum_kernels,
    tn_conv_kernels,
    tn_conv_transpose_kernels,
    tn_conv_reference_kernels,
    tn_pool_kernels,
    tn_normalise_kernels,
    tn_resize_kernels,
    tn_list_kernels,
    tn_variable_kernels,
    tn_learned_kernels,
    tn_patch_kernels,
    tn_softmax_kernels,
    tn_standardise_kernels,
    tn_sampling_kernels,
    tn_region_kernels,
    tn_suppression_kernels,
    tn_recurrent_kernels,
    tn_attention_kernels,
    tn_fourier_kernels,
    tn_audio_kernels,
    NULL,
};

const tn_kernel_spec *tn_cpu_kernel_for(tn_kind kind)
{
    for (const tn_kernel_spec *const *table = tn_cpu_kernel_tables;; table++)
        for (const tn_kernel_spec *spec = *table; spec->run; spec++)
            if (spec->kind == kind && !spec->label)
                return spec;
}
