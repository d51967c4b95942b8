/* Sparse and ragged tensors, whose numbers of elements the data decides. */
#include "graph/params/sparse.h"
#include "infer/shape_rules.h"

static tn_status length_of(tn_call *call, int operand, tn_dim *length)
{
    tn_shape shape;
    TN_TRY(tn_operand_with_rank(call, operand, 1, &shape));
    *length = shape.dims[0];
    return TN_OK;
}

/* A size that an operand's element gives, if that is known and not negative. */
static tn_dim size_from(tn_call *call, tn_list sizes, int index)
{
    tn_dim size = index < sizes.count ? sizes.at[index] : TN_UNKNOWN;
    return size != TN_UNKNOWN && tn_knows_at_most(call, 0, size) ? size
                                                                 : tn_data_dependent_dim(call);
}

/* The indices are [count, rank]. `values` may be TN_NO_PORT. */
static tn_status demand_sparse(tn_call *call, int values, int dense_shape, tn_dim *count,
                               tn_dim *rank)
{
    tn_shape indices;
    tn_dim length;
    TN_TRY(tn_operand_with_rank(call, 0, 2, &indices));
    *count = indices.dims[0];
    *rank = indices.dims[1];
    TN_TRY(length_of(call, dense_shape, &length));
    TN_TRY(tn_demand_equal(call, rank, length));
    if (values == TN_NO_PORT)
        return TN_OK;
    TN_TRY(length_of(call, values, &length));
    return tn_demand_equal(call, count, length);
}

void tn_sparse_results(tn_call *call, int first, int stride, tn_dim rank)
{
    tn_dim count = tn_data_dependent_dim(call);
    tn_set_result_shape(call, first, TN_SHAPE_OF(count, rank));
    tn_set_result_shape(call, first + stride, TN_SHAPE_OF(count));
    tn_set_result_shape(call, first + 2 * stride, TN_SHAPE_OF(rank));
}

tn_status tn_infer_bincount(tn_call *call)
{
    const tn_bincount_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    tn_dim rows = TN_UNKNOWN, rank = 1;
    if (p->grouping == TN_BY_ROW) {
        if (x.rank > 2)
            return tn_fail(TN_INVALID, "the input must be a vector or a matrix");
        rank = x.rank < 0 ? TN_UNKNOWN : tn_max(x.rank, 1);
        rows = x.rank == 2 ? x.dims[0] : rows;
    } else if (p->grouping == TN_BY_SPLITS) {
        TN_TRY(length_of(call, 0, &rows));
        TN_TRY(tn_demand_at_most(call, 1, rows));
        rows = tn_dim_sub(rows, 1);
        rank = 2;
    } else if (p->grouping == TN_BY_INDICES) {
        TN_TRY(demand_sparse(call, 1, 2, &rows, &rank));
        rows = size_from(call, tn_operand_list(call, 2), 0);
    }
    tn_dim bins = size_from(call, tn_operand_list(call, call->in_count - 2), 0);
    if (tn_dim_is_number(rank))
        tn_set_result_shape(call, 0, rank == 1 ? TN_SHAPE_OF(bins) : TN_SHAPE_OF(rows, bins));
    return TN_OK;
}

tn_status tn_infer_fill_empty_rows(tn_call *call)
{
    tn_dim count, rank;
    TN_TRY(demand_sparse(call, 1, 2, &count, &rank));
    TN_TRY(tn_demand_at_most(call, 1, rank));
    tn_sparse_results(call, 0, 1, rank);
    tn_set_result_shape(call, 2, TN_SHAPE_OF(size_from(call, tn_operand_list(call, 2), 0)));
    tn_set_result_shape(call, 3, TN_SHAPE_OF(count));
    return tn_demand_single(call, 3);
}

tn_status tn_infer_sparse_cross(tn_call *call)
{
    tn_sparse_results(call, 0, 1, 2);
    return TN_OK;
}

tn_status tn_infer_sparse_matmul(tn_call *call)
{
    const tn_adjoint_params *p = call->params;
    tn_dim count, rank;
    tn_shape b;
    TN_TRY(demand_sparse(call, 1, 2, &count, &rank));
    TN_TRY(tn_demand_equal(call, &rank, 2));
    TN_TRY(tn_operand_with_rank(call, 3, 2, &b));
    tn_set_result_shape(
        call, 0,
        TN_SHAPE_OF(size_from(call, tn_operand_list(call, 2), p->of_sparse), b.dims[!p->of_dense]));
    return TN_OK;
}

tn_status tn_infer_sparse_reorder(tn_call *call)
{
    tn_dim count, rank;
    TN_TRY(demand_sparse(call, 1, 2, &count, &rank));
    tn_set_result_shape(call, 0, TN_SHAPE_OF(count, rank));
    tn_set_result_shape(call, 1, TN_SHAPE_OF(count));
    return TN_OK;
}

