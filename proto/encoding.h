/* The ways in which a message can be spelled in a file. */
#ifndef TN_PROTO_ENCODING_H
#define TN_PROTO_ENCODING_H

#include "proto/serialiser.h"

typedef enum tn_encoding {
    TN_WIRE,
    TN_PROTOBUF_TEXT,
    TN_JSON,
    TN_ONNX_TEXT, /* ONNX's own syntax, which only its models have. */
} tn_encoding;

/* The message may point into `contents`. */
tn_status tn_decode_message(tn_arena *arena, const tn_schema *schema, tn_encoding encoding,
                            tn_bytes contents, tn_message **message);
tn_status tn_encode_message(const tn_serialiser *serialiser, const char *path, tn_encoding encoding,
                            const tn_message *message);
/* Fails on what no text can spell: a field without a name, and a string that is not UTF-8. */
tn_status tn_check_spellable(const tn_message *message);

#endif
