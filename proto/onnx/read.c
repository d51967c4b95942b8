/* From an ONNX model to the graph. */
#include "graph/ports.h"
#include "proto/onnx/onnx.h"

typedef struct scope {
    tn_graph *graph;
    struct scope *outer;
    tn_map *captured;        /* By name, the first capture node in any body of the owner. */
    const tn_node *bindings; /* Within a function. */
} scope;

static tn_status read_graph(scope *s, const TnOnnx__Graph *message);

static tn_node *new_source(tn_graph *graph, const char *op, const char *name)
{
    tn_node *node = tn_node_new(graph, "", op, TN_STRUCTURE_DOMAIN);
    tn_node_push_output(node, name);
    return node;
}

static tn_status finish_source(tn_node *node)
{
    TN_TRY(tn_claim_names(node));
    return tn_check_node(node);
}

static void declare(tn_value *value, tn_desc desc)
{
    value->declared = TN_DUP(tn_arena_of(value->node), tn_desc, &desc, 1);
}

/* Without a tensor, the node is opaque. */
static tn_status add_constant(tn_graph *graph, const char *name, const tn_tensor *tensor,
                              const void *origin, size_t rank, const int64_t *dims)
{
    tn_node *node = new_source(graph, "const", name);
    tn_arena *arena = tn_arena_of(node);
    tn_attr attr = {"value"};
    if (tensor)
        attr = tn_attr_of(arena, attr.name, TN_ATTR_TENSOR, &tensor);
    else if (rank <= TN_MAX_RANK)
        declare(tn_output(node, 0),
                (tn_desc){.shape = tn_shape_from_sizes(arena, (int)rank, dims)});
    attr.origin = origin;
    tn_put_attr(node, attr);
    return finish_source(node);
}

static tn_status read_dense(tn_graph *graph, const char *name, const TnOnnx__Tensor *message)
{
    const tn_tensor *tensor;
    TN_TRY(tn_onnx_read_tensor(graph->model->arena, message, &tensor));
    return add_constant(graph, name, tensor, message, message->n_dims, message->dims);
}

static tn_status read_sparse(tn_graph *graph, const char *name, const TnOnnx__SparseTensor *message)
{
    const tn_tensor *tensor;
    TN_TRY(tn_onnx_read_sparse(graph->model->arena, message, &tensor));
    return add_constant(graph, name, tensor, message, message->n_dims, message->dims);
}

static tn_status read_initializers(tn_graph *graph, const TnOnnx__Graph *message)
{
    for (size_t i = 0; i < message->n_initializer; i++) {
        const char *name = tn_or_empty(message->initializer[i]->name);
        TN_TRY_AT(read_dense(graph, name, message->initializer[i]), "initialiser '%s'", name);
    }
    for (size_t i = 0; i < message->n_sparse_initializer; i++) {
        const TnOnnx__SparseTensor *sparse = message->sparse_initializer[i];
        const char *name = tn_or_empty(sparse->values ? sparse->values->name : NULL);
        TN_TRY_AT(read_sparse(graph, name, sparse), "initialiser '%s'", name);
    }
    return TN_OK;
}

static tn_status read_input(tn_graph *graph, const TnOnnx__ValueInfo *message)
{
    const char *name = tn_or_empty(message->name);
    if (!*name)
        return tn_fail(TN_INVALID, "it has no name");
    tn_value *initial = tn_lookup_value(graph, name);
    if (initial && initial->node->kind == TN_INPUT)
        return tn_fail(TN_INVALID, "it is listed twice");
    if (initial && graph->model->version < TN_IR_WITH_DEFAULTS && !initial->node->origin) {
        initial->node->origin = message;
        return TN_OK;
    }

    tn_arena *arena = graph->model->arena;
    tn_desc desc;
    TN_TRY(graph->owner ? tn_onnx_read_type(graph->model, message->type, NULL, &desc)
                        : tn_onnx_read_input_type(graph->model, message->type, name, &desc));
    tn_node *node = new_source(graph, "input", name);
    if (desc.contents) { /* The attributes are for a tensor. */
        declare(tn_output(node, 0), desc);
        desc = (tn_desc){.shape = tn_unknown_shape()};
    }
    node->origin = message;
    tn_output(node, 0)->is_optional = message->type && message->type->optional_type;
    tn_put_dtype(node, "dtype", desc.dtype);
    tn_put_attr(node, tn_attr_of(arena, "shape", TN_ATTR_SHAPE, &desc.shape));
    for (int i = 0; i < node->attrs.count; i++)
        node->attrs.at[i].origin = message;
    if (initial) {
        initial->name = "";
        tn_node_push_input(node, initial);
    }
    return finish_source(node);
}

