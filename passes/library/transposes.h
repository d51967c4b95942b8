/* The rules that move transposes, and what they share. A change of layout uses them too. */
#ifndef TN_PASSES_LIBRARY_TRANSPOSES_H
#define TN_PASSES_LIBRARY_TRANSPOSES_H

#include <tenon/pass.h>

/* A permutation, held as a shape is. Empty if the node is no Transpose of known order. */
tn_shape tn_order_of(const tn_node *node);
/* Whether it moves nothing. */
bool tn_is_in_order(tn_shape order);
/* That moves the channels of an image to the end, or back. The rank is 3 to 5. */
tn_shape tn_channel_order(int rank, bool to_last);
bool tn_lets_transposes_pass(const tn_node *node);
/* The Transpose behind a value, if its user may go first; else NULL. */
const tn_node *tn_sinkable(const tn_rewrite *rw, const tn_value *value);
/* Whether a Transpose after the node would soon meet another. */
bool tn_is_worth_sinking(const tn_rewrite *rw, const tn_node *node);
/* `x` itself, if the order moves nothing. */
tn_value *tn_make_transpose(tn_rewrite *rw, tn_value *x, tn_shape order);

tn_match tn_sink_through_elementwise(tn_rewrite *rw, tn_node *node);
tn_match tn_sink_through_concat(tn_rewrite *rw, tn_node *concat);

/* transposes_views.c */
tn_match tn_merge_across_view(tn_rewrite *rw, tn_node *outer);
tn_match tn_merge_across_transpose(tn_rewrite *rw, tn_node *last);
tn_match tn_gather_shuffle(tn_rewrite *rw, tn_node *view);

#endif
