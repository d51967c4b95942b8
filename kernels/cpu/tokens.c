/* Matching patterns, and cutting strings into tokens. A token points into the string. */
#include "graph/params/text.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/regex.h"

/* The tokens of all the strings so far. */
typedef struct tokens {
    tn_arena *arena;
    TN_VEC(tn_string) all;
} tokens;

typedef tn_status cutter(tn_job *job, tn_string text, tokens *t);

static tn_string part(tn_string text, size_t start, size_t end)
{
    return (tn_string){end > start ? text.data + start : "", end - start};
}

static size_t next_character(tn_string text, size_t at)
{
    do
        at++;
    while (at < text.size && (text.data[at] & 0xc0) == 0x80);
    return at;
}

static bool has_characters(tn_string text, int64_t least)
{
    for (size_t at = 0; least > 0 && at < text.size; at = next_character(text, at))
        least--;
    return least <= 0;
}

static tn_status pattern_at(tn_job *job, int index, tn_regex **regex)
{
    const tn_token_params *p = job->params;
    tn_regex **compiled =
        (tn_regex **)tn_kernel_state(job->kernel, (size_t)p->pattern_count * sizeof(tn_regex *));
    if (!compiled[index])
        TN_TRY(tn_regex_compile(job->kernel->runtime->arena, p->patterns[index],
                                job->kernel->node->kind == TN_REGEX_MATCH, &compiled[index]));
    *regex = compiled[index];
    return TN_OK;
}

static tn_status run_match(tn_job *job)
{
    const tn_string *x = tn_input_as(job, 0, TN_STRING);
    bool *y = tn_result_as(job, 0, TN_BOOL);
    tn_regex *regex;
    TN_TRY(pattern_at(job, 0, &regex));
    for (int64_t i = 0; i < job->in[0]->count; i++) {
        tn_string match;
        TN_TRY(tn_regex_find(regex, x[i], 0, &match));
        y[i] = match.data != NULL;
    }
    return TN_OK;
}

/* A match that is too short is tried again from its second character. */
static tn_status cut_at_matches(tn_job *job, tn_string text, tokens *t)
{
    const tn_token_params *p = job->params;
    tn_regex *regex;
    TN_TRY(pattern_at(job, 0, &regex));
    for (size_t at = 0; at < text.size;) {
        tn_string match;
        TN_TRY(tn_regex_find(regex, text, at, &match));
        if (!match.data)
            break;
        at = (size_t)(match.data - text.data);
        bool counts = has_characters(match, p->shortest);
        if (counts)
            TN_PUSH(t->arena, t->all, match);
        at = counts ? at + match.size : next_character(text, at);
    }
    return TN_OK;
}

static tn_status separate(tn_regex *separator, tn_string text, int64_t shortest, tokens *t)
{
    for (size_t at = 0; at < text.size;) {
        tn_string match;
        TN_TRY(tn_regex_find(separator, text, at, &match));
        size_t end = match.data ? (size_t)(match.data - text.data) : text.size;
        if (has_characters(part(text, at, end), shortest))
            TN_PUSH(t->arena, t->all, part(text, at, end));
        at = match.size > 0 ? end + match.size : next_character(text, end);
    }
    return TN_OK;
}

/* Each separator cuts the pieces that those before it have left. */
static tn_status cut_at_separators(tn_job *job, tn_string text, tokens *t)
{
    const tn_token_params *p = job->params;
    tokens pieces = {t->arena, {&text, 1, 1}};
    for (int i = 0; i < p->pattern_count; i++) {
        tokens finer = {t->arena};
        tn_regex *separator;
        TN_TRY(pattern_at(job, i, &separator));
        for (int k = 0; k < pieces.all.count; k++)
            TN_TRY(separate(separator, pieces.all.at[k], p->shortest,
                            i + 1 < p->pattern_count ? &finer : t));
        pieces = finer;
    }
    return TN_OK;
}

