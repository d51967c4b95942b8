/* The two products of attention, for a block of queries at a time, whose scores stay in the cache.
 * A group is the heads that share keys. Their queries are the rows of one product. */
#include "kernels/cpu/attention_scores.h"
#include "kernels/cpu/gemm.h"
#include "kernels/cpu/gemm_tiled.h"

enum { BLOCK_SCORES = 32 << 10, FEWEST_ROWS = 24, MOST_ROWS = 96, KEYS_IN_A_PANEL = 128 };

typedef struct schedule {
    tn_scoring scoring;
    const tn_simd_table *simd;
    tn_heads queries, result_heads;
    tn_head_array result;
    int64_t keys, key_heads, group_rows;
    int64_t block_rows, blocks; /* Of a group. */
    int64_t stride;             /* Between rows of scores. */
    int64_t pace;               /* At which a block's tiles fetch the next panel. */
    struct room *rooms;
} schedule;

/* A thread's own. If a group has several blocks, all its panels are kept for the next one. If not,
 * they take turns in one place. */
typedef struct room {
    float *key_panels, *value_panels, *weights, *attended;
    int64_t packed_group;
    char keeps_cache_lines_apart[64];
} room;

typedef struct block {
    tn_query first;
    int64_t rows, key_head;
    bool packs;
    const tn_unaligned_float *lines[MOST_ROWS]; /* Of the left operand. */
} block;

static tn_lines lines_of(const schedule *s, const block *b, int operand)
{
    tn_head_array x = s->scoring.attention->operands[operand];
    return (tn_lines){TN_SINGLES, tn_head_at(TN_FLOAT32, x, b->first.entry, b->key_head, 0),
                      x.strides.step * (int64_t)sizeof(float)};
}

static void multiply_by_panel(const schedule *s, const block *b, tn_tile t)
{
    t.taps = 1;
    t.low = -INFINITY;
    t.high = INFINITY;
    t.a = b->lines;
    t.ahead = t.b + t.depth * s->simd->panel_width;
    t.pace = b->packs ? 0 : s->pace;
    tn_multiply_rows(&t, b->rows);
}

static void score(const schedule *s, const room *own, block *b, float *scores)
{
    tn_query q = b->first;
    for (int64_t r = 0; r < b->rows; r++, q = tn_next_query(&s->queries, q))
        b->lines[r] = tn_head_at(TN_FLOAT32, s->scoring.attention->operands[TN_QUERIES], q.entry,
                                 q.head, q.step);
    tn_lines keys = lines_of(s, b, TN_KEYS);
    int64_t width = s->simd->panel_width, size = s->queries.size;
    for (int64_t key = 0; key < s->keys; key += width) {
        int64_t count = tn_min(width, s->keys - key);
        float *panel = own->key_panels + (s->blocks > 1 ? key * size : 0);
        if (b->packs)
            s->simd->turn_lines(panel, width, &keys,
                                &(tn_region){key, count, 0, size, s->simd->lanes * keys.stride});
        multiply_by_panel(s, b,
                          (tn_tile){.b = panel,
                                    .depth = size,
                                    .c = scores + key,
                                    .c_stride = s->stride,
                                    .columns = (int)count});
    }
}

static void mix_values(const schedule *s, const room *own, block *b)
{
    tn_lines values = lines_of(s, b, TN_VALUES);
    int64_t width = s->simd->panel_width, size = s->result_heads.size;
    for (int64_t column = 0; column < size; column += width) {
        for (int64_t key = 0; key == 0 || key < s->keys; key += KEYS_IN_A_PANEL) {
            int64_t depth = tn_min(KEYS_IN_A_PANEL, s->keys - key),
                    count = tn_min(width, size - column);
            float *panel = own->value_panels + (s->blocks > 1 ? column * s->keys + key * width : 0);
            if (b->packs)
                s->simd->decode_lines(
                    panel, width, &values,
                    &(tn_region){key, depth, column, count, s->simd->lanes * values.stride});
            const float *weights = own->weights + key;
            for (int64_t r = 0, rows = b->rows, stride = s->stride; r < rows; r++)
                b->lines[r] = weights + r * stride;
            multiply_by_panel(s, b,
                              (tn_tile){.b = panel,
                                        .depth = depth,
                                        .c = own->attended + column,
                                        .c_stride = size,
                                        .columns = (int)count,
                                        .accumulates = key > 0});
        }
    }
    tn_query q = b->first;
    for (int64_t r = 0; r < b->rows; r++, q = tn_next_query(&s->queries, q))
        tn_copy_reals(TN_FLOAT32, tn_head_at(TN_FLOAT32, s->result, q.entry, q.head, q.step),
                      own->attended + r * size, size);
}

static void attend_blocks(const void *argument, int64_t begin, int64_t end, int thread)
{
    const schedule *s = argument;
    room *own = &s->rooms[thread];
    /* Weights take the place of scores that are a few rows further up, and done with. */
    float *scores = own->weights + TN_SOFTMAX_ROWS * s->stride;
    for (int64_t task = begin; task < end; task++) {
        int64_t group = task / s->blocks, row = task % s->blocks * s->block_rows;
        block b = {tn_query_at(&s->queries, group * s->group_rows + row),
                   tn_min(s->block_rows, s->group_rows - row), group % s->key_heads,
                   own->packed_group != group};
        own->packed_group = group;
        score(s, own, &b, scores);
        tn_weigh_keys(&s->scoring, thread, b.first, b.rows, s->stride, own->weights, scores);
        mix_values(s, own, &b);
    }
}

