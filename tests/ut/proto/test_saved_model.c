#include <unistd.h>

#include "proto/files.h"
#include "proto/saved_model/sstable.h"

extern const tn_schema tn_tf__bundle_entry__descriptor, tn_tf__saved_graph__descriptor,
    tn_tf__saved_model__descriptor;

#define ATTR(key, value) " attr { key: '" key "' value { " value " } } "
#define NODE(name, op, inputs, rest) \
    "node { name: '" name "' op: '" op "' input: [" inputs "] " rest " } "
#define TYPE(key) ATTR(key, "type: DT_UINT8")
#define INPUT(name) NODE(name, "Placeholder", "", TYPE("dtype"))
#define IDENTITY(name, input) NODE(name, "Identity", "'" input "'", TYPE("T"))
#define PORT(role, key, tensor) \
    role " { key: '" key "' value { name: '" tensor "' dtype: DT_UINT8 } } "
#define SIGNATURE(name, ports) "signature_def { key: '" name "' value { " ports " } } "
#define SERVING(ports) SIGNATURE("serving_default", ports)
#define SAVED(graph, rest)                                                                         \
    "saved_model_schema_version: 1 meta_graphs { meta_info_def { tags: 'serve' unused { a: ['}', " \
    "-1.5e3] } } graph_def { " graph " } " rest " }"

/* TensorFlow 1 restores in the main graph. The arguments are a dtype, a key and a slice. */
#define RESTORING(dtype, key, slice)                                                      \
    "meta_graphs { graph_def {"                                                           \
    "  node { name: 'v' op: 'VariableV2' attr { key: 'dtype' value { type: " dtype " } }" \
    "    attr { key: 'shape' value { shape { unknown_rank: true } } } }"                  \
    "  node { name: 'keys' op: 'Const'"                                                   \
    "    attr { key: 'value' value { tensor { string_val: '" key "' } } } }"              \
    "  node { name: 'slices' op: 'Const'"                                                 \
    "    attr { key: 'value' value { tensor { string_val: '" slice "' } } } }"            \
    "  node { name: 'load' op: 'RestoreV2' input: ['file', 'keys', 'slices'] }"           \
    "  node { name: 'restore' op: 'Assign' input: ['v', 'load'] } }"                      \
    "saver_def { restore_op_name: 'restore' version: V2 }"                                \
    "signature_def { key: 'only' value { outputs { key: 'v' value { name: 'v:0' } } } } }"

/* TensorFlow 2 does it in a function. */
static const char restoring_in_a_function[] =
    "meta_graphs { graph_def {"
    "  node { name: 'w' op: 'VarHandleOp' attr { key: 'dtype' value { type: DT_UINT8 } }"
    "    attr { key: 'shape' value { shape { dim { size: 1 } } } } }"
    "  node { name: 'w_1' op: 'VarHandleOp' attr { key: 'dtype' value { type: DT_UINT8 } }"
    "    attr { key: 'shape' value { shape { dim { size: 2 } } } } }"
    "  node { name: 'y' op: 'Unknown' input: ['w', 'w_1'] }"
    "  node { name: 'restore' op: 'StatefulPartitionedCall' input: ['file', 'w', 'w_1']"
    "    attr { key: 'f' value { func { name: 'load' } } } }"
    "  library { function {"
    "    signature { name: 'load' input_arg: [{ name: 'file' }, { name: 'a' }, { name: 'b' }] }"
    "    node_def { name: 'keys' op: 'Const'"
    "      attr { key: 'value' value { tensor { string_val: ['l/0', 'l/1'] } } } }"
    "    node_def { name: 'slices' op: 'Const' attr { key: 'value' value { tensor {} } } }"
    "    node_def { name: 'all' op: 'RestoreV2'"
    "      input: ['file', 'keys:output:0', 'slices:output:0'] }"
    "    node_def { name: 'second' op: 'Identity' input: 'all:tensors:1' }"
    "    node_def { name: 'set_a' op: 'AssignVariableOp' input: ['a', 'second:output:0'] }"
    "    node_def { name: 'set_b' op: 'AssignVariableOp' input: ['b', 'all:tensors:0'] } } } }"
    "saver_def { restore_op_name: 'restore' }"
    "signature_def { key: 'only' value { outputs { key: 'y' value { name: 'y:0' } } } } }";

