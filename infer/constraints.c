/* What ops demand of their operands. */
#include "infer/shape_rules.h"

bool tn_is_tentative(const tn_node *node)
{
    return node->guarded || node->unneeded || node->graph != node->graph->model->graph;
}

static bool record(const tn_call *call, tn_relation relation, tn_dim a, tn_dim b)
{
    tn_inference *inference = call->inference;
    if (!inference || tn_is_tentative(call->node) || a == TN_UNKNOWN || b == TN_UNKNOWN)
        return false;
    const int64_t key[] = {relation, a, b};
    if (tn_map_get_bytes(&inference->recorded, key, sizeof key))
        return false;
    void *kept = tn_memdup(inference->arena, key, 1, sizeof key);
    *tn_map_slot_bytes(inference->arena, &inference->recorded, kept, sizeof key) = kept;
    TN_PUSH(inference->arena, inference->constraints, (tn_constraint){relation, a, b});
    return true;
}

static tn_dim simpler_equal(void *context, tn_dim dim)
{
    const tn_inference *inference = context;
    for (const tn_dim *next; (next = tn_map_get_bytes(&inference->simpler, &dim, sizeof dim));)
        dim = *next;
    return dim;
}

tn_dim tn_simplify_dim(tn_inference *inference, tn_dim dim)
{
    if (!inference->simpler.entries || tn_dim_is_number(dim))
        return dim;
    tn_dim whole = simpler_equal(inference, dim);
    tn_dim rebuilt = tn_dim_substitute(whole, simpler_equal, inference);
    return tn_dim_simpler(whole, rebuilt) ? whole : rebuilt;
}

static void equate(tn_inference *inference, tn_dim a, tn_dim b)
{
    a = simpler_equal(inference, a);
    b = simpler_equal(inference, b);
    tn_dim pair[] = {tn_dim_simpler(a, b) ? b : a, tn_dim_simpler(a, b) ? a : b};
    if (a == b || tn_dim_is_number(pair[0]))
        return;
    tn_dim *kept = TN_DUP(inference->arena, tn_dim, pair, 2);
    *tn_map_slot_bytes(inference->arena, &inference->simpler, kept, sizeof *kept) = &kept[1];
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
    if (record(call, TN_IS_EQUAL, *a, b))
        equate(call->inference, *a, b);
    *a = tn_dim_simpler(b, *a) ? b : *a;
    return TN_OK;
}

tn_status tn_demand_at_most(tn_call *call, tn_dim a, tn_dim b)
{
    if (tn_dim_at_most(a, b))
        return TN_OK;
    if (tn_dim_below(b, a))
        return conflict(call, a, "be at most", b);
    record(call, TN_IS_AT_MOST, a, b);
    return TN_OK;
}

tn_status tn_demand_divisible(tn_call *call, tn_dim a, tn_dim divisor)
{
    tn_dim multiple = tn_dim_mul(tn_dim_div(a, divisor), divisor);
    if (divisor == 0 || tn_dim_differs(a, multiple))
        return conflict(call, a, "be a multiple of", divisor);
    return tn_demand_equal(call, &a, multiple);
}

static tn_status broadcast_dim(tn_call *call, tn_dim *a, tn_dim b)
{
    if (*a != b && *a != 1 && b != 1) {
        if (tn_dim_differs(*a, 1) && tn_dim_differs(b, 1))
            return tn_demand_equal(call, a, b);
        record(call, TN_IS_BROADCASTABLE, *a, b);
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
    if (!call->inference)
        return TN_UNKNOWN;
    return tn_dim_chosen(call->inference->model->dims, call->node->op_name, call->node,
                         call->chosen_dims++);
}
