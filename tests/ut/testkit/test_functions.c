/* The kit's functions. The prefixes are required behaviours. */
#include <tenon/test.h>

#include "api/context.h"
#include "exec/executor.h"
#include "kernels/resource.h"

static tn_model *calling(void **state, const char *nodes)
{
    return tn_test_graph(state, (const char *[]){tn_test_library(), NULL}, nodes);
}

static bool has_calls(const tn_model *model)
{
    TN_EACH_NODE (node, tn_model_graph(model))
        if (tn_is(node, TN_CALL))
            return true;
    return false;
}

#define VARIABLE                              \
    "v = VarHandleOp(dtype=f32, shape=[2])\n" \
    "set = AssignVariableOp(v, f32[4,5])\n"   \
    "handle = Identity(v, ^set)\n"

static const struct {
    const char *nodes, *tensor, *type, *value;
} calls[] = {
    {"y = XTimesTwo(f64[1.5,2])", "y", "f64[2]", "f64[3,4]"},
    {"y = XTimesTwo(i64(4))", "y", "i64[]", "i64(8)"},
    {"y = XTimesTwoInt32(i32[3])", "y", "i32[1]", "i32[6]"},
    {"y = XTimesFour(f32[1,2])", "y", "f32[2]", "f32[4,8]"},
    {"y = XTimes16(i32[1,2])", "y", "i32[2]", "i32[16,32]"},
    {"y = PartitionedCall(f32(1), Tout=[f32], f=@XTimes16(T=f32))", "y", "f32[]", "f32(16)"},
    {"y = XAddX(i32[7])", "y", "i32[1]", "i32[14]"},
    {"y = XAddY(f32[1,2], f32(5))", "y", "f32[2]", "f32[6,7]"},
    {"y = WXPlusB(f32[[1,2]], f32[[3],[4]], f32(1))", "y", "f32[1,1]", "f32[[12]]"},
    {"y = TwoDeviceMult(f32[2])", "y:1", "f32[1]", "f32[6]"},
    {"y = TwoDeviceTimesFive(i32[2])", "y", "i32[1]", "i32[10]"},
    {"y = TwoDeviceInputOutput(f32[1], f32[1,2])", "y:1", "f32[2]", "f32[3,6]"},
    {"c = FuncWithListInput(f32(1), f32(2)); y = Neg(f32(1), ^c)", "y", "f32[]", "f32(-1)"},
    {"y = FuncWithListOutput(T=f32, N=1)", "y", "f32[]", "f32(2)"},
    {"y = SumOfList(i32(1), i32(2), i32(4))", "y", "i32[]", "i32(7)"},
    {"y = Swap(f32(1), f32[2,3])", "y", "f32[2]", "f32[2,3]"},
    {"y = EmptyBodySwap(f64(1), f64[2,3])", "y:1", "f64[]", "f64(1)"},
    {VARIABLE "y = ReadResourceVariable(handle)", "y", "f32[2]", "f32[4,5]"},
    {VARIABLE "r = ResourceIdentity(handle); y = ReadResourceVariable(r)", "y", "f32[2]",
     "f32[4,5]"},
    {VARIABLE "r = ResourceOutput(f32(3), handle); w = ReadResourceVariable(r); y = Mul(w, r:1)",
     "y", "f32[2]", "f32[24,30]"},
    {VARIABLE "r = Swap(v, handle); y = ReadResourceVariable(r)", "y", "f32[2]", "f32[4,5]"},
    {"y = NonZero(string(\"a\"))", "y", "string[]", "string(\"a\")"},
    {"y = IsZero(i32[0,3])", "y", "bool[2]", "bool[true,false]"},
    {"y = LessThanOrEqualToN(f32[8,9], N=i64(8))", "y", "bool[2]", "bool[true,false]"},
    {"y = XYXLessThanOrEqualToN(i32(9), i32(0), N=i64(8))", "y", "bool[]", "bool(false)"},
    {"y = XPlusOneXTimesY(i32(3), i32(5))", "y:1", "i32[]", "i32(15)"},
    {"y = GetUnique(i32[5,7,5], out_idx=i64)", "y:1", "i64[3]", "i64[0,1,0]"},
    {"y = GetUnique(f32[5,7,5])", "y:1", "i32[3]", "i32[0,1,0]"},
    {"y = RandomInteger(f32(0))", "y", "i64[]"},
    {"y = RandomUniformLess(i64(0))", "y", "bool[]"},
    {"y = While(i32(1), cond=@LessThanOrEqualToN(T=i32, N=i64(8)), body=@XTimesTwo(T=i32))", "y",
     "i32[]", "i32(16)"},
    {"y = While(f32(1), f32(1), cond=@XYXLessThanOrEqualToN(T=f32, N=i64(5)),\n"
     "          body=@XPlusOneXTimesY(T=f32))",
     "y:1", "f32[]", "f32(120)"},
};

