/* Layers that carry a state of fixed size from call to call, in place of a cache. */
#include "infer/attention.h"

/* The last axis of a decay or a rate has one of two lengths. */
static tn_status demand_gate(tn_call *call, int index, const tn_heads *v, tn_dim other)
{
    if (!tn_has_operand(call, index))
        return TN_OK;
    tn_shape gate;
    TN_TRY(tn_operand_with_rank(call, index, 3, &gate));
    if (tn_dim_differs(gate.dims[2], v->heads) && tn_dim_differs(gate.dims[2], other))
        return tn_fail(TN_INVALID, "the last axis of input %d does not fit the heads", index);
    return tn_demand_operand_shape(call, index, TN_SHAPE_OF(v->batch, v->length, gate.dims[2]));
}

/* Each head of values has a state. Several of them may share keys, and share or have queries. */
static tn_status split_linear_heads(tn_call *call, tn_heads *h)
{
    tn_heads *q = &h[TN_QUERIES], *k = &h[TN_KEYS], *v = &h[TN_VALUES];
    for (int i = 0; i < 3; i++) {
        tn_shape x;
        TN_TRY(tn_operand_with_rank(call, i, 3, &x));
        if (i == TN_KEYS) {
            TN_TRY_AT(tn_demand_at_most(call, 1, q->size), "head size");
            k->heads = tn_dim_div(x.dims[2], q->size);
        }
        TN_TRY(tn_split_heads(call, i, &h[i]));
        TN_TRY_AT(tn_demand_equal(call, &q->batch, h[i].batch), "batch");
        TN_TRY_AT(tn_demand_equal(call, &q->length, h[i].length), "length");
    }
    TN_TRY_AT(tn_demand_equal(call, &k->size, q->size), "head size");
    TN_TRY_AT(tn_demand_divisible(call, v->heads, k->heads), "heads");
    return tn_demand_divisible(call, tn_max(q->heads, v->heads), tn_min(q->heads, v->heads));
}

tn_status tn_infer_linear_attention(tn_call *call)
{
    tn_heads *h = ((tn_linear_attention_params *)call->params)->operands, *v = &h[TN_VALUES];
    tn_dtype dtype =
        tn_operand_dtype(call, tn_has_operand(call, TN_PAST_STATE) ? TN_PAST_STATE : 0);
    tn_set_result_dtype(call, TN_PRESENT_STATE, dtype);
    tn_set_result_dtype(call, TN_ALL_STATES, dtype);
    TN_TRY(split_linear_heads(call, h));
    TN_TRY(demand_gate(call, TN_DECAY, v, tn_dim_mul(v->heads, h->size)));
    TN_TRY(demand_gate(call, TN_RATE, v, 1));

    tn_shape state = TN_SHAPE_OF(h->batch, v->heads, h->size, v->size);
    tn_set_result_shape(
        call, 0, TN_SHAPE_OF(h->batch, h->length, tn_dim_mul(tn_max(h->heads, v->heads), v->size)));
    tn_set_result_shape(call, TN_PRESENT_STATE, state);
    tn_set_result_shape(call, TN_ALL_STATES,
                        TN_SHAPE_OF(h->batch, h->length, v->heads, h->size, v->size));
    return tn_demand_operand_shape(call, TN_PAST_STATE, state);
}

tn_status tn_infer_causal_conv(tn_call *call)
{
    tn_shape x, weights;
    TN_TRY(tn_operand_with_rank(call, 0, 3, &x));
    TN_TRY(tn_operand_with_rank(call, 1, 3, &weights));
    tn_dim channels = x.dims[1], taps = weights.dims[2];
    TN_TRY(tn_demand_operand_shape(call, 1, TN_SHAPE_OF(channels, 1, taps)));
    TN_TRY_AT(tn_demand_at_most(call, 1, taps), "taps");
    TN_TRY(tn_demand_vector(call, 2, &channels));
    tn_dim history =
        tn_dim_mul(tn_dim_sub(taps, 1), ((const tn_causal_conv_params *)call->params)->dilation);
    if (tn_dim_is_number(taps) && !tn_dim_is_number(history))
        return tn_fail(TN_INVALID, "the dilation overflows");
    tn_shape state = TN_SHAPE_OF(x.dims[0], channels, history);
    tn_set_result_shape(call, 0, x);
    tn_set_result_shape(call, 1, state);
    return tn_demand_operand_shape(call, 3, state);
}
