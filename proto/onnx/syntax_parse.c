/* Parses the attributes, nodes, graphs and functions of ONNX's text syntax. */
#include "proto/onnx/syntax.h"
#include "proto/text.h"

typedef tn_syntax_parser parser;

static tn_status parse_graph(parser *p, TnOnnx__Graph **made);

/* The notes since the last call, joined. */
static tn_text take_notes(parser *p)
{
    tn_text notes = {p->scanner.arena};
    tn_scan_peek(&p->scanner);
    for (const char *end = p->scanner.next; p->unread < end; p->unread++) {
        const char *comment = p->unread;
        while (*comment == '#' && p->unread + 1 < end && !tn_ends_line(*p->unread))
            p->unread++;
        size_t size = (size_t)(p->unread + 1 - comment), mark = strlen(TN_NOTE);
        if (size > mark && memcmp(comment, TN_NOTE, mark) == 0)
            tn_text_bytes(&notes, comment + mark, size - mark);
    }
    return notes;
}

static tn_status apply_notes(parser *p, tn_text notes, tn_message *message)
{
    static const char *const names[] = {"name", "doc_string", "metadata_props"};
    tn_message *noted;
    if (notes.size == 0)
        return TN_OK;
    if (tn_parse_message(p->arena, message->descriptor,
                         (tn_bytes){(uint8_t *)notes.data, notes.size}, &noted) != TN_OK)
        return tn_scan_fail(&p->scanner, "the comments '" TN_NOTE "...' on this %s are damaged",
                            message->descriptor->short_name);
    for (int i = 0; i < TN_COUNT(names); i++) {
        const tn_proto_field *field = tn_field_named(noted, names[i]);
        tn_items items = field ? tn_field_items(noted, field) : (tn_items){0};
        if (items.count > 0)
            tn_field_set(message, field, items.at, items.count);
    }
    return TN_OK;
}

static bool starts_name(parser *p)
{
    return tn_scan_peek(&p->scanner) == '"' || *tn_syntax_peek_word(p);
}

static tn_status parse_tensor_attr(parser *p, TnOnnx__Tensor **tensor)
{
    tn_text notes = take_notes(p);
    TnOnnx__Type *type;
    char *name = NULL;
    TN_TRY(tn_syntax_type(p, &type));
    TN_TRY(starts_name(p) ? tn_syntax_name(p, &name) : TN_OK);
    tn_scan_accept(&p->scanner, "=");
    TN_TRY(tn_syntax_tensor(p, type, tensor));
    (*tensor)->name = name;
    return apply_notes(p, notes, &(*tensor)->base);
}

static tn_status parse_attr_item(parser *p, tn_message *attr, const tn_proto_field *field)
{
    if (field->type != PROTOBUF_C_TYPE_MESSAGE)
        return tn_syntax_scalar(p, attr, field);
    void *item = tn_field_add(p->arena, attr, field);
    return field->descriptor == &tn_onnx__graph__descriptor    ? parse_graph(p, item)
           : field->descriptor == &tn_onnx__tensor__descriptor ? parse_tensor_attr(p, item)
           : field->descriptor == &tn_onnx__type__descriptor
               ? tn_syntax_type(p, item)
               : tn_scan_fail(&p->scanner, "the syntax has no way to spell a sparse tensor");
}

/* By the value that comes next, or the first in its list. `ahead` is a copy, which consumes it. */
static TnOnnx__AttrType guess_attr_type(parser ahead)
{
#define ONE_OR_MANY(type) (is_list ? TN_ONNX__ATTR_TYPE__##type##S : TN_ONNX__ATTR_TYPE__##type)
    tn_scanner *s = &ahead.scanner;
    bool is_list = tn_scan_accept(s, "[");
    const char *word = tn_syntax_peek_word(&ahead);
    if (tn_scan_peek(s) == ']')
        return TN_ONNX__ATTR_TYPE__UNDEFINED;
    if (tn_scan_peek(s) == '"')
        return ONE_OR_MANY(STRING);
    if (tn_onnx_starts_type(word))
        return tn_syntax_type(&ahead, &(TnOnnx__Type *){NULL}) == TN_OK &&
                       strchr(",>]", tn_scan_peek(s))
                   ? ONE_OR_MANY(TYPE_PROTO)
                   : ONE_OR_MANY(TENSOR);
    if (*word && !tn_onnx_starts_real(word))
        return ONE_OR_MANY(GRAPH);
    while (s->next < s->end && *s->next && strchr("-+0123456789", *s->next))
        s->next++;
    return strchr(",>]", tn_scan_peek(s)) ? ONE_OR_MANY(INT) : ONE_OR_MANY(FLOAT);
#undef ONE_OR_MANY
}

