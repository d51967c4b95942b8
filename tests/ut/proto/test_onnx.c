#include "graph/builder.h"
#include "proto/files.h"

#define ONNX (&tn_onnx__model__descriptor)
#define MODEL_AT(ir, graph) \
    "ir_version: " #ir " graph { name: 'g' " graph " } opset_import { domain: '' version: 17 } "
#define MODEL(graph) MODEL_AT(8, graph)
#define TYPED(role, name, dims) \
    role " { name: '" name "' type { tensor_type { elem_type: 1 shape { " dims " } } } } "
#define INPUT(name) TYPED("input", name, "")
#define OUTPUT(name) TYPED("output", name, "")
#define SIZE(size) "dim { dim_value: " #size " } "
#define NAMED(name) "dim { dim_param: '" name "' } "
#define NODE(output, op, inputs, rest) \
    "node { input: [" inputs "] output: '" output "' op_type: '" op "' " rest " } "
#define RELU(output, input) NODE(output, "Relu", "'" input "'", "")
#define BODY(attr, graph) "attribute { name: '" attr "' type: GRAPH g { name: 'b' " graph " } } "
#define HOLDER(output, graph) NODE(output, "Holder", "", BODY("body", graph))
#define ONE(name) "initializer { name: '" name "' data_type: 1 raw_data: '\\0\\0\\200?' } "

static const char every_kind[] =
    "ir_version: 8 producer_name: 'test' functions { name: 'f' }"
    "opset_import: [{ domain: '' version: 17 }, { domain: 'custom' version: 1 }]"
    "graph {"
    "  initializer { name: 'w' data_type: 1 float_data: 1 }"
    "  input { name: 'x' type { tensor_type { elem_type: 1 shape { dim: ["
    "    { dim_param: 'batch size' }, { dim_param: '?' }, { dim_value: -1 }, { dim_value: 3 }"
    "  ] } } } }"
    "  input { name: 's' type { sequence_type {} } doc_string: 'a list' }"
    "  node { name: 'n' op_type: 'Odd' domain: 'custom' doc_string: 'odd\\0'"
    "    input: ['x', '', 'w'] output: ['', 'y']"
    "    attribute { name: 'z' type: INT i: 0 }"
    "    attribute { name: 'f' type: FLOAT f: 0.5 }"
    "    attribute { name: 'is' type: INTS }"
    "    attribute { name: 'ss' type: STRINGS strings: 'a' }"
    "    attribute { name: 't' type: TENSOR t { data_type: 8 dims: 1 string_data: 'a' } } }"
    "  value_info { name: 'y' type { tensor_type { shape { dim: ["
    "    { dim_param: 'batch size' }, { dim_param: 'unk' } ] } } } }"
    "  output { name: 'y' }"
    "}";

static const char *shape_text(files *f, tn_shape shape)
{
    return tn_type_text(f->arena, TN_UNTYPED, shape) + 1;
}

static void what_is_not_touched_comes_back(void **state)
{
    tn_model *model = files_read_encoded(*state, ONNX, every_kind);
    assert_written_as(*state, tn_model_copy(model->arena, model), every_kind);
    tn_node *node = model->graph->last;
    for (int i = 0; i < node->attrs.count; i++)
        node->attrs.at[i].origin = NULL;
    tn_put_bool(node, "_need_infer_again", true);
    assert_written_as(*state, model, every_kind);
}

static void only_inputs_bring_symbols(void **state)
{
    tn_graph *graph = files_read_encoded(*state, ONNX, every_kind)->graph;
    tn_shape shape;
    assert_ok(tn_get_shape(value_named(graph, "x")->node, "shape", &shape));
    assert_string_equal(shape_text(*state, shape), "[batch_size,x_1,x_2,3]");
    assert_string_equal(shape_text(*state, value_named(graph, "y")->declared->shape),
                        "[batch_size,?]");
    assert_int_equal(tn_graph_input_count(graph), 2);
    assert_null(tn_input(graph->last, 1));
}

