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

static void lists_are_compared_unless_they_have_gaps(void **state)
{
    static const char one[] = "x = input f32[3]; y = SequenceConstruct(x)",
                      gaps[] =
                          "tensorflow; y = TensorListReserve(i32[3], i32(2), element_dtype=f32)";
    assert_int_equal(verify(state, one, one).verdict, TN_PASSED);
    assert_int_equal(verify(state, one, "x = input f32[3]; y = SequenceConstruct(x, x)").verdict,
                     TN_FAILED);
    tn_verification v =
        verify(state, gaps, "tensorflow; y = TensorListReserve(i32[3], i32(3), element_dtype=f32)");
    assert_int_equal(v.verdict, TN_UNVERIFIED);
    assert_non_null(strstr(v.reason, "a list with gaps"));
}

static void a_collection_owns_its_items_and_checks_them(void **state)
{
    tn_tensor *keys, *values, *map, *list, *refused;
    assert_int_equal(tn_tensor_create(*state, TN_INT64, TN_SHAPE_OF(2), (int64_t[]){4, 7}, &keys),
                     TN_OK);
    assert_int_equal(tn_tensor_create(*state, TN_FLOAT32, TN_SHAPE_OF(2), (float[]){1, 2}, &values),
                     TN_OK);
    const tn_tensor *pair[] = {keys, values}, *swapped[] = {values, keys};
    assert_int_equal(tn_collection_create(*state, TN_MAP, pair, 2, &map), TN_OK);
    assert_int_equal(tn_collection_create(*state, TN_MAP, swapped, 2, &refused), TN_INVALID);
    assert_int_equal(tn_collection_create(*state, TN_SEQUENCE, pair, 2, &refused), TN_INVALID);
    assert_int_equal(
        tn_collection_create(*state, TN_SEQUENCE, (const tn_tensor *[]){map}, 1, &list), TN_OK);
    assert_int_equal(
        tn_collection_create(*state, TN_SEQUENCE, (const tn_tensor *[]){list}, 1, &refused),
        TN_INVALID);
    tn_tensor_free(keys);
    tn_tensor_free(values);
    tn_tensor_free(map);
    assert_int_equal(tn_tensor_structure(list), TN_SEQUENCE);
    assert_int_equal(tn_tensor_integer(tn_collection_item(tn_collection_item(list, 0), 0), 1), 7);
    assert_null(tn_collection_item(list, 1));
    tn_tensor_free(list);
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
        model_test(lists_are_compared_unless_they_have_gaps),
        model_test(a_collection_owns_its_items_and_checks_them),
        model_test(a_saved_value_is_not_lost_in_a_graphdef),
        model_test(lists_may_nest_deeper_than_the_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
