/* Scales and shifts that no product comes right before. */
#include <math.h>

#include "passes/library/affine.h"

enum { MOST_STEPS = 3 };

static bool all_are(const double *items, int64_t count, double value)
{
    for (int64_t i = 0; items && i < count; i++)
        if (items[i] != value)
            return false;
    return true;
}

/* `steps` go from the last to the first. */
static const char *read_steps(tn_rewrite *rw, const tn_node *const *steps, int count,
                              tn_channels *channels, tn_affine *total)
{
    tn_shape x = tn_affine_operand(steps[count - 1])->desc.shape;
    *channels = (tn_channels){(int)tn_max(x.rank, 0), 0, 1};
    for (int i = 0; i < count; i++) {
        int axis = x.rank > 0 ? tn_varying_axis(steps[i], x.rank) : -1;
        if (axis >= 0 && axis < x.rank)
            *channels = (tn_channels){x.rank, axis, x.dims[axis]};
    }
    if (!tn_dim_is_number(channels->count) || channels->count == 0)
        return "the constant may widen the result";
    for (int i = 0; i < count; i++) {
        const char *obstacle = tn_prepend_step(rw, steps[i], *channels, total);
        if (obstacle)
            return obstacle;
    }
    total->scale = all_are(total->scale, channels->count, 1) ? NULL : total->scale;
    total->shift = all_are(total->shift, channels->count, 0) ? NULL : total->shift;
    return NULL;
}

/* One pass over the tensor for both. The variance and epsilon add up to exactly 1. */
static tn_value *make_batch_norm(tn_rewrite *rw, tn_value *x, tn_affine affine,
                                 tn_channels channels)
{
    if (!affine.scale || !affine.shift || channels.rank < 3 || channels.count == 1 ||
        tn_value_dtype(x) != TN_FLOAT32)
        return NULL;
    tn_batch_norm_params params = {channels.axis, 0x1p-10F};
    tn_value *inputs[5] = {x};
    inputs[1] = tn_make_vector(rw, TN_FLOAT32, affine.scale, channels.count);
    inputs[2] = tn_make_vector(rw, TN_FLOAT32, affine.shift, channels.count);
    inputs[3] = tn_make_filled(rw, TN_FLOAT32, TN_SHAPE_OF(channels.count), 0);
    inputs[4] = tn_make_filled(rw, TN_FLOAT32, TN_SHAPE_OF(channels.count), 1 - params.epsilon);
    return tn_build(&rw->builder, TN_BATCH_NORM, &params, inputs, TN_COUNT(inputs));
}

static tn_match merge_steps(tn_rewrite *rw, tn_node *node)
{
    const tn_node *steps[MOST_STEPS];
    int count = 0;
    for (const tn_node *step = tn_affine_operand(node) ? node : NULL; step && count < MOST_STEPS;
         step = tn_step_behind(tn_affine_operand(step)))
        steps[count++] = step;
    if (count > 1 && !tn_allows(rw, tn_find_magnifier(node)))
        return TN_NO_MATCH;
    const char *obstacle = NULL;
    for (; count > 1 && tn_is_wide_float(tn_output(node, 0)); count--) {
        tn_channels channels;
        tn_affine total = {0};
        tn_value *x = tn_affine_operand(steps[count - 1]);
        if ((obstacle = read_steps(rw, steps, count, &channels, &total)))
            continue;
        tn_value *merged = make_batch_norm(rw, x, total, channels);
        if (!merged && (total.scale != NULL) + (total.shift != NULL) < count)
            merged = tn_make_affine(rw, x, total, channels);
        if (merged)
            return tn_bypass(rw, node, merged);
    }
    return obstacle ? tn_decline(rw, "%s", obstacle) : TN_NO_MATCH;
}