static void tensors_are_decoded(void **state)
{
#define INITIALIZER(rest) MODEL("initializer { name: 'w' dims: 2 " rest " }")
    static const char *const cases[][3] = {
        {INITIALIZER("data_type: 1 float_data: [1, 2]"), "float32[2]", "1 2"},
        {INITIALIZER("data_type: 3 int32_data: [-1, 2]"), "int8[2]", "-1 2"},
        {INITIALIZER("data_type: 9 int32_data: [1, 0]"), "bool[2]", "1 0"},
        {INITIALIZER("data_type: 10 int32_data: [15360, 49152]"), "float16[2]", "1 -2"},
        {INITIALIZER("data_type: 12 uint64_data: [4000000000, 1]"), "uint32[2]", "4e+09 1"},
        {INITIALIZER("data_type: 4 raw_data: '\\1\\1\\2\\0'"), "uint16[2]", "257 2"},
        {INITIALIZER("data_type: 8 string_data: ['a', '']"), "string[2]", "\"a\" \"\""},
        {INITIALIZER("data_type: 22 raw_data: '\\x8f'"), "int4[2]", "-1 -8"},
        {INITIALIZER("data_type: 21 int32_data: 0x8f"), "uint4[2]", "15 8"},
        {INITIALIZER("data_type: 26 int32_data: 6"), "int2[2]", "-2 1"},
        {INITIALIZER("data_type: 17 int32_data: [0x38, 0xfe]"), "float8_e4m3fn[2]", "1 -448"},
        {INITIALIZER("data_type: 27 int32_data: [8, 63]"), "float6_e2m3fn[2]", "1 -7.5"},
    };
    for (int i = 0; i < TN_COUNT(cases); i++)
        assert_tensor(
            *state, tensor_attr(files_read_encoded(*state, ONNX, cases[i][0])->graph, "w", "value"),
            cases[i][1], cases[i][2]);
}

static void any_byte_but_zero_is_true(void **state)
{
    tn_model *model =
        files_read_encoded(*state, ONNX, INITIALIZER("data_type: 9 raw_data: '\\377\\0'"));
    assert_memory_equal(tn_tensor_data(tensor_attr(model->graph, "w", "value")), "\1\0", 2);
}

static void tensors_beyond_tenon_are_carried_along(void **state)
{
    const char *text =
        MODEL("initializer { name: 'new' dims: 2 data_type: 99 raw_data: 'a' }"
              "sparse_initializer { values { name: 'vast' data_type: 1 dims: 0 } dims: "
              "0x10000000000 }" NODE("y", "Add", "'new', 'vast'", "") OUTPUT("y"));
    tn_model *model = files_read_encoded(*state, ONNX, text);
    assert_int_equal(value_named(model->graph, "new")->node->kind, TN_OPAQUE);
    assert_int_equal(value_named(model->graph, "vast")->node->kind, TN_OPAQUE);
    assert_written_as(*state, model, text);
}

static void sparse_tensors_are_read_dense_and_written_sparse(void **state)
{
#define SPARSE_AT(indices)                                                                     \
    MODEL("sparse_initializer { values { name: 'w' data_type: 1 dims: 2 float_data: [5, 7] } " \
          "indices { " indices " } dims: [2, 2] }")
    static const char *const texts[] = {
        SPARSE_AT("data_type: 7 dims: 2 int64_data: [2, 1]"),
        SPARSE_AT("data_type: 3 dims: [2, 2] int32_data: [1, 0, 0, 1]"),
    };
    for (int i = 0; i < TN_COUNT(texts); i++) {
        tn_model *model = files_read_encoded(*state, ONNX, texts[i]);
        assert_tensor(*state, tensor_attr(model->graph, "w", "value"), "float32[2,2]", "0 7 5 0");
        assert_written_as(*state, model, texts[i]);
    }
}

