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

#endif
