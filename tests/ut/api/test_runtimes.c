/* A caller's function in the place of a runtime, and the inquiry after two runtimes differ. */
#include <math.h>

#include "api/inquiry.h"
#include "api/runtimes.h"
#include "models.h"
#include "verify/runners/tenon.h"

#define CHAIN \
    "x = input f32[N,8]; a = Exp(x); b = Neg(a); c = %s(b); d = Sin(c); y = Cos(d); output y"

typedef struct function {
    tn_context *context;
    float (*at_c)(float);
    bool gives_inner_tensors;
    tn_status status;
    int calls;
} function;

/* NAN if the function does not give that tensor. */
static float element_of(const function *f, const char *name, float x)
{
    float c = f->at_c(-expf(x));
    if (tn_streq(name, "y"))
        return cosf(sinf(c));
    return !f->gives_inner_tensors ? NAN
           : tn_streq(name, "b")   ? -expf(x)
           : tn_streq(name, "c")   ? c
                                   : NAN;
}

static tn_status compute(void *context, const tn_named_tensor *feeds, int feed_count,
                         const char *const *names, int count, tn_tensor **results)
{
    function *f = context;
    f->calls++;
    assert_int_equal(feed_count, 1);
    assert_string_equal(feeds[0].name, "x");
    assert_string_equal(names[0], "y");
    const tn_tensor *x = feeds[0].tensor;
    for (int n = 0; n < count; n++) {
        if (isnan(element_of(f, names[n], 0)))
            continue;
        TN_TRY(tn_tensor_create(f->context, TN_FLOAT32, x->shape, tn_tensor_data(x), &results[n]));
        for (float *y = results[n]->data; y < (float *)results[n]->data + x->count; y++)
            *y = element_of(f, names[n], *y);
    }
    return f->status ? tn_fail(f->status, "it gave up") : TN_OK;
}

static tn_status verify_with(void **state, function *f, tn_verification *v)
{
    f->context = *state;
    tn_runtime_spec spec = {"mine", .function = compute, .context = f};
    return tn_verify(model_from(state, CHAIN, "Tanh"), NULL,
                     &(tn_run_options){.second_runtime = &spec}, (tn_tolerance){0}, v);
}

static void a_function_is_held_against_a_model(void **state)
{
    tn_verification v;
    function right = {.at_c = tanhf};
    assert_ok(verify_with(state, &right, &v));
    assert_int_equal(v.verdict, TN_PASSED);
    assert_true(right.calls >= 2);

    assert_ok(verify_with(state, &(function){.at_c = atanf}, &v));
    assert_int_equal(v.verdict, TN_FAILED);
    assert_string_equal(v.first_divergence, "y");
    assert_string_equal(v.nearer_runtime, "tenon");
    assert_true(v.float64_errors[0] < 1 && v.float64_errors[1] > 1);

    assert_ok(verify_with(state, &(function){.at_c = atanf, .gives_inner_tensors = true}, &v));
    assert_string_equal(v.first_divergence, "c");
}

static void its_status_is_a_verdict_or_ends_the_call(void **state)
{
    tn_verification v;
    assert_ok(verify_with(state, &(function){.at_c = tanhf, .status = TN_INVALID}, &v));
    assert_int_equal(v.verdict, TN_FAILED);
    assert_non_null(strstr(v.reason, "it gave up"));
    assert_ok(verify_with(state, &(function){.at_c = tanhf, .status = TN_UNSUPPORTED}, &v));
    assert_int_equal(v.verdict, TN_UNVERIFIED);
    function broken = {.at_c = tanhf, .status = TN_IO_ERROR};
    assert_fails(verify_with(state, &broken, &v), TN_IO_ERROR, "it gave up");
    assert_int_equal(broken.calls, 1);
}

static void a_session_keeps_the_inner_tensors_that_its_runtime_gives(void **state)
{
    tn_model *model = model_from(state, CHAIN, "Tanh");
    function f = {*state, tanhf, true};
    tn_runtime_spec spec = {.function = compute, .context = &f};
    const tn_runtime_spec *const runtimes[] = {NULL, &spec};
    for (int i = 0; i < TN_COUNT(runtimes); i++) {
        tn_session *session;
        tn_run_options options = {.runtime = runtimes[i], .keeps_inner_tensors = true};
        assert_ok(tn_session_create(model, &options, &session));
        assert_ok(tn_session_feed(session, "x", floats(state, TN_SHAPE_OF(1, 8), (float[8]){0})));
        assert_ok(tn_session_run(session));
        const tn_tensor *b = tn_session_tensor(session, tn_lookup_value(model->graph, "b"));
        assert_float_equal(tn_tensor_real(b, 7), -1, 0);
        assert_int_equal(!tn_session_tensor(session, tn_lookup_value(model->graph, "a")), i == 1);
        assert_float_equal(tn_tensor_real(tn_session_output(session, 0), 0), 0.771191, 1e-5);
        tn_session_free(session);
    }
}

/* An optimiser that fuses b into c, and gets that wrong, unless b is fetched. */
typedef struct optimiser {
    const tn_runner *plain;
    tn_graph *fused;
} optimiser;

