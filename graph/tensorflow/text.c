/* Strings, and the records of tf.train.Example. */
#include "graph/params/text.h"
#include "graph/tensorflow/ops.h"

static tn_string string_attr(const tn_node *node, const char *name)
{
    return tn_find_attr(node, name)->strings[0];
}

static tn_status decode_hash(tn_call *call)
{
    tn_list key = tn_ints(call->node, "key");
    tn_bucket_params *p = TN_PARAMS(call, tn_bucket_params);
    p->count = (uint64_t)tn_int(call->node, "num_buckets");
    p->function = key.count >= 0                               ? TN_SIPHASH
                  : tn_has_ending(call->node->op_name, "Fast") ? TN_FARMHASH
                                                               : TN_MURMURHASH_64;
    if (key.count >= 0 && key.count != TN_COUNT(p->key))
        return tn_fail(TN_INVALID, "the key must be two numbers");
    for (int i = 0; i < key.count; i++)
        p->key[i] = (uint64_t)tn_find_attr(call->node, "key")->ints[i];
    return TN_OK;
}

static tn_status decode_format(tn_call *call)
{
    enum { LONGEST = 1 << 16 };
    const tn_node *node = call->node;
    const char *fill = tn_word(node, "fill");
    int64_t width = tn_int(node, "width"), precision = tn_int(node, "precision");
    if (strlen(fill) > 1 || !strchr(" +-0#", *fill))
        return tn_fail(TN_INVALID, "the fill must be one of ' +-0#'");
    if (width > LONGEST || precision > LONGEST)
        return tn_fail(TN_UNSUPPORTED, "tenon writes no number of more than %d bytes", LONGEST);
    *TN_PARAMS(call, tn_format_params) =
        (tn_format_params){fill, (int)tn_max(width, 0), (int)tn_max(precision, -1),
                           (char)(tn_int(node, "shortest")     ? 'g'
                                  : tn_int(node, "scientific") ? 'e'
                                                               : 'f')};
    return TN_OK;
}

static tn_status decode_case(tn_call *call)
{
    int is_unicode;
    TN_TRY(tn_choice(call->node, "encoding", (const char *const[]){"", "utf-8"}, 2, &is_unicode));
    *TN_PARAMS(call, tn_character_params) = (tn_character_params){
        is_unicode, tn_streq(call->node->op_name, "StringLower") ? TN_LOWER_CASE : TN_UPPER_CASE};
    return TN_OK;
}

static tn_status decode_unit(tn_call *call)
{
    TN_PARAMS(call, tn_character_params)->is_unicode =
        !tn_streq(tn_word(call->node, "unit"), "BYTE");
    return TN_OK;
}

static tn_status decode_join(tn_call *call)
{
    *TN_PARAMS(call, tn_glue_params) = (tn_glue_params){
        string_attr(call->node, "separator"),
        call->node->kind == TN_REDUCE_JOIN ? tn_operand_list(call, 1) : tn_no_list(),
        tn_int(call->node, "keep_dims")};
    return TN_OK;
}

static tn_status decode_match(tn_call *call)
{
    *TN_PARAMS(call, tn_token_params) =
        (tn_token_params){tn_find_attr(call->node, "pattern")->strings, 1};
    return TN_OK;
}

static tn_status decode_replace(tn_call *call)
{
    tn_replace_params *p = TN_PARAMS(call, tn_replace_params);
    p->is_global = tn_int(call->node, "replace_global");
    if (call->in_count == 1) {
        p->pattern = string_attr(call->node, "pattern");
        p->rewrite = string_attr(call->node, "rewrite");
    }
    return TN_OK;
}

static tn_status decode_split(tn_call *call)
{
    bool is_set = tn_streq(call->node->op_name, "StringSplit");
    int64_t most = tn_int(call->node, "maxsplit");
    *TN_PARAMS(call, tn_separator_params) = (tn_separator_params){
        is_set, tn_int(call->node, "skip_empty"), most >= 0 ? most : INT64_MAX};
    return TN_OK;
}

