/* Activations that were written out as several nodes, where the file or the target has one op. */
#include <math.h>

#include "passes/library/regrouping.h"

enum { MOST_FACTORS = 3, DEEPEST_PRODUCT = 4 };

/* A product, however it is bracketed. */
typedef struct product {
    double coefficient;
    int count; /* Past MOST_FACTORS, the rest are not kept. */
    tn_value *at[MOST_FACTORS];
} product;

/* Exporters print constants with about seven digits. */
static bool is_near(double found, double wanted)
{
    return fabs(found - wanted) <= 2e-6 * fabs(wanted);
}

static void add_factor(product *p, tn_value *value)
{
    if (p->count < MOST_FACTORS)
        p->at[p->count] = value;
    p->count++;
}

/* 2 for a square and 3 for a cube; else 0. */
static int power_of(const tn_node *node)
{
    double exponent = node->kind == TN_SQUARE ? 2 : 0;
    if (node->kind == TN_POW)
        tn_beside_number(node, &exponent);
    return exponent == 2 || exponent == 3 ? (int)exponent : 0;
}

static void collect(product *p, tn_value *value, int depth)
{
    const tn_node *node = value->node;
    double number = 0;
    bool opens = node->understood && depth < DEEPEST_PRODUCT && (depth == 0 || tn_is_fusable(node));
    tn_value *x = opens ? tn_scaled_by(node, &number) : NULL;
    if (x) {
        p->coefficient *= number;
        collect(p, x, depth + 1);
    } else if (opens && node->kind == TN_NEG) {
        p->coefficient = -p->coefficient;
        collect(p, tn_input(node, 0), depth + 1);
    } else if (opens && node->kind == TN_MUL) {
        collect(p, tn_input(node, 0), depth + 1);
        collect(p, tn_input(node, 1), depth + 1);
    } else if (opens && power_of(node) > 0) {
        for (int i = power_of(node); i > 0; i--)
            add_factor(p, tn_input(node, 0));
    } else {
        add_factor(p, value);
    }
}

/* At depth 0, `value` is what a rule replaces, and may have any number of users. */
static product product_of(tn_value *value, int depth)
{
    product p = {1};
    collect(&p, value, depth);
    return p;
}

/* The c of c * x ^ power; NaN if the value is no such thing. */
static double multiple_of(tn_value *value, const tn_value *x, int power)
{
    product p = product_of(value, 1);
    for (int i = 0; i < power; i++)
        if (p.count != power || p.at[i] != x)
            return NAN;
    return p.coefficient;
}

/* The x of x + number. */
static tn_value *less(const tn_value *sum, double number)
{
    const tn_node *add = tn_made_only_for(sum, TN_ADD);
    double found;
    tn_value *x = add ? tn_beside_number(add, &found) : NULL;
    return x && found == number ? x : NULL;
}

static tn_value *argument_of(const tn_value *value, tn_kind kind)
{
    const tn_node *node = tn_made_only_for(value, kind);
    return node ? tn_input(node, 0) : NULL;
}

static bool is_gelu_cubic(tn_value *value, const tn_value *x)
{
    product p = product_of(value, 1);
    const tn_node *sum = p.count == 1 ? tn_made_only_for(p.at[0], TN_ADD) : NULL;
    if (!sum || !tn_is_binary(sum) || !is_near(p.coefficient, sqrt(M_2_PI)))
        return false;
    int side = tn_input(sum, 0) != x;
    return tn_input(sum, side) == x && is_near(multiple_of(tn_input(sum, !side), x, 3), 0.044715);
}

