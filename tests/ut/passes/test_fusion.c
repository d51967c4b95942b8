/* A fusion does not depend on how an exporter ordered, bracketed or spelled the arithmetic. */
#include <stdio.h>

#include <tenon/test.h>

typedef struct text {
    char at[2000];
    int size;
} text;

#define ADD(t, ...) \
    ((t)->size += snprintf((t)->at + (t)->size, sizeof(t)->at - (t)->size, __VA_ARGS__))

/* Takes the next bit of `order` for which operand comes first. */
static void add_binary(text *t, unsigned *order, const char *name, const char *op, const char *a,
                       const char *b)
{
    ADD(t, "%s = %s(%s, %s)\n", name, op, *order & 1 ? b : a, *order & 1 ? a : b);
    *order >>= 1;
}

static void assert_fused(void **state, const text *graph, tn_target target, const char *op,
                         int most_nodes)
{
    tn_model *before = tn_test_parse(state, graph->at), *after;
    tn_assert_ok(tn_model_clone(before, &after));
    tn_assert_ok(tn_optimise(after, &(tn_optimise_options){.target = target, .threads = 1}, NULL));
    int nodes = 0;
    TN_EACH_NODE (node, tn_model_graph(after))
        nodes += !tn_is(node, TN_INPUT) && !tn_is(node, TN_CONST);
    const char *result;
    tn_assert_ok(tn_model_print(after, 0, &result));
    if (tn_count_ops(after, op) != 1 || nodes > most_nodes)
        fail_msg("no single %s for\n%s\nbut\n%s", op, graph->at, result);
    tn_assert_same_outputs(state, before, after, "N=3");
    tn_model_free(after);
    tn_model_free(before);
}

enum { AS_RSQRT, AS_QUOTIENT, AS_RECIPROCAL };

/* x * s + (beta - mean * s), with s = gamma / sqrt(variance + epsilon), has six operations that
 * commute. */
static text keras_layer_norm(tn_format_id format, unsigned order, int inverse)
{
    text t = {0};
    bool is_onnx = format == TN_ONNX;
    const char *add = is_onnx ? "Add" : "AddV2";
    const char *mean =
        is_onnx ? "%s = ReduceMean(%s, axes=[-1])\n" : "%s = Mean(%s, i32[-1], keep_dims=true)\n";
    ADD(&t, "%s\nx = input f32[N,4]\n", is_onnx ? "onnx 17" : "tensorflow");
    ADD(&t, mean, "mean", "x");
    add_binary(&t, &order, is_onnx ? "d" : "square", is_onnx ? "Add" : "SquaredDifference", "x",
               is_onnx ? "negated" : "mean");
    ADD(&t, "negated = Neg(mean)\n%s", is_onnx ? "square = Mul(d, d)\n" : "");
    ADD(&t, mean, "variance", "square");
    add_binary(&t, &order, "sum", add, "variance", "f32(0.001)");
    ADD(&t, "%s",
        inverse == AS_RSQRT        ? "inverse = Rsqrt(sum)\n"
        : inverse == AS_RECIPROCAL ? "root = Sqrt(sum); inverse = Reciprocal(root)\n"
                                   : "root = Sqrt(sum); inverse = Div(f32(1), root)\n");
    add_binary(&t, &order, "s", "Mul", "inverse", "f32[1,2,3,4]");
    add_binary(&t, &order, "scaled", "Mul", "x", "s");
    add_binary(&t, &order, "moved", "Mul", "mean", "s");
    ADD(&t, "rest = Sub(f32[5,6,7,8], moved)\n");
    add_binary(&t, &order, "y", add, "scaled", "rest");
    ADD(&t, "output y\n");
    return t;
}

static void layer_norm_is_fused_in_all_64_operand_orders(void **state)
{
    for (unsigned order = 0; order < 64; order++) {
        for (int inverse = AS_RSQRT; inverse <= AS_RECIPROCAL; inverse++) {
            text t = keras_layer_norm(TN_TENSORFLOW, order, inverse);
            assert_fused(state, &t, TN_TARGET_TENON, "_TenonLayerNorm", 1);
            t = keras_layer_norm(TN_ONNX, order, inverse);
            if (inverse != AS_RSQRT)
                assert_fused(state, &t, TN_TARGET_PORTABLE, "LayerNormalization", 1);
        }
    }
}

/* A $ stands for the dtype. */
static text in_dtype(const char *header, const char *nodes, const char *dtype)
{
    text t = {0};
    ADD(&t, "%s\nx = input %s[N,4]\n", header, dtype);
    for (; *nodes; nodes++)
        ADD(&t, "%.*s", *nodes == '$' ? 4 : 1, *nodes == '$' ? dtype : nodes);
    return t;
}

#define GELU                                                                                      \
    "a = Div(x, $(1.4142135623730951)); e = Erf(a); g = Add(e, $(1)); m = Mul(x, g); y = Mul(m, " \
    "$(0.5))"
#define RMS_NORM(mean)         \
    "p = Mul(x, x); m = " mean \
    "; s = Add(m, $(0.0009765625)); r = Sqrt(s); n = Div(x, r); y = Mul(n, $[1,2,3,4])"
#define SOFTMAX(max, sum) "m = " max "; d = Sub(x, m); e = Exp(d); s = " sum "; y = Div(e, s)"

static void each_float_type_that_the_target_has_is_fused(void **state)
{
    static const struct {
        const char *header, *nodes, *op, *dtypes[4];
        tn_target target;
    } cases[] = {
        {"onnx 20", GELU, "Gelu", {"f16", "f32", "bf16"}},
        {"onnx 17", GELU, "Gelu", {"f16", "f32"}, TN_TARGET_ONNXRUNTIME},
        {"onnx 17", GELU, "Gelu", {"f16", "bf16", "f32", "f64"}, TN_TARGET_TENON},
        {"tensorflow", GELU, "_TenonGelu", {"f16", "bf16", "f32", "f64"}, TN_TARGET_TENON},
        {"onnx 23",
         RMS_NORM("ReduceMean(p, i64[-1])"),
         "RMSNormalization",
         {"f16", "bf16", "f32", "f64"}},
        {"tensorflow",
         RMS_NORM("Mean(p, i32[-1], keep_dims=true)"),
         "_TenonRmsNorm",
         {"f16", "bf16", "f32", "f64"},
         TN_TARGET_TENON},
        {"onnx 18",
         SOFTMAX("ReduceMax(x, i64[1])", "ReduceSum(e, i64[1])"),
         "Softmax",
         {"f16", "bf16", "f32", "f64"}},
        {"tensorflow",
         SOFTMAX("Max(x, i32[1], keep_dims=true)", "Sum(e, i32[1], keep_dims=true)"),
         "Softmax",
         {"f16", "bf16", "f32", "f64"}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        for (int k = 0; k < 4 && cases[i].dtypes[k]; k++) {
            text t = in_dtype(cases[i].header, cases[i].nodes, cases[i].dtypes[k]);
            assert_fused(state, &t, cases[i].target, cases[i].op, 1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(layer_norm_is_fused_in_all_64_operand_orders),
        tn_test(each_float_type_that_the_target_has_is_fused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
