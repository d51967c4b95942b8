/* Each layer of the other layout is put between two transposes, which then sink and cancel. */
#include "passes/library/transposes.h"

enum { IMAGE_RANK = 4, MOST_OPERANDS = 5 };

typedef union layer_params {
    tn_conv_params conv;
    tn_pool_params pool;
    tn_batch_norm_params norm;
    tn_bias_add_params bias;
} layer_params;

static bool flip_window(tn_window *window, bool channels_last)
{
    bool differs = window->channels_last != channels_last;
    window->channels_last = channels_last;
    return differs;
}

static bool flip_axis(int64_t *axis, bool channels_last)
{
    bool differs = *axis == (channels_last ? 1 : IMAGE_RANK - 1);
    *axis = channels_last ? IMAGE_RANK - 1 : 1;
    return differs;
}

/* Whether the node is a layer in the other layout, and then its parameters in this one. */
static bool flip(const tn_node *node, bool channels_last, layer_params *p)
{
    switch (node->kind) {
    case TN_CONV:
        p->conv = *(const tn_conv_params *)node->params;
        return flip_window(&p->conv.window, channels_last);
    case TN_AVERAGE_POOL:
    case TN_MAX_POOL:
        p->pool = *(const tn_pool_params *)node->params;
        return flip_window(&p->pool.window, channels_last);
    case TN_BATCH_NORM:
        p->norm = *(const tn_batch_norm_params *)node->params;
        return flip_axis(&p->norm.axis, channels_last);
    case TN_BIAS_ADD:
        p->bias = *(const tn_bias_add_params *)node->params;
        return flip_axis(&p->bias.axis, channels_last);
    default:
        return false;
    }
}

static tn_match turn_layer(tn_rewrite *rw, tn_node *node)
{
    static const tn_dim to_last[] = {0, 2, 3, 1}, to_first[] = {0, 3, 1, 2};
    bool last = tn_option(rw, "nhwc");
    if (last == (tn_option(rw, "nchw") != NULL)) {
        rw->failure = tn_fail(TN_INVALID, "give either layout=nchw or layout=nhwc");
        return TN_NO_MATCH;
    }
    layer_params params;
    if (!rw->model->dialect->has_both_layouts || !node->params || !flip(node, last, &params) ||
        tn_output_shape(node).rank != IMAGE_RANK)
        return TN_NO_MATCH;

    tn_value *operands[MOST_OPERANDS];
    for (int i = 0; i < MOST_OPERANDS; i++)
        operands[i] = tn_input(node, i);
    operands[0] =
        tn_make_transpose(rw, operands[0], (tn_list){IMAGE_RANK, last ? to_last : to_first});
    tn_value *turned = tn_build(&rw->builder, node->kind, &params, operands,
                                tn_is(node, TN_POOL) ? 1 : MOST_OPERANDS);
    if (!turned)
        return tn_decline(rw, "the format has no such op in that layout");
    rw->ignores_limits = true;
    tn_match match = tn_replace(
        rw, node, tn_make_transpose(rw, turned, (tn_list){IMAGE_RANK, last ? to_first : to_last}));
    rw->ignores_limits = false;
    return match;
}

const tn_pass_spec tn_layout_pass = {
    "layout",
    "Puts the channels of a GraphDef's image layers first or last",
    (const tn_rule[]){
        {"turn-layer", TN_ANY_KIND, turn_layer,
         "A convolution, pool, batch norm or bias in the other layout"},
        {"merge-transposes", TN_TRANSPOSE, tn_merge_transposes, "As in `transposes`"},
        {"sink-through-elementwise", TN_ANY_KIND, tn_sink_through_elementwise,
         "As in `transposes`, also if the Transpose has other users"},
        {"sink-through-concat", TN_CONCAT, tn_sink_through_concat, "Likewise"},
        {"sink-through-axes", TN_ANY_KIND, tn_sink_through_axes,
         "Likewise, also if no other Transpose is near"},
        {0},
    },
    .options =
        (const tn_option_spec[]){
            {"nchw", "Channels first, as TensorFlow's GPU kernels prefer"},
            {"nhwc", "Channels last, as its CPU kernels need"},
            {0},
        },
};
