/* Writes the line of one node. */
#include "graph/text/syntax.h"

#include <tenon/pass.h>

static const tn_dialect *dialect_of(const tn_node *node)
{
    return node->graph->model->dialect;
}

/* Whether the node is that op of the dialect, with no more to it than its short form says. */
static bool is_plain(const tn_node *node, const char *op, const char *attr)
{
    bool plain = node->op && tn_streq(node->op_name, op) &&
                 tn_streq(node->domain, dialect_of(node)->structure_domain) &&
                 node->outputs.count == 1 && node->controls.count == 0 && tn_has_attr(node, attr);
    for (int i = 0; plain && i < node->attrs.count; i++)
        plain = tn_streq(node->attrs.at[i].name, attr) || tn_streq(node->attrs.at[i].name, "dtype");
    return plain;
}

static const tn_tensor *plain_constant(const tn_node *node)
{
    const tn_attr *value = tn_own_attr(node, "value");
    return is_plain(node, dialect_of(node)->const_op, "value") &&
                   tn_attr_is(value, TN_ATTR_TENSOR, false)
               ? value->tensors[0]
               : NULL;
}

static bool is_plain_input(const tn_node *node)
{
    const char *op = node->inputs.count > 0 ? dialect_of(node)->defaulted_input_op : NULL;
    return is_plain(node, op ? op : dialect_of(node)->input_op, "shape") &&
           tn_attr_is(tn_own_attr(node, "dtype"), TN_ATTR_DTYPE, false) &&
           tn_attr_is(tn_find_attr(node, "shape"), TN_ATTR_SHAPE, false);
}

/* Whether reading it as an operand gives it the name that it has. */
static bool has_operand_name(const tn_value *value)
{
    const tn_node *user = value->uses->user;
    const char *name = tn_value_stem(value), *slash = strrchr(name, '/');
    int index = 0;
    for (const char *c = slash ? slash + 1 : ""; *c >= '0' && *c <= '9' && index < TN_MAX_OUTPUTS;)
        index = 10 * index + *c++ - '0';
    if (!slash || tn_input(user, index) != value)
        return false;
    tn_arena *scratch = tn_arena_new(tn_arena_of(user));
    bool same = tn_streq(name, tn_operand_name(scratch, user, index));
    tn_arena_free(scratch);
    return same;
}

static bool is_input_edge(const tn_use *use)
{
    for (int i = 0; i < use->user->captures.count; i++)
        if (use->user->captures.at[i] == use)
            return false;
    return use->user->kind != TN_OUTPUT;
}

static bool is_written_as_operand(const tn_writer *w, const tn_node *node)
{
    if (node->kind == TN_UNCONNECTED)
        return true;
    const tn_tensor *tensor = plain_constant(node);
    const tn_value *value = tn_output(node, 0);
    if (!tensor || !*value->name)
        return tensor != NULL;
    if (w->one_line || tn_node_use_count(node) != 1 || !value->uses || !is_input_edge(value->uses))
        return false;
    if (w->options.inline_constants && !tn_is_random_constant(tensor) &&
        tn_is_short_constant(tensor))
        return !*node->device || tn_streq(node->device, value->uses->user->device);
    bool is_anonymous = dialect_of(node)->names_nodes || !*node->name;
    return !*node->device && is_anonymous && has_operand_name(value);
}

static const tn_value *captured_by(const tn_node *node)
{
    const tn_node *owner = node->kind == TN_CAPTURE ? node->graph->owner : NULL;
    const tn_attr *index = owner ? tn_own_attr(node, "index") : NULL;
    return index && index->ints[0] < owner->captures.count
               ? owner->captures.at[index->ints[0]]->value
               : NULL;
}

bool tn_node_is_implied(const tn_writer *w, const tn_node *node)
{
    const tn_value *outer = captured_by(node);
    if (outer)
        return tn_node_use_count(node) > 0 && tn_streq(outer->name, node->outputs.at[0]->name);
    return is_written_as_operand(w, node);
}

static void write_reference(tn_text *out, const tn_value *value)
{
    int port;
    const char *stem = tn_value_stem(value);
    bool needs_port = value->index > 0 || stem[tn_split_port(stem, &port)];
    tn_write_name(out, needs_port ? value->name : stem);
}

static const tn_desc *declaration_of(const tn_value *value)
{
    static const tn_desc unknown = {.shape = {TN_UNKNOWN_RANK}};
    return value->declared ? value->declared : &unknown;
}

static void write_operand(tn_writer *w, const tn_node *user, int index)
{
    const tn_value *value = tn_input(user, index);
    if (!value) {
        tn_text_add(w->out, "_");
    } else if (!is_written_as_operand(w, value->node)) {
        write_reference(w->out, value);
    } else if (value->node->kind == TN_UNCONNECTED) {
        tn_text_add(w->out, "unconnected ");
        tn_write_type(w->out, declaration_of(value));
    } else {
        tn_write_constant(w, tn_operand_name(w->out->arena, user, index),
                          plain_constant(value->node));
    }
}

/* `*separator` goes before each item, and is a comma after the first. */
static void separate(tn_writer *w, const char **separator)
{
    tn_text_add(w->out, *separator);
    *separator = ", ";
}

static void write_controls(tn_writer *w, const tn_node *node, const char **separator)
{
    for (int i = 0; i < node->controls.count; i++) {
        separate(w, separator);
        tn_text_add(w->out, "^");
        tn_write_name(w->out, node->controls.at[i]->value->node->name);
    }
}

