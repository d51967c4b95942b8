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

static tn_status infer_plain_op(tn_call *call)
{
    const tn_coded_params *p = call->params;
    const tn_kind_row row = tn_kind_row_of(p->kind);
    for (int i = 0; i < p->operands.count && !(row.traits & TN_ANY_RANK); i++)
        if (call->in[p->operands.at[i]]->shape.rank < 0)
            return tn_only_rank(call, TN_UNKNOWN_RANK);
    return tn_apply_to_plain_call(call, row.infer);
}

tn_status tn_infer_quantised_product(tn_call *call)
{
    set_scalars(call, 1);
    return infer_plain_op(call);
}

tn_status tn_infer_ranged_op(tn_call *call)
{
    const tn_coded_params *p = call->params;
    set_scalars(call, 1);
    return p->second ? infer_plain_op(call) : tn_same_shape(call);
}

tn_status tn_infer_quantised_op(tn_call *call)
{
    const tn_coded_params *p = call->params;
    for (int i = 0, next = 0; i < call->in_count; i++) {
        if (next < p->operands.count && i == p->operands.at[next])
            next++;
        else
            TN_TRY(tn_demand_single(call, i));
    }
    return infer_plain_op(call);
}
