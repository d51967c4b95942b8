/* Attention with its projections, biases, padding or cache, as ONNX Runtime has it. */
#include "infer/attention.h"

/* A vector has lengths, which only the kernel can tell apart from its other forms. */
static tn_status demand_padding(tn_call *call, int index, tn_dim batch, tn_dim length, tn_dim keys)
{
    tn_shape given = tn_operand_shape(call, index);
    if (given.rank > 3)
        return tn_fail(TN_UNSUPPORTED, "tenon has no padding mask of rank %d", given.rank);
    if (given.rank == 1 || (given.rank == 2 && given.dims[1] == 1))
        return TN_OK;
    return tn_demand_operand_shape(
        call, index, given.rank == 2 ? TN_SHAPE_OF(batch, keys) : TN_SHAPE_OF(batch, length, keys));
}

static tn_status finish_multi_head(tn_call *call, int bias, tn_dim past)
{
    tn_multi_head_params *p = call->params;
    tn_heads *h = p->attention.operands;
    tn_dim keys = p->attention.keys = tn_dim_add(past, h[TN_KEYS].length),
           width = tn_dim_mul(h->heads, tn_dim_add(tn_dim_mul(2, h->size), h[TN_VALUES].size));
    TN_TRY_AT(tn_demand_vector(call, bias, &width), "the bias");
    TN_TRY_AT(demand_padding(call, p->padding, h->batch, h->length, keys), "the mask");
    tn_size_attention(call, 3);
    return tn_demand_matrices(call, p->score_bias,
                              TN_SHAPE_OF(h->batch, h->heads, h->length, keys));
}

static tn_status split_projection(tn_call *call, tn_shape x, tn_dim columns)
{
    tn_multi_head_params *p = call->params;
    if (p->widths.count > 0 && p->widths.count != 3)
        return tn_fail(TN_INVALID, "it needs the widths of three projections");
    tn_dim total = 0;
    for (int i = 0; i < 3; i++) {
        tn_heads *h = &p->attention.operands[i];
        tn_dim width = p->widths.count > 0 ? p->widths.at[i] : tn_dim_div(columns, 3);
        TN_TRY_AT(tn_demand_at_most(call, 1, width), "a projection's width");
        TN_TRY_AT(tn_demand_divisible(call, width, h->heads), "heads");
        *h = (tn_heads){x.dims[0], h->heads, x.dims[1], tn_dim_div(width, h->heads)};
        total = tn_dim_add(total, width);
    }
    TN_TRY_AT(tn_demand_equal(call, &total, columns), "the weights");
    return tn_demand_heads_agree(call, p->attention.operands);
}

tn_status tn_infer_self_attention(tn_call *call)
{
    tn_multi_head_params *p = call->params;
    tn_shape x, weights, past = TN_SHAPE_OF(0, 0, 0, 0, 0);
    TN_TRY(tn_operand_with_rank(call, 0, 3, &x));
    TN_TRY(tn_operand_with_rank(call, 1, 2, &weights));
    TN_TRY_AT(tn_demand_equal(call, &(tn_dim){x.dims[2]}, weights.dims[0]), "the weights");
    TN_TRY(split_projection(call, x, weights.dims[1]));

    tn_heads *k = &p->attention.operands[TN_KEYS];
    if (tn_has_operand(call, p->past))
        TN_TRY(tn_operand_with_rank(call, p->past, 5, &past));
    if (tn_has_operand(call, p->past) || tn_has_result(call, 1))
        TN_TRY_AT(tn_demand_equal(call, &k->size, p->attention.operands[TN_VALUES].size), "values");
    TN_TRY_AT(tn_demand_operand_shape(call, p->past,
                                      TN_SHAPE_OF(2, k->batch, k->heads, past.dims[3], k->size)),
              "the past");
    TN_TRY(finish_multi_head(call, 2, past.dims[3]));
    tn_set_result_shape(call, 1, TN_SHAPE_OF(2, k->batch, k->heads, p->attention.keys, k->size));
    return TN_OK;
}

/* The last `count` of queries, keys and values, in one [batch, length, heads, count, size]. */
static tn_status split_interleaved(tn_call *call, int count, tn_heads *operands)
{
    tn_shape x;
    TN_TRY(tn_operand_with_rank(call, 3 - count, 5, &x));
    for (int i = 3 - count; i < 3; i++)
        operands[i] = (tn_heads){x.dims[0], x.dims[2], x.dims[1], x.dims[4]};
    return tn_demand_equal(call, &(tn_dim){count}, x.dims[3]);
}

