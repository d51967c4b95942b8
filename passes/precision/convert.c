/* Gives the chosen ports halves, and puts a cast wherever a value and its reader then differ. */
#include "graph/params/elementwise.h"
#include "graph/schema.h"
#include "passes/precision/plan.h"

typedef struct conversion {
    tn_precision_plan *plan;
    const bool *is_half;
    tn_nodes nodes; /* By the index in the plan. */
    int casts;
} conversion;

static void put_literal(tn_node *node, const tn_tensor *tensor)
{
    if (node->graph->model->dialect->types_are_attrs)
        tn_put_dtype(node, "dtype", tensor->dtype);
    else
        node->attrs.count = 0; /* It may have been a `value_float`. */
    tn_put_attr(node,
                tn_attr_of(tn_arena_of(node), "value", TN_ATTR_TENSOR, (const void *)&tensor));
    if (tn_streq(node->domain, TN_STRUCTURE_DOMAIN))
        node->origin = NULL;
}

static void put_variable(tn_node *node, bool is_output, int index, tn_dtype dtype)
{
    const tn_node view = tn_node_under(node, tn_schema_of(node));
    tn_port port = tn_port_at(&view, is_output ? &view.op->outputs : &view.op->inputs, index);
    if (!port.arg->is_type_list) {
        tn_put_dtype(node, port.arg->type_var, dtype);
        return;
    }
    const tn_attr *old = tn_own_attr(node, port.arg->type_var);
    tn_attr list = tn_attr_list(tn_arena_of(node), old->name, TN_ATTR_DTYPE, old->ints, old->count);
    ((int64_t *)list.ints)[port.position] = dtype;
    tn_put_attr(node, list);
}

static void retype_operand(tn_node *node, int edge, tn_dtype half)
{
    if (node->kind == TN_OUTPUT)
        node->graph->outlets.at[edge].origin = NULL;
    else if (node->graph->model->dialect->types_are_attrs && edge < node->inputs.count)
        put_variable(node, false, edge, half);
}

/* What the file says of it no longer holds. */
static void retype_result(tn_value *value, tn_dtype half)
{
    tn_node *node = value->node;
    value->declared = NULL;
    value->origin = NULL;
    if (node->kind == TN_CONST || node->kind == TN_CAPTURE)
        return;
    if (node->kind == TN_INPUT)
        tn_put_dtype(node, "dtype", half);
    else if (node->graph->model->dialect->types_are_attrs)
        put_variable(node, true, value->index, half);
    else if (node->kind == TN_CAST && tn_own_attr(node, "to"))
        tn_put_int(node, "to", tn_dtype_code(TN_ONNX, half));
}

static bool reads_half(const conversion *c, tn_reader reader)
{
    return c->is_half[reader.node->edge_units[reader.edge]];
}

/* A small constant is there twice; weights are not. */
static tn_value *make_counterpart(conversion *c, tn_builder *b, const tn_planned_value *v,
                                  tn_value *value, tn_dtype dtype)
{
    enum { SMALL = 1024 };
    if (!v->literal || !tn_follows_readers(v) || v->literal->count >= SMALL) {
        c->casts++;
        return tn_build(b, TN_CAST, &(tn_cast_params){dtype}, &value, 1);
    }
    tn_value *twin =
        tn_build_const(b, tn_wide_tensor(&c->plan->narrowing, v->raised ? v->raised : v->literal));
    for (int i = 0; twin && i < value->node->controls.count; i++)
        tn_node_push_control(twin->node, tn_control_input(value->node, i));
    return twin;
}

static tn_status convert_value(conversion *c, const tn_planned_value *v)
{
    tn_dtype half = c->plan->half;
    tn_node *node = c->nodes.at[tn_node_in_plan(c->plan, v->value->node)->index];
    tn_value *value = node->outputs.at[v->value->index];
    int half_readers = 0;
    for (int i = 0; i < v->readers.count; i++)
        half_readers += reads_half(c, v->readers.at[i]);
    bool is_half = c->is_half[v->unit] ||
                   (tn_follows_readers(v) && half_readers > 0 && half_readers == v->readers.count);
    const tn_tensor *literal = v->raised ? v->raised : v->literal;
    if (literal && (is_half || v->raised))
        put_literal(node, is_half ? tn_wide_tensor(&c->plan->narrowing, literal) : literal);
    if (is_half)
        retype_result(value, half);
    value->desc.dtype = is_half ? half : TN_FLOAT32;
    if (half_readers == (is_half ? v->readers.count : 0))
        return TN_OK;

    tn_builder b = {node->graph, node, .scratch = c->plan->arena};
    tn_value *other = make_counterpart(c, &b, v, value, is_half ? TN_FLOAT32 : half);
    if (!other)
        return b.status ? b.status : tn_fail(TN_UNSUPPORTED, "the model's opset has no such Cast");
    tn_node_move_before(other->node, node->next);
    for (const tn_reader *r = v->readers.at; r < v->readers.at + v->readers.count; r++)
        if (reads_half(c, *r) != is_half)
            tn_use_set(tn_edge(c->nodes.at[r->node->index], r->edge), other);
    bool goes_by_position = node->graph->owner && node->graph->model->dialect->names_nodes;
    if (other->output_count > 0 && !goes_by_position) {
        const char *stem = tn_value_stem(value);
        tn_rename_value(value, tn_unused_name(node->graph, tn_format(tn_arena_of(node), "%s/%s",
                                                                     stem, tn_dtype_name(half))));
        tn_rename_value(other, stem);
    }
    return TN_OK;
}

tn_status tn_convert_graph(tn_precision_plan *plan, const bool *is_half, tn_graph *graph,
                           int *casts)
{
    conversion c = {plan, is_half, tn_list_all_nodes(plan->arena, graph)};
    for (int i = 0; i < plan->floats.count; i++) {
        const tn_planned_value *v = plan->floats.at[i];
        for (const tn_reader *r = v->readers.at; r < v->readers.at + v->readers.count; r++)
            if (reads_half(&c, *r))
                retype_operand(c.nodes.at[r->node->index], r->edge, plan->half);
        TN_TRY(convert_value(&c, v));
    }
    *casts = c.casts;
    return TN_OK;
}
