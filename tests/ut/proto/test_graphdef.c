#include "graph/builder.h"
#include "proto/files.h"

#define GRAPH (&tn_tf__graph__descriptor)
#define ATTR(key, value) " attr { key: '" key "' value { " value " } } "
#define FLOAT(key) ATTR(key, "type: DT_FLOAT")
#define NODE(name, op, rest) "node { name: '" name "' op: '" op "' " rest " } "
#define INPUT(name, dims) \
    NODE(name, "Placeholder", FLOAT("dtype") ATTR("shape", "shape {" dims "}"))
#define RELU(name, input, rest) \
    NODE(name, "Relu", "input: '" input "' attr { key: 'T' value { type: DT_FLOAT } }" rest)
#define CONST(name, dtype, rest) \
    NODE(name, "Const",          \
         ATTR("dtype", "type: " dtype) ATTR("value", "tensor { dtype: " dtype " " rest " }"))
#define VECTOR(size) "tensor_shape { dim { size: " #size " } } "
#define RECORDED(dims) ATTR("_output_shapes", "list { shape { " dims " } }")
#define PRODUCER "versions { producer: 1087 }"

static const char every_kind[] =
    "node { name: 'x' op: 'Placeholder'"
    "  attr { key: 'dtype' value { type: DT_FLOAT } }"
    "  attr { key: 'shape' value { shape { dim { size: -1 } dim { size: 3 } } } } }"
    "node { name: 'odd' op: 'Unknown' input: ['x:0', 'x', '^x'] device: '/gpu:0'"
    "  attr { key: 'z' value { s: '' } }"
    "  attr { key: 'i' value { i: 0 } }"
    "  attr { key: 'f' value { f: 0 } }"
    "  attr { key: 'b' value { b: false } }"
    "  attr { key: 'none' value { list {} } }"
    "  attr { key: 'ints' value { list { i: [1, -2] } } }"
    "  attr { key: 'bools' value { list { b: [true, false] } } }"
    "  attr { key: 'types' value { list { type: [DT_FLOAT, DT_INT32_REF] } } }"
    "  attr { key: 'shape' value { shape { unknown_rank: true } } }"
    "  attr { key: 'T' value { placeholder: 'U' } }"
    "  attr { key: 'g' value { func { name: 'f' attr { key: 'N' value { i: 2 } } } } }"
    "  attr { key: 'gs' value { list { func { name: 'f' } } } }"
    "  attr { key: 't' value { tensor {"
    "    dtype: DT_INT8 tensor_shape { dim { size: 4 } } int_val: [1, -2] } } }"
    "  experimental_debug_info { original_node_names: 'old' } }"
    "library { function { signature { name: 'f' } ret { key: 'y' value: 'x' } } }"
    "versions { producer: 30 min_consumer: 12 }";

static void what_is_not_touched_comes_back(void **state)
{
    tn_model *model = files_read_encoded(*state, GRAPH, every_kind);
    assert_written_as(*state, model, every_kind);
    assert_written_as(*state, tn_model_copy(model->arena, model), every_kind);
}

static void attributes_without_an_origin_are_written_alike(void **state)
{
    tn_model *model = files_read_encoded(*state, GRAPH, every_kind);
    TN_EACH_NODE (node, model->graph)
        for (int i = 0; i < node->attrs.count; i++)
            node->attrs.at[i].origin = NULL;
    tn_put_bool(model->graph->last, "_need_infer_again", true);
    assert_written_as(*state, model, every_kind);
}

