/* protobuf-c copies every field, has no limit on nesting and does not say why it fails. So one walk
 * first checks the bytes, and cuts the weights out of a copy; only that remainder is unpacked. */
#include "proto/wire.h"

enum {
    LARGE_FIELD = 256,
    /* Protobuf reserves this number, so no file has it. A reference travels as such a field. */
    REFERENCE_FIELD = 19000,
};

typedef struct reference {
    const tn_proto_field *field;
    tn_bytes payload;
} reference;

typedef struct walker {
    tn_bytes file;
    tn_text remainder; /* The file without its weights, up to the last that was cut. */
    size_t removed;    /* By how much that is shorter. */
} walker;

/* Pads with empty groups, as the encoding allows. */
static void put_varint(char *bytes, size_t width, uint64_t value)
{
    for (size_t i = 0; i < width; i++, value >>= 7)
        bytes[i] = (char)((value & 0x7f) | (i + 1 < width ? 0x80 : 0));
}

static size_t put_shortest_varint(uint8_t *bytes, uint64_t value)
{
    size_t width = (size_t)tn_ceil_div(64 - __builtin_clzll(value | 1), 7);
    put_varint((char *)bytes, width, value);
    return width;
}

size_t tn_put_field_prefix(uint8_t *bytes, uint32_t number, size_t size)
{
    size_t tag = put_shortest_varint(bytes, number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    return tag + put_shortest_varint(bytes + tag, size);
}

/* Most fields are numbered from 1 without a gap. */
static const tn_proto_field *field_numbered(const tn_schema *schema, uint32_t number)
{
    return number <= schema->n_fields && schema->fields[number - 1].id == number
               ? &schema->fields[number - 1]
               : protobuf_c_message_descriptor_get_field(schema, number);
}

static ProtobufCWireType wire_type_of(const tn_proto_field *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE:
        return PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_FIXED32:
        return PROTOBUF_C_WIRE_TYPE_32BIT;
    case PROTOBUF_C_TYPE_DOUBLE:
    case PROTOBUF_C_TYPE_FIXED64:
        return PROTOBUF_C_WIRE_TYPE_64BIT;
    default:
        return PROTOBUF_C_WIRE_TYPE_VARINT;
    }
}

static const char *fault_of(const tn_schema *schema, const tn_proto_field *field,
                            const tn_wire_field *found)
{
    ProtobufCWireType type = wire_type_of(field);
    tn_bytes payload = found->payload;
    if (found->type == type)
        return field->type == PROTOBUF_C_TYPE_STRING ? tn_string_fault(schema, payload) : NULL;
    if (found->type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ||
        field->label != PROTOBUF_C_LABEL_REPEATED)
        return "has the wrong type";
    bool whole = type == PROTOBUF_C_WIRE_TYPE_VARINT
                     ? payload.size == 0 || payload.data[payload.size - 1] < 0x80
                     : payload.size % tn_field_item_size(field) == 0;
    return whole ? NULL : "ends within a number";
}

/* Whether its bytes in the file are a tensor's elements as they are in memory. */
static bool holds_weights(const tn_proto_field *field)
{
    static const char *const names[] = {"tensor_content", "float_val",  "double_val",
                                        "raw_data",       "float_data", "double_data"};
    for (int i = 0; i < TN_COUNT(names); i++)
        if (tn_streq(field->name, names[i]))
            return true;
    return false;
}

/* A field that comes in pieces is left for protobuf-c to join. */
static bool occurs_once(tn_bytes message, uint32_t number)
{
    int count = 0;
    for (tn_wire_field found; message.size && !tn_take_field(&message, &found);)
        count += found.number == number;
    return count == 1;
}

static size_t offset_of(const walker *w, const uint8_t *at)
{
    return (size_t)(at - w->file.data);
}

static void copy_up_to(walker *w, size_t end)
{
    size_t copied = w->remainder.size + w->removed;
    tn_text_bytes(&w->remainder, w->file.data + copied, end - copied);
}

