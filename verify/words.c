/* Draws strings and categories from the vocabularies of an input's columns. */
#include "verify/inputs.h"

enum { LONGEST_PHRASE = 3, MOST_PHRASES = 5 };

typedef struct chance {
    uint64_t seed, drawn;
} chance;

static int64_t below(chance *c, int64_t limit)
{
    return (int64_t)(tn_uniform(c->seed, c->drawn++) * (double)limit);
}

/* One word in four is a stranger, unless the graph refuses those, or has refused an input set. */
static const tn_words *choose_list(chance *c, const tn_vocabulary *v, tn_input_mode mode)
{
    bool is_stranger = !v->is_closed && mode != TN_INPUTS_POSITIVE && below(c, 4) == 0;
    return is_stranger || !v->lists.count ? NULL : &v->lists.at[below(c, v->lists.count)];
}

/* The words from a random one on. A list holds the words of an n-gram side by side. */
static tn_words choose_strings(chance *c, const tn_vocabulary *v, tn_input_mode mode)
{
    static const tn_string strangers[] = {{"tenon", 5}, {"Mortise", 7}, {"a b", 3}, {"7", 1}};
    const tn_words *list = choose_list(c, v, mode);
    tn_words words = list && list->dtype == TN_STRING
                         ? *list
                         : (tn_words){TN_STRING, TN_COUNT(strangers), strangers};
    int64_t first = below(c, words.count);
    return (tn_words){TN_STRING, words.count - first, (const tn_string *)words.at + first};
}

static tn_string draw_string(tn_arena *arena, chance *c, const tn_vocabulary *v, tn_input_mode mode)
{
    if (!v->is_text)
        return *(const tn_string *)choose_strings(c, v, mode).at;
    tn_text text = {arena};
    for (int64_t phrases = 1 + below(c, MOST_PHRASES); phrases > 0; phrases--) {
        tn_words phrase = choose_strings(c, v, mode);
        const tn_string *words = phrase.at;
        for (int64_t i = 0, n = 1 + below(c, tn_min(phrase.count, LONGEST_PHRASE)); i < n; i++) {
            tn_text_add(&text, text.size ? " " : "");
            tn_text_bytes(&text, words[i].data, words[i].size);
        }
    }
    return (tn_string){tn_text_string(&text), text.size};
}

/* A stranger is the number that is there already. */
static void draw_category(chance *c, const tn_vocabulary *v, tn_input_mode mode, tn_dtype dtype,
                          void *element)
{
    const tn_words *list = choose_list(c, v, mode);
    if (list && list->dtype != TN_STRING)
        tn_convert(
            dtype, element, list->dtype,
            (const char *)list->at + below(c, list->count) * tn_dtype_info(list->dtype)->size, 1);
}

void tn_fill_words(tn_arena *arena, const tn_input_spec *spec, const tn_value *input,
                   tn_columns columns, tn_tensor *tensor)
{
    chance c = {~tn_seed_for(spec, input)};
    int64_t size = tn_dtype_info(tensor->dtype)->size;
    for (int column = 0; column < columns.origins.count; column++) {
        const tn_vocabulary *v = columns.origins.at[column];
        bool has_words = tensor->dtype == TN_STRING || v->lists.count > 0;
        for (int64_t i = column; has_words && i < tensor->count; i += columns.origins.count) {
            if (tensor->dtype == TN_STRING)
                ((tn_string *)tensor->data)[i] = draw_string(arena, &c, v, spec->mode);
            else
                draw_category(&c, v, spec->mode, tensor->dtype, (char *)tensor->data + i * size);
        }
    }
}
