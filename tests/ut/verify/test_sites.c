/* Two graphs are aligned, and each site is proved or attacked. */
#include <string.h>

#include "base/base.h"
#include "models.h"

typedef struct pair {
    const char *name, *shared, *first, *second;
} pair;

/* Each differs in ONNX Runtime, on inputs that ordinary ones miss. */
static const pair differing[] = {
    {"a cap on a size", "x = input f32[N,S,8]; r = Relu(x)", "y = Neg(r)",
     "s = Slice(r, i64[0], i64[77], i64[1]); y = Neg(s)"},
    {"a cap behind a stride", "x = input f32[1,2,S]; p = MaxPool(x, kernel_shape=[4], strides=[4])",
     "y = Slice(p, i64[0], i64[100], i64[2])", "y = Identity(p)"},
    {"a branch on one size", "x = input f32[N,4]; s = Shape(x); n = Gather(s, i64(0))",
     "c = Equal(n, i64(64)); k = Where(c, f32(2), f32(1)); y = Mul(x, k)", "y = Identity(x)"},
    {"a branch on a product of sizes", "x = input f32[H,W]; n = Size(x)",
     "c = Greater(n, i64(5000)); k = Where(c, f32(2), f32(1)); y = Mul(x, k)", "y = Identity(x)"},
    {"a branch that only large inputs take",
     "x = input f32[N,4]; s = Shape(x); n = Gather(s, i64(0)); c = Greater(n, i64(128))",
     "y = If(c, then_branch={t = Neg(x); output t}, else_branch={u = Abs(x); output u})",
     "y = If(c, then_branch={t = Relu(x); output t}, else_branch={u = Abs(x); output u})"},
    {"a fault that one number selects", "x = input f32[N,4]; c = Equal(x, f32(37.25))",
     "t = Neg(x); y = Where(c, t, x)", "t = Abs(x); y = Where(c, t, x)"},
    {"one setting of five flags",
     "x = input f32[4]; a = input bool[]; b = input bool[]; c = input bool[]; "
     "f = input bool[]; g = input bool[]; n = Not(g); p = And(a, n); q = And(p, c); "
     "r = And(q, b); s = And(r, f)",
     "y = Where(s, f32(0), x)", "y = Identity(x)"},
    {"a wide Clip between products", "x = input f32[N,16]; w = random f32[16,16]; h = MatMul(x, w)",
     "c = Clip(h, f32(-500), f32(500)); y = MatMul(c, w)", "y = MatMul(h, w)"},
    {"a threshold behind a scale and a shift",
     "x = input f32[N,16]; a = Mul(x, f32(4)); h = Add(a, f32(1))", "y = LessOrEqual(h, f32(3.5))",
     "y = Less(h, f32(3.5))"},
    {"a tie of two tensors", "a = input f32[N,8]; b = input f32[N,8]", "y = GreaterOrEqual(a, b)",
     "y = Greater(a, b)"},
    {"ties in ArgMin", "x = input f32[N,16]; w = random f32[16,16]; h = MatMul(x, w)",
     "y = ArgMin(h, axis=1, select_last_index=1)", "y = ArgMin(h, axis=1)"},
    {"a tiny epsilon", "x = input f32[N,16]; q = Mul(x, x); m = ReduceSum(q, i64[1]); r = Sqrt(m)",
     "e = Max(r, f32(1e-12)); y = Div(x, e)", "y = Div(x, r)"},
    {"another tiny epsilon", "x = input f32[N,16]; q = Mul(x, x); m = ReduceMean(q, axes=[1])",
     "e = Add(m, f32(1e-12)); r = Sqrt(e); y = Div(x, r)",
     "e = Add(m, f32(1e-9)); r = Sqrt(e); y = Div(x, r)"},
    {"Softplus spelled out", "x = input f32[N,16]", "y = Softplus(x)",
     "e = Exp(x); a = Add(e, f32(1)); y = Log(a)"},
    {"a guard against NaN", "x = input f32[N,16]; w = random f32[16,4]",
     "n = IsNaN(x); g = Where(n, f32(0), x); y = MatMul(g, w)", "y = MatMul(x, w)"},
    {"integers cast through float64", "x = input i64[N]", "c = Cast(x, to=11); y = Cast(c, to=7)",
     "y = Identity(x)"},
    {"a sum in a narrower integer", "x = input i32[N,8]",
     "w = Cast(x, to=7); y = ReduceSum(w, i64[1])", "w = ReduceSum(x, i64[1]); y = Cast(w, to=7)"},
    {"one index of a large table",
     "ids = input i64[N,S]; t = random f32[30000,4]; g = Gather(t, ids)",
     "c = Equal(ids, i64(29871)); u = Unsqueeze(c, i64[2]); y = Where(u, f32(0), g)",
     "y = Identity(g)"},
    {"negative indices", "t = random f32[100,2]; i = input i64[N]", "y = Gather(t, i)",
     "m = Max(i, i64(0)); y = Gather(t, m)"},
    {"repeated indices", "x = input f32[500]; i = input i64[3]; u = input f32[3]",
     "y = ScatterElements(x, i, u, reduction=\"mul\")",
     "g = GatherElements(x, i); s = Mul(g, u); y = ScatterElements(x, i, s)"},
    {"SAME padding of an odd size", "x = input f32[1,1,H,W]; w = random f32[1,1,3,3]",
     "y = Conv(x, w, strides=[2,2], auto_pad=\"SAME_UPPER\")",
     "y = Conv(x, w, strides=[2,2], pads=[0,0,1,1])"},
    {"a size of 1", "x = input f32[2,S,1]", "y = Squeeze(x, i64[2])", "y = Squeeze(x)"},
    {"a -1 beside an empty batch", "x = input f32[N,4,6]", "y = Reshape(x, i64[-1,24])",
     "y = Reshape(x, i64[0,-1])"},
    {"an empty cache",
     "k = input f32[P]; x = input f32[S]; c = Concat(x, k, axis=0); p = Shape(k); s = Shape(x)",
     "y = Slice(c, s, i64[9223372036854775807])",
     "n = Neg(p); y = Slice(c, n, i64[9223372036854775807])"},
    {"a quantiser that saturates", "x = input f32[N,16]",
     "q = QuantizeLinear(x, f32(0.5), i8(0)); y = DequantizeLinear(q, f32(0.5), i8(0))",
     "d = Mul(x, f32(2)); r = Round(d); y = Mul(r, f32(0.5))"},
    {"a late iteration", "x = input f32[2]; n = input i64[]",
     "y = Loop(n, bool(true), x, body={i = input i64[]; g = input bool[]; v = input f32[2]; "
     "f = Cast(i, to=1); w = Add(v, f); output g, w})",
     "y = Loop(n, bool(true), x, body={i = input i64[]; g = input bool[]; v = input f32[2]; "
     "j = Min(i, i64(30)); f = Cast(j, to=1); w = Add(v, f); output g, w})"},
    {"a cap on positions",
     "x = input f32[S]; s = Shape(x); n = Gather(s, i64(0)); r = Range(i64(0), n, i64(1))",
     "m = Min(r, i64(511)); f = Cast(m, to=1); y = Add(x, f)", "f = Cast(r, to=1); y = Add(x, f)"},
    {"one bound among several", "x = input f32[N,8]",
     "y = Min(x, f32[1e3,1e3,1e3,1e3,1e3,1e3,1e3,2e6])",
     "y = Min(x, f32[1e3,1e3,1e3,1e3,1e3,1e3,1e3,3e6])"},
    {"inputs of opposite signs",
     "a = input f32[N,64]; b = input f32[N,64]; p = ReduceMin(a); q = ReduceMax(b); "
     "c = Greater(p, f32(0)); f = Less(q, f32(0)); g = And(c, f)",
     "y = Where(g, a, b)", "y = Identity(b)"},
    {"a window like the one before it but for one element",
     "x = input f32[N,3]; z = input f32[N,3]; k = const f32[3]{1e6,1e6,1e6}",
     "a = Min(x, k); b = Min(z, f32[3]{1e6,1e6,2e6}); y = Concat(a, b, axis=0)",
     "m = Min(x, k); a = Min(m, k); n = Min(z, k); b = Min(n, k); y = Concat(a, b, axis=0)"},
    {"a mask that is all false",
     "x = input f32[N,64]; m = input bool[N,64]; f = Cast(m, to=1); s = ReduceSum(f, i64[1]); "
     "t = Mul(x, f); u = ReduceSum(t, i64[1])",
     "k = Max(s, f32(1e-9)); y = Div(u, k)", "y = Div(u, s)"},
};

