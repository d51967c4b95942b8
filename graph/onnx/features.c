/* The ops of ai.onnx.ml that prepare features, and those that make and read maps. */
#include <math.h>

#include "graph/onnx/classical_ml.h"

static tn_status decode_scaler(tn_call *call)
{
    *TN_PARAMS(call, tn_feature_scaling) =
        (tn_feature_scaling){tn_onnx_reals(call, "offset"), tn_onnx_reals(call, "scale")};
    return TN_OK;
}

static tn_status decode_norm(tn_call *call)
{
    static const char *const names[] = {"MAX", "L1", "L2"};
    int chosen;
    TN_TRY(tn_choice(call->node, "norm", names, TN_COUNT(names), &chosen));
    *TN_PARAMS(call, tn_row_norm) = (tn_row_norm)chosen;
    return TN_OK;
}

static tn_status decode_threshold(tn_call *call)
{
    TN_PARAMS(call, tn_unary_params)->alpha = tn_float(call->node, "threshold");
    return TN_OK;
}

static tn_status decode_widths(tn_call *call)
{
    tn_list widths = tn_ints(call->node, "inputdimensions");
    TN_PARAMS(call, tn_join_params)->widths = widths;
    return widths.count == call->in_count
               ? TN_OK
               : tn_fail(TN_INVALID, "its inputdimensions are not one for each input");
}

static tn_status decode_metric(tn_call *call)
{
    static const char *const names[] = {"euclidean", "sqeuclidean"};
    int squared;
    TN_TRY(tn_choice(call->node, "metric", names, TN_COUNT(names), &squared));
    TN_PARAMS(call, tn_distance_params)->squared = squared;
    return TN_OK;
}

static tn_status decode_imputer(tn_call *call)
{
    tn_table_params *p = TN_PARAMS(call, tn_table_params);
    p->values = TN_ONNX_VECTOR(call, "imputed_value_floats", "imputed_value_int64s");
    if (!p->values)
        return tn_fail(TN_INVALID, "it has no values to impute");
    p->keys = tn_attr_vector(call, p->values->dtype == TN_FLOAT32 ? "replaced_value_float"
                                                                  : "replaced_value_int64");
    return TN_OK;
}

static tn_status set_keys(tn_call *call, const tn_tensor *keys)
{
    TN_PARAMS(call, tn_table_params)->keys = keys;
    return keys ? TN_OK : tn_fail(TN_INVALID, "it lists no categories");
}

static tn_status decode_one_hot(tn_call *call)
{
    TN_TRY(set_keys(call, TN_ONNX_VECTOR(call, "cats_int64s", "cats_strings")));
    ((tn_table_params *)call->params)->refuses_unknown = !tn_int(call->node, "zeros");
    return TN_OK;
}

static tn_status decode_zip(tn_call *call)
{
    return set_keys(call, tn_onnx_labels(call));
}

static const tn_tensor *default_of(tn_call *call, tn_dtype dtype)
{
    if (dtype == TN_STRING)
        return TN_ONNX_VECTOR(call, "default_tensor", "default_string");
    const tn_tensor *given = TN_ONNX_VECTOR(
        call, "default_tensor", tn_dtype_in(dtype, TN_FLOATS) ? "default_float" : "default_int64");
    return given && given->count == 1 && tn_dtype_in(given->dtype, TN_REALS)
               ? tn_tensor_from(call->arena, dtype, given->shape, given->dtype,
                                tn_tensor_converted(call->arena, given, given->dtype))
               : NULL;
}

static tn_status set_table(tn_call *call, const tn_tensor *keys, const tn_tensor *values)
{
    if (!keys || !values || keys->count != values->count)
        return tn_fail(TN_INVALID, "it does not have a value for each key");
    const tn_tensor *otherwise = default_of(call, values->dtype);
    if (!otherwise || otherwise->count != 1 || otherwise->dtype != values->dtype)
        return tn_fail(TN_INVALID, "its default is not one %s", tn_dtype_label(values->dtype));
    *TN_PARAMS(call, tn_table_params) = (tn_table_params){keys, values, otherwise};
    tn_set_result_dtype(call, 0, values->dtype);
    return TN_OK;
}

/* From the one to the other, as the operand's dtype has it. */
static tn_status set_two_way_table(tn_call *call, const tn_tensor *strings,
                                   const tn_tensor *numbers)
{
    if (!tn_operand_dtype(call, 0))
        return tn_fail(TN_UNSUPPORTED, "the dtype of its input is not known");
    return tn_operand_dtype(call, 0) == TN_STRING ? set_table(call, strings, numbers)
                                                  : set_table(call, numbers, strings);
}

static tn_status decode_mapper(tn_call *call)
{
    return set_two_way_table(call, tn_attr_vector(call, "cats_strings"),
                             tn_attr_vector(call, "cats_int64s"));
}

static tn_status decode_old_encoder(tn_call *call)
{
    const tn_tensor *classes = tn_attr_vector(call, "classes_strings");
    tn_tensor *positions =
        tn_tensor_new(call->arena, TN_INT64, TN_SHAPE_OF(classes ? classes->count : 0));
    for (int64_t i = 0; i < positions->count; i++)
        ((int64_t *)positions->data)[i] = i;
    return set_two_way_table(call, classes, positions);
}

static const tn_tensor *reversed(tn_call *call, const tn_tensor *vector)
{
    if (!vector)
        return NULL;
    tn_tensor *copy = tn_tensor_new(call->arena, vector->dtype, TN_SHAPE_OF(vector->count));
    for (int64_t i = 0; i < copy->count; i++)
        tn_tensor_read(vector, copy->count - 1 - i, 1,
                       (char *)copy->data + i * tn_dtype_size(copy->dtype));
    return copy;
}

