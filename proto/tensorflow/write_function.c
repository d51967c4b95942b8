/* From bodies to the library. A body that is as its function defines it stays a reference to that
 * function; any other becomes a function of its own, with no attributes. */
#include "graph/call.h"
#include "graph/ports.h"
#include "proto/tensorflow/graphdef.h"

static char *output_name(tn_arena *arena, int index)
{
    return tn_format(arena, "output_%d", index);
}

char *tn_tf_spell_in_function(tn_arena *arena, const tn_value *value)
{
    const tn_node *node = value->node;
    if (node->kind == TN_INPUT)
        return (char *)node->name;
    if (tn_is_direct_call(node) && !tn_is_in_file(tn_node_body(node, 0)))
        return tn_format(arena, "%s:%s:0", node->name, output_name(arena, value->index));
    if (value->port)
        return tn_format(arena, "%s:%s", node->name, value->port);
    tn_port port = node->op ? tn_port_at(node, &node->op->outputs, value->index) : (tn_port){0};
    return tn_format(arena, "%s:%s:%d", node->name, port.arg ? port.arg->name : "output",
                     port.arg ? port.position : value->index);
}

static TnTf__Arg *new_arg(tn_arena *arena, const char *name, tn_dtype dtype)
{
    TnTf__Arg *arg = TN_MESSAGE(arena, tn_tf__arg, NULL);
    arg->name = (char *)name;
    TN_SET(arg, type, tn_dtype_code(TN_TENSORFLOW, tn_without_ref(dtype)));
    return arg;
}

static TnTf__Binding *new_binding(tn_arena *arena, char *key, char *value)
{
    TnTf__Binding *binding = TN_MESSAGE(arena, tn_tf__binding, NULL);
    binding->key = key;
    binding->value = value;
    return binding;
}

/* The owner states the dtypes of all outputs but a loop condition's. */
static tn_dtype output_dtype(const tn_graph *body, int index)
{
    const tn_node *owner = body->owner;
    const tn_attr *cond = owner->kind == TN_WHILE ? tn_own_attr(owner, "cond") : NULL;
    bool is_cond = cond && cond->graphs[0] == body;
    tn_dtype dtype = tn_stated_dtype(tn_graph_output(body, index));
    if (!dtype && !is_cond && tn_output(owner, index))
        dtype = tn_stated_dtype(tn_output(owner, index));
    return dtype || !is_cond ? dtype : TN_BOOL;
}

static void write_interface(tn_arena *arena, const tn_graph *body, TnTf__Function *function)
{
    TnTf__Op *op = function->signature;
    for (int i = 0; i < body->inputs.count; i++) {
        const tn_node *input = body->inputs.at[i];
        TN_APPEND(arena, op, input_arg, new_arg(arena, input->name, tn_dtype_attr(input, "dtype")));
    }
    for (int i = 0; i < body->outlets.count; i++) {
        char *name = output_name(arena, i);
        TN_APPEND(arena, op, output_arg, new_arg(arena, name, output_dtype(body, i)));
        TN_APPEND(
            arena, function, ret,
            new_binding(arena, name, tn_tf_spell_in_function(arena, tn_graph_output(body, i))));
    }
    for (int i = 0; i < body->result->controls.count; i++) {
        char *name = tn_format(arena, "control_%d", i);
        TN_APPEND(arena, op, control_output, name);
        TN_APPEND(
            arena, function, control_ret,
            new_binding(arena, name, (char *)body->result->controls.at[i]->value->node->name));
    }
    TN_EACH_NODE (node, body)
        if (!op->is_stateful && tn_node_has_effects(node))
            TN_SET(op, is_stateful, true);
}

static tn_status define(tn_tf_writer *w, const tn_graph *body, const char *name)
{
    tn_arena *arena = w->serialiser->arena;
    TnTf__Function *function = TN_MESSAGE(arena, tn_tf__function, NULL);
    function->signature = TN_MESSAGE(arena, tn_tf__op, NULL);
    function->signature->name = (char *)name;
    const TnTf__Function *origin =
        body->function && !body->function->text ? body->function->origin : NULL;
    for (size_t i = 0; origin && i < origin->n_attr; i++)
        if (!tn_streq(tn_or_empty(origin->attr[i]->key), "_input_shapes"))
            TN_APPEND(arena, function, attr, origin->attr[i]);
    write_interface(arena, body, function);
    TN_TRY(tn_tf_write_nodes(w, body, &function->node_def, &function->n_node_def));
    TN_PUSH(arena, w->functions, function);
    return TN_OK;
}

