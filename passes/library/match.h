/* What rules share to recognise nodes and to make them. */
#ifndef TN_PASSES_LIBRARY_MATCH_H
#define TN_PASSES_LIBRARY_MATCH_H

#include "passes/library/library.h"

/* No rule looks through more uses of one value, so that its cost does not grow with the graph. */
#define TN_MOST_SIBLINGS 32

static inline tn_shape tn_input_shape(const tn_node *node, int index)
{
    return tn_input(node, index)->desc.shape;
}

static inline tn_shape tn_output_shape(const tn_node *node)
{
    return node->outputs.at[0]->desc.shape;
}

/* The node behind a value, if it is of that kind or family and inference understood it. */
tn_node *tn_made_by(const tn_value *value, tn_kind kind);
/* The same, if nothing but one consumer uses it. */
tn_node *tn_made_only_for(const tn_value *value, tn_kind kind);
/* Whether the node has exactly two operands, which broadcast against each other. */
bool tn_is_binary(const tn_node *node);

/* Whether it is a slice that neither drops nor adds an axis. */
bool tn_keeps_axes(const tn_node *slice);
/* Whether each element of the result comes from the same place in each operand, after broadcasting.
 */
bool tn_is_elementwise(const tn_node *node);
/* The one node that reads the node's one result, if nothing else uses the node; else NULL. */
tn_node *tn_sole_user(const tn_node *node);

/* The convolution, transposed or not, or the matrix product behind a value; else NULL. */
tn_node *tn_product_behind(const tn_value *value);
/* The same, also through a bias that is a node of its own. */
tn_node *tn_biased_product_behind(const tn_value *value);
/* Whether the result is proportional to each of its first two operands, apart from a bias. */
bool tn_is_bilinear(const tn_node *node);
/* Whether the first two operands and the result are all of one floating-point type. */
bool tn_is_float_product(const tn_node *node);

/* Whether every element is the same real number in every run. */
bool tn_is_uniform(const tn_value *value, double *element);
bool tn_is_all(const tn_value *value, double element);
/* For a binary node with a single constant number that cannot widen the other operand: that
 * operand; else NULL. The number may come first only if the order makes no difference. */
tn_value *tn_beside_number(const tn_node *node, double *number);
/* For x * number or x / number: x, and what it is multiplied by; else NULL. */
tn_value *tn_scaled_by(const tn_node *node, double *factor);
/* What the node does to its first operand, if it is a function of that alone; else NULL. */
const tn_unary_params *tn_function_of(const tn_node *node);

/* A node like `node` on other operands, of any dtype; those past `count` stay. NULL if the first is
 * NULL. */
tn_value *tn_rebuild(tn_rewrite *rw, const tn_node *node, tn_value *const *inputs, int count);
/* The same with one operand changed. */
tn_value *tn_rebuild_with(tn_rewrite *rw, const tn_node *node, int index, tn_value *input);
/* One node of that kind: a public op or else, if there is a target, one of its own. */
tn_value *tn_make_best(tn_rewrite *rw, tn_kind kind, const void *params, tn_value *const *inputs,
                       int count);
/* `x` in another shape, by at most one node with constant operands; NULL if there is no such. */
tn_value *tn_make_view(tn_rewrite *rw, tn_value *x, tn_shape shape);

/* Puts a value that is there already in the node's place, unless it is a variable's reference,
 * which the node's users would read later than the node did. */
tn_match tn_bypass(tn_rewrite *rw, tn_node *node, tn_value *value);

#endif
