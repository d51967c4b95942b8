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

/* How many n-grams of that length the pool has. */
static inline int64_t tn_ngram_count(const tn_ngram_params *p, int length)
{
    int64_t end = length < p->starts.count ? p->starts.at[length] : p->pool->count;
    return (end - p->starts.at[length - 1]) / length;
}

#endif
