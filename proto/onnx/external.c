/* Tensors whose bytes lie in other files. Once read, such a tensor has them as `raw_data` too. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/detect.h"
#include "proto/onnx/onnx.h"
#include "proto/wire.h"

enum {
    SMALLEST_EXTERNAL = 1024, /* Shape inference reads small tensors, but only inside the model. */
    ALIGNMENT = 64,
    PAGE = 4096, /* Runtimes can map a large tensor that starts on one. */
    SMALLEST_PAGED = 1 << 20,
};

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

static const char *beside(tn_arena *arena, const char *path, const char *name)
{
    return tn_format(arena, "%s/%s", tn_folder_of(arena, path), name);
}

/* Reading */

typedef struct loader {
    tn_model *model;
    tn_map files; /* By location. */
} loader;

static bool lies_in(const char *real_path, const char *folder)
{
    char real[PATH_MAX];
    size_t size = realpath(folder, real) ? strlen(real) : 0;
    return size == 1 || (size && strncmp(real_path, real, size) == 0 && real_path[size] == '/');
}

/* Download caches link both a model and its data into one other folder, which counts as well. */
static tn_status map_location(tn_model *model, const char *location, tn_bytes *contents)
{
    tn_arena *arena = model->arena;
    char data[PATH_MAX], own[PATH_MAX];
    bool climbs = *location == '/' || strstr(tn_format(arena, "/%s/", location), "/../");
    if (!climbs && !realpath(beside(arena, model->path, location), data))
        return tn_fail(TN_INVALID, "cannot open it: %s", strerror(errno));
    if (climbs || !(lies_in(data, tn_folder_of(arena, model->path)) ||
                    (realpath(model->path, own) && lies_in(data, tn_folder_of(arena, own)))))
        return tn_fail(TN_INVALID, "it lies outside the model's folder");
    TN_TRY(tn_map_file(arena, data, contents));
    model->file_size += (int64_t)contents->size;
    return tn_refuse_lfs_pointer(*contents);
}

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
               ? (uint64_t)count * tn_dtype_size(dtype)
               : otherwise;
}

static tn_status load(loader *l, TnOnnx__Tensor *tensor, const char *location)
{
    void **file = tn_map_slot(l->model->arena, &l->files, location);
    if (!*file) {
        *file = TN_NEW(l->model->arena, tn_bytes);
        TN_TRY(map_location(l->model, location, *file));
    }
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
    if (tensor)
        TN_TRY_AT(load(context, tensor, location), "tensor '%s': external data '%s'",
                  tn_or_empty(tensor->name), location);
    return TN_OK;
}

tn_status tn_onnx_load_external_data(tn_model *model, TnOnnx__Model *message)
{
    return tn_visit_messages(&message->base, load_if_external, &(loader){model});
}

/* Who uses a file */

typedef struct search {
    tn_arena *arena;
    const char *model_path, *data_path; /* Any file, if the latter is NULL. */
    bool found;
} search;

static tn_status note_use(void *context, tn_message *message)
{
    search *s = context;
    const TnOnnx__Tensor *tensor = s->found ? NULL : as_external(message);
    if (tensor)
        s->found = !s->data_path ||
                   tn_is_same_file(s->data_path,
                                   beside(s->arena, s->model_path, entry_of(tensor, "location")));
    return TN_OK;
}

static bool uses_data(search s, const void *message)
{
    if (message)
        (void)tn_visit_messages((tn_message *)message, note_use, &s);
    return s.found;
}

/* Only if it belongs to the model that is about to be replaced, and not to the one read as well. */
static bool may_replace(tn_arena *arena, const tn_model *model, const char *path, const char *data)
{
    tn_bytes contents;
    tn_message *old;
    return (tn_is_same_file(path, model->path) ||
            !uses_data((search){arena, model->path, data}, model->origin)) &&
           tn_map_file(arena, path, &contents) == TN_OK &&
           tn_unpack(arena, &tn_onnx__model__descriptor, contents, &old) == TN_OK &&
           uses_data((search){arena, path, data}, old);
}

/* Writing */

typedef struct placement {
    ProtobufCBinaryData bytes;
    size_t padding;
} placement;

typedef struct layout {
    tn_draft *draft;
    bool all_inside;
    TnOnnx__Entry *location; /* Every tensor shares it. */
    TN_VEC(placement) placements;
    size_t size;
} layout;

static TnOnnx__Entry *new_entry(tn_arena *arena, const char *key, size_t number)
{
    TnOnnx__Entry *entry = TN_MESSAGE(arena, tn_onnx__entry, NULL);
    entry->key = (char *)key;
    entry->value = tn_format(arena, "%zu", number);
    return entry;
}