static void constants_are_decoded(void **state)
{
    static const char *const cases[][3] = {
        {CONST("c", "DT_FLOAT", VECTOR(4) "float_val: [1, 2]"), "float32[4]", "1 2 2 2"},
        {CONST("c", "DT_DOUBLE", VECTOR(2)), "float64[2]", "0 0"},
        {CONST("c", "DT_INT64", "int64_val: [7, 8]"), "int64[]", "7"},
        {CONST("c", "DT_INT16", VECTOR(2) "int_val: 9 tensor_content: '\\1\\0\\376\\377'"),
         "int16[2]", "1 -2"},
        {CONST("c", "DT_UINT8", VECTOR(2) "int_val: [255, 3]"), "uint8[2]", "255 3"},
        {CONST("c", "DT_BOOL", VECTOR(3) "bool_val: [false, true]"), "bool[3]", "0 1 1"},
        {CONST("c", "DT_HALF", "half_val: 15360"), "float16[]", "1"},
        {CONST("c", "DT_BFLOAT16", "half_val: 49024"), "bfloat16[]", "-1"},
        {CONST("c", "DT_COMPLEX64", VECTOR(3) "scomplex_val: [1, 2, 3, 4]"), "complex64[3]",
         "1 3 3"},
        {CONST("c", "DT_STRING", VECTOR(2) "string_val: 'a\\0'"), "string[2]",
         "\"a\\000\" \"a\\000\""},
    };
    for (int i = 0; i < TN_COUNT(cases); i++) {
        tn_model *model = files_read_encoded(*state, GRAPH, cases[i][0]);
        assert_tensor(*state, tensor_attr(model->graph, "c", "value"), cases[i][1], cases[i][2]);
        tn_own_attr(model->graph->first, "value")->origin = NULL;
        assert_ok(tn_write_model(model, files_path(*state, "again.pb")));
        model = files_read(*state, "again.pb");
        assert_tensor(*state, tensor_attr(model->graph, "c", "value"), cases[i][1], cases[i][2]);
    }
}

static void a_tensor_beyond_tenon_is_carried_along(void **state)
{
    const char *text = CONST("c", "DT_FLOAT8_E5M2", "float8_val: 'a'");
    tn_model *model = files_read_encoded(*state, GRAPH, text);
    assert_int_equal(model->graph->first->kind, TN_OPAQUE);
    assert_written_as(*state, model, text);
}

static void an_empty_shape_is_unknown_up_to_producer_21(void **state)
{
    tn_shape shape;
    tn_model *old = files_read_encoded(*state, GRAPH, INPUT("x", "") "versions { producer: 21 }");
    assert_ok(tn_get_shape(old->graph->first, "shape", &shape));
    assert_int_equal(shape.rank, TN_UNKNOWN_RANK);
    tn_model *new = files_read_encoded(*state, GRAPH, INPUT("x", "") "versions { producer: 22 }");
    assert_ok(tn_get_shape(new->graph->first, "shape", &shape));
    assert_int_equal(shape.rank, 0);
}

static void nodes_without_a_consumer_are_the_outputs(void **state)
{
    tn_graph *graph = files_read_encoded(*state, GRAPH,
                                         RELU("y", "many:2", "") NODE("many", "Unknown", "")
                                             NODE("effect", "Unknown", "")
                                                 NODE("done", "NoOp", "input: '^effect'")
                                                     NODE("alone", "Unknown", ""))
                          ->graph;
    assert_int_equal(tn_graph_output_count(graph), 2);
    assert_string_equal(tn_graph_output_label(graph, 0), "y");
    assert_string_equal(tn_graph_output_label(graph, 1), "alone");
    assert_int_equal(graph->result->controls.count, 1);
    assert_int_equal(value_named(graph, "many")->node->outputs.count, 3);
    assert_null(tn_lookup_value(graph, "effect"));
}

