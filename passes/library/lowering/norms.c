/* Normalisations and losses, spelled out. Statistics of 16-bit floats are taken in float32. */
#include "passes/library/lowering/lowering.h"

typedef struct normalised {
    tn_value *y, *mean, *variance, *deviation;
} normalised;

/* (x - mean) / sqrt(variance + epsilon) */
static normalised normalise(tn_rewrite *rw, tn_value *x, tn_axis_set axes, bool centres,
                            float epsilon)
{
    x = tn_emit_widened(rw, x);
    normalised n = {.mean = centres ? tn_emit_reduce(rw, TN_REDUCE_MEAN, x, axes, true) : NULL};
    n.y = tn_emit_optional(rw, TN_SUB, x, n.mean);
    n.variance =
        tn_emit_reduce(rw, TN_REDUCE_MEAN, tn_emit_binary(rw, TN_MUL, n.y, n.y), axes, true);
    n.deviation = tn_emit_unary(rw, TN_SQRT, tn_emit_with(rw, TN_ADD, n.variance, epsilon));
    n.y = tn_emit_binary(rw, TN_DIV, n.y, n.deviation);
    return n;
}

static tn_value *scale_and_shift(tn_rewrite *rw, tn_value *y, tn_value *scale, tn_value *offset)
{
    return tn_emit_optional(rw, TN_ADD, tn_emit_optional(rw, TN_MUL, y, scale), offset);
}

tn_match tn_lower_layer_norm(tn_rewrite *rw, tn_node *node)
{
    const tn_layer_norm_params *p = node->params;
    if (!p)
        return tn_decline_unresolved(rw);
    bool skips = tn_is(node, TN_SKIP_LAYER_NORM),
         centres = node->kind == TN_LAYER_NORM || node->kind == TN_SKIP_LAYER_NORM;
    tn_value *x = tn_emit_widened(rw, tn_input(node, 0));
    if (skips)
        x = tn_emit_optional(rw, TN_ADD, tn_emit_optional(rw, TN_ADD, x, tn_input(node, TN_SKIP)),
                             tn_input(node, tn_skip_bias(node)));
    normalised n = normalise(rw, x, tn_axes_between(p->axis, tn_rank_of(x)), centres, p->epsilon);
    tn_value *y = scale_and_shift(rw, n.y, tn_input(node, 1 + skips),
                                  centres ? tn_input(node, 2 + skips) : NULL),
             *inverse = tn_emit_unary(rw, TN_RECIPROCAL, n.deviation);
    return tn_replace_first(rw, node,
                            TN_INPUTS(y, centres || skips ? n.mean : inverse, inverse, x));
}

tn_match tn_lower_embed_layer_norm(tn_rewrite *rw, tn_node *node)
{
    const tn_layer_norm_params *p = node->params;
    if (!p || !tn_dtype_in(tn_value_dtype(tn_input(node, TN_WORD_TABLE)), TN_FLOATS))
        return tn_decline_unresolved(rw);
    tn_value *words = tn_input(node, TN_WORD_IDS), *mask = tn_input(node, TN_EMBED_MASK),
             *places = tn_input(node, TN_POSITION_IDS), *segments = tn_input(node, TN_SEGMENT_IDS);
    places = places ? places : tn_emit_iota(rw, tn_emit_size(rw, words, 1));
    tn_value *x = tn_emit_widened(rw, tn_emit_gather(rw, tn_input(node, TN_WORD_TABLE), 0, words));
    x = tn_emit_optional(rw, TN_ADD, x,
                         tn_emit_gather(rw, tn_input(node, TN_POSITION_TABLE), 0, places));
    x = tn_emit_optional(rw, TN_ADD, x,
                         tn_emit_gather(rw, tn_input(node, TN_SEGMENT_TABLE), 0, segments));
    tn_value *y = scale_and_shift(rw, normalise(rw, x, tn_axes_between(2, 3), true, p->epsilon).y,
                                  tn_input(node, TN_EMBED_SCALE), tn_input(node, TN_EMBED_OFFSET));
    tn_value *counted = mask ? tn_emit_cast(rw, tn_emit_with(rw, TN_EQUAL, mask, 1), TN_INT32)
                             : tn_emit_with(rw, TN_MUL, words, 0);
    tn_value *lengths = tn_emit_reduce(rw, TN_REDUCE_SUM, counted, tn_axes_between(1, 2), false);
    return tn_replace_first(rw, node, TN_INPUTS(y, lengths, x));
}

