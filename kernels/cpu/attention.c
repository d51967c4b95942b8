/* Scaled dot-product attention, softmax(q @ k^T * scale + mask) @ v, and rotary embeddings (RoPE).
 */
#include <math.h>

#include "graph/params/attention.h"
#include "kernels/common/walk.h"
#include "kernels/cpu/gemm.h"

/* Array 0 is [batch, heads, `length`, size], of which `h` may be a part; array 1 is the tensor. */
static tn_walk walk_heads(const tn_heads *h, int rank, int64_t length)
{
    int64_t size = h->size, image = h->heads * h->length * size;
    return (tn_walk){4,
                     {{h->batch, {h->heads * length * size, image}},
                      {h->heads, {length * size, rank == 4 ? h->length * size : size}},
                      {h->length, {size, rank == 4 ? size : h->heads * size}},
                      {size, {1, 1}}}};
}

/* Copies an input to `by_heads`, from position `first` of `length` on. */
static void append(tn_job *job, int index, tn_heads h, tn_dtype dtype, char *by_heads,
                   int64_t first, int64_t length)
{
    size_t size = tn_dtype_size(dtype);
    if (job->in[index]->count == 0)
        return;
    tn_walk walk = walk_heads(&h, job->in[index]->shape.rank, length);
    tn_walk_copy(job, &walk, size, by_heads + (size_t)(first * h.size) * size,
                 tn_input_as(job, index, dtype));
}

/* The KV cache: concat(past, new) of the keys or the values, which is a result too. */
static const void *present(tn_job *job, int index, int past, int result, tn_dtype dtype)
{
    tn_heads now = ((const tn_attention_params *)job->params)->operands[index], before = now;
    int64_t total = tn_result_shape(job, result).dims[2];
    char *all = tn_result_as(job, result, dtype);
    before.length = total - now.length;
    if (tn_job_input(job, past))
        append(job, past, before, dtype, all, 0, total);
    append(job, index, now, dtype, all, before.length, total);
    return all;
}

typedef struct scoring {
    const tn_attention_params *params;
    tn_dtype dtype;
    int64_t keys, past;
    double scale;
    tn_shape mask_shape;
    const double *mask; /* Or NULL. */
    bool mask_is_bool;
    const int64_t *key_counts; /* Or NULL. */
    char *scores;
    double *shown;   /* Or NULL. */
    double *scratch; /* A row for each thread. */
} scoring;

static const double *mask_row(const scoring *s, int64_t row)
{
    const tn_heads *q = &s->params->operands[TN_QUERIES];
    const int64_t sizes[] = {q->length, q->heads, q->batch}, *dims = s->mask_shape.dims;
    int64_t offset = 0, stride = dims[s->mask_shape.rank - 1];
    for (int i = 0; i < TN_COUNT(sizes) && i < s->mask_shape.rank - 1; row /= sizes[i++]) {
        int64_t size = dims[s->mask_shape.rank - 2 - i];
        offset += row % sizes[i] % size * stride;
        stride *= size;
    }
    return s->mask + offset;
}

/* Says whether the query sees any key. */
static bool mask_scores(const scoring *s, int64_t row, double *y)
{
    const tn_attention_params *p = s->params;
    const tn_heads *q = &p->operands[TN_QUERIES];
    int64_t end = s->mask ? s->mask_shape.dims[s->mask_shape.rank - 1] : s->keys, offset = s->past;
    if (s->key_counts) {
        int64_t count = tn_clamp(s->key_counts[row / q->length / q->heads], 0, TN_LARGEST_SIZE);
        end = tn_min(end, count);
        offset = s->past > 0 ? s->past : count - q->length;
    }
    const double *mask = s->mask ? mask_row(s, row) : NULL;
    bool sees_any = false;
    for (int64_t k = 0, position = offset + row % q->length; k < s->keys; k++) {
        bool hidden = k >= end || (p->left >= 0 && position - k > p->left) ||
                      (p->right >= 0 && k - position > p->right) ||
                      (s->mask_is_bool && mask && mask[k] == 0);
        double bias = hidden ? -INFINITY : mask && !s->mask_is_bool ? mask[k] : 0;
        y[k] += bias;
        sees_any |= bias != -INFINITY && y[k] != -INFINITY;
    }
    return sees_any;
}

static void show(const scoring *s, tn_score_stage stage, int64_t row, const double *y)
{
    if (s->shown && s->params->shown == stage)
        memcpy(s->shown + row * s->keys, y, (size_t)s->keys * sizeof *y);
}

static void weigh_keys(const void *argument, int64_t begin, int64_t end, int thread)
{
    const scoring *s = argument;
    double *y = s->scratch + thread * s->keys, cap = s->params->cap;
    for (int64_t row = begin; row < end; row++) {
        void *scores = s->scores + (size_t)(row * s->keys) * tn_dtype_size(s->dtype);
        tn_convert(TN_FLOAT64, y, s->dtype, scores, s->keys);
        for (int64_t k = 0; k < s->keys; k++)
            y[k] *= s->scale;
        show(s, TN_SCORES_SCALED, row, y);
        for (int64_t k = 0; cap > 0 && k < s->keys; k++)
            y[k] = cap * tanh(y[k] / cap);
        show(s, TN_SCORES_CAPPED, row, y);
        bool sees_any = mask_scores(s, row, y);
        show(s, TN_SCORES_MASKED, row, y);
        if (sees_any)
            tn_reference_softmax(y, y, (tn_fibres){1, s->keys, 1}, false);
        else
            memset(y, 0, (size_t)s->keys * sizeof *y);
        show(s, TN_SCORES_NORMALISED, row, y);
        tn_convert(s->dtype, scores, TN_FLOAT64, y, s->keys);
    }
}

