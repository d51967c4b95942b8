/* Each layer of the other layout is put between two transposes, which then sink and cancel. */
#include "passes/library/library.h"
#include "passes/library/transposes.h"

enum { IMAGE_RANK = 4 };

/* The parameter that puts a layer of the other layout into this one. No name for other nodes. */
static tn_argument flipped(const tn_node *node, bool last)
{
    bool has_window =
        tn_is(node, TN_CONV) || tn_is(node, TN_AVERAGE_POOL) || tn_is(node, TN_MAX_POOL);
    if (has_window && tn_param(node, "channels_last").integer != last)
        return (tn_argument){"channels_last", tn_integer(last)};
    if ((tn_is(node, TN_BATCH_NORM) || tn_is(node, TN_BIAS_ADD)) &&
        tn_param(node, "axis").integer == (last ? 1 : IMAGE_RANK - 1))
        return (tn_argument){"axis", tn_integer(last ? IMAGE_RANK - 1 : 1)};
    return (tn_argument){0};
}

static tn_match turn_layer(tn_rewrite *rw, tn_node *node)
{
    static const tn_dim to_last[] = {0, 2, 3, 1}, to_first[] = {0, 3, 1, 2};
    bool last = tn_option(rw, "nhwc");
    if (last == (tn_option(rw, "nchw") != NULL)) {
        rw->failure = tn_fail(TN_INVALID, "give either layout=nchw or layout=nhwc");
        return TN_NO_MATCH;
    }
    tn_argument change = flipped(node, last);
    if (!rw->model->dialect->has_both_layouts || !node->understood || !change.name ||
        tn_output_shape(node).rank != IMAGE_RANK)
        return TN_NO_MATCH;
    tn_value *x =
        tn_make_transpose(rw, tn_input(node, 0), (tn_shape){IMAGE_RANK, last ? to_last : to_first});
    tn_value *turned = tn_remake(rw, node, TN_ARGUMENTS(change), &x, 1);
    if (!turned)
        return tn_decline(rw, "the format has no such op in that layout");
    rw->ignores_limits = true;
    tn_match match = tn_replace(
        rw, node, tn_make_transpose(rw, turned, (tn_shape){IMAGE_RANK, last ? to_first : to_last}));
    rw->ignores_limits = false;
    return match;
}

const tn_pass_spec tn_layout_pass = {
    "layout",
    "Puts the channels of a GraphDef's image layers first or last",
    (const tn_rule[]){
        {"turn-layer", TN_ANY_KIND, turn_layer,
         "f(x) -> T(f(T(x))) for a convolution, pool, batch norm or bias in the other layout"},
        {"sink-through-elementwise", TN_ANY_KIND, tn_sink_through_elementwise,
         "As in `transposes`, also if the Transpose has other users"},
        {"sink-through-concat", TN_CONCAT, tn_sink_through_concat, "Likewise"},
        {0},
    },
    .options =
        (const tn_option_spec[]){
            {"nchw", "Channels first, as TensorFlow's GPU kernels prefer"},
            {"nhwc", "Channels last, as its CPU kernels need"},
            {0},
        },
    .text = tn_transposes_rules,
};
