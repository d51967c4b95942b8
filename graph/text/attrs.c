/* Attributes: `name=value`, or `name: kind = value` where neither the op's row nor the look of
 * the value tells the kind. */
#include "graph/text/syntax.h"

#include <ctype.h>

typedef union item {
    int64_t integer;
    float real;
    tn_string string;
    tn_shape shape;
    const tn_tensor *tensor;
    tn_graph *graph;
    tn_callee callee;
} item;

static const tn_attr *declaration_of(const tn_node *owner, const char *name)
{
    const tn_attr_def *def = owner && owner->op ? tn_find_attr_def(owner->op, name) : NULL;
    return def ? &def->value : NULL;
}

bool tn_attr_follows(const tn_scanner *s)
{
    char after = tn_peek_past_name(s);
    return after == '=' || after == ':';
}

/* Whether a number, or every number in the rest of a list, is written as an integer. */
static bool integers_follow(tn_scanner ahead, bool is_list)
{
    for (char c; (c = tn_scan_peek(&ahead)) && c != ']'; ahead.next++) {
        if (!is_list && (c == ',' || c == ')'))
            break;
        if (!isdigit((unsigned char)c) && !strchr("+-,", c))
            return false;
    }
    return true;
}

static tn_attr_kind apparent_kind(tn_scanner ahead, bool is_list)
{
    static const tn_attr_kind by_sigil[UINT8_MAX + 1] = {
        ['"'] = TN_ATTR_STRING,   ['\''] = TN_ATTR_STRING,   ['{'] = TN_ATTR_GRAPH,
        ['@'] = TN_ATTR_FUNCTION, ['$'] = TN_ATTR_REFERENCE, ['?'] = TN_ATTR_DTYPE,
        ['['] = TN_ATTR_SHAPE,
    };
    unsigned char first = (unsigned char)tn_scan_peek(&ahead);
    if (by_sigil[first] || (is_list && first == ']'))
        return by_sigil[first];
    if (tn_constant_follows(&ahead))
        return TN_ATTR_TENSOR;
    if (tn_accept_dtype(&ahead))
        return TN_ATTR_DTYPE;
    if (tn_scan_accept(&ahead, "true") || tn_scan_accept(&ahead, "false"))
        return TN_ATTR_BOOL;
    return integers_follow(ahead, is_list) ? TN_ATTR_INT : TN_ATTR_FLOAT;
}

static tn_status read_kind(tn_scanner *s, const tn_node *owner, tn_attr *attr)
{
    if (tn_scan_accept(s, ":")) {
        TN_TRY(tn_scan_attr_kind(s, attr));
        return tn_scan_expect(s, "=");
    }
    TN_TRY(tn_scan_expect(s, "="));
    const tn_attr *declared = tn_scan_peek(s) == '$' ? NULL : declaration_of(owner, attr->name);
    tn_scanner ahead = *s;
    attr->is_list = declared ? declared->is_list : tn_scan_accept(&ahead, "[");
    attr->kind = declared ? declared->kind : apparent_kind(ahead, attr->is_list);
    if (attr->kind == TN_ATTR_GRAPH && attr->is_list && declared)
        tn_scan_accept(&ahead, "[");
    if (attr->kind == TN_ATTR_GRAPH && tn_scan_peek(&ahead) == '@')
        attr->kind = TN_ATTR_FUNCTION;
    return TN_OK;
}

static tn_status read_body(tn_reader *r, tn_node *owner, tn_graph **body)
{
    if (!owner)
        return tn_scan_fail(r->s, "only a node can have a body");
    *body = tn_graph_new(r->model, owner);
    TN_TRY(tn_scan_expect(r->s, "{"));
    TN_TRY(tn_read_graph(r, *body));
    return tn_scan_expect(r->s, "}");
}

