/* Writes a model in ONNX's text syntax: a node or a declaration to a line. */
#include <ctype.h>

#include "proto/onnx/syntax.h"
#include "proto/text.h"

enum { PIECE = 16 << 10, INDENT = 3 };

typedef struct printer {
    const tn_serialiser *serialiser;
    const TnOnnx__Model *model;
    ProtobufCBuffer *sink;
    tn_text text, raw;
    int depth;
} printer;

static void print_graph(printer *p, const TnOnnx__Graph *graph);

static void flush(printer *p)
{
    p->sink->append(p->sink, p->text.size, (const uint8_t *)p->text.data);
    p->text.size = 0;
}

static void put(printer *p, const char *string)
{
    tn_text_add(&p->text, string);
    if (p->text.size >= PIECE)
        flush(p);
}

static void new_line(printer *p)
{
    tn_text_printf(&p->text, "\n%*s", INDENT * p->depth, "");
}

static void print_string(printer *p, tn_bytes string)
{
    put(p, "\"");
    for (size_t i = 0; i < string.size; i++) {
        put(p, string.data[i] == '"' || string.data[i] == '\\' ? "\\" : "");
        tn_text_bytes(&p->text, string.data + i, 1);
    }
    put(p, "\"");
}

/* With `is_dotted`, it may be several that are joined by dots. */
static bool is_identifier(const char *name, bool is_dotted)
{
    const char *c = name;
    while (isascii(*c) && (*c == '_' || (c > name ? isalnum(*c) : isalpha(*c))))
        c++;
    return c > name && (*c == '.' && is_dotted ? is_identifier(c + 1, true) : !*c);
}

static void print_quotable(printer *p, const char *name, bool is_dotted)
{
    name = tn_or_empty(name);
    if (is_identifier(name, is_dotted) && !tn_onnx_starts_type(name))
        put(p, name);
    else
        print_string(p, (tn_bytes){(const uint8_t *)name, strlen(name)});
}

static void print_name(printer *p, const char *name)
{
    print_quotable(p, name, false);
}

static void print_names(printer *p, char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        put(p, i ? ", " : "");
        print_name(p, names[i]);
    }
}

static void print_scalar(printer *p, const tn_proto_field *field, tn_item item)
{
    if (tn_field_is_string(field))
        print_string(p, tn_item_bytes(field, item));
    else
        tn_print_scalar(&p->text, field, item);
}

/* One that is absent is zero or empty, and lies there as such. */
static void print_single(printer *p, const tn_message *message, const tn_proto_field *field)
{
    print_scalar(p, field, tn_item_at(tn_field_items(message, field), 0));
}

static void print_list(printer *p, const tn_message *message, const tn_proto_field *field,
                       const char *brackets)
{
    tn_items items = tn_field_items(message, field);
    tn_text_bytes(&p->text, brackets, 1);
    for (size_t i = 0; i < items.count; i++) {
        tn_item item = tn_item_at(items, i);
        put(p, i ? ", " : "");
        if (field->type != PROTOBUF_C_TYPE_MESSAGE) {
            print_scalar(p, field, item);
            continue;
        }
        print_single(p, item.message, &item.message->descriptor->fields[0]);
        put(p, ": ");
        print_single(p, item.message, &item.message->descriptor->fields[1]);
    }
    put(p, brackets + 1);
}

static void note_bytes(printer *p, const char *label, ProtobufCBinaryData bytes)
{
    put(p, label);
    tn_text_quoted(&p->text, bytes.data, bytes.len);
}

static void note_name(printer *p, const char *name)
{
    note_bytes(p, TN_NOTE "name: ", (ProtobufCBinaryData){strlen(name), (uint8_t *)name});
    new_line(p);
}

static void print_notes(printer *p, const tn_message *message)
{
    tn_item doc = tn_item_at(tn_field_items(message, tn_field_named(message, "doc_string")), 0);
    if (doc.bytes.len > 0 && !TN_ORIGIN(tn_onnx__function, message)) {
        note_bytes(p, TN_NOTE "doc_string: ", doc.bytes);
        new_line(p);
    }
    const tn_proto_field *field = tn_field_named(message, "metadata_props");
    tn_items properties = field ? tn_field_items(message, field) : (tn_items){0};
    for (size_t i = 0; i < properties.count; i++) {
        const TnOnnx__Property *property = ((TnOnnx__Property **)properties.at)[i];
        note_bytes(p, TN_NOTE "metadata_props { key: ", property->key);
        note_bytes(p, " value: ", property->value);
        put(p, " }");
        new_line(p);
    }
}

static void print_tensor_type(printer *p, const TnOnnx__TensorType *type)
{
    put(p, tn_onnx_element_type(type->elem_type)->name);
    size_t rank = type->shape ? type->shape->n_dim : 0;
    for (size_t i = 0; i < rank; i++) {
        const TnOnnx__Dim *dim = type->shape->dim[i];
        put(p, i ? "," : "[");
        if (dim->value_case == TN_ONNX__DIM__VALUE_DIM_VALUE)
            tn_text_printf(&p->text, "%" PRId64, dim->dim_value);
        else if (dim->value_case == TN_ONNX__DIM__VALUE_DIM_PARAM)
            print_name(p, dim->dim_param);
        else
            put(p, "?");
    }
    put(p, rank ? "]" : type->shape ? "" : "[]");
}