static void an_initialiser_that_is_an_input_is_its_default(void **state)
{
    const char *text = MODEL(ONE("w") INPUT("w") RELU("y", "w") OUTPUT("y"));
    tn_model *model = files_read_encoded(*state, ONNX, text);
    tn_node *input = value_named(model->graph, "w")->node;
    assert_int_equal(input->kind, TN_INPUT);
    assert_non_null(tn_producer(input, 0, TN_CONST));
    assert_written_as(*state, model, text);
}

static tn_value *add_one(files *f, tn_graph *graph, const char *name)
{
    tn_value *value;
    const tn_tensor *one = tn_tensor_from(f->arena, TN_FLOAT32, tn_scalar_shape(), TN_INT8, "\1");
    assert_ok(tn_add_const(graph, name, one, &value));
    return value;
}

static void before_ir_4_initialisers_are_constants_listed_as_inputs(void **state)
{
    tn_model *model = files_read_encoded(
        *state, ONNX,
        MODEL_AT(3, ONE("gone") ONE("w") INPUT("gone") INPUT("w") INPUT("x") OUTPUT("x")));
    assert_int_equal(tn_graph_input_count(model->graph), 1);
    tn_node_remove(value_named(model->graph, "gone")->node);
    add_one(*state, model->graph, "new");
    assert_written_as(
        *state, model,
        MODEL_AT(3, ONE("w") ONE("new") INPUT("w") INPUT("x") INPUT("new") OUTPUT("x")));
}

static void nodes_are_sorted_and_named_apart(void **state)
{
    tn_model *model = files_read_encoded(*state, ONNX,
                                         MODEL(INPUT("x") NODE("b", "Relu", "'a'", "name: 'n'")
                                                   NODE("a", "Relu", "'x'", "name: 'n'")));
    assert_written_as(*state, model,
                      MODEL(INPUT("x") NODE("a", "Relu", "'x'", "name: 'n'")
                                NODE("b", "Relu", "'a'", "name: 'n_2'")));
}

#define NESTED(read, local) \
    HOLDER("y", HOLDER("inner", RELU(local, read) OUTPUT(local)) OUTPUT("inner")) OUTPUT("y")

static void a_body_captures_through_every_level(void **state)
{
    tn_model *model =
        files_read_encoded(*state, ONNX, MODEL(INPUT("x") INPUT("z") NESTED("x", "t")));
    tn_value *x = value_named(model->graph, "x");
    tn_node *owner = value_named(model->graph, "y")->node;
    assert_int_equal(owner->captures.count, 1);
    assert_ptr_equal(owner->captures.at[0]->value, x);
    tn_value *captured = value_named(tn_node_body(owner, 0), "x");
    assert_int_equal(captured->node->kind, TN_CAPTURE);
    assert_ptr_equal(captured->uses->user, value_named(tn_node_body(owner, 0), "inner")->node);

    tn_move_uses(x, value_named(model->graph, "z"));
    assert_written_as(*state, model, MODEL(INPUT("x") INPUT("z") NESTED("z", "t")));
    tn_move_uses(value_named(model->graph, "z"), add_one(*state, model->graph, "t"));
    assert_written_as(*state, model, MODEL(ONE("t") INPUT("x") INPUT("z") NESTED("t", "t_1")));
}

static void a_bodys_input_may_hide_only_what_the_body_does_not_read(void **state)
{
#define HIDING(own, read)       \
    MODEL(INPUT("s") INPUT("x") \
              HOLDER("y", INPUT(own) NODE("t", "Add", "'" own "', '" read "'", "")))
    tn_model *model = files_read_encoded(*state, ONNX, HIDING("s", "x"));
    assert_written_as(*state, model, HIDING("s", "x"));
    tn_move_uses(value_named(model->graph, "x"), value_named(model->graph, "s"));
    assert_written_as(*state, model, HIDING("s_1", "s"));
}

