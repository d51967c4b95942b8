/* How a job ends when a function that its kernel calls has no status to fail with. */
#include <string.h>

#include <tenon/test.h>

static bool returned;

static tn_status read_as_floats(tn_job *job)
{
    const float *x = tn_input_as(job, 0, TN_FLOAT32);
    assert_true(x[0] == 0 && x[1] == 0);
    tn_result_as(job, 0, TN_UNTYPED);
    returned = true;
    return tn_fail(TN_INVALID, "a later failure");
}

static tn_status run_with(void **state, tn_kernel_spec kernel, const char *text)
{
    tn_assert_ok(tn_register_kernel(tn_test_context(state), &kernel));
    tn_session *session = NULL;
    tn_assert_ok(tn_session_create(tn_test_parse(state, text), &(tn_run_options){0}, &session));
    return tn_session_run(session);
}

static void a_kernel_goes_on_after_a_refused_input_and_the_first_failure_counts(void **state)
{
    tn_status status = run_with(state, (tn_kernel_spec){.op = "Tile", .run = read_as_floats},
                                "y = Tile(string[\"a\", \"b\"], i64[1])");
    assert_true(returned);
    assert_int_equal(status, TN_UNSUPPORTED);
    assert_non_null(strstr(tn_error(), "does not take string"));
}

static tn_status forget_to_choose_a_size(tn_job *job)
{
    *(int64_t *)tn_result_as(job, 0, TN_INT64) = 1;
    return TN_OK;
}

static void room_for_a_result_of_unknown_size_is_refused(void **state)
{
    tn_status status =
        run_with(state, (tn_kernel_spec){.op = "NonZero", .run = forget_to_choose_a_size},
                 "y = NonZero(f32[0, 1])");
    assert_int_equal(status, TN_INVALID);
    assert_non_null(strstr(tn_error(), "neither inferred nor chosen"));
}

#define job_test(function) \
    cmocka_unit_test_setup_teardown(function, tn_test_setup, tn_test_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        job_test(a_kernel_goes_on_after_a_refused_input_and_the_first_failure_counts),
        job_test(room_for_a_result_of_unknown_size_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