static tn_status parse_attr_type(parser *p, TnOnnx__Attr *attr)
{
    for (int code = 1; code < TN_ATTR_TYPE_COUNT; code++) {
        if (tn_scan_accept(&p->scanner, tn_onnx_attr_types[code].name)) {
            TN_SET(attr, type, code);
            return TN_OK;
        }
    }
    return tn_scan_fail(&p->scanner, "expected an attribute's type, such as int or floats");
}

/* What follows the name: `: type`, which may be left out, and `= value` or `= @reference`. */
static tn_status parse_attr_value(parser *p, TnOnnx__Attr *attr)
{
    tn_scanner *s = &p->scanner;
    TN_TRY(tn_scan_accept(s, ":") ? parse_attr_type(p, attr) : TN_OK);
    TN_TRY(tn_scan_expect(s, "="));
    if (tn_scan_accept(s, "@"))
        return tn_syntax_name(p, &attr->ref_attr_name);
    TN_SET(attr, type, attr->type ? attr->type : guess_attr_type(*p));
    if (!attr->type)
        return tn_scan_fail(s, "an empty list needs a type, as in `%s: ints = []`", attr->name);
    const tn_proto_field *field = tn_field_named(&attr->base, tn_onnx_attr_types[attr->type].field);
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return parse_attr_item(p, &attr->base, field);
    if (!(tn_field_is_string(field) && tn_scan_peek(s) == ']')) /* How ONNX prints no strings. */
        TN_TRY(tn_scan_expect(s, "["));
    TN_SYNTAX_LIST(p, "]", parse_attr_item(p, &attr->base, field));
    return TN_OK;
}

/* Of a node, or else of a function, where it needs no value. */
static tn_status parse_attr(parser *p, TnOnnx__Node *node, TnOnnx__Function *function)
{
    tn_text notes = take_notes(p);
    TnOnnx__Attr *attr = TN_MESSAGE(p->arena, tn_onnx__attr, NULL);
    TN_TRY(tn_syntax_name(p, &attr->name));
    if (node) {
        TN_APPEND(p->arena, node, attribute, attr);
    } else if (strchr(":=", tn_scan_peek(&p->scanner))) {
        TN_APPEND(p->arena, function, attribute_proto, attr);
    } else {
        TN_APPEND(p->arena, function, attribute, attr->name);
        return TN_OK;
    }
    TN_TRY(parse_attr_value(p, attr));
    return apply_notes(p, notes, &attr->base);
}

static tn_status parse_attrs(parser *p, TnOnnx__Node *node, TnOnnx__Function *function)
{
    if (tn_scan_accept(&p->scanner, "<"))
        TN_SYNTAX_LIST(p, ">", parse_attr(p, node, function));
    return TN_OK;
}

/* A node's input or output. Before a comma, nothing stands for one that is left out. */
static tn_status parse_port(parser *p, TnOnnx__Node *node, const char *field)
{
    char **name = tn_field_add(p->arena, &node->base, tn_field_named(&node->base, field));
    *name = "";
    return tn_scan_peek(&p->scanner) == ',' ? TN_OK : tn_syntax_name(p, name);
}

