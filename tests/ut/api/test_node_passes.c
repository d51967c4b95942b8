/* Node passes and their manager, through the public API. The prefixes are required behaviours. */
#include <stdio.h>
#include <string.h>

#include <tenon/test.h>

static tn_pass *infershape(void **state, bool after_subgraph)
{
    tn_pass *pass = NULL;
    tn_assert_ok(tn_pass_create(tn_test_context(state), "infershape", &pass));
    if (after_subgraph)
        tn_assert_ok(tn_pass_set_option(pass, TN_AFTER_SUBGRAPH, NULL));
    return pass;
}

static void a2_a_pass_runs_on_one_node_without_a_manager(void **state)
{
    tn_model *model = tn_test_parse(state, "x = input f32[N,3]; y = Transpose(x); z = Relu(y)");
    tn_pass *pass = infershape(state, true);
    tn_assert_ok(tn_pass_run_on_node(pass, tn_test_node(model, "y")));
    assert_int_equal(tn_value_shape(tn_output(tn_test_node(model, "y"), 0)).dims[0], 3);
    assert_int_equal(tn_value_shape(tn_output(tn_test_node(model, "z"), 0)).rank, TN_UNKNOWN_RANK);

    tn_assert_fails(tn_pass_set_option(pass, "deep", ""), TN_NOT_FOUND, "no option is called");
    tn_pass_free(pass);
    tn_assert_fails(tn_pass_create(tn_test_context(state), "infershap", &pass), TN_NOT_FOUND,
                    "did you mean 'infershape'");
}

static void a3_infershape_fails_on_an_unconnected_input(void **state)
{
    tn_description half = {TN_FLOAT16, 4, (int64_t[]){-2, 2, 3, 4}, TN_NCHW};
    tn_node_spec spec = {"sum", "AddN", .inputs = &half, .outputs = &half, 1, 1};
    tn_node *node = NULL;
    tn_assert_ok(
        tn_graph_add_node(tn_model_graph(tn_test_parse(state, "tensorflow")), &spec, &node));
    tn_assert_fails(tn_pass_run_on_node(infershape(state, false), node), TN_INFERSHAPE_FAILED,
                    "node 'sum' (AddN)");
    assert_non_null(strstr(tn_error(), "input 0"));
}

static tn_node *no_op_with(void **state, const char *need_infer_again)
{
    tn_node *node = tn_test_node(tn_test_parse(state, "tensorflow; n = NoOp()"), "n");
    tn_assert_ok(tn_node_parse_attr(node, TN_NEED_INFER_AGAIN, "bool", need_infer_again));
    return node;
}

static void a4_a_false_need_infer_again_is_removed_after_the_subgraph(void **state)
{
    tn_node *node = no_op_with(state, "false");
    tn_pass *pass = infershape(state, true);
    tn_assert_ok(tn_pass_run_on_node(pass, node));
    assert_false(tn_has_attr(node, TN_NEED_INFER_AGAIN));
    assert_int_equal(tn_pass_request_for(pass, node), TN_NO_REQUEST);
}

static void a5_a_true_need_infer_again_goes_to_the_front_of_the_queue(void **state)
{
    tn_node *node = no_op_with(state, "true");
    tn_pass *pass = infershape(state, true);
    tn_assert_ok(tn_pass_run_on_node(pass, node));
    assert_int_equal(tn_pass_request_for(pass, node), TN_VISIT_NOW);
}

static void a5_without_the_option_the_attribute_is_left_alone(void **state)
{
    for (int truth = 0; truth < 2; truth++) {
        tn_node *node = no_op_with(state, truth ? "true" : "false");
        tn_pass *pass = infershape(state, false);
        bool value = !truth;
        tn_assert_ok(tn_pass_run_on_node(pass, node));
        tn_assert_ok(tn_get_bool(node, TN_NEED_INFER_AGAIN, &value));
        assert_int_equal(value, truth);
        assert_int_equal(tn_pass_request_for(pass, node), TN_NO_REQUEST);
    }
}

