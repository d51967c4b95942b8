/* Tensors whose bytes lie in other files. Once read, such a tensor has them as `raw_data` too,
 * unless the file is absent. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#include "proto/onnx/onnx.h"
#include "proto/wire.h"

static TnOnnx__Tensor *as_external(tn_message *message)
{
    TnOnnx__Tensor *tensor = (TnOnnx__Tensor *)TN_ORIGIN(tn_onnx__tensor, message);
    return tensor && tensor->data_location == TN_ONNX__LOCATION__EXTERNAL ? tensor : NULL;
}

static const char *entry_of(const TnOnnx__Tensor *tensor, const char *key)
{
    for (size_t i = tensor->n_external_data; i-- > 0;)
        if (tn_streq(tn_or_empty(tensor->external_data[i]->key), key))
            return tn_or_empty(tensor->external_data[i]->value);
    return "";
}

typedef struct loader {
    tn_model *model;
    tn_map files; /* By location. */
} loader;

/* Leaves `number` as it is if the tensor has no such entry. */
static tn_status read_number(const TnOnnx__Tensor *tensor, const char *key, uint64_t *number)
{
    const char *text = entry_of(tensor, key);
    char *end = NULL;
    if (isdigit((unsigned char)*text))
        *number = strtoull(text, &end, 10);
    return !*text || (end && !*end) ? TN_OK
                                    : tn_fail(TN_INVALID, "the %s '%s' is not a size", key, text);
}

static uint64_t size_by_type(const TnOnnx__Tensor *tensor, uint64_t otherwise)
{
    tn_dtype dtype = tn_dtype_from_code(TN_ONNX, tensor->data_type);
    tn_shape shape = {(int)tn_min((int64_t)tensor->n_dims, INT_MAX), tensor->dims};
    int64_t count;
    return dtype && tn_count_elements(dtype, shape, &count) == TN_OK
               ? (uint64_t)tn_packed_bytes(dtype, count)
               : otherwise;
}

static tn_status load(loader *l, TnOnnx__Tensor *tensor, const char *location)
{
    void **file = tn_map_slot(l->model->arena, &l->files, location);
    if (!*file) {
        *file = TN_NEW(l->model->arena, tn_bytes);
        tn_bytes contents;
        TN_TRY(tn_map_part(l->model, location, &contents));
        *(tn_bytes *)*file = contents;
    }
    if (!((tn_bytes *)*file)->data)
        return TN_OK;
    tn_bytes all = *(tn_bytes *)*file, rest = all, bytes;
    uint64_t offset = 0;
    TN_TRY(read_number(tensor, "offset", &offset));
    bool starts = tn_take_bytes(&rest, offset, &bytes);
    uint64_t length = size_by_type(tensor, rest.size);
    TN_TRY(read_number(tensor, "length", &length));
    if (!starts || !tn_take_bytes(&rest, length, &bytes))
        return tn_fail(TN_INVALID,
                       "it is truncated: it has %zu bytes, but %" PRIu64
                       " are to start at byte %" PRIu64,
                       all.size, length, offset);
    TN_SET(tensor, raw_data, (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data});
    return TN_OK;
}

static tn_status load_if_external(void *context, tn_message *message)
{
    TnOnnx__Tensor *tensor = as_external(message);
    const char *location = tensor ? entry_of(tensor, "location") : NULL;
    tn_status status = tensor ? load(context, tensor, location) : TN_OK;
    if (status != TN_OK)
        tn_locate_error("tensor '%s': external data '%s'", tn_or_empty(tensor->name), location);
    return tn_note_absence(((loader *)context)->model, status);
}

tn_status tn_onnx_load_external_data(tn_model *model, TnOnnx__Model *message)
{
    return tn_visit_messages(&message->base, load_if_external, &(loader){model});
}

typedef struct listing {
    tn_arena *arena;
    const char *model_path;
    tn_map seen;
    tn_paths files;
} listing;

static tn_status list_file(void *context, tn_message *message)
{
    listing *l = context;
    const TnOnnx__Tensor *tensor = as_external(message);
    const char *location = tensor ? entry_of(tensor, "location") : NULL;
    if (location && !tn_map_get(&l->seen, location)) {
        *tn_map_slot(l->arena, &l->seen, location) = l;
        TN_PUSH(l->arena, l->files, tn_beside(l->arena, l->model_path, location));
    }
    return TN_OK;
}

tn_paths tn_onnx_data_files(tn_arena *arena, const char *path, const TnOnnx__Model *message)
{
    listing l = {arena, path};
    if (message)
        (void)tn_visit_messages((tn_message *)&message->base, list_file, &l);
    return l.files;
}