static void bad_graphs_are_refused_by_node(void **state)
{
    static const char *const cases[][2] = {
        {RELU("y", "x", ""), "node 'y' (Relu): its input 'x' is not in the graph"},
        {INPUT("x", "") RELU("y", "x:1", ""), "node 'y' (Relu): it reads output 1 of node 'x'"},
        {NODE("x", "Unknown", "") RELU("y", "x:99999999999", ""), "limit of 65536"},
        {INPUT("x", "") INPUT("x", ""), "two nodes are called 'x'"},
        {RELU("a", "b", "") RELU("b", "a", ""), "cycle through nodes 'a' and 'b'"},
        {NODE("y", "Relu", FLOAT("T")), "node 'y' (Relu): too few inputs"},
        {"node { name: 'y' }", "node 'y' (): it has no op"},
        {CONST("c", "DT_FLOAT", VECTOR(2) "tensor_content: 'abcd'"), "needs 8 bytes, but has 4"},
        {CONST("c", "DT_FLOAT", VECTOR(-1)), "node 'c' (Const): attribute 'value': a tensor has"},
        {CONST("c", "DT_FLOAT", VECTOR(100000000000000)), "larger than the limit"},
#define EIGHT_DIMS "dim: [{}, {}, {}, {}, {}, {}, {}, {}] "
        {INPUT("x", EIGHT_DIMS EIGHT_DIMS EIGHT_DIMS EIGHT_DIMS "dim {}"),
         "node 'x' (Placeholder): attribute 'shape': a rank of 33"},
    };
    for (int i = 0; i < TN_COUNT(cases); i++)
        assert_fails(files_try_encoded(*state, GRAPH, cases[i][0]), TN_INVALID, cases[i][1]);
}

static void recorded_shapes_are_dropped_unless_they_hold(void **state)
{
    const char *recorded =
        INPUT("x", "dim { size: -1 }") RELU("y", "x", RECORDED("dim { size: 1 }"));
    const char *dropped = INPUT("x", "dim { size: -1 }") RELU("y", "x", "");
    tn_model *model = files_read_encoded(*state, GRAPH, recorded);
    tn_value *y = value_named(model->graph, "y");
    assert_int_equal(y->declared->shape.dims[0], 1);
    tn_dim lost = tn_dim_fresh(model->dims, TN_LOST, "", y->node);
    const struct {
        tn_shape inferred;
        const char *written;
    } cases[] = {
        {TN_SHAPE_OF(2), dropped},    {TN_SHAPE_OF(tn_dim_named(model->dims, "batch")), dropped},
        {TN_SHAPE_OF(1, 1), dropped}, {TN_SHAPE_OF(lost), recorded},
        {TN_SHAPE_OF(1), recorded},
    };
    for (int i = 0; i < TN_COUNT(cases); i++) {
        y->desc.shape = cases[i].inferred;
        assert_written_as(*state, model, cases[i].written);
    }
    model->shapes_stale = true;
    assert_written_as(*state, model, dropped);
}

static void colocation_with_a_missing_node_is_dropped(void **state)
{
    tn_model *model =
        files_read_encoded(*state, GRAPH,
                           NODE("a", "NoOp", ATTR("_class", "list { s: ['loc:@gone', 'loc:@b'] }"))
                               NODE("b", "NoOp", ATTR("_class", "list { s: 'loc:@gone' }")));
    assert_written_as(*state, model,
                      NODE("a", "NoOp", ATTR("_class", "list { s: 'loc:@b' }"))
                          NODE("b", "NoOp", ""));
}

static void a_built_graph_is_written(void **state)
{
    files *f = *state;
    tn_model *model = tn_model_new(f->arena, f->ops, TN_TENSORFLOW);
    tn_value *value;
    tn_shape shape = TN_SHAPE_OF(tn_dim_named(model->dims, "n"), 2);
    assert_ok(tn_add_input(model->graph, "x", TN_FLOAT32, tn_shape_copy(f->arena, shape), &value));
    assert_ok(tn_add_const(model->graph, "zeros",
                           tn_tensor_header(f->arena, TN_FLOAT32, TN_SHAPE_OF(1000000000)),
                           &value));
    assert_written_as(f, model,
                      INPUT("x", "dim { size: -1 } dim { size: 2 }")
                          CONST("zeros", "DT_FLOAT", VECTOR(1000000000) "float_val: 0") PRODUCER);
}