typedef struct entry {
    tn_bytes key;
    const char *fields;
    tn_bytes contents, summed; /* The latter is what the checksum covers, if not the former. */
} entry;

#define VECTOR(size) "dtype: DT_UINT8 shape { dim { size: " #size " } }"
#define MATRIX(rows) "dtype: DT_UINT8 shape { dim { size: " #rows " } dim { size: 2 } }"
#define SHARD(number) "variables/variables.data-0000" #number "-of-00002"

static void add_row(tn_text *block, tn_bytes key, tn_bytes value)
{
    tn_text_bytes(block, (uint8_t[]){0, (uint8_t)key.size, (uint8_t)value.size}, 3);
    tn_text_bytes(block, key.data, key.size);
    tn_text_bytes(block, value.data, value.size);
}

/* Snappy's encoding of what began at `start`, which ends in four zeros: its size, a literal up to
 * the first of those, and a copy of three bytes from one back. */
static void compress(tn_text *file, size_t start)
{
    size_t size = file->size - start, literal = size - 3;
    const char *plain = tn_strndup(file->arena, file->data + start, size);
    assert_true(size < 0x80);
    file->size = start;
    tn_text_bytes(file, (uint8_t[]){(uint8_t)(size + 4), 60 << 2, (uint8_t)(literal - 1)}, 3);
    tn_text_bytes(file, plain, literal);
    tn_text_bytes(file, (uint8_t[]){2 << 2 | 2, 1, 0, 3 << 2}, 4); /* Then a literal of four. */
}

/* Ends the block that began at `start`, and gives its handle. */
static tn_bytes end_block(tn_text *file, size_t start, bool is_compressed)
{
    tn_text_bytes(file, "\0\0\0\0", 4); /* One restart. */
    if (is_compressed)
        compress(file, start);
    tn_text_bytes(file, (uint8_t[]){1, 0, 0, 0, is_compressed}, 5);
    size_t size = file->size - start - 1;
    uint32_t crc = tn_masked_crc(tn_crc32c(0, (tn_bytes){(uint8_t *)file->data + start, size + 1}));
    tn_text_bytes(file, &crc, sizeof crc);
    uint8_t handle[] = {(uint8_t)(start | 0x80), (uint8_t)(start >> 7), (uint8_t)(size | 0x80),
                        (uint8_t)(size >> 7)};
    return (tn_bytes){tn_memdup(file->arena, handle, 1, sizeof handle), sizeof handle};
}

static tn_bytes bytes_of(const tn_text *text)
{
    return (tn_bytes){(const uint8_t *)(text->size ? text->data : ""), text->size};
}

/* The entries alternate between two shards. */
static void put_checkpoint_as(files *f, const entry *entries, int count, bool is_compressed)
{
    tn_text index = {f->arena}, shards[] = {{f->arena}, {f->arena}};
    add_row(&index, BYTES(""), BYTES("\x08\x02"));
    for (int i = 0; i < count; i++) {
        entry e = entries[i];
        const char *text =
            tn_format(f->arena, "%s shard_id: %d offset: %zu size: %zu crc32c: %u", e.fields, i % 2,
                      shards[i % 2].size, e.contents.size,
                      tn_masked_crc(tn_crc32c(0, e.summed.size ? e.summed : e.contents)));
        add_row(&index, e.key, files_encode(f, &tn_tf__bundle_entry__descriptor, text));
        tn_text_bytes(&shards[i % 2], e.contents.data, e.contents.size);
    }
    tn_bytes rows = end_block(&index, 0, is_compressed);
    size_t start = index.size;
    add_row(&index, BYTES("~"), rows);
    uint8_t footer[48] = {[40] = 0x57, 0xfb, 0x80, 0x8b, 0x24, 0x75, 0x47, 0xdb};
    memcpy(footer + 2, end_block(&index, start, is_compressed).data, 4);
    tn_text_bytes(&index, footer, sizeof footer);
    files_put(f, "variables/variables.index", bytes_of(&index));
    files_put(f, SHARD(0), bytes_of(&shards[0]));
    files_put(f, SHARD(1), bytes_of(&shards[1]));
}

