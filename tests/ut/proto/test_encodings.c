/* The binary and text encodings, and telling files apart. */
#include "proto/files.h"
#include "proto/wire.h"

#define GRAPH (&tn_tf__graph__descriptor)
/* node { name: "a" op: "NoOp" } */
#define NO_OP          \
    "\x0a\x09\x0a\x01" \
    "a"                \
    "\x12\x04NoOp"
/* ir_version: 8 graph { name: "g" } opset_import { version: 17 } */
#define EMPTY_ONNX "\x08\x08\x3a\x03\x12\x01g\x42\x02\x10\x11"

static tn_status try_bytes(files *f, const char *name, tn_bytes contents)
{
    files_put(f, name, contents);
    return files_try(f, name, &(tn_model *){NULL});
}

static tn_status try_text(files *f, const char *text)
{
    return try_bytes(f, "model.pbtxt", (tn_bytes){(const uint8_t *)text, strlen(text)});
}

static void unknown_fields_come_back(void **state)
{
    tn_bytes file = BYTES("\x0a\x0c\x0a\x01"
                          "a"
                          "\x12\x04NoOp\xa0\x06\x07"
                          "\x9a\x06\x02hi");
    files_put(*state, "in.pb", file);
    assert_ok(tn_write_model(files_read(*state, "in.pb"), files_path(*state, "out.pb")));
    assert_same_bytes(files_get(*state, "out.pb"), file);
}

static void contents_count_for_more_than_the_ending(void **state)
{
    files_put(*state, "a.onnx", BYTES(NO_OP));
    files_put(*state, "b.pb", BYTES(EMPTY_ONNX));
    files_put_text(*state, "c.pb", "node { name: 'a' op: 'NoOp' }");
    files_put(*state, "d.pbtxt", BYTES(NO_OP));
    assert_int_equal(tn_model_format(files_read(*state, "a.onnx")), TN_TENSORFLOW);
    assert_int_equal(tn_model_opset(files_read(*state, "b.pb"), ""), 17);
    assert_int_equal(files_read(*state, "c.pb")->graph->node_count, 1);
    assert_int_equal(files_read(*state, "d.pbtxt")->file_size, sizeof NO_OP - 1);
}

static void other_files_are_called_what_they_are(void **state)
{
    files *f = *state;
    assert_fails(try_bytes(f, "m.pb", BYTES("")), TN_INVALID, "empty");
    assert_fails(try_text(f, "# nothing\n"), TN_INVALID, "no graph");
    assert_fails(try_text(f, "version https://git-lfs.github.com/spec/v1\n"), TN_INVALID,
                 "Git LFS");
    assert_fails(try_bytes(f, "m.pb", BYTES("\x1c\0\0\0TFL3")), TN_INVALID, "TensorFlow Lite");
    assert_fails(try_bytes(f, "m.pb", BYTES("\xff\xfen\0o\0")), TN_INVALID, "UTF-16");
    assert_fails(files_try(f, ".", &(tn_model *){NULL}), TN_INVALID, "no saved_model.pb");
    assert_fails(files_try(f, "absent", &(tn_model *){NULL}), TN_IO_ERROR, "cannot open");
}

static void damage_is_reported_with_its_offset(void **state)
{
    files *f = *state;
    assert_fails(try_bytes(f, "m.pb", BYTES(NO_OP "\x0a\x09\x0a\x01")), TN_INVALID,
                 "byte 11: a field is cut off");
    assert_fails(try_bytes(f, "m.pb", BYTES("\x0a\x02\x08\x01")), TN_INVALID,
                 "byte 2: the field 'name' of a Node has the wrong type");
    assert_fails(try_bytes(f, "m.pb",
                           BYTES("\x0a\x04\x0a\x02"
                                 "a\0")),
                 TN_INVALID, "holds a NUL");
    assert_fails(try_bytes(f, "m.pb", BYTES("\x0a\x04\x0a\x02\xc0\x80")), TN_INVALID, "not UTF-8");
    assert_fails(try_bytes(f, "m.pb", BYTES(NO_OP "\xc2\xa3\x09\x00")), TN_INVALID, "reserved");
    for (size_t size = 1; size < sizeof EMPTY_ONNX - 1; size++)
        assert_int_equal(try_bytes(f, "m.onnx", (tn_bytes){BYTES(EMPTY_ONNX).data, size}),
                         TN_INVALID);
}

