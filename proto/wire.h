/* Protobuf's binary encoding, read without touching the weights. */
#ifndef TN_PROTO_WIRE_H
#define TN_PROTO_WIRE_H

#include "proto/message.h"

/* These consume the front of `rest`, and fail if it is too short. */
bool tn_take_varint(tn_bytes *rest, uint64_t *value);
bool tn_take_bytes(tn_bytes *rest, uint64_t size, tn_bytes *taken);

typedef struct tn_wire_field {
    uint32_t number;
    ProtobufCWireType type;
    const uint8_t *start, *after_tag;
    tn_bytes payload; /* Without a length prefix. */
} tn_wire_field;

/* NULL, or what is wrong with the field. Its number is set even if its payload is cut off. */
const char *tn_take_field(tn_bytes *rest, tn_wire_field *field);

void tn_add_varint(tn_text *bytes, uint64_t value);
/* Writes the tag and the length of a field of `size` bytes, and returns how long those are. */
size_t tn_put_field_prefix(uint8_t *bytes, uint32_t number, size_t size);

/* Large weights point into `bytes`, unaligned; everything else is in the arena. */
tn_status tn_unpack(tn_arena *arena, const tn_schema *schema, tn_bytes bytes, tn_message **message);

#endif