static void put_checkpoint(files *f, const entry *entries, int count)
{
    put_checkpoint_as(f, entries, count, false);
}

static tn_status try_saved(files *f, const char *text)
{
    files_put_text(f, "saved_model.pbtxt", text);
    return files_try(f, ".", &(tn_model *){NULL});
}

static tn_model *read_saved(files *f, const char *text)
{
    files_put_text(f, "saved_model.pbtxt", text);
    return files_read(f, ".");
}

static const tn_tensor *restored(files *f, const char *text)
{
    return tensor_attr(read_saved(f, text)->graph, "v", "_initial_value");
}

static void the_checksum_is_crc32c(void **state)
{
    assert_int_equal(tn_crc32c(0, BYTES("123456789")), 0xe3069283);
    assert_int_equal(tn_crc32c(tn_crc32c(0, BYTES("1234")), BYTES("56789")), 0xe3069283);
    assert_int_equal(tn_masked_crc(1 << 15), 0xa282ead9);
}

static void inputs_and_outputs_go_by_their_keys(void **state)
{
    tn_model *model = read_saved(
        *state,
        SAVED(INPUT("y") IDENTITY("x", "y") IDENTITY("last", "x") IDENTITY("training", "missing"),
              SERVING(PORT("outputs", "y", "last:0") PORT("outputs", "a b", "x:0")
                          PORT("inputs", "x", "y:0"))));
    assert_string_equal(tn_graph_output_label(model->graph, 0), "a b");
    assert_written_as(*state, model,
                      INPUT("x") IDENTITY("x_1", "x") IDENTITY("last", "x_1") IDENTITY("a_b", "x_1")
                          IDENTITY("y", "last:0"));
}

static void any_tensor_may_be_an_input(void **state)
{
    tn_model *model = read_saved(
        *state,
        SAVED(NODE("source", "Unknown", "", "") IDENTITY("y", "source:1"),
              SIGNATURE("only", PORT("inputs", "x", "source:1") PORT("outputs", "y", "y:0"))));
    assert_written_as(*state, model, INPUT("x") IDENTITY("y", "x"));
}

static void a_signature_is_chosen_by_name(void **state)
{
#define FIRST SIGNATURE("first", PORT("outputs", "a", "a:0"))
#define SECOND SIGNATURE("second", PORT("outputs", "b", "b:0"))
    files *f = *state;
    const char *text =
        SAVED(INPUT("a") INPUT("b"), FIRST SECOND SIGNATURE("__saved_model_init_op", ""));
    assert_fails(try_saved(f, text), TN_INVALID, "'serving_default', only 'first', 'second'");
    tn_model *model;
    assert_ok(tn_read_model(f->arena, f->ops, f->folder, (tn_load_options){"second"}, &model));
    assert_written_as(f, model, INPUT("b"));
    assert_fails(tn_read_model(f->arena, f->ops, files_path(f, "written"),
                               (tn_load_options){"second"}, &model),
                 TN_INVALID, "not a SavedModel");
}

static void variables_are_matched_through_the_restore_function(void **state)
{
    const entry entries[] = {{BYTES("l/0"), VECTOR(2), BYTES("\1\2")},
                             {BYTES("l/1"), VECTOR(1), BYTES("\3")}};
    put_checkpoint(*state, entries, TN_COUNT(entries));
    tn_graph *graph = read_saved(*state, restoring_in_a_function)->graph;
    assert_tensor(*state, tensor_attr(graph, "w", "_initial_value"), "uint8[1]", "3");
    assert_tensor(*state, tensor_attr(graph, "w_1", "_initial_value"), "uint8[2]", "1 2");
    assert_null(tn_lookup_value(graph, "restore"));
}