static tn_status decode_ngrams(tn_call *call)
{
    enum { WIDEST = 1 << 10 };
    const tn_node *node = call->node;
    tn_phrase_params *p = TN_PARAMS(call, tn_phrase_params);
    *p =
        (tn_phrase_params){tn_ints(node, "ngram_widths"), string_attr(node, "separator"),
                           string_attr(node, "left_pad"), string_attr(node, "right_pad"),
                           tn_int(node, "pad_width"),     tn_int(node, "preserve_short_sequences")};
    for (int i = 0; i < p->widths.count; i++)
        if (p->widths.at[i] < 1)
            return tn_fail(TN_INVALID, "an n-gram's width must be positive");
        else if (p->widths.at[i] > WIDEST || p->padding > WIDEST)
            return tn_fail(TN_UNSUPPORTED, "tenon makes no n-gram of more than %d words", WIDEST);
    return TN_OK;
}

/* Records */

static int count_of(const tn_node *node, const char *list)
{
    return tn_find_attr_def(node->op, list) ? tn_find_attr(node, list)->count : 0;
}

/* The keys are an attribute, one operand, or an operand each. `data` stays NULL if not known. */
static tn_status find_key(tn_call *call, const char *name, int index, int count, tn_string *key)
{
    const tn_op *op = call->node->op;
    if (tn_find_attr_def(op, name)) {
        const tn_attr *keys = tn_find_attr(call->node, name);
        *key = index < keys->count ? keys->strings[index] : *key;
        return keys->count == count ? TN_OK : tn_fail(TN_INVALID, "%s must be %d", name, count);
    }
    int operand = 0, arg = tn_find_arg(&op->inputs, name);
    for (int i = 0; i < arg; i++)
        operand += tn_arg_width(call->node, &op->inputs.at[i]);
    bool is_each = op->inputs.at[arg].count_var != NULL;
    if (is_each && tn_arg_width(call->node, &op->inputs.at[arg]) != count)
        return tn_fail(TN_INVALID, "%s must be %d", name, count);
    const tn_tensor *keys = tn_operand_tensor(call, operand + (is_each ? index : 0));
    if (!keys)
        return TN_OK;
    if (keys->dtype != TN_STRING || keys->count != (is_each ? 1 : count))
        return tn_fail(TN_INVALID, "%s must be %d", name, count);
    tn_tensor_read(keys, is_each ? 0 : index, 1, key);
    key->data = tn_strndup(call->arena, key->data, key->size);
    return TN_OK;
}

/* The results are the indices, values and shapes of the sparse features, the dense ones, and the
 * values and splits of the ragged ones. */
static tn_status decode_records(tn_call *call)
{
    static const char *const keys[] = {"sparse_keys", "dense_keys", "ragged_keys"};
    const tn_node *node = call->node;
    const int counts[] = {count_of(node, "sparse_types"), count_of(node, "Tdense"),
                          count_of(node, "ragged_value_types")};
    int total = counts[0] + counts[1] + counts[2], result = counts[0];
    if (count_of(node, "dense_shapes") != counts[1] ||
        count_of(node, "ragged_split_types") != counts[2] ||
        node->outputs.count != 3 * counts[0] + counts[1] + 2 * counts[2])
        return tn_fail(TN_INVALID, "its attributes disagree on the number of features");
    tn_feature *f = TN_ARRAY(call->arena, tn_feature, total);
    *TN_PARAMS(call, tn_record_params) = (tn_record_params){f, total};
    for (tn_feature_form form = 0; form < TN_COUNT(counts); form++) {
        for (int i = 0; i < counts[form]; i++, f++, result++) {
            *f = (tn_feature){form, .dtype = call->out[result].dtype, .values = result,
                              .stride = counts[form]};
            TN_TRY(find_key(call, keys[form], i, counts[form], &f->key));
            if (form != TN_DENSE_FEATURE)
                continue;
            f->shape = tn_find_attr(node, "dense_shapes")->shapes[i];
            f->fallback = call->in_count - counts[form] + i;
            if (f->shape.rank < 0 ||
                !tn_dim_is_number(tn_shape_span(f->shape, tn_feature_is_padded(f), f->shape.rank)))
                return tn_fail(TN_INVALID, "only the first dim of a feature may be unknown");
            tn_shape fallback = call->in[f->fallback]->shape;
            f->is_required = fallback.rank < 0 || tn_shape_span(fallback, 0, fallback.rank) == 0;
        }
        result += form == TN_SPARSE_FEATURE ? counts[form] : 0;
    }
    return TN_OK;
}

#define MAP "input: string", "output: string"
#define HASH(name) name ": string", "output: int64"
#define UNIT "unit: {'BYTE', 'UTF8_CHAR'} = 'BYTE'"
#define PIECES "indices: int64; values: string; shape: int64"
#define FEATURES(n)                                                                              \
    "sparse_indices: " n " * int64; sparse_values: sparse_types; sparse_shapes: " n " * int64; " \
    "dense_values: Tdense"