/* A pass that logs its visits and, on its first visit to `at`, does something to `target`. */
static struct script {
    char at;
    const char *target;
    tn_request request;
    bool deletes, marks, resumes;
    tn_model *model;
    char visits[64];
} script;

static tn_status follow_script(tn_rewrite *rw, tn_node *node)
{
    char name = tn_node_name(node)[0];
    bool acts = name == script.at && !strchr(script.visits, name);
    script.visits[strlen(script.visits)] = name;
    if (!acts)
        return TN_OK;
    tn_node *target = tn_test_node(script.model, script.target);
    if (script.deletes)
        return tn_delete_node(rw, target, (int[]){0});
    if (script.marks)
        return tn_node_parse_attr(target, TN_NEED_INFER_AGAIN, "bool", "true");
    tn_ask(rw, target, script.request);
    return TN_OK;
}

static tn_status resume_target(tn_rewrite *rw)
{
    if (script.resumes)
        tn_ask(rw, tn_test_node(script.model, script.target), TN_RESUME);
    return TN_OK;
}

static tn_status run_script(void **state, struct script steps)
{
    static const tn_pass_spec spec = {"script", .visit = follow_script, .drained = resume_target};
    script = steps;
    script.model = tn_test_parse(state, "tensorflow; a = input f32[2]; b = Neg(a); c = Abs(b)\n"
                                        "d = Exp(a)");
    tn_assert_ok(tn_register_pass(tn_test_context(state), &spec));
    return tn_optimise(script.model, &(tn_optimise_options){"script"}, NULL);
}

static void a7_a_later_re_pass_goes_to_the_back(void **state)
{
    tn_assert_ok(run_script(state, (struct script){'b', "a", TN_VISIT_LATER}));
    assert_string_equal(script.visits, "abcda");
}

static void a7_an_immediate_re_pass_goes_to_the_front(void **state)
{
    tn_assert_ok(run_script(state, (struct script){'b', "a", TN_VISIT_NOW}));
    assert_string_equal(script.visits, "abacd");
}

static void a7_a_deleted_node_is_bypassed_and_not_visited(void **state)
{
    tn_assert_ok(run_script(state, (struct script){'a', "b", .deletes = true}));
    assert_null(strchr(script.visits, 'b'));
    tn_assert_graph(state, script.model, "a = input f32[2]; c = Abs(a); d = Exp(a)");
}

static void a7_a_suspended_node_and_its_consumers_wait_to_be_resumed(void **state)
{
    tn_assert_ok(run_script(state, (struct script){'a', "b", TN_SUSPEND, .resumes = true}));
    assert_string_equal(script.visits, "adbc");
}

static void a7_a_node_that_is_never_resumed_is_an_error(void **state)
{
    tn_assert_fails(run_script(state, (struct script){'a', "b", TN_SUSPEND}), TN_NOT_CONVERGED,
                    "'b' was suspended and never resumed");
}

static void a7_any_pass_can_have_a_node_inferred_again(void **state)
{
    tn_assert_ok(run_script(state, (struct script){'d', "b", .marks = true}));
    assert_string_equal(script.visits, "abcdb");
    assert_false(tn_has_attr(tn_test_node(script.model, "b"), TN_NEED_INFER_AGAIN));
}

