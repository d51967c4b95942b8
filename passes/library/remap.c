/* The rule of remap.rules that carries a function's coefficients over. */
#include "infer/kinds.h"
#include "passes/library/match.h"

static tn_match fuse_activation(tn_rewrite *rw, tn_node *activation)
{
    const tn_unary_params *function = tn_function_of(activation);
    const tn_node *product = function ? tn_product_behind(tn_input(activation, 0)) : NULL;
    if (!product || !tn_is_bilinear(product))
        return TN_NO_MATCH;
    if (!tn_is_fusable(product) || !tn_streq(product->device, activation->device))
        return tn_decline(rw, tn_is_fusable(product) ? "the nodes are on different devices"
                                                     : "the product's result has other users");
    const tn_argument *epilogue =
        TN_ARGUMENTS({"activation", tn_keyword(tn_kind_name(function->kind))},
                     {"activation_alpha", tn_number(function->alpha)},
                     {"activation_beta", tn_number(function->beta)});
    tn_value *fused = tn_remake_as_own(rw, product, epilogue, NULL, 0);
    return fused ? tn_replace(rw, activation, fused)
                 : tn_decline(rw, "the target has no fused op for it");
}

const tn_pass_spec tn_remap_pass = {
    "remap",
    .rules =
        (const tn_rule[]){
            {"fuse-activation", TN_ANY_KIND, fuse_activation,
             "f(Conv(x, w, b)) -> Conv(x, w, b, activation=f), and the same for a MatMul"},
            {0},
        },
    .text = tn_remap_rules,
};
