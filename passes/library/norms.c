/* The rule of norms.rules that computes new weights. */
#include "passes/library/affine.h"

static tn_match affine_into_norm(tn_rewrite *rw, tn_node *node)
{
    const tn_node *norm = tn_made_only_for(tn_affine_operand(node), TN_LAYER_NORM);
    if (!norm || tn_affine_operand(node)->index != 0)
        return TN_NO_MATCH;
    tn_dtype dtype = tn_value_dtype(tn_output(node, 0));
    tn_shape x = tn_input_shape(norm, 0);
    tn_channels channels = {x.rank, x.rank - 1, x.dims[x.rank - 1]};
    const tn_tensor *scale = tn_constant_input(norm, 1), *offset = tn_constant_input(norm, 2);
    if (((const tn_layer_norm_params *)norm->params)->axis != channels.axis ||
        !tn_dim_is_number(channels.count) || !scale || scale->dtype != dtype ||
        (tn_input(norm, 2) && !offset))
        return tn_decline(rw, "it spans several axes, or its scale or offset is not constant");
    tn_affine total = {0}, own = {tn_per_channel(rw, scale, channels),
                                  offset ? tn_per_channel(rw, offset, channels) : NULL};
    if (!own.scale || (offset && !own.shift))
        return tn_decline(rw, "its scale or offset does not run along the last axis");
    const char *obstacle = tn_prepend_step(rw, node, channels, &total);
    obstacle = obstacle ? obstacle : tn_prepend(rw, norm, own, channels.count, &total);
    if (obstacle || (total.shift && norm->kind == TN_RMS_NORM))
        return tn_decline(rw, "%s", obstacle ? obstacle : "the op has no place for it");

    tn_value *inputs[3] = {tn_input(norm, 0),
                           tn_make_vector(rw, dtype, total.scale, channels.count)};
    inputs[2] = tn_make_vector(rw, dtype, total.shift, channels.count);
    return tn_replace(rw, node, tn_rebuild(rw, norm, inputs, inputs[2] ? 3 : 2));
}

const tn_pass_spec tn_norms_pass = {
    "norms",
    .rules =
        (const tn_rule[]){
            {"affine-into-norm", TN_ANY_KIND, affine_into_norm,
             "Norm(x, s, b) * p + q -> Norm(x, s * p, b * p + q)"},
            {0},
        },
    .text = tn_norms_rules,
};