/* NULL if no scope has the name. An outer value is captured by each scope on the way in. */
static tn_value *resolve(scope *s, const char *name)
{
    tn_value *value = tn_lookup_value(s->graph, name);
    tn_value *outer = value || !s->outer ? NULL : resolve(s->outer, name);
    if (!outer)
        return value;

    tn_node *owner = s->graph->owner, *first = s->graph->first;
    tn_node *capture = new_source(s->graph, "capture", name);
    void **earlier = tn_map_slot(tn_arena_of(owner), s->captured, name);
    if (*earlier) {
        tn_put_attr(capture, *tn_own_attr(*earlier, "index"));
    } else {
        *earlier = capture;
        tn_put_int(capture, "index", owner->captures.count);
        tn_node_push_capture(owner, outer);
    }
    if (first)
        tn_node_move_before(capture, first);
    (void)finish_source(capture); /* The name was free. */
    return tn_output(capture, 0);
}

/* Whether the name is that of a function's input that the call leaves out. */
static bool is_left_out(const scope *s, const char *name)
{
    while (s->outer && !tn_lookup_value(s->graph, name))
        s = s->outer;
    int index;
    return s->bindings && !s->outer &&
           tn_find_argument(s->bindings, name, strlen(name), &index, &(int){0}) &&
           !tn_input(s->graph->owner, index);
}

static tn_status read_bodies(scope inner, tn_node *owner, tn_attr *attr)
{
    TnOnnx__Graph *const *messages = attr->items;
    tn_graph **bodies = TN_ARRAY(tn_arena_of(owner), tn_graph *, attr->count);
    attr->graphs = bodies;
    for (int i = 0; i < attr->count; i++) {
        inner.graph = bodies[i] = tn_graph_new(owner->graph->model, owner);
        TN_TRY(read_graph(&inner, messages[i]));
    }
    return TN_OK;
}

static tn_status fill_node(scope *s, tn_node *node, const TnOnnx__Node *message)
{
    for (size_t i = 0; i < message->n_input; i++) {
        const char *name =
            s->bindings && is_left_out(s, message->input[i]) ? "" : message->input[i];
        tn_value *value = *name ? resolve(s, name) : NULL;
        if (*name && !value)
            return tn_fail(TN_INVALID, "its input '%s' is not in the graph", name);
        tn_node_push_input(node, value);
    }

    TN_TRY(tn_check_attr_count(message->n_attribute));
    tn_map captured = {0};
    for (size_t i = 0; i < message->n_attribute; i++) {
        tn_attr attr;
        TN_TRY_AT(tn_onnx_read_attr(tn_arena_of(node), message->attribute[i], &attr),
                  "attribute '%s'", attr.name);
        if (attr.kind == TN_ATTR_GRAPH)
            TN_TRY_AT(read_bodies((scope){NULL, s, &captured, s->bindings}, node, &attr), "%s",
                      attr.name);
        if (tn_bind_attr(s->bindings, &attr))
            tn_put_attr(node, attr);
    }
    return tn_check_node(node);
}

static tn_status start_node(tn_graph *graph, const TnOnnx__Node *message)
{
    const char *op = tn_or_empty(message->op_type), *domain = tn_or_empty(message->domain);
    if (!*op || tn_streq(domain, TN_STRUCTURE_DOMAIN))
        return tn_fail(TN_INVALID, *op ? "its domain is reserved" : "it has no op");
    if (message->n_output > TN_MAX_OUTPUTS)
        return tn_fail(TN_INVALID, "it has more outputs than the limit of %d", TN_MAX_OUTPUTS);
    tn_node *node = tn_node_new(graph, tn_or_empty(message->name), op, domain);
    node->origin = message;
    for (size_t i = 0; i < message->n_output; i++)
        tn_node_push_output(node, message->output[i]);
    return tn_claim_names(node);
}

