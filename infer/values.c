/* The elements of small tensors, which is how shapes computed in the graph resolve. */
#include "graph/ports.h"
#include "infer/shape_rules.h"

/* Anything larger is for the constant-fold pass, which weighs what it costs. */
enum { LARGEST_OPERAND = 64 * TN_SMALL_TENSOR, MOST_STEPS = 1 << 20 };

static tn_dim element_count(const tn_desc *desc)
{
    return tn_shape_is_concrete(desc->shape) ? tn_shape_span(desc->shape, 0, desc->shape.rank)
                                             : TN_UNKNOWN;
}

/* An empty tensor may be past the limit too, by its other dims. */
static bool is_small(const tn_desc *desc)
{
    return tn_dim_at_most(element_count(desc), TN_SMALL_TENSOR) &&
           (!tn_shape_is_concrete(desc->shape) ||
            tn_count_elements(desc->dtype, desc->shape, &(int64_t){0}) == TN_OK);
}

static bool has_small_results(const tn_call *call)
{
    for (int i = 0; i < call->node->outputs.count; i++)
        if (!is_small(&call->out[i]))
            return false;
    return call->node->outputs.count > 0;
}

static bool is_small_constant(const tn_desc *desc)
{
    return !desc || (desc->constant && desc->constant->count <= LARGEST_OPERAND);
}

/* A failure is no error yet: the node may never run. */
static const tn_tensor **evaluate(tn_call *call)
{
    const tn_evaluator *evaluator = &call->inference->evaluator;
    const tn_tensor **results =
        TN_ARRAY(call->inference->scratch, const tn_tensor *, call->out_count);
    return evaluator->evaluate(evaluator->context, call, call->arena, results) == TN_OK ? results
                                                                                        : NULL;
}

static bool evaluate_constants(tn_call *call)
{
    for (int i = 0; i < call->in_count + call->node->captures.count; i++)
        if (!is_small_constant(call->in[i]))
            return false;
    const tn_tensor **results = tn_cost_of(call) <= MOST_STEPS ? evaluate(call) : NULL;
    bool is_small = has_small_results(call); /* The kernel may only now have chosen their sizes. */
    for (int i = 0; results && is_small && i < call->node->outputs.count; i++)
        call->out[i].constant = results[i];
    return results != NULL;
}

bool tn_is_moved(const tn_node *node, int index)
{
    const char *moved = node->op->outputs.at[0].type_var,
               *own = tn_port_at(node, &node->op->inputs, index).arg->type_var;
    return moved && own && tn_streq(moved, own);
}

/* An int64 tensor that holds the operand's elements as dims. */
static const tn_desc *as_dims(tn_call *call, int index)
{
    tn_arena *scratch = call->inference->scratch;
    if (!tn_dim_at_most(element_count(call->in[index]), TN_SMALL_TENSOR))
        return NULL;
    tn_desc desc = {TN_INT64, .shape = call->in[index]->shape};
    desc.constant =
        tn_tensor_from(scratch, TN_INT64, desc.shape, TN_INT64, tn_operand_list(call, index).at);
    return TN_DUP(scratch, tn_desc, &desc, 1);
}

/* A dim fits in an int64, so the kernel moves expressions as it would numbers. */
void tn_move_elements(tn_call *call)
{
    tn_arena *scratch = call->inference->scratch;
    if (!tn_dtype_in(call->out[0].dtype, TN_SIGNED | TN_ONLY(TN_BOOL)))
        return;
    tn_call disguised = *call;
    disguised.in = TN_DUP(scratch, const tn_desc *, call->in, call->in_count);
    disguised.out = TN_DUP(scratch, tn_desc, call->out, call->out_count);
    for (int i = 0; i < call->in_count; i++) {
        if (!call->in[i])
            continue;
        disguised.in[i] = tn_is_moved(call->node, i) ? as_dims(call, i) : call->in[i];
        if (!disguised.in[i] || !is_small_constant(disguised.in[i]))
            return;
    }
    for (int i = 0; i < call->out_count; i++)
        disguised.out[i].dtype = TN_INT64;

    const tn_tensor **results = evaluate(&disguised);
    for (int i = 0; results && i < call->node->outputs.count; i++)
        call->out[i].elements = tn_tensor_data(results[i]);
}

/* Elements that are all numbers are a constant; all unknown, they are nothing. */
static void settle_elements(tn_call *call, tn_desc *out)
{
    tn_dim count = element_count(out);
    const tn_dim *given = out->elements;
    out->elements = NULL;
    if (!given || !tn_dim_at_most(count, TN_SMALL_TENSOR))
        return;

    tn_dim *elements = TN_ARRAY(call->arena, tn_dim, count);
    for (int64_t i = 0; i < count; i++) {
        elements[i] = tn_simplify_dim(call->inference, given[i]);
        out->elements = elements[i] == TN_UNKNOWN ? out->elements : elements;
    }
    if (tn_list_is_concrete((tn_list){(int)count, elements})) {
        out->constant = tn_tensor_from(call->arena, out->dtype, out->shape, TN_INT64, elements);
        out->elements = NULL;
    }
}

void tn_infer_values(tn_call *call)
{
    const tn_node *node = call->node;
    bool is_source = node->kind == TN_INPUT || node->kind == TN_CAPTURE || node->kind == TN_CONST;
    if (is_source || call->out_count == 0 || call->out[0].constant || !tn_node_is_pure(node) ||
        (node->op->spec->flags & TN_NEVER_FOLD))
        return;
    if (call->chosen_dims > 0 && evaluate_constants(call))
        return;
    if (!has_small_results(call) || evaluate_constants(call))
        return;
    const tn_kind_row row = tn_kind_row_of(node->kind);
    if (!row.infer)
        return;
    if (row.elements)
        row.elements(call);
    else if (row.traits & TN_TRAIT_MOVES)
        tn_move_elements(call);
    for (int i = 0; i < call->out_count; i++)
        settle_elements(call, &call->out[i]);
}