static scoring describe_scoring(tn_job *job, tn_dtype dtype)
{
    const tn_attention_params *p = job->params;
    const tn_tensor *mask = tn_job_input(job, TN_ATTENTION_MASK);
    tn_shape shape = tn_result_shape(job, TN_SCORES);
    int64_t keys = shape.dims[3];
    return (scoring){p,
                     dtype,
                     keys,
                     keys - p->operands[TN_KEYS].length,
                     p->has_scale ? p->scale : 1 / sqrt((double)p->operands[TN_QUERIES].size),
                     mask ? mask->shape : tn_scalar_shape(),
                     tn_input_as(job, TN_ATTENTION_MASK, TN_FLOAT64),
                     mask && mask->dtype == TN_BOOL,
                     tn_input_as(job, TN_KEY_COUNTS, TN_INT64),
                     tn_temporary(job, dtype, tn_result_count(job, TN_SCORES)),
                     tn_result_wanted(job, TN_SCORES) ? tn_result_as(job, TN_SCORES, TN_FLOAT64)
                                                      : NULL,
                     tn_temporary(job, TN_FLOAT64, tn_job_threads(job) * keys)};
}

static tn_status run_attention(tn_job *job)
{
    const tn_heads *operands = ((const tn_attention_params *)job->params)->operands;
    tn_heads q = operands[TN_QUERIES], y = q;
    y.size = operands[TN_VALUES].size;
    if (!tn_dtype_in(job->in[0]->dtype, TN_FLOATS))
        return tn_refuse_dtype(job->in[0]->dtype);
    tn_dtype dtype =
        job->in[TN_VALUES]->dtype == TN_FLOAT64 ? TN_FLOAT64 : tn_gemm_dtype(job->in[0]->dtype);
    const void *keys = present(job, TN_KEYS, TN_PAST_KEYS, TN_PRESENT_KEYS, dtype),
               *values = present(job, TN_VALUES, TN_PAST_VALUES, TN_PRESENT_VALUES, dtype);
    char *queries = tn_temporary(job, dtype, job->in[TN_QUERIES]->count);
    append(job, TN_QUERIES, q, dtype, queries, 0, q.length);

    /* Grouped-query attention: the heads that share keys are the rows of one product. */
    scoring s = describe_scoring(job, dtype);
    int64_t key_heads = operands[TN_KEYS].heads, rows = q.heads / key_heads * q.length,
            count = tn_result_count(job, TN_ATTENDED);
    tn_shape batch = TN_SHAPE_OF(q.batch * key_heads);
    if (tn_result_count(job, TN_SCORES) > 0) {
        TN_TRY(tn_multiply(job, &(tn_gemm){dtype, rows, s.keys, q.size, queries, keys, false, true,
                                           s.scores, batch, batch, batch}));
        tn_parallel(job, batch.dims[0] * rows, 30 * s.keys, weigh_keys, &s);
    }
    void *attended = tn_temporary(job, dtype, count), *result = tn_result_as(job, 0, dtype);
    if (count == 0)
        return TN_OK;
    TN_TRY(tn_multiply(job, &(tn_gemm){dtype, rows, y.size, s.keys, s.scores, values, false, false,
                                       attended, batch, batch, batch}));

    tn_walk walk = walk_heads(&y, job->in[TN_QUERIES]->shape.rank, y.length);
    for (tn_walk_axis *axis = walk.axes; axis < walk.axes + walk.rank; axis++)
        *axis = (tn_walk_axis){axis->size, {axis->strides[1], axis->strides[0]}};
    tn_walk_copy(job, &walk, tn_dtype_size(dtype), result, attended);
    return TN_OK;
}

static tn_status run_rotary(tn_job *job)
{
    const tn_rotary_params *p = job->params;
    tn_heads h = p->input;
    const double *x = tn_input_as(job, 0, TN_FLOAT64), *cosines = tn_input_as(job, 1, TN_FLOAT64),
                 *sines = tn_input_as(job, 2, TN_FLOAT64);
    const int64_t *positions = tn_input_as(job, 3, TN_INT64);
    double *y = memcpy(tn_result_as(job, 0, TN_FLOAT64), x, (size_t)job->in[0]->count * sizeof *x);
    int64_t pairs = p->rotated / 2, apart = p->interleaved ? 1 : pairs,
            batch = job->in[positions ? 3 : 1]->shape.dims[0];
    for (int64_t head = 0; head < h.batch * h.heads * h.length; head++, y += h.size) {
        int64_t step = (job->in[0]->shape.rank == 4 ? head : head / h.heads) % h.length,
                row = head / h.heads / h.length % batch * h.length + step;
        if (positions && (positions[row] < 0 || positions[row] >= job->in[1]->shape.dims[0]))
            return tn_fail(TN_INVALID, "the position %" PRId64 " is out of range", positions[row]);
        for (int64_t i = 0, first = (positions ? positions[row] : row) * pairs; i < pairs; i++) {
            double *real = y + (p->interleaved ? 2 * i : i), a = real[0], b = real[apart];
            real[0] = a * cosines[first + i] - b * sines[first + i];
            real[apart] = a * sines[first + i] + b * cosines[first + i];
        }
    }
    return TN_OK;
}

const tn_kernel_spec tn_attention_kernels[] = {
    {TN_ATTENTION, run_attention},
    {TN_ROTARY_EMBEDDING, run_rotary},
    {0},
};