static void nesting_is_bounded(void **state)
{
    enum { LEVELS = 3000 };
    static uint8_t wire[3 * LEVELS]; /* A node's type, whose arguments nest. */
    for (size_t i = 0; i < LEVELS; i++) {
        size_t left = sizeof wire - 3 * (i + 1);
        uint8_t tag = i == 0 ? 0x0a : i == 1 ? 0x3a : 0x12;
        memcpy(wire + 3 * i, (uint8_t[]){tag, (uint8_t)(left | 0x80), (uint8_t)(left >> 7)}, 3);
    }
    assert_fails(try_bytes(*state, "m.pb", (tn_bytes){wire, sizeof wire}), TN_INVALID, "nested");

    tn_text text = {((files *)*state)->arena};
    tn_text_add(&text, "node { experimental_type {");
    for (int i = 0; i < LEVELS; i++)
        tn_text_add(&text, "args {");
    assert_fails(try_text(*state, tn_text_string(&text)), TN_INVALID, "nested");
}

static const char *constant_of_100(files *f, const char *before, const char *item,
                                   const char *after)
{
    tn_text text = {f->arena};
    tn_text_printf(&text,
                   "node { name: 'w' op: 'Const' attr { key: 'dtype' value { type: DT_FLOAT } } "
                   "attr { key: 'value' value { tensor { dtype: DT_FLOAT "
                   "tensor_shape { dim { size: 100 } } %s",
                   before);
    for (int i = 0; i < 100; i++)
        tn_text_add(&text, item);
    tn_text_printf(&text, "%s } } } } node { name: 'last' op: 'NoOp' }", after);
    return tn_text_string(&text);
}

static void weights_stay_in_the_file(void **state)
{
    files *f = *state;
    const char *texts[] = {constant_of_100(f, "tensor_content: '", "\\0\\0\\300?", "'"),
                           constant_of_100(f, "", "float_val: 1.5 ", "")};
    for (int i = 0; i < TN_COUNT(texts); i++) {
        tn_bytes file = files_encode(f, GRAPH, texts[i]);
        tn_message *message;
        assert_ok(tn_unpack(f->arena, GRAPH, file, &message));
        uint8_t *weights = memmem(file.data, file.size, "\0\0\300?", 4);
        assert_non_null(weights);
        weights[3] = 0x40; /* Only what points into the file sees this. */
        uint8_t *packed = tn_alloc(f->arena, 2, file.size);
        assert_same_bytes((tn_bytes){packed, protobuf_c_message_pack(message, packed)}, file);

        tn_model *model = files_read_encoded(f, GRAPH, texts[i]);
        assert_true(tn_tensor_real(tensor_attr(model->graph, "w", "value"), 99) == 1.5);
        assert_written_as(f, model, texts[i]);
    }
}

static void weights_in_pieces_are_joined_in_order(void **state)
{
    files *f = *state;
    /* A model with an initialiser of 65 floats: a packed run of 64 zeros, then a lone 2. */
    tn_text file = {f->arena};
    tn_text_bytes(&file, "\x08\x08\x42\x02\x10\x11\x3a\x92\x02\x2a\x8f\x02", 12);
    tn_text_bytes(&file, "\x08\x41\x10\x01\x42\x01w\x22\x80\x02", 10);
    tn_text_bytes(&file, (float[64]){0}, 256);
    tn_text_bytes(&file, "\x25\0\0\0\x40", 5);
    files_put(f, "m.onnx", (tn_bytes){(const uint8_t *)file.data, file.size});
    const tn_tensor *w = tensor_attr(files_read(f, "m.onnx")->graph, "w", "value");
    assert_true(tn_tensor_real(w, 0) == 0 && tn_tensor_real(w, 64) == 2);
}

