#include "graph/function.h"

#include "graph/dialect.h"
#include "graph/ports.h"

tn_function *tn_add_function(tn_model *model, const char *domain, const char *name)
{
    tn_function *function = TN_NEW(model->arena, tn_function);
    void **slot = tn_map_slot(model->arena, &model->library->by_name, name);
    *function = (tn_function){
        {name, TN_CALL, .domain = domain}, {&function->spec, .parsed = true}, .earlier = *slot};
    *slot = function;
    TN_PUSH(model->arena, model->library->all, function);
    return function;
}

const tn_function *tn_find_function(const tn_model *model, const char *domain, const char *name)
{
    const tn_function *function = tn_map_get(&model->library->by_name, name);
    while (function && !tn_streq(tn_plain_domain(function->spec.domain), tn_plain_domain(domain)))
        function = function->earlier;
    return function;
}

static tn_callee bind_callee(const tn_node *bindings, tn_callee callee)
{
    tn_attr *attrs = TN_ARRAY(tn_arena_of(bindings), tn_attr, callee.attr_count);
    int count = 0;
    for (int i = 0; i < callee.attr_count; i++) {
        attrs[count] = callee.attrs[i];
        count += tn_bind_attr(bindings, &attrs[count]);
    }
    return (tn_callee){callee.name, attrs, count};
}

bool tn_bind_attr(const tn_node *bindings, tn_attr *attr)
{
    if (bindings && attr->kind == TN_ATTR_REFERENCE && attr->count == 1) {
        const char *name = attr->name;
        const tn_attr *bound = tn_find_attr(bindings, attr->strings[0].data);
        *attr = bound ? *bound : *attr;
        attr->name = name;
        return bound != NULL;
    }
    if (bindings && attr->kind == TN_ATTR_FUNCTION) {
        tn_callee *callees = TN_ARRAY(tn_arena_of(bindings), tn_callee, attr->count);
        for (int i = 0; i < attr->count; i++)
            callees[i] = bind_callee(bindings, attr->callees[i]);
        attr->callees = callees;
        attr->origin = NULL;
    }
    return true;
}

bool tn_find_argument(const tn_node *bindings, const char *name, size_t size, int *first,
                      int *count)
{
    *first = 0;
    for (int i = 0; i < bindings->op->inputs.count; i++) {
        const tn_arg *arg = &bindings->op->inputs.at[i];
        *count = tn_arg_width(bindings, arg);
        if (strncmp(arg->name, name, size) == 0 && !arg->name[size])
            return true;
        *first += *count;
    }
    return false;
}

static tn_status check_width(const tn_node *bindings, const tn_args *args)
{
    enum { MOST_NAMED = 16384 }; /* Each use of one looks through them. */
    if (args->count > MOST_NAMED)
        return tn_fail(TN_INVALID, "it names more arguments than the limit of %d", MOST_NAMED);
    int64_t width = 0;
    for (int i = 0; i < args->count; i++)
        width += tn_arg_width(bindings, &args->at[i]);
    return width <= TN_MAX_OUTPUTS
               ? TN_OK
               : tn_fail(TN_INVALID, "it has more arguments than the limit of %d", TN_MAX_OUTPUTS);
}

static tn_status add_arguments(const tn_node *bindings, tn_graph *body)
{
    for (int a = 0; a < bindings->op->inputs.count; a++) {
        const tn_arg *arg = &bindings->op->inputs.at[a];
        bool is_list = arg->count_var || arg->is_type_list;
        for (int i = 0; i < tn_arg_width(bindings, arg); i++) {
            const char *name =
                is_list ? tn_format(body->model->arena, "%s/%d", arg->name, i) : arg->name;
            TN_TRY(tn_add_input(body, name, tn_port_dtype(bindings, (tn_port){arg, i}, NULL),
                                tn_unknown_shape(), &(tn_value *){NULL}));
        }
    }
    return TN_OK;
}

/* An opaque node stands for all that the function does. */
static tn_status read_stand_in(const tn_node *bindings, tn_graph *body)
{
    tn_node *node =
        tn_node_new(body, tn_unused_name(body, "recursion"), "recursion", TN_STRUCTURE_DOMAIN);
    for (int i = 0; i < body->inputs.count; i++)
        tn_node_push_input(node, tn_graph_input(body, i));
    for (int a = 0; a < bindings->op->outputs.count; a++) {
        const tn_arg *arg = &bindings->op->outputs.at[a];
        for (int i = 0; i < tn_arg_width(bindings, arg); i++) {
            tn_desc declared = {tn_port_dtype(bindings, (tn_port){arg, i}, NULL),
                                .shape = tn_unknown_shape()};
            tn_value *value = tn_node_push_output(node, "");
            value->declared = TN_DUP(body->model->arena, tn_desc, &declared, 1);
            tn_graph_push_output(body, value, (tn_outlet){arg->name});
        }
    }
    tn_node_push_control(body->result, node);
    body->is_deferred = true;
    return TN_OK;
}

static tn_status fill_body(const tn_node *bindings, tn_graph *body, tn_body_reader read)
{
    if (tn_body_depth(body) > TN_DEEPEST_BODY)
        return tn_fail(TN_INVALID,
                       "calls nest deeper than the limit of %d; is it a runaway recursion?",
                       TN_DEEPEST_BODY);
    TN_TRY(tn_check_attrs(bindings));
    TN_TRY(check_width(bindings, &bindings->op->inputs));
    TN_TRY(check_width(bindings, &bindings->op->outputs));
    TN_TRY(add_arguments(bindings, body));
    TN_TRY(read(bindings, body));
    body->is_edited = false;

    body->model->library->instantiated_nodes += body->node_ids;
    if (body->model->library->instantiated_nodes > TN_MOST_INSTANTIATED_NODES)
        return tn_fail(TN_INVALID, "the calls expand to more nodes than the limit of %d",
                       TN_MOST_INSTANTIATED_NODES);
    return TN_OK;
}

