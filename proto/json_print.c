/* jansson answers a lack of memory with NULL, and fails any call that is then given that. */
#include <jansson.h>
#include <math.h>
#include <resolv.h>

#include "proto/json.h"
#include "proto/text.h"

typedef struct printer {
    const tn_serialiser *serialiser;
    tn_text bytes, digits;
} printer;

static json_t *base64_of(printer *p, ProtobufCBinaryData field)
{
    enum { GROUPS = 1024 }; /* Of three bytes, which become four digits. */
    tn_bytes bytes = tn_gather_bytes(p->serialiser, field, &p->bytes);
    char piece[4 * GROUPS + 1];
    for (size_t done = 0; done < bytes.size; done += 3 * (size_t)GROUPS) {
        int64_t size = tn_min(3 * (int64_t)GROUPS, (int64_t)(bytes.size - done));
        b64_ntop(bytes.data + done, (size_t)size, piece, sizeof piece);
        tn_text_add(&p->digits, piece);
    }
    return json_string_nocheck(tn_text_string(&p->digits));
}

static json_t *real_of(double value)
{
    return isfinite(value) ? json_real(value)
                           : json_string(isnan(value) ? "NaN"
                                         : value > 0  ? "Infinity"
                                                      : "-Infinity");
}

/* An integer of 64 bits is a string, since most readers would round it to a double. */
static json_t *scalar_of(printer *p, const tn_proto_field *field, tn_item item)
{
    p->digits.size = 0;
    if (tn_field_is_text(field)) {
        tn_bytes text = tn_item_bytes(field, item);
        return json_stringn(text.size ? (const char *)text.data : "", text.size);
    }
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES:
        return base64_of(p, item.bytes);
    case PROTOBUF_C_TYPE_FLOAT:
        return real_of(item.f32);
    case PROTOBUF_C_TYPE_DOUBLE:
        return real_of(item.f64);
    case PROTOBUF_C_TYPE_INT32:
        return json_integer(item.i32);
    default:
        tn_print_scalar(&p->digits, field, item);
        return json_string(tn_text_string(&p->digits));
    }
}

/* Each value joins the tree before it is filled, so that the root owns all there is. */
static bool fill(printer *p, json_t *object, const tn_message *message)
{
    const tn_schema *schema = message->descriptor;
    for (const tn_proto_field *f = schema->fields; f < schema->fields + schema->n_fields; f++) {
        tn_items items = tn_field_items(message, f);
        bool is_list = f->label == PROTOBUF_C_LABEL_REPEATED && items.count > 0,
             is_nested = f->type == PROTOBUF_C_TYPE_MESSAGE;
        json_t *list = is_list ? json_array() : NULL;
        if (is_list && json_object_set_new(object, f->name, list) != 0)
            return false;
        for (size_t i = 0; i < items.count; i++) {
            tn_item item = tn_item_at(items, i);
            json_t *value = is_nested ? json_object() : scalar_of(p, f, item);
            int failed = is_list ? json_array_append_new(list, value)
                                 : json_object_set_new(object, f->name, value);
            if (failed || (is_nested && !fill(p, value, item.message)))
                return false;
        }
    }
    return true;
}

static tn_status dump(FILE *file, void *root)
{
    bool whole = json_dumpf(root, file, JSON_INDENT(2)) == 0 && fputc('\n', file) != EOF;
    return whole ? TN_OK : tn_fail_with_errno("write");
}

static void release(void *json)
{
    json_decref(json);
}

tn_status tn_serialise_json(const tn_serialiser *serialiser, const char *path,
                            const tn_message *message)
{
    TN_TRY(tn_check_message_size(serialiser, message));
    tn_arena *arena = serialiser->arena;
    json_t *root = json_object();
    tn_arena_defer(arena, release, root);
    if (!fill(&(printer){serialiser, {arena}, {arena}}, root, message))
        return tn_fail(TN_NO_MEMORY, "out of memory");
    return tn_replace_file_with(arena, path, serialiser->file, dump, root);
}
