/* Scaled dot-product attention: softmax(q @ k^T * scale + mask) @ v. */
#include "kernels/cpu/attention.h"

#include "base/multiversion.h"
#include "kernels/cpu/gemm.h"

/* Scores are worked on in tiles of about this many, which stay in the cache. A tile with fewer rows
 * would not pay for packing its keys. */
enum { TILE_SCORES = 1 << 19, FEWEST_ROWS = 192 };

static void copy_heads(tn_job *job, tn_dtype dtype, tn_heads h, void *to, tn_head_strides there,
                       const void *from, tn_head_strides here)
{
    tn_walk walk = {4,
                    {{h.batch, {there.batch, here.batch}},
                     {h.heads, {there.head, here.head}},
                     {h.length, {there.step, here.step}},
                     {h.size, {1, 1}}}};
    if (tn_heads_count(h) > 0)
        tn_walk_copy(job, &walk, tn_dtype_size(dtype), to, from);
}

void *tn_by_heads(tn_job *job, tn_dtype dtype, const void *from, tn_heads h,
                  tn_head_strides strides)
{
    void *copy = tn_temporary(job, dtype, tn_heads_count(h));
    copy_heads(job, dtype, h, copy, tn_strides_of(h, 4), from, strides);
    return copy;
}

void *tn_input_by_heads(tn_job *job, int index, tn_dtype dtype, tn_heads h)
{
    return tn_by_heads(job, dtype, tn_input_as(job, index, dtype), h,
                       tn_strides_of(h, job->in[index]->shape.rank));
}

void tn_unpack_heads(tn_job *job, tn_dtype dtype, const void *from, void *operands[3])
{
    const tn_heads *h = ((const tn_attention_params *)job->params)->operands;
    int64_t starts[4] = {0};
    for (int i = 0; i < 3; i++)
        starts[i + 1] = starts[i] + h[i].heads * h[i].size;
    for (int i = 0; i < 3; i++)
        operands[i] = tn_by_heads(job, dtype, tn_real_at(dtype, from, starts[i]), h[i],
                                  tn_side_by_side(h[i], starts[3]));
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
        tn_copy_reals(dtype, tn_real_at(dtype, to, kept),
                      tn_real_at(dtype, a->operands[which], head * added), added);
        memset(tn_real_at(dtype, to, kept + added), 0,
               (size_t)(room - kept - added) * tn_dtype_size(dtype));
    }
    a->operands[which] = present;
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

/* A row is one query's scores. */
typedef struct scoring {
    const tn_attention_params *params;
    const tn_attention *attention;
    double scale;
    void *scores; /* Of a tile. */
    int64_t first_row;
    double *shown;   /* Or NULL. */
    double *scratch; /* For each thread a row, and room for a sink. */
    int64_t shown_keys;
} scoring;

static const double *addend_row(const tn_score_addend *addend, const tn_heads *q, int64_t row)
{
    if (!addend->elements)
        return NULL;
    const int64_t sizes[] = {q->length, q->heads, q->batch}, *dims = addend->shape.dims;
    int64_t offset = 0, stride = dims[addend->shape.rank - 1];
    for (int i = 0; i < TN_COUNT(sizes) && i < addend->shape.rank - 1; row /= sizes[i++]) {
        int64_t size = dims[addend->shape.rank - 2 - i];
        offset += row % sizes[i] % size * stride;
        stride *= size;
    }
    return addend->elements + offset;
}

typedef struct key_range {
    int64_t begin, end;
} key_range;

static key_range visible_keys(const scoring *s, int64_t row)
{
    const tn_attention_params *p = s->params;
    const tn_heads *q = &p->operands[TN_QUERIES];
    tn_key_span span = s->attention->spans[row / q->length / q->heads];
    int64_t position = span.first_query + row % q->length;
    key_range seen = {0, span.end};
    if (p->left >= 0 && p->left < position)
        seen.begin = position - p->left;
    if (p->right >= 0 && p->right < span.end - position)
        seen.end = position + p->right + 1;
    for (int i = 0; i < TN_COUNT(s->attention->addends); i++) {
        const tn_score_addend *addend = &s->attention->addends[i];
        if (addend->elements)
            seen.end = tn_min(seen.end, addend->shape.dims[addend->shape.rank - 1]);
    }
    return seen;
}

TN_MULTIVERSION static void scale_scores(double *y, double scale, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        y[k] *= scale;
}

/* Either addend may be NULL. Returns whether any score stays above -inf. */
TN_MULTIVERSION static bool add_to_scores(double *restrict y, const double *first,
                                          const double *second, key_range seen)
{
    int64_t open = 0;
    for (int64_t k = seen.begin; k < seen.end; k++) {
        double bias = (first ? first[k] : 0) + (second ? second[k] : 0);
        y[k] += bias;
        open += (bias != -INFINITY) & (y[k] != -INFINITY);
    }
    return open > 0;
}

