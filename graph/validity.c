#include "graph/validity.h"

#include "graph/dialect.h"
#include "graph/function.h"
#include "graph/params/nn.h"

static bool allows(const tn_attr_def *def, tn_dtype dtype)
{
    if (!def || !dtype)
        return true;
    for (int i = 0; i < def->allowed.count; i++)
        if (def->allowed.ints[i] == tn_without_ref(dtype))
            return true;
    return def->allowed.count == 0;
}

static tn_status refuse_dtype(const tn_node *node, const tn_attr_def *def, tn_dtype dtype)
{
    tn_text choices = {tn_arena_of(node)};
    for (int i = 0; i < def->allowed.count; i++)
        tn_text_printf(&choices, "%s%s", i ? ", " : "",
                       tn_dtype_name((tn_dtype)def->allowed.ints[i]));
    return tn_fail(TN_INVALID, "its type %s is %s, but must be one of %s", def->value.name,
                   tn_dtype_name(dtype), tn_text_string(&choices));
}

/* A newer runtime may admit more dtypes. */
static bool types_are_listed(const tn_model *model)
{
    return !model->dialect->types_are_attrs || model->version <= model->dialect->schemas_version;
}

static tn_status validate_attr(const tn_node *node, const tn_attr_def *def)
{
    const tn_model *model = node->graph->model;
    const tn_attr *attr = tn_own_attr(node, def->value.name);
    bool is_type = def->value.kind == TN_ATTR_DTYPE;
    if (!attr && is_type && !def->value.is_list && model->dialect->types_are_attrs &&
        !def->has_default)
        return tn_fail(TN_INVALID, "the attribute '%s' is missing", def->value.name);
    if (attr && (attr->kind == TN_ATTR_OPAQUE || attr->kind == TN_ATTR_REFERENCE ||
                 (attr->kind == TN_ATTR_GRAPH && def->value.kind == TN_ATTR_FUNCTION)))
        return TN_OK;
    if (!attr || !is_type || attr->kind != TN_ATTR_DTYPE)
        return tn_check_attr(def, attr);
    for (int i = 0; i < attr->count && types_are_listed(model); i++)
        if (!allows(def, (tn_dtype)attr->ints[i]))
            return refuse_dtype(node, def, (tn_dtype)attr->ints[i]);
    return TN_OK;
}

static tn_status validate_attrs(const tn_node *node)
{
    for (int i = 0; i < node->op->attrs.count; i++)
        TN_TRY(validate_attr(node, &node->op->attrs.at[i]));
    for (int i = 0; i < node->attrs.count && !node->graph->model->dialect->ignores_unknown_attrs;
         i++) {
        const char *name = node->attrs.at[i].name;
        if (*name != '_' && !tn_find_attr_def(node->op, name))
            return tn_fail(TN_INVALID, "it has no attribute '%s' in opset %" PRId64, name,
                           tn_model_opset(node->graph->model, node->domain));
    }
    return TN_OK;
}

/* The dtype at a port, as far as a type variable goes. In a GraphDef the attribute decides. */
static tn_status validate_port(const tn_node *node, tn_port port, const tn_value *value)
{
    if (!port.arg || !port.arg->type_var || node->graph->model->dialect->types_are_attrs)
        return TN_OK;
    const tn_attr_def *def = tn_find_attr_def(node->op, port.arg->type_var);
    return allows(def, value->desc.dtype) ? TN_OK : refuse_dtype(node, def, value->desc.dtype);
}

static tn_status validate_types(const tn_node *node)
{
    for (int i = 0; i < node->inputs.count; i++) {
        const tn_value *input = tn_input(node, i);
        if (!input || !input->desc.dtype)
            continue;
        tn_port port = tn_port_at(node, &node->op->inputs, i);
        if (port.arg && !port.arg->type_var && !types_are_listed(node->graph->model))
            continue;
        TN_TRY(tn_check_port(port, i, input->desc.dtype, tn_port_dtype(node, port, NULL)));
        TN_TRY(validate_port(node, port, input));
    }
    for (int i = 0; i < node->outputs.count; i++)
        if (*node->outputs.at[i]->name)
            TN_TRY(
                validate_port(node, tn_port_at(node, &node->op->outputs, i), node->outputs.at[i]));
    return TN_OK;
}

/* A GraphDef does not list a node's outputs: an opaque one has those that are read. */
static tn_status validate_against(const tn_node *node, const tn_schema *schema)
{
    const tn_node view = tn_node_under(node, schema);
    TN_TRY(validate_attrs(&view));
    TN_TRY(tn_check_inputs(&view));
    if (!node->graph->model->dialect->names_nodes)
        TN_TRY(tn_check_outputs(&view));
    return validate_types(&view);
}

/* An initialiser may have any dtype. But a function has none, and before IR version 4 they are
 * inputs, which a body cannot add to: there a constant is written as a Constant node. */