static void an_identity_stands_in_where_an_output_needs_a_name(void **state)
{
    tn_model *model = files_read_encoded(
        *state, ONNX, MODEL(INPUT("x") HOLDER("h", OUTPUT("x")) RELU("y", "x") OUTPUT("y")));
    tn_value *y = value_named(model->graph, "y");
    tn_move_uses(y, value_named(model->graph, "x"));
    tn_node_remove(y->node);
    assert_written_as(*state, model,
                      MODEL(INPUT("x") HOLDER("h", NODE("x_1", "Identity", "'x'", "") OUTPUT("x_1"))
                                NODE("y", "Identity", "'x'", "") OUTPUT("y")));
}

#define CHAIN RELU("a", "x") RELU("b", "a") RELU("y", "b")

static void stale_shapes_are_refreshed_or_cleared(void **state)
{
    files *f = *state;
    tn_model *model = files_read_encoded(
        f, ONNX,
        MODEL(CHAIN RELU("gone", "x") TYPED("input", "x", SIZE(1)) TYPED("output", "y", SIZE(1))
                  TYPED("value_info", "a", SIZE(1)) TYPED("value_info", "gone", SIZE(1))));
    tn_shape freed = TN_SHAPE_OF(tn_dim_named(model->dims, "n"));
    tn_put_attr(model->graph->first, tn_attr_of(f->arena, "shape", TN_ATTR_SHAPE, &freed));
    value_named(model->graph, "a")->desc.shape = freed;
    tn_node_remove(value_named(model->graph, "gone")->node);
    model->shapes_stale = true;
    assert_written_as(f, model,
                      MODEL(CHAIN TYPED("input", "x", NAMED("n")) TYPED("output", "y", "dim {}")
                                TYPED("value_info", "a", NAMED("n"))));
}

static void inferred_shapes_are_written_if_wanted(void **state)
{
#define ENDS TYPED("input", "x", NAMED("n")) OUTPUT("y")
    tn_model *model = files_read_encoded(*state, ONNX, MODEL(CHAIN ENDS));
    tn_dim n = tn_dim_named(model->dims, "n"),
           other = tn_dim_fresh(model->dims, TN_ANONYMOUS, "m", NULL);
    value_named(model->graph, "a")->desc = (tn_desc){
        TN_FLOAT32, .shape = TN_SHAPE_OF(n, 4, tn_dim_mul(n, 2), tn_dim_add(n, other), TN_UNKNOWN)};
    assert_written_as(*state, model, MODEL(CHAIN ENDS));
    model->shapes_wanted = true;
    assert_written_as(*state, model,
                      MODEL(CHAIN ENDS TYPED("value_info", "a",
                                             NAMED("n") SIZE(4) NAMED("2 * n") "dim {} dim {}")));
}

static void a_dynamically_quantised_graph_gains_no_shapes(void **state)
{
#define QUANTISER "node { input: 'x' output: ['q', 's', 'z'] op_type: 'DynamicQuantizeLinear' }"
    tn_model *model = files_read_encoded(*state, ONNX, MODEL(CHAIN QUANTISER ENDS));
    value_named(model->graph, "a")->desc = (tn_desc){TN_FLOAT32, .shape = TN_SHAPE_OF(4)};
    model->shapes_wanted = true;
    assert_written_as(*state, model, MODEL(CHAIN QUANTISER ENDS));
}

static void bad_models_are_refused_by_name(void **state)
{
    static const char *const cases[][2] = {
        {MODEL(RELU("y", "x")), "node 'y' (Relu): its input 'x' is not in the graph"},
        {MODEL(HOLDER("y", RELU("t", "x"))), "node 'y' (Holder): body: node 't' (Relu): its input"},
        {MODEL(OUTPUT("y")), "the output 'y' is not in the graph"},
        {MODEL(INPUT("x") RELU("x", "x")), "two tensors are called 'x'"},
        {MODEL(INPUT("x") INPUT("x")), "input 'x': it is listed twice"},
        {MODEL(RELU("a", "y") HOLDER("y", OUTPUT("a"))), "cycle"},
        {INITIALIZER("data_type: 1 float_data: 1"), "initialiser 'w': a tensor of type float32[2]"},
        {INITIALIZER("data_type: 22 raw_data: 'ab'"), "int4[2] needs 1 bytes, but has 2"},
        {SPARSE_AT("data_type: 7 dims: 1 int64_data: 0"), "needs indices for its 2 values"},
        {SPARSE_AT("data_type: 7 dims: [2, 2] int64_data: [0, 0, 0, 2]"), "at 2 on axis 1"},
        {MODEL(NODE("y", "input", "", "domain: 'tenon.structure'")), "reserved"},
        {"ir_version: 8 graph {}", "no opset"},
    };
    for (int i = 0; i < TN_COUNT(cases); i++)
        assert_fails(files_try_encoded(*state, ONNX, cases[i][0]), TN_INVALID, cases[i][1]);
}