static tn_status instantiate(tn_node *owner, const tn_function *function, tn_callee callee,
                             tn_body_reader read, tn_graph **body)
{
    *body = tn_graph_new(owner->graph->model, owner);
    (*body)->function = function;
    (*body)->callee = callee;
    tn_node bindings = {.graph = *body,
                        .op = &function->signature,
                        .attrs = {(tn_attr *)callee.attrs, callee.attr_count}};
    TN_TRY_AT(fill_body(&bindings, *body, read), "function '%s'", function->spec.name);
    return TN_OK;
}

tn_status tn_instantiate(tn_node *owner, const tn_function *function, tn_callee callee,
                         tn_graph **body)
{
    return instantiate(owner, function, callee, function->read, body);
}

static tn_status make_body(tn_node *node, const tn_function *function, tn_callee callee,
                           tn_graph **body)
{
    bool recurs = false;
    for (const tn_graph *graph = node->graph; graph->owner; graph = graph->owner->graph)
        recurs |= graph->function == function;
    if (recurs && !node->graph->model->dialect->allows_recursion)
        return tn_fail(TN_INVALID, "the function '%s' is recursive, which ONNX forbids",
                       callee.name);
    return instantiate(node, function, callee, recurs ? read_stand_in : function->read, body);
}

static tn_status bind_direct_call(tn_node *node)
{
    tn_arena *arena = tn_arena_of(node);
    const tn_function *function = tn_find_function(node->graph->model, node->domain, node->op_name);
    function = function->choose ? function->choose(node, function) : function;
    if (!function || tn_node_body_count(node) > 0) { /* A graph cannot be handed on. */
        tn_node_make_opaque(node);
        return TN_OK;
    }
    node->op = &function->signature;
    tn_callee callee = {node->op_name, TN_DUP(arena, tn_attr, node->attrs.at, node->attrs.count),
                        node->attrs.count};
    tn_graph *body;
    TN_TRY(make_body(node, function, callee, &body));
    tn_put_attr(node, tn_attr_of(arena, TN_BODY, TN_ATTR_GRAPH, (const void *)&body));
    return TN_OK;
}

static bool wants_bodies(const tn_node *node, const tn_attr *attr)
{
    const tn_attr_def *def =
        attr->kind == TN_ATTR_FUNCTION ? tn_find_attr_def(node->op, attr->name) : NULL;
    return def && def->value.kind == TN_ATTR_GRAPH;
}

static bool lacks_function(const tn_node *node)
{
    for (int a = 0; a < node->attrs.count; a++)
        for (int i = 0; wants_bodies(node, &node->attrs.at[a]) && i < node->attrs.at[a].count; i++)
            if (!tn_find_function(node->graph->model, "", node->attrs.at[a].callees[i].name))
                return true;
    return false;
}

static tn_status bind_attr(tn_node *node, tn_attr *attr)
{
    tn_graph **bodies = TN_ARRAY(tn_arena_of(node), tn_graph *, attr->count);
    for (int i = 0; i < attr->count; i++) {
        tn_callee callee = attr->callees[i];
        TN_TRY(make_body(node, tn_find_function(node->graph->model, "", callee.name), callee,
                         &bodies[i]));
    }
    attr->kind = TN_ATTR_GRAPH;
    attr->graphs = bodies;
    return TN_OK;
}

tn_status tn_bind_functions(tn_node *node)
{
    if (!tn_is(node, TN_CONTROL))
        return TN_OK;
    const tn_attr *body = tn_own_attr(node, TN_BODY);
    if (body)
        return tn_attr_is(body, TN_ATTR_GRAPH, false) && node->kind == TN_CALL
                   ? TN_OK
                   : tn_fail(TN_INVALID, "the attribute '" TN_BODY "' is reserved");
    if (tn_is_direct_call(node))
        return bind_direct_call(node);
    if (tn_streq(node->domain, TN_STRUCTURE_DOMAIN))
        return tn_fail(TN_INVALID, "it has no body");
    if (lacks_function(node))
        tn_node_make_opaque(node);
    for (int i = 0; node->op && i < node->attrs.count; i++)
        if (wants_bodies(node, &node->attrs.at[i]))
            TN_TRY(bind_attr(node, &node->attrs.at[i]));
    return TN_OK;
}

bool tn_is_direct_call(const tn_node *node)
{
    return node->kind == TN_CALL &&
           (tn_own_attr(node, TN_BODY) ||
            tn_find_function(node->graph->model, node->domain, node->op_name));
}

bool tn_is_as_defined(const tn_graph *body)
{
    if (body->is_deferred)
        return true;
    if (body->is_edited || body->model->shapes_stale)
        return false;
    TN_EACH_NODE (node, body)
        for (int i = 0; i < tn_node_body_count(node); i++)
            if (!tn_is_as_defined(tn_node_body(node, i)))
                return false;
    return true;
}

bool tn_lies_in_function(const tn_graph *graph)
{
    for (; graph->owner; graph = graph->owner->graph)
        if (graph->owner->kind == TN_CALL)
            return true;
    return false;
}

int tn_body_depth(const tn_graph *graph)
{
    int depth = 0;
    for (; graph->owner; graph = graph->owner->graph)
        depth++;
    return depth;
}

const char *tn_inlined_name(tn_arena *arena, const tn_node *node)
{
    const char *own = node->outputs.count ? tn_value_stem(node->outputs.at[0]) : node->name;
    return node->graph->owner
               ? tn_format(arena, "%s/%s", tn_inlined_name(arena, node->graph->owner), own)
               : own;
}
