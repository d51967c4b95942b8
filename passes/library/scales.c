/* The rules of merge-affine that take a single factor into weights some way off. */
#include <math.h>

#include "passes/library/affine.h"
#include "passes/library/transposes.h"

enum { FARTHEST_WEIGHTS = 6, FARTHEST_FACTOR = 3, MOST_COLUMNS = 1 << 20 };

static bool has_own_weights(const tn_node *product)
{
    return product && tn_is_bilinear(product) && tn_constant_input(product, 1) &&
           tn_input(product, 1)->use_count == 1;
}

/* As tn_scaled_by, where the factor is neither tiny nor huge. */
static tn_value *scaled_by(const tn_node *node, double *factor)
{
    tn_value *x = tn_scaled_by(node, factor);
    return x && tn_is_wide_float(x) && fabs(*factor) <= TN_LARGEST_REGROUPED &&
                   fabs(*factor) >= 1 / TN_LARGEST_REGROUPED
               ? x
               : NULL;
}

static tn_value *scale_constant(tn_rewrite *rw, const tn_value *constant, double factor)
{
    return tn_make_scaled(rw, constant->desc.constant, &factor, 1, 1);
}

static tn_value *scale_bias(tn_rewrite *rw, const tn_value *bias, double factor)
{
    if (tn_is_too_large_to_expand(bias->desc.constant))
        return NULL;
    double shift =
        tn_is_power_of_two(factor) ? 0 : tn_magnitudes_in(rw, bias->desc.constant).largest;
    tn_moved_shift move = {shift, shift * factor, .x_is_rounded = true};
    if (tn_may_move_shift(tn_value_dtype(bias), move))
        return scale_constant(rw, bias, factor);
    tn_decline(rw, TN_REGROUPS_UNSAFELY);
    return NULL;
}

/* `value` times a factor at no cost: the nodes that it alone uses, on other constants. */
static tn_value *rescaled(tn_rewrite *rw, const tn_value *value, double factor, int depth)
{
    const tn_node *node = value->node;
    if (value->desc.constant && (value->use_count == 1 || value->desc.shape.rank <= 1))
        return scale_constant(rw, value, factor);
    if (depth == FARTHEST_WEIGHTS || !tn_is_fusable(node) || !node->understood)
        return NULL;
    double divisor;
    tn_value *dividend = node->kind == TN_DIV ? tn_beside_number(node, &divisor) : NULL;
    if (dividend && divisor == factor)
        return dividend;
    if (tn_is(node, TN_VIEW) || node->kind == TN_TRANSPOSE)
        return tn_rebuild_with(rw, node, 0, rescaled(rw, tn_input(node, 0), factor, depth + 1));

    bool is_shift = tn_only_shifts(node) && tn_affine_operand(node);
    int bias = is_shift ? tn_constant_input(node, 0) == NULL : 2;
    if (!(is_shift || tn_is_bilinear(node)) ||
        (tn_input(node, bias) && !tn_constant_input(node, bias)))
        return NULL;
    tn_value *inputs[] = {tn_input(node, 0), tn_input(node, 1), tn_input(node, 2)};
    for (int side = 1; side >= 0; side--) {
        tn_value *scaled = side == bias ? NULL : rescaled(rw, inputs[side], factor, depth + 1);
        if (!scaled)
            continue;
        inputs[side] = scaled;
        if (inputs[bias] && !(inputs[bias] = scale_bias(rw, inputs[bias], factor)))
            return NULL;
        return tn_rebuild(rw, node, inputs, inputs[2] ? 3 : 2);
    }
    return NULL;
}

tn_match tn_scale_earlier_weights(tn_rewrite *rw, tn_node *node)
{
    double factor;
    const tn_value *x = scaled_by(node, &factor);
    tn_value *result = x && !x->desc.constant ? rescaled(rw, x, factor, 0) : NULL;
    return result && tn_allows(rw, tn_find_magnifier(node)) ? tn_replace(rw, node, result)
                                                            : TN_NO_MATCH;
}

/* The one number that a part is multiplied by soon after, with only views, Transposes and a
 * product on the way; else NAN. */
