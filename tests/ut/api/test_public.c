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
        {{"taken", .rules = rules}, "already registered"},
        {{"mine", .rules = nameless}, "each rule"},
    };
    tn_assert_ok(tn_register_pass(tn_test_context(state), &cases[2].spec));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        tn_assert_fails(tn_register_pass(tn_test_context(state), &cases[i].spec), TN_INVALID,
                        cases[i].complaint);
}

static void an_unknown_op_can_be_cut_at_any_output(void **state)
{
    tn_model *model = tn_test_parse(state, "tensorflow; m = Mystery(); y = Neg(m, T=f32)");
    tn_assert_ok(tn_model_set_outputs(model, (const char *[]){"y", "m:2"}, 2));
    assert_string_equal(tn_value_name(tn_graph_output(tn_model_graph(model), 1)), "m:2");
    tn_assert_fails(tn_model_set_inputs(model, (const char *[]){"m:2"}, 1), TN_UNSUPPORTED,
                    "an output needs that name");
    tn_assert_ok(tn_model_set_inputs(model, (const char *[]){"m"}, 1));
    assert_string_equal(tn_value_name(tn_graph_input(tn_model_graph(model), 0)), "m/output_0:0");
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

static void *allocate_bytes(void *string, size_t size)
{
    *(tn_string *)string = (tn_string){test_malloc(size), size};
    return (void *)((tn_string *)string)->data;
}

static void *refuse_bytes(void *unused, size_t size)
{
    return NULL;
}

static void a_model_goes_through_bytes(void **state)
{
    static const char *const texts[] = {"x = input f32[2]; y = Sub(x, f32[1,2])",
                                        "tensorflow; x = input f32[2]; y = Sub(x, f32[1,2])"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        tn_model *model = tn_test_parse(state, texts[i]), *copy;
        tn_string bytes;
        tn_assert_fails(tn_model_save_bytes(model, refuse_bytes, NULL), TN_NO_MEMORY, "no room");
        tn_assert_ok(tn_model_save_bytes(model, allocate_bytes, &bytes));
        tn_context *context = tn_test_context(state);
        tn_assert_fails(tn_model_load_bytes(context, bytes.data, bytes.size - 1, NULL, &copy),
                        TN_INVALID, "not a valid");
        tn_assert_ok(tn_model_load_bytes(context, bytes.data, bytes.size, NULL, &copy));

        tn_tensor *x;
        tn_feed_set set;
        tn_session *session;
        const double elements[] = {5, 5};
        tn_assert_ok(
            tn_tensor_borrow(context, TN_FLOAT64, (tn_shape){1, (tn_dim[]){2}}, elements, &x));
        assert_ptr_equal(tn_tensor_data(x), elements);
        tn_assert_ok(tn_feeds_convert(copy, &(tn_named_tensor){"x", x}, 1, &set));
        tn_assert_ok(tn_session_create(copy, &(tn_run_options){.feeds = set.feeds, .feed_count = 1},
                                       &session));
        tn_assert_ok(tn_session_run(session));
        tn_assert_tensors_equal(tn_test_tensor(state, "f32[4,3]"), tn_session_output(session, 0));
        tn_session_free(session);
        tn_model_free(copy);
        test_free((void *)bytes.data);
    }
}

static void interrupt(void *context, const tn_event *event)
{
    tn_context_interrupt(context);
}

static void an_interrupt_is_no_verdict(void **state)
{
    tn_model *model = tn_test_parse(state, "x = input f32[2]; a = Neg(x); b = Neg(a); y = Abs(b)");
    tn_optimise_options options = {.observe = interrupt, .observer = tn_test_context(state)};
    tn_assert_fails(tn_optimise(model, &options, NULL), TN_INTERRUPTED, "interrupted");
    tn_assert_fails(tn_verify(model, model, NULL, (tn_tolerance){0}, &(tn_verification){0}),
                    TN_INTERRUPTED, "interrupted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(a_model_is_built_from_nothing),
        tn_test(a_malformed_pass_is_refused),
        tn_test(a_model_goes_through_bytes),
        tn_test(an_interrupt_is_no_verdict),
        tn_test(an_unknown_op_can_be_cut_at_any_output),
        tn_test(a_constant_takes_its_shape_from_the_input_or_the_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
