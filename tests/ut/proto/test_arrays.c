#include <zip.h>

#include "proto/files.h"

#define HEADER(type, order, shape) \
    "{'descr': '" type "', 'fortran_order': " order ", 'shape': " shape ", }"

static tn_bytes npy_of(files *f, const char *header, tn_bytes elements)
{
    tn_text file = {f->arena};
    tn_text_bytes(&file, "\x93NUMPY\1\0\x76\0", 10);
    tn_text_printf(&file, "%-117s\n", header);
    tn_text_bytes(&file, elements.data, elements.size);
    return (tn_bytes){(const uint8_t *)file.data, file.size};
}

static tn_status try_file(files *f, tn_bytes contents, tn_named_arrays *arrays)
{
    *arrays = (tn_named_arrays){0};
    return tn_read_arrays(f->arena, files_put(f, "in", contents), arrays, &(bool){false});
}

static void every_layout_is_read(void **state)
{
    const struct {
        const char *header;
        tn_bytes elements;
        const char *type, *values;
    } cases[] = {
        {HEADER("<f4", "False", "()"), BYTES("\0\0\xc0\x3f"), "float32[]", "1.5"},
        {HEADER(">i2", "False", "(2,)"), BYTES("\1\2\xff\xfe"), "int16[2]", "258 -2"},
        {HEADER(">c8", "False", "(1,)"), BYTES("\x40\0\0\0\x3f\x80\0\0"), "complex64[1]", "2"},
        {HEADER("|u1", "True", "(2, 3)"), BYTES("\1\4\2\5\3\6"), "uint8[2,3]", "1 2 3 4 5 6"},
        {HEADER("|b1", "False", "(2,)"), BYTES("\0\1"), "bool[2]", "0 1"},
        {HEADER("<V2", "False", "(1,)"), BYTES("\x80\x3f"), "bfloat16[1]", "1"},
        {HEADER("<f8", "False", "(0, 3)"), BYTES(""), "float64[0,3]", ""},
        {HEADER("|S2", "False", "(2,)"), BYTES("aba\0"), "string[2]", "\"ab\" \"a\""},
        {HEADER("<U2", "False", "()"), BYTES("\xac\x20\0\0\0\0\0\0"), "string[]",
         "\"\\342\\202\\254\""},
    };
    for (int i = 0; i < TN_COUNT(cases); i++) {
        tn_named_arrays arrays;
        assert_ok(try_file(*state, npy_of(*state, cases[i].header, cases[i].elements), &arrays));
        assert_tensor(*state, arrays.at[0].tensor, cases[i].type, cases[i].values);
    }
}

static void bad_files_name_the_cause(void **state)
{
    static const char *const cases[][2] = {
        {HEADER("<f4", "False", "(2,)"), "truncated"},
        {HEADER("|O", "False", "(1,)"), "pickled"},
        {HEADER("<M8[s]", "False", "(1,)"), "'<M8[s]'"},
        {HEADER("<f4", "False", "(-1,)"), "negative"},
        {"{'descr': [('a', '<f4')], 'shape': (1,)}", "records"},
    };
    tn_named_arrays arrays;
    for (int i = 0; i < TN_COUNT(cases); i++)
        assert_fails(try_file(*state, npy_of(*state, cases[i][0], BYTES("abcd")), &arrays),
                     TN_INVALID, cases[i][1]);
    assert_fails(try_file(*state, BYTES("1,2,3\n"), &arrays), TN_INVALID, "neither");
    assert_fails(try_file(*state, BYTES("PK\3\4 and no more"), &arrays), TN_INVALID, "truncated");
}

static void an_array_is_written_as_numpy_would(void **state)
{
    files *f = *state;
    tn_named_tensor array = {"",
                             tn_tensor_from(f->arena, TN_BFLOAT16, TN_SHAPE_OF(1), TN_INT8, "\2")};
    assert_ok(tn_write_arrays(f->arena, files_path(f, "a.npy"), &array, 1));
    assert_same_bytes(files_get(f, "a.npy"),
                      npy_of(f, HEADER("<f4", "False", "(1,)"), BYTES("\0\0\0\x40")));
    assert_fails(
        tn_write_arrays(f->arena, files_path(f, "a.npy"), (tn_named_tensor[]){array, array}, 2),
        TN_INVALID, "use .npz");
}

static void archives_keep_names_and_order(void **state)
{
    files *f = *state;
    tn_string strings[] = {{"abc", 3}, {"", 0}};
    tn_tensor *words = tn_tensor_header(f->arena, TN_STRING, TN_SHAPE_OF(2));
    words->data = strings;
    tn_named_tensor given[] = {{"z/y:1", tn_tensor_header(f->arena, TN_INT64, TN_SHAPE_OF(1, 2))},
                               {"a", words}};
    const char *path = files_put_text(f, "a.npz", "old");
    assert_ok(tn_write_arrays(f->arena, path, given, 2));

    tn_named_arrays arrays = {0};
    assert_ok(tn_read_arrays(f->arena, path, &arrays, &(bool){false}));
    assert_int_equal(arrays.count, 2);
    assert_string_equal(arrays.at[0].name, "z/y:1");
    assert_tensor(f, arrays.at[0].tensor, "int64[1,2]", "0 0");
    assert_tensor(f, arrays.at[1].tensor, "string[2]", "\"abc\" \"\"");

    tn_bytes file = files_get(f, "a.npz");
    uint8_t *damaged = tn_memdup(f->arena, file.data, file.size, 1);
    uint8_t *word = memmem(damaged, file.size, "abc", 3);
    assert_non_null(word);
    *word = 'x';
    assert_fails(try_file(f, (tn_bytes){damaged, file.size}, &arrays), TN_INVALID,
                 "array 'a': it is damaged");
}

static void compressed_archives_are_read(void **state)
{
    files *f = *state;
    tn_bytes npy = npy_of(f, HEADER("|i1", "False", "(2,)"), BYTES("\1\xff"));
    zip_t *archive = zip_open(files_path(f, "a.npz"), ZIP_CREATE, NULL);
    zip_file_add(archive, "x.npy", zip_source_buffer(archive, npy.data, npy.size, 0), 0);
    assert_int_equal(zip_set_file_compression(archive, 0, ZIP_CM_DEFLATE, 0), 0);
    assert_int_equal(zip_close(archive), 0);

    tn_named_arrays arrays = {0};
    assert_ok(tn_read_arrays(f->arena, files_path(f, "a.npz"), &arrays, &(bool){false}));
    assert_tensor(f, arrays.at[0].tensor, "int8[2]", "1 -1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(every_layout_is_read),
        FILE_TEST(bad_files_name_the_cause),
        FILE_TEST(an_array_is_written_as_numpy_would),
        FILE_TEST(archives_keep_names_and_order),
        FILE_TEST(compressed_archives_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
