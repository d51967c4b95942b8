/* What ops demand of their operands. */
#include "infer/shape_rules.h"

static bool may_be_skipped(const tn_node *node)
{
    return node->condition || node->unneeded || node->only_for_default;
}

bool tn_is_tentative(const tn_node *node)
{
    while (!may_be_skipped(node) && tn_is(node->graph->owner, TN_CALL))
        node = node->graph->owner;
    return may_be_skipped(node) || node->graph != node->graph->model->graph;
}

bool tn_is_broken(tn_constraint c)
{
    if (c.relation == TN_IS_AT_MOST)
        return tn_dim_below(c.b, c.a);
    return tn_dim_differs(c.a, c.b) &&
           (c.relation == TN_IS_EQUAL || (tn_dim_differs(c.a, 1) && tn_dim_differs(c.b, 1)));
}

static bool is_binding(const tn_call *call)
{
    return call->inference && !call->inference->is_proposal && !tn_is_tentative(call->node);
}

static tn_status record(const tn_call *call, tn_constraint c)
{
    tn_inference *inference = call->inference;
    if (!inference || inference->is_proposal || call->node->unneeded || c.a == TN_UNKNOWN ||
        c.b == TN_UNKNOWN)
        return TN_OK;
    bool binds = is_binding(call);
    const int64_t key[] = {c.relation, c.a, c.b, binds};
    if (tn_map_get_bytes(&inference->recorded, key, sizeof key))
        return TN_OK;
    TN_TRY(binds ? tn_check_dynamic_dims(call, c) : TN_OK);

    void *kept = tn_memdup(inference->arena, key, 1, sizeof key);
    *tn_map_slot_bytes(inference->arena, &inference->recorded, kept, sizeof key) = kept;
    if (!binds) {
        TN_PUSH(inference->arena, inference->tentative, c);
        return TN_OK;
    }
    TN_PUSH(inference->arena, inference->constraints, c);
    if (c.relation == TN_IS_EQUAL)
        tn_equate(inference, c.a, c.b);
    else if (c.relation == TN_IS_AT_MOST)
        tn_narrow(inference, tn_dim_sub(c.b, c.a), (tn_range){0, INT64_MAX});
    return TN_OK;
}

void tn_note_sizes(tn_call *call, int index)
{
    tn_shape shape = call->in[index]->shape;
    for (int i = 0; i < shape.rank && is_binding(call); i++)
        tn_narrow(call->inference, shape.dims[i], (tn_range){0, INT64_MAX});
}

static tn_status conflict(const tn_call *call, tn_dim a, const char *relation, tn_dim b)
{
    return tn_fail(TN_INVALID, "the size %s must %s %s", tn_dim_text(call->arena, a), relation,
                   tn_dim_text(call->arena, b));
}

tn_status tn_demand_equal(tn_call *call, tn_dim *a, tn_dim b)
{
    if (*a == b)
        return TN_OK;
    if (tn_dim_differs(*a, b))
        return conflict(call, *a, "equal", b);
    TN_TRY(record(call, (tn_constraint){TN_IS_EQUAL, *a, b}));
    *a = tn_dim_simpler(b, *a) ? b : *a;
    return TN_OK;
}

tn_status tn_demand_at_most(tn_call *call, tn_dim a, tn_dim b)
{
    if (tn_dim_at_most(a, b))
        return TN_OK;
    if (tn_dim_below(b, a))
        return conflict(call, a, "be at most", b);
    return record(call, (tn_constraint){TN_IS_AT_MOST, a, b});
}

tn_status tn_demand_divisible(tn_call *call, tn_dim a, tn_dim divisor)
{
    tn_dim multiple = tn_dim_mul(tn_dim_div(a, divisor), divisor);
    if (divisor == 0 || tn_dim_differs(a, multiple))
        return conflict(call, a, "be a multiple of", divisor);
    return tn_demand_equal(call, &a, multiple);
}

/* Whether `a` is min(b, others) with others above 1, as is the length of table[:b]. */
static bool is_capped(const tn_call *call, tn_dim a, tn_dim b)
{
    const tn_expr *least = tn_expr_of(a);
    bool has_b = false;
    for (int i = 0; least && least->form == TN_FORM_MIN && i < least->count; i++) {
        has_b |= least->terms[i].operand == b;
        if (least->terms[i].operand != b && !tn_knows_at_most(call, 2, least->terms[i].operand))
            return false;
    }
    return has_b;
}

/* As a batch that has the heads in it. */
static bool is_multiple(tn_dim a)
{
    const tn_expr *sum = tn_expr_of(a);
    return sum && sum->form == TN_FORM_SUM && sum->count == 1 && sum->constant == 0 &&
           sum->terms[0].factor > 1;
}

/* Whether `a` can be 1 only if `b` is too. */
static bool never_stretches(const tn_call *call, tn_dim a, tn_dim b)
{
    return tn_dim_differs(a, 1) || is_multiple(a) || tn_knows_at_most(call, 2, a) ||
           is_capped(call, a, b) || is_capped(call, b, a) ||
           (tn_knows_at_most(call, a, b) && tn_knows_at_most(call, b, a));
}

static tn_status broadcast_dim(tn_call *call, tn_dim *a, tn_dim b)
{
    if (*a != b && *a != 1 && b != 1) {
        if (never_stretches(call, *a, b) && never_stretches(call, b, *a))
            return tn_demand_equal(call, a, b);
        TN_TRY(record(call, (tn_constraint){TN_IS_BROADCASTABLE, *a, b}));
    }
    *a = tn_dim_broadcast(*a, b);
    return TN_OK;
}

tn_status tn_demand_broadcast(tn_call *call, tn_shape *a, tn_shape b)
{
    if (a->rank < 0 || b.rank < 0) {
        *a = tn_unknown_shape();
        return TN_OK;
    }
    int rank = (int)tn_max(a->rank, b.rank);
    tn_dim *dims = TN_ARRAY(call->arena, tn_dim, rank);
    for (int i = 1; i <= rank; i++) {
        dims[rank - i] = i <= a->rank ? a->dims[a->rank - i] : 1;
        TN_TRY_AT(broadcast_dim(call, &dims[rank - i], i <= b.rank ? b.dims[b.rank - i] : 1),
                  "cannot broadcast");
    }
    *a = (tn_shape){rank, dims};
    return TN_OK;
}

tn_dim tn_data_dependent_dim(tn_call *call)
{
    int ordinal = call->chosen_dims++;
    if (!call->inference)
        return TN_UNKNOWN;
    return tn_dim_chosen(call->inference->model->dims, call->node->op_name, call->node, ordinal);
}
