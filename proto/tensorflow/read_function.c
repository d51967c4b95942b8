/* From a FunctionDef to a signature, and to a body for each of its calls. */
#include "graph/ports.h"
#include "proto/tensorflow/graphdef.h"

/* `arg`, `arg:index`, `node:output` or `node:output:index`. */
typedef struct reference {
    const char *text;
    size_t name_size;
    const char *output; /* NULL for an argument. */
    int index;          /* Negative for the whole list. */
} reference;

static reference parse_reference(tn_arena *arena, const char *text)
{
    reference r = {text, strcspn(text, ":")};
    size_t size = tn_split_port(text, &r.index);
    r.index = text[size] ? r.index : -1;
    if (size > r.name_size)
        r.output = tn_strndup(arena, text + r.name_size + 1, size - r.name_size - 1);
    return r;
}

static bool find_output(const tn_node *node, const char *name, int *first, int *count)
{
    const tn_args *outputs = &node->op->outputs;
    *first = 0;
    for (int i = 0; i < outputs->count; i++) {
        *count = tn_arg_width(node, &outputs->at[i]);
        if (outputs->count == 1 || tn_streq(outputs->at[i].name, name))
            return true;
        *first += *count;
    }
    return false;
}

/* No op of TensorFlow's has one of these names on any output but its first. */
static bool comes_first(const tn_node *node, const char *output)
{
    static const char *const names[] = {"output",      "handle",        "y",
                                        "z",           "out",           "outputs",
                                        "activations", "output_handle", "table_handle"};
    const tn_attr *recorded = tn_own_attr(node, "_output_shapes");
    bool first = recorded && recorded->count == 1;
    for (int i = 0; i < TN_COUNT(names); i++)
        first |= tn_streq(names[i], output);
    return first;
}

/* Only the op's definition can say which of its outputs a name means. */
static tn_status find_opaque_output(tn_node *node, reference r, tn_value **value)
{
    int index = (int)tn_max(r.index, 0);
    const char *port = tn_format(tn_arena_of(node), "%s:%d", r.output, index);
    for (int i = 0; i < node->outputs.count; i++) {
        *value = node->outputs.at[i];
        if ((*value)->port && tn_streq((*value)->port, port))
            return TN_OK;
    }
    int place = comes_first(node, r.output) ? index : tn_place_of_output(node, r.output, index);
    const tn_value *there = place >= 0 ? tn_output(node, place) : NULL;
    bool is_placed = place >= 0 && !(there && there->port);
    TN_TRY(tn_tf_demand_output(node, is_placed ? place : node->outputs.count, value));
    (*value)->port = port;
    (*value)->is_misplaced = !is_placed;
    return TN_OK;
}

static tn_status add_inputs(const tn_node *bindings, tn_node *user, const char *text)
{
    tn_graph *body = user->graph;
    reference r = parse_reference(tn_arena_of(user), text);
    tn_node *source = r.output ? tn_lookup_node(body, text, r.name_size) : NULL;
    if (source && !source->op) {
        tn_value *value;
        TN_TRY(find_opaque_output(source, r, &value));
        tn_node_push_input(user, value);
        return TN_OK;
    }

    int first = 0, count = 0;
    bool found = r.output ? source && find_output(source, r.output, &first, &count)
                          : tn_find_argument(bindings, text, r.name_size, &first, &count);
    if (!found || r.index >= count)
        return tn_fail(TN_INVALID, "its input '%s' is not in the function", text);
    for (int i = (int)tn_max(r.index, 0); i < (r.index < 0 ? count : r.index + 1); i++) {
        tn_value *value = source ? tn_output(source, first + i) : tn_graph_input(body, first + i);
        if (source)
            value->port = tn_format(tn_arena_of(user), "%s:%d", r.output, i);
        tn_node_push_input(user, value);
    }
    return TN_OK;
}

static tn_status add_control(tn_node *user, const char *name)
{
    tn_node *source = tn_lookup_node(user->graph, name, strlen(name));
    if (!source)
        return tn_fail(TN_INVALID, "it waits for '%s', which is not in the function", name);
    tn_node_push_control(user, source);
    return TN_OK;
}

static tn_status connect(const tn_node *bindings, tn_node *node, const TnTf__Node *message)
{
    for (size_t i = 0; i < message->n_input; i++) {
        const char *input = message->input[i];
        TN_TRY(*input == '^' ? add_control(node, input + 1) : add_inputs(bindings, node, input));
    }
    return TN_OK;
}

