/* Movement around a convolution or a matrix product that the product can do itself. */
#include "passes/library/products.h"

#include "passes/library/pads.h"
#include "passes/library/transposes.h"

static tn_match replace_by_conv(tn_rewrite *rw, tn_node *node, const tn_node *conv,
                                const tn_conv_params *params, tn_value *x)
{
    tn_value *result = tn_build(&rw->builder, conv->kind, params,
                                TN_INPUTS(x, tn_input(conv, 1), tn_input(conv, 2)));
    return result ? tn_replace(rw, node, result)
                  : tn_decline(rw, "the file's version has no such convolution");
}

static tn_match pad_into_conv(tn_rewrite *rw, tn_node *conv)
{
    const tn_node *pad = tn_made_by(tn_input(conv, 0), TN_PAD);
    if (!pad || !conv->params || !tn_dtype_in(tn_value_dtype(tn_input(conv, 0)), TN_FLOATS))
        return TN_NO_MATCH;
    if (!tn_pads_with(pad, 0))
        return tn_decline(rw, "the fill is not a constant 0");
    tn_conv_params p = *(const tn_conv_params *)conv->params;
    const char *obstacle = tn_add_to_window(&p.window, pad);
    return obstacle ? tn_decline(rw, "%s", obstacle)
                    : replace_by_conv(rw, conv, conv, &p, tn_input(pad, 0));
}

/* Whether its padding, which crops its result, is stated in numbers and alone decides the size. */
static bool crops_by_padding(const tn_node *transposed)
{
    const tn_conv_params *p = transposed->params;
    return p && !p->has_sizes && p->window.padding == TN_PADDING_EXPLICIT;
}

/* Each zero at an end of the input stands for a stride at that end of the result. */
static tn_match pad_into_transposed(tn_rewrite *rw, tn_node *conv)
{
    const tn_node *pad = tn_made_by(tn_input(conv, 0), TN_PAD);
    if (!pad || !crops_by_padding(conv))
        return TN_NO_MATCH;
    if (!tn_pads_with(pad, 0))
        return tn_decline(rw, "the fill is not a constant 0");
    tn_conv_params p = *(const tn_conv_params *)conv->params;
    tn_window margins = {p.window.rank, p.window.channels_last};
    const char *obstacle = tn_add_to_window(&margins, pad);
    for (int i = 0; !obstacle && i < p.window.rank; i++) {
        tn_window_axis *axis = &p.window.axes[i];
        axis->before = tn_dim_sub(axis->before, tn_dim_mul(margins.axes[i].before, axis->stride));
        axis->after = tn_dim_sub(axis->after, tn_dim_mul(margins.axes[i].after, axis->stride));
        if (axis->before < 0 || axis->after < 0)
            obstacle = "it adds more than the convolution crops";
        else if (!tn_dim_below(0, tn_input_shape(pad, 0).dims[tn_spatial_axis(&p.window, i)]) &&
                 (margins.axes[i].before || margins.axes[i].after))
            obstacle = "the image may be empty";
    }
    return obstacle ? tn_decline(rw, "%s", obstacle)
                    : replace_by_conv(rw, conv, conv, &p, tn_input(pad, 0));
}

static tn_match crop_into_transposed(tn_rewrite *rw, tn_node *slice)
{
    const tn_node *conv = tn_made_only_for(tn_input(slice, 0), TN_CONV_TRANSPOSE);
    if (!conv || !crops_by_padding(conv) || !tn_keeps_axes(slice))
        return TN_NO_MATCH;
    tn_conv_params p = *(const tn_conv_params *)conv->params;
    tn_shape full = tn_output_shape(conv);
    for (int i = 0, spatial = 0; i < full.rank; i++) {
        tn_slice_axis taken = ((const tn_slice_params *)slice->params)->taken[i];
        tn_dim left = tn_dim_sub(full.dims[i], tn_dim_add(taken.start, taken.size));
        bool is_spatial = i != 0 && i != tn_channel_axis(&p.window);
        if (taken.step != 1 || (is_spatial ? !tn_dim_below(0, taken.size) ||
                                                 !tn_widen(&p.window, spatial++, taken.start, left)
                                           : taken.start != 0 || left != 0))
            return tn_decline(rw, "it does more than cut fixed margins off the image");
    }
    return replace_by_conv(rw, slice, conv, &p, tn_input(conv, 0));
}

static bool is_pointwise(const tn_window *window)
{
    for (int i = 0; i < window->rank; i++)
        if (window->axes[i].size != 1 || window->axes[i].before || window->axes[i].after)
            return false;
    return !window->rounds_up;
}

/* A pool over single pixels only picks some of them. */
static tn_match stride_into_conv(tn_rewrite *rw, tn_node *conv)
{
    const tn_node *pool = tn_made_by(tn_input(conv, 0), TN_POOL);
    if (!pool || !conv->params || pool->kind == TN_LP_POOL || tn_input(conv, 0)->index != 0)
        return TN_NO_MATCH;
    const tn_window *picks = &((const tn_pool_params *)pool->params)->window;
    tn_conv_params p = *(const tn_conv_params *)conv->params;
    if (!is_pointwise(picks) || picks->channels_last != p.window.channels_last)
        return TN_NO_MATCH;
    if (!is_pointwise(&p.window) || p.groups != 1)
        return tn_decline(rw, "the convolution has groups, or looks at more than a pixel");
    p.window.padding = TN_PADDING_EXPLICIT;
    for (int i = 0; i < p.window.rank; i++) {
        p.window.axes[i].stride = tn_dim_mul(p.window.axes[i].stride, picks->axes[i].stride);
        p.window.axes[i].dilation = 1;
    }
    return replace_by_conv(rw, conv, conv, &p, tn_input(pool, 0));
}

