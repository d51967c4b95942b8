/* Strings, their tokens, and counts of those. */
#include "graph/params/text.h"
#include "graph/onnx/ops.h"

static tn_string string_attr(const tn_node *node, const char *name)
{
    const tn_attr *attr = tn_find_attr(node, name);
    return attr ? attr->strings[0] : (tn_string){"", 0};
}

static tn_status decode_normaliser(tn_call *call)
{
    static const char *const names[] = {"NONE", "LOWER", "UPPER"};
    int chosen;
    TN_TRY(tn_choice(call->node, "case_change_action", names, TN_COUNT(names), &chosen));
    *TN_PARAMS(call, tn_wording_params) =
        (tn_wording_params){(tn_letter_case)chosen, tn_attr_vector(call, "stopwords"),
                            !tn_int(call->node, "is_case_sensitive")};
    return TN_OK;
}

static tn_status decode_split(tn_call *call)
{
    int64_t most = tn_int(call->node, "maxsplit");
    *TN_PARAMS(call, tn_delimiter_params) =
        (tn_delimiter_params){string_attr(call->node, "delimiter"), most < 0 ? INT64_MAX : most};
    return TN_OK;
}

static tn_status decode_pattern(tn_call *call)
{
    *TN_PARAMS(call, tn_token_params) =
        (tn_token_params){tn_find_attr(call->node, "pattern")->strings, 1};
    return TN_OK;
}

static tn_status decode_tokeniser(tn_call *call)
{
    const tn_node *node = call->node;
    const tn_attr *separators = tn_own_attr(node, "separators"),
                  *patterns = separators ? separators : tn_own_attr(node, "tokenexp");
    if (!patterns || patterns->count == 0)
        return tn_fail(TN_INVALID, "it has neither separators nor a tokenexp");
    bool by_character =
        patterns->count == 1 && tn_streq(patterns->strings[0].data, separators ? "" : ".");
    *TN_PARAMS(call, tn_token_params) =
        (tn_token_params){patterns->strings,         by_character ? 0 : patterns->count,
                          separators != NULL,        tn_int(node, "mincharnum"),
                          tn_int(node, "mark") != 0, string_attr(node, "pad_value")};
    return TN_OK;
}

static tn_status measure_pool(tn_ngram_params *p)
{
    int64_t count = 0;
    for (int i = 0; i < p->starts.count; i++)
        if (p->starts.at[i] < (i ? p->starts.at[i - 1] : 0) || p->starts.at[i] > p->pool->count)
            return tn_fail(TN_INVALID, "its ngram_counts do not ascend within the pool");
    for (int length = 1; length <= p->starts.count; length++)
        count += tn_ngram_count(p, length);
    if (count > p->columns.count)
        return tn_fail(TN_INVALID, "it has %" PRId64 " n-grams, and %d indices", count,
                       p->columns.count);
    for (int i = 0; i < p->columns.count; i++) {
        if (p->columns.at[i] < 0 || p->columns.at[i] >= TN_LARGEST_SIZE)
            return tn_fail(TN_INVALID, "the index of n-gram %d is out of range", i);
        p->width = tn_max(p->width, p->columns.at[i] + 1);
    }
    return TN_OK;
}

static tn_status decode_ngrams(tn_call *call)
{
    static const char *const names[] = {"TF", "IDF", "TFIDF"};
    const tn_node *node = call->node;
    const tn_tensor *words = tn_attr_vector(call, "pool_strings"),
                    *weights = tn_attr_vector(call, "weights");
    int chosen;
    TN_TRY(tn_choice(node, "mode", names, TN_COUNT(names), &chosen));
    tn_ngram_params *p = TN_PARAMS(call, tn_ngram_params);
    *p = (tn_ngram_params){words ? words : tn_attr_vector(call, "pool_int64s"),
                           tn_ints(node, "ngram_counts"),
                           tn_ints(node, "ngram_indexes"),
                           .shortest = tn_int(node, "min_gram_length"),
                           .longest = tn_int(node, "max_gram_length"),
                           .most_skips = tn_int(node, "max_skip_count"),
                           .weighting = (tn_term_weighting)chosen,
                           .weights = weights ? weights->data : NULL};
    if (!p->pool)
        return tn_fail(TN_INVALID, "its pool is empty");
    TN_TRY(measure_pool(p));
    p->longest = tn_min(p->longest, p->starts.count);
    return !weights || weights->count >= p->columns.count
               ? TN_OK
               : tn_fail(TN_INVALID, "it has too few weights");
}

static tn_status decode_hash(tn_call *call)
{
    TN_PARAMS(call, tn_hash_params)->seed = tn_int(call->node, "seed");
    tn_set_result_dtype(call, 0, tn_int(call->node, "positive") == 1 ? TN_UINT32 : TN_INT32);
    return TN_OK;
}

const tn_op_spec tn_onnx_text_ops[] = {
    {"RegexFullMatch", TN_REGEX_MATCH, "X: string", "Y: bool", "pattern: string = ''",
     decode_pattern, 20},
    {"StringConcat", TN_STRING_CONCAT, "X: string; Y: string", "Z: string", .since = 20},
    {"StringNormalizer", TN_STRING_NORMALISE, "X: string", "Y: string",
     "case_change_action: string = 'NONE'; is_case_sensitive: int = 0; locale?: string; "
     "stopwords?: list(string)",
     decode_normaliser, 10},
    {"StringSplit", TN_STRING_SPLIT, "X: string", "Y: string; Z: int64",
     "delimiter?: string; maxsplit: int = -1", decode_split, 20},
    {"TfIdfVectorizer", TN_COUNT_NGRAMS, "X: T", "Y: float",
     "T: {string, int32, int64}; mode: string; min_gram_length: int >= 1; max_gram_length: int >= "
     "1; max_skip_count: int >= 0; ngram_counts: list(int); ngram_indexes: list(int); "
     "pool_int64s?: list(int); pool_strings?: list(string); weights?: list(float)",
     decode_ngrams, 9},
    {"MurmurHash3", TN_MURMUR_HASH, "X: T", "Y: any", "seed: int = 0; positive: int = 1",
     decode_hash, 1, .domain = "com.microsoft"},
    {"Tokenizer", TN_TOKENISE, "X: string", "Y: string",
     "mark: int; mincharnum: int >= 1; pad_value: string; separators?: list(string); tokenexp?: "
     "string",
     decode_tokeniser, 1, .domain = "com.microsoft"},
    {0},
};
