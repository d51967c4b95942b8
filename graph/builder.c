#include "graph/builder.h"

#include "graph/dialect.h"
#include "graph/function.h"
#include "graph/ports.h"

/* Patches build on each other's nodes, and names must not grow with every one. */
enum { LONGEST_STEM = 160 };

static const char *name_for(const tn_builder *b, const char *op)
{
    const char *stem =
        b->like->outputs.count ? tn_value_stem(b->like->outputs.at[0]) : b->like->name;
    size_t size = strlen(stem);
    while (size > LONGEST_STEM || (size > 0 && (stem[size] & 0xc0) == 0x80)) /* At a character. */
        size--;
    return tn_unused_name(b->graph,
                          tn_format(b->graph->model->arena, "%.*s/%s%s", (int)size, stem,
                                    b->graph->model->dialect->made_prefix, op + (*op == '_')));
}

static tn_node *adopt(tn_builder *b, tn_node *node)
{
    if (b->like != b->graph->result)
        tn_node_move_before(node, (tn_node *)b->like);
    TN_PUSH(b->scratch, b->made, node);
    return node;
}

/* ONNX nodes go unnamed: their results carry the names. */
static const char *node_name_for(const tn_builder *b, const char *op)
{
    return b->graph->model->dialect->names_nodes ? name_for(b, op) : "";
}

tn_node *tn_build_start(tn_builder *b, const char *op, const char *domain, tn_value *const *inputs,
                        int count)
{
    tn_node *node = adopt(b, tn_node_new(b->graph, node_name_for(b, op), op, domain));
    node->device = b->like->device;
    while (count > 0 && !inputs[count - 1])
        count--;
    for (int i = 0; i < count; i++)
        tn_node_push_input(node, inputs[i]);
    return node;
}

tn_node *tn_build_start_own(tn_builder *b, tn_value *const *inputs, int count)
{
    return tn_build_start(b, b->recipe->op, b->recipe->domain, inputs, count);
}

tn_node *tn_build_start_copy(tn_builder *b, const tn_node *node)
{
    tn_node *copy = adopt(b, tn_node_copy(b->graph, node, node_name_for(b, node->op_name)));
    tn_node_remove_attr(copy, "_output_shapes");
    for (int i = 0; i < node->inputs.count; i++)
        tn_node_push_input(copy, tn_input(node, i));
    for (int i = 0; i < node->captures.count; i++)
        tn_node_push_capture(copy, node->captures.at[i]->value);
    return copy;
}

static tn_status end_node(tn_builder *b, tn_node *node, int output_count)
{
    bool names_nodes = b->graph->model->dialect->names_nodes;
    tn_imply_attrs(node);
    for (int i = 0; i < output_count; i++) {
        const char *role =
            i ? tn_format(b->scratch, "%s_output_%d", node->op_name, i) : node->op_name;
        tn_node_push_output(node, names_nodes ? "" : name_for(b, role));
    }
    TN_TRY(tn_imply_outputs(node));
    TN_TRY(tn_claim_names(node));
    TN_TRY_NODE(tn_check_node(node), node);
    return b->finish ? b->finish(b->context, node) : TN_OK;
}

tn_value *tn_build_end(tn_builder *b, tn_node *node, int output_count)
{
    if (b->status == TN_OK)
        b->status = end_node(b, node, output_count);
    return b->status == TN_OK ? tn_output(node, 0) : NULL;
}

static void put_constant(tn_node *node, const tn_tensor *tensor)
{
    if (node->graph->model->dialect->types_are_attrs)
        tn_put_dtype(node, "dtype", tensor->dtype);
    tn_put_attr(node,
                tn_attr_of(tn_arena_of(node), "value", TN_ATTR_TENSOR, (const void *)&tensor));
}

tn_value *tn_build_const(tn_builder *b, const tn_tensor *tensor)
{
    const tn_dialect *dialect = b->graph->model->dialect;
    tn_node *node = tn_build_start(b, dialect->const_op, dialect->structure_domain, NULL, 0);
    put_constant(node, tensor);
    return tn_build_end(b, node, 1);
}

tn_value *tn_build_ints(tn_builder *b, tn_dtype dtype, tn_shape shape, const int64_t *elements)
{
    return tn_build_const(b,
                          tn_tensor_from(b->graph->model->arena, dtype, shape, TN_INT64, elements));
}

tn_value *tn_build_list(tn_builder *b, tn_list list)
{
    tn_dtype dtype = b->graph->model->dialect->size_dtype;
    for (int i = 0; i < list.count; i++)
        dtype = list.at[i] == (int32_t)list.at[i] ? dtype : TN_INT64;
    return tn_build_ints(b, dtype, TN_SHAPE_OF(list.count), list.at);
}

