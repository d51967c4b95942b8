#include <string.h>

#include "graph/tensor.h"
#include "models.h"

static tn_verification verify(void **state, const char *a, const char *b)
{
    tn_verification v;
    assert_ok(tn_verify(model_from(state, "%s", a), model_from(state, "%s", b), NULL,
                        (tn_tolerance){0}, &v));
    return v;
}

static void assert_verdict(tn_verification v, tn_verdict verdict, const char *reason)
{
    if (v.verdict != verdict || !strstr(v.reason ? v.reason : "", reason))
        fail_msg("%s: %s", tn_verdict_name(v.verdict), v.reason ? v.reason : "");
}

static void rounding_passes_on_two_sizes_of_each_symbol(void **state)
{
    tn_verification v = verify(state, "x = input f32[N,40]; y = Div(x, f32(3))",
                               "x = input f32[N,40]; y = Mul(x, f32(0.33333334))");
    assert_verdict(v, TN_PASSED, "");
    assert_true(v.samples >= 2);
    assert_null(v.warning);
}

static void a_difference_names_the_first_tensor_that_has_it(void **state)
{
    tn_verification v =
        verify(state, "x = input f32[30]; a = Neg(x); b = Relu(a); c = Exp(b); y = Add(c, a)",
               "x = input f32[30]; a = Neg(x); b = Abs(a); c = Exp(b); y = Add(a, c)");
    assert_verdict(v, TN_FAILED, "the output 'y' differs");
    assert_string_equal(v.first_divergence, "b");
}

static void a_batch_size_that_is_baked_in_fails(void **state)
{
    assert_verdict(verify(state, "x = input f32[N,4]; y = Relu(x)",
                          "x = input f32[N,4]; r = Relu(x); y = Reshape(r, i64[1,4])"),
                   TN_FAILED, "the second model does not run");
}

static void symbols_get_different_sizes(void **state)
{
    assert_verdict(verify(state, "x = input f32[1,H,W]; y = Shape(x)",
                          "x = input f32[1,H,W]; t = Transpose(x, perm=[0,2,1]); y = Shape(t)"),
                   TN_FAILED, "differs");
}

static void drawn_sizes_meet_the_graphs_constraints(void **state)
{
    const char *needs_multiples = "x = input f32[1,1,H,8]\n"
                                  "p = MaxPool(x, kernel_shape=[37,1], strides=[37,1])\n"
                                  "t = Tile(p, i64[1,1,37,1]); y = Concat(t, x, axis=1)";
    assert_verdict(verify(state, needs_multiples, needs_multiples), TN_PASSED, "");
}

static void drawn_indices_reach_across_their_table(void **state)
{
    const char *table = "i = input i64[200]; y = Gather(f32[1,2,3,4,5], i)";
    assert_verdict(verify(state, table, table), TN_PASSED, "");
    assert_verdict(verify(state, table, "i = input i64[200]; y = Gather(f32[1,2,3,4,6], i)"),
                   TN_FAILED, "6 in place of 5");
}

/* Other integers would be drawn as a mask, and never come to the last element. */
static void so_do_the_indices_of_other_ops(void **state)
{
    static const char *const pairs[][2] = {
        {"i = input i64[200,1]; y = GatherND(f32[1,2,3,4,5], i)",
         "i = input i64[200,1]; y = GatherND(f32[1,2,3,4,6], i)"},
        {"i = input i64[200]; y = ScatterElements(f32[1,2,3,4,5], i, f32[200]{2}, "
         "reduction=\"mul\")",
         "i = input i64[200]; j = Min(i, i64(3))\n"
         "y = ScatterElements(f32[1,2,3,4,5], j, f32[200]{2}, reduction=\"mul\")"},
        {"i = input i64[200]; y = OneHot(i, i64(5), f32[0,1])",
         "i = input i64[200]; j = Min(i, i64(3)); y = OneHot(j, i64(5), f32[0,1])"},
    };
    for (int i = 0; i < TN_COUNT(pairs); i++) {
        tn_verification v = verify(state, pairs[i][0], pairs[i][1]);
        assert_verdict(v, TN_FAILED, "differs");
        assert_null(strstr(v.reason, "with inputs up to 8"));
    }
}

static void a_missing_output_or_another_dtype_fails(void **state)
{
    assert_verdict(verify(state, "x = input f32[3]; y = Neg(x)", "x = input f32[3]; z = Neg(x)"),
                   TN_FAILED, "lacks an output");
    assert_verdict(
        verify(state, "x = input f32[3]; y = Identity(x)", "x = input f32[3]; y = Cast(x, to=11)"),
        TN_FAILED, "float64[3] in place of float32[3]");
}