static tn_status read_callee(tn_reader *r, tn_callee *callee)
{
    TN_VEC(tn_attr) attrs = {0};
    TN_TRY(tn_scan_expect(r->s, "@"));
    TN_TRY(tn_text_scan_name(r->s, &callee->name));
    for (bool ended = !tn_scan_accept(r->s, "("); !ended;) {
        tn_attr attr;
        TN_TRY(tn_scan_list_end(r->s, ")", attrs.count == 0, &ended));
        if (ended)
            break;
        TN_TRY(tn_read_attr(r, NULL, &attr));
        TN_PUSH(r->model->arena, attrs, attr);
    }
    callee->attrs = attrs.at;
    callee->attr_count = attrs.count;
    return TN_OK;
}

static tn_status read_reference(tn_scanner *s, tn_string *reference)
{
    TN_TRY(tn_scan_expect(s, "$"));
    TN_TRY(tn_text_scan_name(s, &reference->data));
    reference->size = strlen(reference->data);
    return TN_OK;
}

/* Bools and dtypes are held as int64. */
static tn_status read_code(tn_scanner *s, tn_attr_kind kind, int64_t *code)
{
    uint8_t truth = 0;
    tn_dtype dtype = TN_UNTYPED;
    TN_TRY(kind == TN_ATTR_BOOL ? tn_read_element(s, TN_BOOL, &truth) : tn_read_dtype(s, &dtype));
    *code = kind == TN_ATTR_BOOL ? truth : dtype;
    return TN_OK;
}

static const tn_dtype element_dtypes[TN_ATTR_KIND_COUNT] = {
    [TN_ATTR_STRING] = TN_STRING, [TN_ATTR_INT] = TN_INT64, [TN_ATTR_FLOAT] = TN_FLOAT32};

/* The name that seeds a random tensor. */
static const char *seed_name(const tn_node *owner)
{
    return owner ? tn_node_label(owner) : "";
}

static tn_status read_item(tn_reader *r, tn_node *owner, tn_attr_kind kind, item *value)
{
    switch (kind) {
    case TN_ATTR_BOOL:
    case TN_ATTR_DTYPE:
        return read_code(r->s, kind, &value->integer);
    case TN_ATTR_SHAPE:
        return tn_read_shape(r, &value->shape);
    case TN_ATTR_TENSOR:
        return tn_read_constant(r, seed_name(owner), &value->tensor);
    case TN_ATTR_GRAPH:
        return read_body(r, owner, &value->graph);
    case TN_ATTR_FUNCTION:
        return read_callee(r, &value->callee);
    case TN_ATTR_REFERENCE:
        return read_reference(r->s, &value->string);
    default:
        return tn_read_element(r->s, element_dtypes[kind], value);
    }
}

static tn_status read_items(tn_reader *r, tn_node *owner, tn_attr *attr)
{
    tn_text items = {r->scratch};
    if (attr->is_list)
        TN_TRY(tn_scan_expect(r->s, "["));
    for (;; attr->count++) {
        bool ended = attr->count == 1;
        if (attr->is_list)
            TN_TRY(tn_scan_list_end(r->s, "]", attr->count == 0, &ended));
        if (ended)
            break;
        item value;
        TN_TRY(read_item(r, owner, attr->kind, &value));
        tn_text_bytes(&items, &value, tn_attr_item_size(attr->kind));
    }
    attr->items = tn_memdup(r->model->arena, items.data, items.size, 1);
    return TN_OK;
}

tn_status tn_read_attr(tn_reader *r, tn_node *owner, tn_attr *attr)
{
    *attr = (tn_attr){0};
    TN_TRY(tn_descend(r));
    TN_TRY(tn_text_scan_name(r->s, &attr->name));
    TN_TRY(read_kind(r->s, owner, attr));
    TN_TRY(read_items(r, owner, attr));
    r->depth--;
    return TN_OK;
}

static void write_callee(tn_writer *w, const tn_callee *callee)
{
    tn_text_add(w->out, "@");
    tn_write_name(w->out, callee->name);
    for (int i = 0; i < callee->attr_count; i++) {
        tn_text_add(w->out, i ? ", " : "(");
        tn_write_attr(w, NULL, &callee->attrs[i]);
    }
    tn_text_add(w->out, callee->attr_count ? ")" : "");
}

