/* Writes what a graph declares: initialisers, inputs, outputs and the types of other values. */
#include "graph/sparse.h"
#include "proto/onnx/scope.h"

static TnOnnx__Node *add_node(tn_scope *s, const char *op, const char *output)
{
    tn_arena *arena = s->serialiser->arena;
    TnOnnx__Node *node = TN_MESSAGE(arena, tn_onnx__node, NULL);
    node->op_type = (char *)op;
    TN_APPEND(arena, node, output, (char *)output);
    TN_APPEND(arena, s->message, node, node);
    return node;
}

static bool lists_constants_as_inputs(const tn_scope *s)
{
    return s->graph->model->version < TN_IR_WITH_DEFAULTS;
}

/* Of an initialiser or a Constant node. NULL if the value is neither. */
static TnOnnx__Tensor *tensor_of(tn_scope *s, const tn_value *value)
{
    const tn_attr *attr = tn_own_attr(value->node, "value");
    if (attr && TN_ORIGIN(tn_onnx__tensor, attr->origin))
        return TN_MESSAGE(s->serialiser->arena, tn_onnx__tensor, attr->origin);
    bool is_given = attr && value->node->kind == TN_CONST && attr->kind == TN_ATTR_TENSOR;
    const tn_tensor *tensor = is_given ? attr->tensors[0] : value->desc.constant;
    return tensor ? tn_onnx_write_tensor(s->serialiser, tensor) : NULL;
}

/* The same, for a sparse one. */
static TnOnnx__SparseTensor *sparse_tensor_of(tn_scope *s, const tn_value *value)
{
    const tn_attr *attr = tn_own_attr(value->node, "value");
    const tn_tensor *tensor = tn_sparse_constant(value->node);
    if (!attr || !TN_ORIGIN(tn_onnx__sparse_tensor, attr->origin))
        return tensor ? tn_onnx_write_sparse(s->serialiser, tensor) : NULL;
    tn_arena *arena = s->serialiser->arena;
    TnOnnx__SparseTensor *sparse = TN_MESSAGE(arena, tn_onnx__sparse_tensor, attr->origin);
    sparse->values = TN_MESSAGE(arena, tn_onnx__tensor, sparse->values);
    return sparse;
}

/* A body's inputs are its owner's to fill, so an early file has no room for more of them. */
static void add_constant_node(tn_scope *s, TnOnnx__Tensor *tensor, TnOnnx__SparseTensor *sparse,
                              const char *name)
{
    TnOnnx__Attr *attr = TN_MESSAGE(s->serialiser->arena, tn_onnx__attr, NULL);
    attr->name = sparse ? "sparse_value" : "value";
    attr->t = sparse ? NULL : tensor;
    attr->sparse_tensor = sparse;
    TN_SET(attr, type, sparse ? TN_ONNX__ATTR_TYPE__SPARSE_TENSOR : TN_ONNX__ATTR_TYPE__TENSOR);
    TnOnnx__Node *node = add_node(s, "Constant", name);
    TN_APPEND(s->serialiser->arena, node, attribute, attr);
}

static tn_status add_initializer(tn_scope *s, const tn_value *value, char *name)
{
    TnOnnx__SparseTensor *sparse = sparse_tensor_of(s, value);
    TnOnnx__Tensor *tensor = sparse ? sparse->values : tensor_of(s, value);
    if (!tensor)
        return tn_fail(TN_INVALID, "the initialiser '%s' is not a constant", name);
    tensor->name = name;
    bool is_function = s->graph->owner && !s->outer;
    if (is_function || (lists_constants_as_inputs(s) && s->outer &&
                        !TN_ORIGIN(tn_onnx__value_info, value->node->origin)))
        add_constant_node(s, tensor, sparse, name);
    else if (sparse)
        TN_APPEND(s->serialiser->arena, s->message, sparse_initializer, sparse);
    else
        TN_APPEND(s->serialiser->arena, s->message, initializer, tensor);
    return TN_OK;
}

tn_status tn_scope_write_initializers(tn_scope *s)
{
    TN_EACH_NODE (node, s->graph) {
        const tn_value *value = tn_output(node, 0);
        if (!value)
            continue;
        if (tn_is_structure(node, "const") && *tn_scope_name(s, value))
            TN_TRY(add_initializer(s, value, tn_scope_name(s, value)));
        TN_EACH_USE (use, value)
            if (use->user->kind == TN_INPUT)
                TN_TRY(add_initializer(s, value, tn_scope_name(s, tn_output(use->user, 0))));
    }
    return TN_OK;
}

static TnOnnx__ValueInfo *info_like(tn_scope *s, const void *origin, const char *name)
{
    TnOnnx__ValueInfo *info = TN_MESSAGE(s->serialiser->arena, tn_onnx__value_info, origin);
    info->name = (char *)name;
    return info;
}

static void describe(tn_scope *s, TnOnnx__ValueInfo *info, tn_dtype dtype, tn_shape shape)
{
    info->type = tn_onnx_write_type(s->serialiser->arena, info->type, dtype, shape);
}

