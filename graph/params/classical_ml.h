/* Parameters of the kinds of classical machine learning. Each row of the operand is a sample. */
#ifndef TN_GRAPH_PARAMS_CLASSICAL_ML_H
#define TN_GRAPH_PARAMS_CLASSICAL_ML_H

#include "graph/call.h"

typedef struct tn_reals {
    int64_t count;
    const double *at;
} tn_reals;

/* TN_SCALE_FEATURES: (x - offset) * scale. Each has one number, or one for each feature. */
typedef struct tn_feature_scaling {
    tn_reals offsets, scales;
} tn_feature_scaling;

typedef enum tn_row_norm { TN_BY_MAX, TN_BY_L1, TN_BY_L2 } tn_row_norm;

typedef enum tn_score_transform {
    TN_RAW_SCORES,
    TN_SOFTMAX_SCORES,
    TN_LOGISTIC_SCORES,
    TN_NONZERO_SOFTMAX_SCORES,
} tn_score_transform;

typedef enum tn_tree_test {
    TN_IF_AT_MOST,
    TN_IF_BELOW,
    TN_IF_AT_LEAST,
    TN_IF_ABOVE,
    TN_IF_EQUAL,
    TN_IF_UNEQUAL,
    TN_IF_MEMBER,
    TN_AT_LEAF,
} tn_tree_test;

typedef enum tn_aggregate { TN_MEAN_VOTE, TN_SUM_VOTE, TN_LEAST_VOTE, TN_MOST_VOTE } tn_aggregate;

typedef struct tn_vote {
    int64_t target;
    double weight;
    const struct tn_vote *next;
} tn_vote;

typedef struct tn_tree_node {
    tn_tree_test test;
    bool nan_passes;
    int64_t feature;
    double threshold;
    tn_reals members;
    const struct tn_tree_node *next[2]; /* If the test fails, and if it passes. */
    const tn_vote *votes;               /* Of a leaf. */
} tn_tree_node;

/* TN_LINEAR_MODEL and TN_TREE_ENSEMBLE give each sample a score for each target. */
typedef struct tn_predictor {
    int64_t targets;
    int64_t features; /* How many it reads. */
    tn_reals biases;  /* None, or one for each target. */
    tn_score_transform transform;

    const tn_tensor *labels; /* Of a classifier, whose first result is that of the best score. */
    /* Two labels may share one score: the other's is `total` minus it. */
    bool is_binary;
    double total;

    tn_reals weights; /* Of a linear model: a row for each target. */

    TN_VEC(const tn_tree_node *) roots;
    int64_t node_count;
    tn_aggregate aggregate;
} tn_predictor;

#endif
