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
    tn_arena *arena = caller->serialiser->arena;
    tn_scope scope = {caller->serialiser, body, .library = caller->library};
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
    if (tn_is_in_file(body))
        return TN_OK;
    message->op_type = tn_name_function(s->serialiser->arena, &s->library->names, body);
    message->overload = NULL;
    message->n_attribute = 0;
    return define(s, body, message->op_type);
}

static const char *function_named_in(const tn_message *message)
{
    const TnOnnx__Node *node = TN_ORIGIN(tn_onnx__node, message);
    const TnOnnx__Function *function = TN_ORIGIN(tn_onnx__function, message);
    return node ? node->op_type : function ? function->name : NULL;
}

void tn_onnx_omit_unused_functions(tn_arena *arena, TnOnnx__Model *model)
{
    TnOnnx__Model graphs = *model; /* Those for training count too. */
    graphs.n_functions = 0;
    model->n_functions =
        tn_keep_called_functions(arena, function_named_in, &graphs.base,
                                 (tn_message **)model->functions, model->n_functions);
}
