/* Finds a call's shape function and applies it. */
#include "infer/shape_rules.h"

#include <pthread.h>

static const tn_shape_rule *const tables[] = {
    tn_structure_shapes, tn_body_shapes,        tn_list_shapes,      tn_variable_shapes,
    tn_learned_shapes,   tn_elementwise_shapes, tn_reduction_shapes, tn_random_shapes,
    tn_quantised_shapes, tn_view_shapes,        tn_movement_shapes,  tn_slice_shapes,
    tn_generator_shapes, tn_indexing_shapes,    tn_diagonal_shapes,  tn_selection_shapes,
    tn_window_shapes,    tn_product_shapes,     tn_layer_shapes,     tn_sampling_shapes,
    tn_sequence_shapes,  tn_rnn_shapes,         tn_signal_shapes,
};

static const tn_shape_rule *by_kind[TN_KIND_COUNT];

static void index_tables(void)
{
    for (int i = 0; i < TN_COUNT(tables); i++)
        for (const tn_shape_rule *rule = tables[i]; rule->infer; rule++)
            by_kind[rule->kind] = rule;
}

const tn_shape_rule *tn_shape_rule_of(tn_kind kind)
{
    static pthread_once_t indexed = PTHREAD_ONCE_INIT;
    pthread_once(&indexed, index_tables);
    return by_kind[kind] ? by_kind[kind] : by_kind[tn_kind_family(kind)];
}

tn_call tn_call_new(tn_arena *arena, tn_node *node)
{
    int in_count = node->inputs.count, out_count = node->outputs.count;
    for (int i = out_count; node->op && i < node->op->outputs.count; i++)
        out_count += node->op->outputs.at[i].optional;
    return (tn_call){node,
                     arena,
                     in_count,
                     out_count,
                     TN_ARRAY(arena, const tn_desc *, in_count + node->captures.count),
                     TN_ARRAY(arena, tn_desc, out_count)};
}

static tn_status check_dtype(const tn_call *call, int index)
{
    const tn_node *node = call->node;
    tn_port port = tn_port_at(node, &node->op->inputs, index);
    tn_dtype given = tn_operand_dtype(call, index),
             wanted = tn_without_ref(tn_port_dtype(node, port, call->in));
    if (!given || !wanted)
        return TN_OK;
    TN_TRY(tn_check_port(port, index, given, wanted));

    const tn_attr_def *def =
        port.arg->type_var ? tn_find_attr_def(node->op, port.arg->type_var) : NULL;
    if (def && !tn_attr_allowed(
                   def, &(tn_attr){.kind = TN_ATTR_DTYPE, .count = 1, .ints = &(int64_t){given}}))
        return tn_fail(TN_INVALID, "input %d (%s) may not be %s", index, port.arg->name,
                       tn_dtype_name(given));
    return TN_OK;
}

tn_status tn_check_dtypes(const tn_call *call)
{
    for (int i = 0; i < call->in_count; i++)
        TN_TRY(check_dtype(call, i));
    return TN_OK;
}

static tn_status check_result(const tn_call *call, int index)
{
    tn_shape shape = call->out[index].shape;
    if (shape.rank > TN_MAX_RANK)
        return tn_fail(TN_INVALID, "the result's rank %d is over the limit of %d", shape.rank,
                       TN_MAX_RANK);
    for (int i = 0; i < shape.rank; i++)
        if (tn_dim_range(shape.dims[i]).high < 0)
            return tn_fail(TN_INVALID, "the result would have the size %s on axis %d",
                           tn_dim_text(call->arena, shape.dims[i]), i);
    return TN_OK;
}

static tn_status apply_shape_function(tn_call *call)
{
    const tn_shape_rule own = {TN_CUSTOM, call->node->op->spec->infer, TN_ANY_RANK};
    const tn_shape_rule *rule = own.infer ? &own : tn_shape_rule_of(call->node->kind);
    if (!rule)
        return TN_OK;
    for (int i = 0; i < call->in_count && !(rule->flags & TN_ANY_RANK); i++)
        if (call->in[i] && call->in[i]->shape.rank < 0)
            return TN_OK;
    call->complete = true;
    return rule->infer(call);
}

static tn_status resolve(tn_call *call)
{
    const tn_op *op = call->node->op;
    TN_TRY(tn_check_dtypes(call));
    if (op->spec->decode)
        TN_TRY(op->spec->decode(call));
    TN_TRY(apply_shape_function(call));
    if (call->not_single != TN_NO_PORT)
        TN_TRY(tn_demand_single(call, call->not_single));
    for (int i = 0; i < call->out_count; i++)
        TN_TRY(check_result(call, i));
    return TN_OK;
}

static void mention_operands(const tn_call *call)
{
    enum { MOST_SHOWN = 6 };
    tn_text text = {call->arena};
    for (int i = 0; i < tn_min(call->in_count, MOST_SHOWN); i++)
        tn_text_printf(&text, "%s%s", i ? ", " : "",
                       call->in[i]
                           ? tn_type_text(call->arena, call->in[i]->dtype, call->in[i]->shape)
                           : "none");
    if (call->in_count > 0)
        tn_set_error("%s; the inputs are %s%s", tn_error(), tn_text_string(&text),
                     call->in_count > MOST_SHOWN ? ", ..." : "");
}

tn_status tn_resolve_call(tn_call *call)
{
    tn_node *node = call->node;
    call->params = NULL;
    call->chosen_dims = 0;
    call->not_single = TN_NO_PORT;
    call->complete = call->reads_elements = false;
    for (int i = 0; i < call->out_count; i++)
        call->out[i] = (tn_desc){.shape = tn_unknown_shape()};
    TN_TRY(tn_check_node(node));
    if (!node->op)
        return tn_fail(TN_UNSUPPORTED, "tenon does not know this op");
    for (int i = 0; i < call->out_count; i++)
        call->out[i].dtype = tn_port_dtype(node, tn_port_at(node, &node->op->outputs, i), call->in);

    tn_status status = resolve(call);
    if (status == TN_INVALID)
        mention_operands(call);
    return status;
}