/* For a node that keeps its operand between two float32 bounds: that operand. */
static tn_value *read_clamp(const tn_node *node, tn_unary_params *clamp)
{
    const tn_unary_params *f = tn_function_of(node);
    if (f && (f->kind == TN_CLAMP || f->kind == TN_RELU)) {
        *clamp = f->kind == TN_CLAMP ? *f : (tn_unary_params){TN_CLAMP, 0, INFINITY};
        return clamp->alpha <= clamp->beta ? tn_input(node, 0) : NULL;
    }
    double bound;
    tn_value *x = node->kind == TN_MAXIMUM || node->kind == TN_MINIMUM
                      ? tn_beside_number(node, &bound)
                      : NULL;
    if (!x || isnan(bound))
        return NULL;
    *clamp = node->kind == TN_MAXIMUM ? (tn_unary_params){TN_CLAMP, (float)bound, INFINITY}
                                      : (tn_unary_params){TN_CLAMP, -INFINITY, (float)bound};
    return x;
}

static bool is_hard_gate(const tn_value *gate, const tn_value *x, double coefficient)
{
    const tn_node *node = gate->node;
    tn_unary_params f = {0};
    if (tn_made_only_for(gate, TN_HARD_SIGMOID)) {
        f = *tn_function_of(node);
        return coefficient == 1 && tn_input(node, 0) == x && is_near(f.alpha, 1.0 / 6) &&
               f.beta == 0.5F;
    }
    return is_near(coefficient, 1.0 / 6) && tn_is_fusable(node) &&
           less(read_clamp(node, &f), 3) == x && f.alpha == 0 && f.beta == 6;
}

/* The function of x that coefficient * x * gate is, if any. */
static tn_unary_params gated(const tn_value *x, const tn_value *gate, double coefficient)
{
    tn_value *u;
    bool halves = coefficient == 0.5;
    if (halves && (u = argument_of(less(gate, 1), TN_ERF)) &&
        is_near(multiple_of(u, x, 1), M_SQRT1_2))
        return (tn_unary_params){TN_GELU};
    if (halves && (u = argument_of(gate, TN_ERFC)) && is_near(multiple_of(u, x, 1), -M_SQRT1_2))
        return (tn_unary_params){TN_GELU};
    if (halves && (u = argument_of(less(gate, 1), TN_TANH)) && is_gelu_cubic(u, x))
        return (tn_unary_params){TN_GELU_TANH};
    if (coefficient == 1 && (u = argument_of(gate, TN_SIGMOID)) && isfinite(multiple_of(u, x, 1)))
        return (tn_unary_params){TN_SWISH, (float)multiple_of(u, x, 1)};
    if (coefficient == 1 && argument_of(argument_of(gate, TN_TANH), TN_SOFTPLUS) == x)
        return (tn_unary_params){TN_MISH};
    return (tn_unary_params){is_hard_gate(gate, x, coefficient) ? TN_HARD_SWISH : TN_OPAQUE};
}

/* Runtimes have fewer of these ops for other types. */
static bool is_float32(const tn_node *node)
{
    return node->understood && tn_output(node, 0) &&
           tn_value_dtype(tn_output(node, 0)) == TN_FLOAT32;
}

static tn_match replace_by_function(tn_rewrite *rw, tn_node *node, tn_unary_params f, tn_value *x)
{
    tn_value *result = tn_make_best(rw, f.kind, &f, &x, 1);
    return result ? tn_replace(rw, node, result)
                  : tn_decline(rw, "neither the file's version nor the target has an op for it");
}

static tn_match fuse_gate(tn_rewrite *rw, tn_node *node)
{
    if ((node->kind != TN_MUL && node->kind != TN_DIV) || !is_float32(node))
        return TN_NO_MATCH;
    product p = product_of(tn_output(node, 0), 0);
    for (int side = 0; side < 2 && p.count == 2; side++) {
        tn_unary_params f = gated(p.at[side], p.at[!side], p.coefficient);
        if (f.kind)
            return replace_by_function(rw, node, f, p.at[side]);
    }
    return TN_NO_MATCH;
}