static void text_may_be_spelled_in_every_way(void **state)
{
    static const char *const spellings[] = {
        "node{name:\"a\" op:\"NoOp\"}",
        "\xef\xbb\xbf# a graph\r\nnode {\r\n  name: 'a' # its name\r\n\top: 'NoOp'\r\n}\r\n",
        "node: < op: 'No' \"Op\"; name: '\\141', >;",
        "node: [{ name: '\\x61', op: 'NoOp', input: [] }]",
    };
    for (int i = 0; i < TN_COUNT(spellings); i++)
        assert_same_bytes(files_encode(*state, GRAPH, spellings[i]), BYTES(NO_OP));
    assert_same_bytes(
        files_encode(*state, GRAPH,
                     "node { attr { value { list { i: [-1, 0x10] f: [1f, -inf] b: [t, 0, True] "
                     "type: [DT_INT32, 9] } } } }"),
        BYTES("\x0a\x26\x2a\x24\x12\x22\x0a\x20\x1a\x0b\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x10"
              "\x22\x08\0\0\x80\x3f\0\0\x80\xff\x2a\x03\1\0\1\x32\x02\3\x09"));
}

static void mistakes_in_text_are_located(void **state)
{
    files *f = *state;
    assert_fails(try_text(f, "node {\n  nmae: 'a' }"), TN_INVALID, "line 2, column 3");
    assert_fails(try_text(f, "node { inptu: 'a' }"), TN_INVALID, "'input'");
    assert_fails(try_text(f, "node { name: 'a'"), TN_INVALID, "expected '}', at the end");
    assert_fails(try_text(f, "node { name: 'a' name: 'b' }"), TN_INVALID, "already has");
    assert_fails(try_text(f, "node { attr { value { i: 1 f: 1 } } }"), TN_INVALID, "field 'i'");
    assert_fails(try_text(f, "node { attr { value { type: DT_FLAOT } } }"), TN_INVALID, "DT_FLOAT");
    assert_fails(try_text(f, "versions { producer: 3000000000 }"), TN_INVALID, "out of range");
    assert_fails(try_text(f, "node { name: 'a\\0' }"), TN_INVALID, "NUL");
}

static void text_is_written_as_tensorflow_lays_it_out(void **state)
{
    static const char text[] =
        "node {\n  name: \"a\"\n  op: \"Unknown\"\n  attr {\n    key: \"k\"\n"
        "    value {\n      list {\n        s: \"\\\"\\012\\377\"\n"
        "        f: 0.1\n        b: false\n        type: DT_HALF_REF\n"
        "      }\n    }\n  }\n}\nversions {\n  producer: 27\n}\n";
    assert_ok(
        tn_write_model(files_read_encoded(*state, GRAPH, text), files_path(*state, "o.PBTXT")));
    assert_same_bytes(files_get(*state, "o.PBTXT"), BYTES(text));
}

static void a_model_is_not_written_under_the_other_formats_ending(void **state)
{
    files *f = *state;
    files_put(f, "a.pb", BYTES(NO_OP));
    files_put(f, "b.onnx", BYTES(EMPTY_ONNX));
    assert_fails(tn_write_model(files_read(f, "a.pb"), files_path(f, "b.onnx")), TN_INVALID,
                 "ONNX");
    assert_same_bytes(files_get(f, "b.onnx"), BYTES(EMPTY_ONNX));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(unknown_fields_come_back),
        FILE_TEST(contents_count_for_more_than_the_ending),
        FILE_TEST(other_files_are_called_what_they_are),
        FILE_TEST(damage_is_reported_with_its_offset),
        FILE_TEST(nesting_is_bounded),
        FILE_TEST(weights_stay_in_the_file),
        FILE_TEST(weights_in_pieces_are_joined_in_order),
        FILE_TEST(text_may_be_spelled_in_every_way),
        FILE_TEST(mistakes_in_text_are_located),
        FILE_TEST(text_is_written_as_tensorflow_lays_it_out),
        FILE_TEST(a_model_is_not_written_under_the_other_formats_ending),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
