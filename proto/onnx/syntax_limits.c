/* What ONNX's text syntax cannot hold, or ONNX's parser would drop. */
#include "proto/onnx/syntax.h"

static const struct {
    const char *field, *meaning;
} unspelled[] = {
    {"sparse_initializer", "a sparse initialiser"},
    {"sparse_tensor", "a sparse tensor"},
    {"sparse_tensors", "a sparse tensor"},
    {"tensors", "a list of tensors"},
    {"graphs", "a list of graphs"},
    {"type_protos", "a list of types"},
    {"segment", "a tensor's segment"},
    {"denotation", "a denotation"},
    {"quantization_annotation", "a quantisation annotation"},
    {"training_info", "training_info"},
    {"configuration", "a configuration of devices"},
    {"device_configurations", "a configuration of devices"},
};

static tn_status refuse(const char *what)
{
    return tn_fail(TN_INVALID,
                   "ONNX's text syntax cannot hold %s, which the model has; name a .textproto, "
                   ".json or .onnx file",
                   what);
}

static tn_status check_item(const tn_proto_field *field, tn_item item)
{
    if (tn_streq(field->name, "raw_data"))
        return TN_OK;
    if (tn_field_is_string(field)) {
        tn_bytes string = tn_item_bytes(field, item);
        if (string.size == 0)
            return TN_OK;
        if (!tn_is_utf8(string) || memchr(string.data, 0, string.size))
            return refuse("a string of bytes that are no text");
    }
    bool is_code = tn_streq(field->name, "data_type") || tn_streq(field->name, "key_type") ||
                   (tn_streq(field->name, "elem_type") && field->type == PROTOBUF_C_TYPE_INT32);
    if (is_code && !tn_onnx_element_type(item.i32))
        return refuse("an element type that is newer than tenon");
    for (int i = 0; i < TN_COUNT(unspelled); i++)
        if (tn_streq(field->name, unspelled[i].field))
            return refuse(unspelled[i].meaning);
    return TN_OK;
}

static tn_status check_message(void *context, tn_message *message)
{
    const TnOnnx__Attr *attr = TN_ORIGIN(tn_onnx__attr, message);
    const TnOnnx__Tensor *tensor = TN_ORIGIN(tn_onnx__tensor, message);
    if (attr && !attr->ref_attr_name && !tn_onnx_type_of_attr(attr))
        return refuse("an attribute without a value");
    if (tensor && tensor->data_type == 0)
        return refuse("a tensor without a type");

    const tn_schema *schema = message->descriptor;
    for (const tn_proto_field *f = schema->fields; f < schema->fields + schema->n_fields; f++) {
        tn_items items = tn_field_items(message, f);
        for (size_t i = 0; i < items.count && (i == 0 || tn_field_is_string(f)); i++)
            TN_TRY(check_item(f, tn_item_at(items, i)));
    }
    return TN_OK;
}

tn_status tn_onnx_check_syntax_holds(const tn_message *model)
{
    return tn_visit_messages((tn_message *)model, check_message, NULL);
}
