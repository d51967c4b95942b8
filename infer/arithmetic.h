/* Arithmetic on the symbolic elements of small integer tensors: the `elements` of shape rules. */
#ifndef TN_INFER_ARITHMETIC_H
#define TN_INFER_ARITHMETIC_H

#include "infer/shape_rules.h"

void tn_unary_elements(tn_call *call);
void tn_clip_elements(tn_call *call);
void tn_cast_elements(tn_call *call);
void tn_binary_elements(tn_call *call);
void tn_select_elements(tn_call *call);
void tn_reduce_elements(tn_call *call);
void tn_cumulate_elements(tn_call *call);

/* Rounds towards zero. */
tn_dim tn_truncate_div(tn_dim a, tn_dim b);

/* By way of floats: fractions.c. For inference only. */

/* An element of the first operand, rounded towards zero. */
tn_dim tn_truncated_element(const tn_call *call, int64_t index);
tn_dim tn_real_range_length(const tn_call *call);

#endif
