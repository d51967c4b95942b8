/* What inference of control flow shares with that of the whole graph. */
#ifndef TN_INFER_CONTROL_H
#define TN_INFER_CONTROL_H

#include "infer/shape_rules.h"

/* A loop is inferred afresh in each round of the loop around it, which costs a factor for each
 * level. Deeper ones go on from what they last knew, and so may know less. */
enum { TN_DEEPEST_RESTART = 4 };

/* A loop whose variables hand a shape along takes a round for each. After this many, it keeps only
 * their dtypes. */
enum { TN_MOST_ROUNDS = 32 };

static inline tn_desc tn_only_dtype(const tn_desc *desc)
{
    return (tn_desc){desc->dtype, .shape = tn_unknown_shape()};
}

/* Sets the node's `condition` and `guarded`. Returns whether its users' may have changed. */
bool tn_update_condition(tn_node *node);
/* For two values of one frame: whether `b` is sure to be alive whenever `a` is. With NULL for `a`,
 * whether it always is. */
bool tn_is_alive_with(const tn_value *a, const tn_value *b);

/* Infers a body in the midst of its owner's call, from its inputs' `argument`. */
tn_status tn_infer_body(tn_inference *inference, tn_graph *body);

/* What may be said of an operand in a body, branch or loop. A large constant is not: folding would
 * copy it there. */
static inline tn_desc tn_handed_on(const tn_desc *operand)
{
    tn_desc desc = *operand;
    desc.dtype = tn_without_ref(desc.dtype);
    if (desc.constant && desc.constant->count > TN_SMALL_TENSOR)
        desc.constant = NULL;
    return desc;
}
/* For the items of a list: a size that arose in a loop may be another for each that it adds. */
tn_shape tn_without_inner_sizes(tn_arena *arena, tn_shape shape);

#endif
