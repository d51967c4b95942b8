#include "proto/message.h"

const void *tn_message_as(const tn_schema *schema, const void *origin)
{
    return origin && ((const tn_message *)origin)->descriptor == schema ? origin : NULL;
}

void *tn_message_like(tn_arena *arena, const tn_schema *schema, const void *origin)
{
    if (tn_message_as(schema, origin))
        return tn_memdup(arena, origin, 1, schema->sizeof_message);
    tn_message *message = tn_alloc(arena, 1, schema->sizeof_message); /* No field has a default. */
    message->descriptor = schema;
    return message;
}

const tn_proto_field *tn_field_named(const tn_message *message, const char *name)
{
    return protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name);
}

size_t tn_field_item_size(const tn_proto_field *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(int64_t);
    default:
        return sizeof(int32_t);
    }
}

static void *member_of(const tn_message *message, const tn_proto_field *field)
{
    return (char *)message + field->offset;
}

/* A repeated field's count, a oneof's case, or a flag. Lone strings and messages have none. */
static void *quantifier_of(const tn_message *message, const tn_proto_field *field)
{
    return field->quantifier_offset ? (char *)message + field->quantifier_offset : NULL;
}

static uint32_t mark_of_presence(const tn_proto_field *field)
{
    return field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF ? field->id : 1;
}

tn_items tn_field_items(const tn_message *message, const tn_proto_field *field)
{
    void *member = member_of(message, field), *quantifier = quantifier_of(message, field);
    size_t size = tn_field_item_size(field);
    if (!quantifier)
        return (tn_items){member, *(void **)member != NULL, size};
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return (tn_items){*(void **)member, *(size_t *)quantifier, size};
    return (tn_items){member, *(uint32_t *)quantifier == mark_of_presence(field), size};
}

const tn_proto_field *tn_rival_of(const tn_message *message, const tn_proto_field *field)
{
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return protobuf_c_message_descriptor_get_field(
            message->descriptor,
            *(const uint32_t *)((const char *)message + field->quantifier_offset));
    bool is_single = field->label != PROTOBUF_C_LABEL_REPEATED;
    return is_single && tn_field_items(message, field).count ? field : NULL;
}

void tn_field_set(tn_message *message, const tn_proto_field *field, const void *items, size_t count)
{
    void *member = member_of(message, field), *quantifier = quantifier_of(message, field);
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        *(const void **)member = items;
        *(size_t *)((char *)message + field->quantifier_offset) = count;
        return;
    }
    memcpy(member, items, tn_field_item_size(field));
    if (quantifier)
        *(uint32_t *)quantifier = mark_of_presence(field);
}

void *tn_items_grow(tn_arena *arena, void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0; /* The room is the next power of two. */
    if (!full)
        return items;
    void *larger = tn_alloc(arena, count ? 2 * count : 1, size);
    tn_copy(larger, items, count * size);
    return larger;
}

void *tn_field_add(tn_arena *arena, tn_message *message, const tn_proto_field *field)
{
    tn_items items = tn_field_items(message, field);
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        tn_field_set(message, field, &(ProtobufCBinaryData){0}, 1);
        return items.at;
    }
    char *grown = tn_items_grow(arena, items.at, items.count, items.size);
    tn_field_set(message, field, grown, items.count + 1);
    return grown + items.count * items.size;
}

static tn_items nested_messages(const tn_message *message, const tn_proto_field *field)
{
    bool has_any = field->type == PROTOBUF_C_TYPE_MESSAGE && *(void **)member_of(message, field);
    return has_any ? tn_field_items(message, field) : (tn_items){0};
}

tn_status tn_visit_messages(tn_message *message, tn_message_visitor visit, void *context)
{
    TN_TRY(visit(context, message));
    const tn_proto_field *field = message->descriptor->fields;
    for (const tn_proto_field *end = field + message->descriptor->n_fields; field < end; field++) {
        tn_items nested = nested_messages(message, field);
        for (size_t i = 0; i < nested.count; i++)
            TN_TRY(tn_visit_messages(((tn_message **)nested.at)[i], visit, context));
    }
    return TN_OK;
}

void *tn_message_copy(tn_arena *arena, const tn_message *message)
{
    tn_message *copy = tn_message_like(arena, message->descriptor, message);
    for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
        const tn_proto_field *field = &message->descriptor->fields[f];
        tn_items nested = nested_messages(message, field);
        if (nested.count == 0)
            continue;
        tn_message **copies = TN_ARRAY(arena, tn_message *, nested.count);
        for (size_t i = 0; i < nested.count; i++)
            copies[i] = tn_message_copy(arena, ((tn_message **)nested.at)[i]);
        tn_field_set(copy, field, copies, nested.count);
    }
    return copy;
}

/* The size of the well-formed UTF-8 character at `at`, which is not ASCII; else 0. */
static size_t character_size(const uint8_t *at, size_t left)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t size = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    if (size > left)
        return 0;
    uint32_t code = *at & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    return code < least[size] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0 : size;
}

bool tn_is_utf8(tn_bytes string)
{
    for (size_t i = 0, size; i < string.size; i += size) {
        size = string.data[i] < 0x80 ? 1 : character_size(string.data + i, string.size - i);
        if (size == 0)
            return false;
    }
    return true;
}

const char *tn_string_fault(const tn_schema *schema, tn_bytes string)
{
    size_t plain = 0;
    for (uint64_t word; plain + sizeof word <= string.size; plain += sizeof word) {
        memcpy(&word, string.data + plain, sizeof word);
        if ((word | (word - 0x0101010101010101U)) & 0x8080808080808080U) /* Not ASCII, or a NUL. */
            break;
    }
    while (plain < string.size && string.data[plain] > 0 && string.data[plain] < 0x80)
        plain++;
    if (plain == string.size)
        return NULL;
    if (memchr(string.data, 0, string.size))
        return "holds a NUL";
    bool takes_any_bytes = !tn_streq(schema->package_name, "tn_tf");
    return takes_any_bytes || tn_is_utf8(string) ? NULL : "is not UTF-8";
}

bool tn_field_is_text(const tn_proto_field *field)
{
    static const char *const binary[] = {"raw_data", "string_data", "s", "strings"};
    for (int i = 0; field->type == PROTOBUF_C_TYPE_BYTES && i < TN_COUNT(binary); i++)
        if (tn_streq(field->name, binary[i]))
            return false;
    return tn_field_is_string(field);
}

tn_bytes tn_item_bytes(const tn_proto_field *field, tn_item item)
{
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        return (tn_bytes){item.bytes.data, item.bytes.len};
    return (tn_bytes){(const uint8_t *)item.string, strlen(tn_or_empty(item.string))};
}

const char *tn_set_item_bytes(tn_arena *arena, const tn_schema *schema, const tn_proto_field *field,
                              void *item, tn_bytes bytes)
{
    char *copy = tn_strndup(arena, bytes.data, bytes.size);
    if (field->type == PROTOBUF_C_TYPE_BYTES) {
        *(ProtobufCBinaryData *)item = (ProtobufCBinaryData){bytes.size, (uint8_t *)copy};
        return NULL;
    }
    *(char **)item = copy;
    return tn_string_fault(schema, bytes);
}
