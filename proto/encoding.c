#include "proto/encoding.h"

#include "proto/json.h"
#include "proto/onnx/syntax.h"
#include "proto/text.h"
#include "proto/wire.h"

static const struct codec {
    tn_status (*decode)(tn_arena *arena, const tn_schema *schema, tn_bytes contents,
                        tn_message **message);
    tn_status (*encode)(const tn_serialiser *serialiser, const char *path,
                        const tn_message *message);
} codecs[] = {
    [TN_WIRE] = {tn_unpack, tn_serialise_message},
    [TN_PROTOBUF_TEXT] = {tn_parse_message, tn_serialise_text},
    [TN_JSON] = {tn_parse_json, tn_serialise_json},
    [TN_ONNX_TEXT] = {tn_onnx_parse_syntax, tn_onnx_serialise_syntax},
};

tn_status tn_decode_message(tn_arena *arena, const tn_schema *schema, tn_encoding encoding,
                            tn_bytes contents, tn_message **message)
{
    return codecs[encoding].decode(arena, schema, contents, message);
}

tn_status tn_encode_message(const tn_serialiser *serialiser, const char *path, tn_encoding encoding,
                            const tn_message *message)
{
    return codecs[encoding].encode(serialiser, path, message);
}

static tn_status check_fields(void *context, tn_message *message)
{
    const tn_schema *schema = message->descriptor;
    if (message->n_unknown_fields > 0)
        return tn_fail(TN_INVALID,
                       "a %s has the field number %u, whose name tenon does not know; only a "
                       "binary file can keep it",
                       schema->short_name, message->unknown_fields->tag);
    for (const tn_proto_field *f = schema->fields; f < schema->fields + schema->n_fields; f++) {
        tn_items items = tn_field_items(message, f);
        for (size_t i = 0; i < items.count && tn_field_is_text(f); i++)
            if (!tn_is_utf8(tn_item_bytes(f, tn_item_at(items, i))))
                return tn_fail(
                    TN_INVALID,
                    "the field '%s' of a %s is not UTF-8; only a binary file can keep it", f->name,
                    schema->short_name);
    }
    return TN_OK;
}

tn_status tn_check_spellable(const tn_message *message)
{
    return tn_visit_messages((tn_message *)message, check_fields, NULL);
}