static tn_shape shape_to_record(tn_scope *s, const tn_value *value)
{
    tn_arena *arena = s->serialiser->arena;
    s->disputed = s->disputed ? s->disputed : tn_mark_shape_conflicts(arena, s->graph);
    return s->disputed[value->node->id] ? tn_shape_of_rank(arena, value->desc.shape.rank)
                                        : value->desc.shape;
}

/* A body's sizes may differ from one call or iteration to the next. */
static void describe_as_inferred(tn_scope *s, TnOnnx__ValueInfo *info, const tn_value *value)
{
    bool varies = s->outer && !value->desc.constant;
    tn_shape shape = varies && info->type ? tn_unknown_shape() : shape_to_record(s, value);
    const tn_desc *stated = value->origin || s->outer ? NULL : value->declared; /* By a builder. */
    if (stated && shape.rank < 0)
        shape = tn_shape_of_rank(s->serialiser->arena, stated->shape.rank);
    describe(s, info, stated && !value->desc.dtype ? stated->dtype : value->desc.dtype, shape);
}

static void add_input(tn_scope *s, const tn_node *node)
{
    const tn_attr *dtype = tn_own_attr(node, "dtype"), *shape = tn_own_attr(node, "shape");
    TnOnnx__ValueInfo *info = info_like(s, node->origin, tn_scope_name(s, tn_output(node, 0)));
    if (!info->type || !dtype->origin || !shape->origin)
        describe(s, info, (tn_dtype)dtype->ints[0], shape->shapes[0]);
    else if (s->outer && s->graph->model->shapes_stale)
        describe(s, info, TN_UNTYPED, tn_unknown_shape());
    TN_APPEND(s->serialiser->arena, s->message, input, info);
}

static void add_constant_input(tn_scope *s, const TnOnnx__Tensor *tensor, const void *origin)
{
    TnOnnx__ValueInfo *info = info_like(s, origin, tensor->name);
    if (!origin)
        describe(s, info, tn_dtype_from_code(TN_ONNX, tensor->data_type),
                 (tn_shape){(int)tensor->n_dims, tensor->dims});
    TN_APPEND(s->serialiser->arena, s->message, input, info);
}

/* Keeps the file's order, in which inputs and constants may alternate. */
static void add_inputs_among_constants(tn_scope *s)
{
    const TnOnnx__Graph *origin = TN_ORIGIN(tn_onnx__graph, s->graph->origin);
    tn_nodes inputs = s->graph->inputs;
    tn_map unlisted = {0};
    for (size_t i = 0; i < s->message->n_initializer; i++)
        *tn_map_slot(s->serialiser->arena, &unlisted, s->message->initializer[i]->name) =
            s->message->initializer[i];
    for (int i = 0; i < inputs.count; i++)
        *tn_map_slot(s->serialiser->arena, &unlisted,
                     tn_scope_name(s, tn_output(inputs.at[i], 0))) = NULL;

    int added = 0;
    for (size_t i = 0; origin && i < origin->n_input; i++) {
        const tn_value *value = tn_lookup_value(s->graph, origin->input[i]->name);
        void **tensor = tn_map_slot(s->serialiser->arena, &unlisted, tn_scope_name(s, value));
        if (*tensor)
            add_constant_input(s, *tensor, TN_ORIGIN(tn_onnx__value_info, value->node->origin));
        else if (value && value->node->kind == TN_INPUT && added < inputs.count)
            add_input(s, inputs.at[added++]);
        *tensor = NULL;
    }
    while (added < inputs.count)
        add_input(s, inputs.at[added++]);
    for (size_t i = 0; i < s->message->n_initializer; i++)
        if (tn_map_get(&unlisted, s->message->initializer[i]->name))
            add_constant_input(s, s->message->initializer[i], NULL);
}

void tn_scope_write_inputs(tn_scope *s)
{
    if (lists_constants_as_inputs(s) && (s->outer || !s->graph->owner))
        add_inputs_among_constants(s);
    else
        for (int i = 0; i < s->graph->inputs.count; i++)
            add_input(s, s->graph->inputs.at[i]);
}

/* The model's outputs go by their labels. A body's go by position, but runtimes want each to be a
 * value of the body's own. Where the value will not do, an Identity stands in. */
static const char *output_name(tn_scope *s, const tn_value *value, const char *label, tn_map *taken)
{
    const char *name = tn_scope_name(s, value);
    bool as_labelled = !label || !*label || tn_streq(name, label);
    void **slot = tn_map_slot(s->serialiser->arena, taken, s->outer || as_labelled ? name : label);
    bool repeats = *slot != NULL;
    *slot = s;
    if (s->outer ? value->node->kind != TN_CAPTURE && (as_labelled || !repeats) : as_labelled)
        return name;
    if (!s->outer && repeats)
        return label;

    const char *stand_in = s->outer ? tn_scope_invent_name(s, name) : label;
    TnOnnx__Node *identity = add_node(s, "Identity", stand_in);
    TN_APPEND(s->serialiser->arena, identity, input, (char *)name);
    return stand_in;
}

