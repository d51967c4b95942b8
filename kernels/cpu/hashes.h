/* The hashes of strings that TensorFlow's buckets and crosses are defined by. */
#ifndef TN_KERNELS_CPU_HASHES_H
#define TN_KERNELS_CPU_HASHES_H

#include <tenon/tensor.h>

/* FarmHash's Fingerprint64. */
uint64_t tn_fingerprint(tn_string text);
/* One fingerprint for two in a row. */
uint64_t tn_join_fingerprints(uint64_t first, uint64_t second);

#endif
