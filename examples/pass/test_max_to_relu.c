#include <tenon/test.h>

static tn_model *run_pass(void **state, tn_model *before)
{
    tn_assert_ok(tn_this_plugin.register_all(tn_test_context(state)));
    return tn_test_run_passes(state, before, "max-to-relu");
}

static void a_maximum_with_zero_becomes_a_relu(void **state)
{
    tn_model *before = tn_test_parse(state, "x = input f32[N,4]; y = Max(x, f32(0))");
    tn_model *after = run_pass(state, before);

    tn_assert_graph(state, after, "x = input f32[N,4]; y = Relu(x)");
    tn_assert_type(state, after, "y", "f32[N,4]");
    tn_assert_same_outputs(state, before, after, "N=3");
}

static void a_bound_that_broadcasts_stays(void **state)
{
    run_pass(state, tn_test_parse(state, "x = input f32[4]; y = Max(x, f32[[0],[0]])"));
    tn_assert_declined(state, "not a scalar");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(a_maximum_with_zero_becomes_a_relu),
        tn_test(a_bound_that_broadcasts_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
