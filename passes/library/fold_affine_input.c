/* (x * scale + shift) @ w equals x @ (scale * w) + shift @ w, and likewise for a convolution,
 * unless it pads: the zeros that it adds are not shifted. */
#include <math.h>

#include "passes/library/affine.h"

enum { MOST_WEIGHTS = 1 << 24 }; /* That are read to work out a bias. */

/* Weight i joins output i / out_run % outputs to input i / in_run % inputs of that one's group. */
typedef struct wiring {
    int64_t inputs, in_run, outputs, out_run, groups;
    tn_channels in, out;
} wiring;

static bool read_wiring(const tn_node *product, wiring *w)
{
    tn_shape x = tn_input_shape(product, 0), y = tn_output_shape(product),
             weights = tn_input_shape(product, 1);
    const tn_conv_params *conv = product->kind == TN_CONV ? product->params : NULL;
    const tn_matmul_params *matmul = product->kind == TN_MATMUL ? product->params : NULL;
    if (x.rank < 2 || y.rank != x.rank ||
        (!conv && (!matmul || matmul->transpose_a || weights.rank != 2)))
        return false;
    int axis = conv ? tn_channel_axis(&conv->window) : x.rank - 1;
    *w = (wiring){.outputs = y.dims[axis],
                  .groups = conv ? conv->groups : 1,
                  .in = {x.rank, axis, x.dims[axis]},
                  .out = {y.rank, axis, y.dims[axis]}};
    if (w->in.count < 1 || w->outputs < 1 || w->groups < 1)
        return false;
    w->inputs = w->in.count / w->groups;
    bool outputs_first = conv ? conv->filter == TN_FILTER_OIHW : matmul->transpose_b;
    w->in_run = outputs_first ? tn_shape_span(weights, 2, weights.rank) : w->outputs;
    w->out_run = outputs_first ? w->inputs * w->in_run : 1;
    return true;
}

static int64_t output_of(const wiring *w, int64_t weight)
{
    return weight / w->out_run % w->outputs;
}

static int64_t input_of(const wiring *w, int64_t weight)
{
    int64_t group = output_of(w, weight) / (w->outputs / w->groups);
    return group * w->inputs + weight / w->in_run % w->inputs;
}

static tn_value *scale_inputs(tn_rewrite *rw, const tn_tensor *weights, const wiring *w,
                              const double *scale)
{
    if (w->groups == 1)
        return tn_make_scaled(rw, weights, scale, w->inputs, w->in_run);
    double *factors = tn_scratch(rw, (size_t)weights->count, sizeof *factors);
    for (int64_t i = 0; i < weights->count; i++)
        factors[i] = scale[input_of(w, i)];
    return tn_make_scaled(rw, weights, factors, weights->count, 1);
}

/* NULL if the shift may not move. Its terms may cancel, so what counts is their sum of magnitudes.
 */
static const double *bias_for(tn_rewrite *rw, const tn_node *product, const wiring *w,
                              const tn_node *step, const double *shift)
{
    const tn_tensor *weights = tn_constant_input(product, 1), *own = tn_constant_input(product, 2);
    if (tn_input(product, 2) && (!own || own->count > MOST_WEIGHTS))
        return NULL;
    const double *elements = tn_tensor_converted(rw->scratch, weights, TN_FLOAT64);
    double alpha =
        product->kind == TN_MATMUL ? ((const tn_matmul_params *)product->params)->alpha : 1;
    double *bias = tn_scratch(rw, (size_t)w->outputs, sizeof *bias),
           *moved = tn_scratch(rw, (size_t)w->outputs, sizeof *moved);
    for (int64_t i = 0; i < weights->count; i++) {
        double term = alpha * elements[i] * shift[input_of(w, i)];
        bias[output_of(w, i)] += term;
        moved[output_of(w, i)] += fabs(term);
    }
    tn_moved_shift move = {
        tn_magnitudes_of(shift, w->in.count).largest, tn_magnitudes_of(moved, w->outputs).largest,
        own ? tn_magnitudes_in(rw, own).largest : 0, tn_shifts_what_is_rounded(step)};
    return tn_may_move_shift(TN_FLOAT32, move) ? bias : NULL;
}

static bool pads(const tn_node *product)
{
    const tn_conv_params *p = product->kind == TN_CONV ? product->params : NULL;
    for (int i = 0; p && i < p->window.rank; i++)
        if (p->window.axes[i].before || p->window.axes[i].after)
            return true;
    return false;
}

/* Runtimes know a normalisation by its nodes, its scale and offset included, and run it as one. */
static bool ends_norm(const tn_node *step)
{
    const tn_node *node = tn_affine_operand(step)->node;
    node = tn_affine_operand(node) ? tn_affine_operand(node)->node : node;
    return tn_is_binary(node) && (tn_producer(node, 1, TN_SQRT) || tn_producer(node, 1, TN_RSQRT) ||
                                  tn_producer(node, 0, TN_RSQRT));
}

static const char *find_obstacle(const tn_node *product, tn_affine affine, int64_t count)
{
    if (affine.shift && pads(product))
        return "the convolution pads, and the padding would be shifted too";
    for (int64_t i = 0; affine.scale && i < count; i++)
        if (fabs(affine.scale[i]) < 1 / TN_LARGEST_REGROUPED)
            return TN_REGROUPS_UNSAFELY;
    return NULL;
}

tn_match tn_fold_into_next_product(tn_rewrite *rw, tn_node *product)
{
    const tn_node *step = tn_is_bilinear(product) ? tn_step_behind(tn_input(product, 0)) : NULL;
    const tn_tensor *weights = step ? tn_constant_input(product, 1) : NULL;
    tn_value *x = weights ? tn_affine_operand(step) : NULL;
    wiring w;
    if (!x || weights->dtype != TN_FLOAT32 || weights->count > MOST_WEIGHTS ||
        !read_wiring(product, &w) || !tn_shape_equal(x->desc.shape, tn_input_shape(product, 0)))
        return TN_NO_MATCH;
    if (step->kind != TN_NEG && step->kind != TN_ADD && step->kind != TN_SUB &&
        tn_varying_axis(step, w.in.rank) < 0)
        return TN_NO_MATCH; /* A single factor is for merge-affine, which looks farther. */
    if (ends_norm(step))
        return tn_decline(rw, "it belongs to a normalisation that runtimes recognise");
    tn_affine affine = {0};
    const char *obstacle = tn_prepend_step(rw, step, w.in, &affine);
    obstacle = obstacle ? obstacle : find_obstacle(product, affine, w.in.count);
    if (!obstacle && affine.scale && tn_input(product, 1)->use_count > 1)
        obstacle = "the weights have other users";
    if (obstacle)
        return tn_decline(rw, "%s", obstacle);
    if (step->kind != TN_BATCH_NORM && !tn_allows(rw, tn_find_magnifier(product)))
        return TN_NO_MATCH;

    tn_affine bias = {0};
    if (affine.shift && !(bias.shift = bias_for(rw, product, &w, step, affine.shift)))
        return tn_decline(rw, TN_REGROUPS_UNSAFELY);
    tn_value *scaled =
        affine.scale ? scale_inputs(rw, weights, &w, affine.scale) : tn_input(product, 1);
    if (!scaled)
        return TN_NO_MATCH;
    return tn_replace(
        rw, product,
        tn_make_affine(rw, tn_rebuild(rw, product, TN_INPUTS(x, scaled)), bias, w.out));
}
