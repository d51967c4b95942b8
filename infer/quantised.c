/* Quantisation. Kernels check the scales, zero points and ranges against their data. */
#include "graph/params/quantised.h"

#include "infer/shape_rules.h"

/* What follows the codes, a range or a scale and a zero point, is scalar. */
static void set_scalars(tn_call *call, int first)
{
    for (int i = first; i < call->out_count; i++)
        tn_set_result_shape(call, i, tn_scalar_shape());
}

tn_status tn_infer_codes_and_range(tn_call *call)
{
    set_scalars(call, 1);
    return tn_same_shape(call);
}

tn_status tn_infer_quantise(tn_call *call)
{
    call->out[0].dtype = ((const tn_quantise_params *)call->params)->dtype;
    return tn_same_shape(call);
}

tn_status tn_infer_requantisation_range(tn_call *call)
{
    set_scalars(call, 0);
    return TN_OK;
}

tn_status tn_infer_quantised_op(tn_call *call)
{
    const tn_coded_params *p = call->params;
    if (!p->second)
        return tn_infer_codes_and_range(call);
    set_scalars(call, 1);
    const tn_kind_row row = tn_kind_row_of(p->kind);
    if (!(row.traits & TN_ANY_RANK) &&
        (call->in[0]->shape.rank < 0 || call->in[p->second]->shape.rank < 0))
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    return tn_apply_to_plain_call(call, row.infer);
}