/* Says whether the row has a softmax. */
static bool mask_scores(const scoring *s, int64_t row, key_range seen, double *y)
{
    const tn_attention *a = s->attention;
    int64_t keys = s->params->keys, begin = tn_min(seen.begin, keys),
            end = tn_clamp(seen.end, begin, keys);
    for (int64_t k = 0; k < begin; k++)
        y[k] -= INFINITY;
    for (int64_t k = end; k < keys; k++)
        y[k] -= INFINITY;
    bool sees_any = add_to_scores(y, addend_row(&a->addends[0], s->params->operands, row),
                                  addend_row(&a->addends[1], s->params->operands, row),
                                  (key_range){begin, end});
    return a->zeroes_blind_rows ? sees_any : seen.begin < seen.end;
}

static void show(const scoring *s, tn_score_stage stage, int64_t row, key_range seen,
                 const double *y)
{
    for (int64_t k = 0; s->shown && s->params->shown == stage && k < s->shown_keys; k++) {
        bool is_zero = s->attention->shows_hidden_as_zero && (k < seen.begin || k >= seen.end);
        s->shown[row * s->shown_keys + k] = is_zero ? 0 : y[k];
    }
}

/* From the scores in `y` to weights in the working dtype. */
static void normalise(const scoring *s, int64_t row, double *y, void *weights)
{
    const tn_attention *a = s->attention;
    const tn_heads *q = &s->params->operands[TN_QUERIES];
    int64_t keys = s->params->keys;
    if (a->dtype == TN_FLOAT32 && !a->sinks && !s->shown) {
        tn_convert(TN_FLOAT32, weights, TN_FLOAT64, y, keys);
        tn_simd()->softmax(weights, weights, keys);
        return;
    }
    y[keys] = a->sinks ? a->sinks[row / q->length % q->heads] : -INFINITY;
    tn_reference_softmax(y, y, (tn_fibres){1, keys + 1, 1}, false);
    tn_convert(a->dtype, weights, TN_FLOAT64, y, keys);
}

static void weigh_keys(const void *argument, int64_t begin, int64_t end, int thread)
{
    const scoring *s = argument;
    tn_dtype dtype = s->attention->dtype;
    int64_t keys = s->params->keys;
    double *y = s->scratch + thread * (keys + 1), cap = s->params->cap;
    for (int64_t row = s->first_row + begin; row < s->first_row + end; row++) {
        void *scores = tn_real_at(dtype, s->scores, (row - s->first_row) * keys);
        key_range seen = visible_keys(s, row);
        tn_convert(TN_FLOAT64, y, dtype, scores, keys);
        scale_scores(y, s->scale, keys);
        show(s, TN_SCORES_SCALED, row, seen, y);
        for (int64_t k = 0; cap > 0 && k < keys; k++)
            y[k] = cap * tanh(y[k] / cap);
        show(s, TN_SCORES_CAPPED, row, seen, y);
        bool has_softmax = mask_scores(s, row, seen, y);
        show(s, TN_SCORES_MASKED, row, seen, y);
        if (has_softmax)
            normalise(s, row, y, scores);
        else
            tn_convert(dtype, scores, TN_FLOAT64, memset(y, 0, (size_t)keys * sizeof *y), keys);
        show(s, TN_SCORES_NORMALISED, row, seen, y);
    }
}

/* A group is the heads that share keys, whose queries are the rows of one product. A tile is
 * several groups, or some rows of one. */
typedef struct tile {
    int64_t first_group, groups, rows;
} tile;

static tn_status attend_tile(tn_job *job, const scoring *s, tile t, void *attended)
{
    const tn_attention_params *p = s->params;
    tn_dtype dtype = s->attention->dtype;
    void *const *operands = s->attention->operands;
    int64_t size = p->operands[TN_QUERIES].size, value_size = p->operands[TN_VALUES].size,
            first_key = t.first_group * p->keys;
    tn_shape batch = TN_SHAPE_OF(t.groups);
    if (p->keys > 0) {
        TN_TRY(tn_multiply(job,
                           &(tn_gemm){dtype, t.rows, p->keys, size,
                                      tn_real_at(dtype, operands[TN_QUERIES], s->first_row * size),
                                      tn_real_at(dtype, operands[TN_KEYS], first_key * size), false,
                                      true, s->scores, batch, batch, batch}));
        tn_parallel(job, t.groups * t.rows, 4 * p->keys, weigh_keys, s);
    }
    if (value_size == 0)
        return TN_OK;
    return tn_multiply(
        job,
        &(tn_gemm){dtype, t.rows, value_size, p->keys, s->scores,
                   tn_real_at(dtype, operands[TN_VALUES], first_key * value_size), false, false,
                   tn_real_at(dtype, attended, s->first_row * value_size), batch, batch, batch});
}

