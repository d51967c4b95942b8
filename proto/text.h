/* Protobuf's text encoding. */
#ifndef TN_PROTO_TEXT_H
#define TN_PROTO_TEXT_H

#include "base/scanner.h"
#include "proto/serialiser.h"

tn_status tn_parse_message(tn_arena *arena, const tn_schema *schema, tn_bytes text,
                           tn_message **message);
/* Unknown fields have no names, and are left out. */
tn_status tn_serialise_text(const tn_serialiser *serialiser, const char *path,
                            const tn_message *message);

/* For the other text encodings too. A scalar is a number, a bool or an enum's value. */
tn_status tn_scan_scalar(tn_scanner *scanner, const tn_proto_field *field, void *item);
void tn_print_scalar(tn_text *text, const tn_proto_field *field, tn_item value);
tn_status tn_fail_unknown_field(tn_arena *arena, const tn_schema *schema, const char *name);

#endif
