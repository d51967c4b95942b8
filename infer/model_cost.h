/* What a whole model costs, from what inference knows of it. */
#ifndef TN_INFER_MODEL_COST_H
#define TN_INFER_MODEL_COST_H

#include <tenon/cost.h>

#include "graph/graph.h"

/* The result lies in the model's arena. */
tn_status tn_count_cost(tn_arena *scratch, tn_model *model, tn_cost *cost);
/* The value of a dim, given those of its symbols. NaN for TN_UNKNOWN. */
double tn_dim_at(tn_dim dim, double (*size_of)(const void *context, const tn_expr *symbol),
                 const void *context);

#endif
