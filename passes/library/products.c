/* Movement around a convolution or a matrix product that the product can do itself. */
#include "passes/library/products.h"

#include <stdio.h>
#include <string.h>

#include "passes/library/pads.h"
#include "passes/library/transposes.h"

static tn_match replace_by_conv(tn_rewrite *rw, tn_node *node, const tn_node *conv, tn_value *x,
                                const tn_argument *arguments)
{
    tn_value *result = tn_remake(rw, conv, arguments, &x, 1);
    return result ? tn_replace(rw, node, result)
                  : tn_decline(rw, "the file's version has no such convolution");
}

static tn_match pad_into_conv(tn_rewrite *rw, tn_node *conv)
{
    const tn_node *pad = tn_made_by(tn_input(conv, 0), TN_PAD);
    if (!pad || !tn_node_is_understood(conv) || !tn_multiplies_floats(conv))
        return TN_NO_MATCH;
    tn_margins m = tn_margins_of(conv);
    const char *obstacle =
        tn_pads_with_zeros(pad) ? tn_widen_by_pad(&m, conv, pad) : "the fill is not a constant 0";
    return obstacle
               ? tn_decline(rw, "%s", obstacle)
               : replace_by_conv(rw, conv, conv, tn_input(pad, 0), TN_ARGUMENTS(TN_MARGINS(m)));
}

/* Whether its padding, which crops its result, is stated in numbers and alone decides the size. */
static bool crops_by_padding(const tn_node *conv)
{
    return tn_param_is(conv, "padding", "explicit") && !tn_param(conv, "has_sizes").integer;
}

/* Each zero at an end of the input stands for a stride at that end of the result. */
static tn_match pad_into_transposed(tn_rewrite *rw, tn_node *conv)
{
    const tn_node *pad = tn_made_by(tn_input(conv, 0), TN_PAD);
    if (!pad || !crops_by_padding(conv))
        return TN_NO_MATCH;
    tn_margins m = tn_margins_of(conv), zeros = {m.count};
    const tn_dim *strides = tn_param(conv, "strides").list.dims;
    const char *obstacle = tn_pads_with_zeros(pad) ? tn_widen_by_pad(&zeros, conv, pad)
                                                   : "the fill is not a constant 0";
    for (int i = 0; !obstacle && i < m.count; i++) {
        m.before[i] = tn_dim_sub(m.before[i], zeros.before[i] * strides[i]);
        m.after[i] = tn_dim_sub(m.after[i], zeros.after[i] * strides[i]);
        if (m.before[i] < 0 || m.after[i] < 0)
            obstacle = "it adds more than the convolution crops";
        else if (!tn_dim_below(0, tn_input_shape(pad, 0).dims[tn_first_spatial_axis(conv) + i]) &&
                 (zeros.before[i] || zeros.after[i]))
            obstacle = "the image may be empty";
    }
    return obstacle
               ? tn_decline(rw, "%s", obstacle)
               : replace_by_conv(rw, conv, conv, tn_input(pad, 0), TN_ARGUMENTS(TN_MARGINS(m)));
}

static tn_match crop_into_transposed(tn_rewrite *rw, tn_node *slice)
{
    const tn_node *conv = tn_made_only_for(tn_input(slice, 0), TN_CONV_TRANSPOSE);
    if (!crops_by_padding(conv) || !tn_param(slice, "keeps_axes").integer)
        return TN_NO_MATCH;
    tn_margins m = tn_margins_of(conv), crops = {0};
    bool fits = tn_read_crops(slice, &crops);
    for (int i = 0, spatial = -tn_first_spatial_axis(conv); fits && i < crops.count; i++, spatial++)
        fits = spatial < 0 || spatial >= m.count
                   ? !crops.before[i] && !crops.after[i]
                   : tn_dim_below(0, tn_output_shape(slice).dims[i]) &&
                         tn_widen(&m, spatial, crops.before[i], crops.after[i]);
    return fits ? replace_by_conv(rw, slice, conv, tn_input(conv, 0), TN_ARGUMENTS(TN_MARGINS(m)))
                : tn_decline(rw, "it does more than cut fixed margins off the image");
}

