#include "invocation.h"

static const option_spec options[] = {
    {"output", 'o', ONE_VALUE, "Where to write the result, if at all; FOLDER/ for a SavedModel",
     "FILE"},
    INCLUDE_OPTIONS(pipeline_options, NULL),
    {"skip", 0, MANY_VALUES, "Passes and rules that do not run", "pass,pass/rule"},
    {"max-growth", 0, ONE_VALUE,
     "What folding may add; by default a tenth of the file, at least 128K", "SIZE"},
    {"no-verify", 0, FLAG, "Skip the check"},
    {"verify-each", 0, FLAG, "Check each patch on its own, even with --no-verify"},
    {"reproducer", 0, ONE_VALUE,
     "Where to write a test of a patch that is wrong; by default OUTPUT.fault.tn", "FILE.tn"},
    INCLUDE_OPTIONS(counterexample_options, NULL),
    INCLUDE_OPTIONS(report_options, NULL),
    {"require-verified", 0, FLAG,
     "Write nothing and end with status 3 if the check cannot be made"},
    {"stop-after", 0, ONE_VALUE, "Stop after this patch", "N"},
    {"print-changed", 0, FLAG, "Show each patch"},
    {"explain", 0, FLAG, "Show why rules declined, and why patches are not proved"},
    {"time-passes", 0, FLAG, "Time and count each pass"},
    BOUNDARY_OPTIONS,
    EXECUTION_OPTIONS,
    TOLERANCE_OPTIONS,
    {0},
};

static void print_nodes(char sign, const tn_node *const *nodes, int count)
{
    for (int i = 0; i < count; i++) {
        char line[400];
        bool is_cut = tn_node_print(line, sizeof line, nodes[i]) >= sizeof line;
        note("  %c %s%s\n", sign, printable(line), is_cut ? "..." : "");
    }
}

static void observe(void *observer, const tn_event *event)
{
    const char *node = printable(tn_node_name(event->node));
    if (event->reason && is_given("explain"))
        note("%s/%s declined at '%s': %s\n", event->pass, event->rule, node,
             printable(event->reason));
    if (event->doubt && is_given("explain"))
        note("%s/%s is not proved at '%s': %s\n", event->pass, event->rule, node,
             printable(event->doubt));
    if (event->reason || !is_given("print-changed"))
        return;
    note("patch %" PRId64 ": %s/%s at '%s'\n", event->number, event->pass, event->rule, node);
    print_nodes('-', event->removed, event->removed_count);
    print_nodes('+', event->added, event->added_count);
}

static void print_row(const char *label, int64_t before, int64_t after)
{
    say("%-30s %10" PRId64 " %10" PRId64 "\n", printable(label), before, after);
}

static void print_changes(const census *before, const census *after)
{
    json_t *was = json_counts(before), *is = json_counts(after), *count;
    const char *op;
    say("%-30s %10s %10s\n", "", "before", "after");
    json_object_foreach (was, op, count)
        if (!json_equal(count, json_object_get(is, op)))
            print_row(op, json_integer_value(count), json_integer_value(json_object_get(is, op)));
    json_object_foreach (is, op, count)
        if (!json_object_get(was, op))
            print_row(op, 0, json_integer_value(count));
    json_decref(was);
    json_decref(is);
    print_row("all ops", before->nodes, after->nodes);
    print_row("constants", before->constants, after->constants);
    say("%-30s %10s %10s\n", "weights", size_text(before->weight_bytes),
        size_text(after->weight_bytes));
}

static void print_times(const tn_optimisation *summary)
{
    note("%-20s %10s %10s %10s\n", "pass", "ms", "patches", "declined");
    for (int i = 0; i < summary->pass_count; i++) {
        const tn_pass_record *r = &summary->passes[i];
        note("%-20s %10.2f %10" PRId64 " %10" PRId64 "\n", r->name, 1000 * r->seconds, r->patches,
             r->declines);
    }
}

