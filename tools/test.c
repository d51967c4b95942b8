#include "command.h"

static int update, verbose;

static struct poptOption options[] = {
    {"update", 0, POPT_ARG_NONE, &update, 0,
     "Rewrite the expected graph of each test that has no other fault"},
    {"verbose", 'v', POPT_ARG_NONE, &verbose, 0, "List the tests that pass too"},
    {0},
};

static const char *const status_names[] = {
    [TN_TEST_PASSED] = "passed", [TN_TEST_FAILED] = "failed", [TN_TEST_UPDATED] = "updated"};
static const colour status_inks[] = {
    [TN_TEST_PASSED] = GREEN, [TN_TEST_FAILED] = RED, [TN_TEST_UPDATED] = YELLOW};

typedef struct tally {
    const char *path;
    int counts[TN_TEST_UPDATED + 1];
    json_t *tests;
} tally;

static void report(void *argument, const tn_test_outcome *outcome)
{
    tally *t = argument;
    t->counts[outcome->status]++;
    json_array_append_new(t->tests,
                          json_pack("{s:o, s:i, s:o, s:s, s:o, s:o}", "file", json_text(t->path),
                                    "line", outcome->line, "name", json_text(outcome->name),
                                    "status", status_names[outcome->status], "message",
                                    json_text(outcome->message), "diff", json_text(outcome->diff)));
    if (wants_json || (outcome->status == TN_TEST_PASSED && !verbose))
        return;
    progress(NULL);
    printf("%s:%d: %s: %s\n", printable(t->path), outcome->line,
           coloured(stdout, status_inks[outcome->status], status_names[outcome->status]),
           printable(outcome->name));
    if (outcome->status == TN_TEST_FAILED)
        print_lines(4, outcome->message);
    if (outcome->diff)
        print_lines(4, outcome->diff);
    progress("testing");
}

static int run_tests(tn_context *context, const char *const *paths)
{
    static tally t; /* Still reachable if a bad file ends the process. */
    t.tests = json_array();
    progress("testing");
    for (; (t.path = *paths); paths++)
        check(tn_run_test_file(context, t.path, &(tn_test_options){update}, report, &t), NULL);
    progress(NULL);

    int passed = t.counts[TN_TEST_PASSED], failed = t.counts[TN_TEST_FAILED];
    if (!wants_json)
        printf(update ? "%d passed, %d failed, %d updated\n" : "%d passed, %d failed\n", passed,
               failed, t.counts[TN_TEST_UPDATED]);
    finish_json(json_pack("{s:i, s:i, s:i, s:o}", "passed", passed, "failed", failed, "updated",
                          t.counts[TN_TEST_UPDATED], "tests", t.tests));
    return failed ? EXIT_DIFFERS : 0;
}

const command test_command = {
    .name = "test",
    .arguments = "FILE...",
    .help = "Runs tests that are written in the text form",
    .example = "tenon test my_pass.tn --plugin my_pass.so",
    .least_arguments = 1,
    .most_arguments = INT32_MAX,
    .options = options,
    .run = run_tests,
};
