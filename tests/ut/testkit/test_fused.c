/* Fused ops against the separate ones. The prefixes are required behaviours. */
#include <stdio.h>

#include <tenon/test.h>

#define COUNT(array) (int)(sizeof(array) / sizeof *(array))

static tn_status give_sevens(tn_job *job)
{
    float *result = tn_result_as(job, 0, TN_FLOAT32);
    for (int64_t i = 0; i < tn_tensor_count(tn_job_input(job, 0)); i++)
        result[i] = 7;
    return TN_OK;
}

static void e1_a_graph_runs_as_given_with_an_extra_node(void **state)
{
    tn_kernel_spec marked = {.op = "Identity", .run = give_sevens};
    tn_assert_ok(tn_register_kernel(tn_test_context(state), &marked));
    const char *text = "tensorflow; x = input f32[1] default f32[1]; i = Identity(x)";
    tn_model *model = tn_test_parse(state, text);
    const char *extra = "name: 'y' op: 'Neg' input: 'i' attr { key: 'T' value { type: DT_FLOAT } }";
    /* Any optimiser would have dropped the Identity. */
    tn_assert_tensors_equal(tn_test_tensor(state, "f32[-7]"),
                            tn_test_fetch(state, model, extra, "y", false));
    tn_assert_graph(state, model, text);
}

static void e2_nodes_go_on_the_gpu_if_allowed_and_present(void **state)
{
    tn_context *context = tn_test_context(state);
    tn_model *model =
        tn_test_parse(state, "tensorflow; x = input f32[1] default f32[1]; y = Neg(x)");
    const tn_tensor *on_cpu = tn_test_tensor(state, "f32[-1]");
    assert_string_equal(tn_device_at(context, 0), TN_CPU);
    assert_null(tn_device_at(context, 1));
    tn_assert_tensors_equal(on_cpu, tn_test_fetch(state, model, NULL, "y", true));

    tn_assert_ok(tn_register_device(context, &(tn_device_spec){"GPU"}));
    tn_assert_ok(
        tn_register_kernel(context, &(tn_kernel_spec){TN_NEG, give_sevens, .device = "GPU"}));
    assert_string_equal(tn_device_at(context, 1), "GPU");
    tn_assert_tensors_equal(tn_test_tensor(state, "f32[7]"),
                            tn_test_fetch(state, model, NULL, "y", true));
    tn_assert_tensors_equal(on_cpu, tn_test_fetch(state, model, NULL, "y", false));
}

typedef struct product {
    const char *op, *input, *weights, *attrs;
    double tolerance;
} product;

typedef struct epilogue {
    const char *op, *operands, *attrs, *fused_attrs;
} epilogue;

static const epilogue bias = {"BiasAdd", "b", "", "num_args=1"};
static const epilogue batch_norm = {"FusedBatchNorm", "s, b, m, v",
                                    ", epsilon=0.001, is_training=false",
                                    "num_args=4, epsilon=0.001"};

static void compare(void **state, const char *dtype, product p, epilogue e, const char *activation)
{
    char text[2048], *end = text;
    end += sprintf(end, "tensorflow; x = random(0, 1) %s%s; w = random(-0.5, 0.5) %s%s\n", dtype,
                   p.input, dtype, p.weights);
    for (const char *name = "sbmv"; *name; name++)
        end += sprintf(end, "%c = random(%s) %s[12]\n", *name,
                       *name == 'b' || *name == 'v' ? "0.5, 1.5" : "0, 1", dtype);
    end += sprintf(end, "p = %s(x, w, %s); e = %s(p, %s%s); separate = %s(e)\n", p.op, p.attrs,
                   e.op, e.operands, e.attrs, *activation ? activation : "Identity");
    sprintf(end, "fused = _Fused%s(x, w, %s, %s, %s, fused_ops=['%s'%s%s%s])", p.op, e.operands,
            p.attrs, e.fused_attrs, e.op, *activation ? ",'" : "", activation,
            *activation ? "'" : "");

    tn_model *model = tn_test_parse(state, text);
    tn_assert_tensors_close(tn_test_fetch(state, model, NULL, "separate", false),
                            tn_test_fetch(state, model, NULL, "fused", false), 0, p.tolerance);
}

static const char *const activations[] = {"", "Relu", "Relu6", "Elu", "LeakyRelu"};

#ifdef __SANITIZE_ADDRESS__ /* The full sizes would take minutes there. */
#define IMAGES "[2,12,12,3]"
#define IMAGE_SIZED_FILTER "[12,12,3,12]"
#else
#define IMAGES "[8,32,32,3]"
#define IMAGE_SIZED_FILTER "[32,32,3,12]"
#endif

#define SAME "strides=[1,1,1,1], padding='SAME'"

/* Each case has a context of its own, so that the runs' memory does not add up. */
static void compare_all(const char *dtype, const product *products, int count, epilogue e)
{
    for (int i = 0; i < count * COUNT(activations); i++) {
        void *state;
        assert_int_equal(tn_test_setup(&state), 0);
        compare(&state, dtype, products[i % count], e, activations[i / count]);
        tn_test_teardown(&state);
    }
}

static const product convolutions[] = {
    {"Conv2D", IMAGES, "[1,1,3,12]", SAME, 1e-5},
    {"Conv2D", IMAGES, "[3,3,3,12]", SAME, 1e-5},
    {"Conv2D", IMAGES, IMAGE_SIZED_FILTER, SAME, 1e-4},
    {"Conv2D", IMAGES, "[3,3,3,12]",
     "strides=[1,1,1,1], padding='EXPLICIT', explicit_paddings=[0,0,1,2,3,4,0,0]", 1e-5},
};

static void e3_fused_conv_with_bias_equals_the_separate_ops(void **state)
{
    compare_all("f32", convolutions, COUNT(convolutions), bias);
    compare_all("f64", convolutions, COUNT(convolutions), bias);
}

static void e3_fused_conv_with_batch_norm_equals_the_separate_ops(void **state)
{
    compare_all("f32", convolutions, COUNT(convolutions), batch_norm);
}

static void e3_fused_matmul_equals_the_separate_ops(void **state)
{
    static const product products[] = {
        {"MatMul", "[64,32]", "[32,12]", "transpose_a=false", 1e-5},
        {"MatMul", "[32,64]", "[32,12]", "transpose_a=true", 1e-5},
        {"MatMul", "[64,32]", "[12,32]", "transpose_b=true", 1e-5},
        {"MatMul", "[32,1]", "[12,32]", "transpose_a=true, transpose_b=true", 1e-5},
    };
    compare_all("f32", products, COUNT(products), bias);
    compare_all("f64", products, COUNT(products), bias);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(e1_a_graph_runs_as_given_with_an_extra_node),
        tn_test(e2_nodes_go_on_the_gpu_if_allowed_and_present),
        tn_test(e3_fused_conv_with_bias_equals_the_separate_ops),
        tn_test(e3_fused_conv_with_batch_norm_equals_the_separate_ops),
        tn_test(e3_fused_matmul_equals_the_separate_ops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
