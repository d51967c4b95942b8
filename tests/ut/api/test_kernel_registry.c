/* Choosing and making kernels, through the public API. The prefixes are required behaviours. */
#include <string.h>

#include <tenon/test.h>

static const char *chosen; /* Set by the `create` of the kernel that was picked. */

static tn_status do_nothing(tn_job *job)
{
    return TN_OK;
}

static tn_status create_first(tn_kernel *kernel)
{
    chosen = "first";
    return TN_OK;
}

static tn_status create_second(tn_kernel *kernel)
{
    chosen = "second";
    return TN_OK;
}

static void add_op(void **state, const char *inputs, const char *outputs, const char *attrs)
{
    tn_op_spec spec = {"Test", TN_CUSTOM, inputs, outputs, attrs};
    tn_assert_ok(tn_register_op(tn_test_context(state), TN_TENSORFLOW, &spec));
}

static void add_kernel(void **state, tn_kernel_spec spec)
{
    spec.op = "Test";
    spec.run = spec.run ? spec.run : do_nothing;
    tn_assert_ok(tn_register_kernel(tn_test_context(state), &spec));
}

/* With inputs that follow from the attributes. */
static tn_node *node_with(void **state, const char *attrs, int arguments)
{
    return tn_test_fake_node(state, "Test", attrs, (tn_fake_input[3]){0}, arguments);
}

static tn_kernel *kernel;

static tn_status create(tn_node *node, const char *device)
{
    return tn_kernel_create(node, device, &kernel);
}

static void b2_a_kernel_is_registered_for_an_op_a_device_and_types(void **state)
{
    add_op(state, "a: T", "o: T", NULL);
    add_kernel(state, (tn_kernel_spec){.constraints = "T: {int8}", .create = create_first});
    add_kernel(state, (tn_kernel_spec){.device = "GPU",
                                       .constraints = "T: {int8}",
                                       .label = "",
                                       .host_memory = "a",
                                       .create = create_second});
    tn_assert_ok(create(node_with(state, "T: type = DT_INT8", 1), TN_CPU));
    assert_string_equal(chosen, "first");
    tn_assert_ok(create(node_with(state, "T: type = DT_INT8", 1), "GPU"));
    assert_string_equal(chosen, "second");
    tn_kernel_spec bad = {.op = "Test", .run = do_nothing, .constraints = "T: int"};
    tn_assert_fails(tn_register_kernel(tn_test_context(state), &bad), TN_INVALID, "lists dtypes");
}

static tn_status demand_float_and_int(tn_kernel *made)
{
    return tn_kernel_match_signature(made, (tn_dtype[]){TN_FLOAT32, TN_INT32}, 2,
                                     (tn_dtype[]){TN_UINT8}, 1);
}

static void b3_a_kernel_reports_its_dtypes_and_takes_a_ref(void **state)
{
    add_op(state, "a: float; b: T", "o: uint8", NULL);
    add_kernel(state, (tn_kernel_spec){.create = demand_float_and_int});
    tn_node *node = tn_test_fake_node(state, "Test", NULL,
                                      TN_FAKES({TN_FLOAT32 | TN_REF}, {TN_INT32 | TN_REF}));
    tn_assert_ok(create(node, TN_CPU));
    assert_int_equal(tn_kernel_input_dtype(kernel, 0), TN_FLOAT32);
    assert_int_equal(tn_kernel_input_dtype(kernel, 1), TN_INT32);
    assert_int_equal(tn_kernel_output_dtype(kernel, 0), TN_UINT8);
    tn_kernel_free(kernel);
}

static const char *supported[3];
static int supported_count;

static tn_status find_devices(const tn_node *node)
{
    return tn_supported_devices(node, (const char *[]){"GPU", "TPU", TN_CPU}, 3, supported,
                                &supported_count);
}

static void b4_devices_come_back_in_the_order_of_preference(void **state)
{
    add_op(state, "a: T", "", NULL);
    add_kernel(state, (tn_kernel_spec){.constraints = "T: {float, int8}"});
    add_kernel(state, (tn_kernel_spec){.device = "GPU", .constraints = "T: {float}"});
    tn_assert_ok(find_devices(node_with(state, "T: type = DT_FLOAT", 1)));
    assert_int_equal(supported_count, 2);
    assert_string_equal(supported[0], "GPU");
    assert_string_equal(supported[1], TN_CPU);
    tn_assert_ok(find_devices(node_with(state, "T: type = DT_INT8", 1)));
    assert_int_equal(supported_count, 1);
    tn_assert_ok(find_devices(node_with(state, "T: type = DT_BOOL", 1)));
    assert_int_equal(supported_count, 0);
}

