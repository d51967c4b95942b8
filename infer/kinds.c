/* The table of kinds: first the fields of each struct of parameters, then a row for each kind. */
#include "graph/params/attention.h"
#include "graph/params/classical_ml.h"
#include "graph/params/packing.h"
#include "graph/params/quantised.h"
#include "graph/params/rnn.h"
#include "graph/params/sampling.h"
#include "graph/params/signals.h"
#include "graph/params/state.h"
#include "graph/params/text.h"
#include "infer/derived_fields.h"
#include "infer/shape_rules.h"

typedef tn_predictor tn_predictor_params;

/* clang-format off */
/* `of` is the X of a struct tn_X_params. */
#define AT(of, member) offsetof(tn_##of##_params, member)
#define TYPE(of, member) _Generic(((tn_##of##_params *)0)->member, \
    bool: TN_FIELD_BOOL, int: TN_FIELD_INT, int64_t: TN_FIELD_INTEGER, float: TN_FIELD_FLOAT, \
    double: TN_FIELD_DOUBLE, const char *: TN_FIELD_WORD, tn_list: TN_FIELD_LIST)

#define NAMED(name, of, member) name, TYPE(of, member), AT(of, member)
#define FIELD(of, member) NAMED(#member, of, member)
#define AXIS(of, member) #member, TN_FIELD_AXIS, AT(of, member)
#define AXES(of, set) "axes", TN_FIELD_AXES, AT(of, axes), AT(of, set)
#define DTYPE(of, member) #member, TN_FIELD_DTYPE, AT(of, member)
#define KIND(name, of, member) name, TN_FIELD_KIND, AT(of, member)
#define CHOICE(name, of, member, ...) \
    name, TN_FIELD_CHOICE, AT(of, member), .choices = (const char *const[]){__VA_ARGS__, NULL}
#define DERIVED(name, type, by, which) name, TN_FIELD_##type, which, .accessor = &tn_##by##_accessor
#define VARIANT(value) .is_variant = true, .usual = (value)

