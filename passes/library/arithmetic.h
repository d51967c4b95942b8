/* The rules of the pass `arithmetic` that have files of their own. */
#ifndef TN_PASSES_LIBRARY_ARITHMETIC_H
#define TN_PASSES_LIBRARY_ARITHMETIC_H

#include "passes/library/regrouping.h"

/* Whether the pass may assume that no value is NaN or Inf, or overflows. Declines if not. */
bool tn_may_be_unsafe(tn_rewrite *rw);

/* algebra.c */
tn_match tn_regroup_constants(tn_rewrite *rw, tn_node *outer);
tn_match tn_take_out_factor(tn_rewrite *rw, tn_node *sum);
tn_match tn_settle_result(tn_rewrite *rw, tn_node *node);

/* broadcasts.c */
tn_match tn_negate_smaller(tn_rewrite *rw, tn_node *mul);
tn_match tn_drop_expand(tn_rewrite *rw, tn_node *node);
tn_match tn_expand_later(tn_rewrite *rw, tn_node *node);

#endif