/* A function of the text form is written once for each set of attributes. `body` may be NULL. */
static tn_status define_once(tn_tf_writer *w, const tn_node *owner, const tn_function *function,
                             tn_graph *body, tn_callee *callee)
{
    tn_arena *arena = w->serialiser->arena;
    tn_attr wanted = tn_attr_of(arena, "", TN_ATTR_FUNCTION, callee);
    for (int i = 0; i < w->instances.count; i++) {
        if (tn_attr_equal(&w->instances.at[i], &wanted)) {
            *callee = (tn_callee){w->instances.at[i].name};
            return TN_OK;
        }
    }
    if (!body || body->is_deferred)
        TN_TRY(tn_instantiate((tn_node *)owner, function, *callee, &body));
    wanted.name = tn_name_function(arena, &w->names, body);
    TN_PUSH(arena, w->instances, wanted);
    *callee = (tn_callee){wanted.name};
    return define(w, body, wanted.name);
}

static tn_status refer_to_body(tn_tf_writer *w, tn_graph *body, tn_callee *callee)
{
    *callee = body->callee;
    if (tn_is_in_file(body))
        return TN_OK;
    if (body->function && body->function->text && tn_is_as_defined(body))
        return define_once(w, body->owner, body->function, body, callee);
    *callee = (tn_callee){tn_name_function(w->serialiser->arena, &w->names, body)};
    return define(w, body, callee->name);
}

static tn_status refer_to_item(tn_tf_writer *w, const tn_node *node, const tn_attr *attr, int index,
                               tn_callee *callee)
{
    if (attr->kind == TN_ATTR_GRAPH)
        return refer_to_body(w, attr->graphs[index], callee);
    *callee = attr->callees[index];
    const tn_function *function = tn_find_function(node->graph->model, "", callee->name);
    return function && function->text ? define_once(w, node, function, NULL, callee) : TN_OK;
}

tn_status tn_tf_refer_to_functions(tn_tf_writer *w, const tn_node *node, tn_attr *attr)
{
    tn_callee *callees = TN_ARRAY(w->serialiser->arena, tn_callee, attr->count);
    for (int i = 0; i < attr->count; i++) {
        TN_TRY(refer_to_item(w, node, attr, i, &callees[i]));
        attr->origin = tn_map_get(&w->names.taken, callees[i].name) ? NULL : attr->origin;
    }
    attr->kind = TN_ATTR_FUNCTION;
    attr->callees = callees;
    return TN_OK;
}

static const char *function_named_in(const tn_message *message)
{
    const TnTf__Node *node = TN_ORIGIN(tn_tf__node, message);
    const TnTf__Callee *callee = TN_ORIGIN(tn_tf__callee, message);
    const TnTf__Function *function = TN_ORIGIN(tn_tf__function, message);
    if (function)
        return function->signature ? function->signature->name : NULL;
    return node ? node->op : callee ? callee->name : NULL;
}

TnTf__Library *tn_tf_library_for(tn_arena *arena, const TnTf__Library *all,
                                 const TnTf__Graph *graph)
{
    if (!all)
        return NULL;
    TnTf__Graph nodes = *graph;
    nodes.library = NULL;
    TnTf__Library *used = TN_MESSAGE(arena, tn_tf__library, NULL);
    used->function = TN_DUP(arena, TnTf__Function *, all->function, all->n_function);
    used->n_function = tn_keep_called_functions(arena, function_named_in, &nodes.base,
                                                (tn_message **)used->function, all->n_function);
    return used->n_function ? used : NULL;
}

void tn_tf_write_library(tn_tf_writer *w, const tn_model *model, TnTf__Graph *graph)
{
    tn_arena *arena = w->serialiser->arena;
    if (w->functions.count > 0) {
        const TnTf__Library *old = graph->library;
        graph->library = TN_MESSAGE(arena, tn_tf__library, old);
        graph->library->n_function = 0;
        for (size_t i = 0; old && i < old->n_function; i++)
            TN_APPEND(arena, graph->library, function, old->function[i]);
        for (int i = 0; i < w->functions.count; i++)
            TN_APPEND(arena, graph->library, function, w->functions.at[i]);
    }
    if (!model->omits_unused_functions || !graph->library || graph->library->n_function == 0)
        return;
    TnTf__Library *used = tn_tf_library_for(arena, graph->library, graph);
    if (!used || used->n_function < graph->library->n_function)
        graph->library = used;
}
