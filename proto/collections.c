#include "proto/collections.h"

#include "proto/onnx/onnx.h"
#include "proto/wire.h"

typedef TN_VEC(const tn_tensor *) item_list;

static tn_status collect(tn_arena *arena, tn_structure structure, const tn_tensor *const *items,
                         int count, const tn_tensor **collection)
{
    *collection = tn_collection_new(arena, structure, items, count);
    return tn_check_collection(*collection);
}

/* One more axis, in front. The items have one type. */
static const tn_tensor *stacked(tn_arena *arena, item_list items, tn_shape shape)
{
    tn_tensor *whole = tn_tensor_new(arena, items.at[0]->dtype, shape);
    for (int i = 0; i < items.count; i++)
        tn_tensor_read(items.at[i], 0, items.at[i]->count,
                       (char *)whole->data + i * tn_tensor_bytes(items.at[i]));
    return whole;
}

/* ONNX's messages */

static tn_status read_tensors(tn_arena *arena, const TnOnnx__Sequence *message, item_list *items)
{
    for (size_t i = 0; message && i < message->n_tensor_values; i++) {
        TN_PUSH(arena, *items, NULL);
        if (message->tensor_values[i]->data_location == TN_ONNX__LOCATION__EXTERNAL)
            return tn_fail(TN_UNSUPPORTED, "the elements of item %zu lie in another file", i);
        TN_TRY(tn_onnx_read_tensor(arena, message->tensor_values[i], &TN_LAST(*items)));
        if (!TN_LAST(*items))
            return tn_fail(TN_UNSUPPORTED, "tenon cannot compute with the dtype of item %zu", i);
    }
    return TN_OK;
}

static tn_status read_map(tn_arena *arena, const TnOnnx__Map *message, const tn_tensor **map)
{
    item_list values = {0};
    TN_TRY(read_tensors(arena, message->values, &values));
    for (int i = 0; i < values.count; i++)
        if (values.at[i]->count != 1 || values.at[i]->dtype != values.at[0]->dtype)
            return tn_fail(TN_UNSUPPORTED, "the values of a map must be scalars of one dtype");
    if (values.count == 0)
        return tn_fail(TN_UNSUPPORTED, "the map is empty, so its values have no dtype");
    size_t strings = message->n_string_keys;
    tn_tensor *keys = tn_tensor_header(arena, strings ? TN_STRING : TN_INT64,
                                       TN_SHAPE_OF((tn_dim)(strings ? strings : message->n_keys)));
    keys->data = strings ? (void *)tn_load_strings(arena, message->string_keys, strings)
                         : (void *)message->keys;
    const tn_tensor *items[] = {keys, stacked(arena, values, TN_SHAPE_OF(values.count))};
    return collect(arena, TN_MAP, items, TN_COUNT(items), map);
}

static tn_status read_items(tn_arena *arena, const TnOnnx__Sequence *message,
                            tn_structure structure, const tn_tensor **collection)
{
    if (message->base.n_unknown_fields || (structure == TN_SEQUENCE && message->n_sequence_values))
        return tn_fail(TN_UNSUPPORTED, "it is no collection of tensors or maps");
    item_list items = {0};
    TN_TRY(read_tensors(arena, message, &items));
    for (size_t i = 0; i < message->n_map_values; i++) {
        TN_PUSH(arena, items, NULL);
        TN_TRY(read_map(arena, message->map_values[i], &TN_LAST(items)));
    }
    for (size_t i = 0; i < message->n_sequence_values; i++) {
        TN_PUSH(arena, items, NULL);
        TN_TRY(read_items(arena, message->sequence_values[i], TN_SEQUENCE, &TN_LAST(items)));
    }
    return collect(arena, structure, items.at, items.count, collection);
}

tn_status tn_decode_collection(tn_arena *arena, tn_bytes contents, tn_structure structure,
                               const tn_tensor **collection)
{
    tn_message *message;
    TN_TRY(tn_unpack(
        arena, structure == TN_MAP ? &tn_onnx__map__descriptor : &tn_onnx__sequence__descriptor,
        contents, &message));
    return structure == TN_MAP
               ? read_map(arena, (const TnOnnx__Map *)message, collection)
               : read_items(arena, (const TnOnnx__Sequence *)message, structure, collection);
}