static void what_cannot_be_checked_is_unverified(void **state)
{
    const char *opaque = "x = input f32[3]; y = org.example.Mystery(x)",
               *nan = "x = input f32[3]; y = Add(x, f32(nan))",
               *text = "x = input string[2]; y = Identity(x)";
    assert_verdict(verify(state, opaque, opaque), TN_UNVERIFIED, "Mystery");
    const char *huge = "x = input f32[100000,100000]; y = Neg(x)";
    assert_verdict(verify(state, huge, huge), TN_UNVERIFIED, "too large");
    assert_verdict(verify(state, nan, nan), TN_UNVERIFIED, "all NaN");
    assert_verdict(verify(state, text, text), TN_UNVERIFIED, "give it a feed");
}

static void an_input_that_only_the_second_model_reads_is_drawn(void **state)
{
    assert_verdict(verify(state, "a = input f32[N]; b = input f32[N]; y = Shape(a); output y",
                          "a = input f32[N]; b = input f32[N]; y = Shape(b); output y"),
                   TN_PASSED, "");
}

static void constant_outputs_pass_with_a_warning(void **state)
{
    const char *zeros = "x = input f32[9]; y = Sub(x, x)";
    tn_verification v = verify(state, zeros, zeros);
    assert_verdict(v, TN_PASSED, "");
    assert_non_null(v.warning);
}

static void noise_that_the_graph_amplifies_is_unverified(void **state)
{
    assert_verdict(verify(state,
                          "x = input f32[500]; a = Mul(x, f32(3e6)); b = Floor(a); y = Sub(a, b)",
                          "x = input f32[500]; t = Mul(x, f32(3)); a = Mul(t, f32(1e6)); b = "
                          "Floor(a); y = Sub(a, b)"),
                   TN_UNVERIFIED, "last bit");
}

static void a_tolerance_that_is_given_holds(void **state)
{
    tn_model *a = model_from(state, "x = input f32[50]; y = Identity(x)"),
             *b = model_from(state, "x = input f32[50]; y = Mul(x, f32(1.01))");
    tn_verification v;
    assert_ok(tn_verify(a, b, NULL, (tn_tolerance){0}, &v));
    assert_verdict(v, TN_FAILED, "");
    assert_ok(tn_verify(a, b, NULL, (tn_tolerance){true, true, 0.02, 0}, &v));
    assert_verdict(v, TN_PASSED, "");
}

static void a_rank_is_found_for_an_input_without_one(void **state)
{
    const char *needs_four = "x = input f32[*]; y = Conv(x, random f32[2,3,3,3])";
    assert_verdict(verify(state, needs_four, needs_four), TN_PASSED, "");
    assert_verdict(verify(state, needs_four, "x = input f32[*]; y = Conv(x, f32[2,3,3,3]{1})"),
                   TN_FAILED, "differs");
}

static void sizes_are_found_that_only_a_branch_demands(void **state)
{
    const char *needs_200 =
        "x = input f32[1,1,T]; c = input bool[]\n"
        "y = If(c, then_branch={ t = MaxPool(x, kernel_shape=[200]); output t },"
        "else_branch={ e = Neg(x); output e })";
    assert_verdict(verify(state, needs_200, needs_200), TN_PASSED, "");
}

static void a_graph_that_needs_positive_numbers_gets_them(void **state)
{
    assert_verdict(verify(state, "x = input f32[90]; l = Log(x); y = ReduceSum(l)",
                          "x = input f32[90]; l = Log(x); y = ReduceMean(l)"),
                   TN_FAILED, "differs");
}

static void both_sides_of_a_branch_on_a_number_run(void **state)
{
    const char *form = "x = input f32[4]; rate = input i64[]; c = Equal(rate, i64(16000))\n"
                       "y = If(c, then_branch={ t = %s(x); output t },"
                       "else_branch={ e = %s(x); output e })";
    tn_model *a = model_from(state, form, "Exp", "Neg");
    for (int side = 0; side < 2; side++) {
        tn_verification v;
        tn_model *b = model_from(state, form, side ? "Exp" : "Abs", side ? "Abs" : "Neg");
        assert_ok(tn_verify(a, b, NULL, (tn_tolerance){0}, &v));
        assert_verdict(v, TN_FAILED, "differs");
    }
}

