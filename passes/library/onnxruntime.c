/* The rules of onnxruntime.rules that look ahead to a norm, have several results, change a dtype,
 * or compute weights. */
#include <math.h>

#include "graph/params/sampling.h"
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

enum { IMAGE_RANK = 4, RESIZE_SIZES = 3 };

/* What the Resize does along one of the last two axes, as a matrix: the identity, resized so. */
static tn_value *make_interpolation_matrix(tn_rewrite *rw, const tn_node *resize, int axis)
{
    int64_t n = tn_input_shape(resize, 0).dims[axis], kept[IMAGE_RANK] = {0}, rest[] = {1, 1, n, n};
    kept[axis] = 1;
    rest[axis] = 0;
    float *identity = tn_scratch(rw, (size_t)(n * n), sizeof *identity);
    for (int64_t i = 0; i < n; i++)
        identity[i * n + i] = 1;
    tn_value *size =
        tn_make(rw, TN_MUL,
                TN_INPUTS(tn_input(resize, RESIZE_SIZES), tn_make_indices(rw, kept, IMAGE_RANK)));
    tn_value *sizes = tn_make(rw, TN_ADD, TN_INPUTS(size, tn_make_indices(rw, rest, IMAGE_RANK)));
    return sizes ? tn_rebuild(rw, resize,
                              TN_INPUTS(tn_make_constant(rw, TN_FLOAT32, TN_SHAPE_OF(1, 1, n, n),
                                                         identity),
                                        tn_input(resize, 1), tn_input(resize, 2), sizes))
                 : NULL;
}

/* A vision transformer fits its table of positions to each image. The runtime's cubic Resize takes
 * many times as long as two products. */
static tn_match resize_by_products(tn_rewrite *rw, tn_node *resize)
{
    enum { FEWEST_CHANNELS = 16, LONGEST_SIDE = 128 };
    const tn_resize_params *p = resize->params;
    const tn_tensor *table = tn_constant_input(resize, 0);
    if (!resize->understood || !table || table->dtype != TN_FLOAT32 ||
        table->shape.rank != IMAGE_RANK || p->interpolation != TN_CUBIC || p->by_scales ||
        p->aspect != TN_STRETCH || p->alignment > TN_HALF_PIXEL_CENTRED ||
        tn_input_shape(resize, RESIZE_SIZES).rank != 1 || tn_own_attr(resize, "axes") ||
        !tn_shape_equal(tn_shape_part(table->shape, 0, 2),
                        tn_shape_part(tn_output_shape(resize), 0, 2)))
        return TN_NO_MATCH;
    const tn_dim *d = table->shape.dims;
    if (d[0] * d[1] < FEWEST_CHANNELS || tn_max(d[2], d[3]) > LONGEST_SIDE || table->count == 0 ||
        tn_is_too_large_to_expand(table))
        return tn_decline(rw, "the matrices would cost more than the image");
    if (!isfinite(tn_tensor_largest(table)))
        return tn_decline(rw, "a product would spread an element that is not finite");
    tn_value *wide =
        tn_make_op(rw, "MatMul", NULL,
                   TN_INPUTS(tn_input(resize, 0), make_interpolation_matrix(rw, resize, 3)));
    return tn_replace(
        rw, resize,
        tn_make_op(rw, "MatMul", NULL, TN_INPUTS(make_interpolation_matrix(rw, resize, 2), wide)));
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
            {"resize-by-products", TN_RESIZE, resize_by_products,
             "Resize(x) -> Resize(I) @ x @ Resize(I), for a constant x and cubic interpolation"},
            {0},
        },
    .text = tn_onnxruntime_rules,
};