/* All results come first, so that the file's order does not matter. */
static tn_status read_nodes(scope *s, const TnOnnx__Graph *message)
{
    tn_node *first = NULL;
    for (size_t i = 0; i < message->n_node; i++) {
        const TnOnnx__Node *node = message->node[i];
        TN_TRY_AT(start_node(s->graph, node), "node %zu ('%s')", i, tn_or_empty(node->name));
        first = first ? first : s->graph->last;
    }
    for (tn_node *node = first; node; node = node->next)
        TN_TRY_NODE(fill_node(s, node, node->origin), node);
    return TN_OK;
}

static tn_status read_declaration(tn_value *value, const TnOnnx__ValueInfo *message)
{
    tn_desc desc;
    TN_TRY_AT(tn_onnx_read_type(value->node->graph->model, message->type, NULL, &desc),
              "tensor '%s'", value->name);
    if (!value->declared || desc.shape.rank >= 0)
        declare(value, desc);
    return TN_OK;
}

static tn_status read_declarations(scope *s, const TnOnnx__Graph *message)
{
    for (size_t i = 0; i < message->n_output; i++) {
        const TnOnnx__ValueInfo *output = message->output[i];
        const char *name = tn_or_empty(output->name);
        tn_value *value = resolve(s, name);
        if (!value)
            return tn_fail(TN_INVALID, "the output '%s' is not in the graph", name);
        tn_graph_push_output(s->graph, value, (tn_outlet){name, output});
        TN_TRY(read_declaration(value, output));
    }
    for (size_t i = 0; i < message->n_value_info; i++) {
        tn_value *value = tn_lookup_value(s->graph, tn_or_empty(message->value_info[i]->name));
        if (value) {
            value->origin = message->value_info[i];
            TN_TRY(read_declaration(value, value->origin));
        }
    }
    return TN_OK;
}

static tn_status read_graph(scope *s, const TnOnnx__Graph *message)
{
    tn_graph *graph = s->graph;
    graph->name = tn_or_empty(message->name);
    graph->origin = message;
    graph->names.expected = (int)(message->n_node + message->n_initializer);
    TN_TRY(read_initializers(graph, message));
    for (size_t i = 0; i < message->n_input; i++)
        TN_TRY_AT(read_input(graph, message->input[i]), "input '%s'",
                  tn_or_empty(message->input[i]->name));
    TN_TRY(read_nodes(s, message));
    TN_TRY(read_declarations(s, message));
    return tn_check_acyclic(graph);
}

tn_status tn_onnx_read_function_body(const tn_node *bindings, tn_graph *body)
{
    const TnOnnx__Function *message = body->function->origin;
    for (size_t i = 0; i < message->n_opset_import; i++) {
        const TnOnnx__Opset *opset = message->opset_import[i];
        if (!tn_model_opset(body->model, opset->domain))
            TN_TRY(tn_model_import(body->model, tn_or_empty(opset->domain), opset->version));
    }
    TN_TRY(read_nodes(&(scope){body, .bindings = bindings},
                      &(TnOnnx__Graph){.n_node = message->n_node, .node = message->node}));
    for (size_t i = 0; i < message->n_output; i++) {
        tn_value *value = tn_lookup_value(body, message->output[i]);
        if (!value)
            return tn_fail(TN_INVALID, "the output '%s' is not in it", message->output[i]);
        tn_graph_push_output(body, value, (tn_outlet){value->name});
    }
    return tn_check_acyclic(body);
}

tn_status tn_onnx_read_model(tn_model *model, const TnOnnx__Model *message)
{
    enum { IR_WITH_OPSETS = 3 };
    if (!message->graph)
        return tn_fail(TN_INVALID, "it holds no graph");
    model->origin = message;
    model->version = message->ir_version;
    model->producer =
        tn_strndup(model->arena, message->producer_name.data, message->producer_name.len);
    for (size_t i = 0; i < message->n_opset_import; i++)
        TN_TRY(tn_model_import(model, tn_or_empty(message->opset_import[i]->domain),
                               message->opset_import[i]->version));
    if (message->n_opset_import == 0 && model->version >= IR_WITH_OPSETS)
        return tn_fail(TN_INVALID, "it imports no opset, as if its end were cut off");
    if (message->n_opset_import == 0)
        tn_model_import(model, "", 1);
    TN_TRY(tn_onnx_read_functions(model, message));
    return read_graph(&(scope){model->graph}, message->graph);
}
