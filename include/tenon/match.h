/* Looking at a node's neighbours, as rules do. */
#ifndef TENON_MATCH_H
#define TENON_MATCH_H

#include <tenon/param.h>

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

#endif