static tn_model *scaled_ones(files *f, int64_t count)
{
    static const float one = 1;
    tn_model *model = tn_model_new(f->arena, f->ops, TN_TENSORFLOW);
    tn_tensor *ones = tn_tensor_header(f->arena, TN_FLOAT32, TN_SHAPE_OF(count));
    ones->stored.elements = &one;
    ones->stored.count = 1;
    assert_ok(tn_add_const(model->graph, "w",
                           tn_tensor_scaled(f->arena, ones, (double[]){2, 3, 4}, 3, 1),
                           &(tn_value *){NULL}));
    return model;
}

static void scaled_weights_are_streamed(void **state)
{
    enum { COUNT = 150000 };
    static const char *const names[] = {"out.pb", "out.pbtxt"};
    tn_model *model = scaled_ones(*state, COUNT);
    for (int n = 0; n < TN_COUNT(names); n++) {
        assert_ok(tn_write_model(model, files_path(*state, names[n])));
        const float *w =
            tn_tensor_data(tensor_attr(files_read(*state, names[n])->graph, "w", "value"));
        for (int i = 0; i < COUNT; i++)
            assert_true(w[i] == (float)(2 + i % 3));
    }
    assert_null(tn_tensor_in_place(tensor_attr(model->graph, "w", "value")));
}

static void a_graph_over_2_gb_is_refused_before_writing(void **state)
{
    const char *path = files_put_text(*state, "out.pb", "old");
    assert_fails(tn_write_model(scaled_ones(*state, 600000000), path), TN_INVALID, "2 GB");
    assert_same_bytes(files_get(*state, "out.pb"), BYTES("old"));
}

static void a_graph_without_nodes_can_be_read_again(void **state)
{
    tn_model *model = files_read_encoded(*state, GRAPH, NODE("n", "NoOp", ""));
    tn_graph_clear_outputs(model->graph);
    tn_node_remove(model->graph->first);
    assert_written_as(*state, model, "versions { producer: 0 }");
}

static void a_node_with_a_missing_input_is_added_but_not_written(void **state)
{
    tn_model *model = files_read_encoded(*state, GRAPH, INPUT("x", ""));
    tn_node *node;
    assert_ok(
        tn_read_node_text(model->graph, "name: 's' op: 'Add' input: ['x', 'y']" FLOAT("T"), &node));
    assert_ptr_equal(tn_input(node, 0), value_named(model->graph, "x"));
    assert_non_null(tn_producer(node, 1, TN_UNCONNECTED));
    assert_fails(tn_write_model(model, files_path(*state, "out.pb")), TN_INVALID,
                 "node 's' (Add): an input is not connected");
    assert_false(files_exist(*state, "out.pb"));

    int count = model->graph->node_count;
    assert_fails(tn_read_node_text(model->graph, "name: 'x' op: 'NoOp'", &node), TN_INVALID, "two");
    assert_int_equal(model->graph->node_count, count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(what_is_not_touched_comes_back),
        FILE_TEST(attributes_without_an_origin_are_written_alike),
        FILE_TEST(constants_are_decoded),
        FILE_TEST(a_tensor_beyond_tenon_is_carried_along),
        FILE_TEST(an_empty_shape_is_unknown_up_to_producer_21),
        FILE_TEST(nodes_without_a_consumer_are_the_outputs),
        FILE_TEST(bad_graphs_are_refused_by_node),
        FILE_TEST(recorded_shapes_are_dropped_unless_they_hold),
        FILE_TEST(colocation_with_a_missing_node_is_dropped),
        FILE_TEST(a_built_graph_is_written),
        FILE_TEST(scaled_weights_are_streamed),
        FILE_TEST(a_graph_over_2_gb_is_refused_before_writing),
        FILE_TEST(a_graph_without_nodes_can_be_read_again),
        FILE_TEST(a_node_with_a_missing_input_is_added_but_not_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
