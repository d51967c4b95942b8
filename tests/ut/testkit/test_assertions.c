/* The assertions fail when they should, and say why. */
#include <string.h>

#include <tenon/test.h>

static void assert_says(const char *fault, const char *part)
{
    if (!fault || !strstr(fault, part))
        fail_msg("'%s' is not in: %s", part, fault ? fault : "(no fault)");
}

/* Wrong for negative numbers. */
static tn_match drop_abs(tn_rewrite *rw, tn_node *abs)
{
    if (tn_value_dtype(tn_input(abs, 0)) != TN_FLOAT32)
        return tn_decline(rw, "it is not a float");
    return tn_replace(rw, abs, tn_input(abs, 0));
}

static const tn_rule wrong_rule = {"drop-abs", TN_ABS, drop_abs};

static void a_wrong_rule_fails_with_both_graphs(void **state)
{
    tn_model *before = tn_test_parse(state, "x = input f32[N,8]; a = Abs(x); y = Neg(a)");
    tn_model *after = tn_test_apply(state, before, &wrong_rule);
    assert_int_equal(tn_count_ops(before, "Abs"), 1);
    assert_int_equal(tn_count_ops(after, "Abs"), 0);

    const char *faults[] = {tn_test_judge_outputs(state, before, after, "N=3"),
                            tn_test_judge_type(state, after, "y", "f32[N,9]"),
                            tn_test_judge_graph(state, after, "x = input f32[N,8]; y = Abs(x)"),
                            tn_test_judge_decline(state, "not a float")};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        assert_says(faults[i], "y = Neg(a)  # f32[N,8]\noutput y\n--- after");
        assert_says(faults[i], "y = Neg(x)  # f32[N,8]\n");
    }
    assert_says(faults[0], "of 24 elements differ");
    assert_says(faults[1], "'y' is f32[N,8], not f32[N,9]");
    assert_says(faults[2], "- y = Abs(x)\n+ y = Neg(x)\n");
    assert_says(tn_test_judge_outputs(state, before, after, "M=3"), "'M' is not SYMBOL=SIZE");
}

static void the_reason_for_declining_is_kept(void **state)
{
    tn_test_apply(state, tn_test_parse(state, "x = input i32[2]; y = Abs(x)"), &wrong_rule);
    tn_assert_declined(state, "drop-abs: it is not a float");
}

static void graphs_that_cannot_run_do_not_pass_as_equal(void **state)
{
    tn_model *model = tn_test_parse(state, "x = input f32[2]; y = Mystery(x)");
    tn_model *other = tn_test_parse(state, "x = input f32[2]; y = Enigma(x)");
    assert_says(tn_test_judge_outputs(state, model, other, NULL), "unverified");
}

static void a_wrong_status_is_a_fault(void **state)
{
    assert_says(tn_test_judge_status(TN_OK, TN_INVALID, ""), "but gave 0: success");
    assert_says(tn_test_judge_status(tn_fail(TN_INVALID, "this"), TN_INVALID, "that"),
                "gave 1: this");
    assert_says(tn_test_judge_status(tn_fail(TN_INVALID, "this"), TN_OK, ""), "this");
}

#define TF "tensorflow; x = input f32[2]; "

static void graphs_match_whatever_their_order_and_inner_names(void **state)
{
    static const char *const cases[][2] = {
        {TF "a = Neg(x); y = Abs(a)", "y = Abs(b); b = Neg(x); x = input f32[2]"},
        {TF "y = LeakyRelu(x, alpha=0.2)", TF "y = LeakyRelu(x)"},
        {TF "y = Mul(x, f32(0.33333334))", TF "k = const f32(0.333333); y = Mul(x, k)"},
        {TF "y = Mul(x, random f32[2])", TF "y = Mul(x, f32[2]{...})"},
        {TF "a = A(); b = B(); y = Neg(x, ^a, ^b)", TF "p = A(); q = B(); y = Neg(x, ^q, ^p)"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        tn_assert_graph(state, tn_test_parse(state, cases[i][0]), cases[i][1]);
}

static void every_difference_in_structure_is_found(void **state)
{
    static const char *const cases[][3] = {
        {TF "y = Neg(x)", TF "z = Neg(x)", "'z:0' was expected in place of 'y:0'"},
        {TF "y = Neg(x)", "w = input f32[2]; y = Neg(w)", "'w' was expected in its place"},
        {TF "y = Neg(x)", "x = input f32[3]; y = Neg(x)", "attribute 'shape'"},
        {TF "y = LeakyRelu(x, alpha=0.1)", TF "y = LeakyRelu(x)", "attribute 'alpha'"},
        {TF "y = Mul(x, f32(1))", TF "y = Mul(x, f32(1.001))", "attribute 'value'"},
        {TF "y = Neg(x) on gpu", TF "y = Neg(x)", "its device"},
        {TF "a = Neg(x); y = Mul(a, a)", TF "a = Neg(x); b = Neg(x); y = Mul(a, b)", "input 1"},
        {TF "u = Unpack(x, num=2); y = Neg(u)", TF "u = Unpack(x, num=2); y = Neg(u:1)", "input 0"},
        {TF "a = A(); y = Neg(x, ^a)", TF "y = Neg(x)", "as many edges"},
        {TF "a = A(); y = Neg(x, ^a)", TF "a = B(); y = Neg(x, ^a)", "control edge from 'a'"},
        {TF "a = Neg(x); output x", TF "output x", "'a' was not expected"},
        {TF "output x", TF "a = Neg(x); output x", "'a' is missing"},
        {"a = A(); b = B(); y = F(a, b, g={ output a })",
         "a = A(); b = B(); y = F(a, b, g={ output b })", "not the outer value"},
        {"y = F(g={ t = A() })", "y = F(g={ t = B() })", "B was expected"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_says(tn_test_judge_graph(state, tn_test_parse(state, cases[i][0]), cases[i][1]),
                    cases[i][2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(a_wrong_rule_fails_with_both_graphs),
        tn_test(the_reason_for_declining_is_kept),
        tn_test(graphs_that_cannot_run_do_not_pass_as_equal),
        tn_test(a_wrong_status_is_a_fault),
        tn_test(graphs_match_whatever_their_order_and_inner_names),
        tn_test(every_difference_in_structure_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
