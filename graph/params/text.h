/* Parameters of the kinds that work on text. Strings are UTF-8, and patterns are RE2's. */
#ifndef TN_GRAPH_PARAMS_TEXT_H
#define TN_GRAPH_PARAMS_TEXT_H

#include "graph/call.h"

typedef enum tn_letter_case { TN_SAME_CASE, TN_LOWER_CASE, TN_UPPER_CASE } tn_letter_case;

/* TN_STRING_NORMALISE */
typedef struct tn_wording_params {
    tn_letter_case letter_case;
    const tn_tensor *stop_words; /* They are dropped. NULL if there are none. */
    bool ignores_case;           /* In looking for those. */
} tn_wording_params;

/* TN_STRING_SPLIT */
typedef struct tn_delimiter_params {
    tn_string delimiter; /* If it is empty, any run of spaces. */
    int64_t most_splits;
} tn_delimiter_params;

/* TN_TOKENISE, and TN_REGEX_MATCH, which has one pattern and nothing else. */
typedef struct tn_token_params {
    const tn_string *patterns;
    int pattern_count; /* With none, each character is a token. */
    bool separates;    /* They match what lies between tokens, and are applied in turn. */
    int64_t shortest;  /* In characters. */
    bool marks_ends;   /* With the tokens "\2" and "\3". */
    tn_string padding;
} tn_token_params;

typedef enum tn_term_weighting { TN_BY_TF, TN_BY_IDF, TN_BY_TF_IDF } tn_term_weighting;

/* TN_COUNT_NGRAMS */
typedef struct tn_ngram_params {
    const tn_tensor *pool; /* The tokens of all 1-grams, then those of all 2-grams, and so on. */
    tn_list starts;        /* Where each of those runs begins. */
    tn_list columns;       /* For each n-gram, its place in a row of the result. */
    int64_t width;
    int64_t shortest, longest, most_skips;
    tn_term_weighting weighting;
    const float *weights; /* For each n-gram, or NULL. */
} tn_ngram_params;

/* TN_MURMUR_HASH */
typedef struct tn_hash_params {
    int64_t seed;
} tn_hash_params;

typedef enum tn_string_hash { TN_MURMURHASH_64, TN_FARMHASH, TN_SIPHASH } tn_string_hash;

/* TN_HASH_BUCKET */
typedef struct tn_bucket_params {
    tn_string_hash function;
    uint64_t count, key[2];
} tn_bucket_params;

/* TN_FORMAT_NUMBER, in printf's terms. */
typedef struct tn_format_params {
    const char *flag;
    int width, precision;
    char notation;
} tn_format_params;

/* TN_STRING_CASE, TN_STRING_LENGTH and TN_SUBSTRING */
typedef struct tn_character_params {
    bool is_unicode; /* Otherwise a character is a byte, and letters are ASCII's. */
    tn_letter_case letter_case;
} tn_character_params;

/* TN_STRING_JOIN, of its operands; and TN_REDUCE_JOIN, along the axes. */
typedef struct tn_glue_params {
    tn_string separator;
    tn_list axes;
    bool keep_dims;
} tn_glue_params;

/* TN_REGEX_REPLACE. Operands after the first take the place of the two strings. */
typedef struct tn_replace_params {
    tn_string pattern, rewrite;
    bool is_global;
} tn_replace_params;

/* TN_SPARSE_SPLIT. The second operand is the separator. */
typedef struct tn_separator_params {
    bool is_set; /* Each of its characters is one. */
    bool skips_empty;
    int64_t most_splits;
} tn_separator_params;

/* TN_JOIN_NGRAMS */
typedef struct tn_phrase_params {
    tn_list widths;
    tn_string separator, before, after;
    int64_t padding;  /* In words at each end of a row; if negative, as many as can show. */
    bool keeps_short; /* A row that has no n-gram becomes one. */
} tn_phrase_params;

typedef enum tn_feature_form {
    TN_SPARSE_FEATURE,
    TN_DENSE_FEATURE,
    TN_RAGGED_FEATURE
} tn_feature_form;

typedef struct tn_feature {
    tn_feature_form form;
    tn_string key; /* Without `data` if inference does not know it. */
    tn_dtype dtype;
    int values; /* Which result. Its indices are `stride` before; its shape or splits as far after.
                 */
    int stride;
    /* Of a dense one. */
    tn_shape shape;
    int fallback; /* Which operand. */
    bool is_required;
} tn_feature;

/* TN_PARSE_RECORDS */
typedef struct tn_record_params {
    const tn_feature *features;
    int count;
} tn_record_params;

/* Whether it is dense, and as long as its longest record makes it. */
static inline bool tn_feature_is_padded(const tn_feature *feature)
{
    return feature->shape.rank > 0 && !tn_dim_is_number(feature->shape.dims[0]);
}

/* The field of a tf.train.Feature that holds that dtype, or 0. */
static inline uint32_t tn_list_field_of(tn_dtype dtype)
{
    return dtype == TN_STRING ? 1 : dtype == TN_FLOAT32 ? 2 : dtype == TN_INT64 ? 3 : 0;
}

static inline bool tn_is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool tn_continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* How many n-grams of that length the pool has. */
static inline int64_t tn_ngram_count(const tn_ngram_params *p, int length)
{
    int64_t end = length < p->starts.count ? p->starts.at[length] : p->pool->count;
    return (end - p->starts.at[length - 1]) / length;
}

#endif