static void partitioned_variables_are_cut_and_joined(void **state)
{
#define ROWS(start) " slices { extent { start: " #start " length: 2 } extent { length: 2 } }"
    const entry entries[] = {
        {BYTES("\0part\0\1\1\2\x80\x82\x80\x82"), MATRIX(2), BYTES("\1\2\3\4")},
        {BYTES("\0part\0\1\1\2\x82\x82\x80\x82"), MATRIX(2), BYTES("\5\6\7\10")},
        {BYTES("part"), MATRIX(4) ROWS(0) ROWS(2)},
    };
    files *f = *state;
    put_checkpoint(f, entries, TN_COUNT(entries));
    assert_tensor(f, restored(f, RESTORING("DT_UINT8", "part", "4 2 2,2:0,2")), "uint8[2,2]",
                  "5 6 7 8");
    assert_tensor(f, restored(f, RESTORING("DT_UINT8", "part", "")), "uint8[4,2]",
                  "1 2 3 4 5 6 7 8");
    assert_tensor(f, restored(f, RESTORING("DT_UINT8", "part", "4 2 -:1,1")), "uint8[4,1]",
                  "2 4 6 8");
    assert_fails(try_saved(f, RESTORING("DT_UINT8", "part", "4 2 3,2:-")), TN_INVALID,
                 "does not fit");
    put_checkpoint(f, entries + 1, TN_COUNT(entries) - 1);
    assert_fails(try_saved(f, RESTORING("DT_UINT8", "part", "")), TN_INVALID,
                 "a piece of it is missing");
}

static void strings_are_restored(void **state)
{
    const entry strings = {BYTES("s"), "dtype: DT_STRING shape { dim { size: 2 } }",
                           BYTES("\2\1sum.xyz"), BYTES("\2\0\0\0\1\0\0\0sum.xyz")};
    put_checkpoint(*state, &strings, 1);
    assert_tensor(*state, restored(*state, RESTORING("DT_STRING", "s", "")), "string[2]",
                  "\"xy\" \"z\"");
}

static void a_model_can_load_without_its_checkpoint(void **state)
{
    files *f = *state;
    tn_model *model;
    files_put_text(f, "saved_model.pbtxt", RESTORING("DT_UINT8", "v", ""));
    assert_ok(tn_read_model(f->arena, f->ops, f->folder,
                            (tn_load_options){.allows_absent_weights = true}, &model));
    assert_fails(tn_model_check_weights(model), TN_INVALID, "variables/variables.index");
    assert_fails(tn_write_model(model, files_path(f, "out.pb")), TN_INVALID, "variables.index");
    assert_false(files_exist(f, "out.pb"));
}

static void a_bad_checkpoint_is_refused_by_name(void **state)
{
    files *f = *state;
    const char *text = RESTORING("DT_UINT8", "v", "");
    const entry v = {BYTES("v"), VECTOR(2), BYTES("\1\2")};
    assert_fails(try_saved(f, text), TN_INVALID, "variables/variables.index: cannot open");
    put_checkpoint(f, &v, 1);
    assert_fails(try_saved(f, RESTORING("DT_UINT8", "w", "")), TN_INVALID,
                 "tensor 'w': the checkpoint");
    assert_fails(try_saved(f, RESTORING("DT_FLOAT", "v", "")), TN_INVALID, "is uint8[2]");

    files_put(f, SHARD(0), BYTES("\1\3"));
    assert_fails(try_saved(f, text), TN_INVALID, SHARD(0) ": tensor 'v': the file is damaged");
    files_put(f, SHARD(0), BYTES("\1"));
    assert_fails(try_saved(f, text), TN_INVALID, SHARD(0) ": tensor 'v': the file is truncated");
    assert_int_equal(unlink(files_path(f, SHARD(1))), 0);
    assert_fails(try_saved(f, text), TN_INVALID, SHARD(1) ": cannot open");

    tn_bytes index = files_get(f, "variables/variables.index");
    uint8_t *damaged = tn_memdup(f->arena, index.data, index.size, 1);
    damaged[4] ^= 1;
    files_put(f, "variables/variables.index", (tn_bytes){damaged, index.size});
    assert_fails(try_saved(f, text), TN_INVALID, "variables.index: it is damaged");
}

