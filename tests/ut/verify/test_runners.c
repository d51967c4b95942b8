/* The verifier on a runner that has no optional ability: a C function of each element of 'x'. */
#include <math.h>

#include "api/context.h"
#include "models.h"
#include "verify/runners/tenon.h"
#include "verify/site_check.h"

typedef struct function {
    float (*compute)(const char *tensor, float x);
    bool has_inner_tensors;
} function;

typedef struct loaded {
    const function *function;
    tn_values fetches;
} loaded;

static tn_status load(const tn_runner *runner, tn_arena *arena, tn_graph *graph, tn_values fetches,
                      void **state)
{
    loaded l = {runner->context, fetches};
    for (int i = 0; i < fetches.count; i++)
        if (fetches.at[i]->output_count == 0 && !l.function->has_inner_tensors)
            return tn_fail(TN_UNSUPPORTED, "it gives only outputs");
    *state = TN_DUP(arena, loaded, &l, 1);
    return TN_OK;
}

static tn_status run(void *state, const tn_run_request *request, const tn_tensor **results)
{
    const loaded *l = state;
    const tn_tensor *x = request->feeds.at[0].tensor;
    for (int n = 0; n < l->fetches.count; n++) {
        const char *name = l->fetches.at[n]->name;
        tn_tensor *y = tn_pool_tensor(request->pool, TN_FLOAT32, x->shape);
        for (int64_t i = 0; i < x->count; i++) {
            float element = (float)tn_tensor_real(x, i);
            ((float *)y->data)[i] =
                tn_streq(name, "x") ? element : l->function->compute(name, element);
        }
        results[n] = y;
    }
    return TN_OK;
}

#define RUNNER(...) (&(tn_runner){load, run, &(function){__VA_ARGS__}})

/* One graph on two runners; NULL stands for tenon's. */
static tn_verification verify_on(void **state, const char *graph, const tn_runner *first,
                                 const tn_runner *second)
{
    tn_model *model = model_from(state, "%s", graph);
    tn_runtime *runtime = tn_runtime_for(model, 1);
    const tn_runner *own = tn_tenon_runner(runtime, NULL);
    tn_inference *inference;
    assert_ok(tn_infer_with(runtime, model, &inference));
    tn_comparison comparison = {
        runtime->arena, runtime->pool, {first ? first : own, second ? second : own},
        inference,      model->graph,  &(tn_run_options){0}};
    tn_verification v;
    assert_ok(tn_verify_graphs(&comparison, &v));
    return v;
}

static const char chain[] = "x = input f32[N,9]; a = Neg(x); b = Abs(a); y = Add(b, f32(1))";

static float right_chain(const char *tensor, float x)
{
    return *tensor == 'a' ? -x : fabsf(x) + (float)(*tensor == 'y');
}

static float chain_without_abs(const char *tensor, float x)
{
    return -x + (float)(*tensor == 'y');
}

static void a_function_that_agrees_passes_on_either_side(void **state)
{
    tn_verification v = verify_on(state, chain, NULL, RUNNER(right_chain));
    assert_int_equal(v.verdict, TN_PASSED);
    assert_true(v.samples > 2); /* Two sizes, and probes. */
    assert_int_equal(verify_on(state, chain, RUNNER(right_chain), NULL).verdict, TN_PASSED);
}

static void the_first_divergence_is_found_without_a_tracer(void **state)
{
    const tn_runner *wrong = RUNNER(chain_without_abs, true), *right = RUNNER(right_chain, true);
    const tn_runner *pairs[][2] = {{NULL, wrong}, {wrong, NULL}, {right, wrong}};
    for (int i = 0; i < TN_COUNT(pairs); i++) {
        tn_verification v = verify_on(state, chain, pairs[i][0], pairs[i][1]);
        assert_int_equal(v.verdict, TN_FAILED);
        assert_string_equal(v.first_divergence, "b");
    }
}

static void without_inner_tensors_it_is_the_output(void **state)
{
    tn_verification v = verify_on(state, chain, NULL, RUNNER(chain_without_abs));
    assert_int_equal(v.verdict, TN_FAILED);
    assert_string_equal(v.first_divergence, "y");
}

static float fast_sine(const char *tensor, float x)
{
    return (float)sin(3e6 * x);
}

static void noise_is_measured_by_perturbing_the_inputs(void **state)
{
    tn_verification v = verify_on(state, "x = input f32[500]; a = Mul(x, f32(3e6)); y = Sin(a)",
                                  RUNNER(fast_sine), NULL);
    assert_int_equal(v.verdict, TN_UNVERIFIED);
    assert_non_null(strstr(v.reason, "last bits"));
}

static float wrong_slope(const char *tensor, float x)
{
    return x < -0.8F ? 2e-5F * x : x;
}

static void small_elements_fail_only_where_cancellation_can_be_ruled_out(void **state)
{
    const char *leaky = "x = input f32[500]; c = Less(x, f32(-0.8)); s = Mul(x, f32(1e-5))\n"
                        "y = Where(c, s, x)";
    assert_int_equal(verify_on(state, leaky, NULL, RUNNER(wrong_slope)).verdict, TN_FAILED);
    tn_verification v = verify_on(state, leaky, RUNNER(wrong_slope), NULL);
    assert_int_equal(v.verdict, TN_UNVERIFIED);
    assert_non_null(strstr(v.reason, "only in small elements"));
}

static float by_name(const char *tensor, float x)
{
    return x * (tn_streq(tensor, "wrong") ? 2 : tn_streq(tensor, "marginal") ? 1.0001F : 1);
}

/* Of the patch that replaces 'y' with that value. */
static tn_verdict check_patch(void **state, const tn_runner *runner, const char *name)
{
    tn_model *model = model_from(state, "x = input f32[99]; y = Cos(x); %s = Sin(x)", name);
    tn_runtime *runtime = tn_runtime_for(model, 1);
    tn_inference *whole;
    assert_ok(tn_infer_with(runtime, model, &whole));
    tn_value *old = tn_lookup_value(model->graph, "y"),
             *fresh = tn_lookup_value(model->graph, name);
    tn_site site = {{{&old, 1}, {&fresh, 1}}, {{&old->node, 1}, {&fresh->node, 1}}};
    tn_site_checker checker = {runtime->arena, runner, runtime->pool};
    return tn_check_site(&checker, runtime->arena, whole, &site).verdict;
}

static void a_patch_fails_only_on_what_the_runner_can_show(void **state)
{
    tn_runner *runner = RUNNER(by_name, true);
    assert_int_equal(check_patch(state, runner, "right"), TN_PASSED);
    assert_int_equal(check_patch(state, runner, "wrong"), TN_FAILED);
    assert_int_equal(check_patch(state, RUNNER(by_name), "wrong"), TN_UNVERIFIED);
    assert_int_equal(check_patch(state, runner, "marginal"), TN_UNVERIFIED);
    runner->reference = runner;
    assert_int_equal(check_patch(state, runner, "marginal"), TN_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(a_function_that_agrees_passes_on_either_side),
        model_test(the_first_divergence_is_found_without_a_tracer),
        model_test(without_inner_tensors_it_is_the_output),
        model_test(noise_is_measured_by_perturbing_the_inputs),
        model_test(small_elements_fail_only_where_cancellation_can_be_ruled_out),
        model_test(a_patch_fails_only_on_what_the_runner_can_show),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