static bool was_read(tn_scope *s, const char *name, tn_map *read)
{
    const TnOnnx__Graph *origin = TN_ORIGIN(tn_onnx__graph, s->graph->origin);
    size_t unlisted = origin && !read->count ? origin->n_node : 0;
    for (size_t i = 0; i < unlisted; i++)
        for (size_t k = 0; k < origin->node[i]->n_input; k++)
            *tn_map_slot(s->serialiser->arena, read, origin->node[i]->input[k]) = s;
    return tn_map_get(read, name);
}

/* A runtime takes an output's declared sizes for true in the nodes that read it. So if passes have
 * given it readers, it keeps only those that inference bears out. */
static bool misleads_readers(tn_scope *s, const TnOnnx__ValueInfo *info, const tn_value *value,
                             tn_map *read)
{
    tn_desc declared;
    if (!s->graph->model->shapes_wanted || value->use_count == value->output_count ||
        tn_onnx_read_type(s->graph->model, info->type, NULL, &declared) != TN_OK)
        return false;
    tn_shape inferred = value->desc.shape;
    for (int i = 0; i < declared.shape.rank; i++)
        if (tn_dim_is_number(declared.shape.dims[i]) &&
            (inferred.rank != declared.shape.rank || inferred.dims[i] != declared.shape.dims[i]))
            return !was_read(s, info->name, read) || tn_shape_is_outdated(declared.shape, inferred);
    return false;
}

void tn_scope_write_outputs(tn_scope *s)
{
    tn_map taken = {0}, read = {0};
    for (int i = 0; i < s->graph->outlets.count; i++) {
        tn_outlet outlet = s->graph->outlets.at[i];
        const tn_value *value = tn_graph_output(s->graph, i);
        TnOnnx__ValueInfo *info = info_like(s, outlet.origin ? outlet.origin : value->origin,
                                            output_name(s, value, outlet.label, &taken));
        bool needs_type =
            !info->type && tn_is_structure(value->node, "const"); /* For the checker. */
        if (!outlet.origin || needs_type || s->graph->model->shapes_stale ||
            misleads_readers(s, info, value, &read))
            describe_as_inferred(s, info, value);
        TN_APPEND(s->serialiser->arena, s->message, output, info);
    }
}

/* New shapes let ONNX Runtime fuse more, and so round otherwise. Ranges that are chosen at run time
 * amplify that until the outputs differ in their first digit. */
static bool may_record_shape(const tn_scope *s, const tn_value *value)
{
    return !tn_may_have(s->graph, TN_DYNAMIC_QUANTISE) ||
           (value->declared && value->declared->shape.rank >= 0);
}

static void add_value_info(tn_scope *s, const tn_value *value, const void *origin, bool *done)
{
    const tn_model *model = s->graph->model;
    const tn_node *node = value->node;
    bool is_computed = !value->output_count && !tn_streq(node->domain, TN_STRUCTURE_DOMAIN);
    bool wanted = model->shapes_wanted && is_computed && !s->outer && may_record_shape(s, value);
    if (done[value->id] || !*tn_scope_name(s, value) || !(origin || wanted))
        return;
    done[value->id] = true;

    TnOnnx__ValueInfo *info = info_like(s, origin, tn_scope_name(s, value));
    bool outdated =
        model->shapes_stale ||
        (value->declared && tn_shape_is_outdated(value->declared->shape, value->desc.shape));
    if (outdated && !is_computed)
        return;
    if (outdated || (wanted && node->op && value->desc.shape.rank >= 0) || !origin)
        describe_as_inferred(s, info, value);
    if (info->type || origin)
        TN_APPEND(s->serialiser->arena, s->message, value_info, info);
}

static void keep_annotations(tn_scope *s, const TnOnnx__Graph *origin)
{
    for (size_t i = 0; i < origin->n_quantization_annotation; i++) {
        TnOnnx__Annotation *annotation = origin->quantization_annotation[i];
        if (tn_lookup_value(s->graph, tn_or_empty(annotation->tensor_name)))
            TN_APPEND(s->serialiser->arena, s->message, quantization_annotation, annotation);
    }
}

void tn_scope_write_value_info(tn_scope *s)
{
    const TnOnnx__Graph *origin = TN_ORIGIN(tn_onnx__graph, s->graph->origin);
    bool *done = TN_ARRAY(s->serialiser->arena, bool, s->graph->value_ids);
    for (size_t i = 0; origin && i < origin->n_value_info; i++) { /* For the file's order. */
        const tn_value *value = tn_lookup_value(s->graph, tn_or_empty(origin->value_info[i]->name));
        if (value)
            add_value_info(s, value, value->origin, done);
    }
    TN_EACH_NODE (node, s->graph)
        for (int i = 0; i < node->outputs.count; i++)
            add_value_info(s, node->outputs.at[i], node->outputs.at[i]->origin, done);
    if (origin)
        keep_annotations(s, origin);
}
