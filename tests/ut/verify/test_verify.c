#include <stdio.h>
#include <string.h>

#include "graph/graph.h"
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

static void strings_are_drawn_from_those_that_the_graph_knows_and_from_others(void **state)
{
    const char *colours = "x = input string[N,1]; y = Equal(x, string[\"red\",\"green\"])";
    assert_verdict(verify(state, colours, colours), TN_PASSED, "");
    assert_verdict(
        verify(state, colours, "x = input string[N,1]; y = Equal(x, string[\"red\",\"blue\"])"),
        TN_FAILED, "differs");
    assert_verdict(verify(state, "x = input string[N]; y = Equal(x, string(\"red\"))",
                          "x = input string[N]; y = Equal(x, x)"),
                   TN_FAILED, "differs");
}

static void so_are_categories_for_the_column_that_has_them(void **state)
{
    const char *form = "a = input f32[N,2]; b = input i64[N,1]; f = Cast(b, to=1)\n"
                       "all = Concat(a, f, axis=1); column = Gather(all, i64[2], axis=1)\n"
                       "code = Cast(column, to=7); y = Equal(code, i64[1000,%d])";
    tn_verification v;
    assert_ok(tn_verify(model_from(state, form, 2000), model_from(state, form, 2001), NULL,
                        (tn_tolerance){0}, &v));
    assert_verdict(v, TN_FAILED, "differs");
}

static void features_are_drawn_where_a_tree_parts_them(void **state)
{
    const char *form =
        "x = input f32[64,2]; y = ai.onnx.ml.TreeEnsembleRegressor(x, n_targets=1,\n"
        "nodes_treeids=[0,0,0,0,0], nodes_nodeids=[0,1,2,3,4], nodes_featureids=[1,0,1,0,0],\n"
        "nodes_modes=[\"BRANCH_LEQ\",\"LEAF\",\"BRANCH_LEQ\",\"LEAF\",\"LEAF\"],\n"
        "nodes_values=[1980.5,0,1995.5,0,0], nodes_truenodeids=[1,0,3,0,0],\n"
        "nodes_falsenodeids=[2,0,4,0,0], target_treeids=[0,0,0], target_nodeids=[1,3,4],\n"
        "target_ids=[0,0,0], target_weights=[1.0,%d,3])";
    tn_verification v;
    assert_ok(tn_verify(model_from(state, form, 2), model_from(state, form, 5), NULL,
                        (tn_tolerance){0}, &v));
    assert_verdict(v, TN_FAILED, "differs");
}

static void and_where_a_scaler_expects_them(void **state)
{
    const char *form =
        "x = input f32[8,1]; s = ai.onnx.ml.Scaler(x, offset=[1990.0], scale=[0.5])\n"
        "m = Mul(s, f32(%d)); y = Tanh(m)";
    tn_verification v;
    assert_ok(tn_verify(model_from(state, form, 1), model_from(state, form, 2), NULL,
                        (tn_tolerance){0}, &v));
    assert_verdict(v, TN_FAILED, "differs");
}

static void a_mask_is_as_long_as_cache_and_tokens_together(void **state)
{
    const char *inputs = "x = input f32[B,seq]; m = input f32[B,total]; k = input f32[B,past]\n"
                         "all = Concat(k, x, axis=1); s = Shape(all); n = Gather(s, i64(1))\n"
                         "i = Range(i64(0), n, i64(1))";
    char gathered[256], whole[256];
    snprintf(gathered, sizeof gathered, "%s; g = Gather(m, i, axis=1); y = Mul(all, g)", inputs);
    snprintf(whole, sizeof whole, "%s; y = Mul(all, m)", inputs);
    tn_verification v = verify(state, gathered, whole);
    assert_verdict(v, TN_PASSED, "");
    assert_null(v.warning);
}

