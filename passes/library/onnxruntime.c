/* The rules of onnxruntime.rules that look ahead to a norm, have several results, or change a
 * dtype. */
#include <math.h>

#include "passes/library/library.h"

static bool is_residual(const tn_node *add)
{
    return tn_is_binary(add) && tn_output_shape(add).rank == 3 && !tn_constant_input(add, 0) &&
           !tn_constant_input(add, 1) && tn_dtype_in(tn_value_dtype(tn_output(add, 0)), TN_FLOATS);
}

/* When it loads a model, the runtime would make a SkipLayerNormalization of an Add and a norm,
 * written out or not. That takes twice as long as the two. */
static tn_match keep_residual_apart(tn_rewrite *rw, tn_node *add)
{
    bool is_normalised = false;
    int seen = 0;
    for (const tn_use *use = tn_output(add, 0)->uses; use && seen++ < TN_MOST_SIBLINGS;
         use = use->next)
        is_normalised |= use->user->kind == TN_LAYER_NORM || use->user->kind == TN_REDUCE_MEAN;
    if (!is_normalised || !tn_streq(add->op_name, "Add") || !is_residual(add) ||
        tn_option(rw, "skip_norm"))
        return TN_NO_MATCH;
    return tn_replace(rw, add,
                      tn_make_op(rw, "Sum", NULL, TN_INPUTS(tn_input(add, 0), tn_input(add, 1))));
}

static bool is_row_of(const tn_value *x, const tn_value *weights)
{
    return !weights || (weights->desc.constant && weights->desc.dtype == x->desc.dtype &&
                        tn_shape_equal(weights->desc.shape, tn_shape_part(x->desc.shape, 2, 3)));
}

static tn_match fuse_skip_norm(tn_rewrite *rw, tn_node *norm)
{
    tn_value *sum = tn_input(norm, 0);
    tn_node *add = tn_made_by(sum, TN_ADD);
    if (!tn_option(rw, "skip_norm") || !norm->understood || !add || !is_residual(add))
        return TN_NO_MATCH;
    const tn_layer_norm_params *p = norm->params;
    if (p->axis != 2 || !tn_shape_equal(tn_input_shape(add, 0), tn_input_shape(add, 1)) ||
        !is_row_of(sum, tn_input(norm, 1)) || !is_row_of(sum, tn_input(norm, 2)))
        return tn_decline(rw, "a term is broadcast, or the weights are no constant rows");
    bool returns_sum = sum->use_count > 1;
    tn_node *fused = tn_make_node(rw, "com.microsoft",
                                  norm->kind == TN_RMS_NORM ? "SkipSimplifiedLayerNormalization"
                                                            : "SkipLayerNormalization",
                                  tn_format(rw->scratch, "epsilon: float = %.9g", p->epsilon),
                                  returns_sum ? TN_SKIP_SUM + 1 : 1,
                                  TN_INPUTS(tn_input(add, 0), tn_input(add, 1), tn_input(norm, 1),
                                            tn_input(norm, 2) ? tn_input(norm, 2) : tn_no_input()));
    if (tn_replace(rw, norm, fused ? tn_output(fused, 0) : NULL) != TN_MATCHED)
        return TN_NO_MATCH;
    if (returns_sum && fused)
        tn_replace(rw, add, tn_output(fused, TN_SKIP_SUM));
    return TN_MATCHED;
}

static bool has_signed_offset(const tn_node *node)
{
    const tn_tensor *zero = tn_constant_input(node, 2);
    return zero && zero->dtype == TN_INT8 && zero->count == 1 && tn_tensor_real(zero, 0) != 0 &&
           !tn_int(node, "output_dtype");
}

/* Without VNNI, x86 adds two products of a uint8 and an int8 in 16 bits, and saturates.
 * 2 * 255 * 64 fits. */
static bool may_saturate(const tn_node *dequantise)
{
    const tn_tensor *codes = tn_constant_input(dequantise, 0);
    if (tn_value_dtype(tn_input(dequantise, 0)) != TN_INT8)
        return false;
    if (!codes || tn_is_too_large_to_expand(codes))
        return true;
    for (int64_t i = 0; i < codes->count; i++)
        if (fabs(tn_tensor_real(codes, i)) > 64)
            return true;
    return false;
}