static void a_meta_graph_is_read_with_the_checkpoint_beside_it(void **state)
{
    files *f = *state;
    const char *saved = RESTORING("DT_UINT8", "v", ""), *inner = strstr(saved, "graph_def");
    const char *text = tn_strndup(f->arena, inner, strlen(inner) - 1);
    files_put_text(f, "variables/as_text", text);
    files_put(f, "variables/variables.meta",
              files_encode(f, &tn_tf__saved_graph__descriptor, text));
    put_checkpoint(f, &(entry){BYTES("v"), VECTOR(2), BYTES("\1\2")}, 1);

    tn_graph *graph = files_read(f, "variables/variables.meta")->graph;
    assert_tensor(f, tensor_attr(graph, "v", "_initial_value"), "uint8[2]", "1 2");
    graph = files_read(f, "variables/as_text")->graph;
    assert_false(tn_has_attr(value_named(graph, "v")->node, "_initial_value"));
    assert_fails(files_try(f, "variables/variables.index", &(tn_model *){NULL}), TN_INVALID,
                 "part of a checkpoint");
}

static void a_signature_does_not_take_the_place_of_its_model(void **state)
{
    static const char *const parts[] = {"saved_model.pbtxt", "variables/variables.index", SHARD(0)};
    files *f = *state;
    put_checkpoint(f, &(entry){BYTES("v"), VECTOR(2), BYTES("\1\2")}, 1);
    tn_model *model = tn_model_copy(f->arena, read_saved(f, RESTORING("DT_UINT8", "v", "")));
    for (int i = 0; i < TN_COUNT(parts); i++)
        assert_fails(tn_write_model(model, files_path(f, parts[i])), TN_INVALID, "would be lost");
}

static void the_index_may_be_compressed(void **state)
{
    put_checkpoint_as(*state, &(entry){BYTES("v"), VECTOR(2), BYTES("\1\2")}, 1, true);
    assert_tensor(*state, restored(*state, RESTORING("DT_UINT8", "v", "")), "uint8[2]", "1 2");
}

#define VARIABLE(name) NODE(name, "VariableV2", "", TYPE("dtype") ATTR("shape", "shape {}"))

static void a_module_needs_no_version_and_no_restore_op(void **state)
{
    files *f = *state;
    const char *text = "meta_graphs { graph_def { " VARIABLE("v") "} " SIGNATURE("other", "")
        SIGNATURE("default", PORT("outputs", "v", "v:0")) "}";
    files_put(f, "saved_model.pb", files_encode(f, &tn_tf__saved_model__descriptor, text));
    put_checkpoint(f, &(entry){BYTES("v"), "dtype: DT_UINT8 shape {}", BYTES("\7")}, 1);
    assert_tensor(f, tensor_attr(files_read(f, ".")->graph, "v", "_initial_value"), "uint8[]", "7");
}

static void tags_choose_the_graph_and_train_is_never_guessed(void **state)
{
#define TAGGED(tags, node) \
    "meta_graphs { meta_info_def { tags: [" tags "] } graph_def { " INPUT(node) " } } "
#define TRAIN TAGGED("'train'", "a")
#define TPU TAGGED("'serve', 'tpu'", "b")
    static const struct {
        const char *text, *tags, *written, *refusal;
    } cases[] = {
        {TRAIN TPU TAGGED("'serve'", "c") TAGGED("", "d"), NULL, INPUT("c")},
        {TAGGED("'serve', 'train'", "a") TPU, NULL, INPUT("b")},
        {TRAIN TAGGED("", "d"), NULL, INPUT("d")},
        {TAGGED("'mine'", "d"), NULL, INPUT("d")},
        {TRAIN TPU, "train", INPUT("a")},
        {TRAIN TPU, "tpu, serve", INPUT("b")},
        {TPU TAGGED("", "d"), "", INPUT("d")},
        {TRAIN, .refusal = "choose with --tags from 'train'"},
        {TRAIN TAGGED("'eval'", "d"), .refusal = "from 'train', 'eval'"},
        {TPU TAGGED("'serve', 'gpu'", "d"), .refusal = "from 'serve,tpu', 'serve,gpu'"},
        {TRAIN TPU, "serve",
         .refusal = "no graph with the tags 'serve', only 'train', 'serve,tpu'"},
    };
    files *f = *state;
    for (int i = 0; i < TN_COUNT(cases); i++) {
        tn_model *model;
        files_put_text(f, "saved_model.pbtxt", cases[i].text);
        tn_status status = tn_read_model(f->arena, f->ops, f->folder,
                                         (tn_load_options){.tags = cases[i].tags}, &model);
        if (cases[i].refusal) {
            assert_fails(status, TN_INVALID, cases[i].refusal);
        } else {
            assert_ok(status);
            assert_written_as(f, model, cases[i].written);
        }
    }
}

