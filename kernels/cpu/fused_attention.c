/* ONNX Runtime's Attention, MultiHeadAttention and GroupQueryAttention. Each finds its operands,
 * and leaves the rest to tn_attend. */
#include <float.h>

#include "kernels/cpu/attention.h"
#include "kernels/cpu/codes.h"
#include "kernels/cpu/gemm.h"

/* The input has the biases of queries, keys and values in a row. The first `count` get theirs. */
static void add_biases(tn_job *job, tn_attention *a, int index, int count)
{
    const tn_heads *h = ((const tn_attention_params *)job->params)->operands;
    const void *bias = tn_input_as(job, index, a->dtype);
    for (int i = 0; bias && i < count; i++) {
        int64_t width = h[i].heads * h[i].size;
        tn_head_array y = {tn_temporary(job, a->dtype, tn_heads_count(h[i])),
                           tn_side_by_side(h[i], width)};
        tn_copy_heads(job, a->dtype, h[i], y, a->operands[i]);
        tn_add_to_rows(a->dtype, y.elements, bias, h[i].batch * h[i].length, width);
        a->operands[i] = y;
        bias = tn_real_at(a->dtype, bias, width);
    }
}

/* A mask of rank 2 or 3 is positive for the keys that count. A vector has the end of each entry's
 * keys, and their starts too if it is twice as long as the batch. */
static bool is_padding(const tn_tensor *mask, const int32_t *at, int64_t batch, int64_t entry,
                       int64_t query, int64_t key)
{
    const int64_t *dims = mask->shape.dims;
    if (mask->shape.rank == 1)
        return key >= at[entry] || (mask->count == 2 * batch && key < at[batch + entry]);
    if (mask->shape.rank == 2)
        return at[entry * dims[1] + key] <= 0;
    return at[(entry * dims[1] + query) * dims[2] + key] <= 0;
}

/* Padding and causality are finite scores, so a query that has only padding to see still attends.
 * As in ONNX Runtime, the last query has no future, however many keys there are. */
static tn_status penalise_keys(tn_job *job, tn_dtype dtype, tn_score_addend *addend)
{
    const tn_multi_head_params *p = job->params;
    const tn_tensor *mask = tn_job_input(job, p->padding);
    tn_heads q = p->attention.operands[TN_QUERIES];
    if (mask && mask->shape.rank == 2 && mask->shape.dims[1] != p->attention.keys)
        mask = NULL; /* One column treats all keys alike. */
    if (!mask && !p->causal)
        return TN_OK;
    if (mask && mask->shape.rank == 1 && mask->count != q.batch && mask->count != 2 * q.batch &&
        mask->count != 3 * q.batch + 2)
        return tn_fail(TN_INVALID, "the mask's length does not fit a batch of %" PRId64, q.batch);

    const int32_t *at = tn_input_as(job, p->padding, TN_INT32);
    int64_t keys = p->attention.keys, past = keys - p->attention.operands[TN_KEYS].length,
            batch = mask ? q.batch : 1, rows = p->causal || mask->shape.rank == 3 ? q.length : 1;
    const tn_tensor *penalties =
        tn_temporary_tensor(job, TN_FLOAT32, TN_SHAPE_OF(batch, 1, rows, keys));
    float *y = penalties->data;
    for (int64_t row = 0; row < batch * rows; row++) {
        int64_t entry = row / rows, query = row % rows,
                future = p->causal && query < rows - 1 ? past + query + 1 : keys;
        for (int64_t key = 0; key < keys; key++)
            *y++ = key >= future                                            ? -FLT_MAX
                   : mask && is_padding(mask, at, batch, entry, query, key) ? p->padding_score
                                                                            : 0;
    }
    *addend = (tn_score_addend){penalties->shape, tn_converted(job, penalties, dtype)->data};
    return TN_OK;
}

static tn_status attend_with_padding(tn_job *job, tn_attention *a)
{
    TN_TRY(penalise_keys(job, a->dtype, &a->addends[0]));
    a->addends[1] =
        tn_addend_of(job, ((const tn_multi_head_params *)job->params)->score_bias, a->dtype);
    return tn_attend(job, a);
}

tn_status tn_attend_projected(tn_job *job, tn_dtype dtype, const void *projected)
{
    const tn_multi_head_params *p = job->params;
    tn_attention a = tn_start_attention(job, dtype);
    tn_unpack_heads(job, dtype, projected, a.operands);

    const tn_tensor *given = tn_job_input(job, p->past);
    if (given || tn_result_wanted(job, 1)) {
        const void *past = tn_input_as(job, p->past, dtype);
        void *present = tn_result_as(job, 1, dtype);
        for (int i = 0; i < 2; i++)
            tn_extend_cache(job, &a, TN_KEYS + i,
                            tn_real_at(dtype, present, i * tn_result_count(job, 1) / 2),
                            given ? tn_real_at(dtype, past, i * given->count / 2) : NULL,
                            given ? given->shape.dims[3] : 0);
    }
    return attend_with_padding(job, &a);
}

static tn_status run_self_attention(tn_job *job)
{
    tn_dtype dtype = tn_real_dtype(job);
    const int64_t *weights = job->in[1]->shape.dims;
    tn_gemm g = {dtype, tn_shape_span(job->in[0]->shape, 0, 2), weights[1], weights[0],
                 tn_gemm_input(job, 0, dtype)};
    tn_lines lines;
    tn_take_weights(job, &g, 1, &lines);
    g.c = tn_temporary(job, dtype, tn_dim_mul(g.rows, g.columns));
    const void *bias = tn_input_as(job, 2, dtype);
    g.bias = dtype == TN_FLOAT32 ? bias : NULL;
    if (g.rows > 0)
        TN_TRY(tn_multiply(job, &g));
    if (bias && !g.bias)
        tn_add_to_rows(dtype, g.c, bias, g.rows, g.columns);
    return tn_attend_projected(job, dtype, g.c);
}

