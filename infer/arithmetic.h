/* Arithmetic on the symbolic elements of small integer tensors: the `elements` of kinds. */
#ifndef TN_INFER_ARITHMETIC_H
#define TN_INFER_ARITHMETIC_H

#include "infer/shape_rules.h"

/* Rounds towards zero. */
tn_dim tn_truncate_div(tn_dim a, tn_dim b);

/* By way of floats: fractions.c. For inference only. */

/* An element of the first operand, rounded towards zero. */
tn_dim tn_truncated_element(const tn_call *call, int64_t index);
tn_dim tn_real_range_length(const tn_call *call);

#endif
