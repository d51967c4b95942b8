#include "graph/schema.h"

#include <stdlib.h>

#include "graph/dialect.h"
#include "graph/function.h"

/* The first line, of those sorted by name, that does not come before `name`. */
static const char *seek(const tn_dialect *dialect, const char *name)
{
    const char *low = dialect->schemas, *high = low + *dialect->schemas_size;
    size_t size = strlen(name);
    while (low < high) {
        const char *before = memrchr(low, '\n', (size_t)(high - low) / 2);
        const char *line = before ? before + 1 : low;
        size_t own = strcspn(line, "|\n");
        int order = memcmp(line, name, tn_min((int64_t)own, (int64_t)size));
        if (*line == '#' || order < 0 || (order == 0 && own < size))
            low = strchr(line, '\n') + 1;
        else
            high = line;
    }
    return low;
}

static bool is_line_of(const char *line, const char *name)
{
    size_t size = strlen(name);
    return *line && strcspn(line, "|") == size && strncmp(line, name, size) == 0;
}

bool tn_is_op_name(const tn_ops *ops, const char *name)
{
    for (tn_format_id format = 0; format < TN_FORMAT_COUNT; format++)
        if (tn_map_get(&ops->by_name[format], name) ||
            is_line_of(seek(tn_dialect_of(format), name), name))
            return true;
    return false;
}

static tn_schema *split(tn_arena *arena, const char *line)
{
    char *rest = tn_strndup(arena, line, strcspn(line, "\n"));
    tn_schema *schema = TN_NEW(arena, tn_schema);
    tn_op_spec *spec = &schema->spec;
    spec->name = strsep(&rest, "|");
    spec->domain = strsep(&rest, "|");
    spec->since = (int)strtol(strsep(&rest, "|"), NULL, 10);
    spec->inputs = strsep(&rest, "|");
    spec->outputs = strsep(&rest, "|");
    spec->attrs = strsep(&rest, "|");
    schema->signature.spec = spec;
    schema->has_kernel = !tn_streq(rest, "none");
    schema->kernel_text = schema->has_kernel ? rest : "";
    return schema;
}

bool tn_parse_schema(tn_arena *arena, tn_schema *schema)
{
    schema->kernel_types = (tn_attr_defs){0};
    return tn_parse_attr_defs(arena, schema->kernel_text, &schema->kernel_types) == TN_OK &&
           tn_parse_signature(arena, &schema->signature) == TN_OK;
}

/* All versions, the latest first. */
static tn_schema *versions_of(const tn_model *model, const char *name)
{
    const tn_dialect *dialect = model->dialect;
    tn_map *known = &model->ops->schemas[dialect->format];
    static tn_schema none;
    tn_schema *latest = tn_map_get(known, name);
    if (latest)
        return latest == &none ? NULL : latest;
    for (const char *line = seek(dialect, name); is_line_of(line, name);
         line = strchr(line, '\n') + 1) {
        tn_schema *schema = split(model->ops->arena, line);
        schema->earlier = latest;
        latest = schema;
    }
    tn_arena *arena = model->ops->arena;
    *tn_map_slot(arena, known, tn_strdup(arena, name)) = latest ? latest : &none;
    return latest;
}

const tn_schema *tn_find_schema(const tn_model *model, const char *domain, const char *name)
{
    int64_t opset = tn_model_opset(model, domain);
    domain = tn_plain_domain(domain);
    if (!*domain && opset > model->dialect->newest_opset)
        return NULL;
    tn_schema *found = NULL;
    for (tn_schema *schema = versions_of(model, name);
         schema && (!found || found->spec.since > opset); schema = schema->earlier)
        found = tn_streq(schema->spec.domain, domain) ? schema : found;
    bool is_ready = found && (found->signature.parsed || tn_parse_schema(model->ops->arena, found));
    return is_ready ? found : NULL;
}

const tn_schema *tn_schema_of(const tn_node *node)
{
    const tn_model *model = node->graph->model;
    bool calls =
        (!node->op || node->kind == TN_CALL) &&
        (tn_own_attr(node, TN_BODY) || tn_find_function(model, node->domain, node->op_name));
    return calls ? NULL : tn_find_schema(model, node->domain, node->op_name);
}

static tn_dtype dtype_stated_by_user(const tn_value *value)
{
    TN_EACH_USE (use, value) {
        const tn_node *user = use->user;
        int index = 0;
        while (index < user->inputs.count && user->inputs.at[index] != use)
            index++;
        tn_dtype dtype = user->op && index < user->inputs.count
                             ? tn_port_dtype(user, tn_port_at(user, &user->op->inputs, index), NULL)
                             : TN_UNTYPED;
        if (tn_without_ref(dtype))
            return tn_without_ref(dtype);
    }
    return value->desc.dtype; /* Its users may have gone since. */
}

static tn_dtype dtype_in_schema(const tn_value *value, const tn_schema *schema)
{
    const tn_node view = tn_node_under(value->node, schema);
    tn_port port = tn_port_at(&view, &view.op->outputs, value->index);
    return tn_without_ref(tn_port_dtype(&view, port, NULL));
}

tn_dtype tn_opaque_dtype(const tn_value *value)
{
    const tn_schema *schema = tn_schema_of(value->node);
    tn_dtype dtype = schema ? dtype_in_schema(value, schema) : TN_UNTYPED;
    return dtype || !value->node->graph->model->dialect->types_are_attrs
               ? dtype
               : dtype_stated_by_user(value);
}

int tn_place_of_output(const tn_node *node, const char *name, int index)
{
    const tn_schema *schema = tn_schema_of(node);
    int64_t first = 0;
    for (int i = 0; schema && i < schema->signature.outputs.count; i++) {
        const tn_arg *arg = &schema->signature.outputs.at[i];
        tn_node view = tn_node_under(node, schema);
        if (tn_streq(arg->name, name))
            return first + index < TN_MAX_OUTPUTS ? (int)(first + index) : -1;
        first += tn_arg_width(&view, arg);
    }
    return -1;
}
