/* The magnitude that an element's error is measured against, in a tensor that mixes scales: scores
 * beside boxes, or logits beside masked ones. */
#ifndef TN_VERIFY_LOCAL_SCALE_H
#define TN_VERIFY_LOCAL_SCALE_H

#include "graph/tensor.h"

enum { TN_OCTAVES = 160 };

/* Of a float or complex tensor. Start it with the first two fields. */
typedef struct tn_local_scales {
    const tn_tensor *tensor;
    double typical; /* Its tn_typical_magnitude. */
    bool is_counted;
    double by_octave[TN_OCTAVES]; /* The scale of the cluster that each belongs to. */
} tn_local_scales;

/* The mean magnitude of a sample, unless a few huge elements make that misleading. */
double tn_typical_magnitude(const tn_tensor *tensor);

/* The least of `enough`, the scale of the element's cluster of magnitudes, and the mean magnitude
 * of each line that runs through it along an axis, unless that is small by chance. */
double tn_local_scale(tn_local_scales *scales, int64_t index, double enough);

#endif
