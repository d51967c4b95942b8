/* (x @ w + b) * scale + shift equals x @ (w * scale) + (b * scale + shift), and likewise for a
 * convolution. A chain of such nodes goes in one at a time. */
#include <math.h>

#include "passes/library/affine.h"
#include "passes/library/transposes.h"

enum { MOST_WEIGHTS = 1 << 24 }; /* That are read to work out a bias. */

/* Which operand is the bias, or would be; negative if the op takes none. */
static int bias_index(const tn_node *product)
{
    if (product->kind == TN_CONV_TRANSPOSE)
        return ((const tn_conv_params *)product->params)->bias;
    return product->op->inputs.count > 2 ? 2 : -1;
}

static tn_value *own_bias(const tn_node *product)
{
    return bias_index(product) < 0 ? NULL : tn_input(product, bias_index(product));
}

/* The channels of a product's operand or result. Weight i belongs to channel i / run of the group
 * i / group_run, both taken modulo their number. */
typedef struct side {
    tn_channels channels;
    int64_t run, groups, group_run;
} side;

/* A filter has all the channels of one side, the major one, and a group's share of the other's. */
static bool locate_side(const tn_node *product, bool is_input, side *s)
{
    const tn_conv_params *conv = product->kind == TN_MATMUL ? NULL : product->params;
    tn_shape y = tn_output_shape(product), w = tn_input_shape(product, 1),
             own = is_input ? tn_input_shape(product, 0) : y;
    if (w.rank < 2 || y.rank < 1 || own.rank != y.rank)
        return false;
    bool is_transposed = product->kind == TN_CONV_TRANSPOSE, is_major = is_input == is_transposed;
    bool major_first =
        conv ? conv->filter == TN_FILTER_OIHW : tn_param(product, "transpose_b").integer;
    int axis = conv ? tn_channel_axis(&conv->window) : y.rank - 1,
        weight_axis = (conv && major_first ? 0 : w.rank - 2) + (is_major != major_first);
    int64_t groups = conv && !is_major ? conv->groups : 1;
    *s = (side){{y.rank, axis, own.dims[axis]},
                tn_shape_span(w, weight_axis + 1, w.rank),
                groups,
                (major_first ? tn_shape_span(w, 0, w.rank) : y.dims[axis]) / tn_max(groups, 1)};
    return tn_dim_is_number(s->channels.count) && s->channels.count > 0 && groups > 0 &&
           (!is_transposed || major_first ||
            (tn_param_is(product, "filter_layout", "hwio") && groups == 1));
}

static int64_t channel_of(const side *s, int64_t weight)
{
    int64_t each = s->channels.count / s->groups;
    return (s->groups > 1 ? weight / s->group_run % s->groups * each : 0) + weight / s->run % each;
}

static tn_value *scale_side(tn_rewrite *rw, const tn_tensor *weights, const side *s,
                            const double *scale)
{
    if (s->groups == 1)
        return tn_make_scaled(rw, weights, scale, s->channels.count, s->run);
    int64_t run = tn_min(s->run, s->group_run), count = weights->count / run;
    double *factors = tn_scratch(rw, (size_t)count, sizeof *factors);
    for (int64_t i = 0; i < count; i++)
        factors[i] = scale[channel_of(s, i * run)];
    return tn_make_scaled(rw, weights, factors, count, run);
}

/* From the product's own bias, through a bias node if there is one, to `last`. */
static const char *read_chain(tn_rewrite *rw, const tn_node *product, const tn_node *last,
                              tn_channels channels, tn_affine *total)
{
    if (product->kind == TN_CONV_TRANSPOSE ? tn_has_activation(product) : !tn_is_bilinear(product))
        return "the product already has an activation";
    const tn_matmul_params *matmul = product->kind == TN_MATMUL ? product->params : NULL;
    const tn_tensor *bias = tn_value_constant(own_bias(product));
    double *shift =
        bias ? tn_per_channel(rw, bias, matmul ? channels : (tn_channels){1, 0, channels.count})
             : NULL;
    if (own_bias(product) && !shift)
        return "the product's addend is not a constant for each channel";
    for (int64_t i = 0; shift && matmul && i < channels.count; i++)
        shift[i] *= matmul->beta;

    const tn_node *between = tn_affine_operand(last)->node;
    const char *obstacle = tn_prepend_step(rw, last, channels, total);
    if (!obstacle && between != product)
        obstacle = tn_prepend_step(rw, between, channels, total);
    return obstacle ? obstacle
                    : tn_prepend(rw, product, (tn_affine){NULL, shift}, channels.count, total);
}

/* Where the op takes no bias, that is a node of its own. */
static tn_value *rebuild(tn_rewrite *rw, const tn_node *product, tn_value *weights, tn_value *bias,
                         tn_channels channels)
{
    tn_value *inputs[] = {tn_input(product, 0), weights, bias};
    if (product->kind == TN_MATMUL)
        return tn_remake(rw, product, TN_ARGUMENTS({"beta", tn_number(1)}), inputs, bias ? 3 : 2);
    if (!bias || bias_index(product) == 2)
        return tn_rebuild(rw, product, inputs, bias ? 3 : 2);
    if (own_bias(product))
        return tn_rebuild(rw, product, TN_INPUTS(inputs[0], weights, tn_input(product, 2), bias));
    return tn_build(&rw->builder, TN_BIAS_ADD, &(tn_bias_add_params){channels.axis},
                    TN_INPUTS(tn_rebuild(rw, product, inputs, 2), bias));
}

