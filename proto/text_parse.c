#include "proto/text.h"

#define PUNCTUATION "{<[}>]:,;"

typedef struct parser {
    tn_scanner scanner; /* Its arena is a scratch one. */
    tn_arena *arena;
    tn_text string;
    int depth;
} parser;

static tn_status parse_fields(parser *p, tn_message *message, const char *closing);

static bool starts_string(tn_scanner *s)
{
    return tn_scan_peek(s) == '"' || tn_scan_peek(s) == '\'';
}

/* Adjacent strings are one. */
static tn_status parse_string(parser *p, const tn_schema *schema, const tn_proto_field *field,
                              void *item)
{
    tn_scanner *s = &p->scanner;
    const char *start = s->next;
    p->string.size = 0;
    do
        TN_TRY(tn_scan_string(s, &p->string));
    while (starts_string(s));

    const char *fault = tn_set_item_bytes(p->arena, schema, field, item,
                                          (tn_bytes){(uint8_t *)p->string.data, p->string.size});
    if (!fault)
        return TN_OK;
    s->next = start;
    return tn_scan_fail(s, "the field '%s' %s", field->name, fault);
}

static tn_status parse_within(tn_scanner *s, int64_t low, int64_t high, uint32_t *item)
{
    const char *start = s->next;
    int64_t value;
    TN_TRY(tn_scan_integer(s, &value));
    *item = (uint32_t)value;
    if (value >= low && value <= high)
        return TN_OK;
    s->next = start;
    return tn_scan_fail(s, "the integer is out of range");
}

static tn_status parse_bool(tn_scanner *s, protobuf_c_boolean *item)
{
    static const char *const spellings[] = {"false", "true", "False", "True", "f", "t", "0", "1"};
    for (int i = 0; i < TN_COUNT(spellings); i++) {
        *item = i % 2;
        if (tn_scan_accept(s, spellings[i]))
            return TN_OK;
    }
    return tn_scan_fail(s, "expected true or false");
}

/* Puts the last error at `start`, where a mistyped name stands. */
static tn_status fail_at(tn_scanner *s, const char *start)
{
    s->next = start;
    return tn_scan_fail(s, "%s", tn_strdup(s->arena, tn_error()));
}

static tn_status parse_enum(tn_scanner *s, const ProtobufCEnumDescriptor *values, uint32_t *item)
{
    char first = tn_scan_peek(s);
    if (first == '-' || (first >= '0' && first <= '9'))
        return parse_within(s, INT32_MIN, INT32_MAX, item);

    const char *start = s->next;
    tn_suggestions suggestions = {0};
    TN_TRY(tn_scan_word(s, &suggestions.typed));
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value_by_name(values, suggestions.typed);
    if (value) {
        *item = (uint32_t)value->value;
        return TN_OK;
    }
    for (unsigned i = 0; i < values->n_values; i++)
        tn_suggest(&suggestions, values->values[i].name);
    tn_complain_unknown(values->short_name, &suggestions);
    return fail_at(s, start);
}

static tn_status parse_nested(parser *p, const tn_schema *schema, tn_message **item)
{
    tn_scanner *s = &p->scanner;
    if (p->depth == TN_MAX_NESTING)
        return tn_scan_fail(s, "messages are nested deeper than the limit of %d", TN_MAX_NESTING);
    bool angled = tn_scan_accept(s, "<");
    TN_TRY(angled ? TN_OK : tn_scan_expect(s, "{"));
    *item = tn_message_like(p->arena, schema, NULL);
    p->depth++;
    TN_TRY(parse_fields(p, *item, angled ? ">" : "}"));
    p->depth--;
    return TN_OK;
}

tn_status tn_scan_scalar(tn_scanner *s, const tn_proto_field *field, void *item)
{
    double real;
    switch (field->type) {
    case PROTOBUF_C_TYPE_ENUM:
        return parse_enum(s, field->descriptor, item);
    case PROTOBUF_C_TYPE_BOOL:
        return parse_bool(s, item);
    case PROTOBUF_C_TYPE_FLOAT:
        TN_TRY(tn_scan_real(s, &real));
        *(float *)item = (float)real;
        return TN_OK;
    case PROTOBUF_C_TYPE_DOUBLE:
        return tn_scan_real(s, item);
    case PROTOBUF_C_TYPE_INT32:
        return parse_within(s, INT32_MIN, INT32_MAX, item);
    case PROTOBUF_C_TYPE_INT64:
        return tn_scan_integer(s, item);
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return tn_scan_unsigned(s, item);
    default:
        return parse_within(s, 0, UINT32_MAX, item);
    }
}

