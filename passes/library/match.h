/* What rules share to recognise nodes and to make them. */
#ifndef TN_PASSES_LIBRARY_MATCH_H
#define TN_PASSES_LIBRARY_MATCH_H

#include "passes/library/library.h"

/* Whether the node has exactly two operands, which broadcast against each other. */
bool tn_is_binary(const tn_node *node);

/* The convolution, transposed or not, or the matrix product behind a value; else NULL. */
tn_node *tn_product_behind(const tn_value *value);
/* The same, also through a bias that is a node of its own. */
tn_node *tn_biased_product_behind(const tn_value *value);
/* Whether the result is proportional to each of its first two operands, apart from a bias. */
bool tn_is_bilinear(const tn_node *node);

/* For a binary node with a single constant number that cannot widen the other operand: that
 * operand; else NULL. The number may come first only if the order makes no difference. */
tn_value *tn_beside_number(const tn_node *node, double *number);
/* For x * number or x / number: x, and what it is multiplied by; else NULL. */
tn_value *tn_scaled_by(const tn_node *node, double *factor);

#endif
