/* Parameters of the kinds that pick or place elements by indices, masks or diagonals. */
#ifndef TN_GRAPH_PARAMS_INDEXING_H
#define TN_GRAPH_PARAMS_INDEXING_H

#include "graph/call.h"

/* TN_GATHER_ND, TN_SCATTER_ND and TN_SCATTER_ELEMENTS. */
typedef struct tn_index_params {
    int indices;     /* Which operand; a scatter's updates are the next. */
    bool wraps;      /* A negative index counts from the end. */
    bool skips_bad;  /* An index out of range gathers zeros or scatters nothing. */
    tn_kind combine; /* A TN_BINARY kind, of the old element and its update; TN_OPAQUE replaces. */
    bool from_zeros; /* The first operand is not the data, which are zeros of these sizes. */
    tn_list sizes;
    int64_t batch_dims; /* TN_GATHER_ND. */
    tn_dim axis;        /* TN_SCATTER_ELEMENTS. */
} tn_index_params;

typedef struct tn_cache_update_params {
    tn_dim axis;
    bool circular;
} tn_cache_update_params;

typedef struct tn_one_hot_params {
    tn_dim axis;
    bool wraps;
    bool paired; /* Operand 2 is [off, on]; otherwise it is on, and operand 3 is off. */
} tn_one_hot_params;

/* TN_BAND_PART keeps these diagonals. The main one is 0, and those above it are positive. */
typedef struct tn_band_params {
    tn_dim lowest, highest;
} tn_band_params;

typedef struct tn_eye_params {
    int64_t diagonal;
    tn_dtype dtype; /* TN_UNTYPED for the operand's. */
} tn_eye_params;

/* TN_DIAGONAL and TN_DIAGONAL_PART. The diagonals of a band are rows, the highest first. */
typedef struct tn_diagonal_params {
    tn_band_params band;
    bool overwrites; /* The first operand has the matrices, and the second their new diagonals. */
    bool whole;      /* The diagonal runs through a tensor whose shape is its own, twice over. */
    int padding;     /* The operand that fills what no diagonal covers, in place of zero. */
    bool upper_right, lower_right; /* Where the shorter diagonals lie in their rows. */
    tn_dim rows, columns;          /* Resolved; -1 asks for the least that fits. */
    tn_dim length;                 /* Resolved: of the longest diagonal. */
} tn_diagonal_params;

typedef struct tn_non_zero_params {
    bool by_axis; /* The result has a row for each axis, not for each element. */
} tn_non_zero_params;

/* TN_COMPRESS and TN_UNIQUE. */
typedef struct tn_selection_params {
    bool flattens;
    tn_dim axis;
    bool sorted;                 /* Unique: otherwise in the order of first appearance. */
    int firsts, inverse, counts; /* Unique: which results these are. */
} tn_selection_params;

#endif
