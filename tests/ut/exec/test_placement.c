/* Where nodes run and what is copied, on a device whose memory the host cannot read. */
#include <tenon/test.h>

#include "api/context.h"
#include "fake_gpu.h"
#include "kernels/gpu/device.h"

static int setup(void **state)
{
    the_fake_gpu = (fake_gpu){0};
    return tn_test_setup(state) || tn_add_gpu(tn_test_context(state)->kernels, &fake_back_end);
}

static int teardown(void **state)
{
    return tn_test_teardown(state) || the_fake_gpu.used != 0;
}

#define gpu_test(function) cmocka_unit_test_setup_teardown(function, setup, teardown)

static tn_session *session_for(void **state, const char *text)
{
    tn_session *session = NULL;
    tn_assert_ok(tn_session_create(tn_test_parse(state, text), &(tn_run_options){.device = TN_GPU},
                                   &session));
    return session;
}

/* Runs it once, and checks the first output. */
static tn_placement placed(void **state, const char *text, const char *expected)
{
    tn_session *session = session_for(state, text);
    tn_assert_ok(tn_session_run(session));
    tn_assert_tensors_equal(tn_test_tensor(state, expected), tn_session_output(session, 0));
    return tn_session_placement(session);
}

#define assert_placed(placement, device, shapes, cpu, ups, downs) \
    do {                                                          \
        tn_placement got = placement;                             \
        assert_int_equal(got.on_device, device);                  \
        assert_int_equal(got.for_shapes, shapes);                 \
        assert_int_equal(got.on_cpu, cpu);                        \
        assert_int_equal(got.uploads, ups);                       \
        assert_int_equal(got.downloads, downs);                   \
    } while (0)

#define X "x = input f32[N,2] default f32[[1,-2],[3,-4]]; "

static void a_chain_waits_only_at_its_end(void **state)
{
    assert_placed(placed(state, X "a = Neg(x); i = Identity(a); b = Relu(i); y = Add(b, x)",
                         "f32[[1,0],[3,0]]"),
                  3, 0, 0, 1, 1);
    assert_int_equal(the_fake_gpu.waits, 2); /* For the output, and for the end of the run. */
}

static void later_runs_upload_only_the_input_and_allocate_nothing(void **state)
{
    tn_session *session =
        session_for(state, "x = input f32[2]; k = const f32[1,2]; a = Mul(x, k); y = Add(a, k)");
    tn_tensor *x = (tn_tensor *)tn_test_tensor(state, "f32[0,1]");
    float *elements = (float *)tn_tensor_data(x);
    tn_assert_ok(tn_session_feed(session, "x", x));
    tn_assert_ok(tn_session_run(session));
    int64_t allocations = the_fake_gpu.allocations;

    elements[0] = 5; /* A feed may be refilled. */
    tn_assert_ok(tn_session_run(session));
    tn_assert_tensors_equal(tn_test_tensor(state, "f32[6,4]"), tn_session_output(session, 0));
    assert_placed(tn_session_placement(session), 2, 0, 0, 3, 2);
    assert_int_equal(the_fake_gpu.allocations, allocations);
}

static void shape_arithmetic_stays_on_the_host(void **state)
{
    assert_placed(placed(state,
                         X "a = Neg(x); s = Shape(a); n = ReduceProd(s); one = Abs(i64[-1])\n"
                           "sizes = Concat(one, n, axis=0); r = Reshape(a, sizes)\n"
                           "f = CastLike(n, a); y = Mul(r, f)",
                         "f32[[-4,8,-12,16]]"),
                  2, 5, 0, 2, 1);
}

static void a_large_tensor_made_from_sizes_is_made_on_the_device(void **state)
{
    assert_placed(placed(state,
                         X "s = Shape(x); many = Mul(s, i64(50)); y = ReduceSum(ones, keepdims=0)\n"
                           "ones = ConstantOfShape(many, value=f32[1]{1})",
                         "f32(10000)"),
                  2, 2, 0, 0, 1);
}

static void a_host_argument_that_is_data_is_fetched(void **state)
{
    assert_placed(
        placed(state, X "k = input i64[2] default i64[-1,-2]; times = Neg(k); y = Tile(x, times)",
               "f32[[1,-2,1,-2],[3,-4,3,-4]]"),
        2, 0, 0, 2, 2);
}

