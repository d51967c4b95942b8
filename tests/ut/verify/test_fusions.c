/* Fused ops against their spelled-out forms, which cancel and overflow, in each float type. */
#include "api/context.h"
#include "models.h"
#include "verify/runners/tenon.h"
#include "verify/site_check.h"

/* Nodes from 'x' to 'y', and two calls to put in their place. A $ stands for the dtype. */
typedef struct fusion {
    const char *spelled_out, *right, *wrong;
} fusion;

#define NORMALISED(x)                                                                       \
    "q = Mul(" x ", " x "); m = ReduceMean(q, i64[-1]); a = Add(m, $(1e-5)); r = Sqrt(a); " \
    "y = Div(" x ", r)"

static const fusion fusions[] = {
    {"a = Div(x, $(1.4142135623730951)); e = Erf(a); g = Add(e, $(1)); m = Mul(x, g)\n"
     "y = Mul(m, $(0.5))",
     "Gelu(x)", "Softplus(x)"},
    {"c = Pow(x, $(3)); a = Mul(c, $(0.044715)); b = Add(x, a); k = Mul(b, $(0.7978845608028654))\n"
     "t = Tanh(k); g = Add(t, $(1)); h = Mul(x, $(0.5)); y = Mul(h, g)",
     "Gelu(x, approximate=\"tanh\")", "Elu(x)"},
    {"e = Exp(x); s = Add(e, $(1)); y = Log(s)", "Softplus(x)", "Relu(x)"},
    {"m = ReduceMax(x, i64[-1]); d = Sub(x, m); e = Exp(d); s = ReduceSum(e, i64[-1]); y = Div(e, "
     "s)",
     "Softmax(x)", "Softmax(x, axis=0)"},
    {NORMALISED("x"), "RMSNormalization(x, $[1])", "LayerNormalization(x, $[1])"},
    {"u = ReduceMean(x, i64[-1]); d = Sub(x, u); " NORMALISED("d"), "LayerNormalization(x, $[1])",
     "RMSNormalization(x, $[1])"},
};

static const char *const dtypes[] = {"f16", "bf16", "f32", "f64"};

typedef struct instance {
    const char *dtype, *dims;
    int scale;
    uint64_t seed;
} instance;

static tn_model *model_of(void **state, instance in, const char *first, const char *second,
                          const char *third)
{
    tn_arena *arena = ((tn_context *)*state)->arena;
    tn_text text = {arena};
    for (const char *c = tn_format(arena, "onnx 23; z = input $[%s]; x = Mul(z, $(%d))\n%s%s%s",
                                   in.dims, in.scale, first, second, third);
         *c; c++)
        tn_text_add(&text, *c == '$' ? in.dtype : (char[]){*c, 0});
    return model_from(state, "%s", tn_text_string(&text));
}

static tn_verification verify_models(void **state, instance in, const char *spelled_out,
                                     const char *fused)
{
    tn_verification v;
    assert_ok(tn_verify(model_of(state, in, spelled_out, "", ""),
                        model_of(state, in, "", "y = ", fused), &(tn_run_options){1, in.seed},
                        (tn_tolerance){0}, &v));
    return v;
}

static tn_verification verify_patch(void **state, instance in, const char *spelled_out,
                                    const char *fused)
{
    tn_model *model = model_of(state, in, spelled_out, "; f = ", fused);
    tn_runtime *runtime = tn_runtime_for(model, 1);
    tn_inference *whole;
    assert_ok(tn_infer_with(runtime, model, &whole));
    tn_value *x = tn_lookup_value(model->graph, "x"), *f = tn_lookup_value(model->graph, "f");
    tn_value *y = tn_lookup_value(model->graph, "y");
    tn_site site = {{{&y, 1}, {&f, 1}}, {[TN_SECOND] = {&f->node, 1}}};
    TN_EACH_NODE (node, model->graph)
        if (node->id > x->node->id && node->id <= y->node->id && node->kind != TN_OUTPUT)
            TN_PUSH(model->arena, site.nodes[TN_FIRST], node);
    tn_site_checker checker = {
        runtime->arena, tn_tenon_runner(runtime, NULL), runtime->pool, {1, in.seed}};
    tn_site_verdict found = tn_check_site(&checker, runtime->arena, whole, &site);
    return (tn_verification){found.verdict, found.reason};
}

/* As two models and as a patch. TN_UNVERIFIED allows TN_PASSED too. */
static void check(void **state, instance in, const char *spelled_out, const char *fused,
                  tn_verdict verdict)
{
    tn_verification results[] = {verify_models(state, in, spelled_out, fused),
                                 verify_patch(state, in, spelled_out, fused)};
    for (int i = 0; i < TN_COUNT(results); i++) {
        tn_verification v = results[i];
        if (v.verdict != verdict && !(verdict == TN_UNVERIFIED && v.verdict == TN_PASSED))
            fail_msg("%s of %s[%s] * %d, seed %d, as a %s: %s: %s", fused, in.dtype, in.dims,
                     in.scale, (int)in.seed, i ? "patch" : "model", tn_verdict_name(v.verdict),
                     v.reason ? v.reason : "");
    }
}

static void right_ones_never_fail(void **state)
{
    enum { SEEDS = 3 };
    static const char *const dims[] = {"2", "N,4", "3,64"};
    static const int scales[] = {1, 6, 100};
    for (int f = 0; f < TN_COUNT(fusions); f++)
        for (int t = 0; t < TN_COUNT(dtypes); t++)
            for (int i = 0; i < TN_COUNT(dims) * TN_COUNT(scales) * SEEDS; i++) {
                instance in = {dtypes[t], dims[i % TN_COUNT(dims)],
                               scales[i / TN_COUNT(dims) % TN_COUNT(scales)], (uint64_t)i};
                check(state, in, fusions[f].spelled_out, fusions[f].right, TN_UNVERIFIED);
            }
}

static void on_ordinary_tensors_right_ones_pass_and_wrong_ones_fail(void **state)
{
    for (int f = 0; f < TN_COUNT(fusions); f++) {
        for (int t = 0; t < TN_COUNT(dtypes); t++) {
            instance in = {dtypes[t], "16,8", 1};
            check(state, in, fusions[f].spelled_out, fusions[f].right, TN_PASSED);
            check(state, in, fusions[f].spelled_out, fusions[f].wrong, TN_FAILED);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(right_ones_never_fail),
        model_test(on_ordinary_tensors_right_ones_pass_and_wrong_ones_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
