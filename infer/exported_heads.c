/* torch.export reads a size from any input that has its name. Elsewhere sizes that share a name may
 * differ; where heads are split or repeated they cannot, without mixing up heads and steps. */
#include "infer/shape_rules.h"

static bool are_namesakes(tn_dim a, tn_dim b)
{
    return tn_dim_equal(a, b) || tn_dim_equal(tn_dim_as_named(a), tn_dim_as_named(b));
}

/* The batch, and the axis of the steps in each. */
static tn_status equate(tn_call *call, tn_shape x, int steps, tn_dim *target, int target_steps)
{
    if (!call->inference || !are_namesakes(x.dims[0], target[0]) ||
        !are_namesakes(x.dims[steps], target[target_steps]))
        return TN_OK;
    TN_TRY(tn_demand_equal(call, &target[0], x.dims[0]));
    TN_TRY(tn_demand_equal(call, &target[target_steps], x.dims[steps]));
    target[0] = x.dims[0];
    target[target_steps] = x.dims[steps];
    return TN_OK;
}

tn_status tn_equate_reshaped_heads(tn_call *call, tn_shape x, tn_dim *target, int rank, int rest)
{
    if (rank != 4 || !tn_dim_is_number(target[3]) || target[3] <= 1)
        return TN_OK;
    /* [batch, steps, width] -> [batch, steps, -1, size] */
    if (x.rank == 3 && rest == 2 && tn_dim_is_number(x.dims[2]) && x.dims[2] % target[3] == 0)
        return equate(call, x, 1, target, 1);
    /* [batch, groups, repeats, steps, size] -> [batch, heads, steps, size] */
    if (x.rank == 5 && rest < 0 && x.dims[4] == target[3] && tn_dim_is_number(target[1]) &&
        tn_dim_mul(x.dims[1], x.dims[2]) == target[1])
        return equate(call, x, 3, target, 2);
    return TN_OK;
}

/* [batch, groups, 1, steps, size] -> [batch, groups, repeats, steps, size] */
tn_status tn_equate_repeated_heads(tn_call *call, tn_shape x, tn_dim *target, int rank)
{
    bool repeats = x.rank == 5 && rank == 5 && x.dims[2] == 1 && x.dims[1] == target[1] &&
                   x.dims[4] == target[4] &&
                   tn_shape_is_concrete(TN_SHAPE_OF(target[1], target[2], target[4]));
    return repeats ? equate(call, x, 3, target, 3) : TN_OK;
}