/* One that is left out is interleaved with those before it: [batch, length, heads, count, size]. */
static tn_head_array read_heads(tn_job *job, int which, tn_dtype dtype)
{
    tn_heads h = ((const tn_attention_params *)job->params)->operands[which];
    int holder = which;
    while (!tn_job_input(job, holder))
        holder--;
    if (job->in[holder]->shape.rank < 5)
        return tn_input_heads(job, which, dtype, h);
    int64_t group = job->in[holder]->shape.dims[3] * h.size;
    return (tn_head_array){
        tn_real_at(dtype, tn_input_as(job, holder, dtype), (which - holder) * h.size),
        {h.length * h.heads * group, group, h.heads * group}};
}

static tn_status run_multi_head(tn_job *job)
{
    tn_attention a = tn_start_attention(job, tn_real_dtype(job));
    for (int i = 0; i < 3; i++)
        a.operands[i] = read_heads(job, i, a.dtype);
    /* Keys and values that come by heads are an earlier step's, and have their bias. */
    const tn_tensor *keys = tn_job_input(job, TN_KEYS);
    add_biases(job, &a, TN_MULTI_HEAD_BIAS, keys && keys->shape.rank == 4 ? 1 : 3);
    tn_extend_caches(job, &a, ((const tn_multi_head_params *)job->params)->past);
    return attend_with_padding(job, &a);
}

/* A first prompt starts the cache afresh, and its padding follows it. Later tokens end an entry. */
static tn_status locate_entries(tn_job *job, tn_key_span *spans)
{
    const tn_group_query_params *p = job->params;
    const tn_heads *h = p->attention.operands;
    const tn_tensor *past = tn_job_input(job, TN_GROUPED_PAST_KEYS);
    const int32_t *last = tn_input_as(job, TN_GROUPED_LAST_KEYS, TN_INT32);
    bool is_prompt = p->total == h->length;
    for (int64_t i = 0; i < h->batch; i++) {
        int64_t end = (int64_t)last[i] + 1;
        spans[i] =
            (tn_key_span){is_prompt && h[TN_KEYS].length ? 0 : tn_max(end - h[TN_KEYS].length, 0),
                          is_prompt ? 0 : tn_max(end - h->length, 0), end};
        if (end < 1 || end > p->attention.keys || spans[i].past > (past ? past->shape.dims[2] : 0))
            return tn_fail(TN_INVALID, "the last key %" PRId32 " is out of range", last[i]);
    }
    return TN_OK;
}

static tn_status rotate_queries_and_keys(tn_job *job, tn_attention *a)
{
    const tn_group_query_params *p = job->params;
    const tn_heads *h = p->attention.operands;
    const int64_t *given = tn_input_as(job, TN_GROUPED_POSITIONS, TN_INT64);
    int64_t *rows = tn_temporary(job, TN_INT64, h->batch * h->length);
    for (int64_t token = 0; token < h->batch * h->length; token++) {
        int64_t step = token % h->length;
        if (!given)
            rows[token] = a->spans[token / h->length].first_query + step;
        else if (p->total == h->length) /* A first prompt counts on from the first position. */
            rows[token] = tn_min(*given, TN_LARGEST_SIZE) + step;
        else
            rows[token] = given[token];
    }
    tn_rotation r = {TN_GROUPED_COSINES, job->in[TN_GROUPED_COSINES]->shape.dims[1], p->interleaved,
                     rows};
    for (int i = TN_QUERIES; i <= TN_KEYS; i++) {
        a->operands[i] = tn_by_heads(job, a->dtype, h[i], a->operands[i]);
        TN_TRY(tn_rotate(job, &r, a->dtype, a->operands[i], h[i]));
    }
    return TN_OK;
}

static tn_status run_group_query(tn_job *job)
{
    const tn_group_query_params *p = job->params;
    const tn_heads *h = p->attention.operands;
    tn_attention a = tn_start_attention(job, tn_real_dtype(job));
    TN_TRY(locate_entries(job, a.spans));
    if (!tn_job_input(job, TN_KEYS))
        tn_unpack_heads(job, a.dtype, tn_input_as(job, 0, a.dtype), a.operands);
    for (int i = 0; tn_job_input(job, TN_KEYS) && i < 3; i++)
        a.operands[i] = tn_input_heads(job, i, a.dtype, h[i]);
    if (p->rotates)
        TN_TRY(rotate_queries_and_keys(job, &a));
    tn_extend_caches(job, &a, TN_GROUPED_PAST_KEYS);

    a.addends[0] = tn_addend_of(job, TN_GROUPED_SCORE_BIAS, a.dtype);
    a.shows_hidden_as_zero = true;
    a.sinks = tn_input_as(job, TN_GROUPED_SINKS, TN_FLOAT64);
    if (p->has_sinks && !a.sinks)
        a.sinks = tn_zeroed_temporary(job, TN_FLOAT64, h->heads);
    return tn_attend(job, &a);
}

const tn_kernel_spec tn_fused_attention_kernels[] = {
    {TN_SELF_ATTENTION, run_self_attention},
    {TN_SELF_ATTENTION, run_self_attention, TN_REFERENCE},
    {TN_MULTI_HEAD_ATTENTION, run_multi_head},
    {TN_MULTI_HEAD_ATTENTION, run_multi_head, TN_REFERENCE},
    {TN_GROUP_QUERY_ATTENTION, run_group_query},
    {TN_GROUP_QUERY_ATTENTION, run_group_query, TN_REFERENCE},
    {0},
};