static void ops_without_a_kernel_run_on_the_cpu_and_share_a_copy(void **state)
{
    tn_placement placement = placed(state,
                                    X "a = Neg(x); h = Hardmax(a); g = Hardmax(a, axis=0)\n"
                                      "d = Det(a); y = Sum(h, g, d)",
                                    "f32[[3,3],[2,4]]");
    assert_placed(placement, 2, 0, 3, 4, 2);
    assert_string_equal(placement.cpu_ops, "Hardmax, Det");
}

static void the_cpu_does_not_overwrite_what_it_has_copied(void **state)
{
    placed(state,
           "tensorflow; x = input f32[2] default f32[1,2]; a = Neg(x) on /cpu:0; b = Square(a)\n"
           "c = Add(a, b) on /cpu:0; d = Neg(c) on /device:CPU:0; y = Add(d, b)",
           "f32[1,2]");
}

static void a_node_that_names_the_cpu_runs_there(void **state)
{
    assert_placed(placed(state,
                         "tensorflow; x = input f32[1] default f32[3]\n"
                         "a = Neg(x) on /job:cpu_job/device:GPU:0; y = Abs(a) on /device:CPU:0",
                         "f32[3]"),
                  1, 0, 1, 1, 1);
}

static void a_dtype_or_a_form_that_the_device_lacks_goes_to_the_cpu(void **state)
{
    assert_placed(placed(state, "x = input f64[1] default f64[2]; y = Neg(x)", "f64[-2]"), 0, 0, 1,
                  0, 0);
    tn_placement declined = placed(state, X "a = Neg(x); y = MatMul(a, x)", "f32[[5,-6],[9,-10]]");
    assert_placed(declined, 1, 0, 1, 1, 1);
    assert_string_equal(declined.cpu_ops, "MatMul");
}

static void sizes_and_ranks_beyond_the_routines_go_to_the_cpu(void **state)
{
    assert_placed(
        placed(state,
               "x = input f32[1,1,2] default f32[[[3,4]]];"
               "y = Conv(x, f32[1,1,129]{2}, dilations=[16777216], auto_pad=\"SAME_UPPER\")",
               "f32[[[6,8]]]"),
        0, 0, 1, 2, 0);
    assert_placed(placed(state,
                         "x = input f32[1,1,1,1,1,1,1,1,1] default f32[1,1,1,1,1,1,1,1,1]{5};"
                         "y = Pad(x, i64[0,0,0,0,0,0,0,0,0, 0,0,0,0,0,0,0,0,1])",
                         "f32[1,1,1,1,1,1,1,1,2]{5, 0}"),
                  0, 0, 1, 1, 0);
}

static void tensors_stay_on_the_device_through_loops(void **state)
{
    static const char *const loops[] = {
        "x = input f32[1] default f32[1]\n"
        "y = Loop(i64(5), _, x, body={i = input i64[]; c = input bool[]; v = input f32[1]\n"
        "                             w = Add(v, v); d = Identity(c); output d, w})",
        "tensorflow; x = input f32[1] default f32[1]\n"
        "w = While(i32(0), x, cond={i = input i32[]; v = input f32[1]; c = Less(i, i32(5)); output "
        "c},\n"
        "    body={i = input i32[]; v = input f32[1]; j = Add(i, i32(1)); u = Add(v, v); output j, "
        "u})\n"
        "output w:1",
        "tensorflow; x = input f32[1] default f32[1]\n"
        "ei = Enter(i32(0), frame_name='f'); ex = Enter(x, frame_name='f')\n"
        "i = Merge(ei, ni); v = Merge(ex, nv); five = Enter(i32(5), frame_name='f', "
        "is_constant=true)\n"
        "one = Enter(i32(1), frame_name='f', is_constant=true); less = Less(i, five); c = "
        "LoopCond(less)\n"
        "si = Switch(i, c); sv = Switch(v, c); j = Add(si:1, one); u = Add(sv:1, sv:1)\n"
        "ni = NextIteration(j); nv = NextIteration(u); y = Exit(sv); output y",
    };
    for (int i = 0; i < TN_COUNT(loops); i++) {
        tn_placement placement = placed(state, loops[i], "f32[32]");
        assert_int_equal(placement.on_device, 1);
        assert_int_equal(placement.uploads, 1);
        assert_int_equal(placement.downloads, 1);
    }
}