/* [name] outputs = domain.Op:overload <attributes> (inputs), or with the attributes last. */
static tn_status parse_node(parser *p, TnOnnx__Node *node)
{
    tn_scanner *s = &p->scanner;
    tn_text notes = take_notes(p);
    if (tn_scan_accept(s, "[")) {
        TN_TRY(starts_name(p) ? tn_syntax_name(p, &node->name) : TN_OK);
        TN_TRY(tn_scan_expect(s, "]"));
    }
    TN_SYNTAX_LIST(p, "=", parse_port(p, node, "output"));
    TN_TRY(tn_syntax_dotted_name(p, &node->domain, &node->op_type));
    TN_TRY(tn_scan_accept(s, ":") ? tn_syntax_name(p, &node->overload) : TN_OK);
    TN_TRY(parse_attrs(p, node, NULL));
    TN_TRY(tn_scan_expect(s, "("));
    TN_SYNTAX_LIST(p, ")", parse_port(p, node, "input"));
    TN_TRY(parse_attrs(p, node, NULL));
    return apply_notes(p, notes, &node->base);
}

/* Of a graph or a function. */
static tn_status parse_nodes(parser *p, tn_message *owner)
{
    TN_TRY(tn_scan_expect(&p->scanner, "{"));
    while (!tn_scan_accept(&p->scanner, "}")) {
        if (tn_scan_done(&p->scanner))
            return tn_scan_expect(&p->scanner, "}");
        TnOnnx__Node **node = tn_field_add(p->arena, owner, tn_field_named(owner, "node"));
        TN_TRY(parse_node(p, *node = TN_MESSAGE(p->arena, tn_onnx__node, NULL)));
    }
    return TN_OK;
}

/* A name, perhaps after a type. A type's word with nothing behind it is a name. */
static tn_status parse_declaration(parser *p, TnOnnx__ValueInfo **made)
{
    TnOnnx__ValueInfo *info = *made = TN_MESSAGE(p->arena, tn_onnx__value_info, NULL);
    const char *word = tn_syntax_peek_word(p);
    tn_scanner ahead = p->scanner;
    ahead.next += strlen(word);
    if (*word && !strchr(",)>=", tn_scan_peek(&ahead)))
        TN_TRY(tn_syntax_type(p, &info->type));
    return tn_syntax_name(p, &info->name);
}

/* With `= {elements}` it is an initialiser, and is then listed only if it is an input. */
static tn_status parse_graph_value(parser *p, TnOnnx__Graph *graph, const char *list)
{
    tn_text notes = take_notes(p);
    TnOnnx__ValueInfo *info;
    TN_TRY(parse_declaration(p, &info));
    if (!tn_streq(list, "output") && tn_scan_accept(&p->scanner, "=")) {
        TnOnnx__Tensor *tensor;
        TN_TRY(tn_syntax_tensor(p, info->type, &tensor));
        tensor->name = info->name;
        TN_APPEND(p->arena, graph, initializer, tensor);
        if (!tn_streq(list, "input"))
            return apply_notes(p, notes, &tensor->base);
    }
    *(TnOnnx__ValueInfo **)tn_field_add(p->arena, &graph->base,
                                        tn_field_named(&graph->base, list)) = info;
    return apply_notes(p, notes, &info->base);
}

/* name (inputs) => (outputs) <initialisers and other values> {nodes} */
static tn_status parse_graph(parser *p, TnOnnx__Graph **made)
{
    enum { LEVELS = 3 }; /* Graph, Node, Attr. */
    tn_scanner *s = &p->scanner;
    tn_text notes = take_notes(p);
    TnOnnx__Graph *graph = *made = TN_MESSAGE(p->arena, tn_onnx__graph, NULL);
    TN_TRY(tn_syntax_nest(p, LEVELS));
    TN_TRY(tn_syntax_name(p, &graph->name));
    if (tn_scan_accept(s, "("))
        TN_SYNTAX_LIST(p, ")", parse_graph_value(p, graph, "input"));
    TN_TRY(tn_scan_expect(s, "=>"));
    TN_TRY(tn_scan_expect(s, "("));
    TN_SYNTAX_LIST(p, ")", parse_graph_value(p, graph, "output"));
    if (tn_scan_accept(s, "<"))
        TN_SYNTAX_LIST(p, ">", parse_graph_value(p, graph, "value_info"));
    TN_TRY(parse_nodes(p, &graph->base));
    TN_TRY(tn_syntax_nest(p, -LEVELS));
    return apply_notes(p, notes, &graph->base);
}

