/* Tensors, single kernels, and runs of a graph as it is. */
#include "fixture.h"

const tn_tensor *tn_test_tensor(void **state, const char *text)
{
    tn_model *model = tn_test_parse(state, tn_fixture_format(state, "tensor = const %s", text));
    return tn_value_constant(tn_graph_output(tn_model_graph(model), 0));
}

const tn_tensor *tn_test_array(void **state, tn_dtype dtype, tn_shape shape, const void *elements)
{
    tn_tensor *tensor = NULL;
    tn_assert_ok(tn_tensor_create(tn_test_context(state), dtype, shape, elements, &tensor));
    return tensor;
}

tn_node *tn_test_fake_node(void **state, const char *op, const char *attrs,
                           const tn_fake_input *inputs, int count)
{
    tn_graph *graph = tn_model_graph(tn_test_parse(state, "tensorflow"));
    tn_node *node = NULL;
    tn_assert_ok(tn_graph_add_fake_node(graph, "node", op, attrs, inputs, count, &node));
    return node;
}

const tn_tensor *const *tn_test_run_kernel(void **state, tn_node *node, const char *device,
                                           const tn_tensor *const *inputs)
{
    tn_kernel *kernel = NULL;
    const tn_tensor **results =
        tn_fixture_alloc(state, (size_t)tn_output_count(node), sizeof(tn_tensor *));
    tn_assert_ok(tn_kernel_create(node, device, &kernel));
    tn_assert_ok(tn_kernel_run(kernel, inputs, results));
    return results;
}

const char *tn_test_device(void **state, bool allow_gpu)
{
    const char *name;
    for (int i = 0; allow_gpu && (name = tn_device_at(tn_test_context(state), i)); i++)
        if (strcmp(name, TN_GPU) == 0)
            return TN_GPU;
    return TN_CPU;
}

const tn_tensor *tn_test_fetch(void **state, tn_model *model, const char *extra_node,
                               const char *tensor, bool allow_gpu)
{
    tn_model *copy = NULL;
    tn_session *session = NULL;
    tn_assert_ok(tn_model_clone(model, &copy));
    if (extra_node)
        tn_assert_ok(tn_graph_parse_node(tn_model_graph(copy), extra_node, &(tn_node *){NULL}));
    tn_assert_ok(tn_model_set_outputs(copy, &tensor, 1));
    tn_run_options options = {.device = tn_test_device(state, allow_gpu)};
    tn_assert_ok(tn_session_create(copy, &options, &session));
    tn_assert_ok(tn_session_run(session));
    return tn_session_output(session, 0);
}
