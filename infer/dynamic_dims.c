/* A dim that the user made dynamic stays so only if the graph does not rely on its old size. */
#include "infer/shape_rules.h"

static tn_status refuse_dynamic(const tn_call *call, tn_dynamic_dim dim, const char *because)
{
    return tn_fail(TN_INVALID, "%s cannot be dynamic: %s %" PRId64,
                   tn_dim_text(call->arena, dim.symbol), because, dim.size);
}

static tn_dim put_size(void *context, tn_dim part)
{
    const tn_dynamic_dim *trial = context;
    return part == trial->symbol ? trial->size : part;
}

static bool rules_out(tn_constraint c, tn_dynamic_dim trial)
{
    return tn_is_broken((tn_constraint){c.relation, tn_dim_substitute(c.a, put_size, &trial),
                                        tn_dim_substitute(c.b, put_size, &trial)});
}

/* A bound allows a neighbour, and a divisibility the double. That 1 broadcasts is no freedom. */
static bool ties_down(tn_constraint c, tn_dynamic_dim dim)
{
    const int64_t others[] = {dim.size - 1, dim.size + 1, 2 * dim.size};
    for (int i = 0; i < TN_COUNT(others); i++)
        if (others[i] > (c.relation == TN_IS_BROADCASTABLE) &&
            !rules_out(c, (tn_dynamic_dim){dim.symbol, others[i]}))
            return false;
    return !rules_out(c, dim);
}

tn_status tn_check_dynamic_dims(const tn_call *call, tn_constraint c)
{
    const tn_dim_table *table = call->inference->model->dims;
    for (int i = 0; i < table->made_dynamic.count; i++)
        if (ties_down(c, table->made_dynamic.at[i]))
            return refuse_dynamic(call, table->made_dynamic.at[i], "this node needs it to be");
    return TN_OK;
}

tn_status tn_check_dynamic_batch(const tn_call *call, tn_shape x, tn_shape target)
{
    bool is_as_written = call->node->generation == 0;
    if (!is_as_written || tn_is_tentative(call->node) || x.rank == 0)
        return TN_OK;
    for (int i = 0; i < target.rank; i++)
        if (target.dims[i] == x.dims[0])
            return TN_OK;
    const tn_dim_table *table = call->inference->model->dims;
    for (int i = 0; i < table->made_dynamic.count; i++)
        if (x.dims[0] == table->made_dynamic.at[i].symbol &&
            target.dims[0] == table->made_dynamic.at[i].size)
            return refuse_dynamic(call, table->made_dynamic.at[i],
                                  "the target starts with its old size,");
    return TN_OK;
}
