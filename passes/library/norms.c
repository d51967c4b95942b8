/* Layer normalisations that were written out as several nodes. */
#include "passes/library/affine.h"

enum { MOST_ELEMENTS = 1 << 20 }; /* Of a scale that is made here. */

/* The first of the last axes that a mean is taken over, with their 1s kept; else -1. */
static int first_reduced(const tn_node *mean)
{
    const tn_reduce_params *p = mean ? mean->params : NULL;
    if (!p || !p->keep_dims || !p->reduced)
        return -1;
    int first = __builtin_ctzll(p->reduced), rank = tn_input_shape(mean, 0).rank;
    return __builtin_popcountll(p->reduced) == rank - first ? first : -1;
}

static bool is_square_of(const tn_node *node, const tn_value *x)
{
    double exponent;
    if (node->kind == TN_POW)
        return tn_beside_number(node, &exponent) == x && exponent == 2;
    if (node->kind == TN_SQUARED_DIFFERENCE)
        return x->node->kind == TN_SUB && tn_input(node, 0) == tn_input(x->node, 0) &&
               tn_input(node, 1) == tn_input(x->node, 1);
    return tn_input(node, 0) == x &&
           (node->kind == TN_SQUARE || (node->kind == TN_MUL && tn_input(node, 1) == x));
}

/* Whether `root` is a node of that kind on mean(x ^ 2) + epsilon. */
static bool read_spread(const tn_value *root, tn_kind kind, const tn_value *x,
                        tn_layer_norm_params *params)
{
    const tn_node *sqrt = tn_made_only_for(root, kind);
    const tn_node *sum = sqrt ? tn_made_only_for(tn_input(sqrt, 0), TN_ADD) : NULL;
    double epsilon = 0;
    const tn_node *mean =
        sum ? tn_made_only_for(tn_beside_number(sum, &epsilon), TN_REDUCE_MEAN) : NULL;
    *params = (tn_layer_norm_params){first_reduced(mean), (float)epsilon};
    return mean && params->axis >= 0 && epsilon >= 0 && is_square_of(tn_input(mean, 0)->node, x);
}

/* With a scale of 1 and an offset of 0, into which the next rule folds the real ones. */
static tn_match replace_by_norm(tn_rewrite *rw, tn_node *node, tn_value *x,
                                tn_layer_norm_params params)
{
    const tn_node *sub = tn_made_by(x, TN_SUB);
    const tn_node *mean = sub ? tn_made_by(tn_input(sub, 1), TN_REDUCE_MEAN) : NULL;
    bool centres =
        mean && tn_input(mean, 0) == tn_input(sub, 0) && first_reduced(mean) == params.axis;
    tn_shape all = x->desc.shape;
    if (all.rank <= params.axis)
        return TN_NO_MATCH;
    tn_shape last = {all.rank - (int)params.axis, all.dims + params.axis};
    tn_dim count = tn_shape_span(last, 0, last.rank);
    if (!tn_shape_is_concrete(last) || !tn_dim_is_number(count) || count < 1 ||
        count > MOST_ELEMENTS)
        return tn_decline(rw, "the normalised axes are dynamic or too long");

    params.axis -= all.rank;
    tn_value *inputs[] = {centres ? tn_input(sub, 0) : x, tn_make_filled(rw, last, 1), NULL};
    inputs[2] = centres ? tn_make_filled(rw, last, 0) : NULL;
    tn_value *norm =
        tn_make_best(rw, centres ? TN_LAYER_NORM : TN_RMS_NORM, &params, inputs, 2 + centres);
    return norm ? tn_replace(rw, node, norm)
                : tn_decline(rw, "neither the file's version nor the target has an op for it");
}

static tn_match fuse_norm(tn_rewrite *rw, tn_node *node)
{
    if ((node->kind != TN_DIV && node->kind != TN_MUL) || !tn_is_binary(node) ||
        tn_value_dtype(tn_output(node, 0)) != TN_FLOAT32)
        return TN_NO_MATCH;
    tn_layer_norm_params params;
    for (int side = 0; side < (node->kind == TN_MUL ? 2 : 1); side++)
        if (read_spread(tn_input(node, !side), node->kind == TN_MUL ? TN_RSQRT : TN_SQRT,
                        tn_input(node, side), &params))
            return replace_by_norm(rw, node, tn_input(node, side), params);
    return TN_NO_MATCH;
}