static tn_match fuse_hard_sigmoid(tn_rewrite *rw, tn_node *node)
{
    if ((node->kind != TN_MUL && node->kind != TN_DIV) || !is_float32(node))
        return TN_NO_MATCH;
    product p = product_of(tn_output(node, 0), 0);
    tn_unary_params clamp;
    tn_value *x =
        p.count == 1 && tn_is_fusable(p.at[0]->node) ? read_clamp(p.at[0]->node, &clamp) : NULL;
    if (!x || clamp.alpha != 0 || !is_near(p.coefficient * clamp.beta, 1))
        return TN_NO_MATCH;
    double shift = 0;
    tn_value *unshifted = tn_made_only_for(x, TN_ADD) ? tn_beside_number(x->node, &shift) : NULL;
    tn_moved_shift move = {shift, shift * p.coefficient};
    move.x_is_rounded = unshifted && tn_is_rounded(unshifted);
    bool is_standard = shift == 3 && clamp.beta == 6; /* As HardSwish is defined. */
    bool moves = unshifted && (is_standard || tn_is_power_of_two(p.coefficient) ||
                               tn_may_move_shift(TN_FLOAT32, move));
    if (!tn_may_merge_constants(rw, node))
        return TN_NO_MATCH;
    tn_unary_params f = {TN_HARD_SIGMOID, (float)p.coefficient, moves ? (float)move.moved : 0};
    return replace_by_function(rw, node, f, moves ? unshifted : x);
}

static tn_match fuse_leaky_relu(tn_rewrite *rw, tn_node *max)
{
    for (int side = 0; side < 2 && tn_is_binary(max) && is_float32(max); side++) {
        double slope = multiple_of(tn_input(max, !side), tn_input(max, side), 1);
        if (slope > 0 && slope < 1)
            return replace_by_function(rw, max, (tn_unary_params){TN_LEAKY_RELU, (float)slope},
                                       tn_input(max, side));
    }
    return TN_NO_MATCH;
}

/* x where it is positive, and a multiple of it elsewhere. */
static tn_match fuse_chosen_slope(tn_rewrite *rw, tn_node *select)
{
    const tn_node *test = tn_made_only_for(tn_input(select, 0), TN_BINARY);
    if (!test || !is_float32(select))
        return TN_NO_MATCH;
    bool above = test->kind == TN_GREATER || test->kind == TN_GREATER_EQUAL;
    double zero = NAN;
    tn_value *x = above || test->kind == TN_LESS || test->kind == TN_LESS_EQUAL
                      ? tn_beside_number(test, &zero)
                      : NULL;
    double slope = x && zero == 0 && tn_input(select, above ? 1 : 2) == x
                       ? multiple_of(tn_input(select, above ? 2 : 1), x, 1)
                       : NAN;
    return slope > 0 && slope < 1
               ? replace_by_function(rw, select, (tn_unary_params){TN_LEAKY_RELU, (float)slope}, x)
               : TN_NO_MATCH;
}

/* 1 / (1 + exp(-x)), and x times it. */
static tn_match fuse_sigmoid(tn_rewrite *rw, tn_node *node)
{
    bool divides = node->kind == TN_DIV && tn_is_binary(node);
    if (!(divides || node->kind == TN_RECIPROCAL) || !is_float32(node))
        return TN_NO_MATCH;
    tn_value *x = argument_of(argument_of(less(tn_input(node, divides), 1), TN_EXP), TN_NEG);
    if (!x || (divides && tn_input(node, 0) != x))
        return TN_NO_MATCH;
    if (tn_rewrite_target(rw) != TN_TARGET_TENON)
        return tn_decline(rw, "a runtime's Sigmoid may be 0 from -18 down, where this is not");
    tn_value *gate = tn_make(rw, TN_SIGMOID, &x, 1);
    return tn_replace(rw, node, divides ? tn_make(rw, TN_MUL, TN_INPUTS(x, gate)) : gate);
}

/* Runtimes fuse a Relu into the product before it, but no Max. */
static tn_match name_relu(tn_rewrite *rw, tn_node *node)
{
    tn_unary_params clamp;
    tn_value *x =
        node->kind == TN_MAXIMUM || node->kind == TN_CLIP ? read_clamp(node, &clamp) : NULL;
    if (!x || !is_float32(node) || clamp.alpha != 0 || !tn_biased_product_behind(x))
        return TN_NO_MATCH;
    tn_value *named = tn_build(&rw->builder, TN_CLAMP, &clamp, &x, 1);
    return tn_made_by(named, TN_UNARY) ? tn_replace(rw, node, named) : TN_NO_MATCH;
}