/* A format that has rules write an Einsum runs it as one large product, not one for each batch. */
static tn_value *make_stacked_product(tn_rewrite *rw, const tn_node *matmul, tn_value *rows)
{
    tn_matmul_params p = *(const tn_matmul_params *)matmul->params;
    tn_value *weights = tn_input(matmul, 1), *bias = tn_input(matmul, 2);
    int lead = rows->desc.shape.rank - 1;
    const char *letters = "abcdef";
    if (lead > (int)strlen(letters) || (bias && bias->desc.shape.rank != 1))
        return NULL;
    tn_einsum_params einsum = {tn_format(rw->model->arena, "%.*sk,%s->%.*sn", lead, letters,
                                         p.transpose_b ? "nk" : "kn", lead, letters)};
    tn_value *product =
        bias ? NULL : tn_build(&rw->builder, TN_EINSUM, &einsum, TN_INPUTS(rows, weights));
    p.matrices_only = false;
    return product ? product
                   : tn_build(&rw->builder, TN_MATMUL, &p, TN_INPUTS(rows, weights, bias));
}

static tn_match unwrap_matmul(tn_rewrite *rw, tn_node *reshape)
{
    const tn_node *matmul = tn_made_only_for(tn_input(reshape, 0), TN_MATMUL);
    const tn_node *flatten = matmul ? tn_made_by(tn_input(matmul, 0), TN_VIEW) : NULL;
    tn_shape y = tn_output_shape(reshape);
    if (!flatten || y.rank < 3 || tn_input_shape(matmul, 0).rank != 2 ||
        tn_input_shape(matmul, 1).rank != 2 || !tn_is_float_product(matmul))
        return TN_NO_MATCH;
    const tn_matmul_params *p = matmul->params;
    tn_dim columns = tn_output_shape(matmul).dims[1];
    if (p->transpose_a || p->alpha != 1 || !tn_epilogue_is_bare(&p->epilogue) ||
        !tn_dim_below(0, columns) || !tn_dim_equal(y.dims[y.rank - 1], columns))
        return tn_decline(rw, "the rows are not just regrouped");

    tn_dim *dims = TN_DUP(rw->scratch, tn_dim, y.dims, y.rank);
    dims[y.rank - 1] = tn_input_shape(matmul, 0).dims[1];
    tn_value *rows = tn_make_view(rw, tn_input(flatten, 0), (tn_shape){y.rank, dims});
    if (!rows || (rows != tn_input(flatten, 0) && tn_constant_input(reshape, 1)))
        return tn_decline(rw, "the operand would still need a Reshape");
    return tn_replace(rw, reshape, make_stacked_product(rw, matmul, rows));
}

/* The weights for the same features before they were transposed; folding works them out. */
static tn_value *reorder_features(tn_rewrite *rw, const tn_node *matmul, const tn_node *transpose)
{
    bool last = ((const tn_matmul_params *)matmul->params)->transpose_b;
    tn_list order = tn_order_of(transpose);
    tn_shape weights = tn_input_shape(matmul, 1), features = tn_output_shape(transpose);
    tn_dim dims[TN_MAX_RANK], inverse[TN_MAX_RANK];
    int outputs = last ? 0 : order.count - 1;
    dims[outputs] = weights.dims[!last];
    inverse[outputs] = outputs;
    for (int i = 1; i < order.count; i++) {
        dims[i - !last] = features.dims[i];
        inverse[order.at[i] - !last] = i - !last;
    }
    tn_value *spread = tn_make_view(rw, tn_input(matmul, 1), (tn_shape){order.count, dims});
    return tn_make_view(rw, tn_make_transpose(rw, spread, (tn_list){order.count, inverse}),
                        weights);
}

/* A converter between layouts transposes the last image before it is flattened for a dense layer.
 */
static tn_match transpose_into_weights(tn_rewrite *rw, tn_node *matmul)
{
    const tn_node *flatten = tn_made_only_for(tn_input(matmul, 0), TN_VIEW);
    const tn_node *transpose =
        flatten ? tn_made_only_for(tn_input(flatten, 0), TN_TRANSPOSE) : NULL;
    tn_list order = tn_order_of(transpose);
    if (!transpose || order.count < 3 || !matmul->params || !tn_constant_input(matmul, 1) ||
        ((const tn_matmul_params *)matmul->params)->transpose_a ||
        tn_input_shape(matmul, 0).rank != 2 || tn_input_shape(matmul, 1).rank != 2)
        return TN_NO_MATCH;
    tn_dim features = tn_shape_span(tn_output_shape(transpose), 1, order.count);
    if (order.at[0] != 0 || features < 1 || features != tn_input_shape(matmul, 0).dims[1])
        return tn_decline(rw, "the rows are not the images, each flattened");
    if (tn_input(matmul, 1)->use_count > 1)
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
        {"pad-into-conv", TN_CONV, pad_into_conv, "Zeros added before a convolution"},
        {"pad-into-transposed", TN_CONV_TRANSPOSE, pad_into_transposed,
         "Zeros added before a transposed convolution that crops as much"},
        {"crop-into-transposed", TN_SLICE, crop_into_transposed,
         "Margins cut off after a transposed convolution"},
        {"stride-into-conv", TN_CONV, stride_into_conv,
         "A pool over single pixels before a pointwise convolution"},
        {"dilate-conv", TN_BATCH_TO_SPACE, tn_dilate_conv,
         "A convolution between SpaceToBatchND and BatchToSpaceND"},
        {"transpose-into-weights", TN_MATMUL, transpose_into_weights,
         "A Transpose of the features that are flattened for a dense layer"},
        {"unwrap-matmul", TN_RESHAPE, unwrap_matmul,
         "A product of rows that are flattened for it and restored after it"},
        {0},
    },
};