/* With a point, so that it does not look like an integer. */
static void write_float(tn_writer *w, const float *value)
{
    size_t start = w->out->size;
    tn_write_element(w, TN_FLOAT32, value);
    if (integers_follow(tn_scanner_of(NULL, tn_text_string(w->out) + start), false))
        tn_text_add(w->out, ".0");
}

static void write_reference(tn_writer *w, const tn_node *owner, const tn_callee *callee)
{
    if (owner)
        tn_check_written(w, owner->graph->model, "", callee->name);
    write_callee(w, callee);
}

/* The items of a list are all of one kind. */
static void write_body(tn_writer *w, const tn_node *owner, const tn_attr *attr, int index)
{
    bool by_name = true;
    for (int i = 0; i < attr->count; i++)
        by_name &= tn_is_written_by_name(attr->graphs[i]);
    if (by_name)
        write_reference(w, owner, &attr->graphs[index]->callee);
    else if (attr->graphs[index]->is_deferred)
        tn_write_refusal(w, "the recursion in the attribute", attr->name);
    else
        tn_write_body(w, attr->graphs[index]);
}

static void write_item(tn_writer *w, const tn_node *owner, const tn_attr *attr, int i)
{
    switch (attr->kind) {
    case TN_ATTR_FLOAT:
        write_float(w, &attr->floats[i]);
        break;
    case TN_ATTR_BOOL:
        tn_text_add(w->out, attr->ints[i] ? "true" : "false");
        break;
    case TN_ATTR_DTYPE:
        if (attr->ints[i] == TN_UNTYPED && attr->origin)
            tn_write_refusal(w, "the dtype in the attribute", attr->name);
        else
            tn_write_dtype(w->out, (tn_dtype)attr->ints[i]);
        break;
    case TN_ATTR_SHAPE:
        tn_write_shape(w->out, attr->shapes[i]);
        break;
    case TN_ATTR_TENSOR:
        tn_write_constant(w, seed_name(owner), attr->tensors[i]);
        break;
    case TN_ATTR_GRAPH:
        write_body(w, owner, attr, i);
        break;
    case TN_ATTR_FUNCTION:
        write_reference(w, owner, &attr->callees[i]);
        break;
    case TN_ATTR_REFERENCE:
        tn_text_add(w->out, "$");
        tn_write_name(w->out, attr->strings[i].data);
        break;
    default:
        tn_write_element(w, element_dtypes[attr->kind],
                         (const char *)attr->items + (size_t)i * tn_attr_item_size(attr->kind));
    }
}

static bool needs_kind(const tn_node *owner, const tn_attr *attr)
{
    const tn_attr *declared = declaration_of(owner, attr->name);
    if (attr->kind == TN_ATTR_OPAQUE || attr->kind == TN_ATTR_REFERENCE ||
        (attr->kind == TN_ATTR_FUNCTION && attr->count > 0))
        return false;
    if (declared)
        return declared->kind != attr->kind || declared->is_list != attr->is_list;
    return attr->count == 0 || (attr->kind == TN_ATTR_SHAPE && !attr->is_list);
}

void tn_write_attr(tn_writer *w, const tn_node *owner, const tn_attr *attr)
{
    tn_write_name(w->out, attr->name);
    if (needs_kind(owner, attr))
        tn_text_printf(w->out, ": %s = ", tn_attr_kind_name(attr->kind, attr->is_list));
    else
        tn_text_add(w->out, "=");
    if (attr->kind == TN_ATTR_OPAQUE && (!attr->is_list || attr->count > 0)) {
        tn_write_refusal(w, "the attribute", attr->name);
        return;
    }
    tn_text_add(w->out, attr->is_list ? "[" : "");
    for (int i = 0; i < attr->count; i++) {
        tn_text_add(w->out, i ? "," : "");
        write_item(w, owner, attr, i);
    }
    tn_text_add(w->out, attr->is_list ? "]" : "");
}
