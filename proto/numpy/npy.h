/* NumPy's encoding of one array. */
#ifndef TN_PROTO_NUMPY_NPY_H
#define TN_PROTO_NUMPY_NPY_H

#include "base/file.h"
#include "graph/tensor.h"

#define TN_NPY_MAGIC "\x93NUMPY"

/* The tensor may point into `bytes`. */
tn_status tn_decode_npy(tn_arena *arena, tn_bytes bytes, const tn_tensor **tensor);

typedef struct tn_npy {
    tn_bytes header, elements;
} tn_npy;

/* NumPy has no bfloat16, so that is widened to float32; strings become padded bytes. */
tn_status tn_encode_npy(tn_arena *arena, const tn_tensor *tensor, tn_npy *npy);

#endif