static void b5_an_unknown_op_device_or_type_is_not_found(void **state)
{
    add_op(state, "a: T", "", NULL);
    add_kernel(state, (tn_kernel_spec){.constraints = "T: {float}"});
    tn_node *unknown = tn_test_node(tn_test_parse(state, "tensorflow; n = Mystery()"), "n");
    tn_assert_fails(create(unknown, TN_CPU), TN_NOT_FOUND, "does not know the op Mystery");
    tn_assert_fails(create(node_with(state, "T: type = DT_FLOAT", 1), "GPU"), TN_NOT_FOUND,
                    "no kernel for Test on GPU");
    tn_assert_fails(create(node_with(state, "T: type = DT_BOOL", 1), TN_CPU), TN_NOT_FOUND,
                    "takes these dtypes");
}

static void b6_a_malformed_node_is_an_invalid_argument(void **state)
{
    add_op(state, "a: float; b: T", "o: uint8", NULL);
    add_kernel(state,
               (tn_kernel_spec){.constraints = "T: {int32, bool}", .create = demand_float_and_int});
    tn_graph *graph = tn_model_graph(tn_test_parse(state, "tensorflow"));
    tn_node *node;
    tn_assert_fails(tn_graph_add_node(graph, &(tn_node_spec){"n", "Test", .input_count = 1}, &node),
                    TN_INVALID, "too few inputs");
    tn_assert_fails(tn_graph_add_node(graph, &(tn_node_spec){"n", "Test", .input_count = 3}, &node),
                    TN_INVALID, "too many inputs");

    node = node_with(state, "T: type = DT_BOOL", 2);
    tn_assert_fails(create(node, TN_CPU), TN_INVALID, "signature mismatch: input 1 is bool");
    tn_assert_ok(tn_node_parse_attr(node, "T", "int", "3"));
    tn_assert_fails(create(node, TN_CPU), TN_INVALID, "the attribute 'T' is int, not type");
    tn_node_remove_attr(node, "T");
    tn_assert_fails(create(node, TN_CPU), TN_INVALID, "attribute 'T', which the node lacks");
}

static void b7_a_list_constraint_holds_when_every_element_is_allowed(void **state)
{
    add_op(state, "", "", "T: list(type)");
    add_kernel(state, (tn_kernel_spec){.constraints = "T: {bool}"});
    tn_assert_ok(create(node_with(state, "T: list(type) = []", 0), TN_CPU));
    tn_assert_ok(create(node_with(state, "T: list(type) = [DT_BOOL, DT_BOOL]", 0), TN_CPU));
    tn_assert_fails(create(node_with(state, "T: list(type) = [DT_BOOL, DT_FLOAT]", 0), TN_CPU),
                    TN_NOT_FOUND, "takes these dtypes");
}

static void b8_two_matching_kernels_are_an_invalid_argument(void **state)
{
    add_op(state, "", "", "T: type");
    add_kernel(state, (tn_kernel_spec){.constraints = "T: {float}"});
    add_kernel(state, (tn_kernel_spec){.constraints = "T: {float}"});
    tn_node *node = node_with(state, "T: type = DT_FLOAT", 0);
    tn_assert_fails(create(node, TN_CPU), TN_INVALID, "two kernels for Test");
    tn_assert_fails(find_devices(node), TN_INVALID, "two kernels for Test");
    tn_assert_fails(create(node_with(state, "T: type = DT_INT32", 0), TN_CPU), TN_NOT_FOUND,
                    "no kernel");
}

static void b9_a_constraint_on_a_missing_attribute_names_op_and_attribute(void **state)
{
    add_op(state, "", "", "dtype: type");
    add_kernel(state, (tn_kernel_spec){.constraints = "T: {float}"});
    tn_node *node = node_with(state, "dtype: type = DT_FLOAT", 0);
    tn_assert_fails(create(node, TN_CPU), TN_INVALID, "for Test constrains the attribute 'T'");
    tn_assert_fails(find_devices(node), TN_INVALID, "for Test constrains the attribute 'T'");
}

