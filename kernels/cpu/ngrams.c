/* Counting the n-grams of rows of tokens. A token goes by its position in the pool. */
#include "graph/params/text.h"
#include "kernels/cpu/keys.h"

typedef struct vocabulary {
    tn_key_index tokens;
    tn_map columns; /* By the tokens of an n-gram. */
} vocabulary;

static const vocabulary *vocabulary_of(tn_job *job)
{
    const tn_ngram_params *p = job->params;
    tn_arena *arena = job->kernel->runtime->arena;
    vocabulary *v = tn_kernel_state(job->kernel, sizeof *v);
    if (v->columns.count > 0)
        return v;
    tn_index_keys(job, &v->tokens, p->pool);
    const int64_t *pool =
        TN_DUP(arena, int64_t, tn_find_keys(job, &v->tokens, p->pool), p->pool->count);
    const int64_t *column = p->columns.at;
    tn_map columns = {.expected = p->columns.count};
    for (int n = 1; n <= p->starts.count; n++)
        for (int64_t i = 0; i < tn_ngram_count(p, n); i++)
            *tn_map_slot_bytes(arena, &columns, pool + p->starts.at[n - 1] + i * n,
                               n * sizeof *pool) = (void *)column++;
    v->columns = columns;
    return v;
}

static void count_one(const tn_ngram_params *p, int64_t ngram, float *count)
{
    float weight = p->weights && p->weighting != TN_BY_TF ? p->weights[ngram] : 1;
    *count = p->weighting == TN_BY_IDF ? weight : *count + weight;
}

/* Those whose tokens are `stride` apart. A 1-gram has no stride, and is counted once. */
static void count_row(const tn_ngram_params *p, const vocabulary *v, const int64_t *tokens,
                      int64_t length, int64_t stride, int64_t *gram, float *counts)
{
    int64_t shortest = stride > 1 ? tn_max(p->shortest, 2) : p->shortest;
    for (int64_t start = 0; start < length; start++)
        for (int64_t n = 1, i = start; n <= p->longest && i < length && tokens[i] != TN_ABSENT;
             n++, i += stride) {
            gram[n - 1] = tokens[i];
            const int64_t *column =
                n >= shortest ? tn_map_get_bytes(&v->columns, gram, n * sizeof *gram) : NULL;
            if (column)
                count_one(p, column - p->columns.at, &counts[*column]);
        }
}

static tn_status run_count(tn_job *job)
{
    const tn_ngram_params *p = job->params;
    const vocabulary *v = vocabulary_of(job);
    const int64_t *tokens = tn_find_keys(job, &v->tokens, job->in[0]);
    int64_t rows = tn_result_count(job, 0) / p->width, length = job->in[0]->count / rows,
            strides = p->longest > 1 ? tn_min(p->most_skips, length) + 1 : 1,
            *gram = tn_temporary(job, TN_INT64, p->longest);
    TN_TRY(tn_spend_steps(job->kernel->runtime,
                          (double)job->in[0]->count * (double)strides * (double)p->longest));
    float *counts = tn_zeroed_result(job, 0, TN_FLOAT32);
    for (int64_t row = 0; row < rows; row++, tokens += length, counts += p->width)
        for (int64_t stride = 1; stride <= strides; stride++)
            count_row(p, v, tokens, length, stride, gram, counts);
    return TN_OK;
}

const tn_kernel_spec tn_ngram_kernels[] = {{TN_COUNT_NGRAMS, run_count}, {0}};