static void and_so_by_the_inputs_names_if_the_graph_does_not_say(void **state)
{
    assert_verdict(verify(state,
                          "ids = input f32[1,seq]; mask = input f32[1,total]\n"
                          "past = input f32[1,cached,1]; y = Shape(mask)",
                          "ids = input f32[1,seq]; mask = input f32[1,total]\n"
                          "past = input f32[1,cached,1]; k = Squeeze(past, i64[2])\n"
                          "all = Concat(k, ids, axis=1); y = Shape(all)"),
                   TN_PASSED, "");
}

static void sizes_keep_computed_indices_within_their_table(void **state)
{
    static const char *const models[] = {
        "x = input f32[N,2]; y = Gather(x, i64[5000,-6000])",
        "m = input i64[N,S]; c = CumSum(m, i64(1)); p = Mul(c, m); y = Gather(f32[1,2,3,4,5,6], p)",
        "x = input f32[S]; s = Size(x); r = Range(i64(0), s, i64(1)); p = Add(r, i64(2))\n"
        "y = Gather(f32[1,2,3,4,5,6], p)",
    };
    for (int i = 0; i < TN_COUNT(models); i++) {
        tn_session *session;
        assert_ok(tn_session_create(model_from(state, "%s", models[i]), NULL, &session));
        assert_ok(tn_session_run(session));
        tn_session_free(session);
    }
}

static void lengths_reach_to_the_end_of_their_sequences(void **state)
{
    const char *form = "x = input f32[B,T]; n = input i64[B]; s = Shape(x); t = Gather(s, i64(1))\n"
                       "r = Range(i64(0), t, i64(1)); c = Min(n, i64(%d))\n"
                       "u = Unsqueeze(%s, i64[1]); y = Less(r, u)\noutput y";
    tn_verification v;
    assert_ok(tn_verify(model_from(state, form, 12, "n"), model_from(state, form, 12, "c"), NULL,
                        (tn_tolerance){0}, &v));
    assert_verdict(v, TN_FAILED, "differs");
}

static void hundreds_of_unnamed_batch_dims_get_one_size(void **state)
{
    static char text[1 << 16];
    int size = sprintf(text, "s0 = input f32[?]\n");
    for (int i = 1; i < 600; i++)
        size += sprintf(text + size, "x%d = input f32[?]; s%d = Add(s%d, x%d)\n", i, i, i - 1, i);
    tn_session *session;
    assert_ok(tn_session_create(model_from(state, "%s", text), NULL, &session));
    assert_ok(tn_session_run(session));
    tn_session_free(session);
}

/* The tangent has no proof, so that the sites do not settle it. */
#define PRODUCT(dtype) \
    "x = input " dtype "[4000]; u = Tan(x); s = Exp(x); r = Reciprocal(s); t = Mul(x, r)\n"
#define QUOTIENT(dtype)                                                  \
    "x = input " dtype "[4000]; p = Sin(x); q = Cos(x); u = Div(p, q)\n" \
    "s = Exp(x); t = Div(x, s)\n"
#define SINE_OF(factor) "a = Mul(t, " factor "); y = Sin(a)"

static void rounding_that_just_misses_is_settled_in_a_wider_dtype(void **state)
{
    const char *first = PRODUCT("f16") SINE_OF("f16(30)");
    tn_verification v = verify(state, first, QUOTIENT("f16") SINE_OF("f16(30)"));
    assert_verdict(v, TN_PASSED, "");
    assert_non_null(strstr(v.warning, "float32"));
    /* A fault that is no larger than the noise remains. */
    assert_verdict(verify(state, first, QUOTIENT("f16") SINE_OF("f16(30.03125)")), TN_UNVERIFIED,
                   "last bits");
}

