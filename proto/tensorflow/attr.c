/* Attributes. A Value and a List name their fields alike, so one conversion serves both. */
#include "proto/tensorflow/graphdef.h"

typedef struct attr_field {
    tn_attr_kind kind;
    unsigned in_value, in_list; /* Field numbers. */
} attr_field;

static const attr_field attr_fields[] = {
    {TN_ATTR_STRING, 2, 2}, {TN_ATTR_INT, 3, 3},       {TN_ATTR_FLOAT, 4, 4},
    {TN_ATTR_BOOL, 5, 5},   {TN_ATTR_DTYPE, 6, 6},     {TN_ATTR_SHAPE, 7, 7},
    {TN_ATTR_TENSOR, 8, 8}, {TN_ATTR_FUNCTION, 10, 9}, {TN_ATTR_REFERENCE, 9, 0},
};

static const tn_proto_field *field_of(const attr_field *h, bool is_list)
{
    return protobuf_c_message_descriptor_get_field(is_list ? &tn_tf__list__descriptor
                                                           : &tn_tf__value__descriptor,
                                                   is_list ? h->in_list : h->in_value);
}

static tn_status read_callee(tn_arena *arena, const TnTf__Callee *message, tn_callee *callee)
{
    TN_TRY(tn_check_attr_count(message->n_attr));
    tn_attr *attrs = TN_ARRAY(arena, tn_attr, message->n_attr);
    *callee = (tn_callee){tn_or_empty(message->name), attrs, (int)message->n_attr};
    for (size_t i = 0; i < message->n_attr; i++)
        TN_TRY(tn_tf_read_attr(arena, message->attr[i], &attrs[i]));
    return TN_OK;
}

static tn_status read_item(tn_arena *arena, tn_attr_kind kind, const void *from, void *item)
{
    switch (kind) {
    case TN_ATTR_BOOL:
        *(int64_t *)item = *(const protobuf_c_boolean *)from != 0;
        return TN_OK;
    case TN_ATTR_DTYPE:
        *(int64_t *)item = tn_dtype_from_code(TN_TENSORFLOW, *(const TnTf__DataType *)from);
        return TN_OK;
    case TN_ATTR_SHAPE:
        return tn_tf_read_shape(arena, *(TnTf__Shape *const *)from, item);
    case TN_ATTR_TENSOR:
        return tn_tf_read_tensor(arena, *(TnTf__Tensor *const *)from, item);
    case TN_ATTR_FUNCTION:
        return read_callee(arena, *(TnTf__Callee *const *)from, item);
    default:
        *(tn_string *)item = (tn_string){*(char *const *)from, strlen(*(char *const *)from)};
        return TN_OK;
    }
}

static tn_status read_items(tn_arena *arena, tn_items from, tn_attr *attr)
{
    attr->count = (int)from.count;
    if (attr->kind == TN_ATTR_INT || attr->kind == TN_ATTR_FLOAT || attr->kind == TN_ATTR_STRING) {
        attr->items =
            attr->kind == TN_ATTR_STRING ? tn_load_strings(arena, from.at, from.count) : from.at;
        return TN_OK;
    }
    size_t size = tn_attr_item_size(attr->kind);
    char *items = tn_alloc(arena, from.count, size);
    attr->items = items;
    for (size_t i = 0; i < from.count; i++)
        TN_TRY(read_item(arena, attr->kind, (char *)from.at + i * from.size, items + i * size));
    for (int i = 0; attr->kind == TN_ATTR_TENSOR && i < attr->count; i++)
        if (!attr->tensors[i])
            *attr = (tn_attr){attr->name, .origin = attr->origin};
    return TN_OK;
}

