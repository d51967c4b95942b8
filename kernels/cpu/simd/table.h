/* Gathers the loops into the table of one instruction set. */
#ifndef TN_KERNELS_CPU_SIMD_TABLE_H
#define TN_KERNELS_CPU_SIMD_TABLE_H

#include "kernels/cpu/simd/bytes.h"
#include "kernels/cpu/simd/lines.h"
#include "kernels/cpu/simd/maps.h"
#include "kernels/cpu/simd/norms.h"
#include "kernels/cpu/simd/predicates.h"
#include "kernels/cpu/simd/tiles.h"
#include "kernels/cpu/simd/windows.h"
#include "kernels/cpu/simd/winograd.h"

/* clang-format off */
#define TABLE(name) { \
    name, LANES, PANEL, \
    { \
        [TN_ABS] = map_abs, \
        [TN_CEIL] = map_ceil, \
        [TN_CLAMP] = map_clamp, \
        [TN_COS] = map_cos, \
        [TN_ELU] = map_elu, \
        [TN_ERF] = map_erf, \
        [TN_ERFC] = map_erfc, \
        [TN_EXP] = map_exp, \
        [TN_FLOOR] = map_floor, \
        [TN_GELU] = map_gelu, \
        [TN_GELU_TANH] = map_gelu_tanh, \
        [TN_HARD_SIGMOID] = map_hard_sigmoid, \
        [TN_HARD_SWISH] = map_hard_swish, \
        [TN_LEAKY_RELU] = map_leaky_relu, \
        [TN_LOG] = map_log, \
        [TN_MISH] = map_mish, \
        [TN_NEG] = map_neg, \
        [TN_RECIPROCAL] = map_reciprocal, \
        [TN_RELU] = map_relu, \
        [TN_ROUND] = map_round, \
        [TN_RSQRT] = map_rsqrt, \
        [TN_SELU] = map_selu, \
        [TN_SIGMOID] = map_sigmoid, \
        [TN_SIN] = map_sin, \
        [TN_SOFTPLUS] = map_softplus, \
        [TN_SOFTSIGN] = map_softsign, \
        [TN_SQRT] = map_sqrt, \
        [TN_SQUARE] = map_square, \
        [TN_SWISH] = map_swish, \
        [TN_TANH] = map_tanh, \
    }, \
    { \
        [TN_ADD] = zip_add, \
        [TN_DIV] = zip_div, \
        [TN_MAXIMUM] = zip_maximum, \
        [TN_MINIMUM] = zip_minimum, \
        [TN_MUL] = zip_mul, \
        [TN_POW] = zip_pow, \
        [TN_PRELU] = zip_prelu, \
        [TN_SQUARED_DIFFERENCE] = zip_squared_difference, \
        [TN_SUB] = zip_sub, \
    }, \
    { \
        [TN_EQUAL] = is_equal, \
        [TN_GREATER] = is_greater, \
        [TN_GREATER_EQUAL] = is_greater_equal, \
        [TN_LESS] = is_less, \
        [TN_LESS_EQUAL] = is_less_equal, \
        [TN_NOT_EQUAL] = is_not_equal, \
    }, \
    {[TN_AND] = are_both, [TN_OR] = is_either, [TN_XOR] = is_only_one}, \
    select_words, scale_and_shift, sum, sum_rows, softmax, squared_distance, standardise, \
    tile, byte_tile, X86_TILES, rescale, byte_window, add_bytes, \
    decode_lines, combine_lines, dot_lines, turn_lines, pack_windows, \
    winograd_filter, winograd_patch, winograd_result, \
    copy_rows, depthwise_plane, depthwise_row, \
}
/* clang-format on */

#endif
