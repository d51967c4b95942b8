/* Public calls that the command does not make, used as a program of someone else's would. */
#include <stdio.h>

#include <tenon/test.h>

static void a_model_is_built_from_nothing(void **state)
{
    tn_model *model;
    tn_value *x;
    tn_assert_fails(tn_model_create(tn_test_context(state), TN_FORMAT_COUNT, 0, &model), TN_INVALID,
                    "no such format");
    tn_assert_ok(tn_model_create(tn_test_context(state), TN_ONNX, 0, &model));
    assert_int_equal(tn_model_opset(model, ""), 17);

    tn_graph *graph = tn_model_graph(model);
    tn_description row = {.dtype = TN_FLOAT32, .rank = 1, .dims = (int64_t[]){3}};
    tn_node_spec spec = {.name = "y",
                         .op = "Neg",
                         .inputs = &row,
                         .input_count = 1,
                         .outputs = &row,
                         .output_count = 1};
    tn_node *node;
    tn_assert_ok(tn_graph_add_input(graph, "x", &row, &x));
    tn_assert_ok(tn_graph_add_node(graph, &spec, &node));
    tn_assert_ok(tn_node_connect(node, 0, x));
    tn_assert_ok(tn_graph_add_output(graph, tn_output(node, 0)));
    assert_int_equal(tn_node_kind(node), TN_NEG);

    tn_session *session;
    tn_assert_ok(tn_session_create(model, NULL, &session));
    tn_assert_ok(tn_session_feed(session, "x", tn_test_tensor(state, "f32[1,-2,3]")));
    tn_assert_ok(tn_session_run(session));
    tn_assert_tensors_equal(tn_test_tensor(state, "f32[-1,2,-3]"), tn_session_output(session, 0));
    assert_null(tn_session_output(session, 1));
}

static tn_match never(tn_rewrite *rw, tn_node *node)
{
    return TN_NO_MATCH;
}

static void a_malformed_pass_is_refused(void **state)
{
    static const tn_rule rules[] = {{"never", TN_ABS, never}, {0}};
    static const tn_rule nameless[] = {{.kind = TN_ABS, .apply = never}, {0}};
    static const struct {
        tn_pass_spec spec;
        const char *complaint;
    } cases[] = {
        {{"a,b", .rules = rules}, "needs a name"},
        {{"idle"}, "either on nodes or on whole graphs"},
        {{"cse", .rules = rules}, "already registered"},
        {{"mine", .rules = nameless}, "each rule"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        tn_assert_fails(tn_register_pass(tn_test_context(state), &cases[i].spec), TN_INVALID,
                        cases[i].complaint);
}

static void an_unknown_op_can_be_cut_at_any_output(void **state)
{
    tn_model *model = tn_test_parse(state, "tensorflow; m = Mystery(); y = Neg(m, T=f32)");
    tn_assert_ok(tn_model_set_outputs(model, (const char *[]){"y", "m:2"}, 2));
    assert_string_equal(tn_value_name(tn_graph_output(tn_model_graph(model), 1)), "m:2");
    tn_assert_fails(tn_model_set_inputs(model, (const char *[]){"m:1"}, 1), TN_UNSUPPORTED,
                    "cut at a first output");
}

static void a_constant_takes_its_shape_from_the_input_or_the_text(void **state)
{
    static const char *const cases[][3] = {
        {"f32[2,2]", "0.5", "f32[[0.5,0.5],[0.5,0.5]]"},
        {"i32[N]", "1, 2, 3", "i32[1,2,3]"},
        {"i32[*]", "(7,)", "i32[7]"},
        {"bool[*]", "True", "bool(true)"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[100];
        snprintf(text, sizeof text, "x = input %s; y = Identity(x)", cases[i][0]);
        tn_model *model = tn_test_parse(state, text);
        tn_assert_ok(tn_model_set_constant(model, "x", cases[i][1]));
        tn_assert_tensors_equal(tn_test_tensor(state, cases[i][2]),
                                tn_test_fetch(state, model, NULL, "y", false));
    }
    tn_model *model = tn_test_parse(state, "x = input u8[N,M]; s = input string[]");
    tn_assert_fails(tn_model_set_constant(model, "x", "256"), TN_INVALID, "256 is no uint8");
    tn_assert_fails(tn_model_set_constant(model, "x", "1"), TN_INVALID, "its shape is not fixed");
    tn_assert_fails(tn_model_set_constant(model, "s", "a"), TN_UNSUPPORTED, "given in text");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(a_model_is_built_from_nothing),
        tn_test(a_malformed_pass_is_refused),
        tn_test(an_unknown_op_can_be_cut_at_any_output),
        tn_test(a_constant_takes_its_shape_from_the_input_or_the_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