static double factor_after(const tn_value *part)
{
    double found = NAN, factor;
    const tn_node *node = part->uses && part->use_count == 1 ? part->uses->user : NULL;
    for (int i = 0; node && i < FARTHEST_WEIGHTS - 1; i++, node = tn_sole_user(node)) {
        if (scaled_by(node, &factor)) {
            if (!isnan(found) || node->kind != TN_MUL || tn_find_magnifier(node))
                return NAN;
            found = factor;
        } else if (!tn_is(node, TN_VIEW) && node->kind != TN_TRANSPOSE &&
                   !(tn_is_bilinear(node) && !tn_input(node, 2))) {
            break;
        }
    }
    return found;
}

/* The same as `rescaled`, with a factor for each place on an axis, which with those after it must
 * be the columns of a product. */
static tn_value *rescaled_along(tn_rewrite *rw, const tn_value *value, int axis,
                                const double *factors)
{
    const tn_node *node = tn_made_only_for(value, value->node->kind);
    tn_shape shape = value->desc.shape, order = tn_order_of(node);
    if (order.rank > 0 && !tn_made_by(tn_input(node, 0), TN_TRANSPOSE))
        return tn_rebuild_with(
            rw, node, 0, rescaled_along(rw, tn_input(node, 0), (int)order.dims[axis], factors));
    tn_value *x = tn_is(node, TN_VIEW) ? tn_input(node, 0) : (tn_value *)value;
    const tn_node *product = node ? tn_biased_product_behind(x) : NULL;
    tn_dim columns = tn_shape_span(shape, axis, shape.rank);
    if (!product || !has_own_weights(product) || product->kind != TN_MATMUL ||
        !tn_is_fusable(product) || !tn_is_fusable(x->node) ||
        tn_input_shape(product, 1).rank != 2 || x->desc.shape.rank < 1 ||
        x->desc.shape.dims[x->desc.shape.rank - 1] != columns || columns > MOST_COLUMNS ||
        columns < 1)
        return NULL;
    double *scale = tn_scratch(rw, (size_t)columns, sizeof *scale);
    for (int64_t i = 0; i < columns; i++)
        scale[i] = factors[i / (columns / shape.dims[axis])];
    tn_channels last = {x->desc.shape.rank, x->desc.shape.rank - 1, columns};
    tn_value *y = tn_make_affine(rw, x, (tn_affine){scale}, last);
    return x == value ? y : tn_rebuild_with(rw, node, 0, y);
}

/* The first part that has such a factor; -1 also while an earlier one is yet to cancel. */
static int find_scaled_part(const tn_node *split, double *factor)
{
    int found = -1;
    for (int i = split->outputs.count - 1; i >= 0; i--) {
        const tn_value *part = tn_output(split, i);
        if (part->uses && part->uses->user->kind == TN_DIV)
            return -1;
        double own = factor_after(part);
        found = isnan(own) ? found : i;
        *factor = isnan(own) ? *factor : own;
    }
    return found;
}

/* A patch keeps the value of each part, so the scaled one is divided again. That cancels the later
 * factor, and fold-affine takes the scale into the weights. */
tn_match tn_scale_before_split(tn_rewrite *rw, tn_node *split)
{
    const tn_split_params *p = split->params;
    double factor = 1;
    int count = split->outputs.count,
        scaled = split->understood && !p->unstacks && count <= TN_MOST_SIBLINGS
                     ? find_scaled_part(split, &factor)
                     : -1;
    tn_value *x = scaled < 0 ? NULL : tn_input(split, p->data);
    tn_dim length = x && x->desc.shape.rank > 0 ? x->desc.shape.dims[p->axis] : 0;
    if (length < 1 || length > MOST_COLUMNS || !tn_has_constant_params(split))
        return TN_NO_MATCH;
    double *factors = tn_scratch(rw, (size_t)length, sizeof *factors);
    for (int i = 0, next = 0; i < count; i++)
        for (tn_dim k = 0; k < tn_output(split, i)->desc.shape.dims[p->axis] && next < length; k++)
            factors[next++] = i == scaled ? factor : 1;
    tn_value *whole = rescaled_along(rw, x, (int)p->axis, factors),
             *first = tn_rebuild_with(rw, split, p->data, whole),
             *divisor = tn_make_filled(rw, tn_value_dtype(x), tn_scalar_shape(), factor);
    if (!first)
        return TN_NO_MATCH;
    tn_value **parts = TN_DUP(rw->scratch, tn_value *, first->node->outputs.at, count);
    parts[scaled] = tn_make(rw, TN_DIV, TN_INPUTS(parts[scaled], divisor));
    return tn_replace_all(rw, split, parts);
}