static const pair equal[] = {
    {"a scale in the weights", "x = input f32[N,3,H,W]; w = const f32[2,3,1,1]{1,2,3,4,5,6}",
     "c = Conv(x, w); y = Mul(c, f32[2,1,1]{2,4})", "y = Conv(x, f32[2,3,1,1]{2,4,6,16,20,24})"},
    {"Clip as Max and Min", "x = input f32[N,16]", "y = Clip(x, f32(0), f32(6))",
     "a = Max(x, f32(0)); y = Min(a, f32(6))"},
    {"LayerNormalization", "onnx 17; x = input f32[N,16]; g = random f32[16]",
     "m = ReduceMean(x, axes=[1]); d = Sub(x, m); q = Mul(d, d); v = ReduceMean(q, axes=[1]); "
     "e = Add(v, f32(1e-12)); r = Sqrt(e); n = Div(d, r); y = Mul(n, g)",
     "y = LayerNormalization(x, g, epsilon=1e-12)"},
    {"a Softmax that no longer overflows", "x = input f32[N,16]",
     "e = Exp(x); s = ReduceSum(e, i64[1]); y = Div(e, s)", "y = Softmax(x)"},
    {"merged scales and shifts", "x = input f32[N,16]",
     "a = Div(x, f32(255)); b = Sub(a, f32(0.5)); y = Div(b, f32(0.2))",
     "a = Mul(x, f32(0.019607844)); y = Add(a, f32(-2.5))"},
    {"a scale moved past a Relu", "x = input f32[N,16]; w = random f32[16,16]; h = MatMul(x, w)",
     "r = Relu(h); m = Mul(r, f32(2)); y = MatMul(m, w)",
     "m = Mul(h, f32(2)); r = Relu(m); y = MatMul(r, w)"},
    {"a convolution as a product", "x = input f32[N,4,H,W]; w = random f32[3,4,1,1]",
     "y = Conv(x, w)",
     "t = Transpose(x, perm=[0,2,3,1]); r = Reshape(w, i64[3,4]); v = Transpose(r); "
     "m = MatMul(t, v); y = Transpose(m, perm=[0,3,1,2])"},
    {"rounding before a comparison", "x = input f32[N,16]",
     "a = Div(x, f32(3)); y = Greater(a, f32(1.1))",
     "a = Mul(x, f32(0.33333334)); y = Greater(a, f32(1.1))"},
};