static json_t *json_summary(const tn_optimisation *summary, const census *before,
                            const census *after)
{
    json_t *records = json_object();
    for (int i = 0; i < summary->pass_count; i++) {
        const tn_pass_record *r = &summary->passes[i];
        json_t *record = json_pack("{s:I, s:I}", "patches", (json_int_t)r->patches, "declined",
                                   (json_int_t)r->declines);
        if (is_given("time-passes"))
            json_put(record, "ms", json_real(1000 * r->seconds));
        json_put(records, r->name, record);
    }
    return json_pack("{s:I, s:o, s:o, s:o}", "patches", (json_int_t)summary->patches, "passes",
                     records, "before", json_census(before), "after", json_census(after));
}

typedef struct outcome {
    census before, after;
    tn_cost costs[2];
    bool has_costs; /* They take an inference of the original, which only the check makes anyway. */
    tn_optimisation summary;
    tn_verification verification;
    bool has_checked_patches;
    const tn_fault *fault;
} outcome;

static tn_optimise_options quietly(tn_optimise_options settings)
{
    settings.observe = NULL;
    settings.verify_each = NULL;
    return settings;
}

/* The patch never landed. So it is made after all, to look for inputs of the whole model. */
static void find_witness(outcome *o, tn_model *original, tn_optimise_options settings,
                         const tn_run_options *run)
{
    tn_model *wrong;
    tn_verification found;
    settings.has_stop_after = true;
    settings.stop_after = o->fault->patch;
    progress("looking for inputs that show it");
    check(tn_model_clone(original, &wrong), NULL);
    if (tn_optimise(wrong, &settings, NULL) != TN_OK ||
        tn_verify(original, wrong, run, given_tolerance(), &found) != TN_OK ||
        found.verdict != TN_FAILED)
        return;
    o->verification = found;
    o->verification.reason = formatted("a patch changes the results: %s", found.reason);
}

/* Once every patch has passed, one run checks the checker. A plugin may edit without a patch. */
static void check_result(outcome *o, tn_model *original, tn_model *model,
                         const tn_optimise_options *settings, tn_run_options run)
{
    const tn_optimisation *summary = &o->summary;
    o->fault = summary->fault;
    o->verification = o->fault ? (tn_verification){TN_FAILED, "a patch changes the results"}
                               : (tn_verification){TN_UNVERIFIED, "the check was skipped"};
    if (original && o->fault)
        find_witness(o, original, quietly(*settings), &run);
    if (!original || o->fault)
        return;
    run.runs_once =
        o->has_checked_patches && summary->checked == summary->patches && !is_given("plugin");
    run.was_proved = run.runs_once && summary->proved == summary->patches;
    progress("verifying");
    check(tn_verify(original, model, &run, given_tolerance(), &o->verification), NULL);
    run.runs_once = run.was_proved = false;
    progress("looking for the patch at fault");
    if (o->verification.verdict == TN_FAILED && !o->verification.precision &&
        tn_find_fault(original, settings, &run, given_tolerance(), &o->fault) != TN_OK)
        o->fault = NULL; /* The verdict stands without it. */
}

/* A rule may be meant only for the inputs that feeds or ranges allow. So with those, what a window
 * shows counts only if the whole model shows it within them. */
static bool needs_witness(const tn_run_options *run)
{
    return run->feed_count + run->feed_set_count + run->range_count > 0 && !is_given("verify-each");
}

static const char *reproducer_path(void)
{
    const char *reproducer = given("reproducer"), *output = given("output");
    return reproducer || !output ? reproducer : sibling_of(output, ".fault.tn");
}

static void report(tn_context *context, json_t *answer, const outcome *o)
{
    json_merge(answer, json_summary(&o->summary, &o->before, &o->after));
    add_verdict(answer, &o->verification);
    if (is_given("time-passes"))
        print_times(&o->summary);
    print_changes(&o->before, &o->after);
    if (o->has_costs)
        report_cost_changes(answer, &o->costs[0], &o->costs[1]);
    say("\n");
    report_mixed_precision(answer, o->summary.mixed_precision);
    report_precision(answer, o->verification.precision);
    if (o->has_checked_patches)
        report_checks(answer, &o->summary);
    print_verdict(&o->verification);
    report_counterexample(context, answer, &o->verification);
    if (o->fault)
        report_fault(context, answer, o->fault, reproducer_path());
    else if (o->verification.verdict == TN_FAILED && o->verification.precision)
        say("the conversion is at fault; give it such inputs with --feed, or nodes with "
            "keep=NAME\n");
    else if (o->verification.verdict == TN_FAILED)
        say("no patch was found at fault; a pass may have edited the graph without making one\n");
}

