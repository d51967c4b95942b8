/* The rules of onnxruntime.rules that look ahead to a norm, have several results, or change a
 * dtype. */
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

/* The node's zero point plus 128, if it is one int8 other than 0; else NULL. */
static tn_value *make_unsigned_zero(tn_rewrite *rw, const tn_node *node)
{
    const tn_tensor *zero = tn_constant_input(node, 2);
    if (!zero || zero->dtype != TN_INT8 || zero->count != 1 || tn_tensor_real(zero, 0) == 0 ||
        tn_int(node, "output_dtype"))
        return NULL;
    return tn_make_filled(rw, TN_UINT8, zero->shape, tn_tensor_real(zero, 0) + 128);
}

/* On x86 the runtime fuses a layer with its quantisers only if their codes are unsigned. TensorRT
 * wants signed ones with a zero point of 0, so those stay. */
static tn_match make_codes_unsigned(tn_rewrite *rw, tn_node *dequantise)
{
    const tn_node *quantise = tn_made_only_for(tn_input(dequantise, 0), TN_QUANTISE);
    if (!quantise || tn_constant_input(quantise, 0))
        return TN_NO_MATCH;
    tn_value *first = make_unsigned_zero(rw, quantise),
             *second = make_unsigned_zero(rw, dequantise);
    if (!first || !second)
        return TN_NO_MATCH;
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