static void write_outputs(tn_writer *w, const tn_graph *graph)
{
    const char *separator = " ";
    tn_text_add(w->out, "output");
    for (int i = 0; i < graph->outlets.count; i++) {
        const tn_value *value = tn_graph_output(graph, i);
        const char *label = graph->outlets.at[i].label;
        separate(w, &separator);
        if (!label || tn_lookup_value(graph, label) != value) {
            write_reference(w->out, value);
            tn_text_add(w->out, label ? " as " : "");
        }
        if (label)
            tn_write_name(w->out, label);
    }
    write_controls(w, graph->result, &separator);
}

static void write_heading(tn_text *out, const tn_node *node)
{
    bool names_nodes = dialect_of(node)->names_nodes;
    if (names_nodes)
        tn_write_name(out, node->name);
    for (int i = 0; !names_nodes && i < node->outputs.count; i++) {
        tn_text_add(out, i ? ", " : "");
        if (*node->outputs.at[i]->name)
            tn_write_name(out, node->outputs.at[i]->name);
        else
            tn_text_add(out, "_");
    }
    tn_text_add(out, names_nodes || node->outputs.count ? " = " : "() = ");
}

static bool is_reserved(const char *op)
{
    tn_scanner s = tn_scanner_of(NULL, op);
    return tn_streq(op, "input") || tn_streq(op, "const") || tn_streq(op, "random") ||
           tn_streq(op, "capture") || tn_accept_dtype(&s);
}

static void write_op(tn_text *out, const char *op, const char *domain)
{
    bool is_bare = tn_is_bare_name(op) && !strchr(op, '.') &&
                   (*domain ? tn_is_bare_name(domain) : !is_reserved(op));
    if (is_bare) {
        tn_text_printf(out, "%s%s%s", domain, *domain ? "." : "", op);
        return;
    }
    if (*domain) {
        tn_text_quoted(out, domain, strlen(domain));
        tn_text_add(out, ".");
    }
    tn_text_quoted(out, op, strlen(op));
}

static void write_call(tn_writer *w, const tn_node *node)
{
    const char *separator = "";
    write_op(w->out, node->op_name, node->domain);
    tn_text_add(w->out, "(");
    for (int i = 0; i < node->inputs.count; i++) {
        separate(w, &separator);
        write_operand(w, node, i);
    }
    write_controls(w, node, &separator);
    for (int i = 0; i < node->attrs.count; i++) {
        const tn_attr *attr = &node->attrs.at[i];
        if (tn_attr_is_implied(node, attr) || tn_streq(attr->name, TN_NEED_INFER_AGAIN))
            continue;
        if (tn_streq(attr->name, TN_BODY) && node->kind == TN_CALL &&
            tn_is_written_by_name(attr->graphs[0])) {
            tn_check_written(w, node->graph->model, node->domain, node->op_name);
            continue;
        }
        separate(w, &separator);
        tn_write_attr(w, node, attr);
    }
    tn_text_add(w->out, ")");
}

static void write_input(tn_writer *w, const tn_node *node)
{
    tn_desc type = {(tn_dtype)tn_own_attr(node, "dtype")->ints[0],
                    declaration_of(node->outputs.at[0])->layout,
                    tn_find_attr(node, "shape")->shapes[0]};
    bool is_from_file = node->origin || node->outputs.at[0]->origin;
    tn_text_add(w->out, "input ");
    if (type.dtype == TN_UNTYPED && is_from_file && !node->graph->owner)
        tn_write_refusal(w, "the type of the input", tn_node_label(node));
    else
        tn_write_type(w->out, &type);
    if (node->inputs.count > 0) {
        tn_text_add(w->out, " default ");
        write_operand(w, node, 0);
    }
}

/* Declared types matter only where no row says better, so abbreviating drops the others. */
static void write_result_types(tn_writer *w, const tn_node *node)
{
    int count = 0;
    for (int i = 0; i < node->outputs.count; i++) {
        const tn_value *output = node->outputs.at[i];
        bool is_unimplied = dialect_of(node)->names_nodes && !node->op && !output->uses &&
                            i == node->outputs.count - 1;
        if (output->declared ? !node->op || !w->options.abbreviate : is_unimplied && !w->one_line)
            count = i + 1;
    }
    for (int i = 0; i < count; i++) {
        const tn_desc *declared = node->outputs.at[i]->declared;
        tn_text_add(w->out, i ? ", " : " -> ");
        if (!declared)
            tn_text_add(w->out, "_");
        else if (node->graph->model->shapes_stale)
            tn_write_type(w->out, &(tn_desc){declared->dtype, .shape = tn_unknown_shape()});
        else
            tn_write_type(w->out, declared);
    }
}

static void write_definition(tn_writer *w, const tn_node *node)
{
    if (is_plain_input(node)) {
        write_input(w, node);
    } else if (plain_constant(node)) {
        tn_text_add(w->out, tn_is_random_constant(plain_constant(node)) ? "" : "const ");
        tn_write_constant(w, tn_value_stem(node->outputs.at[0]), plain_constant(node));
    } else if (captured_by(node)) {
        tn_text_add(w->out, "capture ");
        write_reference(w->out, captured_by(node));
    } else {
        write_call(w, node);
        write_result_types(w, node);
    }
}

static void write_suffix(tn_text *out, const char *keyword, const char *name)
{
    if (*name) {
        tn_text_add(out, keyword);
        tn_write_name(out, name);
    }
}

void tn_write_node(tn_writer *w, const tn_node *node)
{
    if (node == node->graph->result) {
        write_outputs(w, node->graph);
        return;
    }
    write_heading(w->out, node);
    write_definition(w, node);
    if (!dialect_of(node)->names_nodes && !w->one_line)
        write_suffix(w->out, " as ", node->name);
    write_suffix(w->out, " on ", node->device);
}
