/* From the graph to an ONNX model. */
#include "proto/onnx/scope.h"

static tn_status write_bodies(tn_scope *outer, tn_attr *attr)
{
    TnOnnx__Graph **messages = TN_ARRAY(outer->serialiser->arena, TnOnnx__Graph *, attr->count);
    for (int i = 0; i < attr->count; i++) {
        tn_scope inner = {outer->serialiser, attr->graphs[i], outer, outer->library};
        TN_TRY(tn_scope_write_graph(&inner));
        messages[i] = inner.message;
    }
    attr->items = messages;
    return TN_OK;
}

static tn_status write_attrs(tn_scope *s, const tn_node *node, TnOnnx__Node *message)
{
    message->n_attribute = 0;
    for (int i = 0; i < node->attrs.count; i++) {
        tn_attr attr = node->attrs.at[i];
        if (tn_attr_is_private(&attr))
            continue;
        if (attr.kind == TN_ATTR_GRAPH)
            TN_TRY_AT(write_bodies(s, &attr), "%s", attr.name);
        TnOnnx__Attr *written = tn_onnx_write_attr(s->serialiser, &attr);
        if (!written)
            return tn_fail(TN_INVALID, "ONNX cannot hold the attribute '%s', which is %s",
                           attr.name, tn_attr_kind_name(attr.kind, attr.is_list));
        TN_APPEND(s->serialiser->arena, message, attribute, written);
    }
    return TN_OK;
}

/* ONNX Runtime refuses two nodes of one name. */
static const char *unique_name(tn_arena *arena, tn_map *taken, const tn_node *node)
{
    const char *name = node->name;
    while (*name) {
        void **slot = tn_map_slot(arena, taken, name);
        if (!*slot)
            return *slot = (void *)name;
        name = tn_format(arena, "%s_%d", name, node->id);
    }
    return name;
}

/* What a graph declares, or a body captures, is no node in the file. */
static tn_status check_structure(const tn_node *node)
{
    bool has_place = node->kind == TN_INPUT || node->kind == TN_CAPTURE ||
                     node->kind == TN_UNCONNECTED || tn_is_structure(node, "const");
    return has_place ? TN_OK : tn_fail(TN_INVALID, "its domain is reserved");
}

static tn_status write_node(tn_scope *s, const tn_node *node, tn_map *node_names)
{
    if (tn_streq(node->domain, TN_STRUCTURE_DOMAIN))
        return check_structure(node);
    tn_arena *arena = s->serialiser->arena;
    TnOnnx__Node *message = TN_MESSAGE(arena, tn_onnx__node, node->origin);
    message->name = tn_string_field(message->name, unique_name(arena, node_names, node));
    message->op_type = (char *)node->op_name;
    message->domain = tn_string_field(message->domain, node->domain);
    message->n_input = message->n_output = 0;
    for (int i = 0; i < node->inputs.count; i++)
        TN_APPEND(arena, message, input, tn_scope_name(s, tn_input(node, i)));
    for (int i = 0; i < node->outputs.count; i++)
        TN_APPEND(arena, message, output, tn_scope_name(s, node->outputs.at[i]));
    TN_APPEND(arena, s->message, node, message);
    TN_TRY(write_attrs(s, node, message));
    return node->kind == TN_CALL ? tn_scope_write_callee(s, node, message) : TN_OK;
}

tn_status tn_scope_write_graph(tn_scope *s)
{
    tn_nodes sorted;
    TN_TRY(tn_check_connected(s->graph));
    TN_TRY(tn_sort_nodes(s->serialiser->arena, s->graph, &sorted));
    TN_TRY(tn_scope_name_values(s));

    TnOnnx__Graph *message = TN_MESSAGE(s->serialiser->arena, tn_onnx__graph, s->graph->origin);
    message->name = tn_string_field(message->name, s->graph->name);
    message->n_node = message->n_initializer = message->n_sparse_initializer = 0;
    message->n_input = message->n_output = message->n_value_info = 0;
    message->n_quantization_annotation = 0;
    s->message = message;

    TN_TRY(tn_scope_write_initializers(s));
    tn_scope_write_inputs(s);
    tn_map node_names = {.expected = sorted.count};
    for (int i = 0; i < sorted.count; i++)
        TN_TRY_NODE(write_node(s, sorted.at[i], &node_names), sorted.at[i]);
    tn_scope_write_outputs(s);
    tn_scope_write_value_info(s);
    return TN_OK;
}

/* Of a domain that is imported twice, the last entry counts. */
static void write_opset(tn_arena *arena, TnOnnx__Model *message, tn_opset opset)
{
    size_t at = message->n_opset_import;
    while (at > 0 && !tn_streq(tn_plain_domain(message->opset_import[at - 1]->domain),
                               tn_plain_domain(opset.domain)))
        at--;
    if (at == 0) {
        TN_APPEND(arena, message, opset_import, TN_MESSAGE(arena, tn_onnx__opset, NULL));
        at = message->n_opset_import;
        message->opset_import[at - 1]->domain = (char *)opset.domain;
    }
    TN_SET(message->opset_import[at - 1], version, opset.version);
}

static bool is_converted(const tn_model *model)
{
    const TnOnnx__Model *origin = model->origin;
    bool is = tn_model_opset(model, "") > 0; /* Perhaps only its functions import one. */
    for (size_t i = 0; i < origin->n_opset_import; i++)
        if (!*tn_plain_domain(origin->opset_import[i]->domain))
            is = origin->opset_import[i]->version != tn_model_opset(model, "");
    return is;
}

/* Once the model is converted, a function that is still called holds in the new opset too. */
static TnOnnx__Function *keep_function(tn_arena *arena, const tn_model *model,
                                       const TnOnnx__Function *origin)
{
    TnOnnx__Function *function = TN_MESSAGE(arena, tn_onnx__function, origin);
    function->n_opset_import = 0;
    for (size_t i = 0; i < origin->n_opset_import; i++) {
        TnOnnx__Opset *opset = TN_MESSAGE(arena, tn_onnx__opset, origin->opset_import[i]);
        if (!*tn_plain_domain(opset->domain) && is_converted(model))
            opset->version = tn_model_opset(model, "");
        TN_APPEND(arena, function, opset_import, opset);
    }
    return function;
}

tn_status tn_onnx_write_model(tn_serialiser *serialiser, const tn_model *model,
                              TnOnnx__Model **message)
{
    tn_arena *arena = serialiser->arena;
    const TnOnnx__Model *origin = TN_ORIGIN(tn_onnx__model, model->origin);
    TnOnnx__Model *written = *message = TN_MESSAGE(arena, tn_onnx__model, origin);
    TN_SET(written, ir_version, model->version);
    written->n_opset_import = 0;
    for (size_t i = 0; origin && i < origin->n_opset_import; i++)
        TN_APPEND(arena, written, opset_import,
                  TN_MESSAGE(arena, tn_onnx__opset, origin->opset_import[i]));
    for (int i = 0; i < model->opsets.count; i++)
        write_opset(arena, written, model->opsets.at[i]);

    written->n_functions = 0;
    for (size_t i = 0; origin && i < origin->n_functions; i++)
        TN_APPEND(arena, written, functions, keep_function(arena, model, origin->functions[i]));

    tn_scope scope = {serialiser, model->graph, .library = &(tn_written_library){written}};
    TN_TRY(tn_scope_write_graph(&scope));
    written->graph = scope.message;
    if (model->omits_unused_functions)
        tn_onnx_omit_unused_functions(arena, written);
    return TN_OK;
}
