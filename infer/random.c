/* Random draws. */
#include "infer/shape_rules.h"

static void set_dtype(tn_call *call, const tn_random_params *p)
{
    if (p->dtype)
        call->out[0].dtype = p->dtype;
}

tn_status tn_infer_random(tn_call *call)
{
    const tn_random_params *p = call->params;
    set_dtype(call, p);
    if (p->like_operand)
        return tn_same_shape(call);
    if (p->sizes.count < 0)
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    tn_set_result_shape(call, 0, (tn_shape){p->sizes.count, p->sizes.at});
    return TN_OK;
}

tn_status tn_infer_multinomial(tn_call *call)
{
    const tn_random_params *p = call->params;
    set_dtype(call, p);
    tn_shape logits;
    TN_TRY(tn_operand_with_rank(call, 0, 2, &logits));
    tn_set_result_shape(
        call, 0, TN_SHAPE_OF(logits.dims[0], p->sizes.count == 1 ? p->sizes.at[0] : TN_UNKNOWN));
    return TN_OK;
}

tn_status tn_infer_dropout(tn_call *call)
{
    tn_set_result_shape(call, 1, call->in[0]->shape);
    return tn_same_shape(call);
}

tn_status tn_infer_random_key(tn_call *call)
{
    tn_set_result_shape(call, 0, TN_SHAPE_OF(1));
    tn_set_result_shape(call, 1, TN_SHAPE_OF(2));
    if (call->out_count > 2)
        tn_set_result_shape(call, 2, tn_scalar_shape());
    return TN_OK;
}
