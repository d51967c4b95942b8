#include "kernels/cpu/attention_scores.h"

#include "base/multiversion.h"

static tn_head_array spread(const tn_score_addend *addend)
{
    tn_shape shape = addend->shape;
    int64_t strides[3] = {0}; /* From the steps outwards. */
    for (int i = 0, axis = shape.rank - 2; i < TN_COUNT(strides) && axis >= 0; i++, axis--)
        strides[i] = shape.dims[axis] > 1 ? tn_shape_span(shape, axis + 1, shape.rank) : 0;
    return (tn_head_array){(void *)addend->elements, {strides[2], strides[1], strides[0]}};
}

tn_scoring tn_start_scoring(tn_job *job, const tn_attention *a)
{
    const tn_attention_params *p = job->params;
    tn_scoring s = {
        p,
        a,
        p->has_scale ? p->scale : 1 / sqrt((double)p->operands[TN_QUERIES].size),
        .covered_keys = p->keys,
        .shown = tn_optional_result(job, TN_SCORES),
        .scratch = tn_rooms_for_threads(job, TN_SOFTMAX_ROWS / 2 * (p->keys + 8), sizeof(double))};
    s.shown_keys = s.shown ? tn_result_shape(job, TN_SCORES).dims[3] : 0;
    for (int i = 0, count = 0; i < TN_COUNT(a->addends); i++) {
        const tn_score_addend *addend = &a->addends[i];
        if (addend->elements) {
            s.addends[count++] = spread(addend);
            s.covered_keys = tn_min(s.covered_keys, addend->shape.dims[addend->shape.rank - 1]);
        }
    }
    return s;
}

typedef struct key_range {
    int64_t begin, end;
} key_range;

static inline key_range visible_keys(const tn_scoring *s, tn_query q)
{
    const tn_attention_params *p = s->params;
    tn_key_span span = s->attention->spans[q.entry];
    int64_t position = span.first_query + q.step,
            begin = p->left >= 0 && p->left < position ? position - p->left : 0,
            end = p->right >= 0 && p->right < span.end - position ? position + p->right + 1
                                                                  : span.end;
    begin = tn_min(begin, s->covered_keys);
    return (key_range){begin, tn_clamp(end, begin, s->covered_keys)};
}

/* The sum of the addends, and -inf for hidden keys. It is put in `room` unless it lies somewhere.
 * NULL if there is nothing to add. */
static inline __attribute__((always_inline)) const void *bias_of(const tn_scoring *s, tn_query q,
                                                                 void *room)
{
    tn_dtype dtype = s->attention->dtype;
    key_range seen = visible_keys(s, q);
    int64_t keys = s->params->keys, count = seen.end - seen.begin;
    const void *rows[2] = {0};
    for (int i = 0; i < TN_COUNT(rows) && s->addends[i].elements; i++)
        rows[i] = tn_real_at(dtype, tn_head_at(dtype, s->addends[i], q.entry, q.head, q.step),
                             seen.begin);
    if (count == keys && !rows[1])
        return rows[0];

    void *visible = tn_real_at(dtype, room, seen.begin);
    tn_fill_reals(dtype, room, -INFINITY, seen.begin);
    tn_fill_reals(dtype, visible, 0, count);
    tn_fill_reals(dtype, tn_real_at(dtype, room, seen.end), -INFINITY, keys - seen.end);
    for (int i = 0; i < TN_COUNT(rows) && rows[i]; i++)
        tn_combine_reals(TN_ADD, dtype, visible, visible, rows[i], 1, count);
    return room;
}

/* Returns whether any score stays above -inf. */
TN_MULTIVERSION static bool add_to_scores(double *restrict y, const double *bias, int64_t count)
{
    int64_t open = 0;
    for (int64_t k = 0; k < count; k++) {
        y[k] += bias[k];
        open += (bias[k] != -INFINITY) & (y[k] != -INFINITY);
    }
    return open > 0;
}

/* The standard op adds its mask in its own dtype. In 16 bits that shows only where a query is all
 * padding: the mask then swallows the scores, and the keys weigh alike. */
static bool is_swallowed(const tn_scoring *s, const void *bias)
{
    bool is = s->attention->sum_dtype && bias;
    for (int64_t k = 0; is && k < s->params->keys; k++)
        is = (s->attention->dtype == TN_FLOAT32 ? ((const float *)bias)[k]
                                                : ((const double *)bias)[k]) < -256;
    return is;
}