static tn_value *make_unsigned(tn_rewrite *rw, const tn_tensor *codes)
{
    if (!codes || tn_is_too_large_to_expand(codes))
        return NULL;
    uint8_t *bytes = tn_scratch(rw, (size_t)codes->count, 1);
    tn_tensor_read(codes, 0, codes->count, bytes);
    for (int64_t i = 0; i < codes->count; i++)
        bytes[i] ^= 0x80;
    return tn_make_constant(rw, TN_UINT8, codes->shape, bytes);
}

/* Products of two uint8 are exact everywhere. Returns whether the node is safe from then on. */
static bool make_weights_unsigned(tn_rewrite *rw, const tn_node *node, const tn_node *activations)
{
    tn_node *weights = node->kind == TN_CONV || node->kind == TN_MATMUL
                           ? tn_made_by(tn_input(node, 1), TN_DEQUANTISE)
                           : NULL;
    if (!weights || weights == activations || !may_saturate(weights))
        return true;
    tn_value *codes = make_unsigned(rw, tn_constant_input(weights, 0)),
             *zero = tn_input(weights, 2)
                         ? make_unsigned(rw, tn_constant_input(weights, 2))
                         : tn_make_filled(rw, TN_UINT8, tn_input_shape(weights, 1), 128);
    return codes && zero &&
           tn_replace(rw, weights,
                      tn_rebuild(rw, weights, TN_INPUTS(codes, tn_input(weights, 1), zero))) ==
               TN_MATCHED;
}

/* The runtime makes a pair with one reader unsigned by itself. Around any other it would have
 * computed in floats, and so those layers must not begin to saturate. */
static bool keep_layers_exact(tn_rewrite *rw, const tn_node *quantise, const tn_node *dequantise)
{
    if (tn_output(dequantise, 0)->use_count == 1 || tn_option(rw, "vnni"))
        return true;
    const tn_node *layer = tn_input(quantise, 0)->node;
    while (layer->kind == TN_RELU || layer->kind == TN_CLIP)
        layer = tn_input(layer, 0)->node;
    bool are_exact = make_weights_unsigned(rw, layer, dequantise);
    TN_EACH_USE (use, tn_output(dequantise, 0))
        are_exact = are_exact && make_weights_unsigned(rw, use->user, dequantise);
    return are_exact;
}

/* On x86 the runtime fuses a layer with its quantisers only if their codes are unsigned. TensorRT
 * wants signed ones with a zero point of 0, so those stay. */
static tn_match make_codes_unsigned(tn_rewrite *rw, tn_node *dequantise)
{
    const tn_node *quantise = tn_made_only_for(tn_input(dequantise, 0), TN_QUANTISE);
    if (!quantise || tn_constant_input(quantise, 0) || !has_signed_offset(quantise) ||
        !has_signed_offset(dequantise))
        return TN_NO_MATCH;
    if (!keep_layers_exact(rw, quantise, dequantise))
        return tn_decline(rw, "without VNNI, the sums of a layer next to it could saturate");
    tn_value *first = make_unsigned(rw, tn_constant_input(quantise, 2)),
             *second = make_unsigned(rw, tn_constant_input(dequantise, 2));
    return tn_replace(rw, dequantise,
                      tn_rebuild(rw, dequantise,
                                 TN_INPUTS(tn_rebuild_with(rw, quantise, 2, first),
                                           tn_input(dequantise, 1), second)));
}

const tn_pass_spec tn_onnxruntime_pass = {
    "onnxruntime",
    .rules =
        (const tn_rule[]){
            {"keep-residual-apart", TN_ADD, keep_residual_apart,
             "LayerNorm(Add(a, b)) -> LayerNorm(Sum(a, b))"},
            {"fuse-skip-norm", TN_LAYER_NORM, fuse_skip_norm,
             "Norm(a + b) -> SkipLayerNormalization(a, b), or its form for RMSNorm; with "
             "skip_norm"},
            {"unsigned-codes", TN_DEQUANTISE, make_codes_unsigned,
             "DQ(Q(x, s, z), s, z) in int8 -> the same in uint8, with z + 128"},
            {0},
        },
    .text = tn_onnxruntime_rules,
};
