/* Parses the names, numbers, types and tensors of ONNX's text syntax. */
#include <ctype.h>
#include <math.h>

#include "proto/onnx/syntax.h"
#include "proto/text.h"

const char *tn_syntax_peek_word(tn_syntax_parser *p)
{
    tn_scanner *s = &p->scanner;
    bool is_number = isdigit((unsigned char)tn_scan_peek(s));
    const char *end = s->next;
    while (!is_number && end < s->end && (isalnum((unsigned char)*end) || *end == '_'))
        end++;
    p->string.size = 0;
    tn_text_bytes(&p->string, s->next, (size_t)(end - s->next));
    return tn_text_string(&p->string);
}

/* A backslash only stands before the character that it protects, and a string may span lines. */
static tn_status scan_string(tn_syntax_parser *p)
{
    tn_scanner *s = &p->scanner;
    if (tn_scan_peek(s) != '"')
        return tn_scan_fail(s, "expected a string in double quotes");
    p->string.size = 0;
    for (const char *c = s->next + 1; c < s->end; c++) {
        if (*c == '"') {
            p->unread = s->next = c + 1;
            return TN_OK;
        }
        c += *c == '\\' && c + 1 < s->end;
        tn_text_bytes(&p->string, c, 1);
    }
    return tn_scan_fail(s, "the string is not closed");
}

tn_status tn_syntax_name(tn_syntax_parser *p, char **name)
{
    tn_scanner *s = &p->scanner;
    if (tn_scan_peek(s) == '"')
        TN_TRY(scan_string(p));
    else if (*tn_syntax_peek_word(p))
        s->next += p->string.size;
    else
        return tn_scan_fail(s, "expected a name");
    *name = tn_strndup(p->arena, p->string.data, p->string.size);
    return strlen(*name) == p->string.size ? TN_OK : tn_scan_fail(s, "a name holds a NUL");
}

tn_status tn_syntax_dotted_name(tn_syntax_parser *p, char **prefix, char **last)
{
    tn_text joined = {p->arena};
    TN_TRY(tn_syntax_name(p, last));
    while (tn_scan_accept(&p->scanner, ".")) {
        tn_text_printf(&joined, "%s%s", joined.size ? "." : "", *last);
        TN_TRY(tn_syntax_name(p, last));
    }
    *prefix = joined.size ? (char *)tn_text_string(&joined) : NULL;
    return TN_OK;
}

static tn_status parse_number(tn_scanner *s, const tn_proto_field *field, void *item)
{
    tn_scanner start = *s;
    TN_TRY(tn_scan_scalar(s, field, item));
    bool is_infinite = field->type == PROTOBUF_C_TYPE_FLOAT    ? isinf(*(float *)item)
                       : field->type == PROTOBUF_C_TYPE_DOUBLE ? isinf(*(double *)item)
                                                               : false;
    return is_infinite && isdigit((unsigned char)s->next[-1])
               ? tn_scan_fail(&start, "the number is out of range")
               : TN_OK;
}

tn_status tn_syntax_scalar(tn_syntax_parser *p, tn_message *message, const tn_proto_field *field)
{
    void *item = tn_field_add(p->arena, message, field);
    if (!tn_field_is_string(field))
        return parse_number(&p->scanner, field, item);
    TN_TRY(scan_string(p));
    const char *fault = tn_set_item_bytes(p->arena, message->descriptor, field, item,
                                          (tn_bytes){(uint8_t *)p->string.data, p->string.size});
    return fault ? tn_scan_fail(&p->scanner, "a string %s", fault) : TN_OK;
}

static tn_status parse_pair(tn_syntax_parser *p, tn_message *message, const tn_proto_field *field)
{
    tn_message *pair = tn_message_like(p->arena, field->descriptor, NULL);
    *(tn_message **)tn_field_add(p->arena, message, field) = pair;
    TN_TRY(tn_syntax_scalar(p, pair, &pair->descriptor->fields[0]));
    TN_TRY(tn_scan_expect(&p->scanner, ":"));
    return tn_syntax_scalar(p, pair, &pair->descriptor->fields[1]);
}

tn_status tn_syntax_pairs(tn_syntax_parser *p, tn_message *message, const tn_proto_field *field)
{
    TN_TRY(tn_scan_expect(&p->scanner, "["));
    TN_SYNTAX_LIST(p, "]", parse_pair(p, message, field));
    return TN_OK;
}

tn_status tn_syntax_nest(tn_syntax_parser *p, int levels)
{
    enum { INNERMOST = 5 }; /* From a ValueInfo or an Attr down to a Dim. */
    p->depth += levels;
    return p->depth + INNERMOST <= TN_MAX_NESTING
               ? TN_OK
               : tn_scan_fail(&p->scanner, "messages are nested deeper than the limit of %d",
                              TN_MAX_NESTING);
}

static tn_status parse_dim(tn_syntax_parser *p, TnOnnx__Shape *shape)
{
    TnOnnx__Dim *dim = TN_MESSAGE(p->arena, tn_onnx__dim, NULL);
    TN_APPEND(p->arena, shape, dim, dim);
    if (tn_scan_accept(&p->scanner, "?"))
        return TN_OK;
    bool is_named = tn_scan_peek(&p->scanner) == '"' || *tn_syntax_peek_word(p);
    dim->value_case = is_named ? TN_ONNX__DIM__VALUE_DIM_PARAM : TN_ONNX__DIM__VALUE_DIM_VALUE;
    return is_named ? tn_syntax_name(p, &dim->dim_param)
                    : tn_scan_integer(&p->scanner, &dim->dim_value);
}

