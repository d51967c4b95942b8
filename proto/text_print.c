/* Lays messages out as TensorFlow does: a field to a line. */
#include "proto/text.h"

/* Text is handed on in pieces of about this size. */
enum { PIECE = 16 << 10 };

typedef struct printer {
    ProtobufCBuffer escaper; /* Takes the contents of a string. */
    const tn_serialiser *serialiser;
    ProtobufCBuffer *sink;
    tn_text text, quoted;
} printer;

typedef struct print_job {
    const tn_serialiser *serialiser;
    const tn_message *message;
} print_job;

static void flush_from(printer *p, size_t size)
{
    if (p->text.size < size)
        return;
    p->sink->append(p->sink, p->text.size, (const uint8_t *)p->text.data);
    p->text.size = 0;
}

static void append_escaped(ProtobufCBuffer *escaper, size_t size, const uint8_t *bytes)
{
    printer *p = (printer *)escaper;
    for (size_t done = 0; done < size; done += PIECE) {
        p->quoted.size = 0;
        tn_text_quoted(&p->quoted, bytes + done, size - done < PIECE ? size - done : PIECE);
        tn_text_bytes(&p->text, p->quoted.data + 1, p->quoted.size - 2);
        flush_from(p, PIECE);
    }
}

static void print_bytes(printer *p, ProtobufCBinaryData bytes)
{
    tn_text_add(&p->text, "\"");
    tn_emit_bytes(p->serialiser, bytes, &p->escaper);
    tn_text_add(&p->text, "\"");
}

static void print_enum(tn_text *text, const ProtobufCEnumDescriptor *values, int number)
{
    const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value(values, number);
    if (value)
        tn_text_add(text, value->name);
    else
        tn_text_printf(text, "%d", number);
}

void tn_print_scalar(tn_text *text, const tn_proto_field *field, tn_item value)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_ENUM:
        print_enum(text, field->descriptor, value.i32);
        break;
    case PROTOBUF_C_TYPE_BOOL:
        tn_text_add(text, value.i32 ? "true" : "false");
        break;
    case PROTOBUF_C_TYPE_FLOAT:
        tn_text_real(text, value.f32, true);
        break;
    case PROTOBUF_C_TYPE_DOUBLE:
        tn_text_real(text, value.f64, false);
        break;
    case PROTOBUF_C_TYPE_INT32:
        tn_text_printf(text, "%" PRId32, value.i32);
        break;
    case PROTOBUF_C_TYPE_INT64:
        tn_text_printf(text, "%" PRId64, value.i64);
        break;
    default:
        tn_text_printf(text, "%" PRIu64, tn_field_item_size(field) == 8 ? value.u64 : value.u32);
    }
}

static void print_value(printer *p, const tn_proto_field *field, tn_item value)
{
    if (field->type == PROTOBUF_C_TYPE_STRING)
        tn_text_quoted(&p->text, value.string, strlen(value.string));
    else if (field->type == PROTOBUF_C_TYPE_BYTES)
        print_bytes(p, value.bytes);
    else
        tn_print_scalar(&p->text, field, value);
}

static void start_line(printer *p, int depth, const char *start)
{
    flush_from(p, PIECE);
    for (int i = 0; i < depth; i++)
        tn_text_add(&p->text, "  ");
    tn_text_add(&p->text, start);
}

static void print_message(printer *p, const tn_message *message, int depth)
{
    for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
        const tn_proto_field *field = &message->descriptor->fields[f];
        tn_items items = tn_field_items(message, field);
        for (size_t i = 0; i < items.count; i++) {
            tn_item value = tn_item_at(items, i);
            start_line(p, depth, field->name);
            if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
                tn_text_add(&p->text, " {\n");
                print_message(p, value.message, depth + 1);
                start_line(p, depth, "}");
            } else {
                tn_text_add(&p->text, ": ");
                print_value(p, field, value);
            }
            tn_text_add(&p->text, "\n");
        }
    }
}

static void print(const void *subject, ProtobufCBuffer *sink)
{
    const print_job *job = subject;
    printer p = {{append_escaped},
                 job->serialiser,
                 sink,
                 {job->serialiser->arena},
                 {job->serialiser->arena}};
    print_message(&p, job->message, 0);
    flush_from(&p, 1);
}

tn_status tn_serialise_text(const tn_serialiser *serialiser, const char *path,
                            const tn_message *message)
{
    TN_TRY(tn_check_message_size(serialiser, message));
    return tn_serialise(serialiser, path, print, &(print_job){serialiser, message}, 0);
}