static void swap_for_reference(walker *w, const tn_proto_field *field, const tn_wire_field *found)
{
    char prefix[] = {0, 0, 0, sizeof(reference)};
    put_varint(prefix, 3, REFERENCE_FIELD << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    copy_up_to(w, offset_of(w, found->start));
    tn_text_bytes(&w->remainder, prefix, sizeof prefix);
    tn_text_bytes(&w->remainder, &(reference){field, found->payload}, sizeof(reference));
    w->removed = offset_of(w, found->payload.data) + found->payload.size - w->remainder.size;
}

static tn_status walk(walker *w, const tn_schema *schema, tn_bytes message, int depth);

static tn_status walk_nested(walker *w, const tn_proto_field *field, const tn_wire_field *found,
                             int depth)
{
    if (depth > TN_MAX_NESTING)
        return tn_fail(TN_INVALID, "byte %zu: messages are nested deeper than the limit of %d",
                       offset_of(w, found->start), TN_MAX_NESTING);
    size_t before = w->removed;
    TN_TRY(walk(w, field->descriptor, found->payload, depth));
    if (w->removed != before)
        put_varint(w->remainder.data + offset_of(w, found->after_tag) - before,
                   (size_t)(found->payload.data - found->after_tag),
                   found->payload.size - (w->removed - before));
    return TN_OK;
}

static tn_status walk(walker *w, const tn_schema *schema, tn_bytes message, int depth)
{
    bool seen_weights = false;
    for (tn_bytes rest = message; rest.size;) {
        tn_wire_field found;
        const char *fault = tn_take_field(&rest, &found);
        if (fault || found.number == REFERENCE_FIELD)
            return tn_fail(TN_INVALID, "byte %zu: %s", offset_of(w, found.start),
                           fault ? fault : "a field has a reserved number");
        const tn_proto_field *field = field_numbered(schema, found.number);
        if (!field)
            continue;
        fault = fault_of(schema, field, &found);
        if (fault)
            return tn_fail(TN_INVALID, "byte %zu: the field '%s' of a %s %s",
                           offset_of(w, found.start), field->name, schema->short_name, fault);

        if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
            TN_TRY(walk_nested(w, field, &found, depth + 1));
        } else if (found.payload.size >= LARGE_FIELD && !seen_weights && holds_weights(field)) {
            seen_weights = true;
            if (occurs_once(message, found.number))
                swap_for_reference(w, field, &found);
        }
    }
    return TN_OK;
}

static tn_status resolve_reference(void *context, tn_message *message)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < message->n_unknown_fields; i++) {
        ProtobufCMessageUnknownField unknown = message->unknown_fields[i];
        if (unknown.tag != REFERENCE_FIELD) {
            message->unknown_fields[kept++] = unknown;
            continue;
        }
        reference to;
        memcpy(&to, unknown.data + unknown.len - sizeof to, sizeof to);
        if (to.field->type == PROTOBUF_C_TYPE_BYTES)
            tn_field_set(message, to.field,
                         &(ProtobufCBinaryData){to.payload.size, (uint8_t *)to.payload.data}, 1);
        else
            tn_field_set(message, to.field, to.payload.data,
                         to.payload.size / tn_field_item_size(to.field));
    }
    message->n_unknown_fields = kept;
    return TN_OK;
}

static void *allocate(void *arena, size_t size)
{
    return tn_alloc_unset(arena, size);
}

static void leave_to_arena(void *arena, void *memory)
{
}

static tn_status unpack(walker *w, tn_arena *arena, const tn_schema *schema, tn_message **message)
{
    TN_TRY(walk(w, schema, w->file, 0));
    tn_bytes bytes = w->file;
    if (w->removed) {
        copy_up_to(w, w->file.size);
        bytes = (tn_bytes){(const uint8_t *)w->remainder.data, w->remainder.size};
    }
    ProtobufCAllocator allocator = {allocate, leave_to_arena, arena};
    *message = protobuf_c_message_unpack(schema, &allocator, bytes.size, bytes.data);
    if (!*message)
        return tn_fail(TN_INVALID, "its protobuf encoding is damaged");
    return w->removed ? tn_visit_messages(*message, resolve_reference, NULL) : TN_OK;
}

tn_status tn_unpack(tn_arena *arena, const tn_schema *schema, tn_bytes bytes, tn_message **message)
{
    walker w = {bytes, {tn_arena_new(arena), .is_unshared = true}};
    tn_status status = unpack(&w, arena, schema, message);
    tn_arena_free(w.remainder.arena);
    return status;
}