static bool is_pointwise(const tn_node *layer)
{
    return tn_param_is_all(layer, "kernel_shape", 1) && !tn_is_padded(layer) &&
           !tn_param(layer, "ceil_mode").integer;
}

/* A pool over single pixels only picks some of them. */
static tn_match stride_into_conv(tn_rewrite *rw, tn_node *conv)
{
    const tn_node *pool = tn_made_by(tn_input(conv, 0), TN_POOL);
    if (!pool || !tn_node_is_understood(conv) || tn_is(pool, TN_LP_POOL) ||
        tn_input(conv, 0) != tn_output(pool, 0) || !is_pointwise(pool) ||
        tn_first_spatial_axis(pool) != tn_first_spatial_axis(conv))
        return TN_NO_MATCH;
    if (!is_pointwise(conv) || tn_param(conv, "groups").integer != 1)
        return tn_decline(rw, "the convolution has groups, or looks at more than a pixel");
    tn_shape own = tn_param(conv, "strides").list;
    tn_dim strides[TN_MAX_RANK];
    for (int i = 0; i < own.rank; i++)
        strides[i] = own.dims[i] * tn_param(pool, "strides").list.dims[i];
    return replace_by_conv(rw, conv, conv, tn_input(pool, 0),
                           TN_ARGUMENTS({"strides", tn_integers(strides, own.rank)},
                                        {"dilations", tn_integers((tn_dim[]){1, 1, 1}, own.rank)},
                                        {"padding", tn_keyword("explicit")}));
}

/* A format that has rules write an Einsum runs it as one large product, not one for each batch. */
static tn_value *make_stacked_product(tn_rewrite *rw, const tn_node *matmul, tn_value *rows)
{
    static const char letters[] = "abcdef";
    const tn_value *bias = tn_input(matmul, 2);
    int lead = tn_value_shape(rows).rank - 1;
    if (lead >= (int)sizeof letters || (bias && tn_value_shape(bias).rank != 1))
        return NULL;
    char equation[3 * sizeof letters + 8];
    snprintf(equation, sizeof equation, "%.*sk,%s->%.*sn", lead, letters,
             tn_param(matmul, "transpose_b").integer ? "nk" : "kn", lead, letters);
    tn_value *product =
        bias ? NULL
             : tn_make_kind(rw, TN_EINSUM, NULL, TN_ARGUMENTS({"equation", tn_keyword(equation)}),
                            TN_INPUTS(rows, tn_input(matmul, 1)));
    return product
               ? product
               : tn_remake(rw, matmul, TN_ARGUMENTS({"matrices_only", tn_integer(0)}), &rows, 1);
}

static tn_match unwrap_matmul(tn_rewrite *rw, tn_node *reshape)
{
    const tn_node *matmul = tn_made_only_for(tn_input(reshape, 0), TN_MATMUL);
    const tn_node *flatten = matmul ? tn_made_by(tn_input(matmul, 0), TN_VIEW) : NULL;
    tn_shape y = tn_output_shape(reshape);
    if (!flatten || y.rank < 3 || tn_input_shape(matmul, 0).rank != 2 ||
        tn_input_shape(matmul, 1).rank != 2 || !tn_multiplies_floats(matmul))
        return TN_NO_MATCH;
    tn_dim columns = tn_output_shape(matmul).dims[1];
    if (tn_param(matmul, "transpose_a").integer || tn_param(matmul, "alpha").number != 1 ||
        tn_param(matmul, "activation").type == TN_WORD || !tn_dim_below(0, columns) ||
        !tn_dim_equal(y.dims[y.rank - 1], columns))
        return tn_decline(rw, "the rows are not just regrouped");

    tn_dim dims[TN_MAX_RANK];
    memcpy(dims, y.dims, (size_t)y.rank * sizeof *dims);
    dims[y.rank - 1] = tn_input_shape(matmul, 0).dims[1];
    tn_value *rows = tn_make_view(rw, tn_input(flatten, 0), (tn_shape){y.rank, dims});
    if (!rows || (rows != tn_input(flatten, 0) && tn_constant_input(reshape, 1)))
        return tn_decline(rw, "the operand would still need a Reshape");
    return tn_replace(rw, reshape, make_stacked_product(rw, matmul, rows));
}

