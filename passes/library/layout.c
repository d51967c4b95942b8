/* Each layer of the other layout is put between two transposes, which then sink and cancel. */
#include "passes/library/library.h"
#include "passes/library/slices.h"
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

static bool is_passed(const tn_node *node)
{
    static const tn_kind kinds[] = {TN_SPLIT, TN_GATHER, TN_REDUCE, TN_VIEW, TN_BATCH_NORM};
    bool is = tn_lets_transposes_pass(node);
    for (int i = 0; i < TN_COUNT(kinds); i++)
        is |= tn_is(node, kinds[i]);
    return is;
}

/* Whether a Transpose after it would soon meet another. */
static bool leads_to_layer(const tn_node *node, int *budget)
{
    for (int i = 0; i < node->outputs.count; i++) {
        for (const tn_use *use = tn_output(node, i)->uses; use && (*budget)-- > 0;
             use = use->next) {
            const tn_node *user = use->user;
            if (tn_is(user, TN_TRANSPOSE) || tn_is(user, TN_CONV) || tn_is(user, TN_POOL) ||
                (is_passed(user) && leads_to_layer(user, budget)))
                return true;
        }
    }
    return false;
}

/* In ONNX it takes tenon's own ops. A layer on its own would only gain two transposes. */
static const char *find_obstacle_in_onnx(const tn_node *node)
{
    enum { FARTHEST_LOOK = 16 };
    bool is_conv = tn_is(node, TN_CONV);
    if (tn_value_dtype(tn_output(node, 0)) != TN_FLOAT32 ||
        (is_conv && (!tn_constant_input(node, 1) || tn_param(node, "adds").integer)))
        return "only float32 layers with constant weights and no residual are turned";
    bool has_neighbour = tn_made_by(tn_input(node, 0), TN_TRANSPOSE) ||
                         (is_conv && leads_to_layer(node, &(int){FARTHEST_LOOK}));
    return has_neighbour ? NULL : "no other layer is near enough to cancel a Transpose";
}

static tn_match turn_layer(tn_rewrite *rw, tn_node *node)
{
    bool last = tn_option(rw, "nhwc"), is_stock = rw->model->dialect->has_both_layouts;
    if (last == (tn_option(rw, "nchw") != NULL)) {
        rw->failure = tn_fail(TN_INVALID, "give either layout=nchw or layout=nhwc");
        return TN_NO_MATCH;
    }
    tn_argument change = flipped(node, last);
    if (!(is_stock || (last && tn_rewrite_target(rw) == TN_TARGET_TENON)) || !node->understood ||
        !change.name || tn_output_shape(node).rank != IMAGE_RANK)
        return TN_NO_MATCH;
    const char *obstacle = is_stock ? NULL : find_obstacle_in_onnx(node);
    if (obstacle)
        return tn_decline(rw, "%s", obstacle);
    tn_value *x = tn_make_transpose(rw, tn_input(node, 0), tn_channel_order(IMAGE_RANK, last));
    tn_value *turned =
        (is_stock ? tn_remake : tn_remake_as_own)(rw, node, TN_ARGUMENTS(change), &x, 1);
    if (!turned)
        return tn_decline(rw, "the format has no such op in that layout");
    rw->ignores_limits = true;
    tn_match match =
        tn_replace(rw, node, tn_make_transpose(rw, turned, tn_channel_order(IMAGE_RANK, !last)));
    rw->ignores_limits = false;
    return match;
}

/* The order of the Transpose that a turned layer has left before that operand; else empty. */
static tn_shape order_behind(const tn_rewrite *rw, const tn_node *node, const tn_value *operand)
{
    tn_shape order = tn_channel_order(IMAGE_RANK, !tn_option(rw, "nhwc"));
    return node->understood && tn_shape_equal(order, tn_order_of(operand->node)) ? order
                                                                                 : (tn_shape){0};
}

static tn_match sink_through_split(tn_rewrite *rw, tn_node *split)
{
    const tn_split_params *p = split->params;
    tn_shape order =
        p && !p->unstacks ? order_behind(rw, split, tn_input(split, p->data)) : (tn_shape){0};
    if (order.rank == 0)
        return TN_NO_MATCH;
    int count = split->outputs.count;
    tn_dim *sizes = tn_scratch(rw, (size_t)count, sizeof *sizes);
    for (int i = 0; i < count; i++)
        sizes[i] = tn_value_shape(tn_output(split, i)).dims[p->axis];
    if (!tn_shape_is_concrete((tn_shape){count, sizes}))
        return tn_decline(rw, "a size is dynamic");
    tn_value *x = tn_input(tn_input(split, p->data)->node, 0);
    const tn_value *first = tn_make_kind(rw, TN_SPLIT, NULL,
                                         TN_ARGUMENTS({"axis", tn_integer(order.dims[p->axis])},
                                                      {"sizes", tn_integers(sizes, count)}),
                                         &x, 1);
    tn_value **parts = tn_scratch(rw, (size_t)count, sizeof(tn_value *));
    for (int i = 0; first && i < count; i++)
        parts[i] = tn_make_transpose(rw, tn_output(first->node, i), order);
    return tn_replace_all(rw, split, parts);
}

static tn_match measure_before_transpose(tn_rewrite *rw, tn_node *shape)
{
    tn_shape order = order_behind(rw, shape, tn_input(shape, 0));
    if (order.rank == 0 || !tn_shape_equal(tn_output_shape(shape), TN_SHAPE_OF(IMAGE_RANK)))
        return TN_NO_MATCH;
    tn_value *dims = tn_rebuild_with(rw, shape, 0, tn_input(tn_input(shape, 0)->node, 0));
    return tn_replace(rw, shape,
                      tn_make_gather(rw, dims, tn_make_indices(rw, order.dims, IMAGE_RANK), 0));
}

const tn_pass_spec tn_layout_pass = {
    "layout",
    "Puts the channels of image layers first or last",
    (const tn_rule[]){
        {"turn-layer", TN_ANY_KIND, turn_layer,
         "f(x) -> T(f(T(x))) for a convolution, pool, batch norm or bias in the other layout"},
        {"sink-through-elementwise", TN_ANY_KIND, tn_sink_through_elementwise,
         "As in `transposes`, also if the Transpose has other users"},
        {"sink-through-concat", TN_CONCAT, tn_sink_through_concat, "Likewise"},
        {"sink-through-split", TN_SPLIT, sink_through_split,
         "Split(T(x)) -> T of each part of Split(x)"},
        {"measure-before-transpose", TN_SHAPE, measure_before_transpose,
         "Shape(T(x)) -> Gather(Shape(x))"},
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