#define TABLE(name) NODE(name, "HashTableV2", "", ATTR("shared_name", "s: 'shared'"))
#define FILL NODE("fill", "Unknown", "'table'", "")
#define READER(input) NODE("y", "Unknown", input, "")
#define READS SERVING(PORT("outputs", "y", "y:0"))
#define INIT_OP SIGNATURE("__saved_model_init_op", PORT("outputs", "init", "fill"))
#define COLLECTED(key) "collection_def { key: '" key "' value { node_list { value: 'fill' } } }"

static void a_tables_readers_wait_for_what_fills_it(void **state)
{
    static const char *const cases[][2] = {
        {SAVED(TABLE("table") FILL READER("'table'"), READS INIT_OP),
         TABLE("table") FILL READER("'table', '^fill'")},
        {SAVED(TABLE("table") FILL READER("'table'"), READS COLLECTED("legacy_init_op")),
         TABLE("table") FILL READER("'table', '^fill'")},
        {SAVED(TABLE("table") FILL READER("'table'"), READS COLLECTED("table_initializer")),
         TABLE("table") FILL READER("'table', '^fill'")},
        {SAVED(TABLE("table") FILL TABLE("same") READER("'same'"), READS INIT_OP),
         TABLE("table") FILL NODE("same", "HashTableV2", "'^fill'",
                                  ATTR("shared_name", "s: 'shared'")) READER("'same'")},
        {SAVED(TABLE("table") FILL READER(""), READS INIT_OP), READER("")},
    };
    for (int i = 0; i < TN_COUNT(cases); i++)
        assert_written_as(*state, read_saved(*state, cases[i][0]), cases[i][1]);
}

static void another_resource_from_the_checkpoint_is_refused(void **state)
{
    put_checkpoint(*state, &(entry){BYTES("v"), VECTOR(2), BYTES("\1\2")}, 1);
    assert_fails(
        try_saved(*state, SAVED(TABLE("table") NODE("load", "RestoreV2", "", "")
                                    NODE("import", "Deserialize", "'table', 'load', 'load:1'", "")
                                        READER("'table'"),
                                READS "saver_def { restore_op_name: 'import' }")),
        TN_UNSUPPORTED, "'table' (HashTableV2): its contents are in the checkpoint");
}

/* Writes the one signature as if the format's limit were lower by `reserved`, and reads it back. */
static tn_model *written_again(files *f, tn_model *model, size_t reserved)
{
    assert_ok(tn_write_saved_model(f->arena, &model, 1, files_path(f, "new/"), reserved));
    return files_read(f, "new");
}

static const tn_tensor *constant_operand(const tn_node *node, int index)
{
    const tn_tensor *tensor;
    assert_ok(tn_get_tensor(tn_input(node, index)->node, "value", &tensor));
    return tensor;
}

#define STRINGS(name, strings) \
    NODE(name, "Const", "", ATTR("value", "tensor { string_val: [" strings "] }"))

static void a_table_goes_from_checkpoint_to_checkpoint(void **state)
{
    files *f = *state;
    const entry columns[] = {{BYTES("k"), VECTOR(2), BYTES("\1\2")},
                             {BYTES("v"), VECTOR(2), BYTES("\7\6")}};
    put_checkpoint(f, columns, TN_COUNT(columns));
    tn_model *model =
        read_saved(f, SAVED(TABLE("table") STRINGS("keys", "'k', 'v'") STRINGS("slices", "")
                                NODE("load", "RestoreV2", "'file', 'keys', 'slices'", "")
                                    NODE("import", "LookupTableImportV2",
                                         "'table', 'load', 'load:1'", "") READER("'table'"),
                            READS "saver_def { restore_op_name: 'import' }"));
    for (int round = 0; round < 2; round++) {
        model = round ? written_again(f, model, 0) : model;
        const tn_node *reader = tn_lookup_value(model->graph, "table")->uses->user;
        reader = reader->controls.count ? reader->controls.at[0]->value->node : reader;
        assert_string_equal(reader->op_name, "LookupTableImportV2");
        assert_tensor(f, constant_operand(reader, 1), "uint8[2]", "1 2");
        assert_tensor(f, constant_operand(reader, 2), "uint8[2]", "7 6");
    }
    assert_true(files_exist(f, "new/variables/variables.index"));
}

