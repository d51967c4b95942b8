/* Products with, and lookups in, weights of a few bits. */
#include "graph/params/quantised.h"
#include "infer/shape_rules.h"

static tn_dim count_of(const tn_call *call, int index)
{
    tn_shape shape = tn_operand_shape(call, index);
    return shape.rank < 0 ? TN_UNKNOWN : tn_shape_span(shape, 0, shape.rank);
}

/* Older files have these operands flat. */
static tn_status demand_count(tn_call *call, int index, tn_dim count)
{
    if (tn_has_operand(call, index))
        TN_TRY_AT(tn_demand_equal(call, &count, count_of(call, index)), "the size of input %d",
                  index);
    return TN_OK;
}

static tn_status demand_blocks(tn_call *call, const tn_packed_matmul_params *p)
{
    int64_t per_byte = 8 / p->packing.bits, block = p->packing.block;
    if (p->levels) {
        tn_dim codes = tn_dim_mul(p->columns, p->depth);
        TN_TRY(demand_count(call, TN_PACKED_WEIGHTS, tn_dim_ceil_div(codes, per_byte)));
        return demand_count(call, TN_PACKED_SCALES, tn_dim_ceil_div(codes, block));
    }
    tn_dim blocks = tn_dim_ceil_div(p->depth, block), scales = tn_dim_mul(p->columns, blocks);
    TN_TRY(demand_count(call, TN_PACKED_WEIGHTS, tn_dim_mul(scales, block / per_byte)));
    TN_TRY(demand_count(call, TN_PACKED_SCALES, scales));
    tn_dtype zero_points = tn_operand_dtype(call, TN_PACKED_ZERO_POINTS);
    if (zero_points)
        TN_TRY(demand_count(call, TN_PACKED_ZERO_POINTS,
                            zero_points == TN_UINT8
                                ? tn_dim_mul(p->columns, tn_dim_ceil_div(blocks, per_byte))
                                : scales));
    return tn_has_operand(call, TN_PACKED_GROUPS)
               ? tn_demand_at_most(call, p->depth, count_of(call, TN_PACKED_GROUPS))
               : TN_OK;
}

/* Empty weights stand for zeros, and then their scales mean nothing. */
tn_status tn_infer_packed_matmul(tn_call *call)
{
    tn_packed_matmul_params *p = call->params;
    if (!tn_dim_is_number(p->depth) || !tn_dim_is_number(p->columns))
        return tn_fail(TN_INVALID, "the weights' size is out of range");
    tn_dim bytes = count_of(call, TN_PACKED_WEIGHTS);
    if (tn_dim_is_number(bytes) && bytes > 0)
        TN_TRY(demand_blocks(call, p));
    TN_TRY(tn_demand_vector(call, TN_PACKED_BIAS, &p->columns));

    int rank = tn_operand_shape(call, TN_PACKED_INPUT).rank;
    if (rank <= 0)
        return rank < 0 ? tn_only_rank(call, rank) : tn_fail(TN_INVALID, "a scalar is no matrix");
    tn_dim *last = tn_result_like_operand(call, TN_PACKED_INPUT) + rank - 1;
    TN_TRY(tn_demand_equal(call, last, p->depth));
    *last = p->columns;
    return TN_OK;
}

/* Scales have the weights' shape, counted in blocks. Off the blocks' axis they may be shared. */
static tn_status demand_scales(tn_call *call, const tn_packed_gather_params *p)
{
    tn_shape weights = p->unpacked, scales;
    TN_TRY(tn_operand_with_rank(call, TN_PACKED_SCALES, weights.rank, &scales));
    for (int i = 0; i < weights.rank; i++) {
        tn_dim size = weights.dims[i];
        if (i == p->block_axis)
            size = p->packing.block ? tn_dim_ceil_div(size, p->packing.block) : 1;
        if (i == p->block_axis || (tn_dim_is_number(scales.dims[i]) && scales.dims[i] != 1))
            TN_TRY_AT(tn_demand_equal(call, &size, scales.dims[i]), "the scales' axis %d", i);
    }
    tn_dim *zero_points = TN_DUP(call->arena, tn_dim, scales.dims, scales.rank),
           *last = &zero_points[scales.rank - 1];
    *last = tn_dim_ceil_div(*last, 8 / p->packing.bits);
    return tn_demand_operand_shape(call, TN_PACKED_ZERO_POINTS,
                                   (tn_shape){scales.rank, zero_points});
}

tn_status tn_infer_packed_gather(tn_call *call)
{
    tn_packed_gather_params *p = call->params;
    tn_shape stored = call->in[0]->shape;
    TN_TRY(tn_resolve_axis(&p->axis, stored.rank));
    TN_TRY(tn_resolve_axis(&p->block_axis, stored.rank));
    tn_dim *dims = TN_DUP(call->arena, tn_dim, stored.dims, stored.rank);
    dims[stored.rank - 1] = tn_dim_mul(dims[stored.rank - 1], 8 / p->packing.bits);
    p->unpacked = (tn_shape){stored.rank, dims};
    TN_TRY(demand_scales(call, p));

    tn_call plain = *call;
    plain.in = (const tn_desc *[]){&(tn_desc){.shape = p->unpacked}, call->in[1]};
    plain.params = &(tn_axis_params){p->axis};
    return tn_infer_gather(&plain);
}