static room *make_rooms(tn_job *job, const schedule *s)
{
    int64_t width = s->simd->panel_width, size = s->result_heads.size;
    bool keeps = s->blocks > 1;
    int64_t keys = (keeps ? tn_share(s->keys, 1, width) : width) * s->queries.size,
            values = width * (keeps ? s->keys * tn_ceil_div(size, width) : KEYS_IN_A_PANEL),
            weights = (s->block_rows + TN_SOFTMAX_ROWS) * s->stride;
    tn_rooms all =
        tn_rooms_for_threads(job, keys + values + weights + s->block_rows * size, sizeof(float));
    room *rooms = TN_TEMPORARIES(job, room, tn_job_threads(job));
    for (int i = 0; i < tn_job_threads(job); i++) {
        float *x = tn_room_of(all, i);
        rooms[i] = (room){x, x + keys, x + keys + values, x + keys + values + weights, -1};
    }
    return rooms;
}

/* On the micro-kernel, with each block a task. */
static void attend_in_floats(tn_job *job, schedule *s)
{
    int64_t most_rows = tn_clamp(BLOCK_SCORES / tn_max(s->keys, 1), FEWEST_ROWS, MOST_ROWS);
    s->block_rows = tn_share(s->group_rows, tn_ceil_div(s->group_rows, most_rows), TN_TILE_ROWS);
    s->blocks = tn_ceil_div(s->group_rows, s->block_rows);
    s->pace =
        tn_ceil_div(s->simd->panel_width * (int64_t)sizeof(float), s->block_rows / TN_TILE_ROWS);
    /* An odd number of cache lines, so that the rows fall into different sets. */
    s->stride = (tn_ceil_div(s->keys, TN_MOST_LANES) | 1) * TN_MOST_LANES;
    s->rooms = make_rooms(job, s);
    tn_parallel(job, s->queries.batch * s->key_heads * s->blocks,
                s->block_rows * s->keys * (s->queries.size + s->result_heads.size + 32) / 16,
                attend_blocks, s);
}

typedef struct weighing {
    const schedule *schedule;
    int64_t first_row;
    double *scores;
} weighing;

static void weigh_rows(const void *argument, int64_t begin, int64_t end, int thread)
{
    const weighing *w = argument;
    const schedule *s = w->schedule;
    double *scores = w->scores + begin * s->keys;
    tn_weigh_keys(&s->scoring, thread, tn_query_at(&s->queries, w->first_row + begin), end - begin,
                  s->keys, scores, scores);
}

/* On OpenBLAS, which needs copies by heads, and shares out each step of a block. */
static tn_status attend_in_doubles(tn_job *job, const schedule *s)
{
    enum { ROWS = 256 };
    const double *x[3];
    for (int i = 0; i < 3; i++) {
        tn_heads h = s->scoring.params->operands[i];
        h.length = i == TN_QUERIES ? h.length : s->keys;
        x[i] = tn_by_heads(job, TN_FLOAT64, h, s->scoring.attention->operands[i]).elements;
    }
    int64_t size = s->queries.size, value_size = s->result_heads.size;
    double *y = tn_temporary(job, TN_FLOAT64, tn_heads_count(s->result_heads));
    weighing w = {s, 0, tn_temporary(job, TN_FLOAT64, tn_min(ROWS, s->group_rows) * s->keys)};
    for (int64_t rows; w.first_row < s->queries.batch * s->key_heads * s->group_rows;
         w.first_row += rows) {
        int64_t first_key = w.first_row / s->group_rows * s->keys;
        rows = tn_min(ROWS, s->group_rows - w.first_row % s->group_rows);
        if (s->keys > 0)
            TN_TRY(tn_multiply(job, &(tn_gemm){TN_FLOAT64, rows, s->keys, size,
                                               x[TN_QUERIES] + w.first_row * size,
                                               x[TN_KEYS] + first_key * size, .transpose_b = true,
                                               .c = w.scores}));
        tn_parallel(job, rows, 16 * s->keys, weigh_rows, &w);
        if (value_size > 0)
            TN_TRY(tn_multiply(job, &(tn_gemm){TN_FLOAT64, rows, value_size, s->keys, w.scores,
                                               x[TN_VALUES] + first_key * value_size,
                                               .c = y + w.first_row * value_size}));
    }
    tn_copy_heads(job, TN_FLOAT64, s->result_heads, s->result,
                  (tn_head_array){y, tn_strides_of(s->result_heads, 4)});
    return TN_OK;
}

tn_status tn_attend(tn_job *job, const tn_attention *a)
{
    const tn_attention_params *p = job->params;
    tn_heads q = p->operands[TN_QUERIES], y = q;
    y.size = p->operands[TN_VALUES].size;
    int64_t key_heads = p->operands[TN_KEYS].heads;
    schedule s = {tn_start_scoring(job, a),
                  tn_simd(),
                  q,
                  y,
                  {tn_result_as(job, TN_ATTENDED, a->dtype),
                   tn_strides_of(y, tn_result_shape(job, TN_ATTENDED).rank)},
                  p->keys,
                  key_heads,
                  q.heads / key_heads * q.length};
    if (a->dtype == TN_FLOAT64)
        return attend_in_doubles(job, &s);
    attend_in_floats(job, &s);
    return TN_OK;
}
