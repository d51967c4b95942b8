/* Looking at a node's neighbours, as rules do. */
#ifndef TENON_MATCH_H
#define TENON_MATCH_H

#include <tenon/param.h>

/* No rule looks through more uses of one value, so that its cost does not grow with the graph. */
#define TN_MOST_SIBLINGS 32

TN_API tn_shape tn_input_shape(const tn_node *node, int index);
/* Of the first output. */
TN_API tn_shape tn_output_shape(const tn_node *node);
/* NULL unless the input is the same in every run. */
TN_API const tn_tensor *tn_constant_input(const tn_node *node, int index);

/* The node behind a value, if it is of that kind or family and inference understood it. The value
 * may be NULL. */
TN_API tn_node *tn_made_by(const tn_value *value, tn_kind kind);
/* The same, if the node is fusable. */
TN_API tn_node *tn_made_only_for(const tn_value *value, tn_kind kind);
/* Whether the node may go into its consumer: nothing else reads it or waits for it. */
TN_API bool tn_is_fusable(const tn_node *node);
/* The consumer of a fusable node's first output; else NULL. */
TN_API tn_node *tn_sole_user(const tn_node *node);

/* Whether every element is the same real number in every run. */
TN_API bool tn_is_uniform(const tn_value *value, double *element);
TN_API bool tn_is_all(const tn_value *value, double element);
/* Whether it comes from a Relu, a Sigmoid, or a clamp at 0 or above. */
TN_API bool tn_is_never_negative(const tn_value *value);
/* Whether it is a TensorFlow 1 variable, which each user reads when it runs. */
TN_API bool tn_is_reference(const tn_value *value);
/* Whether each operand that only spells a parameter is constant. */
TN_API bool tn_has_constant_params(const tn_node *node);

/* Whether the two are one value, or identical constants. */
TN_API bool tn_is_same(const tn_value *a, const tn_value *b);
/* Whether `a` has the op, attributes, operands, device and control edges of `b`, and each output
 * that `b` has. If they are pure, it may then take its place. */
TN_API bool tn_can_stand_for(const tn_node *a, const tn_node *b);
/* The same for nodes that can stand for each other. */
TN_API uint64_t tn_node_hash(const tn_node *node);
/* The hash to try next, when a table has another node under that one. tn_node_hash reads only the
 * start of a constant; after a few tries, this reads all of it. */
TN_API uint64_t tn_rehash(const tn_node *node, uint64_t hash);

#endif
