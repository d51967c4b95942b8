/* The words that ONNX's text syntax gives a meaning. */
#include <ctype.h>
#include <strings.h>

#include "proto/onnx/syntax.h"

/* By their codes. Types of 4 and 2 bits are listed a byte at a time, and a float of 16 bits or
 * fewer as its bit pattern. */
static const tn_element_type element_types[] = {
    {"undefined"},
    {"float", "float_data", 32},
    {"uint8", "int32_data", 8},
    {"int8", "int32_data", 8, true},
    {"uint16", "int32_data", 16},
    {"int16", "int32_data", 16, true},
    {"int32", "int32_data", 32},
    {"int64", "int64_data", 64},
    {"string", "string_data"},
    {"bool", "int32_data", 8},
    {"float16", "int32_data", 16},
    {"double", "double_data", 64},
    {"uint32", "uint64_data", 32},
    {"uint64", "uint64_data", 64},
    {"complex64", "float_data", 32},
    {"complex128", "double_data", 64},
    {"bfloat16", "int32_data", 16},
    {"float8e4m3fn", "int32_data", 8},
    {"float8e4m3fnuz", "int32_data", 8},
    {"float8e5m2", "int32_data", 8},
    {"float8e5m2fnuz", "int32_data", 8},
    {"uint4", "int32_data", 8},
    {"int4", "int32_data", 8},
    {"float4e2m1", "int32_data", 8},
    {"float8e8m0", "int32_data", 8},
    {"uint2", "int32_data", 8},
    {"int2", "int32_data", 8},
    {"float6e2m3", "int32_data", 6},
    {"float6e3m2", "int32_data", 6},
};

const tn_attr_type tn_onnx_attr_types[] = {
    [TN_ONNX__ATTR_TYPE__FLOAT] = {"float", "f"},
    [TN_ONNX__ATTR_TYPE__INT] = {"int", "i"},
    [TN_ONNX__ATTR_TYPE__STRING] = {"string", "s"},
    [TN_ONNX__ATTR_TYPE__TENSOR] = {"tensor", "t"},
    [TN_ONNX__ATTR_TYPE__GRAPH] = {"graph", "g"},
    [TN_ONNX__ATTR_TYPE__FLOATS] = {"floats", "floats"},
    [TN_ONNX__ATTR_TYPE__INTS] = {"ints", "ints"},
    [TN_ONNX__ATTR_TYPE__STRINGS] = {"strings", "strings"},
    [TN_ONNX__ATTR_TYPE__TENSORS] = {"tensors", "tensors"},
    [TN_ONNX__ATTR_TYPE__GRAPHS] = {"graphs", "graphs"},
    [TN_ONNX__ATTR_TYPE__SPARSE_TENSOR] = {"sparse_tensor", "sparse_tensor"},
    [TN_ONNX__ATTR_TYPE__SPARSE_TENSORS] = {"sparse_tensors", "sparse_tensors"},
    [TN_ONNX__ATTR_TYPE__TYPE_PROTO] = {"type_proto", "tp"},
    [TN_ONNX__ATTR_TYPE__TYPE_PROTOS] = {"type_protos", "type_protos"},
};

const tn_attr_type *tn_onnx_type_of_attr(const TnOnnx__Attr *attr)
{
    for (unsigned code = 1; code < TN_ATTR_TYPE_COUNT; code++) {
        const tn_proto_field *field = tn_field_named(&attr->base, tn_onnx_attr_types[code].field);
        bool has_value = tn_field_items(&attr->base, field).count > 0;
        bool needs_none = field->type != PROTOBUF_C_TYPE_MESSAGE || /* It is zero, or empty. */
                          field->label == PROTOBUF_C_LABEL_REPEATED || attr->ref_attr_name;
        if (attr->type ? attr->type == code && (has_value || needs_none) : has_value)
            return &tn_onnx_attr_types[code];
    }
    return NULL;
}

const tn_element_type *tn_onnx_element_type(int code)
{
    return code >= 0 && code < TN_COUNT(element_types) ? &element_types[code] : NULL;
}

int tn_onnx_element_code(const char *name)
{
    int code = TN_COUNT(element_types) - 1;
    while (code >= 0 && !tn_streq(element_types[code].name, name))
        code--;
    return code;
}

bool tn_onnx_starts_type(const char *word)
{
    static const char *const containers[] = {"seq", "map", "optional", "sparse_tensor", "opaque"};
    for (int i = 0; i < TN_COUNT(containers); i++)
        if (tn_streq(word, containers[i]))
            return true;
    return tn_onnx_element_code(word) >= 0;
}

bool tn_onnx_starts_real(const char *word)
{
    size_t letters = 0;
    while (isalpha((unsigned char)word[letters]))
        letters++;
    return (letters == strlen("nan") && strncasecmp(word, "nan", letters) == 0) ||
           ((letters == strlen("inf") || letters == strlen("infinity")) &&
            strncasecmp(word, "infinity", letters) == 0);
}

const char *const *tn_onnx_header_of(const tn_message *message)
{
    static const char *const of_model[] = {"ir_version",       "opset_import",   "producer_name",
                                           "producer_version", "domain",         "model_version",
                                           "doc_string",       "metadata_props", NULL};
    static const char *const of_function[] = {"domain", "overload", "opset_import", "doc_string",
                                              NULL};
    return TN_ORIGIN(tn_onnx__model, message) ? of_model : of_function;
}
