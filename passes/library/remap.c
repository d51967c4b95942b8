/* A product takes in its bias, and then its activation. The dialect knows which runtime has an
 * op for the result. */
#include <math.h>

#include "infer/kinds.h"
#include "passes/library/match.h"
#include "passes/library/transposes.h"

typedef union product_params {
    tn_conv_params conv;
    tn_matmul_params matmul;
} product_params;

/* The convolution or matrix product behind a value, if it has no activation yet, with a copy of its
 * parameters. */
static const tn_node *read_product(const tn_value *value, product_params *params)
{
    const tn_node *product = tn_product_behind(value);
    if (!product || !tn_is_bilinear(product))
        return NULL;
    if (product->kind == TN_CONV)
        params->conv = *(const tn_conv_params *)product->params;
    else
        params->matmul = *(const tn_matmul_params *)product->params;
    return product;
}

/* The same for a matrix product without a bias. */
static const tn_node *read_bare_matmul(const tn_value *value, product_params *params)
{
    const tn_node *matmul = tn_made_by(value, TN_MATMUL);
    return matmul && !tn_input(matmul, 2) ? read_product(value, params) : NULL;
}

static tn_target target_of(const tn_rewrite *rw)
{
    return tn_rewrite_target(rw) == TN_TARGET_PORTABLE ? rw->model->dialect->own_runtime
                                                       : tn_rewrite_target(rw);
}

static tn_match fuse(tn_rewrite *rw, tn_node *node, const tn_node *product,
                     const product_params *params, tn_value *bias)
{
    if (!tn_is_fusable(product))
        return tn_decline(rw, "the product's result has other users");
    if (!tn_streq(product->device, node->device))
        return tn_decline(rw, "the nodes are on different devices");
    tn_value *fused = tn_build_fused(&rw->builder, target_of(rw), product->kind, params,
                                     TN_INPUTS(tn_input(product, 0), tn_input(product, 1), bias));
    return fused ? tn_replace(rw, node, fused)
                 : tn_decline(rw, "the target has no fused op for it");
}

static tn_match fuse_bias(tn_rewrite *rw, tn_node *add)
{
    product_params params;
    const tn_node *product = read_product(tn_input(add, 0), &params);
    if (!product || !add->understood || tn_input(product, 2))
        return TN_NO_MATCH;
    int channel_axis = product->kind == TN_CONV ? tn_channel_axis(&params.conv.window)
                                                : tn_value_shape(tn_output(product, 0)).rank - 1;
    if (((const tn_bias_add_params *)add->params)->axis != channel_axis)
        return tn_decline(rw, "the bias does not run along the channels");
    return fuse(rw, add, product, &params, tn_input(add, 1));
}

/* Where there is no BiasAdd, a bias is a vector that is added. */
static tn_match fuse_added_vector(tn_rewrite *rw, tn_node *add)
{
    for (int side = 0; side < 2 && tn_is_binary(add); side++) {
        product_params params;
        const tn_node *product = read_bare_matmul(tn_input(add, side), &params);
        tn_shape bias = tn_input_shape(add, !side), y = tn_input_shape(add, side);
        if (!product || bias.rank != 1 || y.rank < 1 || tn_input_shape(product, 0).rank < 2 ||
            tn_input_shape(product, 1).rank < 2 || !tn_dim_equal(bias.dims[0], y.dims[y.rank - 1]))
            continue;
        params.matmul.beta = 1;
        return fuse(rw, add, product, &params, tn_input(add, !side));
    }
    return TN_NO_MATCH;
}

static tn_match fuse_activation(tn_rewrite *rw, tn_node *activation)
{
    const tn_unary_params *function = tn_function_of(activation);
    product_params params;
    const tn_node *product = function ? read_product(tn_input(activation, 0), &params) : NULL;
    if (!product)
        return TN_NO_MATCH;
    (product->kind == TN_CONV ? &params.conv.epilogue : &params.matmul.epilogue)->activation =
        *function;
    return fuse(rw, activation, product, &params, tn_input(product, 2));
}

static tn_value *remake_fused(tn_rewrite *rw, const tn_node *matmul, const tn_argument *arguments,
                              tn_value *const *inputs, int count)
{
    void *params = tn_params_new(rw->scratch, TN_MATMUL, matmul);
    tn_write_arguments(params, TN_MATMUL, arguments, 0);
    return tn_build_fused(&rw->builder, target_of(rw), TN_MATMUL, params,
                          TN_INPUTS(inputs[0], inputs[1], tn_input(matmul, 2)));
}

static tn_match fuse_transpose(tn_rewrite *rw, tn_node *matmul)
{
    return tn_transpose_into_matmul(rw, matmul, remake_fused);
}

static tn_match fuse_factor(tn_rewrite *rw, tn_node *node)
{
    double factor = 0;
    product_params params;
    const tn_node *product = read_bare_matmul(tn_scaled_by(node, &factor), &params);
    if (!product)
        return TN_NO_MATCH;
    params.matmul.alpha *= (float)factor;
    if (!isnormal(params.matmul.alpha))
        return tn_decline(rw, "the factor is 0 or not finite");
    return fuse(rw, node, product, &params, NULL);
}

const tn_pass_spec tn_remap_pass = {
    "remap",
    "Fuses nodes into the target runtime's own ops",
    (const tn_rule[]){
        {"fuse-bias", TN_BIAS_ADD, fuse_bias, "A convolution or a matrix product with its BiasAdd"},
        {"fuse-added-vector", TN_ADD, fuse_added_vector,
         "A matrix product with a vector added to its rows"},
        {"fuse-transpose", TN_MATMUL, fuse_transpose, "A stack of matrices with its Transpose"},
        {"fuse-factor", TN_BINARY, fuse_factor, "A matrix product with the number that scales it"},
        {"fuse-activation", TN_ANY_KIND, fuse_activation,
         "Such a product with the activation after it"},
        {0},
    },
};