tn_match tn_lower_group_norm(tn_rewrite *rw, tn_node *node)
{
    const tn_group_norm_params *p = node->params;
    if (!p)
        return tn_decline_unresolved(rw);
    tn_value *x = tn_input(node, 0), *y = x;
    if (!tn_dim_equal(p->groups, x->desc.shape.dims[1])) {
        tn_value *channels = tn_emit_with(rw, TN_DIV, tn_emit_size(rw, x, 1), (double)p->groups),
                 *width =
                     tn_emit_binary(rw, TN_MUL, channels, tn_emit_count(rw, x, 2, tn_rank_of(x))),
                 *groups = tn_emit_list(rw, TN_LIST_OF(p->groups));
        y = tn_emit_reshape(
            rw, x, tn_emit_concat(rw, 0, TN_INPUTS(tn_emit_size(rw, x, 0), groups, width)));
    }
    y = normalise(rw, y, tn_axes_between(2, tn_rank_of(y)), true, p->epsilon).y;
    y = p->scales_groups ? y : tn_emit_reshape(rw, y, tn_emit_shape(rw, x));
    y = scale_and_shift(rw, y, tn_emit_along(rw, tn_input(node, 1), 1, tn_rank_of(y)),
                        tn_emit_along(rw, tn_input(node, 2), 1, tn_rank_of(y)));
    return tn_replace_first(rw, node, TN_INPUTS(tn_emit_reshape(rw, y, tn_emit_shape(rw, x))));
}

/* momentum * running + (1 - momentum) * current */
static tn_value *update(tn_rewrite *rw, tn_value *running, tn_value *current, float momentum)
{
    current = tn_emit_reshape(rw, current, tn_emit_shape(rw, running));
    return tn_emit_optional(rw, TN_ADD, tn_emit_with(rw, TN_MUL, current, 1.0 - momentum),
                            tn_emit_with(rw, TN_MUL, tn_emit_widened(rw, running), momentum));
}

tn_match tn_lower_batch_norm(tn_rewrite *rw, tn_node *node)
{
    enum { SCALE = 1, OFFSET, MEAN, VARIANCE, OPERANDS };
    const tn_batch_norm_params *p = node->params;
    if (!p || node->inputs.count != OPERANDS || (p->training && (p->unbiased || p->per_element)))
        return tn_decline_unresolved(rw);
    tn_value *x = tn_emit_widened(rw, tn_input(node, 0)), *along[OPERANDS], *running[2] = {0};
    int rank = tn_rank_of(x);
    for (int i = SCALE; i < OPERANDS; i++)
        along[i] = tn_emit_along(rw, tn_emit_widened(rw, tn_input(node, i)),
                                 p->per_element ? rank : p->axis, rank);
    if (p->training) {
        tn_axis_set others = tn_axes_between(0, rank) & ~tn_axes_between(p->axis, p->axis + 1);
        normalised n = normalise(rw, x, others, true, p->epsilon);
        running[0] = update(rw, tn_input(node, MEAN), n.mean, p->momentum);
        running[1] = update(rw, tn_input(node, VARIANCE), n.variance, p->momentum);
        x = n.y;
    } else {
        tn_value *deviation =
            tn_emit_unary(rw, TN_SQRT, tn_emit_with(rw, TN_ADD, along[VARIANCE], p->epsilon));
        x = tn_emit_optional(rw, TN_DIV, tn_emit_optional(rw, TN_SUB, x, along[MEAN]), deviation);
    }
    return tn_replace_first(
        rw, node,
        TN_INPUTS(scale_and_shift(rw, x, along[SCALE], along[OFFSET]), running[0], running[1]));
}