/* Named arrays */

/* The values of each map, if all the items are maps with the same keys; else none. */
static item_list table_rows(tn_arena *arena, const tn_tensor *sequence)
{
    item_list rows = {0};
    for (int64_t i = 0; i < tn_collection_count(sequence); i++) {
        const tn_tensor *map = tn_collection_item(sequence, i),
                        *first = tn_collection_item(sequence, 0);
        if (tn_tensor_structure(map) != TN_MAP ||
            !tn_tensor_identical(tn_collection_item(map, 0), tn_collection_item(first, 0)) ||
            tn_collection_item(map, 1)->dtype != tn_collection_item(first, 1)->dtype)
            return (item_list){0};
        TN_PUSH(arena, rows, tn_collection_item(map, 1));
    }
    return rows;
}

static void add_part(tn_arena *arena, const char *name, const char *suffix, const tn_tensor *part,
                     tn_named_arrays *arrays)
{
    tn_spread_data(arena, (tn_named_tensor){tn_format(arena, "%s%s", name, suffix), part}, arrays);
}

void tn_spread_data(tn_arena *arena, tn_named_tensor data, tn_named_arrays *arrays)
{
    const tn_tensor *value = tn_present_value(data.tensor);
    if (value && (!tn_tensor_structure(value) || !tn_is_data(value))) {
        TN_PUSH(arena, *arrays, (tn_named_tensor){data.name, value});
        return;
    }
    if (!value || tn_collection_count(value) == 0) {
        add_part(arena, data.name, value ? ".empty" : ".none",
                 tn_tensor_new(arena, TN_BOOL, TN_SHAPE_OF(0)), arrays);
        return;
    }
    item_list rows = table_rows(arena, value);
    const tn_tensor *map = rows.count > 0 ? tn_collection_item(value, 0) : value;
    if (tn_tensor_structure(map) == TN_MAP) {
        const tn_tensor *values = tn_collection_item(map, 1);
        add_part(arena, data.name, "",
                 rows.count ? stacked(arena, rows, TN_SHAPE_OF(rows.count, values->count)) : values,
                 arrays);
        add_part(arena, data.name, ".keys", tn_collection_item(map, 0), arrays);
        return;
    }
    for (int64_t i = 0; i < tn_collection_count(value); i++)
        add_part(arena, data.name, tn_format(arena, ".%" PRId64, i), tn_collection_item(value, i),
                 arrays);
}

static tn_status gather_map(tn_arena *arena, tn_named_arrays parts, const tn_tensor **map)
{
    int keys = parts.count == 2 && tn_has_ending(parts.at[1].name, "keys");
    if (parts.count != 2 || !tn_has_ending(parts.at[keys].name, "keys"))
        return tn_fail(TN_INVALID, "a map takes two arrays: NAME.keys, and its values as NAME");
    const tn_tensor *given = parts.at[keys].tensor, *items[] = {given, parts.at[!keys].tensor};
    if (tn_dtype_in(given->dtype, TN_SIGNED))
        items[0] =
            tn_tensor_from(arena, TN_INT64, given->shape, given->dtype, tn_tensor_data(given));
    return collect(arena, TN_MAP, items, TN_COUNT(items), map);
}

tn_status tn_gather_data(tn_arena *arena, tn_named_arrays parts, tn_structure structure,
                         const tn_tensor **data)
{
    const char *mark = parts.count == 1 && parts.at[0].tensor->count == 0 ? parts.at[0].name : "";
    if (tn_has_ending(mark, ".none") || tn_has_ending(mark, ".empty"))
        return collect(arena, tn_has_ending(mark, ".none") ? TN_OPTIONAL : TN_SEQUENCE, NULL, 0,
                       data);
    if (structure == TN_MAP)
        return gather_map(arena, parts, data);
    if (structure != TN_SEQUENCE) {
        *data = parts.at[0].tensor;
        return parts.count == 1 ? TN_OK
                                : tn_fail(TN_INVALID, "it takes one array, not %d", parts.count);
    }
    item_list items = {0};
    for (int i = 0; i < parts.count; i++)
        TN_PUSH(arena, items, parts.at[i].tensor);
    return collect(arena, TN_SEQUENCE, items.at, items.count, data);
}
