/* Sequences, maps and optionals in files: as ONNX's messages, and as several named arrays. */
#ifndef TN_PROTO_COLLECTIONS_H
#define TN_PROTO_COLLECTIONS_H

#include "graph/handle.h"
#include "proto/proto.h"

/* A SequenceProto, a MapProto or an OptionalProto. The bytes do not tell which. */
tn_status tn_decode_collection(tn_arena *arena, tn_bytes contents, tn_structure structure,
                               const tn_tensor **collection);

/* Appends the arrays that stand for the data, named as docs/formats.md has it. */
void tn_spread_data(tn_arena *arena, tn_named_tensor data, tn_named_arrays *arrays);
/* The other way. `structure` is that of what an optional would hold. */
tn_status tn_gather_data(tn_arena *arena, tn_named_arrays parts, tn_structure structure,
                         const tn_tensor **data);

#endif
