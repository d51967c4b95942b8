/* Strings and their tokens. */
#include "graph/params/text.h"
#include "infer/shape_rules.h"

static tn_status demand_rows(const tn_call *call)
{
    int rank = call->in[0]->shape.rank;
    return rank == 1 || rank == 2 ? TN_OK
                                  : tn_fail(TN_INVALID, "the input must be a vector or a matrix");
}

tn_status tn_infer_normalised_strings(tn_call *call)
{
    TN_TRY(demand_rows(call));
    int last = call->in[0]->shape.rank - 1;
    tn_dim *dims = tn_result_like_operand(call, 0);
    if (((const tn_wording_params *)call->params)->stop_words)
        dims[last] = tn_data_dependent_dim(call);
    return last > 0 ? tn_demand_equal(call, &dims[0], 1) : TN_OK;
}

/* Each string gives a row, as long as the longest. A second result has their own lengths. */
tn_status tn_infer_tokens(tn_call *call)
{
    tn_shape x = call->in[0]->shape;
    tn_result_joined(call, 0, x, TN_SHAPE_OF(tn_data_dependent_dim(call)));
    tn_set_result_shape(call, 1, x);
    return TN_OK;
}

tn_status tn_infer_ngrams(tn_call *call)
{
    const tn_ngram_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    TN_TRY(x.rank == 0 ? TN_OK : demand_rows(call));
    tn_result_joined(call, 0, (tn_shape){x.rank == 2, x.dims}, TN_SHAPE_OF(p->width));
    return tn_demand_keys(call, p->pool);
}

/* A scalar goes with every element. */
tn_status tn_infer_string_join(tn_call *call)
{
    tn_shape shape = tn_scalar_shape();
    for (int i = 0; i < call->in_count; i++) {
        if (shape.rank > 0 && call->in[i]->shape.rank > 0)
            TN_TRY(tn_demand_operand_shape(call, i, shape));
        shape = shape.rank > 0 ? shape : call->in[i]->shape;
    }
    tn_set_result_shape(call, 0, shape);
    return TN_OK;
}

tn_status tn_infer_reduce_join(tn_call *call)
{
    const tn_glue_params *p = call->params;
    tn_shape x = call->in[0]->shape;
    if (p->axes.count < 0 || !tn_list_is_concrete(p->axes))
        return tn_only_rank(call, p->keep_dims ? x.rank : TN_UNKNOWN_RANK);
    tn_axis_set joined;
    TN_TRY(tn_resolve_axes(p->axes, x.rank, false, &joined));
    tn_dim *dims = tn_result_dims(call, 0, x.rank - (p->keep_dims ? 0 : p->axes.count));
    for (int i = 0; i < x.rank; i++)
        if (p->keep_dims || !(joined >> i & 1))
            *dims++ = joined >> i & 1 ? 1 : x.dims[i];
    return TN_OK;
}

tn_status tn_infer_sparse_split(tn_call *call)
{
    tn_sparse_results(call, 0, 1, 2);
    TN_TRY(tn_operand_with_rank(call, 0, 1, &(tn_shape){0}));
    return tn_operand_with_rank(call, 1, 0, &(tn_shape){0});
}

tn_status tn_infer_joined_ngrams(tn_call *call)
{
    tn_shape splits;
    TN_TRY(tn_operand_with_rank(call, 0, 1, &(tn_shape){0}));
    TN_TRY(tn_operand_with_rank(call, 1, 1, &splits));
    tn_set_result_shape(call, 0, TN_SHAPE_OF(tn_data_dependent_dim(call)));
    tn_set_result_shape(call, 1, splits);
    return TN_OK;
}

/* A vector of records gives each feature a first dim. A scalar gives none. */
tn_status tn_infer_records(tn_call *call)
{
    const tn_record_params *p = call->params;
    tn_shape batch = call->in[0]->shape;
    if (batch.rank > 1)
        return tn_fail(TN_INVALID, "the records must be a scalar or a vector");
    for (const tn_feature *f = p->features; f < p->features + p->count; f++) {
        if (f->form == TN_SPARSE_FEATURE) {
            tn_sparse_results(call, f->values - f->stride, f->stride,
                              batch.rank < 0 ? TN_UNKNOWN : batch.rank + 1);
        } else if (f->form == TN_RAGGED_FEATURE) {
            tn_set_result_shape(call, f->values, TN_SHAPE_OF(tn_data_dependent_dim(call)));
            tn_set_result_shape(call, f->values + f->stride,
                                TN_SHAPE_OF(batch.rank > 0    ? tn_dim_add(batch.dims[0], 1)
                                            : batch.rank == 0 ? 0
                                                              : TN_UNKNOWN));
        } else if (batch.rank >= 0) {
            tn_shape shape = tn_shape_copy(call->arena, f->shape);
            if (tn_feature_is_padded(f))
                *(tn_dim *)shape.dims = tn_data_dependent_dim(call);
            tn_result_joined(call, f->values, batch, shape);
        }
    }
    return TN_OK;
}