/* Returns whether there was one. */
static bool print_type(printer *p, const TnOnnx__Type *type)
{
    if (type && type->tensor_type) {
        print_tensor_type(p, type->tensor_type);
        return true;
    }
    if (!type)
        return false;
    if (type->sequence_type || type->optional_type) {
        put(p, type->sequence_type ? "seq(" : "optional(");
        print_type(p, (type->sequence_type ? type->sequence_type : type->optional_type)->elem_type);
    } else if (type->map_type) {
        tn_text_printf(&p->text, "map(%s, ", tn_onnx_element_type(type->map_type->key_type)->name);
        print_type(p, type->map_type->value_type);
    } else if (type->sparse_tensor_type) {
        put(p, "sparse_tensor(");
        print_tensor_type(p, type->sparse_tensor_type);
    } else if (type->opaque_type) {
        put(p, "opaque(");
        print_quotable(p, type->opaque_type->domain, true);
        put(p, ", ");
        print_quotable(p, type->opaque_type->name, true);
    } else {
        return false;
    }
    put(p, ")");
    return true;
}

/* Raw data is a stream of bits, the lowest first. Widened, an item is as the list has it. */
static tn_item raw_item(tn_bytes raw, const tn_element_type *type, size_t index)
{
    size_t first = index * (size_t)type->bits, unused = 64 - (size_t)type->bits;
    tn_item item = {0};
    memcpy(&item.u64, raw.data + first / 8, (first % 8 + (size_t)type->bits + 7) / 8);
    item.u64 = item.u64 >> first % 8 << unused;
    item.u64 = type->is_signed ? (uint64_t)(item.i64 >> unused) : item.u64 >> unused;
    return item;
}

static void print_elements(printer *p, const TnOnnx__Tensor *tensor)
{
    const tn_element_type *type = tn_onnx_element_type(tensor->data_type);
    const tn_proto_field *list = tn_field_named(&tensor->base, type->list);
    if (tensor->raw_data.len == 0 || type->bits == 0) {
        print_list(p, &tensor->base, list, "{}");
        return;
    }
    tn_bytes raw = tn_gather_bytes(p->serialiser, tensor->raw_data, &p->raw);
    size_t count = raw.size * 8 / (size_t)type->bits, stated = 1;
    for (size_t i = 0; i < tensor->n_dims; i++)
        stated *= (size_t)tensor->dims[i];
    count = type->bits < 8 && stated < count ? stated : count; /* The rest is padding. */
    put(p, "{");
    for (size_t i = 0; i < count; i++) {
        put(p, i ? ", " : "");
        tn_print_scalar(&p->text, list, raw_item(raw, type, i));
    }
    put(p, "}");
}

/* In an attribute, ONNX's parser takes no name in quotes. */
static void print_tensor(printer *p, const TnOnnx__Tensor *tensor, bool is_initializer)
{
    const char *name = tn_or_empty(tensor->name);
    bool is_spelled = is_initializer || (is_identifier(name, false) && !tn_onnx_starts_type(name));
    if (!is_spelled && *name)
        note_name(p, name);
    print_notes(p, &tensor->base);
    put(p, tn_onnx_element_type(tensor->data_type)->name);
    for (size_t i = 0; i < tensor->n_dims; i++)
        tn_text_printf(&p->text, "%s%" PRId64, i ? "," : "[", tensor->dims[i]);
    put(p, tensor->n_dims ? "] " : " ");
    if (is_spelled) {
        print_name(p, name);
        put(p, " = ");
    }
    print_elements(p, tensor);
}

static void print_attr(printer *p, const TnOnnx__Attr *attr)
{
    const tn_attr_type *type = tn_onnx_type_of_attr(attr);
    print_notes(p, &attr->base);
    print_name(p, attr->name);
    tn_text_printf(&p->text, "%s%s = ", type ? ": " : "", type ? type->name : "");
    if (!type || *tn_or_empty(attr->ref_attr_name)) {
        put(p, "@");
        print_name(p, attr->ref_attr_name);
        return;
    }
    const tn_proto_field *field = tn_field_named(&attr->base, type->field);
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        print_list(p, &attr->base, field, "[]");
    else if (field->descriptor == &tn_onnx__graph__descriptor)
        print_graph(p, attr->g);
    else if (field->descriptor == &tn_onnx__tensor__descriptor)
        print_tensor(p, attr->t, false);
    else if (field->descriptor == &tn_onnx__type__descriptor)
        put(p, print_type(p, attr->tp) ? "" : "undefined[]");
    else
        print_single(p, &attr->base, field);
}