static tn_verification verify_with(void **state, pair p, tn_run_options options)
{
    tn_verification v;
    assert_ok(tn_verify(model_from(state, "%s; %s; output y", p.shared, p.first),
                        model_from(state, "%s; %s; output y", p.shared, p.second), &options,
                        (tn_tolerance){0}, &v));
    return v;
}

static tn_verification verify(void **state, const char *shared, const char *first,
                              const char *second)
{
    return verify_with(state, (pair){"", shared, first, second}, (tn_run_options){1});
}

static void assert_says(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("'%s' is not in: %s", part, text ? text : "(nothing)");
}

static void a_difference_comes_with_inputs_that_show_it(void **state)
{
    for (const pair *p = differing; p < differing + TN_COUNT(differing); p++) {
        tn_verification v = verify_with(state, *p, (tn_run_options){1});
        if (v.verdict != TN_FAILED || !v.counterexample || v.is_proved)
            fail_msg("%s: %s", p->name, tn_verdict_name(v.verdict));
        tn_run_options fed = {1, .feeds = v.counterexample, .feed_count = v.counterexample_count};
        if (verify_with(state, *p, fed).verdict == TN_PASSED)
            fail_msg("%s: the counterexample passes", p->name);
    }
}

static void right_rewrites_are_proved(void **state)
{
    for (const pair *p = equal; p < equal + TN_COUNT(equal); p++) {
        tn_verification v = verify_with(state, *p, (tn_run_options){1});
        if (v.verdict != TN_PASSED || !v.is_proved || v.warning)
            fail_msg("%s: %s, %s", p->name, tn_verdict_name(v.verdict),
                     v.reason ? v.reason : v.warning);
    }
}

