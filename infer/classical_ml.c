/* Classical machine learning. */
#include "graph/params/classical_ml.h"
#include "infer/shape_rules.h"

static tn_status demand_samples(const tn_call *call)
{
    int rank = call->in[0]->shape.rank;
    return rank == 1 || rank == 2
               ? TN_OK
               : tn_fail(TN_INVALID, "the input must be one sample, or rows of them");
}

tn_status tn_infer_normaliser(tn_call *call)
{
    TN_TRY(demand_samples(call));
    return tn_same_shape(call);
}

tn_status tn_infer_scaler(tn_call *call)
{
    const tn_feature_scaling *p = call->params;
    TN_TRY(demand_samples(call));
    tn_dim *features = &tn_result_like_operand(call, 0)[call->in[0]->shape.rank - 1];
    if (p->offsets.count != 1)
        TN_TRY(tn_demand_equal(call, features, p->offsets.count));
    return p->scales.count != 1 ? tn_demand_equal(call, features, p->scales.count) : TN_OK;
}

tn_status tn_infer_prediction(tn_call *call)
{
    const tn_predictor *p = call->params;
    tn_shape x = call->in[0]->shape;
    TN_TRY(demand_samples(call));
    tn_dim samples = x.rank == 2 ? x.dims[0] : 1, features = x.dims[x.rank - 1];
    TN_TRY(call->node->kind == TN_LINEAR_MODEL ? tn_demand_equal(call, &features, p->features)
                                               : tn_demand_at_most(call, p->features, features));
    tn_set_result_shape(call, 0, TN_SHAPE_OF(samples));
    tn_set_result_shape(call, p->labels != NULL, TN_SHAPE_OF(samples, p->targets + p->is_binary));
    return TN_OK;
}