static tn_status read_outputs(const tn_node *bindings, tn_graph *body,
                              const TnTf__Function *message)
{
    tn_arena *arena = body->model->arena;
    tn_map returned = {0};
    for (size_t i = 0; i < message->n_ret; i++)
        *tn_map_slot(arena, &returned, tn_or_empty(message->ret[i]->key)) = message->ret[i]->value;
    for (int i = 0; i < bindings->op->outputs.count; i++) {
        const char *name = bindings->op->outputs.at[i].name, *source = tn_map_get(&returned, name);
        TN_TRY_AT(add_inputs(bindings, body->result, tn_or_empty(source)), "output '%s'", name);
        while (body->outlets.count < body->result->inputs.count)
            TN_PUSH(arena, body->outlets, (tn_outlet){name});
    }
    for (size_t i = 0; i < message->n_control_ret; i++)
        TN_TRY(add_control(body->result, tn_or_empty(message->control_ret[i]->value)));
    return TN_OK;
}

/* A function that names no control outputs runs whatever has effects. */
static void await_effects(tn_graph *body)
{
    TN_EACH_NODE (node, body)
        if (tn_node_use_count(node) == 0 && tn_node_has_effects(node))
            tn_node_push_control(body->result, node);
}

static tn_status read_body(const tn_node *bindings, tn_graph *body)
{
    const TnTf__Function *message = body->function->origin;
    tn_node *first = NULL;
    for (size_t i = 0; i < message->n_node_def; i++) {
        tn_node *node;
        TN_TRY(tn_tf_read_node(body, message->node_def[i], bindings, &node));
        if (node->kind == TN_INPUT)
            tn_node_make_opaque(node);
        first = first ? first : node;
    }
    for (tn_node *node = first; node; node = node->next)
        TN_TRY_NODE(connect(bindings, node, node->origin), node);
    TN_TRY(read_outputs(bindings, body, message));
    TN_TRY(tn_tf_finish_nodes(body));
    if (message->n_control_ret == 0 && message->signature->is_stateful)
        await_effects(body);
    return TN_OK;
}

static const char *unless_empty(const char *name)
{
    return name && *name ? name : NULL;
}

static tn_args read_args(tn_arena *arena, TnTf__Arg *const *messages, size_t count)
{
    tn_args args = {0};
    for (size_t i = 0; i < count; i++) {
        const TnTf__Arg *m = messages[i];
        const char *list = unless_empty(m->type_list_attr);
        TN_PUSH(arena, args,
                (tn_arg){tn_or_empty(m->name), tn_dtype_from_code(TN_TENSORFLOW, m->type),
                         list ? list : unless_empty(m->type_attr), unless_empty(m->number_attr),
                         list != NULL, m->is_ref});
    }
    return args;
}

static tn_status read_value(tn_arena *arena, char *name, TnTf__Value *value, tn_attr *attr)
{
    TnTf__Attr *message = TN_MESSAGE(arena, tn_tf__attr, NULL);
    message->key = name;
    message->value = value;
    return tn_tf_read_attr(arena, message, attr);
}

static tn_status read_attr_def(tn_arena *arena, const TnTf__AttrDef *message, tn_attr_defs *defs)
{
    tn_attr_def def = {{tn_or_empty(message->name)},
                       message->default_value != NULL,
                       .minimum = message->has_minimum ? message->minimum : INT64_MIN};
    tn_scanner kind = tn_scanner_of(arena, tn_or_empty(message->type));
    TN_TRY(tn_scan_attr_kind(&kind, &def.value));
    if (message->default_value)
        TN_TRY(read_value(arena, message->name, message->default_value, &def.value));
    if (message->allowed_values)
        TN_TRY(read_value(arena, message->name, message->allowed_values, &def.allowed));
    if (def.value.kind != TN_ATTR_OPAQUE) /* An empty list does not say of what. */
        TN_PUSH(arena, *defs, def);
    return TN_OK;
}

static tn_status read_function(tn_model *model, const TnTf__Function *message)
{
    const TnTf__Op *op = message->signature;
    tn_function *function = tn_add_function(model, "", op->name);
    function->read = read_body;
    function->origin = message;
    function->signature.inputs = read_args(model->arena, op->input_arg, op->n_input_arg);
    function->signature.outputs = read_args(model->arena, op->output_arg, op->n_output_arg);
    TN_TRY(tn_check_attr_count(op->n_attr));
    for (size_t i = 0; i < op->n_attr; i++)
        TN_TRY(read_attr_def(model->arena, op->attr[i], &function->signature.attrs));
    return TN_OK;
}

tn_status tn_tf_read_library(tn_model *model, const TnTf__Library *message)
{
    for (size_t i = 0; message && i < message->n_function; i++) {
        const TnTf__Function *function = message->function[i];
        if (function->signature && function->signature->name)
            TN_TRY_AT(read_function(model, function), "function '%s'", function->signature->name);
    }
    return TN_OK;
}