static void the_verdict_says_what_it_rests_on(void **state)
{
    tn_verification v = verify(
        state, "x = input f32[N,8]", "a = Div(x, f32(4)); b = Erf(a); c = Tan(b); y = Exp(c)",
        "p = Mul(x, f32(0.25)); q = Erf(p); s = Sin(q); k = Cos(q); r = Div(s, k); y = Exp(r)");
    assert_int_equal(v.verdict, TN_PASSED);
    assert_false(v.is_proved);
    assert_int_equal(v.same_nodes, 2);
    assert_int_equal(v.proved_windows, 1);
    assert_int_equal(v.sampled_windows, 1);
    assert_int_equal(v.unchecked_windows, 0);
    assert_says(v.doubt, "'c'");
    assert_string_equal(v.sizes, "N=1; N=2");
}

static void a_fault_is_located_whatever_the_tensors_are_called(void **state)
{
    const char *shared = "x = input f32[N,8]; w = random f32[8,8]; k = random f32[8]",
               *first = "a = MatMul(x, w); b = Add(a, k); c = Tanh(b); d = MatMul(c, w)\n"
                        "e = Sigmoid(d); f = MatMul(e, w); y = Neg(f)";
    tn_verification v = verify(state, shared, first,
                               "t0 = Gemm(x, w, k); t1 = Tanh(t0); t2 = MatMul(t1, w)\n"
                               "t3 = Relu(t2); t4 = MatMul(t3, w); y = Neg(t4)");
    assert_int_equal(v.verdict, TN_FAILED);
    assert_string_equal(v.first_divergence, "e");
}

static void equal_structure_covers_unknown_ops(void **state)
{
    const char *shared = "x = input f32[N,8]", *first = "a = Div(x, f32(4)); y = my.Op(a, mode=1)";
    tn_verification v = verify(state, shared, first, "b = Mul(x, f32(0.25)); y = my.Op(b, mode=1)");
    assert_true(v.is_proved);
    assert_int_equal(v.samples, 0);
    assert_says(v.warning, "my.Op");

    v = verify(state, shared, first, "b = Mul(x, f32(0.5)); y = my.Op(b, mode=1)");
    assert_int_equal(v.verdict, TN_UNVERIFIED);
    assert_says(v.warning, "differ around 'a'");
    assert_int_equal(
        verify(state, shared, first, "a = Div(x, f32(4)); y = my.Op(a, mode=2)").verdict,
        TN_UNVERIFIED);
    /* Two calls of an unknown op need not give the same. */
    assert_int_equal(verify(state, shared, "a = my.Op(x); b = my.Op(x); y = Add(a, b)",
                            "a = my.Op(x); y = Add(a, a)")
                         .verdict,
                     TN_UNVERIFIED);
}

static void sparse_constants_are_compared(void **state)
{
    const char *shared = "x = input f32[N,3]", *first = "y = MatMul(x, f32[3,4]{0:1.5,6:-2})";
    assert_true(verify(state, shared, first, first).is_proved);
    assert_int_equal(verify(state, shared, first, "y = MatMul(x, f32[3,4]{0:1.5,7:-2})").verdict,
                     TN_FAILED);
}

static void an_input_that_takes_less_is_not_proved(void **state)
{
    tn_verification v =
        verify(state, "onnx", "x = input f32[N]; y = my.Op(x)", "x = input f32[4]; y = my.Op(x)");
    assert_int_equal(v.verdict, TN_UNVERIFIED);
}

static void bodies_are_aligned_too(void **state)
{
    tn_verification v = verify(
        state, "x = input f32[4]; c = input bool[]",
        "y = If(c, then_branch={t = Div(x, f32(2)); output t}, else_branch={u = Abs(x); output u})",
        "y = If(c, else_branch={u = Abs(x); output u}, then_branch={h = Mul(x, f32(0.5)); output "
        "h})");
    assert_true(v.is_proved);
    assert_int_equal(v.proved_windows, 1);
}

static void a_difference_that_no_input_reaches_is_a_warning(void **state)
{
    pair p = {"", "x = input f32[N,8]; w = random f32[8,8]; s = Sin(x); h = MatMul(s, w)",
              "y = Min(h, f32(100))", "y = Identity(h)"};
    tn_verification v = verify_with(state, p, (tn_run_options){1});
    assert_int_equal(v.verdict, TN_PASSED);
    assert_false(v.is_proved);
    assert_says(v.warning, "differ around 'y'");
}

