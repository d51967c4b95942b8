/* Reads the line of one node. */
#include "graph/text/syntax.h"

/* What stands before the `=`. */
typedef struct heading {
    const char *at;
    const char *name; /* The first. */
    TN_VEC(const char *) names;
} heading;

tn_node *tn_start_node(tn_reader *r, const char *at, const char *name, const char *op,
                       const char *domain)
{
    tn_node *node = tn_node_new(r->scope->graph, name, op, domain);
    while (r->scope->places.count <= node->id)
        TN_PUSH(r->scratch, r->scope->places, at);
    return node;
}

static bool accept_blank(tn_scanner *s)
{
    return tn_bare_name_size(s) == 1 && tn_scan_accept(s, "_");
}

static tn_status read_heading(tn_reader *r, heading *h)
{
    tn_scan_peek(r->s);
    *h = (heading){r->s->next, ""};
    for (bool more = !tn_scan_accept(r->s, "()"); more; more = tn_scan_accept(r->s, ",")) {
        const char *name = "";
        if (!accept_blank(r->s))
            TN_TRY(tn_text_scan_name(r->s, &name));
        if (h->names.count == TN_MAX_OUTPUTS)
            return tn_scan_fail(r->s, "a node has at most %d outputs", TN_MAX_OUTPUTS);
        TN_PUSH(r->scratch, h->names, name);
        h->name = h->names.at[0];
    }
    if (r->model->dialect->names_nodes && h->names.count != 1)
        return tn_scan_fail(tn_scanner_at(r, h->at),
                            "a GraphDef node has one name; its outputs are name:0, name:1, ...");
    return tn_scan_expect(r->s, "=");
}

static tn_status start_named(tn_reader *r, const heading *h, const char *op, const char *domain,
                             tn_node **node)
{
    bool names_nodes = r->model->dialect->names_nodes;
    *node = tn_start_node(r, h->at, names_nodes ? h->name : "", op, domain);
    for (int i = 0; !names_nodes && i < h->names.count; i++)
        tn_node_push_output(*node, h->names.at[i]);
    if (tn_claim_names(*node) != TN_OK)
        return tn_scan_fail(tn_scanner_at(r, h->at), "%s", tn_error());
    return TN_OK;
}

tn_status tn_read_edge(tn_reader *r, tn_node *user)
{
    tn_scan_peek(r->s);
    tn_reference reference = {.at = r->s->next, .user = user};
    bool is_control = tn_scan_accept(r->s, "^");
    if (is_control && !r->model->dialect->has_control_edges)
        return tn_scan_fail(tn_scanner_at(r, reference.at), "ONNX has no control edges");
    TN_TRY(tn_text_scan_name(r->s, &reference.name));
    if (is_control) {
        TN_PUSH(r->scratch, r->scope->references, reference);
        return TN_OK;
    }

    /* The name of a list argument stands for all its tensors. */
    int first, count = 1;
    const tn_graph *graph = r->scope->graph;
    bool is_argument = graph->function && tn_find_argument(r->bindings, reference.name,
                                                           strlen(reference.name), &first, &count);
    for (int i = 0; i < (is_argument ? count : 1); i++) {
        tn_node_push_input(user, NULL);
        reference.use = TN_LAST(user->inputs);
        reference.name =
            is_argument ? tn_value_stem(tn_graph_input(graph, first + i)) : reference.name;
        TN_PUSH(r->scratch, r->scope->references, reference);
    }
    return TN_OK;
}

static tn_status read_value(tn_reader *r, tn_node *constant, const char *name)
{
    const tn_tensor *tensor;
    TN_TRY(tn_read_constant(r, name, &tensor));
    tn_put_attr(constant,
                tn_attr_of(r->model->arena, "value", TN_ATTR_TENSOR, (const void *)&tensor));
    return TN_OK;
}