/* `attended` is by heads. */
static tn_status attend_in_tiles(tn_job *job, const tn_attention *a, void *attended)
{
    const tn_attention_params *p = job->params;
    tn_heads q = p->operands[TN_QUERIES];
    int64_t key_heads = p->operands[TN_KEYS].heads, groups = q.batch * key_heads,
            rows = q.heads / key_heads * q.length,
            room = tn_max(TILE_SCORES / tn_max(p->keys, 1), FEWEST_ROWS);
    tile most = {0, tn_clamp(room / tn_max(rows, 1), 1, groups),
                 tn_ceil_div(rows, tn_max(tn_ceil_div(rows, room), 1))};
    scoring s = {p,
                 a,
                 p->has_scale ? p->scale : 1 / sqrt((double)q.size),
                 tn_temporary(job, a->dtype, tn_dim_mul(most.groups * most.rows, p->keys)),
                 .shown = tn_optional_result(job, TN_SCORES),
                 .scratch = tn_temporary(job, TN_FLOAT64, tn_job_threads(job) * (p->keys + 1))};
    s.shown_keys = s.shown ? tn_result_shape(job, TN_SCORES).dims[3] : 0;

    int kept = job->kernel->runtime->temporaries.count;
    for (int64_t group = 0; group < groups; group += most.groups) {
        for (int64_t row = 0; row < rows; row += most.rows) {
            s.first_row = group * rows + row;
            tile t = {group, tn_min(most.groups, groups - group), tn_min(most.rows, rows - row)};
            TN_TRY(attend_tile(job, &s, t, attended));
            tn_release_temporaries(job->kernel->runtime, kept);
        }
    }
    return TN_OK;
}

tn_status tn_attend(tn_job *job, const tn_attention *a)
{
    const tn_heads *operands = ((const tn_attention_params *)job->params)->operands;
    tn_heads y = operands[TN_QUERIES];
    y.size = operands[TN_VALUES].size;
    tn_dtype dtype = a->dtype;
    void *attended = tn_temporary(job, dtype, tn_heads_count(y));
    TN_TRY(attend_in_tiles(job, a, attended));
    copy_heads(job, dtype, y, tn_result_as(job, TN_ATTENDED, dtype),
               tn_strides_of(y, tn_result_shape(job, TN_ATTENDED).rank), attended,
               tn_strides_of(y, 4));
    return TN_OK;
}

/* A mask of bools hides the keys where it is false. */
static tn_score_addend read_mask(tn_job *job)
{
    const tn_tensor *mask = tn_job_input(job, TN_ATTENTION_MASK);
    if (!mask || mask->dtype != TN_BOOL)
        return tn_addend_of(job, TN_ATTENTION_MASK);
    const bool *shown = tn_tensor_data(mask);
    double *elements = tn_temporary(job, TN_FLOAT64, mask->count);
    for (int64_t i = 0; i < mask->count; i++)
        elements[i] = shown[i] ? 0 : -INFINITY;
    return (tn_score_addend){mask->shape, elements};
}

static tn_status run_attention(tn_job *job)
{
    const tn_heads *h = ((const tn_attention_params *)job->params)->operands;
    if (!tn_dtype_in(job->in[0]->dtype, TN_FLOATS))
        return tn_refuse_dtype(job->in[0]->dtype);
    tn_attention a = tn_start_attention(
        job, job->in[TN_VALUES]->dtype == TN_FLOAT64 ? TN_FLOAT64 : tn_real_dtype(job));
    for (int i = 0; i < 3; i++)
        a.operands[i] = tn_input_by_heads(job, i, a.dtype, h[i]);
    tn_extend_caches(job, &a, TN_PAST_KEYS);

    const int64_t *counts = tn_input_as(job, TN_KEY_COUNTS, TN_INT64);
    for (int64_t i = 0; counts && i < h->batch; i++) {
        tn_key_span *span = &a.spans[i];
        int64_t count = tn_clamp(counts[i], 0, TN_LARGEST_SIZE);
        span->first_query = span->past > 0 ? span->past : count - h->length;
        span->end = tn_min(span->end, count);
    }
    a.addends[0] = read_mask(job);
    a.zeroes_blind_rows = true;
    return tn_attend(job, &a);
}

const tn_kernel_spec tn_attention_kernels[] = {
    {TN_ATTENTION, run_attention},
    {TN_ATTENTION, run_attention, TN_REFERENCE},
    {0},
};
