/* Quantisation. Kernels check the scales, zero points and ranges against their data. */
#include "graph/params/quantised.h"

#include "infer/shape_rules.h"

/* What follows the codes, a range or a scale and a zero point, is scalar. */
static void set_scalars(tn_call *call, int first)
{
    for (int i = first; i < call->out_count; i++)
        tn_set_result_shape(call, i, tn_scalar_shape());
}

static tn_status infer_codes(tn_call *call)
{
    set_scalars(call, 1);
    return tn_same_shape(call);
}

static tn_status infer_scaling(tn_call *call)
{
    call->out[0].dtype = ((const tn_quantise_params *)call->params)->dtype;
    return tn_same_shape(call);
}

static tn_status infer_range(tn_call *call)
{
    set_scalars(call, 0);
    return TN_OK;
}

static tn_status infer_coded(tn_call *call)
{
    const tn_coded_params *p = call->params;
    if (!p->second)
        return infer_codes(call);
    set_scalars(call, 1);
    const tn_shape_rule *rule = tn_shape_rule_of(p->kind);
    if (!(rule->flags & TN_ANY_RANK) &&
        (call->in[0]->shape.rank < 0 || call->in[p->second]->shape.rank < 0))
        return tn_only_rank(call, TN_UNKNOWN_RANK);
    return tn_apply_to_plain_call(call, rule->infer);
}

const tn_shape_rule tn_quantised_shapes[] = {
    {TN_DEQUANTISE, infer_scaling, TN_ANY_RANK},
    {TN_DYNAMIC_QUANTISE, infer_codes, TN_ANY_RANK},
    {TN_FAKE_QUANTISE, infer_codes, TN_ANY_RANK},
    {TN_QUANTISE, infer_scaling, TN_ANY_RANK},
    {TN_QUANTISED_PRODUCT, infer_coded, TN_ANY_RANK},
    {TN_RANGED_DEQUANTISE, infer_codes, TN_ANY_RANK},
    {TN_RANGED_OP, infer_coded, TN_ANY_RANK},
    {TN_RANGED_QUANTISE, infer_codes, TN_ANY_RANK},
    {TN_REQUANTISATION_RANGE, infer_range, TN_ANY_RANK},
    {TN_REQUANTISE, infer_codes, TN_ANY_RANK},
    {0},
};
