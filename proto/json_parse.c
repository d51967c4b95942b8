#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <resolv.h>

#include "proto/json.h"
#include "proto/text.h"

typedef struct parser {
    tn_arena *arena;
    tn_text scratch;
    int depth;
} parser;

static tn_status parse_object(parser *p, const tn_schema *schema, json_t *json, tn_message **made);

/* Either alphabet, with or without padding. */
static tn_status parse_base64(parser *p, tn_bytes text, ProtobufCBinaryData *item)
{
    p->scratch.size = 0;
    tn_text_bytes(&p->scratch, text.data, text.size);
    size_t digits = 0;
    for (char *c = p->scratch.data; c < p->scratch.data + text.size; c++) {
        *c = (char)(*c == '-' ? '+' : *c == '_' ? '/' : *c ? *c : '?');
        digits += !isspace((unsigned char)*c);
    }
    tn_text_bytes(&p->scratch, "===", -digits % 4);
    size_t room = p->scratch.size / 4 * 3 + 1;
    item->data = tn_alloc_data(p->arena, room);
    int size = b64_pton(tn_text_string(&p->scratch), item->data, room);
    item->len = (size_t)size;
    return size >= 0 ? TN_OK : tn_fail(TN_INVALID, "it is not in base64");
}

static tn_status parse_string(parser *p, const tn_schema *schema, const tn_proto_field *field,
                              const json_t *json, void *item)
{
    if (!json_is_string(json))
        return tn_fail(TN_INVALID, "it is not a string");
    tn_bytes text = {(const uint8_t *)json_string_value(json), json_string_length(json)};
    if (!tn_field_is_text(field))
        return parse_base64(p, text, item);
    const char *fault = tn_set_item_bytes(p->arena, schema, field, item, text);
    return fault ? tn_fail(TN_INVALID, "it %s", fault) : TN_OK;
}

/* Any number may be in quotes, and an integer may be written as 1e3. */
static tn_status parse_number(parser *p, const tn_proto_field *field, const json_t *json,
                              void *item)
{
    double real = json_number_value(json);
    bool is_float = field->type == PROTOBUF_C_TYPE_FLOAT;
    if (json_is_number(json) && (is_float || field->type == PROTOBUF_C_TYPE_DOUBLE)) {
        tn_convert(is_float ? TN_FLOAT32 : TN_FLOAT64, item, TN_FLOAT64, &real, 1);
        return is_float && isinf(*(float *)item) ? tn_fail(TN_INVALID, "it is out of range")
                                                 : TN_OK;
    }
    p->scratch.size = 0;
    if (json_is_integer(json))
        tn_text_printf(&p->scratch, "%" JSON_INTEGER_FORMAT, json_integer_value(json));
    else if (json_is_real(json) && real == trunc(real))
        tn_text_printf(&p->scratch, "%.0f", real);
    else if (json_is_string(json))
        tn_text_add(&p->scratch, json_string_value(json));
    tn_scanner s = tn_scanner_of(p->scratch.arena, tn_text_string(&p->scratch));
    if (tn_scan_scalar(&s, field, item) == TN_OK && tn_scan_done(&s))
        return TN_OK;
    const char *wanted = field->type == PROTOBUF_C_TYPE_ENUM ? "a name or number" : "a number";
    if (p->scratch.size > 0)
        return tn_fail(TN_INVALID, "'%.40s' is not %s that the field can hold", s.start, wanted);
    return tn_fail(TN_INVALID, "it is not %s that the field can hold", wanted);
}

static tn_status parse_item(parser *p, tn_message *message, const tn_proto_field *field,
                            json_t *json)
{
    void *item = tn_field_add(p->arena, message, field);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return parse_object(p, field->descriptor, json, item);
    return tn_field_is_string(field) ? parse_string(p, message->descriptor, field, json, item)
                                     : parse_number(p, field, json, item);
}

static tn_status find_field(parser *p, const tn_message *message, const char *key,
                            const tn_proto_field **field)
{
    p->scratch.size = 0;
    for (const char *c = key; *c; c++) {
        tn_text_add(&p->scratch, isupper((unsigned char)*c) ? "_" : "");
        tn_text_bytes(&p->scratch, &(char){(char)tolower((unsigned char)*c)}, 1);
    }
    *field = tn_field_named(message, tn_text_string(&p->scratch));
    return *field ? TN_OK : tn_fail_unknown_field(p->scratch.arena, message->descriptor, key);
}

static tn_status parse_field(parser *p, tn_message *message, const char *key, json_t *json)
{
    const tn_proto_field *field;
    TN_TRY(find_field(p, message, key, &field));
    if (json_is_null(json))
        return TN_OK;
    const tn_proto_field *rival =
        tn_field_items(message, field).count ? field : tn_rival_of(message, field);
    if (rival)
        return tn_fail(TN_INVALID, "%s: the %s already has the field '%s'", key,
                       message->descriptor->short_name, rival->name);
    if (field->label != PROTOBUF_C_LABEL_REPEATED) {
        TN_TRY_AT(parse_item(p, message, field, json), "%s", key);
        return TN_OK;
    }
    if (!json_is_array(json))
        return tn_fail(TN_INVALID, "%s: it is not a list", key);
    for (size_t i = 0; i < json_array_size(json); i++)
        TN_TRY_AT(parse_item(p, message, field, json_array_get(json, i)), "%s[%zu]", key, i);
    return TN_OK;
}

static tn_status parse_object(parser *p, const tn_schema *schema, json_t *json, tn_message **made)
{
    *made = tn_message_like(p->arena, schema, NULL);
    if (!json_is_object(json))
        return tn_fail(TN_INVALID, "it is not an object");
    if (p->depth++ > TN_MAX_NESTING)
        return tn_fail(TN_INVALID, "messages are nested deeper than the limit of %d",
                       TN_MAX_NESTING);
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at))
        TN_TRY(parse_field(p, *made, json_object_iter_key(at), json_object_iter_value(at)));
    p->depth--;
    return TN_OK;
}

static void release(void *json)
{
    json_decref(json);
}

tn_status tn_parse_json(tn_arena *arena, const tn_schema *schema, tn_bytes text,
                        tn_message **message)
{
    tn_scanner s = tn_scanner_over(NULL, (const char *)text.data, text.size);
    parser p = {arena, {tn_arena_new(arena)}};
    json_error_t error = {0};
    json_t *json = json_loadb(s.start, (size_t)(s.end - s.start),
                              JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    tn_arena_defer(p.scratch.arena, release, json);
    tn_status status =
        json ? parse_object(&p, schema, json, message)
             : tn_fail(TN_INVALID, "line %d, column %d: %s", error.line, error.column, error.text);
    tn_arena_free(p.scratch.arena);
    return status;
}