/* Floats in a list lie in memory just as raw data would. */
static ProtobufCBinaryData bytes_of(const TnOnnx__Tensor *t)
{
    if (t->n_float_data && !t->raw_data.len)
        return (ProtobufCBinaryData){t->n_float_data * sizeof(float), (uint8_t *)t->float_data};
    return t->raw_data;
}

static tn_status place(void *context, tn_message *message)
{
    layout *l = context;
    tn_arena *arena = l->draft->arena;
    TnOnnx__Tensor *tensor = (TnOnnx__Tensor *)TN_ORIGIN(tn_onnx__tensor, message);
    if (!tensor)
        return TN_OK;
    ProtobufCBinaryData bytes = bytes_of(tensor);
    tensor->n_external_data = 0;
    tensor->has_data_location = false;
    if (l->all_inside || bytes.len < SMALLEST_EXTERNAL)
        return TN_OK;

    size_t padding = -l->size % (bytes.len < SMALLEST_PAGED ? ALIGNMENT : PAGE);
    TN_PUSH(arena, l->placements, (placement){bytes, padding});
    TN_APPEND(arena, tensor, external_data, l->location);
    TN_APPEND(arena, tensor, external_data, new_entry(arena, "offset", l->size + padding));
    TN_APPEND(arena, tensor, external_data, new_entry(arena, "length", bytes.len));
    TN_SET(tensor, data_location, TN_ONNX__LOCATION__EXTERNAL);
    tensor->has_raw_data = false;
    tensor->n_float_data = 0;
    l->size += padding + bytes.len;
    return TN_OK;
}

static void produce_data(const void *subject, ProtobufCBuffer *sink)
{
    static const uint8_t zeros[PAGE];
    const layout *l = subject;
    for (int i = 0; i < l->placements.count; i++) {
        placement p = l->placements.at[i];
        sink->append(sink, p.padding, zeros);
        sink->append(sink, p.bytes.len, p.bytes.data);
    }
}

/* Once there is new data, neither an interrupt nor a lack of memory may leave it behind. */
static tn_status save_uninterrupted(const layout *l, const tn_message *message, const char *path)
{
    tn_hold_interrupts(l->draft->arena);
    return tn_draft_save_message(l->draft, path, message);
}

static tn_status save_pointing_at(const layout *l, const tn_message *message, const char *path,
                                  const char *data)
{
    l->location->value = basename(data);
    TN_GUARDED(save_uninterrupted(l, message, path));
}

/* Two files cannot be replaced at once. So the data goes under a free name, and the model that
 * points there replaces the old one. Only then does the old data give up its name, with a second
 * link that keeps the model whole until it has been written again. */
static tn_status save_with_data(const layout *l, const tn_model *model, const tn_message *message,
                                const char *path)
{
    tn_arena *arena = l->draft->arena;
    const char *fresh = tn_format(arena, "%s.data", path), *inherited = NULL;
    for (int number = 1; lstat(fresh, &(struct stat){0}) == 0; number++) {
        if (!inherited && may_replace(arena, model, path, fresh))
            inherited = fresh;
        fresh = tn_format(arena, "%s.%d.data", path, number);
    }
    TN_TRY(tn_check_message_size(l->draft, message));
    TN_TRY_AT(tn_draft_save(l->draft, fresh, produce_data, l, l->size), "external data '%s'",
              fresh);
    tn_status status = save_pointing_at(l, message, path, fresh);
    if (status != TN_OK || (inherited && unlink(inherited) == 0 && link(fresh, inherited) == 0 &&
                            save_pointing_at(l, message, path, inherited) == TN_OK))
        unlink(fresh);
    return status;
}

tn_status tn_onnx_save(tn_draft *draft, const tn_model *model, const TnOnnx__Model *message,
                       const char *path)
{
    if (!uses_data((search){0}, model->origin) &&
        tn_check_message_size(draft, &message->base) == TN_OK)
        return tn_draft_save_message(draft, path, &message->base);

    struct stat facts; /* Nothing can lie beside a pipe or a device. */
    layout l = {draft, stat(path, &facts) == 0 && !S_ISREG(facts.st_mode),
                new_entry(draft->arena, "location", 0)};
    tn_message *copy = tn_message_copy(draft->arena, &message->base);
    TN_TRY(tn_visit_messages(copy, place, &l));
    return l.placements.count ? save_with_data(&l, model, copy, path)
                              : tn_draft_save_message(draft, path, copy);
}