tn_status tn_infer_sparse_reshape(tn_call *call)
{
    tn_dim count, rank;
    TN_TRY(demand_sparse(call, TN_NO_PORT, 1, &count, &rank));
    TN_TRY(length_of(call, 2, &rank));
    tn_set_result_shape(call, 0, TN_SHAPE_OF(count, rank));
    tn_set_result_shape(call, 1, TN_SHAPE_OF(rank));
    return TN_OK;
}

static tn_status demand_ragged(tn_call *call, int first, int depth, int values)
{
    for (int i = 0; i < depth; i++)
        TN_TRY(length_of(call, first + i, &(tn_dim){0}));
    if (call->in[values]->shape.rank + depth > TN_MAX_RANK)
        return tn_fail(TN_INVALID, "its rank is above the limit of %d", TN_MAX_RANK);
    return call->in[values]->shape.rank != 0 ? TN_OK
                                             : tn_fail(TN_INVALID, "the values are a scalar");
}

tn_status tn_infer_ragged_gather(tn_call *call)
{
    int depth = ((const tn_nesting_params *)call->params)->depth, last = call->out_count - 1;
    int index_rank = call->in[depth + 1]->shape.rank;
    TN_TRY(demand_ragged(call, 0, depth, depth));
    if (index_rank >= 0 && last != depth + index_rank - 1)
        return tn_fail(TN_INVALID, "the result has %d splits, not %d", depth + index_rank - 1,
                       last);
    for (int i = 0; i < last; i++)
        tn_set_result_shape(call, i, TN_SHAPE_OF(tn_data_dependent_dim(call)));
    tn_shape values = call->in[depth]->shape;
    if (values.rank > 0)
        tn_result_joined(call, last, TN_SHAPE_OF(tn_data_dependent_dim(call)),
                         (tn_shape){values.rank - 1, values.dims + 1});
    return TN_OK;
}

tn_status tn_infer_ragged_range(tn_call *call)
{
    tn_dim rows = 1;
    bool has_vector = false, is_known = true;
    for (int i = 0; i < call->in_count; i++) {
        tn_shape shape = call->in[i]->shape;
        if (shape.rank > 1)
            return tn_fail(TN_INVALID, "input %d must be a scalar or a vector", i);
        is_known &= shape.rank >= 0;
        rows = shape.rank == 1 && !has_vector ? shape.dims[0] : rows;
        has_vector |= shape.rank == 1;
        TN_TRY(shape.rank == 1 ? tn_demand_equal(call, &rows, shape.dims[0]) : TN_OK);
    }
    tn_set_result_shape(call, 0,
                        TN_SHAPE_OF(has_vector || is_known ? tn_dim_add(rows, 1) : TN_UNKNOWN));
    tn_set_result_shape(call, 1, TN_SHAPE_OF(tn_data_dependent_dim(call)));
    return TN_OK;
}

/* A size of -1 is the least that holds everything, and a scalar shape says so of all. */
tn_status tn_infer_ragged_to_dense(tn_call *call)
{
    const tn_partition_params *p = call->params;
    tn_shape values = call->in[1]->shape;
    TN_TRY(demand_ragged(call, p->first, p->count, 1));
    bool is_open = call->in[0]->shape.rank == 0;
    tn_list wanted = is_open ? tn_no_list() : tn_operand_list(call, 0);
    int rank = values.rank > 0 ? values.rank + p->count : wanted.count;
    if (rank < 0 || call->in[0]->shape.rank < 0)
        return tn_only_rank(call, values.rank > 0 ? rank : TN_UNKNOWN_RANK);
    if (rank > TN_MAX_RANK || (wanted.count >= 0 && wanted.count != rank))
        return tn_fail(TN_INVALID, "the shape does not have the ragged tensor's rank");
    tn_dim *dims = tn_result_dims(call, 0, rank), splits;
    TN_TRY(length_of(call, p->first, &splits));
    for (int i = 0; i < rank; i++) {
        bool is_least = is_open || (i < wanted.count && wanted.at[i] == -1);
        if (is_least && i == 0)
            dims[i] = p->has_row_ids ? size_from(call, tn_operand_list(call, p->first - 1), 0)
                                     : tn_dim_max(tn_dim_sub(splits, 1), 0);
        else if (is_least && i > p->count && values.rank > 0)
            dims[i] = values.dims[i - p->count];
        else
            dims[i] = size_from(call, wanted, i);
    }
    return TN_OK;
}

tn_status tn_infer_ragged_to_sparse(tn_call *call)
{
    int depth = ((const tn_nesting_params *)call->params)->depth;
    int rank = call->in[depth]->shape.rank;
    TN_TRY(demand_ragged(call, 0, depth, depth));
    tn_sparse_results(call, 0, 1, rank > 0 ? rank + depth : TN_UNKNOWN);
    return TN_OK;
}
