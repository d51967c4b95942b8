/* Protobuf's mapping to JSON, for schemas without maps and bools. */
#ifndef TN_PROTO_JSON_H
#define TN_PROTO_JSON_H

#include "proto/serialiser.h"

/* A field goes by its own name, or by that in camel case. */
tn_status tn_parse_json(tn_arena *arena, const tn_schema *schema, tn_bytes text,
                        tn_message **message);
tn_status tn_serialise_json(const tn_serialiser *serialiser, const char *path,
                            const tn_message *message);

#endif
