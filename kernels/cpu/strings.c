/* Joining strings, changing their case, and hashing them. */
#include <limits.h>
#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#include "base/text.h"
#include "graph/params/text.h"
#include "kernels/cpu/keys.h"

typedef struct concatenation {
    tn_pool *pool;
    tn_text *text; /* Room for one result at a time. */
    const tn_string *a, *b;
    tn_string *y;
} concatenation;

static void join_row(const void *argument, const tn_row *row)
{
    const concatenation *c = argument;
    for (int64_t i = 0; i < row->length; i++) {
        tn_string a = c->a[row->starts[1] + i * row->steps[1]],
                  b = c->b[row->starts[2] + i * row->steps[2]];
        c->text->size = 0;
        tn_text_bytes(c->text, a.data, a.size);
        tn_text_bytes(c->text, b.data, b.size);
        c->y[row->starts[0] + i * row->steps[0]] =
            tn_pool_string(c->pool, tn_text_string(c->text), c->text->size);
    }
}

static tn_status run_concat(tn_job *job)
{
    tn_text *text = tn_kernel_state(job->kernel, sizeof *text);
    text->arena = job->kernel->runtime->arena;
    concatenation c = {job->kernel->runtime->pool, text, tn_input_as(job, 0, TN_STRING),
                       tn_input_as(job, 1, TN_STRING), tn_result_as(job, 0, TN_STRING)};
    tn_walk walk;
    tn_walk_init(&walk, tn_result_shape(job, 0));
    for (int i = 0; i < 2; i++)
        tn_walk_broadcast(&walk, i + 1, job->in[i]->shape);
    tn_walk_rows(NULL, &walk, 1, join_row, &c);
    return TN_OK;
}

typedef struct normaliser {
    locale_t unicode;
    tn_key_index stop_words;
} normaliser;

static void free_locale(void *locale)
{
    freelocale(locale);
}

/* Gives the bytes that it wrote, or -1 if `from` is not UTF-8. */
static int64_t change_letters(tn_string from, tn_letter_case letter_case, char *to)
{
    mbstate_t reading = {0}, writing = {0};
    size_t size = 0;
    for (size_t at = 0; at < from.size;) {
        wchar_t letter;
        size_t length = mbrtowc(&letter, from.data + at, from.size - at, &reading);
        if (length > MB_LEN_MAX)
            return -1;
        at += length ? length : 1;
        letter = (wchar_t)(letter_case == TN_LOWER_CASE ? towlower : towupper)((wint_t)letter);
        size += wcrtomb(to + size, letter, &writing);
    }
    return (int64_t)size;
}

/* A temporary vector of the strings in that case. No letter doubles in size. */
static tn_status in_case(tn_job *job, const normaliser *n, const tn_tensor *x,
                         tn_letter_case letter_case, tn_tensor *changed)
{
    const tn_string *from = tn_tensor_data(x);
    tn_string *to = tn_temporary(job, TN_STRING, x->count);
    size_t longest = 0;
    for (int64_t i = 0; i < x->count; i++)
        longest = from[i].size > longest ? from[i].size : longest;
    char *room = tn_temporary(job, TN_UINT8, (int64_t)(2 * longest + MB_LEN_MAX));
    *changed = (tn_tensor){TN_STRING, x->shape, x->count, to};
    for (int64_t i = 0; i < x->count; i++) {
        to[i] = from[i];
        if (letter_case == TN_SAME_CASE)
            continue;
        locale_t outer = uselocale(n->unicode);
        int64_t size = change_letters(from[i], letter_case, room);
        uselocale(outer);
        if (size < 0)
            return tn_fail(TN_INVALID, "string %" PRId64 " is not UTF-8", i);
        to[i] = tn_pool_string(job->kernel->runtime->pool, room, (size_t)size);
    }
    return TN_OK;
}

/* Moves the words that stay to the front. If none does, an empty one stands for them. */
static tn_status drop_stop_words(tn_job *job, normaliser *n, tn_tensor *words)
{
    const tn_wording_params *p = job->params;
    tn_letter_case compared = p->ignores_case ? TN_LOWER_CASE : TN_SAME_CASE;
    tn_tensor stop_words, given;
    TN_TRY(in_case(job, n, p->stop_words, compared, &stop_words));
    TN_TRY(in_case(job, n, job->in[0], compared, &given));
    tn_index_keys(job, &n->stop_words, &stop_words);
    const int64_t *found = tn_find_keys(job, &n->stop_words, &given);
    tn_string *at = words->data;
    words->count = 0;
    for (int64_t i = 0; i < given.count; i++)
        if (found[i] == TN_ABSENT)
            at[words->count++] = at[i];
    tn_dim dims[] = {1, tn_max(words->count, 1)};
    return tn_choose_result_shape(job, 0,
                                  (tn_shape){given.shape.rank, dims + 2 - given.shape.rank});
}

