/* A model's local functions: their signatures, and what is written for a call. */
#include "proto/onnx/scope.h"

static const tn_function *choose_overload(const tn_node *call, const tn_function *function)
{
    const TnOnnx__Node *origin = TN_ORIGIN(tn_onnx__node, call->origin);
    const char *overload = tn_or_empty(origin ? origin->overload : NULL);
    for (; function; function = function->earlier) {
        const TnOnnx__Function *message = function->origin;
        if (tn_streq(tn_plain_domain(message->domain), tn_plain_domain(call->domain)) &&
            tn_streq(tn_or_empty(message->overload), overload))
            break;
    }
    for (int i = 0; function && i < function->signature.attrs.count; i++)
        if (function->signature.attrs.at[i].value.kind == TN_ATTR_GRAPH)
            return NULL; /* Only a node can own a graph. */
    return function;
}

static tn_args read_args(tn_arena *arena, char *const *names, size_t count)
{
    tn_args args = {0};
    for (size_t i = 0; i < count; i++)
        TN_PUSH(arena, args, (tn_arg){names[i], .optional = true});
    return args;
}

static tn_status read_function(tn_model *model, const TnOnnx__Function *message)
{
    tn_arena *arena = model->arena;
    tn_function *function =
        tn_add_function(model, tn_or_empty(message->domain), tn_or_empty(message->name));
    function->read = tn_onnx_read_function_body;
    function->choose = choose_overload;
    function->origin = message;
    function->signature.inputs = read_args(arena, message->input, message->n_input);
    function->signature.outputs = read_args(arena, message->output, message->n_output);
    TN_TRY(tn_check_attr_count(message->n_attribute_proto));
    for (size_t i = 0; i < message->n_attribute_proto; i++) {
        tn_attr_def def = {.has_default = true, .minimum = INT64_MIN};
        TN_TRY(tn_onnx_read_attr(arena, message->attribute_proto[i], &def.value));
        TN_PUSH(arena, function->signature.attrs, def);
    }
    return TN_OK;
}

tn_status tn_onnx_read_functions(tn_model *model, const TnOnnx__Model *message)
{
    for (size_t i = 0; i < message->n_functions; i++)
        TN_TRY_AT(read_function(model, message->functions[i]), "function '%s'",
                  tn_or_empty(message->functions[i]->name));
    return TN_OK;
}

static tn_status define(tn_scope *caller, const tn_graph *body, char *name)
{
    tn_arena *arena = caller->draft->arena;
    tn_scope scope = {caller->draft, body, .library = caller->library};
    TN_TRY(tn_scope_write_graph(&scope));

    TnOnnx__Model *model = caller->library->message;
    TnOnnx__Function *function = TN_MESSAGE(arena, tn_onnx__function, NULL);
    function->name = name;
    function->domain = (char *)body->owner->domain;
    function->node = scope.message->node;
    function->n_node = scope.message->n_node;
    function->opset_import = model->opset_import;
    function->n_opset_import = model->n_opset_import;
    for (size_t i = 0; i < scope.message->n_input; i++)
        TN_APPEND(arena, function, input, scope.message->input[i]->name);
    for (size_t i = 0; i < scope.message->n_output; i++)
        TN_APPEND(arena, function, output, scope.message->output[i]->name);
    TN_APPEND(arena, model, functions, function);
    return TN_OK;
}

tn_status tn_scope_write_callee(tn_scope *s, const tn_node *call, TnOnnx__Node *message)
{
    const tn_graph *body = tn_node_body(call, 0);
    if (body->function && !body->function->text && tn_is_as_defined(body))
        return TN_OK;
    message->op_type = tn_name_function(s->draft->arena, &s->library->names, body);
    message->overload = NULL;
    message->n_attribute = 0;
    return define(s, body, message->op_type);
}

typedef struct call_search {
    tn_arena *arena;
    tn_map defined; /* By name; true once a call is seen. */
    TN_VEC(const char *) called;
} call_search;

static tn_status note_call(void *context, tn_message *message)
{
    call_search *search = context;
    const TnOnnx__Node *node = TN_ORIGIN(tn_onnx__node, message);
    bool *is_called = node ? tn_map_get(&search->defined, tn_or_empty(node->op_type)) : NULL;
    if (is_called && !*is_called) {
        *is_called = true;
        TN_PUSH(search->arena, search->called, tn_or_empty(node->op_type));
    }
    return TN_OK;
}

void tn_onnx_omit_unused_functions(tn_arena *arena, TnOnnx__Model *model)
{
    call_search search = {arena};
    for (size_t i = 0; i < model->n_functions; i++)
        *tn_map_slot(arena, &search.defined, tn_or_empty(model->functions[i]->name)) =
            TN_NEW(arena, bool);
    if (model->n_functions > 0)
        (void)tn_visit_messages(&model->graph->base, note_call, &search);
    for (int next = 0; next < search.called.count; next++)
        for (size_t i = 0; i < model->n_functions; i++)
            if (tn_streq(tn_or_empty(model->functions[i]->name), search.called.at[next]))
                (void)tn_visit_messages(&model->functions[i]->base, note_call, &search);

    size_t kept = 0;
    for (size_t i = 0; i < model->n_functions; i++)
        if (*(bool *)tn_map_get(&search.defined, tn_or_empty(model->functions[i]->name)))
            model->functions[kept++] = model->functions[i];
    model->n_functions = kept;
}
