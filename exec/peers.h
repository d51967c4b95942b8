/* The magnitude that an element's error is measured against, in a tensor that mixes scales: scores
 * beside boxes, or logits beside masked ones. */
#ifndef TN_EXEC_PEERS_H
#define TN_EXEC_PEERS_H

#include "graph/tensor.h"

enum { TN_OCTAVES = 160 };

/* Of a float or complex tensor. Start it with `tensor` alone. */
typedef struct tn_peers {
    const tn_tensor *tensor;
    bool is_counted;
    double by_octave[TN_OCTAVES]; /* The scale of the cluster that each belongs to. */
} tn_peers;

/* The mean magnitude of a sample, unless a few huge elements make that misleading. */
double tn_typical_magnitude(const tn_tensor *tensor);

/* The least of `enough`, the scale of the element's cluster of magnitudes, and the mean magnitude
 * of each line that runs through it along an axis. */
double tn_scale_of_peers(tn_peers *peers, int64_t index, double enough);

#endif