static tn_status parse_element_type(tn_syntax_parser *p, protobuf_c_boolean *has, int32_t *code)
{
    *code = tn_onnx_element_code(tn_syntax_peek_word(p));
    if (*code < 0)
        return tn_scan_fail(&p->scanner, "expected a type, such as float or int64");
    *has = *code > 0;
    p->scanner.next += p->string.size;
    return TN_OK;
}

/* `float` is a scalar, and `float[]` has an unknown rank. */
static tn_status parse_tensor_type(tn_syntax_parser *p, TnOnnx__TensorType **made)
{
    TnOnnx__TensorType *type = *made = TN_MESSAGE(p->arena, tn_onnx__tensor_type, NULL);
    TN_TRY(parse_element_type(p, &type->has_elem_type, &type->elem_type));
    type->shape = TN_MESSAGE(p->arena, tn_onnx__shape, NULL);
    if (!tn_scan_accept(&p->scanner, "["))
        return TN_OK;
    TN_SYNTAX_LIST(p, "]", parse_dim(p, type->shape));
    type->shape = type->shape->n_dim ? type->shape : NULL;
    return TN_OK;
}

/* It may be left out. */
static tn_status parse_inner_type(tn_syntax_parser *p, TnOnnx__Type **type)
{
    TN_TRY(tn_syntax_nest(p, 2));
    TN_TRY(tn_scan_peek(&p->scanner) == ')' ? TN_OK : tn_syntax_type(p, type));
    return tn_syntax_nest(p, -2);
}

static tn_status parse_container(tn_syntax_parser *p, TnOnnx__Container **container)
{
    *container = TN_MESSAGE(p->arena, tn_onnx__container, NULL);
    return parse_inner_type(p, &(*container)->elem_type);
}

static tn_status parse_map_type(tn_syntax_parser *p, TnOnnx__MapType **made)
{
    TnOnnx__MapType *map = *made = TN_MESSAGE(p->arena, tn_onnx__map_type, NULL);
    TN_TRY(parse_element_type(p, &map->has_key_type, &map->key_type));
    TN_TRY(tn_scan_expect(&p->scanner, ","));
    return parse_inner_type(p, &map->value_type);
}

/* Nothing, a name, or a domain and a name. */
static tn_status parse_opaque_type(tn_syntax_parser *p, TnOnnx__OpaqueType **made)
{
    TnOnnx__OpaqueType *type = *made = TN_MESSAGE(p->arena, tn_onnx__opaque_type, NULL);
    for (char *prefix, *last; !type->name && tn_scan_peek(&p->scanner) != ')';) {
        TN_TRY(tn_syntax_dotted_name(p, &prefix, &last));
        *(!type->domain && tn_scan_accept(&p->scanner, ",") ? &type->domain : &type->name) =
            prefix ? tn_format(p->arena, "%s.%s", prefix, last) : last;
    }
    return TN_OK;
}

tn_status tn_syntax_type(tn_syntax_parser *p, TnOnnx__Type **made)
{
    tn_scanner *s = &p->scanner;
    TnOnnx__Type *type = *made = TN_MESSAGE(p->arena, tn_onnx__type, NULL);
    const char *word = tn_syntax_peek_word(p);
    if (!tn_onnx_starts_type(word) || tn_onnx_element_code(word) >= 0)
        return parse_tensor_type(p, &type->tensor_type);
    TN_TRY(tn_scan_word(s, &word));
    TN_TRY(tn_scan_expect(s, "("));
    TN_TRY(tn_streq(word, "seq")        ? parse_container(p, &type->sequence_type)
           : tn_streq(word, "optional") ? parse_container(p, &type->optional_type)
           : tn_streq(word, "map")      ? parse_map_type(p, &type->map_type)
           : tn_streq(word, "opaque")   ? parse_opaque_type(p, &type->opaque_type)
                                        : parse_tensor_type(p, &type->sparse_tensor_type));
    return tn_scan_expect(s, ")");
}

tn_status tn_syntax_tensor(tn_syntax_parser *p, const TnOnnx__Type *type, TnOnnx__Tensor **made)
{
    tn_scanner *s = &p->scanner;
    const TnOnnx__TensorType *of = type ? type->tensor_type : NULL;
    if (!of || !of->shape || !of->elem_type)
        return tn_scan_fail(s, "a tensor needs an element type and sizes, as in float[2,3]");
    TnOnnx__Tensor *tensor = *made = TN_MESSAGE(p->arena, tn_onnx__tensor, NULL);
    TN_SET(tensor, data_type, of->elem_type);
    for (size_t i = 0; i < of->shape->n_dim; i++) {
        if (of->shape->dim[i]->value_case != TN_ONNX__DIM__VALUE_DIM_VALUE)
            return tn_scan_fail(s, "a tensor's sizes must be numbers");
        TN_APPEND(p->arena, tensor, dims, of->shape->dim[i]->dim_value);
    }
    if (tn_scan_peek(s) == '[') {
        TN_SET(tensor, data_location, TN_ONNX__LOCATION__EXTERNAL);
        return tn_syntax_pairs(p, &tensor->base, tn_field_named(&tensor->base, "external_data"));
    }
    if (tn_scan_peek(s) == '.')
        return tn_scan_fail(s, "ONNX's printer left these elements out; use the binary model");
    const tn_proto_field *list =
        tn_field_named(&tensor->base, tn_onnx_element_type(of->elem_type)->list);
    if (!(tn_field_is_string(list) && tn_scan_peek(s) == '}')) /* How it prints no strings. */
        TN_TRY(tn_scan_expect(s, "{"));
    TN_SYNTAX_LIST(p, "}", tn_syntax_scalar(p, &tensor->base, list));
    return TN_OK;
}
