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