static tn_operand_node start_operand(tn_reader *r, tn_node *user, const char *op,
                                     const char *domain)
{
    tn_node *node = tn_start_node(r, r->s->next, "", op, domain);
    tn_node_move_before(node, user);
    tn_node_push_input(user, NULL);
    return (tn_operand_node){node, TN_LAST(user->inputs), ""};
}

static tn_status read_constant_operand(tn_reader *r, tn_node *user)
{
    const tn_dialect *dialect = r->model->dialect;
    const char *name = tn_operand_name(r->model->arena, user, user->inputs.count);
    tn_operand_node operand = start_operand(r, user, dialect->const_op, dialect->structure_domain);
    if (dialect->names_nodes || user->kind != TN_INPUT) /* An ONNX default has no name. */
        operand.name = name;
    TN_PUSH(r->scratch, r->scope->operands, operand);
    return read_value(r, operand.node, name);
}

static tn_status read_declaration(tn_reader *r, const tn_desc **declared)
{
    tn_desc *type = TN_NEW(r->model->arena, tn_desc);
    *declared = type;
    return tn_read_type(r, type);
}

static bool accept_unconnected(tn_scanner *s)
{
    tn_scanner ahead = *s;
    return tn_accept_keyword(&ahead, "unconnected") && tn_line_goes_on(&ahead) &&
           (tn_scan_peek(&ahead) == '?' || tn_accept_dtype(&ahead)) &&
           tn_scan_accept(s, "unconnected");
}

static tn_status read_operand(tn_reader *r, tn_node *user)
{
    if (accept_blank(r->s)) {
        tn_node_push_input(user, NULL);
        return TN_OK;
    }
    if (accept_unconnected(r->s)) {
        tn_operand_node operand = start_operand(r, user, "unconnected", TN_STRUCTURE_DOMAIN);
        TN_TRY(read_declaration(r, &operand.declared));
        TN_PUSH(r->scratch, r->scope->operands, operand);
        return TN_OK;
    }
    return tn_constant_follows(r->s) ? read_constant_operand(r, user) : tn_read_edge(r, user);
}

static tn_status read_argument(tn_reader *r, tn_node *node)
{
    if (!tn_attr_follows(r->s))
        return read_operand(r, node);
    const char *at = r->s->next;
    tn_attr attr;
    TN_TRY(tn_read_attr(r, node, &attr));
    if (tn_own_attr(node, attr.name))
        return tn_scan_fail(tn_scanner_at(r, at), "the attribute '%s' is given twice", attr.name);
    if (tn_bind_attr(r->bindings, &attr))
        tn_put_attr(node, attr);
    return TN_OK;
}

tn_status tn_read_op(tn_reader *r, const char **op, const char **domain)
{
    bool is_bare = tn_bare_name_size(r->s) > 0;
    TN_TRY(tn_text_scan_name(r->s, op));
    const char *dot = is_bare ? strrchr(*op, '.') : NULL;
    *domain = "";
    if (dot) {
        *domain = tn_strndup(r->model->arena, *op, (size_t)(dot - *op));
        *op = dot + 1;
    } else if (!is_bare && tn_scan_accept(r->s, ".")) {
        *domain = *op;
        TN_TRY(tn_text_scan_name(r->s, op));
    }
    if (!**op)
        return tn_scan_fail(r->s, "the op has no name");
    if (*tn_plain_domain(*domain) && !tn_streq(*domain, TN_STRUCTURE_DOMAIN) &&
        !tn_model_opset(r->model, *domain))
        TN_TRY(tn_model_import(r->model, *domain, 1));
    return TN_OK;
}

static tn_status read_call(tn_reader *r, const heading *h, tn_node **node)
{
    if (tn_constant_follows(r->s))
        return tn_scan_fail(r->s, "expected an op, or 'input' or 'const' before the dtype");
    const char *at = r->s->next, *op, *domain;
    TN_TRY(tn_read_op(r, &op, &domain));
    TN_TRY(start_named(r, h, op, domain, node));
    if ((*node)->kind == TN_CAPTURE || (*node)->kind == TN_OUTPUT)
        return tn_scan_fail(tn_scanner_at(r, at), "'%s' cannot be called like an op", op);
    TN_TRY(tn_scan_expect(r->s, "("));
    for (bool is_first = true, ended;; is_first = false) {
        TN_TRY(tn_scan_list_end(r->s, ")", is_first, &ended));
        if (ended)
            return TN_OK;
        TN_TRY(read_argument(r, *node));
    }
}