#define FEATURE_TYPES "sparse_types: list(type); Tdense: list(type); dense_shapes: list(shape)"

const tn_op_spec tn_tf_text_ops[] = {
    {"StringToHashBucket", TN_HASH_BUCKET, HASH("string_tensor"), "num_buckets: int >= 1",
     decode_hash},
    {"StringToHashBucketFast", TN_HASH_BUCKET, HASH("input"), "num_buckets: int >= 1", decode_hash},
    {"StringToHashBucketStrong", TN_HASH_BUCKET, HASH("input"),
     "num_buckets: int >= 1; key: list(int)", decode_hash},

    {"AsString", TN_FORMAT_NUMBER, "input: T", "output: string",
     "precision: int = -1; scientific: bool = false; shortest: bool = false; width: int = -1; "
     "fill: string = ''",
     decode_format},
    {"StringToNumber", TN_PARSE_NUMBER, "string_tensor: string", "output: out_type",
     "out_type: {float, double, int32, int64, uint32, uint64} = DT_FLOAT"},

    {"StringLower", TN_STRING_CASE, MAP, "encoding: string = ''", decode_case},
    {"StringUpper", TN_STRING_CASE, MAP, "encoding: string = ''", decode_case},
    {"StringStrip", TN_STRING_STRIP, MAP},
    {"StringLength", TN_STRING_LENGTH, "input: string", "output: int32", UNIT, decode_unit},
    {"Substr", TN_SUBSTRING, "input: string; pos: T; len: T", "output: string",
     "T: {int32, int64}; " UNIT, decode_unit},
    {"StringJoin", TN_STRING_JOIN, "inputs: N * string", "output: string",
     "N: int >= 1; separator: string = ''", decode_join},
    {"ReduceJoin", TN_REDUCE_JOIN, "inputs: string; reduction_indices: int32", "output: string",
     "keep_dims: bool = false; separator: string = ''", decode_join},

    {"StaticRegexFullMatch", TN_REGEX_MATCH, "input: string", "output: bool", "pattern: string",
     decode_match},
    {"StaticRegexReplace", TN_REGEX_REPLACE, MAP,
     "pattern: string; rewrite: string; replace_global: bool = true", decode_replace},
    {"RegexReplace", TN_REGEX_REPLACE, "input: string; pattern: string; rewrite: string",
     "output: string", "replace_global: bool = true", decode_replace},

    {"StringSplit", TN_SPARSE_SPLIT, "input: string; delimiter: string", PIECES,
     "skip_empty: bool = true", decode_split},
    {"StringSplitV2", TN_SPARSE_SPLIT, "input: string; sep: string", PIECES, "maxsplit: int = -1",
     decode_split},
    {"StringNGrams", TN_JOIN_NGRAMS, "data: string; data_splits: Tsplits",
     "ngrams: string; ngrams_splits: Tsplits",
     "separator: string; ngram_widths: list(int); left_pad: string; right_pad: string; "
     "pad_width: int; preserve_short_sequences: bool; Tsplits: {int32, int64} = DT_INT64",
     decode_ngrams},

    {"ParseExample", TN_PARSE_RECORDS,
     "serialized: string; names: string; sparse_keys: Nsparse * string; "
     "dense_keys: Ndense * string; dense_defaults: Tdense",
     FEATURES("Nsparse"), "Nsparse: int >= 0; Ndense: int >= 0; " FEATURE_TYPES, decode_records},
    {"ParseExampleV2", TN_PARSE_RECORDS,
     "serialized: string; names: string; sparse_keys: string; dense_keys: string; "
     "ragged_keys: string; dense_defaults: Tdense",
     FEATURES("num_sparse") "; ragged_values: ragged_value_types; "
                            "ragged_row_splits: ragged_split_types",
     "num_sparse: int >= 0; ragged_value_types: list(type); "
     "ragged_split_types: list(type); " FEATURE_TYPES,
     decode_records},
    {"ParseSingleExample", TN_PARSE_RECORDS, "serialized: string; dense_defaults: Tdense",
     FEATURES("num_sparse"),
     "num_sparse: int >= 0; sparse_keys: list(string); dense_keys: list(string); " FEATURE_TYPES,
     decode_records},
    {0},
};
