/* The rule of activations.rules that takes any number of operands. */
#include "passes/library/library.h"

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
    .rules =
        (const tn_rule[]){
            {"hoist-past-concat", TN_CONCAT, hoist_past_concat,
             "Concat(f(a), f(b), ...) -> f(Concat(a, b, ...))"},
            {0},
        },
    .text = tn_activations_rules,
};