const tn_recipe *tn_find_recipe(const tn_builder *b, tn_target target, tn_kind kind)
{
    const tn_model *model = b->graph->model;
    int64_t version = model->dialect->newest_opset ? tn_model_opset(model, "") : model->version;
    for (const tn_recipe *const *table = model->dialect->recipes; *table; table++)
        for (const tn_recipe *recipe = *table; recipe->kind; recipe++)
            if (recipe->kind == kind && recipe->target == target && recipe->since <= version)
                return recipe;
    return NULL;
}

static tn_value *follow(tn_builder *b, const tn_recipe *recipe, const void *params,
                        tn_value *const *inputs, int count)
{
    const tn_recipe *outer = b->recipe;
    b->recipe = recipe;
    tn_value *result = recipe->build ? recipe->build(b, params, inputs, count)
                                     : tn_build_end(b, tn_build_start_own(b, inputs, count), 1);
    b->recipe = outer;
    return result;
}

static const char *plain_op_for(tn_model *model, tn_kind kind)
{
    tn_format_id format = model->dialect->format;
    for (int i = 0; i < model->ops->all[format].count; i++) {
        const tn_op_spec *spec = model->ops->all[format].at[i]->spec;
        if (spec->kind == kind && !spec->decode && !spec->domain && *spec->name != '_' &&
            spec->since <= tn_model_opset(model, ""))
            return spec->name;
    }
    return NULL;
}

static bool has_params(const tn_model *model, tn_kind kind)
{
    tn_format_id format = model->dialect->format;
    bool has = false;
    for (int i = 0; i < model->ops->all[format].count; i++) {
        const tn_op_spec *spec = model->ops->all[format].at[i]->spec;
        has |= spec->kind == kind && spec->decode && !spec->domain;
    }
    return has;
}

tn_value *tn_build(tn_builder *b, tn_kind kind, const void *params, tn_value *const *inputs,
                   int count)
{
    if (b->status != TN_OK || (count > 0 && !inputs[0]))
        return NULL;
    const tn_recipe *recipe = tn_find_recipe(b, TN_TARGET_PORTABLE, kind);
    if (recipe && recipe->build && !params && has_params(b->graph->model, kind)) {
        b->status = tn_fail(TN_INVALID, "a node of this kind needs parameters; make it by its op");
        return NULL;
    }
    if (recipe)
        return follow(b, recipe, params, inputs, count);
    const char *op = plain_op_for(b->graph->model, kind);
    return op ? tn_build_end(b, tn_build_start(b, op, "", inputs, count), 1) : NULL;
}

tn_value *tn_build_fused(tn_builder *b, tn_target target, tn_kind kind, const void *params,
                         tn_value *const *inputs, int count)
{
    const tn_recipe *recipe = target == TN_TARGET_PORTABLE ? NULL : tn_find_recipe(b, target, kind);
    /* A function has imports of its own, which rules leave as they are. */
    if (!recipe || b->status != TN_OK || (recipe->domain && tn_lies_in_function(b->graph)))
        return NULL;
    return follow(b, recipe, params, inputs, count);
}

static tn_node *start_source(tn_graph *graph, const char *name, const char *op)
{
    const tn_dialect *dialect = graph->model->dialect;
    return tn_node_new(graph, dialect->names_nodes ? name : "", op, dialect->structure_domain);
}

static tn_status end_source(tn_node *node, const char *name, tn_desc desc, tn_value **value)
{
    *value = tn_node_push_output(node, name);
    (*value)->desc = desc;
    tn_status status = tn_claim_names(node);
    status = status == TN_OK ? tn_check_node(node) : status;
    if (status != TN_OK)
        tn_node_remove(node);
    return status;
}

tn_status tn_add_input(tn_graph *graph, const char *name, tn_dtype dtype, tn_shape shape,
                       tn_value **value)
{
    tn_node *node = start_source(graph, name, graph->model->dialect->input_op);
    tn_put_dtype(node, "dtype", dtype);
    tn_put_attr(node, tn_attr_of(graph->model->arena, "shape", TN_ATTR_SHAPE, &shape));
    return end_source(node, name, (tn_desc){dtype, .shape = shape}, value);
}

tn_status tn_add_const(tn_graph *graph, const char *name, const tn_tensor *tensor, tn_value **value)
{
    tn_node *node = start_source(graph, name, graph->model->dialect->const_op);
    put_constant(node, tensor);
    return end_source(node, name,
                      (tn_desc){tensor->dtype, .shape = tensor->shape, .constant = tensor}, value);
}

const char *tn_target_name(tn_target target)
{
    static const char *const names[] = {[TN_TARGET_PORTABLE] = "portable",
                                        [TN_TARGET_TENSORFLOW] = "tensorflow",
                                        [TN_TARGET_ONNXRUNTIME] = "onnxruntime",
                                        [TN_TARGET_TENON] = "tenon"};
    return target <= TN_TARGET_TENON ? names[target] : "";
}