tn_status tn_tf_read_attr(tn_arena *arena, const TnTf__Attr *message, tn_attr *attr)
{
    const TnTf__Value *value = message->value;
    bool is_list = value && value->value_case == TN_TF__VALUE__VALUE_LIST;
    *attr = (tn_attr){tn_or_empty(message->key), .is_list = is_list, .origin = message};
    for (int i = 0; value && i < TN_COUNT(attr_fields); i++) {
        if (is_list ? !attr_fields[i].in_list : attr_fields[i].in_value != value->value_case)
            continue;
        tn_items items = tn_field_items(is_list ? &value->list->base : &value->base,
                                        field_of(&attr_fields[i], is_list));
        if (items.count) {
            attr->kind = attr_fields[i].kind;
            TN_TRY_AT(read_items(arena, items, attr), "attribute '%s'", attr->name);
            break;
        }
    }
    return TN_OK;
}

static TnTf__Callee *write_callee(tn_serialiser *serialiser, const tn_callee *callee)
{
    TnTf__Callee *message = TN_MESSAGE(serialiser->arena, tn_tf__callee, NULL);
    message->name = (char *)callee->name;
    for (int i = 0; i < callee->attr_count; i++)
        TN_APPEND(serialiser->arena, message, attr,
                  tn_tf_write_attr(serialiser, &callee->attrs[i]));
    return message;
}

static void write_item(tn_serialiser *serialiser, const tn_attr *attr, int i, void *item)
{
    switch (attr->kind) {
    case TN_ATTR_STRING:
        *(ProtobufCBinaryData *)item = *tn_store_strings(serialiser->arena, &attr->strings[i], 1);
        break;
    case TN_ATTR_INT:
        *(int64_t *)item = attr->ints[i];
        break;
    case TN_ATTR_FLOAT:
        *(float *)item = attr->floats[i];
        break;
    case TN_ATTR_BOOL:
        *(protobuf_c_boolean *)item = attr->ints[i] != 0;
        break;
    case TN_ATTR_DTYPE:
        *(TnTf__DataType *)item = tn_dtype_code(TN_TENSORFLOW, (tn_dtype)attr->ints[i]);
        break;
    case TN_ATTR_SHAPE:
        *(TnTf__Shape **)item = tn_tf_write_shape(serialiser->arena, attr->shapes[i]);
        break;
    case TN_ATTR_TENSOR:
        *(TnTf__Tensor **)item = tn_tf_write_tensor(serialiser, attr->tensors[i]);
        break;
    case TN_ATTR_FUNCTION:
        *(TnTf__Callee **)item = write_callee(serialiser, &attr->callees[i]);
        break;
    default:
        *(const char **)item = attr->strings[i].data;
    }
}

static TnTf__Value *write_value(tn_serialiser *serialiser, const tn_attr *attr)
{
    TnTf__Value *value = TN_MESSAGE(serialiser->arena, tn_tf__value, NULL);
    tn_message *target = &value->base;
    if (attr->is_list) {
        value->value_case = TN_TF__VALUE__VALUE_LIST;
        value->list = TN_MESSAGE(serialiser->arena, tn_tf__list, NULL);
        target = &value->list->base;
    }
    for (const attr_field *h = attr_fields; h < attr_fields + TN_COUNT(attr_fields); h++) {
        const tn_proto_field *field = h->kind == attr->kind ? field_of(h, attr->is_list) : NULL;
        for (int i = 0; field && i < attr->count; i++)
            write_item(serialiser, attr, i, tn_field_add(serialiser->arena, target, field));
    }
    return value;
}

TnTf__Attr *tn_tf_write_attr(tn_serialiser *serialiser, const tn_attr *attr)
{
    const TnTf__Attr *origin = TN_ORIGIN(tn_tf__attr, attr->origin);
    if (origin && origin->key == attr->name)
        return (TnTf__Attr *)origin;
    TnTf__Attr *message = TN_MESSAGE(serialiser->arena, tn_tf__attr, origin);
    message->key = (char *)attr->name;
    if (!origin)
        message->value = write_value(serialiser, attr);
    return message;
}
