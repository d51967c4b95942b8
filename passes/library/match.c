#include "passes/library/library.h"

bool tn_is_binary(const tn_node *node)
{
    return tn_is(node, TN_BINARY) && node->understood && node->inputs.count == 2;
}

tn_node *tn_product_behind(const tn_value *value)
{
    tn_kind kind = value ? value->node->kind : TN_OPAQUE;
    bool is_product = kind == TN_CONV || kind == TN_CONV_TRANSPOSE || kind == TN_MATMUL;
    return is_product ? tn_made_by(value, kind) : NULL;
}

/* The answer must be the same once a bias or an activation has been fused into the product. */
tn_node *tn_biased_product_behind(const tn_value *value)
{
    const tn_node *node = value->node;
    bool is_bias =
        node->kind == TN_BIAS_ADD || (node->kind == TN_ADD && tn_is_binary(node) &&
                                      (tn_constant_input(node, 0) || tn_constant_input(node, 1)));
    tn_node *product =
        tn_product_behind(is_bias ? tn_input(node, tn_constant_input(node, 0) != NULL) : value);
    if (!product || product->kind == TN_CONV_TRANSPOSE)
        return product && !tn_has_activation(product) ? product : NULL;
    return tn_is_bilinear(product) && !(is_bias && tn_input(product, 2)) ? product : NULL;
}

bool tn_has_activation(const tn_node *product)
{
    const tn_epilogue *epilogue = product->kind == TN_MATMUL
                                      ? &((const tn_matmul_params *)product->params)->epilogue
                                      : &((const tn_conv_params *)product->params)->epilogue;
    return epilogue->activation.kind;
}

bool tn_is_bilinear(const tn_node *node)
{
    if (!node->params)
        return false;
    if (node->kind == TN_CONV)
        return tn_epilogue_is_bare(&((const tn_conv_params *)node->params)->epilogue);
    if (node->kind == TN_MATMUL)
        return tn_epilogue_is_bare(&((const tn_matmul_params *)node->params)->epilogue);
    return node->kind == TN_EINSUM && node->inputs.count == 2;
}

tn_value *tn_beside_number(const tn_node *node, double *number)
{
    if (!tn_is_binary(node))
        return NULL;
    for (int side = 1; side >= !tn_has_trait(node, TN_TRAIT_COMMUTATIVE); side--) {
        const tn_tensor *constant = tn_constant_input(node, side);
        tn_value *other = tn_input(node, !side);
        if (constant && constant->count == 1 &&
            constant->shape.rank <= tn_max(other->desc.shape.rank, 0) &&
            tn_is_uniform(tn_input(node, side), number))
            return other;
    }
    return NULL;
}

tn_value *tn_scaled_by(const tn_node *node, double *factor)
{
    tn_value *x =
        node->kind == TN_MUL || node->kind == TN_DIV ? tn_beside_number(node, factor) : NULL;
    if (x && node->kind == TN_DIV)
        *factor = 1 / *factor;
    return x;
}
