/* Normalisation and resizing. */
#include "infer/shape_rules.h"

static tn_status infer_batch_norm(tn_call *call)
{
    tn_batch_norm_params *p = call->params;
    tn_dim *dims = tn_result_like_operand(call, 0);
    if (call->out[0].shape.rank < 0)
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    TN_TRY(tn_resolve_axis(&p->axis, call->out[0].shape.rank));
    for (int i = 1; i < (p->training ? 3 : 5); i++) /* In training, the statistics may be empty. */
        TN_TRY(tn_demand_vector(call, i, &dims[p->axis]));
    for (int i = 1; i < 5; i++)
        tn_set_result_shape(call, i, TN_SHAPE_OF(dims[p->axis]));
    return TN_OK;
}

static tn_status infer_softmax(tn_call *call)
{
    TN_TRY(tn_resolve_axis(&((tn_softmax_params *)call->params)->axis, call->in[0]->shape.rank));
    return tn_same_shape(call);
}

static tn_status infer_resize(tn_call *call)
{
    const tn_resize_params *p = call->params;
    int rank = call->in[0]->shape.rank;
    if (p->sizes.count < 0)
        return tn_only_rank(call, rank);
    if (p->sizes.count != 2 || rank != 4)
        return tn_fail(TN_INVALID, "it needs a batch of images and two sizes");
    tn_dim *dims = tn_result_like_operand(call, 0);
    for (int i = 0; i < p->sizes.count; i++) {
        TN_TRY(tn_demand_at_most(call, 1, dims[p->first_axis + i]));
        dims[p->first_axis + i] = p->sizes.at[i];
    }
    return TN_OK;
}

const tn_shape_rule tn_layer_shapes[] = {
    {TN_BATCH_NORM, infer_batch_norm, TN_ANY_RANK},
    {TN_SOFTMAX, infer_softmax},
    {TN_RESIZE, infer_resize},
    {0},
};