/* The outer clamp applies to the inner one's bounds, so ranges need not overlap. */
static tn_match merge_clamps(tn_rewrite *rw, tn_node *node)
{
    tn_unary_params outer, inner;
    const tn_value *middle = read_clamp(node, &outer);
    tn_value *x = middle && is_float32(node) && tn_is_fusable(middle->node)
                      ? read_clamp(middle->node, &inner)
                      : NULL;
    if (!x)
        return TN_NO_MATCH;
    tn_unary_params both = {TN_CLAMP, fminf(fmaxf(inner.alpha, outer.alpha), outer.beta),
                            fminf(fmaxf(inner.beta, outer.alpha), outer.beta)};
    return replace_by_function(rw, node, both, x);
}

static bool is_same_function(const tn_node *a, const tn_node *b)
{
    const tn_unary_params *f = a->params, *g = b->params;
    return a->op == b->op && f->kind == g->kind && f->alpha == g->alpha && f->beta == g->beta &&
           tn_value_dtype(tn_input(a, 0)) == tn_value_dtype(tn_output(a, 0));
}

/* A runtime applies such an activation while the product's result is still in its cache. */
static bool rides_on_product(const tn_rewrite *rw, const tn_node *activation)
{
    const tn_node *before = tn_input(activation, 0)->node;
    if (before->kind == TN_BIAS_ADD && tn_rewrite_target(rw) != TN_TARGET_PORTABLE)
        before = tn_input(before, 0)->node;
    return before->kind == TN_CONV || before->kind == TN_MATMUL;
}

static tn_match hoist_past_concat(tn_rewrite *rw, tn_node *concat)
{
    const tn_concat_params *p = concat->params;
    const tn_node *first =
        p && p->count > 1 ? tn_made_only_for(tn_input(concat, p->first), TN_UNARY) : NULL;
    if (!first || first->inputs.count != 1)
        return TN_NO_MATCH;
    tn_value **parts = tn_scratch(rw, (size_t)p->count, sizeof(tn_value *));
    for (int i = 0; i < p->count; i++) {
        const tn_node *part = tn_made_only_for(tn_input(concat, p->first + i), TN_UNARY);
        if (!part || !is_same_function(first, part))
            return TN_NO_MATCH;
        if (rides_on_product(rw, part))
            return tn_decline(rw, "it costs nothing where it is, right after a product");
        parts[i] = tn_input(part, 0);
    }
    tn_value *joined = tn_build(&rw->builder, TN_CONCAT, p, parts, p->count);
    return tn_replace(rw, concat, tn_rebuild(rw, first, &joined, 1));
}

const tn_pass_spec tn_activations_pass = {
    "activations",
    "Turns activations that are written out into single ops",
    (const tn_rule[]){
        {"fuse-gate", TN_BINARY, fuse_gate, "Gelu, Swish, HardSwish and Mish"},
        {"fuse-sigmoid", TN_ANY_KIND, fuse_sigmoid, "1 / (1 + exp(-x)), for target tenon"},
        {"fuse-hard-sigmoid", TN_BINARY, fuse_hard_sigmoid, "A clamp that is scaled to end at 1"},
        {"fuse-leaky-relu", TN_MAXIMUM, fuse_leaky_relu, "The larger of x and a fraction of it"},
        {"fuse-chosen-slope", TN_SELECT, fuse_chosen_slope, "x or a fraction of it, by its sign"},
        {"merge-clamps", TN_ANY_KIND, merge_clamps, "Relu, Clip, Max and Min in a row"},
        {"name-relu", TN_ANY_KIND, name_relu,
         "A Max or a Clip after a product that is a Relu or a Relu6"},
        {"hoist-past-concat", TN_CONCAT, hoist_past_concat, "The same function on every part"},
        {0},
    },
};