static void weights_past_the_limit_go_into_a_checkpoint(void **state)
{
    files *f = *state;
    char weights[2001] = "";
    for (int i = 0; i < 2000; i++)
        weights[i] = (char)('a' + i % 26);
    tn_model *model = read_saved(
        f, tn_format(f->arena,
                     SAVED(NODE("w", "Const", "",
                                TYPE("dtype") ATTR("value", "tensor { dtype: DT_UINT8 tensor_shape "
                                                            "{ dim { size: 2000 } } "
                                                            "tensor_content: '%s' }"))
                               IDENTITY("y", "w"),
                           READS),
                     weights));
    written_again(f, model, 0);
    assert_false(files_exist(f, "new/variables/variables.index"));
    const tn_tensor *value = tensor_attr(written_again(f, model, INT32_MAX - 2000)->graph,
                                         "w/weights", "_initial_value");
    assert_int_equal(value->count, 2000);
    assert_memory_equal(tn_tensor_data(value), weights, 2000);
}

static void strings_go_into_a_checkpoint(void **state)
{
    files *f = *state;
    tn_model *model = read_saved(
        f, SAVED(NODE("v", "VariableV2", "",
                      ATTR("dtype", "type: DT_STRING") ATTR("shape", "shape { dim { size: 3 } }"))
                     NODE("words", "Const", "",
                          ATTR("dtype", "type: DT_STRING")
                              ATTR("value", "tensor { dtype: DT_STRING tensor_shape { dim { size: "
                                            "3 } } string_val: ['ab', '', 'c'] }"))
                         NODE("fill", "Assign", "'v', 'words'", ATTR("T", "type: DT_STRING"))
                             READER("'v'"),
                 READS INIT_OP));
    assert_tensor(f, tensor_attr(written_again(f, model, 0)->graph, "v", "_initial_value"),
                  "string[3]", "\"ab\" \"\" \"c\"");
}

static void the_init_op_may_assign_a_variable(void **state)
{
#define ASSIGNING(source)                                                                        \
    SAVED(VARIABLE("v") source NODE("fill", "Assign", "'v', 'source'", TYPE("T")) READER("'v'"), \
          READS INIT_OP)
    files *f = *state;
    const char *text =
        ASSIGNING(NODE("source", "Const", "",
                       TYPE("dtype") ATTR("value", "tensor { dtype: DT_UINT8 int_val: 7 }")));
    assert_tensor(f, restored(f, text), "uint8[]", "7");
    tn_model *model = read_saved(f, ASSIGNING(NODE("source", "Unknown", "", "")));
    assert_fails(tn_write_model(model, files_path(f, "out.pb")), TN_UNSUPPORTED,
                 "init op computes its value");
}

#define PATH NODE("path", "Placeholder", "", ATTR("dtype", "type: DT_STRING"))
#define ASSET(name) "{ tensor_info { name: 'path:0' } filename: '" name "' }"

/* `attrs` are those of the fill. */
static tn_model *read_vocabulary(files *f, const char *text, const char *dtype, const char *attrs)
{
    files_put_text(f, "assets/words", text);
    return read_saved(f, tn_format(f->arena,
                                   SAVED(PATH NODE("table", "HashTableV2", "",
                                                   ATTR("key_dtype", "type: DT_STRING")
                                                       ATTR("value_dtype", "type: %s"))
                                             NODE("fill", "InitializeTableFromTextFileV2",
                                                  "'table', 'path'", "%s") READER("'table'"),
                                         READS INIT_OP "asset_file_def " ASSET("words")),
                                   dtype, attrs));
}