/* ONNX Runtime takes the first of equal keys here, and the last in the other ops. */
static tn_status decode_encoder(tn_call *call)
{
    const tn_tensor *keys = TN_ONNX_VECTOR(call, "keys_strings", "keys_int64s", "keys_floats",
                                           "keys_tensor"),
                    *values = TN_ONNX_VECTOR(call, "values_strings", "values_int64s",
                                             "values_floats", "values_tensor");
    return set_table(call, reversed(call, keys), reversed(call, values));
}

/* Before opset 4, no key is found for a NaN. */
static tn_status decode_encoder_without_nan(tn_call *call)
{
    TN_TRY(decode_encoder(call));
    const tn_table_params *p = call->params;
    for (int64_t i = 0; p->keys->dtype == TN_FLOAT32 && i < p->keys->count; i++)
        if (isnan(tn_tensor_real(p->keys, i)))
            tn_tensor_read(p->otherwise, 0, 1,
                           (char *)p->values->data + i * tn_dtype_size(p->values->dtype));
    return TN_OK;
}

static tn_status decode_vocabulary(tn_call *call)
{
    const tn_tensor *keys = TN_ONNX_VECTOR(call, "string_vocabulary", "int64_vocabulary");
    *TN_PARAMS(call, tn_dense_params) = (tn_dense_params){keys, keys ? keys->count : 0};
    return keys ? TN_OK : tn_fail(TN_INVALID, "it has no vocabulary");
}

static tn_status decode_cast_map(tn_call *call)
{
    static const char *const casts[] = {"TO_FLOAT", "TO_STRING", "TO_INT64"}, *const forms[] = {
                                                                                  "DENSE",
                                                                                  "SPARSE"};
    int cast, is_sparse;
    TN_TRY(tn_choice(call->node, "cast_to", casts, TN_COUNT(casts), &cast));
    TN_TRY(tn_choice(call->node, "map_form", forms, TN_COUNT(forms), &is_sparse));
    tn_set_result_dtype(call, 0, (const tn_dtype[]){TN_FLOAT32, TN_STRING, TN_INT64}[cast]);
    TN_PARAMS(call, tn_dense_params)->width =
        is_sparse ? tn_clamp(tn_int(call->node, "max_map"), 0, TN_LARGEST_SIZE) : TN_UNKNOWN;
    return TN_OK;
}

#define CATEGORIES "cats_int64s?: list(int); cats_strings?: list(string); "
#define DEFAULTS "default_int64: int = -1; default_string: string = '_Unused'"
#define COLUMN(name)                                                   \
    name "_strings?: list(string); " name "_int64s?: list(int); " name \
         "_floats?: list(float); " name "_tensor?: tensor; "
#define TABLE      \
    COLUMN("keys") \
    COLUMN("values") DEFAULTS "; default_float: float = -0.0; default_tensor?: tensor"

const tn_op_spec tn_onnx_feature_ops[] = {
    {"ArrayFeatureExtractor", TN_PICK_FEATURES, "X: T; Y: int64", "Z: T", .since = 1, ML},
    {"Binarizer", TN_BINARISE, "X: T", "Y: T", NUMBERS "threshold: float = 0", decode_threshold, 1,
     ML},
    {"FeatureVectorizer", TN_JOIN_FEATURES, "X: any...", "Y: float", "inputdimensions: list(int)",
     decode_widths, 1, ML},
    {"Imputer", TN_IMPUTE, "X: T", "Y: T",
     NUMBERS "imputed_value_floats?: list(float); imputed_value_int64s?: list(int); "
             "replaced_value_float: float = 0; replaced_value_int64: int = 0",
     decode_imputer, 1, ML},
    {"Normalizer", TN_NORMALISE_ROWS, "X: T", "Y: float", NUMBERS "norm: string = 'MAX'",
     decode_norm, 1, ML},
    {"Scaler", TN_SCALE_FEATURES, "X: T", "Y: float",
     NUMBERS "offset: list(float) >= 1; scale: list(float) >= 1", decode_scaler, 1, ML},
    {"CDist", TN_DISTANCES, "A: T; B: T", "C: T",
     "T: {float, double}; metric: string = 'sqeuclidean'", decode_metric, 1,
     .domain = "com.microsoft"},

    {"CategoryMapper", TN_LOOKUP, "X: T", "Y: any", CATEGORIES DEFAULTS, decode_mapper, 1, ML},
    {"LabelEncoder", TN_LOOKUP, "X: T", "Y: any", "classes_strings?: list(string); " DEFAULTS,
     decode_old_encoder, 1, ML},
    {"LabelEncoder", TN_LOOKUP, "X: T", "Y: any", TABLE, decode_encoder_without_nan, 2, ML},
    {"LabelEncoder", TN_LOOKUP, "X: T", "Y: any", TABLE, decode_encoder, 4, ML},
    {"OneHotEncoder", TN_ENCODE_CATEGORIES, "X: T", "Y: float", CATEGORIES "zeros: int = 1",
     decode_one_hot, 1, ML},

    {"CastMap", TN_MAP_TO_DENSE, "X: variant", "Y: any",
     "cast_to: string = 'TO_FLOAT'; map_form: string = 'DENSE'; max_map: int = 1", decode_cast_map,
     1, ML},
    {"DictVectorizer", TN_MAP_TO_DENSE, "X: variant", "Y: any",
     "int64_vocabulary?: list(int); string_vocabulary?: list(string)", decode_vocabulary, 1, ML},
    {"ZipMap", TN_ZIP_MAP, "X: float", "Z: variant",
     "classlabels_int64s?: list(int); classlabels_strings?: list(string)", decode_zip, 1,
     TN_NEVER_FOLD, ML},
    {0},
};