static void floats_that_are_cast_to_indices_reach_across_their_table(void **state)
{
    assert_verdict(verify(state,
                          "x = input f32[200]; i = Cast(x, to=7); y = Gather(f32[1,2,3,4,5], i)",
                          "x = input f32[200]; i = Cast(x, to=7); y = Gather(f32[1,2,3,4,6], i)"),
                   TN_FAILED, "6 in place of 5");
}

static void an_input_with_a_default_gets_other_values_and_sizes(void **state)
{
    assert_verdict(verify(state, "g = input f32[N,2] default f32[[1,1]]; y = Shape(g)",
                          "g = input f32[N,2] default f32[[1,1]]; y = Identity(i64[1,2])"),
                   TN_FAILED, "inputs that have defaults");
}

static void non_finite_inputs_are_tried_unless_a_range_is_given(void **state)
{
    tn_model *a = model_from(state, "x = input f32[9]; d = Sub(x, x); y = Exp(d)"),
             *b = model_from(state, "x = input f32[9]; y = Identity(f32[9]{1})");
    tn_verification v;
    assert_ok(tn_verify(a, b, NULL, (tn_tolerance){0}, &v));
    assert_verdict(v, TN_FAILED, "NaN and Inf");
    tn_run_options options = {.ranges = &(tn_input_range){"x", -5, 5}, .range_count = 1};
    assert_ok(tn_verify(a, b, &options, (tn_tolerance){0}, &v));
    assert_verdict(v, TN_PASSED, "");
}

/* The two columns are equal but for rounding, and the only input is an integer. */
static void a_tie_that_rounding_breaks_is_unverified(void **state)
{
    const char *form = "i = input i64[300]; e = Gather(random(0.5, 1, seed=1) f32[999,1], i)\n"
                       "a = Mul(e, f32(0.1)); %s; c = Concat(b, a, axis=1); y = ArgMax(c, axis=1)";
    tn_verification v;
    assert_ok(tn_verify(model_from(state, form, "b = Div(e, f32(10))"),
                        model_from(state, form, "b = Mul(e, f32(0.1))"), NULL, (tn_tolerance){0},
                        &v));
    assert_verdict(v, TN_UNVERIFIED, "last bit");
}

static void one_unstable_element_does_not_excuse_the_others(void **state)
{
    const char *form = "x = input f32[400]; a = Mul(x, f32[400]{3e6, 1, ...}); s = Sin(a)\n"
                       "y = Mul(s, f32(%s))";
    tn_verification v;
    assert_ok(tn_verify(model_from(state, form, "1"), model_from(state, form, "1.02"), NULL,
                        (tn_tolerance){0}, &v));
    assert_verdict(v, TN_FAILED, "differs");
}

static void a_name_that_was_given_to_other_values_is_not_blamed(void **state)
{
    tn_verification v =
        verify(state, "x = input f32[30]; a = Mul(x, f32(2)); b = Mul(a, f32(3)); y = Relu(b)",
               "x = input f32[30]; a = Mul(x, f32(3)); b = Mul(a, f32(2)); y = Abs(b)");
    assert_verdict(v, TN_FAILED, "differs");
    assert_string_equal(v.first_divergence, "y");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(rounding_passes_on_two_sizes_of_each_symbol),
        model_test(a_difference_names_the_first_tensor_that_has_it),
        model_test(a_batch_size_that_is_baked_in_fails),
        model_test(symbols_get_different_sizes),
        model_test(drawn_sizes_meet_the_graphs_constraints),
        model_test(drawn_indices_reach_across_their_table),
        model_test(so_do_the_indices_of_other_ops),
        model_test(a_missing_output_or_another_dtype_fails),
        model_test(what_cannot_be_checked_is_unverified),
        model_test(an_input_that_only_the_second_model_reads_is_drawn),
        model_test(constant_outputs_pass_with_a_warning),
        model_test(noise_that_the_graph_amplifies_is_unverified),
        model_test(a_tolerance_that_is_given_holds),
        model_test(a_rank_is_found_for_an_input_without_one),
        model_test(sizes_are_found_that_only_a_branch_demands),
        model_test(a_graph_that_needs_positive_numbers_gets_them),
        model_test(both_sides_of_a_branch_on_a_number_run),
        model_test(floats_that_are_cast_to_indices_reach_across_their_table),
        model_test(an_input_with_a_default_gets_other_values_and_sizes),
        model_test(non_finite_inputs_are_tried_unless_a_range_is_given),
        model_test(a_tie_that_rounding_breaks_is_unverified),
        model_test(one_unstable_element_does_not_excuse_the_others),
        model_test(a_name_that_was_given_to_other_values_is_not_blamed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
