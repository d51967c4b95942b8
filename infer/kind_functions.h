/* The functions that the table of kinds names, by the file that has them. */
#ifndef TN_INFER_KIND_FUNCTIONS_H
#define TN_INFER_KIND_FUNCTIONS_H

#include "infer/kinds.h"

/* cost.c */
tn_cost_rule tn_determinant_cost, tn_einsum_cost, tn_fft_cost, tn_last_axis_cost, tn_lrn_cost,
    tn_mfcc_cost, tn_pool_cost, tn_quantised_op_cost, tn_reduce_cost, tn_roi_pool_cost;

/* multiply_adds.c */
tn_product_rule tn_attention_products, tn_causal_conv_products, tn_conv_products,
    tn_conv_transpose_products, tn_einsum_products, tn_last_axis_products,
    tn_linear_attention_products, tn_linear_model_products, tn_matmul_products,
    tn_quantised_op_products, tn_rnn_products, tn_self_attention_products;
/* arithmetic.c */
tn_element_rule tn_unary_elements, tn_clip_elements, tn_cast_elements, tn_binary_elements,
    tn_select_elements, tn_reduce_elements, tn_cumulate_elements;
/* attention.c */
tn_shape_rule tn_infer_attention, tn_infer_rotary;
/* bodies.c */
tn_shape_rule tn_infer_branches, tn_infer_while, tn_infer_loop, tn_infer_scan, tn_infer_list_map;
/* classical_ml.c */
tn_shape_rule tn_infer_normaliser, tn_infer_scaler, tn_infer_prediction, tn_infer_lookup,
    tn_infer_categories, tn_infer_picked_features, tn_infer_joined_features, tn_infer_distances,
    tn_infer_zip_map, tn_infer_dense;
tn_cost_rule tn_prediction_cost;
/* diagonals.c */
tn_shape_rule tn_infer_band_part, tn_infer_diagonal, tn_infer_diagonal_part;
/* elementwise.c */
tn_shape_rule tn_infer_unary, tn_infer_clip, tn_infer_cast, tn_infer_bitcast, tn_infer_broadcast,
    tn_infer_select, tn_infer_bias_add, tn_infer_biased_activation, tn_infer_gated_activation,
    tn_infer_scale_channels;
/* fused_attention.c */
tn_shape_rule tn_infer_self_attention, tn_infer_multi_head_attention,
    tn_infer_group_query_attention;
/* generators.c */
tn_shape_rule tn_infer_shape, tn_infer_shape_n, tn_infer_broadcast_shapes, tn_infer_fill,
    tn_infer_eye, tn_infer_range, tn_infer_lin_space, tn_infer_one_hot;
tn_element_rule tn_shape_elements, tn_shape_n_elements, tn_broadcast_shapes_elements,
    tn_fill_like_elements, tn_range_elements;
/* indexing.c */
tn_shape_rule tn_infer_gather, tn_infer_gather_elements, tn_infer_gather_nd, tn_infer_scatter_nd,
    tn_infer_scatter_elements, tn_infer_sparse_to_dense, tn_infer_cache_update,
    tn_infer_invert_permutation, tn_infer_unravel_index;
tn_element_rule tn_scatter_elements;
/* linear_attention.c */
tn_shape_rule tn_infer_linear_attention, tn_infer_causal_conv;
/* lists.c */
tn_shape_rule tn_infer_list_new, tn_infer_list_fill, tn_infer_list_set, tn_infer_list_insert,
    tn_infer_list_get, tn_infer_list_remove, tn_infer_list_resize, tn_infer_list_join,
    tn_infer_list_query;
/* movement.c */
tn_shape_rule tn_infer_transpose, tn_infer_reverse, tn_infer_expand, tn_infer_tile, tn_infer_concat,
    tn_infer_pad, tn_infer_batch_and_space, tn_infer_depth_and_space, tn_infer_reverse_sequence,
    tn_infer_roll;
/* normalisation.c */
tn_shape_rule tn_infer_batch_norm, tn_infer_global_norm, tn_infer_group_norm, tn_infer_layer_norm,
    tn_infer_skip_norm, tn_infer_embed_norm, tn_infer_axes_norm, tn_infer_lrn, tn_infer_softmax,
    tn_infer_loss;
/* packed_weights.c */
tn_shape_rule tn_infer_packed_matmul, tn_infer_packed_gather;
/* packing.c */
tn_shape_rule tn_infer_pack, tn_infer_unpack, tn_infer_dequantise_blocks;
/* products.c */
tn_shape_rule tn_infer_matmul, tn_infer_grouped_matmul, tn_infer_einsum;
/* quantised.c */
tn_shape_rule tn_infer_quantise, tn_infer_codes_and_range, tn_infer_quantised_op,
    tn_infer_quantised_product, tn_infer_ranged_op, tn_infer_requantisation_range;
/* random.c */
tn_shape_rule tn_infer_random, tn_infer_random_key, tn_infer_multinomial, tn_infer_dropout;
/* reductions.c */
tn_shape_rule tn_infer_reduce, tn_infer_cumulate, tn_infer_segments, tn_infer_arg_extreme,
    tn_infer_in_top_k, tn_infer_search, tn_infer_top_k, tn_infer_square_matrices;
/* rnn.c */
tn_shape_rule tn_infer_rnn, tn_infer_quantised_lstm;
/* sampling.c */
tn_shape_rule tn_infer_resize, tn_infer_affine_grid, tn_infer_grid_sample, tn_infer_roi,
    tn_infer_combined_nms, tn_infer_nms;
/* selections.c */
tn_shape_rule tn_infer_non_zero, tn_infer_compress, tn_infer_unique, tn_infer_list_diff,
    tn_infer_partition, tn_infer_stitch;
/* signals.c */
tn_shape_rule tn_infer_fourier, tn_infer_stft, tn_infer_spectrogram, tn_infer_cosine_window,
    tn_infer_mel_weights, tn_infer_mfcc;
/* slices.c */
tn_shape_rule tn_infer_slice, tn_infer_slice_update, tn_infer_split;
/* structure.c */
tn_shape_rule tn_infer_input, tn_infer_const, tn_infer_capture, tn_infer_nothing, tn_infer_identity,
    tn_infer_routed, tn_infer_merge, tn_infer_exit;
/* sparse.c */
tn_shape_rule tn_infer_bincount, tn_infer_fill_empty_rows, tn_infer_sparse_cross,
    tn_infer_sparse_matmul, tn_infer_sparse_reorder, tn_infer_sparse_reshape,
    tn_infer_ragged_gather, tn_infer_ragged_range, tn_infer_ragged_to_dense,
    tn_infer_ragged_to_sparse;
/* tables.c */
tn_shape_rule tn_infer_table, tn_infer_table_find;
/* text.c */
tn_shape_rule tn_infer_normalised_strings, tn_infer_tokens, tn_infer_ngrams, tn_infer_string_join,
    tn_infer_reduce_join, tn_infer_sparse_split, tn_infer_joined_ngrams, tn_infer_records;
/* variables.c */
tn_shape_rule tn_infer_variable, tn_infer_variable_assign, tn_infer_variable_read,
    tn_infer_variable_query;
/* views.c */
tn_shape_rule tn_infer_reshape, tn_infer_flatten, tn_infer_squeeze, tn_infer_unsqueeze,
    tn_infer_ensure_shape;
/* windows.c */
tn_shape_rule tn_infer_conv, tn_infer_conv_transpose, tn_infer_pool, tn_infer_deform_conv,
    tn_infer_extract_patches, tn_infer_sum_patches, tn_infer_unpool;

#endif
