/* Why a rank or a dim is not known. */
#include "infer/shape_rules.h"

/* Follows `next` up the graph for as long as it gives an operand. Loops end it too. */
static const tn_value *trace_back(const tn_value *value, const tn_value *(*next)(const tn_node *))
{
    for (int steps = value->node->graph->node_count; steps > 0; steps--) {
        const tn_node *node = value->node;
        const tn_value *earlier = node->op && node->kind != TN_INPUT ? next(node) : NULL;
        if (!earlier || tn_producer(node, 1, TN_NEXT_ITERATION))
            break;
        value = earlier;
    }
    return value;
}

static const tn_value *unranked_operand(const tn_node *node)
{
    for (int i = 0; i < node->inputs.count; i++)
        if (tn_input(node, i) && tn_input(node, i)->desc.shape.rank < 0)
            return tn_input(node, i);
    return NULL;
}

/* Whether it may be a list of sizes or axes, of which something is unknown. */
static bool is_unknown_list(const tn_desc *desc)
{
    if (desc->constant || desc->shape.rank > 2)
        return false;
    if (!tn_shape_is_concrete(desc->shape))
        return desc->shape.rank < 2 && tn_dtype_in(desc->dtype, TN_INDICES);
    int64_t count = tn_shape_span(desc->shape, 0, desc->shape.rank);
    for (int64_t i = 0; desc->elements && i < count; i++)
        if (desc->elements[i] == TN_UNKNOWN)
            return true;
    return !desc->elements && tn_dim_at_most(count, TN_SMALL_TENSOR);
}

/* Sizes come after the data, so the search runs backwards. */
static const tn_value *unknown_list_operand(const tn_node *node)
{
    for (int i = node->inputs.count - 1; i >= 0; i--)
        if (tn_input(node, i) && is_unknown_list(&tn_input(node, i)->desc))
            return tn_input(node, i);
    return NULL;
}

/* Whether the node's results have to do with the elements of an input, or with chance, and not with
 * sizes alone. What takes many steps to trace does. */
static bool reads_data(const tn_node *node, int *steps)
{
    enum { MOST_STEPS = 64 };
    if (node->kind == TN_INPUT || node->kind == TN_RANDOM || ++*steps > MOST_STEPS)
        return true;
    for (int i = 0; i < node->inputs.count && node->kind != TN_SHAPE; i++) {
        const tn_value *operand = tn_input(node, i);
        if (operand && !operand->desc.constant && reads_data(operand->node, steps))
            return true;
    }
    return false;
}

static bool has_size_from_data(const tn_value *value)
{
    for (int i = 0; value && i < value->desc.shape.rank; i++) {
        const tn_expr *dim = tn_expr_of(value->desc.shape.dims[i]);
        if (dim && dim->inner_symbol && dim->inner_symbol->origin != TN_LOST)
            return true;
    }
    return false;
}

tn_dim tn_symbol_for_unknown(const tn_node *node)
{
    bool is_plain = node->understood && !tn_is(node, TN_CONTROL);
    const tn_value *list = is_plain ? unknown_list_operand(node) : NULL;
    bool is_from_data = (list && reads_data(list->node, &(int){0})) ||
                        (is_plain && has_size_from_data(tn_input(node, 0)));
    return tn_dim_fresh(node->graph->model->dims, is_from_data ? TN_READ_FROM_DATA : TN_LOST,
                        node->op_name, node);
}

/* The shape function's own complaint, if it has one. */
static const char *refusal(tn_arena *arena, const tn_node *node)
{
    if (node->understood || tn_node_body_count(node) > 0)
        return NULL;
    tn_call call = tn_describe_call(arena, (tn_node *)node);
    return tn_resolve_call(&call) == TN_OK ? NULL : tn_strdup(arena, tn_error());
}

static const char *why_unranked(tn_arena *arena, const tn_value *value)
{
    const tn_node *source = trace_back(value, unranked_operand)->node;
    return tn_format(arena, "its input '%s' has no known rank, which goes back to '%s' (%s)",
                     value->name, tn_node_label(source), source->op_name);
}

static const char *why_unread(tn_arena *arena, const tn_value *list)
{
    const tn_value *source = trace_back(list, unknown_list_operand);
    const char *needs = tn_format(arena, "it needs the elements of '%s'", list->name);
    if (source->node->kind != TN_INPUT)
        return tn_format(arena, "%s, and those of '%s' (%s) are known only in a run", needs,
                         tn_node_label(source->node), source->node->op_name);
    if (source != list)
        needs = tn_format(arena, "%s, and so of '%s'", needs, source->name);
    return tn_format(arena, "%s, which is an input; --const would give it a value", needs);
}

static const char *reason_at(tn_arena *arena, const tn_node *node)
{
    if (!node->op)
        return tn_check_opset(node) == TN_OK ? "tenon does not know this op"
                                             : tn_strdup(arena, tn_error());
    if (node->kind == TN_INPUT)
        return "the file does not say; give it a --shape";
    const char *refused = refusal(arena, node);
    if (refused)
        return refused;
    if (node->kind == TN_MERGE || tn_node_body_count(node) > 0)
        return "it is not known to be the same in every branch or iteration";
    if (unranked_operand(node))
        return why_unranked(arena, unranked_operand(node));
    if (unknown_list_operand(node))
        return why_unread(arena, unknown_list_operand(node));
    return "it depends on sizes in a way that tenon cannot write down";
}

static const char *list_symbols(tn_arena *arena, const tn_graph *graph, tn_dim dim)
{
    tn_text text = {arena};
    tn_map listed = {0};
    for (int k = 0; k < graph->inputs.count; k++) {
        const tn_value *input = tn_graph_input(graph, k);
        for (int i = 0; i < input->desc.shape.rank; i++) {
            const tn_dim *symbol = &input->desc.shape.dims[i];
            if (!tn_dim_mentions(dim, *symbol) || tn_map_get_bytes(&listed, symbol, sizeof *symbol))
                continue;
            tn_text_printf(&text, "%s%s is dim %d of '%s'", listed.count ? ", " : "",
                           tn_dim_text(arena, *symbol), i, tn_value_stem(input));
            *tn_map_slot_bytes(arena, &listed, symbol, sizeof *symbol) = (void *)input;
        }
    }
    return tn_text_string(&text);
}

static tn_status explain(const tn_value *value, int axis, tn_cause *cause)
{
    tn_model *model = value->node->graph->model;
    tn_shape shape = value->desc.shape;
    if (shape.rank >= 0 && (axis < 0 || axis >= shape.rank))
        return tn_fail(TN_INVALID, "'%s' has no axis %d", value->name, axis);

    const tn_node *node = shape.rank < 0 ? trace_back(value, unranked_operand)->node
                                         : tn_dim_lost_at(shape.dims[axis]);
    if (!node)
        *cause = (tn_cause){NULL, list_symbols(model->arena, model->graph, shape.dims[axis])};
    else if (shape.rank >= 0 &&
             tn_expr_of(shape.dims[axis])->inner_symbol->origin == TN_DATA_DEPENDENT)
        *cause = (tn_cause){node, "it depends on the data, so it has a symbol of its own"};
    else
        *cause = (tn_cause){node, reason_at(model->arena, node)};
    return TN_OK;
}

tn_status tn_value_explain(const tn_value *value, int axis, tn_cause *cause)
{
    TN_GUARDED(explain(value, axis, cause));
}