tn_match tn_lower_axes_norm(tn_rewrite *rw, tn_node *node)
{
    const tn_axes_norm_params *p = node->params;
    if (!p)
        return tn_decline_unresolved(rw);
    tn_value *x = tn_emit_widened(rw, tn_input(node, 0)), *norm;
    if (p->norm == TN_BY_DEVIATION || p->norm == TN_BY_ONE) {
        normalised n = normalise(rw, x, p->spanned, true, 0);
        x = tn_emit_binary(rw, TN_SUB, x, n.mean);
        norm = p->norm == TN_BY_ONE ? NULL : tn_emit_with(rw, TN_ADD, n.deviation, p->epsilon);
    } else {
        bool by_length = p->norm == TN_BY_LENGTH;
        norm = by_length ? tn_emit_binary(rw, TN_MUL, x, x) : tn_emit_unary(rw, TN_ABS, x);
        norm = tn_emit_reduce(rw, TN_REDUCE_SUM, norm, p->spanned, true);
        norm = by_length ? tn_emit_unary(rw, TN_SQRT, norm) : norm;
        norm = tn_emit_optional(rw, TN_ADD, norm,
                                tn_emit_unary(rw, TN_NOT, tn_emit_with(rw, TN_GREATER, norm, 0)));
    }
    return tn_replace_first(rw, node, TN_INPUTS(tn_emit_optional(rw, TN_DIV, x, norm)));
}

tn_match tn_lower_log_softmax(tn_rewrite *rw, tn_node *node)
{
    const tn_softmax_params *p = node->params;
    if (!p || !p->log)
        return p ? TN_NO_MATCH : tn_decline_unresolved(rw);
    tn_value *x = tn_emit_widened(rw, tn_input(node, 0));
    tn_axis_set axes = tn_axes_between(p->axis, p->flattens ? tn_rank_of(x) : p->axis + 1);
    x = tn_emit_binary(rw, TN_SUB, x, tn_emit_reduce(rw, TN_REDUCE_MAX, x, axes, true));
    tn_value *sum = tn_emit_reduce(rw, TN_REDUCE_SUM, tn_emit_unary(rw, TN_EXP, x), axes, true);
    return tn_replace_first(
        rw, node, TN_INPUTS(tn_emit_binary(rw, TN_SUB, x, tn_emit_unary(rw, TN_LOG, sum))));
}

/* A label that is ignored reads class 0, with a weight of 0. */
tn_match tn_lower_class_loss(tn_rewrite *rw, tn_node *node)
{
    const tn_loss_params *p = node->params;
    if (!p)
        return tn_decline_unresolved(rw);
    tn_value *x = tn_emit_widened(rw, tn_input(node, 0)), *labels = tn_input(node, 1);
    int last = tn_rank_of(x) - 1;
    if (p->from_logits)
        x = tn_emit_swap(rw, tn_emit_softmax(rw, tn_emit_swap(rw, x, 1, last), last, true), 1,
                         last);
    tn_value *ignored =
        p->ignores ? tn_emit_with(rw, TN_EQUAL, labels, (double)p->ignored)
                   : tn_emit_unary(rw, TN_NOT, tn_emit_binary(rw, TN_EQUAL, labels, labels));
    labels = tn_emit_select(rw, ignored, tn_emit_scalar(rw, labels, 0), labels);
    tn_value *picked = tn_emit(rw, "GatherElements", TN_ARGUMENTS({"axis", tn_integer(1)}),
                               TN_INPUTS(x, tn_emit_unsqueeze(rw, labels, TN_LIST_OF(1)))),
             *zero = tn_emit_scalar(rw, x, 0), *weights = tn_emit_widened(rw, tn_input(node, 2));
    weights = weights ? tn_emit_gather(rw, weights, 0, labels) : tn_emit_scalar(rw, x, 1);
    tn_value *loss = tn_emit_unary(rw, TN_NEG, tn_emit_squeeze(rw, picked, TN_LIST_OF(1)));
    loss = tn_emit_select(rw, ignored, zero, tn_emit_binary(rw, TN_MUL, loss, weights));

    tn_axis_set all = tn_axes_between(0, last);
    loss = p->sums ? tn_emit_reduce(rw, TN_REDUCE_SUM, loss, all, false) : loss;
    if (p->averages)
        loss =
            tn_emit_binary(rw, TN_DIV, loss,
                           tn_emit_reduce(rw, TN_REDUCE_SUM,
                                          tn_emit_select(rw, ignored, zero, weights), all, false));
    return tn_replace_first(rw, node, TN_INPUTS(loss, x));
}
