/* A few elements of each tensor of a run, by which it is recognised under another name. */
#ifndef TN_VERIFY_SKETCH_H
#define TN_VERIFY_SKETCH_H

#include "graph/graph.h"

enum { TN_SKETCHED = 24 };

typedef struct tn_sketch {
    uint64_t type; /* A hash of dtype and shape; 0 if the tensor was not seen. */
    float elements[TN_SKETCHED];
} tn_sketch;

/* A tn_tensor_hook for an array of sketches, by value id. */
tn_status tn_take_sketch(void *sketches, const tn_value *value, const tn_tensor *tensor);
/* |a - b| / max(|a|, |b|) in the 1-norm; infinite for different types. */
double tn_sketch_distance(const tn_sketch *a, const tn_sketch *b);
/* One repeated value tells nothing about where it came from. */
bool tn_is_flat(const tn_sketch *sketch);

#endif
