#include <tenon/fuzz.h>

#include "command.h"

static const char *output = "fuzz-failures.tn";
static long long seed, rounds = 5000;

static struct poptOption options[] = {
    INCLUDE_OPTIONS(pipeline_options, NULL),
    {"rounds", 0, POPT_ARG_LONGLONG, &rounds, 0, "How many graphs to make; by default 5000", "N"},
    {"seed", 0, POPT_ARG_LONGLONG, &seed, 0, "Decides the graphs", "N"},
    {"output", 'o', POPT_ARG_STRING, &output, 0,
     "Where failures go, as tests; by default fuzz-failures.tn", "FILE.tn"},
    {0},
};

static json_t *report_rules(const tn_fuzz_report *report)
{
    json_t *rules = json_object();
    for (int i = 0; i < report->rule_count; i++) {
        const tn_fuzz_rule *r = &report->rules[i];
        char name[256];
        snprintf(name, sizeof name, "%s/%s", r->pass, r->rule);
        json_put(rules, name,
                 json_pack("{s:I, s:o}", "fired", (json_int_t)r->fired, "failure",
                           json_text(r->failure)));
        if (!wants_json)
            printf("%8" PRId64 "  %s%s%s\n", r->fired, name, r->failure ? "  FAILS: " : "",
                   r->failure ? printable(r->failure) : "");
    }
    return rules;
}

static int fuzz(tn_context *context, const char *const *paths)
{
    if (rounds < 1)
        die(EXIT_BAD_INPUT, "--rounds must be at least 1");
    tn_fuzz_options settings = {given_passes(), given_target(), (uint64_t)seed, rounds, paths};
    while (paths[settings.test_file_count])
        settings.test_file_count++;
    tn_fuzz_report report;
    progress("fuzzing");
    check(tn_fuzz(context, &settings, &report), NULL);
    progress(NULL);
    if (report.tests)
        check(tn_text_save(context, output, report.tests), NULL);

    if (!wants_json)
        puts("   fired  rule");
    json_t *answer = json_pack("{s:I, s:i, s:o, s:o}", "graphs", (json_int_t)report.valid, "failed",
                               report.failure_count, "rules", report_rules(&report), "output",
                               json_text(report.tests ? output : NULL));
    if (!wants_json)
        printf("%" PRId64 " of %lld graphs were valid; %d rule%s failed%s%s\n", report.valid,
               rounds, report.failure_count, report.failure_count == 1 ? "" : "s",
               report.tests ? "; to see it again: tenon test " : "",
               report.tests ? printable(output) : "");
    bool is_idle = false;
    for (int i = 0; i < report.rule_count; i++)
        is_idle |= report.rules[i].fired == 0;
    if (is_idle && !wants_json && settings.test_file_count == 0)
        puts("some rules never fired; name files with their tests, and those graphs are varied");
    finish_json(answer);
    return report.failure_count > 0 ? EXIT_DIFFERS : 0;
}

const command fuzz_command = {
    "fuzz",
    "[FILE...]",
    "Tries passes on random graphs, and on variations of those in test files",
    "tenon fuzz -p fold-affine tests/passes/fold_affine.tn --seed 7",
    0,
    INT32_MAX,
    options,
    fuzz,
};