static tn_match fold_into_product(tn_rewrite *rw, tn_node *node)
{
    const tn_value *operand = tn_affine_operand(node);
    const tn_node *product = tn_product_behind(operand);
    if (operand && !product && tn_only_shifts(operand->node))
        product = tn_product_behind(tn_affine_operand(operand->node));
    side out;
    if (!operand || !product || !locate_side(product, false, &out))
        return TN_NO_MATCH;
    bool is_lone_bias = operand->node == product && tn_only_shifts(node) && !own_bias(product);
    if (is_lone_bias && node->kind == TN_BIAS_ADD)
        return TN_NO_MATCH;
    if (!tn_is_fusable(product) || !tn_is_fusable(operand->node))
        return tn_decline(rw, "the product's result has other users");

    tn_affine total = {0};
    const char *obstacle = read_chain(rw, product, node, out.channels, &total);
    bool regroups = total.scale || operand->node != product || own_bias(product);
    if (!obstacle && regroups && node->kind != TN_BATCH_NORM)
        obstacle = tn_find_magnifier(node);
    if (obstacle)
        return tn_decline(rw, "%s", obstacle);

    tn_value *weights = tn_input(product, 1);
    if (total.scale) {
        if (!weights->desc.constant || weights->desc.constant->count == 0)
            return tn_decline(rw, "the weights are not constant");
        if (!(weights = scale_side(rw, weights->desc.constant, &out, total.scale)))
            return TN_NO_MATCH;
    }
    tn_value *bias = tn_make_vector(rw, tn_value_dtype(operand), total.shift, out.channels.count);
    tn_value *result = rebuild(rw, product, weights, bias, out.channels);
    if (is_lone_bias && tn_is(result ? result->node : NULL, node->kind))
        return TN_NO_MATCH; /* The format has no better way to write it. */
    return tn_replace(rw, node, result);
}

/* The axis of a view's or a Transpose's result that is `axis` of its operand; else -1. */
static int follow_axis(const tn_node *move, int axis)
{
    tn_shape from = tn_input_shape(move, 0), to = tn_output_shape(move);
    tn_shape order = tn_order_of(move);
    for (int i = 0; i < to.rank; i++)
        if (move->kind == TN_TRANSPOSE ? i < order.rank && order.dims[i] == axis
                                       : to.dims[i] == from.dims[axis] &&
                                             tn_dim_equal(tn_shape_span(to, i + 1, to.rank),
                                                          tn_shape_span(from, axis + 1, from.rank)))
            return i;
    return -1;
}

/* Keras runs a Conv1D as a Conv2D and a Squeeze, and PyTorch transposes for a batch norm. */
static tn_match move_next_to_product(tn_rewrite *rw, tn_node *node)
{
    const tn_value *operand = tn_affine_operand(node);
    const tn_node *move = operand ? tn_made_only_for(operand, operand->node->kind) : NULL;
    if (!move || !(tn_is(move, TN_VIEW) || move->kind == TN_TRANSPOSE))
        return TN_NO_MATCH;
    tn_value *x = tn_input(move, 0);
    const tn_node *product = tn_biased_product_behind(x);
    side out;
    if (!product || !tn_is_fusable(product) || !tn_is_fusable(x->node) ||
        !tn_constant_input(product, 1) || !locate_side(product, false, &out) ||
        x->desc.shape.rank != out.channels.rank ||
        x->desc.shape.dims[out.channels.axis] != out.channels.count)
        return TN_NO_MATCH;
    tn_channels moved = {operand->desc.shape.rank, follow_axis(move, out.channels.axis),
                         out.channels.count};
    tn_affine affine = {0};
    const char *obstacle = moved.axis < 0 ? "the channels are not kept as an axis"
                                          : tn_prepend_step(rw, node, moved, &affine);
    if (obstacle)
        return tn_decline(rw, "%s", obstacle);
    return tn_replace(rw, node,
                      tn_rebuild_with(rw, move, 0, tn_make_affine(rw, x, affine, out.channels)));
}

/* (x * scale + shift) @ w equals x @ (scale * w) + shift @ w, and likewise for a convolution,
 * unless it pads: the zeros that it adds are not shifted. */

/* The constant that is added to the product, inside it or right after; else NULL. */
static const tn_tensor *bias_after(const tn_node *product)
{
    const tn_node *user = tn_input(product, 2) ? NULL : tn_sole_user(product);
    if (user && tn_only_shifts(user) && tn_affine_operand(user) && !tn_find_magnifier(user))
        return tn_constant_input(user, !tn_constant_input(user, 0));
    return tn_constant_input(product, 2);
}