static void report_output(json_t *answer, const char *written)
{
    json_put(answer, "output", json_text(written));
    say("%s; %s%s\n",
        counted(json_integer_value(json_object_get(answer, "patches")), "patch", "es"),
        written ? "wrote " : "nothing was written", written ? printable(written) : "");
}

static bool wants_saved_model(void)
{
    return is_given("output") && tn_names_saved_model(given("output"));
}

static void check_options(void)
{
    if (is_given("no-verify") && is_given("require-verified"))
        die(EXIT_BAD_INPUT, "--no-verify skips the check that --require-verified asks for");
    if (!wants_saved_model())
        check_output("output", TN_ANY_MODEL);
    check_output("reproducer", TN_TEXT_FORM);
    check_output("counterexample", TN_ARRAYS);
    check_report();
    given_tolerance();
}

static int optimise_model(tn_context *context, tn_model **given_model, const char *path,
                          json_t *answer)
{
    tn_optimise_options settings = {
        .passes = given_list("passes"),
        .skip = given_list("skip"),
        .target = given_target(),
        .has_max_growth = is_given("max-growth"),
        .max_growth = given_size("max-growth"),
        .has_stop_after = is_given("stop-after"),
        .stop_after = given_integer("stop-after", 0, 0, INT64_MAX),
        .threads = thread_count(),
        .time_passes = is_given("time-passes"),
        .observe = is_given("print-changed") || is_given("explain") ? observe : NULL,
    };
    tn_model *model = *given_model, *original = NULL;
    tn_run_options run = run_options(context, model, false);
    settings.calibration = &run;
    settings.verify_each = !is_given("no-verify") || is_given("verify-each") ? &run : NULL;
    outcome o = {take_census(model, false)};
    page *shown = is_given("report") ? start_page() : NULL;
    if (!is_given("no-verify") || shown)
        check(tn_model_clone(model, &original), NULL);

    progress(settings.observe ? NULL : "optimising");
    check(optimise_and_show(shown, model, settings, &o.summary), path);
    if (o.summary.fault && needs_witness(&run)) {
        settings = quietly(settings);
        check(tn_model_clone(original, &model), NULL);
        check(optimise_and_show(shown, model, settings, &o.summary), path);
    }
    o.has_checked_patches = settings.verify_each;
    o.after = take_census(model, false);
    check(o.summary.fault ? TN_OK : tn_model_validate(model), path); /* It may be half converted. */
    check_result(&o, is_given("no-verify") ? NULL : original, model, &settings, run);
    o.has_costs = original && tn_model_cost(original, &o.costs[0]) == TN_OK &&
                  tn_model_cost(model, &o.costs[1]) == TN_OK;

    tn_verdict verdict = o.verification.verdict;
    int exit_status =
        verdict == TN_UNVERIFIED && !is_given("require-verified") ? 0 : exit_status_of(verdict);
    bool writes = exit_status == 0 && is_given("output") && !wants_saved_model();
    *given_model = model;
    current->model = exit_status == 0 ? model : NULL;
    progress("writing");
    if (writes)
        check(tn_model_save(model, given("output")), NULL);
    progress(NULL);
    report(context, answer, &o);
    if (writes)
        report_left_out(answer, &model, 1);
    if (shown && o.summary.fault)
        show_rejected_patch(shown, original, quietly(settings), o.summary.fault->patch);
    if (shown && is_worst_so_far(answer))
        show_comparison(shown, original, model, answer, &o.verification);
    return exit_status;
}

static int optimise(tn_context *context, const char *const *paths, json_t *answer)
{
    check_options();
    int exit_status =
        wants_saved_model()
            ? optimise_signatures(context, paths[0], answer, optimise_model)
            : optimise_model(context, &(tn_model *){load_model(context, paths[0], false)}, paths[0],
                             answer);
    const char *written = exit_status == 0 ? given("output") : NULL;
    report_output(answer, written);
    write_report(paths[0], written);
    return exit_status;
}

const command opt_command = {
    .name = "opt",
    .arguments = "MODEL",
    .help = "Optimises a model, checks the result and writes it",
    .example = "tenon opt resnet50.pb -o out.pb --target tensorflow",
    .least_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .run = optimise,
};
