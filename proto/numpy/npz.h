/* NumPy's archive of several arrays by name: a zip of .npy files. */
#ifndef TN_PROTO_NUMPY_NPZ_H
#define TN_PROTO_NUMPY_NPZ_H

#include "base/file.h"
#include "proto/proto.h"

tn_status tn_decode_npz(tn_arena *arena, tn_bytes contents, tn_named_arrays *arrays);
tn_status tn_write_npz(tn_arena *arena, const char *path, tn_named_arrays arrays);

#endif
