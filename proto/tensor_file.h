/* A file that holds one TensorProto, be it ONNX's or TensorFlow's. */
#ifndef TN_PROTO_TENSOR_FILE_H
#define TN_PROTO_TENSOR_FILE_H

#include "graph/tensor.h"

bool tn_is_tensor_proto(tn_bytes contents);
/* The tensor may point into `contents`. Its name is "" if it has none. */
tn_status tn_decode_tensor_proto(tn_arena *arena, tn_bytes contents, tn_named_tensor *array);

/* As ONNX's: one tensor in a file, or in a folder, whose name ends with a slash, output_0.pb and
 * so on. It replaces no other kind of file. */
tn_status tn_write_tensor_protos(tn_arena *arena, const char *path, const tn_named_tensor *arrays,
                                 int count);

#endif
