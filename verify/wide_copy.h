/* A copy of a graph that computes in a wider float dtype. */
#ifndef TN_VERIFY_WIDE_COPY_H
#define TN_VERIFY_WIDE_COPY_H

#include "infer/infer.h"

#define TN_HALVES (TN_ONLY(TN_FLOAT16) | TN_ONLY(TN_BFLOAT16))

typedef struct tn_widening {
    tn_arena *arena;
    tn_dtype_set narrow;
    tn_dtype wide;
    int64_t most_elements; /* Of all the tensors that it converts. */

    tn_map tensors; /* Two graphs have most of their weights in common. */
    int64_t elements;
} tn_widening;

/* The tensor itself if it is not narrow, or past the limit. */
const tn_tensor *tn_wide_tensor(tn_widening *w, const tn_tensor *tensor);
/* The copy has the graph's nodes in their order, and is inferred. TN_UNSUPPORTED past the limit. */
tn_status tn_wide_copy(tn_widening *w, const tn_graph *graph, tn_evaluator evaluator,
                       tn_inference **inference);

#endif
