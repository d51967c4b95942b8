/* From a query's scores to the weights of the values. */
#ifndef TN_KERNELS_CPU_ATTENTION_SCORES_H
#define TN_KERNELS_CPU_ATTENTION_SCORES_H

#include "kernels/cpu/attention.h"

typedef struct tn_query {
    int64_t entry, head, step;
} tn_query;

/* Queries are counted by heads. */
static inline tn_query tn_query_at(const tn_heads *q, int64_t row)
{
    return (tn_query){row / q->length / q->heads, row / q->length % q->heads, row % q->length};
}

static inline tn_query tn_next_query(const tn_heads *q, tn_query at)
{
    return at.step + 1 < q->length  ? (tn_query){at.entry, at.head, at.step + 1}
           : at.head + 1 < q->heads ? (tn_query){at.entry, at.head + 1}
                                    : (tn_query){at.entry + 1};
}

typedef struct tn_scoring {
    const tn_attention_params *params;
    const tn_attention *attention;
    double scale;
    tn_head_array addends[2]; /* Those that there are come first. */
    int64_t covered_keys;     /* By the addends. */
    double *shown;            /* Or NULL. */
    int64_t shown_keys;
    tn_rooms scratch; /* Rows of biases, or else a row of biases and two in float64. */
} tn_scoring;

tn_scoring tn_start_scoring(tn_job *job, const tn_attention *a);
/* For so many queries from q on, whose rows are `stride` apart. In float64 the weights may be the
 * scores. In float32 they start TN_SOFTMAX_ROWS or more before, since a row that gives NaN is read
 * again. */
void tn_weigh_keys(const tn_scoring *s, int thread, tn_query q, int64_t rows, int64_t stride,
                   void *weights, const void *scores);

#endif
