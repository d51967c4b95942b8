#include "proto/files.h"

#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int files_setup(void **state)
{
    tn_arena *arena = tn_arena_new(NULL);
    const char *parent = getenv("TMPDIR");
    files f = {arena, tn_ops_new(arena),
               mkdtemp(tn_format(arena, "%s/tenon-XXXXXX", parent ? parent : "/tmp"))};
    *state = TN_DUP(arena, files, &f, 1);
    return f.folder ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    return remove(path);
}

int files_teardown(void **state)
{
    files *f = *state;
    int result = nftw(f->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    tn_arena_free(f->arena);
    return result;
}

const char *files_path(files *f, const char *name)
{
    return tn_format(f->arena, "%s/%s", f->folder, name);
}

bool files_exist(files *f, const char *name)
{
    return access(files_path(f, name), F_OK) == 0;
}

/* tests/fuzz/run collects these files as seeds. */
static void keep_as_seed(files *f, tn_bytes contents)
{
    const char *folder = getenv("TENON_SEEDS");
    uint64_t hash = tn_hash(0, contents.data, contents.size);
    if (folder)
        assert_ok(
            tn_write_file(f->arena, tn_format(f->arena, "%s/%016" PRIx64, folder, hash), contents));
}

const char *files_put(files *f, const char *name, tn_bytes contents)
{
    if (strchr(name, '/'))
        mkdir(files_path(f, tn_strndup(f->arena, name, strcspn(name, "/"))), S_IRWXU);
    assert_ok(tn_write_file(f->arena, files_path(f, name), contents));
    keep_as_seed(f, contents);
    return files_path(f, name);
}

static tn_bytes bytes_of(const char *text)
{
    return (tn_bytes){(const uint8_t *)text, strlen(text)};
}

const char *files_put_text(files *f, const char *name, const char *text)
{
    return files_put(f, name, bytes_of(text));
}

tn_bytes files_get(files *f, const char *name)
{
    tn_bytes contents;
    assert_ok(tn_map_file(f->arena, files_path(f, name), &contents));
    return contents;
}

tn_bytes files_encode(files *f, const tn_schema *schema, const char *text)
{
    tn_message *message;
    assert_ok(tn_parse_message(f->arena, schema, bytes_of(text), &message));
    uint8_t *bytes = tn_alloc(f->arena, protobuf_c_message_get_packed_size(message), 1);
    return (tn_bytes){bytes, protobuf_c_message_pack(message, bytes)};
}

tn_status files_try(files *f, const char *name, tn_model **model)
{
    return tn_read_model(f->arena, f->ops, files_path(f, name), (tn_load_options){0}, model);
}

tn_model *files_read(files *f, const char *name)
{
    tn_model *model;
    assert_ok(files_try(f, name, &model));
    return model;
}

tn_status files_try_encoded(files *f, const tn_schema *schema, const char *text)
{
    files_put(f, "encoded", files_encode(f, schema, text));
    return files_try(f, "encoded", &(tn_model *){NULL});
}

tn_model *files_read_encoded(files *f, const tn_schema *schema, const char *text)
{
    files_put(f, "encoded", files_encode(f, schema, text));
    return files_read(f, "encoded");
}

void assert_same_bytes(tn_bytes got, tn_bytes wanted)
{
    assert_int_equal(got.size, wanted.size);
    assert_memory_equal(got.data, wanted.data, wanted.size);
}

/* For a failure that can be read. */
static const char *as_text(files *f, const tn_schema *schema, tn_bytes bytes)
{
    tn_message *message = protobuf_c_message_unpack(schema, NULL, bytes.size, bytes.data);
    assert_non_null(message);
    assert_ok(tn_serialise_text(&(tn_serialiser){f->arena}, files_path(f, "as_text"), message));
    protobuf_c_message_free_unpacked(message, NULL);
    tn_bytes text = files_get(f, "as_text");
    return tn_strndup(f->arena, text.data, text.size);
}

void assert_written_as(files *f, const tn_model *model, const char *text)
{
    const tn_schema *schema =
        tn_model_format(model) == TN_ONNX ? &tn_onnx__model__descriptor : &tn_tf__graph__descriptor;
    assert_ok(tn_write_model(model, files_path(f, "written")));
    tn_bytes got = files_get(f, "written"), wanted = files_encode(f, schema, text);
    assert_string_equal(as_text(f, schema, got), as_text(f, schema, wanted));
    assert_same_bytes(got, wanted);
}

void assert_tensor(files *f, const tn_tensor *tensor, const char *type, const char *elements)
{
    tn_text text = {f->arena};
    for (int64_t i = 0; i < tensor->count; i++) {
        tn_text_add(&text, i ? " " : "");
        if (tensor->dtype == TN_STRING) {
            tn_string string;
            tn_tensor_read(tensor, i, 1, &string);
            tn_text_quoted(&text, string.data, string.size);
        } else {
            tn_text_printf(&text, "%g", tn_tensor_real(tensor, i));
        }
    }
    assert_string_equal(tn_type_text(f->arena, tensor->dtype, tensor->shape), type);
    assert_string_equal(tn_text_string(&text), elements);
}

tn_value *value_named(const tn_graph *graph, const char *name)
{
    tn_value *value;
    assert_ok(tn_graph_find_value(graph, name, &value));
    return value;
}

const tn_tensor *tensor_attr(const tn_graph *graph, const char *value, const char *attr)
{
    const tn_tensor *tensor;
    assert_ok(tn_get_tensor(value_named(graph, value)->node, attr, &tensor));
    return tensor;
}