static void what_the_executor_reads_comes_to_the_host(void **state)
{
    placed(state,
           X "total = ReduceSum(x, keepdims=0); c = Less(total, f32(0)); a = Abs(x)\n"
             "y = If(c, then_branch={n = Neg(a); output n}, else_branch={p = Relu(a); output p})",
           "f32[[-1,-2],[-3,-4]]");
    placed(state,
           X "a = Abs(x); last, y = Scan(f32[0,0], a, num_scan_inputs=1, body={s = input f32[2]\n"
             "    r = input f32[2]; t = Add(s, r); u = Neg(t); output t, u}); output y",
           "f32[[-1,-2],[-4,-6]]");
    placed(state,
           "x = input f32[] default f32(1)\n"
           "last, y = Loop(_, bool(true), x, body={i = input i64[]; c = input bool[]; v = input "
           "f32[]\n"
           "    w = Add(v, v); d = Less(w, f32(5)); n = Neg(w); output d, w, n}); output y",
           "f32[-2,-4,-8]");
    placed(state,
           X "a = Abs(x); l = SequenceConstruct(a, x); b = SequenceAt(l, i64(0)); y = Neg(b)",
           "f32[[-1,-2],[-3,-4]]");
}

static void a_variable_that_is_assigned_is_uploaded_anew(void **state)
{
    tn_session *session = session_for(
        state, "tensorflow; v = VarHandleOp(dtype=f32, shape=[1], shared_name='v')\n"
               "x = input f32[1] default f32[2]; a = AssignVariableOp(v, x, dtype=f32)\n"
               "r = ReadVariableOp(v, ^a, dtype=f32); s = Square(r)\n"
               "b = AssignAddVariableOp(v, s, dtype=f32); t = ReadVariableOp(v, ^b, dtype=f32)\n"
               "y = Sub(t, r); output y");
    for (int i = 0; i < 2; i++) {
        tn_assert_ok(tn_session_run(session));
        tn_assert_tensors_equal(tn_test_tensor(state, "f32[4]"), tn_session_output(session, 0));
    }
}

static void a_bad_operand_fails_the_run_and_not_the_next(void **state)
{
    tn_session *session =
        session_for(state, "k = input i64[N]; g = Gather(i64[0,8], k); q = Div(i64(16), g)\n"
                           "n = Neg(q); y = Reshape(n, i64[1])");
    static const char *const feeds[][2] = {
        {"i64[1]{2}", "the node 'g' (Gather) met an index out of range"},
        {"i64[1]{0}", "the node 'q' (Div) met an integer division by zero"},
        {"i64[2]{1,5}",
         "the node 'g' (Gather) met an index out of range"}, /* Before the Reshape. */
    };
    for (int i = 0; i < TN_COUNT(feeds); i++) {
        tn_assert_ok(tn_session_feed(session, "k", tn_test_tensor(state, feeds[i][0])));
        tn_assert_fails(tn_session_run(session), TN_INVALID, feeds[i][1]);
    }
    tn_assert_ok(tn_session_feed(session, "k", tn_test_tensor(state, "i64[-1]")));
    tn_assert_ok(tn_session_run(session));
    tn_assert_tensors_equal(tn_test_tensor(state, "i64[-2]"), tn_session_output(session, 0));
}

static void running_out_of_memory_is_an_error_like_any(void **state)
{
    tn_session *session = session_for(state, "x = input f32[1000]; a = Neg(x); y = Add(a, x)");
    for (the_fake_gpu.capacity = 1; the_fake_gpu.capacity < 12000; the_fake_gpu.capacity += 4096)
        tn_assert_fails(tn_session_run(session), TN_NO_MEMORY, "the GPU is out of memory");
    the_fake_gpu.capacity = 0;
    tn_assert_ok(tn_session_run(session));
    assert_true(tn_tensor_real(tn_session_output(session, 0), 999) == 0);
}

