/* Additions in a row become one node. This comes last, since other rules look for pairs. */
#include "passes/library/library.h"

static bool has_one_shape(const tn_node *sum)
{
    for (int i = 0; i < sum->inputs.count; i++)
        if (!tn_shape_equal(tn_input_shape(sum, i), tn_output_shape(sum)) ||
            tn_constant_input(sum, i))
            return false;
    return true;
}

/* The terms are added from the left, so the inner sum goes first, and rounds as it did.
 * TensorFlow starts with a term that it can overwrite, which a fed tensor is not. */
static tn_match join_sums(tn_rewrite *rw, tn_node *outer)
{
    for (int side = 0; side < 2 && tn_is_binary(outer); side++) {
        const tn_node *inner = tn_made_only_for(tn_input(outer, side), TN_ADD);
        if (!inner || inner->inputs.count >= TN_MOST_SIBLINGS ||
            tn_value_dtype(tn_output(outer, 0)) != TN_FLOAT32)
            continue;
        if (!rw->model->dialect->adds_in_order && (!tn_producer(outer, !side, TN_INPUT) ||
                                                   outer->graph->owner || inner->inputs.count > 2))
            return tn_decline(rw, "the runtime would add the terms in an order of its own");
        if (tn_rewrite_target(rw) != TN_TARGET_PORTABLE)
            return tn_decline(rw, "the target fuses a sum of two into its neighbours");
        if (!has_one_shape(inner) || !has_one_shape(outer))
            return tn_decline(rw, "a term is broadcast, or constant");
        tn_values terms = {0};
        for (int i = 0; i < inner->inputs.count; i++)
            TN_PUSH(rw->scratch, terms, tn_input(inner, i));
        TN_PUSH(rw->scratch, terms, tn_input(outer, !side));
        return tn_replace(rw, outer, tn_make(rw, TN_ADD, terms.at, terms.count));
    }
    return TN_NO_MATCH;
}

const tn_pass_spec tn_sums_pass = {
    "sums",
    "Turns additions in a row into one Sum or AddN",
    (const tn_rule[]){
        {"join-sums", TN_ADD, join_sums, "(a + b) + c -> Sum(a, b, c), for terms of one shape"},
        {0},
    },
};
