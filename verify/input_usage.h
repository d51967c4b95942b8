/* Follows an input through the graph, to see whether it is an index, a length, a mask or a flag. */
#ifndef TN_VERIFY_INPUT_USAGE_H
#define TN_VERIFY_INPUT_USAGE_H

#include "verify/sizes.h"

/* What the graph does with an input, as far as that bears on what to generate for it. */
typedef struct tn_input_usage {
    bool is_read;     /* Beyond its shape. */
    int64_t bound;    /* The length of the shortest axis that it indexes, or INT64_MAX. */
    bool is_index;    /* As it is, and not only through arithmetic. */
    int64_t longest;  /* If it holds the lengths of sequences, that of their axis; else 0. */
    bool is_unpadded; /* All the sequences must be that long. */
    bool is_mask;     /* By its name, or because its running sum is an index. */
    bool is_flag;     /* One element that decides a branch, */
    double sides[2];  /* and a value for each side. */
} tn_input_usage;

tn_input_usage tn_usage_of(const tn_sizes *sizes, const tn_value *input);
/* The lengths of the axes that the operand indexes: element i goes with lengths[i % count]. Returns
 * that count, which is at most TN_MAX_RANK, and 0 if the operand is no index. */
int tn_indexed_lengths(const tn_node *user, int operand, tn_dim *lengths);

#endif