/* The weights for the same features before they were transposed; folding works them out. */
static tn_value *reorder_features(tn_rewrite *rw, const tn_node *matmul, const tn_node *transpose)
{
    bool last = tn_param(matmul, "transpose_b").integer;
    tn_shape order = tn_order_of(transpose);
    tn_shape weights = tn_input_shape(matmul, 1), features = tn_output_shape(transpose);
    tn_dim dims[TN_MAX_RANK], inverse[TN_MAX_RANK];
    int outputs = last ? 0 : order.rank - 1;
    dims[outputs] = weights.dims[!last];
    inverse[outputs] = outputs;
    for (int i = 1; i < order.rank; i++) {
        dims[i - !last] = features.dims[i];
        inverse[order.dims[i] - !last] = i - !last;
    }
    tn_value *spread = tn_make_view(rw, tn_input(matmul, 1), (tn_shape){order.rank, dims});
    return tn_make_view(rw, tn_make_transpose(rw, spread, (tn_shape){order.rank, inverse}),
                        weights);
}

/* A converter between layouts transposes the last image before a dense layer flattens it. */
static tn_match transpose_into_weights(tn_rewrite *rw, tn_node *matmul)
{
    const tn_node *flatten = tn_made_only_for(tn_input(matmul, 0), TN_VIEW);
    const tn_node *transpose =
        flatten ? tn_made_only_for(tn_input(flatten, 0), TN_TRANSPOSE) : NULL;
    tn_shape order = tn_order_of(transpose);
    if (!transpose || order.rank < 3 || !tn_node_is_understood(matmul) ||
        !tn_constant_input(matmul, 1) || tn_param(matmul, "transpose_a").integer ||
        tn_input_shape(matmul, 0).rank != 2 || tn_input_shape(matmul, 1).rank != 2)
        return TN_NO_MATCH;
    tn_dim features = tn_shape_span(tn_output_shape(transpose), 1, order.rank);
    if (order.dims[0] != 0 || features < 1 || features != tn_input_shape(matmul, 0).dims[1])
        return tn_decline(rw, "the rows are not the images, each flattened");
    if (tn_use_count(tn_input(matmul, 1)) > 1)
        return tn_decline(rw, "the weights have other users");
    tn_value *rows = tn_make_view(rw, tn_input(transpose, 0), tn_input_shape(matmul, 0));
    tn_value *weights = reorder_features(rw, matmul, transpose);
    return tn_replace(rw, matmul,
                      weights ? tn_rebuild(rw, matmul, TN_INPUTS(rows, weights)) : NULL);
}

const tn_pass_spec tn_products_pass = {
    "products",
    "Has convolutions and matrix products do the padding and reshaping around them",
    (const tn_rule[]){
        {"pad-into-conv", TN_CONV, pad_into_conv, "Conv(Pad(x, p), pads=q) -> Conv(x, pads=p + q)"},
        {"pad-into-transposed", TN_CONV_TRANSPOSE, pad_into_transposed,
         "ConvTranspose(Pad(x, p), pads=q) -> ConvTranspose(x, pads=q - p * strides)"},
        {"crop-into-transposed", TN_SLICE, crop_into_transposed,
         "ConvTranspose(x, pads=q)[c:-c] -> ConvTranspose(x, pads=q + c)"},
        {"stride-into-conv", TN_CONV, stride_into_conv,
         "Conv(Pool(x, strides=s)) -> Conv(x, strides=s), if both kernels are 1x1"},
        {"dilate-conv", TN_BATCH_TO_SPACE, tn_dilate_conv,
         "BatchToSpace(Conv(SpaceToBatch(x, b)), b) -> Conv(x, dilations=b)"},
        {"transpose-into-weights", TN_MATMUL, transpose_into_weights,
         "Flatten(Transpose(x)) @ w -> Flatten(x) @ w', with the rows of w reordered"},
        {"unwrap-matmul", TN_RESHAPE, unwrap_matmul, "Reshape(Reshape(x, [-1, k]) @ w) -> x @ w"},
        {0},
    },
};
