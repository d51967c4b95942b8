/* What TensorFlow's CPU kernels refuse although the op's schema allows it, and the names that its
 * optimiser takes. A bound is the lowest of the releases since 1.14. */
#include "graph/tensorflow/ops.h"

static tn_shape shape_of(const tn_node *node, int input)
{
    return tn_input(node, input)->desc.shape;
}

static tn_status limit_rank(const tn_node *node, int most)
{
    return shape_of(node, 0).rank > most || node->outputs.at[0]->desc.shape.rank > most
               ? tn_fail(TN_UNSUPPORTED, "tensorflow runs it on at most %d axes", most)
               : TN_OK;
}

/* A bit for each operand that is stretched along the axis; -1 if that depends on the sizes. */
static int stretched_along(const tn_node *node, int from_end)
{
    int stretched = 0;
    tn_dim size = 1;
    for (int i = 0; i < node->inputs.count; i++) {
        tn_shape shape = shape_of(node, i);
        tn_dim dim = shape.rank < 0           ? TN_UNKNOWN
                     : from_end <= shape.rank ? shape.dims[shape.rank - from_end]
                                              : 1;
        if (dim == TN_UNKNOWN || (dim != 1 && size != 1 && !tn_dim_equal(dim, size)))
            return -1;
        stretched |= (dim == 1) << i;
        size = dim == 1 ? size : dim;
    }
    return stretched;
}

/* Neighbouring axes count as one if the same operands are stretched along them. */
static tn_status limit_broadcast(const tn_node *node, int most)
{
    if (node->inputs.count > 3 || node->op->inputs.count == 1) /* AddN does not broadcast. */
        return TN_OK;
    int rank = 0, runs = 0, last = -1, all = (1 << node->inputs.count) - 1;
    for (int i = 0; i < node->inputs.count; i++)
        rank = (int)tn_max(rank, shape_of(node, i).rank);
    rank += node->outputs.at[0]->desc.shape.rank < 0;
    for (int from_end = 1; from_end <= rank && rank > most; from_end++) {
        int stretched = stretched_along(node, from_end);
        if (stretched == all)
            continue;
        runs += stretched < 0 || stretched != last;
        last = stretched;
    }
    return runs > most
               ? tn_fail(TN_UNSUPPORTED, "tensorflow broadcasts over at most %d runs of axes", most)
               : TN_OK;
}

static tn_status limit_pad(const tn_node *node, int most)
{
    bool mirrors = ((const tn_pad_params *)node->params)->mode != TN_PAD_CONSTANT;
    return limit_rank(node, most - mirrors);
}

static tn_status limit_conv(const tn_node *node, int unused)
{
    const tn_conv_params *p = node->params;
    const tn_window_axis *axes = p->window.axes;
    if (p->filter == TN_FILTER_HWCM && axes[0].stride != axes[1].stride)
        return tn_fail(TN_UNSUPPORTED, "tensorflow needs a depthwise convolution's strides equal");
    bool strides = false, dilates = false;
    for (int i = 0; i < p->window.rank; i++) {
        strides |= axes[i].stride > 1;
        dilates |= axes[i].dilation > 1;
    }
    return dilates && (strides || p->filter == TN_FILTER_HWCM)
               ? tn_fail(TN_UNSUPPORTED,
                         "tensorflow dilates neither a strided nor a depthwise convolution")
               : TN_OK;
}

/* With oneDNN, Grappler fuses such a convolution with a bias behind it, and the process aborts. */
static tn_status refuse_padded_depthwise(const tn_node *node, int unused)
{
    return tn_streq(node->op_name, "DepthwiseConv2dNative") &&
                   tn_streq(tn_word(node, "padding"), "EXPLICIT")
               ? tn_fail(TN_UNSUPPORTED, "tensorflow may abort on a depthwise convolution with "
                                         "explicit padding")
               : TN_OK;
}

static tn_status limit_bias(const tn_node *node, int unused)
{
    for (int i = 0; i < node->inputs.count; i++)
        TN_TRY(refuse_padded_depthwise(tn_input(node, i)->node, unused));
    return TN_OK;
}

static tn_status demand_channels_last(const tn_node *node, int until)
{
    return tn_streq(tn_word(node, "data_format"), "NCHW") && node->graph->model->version < until
               ? tn_fail(TN_UNSUPPORTED, "this tensorflow runs it only with the channels last")
               : TN_OK;
}

const tn_limit tn_tf_limits[] = {
    {TN_BINARY, limit_broadcast, 5},
    {TN_SELECT, limit_broadcast, 5},
    {TN_EXPAND, limit_rank, 5},
    {TN_PAD, limit_pad, 6},
    {TN_SLICE, limit_rank, 7},
    {TN_REVERSE, limit_rank, 8},
    {TN_TILE, limit_rank, 7},
    {TN_ARG_EXTREME, limit_rank, 7},
    {TN_SOFTMAX, limit_rank, 5}, /* With oneDNN. */
    {TN_BIAS_ADD, limit_rank, 5},
    {TN_BIAS_ADD, demand_channels_last, TN_TF_1_14},
    {TN_BATCH_NORM, demand_channels_last, TN_TF_2_4},
    {TN_CONV, limit_conv},
    {TN_CONV, refuse_padded_depthwise, .is_strict = true},
    {TN_BIAS_ADD, limit_bias, .is_strict = true},
    {TN_ADD, limit_bias, .is_strict = true},
    {TN_POOL, tn_limit_pool_padding},
    {0},
};

/* Grappler spells a batch norm NAME out as nodes NAME/Const and so on, and takes those names
 * without a look at who has them. What else it makes is under a scope of its own, or starts with
 * an underscore after the slash. */
bool tn_tf_may_name(const tn_node *node, const char *name)
{
    static const char *const taken[] = {
        "Const",
        "VarPlusEpsilon",
        "Inv",
        "Scaled",
        "Mul",
        "Mul2",
        "Offset",
        "NCHWShape",
        "NCHWShapedScale",
        "NCHWShapedOffset",
        "NCHWShapedMean",
        "NCHWShapedVariance",
    };
    for (int i = 0; node->kind == TN_BATCH_NORM && i < TN_COUNT(taken); i++) {
        const char *inner = tn_format(tn_arena_of(node), "%s/%s", name, taken[i]);
        if (tn_lookup_node(node->graph, inner, strlen(inner)))
            return false;
    }
    return true;
}
