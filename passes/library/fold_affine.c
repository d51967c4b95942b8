/* (x @ w + b) * scale + shift equals x @ (w * scale) + (b * scale + shift), and likewise for a
 * convolution. A chain of such nodes goes in one at a time. */
#include "passes/library/affine.h"
#include "passes/library/transposes.h"

static bool only_shifts(const tn_node *node)
{
    return node->kind == TN_BIAS_ADD || node->kind == TN_ADD;
}

/* Which operand is the bias, or would be; negative if the op takes none. */
static int bias_index(const tn_node *product)
{
    if (product->kind == TN_CONV_TRANSPOSE)
        return ((const tn_conv_params *)product->params)->bias;
    return product->op->inputs.count > 2 ? 2 : -1;
}

static tn_value *own_bias(const tn_node *product)
{
    return bias_index(product) < 0 ? NULL : tn_input(product, bias_index(product));
}

/* Where the result's channels lie, and how many weights in a row belong to one. */
static bool locate_channels(const tn_node *product, tn_channels *channels, int64_t *run)
{
    tn_shape result = tn_value_shape(tn_output(product, 0)),
             weights = tn_value_shape(tn_input(product, 1));
    if (weights.rank < 2 || result.rank < 1)
        return false;
    *channels = (tn_channels){result.rank, result.rank - 1};
    *run = 1;
    if (product->kind != TN_MATMUL) {
        const tn_conv_params *p = product->params;
        bool transposed = product->kind == TN_CONV_TRANSPOSE;
        channels->axis = tn_channel_axis(&p->window);
        if (transposed && p->filter != TN_FILTER_OIHW &&
            (p->filter != TN_FILTER_HWIO || p->groups != 1))
            return false;
        *run = p->filter == TN_FILTER_OIHW ? tn_shape_span(weights, 1 + transposed, weights.rank)
               : transposed                ? weights.dims[weights.rank - 1]
                                           : 1;
    } else if (((const tn_matmul_params *)product->params)->transpose_b) {
        *run = weights.dims[weights.rank - 1];
    }
    channels->count = result.dims[channels->axis];
    return tn_dim_is_number(channels->count) && channels->count > 0;
}

static const char *read_own_bias(tn_rewrite *rw, const tn_node *product, tn_channels channels,
                                 tn_affine *affine)
{
    const tn_matmul_params *matmul = product->kind == TN_MATMUL ? product->params : NULL;
    if (!tn_epilogue_is_bare(matmul ? &matmul->epilogue
                                    : &((const tn_conv_params *)product->params)->epilogue))
        return "the product already has an activation";
    if (!own_bias(product))
        return NULL;

    const tn_tensor *bias = own_bias(product)->desc.constant;
    double *shift =
        bias ? tn_per_channel(rw, bias, matmul ? channels : (tn_channels){1, 0, channels.count})
             : NULL;
    for (int64_t i = 0; shift && matmul && i < channels.count; i++)
        shift[i] *= matmul->beta;
    affine->shift = shift;
    return shift ? NULL : "the product's addend is not a constant for each channel";
}

/* From the product's own bias, through a bias node if there is one, to `last`. */
static const char *read_chain(tn_rewrite *rw, const tn_node *product, const tn_node *last,
                              tn_channels channels, tn_affine *total)
{
    const tn_node *between = tn_affine_operand(last)->node;
    tn_affine own = {0};
    const char *obstacle = read_own_bias(rw, product, channels, &own);
    obstacle = obstacle ? obstacle : tn_prepend_step(rw, last, channels, total);
    if (!obstacle && between != product)
        obstacle = tn_prepend_step(rw, between, channels, total);
    return obstacle ? obstacle : tn_prepend_layer(rw, product, own, channels.count, total);
}

/* In a transposed convolution, each input channel has weights for the outputs of its group. */
static tn_value *scale_weights(tn_rewrite *rw, const tn_node *product, const double *scale,
                               int64_t count, int64_t run)
{
    const tn_tensor *weights = tn_constant_input(product, 1);
    const tn_conv_params *p = product->kind == TN_CONV_TRANSPOSE ? product->params : NULL;
    if (!p || p->groups == 1)
        return tn_make_scaled(rw, weights, scale, count, run);
    int64_t inputs = weights->shape.dims[0], outputs = weights->shape.dims[1];
    double *factors = tn_scratch(rw, (size_t)(inputs * outputs), sizeof *factors);
    for (int64_t i = 0; i < inputs * outputs; i++)
        factors[i] = scale[i / outputs / (inputs / p->groups) * outputs + i % outputs];
    return tn_make_scaled(rw, weights, factors, inputs * outputs, run);
}

static tn_value *rebuild_conv(tn_rewrite *rw, const tn_node *conv, tn_value *weights,
                              tn_value *bias)
{
    bool takes_bias = bias && bias_index(conv) == 2;
    tn_value *inputs[] = {tn_input(conv, 0), weights, bias};
    tn_value *result = tn_rebuild(rw, conv, inputs, takes_bias ? 3 : 2);
    tn_bias_add_params along = {tn_channel_axis(&((const tn_conv_params *)conv->params)->window)};
    return bias && !takes_bias
               ? tn_build(&rw->builder, TN_BIAS_ADD, &along, TN_INPUTS(result, bias))
               : result;
}