static tn_status load_unicode(tn_job *job, normaliser *n)
{
    if (!n->unicode) {
        n->unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
        if (!n->unicode)
            return tn_fail(TN_UNSUPPORTED, "the locale C.UTF-8 is not installed");
        tn_arena_defer(job->kernel->runtime->arena, free_locale, n->unicode);
    }
    return TN_OK;
}

/* In Unicode's full mapping these become several letters, or depend on their neighbours. */
static bool has_special_casing(tn_string s, tn_letter_case letter_case)
{
    static const char *const starts[][12] = {
        [TN_LOWER_CASE] = {"\u0130", "\u03a3"},
        [TN_UPPER_CASE] = {"\u00df", "\u0149", "\u01f0", "\u0390", "\u03b0", "\u0587", "\xe1\xba",
                           "\xe1\xbd", "\xe1\xbe", "\xe1\xbf", "\xef\xac"}};
    for (const char *const *start = starts[letter_case]; *start; start++)
        if (memmem(s.data, s.size, *start, strlen(*start)))
            return true;
    return false;
}

static tn_status run_case(tn_job *job)
{
    const tn_character_params *p = job->params;
    const tn_tensor *x = job->in[0];
    tn_string *y = tn_result_as(job, 0, TN_STRING);
    normaliser *n = tn_kernel_state(job->kernel, sizeof *n);
    if (p->is_unicode) {
        tn_tensor changed;
        for (int64_t i = 0; i < x->count; i++)
            if (has_special_casing(tn_element_bytes(x, i), p->letter_case))
                return tn_fail(TN_UNSUPPORTED, "tenon changes case only letter by letter");
        TN_TRY(load_unicode(job, n));
        TN_TRY(in_case(job, n, x, p->letter_case, &changed));
        tn_copy(y, changed.data, (size_t)x->count * sizeof *y);
        return TN_OK;
    }
    char first = p->letter_case == TN_LOWER_CASE ? 'A' : 'a';
    for (int64_t i = 0; i < x->count; i++) {
        tn_string s = tn_element_bytes(x, i);
        int kept = job->kernel->runtime->temporaries.count;
        char *room = tn_temporary(job, TN_UINT8, (int64_t)s.size + 1);
        for (size_t k = 0; k < s.size; k++)
            room[k] =
                (char)(s.data[k] ^ (s.data[k] >= first && s.data[k] < first + 26 ? 'a' - 'A' : 0));
        y[i] = tn_pool_string(job->kernel->runtime->pool, room, s.size);
        tn_release_temporaries(job->kernel->runtime, kept);
    }
    return TN_OK;
}

static tn_status run_normalise(tn_job *job)
{
    const tn_wording_params *p = job->params;
    normaliser *n = tn_kernel_state(job->kernel, sizeof *n);
    TN_TRY(load_unicode(job, n));
    tn_tensor words;
    TN_TRY(in_case(job, n, job->in[0], p->letter_case, &words));
    TN_TRY(p->stop_words ? drop_stop_words(job, n, &words) : TN_OK);
    tn_string *y = tn_result_as(job, 0, TN_STRING);
    y[0] = (tn_string){"", 0};
    tn_copy(y, words.data, (size_t)words.count * sizeof *y);
    return TN_OK;
}

static uint32_t rotated(uint32_t x, int bits)
{
    return x << bits | x >> (32 - bits);
}

/* Appleby's MurmurHash3, in its form for 32 bits. */
static uint32_t murmur3(uint32_t hash, tn_string bytes)
{
    for (size_t at = 0; at < bytes.size; at += sizeof hash) {
        uint32_t block = 0;
        bool is_whole = at + sizeof block <= bytes.size;
        memcpy(&block, bytes.data + at, is_whole ? sizeof block : bytes.size - at);
        hash ^= rotated(block * 0xcc9e2d51, 15) * 0x1b873593;
        hash = is_whole ? rotated(hash, 13) * 5 + 0xe6546b64 : hash;
    }
    hash ^= (uint32_t)bytes.size;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

static tn_status run_hash(tn_job *job)
{
    const tn_tensor *x = job->in[0];
    const char *element = tn_tensor_data(x);
    size_t size = tn_dtype_size(x->dtype);
    uint32_t *y = tn_result_as(job, 0, TN_UNTYPED);
    for (int64_t i = 0; i < x->count; i++, element += size)
        y[i] = murmur3((uint32_t)((const tn_hash_params *)job->params)->seed,
                       x->dtype == TN_STRING ? *(const tn_string *)element
                                             : (tn_string){element, size});
    return TN_OK;
}

const tn_kernel_spec tn_string_kernels[] = {
    {TN_MURMUR_HASH, run_hash},
    {TN_STRING_CASE, run_case},
    {TN_STRING_CONCAT, run_concat},
    {TN_STRING_NORMALISE, run_normalise},
    {0},
};
