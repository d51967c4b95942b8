/* Testing one kernel, and building graphs. The prefixes are required behaviours. */
#include <tenon/test.h>

static void c1_fake_inputs_fill_in_types_and_counts(void **state)
{
    tn_dtype dtype;
    int32_t count;
    tn_node *node = tn_test_fake_node(state, "ConcatV2", NULL, TN_FAKES({TN_INT8, 3}, {TN_INT64}));
    tn_assert_ok(tn_get_dtype(node, "T", &dtype));
    tn_assert_ok(tn_get_int32(node, "N", &count));
    assert_int_equal(dtype, TN_INT8);
    assert_int_equal(count, 3);

    node = tn_test_fake_node(state, "Concat", "N: int = 2; T: type = DT_HALF", TN_FAKES({0}, {0}));
    assert_int_equal(tn_input_count(node), 3);
    assert_int_equal(tn_value_dtype(tn_input(node, 0)), TN_INT32);
    assert_int_equal(tn_value_dtype(tn_input(node, 2)), TN_FLOAT16);

    tn_graph *graph = tn_model_graph(tn_test_parse(state, "tensorflow"));
    tn_assert_fails(tn_graph_add_fake_node(graph, "n", "Neg", NULL, TN_FAKES({TN_INT8, 2}), &node),
                    TN_INVALID, "the input 'x' cannot be 2 tensors");
}

static void c2_a_kernel_runs_on_c_arrays_and_is_compared(void **state)
{
    tn_node *node = tn_test_fake_node(state, "Sqrt", NULL, TN_FAKES({TN_FLOAT32}));
    const tn_tensor *x = tn_test_array(state, TN_FLOAT32, TN_DIMS(4), (float[]){4, 2, 3, -1});
    const tn_tensor *roots = tn_test_run_kernel(state, node, TN_CPU, &x)[0];
    const tn_tensor *rounded = tn_test_tensor(state, "f32[2, 1.414, 1.732, nan]");
    tn_assert_tensors_close(rounded, roots, 0, 1e-3);
    tn_assert_fails(tn_tensor_check(rounded, roots, 0, 0), TN_INVALID,
                    "element 1 is f32(1.4142135), not f32(1.414)");
    tn_assert_fails(tn_tensor_check(tn_test_tensor(state, "f32[2]"), roots, 1, 1), TN_INVALID,
                    "it is float32[4], not float32[1]");
}

static const tn_tensor *reversed(void **state, const tn_tensor *tensor, const char *axes)
{
    tn_node *node = tn_test_fake_node(state, "Reverse", NULL, TN_FAKES({TN_FLOAT32}, {0}));
    return tn_test_run_kernel(state, node, TN_CPU,
                              (const tn_tensor *[]){tensor, tn_test_tensor(state, axes)})[0];
}

static void c3_reverse_leaves_a_scalar_unchanged(void **state)
{
    const tn_tensor *scalar = tn_test_tensor(state, "f32(3)");
    tn_assert_tensors_equal(scalar, reversed(state, scalar, "bool(true)"));
}

static void c3_reverse_takes_one_bool_per_axis(void **state)
{
    float counted[24];
    for (int i = 0; i < 24; i++)
        counted[i] = (float)i;
    const float expected[] = {15, 14, 13, 12, 19, 18, 17, 16, 23, 22, 21, 20,
                              3,  2,  1,  0,  7,  6,  5,  4,  11, 10, 9,  8};
    tn_shape three = TN_DIMS(2, 3, 4), four = TN_DIMS(1, 2, 3, 4);
    tn_assert_tensors_equal(
        tn_test_array(state, TN_FLOAT32, three, expected),
        reversed(state, tn_test_array(state, TN_FLOAT32, three, counted), "bool[1,0,1]"));
    tn_assert_tensors_equal(
        tn_test_array(state, TN_FLOAT32, four, expected),
        reversed(state, tn_test_array(state, TN_FLOAT32, four, counted), "bool[1,1,0,1]"));
}

static void d1_one_line_builds_a_node(void **state)
{
    tn_model *model = tn_test_parse(state, "tensorflow; x = input f32[2,3]; output");
    tn_test_add_node(state, model, "ready", "NoOp", NULL, NULL, NULL);
    tn_test_add_node(state, model, "rows", "Unpack", "x", "num: int = 2", NULL);
    tn_test_add_node(state, model, "y", "Mul", "rows, rows:1, ^ready", NULL, "/cpu:0");
    tn_assert_graph(state, model,
                    "x = input f32[2,3]; ready = NoOp(); rows = Unpack(x, num=2)\n"
                    "y = Mul(rows, rows:1, ^ready) on /cpu:0; output");
    assert_string_equal(tn_test_type_of(state, model, "y"), "f32[3]");
}

static void d1_one_line_builds_a_function_and_one_a_graph(void **state)
{
    const char *twice = tn_test_function(state, "Twice", "x: T", "y: T", "T: {float, int32}",
                                         "y = AddV2(x, x); output y");
    tn_model *model =
        tn_test_graph(state, (const char *[]){twice, NULL}, "x = input i32[N]; a = Twice(x)");
    tn_test_add_node(state, model, "b", "Twice", "a", NULL, NULL);
    assert_int_equal(tn_count_ops(model, "Twice"), 2);
    assert_int_equal(tn_count_ops(model, "AddV2"), 2);
    assert_int_equal(tn_value_dtype(tn_output(tn_test_node(model, "b"), 0)), TN_INT32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(c1_fake_inputs_fill_in_types_and_counts),
        tn_test(c2_a_kernel_runs_on_c_arrays_and_is_compared),
        tn_test(c3_reverse_leaves_a_scalar_unchanged),
        tn_test(c3_reverse_takes_one_bool_per_axis),
        tn_test(d1_one_line_builds_a_node),
        tn_test(d1_one_line_builds_a_function_and_one_a_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