static tn_match affine_into_norm(tn_rewrite *rw, tn_node *node)
{
    const tn_node *norm = tn_made_only_for(tn_affine_operand(node), TN_LAYER_NORM);
    if (!norm || tn_affine_operand(node)->index != 0 ||
        tn_value_dtype(tn_output(node, 0)) != TN_FLOAT32)
        return TN_NO_MATCH;
    tn_shape x = tn_input_shape(norm, 0);
    tn_channels channels = {x.rank, x.rank - 1, x.dims[x.rank - 1]};
    const tn_tensor *scale = tn_constant_input(norm, 1), *offset = tn_constant_input(norm, 2);
    if (((const tn_layer_norm_params *)norm->params)->axis != channels.axis ||
        !tn_dim_is_number(channels.count) || !scale || scale->dtype != TN_FLOAT32 ||
        (tn_input(norm, 2) && !offset))
        return tn_decline(rw, "it spans several axes, or its scale or offset is not constant");
    tn_affine total = {0}, own = {tn_per_channel(rw, scale, channels),
                                  offset ? tn_per_channel(rw, offset, channels) : NULL};
    if (!own.scale || (offset && !own.shift))
        return tn_decline(rw, "its scale or offset does not run along the last axis");
    const char *obstacle = tn_prepend_step(rw, node, channels, &total);
    obstacle = obstacle ? obstacle : tn_prepend_layer(rw, norm, own, channels.count, &total);
    if (obstacle || (total.shift && norm->kind == TN_RMS_NORM))
        return tn_decline(rw, "%s", obstacle ? obstacle : "the op has no place for it");

    tn_value *inputs[3] = {tn_input(norm, 0),
                           tn_make_vector(rw, TN_FLOAT32, total.scale, channels.count)};
    inputs[2] = total.shift ? tn_make_vector(rw, TN_FLOAT32, total.shift, channels.count) : NULL;
    return tn_replace(rw, node, tn_rebuild(rw, norm, inputs, inputs[2] ? 3 : 2));
}

/* For a Mul with one user and that factor: the other. */
static tn_value *cofactor(const tn_value *product, const tn_value *factor)
{
    const tn_node *mul = tn_made_only_for(product, TN_MUL);
    if (!mul || (tn_input(mul, 0) != factor && tn_input(mul, 1) != factor))
        return NULL;
    return tn_input(mul, tn_input(mul, 0) == factor);
}

/* For b - mean * scale or -mean * scale + b: the mean. */
static tn_value *read_offset(const tn_node *rest, const tn_value *scale, tn_value **b)
{
    if (rest->kind == TN_SUB) {
        *b = tn_input(rest, 0);
        return cofactor(tn_input(rest, 1), scale);
    }
    for (int side = 0; side < 2 && rest->kind == TN_ADD; side++) {
        const tn_node *neg = tn_made_only_for(cofactor(tn_input(rest, side), scale), TN_NEG);
        *b = tn_input(rest, !side);
        if (neg)
            return tn_input(neg, 0);
    }
    return NULL;
}

/* Keras writes x * s + (b - mean * s), where s is a constant over the deviation. */
static tn_match centre_first(tn_rewrite *rw, tn_node *add)
{
    const tn_node *mul = tn_made_only_for(tn_input(add, 0), TN_MUL),
                  *rest = tn_made_only_for(tn_input(add, 1), TN_BINARY);
    if (!mul || !rest || !tn_is_binary(add) || !tn_is_binary(rest))
        return TN_NO_MATCH;
    tn_value *x = tn_input(mul, 0), *scale = tn_input(mul, 1), *offset = NULL;
    tn_value *mean = read_offset(rest, scale, &offset);
    const tn_node *scaling = tn_made_by(scale, TN_MUL);
    if (!tn_made_by(mean, TN_REDUCE_MEAN) || tn_input(mean->node, 0) != x || !scaling ||
        scale->use_count != 2 || !tn_made_by(tn_input(scaling, 0), TN_RSQRT))
        return TN_NO_MATCH;
    const tn_node *sum = tn_made_by(tn_input(tn_input(scaling, 0)->node, 0), TN_ADD);
    double epsilon;
    if (!sum || !tn_beside_number(sum, &epsilon) || !(epsilon > 0))
        return tn_decline(rw, "without an epsilon the scale may be infinite, and Inf - Inf is NaN");
    tn_value *y = tn_make(rw, TN_SUB, TN_INPUTS(x, mean));
    for (int i = 0; i < 2; i++)
        y = tn_make(rw, TN_MUL, TN_INPUTS(y, tn_input(scaling, i)));
    return tn_replace(rw, add, tn_make(rw, TN_ADD, TN_INPUTS(y, offset)));
}

const tn_pass_spec tn_norms_pass = {
    "norms",
    "Turns layer normalisations that are written out into single ops",
    (const tn_rule[]){
        {"centre-first", TN_ADD, centre_first, "The mean is taken off before scaling, not after"},
        {"fuse-norm", TN_BINARY, fuse_norm, "A division by the deviation or the root mean square"},
        {"affine-into-norm", TN_ANY_KIND, affine_into_norm, "A scale or a shift after such an op"},
        {0},
    },
};