/* Runtimes know a Gelu by its nodes, the half included, and run it as one. */
static bool is_gelu_gate(const tn_value *value)
{
    double one;
    const tn_value *curve =
        value->node->kind == TN_ADD ? tn_beside_number(value->node, &one) : NULL;
    return tn_made_by(curve, TN_ERF) || tn_made_by(curve, TN_TANH);
}

/* Whether a factor of that operand is one of the result. */
static bool is_proportional(const tn_node *node, const tn_value *operand)
{
    return node->understood && (node->kind == TN_REDUCE_MEAN ||
                                (node->kind == TN_MUL && tn_is_binary(node) &&
                                 (tn_input(node, 0) == operand) != (tn_input(node, 1) == operand)));
}

/* Whether every reader can take a factor into its weights, as both branches of a squeeze and
 * excitation do. */
static bool leads_to_weights(const tn_value *value)
{
    bool does = tn_node_use_count(value->node) == value->use_count && value->use_count <= 2;
    for (const tn_use *use = value->uses; does && use; use = use->next) {
        const tn_node *user =
            is_proportional(use->user, value) ? tn_sole_user(use->user) : use->user;
        does = has_own_weights(user) && !tn_find_magnifier(user) &&
               (user == use->user ? value : tn_output(use->user, 0)) == tn_input(user, 0);
    }
    return does;
}

/* `value` without a constant factor that it has, or that comes shortly before it. */
static tn_value *unscaled(tn_rewrite *rw, const tn_value *value, double *factor, int depth)
{
    const tn_node *node = value->node;
    if (depth == FARTHEST_FACTOR || !(tn_is(node, TN_BINARY) || node->kind == TN_REDUCE_MEAN) ||
        !(tn_is_fusable(node) || (depth > 0 && leads_to_weights(value))))
        return NULL;
    tn_value *x = scaled_by(node, factor);
    const tn_node *product = tn_made_by(x ? x : value, TN_MUL);
    if (product && (is_gelu_gate(tn_input(product, 0)) || is_gelu_gate(tn_input(product, 1))))
        return NULL;
    for (int side = 0; !x && side < (product ? 2 : 1); side++) {
        tn_value *operand = tn_input(node, side),
                 *inner = is_proportional(node, operand) ? unscaled(rw, operand, factor, depth + 1)
                                                         : NULL;
        if (inner)
            return tn_rebuild_with(rw, node, side, inner);
    }
    return x && !is_gelu_gate(x) ? x : NULL;
}

tn_match tn_scale_later_weights(tn_rewrite *rw, tn_node *product)
{
    if (!has_own_weights(product))
        return TN_NO_MATCH;
    double factor;
    tn_value *x = unscaled(rw, tn_input(product, 0), &factor, 0);
    if (!x || !tn_allows(rw, tn_find_magnifier(product)))
        return TN_NO_MATCH;
    tn_value *weights = scale_constant(rw, tn_input(product, 1), factor);
    return weights ? tn_replace(rw, product, tn_rebuild(rw, product, TN_INPUTS(x, weights)))
                   : TN_NO_MATCH;
}

/* Then only the scale reads x, and the two rules above take both factors. */
tn_match tn_scale_around_gate(tn_rewrite *rw, tn_node *node)
{
    const tn_node *next = tn_is_binary(node) ? tn_sole_user(node) : NULL;
    for (int side = 0; side < 2 && has_own_weights(next); side++) {
        const tn_node *gate = tn_made_only_for(tn_input(node, side), TN_UNARY),
                      *step = gate ? tn_made_only_for(tn_input(gate, 0), TN_BINARY) : NULL;
        double factor;
        const tn_value *x = step ? scaled_by(step, &factor) : NULL;
        if (!x || x != tn_input(node, !side) || tn_node_use_count(x->node) != 2)
            continue;
        const tn_value *unbiased = tn_only_shifts(x->node) ? tn_affine_operand(x->node) : x;
        if (!unbiased || (unbiased != x && !tn_is_fusable(unbiased->node)) ||
            !has_own_weights(unbiased->node) || !tn_allows(rw, tn_find_magnifier(next)))
            return TN_NO_MATCH;
        tn_value *gated = tn_rebuild_with(rw, node, !side, tn_output(step, 0)),
                 *back = tn_make_filled(rw, tn_value_dtype(x), tn_scalar_shape(), 1 / factor);
        return tn_replace(rw, node, tn_make(rw, TN_MUL, TN_INPUTS(gated, back)));
    }
    return TN_NO_MATCH;
}
