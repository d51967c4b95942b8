#include "proto/files.h"
#include "proto/numpy/npz.h"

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

/* x = int8[1, -1], as Python's zipfile writes it: deflated, with all of zip64's records. */
#define DEFLATED                                                                                 \
    BYTES("PK\3\4-\0\0\0\10\0\0\0!\0o\253\364e\377\377\377\377\377\377\377\377\5\0\24\0x.npy\1"  \
          "\0\20\0\202\0\0\0\0\0\0\0F\0\0\0\0\0\0\0\233\354\27\352\33\20\311\310P\306P\255\236"  \
          "\222Z\234\134\244n\245\240^\223i\250\256\243\240\236\226_TR\224\230\27\237_\224\222"  \
          "\12\22wK\314)N\5\212\27g$\26\244\2\371\32F:\232:\12\265\12\24\0.\306\377\0PK\1\2-\3-" \
          "\0\0\0\10\0\0\0!\0o\253\364e\377\377\377\377\377\377\377\377\5\0\24\0\0\0\0\0\0\0\0"  \
          "\0\200\1\0\0\0\0x.npy\1\0\20\0\202\0\0\0\0\0\0\0F\0\0\0\0\0\0\0PK\6\6,\0\0\0\0\0\0\0" \
          "-\0-\0\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0G\0\0\0\0\0\0\0}\0\0\0\0\0\0\0" \
          "PK\6\7\0\0\0\0\304\0\0\0\0\0\0\0\1\0\0\0PK\5\6\0\0\0\0\1\0\1\0G\0\0\0}\0\0\0\0\0")
#define BZIPPED                                                                                  \
    BYTES("PK\3\4.\0\0\0\14\0\0\0!\0o\253\364e\377\377\377\377\377\377\377\377\5\0\24\0x.npy\1"  \
          "\0\20\0\202\0\0\0\0\0\0\0w\0\0\0\0\0\0\0BZh\71\61AY&SY\306f\263\277\0\0$\337\240\340" \
          "\20@\344\60P\1\3B \257e\335\16\10\0\0\0\240\0TE\36\240h\3FM\64\320i\243\365!\24\362"  \
          "\214CL\232h\64\320\32=@=>\213<P,\32\4$\311DM \10j\35v\357Rf\30{\224\63\224]\311\222"  \
          "\316y\4\306\36O\201\301\200\21\213/\4l\214\177\27rE\70P\220\306f\263\277PK\1\2.\3.\0" \
          "\0\0\14\0\0\0!\0o\253\364ew\0\0\0\202\0\0\0\5\0\0\0\0\0\0\0\0\0\0\0\200\1\0\0\0\0x.n" \
          "pyPK\5\6\0\0\0\0\1\0\1\0\63\0\0\0\256\0\0\0\0\0")

static void compressed_archives_are_read(void **state)
{
    const tn_bytes archives[] = {DEFLATED, BZIPPED};
    for (int i = 0; i < TN_COUNT(archives); i++) {
        tn_named_arrays arrays;
        assert_ok(try_file(*state, archives[i], &arrays));
        assert_int_equal(arrays.count, 1);
        assert_string_equal(arrays.at[0].name, "x");
        assert_tensor(*state, arrays.at[0].tensor, "int8[2]", "1 -1");
    }
}

static void damage_never_changes_an_array(void **state)
{
    files *f = *state;
    const tn_bytes archives[] = {DEFLATED, BZIPPED};
    for (int i = 0; i < TN_COUNT(archives); i++)
        for (size_t at = 0; at < archives[i].size; at++) {
            uint8_t *damaged = tn_memdup(f->arena, archives[i].data, archives[i].size, 1);
            damaged[at] ^= 0x41;
            tn_named_arrays arrays = {0};
            tn_status status =
                tn_decode_npz(f->arena, (tn_bytes){damaged, archives[i].size}, &arrays);
            if (status != TN_OK) {
                assert_int_equal(status, TN_INVALID);
                continue;
            }
            assert_int_equal(arrays.count, 1);
            assert_tensor(f, arrays.at[0].tensor, "int8[2]", "1 -1");
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(every_layout_is_read),
        FILE_TEST(bad_files_name_the_cause),
        FILE_TEST(an_array_is_written_as_numpy_would),
        FILE_TEST(archives_keep_names_and_order),
        FILE_TEST(compressed_archives_are_read),
        FILE_TEST(damage_never_changes_an_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
