/* The report on a conversion, as a program gets it. */
#include <math.h>

#include "graph/graph.h"
#include "models.h"

static const char exact[] = "x = input f32[2]; square = Mul(x, x); y = Neg(square)",
                  halved[] = "x = input f16[2]; square = Mul(x, x); y = Neg(square)";

static tn_verification verify_on(void **state, const float *x)
{
    tn_named_tensor feed = {"x", floats(state, TN_SHAPE_OF(2), x)};
    tn_verification v;
    assert_ok(tn_verify(model_from(state, "%s", exact), model_from(state, "%s", halved),
                        &(tn_run_options){.feeds = &feed, .feed_count = 1}, (tn_tolerance){0}, &v));
    assert_non_null(v.precision);
    assert_int_equal(v.precision->layer_count, 2);
    return v;
}

/* Above 2048, float16 has only even numbers: 47^2 = 2209 becomes 2208. */
static void a_rounding_is_measured(void **state)
{
    tn_verification v = verify_on(state, (float[]){47, 0});
    const tn_layer_error *worst = v.precision->layers;
    assert_int_equal(v.verdict, TN_PASSED);
    assert_string_equal(v.precision->kind, "float16");
    assert_string_equal(worst->name, "square");
    assert_true(worst->own.largest_error == 1 && worst->accumulated.largest_error == 1);
    assert_true(fabs(worst->own.snr - 20 * log10(2209)) < 1e-9);
    assert_null(v.precision->first_non_finite);
}

static void what_follows_an_overflow_is_not_blamed(void **state)
{
    tn_verification v = verify_on(state, (float[]){256, 1});
    assert_int_equal(v.verdict, TN_FAILED);
    assert_string_equal(v.first_divergence, "square");
    assert_ptr_equal(v.precision->first_non_finite, v.precision->layers);
    assert_int_equal(v.precision->first_non_finite->non_finite, 1);
    assert_true(v.precision->layers[1].is_output && isnan(v.precision->layers[1].own.snr));
}

static void a_clone_must_keep_its_precision(void **state)
{
    tn_model *a = model_from(state, "x = input f32[64]; in = Cast(x, to=1); s = Sin(in)\n"
                                    "y = Cast(s, to=1)"),
             *b;
    assert_ok(tn_model_clone(a, &b));
    tn_put_int(tn_lookup_value(b->graph, "in")->node, "to", 10);
    tn_verification v;
    assert_ok(tn_verify(a, b, NULL, (tn_tolerance){0}, &v));
    assert_null(v.precision);
    assert_ok(
        tn_verify(a, b, &(tn_run_options){.precision = TN_LOWER_PRECISION}, (tn_tolerance){0}, &v));
    assert_string_equal(v.precision->kind, "float16");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(a_rounding_is_measured),
        model_test(what_follows_an_overflow_is_not_blamed),
        model_test(a_clone_must_keep_its_precision),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