static tn_status read_input(tn_reader *r, const heading *h, tn_node **node)
{
    const tn_dialect *dialect = r->model->dialect;
    tn_desc type;
    TN_TRY(tn_read_type(r, &type));
    bool has_default = tn_accept_on_line(r->s, "default");
    const char *op = has_default ? dialect->defaulted_input_op : NULL;
    TN_TRY(start_named(r, h, op ? op : dialect->input_op, dialect->structure_domain, node));
    tn_put_dtype(*node, "dtype", type.dtype);
    tn_put_attr(*node, tn_attr_of(r->model->arena, "shape", TN_ATTR_SHAPE, &type.shape));
    if (type.layout) {
        tn_value *value =
            dialect->names_nodes ? tn_node_push_output(*node, "") : tn_output(*node, 0);
        value->declared = TN_DUP(r->model->arena, tn_desc, &type, 1);
        value->desc.layout = type.layout;
    }
    return has_default ? read_operand(r, *node) : TN_OK;
}

static tn_status read_const(tn_reader *r, const heading *h, tn_node **node)
{
    const tn_dialect *dialect = r->model->dialect;
    TN_TRY(start_named(r, h, dialect->const_op, dialect->structure_domain, node));
    return read_value(r, *node, h->name);
}

static tn_status read_capture(tn_reader *r, const heading *h, tn_node **node)
{
    const char *name;
    if (!r->scope->outer || r->model->dialect->names_nodes)
        return tn_scan_fail(tn_scanner_at(r, h->at),
                            "only a body can capture a value, and only in ONNX");
    TN_TRY(tn_text_scan_name(r->s, &name));
    TN_TRY(start_named(r, h, "capture", TN_STRUCTURE_DOMAIN, node));
    tn_capture_outer(r, *node, name, h->at);
    return TN_OK;
}

static tn_status read_definition(tn_reader *r, const heading *h, tn_node **node)
{
    if (h->names.count != 1)
        return read_call(r, h, node);
    if (tn_accept_keyword(r->s, "input"))
        return read_input(r, h, node);
    if (tn_accept_keyword(r->s, "capture"))
        return read_capture(r, h, node);
    tn_scanner ahead = *r->s;
    if (tn_accept_keyword(r->s, "const") || tn_accept_keyword(&ahead, "random"))
        return read_const(r, h, node);
    return read_call(r, h, node);
}

/* In a GraphDef, these also say how many outputs an op without a row has. */
static tn_status read_result_types(tn_reader *r, tn_node *node)
{
    for (int i = 0; i == 0 || tn_accept_on_line(r->s, ","); i++) {
        if (i == node->outputs.count && (!r->model->dialect->names_nodes || i == TN_MAX_OUTPUTS))
            return tn_scan_fail(r->s, "there are more types than outputs");
        tn_value *output =
            i < node->outputs.count ? tn_output(node, i) : tn_node_push_output(node, "");
        if (!accept_blank(r->s))
            TN_TRY(read_declaration(r, &output->declared));
    }
    return TN_OK;
}

tn_status tn_read_node(tn_reader *r)
{
    heading h;
    tn_node *node;
    TN_TRY(read_heading(r, &h));
    TN_TRY(read_definition(r, &h, &node));
    if (tn_accept_on_line(r->s, "->"))
        TN_TRY(read_result_types(r, node));
    if (!r->model->dialect->names_nodes && tn_accept_on_line(r->s, "as"))
        TN_TRY(tn_text_scan_name(r->s, &node->name));
    if (tn_accept_on_line(r->s, "on"))
        TN_TRY(tn_text_scan_name(r->s, &node->device));
    return TN_OK;
}