tn_status tn_infer_multi_head_attention(tn_call *call)
{
    tn_multi_head_params *p = call->params;
    tn_heads *h = p->attention.operands;
    int interleaved = !tn_has_operand(call, TN_KEYS) ? 3 : !tn_has_operand(call, TN_VALUES) ? 2 : 0;
    if (interleaved < 3 && call->in[TN_QUERIES]->shape.rank != 3)
        return tn_fail(TN_INVALID, "the queries must have rank 3");
    tn_dim heads = h->heads, past;
    for (int i = 0; i < 3 - interleaved; i++)
        TN_TRY(tn_split_heads(call, i, &h[i]));
    if (interleaved)
        TN_TRY(split_interleaved(call, interleaved, h));
    TN_TRY_AT(tn_demand_equal(call, &h[TN_KEYS].heads, heads), "heads");
    TN_TRY(tn_demand_heads_agree(call, h));
    TN_TRY(tn_demand_past(call, p->past, h, &past));
    return finish_multi_head(call, TN_MULTI_HEAD_BIAS, past);
}

static tn_status split_grouped(tn_call *call, tn_heads *h)
{
    tn_shape x;
    TN_TRY(tn_operand_with_rank(call, TN_QUERIES, 3, &x));
    if (tn_has_operand(call, TN_KEYS) != tn_has_operand(call, TN_VALUES))
        return tn_fail(TN_INVALID, "keys and values go together");
    tn_heads all = {.heads = tn_dim_add(h->heads, tn_dim_mul(2, h[TN_KEYS].heads))};
    if (!tn_has_operand(call, TN_KEYS))
        TN_TRY(tn_split_heads(call, TN_QUERIES, &all));
    for (int i = 0; i < 3; i++) {
        if (tn_has_operand(call, TN_KEYS))
            TN_TRY(tn_split_heads(call, i, &h[i]));
        else
            h[i] = (tn_heads){all.batch, h[i].heads, all.length, all.size};
    }
    if (h[TN_KEYS].length != 0) /* A layer may read the cache of another, and add nothing. */
        TN_TRY_AT(tn_demand_equal(call, &h->length, h[TN_KEYS].length), "keys");
    return tn_demand_heads_agree(call, h);
}

static tn_status demand_rotation(tn_call *call, const tn_heads *q)
{
    if (!tn_has_operand(call, TN_GROUPED_COSINES) || !tn_has_operand(call, TN_GROUPED_SINES))
        return tn_fail(TN_INVALID, "it needs cosines and sines to rotate by");
    tn_shape table, positions;
    TN_TRY(tn_operand_with_rank(call, TN_GROUPED_COSINES, 2, &table));
    TN_TRY_AT(tn_demand_operand_shape(call, TN_GROUPED_SINES, table), "sines");
    TN_TRY_AT(tn_demand_at_most(call, tn_dim_mul(2, table.dims[1]), q->size), "cosines");
    if (!tn_has_operand(call, TN_GROUPED_POSITIONS))
        return TN_OK;
    TN_TRY(tn_operand_with_rank(call, TN_GROUPED_POSITIONS, 2, &positions));
    TN_TRY_AT(tn_demand_at_most(call, q->length, positions.dims[1]), "positions");
    return tn_demand_equal(call, &(tn_dim){q->batch}, positions.dims[0]);
}

/* The cache either grows by the new keys, or is a buffer that has room for them. */
static tn_status size_cache(tn_call *call, tn_group_query_params *p)
{
    const tn_heads *h = p->attention.operands;
    tn_dim past;
    TN_TRY(tn_demand_past(call, TN_GROUPED_PAST_KEYS, h, &past));
    if (tn_has_operand(call, TN_GROUPED_PAST_KEYS) &&
        tn_dtype_in(tn_operand_dtype(call, TN_GROUPED_PAST_KEYS), TN_INTEGERS))
        return tn_fail(TN_UNSUPPORTED, "tenon has no quantised cache");
    if (p->total == TN_UNKNOWN) {
        p->attention.keys = past == 0 ? h[TN_KEYS].length : tn_data_dependent_dim(call);
        return TN_OK;
    }
    p->attention.keys = tn_dim_max(past, p->total);
    TN_TRY_AT(tn_demand_at_most(call, h->length, p->total), "the total length");
    TN_TRY_AT(tn_demand_at_most(call, p->total, tn_dim_add(past, h[TN_KEYS].length)),
              "the total length");
    return TN_OK;
}

tn_status tn_infer_group_query_attention(tn_call *call)
{
    tn_group_query_params *p = call->params;
    tn_heads *h = p->attention.operands;
    TN_TRY(split_grouped(call, h));
    TN_TRY(size_cache(call, p));
    tn_shape last = call->in[TN_GROUPED_LAST_KEYS]->shape;
    TN_TRY_AT(tn_demand_equal(call, &h->batch, tn_dim_product(last.dims, last.rank)), "lengths");
    TN_TRY_AT(tn_demand_vector(call, TN_GROUPED_SINKS, &h->heads), "sinks");
    if (p->rotates)
        TN_TRY(demand_rotation(call, h));
    tn_size_attention(call, 3);
    tn_shape scores = TN_SHAPE_OF(h->batch, h->heads, h->length, p->total);
    tn_set_result_shape(call, TN_SCORES, scores);
    return tn_demand_matrices(call, TN_GROUPED_SCORE_BIAS, scores);
}
