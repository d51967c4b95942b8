/* Parameters of elementwise kinds and reductions. Here and in the other files of this folder, a
 * decoder fills in what the node says, and the shape function what is marked as resolved. Axes
 * may count from the end until the shape function has run. A kind that is not here has none. */
#ifndef TN_GRAPH_PARAMS_ELEMENTWISE_H
#define TN_GRAPH_PARAMS_ELEMENTWISE_H

#include "graph/call.h"
#include "graph/narrow.h"

/* The TN_UNARY family. TN_CLAMP has its bounds here, TN_HARD_SIGMOID its slope and offset, TN_SELU
 * its alpha and scale, TN_SHRINK its threshold and bias, and TN_IS_INF whether the negative and the
 * positive infinity count. TN_AFFINE is alpha * x + beta, and TN_SCALED_TANH and TN_SCALED_SOFTPLUS
 * are alpha * f(beta * x). Other activations may have an alpha.
 *
 * This is also the f of TN_BIASED_ACTIVATION, f(x + bias), and of TN_GATED_ACTIVATION, f(a) * b. */
typedef struct tn_unary_params {
    tn_kind kind; /* Resolved, unless an attribute picks it. As an activation, TN_OPAQUE is none. */
    float alpha, beta;
} tn_unary_params;

/* TN_CLIP: input, and optional lower and upper bounds that are single or of the input's shape. */
typedef struct tn_clip_params {
    tn_unary_params clamp; /* Resolved: a TN_CLAMP that does the same, if the bounds allow one. */
    bool low_wins;         /* Where the bounds cross. */
} tn_clip_params;

/* TN_MOD and TN_SHIFT, which an attribute turns into another of the TN_BINARY family. */
typedef struct tn_binary_params {
    tn_kind kind;
} tn_binary_params;

static inline tn_kind tn_binary_kind(const tn_call *call)
{
    return call->params ? ((const tn_binary_params *)call->params)->kind : call->node->kind;
}

/* TN_CAST, unless the signature has the dtype. A second operand only lends its dtype. */
typedef struct tn_cast_params {
    tn_dtype to;
    tn_narrowing narrowing; /* To a minifloat. */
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

/* The members of a set in order; `room` has space for TN_MAX_RANK. */
static inline tn_list tn_list_axes(tn_axis_set set, tn_dim *room)
{
    int count = 0;
    for (int axis = 0; axis < TN_MAX_RANK; axis++)
        if (tn_has_axis(set, axis))
            room[count++] = axis;
    return (tn_list){count, room};
}

/* The TN_REDUCE family. */
typedef struct tn_reduce_params {
    tn_list axes;
    bool from_axis; /* In place of the list: all axes from `first_axis` on. */
    int first_axis;
    bool keep_dims;
    /* Resolved. */
    tn_axis_set reduced;
    tn_kind kind;
} tn_reduce_params;

typedef struct tn_cumulate_params {
    tn_kind reduction;
    tn_dim axis;
    bool exclusive, reverse;
} tn_cumulate_params;

/* TN_SEGMENT_REDUCE: data, the rows to take if it `gathers`, a segment for each row, and perhaps
 * the number of segments. */
typedef struct tn_segment_params {
    tn_kind reduction;
    bool gathers;
    bool sorted;       /* The ids must ascend. Otherwise a negative one drops its row. */
    bool root_of_size; /* A mean divides by this. */
} tn_segment_params;

/* The TN_ARG_EXTREME family and TN_TOP_K. Among equals the first wins, and a NaN comes last. */
typedef struct tn_order_params {
    tn_dim axis;
    tn_dim count;
    bool keep_dims;
    bool smallest, last_wins;
} tn_order_params;

/* TN_SEARCH_SORTED. */
typedef struct tn_search_params {
    bool after_equals;
} tn_search_params;

typedef enum tn_distribution {
    TN_UNIFORM,
    TN_UNIFORM_INTEGERS, /* Between the second operand and the third. */
    TN_NORMAL,
    TN_TRUNCATED_NORMAL,
    TN_BERNOULLI, /* The operand has the probabilities. */
} tn_distribution;

/* TN_RANDOM, TN_MULTINOMIAL and TN_DROPOUT. */
typedef struct tn_random_params {
    tn_distribution distribution;
    double offset, scale;
    bool like_operand;
    tn_list sizes;  /* Otherwise. For TN_MULTINOMIAL, the number of samples. */
    tn_dtype dtype; /* Unless the signature has it. */
    uint64_t seed;  /* 0 if the node has none. */
} tn_random_params;

#endif