static void d2_d3_each_is_inferred_run_and_inlined_with_the_same_result(void **state)
{
    for (int i = 0; i < TN_COUNT(calls); i++) {
        print_message("%s\n", calls[i].nodes);
        tn_model *model = calling(state, calls[i].nodes);
        tn_assert_type(state, model, calls[i].tensor, calls[i].type);
        const tn_tensor *called = tn_test_fetch(state, model, NULL, calls[i].tensor, false);
        if (calls[i].value)
            tn_assert_tensors_equal(tn_test_tensor(state, calls[i].value), called);

        tn_model *inlined = tn_test_run_passes(state, model, "inline");
        assert_false(has_calls(inlined));
        tn_assert_type(state, inlined, calls[i].tensor, calls[i].type);
        tn_assert_tensors_equal(called,
                                tn_test_fetch(state, inlined, NULL, calls[i].tensor, false));
    }
}

static void d3_inlined_nodes_keep_their_devices(void **state)
{
    tn_model *model = tn_test_run_passes(
        state, calling(state, "x = input f32[2]; y = TwoDeviceMult(x) on /device:CPU:1"), "inline");
    assert_string_equal(tn_node_device(tn_test_node(model, "y/y_gpu")), "/device:GPU:0");
    assert_string_equal(tn_node_device(tn_test_node(model, "y/two")), "/device:CPU:1");
}

static void d3_a_dataset_holds_its_components(void **state)
{
    tn_model *model = calling(
        state, "y = MakeTensorSliceDataset(f32[1,2], i32[[3],[4]], output_shapes=[[],[1]])");
    tn_model *models[] = {model, tn_test_run_passes(state, model, "inline")};
    for (int i = 0; i < TN_COUNT(models); i++) {
        tn_session *session = NULL;
        tn_assert_type(state, models[i], "y", "variant[]");
        tn_assert_ok(tn_session_create(models[i], NULL, &session));
        tn_assert_ok(tn_session_run(session));
        const tn_resource *dataset = tn_resource_of(tn_session_output(session, 0));
        assert_int_equal(dataset->count, 2);
        tn_assert_tensors_equal(tn_test_tensor(state, "i32[[3],[4]]"), dataset->items[1]);
        tn_session_free(session);
    }
}

static void d3_mixed_frames_are_refused_by_inference_and_by_the_executor(void **state)
{
    tn_model *model = calling(state, "y = InvalidControlFlow(i32(1))");
    tn_assert_fails(tn_model_infer(model), TN_INFERSHAPE_FAILED, "it mixes frames");

    tn_value *y = tn_graph_output(tn_model_graph(model), 0);
    tn_assert_fails(tn_executor_new(tn_runtime_for(model, 1), tn_model_graph(model), TN_CPU, &y, 1,
                                    &(tn_executor *){NULL}),
                    TN_INVALID, "it mixes frames");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(d2_d3_each_is_inferred_run_and_inlined_with_the_same_result),
        tn_test(d3_inlined_nodes_keep_their_devices),
        tn_test(d3_a_dataset_holds_its_components),
        tn_test(d3_mixed_frames_are_refused_by_inference_and_by_the_executor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
