/* Protobuf's text encoding. */
#ifndef TN_PROTO_TEXT_H
#define TN_PROTO_TEXT_H

#include "proto/serialiser.h"

tn_status tn_parse_message(tn_arena *arena, const tn_schema *schema, tn_bytes text,
                           tn_message **message);
/* Unknown fields have no names, and are left out. */
tn_status tn_serialise_text(const tn_serialiser *serialiser, const char *path,
                            const tn_message *message);

#endif
