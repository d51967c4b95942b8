/* Movement around a convolution or a matrix product that the product can do itself. */
#include "passes/library/match.h"

/* Adds to the padding of a window, which is then explicit. Nothing may crop. */
static bool widen(tn_window *window, int index, tn_dim before, tn_dim after)
{
    tn_window_axis *axis = &window->axes[index];
    axis->before = tn_dim_add(axis->before, before);
    axis->after = tn_dim_add(axis->after, after);
    window->padding = TN_PADDING_EXPLICIT;
    const tn_dim all[] = {before, after, axis->before, axis->after};
    return tn_list_is_concrete((tn_list){TN_COUNT(all), all}) && before >= 0 && after >= 0;
}

static tn_match replace_by_conv(tn_rewrite *rw, tn_node *node, const tn_node *conv,
                                const tn_conv_params *params, tn_value *x)
{
    tn_value *result =
        tn_build(&rw->builder, TN_CONV, params, TN_INPUTS(x, tn_input(conv, 1), tn_input(conv, 2)));
    return result ? tn_replace(rw, node, result)
                  : tn_decline(rw, "the file's version has no such convolution");
}

static tn_match pad_into_conv(tn_rewrite *rw, tn_node *conv)
{
    const tn_node *pad = tn_made_by(tn_input(conv, 0), TN_PAD);
    if (!pad || !conv->params || !tn_dtype_in(tn_value_dtype(tn_input(conv, 0)), TN_FLOATS))
        return TN_NO_MATCH;
    const tn_pad_params *extra = pad->params;
    tn_conv_params p = *(const tn_conv_params *)conv->params;
    if (extra->mode != TN_PAD_CONSTANT ||
        !(tn_input(pad, 2) ? tn_is_all(tn_input(pad, 2), 0) : extra->fill == 0))
        return tn_decline(rw, "the fill is not a constant 0");
    int channels = tn_channel_axis(&p.window);
    if (tn_input_shape(pad, 0).rank != p.window.rank + 2 || extra->before[0] || extra->after[0] ||
        extra->before[channels] || extra->after[channels])
        return tn_decline(rw, "it pads the batch or the channels");
    for (int i = 0; i < p.window.rank; i++) {
        int axis = tn_spatial_axis(&p.window, i);
        if (!widen(&p.window, i, extra->before[axis], extra->after[axis]))
            return tn_decline(rw, "a padding is negative, or depends on a dynamic size");
    }
    return replace_by_conv(rw, conv, conv, &p, tn_input(pad, 0));
}

/* What is cropped at the end need not have been padded at the start. */
static tn_match dilate_conv(tn_rewrite *rw, tn_node *to_space)
{
    const tn_node *conv = tn_made_only_for(tn_input(to_space, 0), TN_CONV);
    const tn_node *to_batch = conv ? tn_made_by(tn_input(conv, 0), TN_SPACE_TO_BATCH) : NULL;
    if (!to_batch || !to_space->params)
        return TN_NO_MATCH;
    tn_conv_params p = *(const tn_conv_params *)conv->params;
    const tn_block_params *in = to_batch->params, *out = to_space->params;
    int rank = p.window.rank;
    if (p.filter != TN_FILTER_HWIO || p.groups != 1 || !p.window.channels_last)
        return tn_decline(rw, "not every runtime dilates such a convolution");
    if (in->block.count != rank || out->block.count != rank || in->margins.count != 2 * rank ||
        out->margins.count != 2 * rank || !tn_list_is_concrete(in->block))
        return tn_decline(rw, "the blocks are not known for each spatial axis");
    for (ptrdiff_t i = 0; i < rank; i++) {
        tn_window_axis *axis = &p.window.axes[i];
        if (in->block.at[i] != out->block.at[i] || axis->stride != 1 || axis->dilation != 1 ||
            axis->before || axis->after)
            return tn_decline(rw, "the blocks differ, or the convolution strides, dilates or pads");
        axis->dilation = in->block.at[i];
        if (!widen(&p.window, (int)i, tn_dim_sub(in->margins.at[2 * i], out->margins.at[2 * i]),
                   tn_dim_sub(in->margins.at[2 * i + 1], out->margins.at[2 * i + 1])))
            return tn_decline(rw, "the paddings less the crops are negative or dynamic");
    }
    return replace_by_conv(rw, to_space, conv, &p, tn_input(to_batch, 0));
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

const tn_pass_spec tn_products_pass = {
    "products",
    "Has convolutions and matrix products do the padding and reshaping around them",
    (const tn_rule[]){
        {"pad-into-conv", TN_CONV, pad_into_conv, "Zeros added before a convolution"},
        {"dilate-conv", TN_BATCH_TO_SPACE, dilate_conv,
         "A convolution between SpaceToBatchND and BatchToSpaceND"},
        {"unwrap-matmul", TN_RESHAPE, unwrap_matmul,
         "A product of rows that are flattened for it and restored after it"},
        {0},
    },
};
