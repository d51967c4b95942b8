/* (x @ w + b) * scale + shift equals x @ (w * scale) + (b * scale + shift), and likewise for a
 * convolution. A chain of such nodes goes in one at a time. */
#include "passes/library/affine.h"

static tn_node *product_of(const tn_value *value)
{
    tn_kind kind = value ? value->node->kind : TN_OPAQUE;
    bool is_product = kind == TN_CONV || kind == TN_CONV_TRANSPOSE || kind == TN_MATMUL;
    return is_product ? tn_made_by(value, kind) : NULL;
}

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
    const tn_node *steps[] = {tn_affine_operand(last)->node, last};
    const char *obstacle = read_own_bias(rw, product, channels, total);
    for (int i = steps[0] == product; !obstacle && i < TN_COUNT(steps); i++) {
        tn_affine step = {0};
        obstacle = tn_read_affine(rw, steps[i], channels, &step);
        *total = obstacle ? *total : tn_compose_affine(rw, step, *total, channels.count);
    }
    return obstacle;
}

/* Narrow floats overflow easily. Wider ones are scaled lazily, and read only for a huge scale. */
static bool stays_finite(tn_rewrite *rw, const tn_tensor *scaled, const double *scale,
                         int64_t count)
{
    return (tn_dtype_size(scaled->dtype) > 2 && tn_all_fit(TN_FLOAT16, scale, count)) ||
           tn_all_fit(scaled->dtype, tn_tensor_converted(rw->scratch, scaled, TN_FLOAT64),
                      scaled->count);
}

/* In a transposed convolution, each input channel has weights for the outputs of its group. */
static const tn_tensor *scale_weights(tn_rewrite *rw, const tn_node *product, const double *scale,
                                      int64_t count, int64_t run)
{
    const tn_tensor *weights = tn_constant_input(product, 1);
    const tn_conv_params *p = product->kind == TN_CONV_TRANSPOSE ? product->params : NULL;
    if (!p || p->groups == 1)
        return tn_tensor_scaled(rw->model->arena, weights, scale, count, run);
    int64_t inputs = weights->shape.dims[0], outputs = weights->shape.dims[1];
    double *factors = tn_scratch(rw, (size_t)(inputs * outputs), sizeof *factors);
    for (int64_t i = 0; i < inputs * outputs; i++)
        factors[i] = scale[i / outputs / (inputs / p->groups) * outputs + i % outputs];
    return tn_tensor_scaled(rw->model->arena, weights, factors, inputs * outputs, run);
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
    const tn_node *product = product_of(operand);
    if (operand && !product && only_shifts(operand->node))
        product = product_of(tn_affine_operand(operand->node));
    tn_channels channels;
    int64_t run;
    if (!product || !locate_channels(product, &channels, &run))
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
    if (!tn_all_fit(dtype, total.scale, channels.count) ||
        !tn_all_fit(dtype, total.shift, channels.count))
        return tn_decline(rw, "the scale or the shift is not finite");

    tn_value *weights = tn_input(product, 1);
    if (total.scale) {
        if (!weights->desc.constant || weights->desc.constant->count == 0)
            return tn_decline(rw, "the weights are not constant");
        const tn_tensor *scaled = scale_weights(rw, product, total.scale, channels.count, run);
        if (!stays_finite(rw, scaled, total.scale, channels.count))
            return tn_decline(rw, "the scaled weights would overflow");
        weights = tn_build_const(&rw->builder, scaled);
    }
    tn_value *result =
        rebuild(rw, product, weights,
                total.shift ? tn_make_vector(rw, dtype, total.shift, channels.count) : NULL);
    if (is_lone_bias && tn_is(result ? result->node : NULL, node->kind))
        return TN_NO_MATCH; /* The format has no better way to write it. */
    return tn_replace(rw, node, result);
}

const tn_pass_spec tn_fold_affine_pass = {
    "fold-affine",
    "Folds batch norms, scales and shifts into the weights and bias before them",
    (const tn_rule[]){
        {"affine-into-product", TN_ANY_KIND, fold_into_product,
         "A map by channel after a convolution or a matrix product"},
        {0},
    },
};
