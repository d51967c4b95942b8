/* The built-in passes, a file each, and what their rules share. */
#ifndef TN_PASSES_LIBRARY_LIBRARY_H
#define TN_PASSES_LIBRARY_LIBRARY_H

#include "graph/params/movement.h"
#include "graph/params/nn.h"
#include "passes/rewrite.h"

/* clang-format off */
#define TN_BUILTIN_PASSES(P) \
    P(infershape) P(inline) P(dead_branch) P(trim) P(loops) P(hoist) P(fill_tables) \
    P(prune) P(freeze) P(control_edges) P(identity) P(constant_fold) P(cse) \
    P(fold_affine) P(share_sizes) P(views) P(slices) P(masks) P(pads) P(transposes) \
    P(arithmetic) P(merge_affine) P(biases) P(products) P(activations) P(norms) P(reductions) \
    P(rotary) P(attention) P(recurrences) P(sums) P(layout) P(strip) P(integers) P(remap) \
    P(onnxruntime) P(opset) P(lower) P(float16) P(bfloat16) P(rename)
/* clang-format on */
#define TN_DECLARE_PASS(name)                   \
    extern const tn_pass_spec tn_##name##_pass; \
    extern const char tn_##name##_rules[]; /* Its .rules file, if it has one. */
TN_BUILTIN_PASSES(TN_DECLARE_PASS)

/* A few bytes can describe a huge constant, which any computation would need in full. */
static inline bool tn_is_too_large_to_expand(const tn_tensor *constant)
{
    return tn_tensor_bytes(constant) - tn_tensor_stored_bytes(constant) > (int64_t)64 << 20;
}

/* loops.c. tf.while_loop puts a counter and a limit before its variables, and tf2onnx goes by that.
 * So for the portable target both stay, and no variable is replaced by the counter. */
bool tn_starts_with_counter(const tn_rewrite *rw, const tn_node *node);

/* Recognising nodes: match.c */

/* Whether the node has exactly two operands, which broadcast against each other. */
bool tn_is_binary(const tn_node *node);

/* The convolution, transposed or not, or the matrix product behind a value; else NULL. */
tn_node *tn_product_behind(const tn_value *value);
/* The same for one without an activation, also through a bias that is a node of its own. */
tn_node *tn_biased_product_behind(const tn_value *value);
/* Of such a product, which is understood. */
bool tn_has_activation(const tn_node *product);
/* Whether the result is proportional to each of its first two operands, apart from a bias. */
bool tn_is_bilinear(const tn_node *node);

/* For a binary node with a single constant number that cannot widen the other operand: that
 * operand; else NULL. The number may come first only if the order makes no difference. */
tn_value *tn_beside_number(const tn_node *node, double *number);
/* For x * number or x / number: x, and what it is multiplied by; else NULL. */
tn_value *tn_scaled_by(const tn_node *node, double *factor);

#endif
