#include <math.h>

#include "command.h"

static const option_spec options[] = {
    {"per-tensor", 0, FLAG, "Show the error of each tensor that both models have"},
    INCLUDE_OPTIONS(precision_options, NULL),
    INCLUDE_OPTIONS(counterpart_options, NULL),
    INCLUDE_OPTIONS(counterexample_options, NULL),
    INCLUDE_OPTIONS(report_options, NULL),
    BOUNDARY_OPTIONS,
    EXECUTION_OPTIONS,
    TOLERANCE_OPTIONS,
    {0},
};

static void add_row(json_t *table, const tn_tensor_error *e)
{
    json_put(table, e->name,
             json_pack("{s:I, s:I, s:o}", "elements", (json_int_t)e->count, "differing",
                       (json_int_t)e->differing, "largest_error",
                       isfinite(e->largest_error) ? json_real(e->largest_error) : json_null()));
    progress(NULL);
    if (e->layer) {
        print_layer(e->layer, json_object_size(table) == 1);
        return;
    }
    if (json_object_size(table) == 1)
        say("%15s %10s %10s  tensor\n", "error/tolerance", "differing", "elements");
    say("%15.3g %10" PRId64 " %10" PRId64 "  %s\n", e->largest_error, e->differing, e->count,
        printable(e->name));
}

/* Either may be NULL. */
typedef struct audience {
    json_t *table;
    page *page;
} audience;

static void observe(void *observer, const tn_tensor_error *e)
{
    const audience *to = observer;
    if (to->table)
        add_row(to->table, e);
    if (to->page)
        show_error(to->page, e);
}

static int verify(tn_context *context, const char *const *paths, json_t *answer)
{
    if (!names_two_devices() && !names_two_runtimes() && !is_given("against") && !paths[1])
        die(EXIT_BAD_INPUT, "verify takes two models, or one with --device cpu,gpu, with two "
                            "runtimes as in --runtime tenon,onnxruntime, or --against FILE.npz");
    if (is_given("against") && (paths[1] || names_two_devices() || names_two_runtimes()))
        die(EXIT_BAD_INPUT, "--against takes the place of a second model, runtime or device");
    check_output("counterexample", TN_ARRAYS);
    check_report();
    page *shown = is_given("report") ? start_page() : NULL;
    tn_model *a = load_model(context, paths[0], false),
             *b = paths[1] ? load_second_model(context, paths[1], a) : NULL;
    warn_of_other_signatures(a, b);
    tn_run_options run = run_options(context, a, true);
    add_counterparts(context, a, &run);
    run.precision = given_precision();
    json_t *table = is_given("per-tensor") ? json_object() : NULL;
    if (table)
        json_put(answer, "tensors", table);
    tn_verification verification;
    progress("verifying");
    check(tn_verify_tensors(a, b, &run, given_tolerance(), table || shown ? observe : NULL,
                            &(audience){table, shown}, &verification),
          NULL);
    progress(NULL);

    report_precision(answer, verification.precision);
    add_verdict(answer, &verification);
    print_verdict(&verification);
    report_counterexample(context, answer, &verification);
    if (shown)
        show_comparison(shown, a, b, answer, &verification);
    write_report(paths[0], paths[1]);
    return exit_status_of(verification.verdict);
}

const command verify_command = {
    .name = "verify",
    .arguments = "A [B]",
    .help = "Compares the outputs of two models, or of one on two runtimes or devices",
    .example = "tenon verify model.onnx optimised.onnx --feed x=photo.npy",
    .least_arguments = 1,
    .most_arguments = 2,
    .options = options,
    .run = verify,
};