static void a7_the_attribute_never_reaches_a_file(void **state)
{
    static const char *const cases[][2] = {{"tensorflow", "infer_again.pb"},
                                           {"tensorflow", "infer_again.pbtxt"},
                                           {"onnx", "infer_again.onnx"},
                                           {"onnx", "infer_again.tn"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[128];
        snprintf(text, sizeof text, "%s; x = input f32[2]; y = Relu(x)", cases[i][0]);
        tn_model *model = tn_test_parse(state, text);
        tn_assert_ok(
            tn_node_parse_attr(tn_test_node(model, "y"), TN_NEED_INFER_AGAIN, "bool", "true"));
        tn_assert_ok(tn_model_save(model, cases[i][1]));
        tn_assert_ok(tn_model_load(tn_test_context(state), cases[i][1], &model));
        assert_false(tn_has_attr(tn_test_node(model, "y"), TN_NEED_INFER_AGAIN));
        assert_int_equal(remove(cases[i][1]), 0);
    }
}

static tn_match swap_operands(tn_rewrite *rw, tn_node *add)
{
    return tn_replace(rw, add, tn_make(rw, TN_ADD, TN_INPUTS(tn_input(add, 1), tn_input(add, 0))));
}

static tn_match take_second_operand(tn_rewrite *rw, tn_node *add)
{
    return tn_replace(rw, add, tn_input(add, 1));
}

static tn_status run_rule(void **state, tn_match (*apply)(tn_rewrite *, tn_node *))
{
    static tn_rule rules[2] = {{"faulty", TN_ADD}};
    static const tn_pass_spec spec = {"mine", .rules = rules};
    rules[0].apply = apply;
    tn_assert_ok(tn_register_pass(tn_test_context(state), &spec));
    return tn_optimise(tn_test_parse(state, "x = input f32[2]; y = Add(x, f32(1))"),
                       &(tn_optimise_options){"mine"}, NULL);
}

static void a_rule_that_undoes_itself_is_named(void **state)
{
    tn_assert_fails(run_rule(state, swap_operands), TN_NOT_CONVERGED, "faulty");
}

static void a_patch_that_changes_a_shape_is_refused(void **state)
{
    tn_assert_fails(run_rule(state, take_second_operand), TN_BAD_PATCH,
                    "faulty: 'y' is float32[2], but its replacement is float32[]");
}

static tn_match make_bare_product(tn_rewrite *rw, tn_node *node)
{
    tn_value *x = tn_input(node, 0), *product = tn_make(rw, TN_MATMUL, (tn_value *[]){x, x}, 2);
    assert_null(product);
    assert_non_null(strstr(tn_error(), "needs parameters"));
    return tn_replace(rw, node, product);
}

static void a_kind_with_parameters_cannot_be_made_without(void **state)
{
    tn_assert_ok(run_rule(state, make_bare_product));
}

static tn_match try_a_square(tn_rewrite *rw, tn_node *node)
{
    tn_make_op(rw, "MatMul", NULL, (tn_value *[]){tn_input(node, 0), tn_input(node, 0)}, 2);
    return tn_decline(rw, "it was only a try");
}

static void a_node_that_a_rule_discards_teaches_nothing(void **state)
{
    static const tn_rule rules[] = {{"try", TN_RELU, try_a_square}, {0}};
    static const tn_pass_spec spec = {"mine", .rules = rules};
    tn_assert_ok(tn_register_pass(tn_test_context(state), &spec));
    tn_model *model = tn_test_parse(
        state, "x = input f32[N,3]; r = Relu(x); i = Identity(r); y = Neg(i); output y");
    tn_assert_ok(tn_optimise(model, &(tn_optimise_options){"mine,identity"}, NULL));
    assert_false(tn_dim_is_number(tn_value_shape(tn_output(tn_test_node(model, "y"), 0)).dims[0]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(a2_a_pass_runs_on_one_node_without_a_manager),
        tn_test(a3_infershape_fails_on_an_unconnected_input),
        tn_test(a4_a_false_need_infer_again_is_removed_after_the_subgraph),
        tn_test(a5_a_true_need_infer_again_goes_to_the_front_of_the_queue),
        tn_test(a5_without_the_option_the_attribute_is_left_alone),
        tn_test(a7_a_later_re_pass_goes_to_the_back),
        tn_test(a7_an_immediate_re_pass_goes_to_the_front),
        tn_test(a7_a_deleted_node_is_bypassed_and_not_visited),
        tn_test(a7_a_suspended_node_and_its_consumers_wait_to_be_resumed),
        tn_test(a7_a_node_that_is_never_resumed_is_an_error),
        tn_test(a7_any_pass_can_have_a_node_inferred_again),
        tn_test(a7_the_attribute_never_reaches_a_file),
        tn_test(a_rule_that_undoes_itself_is_named),
        tn_test(a_patch_that_changes_a_shape_is_refused),
        tn_test(a_kind_with_parameters_cannot_be_made_without),
        tn_test(a_node_that_a_rule_discards_teaches_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
