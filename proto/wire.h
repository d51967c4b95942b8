/* Protobuf's binary encoding, read without touching the weights. */
#ifndef TN_PROTO_WIRE_H
#define TN_PROTO_WIRE_H

#include "base/wire.h"
#include "proto/message.h"

/* Writes the tag and the length of a field of `size` bytes, and returns how long those are. */
size_t tn_put_field_prefix(uint8_t *bytes, uint32_t number, size_t size);

/* Large weights point into `bytes`, unaligned; everything else is in the arena. */
tn_status tn_unpack(tn_arena *arena, const tn_schema *schema, tn_bytes bytes, tn_message **message);

#endif
