/* Kinds that keep, read or write the diagonals of matrices. */
#include "infer/shape_rules.h"

static tn_status demand_matrices(const tn_call *call)
{
    return call->in[0]->shape.rank >= 2 ? TN_OK : tn_fail(TN_INVALID, "it needs matrices");
}

tn_status tn_infer_band_part(tn_call *call)
{
    TN_TRY(demand_matrices(call));
    for (int i = 1; i < call->in_count; i++)
        TN_TRY(tn_demand_single(call, i));
    return tn_same_shape(call);
}

static bool has_known_band(const tn_diagonal_params *p)
{
    return tn_dim_is_number(p->band.lowest) && tn_dim_is_number(p->band.highest);
}

static tn_status check_band(tn_call *call)
{
    const tn_diagonal_params *p = call->params;
    if (p->band.lowest > p->band.highest || p->band.lowest < -TN_LARGEST_SIZE ||
        p->band.highest > TN_LARGEST_SIZE)
        return tn_fail(TN_INVALID, "the band is empty or out of range");
    return tn_demand_single(call, p->padding);
}

/* The last axes of the packed form of the band of `rows` by `columns`. */
static tn_shape pack_band(tn_call *call)
{
    tn_diagonal_params *p = call->params;
    p->length = tn_dim_min(tn_dim_add(p->rows, tn_min(p->band.highest, 0)),
                           tn_dim_sub(p->columns, tn_max(p->band.lowest, 0)));
    tn_shape both = TN_SHAPE_OF(p->band.highest - p->band.lowest + 1, p->length);
    return tn_shape_copy(call->arena, tn_shape_part(both, both.dims[0] == 1, 2));
}

/* The same for the first operand's matrices, whose other axes go to `*batch`. */
static tn_status pack_operand(tn_call *call, tn_shape *batch, tn_shape *packed)
{
    tn_diagonal_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    TN_TRY(demand_matrices(call));
    *batch = tn_shape_part(x, 0, x.rank - 2);
    p->rows = x.dims[x.rank - 2];
    p->columns = x.dims[x.rank - 1];
    TN_TRY(check_band(call));
    if (p->band.lowest < 0)
        TN_TRY(tn_demand_at_most(call, 1 - p->band.lowest, p->rows));
    if (p->band.highest > 0)
        TN_TRY(tn_demand_at_most(call, 1 + p->band.highest, p->columns));
    *packed = pack_band(call);
    return TN_OK;
}

static void take_as_square(tn_diagonal_params *p, tn_shape diagonal)
{
    p->rows = p->columns = p->length = tn_shape_span(diagonal, 0, diagonal.rank);
}

tn_status tn_infer_diagonal_part(tn_call *call)
{
    tn_diagonal_params *p = call->params;
    tn_shape x = call->in[0]->shape, batch, packed;
    if (p->whole) {
        tn_shape half = tn_shape_part(x, 0, x.rank / 2);
        take_as_square(p, half);
        tn_set_result_shape(call, 0, half);
        return tn_demand_joined(call, 0, half, half);
    }
    if (!has_known_band(p))
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    TN_TRY(pack_operand(call, &batch, &packed));
    tn_result_joined(call, 0, batch, packed);
    return TN_OK;
}

static tn_status overwrite_diagonals(tn_call *call)
{
    tn_shape batch, packed;
    tn_same_shape(call);
    call->complete = has_known_band(call->params);
    if (!call->complete)
        return TN_OK;
    TN_TRY(pack_operand(call, &batch, &packed));
    return tn_demand_joined(call, 1, batch, packed);
}

/* Replaces each -1 by the least size that holds diagonals of that length. */
static void fit_matrix(tn_diagonal_params *p, tn_dim length)
{
    tn_dim rows = tn_dim_sub(length, tn_min(p->band.highest, 0)),
           columns = tn_dim_add(length, tn_max(p->band.lowest, 0));
    if (p->rows == -1 && p->columns == -1)
        rows = columns = tn_dim_max(rows, columns);
    p->rows = p->rows == -1 ? rows : p->rows;
    p->columns = p->columns == -1 ? columns : p->columns;
}

static bool is_settled(tn_dim size)
{
    return size == -1 || tn_dim_at_most(0, size);
}

tn_status tn_infer_diagonal(tn_call *call)
{
    tn_diagonal_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (p->overwrites)
        return overwrite_diagonals(call);
    if (p->whole) {
        take_as_square(p, x);
        tn_result_joined(call, 0, x, x);
        return TN_OK;
    }
    if (!has_known_band(p))
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    TN_TRY(check_band(call));
    int batch_rank = x.rank - 1 - (p->band.lowest != p->band.highest);
    if (batch_rank < 0 || tn_dim_below(p->rows, -1) || tn_dim_below(p->columns, -1))
        return tn_fail(TN_INVALID, "the diagonals have too few axes, or a size is negative");
    if (!is_settled(p->rows) || !is_settled(p->columns))
        return tn_only_rank(call, batch_rank + 2);

    fit_matrix(p, x.dims[x.rank - 1]);
    tn_shape batch = tn_shape_part(x, 0, batch_rank);
    tn_result_joined(call, 0, batch, TN_SHAPE_OF(p->rows, p->columns));
    return tn_demand_joined(call, 0, batch, pack_band(call));
}