static bool round_scores(const tn_scoring *s, double *y)
{
    bool sees_any = false;
    for (int64_t k = 0; k < s->params->keys; k++) {
        uint16_t half;
        tn_convert(s->attention->sum_dtype, &half, TN_FLOAT64, &y[k], 1);
        tn_convert(TN_FLOAT64, &y[k], s->attention->sum_dtype, &half, 1);
        sees_any |= y[k] != -INFINITY;
    }
    return sees_any;
}

static void show(const tn_scoring *s, tn_score_stage stage, tn_query q, const double *y)
{
    if (!s->shown || s->params->shown != stage)
        return;
    const tn_heads *h = &s->params->operands[TN_QUERIES];
    double *row = s->shown + ((q.entry * h->heads + q.head) * h->length + q.step) * s->shown_keys;
    key_range seen = visible_keys(s, q);
    for (int64_t k = 0; k < s->shown_keys; k++)
        row[k] = s->attention->shows_hidden_as_zero && (k < seen.begin || k >= seen.end) ? 0 : y[k];
}

/* Every stage, in float64. */
static void weigh_plainly(const tn_scoring *s, double *scratch, tn_query q, void *weights,
                          const void *scores)
{
    const tn_attention *a = s->attention;
    int64_t keys = s->params->keys;
    double *y = scratch, *wide_bias = y + keys + 1, cap = s->params->cap;
    tn_convert(TN_FLOAT64, y, a->dtype, scores, keys);
    tn_combine_reals(TN_MUL, TN_FLOAT64, y, y, &s->scale, 0, keys);
    show(s, TN_SCORES_SCALED, q, y);
    for (int64_t k = 0; cap > 0 && k < keys; k++)
        y[k] = cap * tanh(y[k] / cap);
    show(s, TN_SCORES_CAPPED, q, y);

    tn_fill_reals(TN_FLOAT64, wide_bias, 0, keys);
    const void *bias = bias_of(s, q, wide_bias + keys);
    if (bias)
        tn_convert(TN_FLOAT64, wide_bias, a->dtype, bias, keys);
    bool sees_any = add_to_scores(y, wide_bias, keys);
    if (is_swallowed(s, bias))
        sees_any = round_scores(s, y);
    show(s, TN_SCORES_MASKED, q, y);

    key_range seen = visible_keys(s, q);
    y[keys] = a->sinks ? a->sinks[q.head] : -INFINITY;
    if (a->zeroes_blind_rows ? sees_any : seen.begin < seen.end)
        tn_reference_softmax(y, y, (tn_fibres){1, keys + 1, 1}, false);
    else
        tn_fill_reals(TN_FLOAT64, y, 0, keys);
    show(s, TN_SCORES_NORMALISED, q, y);
    tn_convert(a->dtype, weights, TN_FLOAT64, y, keys);
}

/* Returns the query that follows. */
static tn_query weigh_floats(const tn_scoring *s, double *scratch, tn_query first, int64_t count,
                             int64_t stride, float *weights, const float *scores)
{
    const tn_heads *queries = &s->params->operands[TN_QUERIES];
    tn_softmax_rows rows = {count, s->params->keys, stride, (float)s->scale};
    tn_query q = first;
    for (int64_t r = 0; r < count; r++, q = tn_next_query(queries, q))
        rows.biases[r] = bias_of(s, q, (float *)scratch + r * rows.count);
    tn_simd()->softmax(weights, scores, &rows);
    for (int64_t r = 0; s->attention->sum_dtype && r < count; r++) /* NaN has it redone. */
        weights[r * stride] = is_swallowed(s, rows.biases[r]) ? NAN : weights[r * stride];
    for (int64_t r = 0; r < count; r++, first = tn_next_query(queries, first))
        if (isnan(weights[r * stride]))
            weigh_plainly(s, scratch, first, weights + r * stride, scores + r * stride);
    return q;
}

void tn_weigh_keys(const tn_scoring *s, int thread, tn_query q, int64_t rows, int64_t stride,
                   void *weights, const void *scores)
{
    tn_dtype dtype = s->attention->dtype;
    int64_t keys = s->params->keys;
    double *scratch = tn_room_of(s->scratch, thread);
    bool is_tuned =
        dtype == TN_FLOAT32 && !s->attention->sinks && !s->shown && !(s->params->cap > 0);
    for (int64_t r = 0; keys > 0 && r < rows; r += is_tuned ? TN_SOFTMAX_ROWS : 1) {
        void *to = tn_real_at(dtype, weights, r * stride);
        const void *from = tn_real_at(dtype, scores, r * stride);
        if (is_tuned) {
            q = weigh_floats(s, scratch, q, tn_min(TN_SOFTMAX_ROWS, rows - r), stride, to, from);
        } else {
            weigh_plainly(s, scratch, q, to, from);
            q = tn_next_query(s->params->operands, q);
        }
    }
}