static tn_status validate_constant(const tn_node *node)
{
    const tn_model *model = node->graph->model;
    bool is_node = tn_lies_in_function(node->graph) || (node->graph->owner && model->version < 4);
    const tn_schema *schema = is_node ? tn_find_schema(model, "", "Constant") : NULL;
    if (!schema)
        return TN_OK;
    const tn_node view = tn_node_under(node, schema);
    return validate_port(&view, (tn_port){view.op->outputs.at}, node->outputs.at[0]);
}

bool tn_changes_row(const tn_node *node)
{
    const tn_model *model = node->graph->model;
    return node->op != tn_ops_find(model->ops, model->dialect->format, node->domain, node->op_name,
                                   tn_model_opset(model, node->domain));
}

tn_status tn_validate_node(const tn_node *node)
{
    const tn_model *model = node->graph->model;
    if (tn_streq(node->domain, TN_STRUCTURE_DOMAIN))
        return node->kind == TN_CONST ? validate_constant(node) : TN_OK;
    const tn_schema *schema = tn_schema_of(node);
    int64_t opset = tn_model_opset(model, node->domain);
    if (schema && opset > 0 && schema->spec.since > opset)
        return tn_fail(TN_INVALID, "it needs opset %d, and the model has %" PRId64,
                       schema->spec.since, opset);
    if (schema && node->op && node->op->spec->since && tn_changes_row(node))
        return tn_fail(TN_INVALID, "opset %" PRId64 " has another version of it", opset);
    if (schema)
        return validate_against(node, schema);
    bool is_listed =
        !*tn_plain_domain(node->domain) && opset > 0 && opset <= model->dialect->newest_opset;
    return is_listed && !node->op && !tn_find_function(model, node->domain, node->op_name)
               ? tn_fail(TN_NOT_FOUND, "the default domain has no such op")
               : TN_OK;
}

bool tn_has_fixed_schema(const tn_node *node)
{
    return *node->op_name != '_' && !tn_streq(node->domain, "com.microsoft");
}

static tn_dtype dtype_of_variable(const tn_node *node, const char *variable)
{
    tn_dtype dtype = tn_variable_dtype(node, variable, NULL);
    for (int i = 0; !dtype && i < node->outputs.count; i++) {
        const tn_arg *arg = tn_port_at(node, &node->op->outputs, i).arg;
        if (arg && arg->type_var && tn_streq(arg->type_var, variable))
            dtype = node->outputs.at[i]->desc.dtype;
    }
    return dtype;
}

tn_status tn_check_kernel(const tn_node *node)
{
    const tn_schema *schema = tn_schema_of(node);
    const char *runtime = tn_target_name(node->graph->model->dialect->own_runtime);
    if (!schema)
        return TN_OK;
    if (!schema->has_kernel)
        return tn_fail(TN_UNSUPPORTED, "%s has no kernel for this version of it", runtime);
    const tn_node view = tn_node_under(node, schema);
    for (int i = 0; i < schema->kernel_types.count; i++) {
        const tn_attr_def *def = &schema->kernel_types.at[i];
        tn_dtype dtype = dtype_of_variable(&view, def->value.name);
        if (!allows(def, dtype))
            return tn_fail(TN_UNSUPPORTED, "%s has no kernel for it in %s", runtime,
                           tn_dtype_name(dtype));
    }
    return TN_OK;
}

bool tn_schema_allows(const tn_schema *schema, const char *variable, tn_dtype dtype,
                      bool heeds_kernel)
{
    for (int i = 0; heeds_kernel && i < schema->kernel_types.count; i++)
        if (tn_streq(schema->kernel_types.at[i].value.name, variable) &&
            !allows(&schema->kernel_types.at[i], dtype))
            return false;
    return allows(tn_find_attr_def(&schema->signature, variable), dtype);
}

static tn_status check_limits(const tn_node *node, bool only_strict)
{
    for (const tn_limit *limit = node->graph->model->dialect->limits;
         limit->check && node->understood; limit++)
        if (tn_is(node, limit->kind) && (limit->is_strict || !only_strict))
            TN_TRY(limit->check(node, limit->bound));
    return TN_OK;
}

tn_status tn_check_limits(const tn_node *node)
{
    return check_limits(node, false);
}

tn_status tn_check_strict_limits(const tn_node *node)
{
    return check_limits(node, true);
}

tn_status tn_limit_pool_padding(const tn_node *node, int unused)
{
    const tn_window *window = &((const tn_pool_params *)node->params)->window;
    for (int i = 0; i < window->rank && window->padding == TN_PADDING_EXPLICIT; i++) {
        const tn_window_axis *axis = &window->axes[i];
        if (tn_dim_is_number(axis->size) &&
            tn_max(axis->before, axis->after) >= tn_max(axis->size, 1))
            return tn_fail(TN_UNSUPPORTED, "its padding must be narrower than its window");
    }
    return TN_OK;
}
