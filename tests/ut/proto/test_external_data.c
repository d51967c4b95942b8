#include <glob.h>
#include <sys/stat.h>
#include <sys/wait.h>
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

static size_t count_files(files *f, const char *pattern)
{
    glob_t found = {0};
    glob(files_path(f, pattern), 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static mode_t mode_of(files *f, const char *name)
{
    struct stat facts;
    assert_int_equal(stat(files_path(f, name), &facts), 0);
    return facts.st_mode & ACCESSPERMS;
}

static void put_two_models(files *f)
{
    put_data(f, "in/a.bin", 'a', COUNT);
    put_model(f, "in/a.onnx", "a.bin", "");
    put_data(f, "in/b.bin", 'b', COUNT);
    put_model(f, "in/b.onnx", "b.bin", "");
}

static void the_inputs_data_stays_when_a_model_replaces_itself(void **state)
{
    files *f = *state;
    put_data(f, "m.onnx.data", 'a', COUNT + 1);
    put_model(f, "m.onnx", "m.onnx.data", ENTRY("offset", "1"));
    for (int i = 0; i < 4; i++)
        copy_model(f, "m.onnx", "m.onnx");
    assert_weights(f, "m.onnx", 'a');
    assert_int_equal(files_get(f, "m.onnx.data").size, COUNT + 1);
    assert_int_equal(count_files(f, "*"), 3);
}

static void an_outputs_old_data_goes_unless_a_copy_uses_it(void **state)
{
    files *f = *state;
    put_two_models(f);
    copy_model(f, "in/b.onnx", "out.onnx");
    copy_model(f, "in/a.onnx", "out.onnx");
    assert_same_bytes(files_get(f, "out.onnx.data"), files_get(f, "in/a.bin"));
    assert_int_equal(count_files(f, "out*"), 2);

    files_put(f, "backup", files_get(f, "out.onnx"));
    for (int i = 0; i < 5; i++)
        copy_model(f, i % 2 ? "in/a.onnx" : "in/b.onnx", "out.onnx");
    assert_weights(f, "out.onnx", 'b');
    assert_weights(f, "backup", 'a');
    assert_int_equal(count_files(f, "out*"), 3);

    files_put_text(f, "small.tn", "w = const u8[2]{7}; output w");
    copy_model(f, "small.tn", "out.onnx");
    assert_weights(f, "backup", 'a');
    assert_int_equal(count_files(f, "out*"), 2);
}

static void a_download_cache_keeps_its_blobs(void **state)
{
    files *f = *state;
    put_data(f, "blobs/2", 'a', COUNT + 1);
    put_model(f, "blobs/1", "m.onnx.data", ENTRY("offset", "1"));
    files_put_text(f, "blobs/3", "w = const u8[2]{7}; output w");
    files_put_text(f, "snapshot/new.tn", "w = const u8[2]{8}; output w");
    tn_bytes model = files_get(f, "blobs/1"), small = files_get(f, "blobs/3");
    assert_int_equal(symlink("../blobs/1", files_path(f, "snapshot/m.onnx")) |
                         symlink("../blobs/2", files_path(f, "snapshot/m.onnx.data")) |
                         symlink("../blobs/3", files_path(f, "snapshot/small.tn")),
                     0);
    copy_model(f, "snapshot/m.onnx", "snapshot/m.onnx");
    copy_model(f, "snapshot/new.tn", "snapshot/small.tn");
    assert_weights(f, "snapshot/m.onnx", 'a');
    assert_same_bytes(files_get(f, "blobs/1"), model);
    assert_same_bytes(files_get(f, "blobs/3"), small);
    assert_int_equal(files_get(f, "blobs/2").size, COUNT + 1);
    assert_int_equal(count_files(f, "blobs/*"), 3);
}

static void a_model_and_its_data_stay_together_behind_a_link(void **state)
{
    files *f = *state;
    put_two_models(f);
    assert_int_equal(symlink("in/a.onnx", files_path(f, "far.onnx")), 0);
    copy_model(f, "in/b.onnx", "far.onnx");
    assert_weights(f, "far.onnx", 'b');
    assert_weights(f, "in/a.onnx", 'a');

    assert_int_equal(symlink("far.onnx", files_path(f, "near.onnx")), 0);
    copy_model(f, "in/a.onnx", "near.onnx");
    assert_weights(f, "near.onnx", 'a');
    assert_weights(f, "far.onnx", 'a');
}

static void private_data_stays_private(void **state)
{
    files *f = *state;
    put_two_models(f);
    umask(022);
    assert_int_equal(chmod(files_path(f, "in/a.bin"), 0600), 0);
    copy_model(f, "in/a.onnx", "out.onnx");
    assert_int_equal(mode_of(f, "out.onnx.data"), 0600);
    assert_int_equal(chmod(files_path(f, "out.onnx.data"), 0660), 0);
    copy_model(f, "in/b.onnx", "out.onnx");
    assert_int_equal(mode_of(f, "out.onnx.data"), 0660);
}

static void writers_of_one_output_take_turns(void **state)
{
    enum { WRITERS = 4, ROUNDS = 5 };
    files *f = *state;
    put_two_models(f);
    const tn_model *models[] = {files_read(f, "in/a.onnx"), files_read(f, "in/b.onnx")};
    for (int i = 0; i < WRITERS; i++) {
        if (fork() != 0)
            continue;
        bool has_failed = false;
        for (int round = 0; round < ROUNDS; round++)
            has_failed |= tn_write_model(models[(i + round) % 2], files_path(f, "out.onnx")) ||
                          files_try(f, "out.onnx", &(tn_model *){NULL});
        _exit(has_failed);
    }
    for (int i = 0, ending; i < WRITERS; i++)
        assert_true(wait(&ending) > 0 && ending == 0);
    assert_weights(f, "out.onnx", (char)files_get(f, "out.onnx.data").data[0]);
    assert_int_equal(count_files(f, "out*"), 2);
}

static void what_is_read_on_loading_stays_inside(void **state)
{
    files *f = *state;
    files_put_text(f, "m.tn",
                   "w = const u8[2000]{7}; sizes = const i64[200]{1}; lengths = const i32[300]{1};"
                   "y = Unknown(w, sizes, lengths, table=f32[300]{2}); output y");
    tn_serialiser serialiser = {tn_arena_new(f->arena)};
    TnOnnx__Model *message;
    assert_ok(tn_onnx_write_model(&serialiser, files_read(f, "m.tn"), &message));
    assert_int_equal(tn_onnx_lay_out(&serialiser, message, true).size, COUNT);
    serialiser.reserved = TN_MAX_MESSAGE_BYTES - COUNT; /* Unless there is no room for them. */
    assert_int_equal(tn_onnx_lay_out(&serialiser, message, true).pieces.count, 3);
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
    tn_serialiser serialiser = {tn_arena_new(f->arena), .reserved = TN_MAX_MESSAGE_BYTES - room};
    TnOnnx__Model *message;
    assert_ok(tn_onnx_write_model(&serialiser, model, &message));
    tn_status status = tn_onnx_save(&serialiser, model, message, files_path(f, "out.onnx"));
    tn_arena_free(serialiser.arena);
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
        FILE_TEST(the_inputs_data_stays_when_a_model_replaces_itself),
        FILE_TEST(an_outputs_old_data_goes_unless_a_copy_uses_it),
        FILE_TEST(a_download_cache_keeps_its_blobs),
        FILE_TEST(a_model_and_its_data_stay_together_behind_a_link),
        FILE_TEST(private_data_stays_private),
        FILE_TEST(writers_of_one_output_take_turns),
        FILE_TEST(what_is_read_on_loading_stays_inside),
        FILE_TEST(the_data_of_another_model_is_left_alone),
        FILE_TEST(a_model_does_not_take_the_place_of_its_data),
        FILE_TEST(a_model_too_large_for_one_file_gets_external_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