static tn_value *rebuild(tn_rewrite *rw, const tn_node *product, tn_value *weights, tn_value *bias)
{
    if (product->kind != TN_MATMUL)
        return rebuild_conv(rw, product, weights, bias);
    tn_value *inputs[] = {tn_input(product, 0), weights, bias};
    tn_matmul_params params = *(const tn_matmul_params *)product->params;
    params.beta = 1;
    return tn_build(&rw->builder, TN_MATMUL, &params, inputs, 3);
}

static tn_match fold_into_product(tn_rewrite *rw, tn_node *node)
{
    const tn_value *operand = tn_affine_operand(node);
    const tn_node *product = tn_product_behind(operand);
    if (operand && !product && only_shifts(operand->node))
        product = tn_product_behind(tn_affine_operand(operand->node));
    tn_channels channels;
    int64_t run;
    if (!operand || !product || !locate_channels(product, &channels, &run))
        return TN_NO_MATCH;
    bool is_lone_bias = operand->node == product && only_shifts(node) && !own_bias(product);
    if (is_lone_bias && node->kind == TN_BIAS_ADD)
        return TN_NO_MATCH;
    if (!tn_is_fusable(product) || !tn_is_fusable(operand->node))
        return tn_decline(rw, "the product's result has other users");

    tn_affine total = {0};
    tn_dtype dtype = tn_value_dtype(operand);
    const char *obstacle = read_chain(rw, product, node, channels, &total);
    if (obstacle)
        return tn_decline(rw, "%s", obstacle);
    bool regroups = total.scale || operand->node != product || own_bias(product);
    if (regroups && node->kind != TN_BATCH_NORM && !tn_allows(rw, tn_find_magnifier(node)))
        return TN_NO_MATCH;

    tn_value *weights = tn_input(product, 1);
    if (total.scale) {
        if (!weights->desc.constant || weights->desc.constant->count == 0)
            return tn_decline(rw, "the weights are not constant");
        if (!(weights = scale_weights(rw, product, total.scale, channels.count, run)))
            return TN_NO_MATCH;
    }
    tn_value *result =
        rebuild(rw, product, weights,
                total.shift ? tn_make_vector(rw, dtype, total.shift, channels.count) : NULL);
    if (is_lone_bias && tn_is(result ? result->node : NULL, node->kind))
        return TN_NO_MATCH; /* The format has no better way to write it. */
    return tn_replace(rw, node, result);
}

/* The axis of a view's or a Transpose's result that is `axis` of its operand; else -1. */
static int follow_axis(const tn_node *move, int axis)
{
    tn_shape from = tn_input_shape(move, 0), to = tn_output_shape(move);
    tn_shape order = tn_order_of(move);
    for (int i = 0; i < to.rank; i++)
        if (move->kind == TN_TRANSPOSE ? i < order.rank && order.dims[i] == axis
                                       : to.dims[i] == from.dims[axis] &&
                                             tn_dim_equal(tn_shape_span(to, i + 1, to.rank),
                                                          tn_shape_span(from, axis + 1, from.rank)))
            return i;
    return -1;
}

/* Keras runs a Conv1D as a Conv2D and a Squeeze, and PyTorch transposes for a batch norm. */
static tn_match move_next_to_product(tn_rewrite *rw, tn_node *node)
{
    const tn_value *operand = tn_affine_operand(node);
    const tn_node *move = operand ? tn_made_only_for(operand, operand->node->kind) : NULL;
    if (!move || !(tn_is(move, TN_VIEW) || move->kind == TN_TRANSPOSE))
        return TN_NO_MATCH;
    tn_value *x = tn_input(move, 0);
    const tn_node *product = tn_biased_product_behind(x);
    tn_channels channels;
    int64_t run;
    if (!product || !tn_is_fusable(product) || !tn_is_fusable(x->node) ||
        !tn_constant_input(product, 1) || !locate_channels(product, &channels, &run) ||
        x->desc.shape.rank != channels.rank || x->desc.shape.dims[channels.axis] != channels.count)
        return TN_NO_MATCH;
    tn_channels moved = {operand->desc.shape.rank, follow_axis(move, channels.axis),
                         channels.count};
    tn_affine affine = {0};
    const char *obstacle = moved.axis < 0 ? "the channels are not kept as an axis"
                                          : tn_prepend_step(rw, node, moved, &affine);
    if (obstacle)
        return tn_decline(rw, "%s", obstacle);
    return tn_replace(rw, node,
                      tn_rebuild_with(rw, move, 0, tn_make_affine(rw, x, affine, channels)));
}

const tn_pass_spec tn_fold_affine_pass = {
    "fold-affine",
    .rules =
        (const tn_rule[]){
            {"affine-into-product", TN_ANY_KIND, fold_into_product,
             "(x @ w + b) * s + t -> x @ (w * s) + (b * s + t), for a Conv or batch norm too"},
            {"affine-before-move", TN_ANY_KIND, move_next_to_product,
             "T(x @ w) * s + t -> T((x @ w) * s + t), for a view too"},
            {"affine-into-next-product", TN_ANY_KIND, tn_fold_into_next_product,
             "(x * s + t) @ w -> x @ (s * w) + t @ w, for a Conv too"},
            {0},
        },
    .text = tn_fold_affine_rules,
};
