#include <limits.h>

#include "command.h"

static const option_spec options[] = {
    INCLUDE_OPTIONS(pipeline_options, NULL),
    {"rounds", 0, ONE_VALUE, "How many graphs to make; by default " TEXT_OF(TN_FUZZ_ROUNDS), "N"},
    {"seed", 0, ONE_VALUE, "Decides the graphs", "N"},
    {"format", 0, ONE_VALUE, "Only graphs of onnx, or of tensorflow", "NAME"},
    {"timeout", 0, ONE_VALUE,
     "When a graph counts as hanging; by default " TEXT_OF(TN_FUZZ_TIMEOUT), "SECONDS"},
    {"save", 0, ONE_VALUE, "Writes the graphs there, and tries no pass", "FOLDER"},
    {"output", 'o', ONE_VALUE, "Where failures go, as tests; by default fuzz-failures.tn",
     "FILE.tn"},
    {0},
};

static json_t *report_rules(const tn_fuzz_report *report)
{
    json_t *rules = json_object();
    for (int i = 0; i < report->rule_count; i++) {
        const tn_fuzz_rule *r = &report->rules[i];
        const char *name = formatted("%s/%s", r->pass, r->rule);
        json_put(rules, name,
                 json_pack("{s:I, s:o}", "fired", (json_int_t)r->fired, "failure",
                           json_text(r->failure)));
        say("%8" PRId64 "  %s%s%s\n", r->fired, name, r->failure ? "  FAILS: " : "",
            r->failure ? printable(r->failure) : "");
    }
    return rules;
}

static void print_summary(const tn_fuzz_options *settings, const tn_fuzz_report *report,
                          const char *output)
{
    say("%" PRId64 " of %" PRId64 " graphs could be checked; %s failed", report->valid,
        settings->rounds, counted(report->failure_count, "rule", "s"));
    say(report->tests ? "; to see it again: tenon test %s\n" : "\n", printable(output));
    bool is_idle = false;
    for (int i = 0; i < report->rule_count; i++)
        is_idle |= report->rules[i].fired == 0;
    if (is_idle && settings->test_file_count == 0)
        say("some rules never fired; name files with their tests, and those graphs are varied\n");
}

static void spare_test_file(const char *path, const char *output)
{
    char read[PATH_MAX], written[PATH_MAX];
    if (realpath(path, read) && realpath(output, written) && strcmp(read, written) == 0)
        die(EXIT_BAD_INPUT, "%s: it is an input, and would be lost; name another file with -o",
            output);
}

static tn_format_id given_format(void)
{
    const char *format = given("format");
    if (format && strcmp(format, "onnx") != 0 && strcmp(format, "tensorflow") != 0)
        die(EXIT_BAD_INPUT, "--format takes onnx or tensorflow, not '%s'", printable(format));
    return format && strcmp(format, "onnx") == 0 ? TN_ONNX : TN_TENSORFLOW;
}

static int fuzz(tn_context *context, const char *const *paths, json_t *answer)
{
    const char *named = check_output("output", TN_TEXT_FORM), *folder = given("save");
    const char *output = named ? named : "fuzz-failures.tn";
    tn_fuzz_options settings = {
        .passes = given_list("passes"),
        .target = given_target(),
        .seed = (uint64_t)given_integer("seed", 0, 0, INT64_MAX),
        .rounds = given_integer("rounds", TN_FUZZ_ROUNDS, 1, INT64_MAX),
        .test_files = paths,
        .has_format = is_given("format"),
        .format = given_format(),
        .timeout = (int)given_integer("timeout", TN_FUZZ_TIMEOUT, 1, INT32_MAX),
        .folder = folder,
    };
    while (paths[settings.test_file_count])
        spare_test_file(paths[settings.test_file_count++], output);
    tn_fuzz_report report;
    progress("fuzzing");
    check(tn_fuzz(context, &settings, &report), NULL);
    progress(NULL);
    if (report.tests)
        check(tn_text_save(context, output, report.tests), NULL);

    if (!folder)
        say("   fired  rule\n");
    json_merge(answer, json_pack("{s:I, s:i, s:o, s:o}", "graphs", (json_int_t)report.valid,
                                 "failed", report.failure_count, "rules", report_rules(&report),
                                 "output", json_text(report.tests ? output : NULL)));
    if (folder)
        say("wrote %s to %s\n", counted(report.valid, "graph", "s"), printable(folder));
    else
        print_summary(&settings, &report, output);
    return report.failure_count > 0 ? EXIT_DIFFERS : 0;
}

const command fuzz_command = {
    .name = "fuzz",
    .arguments = "[FILE...]",
    .help = "Tries passes on random graphs, and on variations of those in test files",
    .example = "tenon fuzz -p fold-affine tests/passes/fold_affine.tn --seed 7",
    .most_arguments = INT32_MAX,
    .options = options,
    .run = fuzz,
};
