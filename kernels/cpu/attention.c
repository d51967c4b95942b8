/* Scaled dot-product attention: softmax(q @ k^T * scale + mask) @ v. */
#include "kernels/cpu/attention.h"

#include "kernels/cpu/codes.h"

void tn_copy_heads(tn_job *job, tn_dtype dtype, tn_heads h, tn_head_array to, tn_head_array from)
{
    tn_walk walk = {4,
                    {{h.batch, {to.strides.batch, from.strides.batch}},
                     {h.heads, {to.strides.head, from.strides.head}},
                     {h.length, {to.strides.step, from.strides.step}},
                     {h.size, {1, 1}}}};
    if (tn_heads_count(h) > 0)
        tn_walk_copy(job, &walk, tn_dtype_size(dtype), to.elements, from.elements);
}

tn_head_array tn_by_heads(tn_job *job, tn_dtype dtype, tn_heads h, tn_head_array from)
{
    tn_head_array copy = {tn_temporary(job, dtype, tn_heads_count(h)), tn_strides_of(h, 4)};
    tn_copy_heads(job, dtype, h, copy, from);
    return copy;
}

tn_head_array tn_input_heads(tn_job *job, int index, tn_dtype dtype, tn_heads h)
{
    return (tn_head_array){(void *)tn_input_as(job, index, dtype),
                           tn_strides_of(h, job->in[index]->shape.rank)};
}

void tn_unpack_heads(tn_job *job, tn_dtype dtype, const void *from, tn_head_array operands[3])
{
    const tn_heads *h = ((const tn_attention_params *)job->params)->operands;
    int64_t starts[4] = {0};
    for (int i = 0; i < 3; i++)
        starts[i + 1] = starts[i] + h[i].heads * h[i].size;
    for (int i = 0; i < 3; i++)
        operands[i] =
            (tn_head_array){tn_real_at(dtype, from, starts[i]), tn_side_by_side(h[i], starts[3])};
}

tn_attention tn_start_attention(tn_job *job, tn_dtype dtype)
{
    const tn_attention_params *p = job->params;
    int64_t batch = p->operands->batch, past = p->keys - p->operands[TN_KEYS].length;
    tn_attention a = {dtype, .spans = TN_TEMPORARIES(job, tn_key_span, batch)};
    for (int64_t i = 0; i < batch; i++)
        a.spans[i] = (tn_key_span){past, past, p->keys};
    return a;
}

void tn_extend_cache(tn_job *job, tn_attention *a, int which, void *present, const void *past,
                     int64_t past_length)
{
    const tn_attention_params *p = job->params;
    tn_heads h = p->operands[which];
    tn_dtype dtype = a->dtype;
    int64_t room = p->keys * h.size, added = h.length * h.size;
    for (int64_t head = 0; room > 0 && head < h.batch * h.heads; head++) {
        int64_t kept = a->spans[head / h.heads].past * h.size;
        void *to = tn_real_at(dtype, present, head * room);
        if (kept > 0)
            tn_copy_reals(dtype, to, tn_real_at(dtype, past, head * past_length * h.size), kept);
        for (int64_t step = 0; step < h.length; step++)
            tn_copy_reals(
                dtype, tn_real_at(dtype, to, kept + step * h.size),
                tn_head_at(dtype, a->operands[which], head / h.heads, head % h.heads, step),
                h.size);
        memset(tn_real_at(dtype, to, kept + added), 0,
               (size_t)(room - kept - added) * tn_dtype_size(dtype));
    }
    h.length = p->keys;
    a->operands[which] = (tn_head_array){present, tn_strides_of(h, 4)};
}

void tn_extend_caches(tn_job *job, tn_attention *a, int first_past)
{
    for (int i = 0; i < 2; i++) {
        const tn_tensor *past = tn_job_input(job, first_past + i);
        if (past || tn_result_wanted(job, TN_PRESENT_KEYS + i))
            tn_extend_cache(job, a, TN_KEYS + i, tn_result_as(job, TN_PRESENT_KEYS + i, a->dtype),
                            tn_input_as(job, first_past + i, a->dtype),
                            past ? past->shape.dims[2] : 0);
    }
}

/* A mask of bools hides the keys where it is false. */
static tn_score_addend read_mask(tn_job *job, tn_dtype dtype)
{
    const tn_tensor *mask = tn_job_input(job, TN_ATTENTION_MASK);
    if (!mask || mask->dtype != TN_BOOL)
        return tn_addend_of(job, TN_ATTENTION_MASK, dtype);
    const tn_tensor *y = tn_temporary_tensor(job, TN_FLOAT32, mask->shape);
    tn_simd()->select_words(y->data, tn_tensor_data(mask), &(float){0}, 0, &(float){-INFINITY}, 0,
                            mask->count);
    return (tn_score_addend){mask->shape, tn_converted(job, y, dtype)->data};
}

static tn_status run_attention(tn_job *job)
{
    const tn_heads *h = ((const tn_attention_params *)job->params)->operands;
    if (!tn_dtype_in(job->in[0]->dtype, TN_FLOATS))
        return tn_refuse_dtype(job->in[0]->dtype);
    tn_attention a = tn_start_attention(
        job, job->in[TN_VALUES]->dtype == TN_FLOAT64 ? TN_FLOAT64 : tn_real_dtype(job));
    for (int i = 0; i < 3; i++)
        a.operands[i] = tn_input_heads(job, i, a.dtype, h[i]);
    tn_extend_caches(job, &a, TN_PAST_KEYS);

    const int64_t *counts = tn_input_as(job, TN_KEY_COUNTS, TN_INT64);
    for (int64_t i = 0; counts && i < h->batch; i++) {
        tn_key_span *span = &a.spans[i];
        int64_t count = tn_clamp(counts[i], 0, TN_LARGEST_SIZE);
        span->first_query = span->past > 0 ? span->past : count - h->length;
        span->end = tn_min(span->end, count);
    }
    a.addends[0] = read_mask(job, a.dtype);
    a.zeroes_blind_rows = true;
    if (tn_dtype_size(job->in[0]->dtype) == 2)
        a.sum_dtype = job->in[0]->dtype;
    return tn_attend(job, &a);
}

const tn_kernel_spec tn_attention_kernels[] = {
    {TN_ATTENTION, run_attention},
    {TN_ATTENTION, run_attention, TN_REFERENCE},
    {0},
};
