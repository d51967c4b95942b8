/* Attention and rotary embeddings. */
#include "infer/attention.h"

tn_status tn_split_heads(tn_call *call, int index, tn_heads *h)
{
    tn_shape x = call->in[index]->shape;
    if (x.rank == 4) {
        *h = (tn_heads){x.dims[0], x.dims[1], x.dims[2], x.dims[3]};
        return TN_OK;
    }
    if (x.rank != 3 || (tn_dim_is_number(h->heads) && h->heads < 1))
        return tn_fail(TN_INVALID, "input %d must have rank 4, or rank 3 and a number of heads",
                       index);
    *h = (tn_heads){x.dims[0], h->heads, x.dims[1], tn_dim_div(x.dims[2], h->heads)};
    return tn_demand_divisible(call, x.dims[2], h->heads);
}

tn_status tn_demand_heads_agree(tn_call *call, tn_heads *h)
{
    tn_heads *q = &h[TN_QUERIES], *k = &h[TN_KEYS], *v = &h[TN_VALUES];
    TN_TRY_AT(tn_demand_equal(call, &k->batch, q->batch), "batch");
    TN_TRY_AT(tn_demand_equal(call, &v->batch, q->batch), "batch");
    TN_TRY_AT(tn_demand_equal(call, &k->size, q->size), "head size");
    TN_TRY_AT(tn_demand_equal(call, &v->heads, k->heads), "heads");
    TN_TRY_AT(tn_demand_divisible(call, q->heads, k->heads), "heads");
    TN_TRY_AT(tn_demand_equal(call, &v->length, k->length), "values");
    return TN_OK;
}

tn_status tn_demand_past(tn_call *call, int first, const tn_heads *operands, tn_dim *length)
{
    if (tn_has_operand(call, first) != tn_has_operand(call, first + 1))
        return tn_fail(TN_INVALID, "past keys and past values go together");
    tn_shape keys = TN_SHAPE_OF(0, 0, 0, 0);
    if (tn_has_operand(call, first))
        TN_TRY(tn_operand_with_rank(call, first, 4, &keys));
    *length = keys.dims[2];
    for (int i = 0; i < 2; i++) {
        const tn_heads *h = &operands[TN_KEYS + i];
        TN_TRY_AT(tn_demand_operand_shape(call, first + i,
                                          TN_SHAPE_OF(h->batch, h->heads, *length, h->size)),
                  "the past");
    }
    return TN_OK;
}

void tn_size_attention(tn_call *call, int rank)
{
    const tn_attention_params *p = call->params;
    const tn_heads *q = &p->operands[TN_QUERIES], *v = &p->operands[TN_VALUES];
    tn_set_result_shape(call, TN_ATTENDED,
                        rank == 4
                            ? TN_SHAPE_OF(q->batch, q->heads, q->length, v->size)
                            : TN_SHAPE_OF(q->batch, q->length, tn_dim_mul(q->heads, v->size)));
    for (int i = TN_KEYS; i <= TN_VALUES; i++) {
        const tn_heads *h = &p->operands[i];
        tn_set_result_shape(call, i, TN_SHAPE_OF(h->batch, h->heads, p->keys, h->size));
    }
    tn_set_result_shape(call, TN_SCORES, TN_SHAPE_OF(q->batch, q->heads, q->length, p->keys));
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
    tn_attention_params *p = call->params;
    tn_heads *h = p->operands;
    for (int i = 0; i < 3; i++)
        TN_TRY(tn_split_heads(call, i, &h[i]));
    TN_TRY(tn_demand_heads_agree(call, h));
    TN_TRY(tn_demand_vector(call, TN_KEY_COUNTS, &h->batch));
    tn_dim past;
    TN_TRY(tn_demand_past(call, TN_PAST_KEYS, h, &past));
    p->keys = tn_dim_add(past, h[TN_KEYS].length);
    tn_size_attention(call, call->in[TN_QUERIES]->shape.rank);
    return demand_mask(call, TN_SHAPE_OF(h->batch, h->heads, h->length, p->keys));
}

tn_status tn_demand_positions(tn_call *call, int index, int rank, tn_dim batch, tn_dim length)
{
    if (!tn_has_operand(call, index))
        return TN_OK;
    tn_shape positions, both = {1, &batch};
    TN_TRY(tn_operand_with_rank(call, index, rank, &positions));
    TN_TRY_AT(tn_demand_equal(call, &length, positions.dims[1]), "positions");
    TN_TRY(tn_demand_broadcast(call, &both, (tn_shape){1, positions.dims}));
    if (tn_dim_differs(both.dims[0], batch))
        return tn_fail(TN_INVALID, "the positions are for a larger batch");
    return TN_OK;
}

tn_status tn_infer_rotary(tn_call *call)
{
    tn_rotary_params *p = call->params;
    tn_heads *x = &p->input;
    tn_shape input = call->in[0]->shape, table;
    bool indexed = tn_has_operand(call, p->positions);
    TN_TRY(tn_operand_with_rank(call, p->cosines, indexed ? 2 : 3, &table));
    TN_TRY_AT(tn_demand_operand_shape(call, p->cosines + 1, table), "sines");
    tn_dim covered = tn_dim_mul(2, table.dims[table.rank - 1]);
    if (p->takes_offset && input.rank == 3 && !x->heads && !p->rotated)
        x->heads = tn_dim_div(input.dims[2], covered);
    TN_TRY(tn_split_heads(call, 0, x));

    p->rotated = p->rotated ? p->rotated : x->size;
    TN_TRY(tn_demand_at_most(call, p->rotated, x->size));
    TN_TRY(tn_demand_divisible(call, p->rotated, 2));
    /* ONNX Runtime takes tables as wide as a head too, and reads them as if they were narrow. */
    TN_TRY_AT(p->takes_offset && p->rotated != x->size
                  ? tn_demand_at_most(call, p->rotated, covered)
                  : tn_demand_equal(call, &p->rotated, covered),
              "cosines");

    p->takes_offset &= indexed && call->in[p->positions]->shape.rank < 2;
    TN_TRY(p->takes_offset ? tn_demand_single(call, p->positions)
                           : tn_demand_positions(call, indexed ? p->positions : p->cosines,
                                                 table.rank, x->batch, x->length));
    return tn_same_shape(call);
}