#define FIELDS(...) (const tn_field[]){__VA_ARGS__, {0}}
#define LAYOUT(name, of, ...) \
    static const tn_params_layout name = {sizeof(tn_##of##_params), FIELDS(__VA_ARGS__)}
#define LAYOUT_WITH(start, name, of, ...) \
    static const tn_params_layout name = {sizeof(tn_##of##_params), FIELDS(__VA_ARGS__), start}

_Static_assert(AT(conv, window) + AT(deform, conv) + AT(patch, window) + AT(pool, window) == 0,
               "a window comes first in its struct");
#define WINDOW_LIST(name, by, member) \
    {DERIVED(name, PER_SPATIAL_AXIS, by, offsetof(tn_window_axis, member))}
#define WINDOW \
    WINDOW_LIST("kernel_shape", window, size), WINDOW_LIST("strides", window, stride), \
    WINDOW_LIST("dilations", window, dilation), \
    WINDOW_LIST("pads_before", window, before), WINDOW_LIST("pads_after", window, after), \
    {CHOICE("padding", pool, window.padding, "explicit", "same_upper", "same_lower")}, \
    {NAMED("channels_last", pool, window.channels_last)}
#define CONVOLUTION WINDOW, {FIELD(conv, groups), .usual = 1}, \
    {CHOICE("filter_layout", conv, filter, "oihw", "hwio", "hwcm")}
#define EPILOGUE(of) {KIND("activation", of, epilogue.activation.kind), VARIANT(TN_OPAQUE)}, \
    {NAMED("activation_alpha", of, epilogue.activation.alpha)}, \
    {NAMED("activation_beta", of, epilogue.activation.beta)}, \
    {NAMED("normalises", of, epilogue.normalises), VARIANT(false)}
#define INTERPOLATION(of) \
    {CHOICE("interpolation", of, interpolation, "nearest", "linear", "cubic", "area")}

/* Lists, variables, and classical machine learning */
LAYOUT(list, list, {DTYPE(list, dtype)}, {FIELD(list, axis)}, {FIELD(list, keeps_axis)},
       {FIELD(list, is_shared)}, {FIELD(list, is_optional)},
       {CHOICE("query", list, query, "length", "any", "item_shape")});
LAYOUT(variable, variable, {DTYPE(variable, dtype)});
LAYOUT(assign, assign, {FIELD(assign, sign)}, {FIELD(assign, keeps_shape)});
LAYOUT(variable_read, read, {KIND("then", read, kind)});
LAYOUT(predictor, predictor, {FIELD(predictor, targets)}, {FIELD(predictor, features)},
       {CHOICE("post_transform", predictor, transform,
               "none", "softmax", "logistic", "softmax_zero", "probit")},
       {CHOICE("aggregate", predictor, aggregate, "average", "sum", "min", "max")});
LAYOUT(binarise, unary, {NAMED("threshold", unary, alpha)});
static const tn_params_layout normaliser = {sizeof(tn_row_norm),
    FIELDS({"norm", TN_FIELD_CHOICE, .choices = (const char *const[]){"max", "l1", "l2", NULL}})};
LAYOUT(categories, table, {FIELD(table, refuses_unknown)});
LAYOUT(joined, join, {FIELD(join, widths)});
LAYOUT(distances, distance, {FIELD(distance, squared)});

/* Text */
LAYOUT(wording, wording, {CHOICE("case", wording, letter_case, "same", "lower", "upper")},
       {FIELD(wording, ignores_case)});
LAYOUT(delimiter, delimiter, {FIELD(delimiter, most_splits)});
LAYOUT(tokens, token, {FIELD(token, separates)}, {FIELD(token, shortest)}, {FIELD(token, marks_ends)});
LAYOUT(ngrams, ngram, {FIELD(ngram, shortest)}, {FIELD(ngram, longest)}, {FIELD(ngram, most_skips)},
       {CHOICE("weighting", ngram, weighting, "tf", "idf", "tf_idf")});
LAYOUT(hash, hash, {FIELD(hash, seed)});

/* Elementwise kinds, reductions and order */
LAYOUT(unary, unary, {FIELD(unary, alpha)}, {FIELD(unary, beta)});
LAYOUT(activation, unary, {KIND("activation", unary, kind)}, {NAMED("activation_alpha", unary, alpha)});
LAYOUT(scale_channels, scale_channels, {FIELD(scale_channels, scale)});
LAYOUT(clamp, unary, {NAMED("low", unary, alpha)}, {NAMED("high", unary, beta)});
LAYOUT(cast, cast, {DTYPE(cast, to)});
LAYOUT(clip, clip, {FIELD(clip, low_wins)});
LAYOUT(variant, binary, {KIND("acts_as", binary, kind)});
LAYOUT(bias_add, bias_add, {AXIS(bias_add, axis)});
LAYOUT(where, select, {FIELD(select, by_rows), VARIANT(false)});
LAYOUT(reduce, reduce, {AXES(reduce, reduced)}, {FIELD(reduce, keep_dims)});
LAYOUT(cumulate, cumulate, {KIND("reduction", cumulate, reduction)}, {AXIS(cumulate, axis)},
       {FIELD(cumulate, exclusive), VARIANT(false)}, {FIELD(cumulate, reverse), VARIANT(false)});
LAYOUT(segments, segment, {KIND("reduction", segment, reduction)}, {FIELD(segment, gathers)},
       {FIELD(segment, sorted)}, {FIELD(segment, root_of_size)});
LAYOUT(arg_extreme, order, {AXIS(order, axis)}, {FIELD(order, keep_dims)}, {FIELD(order, last_wins)});
LAYOUT(top_k, order, {AXIS(order, axis)}, {NAMED("k", order, count)},
       {FIELD(order, smallest), VARIANT(false)});
LAYOUT(search, search, {FIELD(search, after_equals)});
LAYOUT(draw, random, {FIELD(random, offset)}, {FIELD(random, scale)},
       {CHOICE("distribution", random, distribution,
               "uniform", "uniform_integers", "normal", "truncated_normal", "bernoulli")});

/* Quantisation */
LAYOUT(quantise, quantise, {FIELD(quantise, axis)}, {NAMED("block_size", quantise, block)},
       {DTYPE(quantise, dtype)});
LAYOUT(min_max, range, {CHOICE("mode", range, mode, "min_combined", "min_first", "scaled")},
       {NAMED("narrow_range", range, narrow)}, {FIELD(range, ties_to_even)}, {FIELD(range, bits)},
       {FIELD(range, low)}, {FIELD(range, high)}, {FIELD(range, axis)}, {FIELD(range, is_signed)});
LAYOUT(quantised_op, coded, {KIND("acts_as", coded, kind)});
#define PACKING(of) {NAMED("bits", of, packing.bits)}, {NAMED("block_size", of, packing.block)}
LAYOUT(packed_gather, packed_gather, PACKING(packed_gather), {AXIS(packed_gather, axis)},
       {AXIS(packed_gather, block_axis)});
LAYOUT(packed_matmul, packed_matmul, PACKING(packed_matmul), {FIELD(packed_matmul, depth)},
       {FIELD(packed_matmul, columns)});
LAYOUT(digits, digits, {AXIS(digits, axis)}, {FIELD(digits, radix)}, {NAMED("group_size", digits, group)});
LAYOUT(block_format, block_format, {NAMED("block_size", block_format, elements)},
       {NAMED("block_bytes", block_format, bytes)}, {FIELD(block_format, sizes)});

/* Generators, views, movement and indexing */
LAYOUT(shape, shape, {CHOICE("query", shape, query, "dims", "size", "rank")},
       {FIELD(shape, start)}, {FIELD(shape, end)});
LAYOUT(fill, fill, {FIELD(fill, dims)}, {DERIVED("value", OTHER, fill_value, 0)});
LAYOUT(eye, eye, {FIELD(eye, diagonal)});
LAYOUT(range, arange, {FIELD(arange, counts_in_float64)});
LAYOUT(one_hot, one_hot, {FIELD(one_hot, axis)}, {FIELD(one_hot, wraps)});
LAYOUT(flatten, axis, {AXIS(axis, axis)});
LAYOUT(sizes, sizes, {FIELD(sizes, sizes)});
LAYOUT(axes, axes, {AXES(axes, set)});
LAYOUT(transpose, axes, {"perm", TN_FIELD_PERMUTATION, AT(axes, axes)});
LAYOUT(band, band, {FIELD(band, lowest)}, {FIELD(band, highest)});
LAYOUT(blocks, block, {NAMED("block_shape", block, block)}, {FIELD(block, margins)});
LAYOUT(concat, concat, {AXIS(concat, axis)}, {FIELD(concat, stacks), VARIANT(false)});
LAYOUT(depth, depth, {NAMED("block_size", depth, block)}, {FIELD(depth, channels_last)},
       {FIELD(depth, cells_together)});
LAYOUT(diagonal, diagonal, {NAMED("lowest", diagonal, band.lowest)},
       {NAMED("highest", diagonal, band.highest)}, {FIELD(diagonal, overwrites)},
       {FIELD(diagonal, whole)}, {FIELD(diagonal, upper_right)}, {FIELD(diagonal, lower_right)});
LAYOUT(gather, axis, {AXIS(axis, axis)}, {FIELD(axis, batch_dims), VARIANT(0)}, {FIELD(axis, wraps)});
LAYOUT_WITH(tn_start_pad, pad, pad,
       {DERIVED("pads_before", PER_AXIS, pad, AT(pad, before))},
       {DERIVED("pads_after", PER_AXIS, pad, AT(pad, after))},
       {CHOICE("mode", pad, mode, "constant", "reflect", "symmetric", "edge", "wrap")},
       {DERIVED("value", OTHER, pad_value, 0)});
LAYOUT(reverse_sequence, reverse_sequence, {AXIS(reverse_sequence, batch_axis)},
       {AXIS(reverse_sequence, time_axis)});
LAYOUT(roll, roll, {FIELD(roll, shifts)}, {FIELD(roll, axes)});
LAYOUT_WITH(tn_start_slice, slice, slice,
       {DERIVED("begins", PER_AXIS, slice, TN_SLICE_BEGINS)},
       {DERIVED("ends", PER_AXIS, slice, TN_SLICE_ENDS)},
       {DERIVED("steps", PER_AXIS, slice, TN_SLICE_STEPS)},
       {DERIVED("offsets", PER_AXIS, slice, TN_SLICE_OFFSETS)},
       {DERIVED("sizes", PER_AXIS, slice, TN_SLICE_SIZES)},
       {DERIVED("keeps_axes", OTHER, keeps_axes, 0)});
LAYOUT_WITH(tn_start_split, split, split, {AXIS(split, axis)},
       {DERIVED("sizes", OTHER, split_sizes, 0)}, {FIELD(split, unstacks), VARIANT(false)});
LAYOUT(cache_update, cache_update, {AXIS(cache_update, axis)}, {FIELD(cache_update, circular)});
LAYOUT(indices, index, {FIELD(index, axis)}, {FIELD(index, batch_dims), VARIANT(0)},
       {KIND("reduction", index, combine), VARIANT(TN_OPAQUE)}, {FIELD(index, wraps)},
       {FIELD(index, skips_bad)}, {FIELD(index, from_zeros), VARIANT(false)});
LAYOUT(selection, selection, {FIELD(selection, axis)}, {FIELD(selection, flattens)},
       {FIELD(selection, sorted)});
LAYOUT(non_zero, non_zero, {FIELD(non_zero, by_axis)});

/* Neural networks */
LAYOUT_WITH(tn_start_window, conv, conv, CONVOLUTION, EPILOGUE(conv), {NAMED("adds", conv, epilogue.adds), VARIANT(false)});
LAYOUT_WITH(tn_start_window, conv_transpose, conv, CONVOLUTION, EPILOGUE(conv), {FIELD(conv, has_sizes)},
       {NAMED("output_padding", conv, extra)});
LAYOUT_WITH(tn_start_window, deform_conv, deform, CONVOLUTION, {FIELD(deform, offset_groups)});
LAYOUT(grouped_matmul, matmul, {FIELD(matmul, transpose_b), VARIANT(false)});
LAYOUT(einsum, einsum, {FIELD(einsum, equation)});
LAYOUT(matmul, matmul, {FIELD(matmul, transpose_a), VARIANT(false)},
       {FIELD(matmul, transpose_b), VARIANT(false)}, {FIELD(matmul, alpha), VARIANT(1)},
       {FIELD(matmul, beta), VARIANT(1)}, {FIELD(matmul, matrices_only)}, EPILOGUE(matmul));
LAYOUT_WITH(tn_start_window, pool, pool, WINDOW, {NAMED("ceil_mode", pool, window.rounds_up)},
       {NAMED("count_include_pad", pool, counts_padding)}, {NAMED("p", pool, power)});
LAYOUT_WITH(tn_start_window, patches, patch, WINDOW);
LAYOUT(batch_norm, batch_norm, {AXIS(batch_norm, axis)}, {FIELD(batch_norm, epsilon)},
       {FIELD(batch_norm, momentum)}, {FIELD(batch_norm, training), VARIANT(false)},
       {FIELD(batch_norm, per_element), VARIANT(false)});
LAYOUT(global_norm, global_norm, {FIELD(global_norm, epsilon)}, {FIELD(global_norm, scales)});
LAYOUT(group_norm, group_norm, {FIELD(group_norm, groups)}, {FIELD(group_norm, epsilon)},
       {FIELD(group_norm, scales_groups)});
LAYOUT(layer_norm, layer_norm, {AXIS(layer_norm, axis)}, {FIELD(layer_norm, epsilon)});
LAYOUT(axes_norm, axes_norm, {AXES(axes_norm, spanned)}, {FIELD(axes_norm, epsilon)},
       {CHOICE("norm", axes_norm, norm, "l1", "l2", "deviation", "one")});
LAYOUT(lrn, local_response, {AXIS(local_response, axis)}, {FIELD(local_response, before)},
       {FIELD(local_response, after)}, {FIELD(local_response, bias)},
       {FIELD(local_response, alpha)}, {FIELD(local_response, beta)});
LAYOUT(softmax, softmax, {AXIS(softmax, axis)}, {FIELD(softmax, flattens), VARIANT(false)},
       {FIELD(softmax, log), VARIANT(false)});
LAYOUT(loss, loss, {FIELD(loss, from_logits)}, {FIELD(loss, sums)}, {FIELD(loss, averages)},
       {FIELD(loss, ignores)}, {NAMED("ignore_index", loss, ignored)});
LAYOUT(rnn, recurrent, {NAMED("hidden_size", recurrent, hidden)}, {FIELD(recurrent, directions)},
       {FIELD(recurrent, backwards)}, {FIELD(recurrent, batch_first)}, {FIELD(recurrent, clip)},
       {NAMED("linear_before_reset", recurrent, resets_product)},
       {NAMED("input_forget", recurrent, couples_gates)});
_Static_assert(AT(multi_head, attention) + AT(group_query, attention) == 0,
               "plain attention comes first in the struct of a fused kind");
#define ATTENTION {NAMED("query_heads", attention, operands[TN_QUERIES].heads)}, \
    {NAMED("key_heads", attention, operands[TN_KEYS].heads)}, \
    {NAMED("left_window", attention, left)}, {NAMED("right_window", attention, right)}, \
    {FIELD(attention, has_scale)}, {FIELD(attention, scale)}, {NAMED("softcap", attention, cap)}
LAYOUT(attention, attention, ATTENTION);
LAYOUT(multi_head, multi_head, ATTENTION, {FIELD(multi_head, causal)},
       {FIELD(multi_head, padding_score)});
LAYOUT(group_query, group_query, ATTENTION, {FIELD(group_query, rotates)},
       {FIELD(group_query, interleaved)}, {FIELD(group_query, has_sinks)});
LAYOUT(linear_attention, linear_attention, {FIELD(linear_attention, scale)},
       {NAMED("query_heads", linear_attention, operands[TN_QUERIES].heads)},
       {NAMED("value_heads", linear_attention, operands[TN_VALUES].heads)});
LAYOUT(causal_conv, causal_conv, {FIELD(causal_conv, dilation)},
       {KIND("activation", causal_conv, activation.kind)});
LAYOUT(rotary, rotary, {NAMED("heads", rotary, input.heads)}, {FIELD(rotary, rotated)},
       {FIELD(rotary, interleaved)});

/* Images and signals */
LAYOUT(resize, resize, INTERPOLATION(resize), {FIELD(resize, axes)}, {FIELD(resize, by_scales)},
       {CHOICE("alignment", resize, alignment, "asymmetric", "align_corners", "half_pixel",
               "pytorch_half_pixel", "half_pixel_symmetric", "tf_half_pixel_for_nn",
               "tf_crop_and_resize")},
       {CHOICE("nearest_mode", resize, nearest, "round_prefer_floor", "round_prefer_ceil", "floor",
               "ceil", "by_scale")},
       {FIELD(resize, cubic_slope)}, {FIELD(resize, excludes_outside)}, {FIELD(resize, antialias)});
LAYOUT(grid, grid, INTERPOLATION(grid), {NAMED("align_corners", grid, aligns_corners)},
       {CHOICE("padding_mode", grid, border, "zeros", "border", "reflection")});
LAYOUT(roi, region, INTERPOLATION(region), {FIELD(region, height)}, {FIELD(region, width)},
       {FIELD(region, half_pixel)}, {FIELD(region, takes_maximum)},
       {NAMED("spatial_scale", region, scale)}, {NAMED("sampling_ratio", region, samples)});
LAYOUT(nms, suppression, {FIELD(suppression, batched)}, {FIELD(suppression, centred)},
       {FIELD(suppression, pads)});
LAYOUT(combined_nms, detections, {FIELD(detections, fits_classes)}, {FIELD(detections, clips)});
LAYOUT(fourier, fourier, {AXIS(fourier, axis)}, {FIELD(fourier, axis_count)},
       {FIELD(fourier, inverse), VARIANT(false)}, {NAMED("onesided", fourier, halved)},
       {FIELD(fourier, in_parts)}, {FIELD(fourier, lengths)});
LAYOUT(frames, frames, {FIELD(frames, length)}, {FIELD(frames, step)},
       {NAMED("onesided", frames, halved)}, {FIELD(frames, squared)});
LAYOUT(cosine_window, cosine_window, {FIELD(cosine_window, periodic)},
       {NAMED("a0", cosine_window, terms[0])}, {NAMED("a1", cosine_window, terms[1])},
       {NAMED("a2", cosine_window, terms[2])});
LAYOUT(mfcc, cepstrum, {FIELD(cepstrum, lowest)}, {FIELD(cepstrum, highest)},
       {FIELD(cepstrum, bands)}, {FIELD(cepstrum, coefficients)});
/* clang-format on */

enum {
    ANY_RANK = TN_ANY_RANK,
    COMMUTATIVE = TN_TRAIT_COMMUTATIVE,
    MONOID = TN_TRAIT_COMMUTATIVE | TN_TRAIT_ASSOCIATIVE,
    IDEMPOTENT = TN_TRAIT_IDEMPOTENT,
    ELEMENTWISE = TN_TRAIT_ELEMENTWISE,
    RISING = TN_TRAIT_RISING,
    STEPPED = TN_TRAIT_STEPPED,
    MOVES = TN_TRAIT_MOVES,
    LINEAR = TN_TRAIT_LINEAR_IN_FIRST,
    BILINEAR = TN_TRAIT_LINEAR_IN_FIRST | TN_TRAIT_LINEAR_IN_SECOND,
};

/* CastLike only looks at the dtype of its second operand. */
static unsigned cast_lacks(const tn_node *node)
{
    return node->inputs.count > 1 ? ELEMENTWISE : 0;
}

/* TensorFlow's old Select goes by rows. */
static unsigned select_lacks(const tn_node *node)
{
    return node->params ? ELEMENTWISE : 0;
}

/* A quotient of integers is rounded. */
static unsigned quotient_lacks(const tn_node *node)
{
    return tn_dtype_in(tn_value_dtype(tn_output(node, 0)), TN_FLOATS | TN_COMPLEX) ? 0 : LINEAR;
}

static unsigned conv_lacks(const tn_node *node)
{
    const tn_conv_params *p = node->params;
    return p && !tn_input(node, 2) && tn_epilogue_is_bare(&p->epilogue) ? 0 : BILINEAR;
}

static unsigned matmul_lacks(const tn_node *node)
{
    const tn_matmul_params *p = node->params;
    return p && !tn_input(node, 2) && tn_epilogue_is_bare(&p->epilogue) ? 0 : BILINEAR;
}

/* An index out of range may give zeros. */
static unsigned gather_nd_lacks(const tn_node *node)
{
    const tn_index_params *p = node->params;
    return p && !p->skips_bad ? 0 : MOVES;
}

const tn_kind_row tn_kinds[TN_KIND_COUNT] = {
    /* Structure */
    [TN_INPUT] = {tn_infer_input, ANY_RANK},
    [TN_CONST] = {tn_infer_const},
    [TN_CAPTURE] = {tn_infer_capture},
    [TN_NO_OP] = {tn_infer_nothing},
    [TN_IDENTITY] = {tn_infer_identity, ANY_RANK},
    [TN_ASSERT] = {tn_infer_nothing, ANY_RANK},
    [TN_CHECK_NUMERICS] = {tn_infer_routed, ANY_RANK},
    [TN_PRINT] = {tn_infer_routed, ANY_RANK},

    /* Control flow */
    [TN_CALL] = {tn_infer_branches, ANY_RANK},
    [TN_CASE] = {tn_infer_branches, ANY_RANK},
    [TN_IF] = {tn_infer_branches, ANY_RANK},
    [TN_LIST_MAP] = {tn_infer_list_map, ANY_RANK},
    [TN_LOOP] = {tn_infer_loop, ANY_RANK},
    [TN_SCAN_LOOP] = {tn_infer_scan, ANY_RANK},
    [TN_WHILE] = {tn_infer_while, ANY_RANK},
    [TN_ENTER] = {tn_infer_routed, ANY_RANK},
    [TN_EXIT] = {tn_infer_exit, ANY_RANK},
    [TN_LOOP_COND] = {tn_same_shape},
    [TN_MERGE] = {tn_infer_merge, ANY_RANK},
    [TN_SWITCH] = {tn_infer_routed, ANY_RANK},
    [TN_NEXT_ITERATION] = {tn_infer_routed, ANY_RANK},

    /* Lists of tensors */
    [TN_LIST_CONCAT] = {tn_infer_list_join, ANY_RANK, &list},
    [TN_LIST_FILL] = {tn_infer_list_fill, ANY_RANK, &list},
    [TN_LIST_GET] = {tn_infer_list_get, ANY_RANK, &list},
    [TN_LIST_INSERT] = {tn_infer_list_insert, ANY_RANK, &list},
    [TN_LIST_NEW] = {tn_infer_list_new, ANY_RANK, &list},
    [TN_LIST_QUERY] = {tn_infer_list_query, ANY_RANK, &list},
    [TN_LIST_REMOVE] = {tn_infer_list_remove, ANY_RANK, &list},
    [TN_LIST_RESIZE] = {tn_infer_list_resize, ANY_RANK, &list},
    [TN_LIST_SET] = {tn_infer_list_set, ANY_RANK, &list},
    [TN_LIST_STACK] = {tn_infer_list_join, ANY_RANK, &list},

    /* Variables */
    [TN_VARIABLE] = {tn_infer_variable, 0, &variable},
    [TN_VARIABLE_ASSIGN] = {tn_infer_variable_assign, ANY_RANK, &assign},
    [TN_VARIABLE_QUERY] = {tn_infer_variable_query, ANY_RANK},
    [TN_VARIABLE_READ] = {tn_infer_variable_read, ANY_RANK, &variable_read},

    /* Lookup tables */
    [TN_TABLE] = {tn_infer_table, ANY_RANK},
    [TN_TABLE_FIND] = {tn_infer_table_find, ANY_RANK},
    [TN_TABLE_SIZE] = {tn_infer_variable_query, ANY_RANK},
    [TN_TABLE_UPDATE] = {tn_infer_nothing, ANY_RANK},

    /* Maps */
    [TN_MAP_TO_DENSE] = {tn_infer_dense, ANY_RANK},
    [TN_ZIP_MAP] = {tn_infer_zip_map, ANY_RANK},

    /* Classical machine learning */
    [TN_BINARISE] = {tn_same_shape, 0, &binarise},
    [TN_DISTANCES] = {tn_infer_distances, ANY_RANK, &distances, .cost = tn_last_axis_cost},
    [TN_ENCODE_CATEGORIES] = {tn_infer_categories, 0, &categories},
    [TN_IMPUTE] = {tn_same_shape},
    [TN_JOIN_FEATURES] = {tn_infer_joined_features, 0, &joined},
    [TN_LINEAR_MODEL] = {tn_infer_prediction, 0, &predictor, .products = tn_linear_model_products},
    [TN_LOOKUP] = {tn_infer_lookup},
    [TN_NORMALISE_ROWS] = {tn_infer_normaliser, 0, &normaliser},
    [TN_PICK_FEATURES] = {tn_infer_picked_features},
    [TN_SCALE_FEATURES] = {tn_infer_scaler},
    [TN_SUPPORT_VECTOR_MACHINE] = {tn_infer_prediction, 0, &predictor, .cost = tn_prediction_cost},
    [TN_TREE_ENSEMBLE] = {tn_infer_prediction, 0, &predictor, .cost = tn_prediction_cost},

    /* Text */
    [TN_COUNT_NGRAMS] = {tn_infer_ngrams, 0, &ngrams},
    [TN_FORMAT_NUMBER] = {tn_same_shape},
    [TN_HASH_BUCKET] = {tn_same_shape},
    [TN_JOIN_NGRAMS] = {tn_infer_joined_ngrams, ANY_RANK},
    [TN_MURMUR_HASH] = {tn_same_shape, 0, &hash},
    [TN_PARSE_NUMBER] = {tn_same_shape},
    [TN_PARSE_RECORDS] = {tn_infer_records, ANY_RANK},
    [TN_REDUCE_JOIN] = {tn_infer_reduce_join},
    [TN_REGEX_MATCH] = {tn_same_shape},
    [TN_REGEX_REPLACE] = {tn_same_shape},
    [TN_SPARSE_SPLIT] = {tn_infer_sparse_split, ANY_RANK},
    [TN_STRING_CASE] = {tn_same_shape},
    [TN_STRING_CONCAT] = {tn_infer_broadcast},
    [TN_STRING_JOIN] = {tn_infer_string_join},
    [TN_STRING_LENGTH] = {tn_same_shape},
    [TN_STRING_NORMALISE] = {tn_infer_normalised_strings, 0, &wording},
    [TN_STRING_SPLIT] = {tn_infer_tokens, 0, &delimiter},
    [TN_STRING_STRIP] = {tn_same_shape},
    [TN_SUBSTRING] = {tn_infer_broadcast},
    [TN_TOKENISE] = {tn_infer_tokens, 0, &tokens},

    /* Sparse and ragged tensors */
    [TN_BINCOUNT] = {tn_infer_bincount, ANY_RANK},
    [TN_FILL_EMPTY_ROWS] = {tn_infer_fill_empty_rows, ANY_RANK},
    [TN_RAGGED_GATHER] = {tn_infer_ragged_gather, ANY_RANK},
    [TN_RAGGED_RANGE] = {tn_infer_ragged_range, ANY_RANK},
    [TN_RAGGED_TO_DENSE] = {tn_infer_ragged_to_dense, ANY_RANK},
    [TN_RAGGED_TO_SPARSE] = {tn_infer_ragged_to_sparse, ANY_RANK},
    [TN_SPARSE_CROSS] = {tn_infer_sparse_cross, ANY_RANK},
    [TN_SPARSE_MATMUL] = {tn_infer_sparse_matmul, ANY_RANK},
    [TN_SPARSE_REORDER] = {tn_infer_sparse_reorder, ANY_RANK},
    [TN_SPARSE_RESHAPE] = {tn_infer_sparse_reshape, ANY_RANK},

    /* Elementwise, one operand */
    [TN_UNARY] = {tn_infer_unary, ANY_RANK | ELEMENTWISE, &unary, .elements = tn_unary_elements},
    [TN_ABS] = {.traits = IDEMPOTENT},
    [TN_ATAN] = {.traits = RISING},
    [TN_CEIL] = {.traits = IDEMPOTENT | RISING | STEPPED},
    [TN_CLAMP] = {.params = &clamp},
    [TN_ERF] = {.traits = RISING},
    [TN_EXP] = {.traits = RISING},
    [TN_FLOOR] = {.traits = IDEMPOTENT | RISING | STEPPED},
    [TN_NEG] = {.traits = LINEAR},
    [TN_RELU] = {.traits = IDEMPOTENT | RISING},
    [TN_ROUND] = {.traits = IDEMPOTENT | STEPPED},
    [TN_SIGMOID] = {.traits = RISING},
    [TN_SIGN] = {.traits = IDEMPOTENT | STEPPED},
    [TN_TANH] = {.traits = RISING},
    [TN_BITCAST] = {tn_infer_bitcast},
    [TN_CAST] = {tn_infer_cast, ANY_RANK | ELEMENTWISE, &cast, .data = 1,
                 .elements = tn_cast_elements, .lacks = cast_lacks},
    [TN_CLIP] = {tn_infer_clip, ANY_RANK | ELEMENTWISE, &clip, .elements = tn_clip_elements},

    /* Elementwise with broadcasting; more than two operands are folded from the left */
    [TN_BINARY] = {tn_infer_broadcast, ANY_RANK | ELEMENTWISE, .elements = tn_binary_elements},
    [TN_ADD] = {.traits = MONOID},
    [TN_AND] = {.traits = MONOID | IDEMPOTENT},
    [TN_BIT_AND] = {.traits = MONOID | IDEMPOTENT},
    [TN_BIT_OR] = {.traits = MONOID | IDEMPOTENT},
    [TN_BIT_XOR] = {.traits = MONOID},
    [TN_DIV] = {.traits = LINEAR, .lacks = quotient_lacks},
    [TN_EQUAL] = {.traits = COMMUTATIVE | STEPPED},
    [TN_FLOOR_DIV] = {.traits = STEPPED},
    [TN_FLOOR_MOD] = {.traits = STEPPED},
    [TN_GREATER] = {.traits = STEPPED},
    [TN_GREATER_EQUAL] = {.traits = STEPPED},
    [TN_LESS] = {.traits = STEPPED},
    [TN_LESS_EQUAL] = {.traits = STEPPED},
    [TN_MAXIMUM] = {.traits = MONOID | IDEMPOTENT},
    [TN_MINIMUM] = {.traits = MONOID | IDEMPOTENT},
    [TN_MOD] = {.traits = STEPPED, .params = &variant},
    [TN_MUL] = {.traits = MONOID | BILINEAR},
    [TN_NOT_EQUAL] = {.traits = COMMUTATIVE | STEPPED},
    [TN_OR] = {.traits = MONOID | IDEMPOTENT},
    [TN_SHIFT] = {.params = &variant},
    [TN_SQUARED_DIFFERENCE] = {.traits = COMMUTATIVE},
    [TN_TRUNCATE_DIV] = {.traits = STEPPED},
    [TN_TRUNCATE_MOD] = {.traits = STEPPED},
    [TN_XOR] = {.traits = MONOID},
    [TN_BIAS_ADD] = {tn_infer_bias_add, ANY_RANK, &bias_add},
    [TN_BIASED_ACTIVATION] = {tn_infer_biased_activation, ANY_RANK, &activation},
    [TN_GATED_ACTIVATION] = {tn_infer_gated_activation, 0, &activation},
    [TN_SCALE_CHANNELS] = {tn_infer_scale_channels, 0, &scale_channels},
    [TN_SELECT] = {tn_infer_select, ELEMENTWISE, &where, .elements = tn_select_elements,
                   .lacks = select_lacks},

    /* Reductions */
    [TN_REDUCE] = {tn_infer_reduce, ANY_RANK, &reduce, .data = 1, .cost = tn_reduce_cost,
                   .elements = tn_reduce_elements},
    [TN_REDUCE_MEAN] = {.traits = LINEAR, .lacks = quotient_lacks},
    [TN_REDUCE_SUM] = {.traits = LINEAR},
    [TN_CUMULATE] = {tn_infer_cumulate, ANY_RANK, &cumulate, .data = 1,
                     .elements = tn_cumulate_elements},
    [TN_SEGMENT_REDUCE] = {tn_infer_segments, 0, &segments},

    /* Order */
    [TN_ARG_EXTREME] = {tn_infer_arg_extreme, 0, &arg_extreme, .data = 1, .cost = tn_reduce_cost},
    [TN_BUCKETISE] = {tn_same_shape, ANY_RANK},
    [TN_IN_TOP_K] = {tn_infer_in_top_k, ANY_RANK},
    [TN_SEARCH_SORTED] = {tn_infer_search, ANY_RANK, &search},
    [TN_TOP_K] = {tn_infer_top_k, 0, &top_k, .data = 1, .cost = tn_reduce_cost},

    /* Square matrices */
    [TN_DETERMINANT] = {tn_infer_square_matrices, .cost = tn_determinant_cost},
    [TN_MATRIX_INVERSE] = {tn_infer_square_matrices, .cost = tn_last_axis_cost},

    /* Chance */
    [TN_DROPOUT] = {tn_infer_dropout, ANY_RANK},
    [TN_MULTINOMIAL] = {tn_infer_multinomial, ANY_RANK, &draw, .cost = tn_last_axis_cost},
    [TN_RANDOM] = {tn_infer_random, ANY_RANK, &draw},
    [TN_RANDOM_KEY] = {tn_infer_random_key, ANY_RANK},
    [TN_STATELESS_RANDOM] = {tn_infer_random, ANY_RANK},

    /* Quantisation by a scale and a zero point */
    [TN_DEQUANTISE] = {tn_infer_quantise, ANY_RANK, &quantise},
    [TN_DYNAMIC_QUANTISE] = {tn_infer_codes_and_range, ANY_RANK},
    [TN_FAKE_QUANTISE] = {tn_infer_codes_and_range, ANY_RANK, &min_max},
    [TN_QUANTISE] = {tn_infer_quantise, ANY_RANK, &quantise},
    [TN_QUANTISED_ATTENTION] = {tn_infer_self_attention, 0, &multi_head,
                                .products = tn_self_attention_products},
    [TN_QUANTISED_LSTM] = {tn_infer_quantised_lstm, ANY_RANK, &rnn, .products = tn_rnn_products},
    [TN_QUANTISED_OP] = {tn_infer_quantised_op, ANY_RANK, &quantised_op,
                         .cost = tn_quantised_op_cost, .products = tn_quantised_op_products},
    [TN_QUANTISED_PRODUCT] = {tn_infer_quantised_product, ANY_RANK, &quantised_op,
                              .cost = tn_quantised_op_cost, .products = tn_quantised_op_products},

    /* Weights of a few bits */
    [TN_PACKED_GATHER] = {tn_infer_packed_gather, 0, &packed_gather},
    [TN_PACKED_MATMUL] = {tn_infer_packed_matmul, ANY_RANK, &packed_matmul,
                          .products = tn_last_axis_products},

    /* Numbers that are packed into bits */
    [TN_DEQUANTISE_BLOCKS] = {tn_infer_dequantise_blocks, ANY_RANK, &block_format},
    [TN_PACK_DIGITS] = {tn_infer_pack, 0, &digits},
    [TN_UNPACK_DIGITS] = {tn_infer_unpack, 0, &digits, .data = 1},

    /* Quantisation by a range */
    [TN_RANGED_DEQUANTISE] = {tn_infer_codes_and_range, ANY_RANK, &min_max},
    [TN_RANGED_OP] = {tn_infer_ranged_op, ANY_RANK, &quantised_op, .cost = tn_quantised_op_cost,
                      .products = tn_quantised_op_products},
    [TN_RANGED_QUANTISE] = {tn_infer_codes_and_range, ANY_RANK, &min_max},
    [TN_REQUANTISATION_RANGE] = {tn_infer_requantisation_range, ANY_RANK},
    [TN_REQUANTISE] = {tn_infer_codes_and_range, ANY_RANK},

    /* Generators */
    [TN_SHAPE] = {tn_infer_shape, ANY_RANK, &shape, .elements = tn_shape_elements},
    [TN_SHAPE_N] = {tn_infer_shape_n, ANY_RANK, .elements = tn_shape_n_elements},
    [TN_BROADCAST_SHAPES] = {tn_infer_broadcast_shapes, ANY_RANK,
                             .elements = tn_broadcast_shapes_elements},
    [TN_FILL] = {tn_infer_fill, ANY_RANK, &fill, .elements = tn_move_elements},
    [TN_FILL_LIKE] = {tn_infer_fill, ANY_RANK, &fill, .elements = tn_fill_like_elements},
    [TN_EYE] = {tn_infer_eye, ANY_RANK, &eye},
    [TN_RANGE] = {tn_infer_range, ANY_RANK, &range, .elements = tn_range_elements},
    [TN_LIN_SPACE] = {tn_infer_lin_space, ANY_RANK},
    [TN_ONE_HOT] = {tn_infer_one_hot, 0, &one_hot},

    /* The same elements in another shape */
    [TN_VIEW] = {.data = 1},
    [TN_FLATTEN] = {tn_infer_flatten, ANY_RANK | MOVES | LINEAR, &flatten},
    [TN_RESHAPE] = {tn_infer_reshape, ANY_RANK | MOVES | LINEAR, &sizes},
    [TN_SQUEEZE] = {tn_infer_squeeze, MOVES | LINEAR, &axes},
    [TN_UNSQUEEZE] = {tn_infer_unsqueeze, MOVES | LINEAR, &axes},
    [TN_ENSURE_SHAPE] = {tn_infer_ensure_shape, ANY_RANK | MOVES | LINEAR, &sizes},

    /* Movement */
    [TN_BAND_PART] = {tn_infer_band_part, 0, &band},
    [TN_BATCH_TO_SPACE] = {tn_infer_batch_and_space, MOVES | LINEAR, &blocks, .data = 1},
    [TN_CONCAT] = {tn_infer_concat, ANY_RANK | MOVES, &concat},
    [TN_CONJUGATE_TRANSPOSE] = {tn_infer_transpose, 0, &transpose, .data = 1,
                                .elements = tn_move_elements},
    [TN_DEPTH_TO_SPACE] = {tn_infer_depth_and_space, ANY_RANK | MOVES | LINEAR, &depth},
    [TN_DIAGONAL] = {tn_infer_diagonal, 0, &diagonal},
    [TN_DIAGONAL_PART] = {tn_infer_diagonal_part, 0, &diagonal},
    [TN_EXPAND] = {tn_infer_expand, MOVES | LINEAR, &sizes, .data = 1},
    [TN_GATHER] = {tn_infer_gather, MOVES | LINEAR, &gather, .data = 2},
    [TN_GATHER_ELEMENTS] = {tn_infer_gather_elements, MOVES | LINEAR, &flatten},
    [TN_PAD] = {tn_infer_pad, 0, &pad, .data = 1, .elements = tn_move_elements},
    [TN_REVERSE] = {tn_infer_reverse, MOVES | LINEAR, &axes, .data = 1},
    [TN_REVERSE_SEQUENCE] = {tn_infer_reverse_sequence, MOVES | LINEAR, &reverse_sequence},
    [TN_ROLL] = {tn_infer_roll, MOVES | LINEAR, &roll, .data = 1},
    [TN_SLICE] = {tn_infer_slice, MOVES | LINEAR, &slice, .data = 1},
    [TN_SPACE_TO_BATCH] = {tn_infer_batch_and_space, 0, &blocks, .data = 1},
    [TN_SPACE_TO_DEPTH] = {tn_infer_depth_and_space, ANY_RANK | MOVES | LINEAR, &depth},
    [TN_SPLIT] = {tn_infer_split, MOVES | LINEAR, &split, .data = 1},
    [TN_TILE] = {tn_infer_tile, MOVES | LINEAR, &sizes, .data = 1},
    [TN_TRANSPOSE] = {tn_infer_transpose, MOVES | LINEAR, &transpose, .data = 1},

    /* Indexing */
    [TN_CACHE_UPDATE] = {tn_infer_cache_update, 0, &cache_update},
    [TN_GATHER_ND] = {tn_infer_gather_nd, MOVES | LINEAR, &indices, .lacks = gather_nd_lacks},
    [TN_INVERT_PERMUTATION] = {tn_infer_invert_permutation, ANY_RANK},
    [TN_SCATTER_ELEMENTS] = {tn_infer_scatter_elements, ANY_RANK, &indices,
                             .elements = tn_scatter_elements},
    [TN_SCATTER_ND] = {tn_infer_scatter_nd, ANY_RANK, &indices, .elements = tn_scatter_elements},
    [TN_SLICE_UPDATE] = {tn_infer_slice_update, 0, &slice},
    [TN_SPARSE_TO_DENSE] = {tn_infer_sparse_to_dense, ANY_RANK, .elements = tn_move_elements},
    [TN_UNRAVEL_INDEX] = {tn_infer_unravel_index},

    /* Sizes that depend on the data */
    [TN_COMPRESS] = {tn_infer_compress, ANY_RANK | MOVES | LINEAR, &selection},
    [TN_LIST_DIFF] = {tn_infer_list_diff, ANY_RANK},
    [TN_NON_ZERO] = {tn_infer_non_zero, ANY_RANK, &non_zero},
    [TN_PARTITION] = {tn_infer_partition, MOVES | LINEAR},
    [TN_STITCH] = {tn_infer_stitch, .elements = tn_move_elements},
    [TN_UNIQUE] = {tn_infer_unique, ANY_RANK, &selection},

    /* Products */
    [TN_CONV] = {tn_infer_conv, ANY_RANK | BILINEAR, &conv, .products = tn_conv_products,
                 .lacks = conv_lacks},
    [TN_CONV_TRANSPOSE] = {tn_infer_conv_transpose, ANY_RANK | BILINEAR, &conv_transpose,
                           .products = tn_conv_transpose_products, .lacks = conv_lacks},
    [TN_DEFORM_CONV] = {tn_infer_deform_conv, ANY_RANK, &deform_conv, .products = tn_conv_products},
    [TN_EINSUM] = {tn_infer_einsum, BILINEAR, &einsum, .cost = tn_einsum_cost,
                   .products = tn_einsum_products},
    [TN_GROUPED_MATMUL] = {tn_infer_grouped_matmul, ANY_RANK, &grouped_matmul,
                           .products = tn_last_axis_products},
    [TN_MATMUL] = {tn_infer_matmul, ANY_RANK | BILINEAR, &matmul, .products = tn_matmul_products,
                   .lacks = matmul_lacks},

    /* Layers */
    [TN_POOL] = {tn_infer_pool, ANY_RANK, &pool, .data = 1, .cost = tn_pool_cost},
    [TN_AVERAGE_POOL] = {.traits = LINEAR},
    [TN_UNPOOL] = {tn_infer_unpool, ANY_RANK, &patches},
    [TN_EXTRACT_PATCHES] = {tn_infer_extract_patches, ANY_RANK, &patches},
    [TN_SUM_PATCHES] = {tn_infer_sum_patches, ANY_RANK, &patches},
    [TN_BATCH_NORM] = {tn_infer_batch_norm, ANY_RANK, &batch_norm},
    [TN_GLOBAL_NORM] = {tn_infer_global_norm, ANY_RANK, &global_norm},
    [TN_GROUP_NORM] = {tn_infer_group_norm, 0, &group_norm},
    [TN_LAYER_NORM] = {tn_infer_layer_norm, 0, &layer_norm},
    [TN_SKIP_LAYER_NORM] = {tn_infer_skip_norm, 0, &layer_norm},
    [TN_EMBED_LAYER_NORM] = {tn_infer_embed_norm, ANY_RANK, &layer_norm},
    [TN_AXES_NORM] = {tn_infer_axes_norm, 0, &axes_norm},
    [TN_LOCAL_RESPONSE_NORM] = {tn_infer_lrn, 0, &lrn, .cost = tn_lrn_cost},
    [TN_SOFTMAX] = {tn_infer_softmax, 0, &softmax},
    [TN_HARDMAX] = {tn_infer_softmax, 0, &softmax},
    [TN_CLASS_LOSS] = {tn_infer_loss, 0, &loss},

    /* Sequences */
    [TN_RECURRENT] = {tn_infer_rnn, ANY_RANK, &rnn, .products = tn_rnn_products},
    [TN_ATTENTION] = {tn_infer_attention, 0, &attention, .products = tn_attention_products},
    [TN_SELF_ATTENTION] = {tn_infer_self_attention, 0, &multi_head,
                           .products = tn_self_attention_products},
    [TN_MULTI_HEAD_ATTENTION] = {tn_infer_multi_head_attention, 0, &multi_head,
                                 .products = tn_attention_products},
    [TN_GROUP_QUERY_ATTENTION] = {tn_infer_group_query_attention, 0, &group_query,
                                  .products = tn_attention_products},
    [TN_LINEAR_ATTENTION] = {tn_infer_linear_attention, 0, &linear_attention,
                             .products = tn_linear_attention_products},
    [TN_CAUSAL_CONV] = {tn_infer_causal_conv, ANY_RANK, &causal_conv,
                        .products = tn_causal_conv_products},
    [TN_ROTARY_EMBEDDING] = {tn_infer_rotary, 0, &rotary},

    /* Sampling images */
    [TN_RESIZE] = {tn_infer_resize, ANY_RANK, &resize},
    [TN_AFFINE_GRID] = {tn_infer_affine_grid, ANY_RANK, &grid},
    [TN_GRID_SAMPLE] = {tn_infer_grid_sample, 0, &grid},
    [TN_CROP_AND_RESIZE] = {tn_infer_roi, ANY_RANK, &roi},
    [TN_ROI_ALIGN] = {tn_infer_roi, ANY_RANK, &roi},
    [TN_ROI_POOL] = {tn_infer_roi, ANY_RANK, &roi, .cost = tn_roi_pool_cost},
    [TN_NON_MAX_SUPPRESSION] = {tn_infer_nms, ANY_RANK, &nms},
    [TN_BEST_DETECTIONS] = {tn_infer_combined_nms, ANY_RANK, &combined_nms},

    /* Signals */
    [TN_FOURIER] = {tn_infer_fourier, 0, &fourier, .cost = tn_fft_cost},
    [TN_SHORT_TIME_FOURIER] = {tn_infer_stft, ANY_RANK, &frames, .cost = tn_fft_cost},
    [TN_COSINE_WINDOW] = {tn_infer_cosine_window, ANY_RANK, &cosine_window},
    [TN_MEL_WEIGHTS] = {tn_infer_mel_weights},
    [TN_SPECTROGRAM] = {tn_infer_spectrogram, ANY_RANK, &frames, .cost = tn_fft_cost},
    [TN_MEL_CEPSTRUM] = {tn_infer_mfcc, 0, &mfcc, .cost = tn_mfcc_cost},
};
