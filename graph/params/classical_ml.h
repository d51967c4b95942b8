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

/* TN_LOOKUP gives the value of each key. TN_IMPUTE has one key, and a value for each feature or one
 * for all. TN_ENCODE_CATEGORIES and TN_ZIP_MAP have keys alone. A NaN finds a NaN. */
typedef struct tn_table_params {
    const tn_tensor *keys, *values; /* Vectors. */
    const tn_tensor *otherwise;     /* For a key that is not there. */
    bool refuses_unknown;
} tn_table_params;

/* TN_MAP_TO_DENSE: a row of the map's values, with zeros for the keys that it lacks. */
typedef struct tn_dense_params {
    const tn_tensor *keys; /* Of the columns. If NULL, */
    tn_dim width;          /* they count up to this; and if it is TN_UNKNOWN, they are the map's. */
} tn_dense_params;

/* TN_JOIN_FEATURES: each operand is cut, or padded with zeros, to its width. */
typedef struct tn_join_params {
    tn_list widths;
} tn_join_params;

/* TN_DISTANCES: Euclidean, from each row of one matrix to each of another. */
typedef struct tn_distance_params {
    bool squared;
} tn_distance_params;

typedef enum tn_score_transform {
    TN_RAW_SCORES,
    TN_SOFTMAX_SCORES,
    TN_LOGISTIC_SCORES,
    TN_NONZERO_SOFTMAX_SCORES,
    TN_PROBIT_SCORES,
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

typedef enum tn_svm_kernel {
    TN_LINEAR_KERNEL,     /* x.v */
    TN_POLYNOMIAL_KERNEL, /* (gamma x.v + offset)^degree */
    TN_RADIAL_KERNEL,     /* exp(-gamma |x - v|^2) */
    TN_SIGMOID_KERNEL,    /* tanh(gamma x.v + offset) */
} tn_svm_kernel;

/* Laid out as libsvm has it. A classifier holds a contest for each pair of classes. */
typedef struct tn_svm {
    tn_svm_kernel kernel;
    double gamma, offset, degree;
    int64_t count;
    tn_reals vectors;      /* `count` rows of features. */
    tn_list per_class;     /* How many of them each class has; a regressor has no classes. */
    tn_reals coefficients; /* A row of `count` for each class but one. */
    tn_reals intercepts;   /* One for each contest. */
    /* Platt's scaling, if scores are probabilities: the first class of a contest wins with
     * 1 / (1 + exp(slope * margin + shift)). */
    tn_reals slopes, shifts;
    bool gives_sign; /* Of a detector of outliers: 1 or -1. */
} tn_svm;

/* TN_LINEAR_MODEL, TN_SUPPORT_VECTOR_MACHINE and TN_TREE_ENSEMBLE give each sample a score for each
 * target. */
typedef struct tn_predictor {
    int64_t targets;
    int64_t features; /* How many it reads. */
    tn_reals biases;  /* None, or one for each target. */
    tn_score_transform transform;

    const tn_tensor *labels; /* Of a classifier, whose first result is that of the best score. */
    /* Two labels may share one score: the first's is `total` minus it. */
    bool is_binary;
    double total;
    /* Or the second of two labels wins where its score is above a cut, whatever the first's is. */
    bool has_cut;
    double cut;

    tn_reals weights; /* Of a linear model: a row for each target. */

    TN_VEC(const tn_tree_node *) roots;
    const tn_tree_node *nodes;
    int64_t node_count;
    tn_aggregate aggregate;

    tn_svm svm;
} tn_predictor;

/* In multiply-adds, roughly. */
static inline int64_t tn_work_per_sample(const tn_predictor *p)
{
    enum { TREE_DEPTH = 16 };
    return p->weights.count + p->svm.vectors.count + p->svm.coefficients.count +
           (int64_t)p->roots.count * TREE_DEPTH + p->targets;
}

#endif