static tn_status load_optimised(const tn_runner *runner, tn_arena *arena, tn_graph *graph,
                                tn_values fetches, void **state)
{
    const optimiser *o = runner->context;
    tn_values twins = {0};
    for (int i = 0; i < fetches.count; i++) {
        if (tn_streq(fetches.at[i]->name, "b"))
            return o->plain->load(o->plain, arena, graph, fetches, state);
        TN_PUSH(arena, twins, tn_lookup_value(o->fused, fetches.at[i]->name));
    }
    return o->plain->load(o->plain, arena, o->fused, twins, state);
}

static void a_fault_that_fetching_mends_is_found_by_bisection(void **state)
{
    tn_model *model = model_from(state, CHAIN, "Tanh"), *fused = model_from(state, CHAIN, "Atan");
    tn_runtime *runtime = tn_runtime_for(model, 1);
    tn_inference *inference;
    assert_ok(tn_model_infer(fused));
    assert_ok(tn_infer_with(runtime, model, &inference));
    optimiser o = {tn_tenon_runner(runtime, NULL), fused->graph};
    tn_runner faulty = {load_optimised, o.plain->run, &o, .is_foreign = true, .fuses = true};
    tn_comparison comparison = {.arena = runtime->arena,
                                .pool = runtime->pool,
                                .runners = {o.plain, &faulty},
                                .inference = inference,
                                .second = model->graph,
                                .options = &(tn_run_options){0}};
    tn_verification v;
    assert_ok(tn_verify_graphs(&comparison, &v));
    assert_string_equal(v.first_divergence, "y");
    tn_feeds feeds = {(tn_named_tensor *)v.counterexample, v.counterexample_count};
    tn_inquire(&(tn_inquiry){runtime, &comparison, feeds}, &v);
    assert_string_equal(v.first_divergence, "c");
}

typedef struct nudge {
    tn_context *context;
    int count, by;
} nudge;

/* Quantises x = 1 to the code 100, but for the first few elements. */
static tn_status quantise(void *context, const tn_named_tensor *feeds, int feed_count,
                          const char *const *names, int count, tn_tensor **results)
{
    const nudge *n = context;
    uint8_t codes[200];
    for (int i = 0; i < TN_COUNT(codes); i++)
        codes[i] = (uint8_t)(i < n->count ? 100 + n->by : 100);
    return tn_tensor_create(n->context, TN_UINT8, TN_SHAPE_OF(200), codes, results);
}

static void only_a_few_codes_may_round_the_other_way(void **state)
{
    static const struct {
        int count, by;
        tn_verdict verdict;
    } cases[] = {{0, 0, TN_PASSED}, {2, 1, TN_UNVERIFIED}, {3, 1, TN_FAILED}, {1, 2, TN_FAILED}};
    float ones[200];
    for (int i = 0; i < TN_COUNT(ones); i++)
        ones[i] = 1;
    tn_named_tensor feed = {"x", floats(state, TN_SHAPE_OF(200), ones)};
    for (int i = 0; i < TN_COUNT(cases); i++) {
        tn_runtime_spec spec = {.function = quantise,
                                .context = &(nudge){*state, cases[i].count, cases[i].by}};
        tn_run_options options = {.feeds = &feed, .feed_count = 1, .second_runtime = &spec};
        tn_verification v;
        assert_ok(tn_verify(
            model_from(state, "x = input f32[200]; y = QuantizeLinear(x, f32(0.01)); output y"),
            NULL, &options, (tn_tolerance){0}, &v));
        assert_int_equal(v.verdict, cases[i].verdict);
    }
}

/* What is left of c + 1e-6 * sin(k) - c has only a few bits, and the integer k cannot be perturbed.
 */
static void noise_is_measured_for_a_first_runtime_that_cannot_show_it(void **state)
{
    tn_model *model = model_from(state, "k = input i32[64]; x = Cast(k, to=1); s = Sin(x)\n"
                                        "t = Mul(s, f32(1e-6)); c = Cos(f32(1)); a = Add(t, c)\n"
                                        "y = Sub(a, c); output y");
    tn_run_options options = {.ranges = &(tn_input_range){"k", 1, 100},
                              .range_count = 1,
                              .runtime = &(tn_runtime_spec){TN_RUNTIME_FLOAT64},
                              .second_runtime = &(tn_runtime_spec){TN_RUNTIME_TENON}};
    tn_verification v;
    assert_ok(tn_verify(model, NULL, &options, (tn_tolerance){true, true, 1e-3, 0}, &v));
    assert_int_equal(v.verdict, TN_UNVERIFIED);
    assert_non_null(strstr(v.reason, "last bits"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(a_function_is_held_against_a_model),
        model_test(its_status_is_a_verdict_or_ends_the_call),
        model_test(a_session_keeps_the_inner_tensors_that_its_runtime_gives),
        model_test(a_fault_that_fetching_mends_is_found_by_bisection),
        model_test(only_a_few_codes_may_round_the_other_way),
        model_test(noise_is_measured_for_a_first_runtime_that_cannot_show_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
