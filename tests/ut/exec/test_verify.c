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

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(rounding_passes_on_two_sizes_of_each_symbol),
        model_test(a_difference_names_the_first_tensor_that_has_it),
        model_test(a_batch_size_that_is_baked_in_fails),
        model_test(symbols_get_different_sizes),
        model_test(drawn_sizes_meet_the_graphs_constraints),
        model_test(drawn_indices_reach_across_their_table),
        model_test(a_missing_output_or_another_dtype_fails),
        model_test(what_cannot_be_checked_is_unverified),
        model_test(an_input_that_only_the_second_model_reads_is_drawn),
        model_test(constant_outputs_pass_with_a_warning),
        model_test(noise_that_the_graph_amplifies_is_unverified),
        model_test(a_tolerance_that_is_given_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