static tn_status parse_item(parser *p, tn_message *message, const tn_proto_field *field)
{
    void *item = tn_field_add(p->arena, message, field);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return parse_nested(p, field->descriptor, item);
    return tn_field_is_string(field) ? parse_string(p, message->descriptor, field, item)
                                     : tn_scan_scalar(&p->scanner, field, item);
}

static tn_status parse_value(parser *p, tn_message *message, const tn_proto_field *field)
{
    tn_scanner *s = &p->scanner;
    if (!tn_scan_accept(s, ":") && field->type != PROTOBUF_C_TYPE_MESSAGE)
        return tn_scan_expect(s, ":");
    if (field->label != PROTOBUF_C_LABEL_REPEATED || !tn_scan_accept(s, "["))
        return parse_item(p, message, field);
    while (!tn_scan_accept(s, "]")) {
        TN_TRY(parse_item(p, message, field));
        if (!tn_scan_accept(s, ","))
            return tn_scan_expect(s, "]");
    }
    return TN_OK;
}

/* See schema/saved_model.proto. */
static bool is_partial(const tn_schema *schema)
{
    return strncmp(schema->short_name, "Saved", strlen("Saved")) == 0;
}

static tn_status skip_value(parser *p)
{
    tn_scanner *s = &p->scanner;
    tn_scan_accept(s, ":");
    int64_t depth = 0;
    for (bool more = true; more;) {
        char first = tn_scan_peek(s);
        if (!first)
            return tn_scan_fail(s, "expected a value");
        p->string.size = 0;
        if (starts_string(s)) {
            TN_TRY(tn_scan_string(s, &p->string));
        } else if (strchr(PUNCTUATION, first)) {
            depth += !!strchr("{<[", *s->next++) - !!strchr("}>]", first);
        } else {
            while (s->next < s->end && !strchr(PUNCTUATION " \t\r\n\"'#", *s->next))
                s->next++;
        }
        more = depth > 0 || starts_string(s);
    }
    return TN_OK;
}

/* The contents of an Any go by the last word of their [type.googleapis.com/package.Type]. */
static tn_status scan_field_name(tn_scanner *s, const tn_schema *schema, const char **name)
{
    if (!is_partial(schema) || !tn_scan_accept(s, "["))
        return tn_scan_word(s, name);
    const char *word = s->next;
    for (; s->next < s->end && *s->next != ']'; s->next++)
        word = *s->next == '.' ? s->next + 1 : word;
    *name = tn_strndup(s->arena, word, (size_t)(s->next - word));
    return tn_scan_expect(s, "]");
}

tn_status tn_fail_unknown_field(tn_arena *arena, const tn_schema *schema, const char *name)
{
    tn_suggestions suggestions = {name};
    for (unsigned i = 0; i < schema->n_fields; i++)
        tn_suggest(&suggestions, schema->fields[i].name);
    tn_complain_unknown(tn_format(arena, "field of a %s", schema->short_name), &suggestions);
    return TN_INVALID;
}

static tn_status parse_field(parser *p, tn_message *message)
{
    tn_scanner *s = &p->scanner;
    const tn_schema *schema = message->descriptor;
    const char *start = s->next, *name;
    TN_TRY(scan_field_name(s, schema, &name));
    const tn_proto_field *field = tn_field_named(message, name);
    if (!field && is_partial(schema))
        return skip_value(p);
    if (!field) {
        (void)tn_fail_unknown_field(s->arena, schema, name);
        return fail_at(s, start);
    }
    const tn_proto_field *rival = tn_rival_of(message, field);
    if (!rival)
        return parse_value(p, message, field);
    s->next = start;
    return tn_scan_fail(s, "the %s already has the field '%s'", schema->short_name, rival->name);
}

/* Up to `closing`, or to the end if that is NULL. */
static tn_status parse_fields(parser *p, tn_message *message, const char *closing)
{
    tn_scanner *s = &p->scanner;
    while (!tn_scan_done(s)) {
        if (closing && tn_scan_accept(s, closing))
            return TN_OK;
        TN_TRY(parse_field(p, message));
        if (!tn_scan_accept(s, ","))
            tn_scan_accept(s, ";");
    }
    return closing ? tn_scan_expect(s, closing) : TN_OK;
}

tn_status tn_parse_message(tn_arena *arena, const tn_schema *schema, tn_bytes text,
                           tn_message **message)
{
    tn_arena *scratch = tn_arena_new(arena);
    parser p = {tn_scanner_over(scratch, (const char *)text.data, text.size), arena, {scratch}};
    *message = tn_message_like(arena, schema, NULL);
    tn_status status = parse_fields(&p, *message, NULL);
    tn_arena_free(scratch);
    return status;
}