static tn_match merge_biases(tn_rewrite *rw, tn_node *add)
{
    int kept = !tn_made_only_for(tn_input(add, 0), TN_BIAS_ADD);
    const tn_node *left = tn_made_only_for(tn_input(add, kept), TN_BIAS_ADD),
                  *right = left && tn_is_binary(add) ? tn_step_behind(tn_input(add, !kept)) : NULL;
    if (!right || !tn_only_shifts(right) || !tn_affine_operand(left) ||
        !tn_is_wide_float(tn_input(add, 0)) ||
        tn_input_shape(add, kept).rank != tn_affine_operand(right)->desc.shape.rank)
        return TN_NO_MATCH;
    if (tn_rewrite_target(rw) != TN_TARGET_PORTABLE &&
        tn_is_bilinear(tn_affine_operand(right)->node))
        return tn_decline(rw, "the target adds the bias inside the product, at no cost");
    tn_channels channels;
    tn_affine total = {0};
    /* Either bias may be the one that cancels. */
    const char *obstacle =
        read_steps(rw, (const tn_node *[]){right, left}, 2, &channels, &(tn_affine){0});
    if (!obstacle)
        obstacle = read_steps(rw, (const tn_node *[]){left, right}, 2, &channels, &total);
    if (obstacle || !total.shift || tn_constant_input(left, 1)->count != channels.count)
        return tn_decline(rw, "%s", obstacle ? obstacle : "the biases cancel, or differ in length");
    if (!tn_allows(rw, tn_find_magnifier(add)))
        return TN_NO_MATCH;
    tn_value *both =
        tn_make_vector(rw, tn_value_dtype(tn_input(add, 0)), total.shift, channels.count);
    tn_value *biased = tn_rebuild_with(rw, left, 1, both);
    return tn_replace(rw, add, tn_rebuild(rw, add, TN_INPUTS(biased, tn_affine_operand(right))));
}

/* Where no product takes in a bias, one node serves all the parts. */
static tn_match join_biases(tn_rewrite *rw, tn_node *concat)
{
    const tn_concat_params *p = concat->params;
    if (!p || p->stacks || p->count < 2)
        return TN_NO_MATCH;
    tn_values parts = {0}, biases = {0};
    for (int i = 0; i < p->count; i++) {
        const tn_node *add = tn_made_only_for(tn_input(concat, p->first + i), TN_BIAS_ADD);
        if (!add || !tn_constant_input(add, 1) ||
            ((const tn_bias_add_params *)add->params)->axis != p->axis)
            return TN_NO_MATCH;
        if (tn_rewrite_target(rw) != TN_TARGET_PORTABLE && tn_product_behind(tn_input(add, 0)))
            return tn_decline(rw, "the target adds the bias inside the product, at no cost");
        TN_PUSH(rw->scratch, parts, tn_input(add, 0));
        TN_PUSH(rw->scratch, biases, tn_input(add, 1));
    }
    tn_value *joined = tn_build(&rw->builder, TN_CONCAT, p, parts.at, p->count);
    tn_value *bias = tn_build(&rw->builder, TN_CONCAT, &(tn_concat_params){0}, biases.at, p->count);
    return tn_replace(rw, concat,
                      tn_rebuild(rw, tn_input(concat, p->first)->node, TN_INPUTS(joined, bias)));
}

const tn_pass_spec tn_merge_affine_pass = {
    "merge-affine",
    "Merges constant scales and shifts with each other, and with weights farther away",
    (const tn_rule[]){
        {"merge-steps", TN_ANY_KIND, merge_steps,
         "(x * a + b) * c + d -> x * (a * c) + (b * c + d)"},
        {"scale-earlier-weights", TN_BINARY, tn_scale_earlier_weights,
         "T(x @ w + b) * s -> T(x @ (w * s) + b * s), through views too"},
        {"scale-later-weights", TN_ANY_KIND, tn_scale_later_weights, "(x * s) @ w -> x @ (w * s)"},
        {"scale-before-split", TN_SPLIT, tn_scale_before_split,
         "Split(x @ w)[i] * s -> Split(x @ w * [1, s, 1])[i], through views too"},
        {"scale-around-gate", TN_MUL, tn_scale_around_gate,
         "x * f(x * s) -> (x * s) * f(x * s) / s, between two products"},
        {"merge-biases", TN_ADD, merge_biases, "(a + p) + (b + q) -> (a + (p + q)) + b"},
        {"join-biases", TN_CONCAT, join_biases,
         "Concat(a + p, b + q) -> Concat(a, b) + Concat(p, q)"},
        {0},
    },
};
