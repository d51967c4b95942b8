/* Attention and rotary embeddings. */
#include "graph/params/attention.h"
#include "infer/shape_rules.h"

static tn_status split_heads(tn_call *call, int index, tn_heads *h)
{
    tn_shape x = call->in[index]->shape;
    if (x.rank == 4) {
        *h = (tn_heads){x.dims[0], x.dims[1], x.dims[2], x.dims[3]};
        return TN_OK;
    }
    if (x.rank != 3 || h->heads < 1)
        return tn_fail(TN_INVALID, "input %d must have rank 4, or rank 3 and a number of heads",
                       index);
    *h = (tn_heads){x.dims[0], h->heads, x.dims[1], tn_dim_div(x.dims[2], h->heads)};
    return tn_demand_divisible(call, x.dims[2], h->heads);
}

/* Keys or values, appended to the past ones. */
static tn_status infer_present(tn_call *call, int past, int present, const tn_heads *h,
                               tn_dim *total)
{
    tn_shape before = TN_SHAPE_OF(0, 0, 0, 0);
    if (tn_has_operand(call, past))
        TN_TRY(tn_operand_with_rank(call, past, 4, &before));
    TN_TRY_AT(tn_demand_operand_shape(call, past,
                                      TN_SHAPE_OF(h->batch, h->heads, before.dims[2], h->size)),
              "the past");
    TN_TRY(tn_demand_equal(call, total, tn_dim_add(before.dims[2], h->length)));
    tn_set_result_shape(call, present, TN_SHAPE_OF(h->batch, h->heads, *total, h->size));
    return TN_OK;
}

/* It may end before the last key. */
static tn_status demand_mask(tn_call *call, tn_shape scores)
{
    if (!tn_has_operand(call, TN_ATTENTION_MASK))
        return TN_OK;
    tn_shape mask = call->in[TN_ATTENTION_MASK]->shape, rows = {3, scores.dims}, both = rows;
    if (mask.rank < 1)
        return tn_fail(TN_INVALID, "the mask is a scalar");
    TN_TRY(tn_demand_broadcast(call, &both, (tn_shape){mask.rank - 1, mask.dims}));
    if (tn_shape_differs(both, rows))
        return tn_fail(TN_INVALID, "the mask is larger than the scores");
    return tn_demand_at_most(call, mask.dims[mask.rank - 1], scores.dims[3]);
}

tn_status tn_infer_attention(tn_call *call)
{
    tn_heads *h = ((tn_attention_params *)call->params)->operands;
    for (int i = 0; i < 3; i++) {
        TN_TRY(split_heads(call, i, &h[i]));
        TN_TRY_AT(tn_demand_equal(call, &h[i].batch, h[0].batch), "batch");
    }
    tn_heads *q = &h[TN_QUERIES], *k = &h[TN_KEYS], *v = &h[TN_VALUES];
    TN_TRY_AT(tn_demand_equal(call, &k->size, q->size), "head size");
    TN_TRY_AT(tn_demand_equal(call, &v->heads, k->heads), "heads");
    TN_TRY_AT(tn_demand_divisible(call, q->heads, k->heads), "heads");
    TN_TRY_AT(tn_demand_equal(call, &v->length, k->length), "values");
    TN_TRY(tn_demand_vector(call, TN_KEY_COUNTS, &q->batch));

    tn_dim total = TN_UNKNOWN;
    TN_TRY(infer_present(call, TN_PAST_KEYS, TN_PRESENT_KEYS, k, &total));
    TN_TRY(infer_present(call, TN_PAST_VALUES, TN_PRESENT_VALUES, v, &total));
    tn_shape scores = TN_SHAPE_OF(q->batch, q->heads, q->length, total);
    tn_set_result_shape(call, TN_SCORES, scores);
    tn_set_result_shape(call, TN_ATTENDED,
                        call->in[TN_QUERIES]->shape.rank == 4
                            ? TN_SHAPE_OF(q->batch, q->heads, q->length, v->size)
                            : TN_SHAPE_OF(q->batch, q->length, tn_dim_mul(q->heads, v->size)));
    return demand_mask(call, scores);
}

tn_status tn_infer_rotary(tn_call *call)
{
    tn_rotary_params *p = call->params;
    tn_heads *x = &p->input;
    TN_TRY(split_heads(call, 0, x));
    p->rotated = p->rotated ? p->rotated : x->size;
    TN_TRY(tn_demand_at_most(call, p->rotated, x->size));
    TN_TRY(tn_demand_divisible(call, p->rotated, 2));

    tn_dim pairs = tn_dim_div(p->rotated, 2);
    tn_shape table;
    bool indexed = tn_has_operand(call, 3);
    TN_TRY(tn_operand_with_rank(call, 1, indexed ? 2 : 3, &table));
    TN_TRY_AT(tn_demand_equal(call, &pairs, table.dims[table.rank - 1]), "cosines");
    TN_TRY_AT(tn_demand_operand_shape(call, 2, table), "sines");

    /* One row of positions may serve the whole batch. */
    tn_shape positions = table, batch = {1, &x->batch};
    if (indexed)
        TN_TRY(tn_operand_with_rank(call, 3, 2, &positions));
    TN_TRY_AT(tn_demand_equal(call, &x->length, positions.dims[1]), "positions");
    TN_TRY(tn_demand_broadcast(call, &batch, (tn_shape){1, positions.dims}));
    if (tn_dim_differs(batch.dims[0], x->batch))
        return tn_fail(TN_INVALID, "the positions are for a larger batch");
    return tn_same_shape(call);
}