static void sparse_initialisers_and_annotations_follow_their_values(void **state)
{
#define SPARSE(name)                                                                   \
    "sparse_initializer { values { name: '" name "' data_type: 1 dims: 0 } dims: 4 } " \
    "quantization_annotation { tensor_name: '" name "' } "
    tn_model *model = files_read_encoded(
        *state, ONNX, MODEL(SPARSE("gone") SPARSE("w") RELU("y", "w") OUTPUT("y")));
    tn_node_remove(value_named(model->graph, "gone")->node);
    assert_written_as(*state, model, MODEL(SPARSE("w") RELU("y", "w") OUTPUT("y")));
}

static void before_ir_4_a_bodys_new_constant_is_a_node(void **state)
{
    tn_model *model =
        files_read_encoded(*state, ONNX, MODEL_AT(3, HOLDER("y", ONE("k") RELU("t", "k"))));
    assert_written_as(
        *state, model,
        MODEL_AT(3, HOLDER("y", "node { output: 'k' op_type: 'Constant' attribute {"
                                "  name: 'value' type: TENSOR t { name: 'k'"
                                "  data_type: 1 raw_data: '\\0\\0\\200?' } } }" RELU("t", "k"))));
}

static void large_weights_pass_from_file_to_file(void **state)
{
    enum { SIZE = 5 << 20 };
    files *f = *state;
    char *weights = tn_alloc(f->arena, SIZE + 1, 1);
    for (int i = 0; i < SIZE; i++)
        weights[i] = (char)('a' + i % 23);
    tn_bytes file = files_encode(
        f, ONNX,
        tn_format(f->arena, MODEL("initializer { name: 'w' data_type: 2 dims: %d raw_data: '%s' }"),
                  SIZE, weights));
    assert_ok(tn_write_file(f->arena, files_path(f, "in"), file));
    assert_ok(tn_write_model(files_read(f, "in"), files_path(f, "out")));
    assert_same_bytes(files_get(f, "out"), file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(what_is_not_touched_comes_back),
        FILE_TEST(only_inputs_bring_symbols),
        FILE_TEST(tensors_are_decoded),
        FILE_TEST(any_byte_but_zero_is_true),
        FILE_TEST(tensors_beyond_tenon_are_carried_along),
        FILE_TEST(sparse_tensors_are_read_dense_and_written_sparse),
        FILE_TEST(an_initialiser_that_is_an_input_is_its_default),
        FILE_TEST(before_ir_4_initialisers_are_constants_listed_as_inputs),
        FILE_TEST(nodes_are_sorted_and_named_apart),
        FILE_TEST(a_body_captures_through_every_level),
        FILE_TEST(a_bodys_input_may_hide_only_what_the_body_does_not_read),
        FILE_TEST(an_identity_stands_in_where_an_output_needs_a_name),
        FILE_TEST(stale_shapes_are_refreshed_or_cleared),
        FILE_TEST(inferred_shapes_are_written_if_wanted),
        FILE_TEST(a_dynamically_quantised_graph_gains_no_shapes),
        FILE_TEST(bad_models_are_refused_by_name),
        FILE_TEST(sparse_initialisers_and_annotations_follow_their_values),
        FILE_TEST(before_ir_4_a_bodys_new_constant_is_a_node),
        FILE_TEST(large_weights_pass_from_file_to_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
