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
    if (call->in[0]->shape.rank == 0)
        return demand_samples(call);
    tn_dim *features = &tn_result_like_operand(call, 0)[call->in[0]->shape.rank > 1];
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
    TN_TRY(call->node->kind == TN_TREE_ENSEMBLE ? tn_demand_at_most(call, p->features, features)
                                                : tn_demand_equal(call, &features, p->features));
    tn_set_result_shape(call, 0, TN_SHAPE_OF(samples));
    tn_set_result_shape(call, p->labels != NULL, TN_SHAPE_OF(samples, p->targets + p->is_binary));
    return TN_OK;
}

double tn_prediction_cost(const tn_call *call)
{
    const tn_predictor *p = call->params;
    tn_shape first = call->out[0].shape;
    double samples = first.rank > 0 && tn_dim_is_number(first.dims[0]) ? (double)first.dims[0] : 1;
    return samples * (double)tn_work_per_sample(p);
}

tn_status tn_demand_keys(const tn_call *call, const tn_tensor *keys)
{
    tn_dtype dtype = tn_operand_dtype(call, 0);
    return !dtype || (dtype == TN_STRING) == (keys->dtype == TN_STRING)
               ? TN_OK
               : tn_fail(TN_INVALID, "it looks for %s among %s", tn_dtype_label(dtype),
                         tn_dtype_label(keys->dtype));
}

tn_status tn_infer_lookup(tn_call *call)
{
    TN_TRY(tn_demand_keys(call, ((const tn_table_params *)call->params)->keys));
    return tn_same_shape(call);
}

tn_status tn_infer_categories(tn_call *call)
{
    const tn_tensor *keys = ((const tn_table_params *)call->params)->keys;
    tn_result_joined(call, 0, call->in[0]->shape, keys->shape);
    return tn_demand_keys(call, keys);
}

/* A vector is one sample, and gives a row. The indices count as a list, whatever their shape. */
tn_status tn_infer_picked_features(tn_call *call)
{
    tn_shape x = call->in[0]->shape, indices = call->in[1]->shape;
    if (x.rank == 0)
        return tn_fail(TN_INVALID, "a scalar has no features");
    tn_result_joined(call, 0, x.rank == 1 ? TN_SHAPE_OF(1) : (tn_shape){x.rank - 1, x.dims},
                     TN_SHAPE_OF(tn_shape_span(indices, 0, indices.rank)));
    return TN_OK;
}

tn_status tn_infer_joined_features(tn_call *call)
{
    tn_list widths = ((const tn_join_params *)call->params)->widths;
    tn_dim samples = TN_UNKNOWN, total = 0;
    for (int i = 0; i < call->in_count; i++) {
        tn_shape x = call->in[i]->shape;
        if (x.rank == 0 || widths.at[i] < 0 || widths.at[i] > TN_LARGEST_SIZE)
            return tn_fail(TN_INVALID, "input %d has no features, or no width", i);
        TN_TRY(tn_demand_equal(call, &samples, x.rank == 1 ? 1 : x.dims[0]));
        total = tn_dim_add(total, widths.at[i]);
    }
    tn_set_result_shape(call, 0, TN_SHAPE_OF(samples, total));
    return TN_OK;
}

tn_status tn_infer_distances(tn_call *call)
{
    tn_shape a, b;
    TN_TRY(tn_operand_with_rank(call, 0, 2, &a));
    TN_TRY(tn_operand_with_rank(call, 1, 2, &b));
    tn_set_result_shape(call, 0, TN_SHAPE_OF(a.dims[0], b.dims[0]));
    return tn_demand_equal(call, &(tn_dim){a.dims[1]}, b.dims[1]);
}

tn_status tn_infer_zip_map(tn_call *call)
{
    const tn_tensor *keys = ((const tn_table_params *)call->params)->keys;
    tn_shape x = call->in[0]->shape;
    tn_set_result_shape(call, 0, tn_scalar_shape());
    if (x.rank < 0)
        return TN_OK;
    TN_TRY(demand_samples(call));
    return tn_demand_equal(call, &(tn_dim){x.dims[x.rank - 1]}, keys->count);
}

tn_status tn_infer_dense(tn_call *call)
{
    tn_dim width = ((const tn_dense_params *)call->params)->width;
    const tn_contents *map = call->in[0]->contents;
    if (map && !call->out[0].dtype)
        tn_set_result_dtype(call, 0, map->dtype);
    tn_set_result_shape(call, 0,
                        TN_SHAPE_OF(1, width != TN_UNKNOWN ? width : tn_data_dependent_dim(call)));
    return TN_OK;
}