/* y = x * by, and the count of its elements. */
static tn_status scale(tn_job *job)
{
    int64_t count = tn_tensor_count(tn_job_input(job, 0));
    size_t size = (size_t)count * sizeof(float);
    const float *x = fake_reach(tn_input_as(job, 0, TN_FLOAT32), size),
                *by = tn_input_as(job, 1, TN_FLOAT32);
    float *y = fake_reach(tn_result_as(job, 0, TN_FLOAT32), size);
    for (int64_t i = 0; i < count; i++)
        y[i] = x[i] * *by;
    *(int64_t *)tn_result_as(job, 1, TN_INT64) = count;
    return TN_OK;
}

static tn_status scaled_shapes(tn_call *call)
{
    tn_set_result_shape(call, 0, tn_operand_shape(call, 0));
    tn_result_dims(call, 1, 0);
    return TN_OK;
}

static void a_kernel_of_ones_own_has_its_arguments_where_it_says(void **state)
{
    tn_op_spec op = {"Scale", TN_CUSTOM, "x: half; by: int32", "y: half; count: int32",
                     .infer = scaled_shapes};
    tn_kernel_spec kernel = {
        .op = "Scale", .run = scale, .device = TN_GPU, .host_memory = "by, count"};
    tn_assert_ok(tn_register_op(tn_test_context(state), TN_TENSORFLOW, &op));
    tn_assert_ok(tn_register_kernel(tn_test_context(state), &kernel));
    assert_placed(placed(state,
                         "tensorflow; x = input f16[2] default f16[1,2]; s = Scale(x, i32(3))\n"
                         "y = Scale(s, s:1); output y, y:1",
                         "f16[6,12]"),
                  2, 0, 0, 1, 1);

    tn_node *node = tn_test_fake_node(state, "Scale", NULL, TN_FAKES({0}, {0}));
    const tn_tensor *inputs[] = {tn_test_tensor(state, "f16[4]"), tn_test_tensor(state, "i32(2)")};
    tn_assert_tensors_equal(tn_test_tensor(state, "f16[8]"),
                            tn_test_run_kernel(state, node, TN_GPU, inputs)[0]);
}

static tn_verification verify_on_device(void **state, const char *a, const char *b)
{
    tn_verification v;
    tn_assert_ok(tn_verify(tn_test_parse(state, a), tn_test_parse(state, b),
                           &(tn_run_options){.device = TN_GPU}, (tn_tolerance){0}, &v));
    return v;
}

static void the_verifier_sees_and_perturbs_results_on_the_device(void **state)
{
    tn_verification v =
        verify_on_device(state, "x = input f32[30]; a = Neg(x); b = Relu(a); y = Add(b, a)",
                         "x = input f32[30]; a = Neg(x); b = Abs(a); y = Add(b, a)");
    assert_int_equal(v.verdict, TN_FAILED);
    assert_string_equal(v.first_divergence, "b");
    v = verify_on_device(state, "x = input f32[30]; a = Add(x, f32(1e9)); y = Sub(a, f32(1e9))",
                         "x = input f32[30]; y = Identity(x)");
    assert_int_equal(v.verdict, TN_UNVERIFIED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        gpu_test(a_chain_waits_only_at_its_end),
        gpu_test(later_runs_upload_only_the_input_and_allocate_nothing),
        gpu_test(shape_arithmetic_stays_on_the_host),
        gpu_test(a_large_tensor_made_from_sizes_is_made_on_the_device),
        gpu_test(a_host_argument_that_is_data_is_fetched),
        gpu_test(ops_without_a_kernel_run_on_the_cpu_and_share_a_copy),
        gpu_test(the_cpu_does_not_overwrite_what_it_has_copied),
        gpu_test(a_node_that_names_the_cpu_runs_there),
        gpu_test(a_dtype_or_a_form_that_the_device_lacks_goes_to_the_cpu),
        gpu_test(sizes_and_ranks_beyond_the_routines_go_to_the_cpu),
        gpu_test(tensors_stay_on_the_device_through_loops),
        gpu_test(what_the_executor_reads_comes_to_the_host),
        gpu_test(a_variable_that_is_assigned_is_uploaded_anew),
        gpu_test(a_bad_operand_fails_the_run_and_not_the_next),
        gpu_test(running_out_of_memory_is_an_error_like_any),
        gpu_test(a_kernel_of_ones_own_has_its_arguments_where_it_says),
        gpu_test(the_verifier_sees_and_perturbs_results_on_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