static void a_vocabulary_is_built_in(void **state)
{
#define COLUMNS(key, value) ATTR("key_index", "i: " #key) ATTR("value_index", "i: " #value)
    files *f = *state;
    tn_model *model =
        read_vocabulary(f, "a b\r\nc\nd", "DT_INT64",
                        COLUMNS(-2, -1) ATTR("offset", "i: 5") ATTR("vocab_size", "i: 2"));
    const tn_node *fill = tn_lookup_node(model->graph, "fill", 4);
    assert_string_equal(fill->op_name, "InitializeTableV2");
    assert_tensor(f, constant_operand(fill, 1), "string[2]", "\"a b\" \"c\"");
    assert_tensor(f, constant_operand(tn_input(fill, 2)->node, 0), "int64[]", "5");
    assert_tensor(f, constant_operand(tn_input(fill, 2)->node, 1), "int64[]", "7");
    assert_int_equal(model->graph->inputs.count, 0);
    assert_fails(tn_write_model(model, files_path(f, "assets/words")), TN_INVALID, "would be lost");

    model = read_vocabulary(f, "1.5,a\n -2 ,b\n1.5,a\n", "DT_FLOAT",
                            COLUMNS(1, 0) ATTR("delimiter", "s: ','"));
    fill = tn_lookup_node(model->graph, "fill", 4);
    assert_tensor(f, constant_operand(fill, 1), "string[2]", "\"a\" \"b\"");
    assert_tensor(f, constant_operand(fill, 2), "float32[2]", "1.5 -2");

    static const char *const faults[][2] = {{"a\t1\n\nb\t2", "assets/words: line 2 is empty"},
                                            {"a\t1\nb", "line 2: it has no field 1"},
                                            {"a\t1x", "line 1: '1x' is no int64"}};
    for (int i = 0; i < TN_COUNT(faults); i++)
        assert_fails(tn_write_model(read_vocabulary(f, faults[i][0], "DT_INT64", COLUMNS(0, 1)),
                                    files_path(f, "out.pb")),
                     TN_UNSUPPORTED, faults[i][1]);
}

static void an_asset_is_read_only_from_the_models_folder(void **state)
{
#define READING(op, name)                                                                \
    SAVED(PATH NODE("y", op, "'path'", ""),                                              \
          READS "collection_def { key: 'saved_model_assets' value { any_list { value { " \
                "[type.googleapis.com/tensorflow.AssetFileDef] " ASSET(name) " } } } }")
    files *f = *state;
    const char *out = files_path(f, "out.pb");
    files_put_text(f, "assets/words", "all\n");
    assert_tensor(f, tensor_attr(read_saved(f, READING("ReadFile", "words"))->graph, "y", "value"),
                  "string[]", "\"all\\012\"");
    assert_fails(tn_write_model(read_saved(f, READING("ReadFile", "../../secret")), out),
                 TN_UNSUPPORTED, "outside the model's folder");
    assert_fails(tn_write_model(read_saved(f, READING("Unknown", "words")), out), TN_UNSUPPORTED,
                 "assets/words: only a vocabulary");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(the_checksum_is_crc32c),
        FILE_TEST(inputs_and_outputs_go_by_their_keys),
        FILE_TEST(any_tensor_may_be_an_input),
        FILE_TEST(a_signature_is_chosen_by_name),
        FILE_TEST(variables_are_matched_through_the_restore_function),
        FILE_TEST(partitioned_variables_are_cut_and_joined),
        FILE_TEST(strings_are_restored),
        FILE_TEST(a_model_can_load_without_its_checkpoint),
        FILE_TEST(a_bad_checkpoint_is_refused_by_name),
        FILE_TEST(a_meta_graph_is_read_with_the_checkpoint_beside_it),
        FILE_TEST(a_signature_does_not_take_the_place_of_its_model),
        FILE_TEST(the_index_may_be_compressed),
        FILE_TEST(a_module_needs_no_version_and_no_restore_op),
        FILE_TEST(tags_choose_the_graph_and_train_is_never_guessed),
        FILE_TEST(a_tables_readers_wait_for_what_fills_it),
        FILE_TEST(another_resource_from_the_checkpoint_is_refused),
        FILE_TEST(a_table_goes_from_checkpoint_to_checkpoint),
        FILE_TEST(weights_past_the_limit_go_into_a_checkpoint),
        FILE_TEST(strings_go_into_a_checkpoint),
        FILE_TEST(the_init_op_may_assign_a_variable),
        FILE_TEST(a_vocabulary_is_built_in),
        FILE_TEST(an_asset_is_read_only_from_the_models_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
