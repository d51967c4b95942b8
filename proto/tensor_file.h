/* A file that holds one TensorProto, be it ONNX's or TensorFlow's. */
#ifndef TN_PROTO_TENSOR_FILE_H
#define TN_PROTO_TENSOR_FILE_H

#include "graph/tensor.h"

bool tn_is_tensor_proto(tn_bytes contents);
/* The tensor may point into `contents`. Its name is "" if it has none. */
tn_status tn_decode_tensor_proto(tn_arena *arena, tn_bytes contents, tn_named_tensor *array);

#endif
