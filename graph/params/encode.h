/* Recipes that both dialects use. Each makes the op that its row names. */
#ifndef TN_GRAPH_PARAMS_ENCODE_H
#define TN_GRAPH_PARAMS_ENCODE_H

#include "graph/builder.h"

/* With the attributes `alpha` and `beta`, as far as the op has them. */
tn_value *tn_build_with_coefficients(tn_builder *b, const void *params, tn_value *const *inputs,
                                     int count);
/* A TN_CLAMP, with its bounds as operands. */
tn_value *tn_build_clip(tn_builder *b, const void *params, tn_value *const *inputs, int count);
/* With the attributes `axis` and `epsilon`. */
tn_value *tn_build_layer_norm(tn_builder *b, const void *params, tn_value *const *inputs,
                              int count);
/* Not a recipe: the operand that a TN_PAD of `x` fills with; NULL if it needs none. */
tn_value *tn_build_pad_value(tn_builder *b, const void *params, const tn_value *x);

#endif
