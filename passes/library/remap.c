/* The rule of remap.rules whose op has its sizes as the first operand. */
#include "passes/library/library.h"

static tn_match fuse_bias_into_transposed(tn_rewrite *rw, tn_node *add)
{
    const tn_node *product = tn_made_by(tn_input(add, 0), TN_CONV_TRANSPOSE);
    const tn_conv_params *p = product ? product->params : NULL;
    if (!p || p->bias != TN_NO_PORT || tn_rewrite_target(rw) != TN_TARGET_TENON ||
        !add->understood || tn_param(add, "axis").integer != tn_channel_axis(&p->window))
        return TN_NO_MATCH;
    if (!tn_is_fusable(product))
        return tn_decline(rw, "the product's result has other users");
    return tn_replace(rw, add,
                      tn_remake_as_own(rw, product, NULL,
                                       TN_INPUTS(tn_input(product, 0), tn_input(product, 1),
                                                 tn_input(product, 2), tn_input(add, 1))));
}

const tn_pass_spec tn_remap_pass = {
    "remap",
    .rules =
        (const tn_rule[]){
            {"fuse-bias-into-transposed", TN_BIAS_ADD, fuse_bias_into_transposed,
             "BiasAdd(Conv2DBackpropInput(sizes, w, x), b) -> one op, for target tenon"},
            {0},
        },
    .text = tn_remap_rules,
};
