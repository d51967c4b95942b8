#include "proto/onnx/onnx.h"

typedef struct attr_field {
    tn_attr_kind kind;
    bool is_list;
    const char *field;
} attr_field;

static const attr_field attr_fields[] = {
    [TN_ONNX__ATTR_TYPE__FLOAT] = {TN_ATTR_FLOAT, false, "f"},
    [TN_ONNX__ATTR_TYPE__INT] = {TN_ATTR_INT, false, "i"},
    [TN_ONNX__ATTR_TYPE__STRING] = {TN_ATTR_STRING, false, "s"},
    [TN_ONNX__ATTR_TYPE__TENSOR] = {TN_ATTR_TENSOR, false, "t"},
    [TN_ONNX__ATTR_TYPE__GRAPH] = {TN_ATTR_GRAPH, false, "g"},
    [TN_ONNX__ATTR_TYPE__FLOATS] = {TN_ATTR_FLOAT, true, "floats"},
    [TN_ONNX__ATTR_TYPE__INTS] = {TN_ATTR_INT, true, "ints"},
    [TN_ONNX__ATTR_TYPE__STRINGS] = {TN_ATTR_STRING, true, "strings"},
    [TN_ONNX__ATTR_TYPE__TENSORS] = {TN_ATTR_TENSOR, true, "tensors"},
    [TN_ONNX__ATTR_TYPE__GRAPHS] = {TN_ATTR_GRAPH, true, "graphs"},
};

static tn_items items_in(const TnOnnx__Attr *message, const attr_field *h)
{
    return tn_field_items(&message->base, tn_field_named(&message->base, h->field));
}

/* The earliest files state no type. NULL if tenon has no such kind. */
static const attr_field *attr_field_of(const TnOnnx__Attr *message)
{
    if (message->type != TN_ONNX__ATTR_TYPE__UNDEFINED)
        return (unsigned)message->type < TN_COUNT(attr_fields) ? &attr_fields[message->type] : NULL;
    for (int type = 1; type < TN_COUNT(attr_fields); type++)
        if (items_in(message, &attr_fields[type]).count)
            return &attr_fields[type];
    return NULL;
}

static tn_status read_tensors(tn_arena *arena, TnOnnx__Tensor *const *messages, tn_attr *attr)
{
    const tn_tensor **tensors = TN_ARRAY(arena, const tn_tensor *, attr->count);
    attr->tensors = tensors;
    for (int i = 0; i < attr->count; i++) {
        TN_TRY(tn_onnx_read_tensor(arena, messages[i], &tensors[i]));
        if (!tensors[i])
            *attr = (tn_attr){attr->name, .origin = attr->origin};
    }
    return TN_OK;
}

static tn_status read_sparse(tn_arena *arena, const TnOnnx__Attr *message, tn_attr *attr)
{
    const tn_tensor *tensor;
    TN_TRY(tn_onnx_read_sparse(arena, message->sparse_tensor, &tensor));
    if (tensor)
        *attr = tn_attr_of(arena, attr->name, TN_ATTR_TENSOR, &tensor);
    attr->origin = message;
    return TN_OK;
}

tn_status tn_onnx_read_attr(tn_arena *arena, const TnOnnx__Attr *message, tn_attr *attr)
{
    *attr = (tn_attr){tn_or_empty(message->name), .origin = message};
    const char *reference = tn_or_empty(message->ref_attr_name);
    if (*reference) {
        *attr = tn_attr_of(arena, attr->name, TN_ATTR_REFERENCE,
                           &(tn_string){reference, strlen(reference)});
        attr->origin = message;
        return TN_OK;
    }
    if (message->type == TN_ONNX__ATTR_TYPE__SPARSE_TENSOR)
        return read_sparse(arena, message, attr);
    const attr_field *h = attr_field_of(message);
    if (!h)
        return TN_OK;

    /* A number or string that is absent is zero or empty, and lies there as such. */
    tn_items items = items_in(message, h);
    size_t count = h->is_list ? items.count : 1;
    if (items.count < count && (h->kind == TN_ATTR_TENSOR || h->kind == TN_ATTR_GRAPH))
        return tn_fail(TN_INVALID, "it has no value");
    *attr = (tn_attr){attr->name, h->kind, h->is_list, (int)count, {items.at}, message};
    if (h->kind == TN_ATTR_STRING)
        attr->strings = tn_load_strings(arena, items.at, count);
    return h->kind == TN_ATTR_TENSOR ? read_tensors(arena, items.at, attr) : TN_OK;
}

static const void *written_items(tn_serialiser *serialiser, const tn_attr *attr)
{
    if (attr->kind == TN_ATTR_STRING)
        return tn_store_strings(serialiser->arena, attr->strings, (size_t)attr->count);
    if (attr->kind == TN_ATTR_DTYPE) {
        int64_t *codes = TN_ARRAY(serialiser->arena, int64_t, attr->count);
        for (int i = 0; i < attr->count; i++)
            codes[i] = tn_dtype_code(TN_ONNX, (tn_dtype)attr->ints[i]);
        return codes;
    }
    if (attr->kind == TN_ATTR_TENSOR) {
        TnOnnx__Tensor **tensors = TN_ARRAY(serialiser->arena, TnOnnx__Tensor *, attr->count);
        for (int i = 0; i < attr->count; i++)
            tensors[i] = tn_onnx_write_tensor(serialiser, attr->tensors[i]);
        return tensors;
    }
    return attr->items;
}

TnOnnx__Attr *tn_onnx_write_attr(tn_serialiser *serialiser, const tn_attr *attr)
{
    const TnOnnx__Attr *origin = TN_ORIGIN(tn_onnx__attr, attr->origin);
    bool unchanged = origin && attr->kind != TN_ATTR_GRAPH;
    if (unchanged && origin->name == attr->name)
        return (TnOnnx__Attr *)origin;
    TnOnnx__Attr *message = TN_MESSAGE(serialiser->arena, tn_onnx__attr, origin);
    message->name = (char *)attr->name;
    if (unchanged)
        return message;
    if (tn_attr_is(attr, TN_ATTR_TENSOR, false) && attr->tensors[0]->sparse) {
        TN_SET(message, type, TN_ONNX__ATTR_TYPE__SPARSE_TENSOR);
        message->sparse_tensor = tn_onnx_write_sparse(serialiser, attr->tensors[0]);
        return message;
    }

    bool is_int =
        attr->kind == TN_ATTR_BOOL || attr->kind == TN_ATTR_DTYPE || attr->kind == TN_ATTR_OPAQUE;
    for (int type = 1; type < TN_COUNT(attr_fields); type++) {
        const attr_field *h = &attr_fields[type];
        if (h->kind != (is_int ? TN_ATTR_INT : attr->kind) || h->is_list != attr->is_list ||
            (!h->is_list && attr->count == 0))
            continue;
        TN_SET(message, type, type);
        tn_field_set(&message->base, tn_field_named(&message->base, h->field),
                     written_items(serialiser, attr), (size_t)attr->count);
        return message;
    }
    return NULL;
}
