/* What the shape functions of the kinds of attention share. */
#ifndef TN_INFER_ATTENTION_H
#define TN_INFER_ATTENTION_H

#include "graph/params/attention.h"
#include "infer/shape_rules.h"

/* Completes `h` from an operand of rank 4, or from one of rank 3 and the heads that `h` has. */
tn_status tn_split_heads(tn_call *call, int index, tn_heads *h);
/* Of queries, keys and values. */
tn_status tn_demand_heads_agree(tn_call *call, tn_heads *h);
/* The past keys are operand `first`, and the values follow. Without them `*length` is 0. */
tn_status tn_demand_past(tn_call *call, int first, const tn_heads *operands, tn_dim *length);
/* Demands that an operand, if it is there, is [batch, length, ...], or has one row for all. */
tn_status tn_demand_positions(tn_call *call, int index, int rank, tn_dim batch, tn_dim length);
/* Sizes the results of TN_ATTENTION, the first with that rank. The call's parameters must begin
 * with a resolved tn_attention_params. */
void tn_size_attention(tn_call *call, int rank);

#endif