static tn_status cut_into_characters(tn_job *job, tn_string text, tokens *t)
{
    for (size_t at = 0; at < text.size; at = next_character(text, at))
        TN_PUSH(t->arena, t->all, part(text, at, next_character(text, at)));
    return TN_OK;
}

static size_t after_spaces(tn_string text, size_t at)
{
    while (at < text.size && text.data[at] == ' ')
        at++;
    return at;
}

static tn_status cut_at_delimiter(tn_job *job, tn_string text, tokens *t)
{
    const tn_delimiter_params *p = job->params;
    bool by_spaces = p->delimiter.size == 0;
    tn_string delimiter = by_spaces ? (tn_string){" ", 1} : p->delimiter;
    while (by_spaces && text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    size_t at = 0;
    for (int64_t splits = 0; text.size > 0 && at <= text.size; splits++) {
        at = by_spaces ? after_spaces(text, at) : at;
        const char *found = splits < p->most_splits ? memmem(text.data + at, text.size - at,
                                                             delimiter.data, delimiter.size)
                                                    : NULL;
        size_t end = found ? (size_t)(found - text.data) : text.size;
        TN_PUSH(t->arena, t->all, part(text, at, end));
        at = end + delimiter.size;
    }
    return TN_OK;
}

/* Gives each string's tokens as a row, padded to the longest; and in `counts` how many it has. */
static tn_status give_rows(tn_job *job, cutter *cut, const tn_token_params *layout, tokens *t,
                           int64_t *counts)
{
    const tn_tensor *x = job->in[0];
    const tn_string *texts = tn_tensor_data(x);
    int64_t longest = 0;
    for (int64_t i = 0; i < x->count; i++) {
        int before = t->all.count;
        TN_TRY(cut(job, texts[i], t));
        counts[i] = t->all.count - before;
        longest = tn_max(longest, counts[i]);
    }
    bool marks = layout->marks_ends && longest > 0;
    tn_dim dims[TN_MAX_RANK + 1], width = longest + (marks ? 2 : 0);
    tn_copy(dims, x->shape.dims, (size_t)x->shape.rank * sizeof *dims);
    dims[x->shape.rank] = width;
    TN_TRY(tn_choose_result_shape(job, 0, (tn_shape){x->shape.rank + 1, dims}));

    tn_string *row = tn_result_as(job, 0, TN_STRING);
    for (int64_t i = 0, taken = 0; i < x->count; i++, row += width) {
        for (int64_t k = 0; k < width - marks; k++)
            row[marks + k] = k < counts[i] ? t->all.at[taken++] : layout->padding;
        if (marks) {
            row[0] = (tn_string){"\2", 1};
            row[counts[i] + 1] = (tn_string){"\3", 1};
        }
    }
    return TN_OK;
}

static tn_status cut_all(tn_job *job, cutter *cut, const tn_token_params *layout, int64_t *counts)
{
    tokens t = {tn_arena_new(job->call->arena)};
    tn_status status = give_rows(job, cut, layout, &t, counts);
    tn_arena_free(t.arena);
    return status;
}

static tn_status run_tokenise(tn_job *job)
{
    const tn_token_params *p = job->params;
    cutter *cut = p->pattern_count == 0 ? cut_into_characters
                  : p->separates        ? cut_at_separators
                                        : cut_at_matches;
    return cut_all(job, cut, p, tn_temporary(job, TN_INT64, job->in[0]->count));
}

static tn_status run_split(tn_job *job)
{
    return cut_all(job, cut_at_delimiter, &(tn_token_params){.padding = {"", 0}},
                   tn_result_as(job, 1, TN_INT64));
}

const tn_kernel_spec tn_token_kernels[] = {
    {TN_REGEX_MATCH, run_match},
    {TN_STRING_SPLIT, run_split},
    {TN_TOKENISE, run_tokenise},
    {0},
};
