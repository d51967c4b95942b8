/* The GPU's own routines and the kernels that launch them, on the fake GPU. This needs no CUDA. */
#include "api/context.h"
#include "fake_gpu.h"
#include "gpu_cases.h"
#include "kernels/gpu/device.h"
#include "kernels/gpu/gpu.h"
#include "kernels/gpu/routines/functions.h"
#include "models.h"

#define CASES TN_SOURCE_DIR "/tests/gpu/data/cases.txt"

static void dividing_by_a_product_is_exact(void **state)
{
    for (uint64_t i = 0; i < 200000; i++) {
        int32_t size = (int32_t)(i < 1000 ? i + 1 : (tn_mix(i) % TN_GPU_LARGEST >> i % 30) + 1);
        int32_t any = (int32_t)(tn_mix(~i) % TN_GPU_LARGEST), multiple = any - any % size;
        const int32_t indices[] = {any, multiple, multiple ? multiple - 1 : 0, TN_GPU_LARGEST};
        tn_divisor divisor = tn_divisor_of(size);
        for (int k = 0; k < TN_COUNT(indices); k++) {
            int32_t index = indices[k];
            assert_int_equal(tn_split_off(&index, &divisor), indices[k] % size);
            assert_int_equal(index, indices[k] / size);
        }
    }
}

/* What needs a library goes to a routine here, or else to the CPU. */
static void every_routine_gives_what_the_cpu_does(void **state)
{
    tn_context *context = *state;
    assert_ok(tn_add_gpu(context->kernels, &fake_back_end));
    gpu_cases cases = read_gpu_cases(CASES);
    for (int i = 0; i < cases.count; i++)
        if (!cases.at[i].twin && run_gpu_case(context, &cases.at[i], &(tn_placement){0}) != TN_OK)
            fail_msg("%s\n%s", cases.at[i].graph, tn_error());
    free_gpu_cases(cases);
    for (int routine = 0; routine < TN_ROUTINE_COUNT; routine++)
        assert_true(the_fake_gpu.launches[routine] > 0);
    assert_int_equal(the_fake_gpu.used, 0);
}

static void a_form_that_a_kernel_declines_runs_on_the_cpu(void **state)
{
    static char *const graphs[] = {
        "onnx 22; x = input i32[9]; y = Pow(x, f32(2))",
        "onnx 22; x = input i32[9]; y = ReduceL1(x)",
        "onnx 22; x = input i32[0,3]; y = ReduceSum(x, i64[0])",
        "onnx 22; x = input f32[99]; y = Dropout(x, f32(0.5), bool(1))",
        "onnx 22; x = input f32[3]; y = ScatterElements(x, i64[1,1], f32[2,3], reduction='add')",
        "onnx 22; x = input f32[2,3,2,3,2,3,2,3,2]; y = Transpose(x)",
        "onnx 22; x = input f32[3,0]; y = MatMul(x, f32[0,2]{})",
        "onnx 22; x = input i64[3,2]; y = Gemm(x, i64[[1],[2]], i64[3])",
        "onnx 22; x = input f32[3,4]; y = Einsum(x, equation='ij->i')",
        "onnx 22; x = input f32[1,2,5]; _, y = MaxPool(x, kernel_shape=[2])",
        "onnx 22; x = input f32[3,5]; _, y = LayerNormalization(x, random f32[5])",
        "onnx 22; x = input f32[2,4]; y = QuantizeLinear(x, f32[[1,2],[3,4]], block_size=2)",
        "onnx 22; x = input u8[5]; y = Resize(x, _, f32[2])",
        "tensorflow; x = input f32[9]; y = CumulativeLogsumexp(x, i32(0))",
    };
    tn_context *context = *state;
    assert_ok(tn_add_gpu(context->kernels, &fake_back_end));
    for (int i = 0; i < TN_COUNT(graphs); i++) {
        tn_placement placement;
        if (run_gpu_case(context, &(gpu_case){.graph = graphs[i]}, &placement) != TN_OK)
            fail_msg("%s\n%s", graphs[i], tn_error());
        if (placement.on_cpu != 1 || placement.on_device != 0)
            fail_msg("%s\nwas not left to the CPU", graphs[i]);
    }
    assert_int_equal(the_fake_gpu.used, 0);
}

static bool needs_a_case(tn_kind kind)
{
    for (const tn_gpu_kernel *const *table = tn_gpu_kernel_tables; *table; table++)
        for (const tn_gpu_kernel *row = *table; row->kind; row++)
            if (row->kind == kind)
                return true;
    const bool listed[] = {TN_LISTS_KIND(TN_FLOAT_MAPS), TN_LISTS_KIND(TN_INTEGER_MAPS),
                           TN_LISTS_KIND(TN_FLOAT_PAIRS), TN_LISTS_KIND(TN_INTEGER_PAIRS)};
    return memchr(listed, true, sizeof listed) != NULL;
}

/* An attribute may choose among the kinds of a family. */
static tn_kind resolved_kind(const tn_node *node)
{
    if (node->params && tn_is(node, TN_UNARY))
        return ((const tn_unary_params *)node->params)->kind;
    return node->params && tn_is(node, TN_BINARY) ? ((const tn_binary_params *)node->params)->kind
                                                  : node->kind;
}

#define KIND_NAME(kind, family) #kind,

static void every_kernel_and_function_has_a_case(void **state)
{
    static const char *const names[] = {TN_KINDS(KIND_NAME)};
    bool has_case[TN_KIND_COUNT] = {0};
    gpu_cases cases = read_gpu_cases(CASES);
    for (int i = 0; i < cases.count; i++) {
        tn_model *model = model_from(state, "%s", cases.at[i].graph);
        assert_ok(tn_model_infer(model));
        TN_EACH_NODE (node, model->graph)
            has_case[resolved_kind(node)] = has_case[tn_kind_family(node->kind)] = true;
    }
    free_gpu_cases(cases);
    for (int kind = 0; kind < TN_KIND_COUNT; kind++)
        if (!has_case[kind] && needs_a_case(kind))
            fail_msg("no case has %s", names[kind]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dividing_by_a_product_is_exact),
        model_test(every_routine_gives_what_the_cpu_does),
        model_test(a_form_that_a_kernel_declines_runs_on_the_cpu),
        model_test(every_kernel_and_function_has_a_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