/* A function's `names` are those of its attributes that have no default. */
static void print_attrs(printer *p, char *const *names, size_t name_count,
                        TnOnnx__Attr *const *attrs, size_t count)
{
    if (name_count + count == 0)
        return;
    put(p, " <");
    print_names(p, names, name_count);
    for (size_t i = 0; i < count; i++) {
        put(p, name_count + i ? ", " : "");
        print_attr(p, attrs[i]);
    }
    put(p, ">");
}

static void print_node(printer *p, const TnOnnx__Node *node)
{
    print_notes(p, &node->base);
    if (*tn_or_empty(node->name)) {
        put(p, "[");
        print_name(p, node->name);
        put(p, "] ");
    }
    print_names(p, node->output, node->n_output);
    put(p, " = ");
    if (*tn_or_empty(node->domain)) {
        print_quotable(p, node->domain, true);
        put(p, ".");
    }
    print_name(p, node->op_type);
    if (*tn_or_empty(node->overload)) {
        put(p, ":");
        print_name(p, node->overload);
    }
    put(p, " (");
    print_names(p, node->input, node->n_input);
    put(p, ")");
    print_attrs(p, NULL, 0, node->attribute, node->n_attribute);
}

static void print_nodes(printer *p, TnOnnx__Node *const *nodes, size_t count)
{
    put(p, " {");
    p->depth++;
    for (size_t i = 0; i < count; i++) {
        new_line(p);
        print_node(p, nodes[i]);
    }
    p->depth--;
    new_line(p);
    put(p, "}");
}

/* Initialisers, and then declarations. Empty angle brackets are left out. */
static void print_values(printer *p, const char *opening, const char *closing,
                         const TnOnnx__Graph *initialised, TnOnnx__ValueInfo *const *infos,
                         size_t count)
{
    size_t tensors = initialised ? initialised->n_initializer : 0;
    if (tensors + count == 0 && *closing == '>')
        return;
    put(p, opening);
    p->depth++;
    for (size_t i = 0; i < tensors + count; i++) {
        put(p, i ? "," : "");
        new_line(p);
        if (i < tensors) {
            print_tensor(p, initialised->initializer[i], true);
            continue;
        }
        const TnOnnx__ValueInfo *info = infos[i - tensors];
        print_notes(p, &info->base);
        put(p, print_type(p, info->type) ? " " : "");
        print_name(p, info->name);
    }
    p->depth--;
    if (tensors + count > 0)
        new_line(p);
    put(p, closing);
}

/* ONNX's parser knows a body by its name: an identifier that starts no type and no number. */
static void print_graph(printer *p, const TnOnnx__Graph *graph)
{
    const char *name = tn_or_empty(graph->name);
    if (graph != p->model->graph &&
        (!is_identifier(name, false) || tn_onnx_starts_type(name) || tn_onnx_starts_real(name))) {
        note_name(p, name);
        name = "body";
    }
    print_notes(p, &graph->base);
    print_name(p, name);
    print_values(p, " (", ")", NULL, graph->input, graph->n_input);
    print_values(p, " => (", ")", NULL, graph->output, graph->n_output);
    print_values(p, " <", ">", graph, graph->value_info, graph->n_value_info);
    print_nodes(p, graph->node, graph->n_node);
}

static void print_header(printer *p, const tn_message *message)
{
    const char *separator = "<";
    for (const char *const *name = tn_onnx_header_of(message); *name; name++) {
        const tn_proto_field *field = tn_field_named(message, *name);
        if (tn_field_items(message, field).count == 0)
            continue;
        tn_text_printf(&p->text, "%s\n%*s%s: ", separator, INDENT, "", *name);
        separator = ",";
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            print_list(p, message, field, "[]");
        else
            print_single(p, message, field);
    }
    put(p, *separator == ',' ? "\n>\n" : "");
}

static void print_function(printer *p, const TnOnnx__Function *function)
{
    print_notes(p, &function->base);
    print_header(p, &function->base);
    print_name(p, function->name);
    print_attrs(p, function->attribute, function->n_attribute, function->attribute_proto,
                function->n_attribute_proto);
    put(p, " (");
    print_names(p, function->input, function->n_input);
    put(p, ") => (");
    print_names(p, function->output, function->n_output);
    put(p, ")");
    print_values(p, " <", ">", NULL, function->value_info, function->n_value_info);
    print_nodes(p, function->node, function->n_node);
}

static void print_model(const void *blank, ProtobufCBuffer *sink)
{
    printer p = *(const printer *)blank;
    p.sink = sink;
    print_header(&p, &p.model->base);
    print_graph(&p, p.model->graph);
    for (size_t i = 0; i < p.model->n_functions; i++) {
        put(&p, "\n\n");
        print_function(&p, p.model->functions[i]);
    }
    put(&p, "\n");
    flush(&p);
}

tn_status tn_onnx_serialise_syntax(const tn_serialiser *serialiser, const char *path,
                                   const tn_message *message)
{
    TN_TRY(tn_check_message_size(serialiser, message));
    TN_TRY(tn_onnx_check_syntax_holds(message));
    printer blank = {
        serialiser, (const TnOnnx__Model *)message, NULL, {serialiser->arena}, {serialiser->arena}};
    return tn_serialise(serialiser, path, print_model, &blank, 0);
}