static void a_size_of_zero_that_bends_the_first_graph_is_passed_over(void **state)
{
    tn_verification v =
        verify(state, "x = input f32[N,2,1]",
               "s = Shape(x); t = Concat(i64[-1], s, axis=0); r = Reshape(x, t); y = Tan(r)",
               "r = Unsqueeze(x, i64[0]); s = Sin(r); c = Cos(r); y = Div(s, c)");
    assert_int_equal(v.verdict, TN_PASSED);
}

static void attacks_keep_within_ranges(void **state)
{
    pair p = {"", "x = input f32[N,8]", "y = GreaterOrEqual(x, f32(0.25))",
              "y = Greater(x, f32(0.25))"};
    tn_input_range above = {"x", 0.5, 1}, around = {"x", 0, 1};
    assert_int_equal(verify_with(state, p, (tn_run_options){1, .ranges = &above, 1}).verdict,
                     TN_PASSED);
    assert_int_equal(verify_with(state, p, (tn_run_options){1, .ranges = &around, 1}).verdict,
                     TN_FAILED);
}

/* The first site makes codes round the other way, and so all that follows differs. */
static void a_fault_behind_noise_is_judged_on_equal_operands(void **state)
{
#define QUANTISED(scaled, op)                                                      \
    "a = " scaled "; q = QuantizeLinear(a, s, z); d = DequantizeLinear(q, s, z)\n" \
    "b = " op "(d, f32(0.01)); r = QuantizeLinear(b, s, z); c = Cast(r, to=6)\n"   \
    "total = ReduceSum(c); t = Cast(total, to=1); y = Sin(t)"
    tn_verification v =
        verify(state, "onnx 21; x = input f32[20000]; s = const f32(2e-5); z = const i16(0)",
               QUANTISED("Div(x, f32(3))", "Add"), QUANTISED("Mul(x, f32(0.33333334))", "Sub"));
    assert_int_equal(v.verdict, TN_FAILED);
    assert_string_equal(v.first_divergence, "b");
}

static void control_edges_count_where_they_order_effects(void **state)
{
    const char *shared = "tensorflow; x = input f32[4]; c = input bool[]";
    assert_true(verify(state, shared, "n = NoOp(^x); y = Abs(x, ^n)", "y = Abs(x)").is_proved);
    assert_false(verify(state, shared, "a = Assert(c, x); y = Abs(x, ^a)", "y = Abs(x)").is_proved);
}

static void a_copy_that_waits_is_matched_with_its_operand(void **state)
{
    tn_verification v = verify(
        state, "tensorflow; x = input f32[4]; c = input bool[]; a = Assert(c, x); r = Abs(x)",
        "e = ExpandDims(r, i32(0)); s = Squeeze(e); t = Minimum(s, f32(5)); y = Neg(t, ^a)",
        "i = Identity(r, ^a); e = ExpandDims(i, i32(0)); s = Squeeze(e); t = Minimum(s, f32(5)); "
        "y = Neg(t, ^a)");
    assert_int_equal(v.same_nodes, 6); /* All but the copy. */
}

static void a_second_model_that_a_runtime_would_refuse_fails(void **state)
{
    const char *shared = "x = input f32[2,3]";
    assert_says(verify(state, shared, "y = Relu(x)", "y = Relu(x) -> f32[3,3]").reason,
                "is declared as float32[3,3]");
    assert_says(verify(state, shared, "y = Relu(x)", "y = Add(x, f32[1,2])").reason,
                "the second model is not valid");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(a_difference_comes_with_inputs_that_show_it),
        model_test(right_rewrites_are_proved),
        model_test(the_verdict_says_what_it_rests_on),
        model_test(a_fault_is_located_whatever_the_tensors_are_called),
        model_test(equal_structure_covers_unknown_ops),
        model_test(sparse_constants_are_compared),
        model_test(an_input_that_takes_less_is_not_proved),
        model_test(bodies_are_aligned_too),
        model_test(a_difference_that_no_input_reaches_is_a_warning),
        model_test(a_size_of_zero_that_bends_the_first_graph_is_passed_over),
        model_test(attacks_keep_within_ranges),
        model_test(a_fault_behind_noise_is_judged_on_equal_operands),
        model_test(control_edges_count_where_they_order_effects),
        model_test(a_copy_that_waits_is_matched_with_its_operand),
        model_test(a_second_model_that_a_runtime_would_refuse_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
