/* Parameters of the kinds that work on sparse and ragged tensors. */
#ifndef TN_GRAPH_PARAMS_SPARSE_H
#define TN_GRAPH_PARAMS_SPARSE_H

#include "graph/call.h"

typedef enum tn_grouping {
    TN_ALL_TOGETHER,
    TN_BY_ROW,     /* Of a matrix. A vector is counted as a whole. */
    TN_BY_SPLITS,  /* They are the first operand. */
    TN_BY_INDICES, /* Likewise, and the third is the dense shape. */
} tn_grouping;

/* TN_BINCOUNT. The last two operands are the number of bins, and the weights or none. */
typedef struct tn_bincount_params {
    tn_grouping grouping;
    int values; /* Which operand. */
    bool is_binary;
} tn_bincount_params;

/* TN_RAGGED_TO_DENSE. The operands are a shape, values, a default, and the partitions. */
typedef struct tn_partition_params {
    int first, count; /* The partitions among the operands. */
    bool has_row_ids; /* Instead of splits. The operand before them then has the number of rows. */
} tn_partition_params;

/* TN_RAGGED_GATHER and TN_RAGGED_TO_SPARSE have their splits first, and then the values. */
typedef struct tn_nesting_params {
    int depth;
} tn_nesting_params;

/* TN_SPARSE_CROSS. The operands are all indices, all values, all shapes, and the dense columns. */
typedef struct tn_cross_params {
    int sparse_count;
    bool is_hashed;
    uint64_t buckets, key;
} tn_cross_params;

/* TN_SPARSE_MATMUL */
typedef struct tn_adjoint_params {
    bool of_sparse, of_dense;
} tn_adjoint_params;

#endif
