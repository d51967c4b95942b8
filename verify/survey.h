/* What a graph costs to run, and which attacks it can take. */
#ifndef TN_VERIFY_SURVEY_H
#define TN_VERIFY_SURVEY_H

#include "verify/sizes.h"

typedef enum tn_graph_trait {
    TN_HAS_FIXED_SIZES = 1 << 0, /* No element of an input decides a size. */
    TN_IS_POINTWISE = 1 << 1,    /* No runtime promises what products and pools make of NaN. */
    TN_HAS_WIDE_FLOATS = 1 << 2,
    /* The rest are of the inputs and of the comparison. */
    TN_HAS_SYMBOLS = 1 << 3,
    TN_HAS_DEFAULTS = 1 << 4,
    TN_HAS_FLAGS = 1 << 5,
    TN_READS_INPUTS = 1 << 6,
    TN_READS_SEVERAL = 1 << 7,
    TN_READS_FLOATS = 1 << 8,
    TN_READS_INTEGERS = 1 << 9,
    TN_KEEPS_NON_FINITE = 1 << 10,
    /* At a place where the graphs differ. Elsewhere a threshold further on could turn the rounding
     * of such inputs into more. */
    TN_IS_AIMED = 1 << 11,
} tn_graph_trait;

typedef struct tn_graph_survey {
    int64_t elements; /* Of all its tensors. */
    int traits;
} tn_graph_survey;

/* It stops once the elements are past `limit`. */
tn_graph_survey tn_survey(const tn_graph *graph, const tn_sizes *sizes, int64_t limit);

#endif