static void rounding_in_float32_is_settled_in_float64(void **state)
{
    const char *first = PRODUCT("f32") SINE_OF("f32(8192)");
    tn_verification v = verify(state, first, QUOTIENT("f32") SINE_OF("f32(8192)"));
    assert_verdict(v, TN_PASSED, "");
    assert_non_null(strstr(v.warning, "float64"));
    /* The next float32 is a fault no larger than the noise. */
    assert_verdict(verify(state, first, QUOTIENT("f32") SINE_OF("f32(8192.0009765625)")),
                   TN_UNVERIFIED, "last bits");
}

/* Scores of about 200 are rounded to an eighth, which the Softmax brings out. */
#define WEIGHTS_OF(scores)                                                                    \
    "function F(a) -> (b) { w = const random(20, 30) f16[1,64]; " scores "; b = Softmax(s); " \
    "output b }\nx = input f16[64,1]; g = Greater(x, f16(0)); c = Cast(g, to=10)\n"           \
    "t = Add(c, f16(9)); y = F(t)"

static void rounding_within_a_function_is_noise_too(void **state)
{
    assert_verdict(verify(state, WEIGHTS_OF("p = Mul(a, w); s = Mul(p, f16(0.9))"),
                          WEIGHTS_OF("p = Mul(a, f16(0.9)); s = Mul(p, w)")),
                   TN_PASSED, "");
}

#define LARGE_HALVES "onnx 23\nx = input f16[8,16]; z = Mul(x, f16(400)); "
#define NORMED LARGE_HALVES "e = RMSNormalization(z, f16[16]{1}, epsilon=1e-9); s = Sign(e); "

static void an_overflow_that_a_fused_norm_avoids_is_settled_in_float32(void **state)
{
    const char *first = LARGE_HALVES
        "q = Mul(z, z); m = ReduceMean(q, i64[-1]); r = Sqrt(m); n = Div(z, r); y = Abs(n)";
    tn_verification v = verify(state, first, NORMED "y = Mul(s, e)");
    assert_verdict(v, TN_PASSED, "");
    assert_non_null(strstr(v.warning, "float32"));
    assert_int_not_equal(verify(state, first, NORMED "y = Abs(s)").verdict, TN_PASSED);
}

