/* Kernels that make a row of strings: the pieces of one, or the n-grams of a row. */
#include "base/text.h"
#include "graph/params/text.h"
#include "kernels/cpu/rows.h"

static void add_piece(tn_job *job, tn_strings *pieces, const char *data, size_t size)
{
    TN_PUSH(job->call->arena, *pieces, tn_pool_string(job->kernel->runtime->pool, data, size));
}

/* At each of the characters; with none, after every byte. */
static void split_at_any(tn_job *job, tn_string s, tn_string set, tn_strings *pieces)
{
    bool skips_empty = ((const tn_separator_params *)job->params)->skips_empty;
    for (size_t at = 0; set.size == 0 && at < s.size; at++)
        add_piece(job, pieces, s.data + at, 1);
    for (size_t at = 0, start = 0; set.size && s.size && at <= s.size; at++) {
        if (at < s.size && !memchr(set.data, s.data[at], set.size))
            continue;
        if (at > start || !skips_empty)
            add_piece(job, pieces, s.data + start, at - start);
        start = at + 1;
    }
}

static const char *skip(const char *at, const char *end, bool blanks)
{
    while (at < end && tn_is_blank(*at) == blanks)
        at++;
    return at;
}

/* At the separator; with none, at runs of blanks. After the last split comes the rest, even if that
 * is empty. */
static void split_at_word(tn_job *job, tn_string s, tn_string separator, tn_strings *pieces)
{
    const char *at = s.data, *end = at + s.size;
    int64_t left = ((const tn_separator_params *)job->params)->most_splits;
    for (const char *stop; separator.size && left > 0; left--, at = stop + separator.size) {
        stop = memmem(at, (size_t)(end - at), separator.data, separator.size);
        if (!stop)
            break;
        add_piece(job, pieces, at, (size_t)(stop - at));
    }
    for (; separator.size == 0 && left > 0; left--) {
        const char *start = at = skip(at, end, true);
        if (at == end)
            return;
        at = skip(at, end, false);
        add_piece(job, pieces, start, (size_t)(at - start));
        at = skip(at, end, true);
    }
    add_piece(job, pieces, at, (size_t)(end - at));
}

static tn_status run_split(tn_job *job)
{
    const tn_separator_params *p = job->params;
    tn_strings pieces = {0};
    tn_row_ends ends = {0};
    for (int64_t i = 0; i < job->in[0]->count; i++) {
        (p->is_set ? split_at_any : split_at_word)(job, tn_element_bytes(job->in[0], i),
                                                   tn_element_bytes(job->in[1], 0), &pieces);
        tn_end_row(job, &ends, pieces.count);
    }
    TN_TRY(tn_give_result(job, 1, TN_SHAPE_OF(pieces.count), TN_STRING, pieces.at));
    return tn_give_indices(job, 0, 2, tn_splits_of(ends), 2);
}

typedef struct phrases {
    tn_job *job;
    tn_text text;
    tn_strings made;
} phrases;

static void add_ngrams(phrases *all, const tn_string *words, int64_t length, int64_t width)
{
    const tn_phrase_params *p = all->job->params;
    int64_t padding = p->padding < 0 ? width - 1 : tn_min(p->padding, width - 1);
    for (int64_t first = -padding; first + width <= length + padding; first++) {
        all->text.size = 0;
        for (int64_t i = first; i < first + width; i++) {
            tn_string word = i < 0 ? p->before : i < length ? words[i] : p->after;
            tn_text_bytes(&all->text, p->separator.data, i > first ? p->separator.size : 0);
            tn_text_bytes(&all->text, word.data, word.size);
        }
        add_piece(all->job, &all->made, tn_text_string(&all->text), all->text.size);
    }
}

static tn_status run_ngrams(tn_job *job)
{
    const tn_phrase_params *p = job->params;
    const tn_string *words = tn_input_as(job, 0, TN_STRING);
    phrases all = {job, {job->call->arena}};
    tn_splits rows;
    TN_TRY(tn_read_splits(job, 1, job->in[0]->count, &rows));
    int64_t *ends = tn_zeroed_result(job, 1, TN_INT64);
    for (int64_t row = 0; row < rows.rows && job->in[0]->count > 0; row++) {
        int64_t length = rows.at[row + 1] - rows.at[row];
        for (int i = 0; i < p->widths.count; i++)
            add_ngrams(&all, words + rows.at[row], length, p->widths.at[i]);
        if (p->keeps_short && length > 0 && all.made.count == ends[row])
            add_ngrams(&all, words + rows.at[row], length, length + 2 * tn_max(p->padding, 0));
        ends[row + 1] = all.made.count;
    }
    return tn_give_result(job, 0, TN_SHAPE_OF(all.made.count), TN_STRING, all.made.at);
}

const tn_kernel_spec tn_string_row_kernels[] = {
    {TN_JOIN_NGRAMS, run_ngrams},
    {TN_SPARSE_SPLIT, run_split},
    {0},
};
