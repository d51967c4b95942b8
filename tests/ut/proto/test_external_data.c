#include <unistd.h>

#include "graph/builder.h"
#include "proto/files.h"
#include "proto/onnx/onnx.h"

enum { COUNT = 2000 };

#define ENTRY(key, value) "external_data { key: '" key "' value: '" value "' } "

/* A model whose tensor `w` has COUNT bytes at `location`. */
static void put_model(files *f, const char *name, const char *location, const char *entries)
{
    const char *text = tn_format(
        f->arena,
        "ir_version: 8 opset_import { version: 17 } graph { initializer { name: 'w' data_type: 2 "
        "dims: %d data_location: EXTERNAL " ENTRY("location", "%s") "%s } }",
        COUNT, location, entries);
    files_put(f, name, files_encode(f, &tn_onnx__model__descriptor, text));
}

static void put_data(files *f, const char *name, char byte, size_t size)
{
    files_put(f, name, (tn_bytes){memset(tn_alloc(f->arena, size, 1), byte, size), size});
}

static void assert_weights(files *f, const char *name, char byte)
{
    const tn_tensor *w = tensor_attr(files_read(f, name)->graph, "w", "value");
    assert_int_equal(w->count, COUNT);
    assert_true(tn_tensor_integer(w, 0) == byte && tn_tensor_integer(w, COUNT - 1) == byte);
}

static void copy_model(files *f, const char *from, const char *to)
{
    assert_ok(tn_write_model(files_read(f, from), files_path(f, to)));
}

static void data_is_found_by_offset(void **state)
{
    files *f = *state;
    char *data = memset(tn_alloc(f->arena, COUNT + 9, 1), 'a', COUNT + 8);
    memset(data, 'x', 3);
    files_put_text(f, "data/w", data);
    put_model(f, "m.onnx", "data/w", ENTRY("offset", "3") ENTRY("length", "2000"));
    assert_weights(f, "m.onnx", 'a');
    put_model(f, "m.onnx", "./data/w", ENTRY("offset", "5"));
    assert_weights(f, "m.onnx", 'a');
}

static tn_status try_model(files *f, const char *location, const char *entries)
{
    put_model(f, "inner/m.onnx", location, entries);
    return files_try(f, "inner/m.onnx", &(tn_model *){NULL});
}

static void only_files_in_the_models_folder_are_followed(void **state)
{
    files *f = *state;
    put_data(f, "inner.bin", 'a', COUNT);
    assert_fails(try_model(f, "../inner.bin", ""), TN_INVALID, "outside the model's folder");
    assert_fails(try_model(f, files_path(f, "inner.bin"), ""), TN_INVALID, "outside");
    assert_int_equal(symlink("../inner.bin", files_path(f, "inner/link")), 0);
    assert_fails(try_model(f, "link", ""), TN_INVALID, "outside");
}

static void missing_data_is_named(void **state)
{
    files *f = *state;
    assert_fails(try_model(f, "w.bin", ""), TN_INVALID,
                 "tensor 'w': external data 'w.bin': cannot");
    put_data(f, "inner/w.bin", 'a', COUNT);
    assert_fails(try_model(f, "w.bin", ENTRY("offset", "1")), TN_INVALID, "truncated");
    assert_fails(try_model(f, "w.bin", ENTRY("offset", "-1")), TN_INVALID, "not a size");
    assert_fails(try_model(f, "w.bin", ENTRY("length", "4")), TN_INVALID, "needs 2000 bytes");
}

static void external_data_stays_external(void **state)
{
    files *f = *state;
    put_data(f, "inner/w.bin", 'a', COUNT);
    put_model(f, "inner/m.onnx", "w.bin", "");
    copy_model(f, "inner/m.onnx", "out.onnx");
    put_model(f, "wanted.onnx", "out.onnx.data", ENTRY("offset", "0") ENTRY("length", "2000"));
    assert_same_bytes(files_get(f, "out.onnx"), files_get(f, "wanted.onnx"));
    assert_same_bytes(files_get(f, "out.onnx.data"), files_get(f, "inner/w.bin"));
}

static void a_model_replaces_its_own_data(void **state)
{
    files *f = *state;
    put_data(f, "m.onnx.data", 'a', COUNT + 1);
    put_model(f, "m.onnx", "m.onnx.data", ENTRY("offset", "1"));
    copy_model(f, "m.onnx", "m.onnx");
    assert_weights(f, "m.onnx", 'a');
    assert_int_equal(files_get(f, "m.onnx.data").size, COUNT);
    assert_false(files_exist(f, "m.onnx.1.data"));
}

static void the_data_of_another_model_is_left_alone(void **state)
{
    files *f = *state;
    put_data(f, "m.onnx.data", 'a', COUNT + 1);
    put_model(f, "renamed.onnx", "m.onnx.data", ENTRY("offset", "1"));
    put_data(f, "b.bin", 'b', COUNT);
    put_model(f, "b.onnx", "b.bin", "");
    copy_model(f, "b.onnx", "m.onnx");
    assert_weights(f, "m.onnx", 'b');
    assert_weights(f, "renamed.onnx", 'a');

    put_model(f, "m.onnx", "m.onnx.data", ""); /* Now the input and the output share it. */
    copy_model(f, "renamed.onnx", "m.onnx");
    assert_weights(f, "m.onnx", 'a');
    assert_weights(f, "renamed.onnx", 'a');
}

static void a_model_does_not_take_the_place_of_its_data(void **state)
{
    files *f = *state;
    put_data(f, "w.bin", 'a', COUNT);
    put_model(f, "m.onnx", "w.bin", "");
    assert_fails(tn_write_model(files_read(f, "m.onnx"), files_path(f, "w.bin")), TN_INVALID,
                 "would be lost");
    assert_weights(f, "m.onnx", 'a');
}

static tn_status save_within(files *f, const tn_model *model, size_t room)
{
    tn_draft draft = {tn_arena_new(f->arena), .reserved = TN_MAX_MESSAGE_BYTES - room};
    TnOnnx__Model *message;
    assert_ok(tn_onnx_write_model(&draft, model, &message));
    tn_status status = tn_onnx_save(&draft, model, message, files_path(f, "out.onnx"));
    tn_arena_free(draft.arena);
    return status;
}

static void a_model_too_large_for_one_file_gets_external_data(void **state)
{
    files *f = *state;
    files_put_text(f, "m.tn", "w = const u8[2000]{7}; output w");
    tn_model *model = files_read(f, "m.tn");
    assert_fails(save_within(f, model, 10), TN_INVALID, "limit is 2 GB");
    assert_false(files_exist(f, "out.onnx") || files_exist(f, "out.onnx.data"));
    assert_ok(save_within(f, model, 2 * (size_t)COUNT));
    assert_false(files_exist(f, "out.onnx.data"));
    assert_ok(save_within(f, model, COUNT));
    assert_int_equal(files_get(f, "out.onnx.data").size, COUNT);
    assert_weights(f, "out.onnx", 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(data_is_found_by_offset),
        FILE_TEST(only_files_in_the_models_folder_are_followed),
        FILE_TEST(missing_data_is_named),
        FILE_TEST(external_data_stays_external),
        FILE_TEST(a_model_replaces_its_own_data),
        FILE_TEST(the_data_of_another_model_is_left_alone),
        FILE_TEST(a_model_does_not_take_the_place_of_its_data),
        FILE_TEST(a_model_too_large_for_one_file_gets_external_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
