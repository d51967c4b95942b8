/* Draws strings, categories and records from the vocabularies of an input's columns. */
#include "base/wire.h"
#include "graph/params/text.h"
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

/* Integers are small, since they are mostly categories. */
static void add_item(chance *c, const tn_vocabulary *v, tn_input_mode mode, tn_dtype dtype,
                     tn_text *list)
{
    bool is_plain = mode == TN_INPUTS_POSITIVE;
    if (dtype == TN_STRING) {
        tn_string word = draw_string(list->arena, c, v, mode);
        tn_add_sized_field(list, 1, word.data, word.size);
    } else if (dtype == TN_FLOAT32) {
        float scale = is_plain ? 1 : (float)(1 << 2 * below(c, 4)),
              real = scale * (float)(tn_uniform(c->seed, c->drawn++) - (is_plain ? 0 : 0.5));
        draw_category(c, v, mode, dtype, &real);
        tn_add_sized_field(list, 1, &real, sizeof real);
    } else {
        int64_t integer = below(c, is_plain ? 2 : 8);
        draw_category(c, v, mode, TN_INT64, &integer);
        tn_add_varint(list, 1 << 3 | TN_VARINT_FIELD);
        tn_add_varint(list, (uint64_t)integer);
    }
}

/* A tf.train.Example. Many graphs take just one value where the parser takes any number, so only a
 * varied input set has several. */
static tn_string draw_record(tn_arena *arena, chance *c, const tn_vocabulary *v, tn_input_mode mode,
                             bool is_varied)
{
    enum { MOST_ITEMS = 1 << 20 };
    tn_text entries = {arena}, record = {arena};
    for (int i = 0; i < v->record->count; i++) {
        const tn_feature *f = &v->record->features[i];
        bool is_padded = tn_feature_is_padded(f),
             is_free = is_padded || f->form != TN_DENSE_FEATURE;
        if (!f->key.data || (!f->is_required && mode != TN_INPUTS_POSITIVE && below(c, 6) == 0))
            continue;
        tn_dim count = tn_dim_mul(tn_shape_span(f->shape, is_padded, f->shape.rank),
                                  is_free && is_varied ? 1 + below(c, LONGEST_PHRASE) : 1);
        tn_text list = {arena}, feature = {arena}, entry = {arena};
        for (int64_t k = 0; tn_dim_is_number(count) && k < tn_min(count, MOST_ITEMS); k++)
            add_item(c, &v->features[i], mode, f->dtype, &list);
        tn_add_sized_field(&feature, tn_list_field_of(f->dtype), list.data, list.size);
        tn_add_sized_field(&entry, 1, f->key.data, f->key.size);
        tn_add_sized_field(&entry, 2, feature.data, feature.size);
        tn_add_sized_field(&entries, 1, entry.data, entry.size);
    }
    tn_add_sized_field(&record, 1, entries.data, entries.size);
    tn_text_bytes(&record, "\x12\x01-",
                  3); /* A field to be ignored, since NumPy drops a last NUL. */
    return (tn_string){tn_text_string(&record), record.size};
}

void tn_fill_words(tn_arena *arena, const tn_input_spec *spec, const tn_value *input,
                   tn_columns columns, tn_tensor *tensor)
{
    chance c = {~tn_seed_for(spec, input)};
    bool is_varied = spec->mode != TN_INPUTS_POSITIVE && c.seed % 3 == 0;
    int64_t size = tn_dtype_info(tensor->dtype)->size;
    for (int column = 0; column < columns.origins.count; column++) {
        const tn_vocabulary *v = columns.origins.at[column];
        bool has_words = tensor->dtype == TN_STRING || v->lists.count > 0;
        for (int64_t i = column; has_words && i < tensor->count; i += columns.origins.count) {
            if (v->record)
                ((tn_string *)tensor->data)[i] = draw_record(arena, &c, v, spec->mode, is_varied);
            else if (tensor->dtype == TN_STRING)
                ((tn_string *)tensor->data)[i] = draw_string(arena, &c, v, spec->mode);
            else
                draw_category(&c, v, spec->mode, tensor->dtype, (char *)tensor->data + i * size);
        }
    }
}
