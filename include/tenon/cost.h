/* What one run of a model costs, as its shapes tell. docs/cost.md defines each figure. */
#ifndef TENON_COST_H
#define TENON_COST_H

#include <tenon/graph.h>

typedef struct tn_node_cost {
    const tn_node *node;
    tn_dim multiply_adds; /* In all iterations of the loops around it; without its bodies'. */
    int64_t parameters;   /* Those that it is the first to apply to an activation. */
    tn_dim live_bytes;    /* Of all activations while it runs. */
    bool is_uncounted;    /* Its op or one of its sizes is unknown, so the totals leave that out. */
} tn_node_cost;

/* It belongs to the model. A figure that overflows, or is too long an expression, is TN_UNKNOWN. */
typedef struct tn_cost {
    tn_dim multiply_adds, peak_bytes;
    int64_t parameters;
    const tn_node_cost *nodes; /* Producers first, and a body's before its owner. */
    int node_count, uncounted;
} tn_cost;

/* Infers the model, unless that has been done. A node that cannot run is uncounted. */
TN_API tn_status tn_model_cost(tn_model *model, tn_cost *cost);

/* As tn_dim_add, but for use outside a rule. TN_UNKNOWN if memory runs out. */
TN_API tn_dim tn_cost_sum(tn_dim a, tn_dim b);
/* The figure with each symbol at `size`, to sort by or to draw. NaN for TN_UNKNOWN. */
TN_API double tn_cost_at(tn_dim figure, double size);

#endif
