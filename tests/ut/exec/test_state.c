/* What variables and lists do beyond one run. */
#include <string.h>

#include "kernels/resource.h"
#include "models.h"

#define COUNTER                                                      \
    "tensorflow; x = input f32[N]\n"                                 \
    "v = VarHandleOp(dtype=f32, shape=[], _initial_value=f32(10))\n" \
    "add = AssignAddVariableOp(v, f32(1))\n"                         \
    "count = ReadVariableOp(v, ^add, dtype=f32); y = AddV2(x, count)"

static double run_with(tn_session *session, const tn_tensor *x)
{
    assert_ok(tn_session_feed(session, "x", x));
    assert_ok(tn_session_run(session));
    return tn_tensor_real(tn_session_output(session, 0), 0);
}

static void each_session_keeps_its_own_variables(void **state)
{
    tn_model *model = model_from(state, COUNTER);
    const tn_tensor *zero = floats(state, TN_SHAPE_OF(1), (float[]){0});
    tn_session *first, *second;
    assert_ok(tn_session_create(model, NULL, &first));
    assert_ok(tn_session_create(model, NULL, &second));
    assert_true(run_with(first, zero) == 11);
    assert_true(run_with(first, zero) == 12);
    assert_true(run_with(second, zero) == 11);
}

static void a_variable_outlives_the_feed_that_it_took(void **state)
{
    tn_session *session;
    assert_ok(tn_session_create(
        model_from(state, "tensorflow; x = input f32[1]\n"
                          "v = VarHandleOp(dtype=f32, shape=[1], _initial_value=f32[0])\n"
                          "old = ReadVariableOp(v, dtype=f32); set = AssignVariableOp(v, x, ^old)\n"
                          "y = Neg(old, ^set)"),
        NULL, &session));
    const tn_tensor *x = floats(state, TN_SHAPE_OF(1), (float[]){5});
    assert_true(run_with(session, x) == 0);
    *(float *)x->data = 6;
    assert_true(run_with(session, x) == -5);
}

static tn_verification verify(void **state, const char *a, const char *b)
{
    tn_verification v;
    assert_ok(tn_verify(model_from(state, "%s", a), model_from(state, "%s", b), NULL,
                        (tn_tolerance){0}, &v));
    return v;
}

static void each_sample_of_a_verification_starts_afresh(void **state)
{
    tn_verification v =
        verify(state, COUNTER, "tensorflow; x = input f32[N]; y = AddV2(x, f32(11))");
    assert_int_equal(v.verdict, TN_PASSED);
    assert_true(v.samples >= 2);
    assert_int_equal(verify(state, COUNTER, COUNTER).verdict, TN_PASSED);
}

static void lists_as_outputs_verify_nothing(void **state)
{
    tn_verification v = verify(state, "x = input f32[3]; y = SequenceConstruct(x)",
                               "x = input f32[3]; y = SequenceConstruct(x, x)");
    assert_int_equal(v.verdict, TN_UNVERIFIED);
    assert_non_null(strstr(v.reason, "'y' is a list"));
}

static void a_saved_value_is_not_lost_in_a_graphdef(void **state)
{
    assert_int_equal(tn_model_save(model_from(state, COUNTER), "counter.pb"), TN_UNSUPPORTED);
    assert_non_null(strstr(tn_error(), "node 'v' (VarHandleOp): a GraphDef has no room"));
}

static void lists_may_nest_deeper_than_the_stack(void **state)
{
    tn_pool *pool = tn_pool_new(model_from(state, "x = input f32[]")->arena);
    const tn_tensor *innermost = tn_pool_tensor(pool, TN_FLOAT32, tn_scalar_shape()),
                    *list = tn_retain(innermost);
    for (int depth = 0; depth < 100000; depth++) {
        tn_tensor *outer = tn_handle_new(pool, TN_VARIANT, tn_scalar_shape(), TN_RESOURCE_LIST);
        assert_ok(tn_resource_resize(pool, tn_resource_of(outer), 1));
        tn_resource_of(outer)->items[0] = list;
        list = outer;
    }
    assert_false(tn_is_sole_reference(innermost));
    tn_release(list);
    assert_true(tn_is_sole_reference(innermost));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(each_session_keeps_its_own_variables),
        model_test(a_variable_outlives_the_feed_that_it_took),
        model_test(each_sample_of_a_verification_starts_afresh),
        model_test(lists_as_outputs_verify_nothing),
        model_test(a_saved_value_is_not_lost_in_a_graphdef),
        model_test(lists_may_nest_deeper_than_the_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