static void an_input_that_is_only_passed_on_need_not_be_drawn(void **state)
{
    const char *idle = "idle = input variant[]; x = input f32[3]; y = Neg(x)\noutput idle, y";
    assert_verdict(verify(state, idle, idle), TN_PASSED, "");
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
    assert_verdict(verify(state, "x = input f32[3]; y = org.example.Mystery(x)",
                          "x = input f32[3]; y = org.example.Mystery(x, mode=1)"),
                   TN_UNVERIFIED, "Mystery");
    assert_verdict(verify(state, "x = input f32[100000,100000]; y = Hardmax(x, axis=0)",
                          "x = input f32[100000,100000]; y = Hardmax(x, axis=1)"),
                   TN_UNVERIFIED, "too large");
    assert_verdict(verify(state, "x = input f32[3]; y = Add(x, f32(nan))",
                          "x = input f32[3]; y = Pow(x, f32(nan))"),
                   TN_UNVERIFIED, "all NaN");
    assert_verdict(verify(state, "x = input variant[]; y = Identity(x)",
                          "x = input variant[]; y = SequenceErase(x)"),
                   TN_UNVERIFIED, "give it a feed");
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

static void noise_that_the_graph_amplifies_is_judged_where_it_arises(void **state)
{
    assert_verdict(verify(state,
                          "x = input f32[500]; a = Mul(x, f32(3e6)); b = Floor(a); y = Sub(a, b)",
                          "x = input f32[500]; t = Mul(x, f32(3)); a = Mul(t, f32(1e6)); b = "
                          "Floor(a); y = Sub(a, b)"),
                   TN_PASSED, "");
}

static void a_fault_after_equal_codes_is_no_noise(void **state)
{
#define QUANTISED(scaled, op)                                                                \
    "onnx 21; x = input f32[20000]; s = const f32(2e-5); z = const i16(0); a = " scaled "; " \
    "q = QuantizeLinear(a, s, z); d = DequantizeLinear(q, s, z); b = " op "(d, f32(0.01)); " \
    "r = QuantizeLinear(b, s, z); c = Cast(r, to=6); total = ReduceSum(c); "                 \
    "t = Cast(total, to=1); y = Sin(t)"
    const char *first = QUANTISED("Div(x, f32(3))", "Add");
    tn_verification v = verify(state, first, QUANTISED("Div(x, f32(3))", "Sub"));
    assert_verdict(v, TN_FAILED, "the output 'y' differs");
    assert_string_equal(v.first_divergence, "b");
    assert_verdict(verify(state, first, QUANTISED("Mul(x, f32(0.33333334))", "Add")), TN_PASSED,
                   "");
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

static void a_decoder_runs_both_with_its_cache_and_without(void **state)
{
    const char *merged =
        "x = input f32[B,seq]; m = input f32[B,total]; k = input f32[B,cached]; c = input bool[1]\n"
        "y = If(c, then_branch={ all = Concat(k, x, axis=1); t = Concat(all, m, axis=0); output t "
        "},"
        "else_branch={ e = Concat(x, m, axis=0); output e })";
    tn_verification v = verify(state, merged, merged);
    assert_verdict(v, TN_PASSED, "");
    assert_null(v.warning);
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
static void a_tie_that_rounding_breaks_is_no_fault(void **state)
{
    const char *form = "i = input i64[300]; e = Gather(random(0.5, 1, seed=1) f32[999,1], i)\n"
                       "a = Mul(e, f32(0.1)); %s; c = Concat(b, a, axis=1); y = ArgMax(c, axis=1)";
    tn_verification v;
    assert_ok(tn_verify(model_from(state, form, "b = Div(e, f32(10))"),
                        model_from(state, form, "b = Mul(e, f32(0.1))"), NULL, (tn_tolerance){0},
                        &v));
    assert_verdict(v, TN_PASSED, "");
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

static tn_verification verify_forms(void **state, const char *form, const char *a, const char *b)
{
    tn_verification v;
    assert_ok(tn_verify(model_from(state, form, a), model_from(state, form, b), NULL,
                        (tn_tolerance){0}, &v));
    return v;
}

static void small_scores_are_checked_beside_large_boxes(void **state)
{
    static const char *const layouts[][3] = {
        {"f32[1,50,4]", "f32[1,50,1]", "2"}, {"f32[1,4,50]", "f32[1,1,50]", "1"},
        {"f32[4,7,7]", "f32[1,7,7]", "0"},   {"f32[200]", "f32[50]", "0"},
        {"f32[4]", "f32[1]", "0"},           {"f32[30,3000]", "f32[30,1]", "1"}};
    for (int i = 0; i < TN_COUNT(layouts); i++) {
        char form[300];
        snprintf(form, sizeof form,
                 "b = input %s; x = input %s; boxes = Mul(b, f32(4000)); p = Sigmoid(x)\n"
                 "scores = %%s; y = Concat(boxes, scores, axis=%s)",
                 layouts[i][0], layouts[i][1], layouts[i][2]);
        tn_verification v = verify_forms(state, form, "Identity(p)", "Sub(f32(1), p)");
        assert_verdict(v, TN_FAILED, "the output 'y' differs");
        assert_string_equal(v.first_divergence, "scores");
        assert_verdict(verify_forms(state, form, "Div(p, f32(3))", "Mul(p, f32(0.33333334))"),
                       TN_PASSED, "");
    }
}

static void a_logit_is_checked_beside_masked_ones(void **state)
{
    static const char *const masks[] = {"-1e4", "-1e9", "-3.4028235e38"};
    for (int i = 0; i < TN_COUNT(masks); i++) {
        char form[200];
        snprintf(form, sizeof form,
                 "x = input f32[5000]; l = %%s; y = Add(l, f32[5000]{0, %s, ...})", masks[i]);
        assert_verdict(verify_forms(state, form, "Identity(x)", "Neg(x)"), TN_FAILED,
                       "1 of 5000 elements differ, the worst at [0]");
        assert_verdict(verify_forms(state, form, "Div(x, f32(3))", "Mul(x, f32(0.33333334))"),
                       TN_PASSED, "");
    }
    const char *drawn =
        "x = input f32[8,40]; mask = input i64[8,40]; m = Cast(mask, to=1)\n"
        "n = Mul(m, f32(1e9)); bias = Sub(n, f32(1e9)); l = %s(x); y = Add(l, bias)";
    const char *sparse =
        "x = input f32[8,40]; c = Greater(x, f32(0.8)); m = Cast(c, to=1)\n"
        "n = Mul(m, f32(1e9)); bias = Sub(n, f32(1e9)); l = %s(x); y = Add(l, bias)";
    assert_verdict(verify_forms(state, drawn, "Identity", "Neg"), TN_FAILED, "differs");
    assert_verdict(verify_forms(state, sparse, "Identity", "Neg"), TN_FAILED, "differs");
}

/* The first column is what rounding leaves of a difference between numbers near 1000. */
static void what_is_small_by_cancellation_may_be_off_by_its_rounding(void **state)
{
    const char *form = "x = input f32[60,5]; a = Mul(x, f32(3000)); b = %s\n"
                       "c = Mul(x, f32[1000,0,0,0,0]); y = Sub(b, c)";
    assert_verdict(verify_forms(state, form, "Div(a, f32(3))", "Mul(a, f32(0.33333334))"),
                   TN_PASSED, "");
}

static void a_small_column_is_checked_along_a_short_axis(void **state)
{
    const char *form = "x = input f32[2,9000]; s = Mul(x, f32[9000]{0.1, 4000, ...})\n"
                       "y = Mul(s, f32[9000]{%s, 1, ...})";
    assert_verdict(verify_forms(state, form, "1", "2"), TN_FAILED, "2 of 18000 elements differ");
}

static void a_sum_that_absorbs_its_small_term_is_noise(void **state)
{
    assert_verdict(verify(state, "x = input f32[]; a = Add(x, f32(1e9)); y = Sub(a, f32(1e9))",
                          "x = input f32[]; y = Identity(x)"),
                   TN_PASSED, "");
}

static void infinite_inputs_are_not_taken_for_overflow(void **state)
{
    const char *form = "z = input f32[40]; x = Mul(z, f32(2)); %s";
    assert_verdict(
        verify_forms(state, form, "a = Abs(x); s = Add(x, a); y = Mul(s, f32(0.5))", "y = Relu(x)"),
        TN_FAILED, "NaN and Inf");
}

static void a_second_model_is_not_excused_by_its_own_instability(void **state)
{
    const char *form = "z = input f16[4]; x = Mul(z, f16(300)); %s", *sign = "y = Sign(x)",
               *overflows = "q = Mul(x, x); r = Sqrt(q); y = Div(x, r)";
    assert_verdict(verify_forms(state, form, sign, overflows), TN_FAILED, "differs");

    assert_verdict(verify(state, "x = input f32[9]; y = Identity(x)",
                          "x = input f32[9]; a = Add(x, f32(1e6)); y = Sub(a, f32(1e6))"),
                   TN_FAILED, "differs");
}

static void a_computed_default_returns_in_a_set_that_leaves_it_out(void **state)
{
    tn_model *model = model_from(state, "tensorflow; x = input f32[]; d = Neg(x)\n"
                                        "w = input f32[] default d; y = Exp(w)");
    const tn_tensor *one = floats(state, tn_scalar_shape(), &(float){1});
    tn_feed_set sets[] = {{NULL, &(tn_named_tensor){"w", one}, 1},
                          {NULL, &(tn_named_tensor){"x", one}, 1}};
    tn_verification v;
    assert_ok(tn_verify(model, model, &(tn_run_options){.feed_sets = sets, .feed_set_count = 2},
                        (tn_tolerance){0}, &v));
    assert_verdict(v, TN_PASSED, "");
}

static void inputs_are_found_that_fill_the_outputs(void **state)
{
    const char *high = "x = input f32[N]; c = Greater(x, f32(50)); k = Compress(x, c); y = %s(k)",
               *late =
                   "x = input f32[N,3]; c = input bool[]\n"
                   "y = If(c, then_branch={ s = Slice(x, i64[5], i64[99]); t = %s(s); output t },"
                   "else_branch={ e = Slice(x, i64[6], i64[99]); output e })";
    assert_verdict(verify_forms(state, high, "Abs", "Neg"), TN_FAILED, "with large inputs");
    assert_verdict(verify_forms(state, high, "Abs", "Identity"), TN_PASSED, "");
    assert_verdict(verify_forms(state, late, "Abs", "Neg"), TN_FAILED, "with other sizes");
}

static void outputs_that_stay_empty_show_nothing(void **state)
{
    const char *form =
        "x = input f32[N]; s = Sin(x); c = Greater(s, f32(2)); k = Compress(x, c); %s";
    assert_verdict(verify_forms(state, form, "y = Neg(k)", "y = Abs(k)"), TN_UNVERIFIED,
                   "'y' is empty");
    assert_verdict(verify_forms(state, form, "y = Neg(k); n = Shape(y); output y, n",
                                "y = Abs(k); n = Shape(k); output y, n"),
                   TN_UNVERIFIED, "'y' is empty");
    tn_verification v =
        verify_forms(state, form, "y = Neg(k); output y, s", "y = Neg(k); output y, s");
    assert_verdict(v, TN_PASSED, "");
    assert_non_null(strstr(v.warning, "'y' is empty"));
    assert_verdict(verify_forms(state, "x = input f32[0,N]; y = %s(x)", "Neg", "Abs"), TN_PASSED,
                   "");
}

static void inputs_are_found_that_only_a_kernel_demands(void **state)
{
    static const char *const forms[] = {
        "x = input f32[N,3]; r = Gather(x, i64(70)); y = %s(r)",
        "x = input f32[N,M]; r = GatherND(x, i64[[-9,50]]); y = %s(r)",
        "x = input f32[T,N]; n = input i64[N]; r = ReverseSequence(x, n); y = %s(r)",
        "x = input f32[9,2]; n = input i64[1]; s = Slice(x, i64[0], n); r = Reshape(s, i64[14])\n"
        "y = %s(r)",
        "mask = input i64[N,S]; c = CumSum(mask, i64(1)); p = Mul(c, mask)\n"
        "r = Gather(random f32[512], p); y = %s(r)",
        "seen = input i64[N,S]; c = CumSum(seen, i64(1)); p = Mul(c, seen)\n"
        "r = Gather(random f32[512], p); y = %s(r)",
    };
    for (int i = 0; i < TN_COUNT(forms); i++) {
        assert_verdict(verify_forms(state, forms[i], "Neg", "Neg"), TN_PASSED, "");
        assert_verdict(verify_forms(state, forms[i], "Neg", "Exp"), TN_FAILED, "differs");
    }
}

static void every_set_of_feeds_is_checked(void **state)
{
    tn_model *a = model_from(state, "x = input f32[]; y = Relu(x)"),
             *b = model_from(state, "x = input f32[]; y = Abs(x)");
    const float values[] = {1, -1, 2};
    tn_named_tensor feeds[TN_COUNT(values)];
    tn_feed_set sets[TN_COUNT(values)];
    for (int i = 0; i < TN_COUNT(values); i++) {
        feeds[i] = (tn_named_tensor){
            "x", tn_tensor_from(a->arena, TN_FLOAT32, tn_scalar_shape(), TN_FLOAT32, &values[i])};
        sets[i] = (tn_feed_set){NULL, &feeds[i], 1};
    }
    tn_run_options options = {.feed_sets = sets, .feed_set_count = 3};
    tn_verification v;
    assert_ok(tn_verify(a, b, &options, (tn_tolerance){0}, &v));
    assert_verdict(v, TN_FAILED, "with the feeds of set 2");
    assert_ok(tn_verify(a, a, &options, (tn_tolerance){0}, &v));
    assert_int_equal(v.samples, 3);
    assert_fails(tn_session_create(a, &options, &(tn_session *){NULL}), TN_INVALID, "one set");
    options = (tn_run_options){.feeds = feeds, .feed_count = 2};
    assert_fails(tn_verify(a, b, &options, (tn_tolerance){0}, &v), TN_INVALID, "'x' is fed twice");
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
        model_test(strings_are_drawn_from_those_that_the_graph_knows_and_from_others),
        model_test(so_are_categories_for_the_column_that_has_them),
        model_test(features_are_drawn_where_a_tree_parts_them),
        model_test(and_where_a_scaler_expects_them),
        model_test(a_mask_is_as_long_as_cache_and_tokens_together),
        model_test(and_so_by_the_inputs_names_if_the_graph_does_not_say),
        model_test(sizes_keep_computed_indices_within_their_table),
        model_test(lengths_reach_to_the_end_of_their_sequences),
        model_test(hundreds_of_unnamed_batch_dims_get_one_size),
        model_test(rounding_that_just_misses_is_settled_in_a_wider_dtype),
        model_test(rounding_in_float32_is_settled_in_float64),
        model_test(rounding_within_a_function_is_noise_too),
        model_test(an_overflow_that_a_fused_norm_avoids_is_settled_in_float32),
        model_test(an_input_that_is_only_passed_on_need_not_be_drawn),
        model_test(a_missing_output_or_another_dtype_fails),
        model_test(what_cannot_be_checked_is_unverified),
        model_test(an_input_that_only_the_second_model_reads_is_drawn),
        model_test(constant_outputs_pass_with_a_warning),
        model_test(noise_that_the_graph_amplifies_is_judged_where_it_arises),
        model_test(a_fault_after_equal_codes_is_no_noise),
        model_test(a_tolerance_that_is_given_holds),
        model_test(a_rank_is_found_for_an_input_without_one),
        model_test(sizes_are_found_that_only_a_branch_demands),
        model_test(a_decoder_runs_both_with_its_cache_and_without),
        model_test(a_graph_that_needs_positive_numbers_gets_them),
        model_test(both_sides_of_a_branch_on_a_number_run),
        model_test(floats_that_are_cast_to_indices_reach_across_their_table),
        model_test(an_input_with_a_default_gets_other_values_and_sizes),
        model_test(non_finite_inputs_are_tried_unless_a_range_is_given),
        model_test(a_tie_that_rounding_breaks_is_no_fault),
        model_test(one_unstable_element_does_not_excuse_the_others),
        model_test(a_name_that_was_given_to_other_values_is_not_blamed),
        model_test(small_scores_are_checked_beside_large_boxes),
        model_test(a_logit_is_checked_beside_masked_ones),
        model_test(what_is_small_by_cancellation_may_be_off_by_its_rounding),
        model_test(a_small_column_is_checked_along_a_short_axis),
        model_test(a_sum_that_absorbs_its_small_term_is_noise),
        model_test(infinite_inputs_are_not_taken_for_overflow),
        model_test(a_second_model_is_not_excused_by_its_own_instability),
        model_test(a_computed_default_returns_in_a_set_that_leaves_it_out),
        model_test(inputs_are_found_that_fill_the_outputs),
        model_test(outputs_that_stay_empty_show_nothing),
        model_test(inputs_are_found_that_only_a_kernel_demands),
        model_test(every_set_of_feeds_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