static tn_status parse_header_field(parser *p, tn_message *message)
{
    for (const char *const *name = tn_onnx_header_of(message); *name; name++) {
        if (!tn_scan_accept(&p->scanner, *name))
            continue;
        const tn_proto_field *field = tn_field_named(message, *name);
        TN_TRY(tn_scan_expect(&p->scanner, ":"));
        return (field->type == PROTOBUF_C_TYPE_MESSAGE ? tn_syntax_pairs
                                                       : tn_syntax_scalar)(p, message, field);
    }
    return tn_scan_fail(&p->scanner, "expected a field of the header, such as opset_import");
}

static tn_status parse_header(parser *p, tn_message *message)
{
    if (tn_scan_accept(&p->scanner, "<"))
        TN_SYNTAX_LIST(p, ">", parse_header_field(p, message));
    return TN_OK;
}

/* `list` names the inputs or the outputs, or is NULL. */
static tn_status parse_function_value(parser *p, TnOnnx__Function *function, const char *list)
{
    tn_text notes = take_notes(p);
    TnOnnx__ValueInfo *info;
    TN_TRY(parse_declaration(p, &info));
    if (list)
        *(char **)tn_field_add(p->arena, &function->base, tn_field_named(&function->base, list)) =
            info->name;
    if (info->type || !list)
        TN_APPEND(p->arena, function, value_info, info);
    return apply_notes(p, notes, &info->base);
}

/* <header> name <attributes> (inputs) => (outputs) <other values> {nodes} */
static tn_status parse_function(parser *p, TnOnnx__Function *function)
{
    tn_scanner *s = &p->scanner;
    tn_text notes = take_notes(p);
    TN_TRY(parse_header(p, &function->base));
    TN_TRY(tn_syntax_name(p, &function->name));
    TN_TRY(parse_attrs(p, NULL, function));
    TN_TRY(tn_scan_expect(s, "("));
    TN_SYNTAX_LIST(p, ")", parse_function_value(p, function, "input"));
    TN_TRY(tn_scan_expect(s, "=>"));
    TN_TRY(tn_scan_expect(s, "("));
    TN_SYNTAX_LIST(p, ")", parse_function_value(p, function, "output"));
    if (tn_scan_accept(s, "<"))
        TN_SYNTAX_LIST(p, ">", parse_function_value(p, function, NULL));
    TN_TRY(parse_nodes(p, &function->base));
    return apply_notes(p, notes, &function->base);
}

static tn_status parse_model(parser *p, TnOnnx__Model *model)
{
    TN_TRY(parse_header(p, &model->base));
    if (!model->has_ir_version)
        return tn_scan_fail(&p->scanner, "the graph needs a header before it, such as "
                                         "<ir_version: 10, opset_import: [\"\": 21]>");
    TN_TRY(parse_graph(p, &model->graph));
    while (!tn_scan_done(&p->scanner)) {
        TN_APPEND(p->arena, model, functions, TN_MESSAGE(p->arena, tn_onnx__function, NULL));
        TN_TRY(parse_function(p, model->functions[model->n_functions - 1]));
    }
    return TN_OK;
}

tn_status tn_onnx_parse_syntax(tn_arena *arena, const tn_schema *schema, tn_bytes text,
                               tn_message **message)
{
    tn_arena *scratch = tn_arena_new(arena);
    parser p = {tn_scanner_over(scratch, (const char *)text.data, text.size), arena, {scratch}};
    p.unread = p.scanner.start;
    *message = tn_message_like(arena, schema, NULL);
    tn_status status = parse_model(&p, (TnOnnx__Model *)*message);
    tn_arena_free(scratch);
    return status;
}
