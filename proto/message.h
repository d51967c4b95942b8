/* Protobuf messages in an arena, handled through their descriptors. */
#ifndef TN_PROTO_MESSAGE_H
#define TN_PROTO_MESSAGE_H

#include <protobuf-c/protobuf-c.h>

#include "base/file.h"
#include "base/text.h"

/* Protobuf's own limit. It is what bounds the recursion over messages and over nested graphs. */
#define TN_MAX_NESTING 100

typedef ProtobufCMessage tn_message;
typedef ProtobufCMessageDescriptor tn_schema;
typedef ProtobufCFieldDescriptor tn_proto_field;

/* `origin` if it is a message of that schema, else NULL. */
const void *tn_message_as(const tn_schema *schema, const void *origin);
/* A shallow copy of `origin` if it is a message of that schema, else an empty one. */
void *tn_message_like(tn_arena *arena, const tn_schema *schema, const void *origin);
/* Copies the nested messages too, but no strings, bytes or numbers. */
void *tn_message_copy(tn_arena *arena, const tn_message *message);

#define TN_MESSAGE(arena, name, origin) tn_message_like(arena, &name##__descriptor, origin)
#define TN_ORIGIN(name, origin) tn_message_as(&name##__descriptor, origin)
/* Sets an optional number, or bytes. */
#define TN_SET(message, field, ...) ((message)->has_##field = 1, (message)->field = (__VA_ARGS__))

typedef tn_status (*tn_message_visitor)(void *context, tn_message *message);

/* Visits the message, then all within it. */
tn_status tn_visit_messages(tn_message *message, tn_message_visitor visit, void *context);

/* The values that a field has, be it repeated or not. */
typedef struct tn_items {
    void *at;
    size_t count, size;
} tn_items;

typedef union tn_item {
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
    const char *string;
    ProtobufCBinaryData bytes;
    const tn_message *message;
} tn_item;

static inline tn_item tn_item_at(tn_items items, size_t index)
{
    tn_item item; /* Weights may be unaligned. */
    memcpy(&item, (const char *)items.at + index * items.size, items.size);
    return item;
}

static inline bool tn_field_is_string(const tn_proto_field *field)
{
    return field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES;
}

/* Whether ONNX's own schema makes it a string, though ours may say bytes. */
bool tn_field_is_text(const tn_proto_field *field);
/* These two are for a field of strings or bytes. The second copies, and returns as tn_string_fault
 * does. */
tn_bytes tn_item_bytes(const tn_proto_field *field, tn_item item);
const char *tn_set_item_bytes(tn_arena *arena, const tn_schema *schema, const tn_proto_field *field,
                              void *item, tn_bytes bytes);

/* The field that already fills the place of this one, if any. */
const tn_proto_field *tn_rival_of(const tn_message *message, const tn_proto_field *field);
const tn_proto_field *tn_field_named(const tn_message *message, const char *name);
size_t tn_field_item_size(const tn_proto_field *field);
tn_items tn_field_items(const tn_message *message, const tn_proto_field *field);
/* A repeated field borrows the items; any other copies the first. */
void tn_field_set(tn_message *message, const tn_proto_field *field, const void *items,
                  size_t count);
/* Adds a zeroed item. A repeated field must have got all its items this way. */
void *tn_field_add(tn_arena *arena, tn_message *message, const tn_proto_field *field);

/* Appends to a repeated field, on the same terms. */
#define TN_APPEND(arena, message, field, ...)                                           \
    do {                                                                                \
        (message)->field = tn_items_grow(arena, (message)->field, (message)->n_##field, \
                                         sizeof *(message)->field);                     \
        (message)->field[(message)->n_##field] = (__VA_ARGS__);                         \
        (message)->n_##field++;                                                         \
    } while (0)

void *tn_items_grow(tn_arena *arena, void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* A string field that is absent is NULL. */
static inline const char *tn_or_empty(const char *string)
{
    return string ? string : "";
}

/* The reverse, for a field that now is `old`: an empty string stays absent. */
static inline char *tn_string_field(const char *old, const char *string)
{
    return old || *string ? (char *)string : NULL;
}

bool tn_is_utf8(tn_bytes string);
/* Why a string field cannot hold these bytes, or NULL if it can. */
const char *tn_string_fault(const tn_schema *schema, tn_bytes string);

#endif