static void b10_the_kernel_attribute_picks_a_label(void **state)
{
    add_op(state, "", "", NULL);
    add_kernel(state, (tn_kernel_spec){.create = create_first});
    add_kernel(state, (tn_kernel_spec){.label = "one", .create = create_second});
    add_kernel(state, (tn_kernel_spec){.label = "twice"});
    add_kernel(state, (tn_kernel_spec){.label = "twice"});
    tn_assert_ok(create(node_with(state, NULL, 0), TN_CPU));
    assert_string_equal(chosen, "first");
    tn_assert_ok(create(node_with(state, "_kernel: string = 'one'", 0), TN_CPU));
    assert_string_equal(chosen, "second");
    tn_assert_fails(create(node_with(state, "_kernel: string = 'twice'", 0), TN_CPU), TN_INVALID,
                    "two kernels");
}

/* A letter for each input, and then for each output. */
static const char *memory_on(tn_node *node, const char *device)
{
    static char letters[16];
    int inputs = tn_input_count(node), count = inputs + tn_output_count(node);
    tn_assert_ok(create(node, device));
    for (int i = 0; i < count; i++) {
        tn_memory memory = i < inputs ? tn_kernel_input_memory(kernel, i)
                                      : tn_kernel_output_memory(kernel, i - inputs);
        letters[i] = memory == TN_HOST_MEMORY ? 'H' : 'D';
    }
    return letters;
}

static void b12_memory_types_expand_lists_and_follow_the_device(void **state)
{
    add_op(state, "a: float; b: T; c: N * string", "o: N * T", NULL);
    add_kernel(state, (tn_kernel_spec){.host_memory = "a"});
    add_kernel(state, (tn_kernel_spec){.device = "GPU", .host_memory = "a, c, o"});
    tn_node *node = tn_test_fake_node(state, "Test", NULL, TN_FAKES({0}, {TN_BOOL}, {.count = 3}));
    assert_string_equal(memory_on(node, TN_CPU), "DDDDDDDD");
    assert_string_equal(memory_on(node, "GPU"), "HDHHHHHH");
}

static tn_status use_a_temporary(tn_job *job)
{
    memset(tn_temporary(job, TN_FLOAT32, 100), 0, 100 * sizeof(float));
    return TN_OK;
}

static void b13_temporaries_are_kept_only_if_the_device_asks(void **state)
{
    add_op(state, "", "", NULL);
    tn_assert_ok(tn_register_device(tn_test_context(state), &(tn_device_spec){"Slow", true}));
    for (int keeps = 0; keeps < 2; keeps++) {
        const char *device = keeps ? "Slow" : TN_CPU;
        add_kernel(state, (tn_kernel_spec){.run = use_a_temporary, .device = device});
        tn_assert_ok(create(node_with(state, NULL, 0), device));
        tn_assert_ok(tn_kernel_run(kernel, NULL, NULL));
        assert_int_equal(tn_kernel_kept_temporaries(kernel), keeps);
    }
}

static void b14_a_node_parses_from_protobuf_text(void **state)
{
    tn_model *model = tn_test_parse(state, "tensorflow; x = input i32[2]");
    tn_node *node = NULL;
    tn_assert_ok(tn_graph_parse_node(tn_model_graph(model),
                                     "name: 'n' op: 'Neg' input: 'x' device: '/cpu:0' "
                                     "attr { key: 'T' value { type: DT_INT32 } }",
                                     &node));
    char line[64];
    tn_node_print(line, sizeof line, node);
    assert_string_equal(line, "n = Neg(x) on /cpu:0");
    tn_assert_fails(tn_graph_parse_node(tn_model_graph(model), "nme: 'n'", &node), TN_INVALID,
                    "nme");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(b2_a_kernel_is_registered_for_an_op_a_device_and_types),
        tn_test(b3_a_kernel_reports_its_dtypes_and_takes_a_ref),
        tn_test(b4_devices_come_back_in_the_order_of_preference),
        tn_test(b5_an_unknown_op_device_or_type_is_not_found),
        tn_test(b6_a_malformed_node_is_an_invalid_argument),
        tn_test(b7_a_list_constraint_holds_when_every_element_is_allowed),
        tn_test(b8_two_matching_kernels_are_an_invalid_argument),
        tn_test(b9_a_constraint_on_a_missing_attribute_names_op_and_attribute),
        tn_test(b10_the_kernel_attribute_picks_a_label),
        tn_test(b12_memory_types_expand_lists_and_follow_the_device),
        tn_test(b13_temporaries_are_kept_only_if_the_device_asks),
        tn_test(b14_a_node_parses_from_protobuf_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