/* NULL if the shift may not move. Terms may cancel, so their magnitudes are what counts. */
static const double *bias_for(tn_rewrite *rw, const tn_node *product, const side *in,
                              const side *out, const tn_node *step, const double *shift)
{
    const tn_tensor *weights = tn_constant_input(product, 1), *own = bias_after(product);
    if (own ? own->count > MOST_WEIGHTS : tn_input(product, 2) != NULL)
        return NULL;
    const double *elements = tn_tensor_converted(rw->scratch, weights, TN_FLOAT64);
    double alpha = product->kind == TN_MATMUL ? tn_param(product, "alpha").number : 1;
    int64_t outputs = out->channels.count;
    double *bias = tn_scratch(rw, (size_t)outputs, sizeof *bias),
           *moved = tn_scratch(rw, (size_t)outputs, sizeof *moved);
    for (int64_t i = 0; i < weights->count; i++) {
        double term = alpha * elements[i] * shift[channel_of(in, i)];
        bias[i / out->run % outputs] += term;
        moved[i / out->run % outputs] += fabs(term);
    }
    tn_moved_shift move = {tn_magnitudes_of(shift, in->channels.count).largest,
                           tn_magnitudes_of(moved, outputs).largest,
                           own ? tn_magnitudes_in(rw, own).largest : 0,
                           tn_shifts_what_is_rounded(step)};
    return tn_may_move_shift(TN_FLOAT32, move) ? bias : NULL;
}

static const char *find_obstacle(const tn_node *product, tn_affine affine, int64_t count)
{
    const tn_conv_params *conv = product->kind == TN_CONV ? product->params : NULL;
    for (int i = 0; conv && affine.shift && i < conv->window.rank; i++)
        if (conv->window.axes[i].before || conv->window.axes[i].after)
            return "the convolution pads, and the padding would be shifted too";
    for (int64_t i = 0; affine.scale && i < count; i++)
        if (fabs(affine.scale[i]) < 1 / TN_LARGEST_REGROUPED)
            return TN_REGROUPS_UNSAFELY;
    return affine.scale && tn_input(product, 1)->use_count > 1 ? "the weights have other users"
                                                               : NULL;
}

static bool takes_channels(const tn_node *node)
{
    return tn_is_bilinear(node) && node->kind != TN_EINSUM && tn_input_shape(node, 0).rank > 1 &&
           (node->kind == TN_CONV ||
            (tn_input_shape(node, 1).rank == 2 && !tn_param(node, "transpose_a").integer));
}

static tn_match fold_into_next_product(tn_rewrite *rw, tn_node *product)
{
    const tn_node *step = takes_channels(product) ? tn_step_behind(tn_input(product, 0)) : NULL;
    const tn_tensor *weights = step ? tn_constant_input(product, 1) : NULL;
    tn_value *x = weights ? tn_affine_operand(step) : NULL;
    side in, out;
    if (!x || weights->dtype != TN_FLOAT32 || weights->count > MOST_WEIGHTS ||
        weights->count == 0 || !locate_side(product, true, &in) ||
        !locate_side(product, false, &out) ||
        !tn_shape_equal(x->desc.shape, tn_input_shape(product, 0)))
        return TN_NO_MATCH;
    if (step->kind != TN_NEG && step->kind != TN_ADD && step->kind != TN_SUB &&
        tn_varying_axis(step, in.channels.rank) < 0)
        return TN_NO_MATCH; /* A single factor is for merge-affine, which looks farther. */
    if (tn_ends_norm(step))
        return tn_decline(rw, "it belongs to a normalisation that runtimes recognise");
    tn_affine affine = {0};
    const char *obstacle = tn_prepend_step(rw, step, in.channels, &affine);
    obstacle = obstacle ? obstacle : find_obstacle(product, affine, in.channels.count);
    obstacle = obstacle || step->kind == TN_BATCH_NORM ? obstacle : tn_find_magnifier(product);
    if (obstacle)
        return tn_decline(rw, "%s", obstacle);

    tn_affine bias = {0};
    if (affine.shift && !(bias.shift = bias_for(rw, product, &in, &out, step, affine.shift)))
        return tn_decline(rw, TN_REGROUPS_UNSAFELY);
    tn_value *scaled =
        affine.scale ? scale_side(rw, weights, &in, affine.scale) : tn_input(product, 1);
    if (!scaled)
        return TN_NO_MATCH;
    return tn_replace(
        rw, product,
        tn_make_affine(rw, tn_rebuild(rw, product, TN_INPUTS(x, scaled)), bias, out.channels));
}

const tn_pass_spec tn_fold_affine_pass = {
    "fold-affine",
    .rules =
        (const tn_rule[]){
            {"affine-into-product", TN_ANY_KIND, fold_into_product,
             "(x @ w + b) * s + t -> x @ (w * s) + (b * s + t), for a Conv or batch norm too"},
            {"affine-before-move", TN_ANY_KIND, move_next_to_product,
             "T(x @ w) * s + t -> T((x @ w) * s + t), for a view too"},
            {"affine-into-next-product", TN_ANY_KIND, fold_into_next_product,
             "(x * s + t) @ w -> x @ (s * w) + t @ w, for a Conv too"},
            {0},
        },
    .text = tn_fold_affine_rules,
};
