/* ONNX's own tests of single ops, from Debian's libonnx-testdata. What tenon says that it cannot
 * do is counted; any other failure, a wrong result or a false shape fails. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "api/context.h"
#include "graph/inputs.h"
#include "models.h"
#include "proto/collections.h"
#include "proto/onnx/onnx.h"
#include "proto/wire.h"
#include "verify/compare.h"

#define NODE_TESTS "/usr/share/libonnx-testdata/data/node"

/* Cases whose expectations tenon does not share. */
static const struct {
    const char *part, *reason;
} disputed[] = {
    {"cast_FLOAT_to_BFLOAT16", "it truncates, where later releases of ONNX round"},
    {"FLOAT_to_STRING", "it has the shortest digits, where ONNX Runtime has eight"},
    {"castlike_BFLOAT16", "its data do not have the shape that its model declares"},
    {"castlike_FLOAT_to_BFLOAT16", "its data do not have the shape that its model declares"},
    {"downsample_scales_cubic_align_corners",
     "later releases of ONNX map the last pixel to the last"},
    {"downsample_scales_linear_align_corners",
     "later releases of ONNX map the last pixel to the last"},
    {"maxunpool_export_with_output_shape", "later releases of ONNX index within output_shape"},
};

static const char *dispute_over(const char *name)
{
    for (int i = 0; i < TN_COUNT(disputed); i++)
        if (strstr(name, disputed[i].part))
            return disputed[i].reason;
    return NULL;
}

/* Their expected elements are draws of NumPy's generator, so only dtypes and shapes can agree. */
static bool is_random(const char *folder)
{
    return strstr(folder, "/test_bernoulli") ||
           (strstr(folder, "/test_training_dropout") && !strstr(folder, "zero_ratio"));
}

static tn_status read_data(const tn_value *value, tn_structure structure, const char *folder,
                           const char *role, int index, const tn_tensor **tensor)
{
    tn_arena *arena = tn_arena_of(value->node);
    tn_bytes bytes;
    tn_message *message;
    TN_TRY(tn_map_file(arena, tn_format(arena, "%s/test_data_set_0/%s_%d.pb", folder, role, index),
                       &bytes));
    if (structure)
        return tn_decode_collection(arena, bytes, structure, tensor);
    TN_TRY(tn_unpack(arena, &tn_onnx__tensor__descriptor, bytes, &message));
    TN_TRY(tn_onnx_read_tensor(arena, (const TnOnnx__Tensor *)message, tensor));
    if (*tensor && (*tensor)->dtype == TN_UINT16 && value->desc.dtype == TN_BFLOAT16)
        ((tn_tensor *)*tensor)->dtype = TN_BFLOAT16; /* NumPy had no such dtype to save. */
    return *tensor ? TN_OK : tn_fail(TN_UNSUPPORTED, "tenon has no such dtype");
}

static tn_status check_output(const tn_value *value, const char *folder, int index,
                              const tn_tensor *actual)
{
    const tn_tensor *expected;
    TN_TRY(read_data(value, tn_tensor_structure(actual), folder, "output", index, &expected));
    if (tn_shape_differs(value->desc.shape, expected->shape))
        return tn_fail(TN_INVALID, "the shape of '%s' is false", value->name);
    /* The tolerance of ONNX's own runner, with a floor for float32's rounding near zero. */
    tn_difference difference = tn_compare(expected, actual, (tn_tolerance){true, true, 1e-3, 1e-6});
    if (is_random(folder) ? difference.other_type : tn_differs(&difference))
        return tn_fail(TN_INVALID, "'%s': %s", value->name,
                       tn_difference_text(tn_arena_of(value->node), expected, actual, &difference));
    return TN_OK;
}

static tn_status run_case(tn_model *model, const char *folder)
{
    tn_graph *graph = model->graph;
    tn_session *session;
    TN_TRY(tn_model_infer(model));
    tn_named_tensor *feeds = TN_ARRAY(model->arena, tn_named_tensor, graph->inputs.count);
    for (int i = 0; i < graph->inputs.count; i++) {
        const tn_value *input = tn_graph_input(graph, i);
        feeds[i].name = input->name;
        TN_TRY(
            read_data(input, tn_structure_of(&input->desc), folder, "input", i, &feeds[i].tensor));
    }
    tn_run_options options = {.threads = 1, .feeds = feeds, .feed_count = graph->inputs.count};
    TN_TRY(tn_session_create(model, &options, &session));
    TN_TRY(tn_session_run(session));
    for (int i = 0; i < graph->outlets.count; i++)
        TN_TRY(check_output(tn_graph_output(graph, i), folder, i, tn_session_output(session, i)));
    return TN_OK;
}

static tn_status load_and_run(tn_context *context, const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/model.onnx", folder);
    tn_model *model;
    TN_TRY(tn_model_load(context, path, &model));
    tn_status status = run_case(model, folder);
    tn_model_free(model);
    return status;
}

static void results_are_those_of_the_standard(void **state)
{
    if (access(NODE_TESTS, R_OK) != 0)
        skip();
    glob_t folders;
    assert_int_equal(glob(NODE_TESTS "/test_*", 0, NULL, &folders), 0);
    int passed = 0, lacking = 0, failed = 0;
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        const char *folder = folders.gl_pathv[i], *name = folder + sizeof NODE_TESTS;
        if (dispute_over(name)) {
            print_message("left out %s: %s\n", name, dispute_over(name));
            continue;
        }
        tn_status status = load_and_run(*state, folder);
        if (status != TN_OK)
            print_message("%s %s: %s\n", status == TN_UNSUPPORTED ? "lacking" : "FAILED", name,
                          tn_error());
        ++*(status == TN_OK ? &passed : status == TN_UNSUPPORTED ? &lacking : &failed);
    }
    globfree(&folders);
    print_message("%d passed, %d beyond tenon, %d failed\n", passed, lacking, failed);
    assert_int_equal(failed, 0);
    assert_true(passed > lacking);
}

int main(void)
{
    const struct CMUnitTest tests[] = {model_test(results_are_those_of_the_standard)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
