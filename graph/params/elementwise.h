/* Parameters of elementwise kinds and reductions. Here and in the other files of this folder, a
 * decoder fills in what the node says, and the shape function what is marked as resolved. Axes
 * may count from the end until the shape function has run. A kind that is not here has none. */
#ifndef TN_GRAPH_PARAMS_ELEMENTWISE_H
#define TN_GRAPH_PARAMS_ELEMENTWISE_H

#include "graph/call.h"

/* The TN_UNARY family. TN_CLAMP has its bounds here, TN_ELU and TN_LEAKY_RELU their alpha. */
typedef struct tn_unary_params {
    tn_kind kind; /* Resolved. As an activation, TN_OPAQUE is none. */
    float alpha, beta;
} tn_unary_params;

/* TN_CAST, unless the signature has the dtype. */
typedef struct tn_cast_params {
    tn_dtype to;
} tn_cast_params;

typedef struct tn_bias_add_params {
    int64_t axis;
} tn_bias_add_params;

typedef struct tn_select_params {
    bool by_rows; /* A vector condition runs along the first axis, not the last. */
} tn_select_params;

/* A bit for each axis. */
typedef uint64_t tn_axis_set;

static inline bool tn_has_axis(tn_axis_set set, int64_t axis)
{
    return set >> axis & 1;
}

/* The TN_REDUCE family. */
typedef struct tn_reduce_params {
    tn_list axes;
    bool from_axis; /* In place of the list: all axes from `first_axis` on. */
    int first_axis;
    bool keep_dims;
    tn_axis_set reduced; /* Resolved. */
} tn_reduce_params;

#endif
