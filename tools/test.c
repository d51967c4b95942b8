#include <strings.h>

#include "command.h"

static int update, verbose;

static struct poptOption options[] = {
    {"update", 0, POPT_ARG_NONE, &update, 0,
     "Rewrite the expected graph of each test that has no other fault"},
    {"verbose", 'v', POPT_ARG_NONE, &verbose, 0, "List the tests that pass too"},
    {0},
};

static const char *const status_names[] = {[TN_TEST_PASSED] = "passed",
                                           [TN_TEST_FAILED] = "failed",
                                           [TN_TEST_UPDATED] = "updated",
                                           [TN_TEST_UNVERIFIED] = "unverified"};
static const colour status_inks[] = {[TN_TEST_PASSED] = GREEN,
                                     [TN_TEST_FAILED] = RED,
                                     [TN_TEST_UPDATED] = YELLOW,
                                     [TN_TEST_UNVERIFIED] = YELLOW};

typedef struct tally {
    const char *path;
    int counts[TN_TEST_UNVERIFIED + 1];
    json_t *tests;
} tally;

static void report(void *argument, const tn_test_outcome *outcome)
{
    tally *t = argument;
    t->counts[outcome->status]++;
    json_array_append_new(
        t->tests,
        json_pack("{s:o, s:i, s:o, s:s, s:o, s:o, s:o}", "file", json_text(t->path), "line",
                  outcome->line, "name", json_text(outcome->name), "status",
                  status_names[outcome->status], "message", json_text(outcome->message), "diff",
                  json_text(outcome->diff), "reproducer", json_text(outcome->reproducer)));
    if (wants_json || (outcome->status == TN_TEST_PASSED && !verbose))
        return;
    progress(NULL);
    printf("%s:%d: %s: %s\n", printable(t->path), outcome->line,
           coloured(stdout, status_inks[outcome->status], status_names[outcome->status]),
           printable(outcome->name));
    if (outcome->message && outcome->status != TN_TEST_UPDATED)
        print_lines(4, outcome->message);
    if (outcome->diff)
        print_lines(4, outcome->diff);
    if (outcome->reproducer) { /* Its directives must start their lines. */
        puts("    Saved as a .tn file, this test shows it again:\n");
        print_lines(0, outcome->reproducer);
        putchar('\n');
    }
    progress("testing");
}

/* So that the other files can name their passes. A fault is reported when the file is tested. */
static void offer_rules(tn_context *context, const char *const *paths)
{
    for (; *paths; paths++) {
        const char *ending = strrchr(*paths, '.');
        if (ending && strcasecmp(ending, ".rules") == 0)
            (void)tn_load_rules(context, *paths);
    }
}

static int run_tests(tn_context *context, const char *const *paths)
{
    static tally t; /* Still reachable if a bad file ends the process. */
    t.tests = json_array();
    offer_rules(context, paths);
    progress("testing");
    for (; (t.path = *paths); paths++)
        check(tn_run_test_file(context, t.path, &(tn_test_options){update}, report, &t), NULL);
    progress(NULL);

    json_t *summary = json_object();
    for (int status = 0; status <= TN_TEST_UNVERIFIED; status++) {
        json_object_set_new(summary, status_names[status], json_integer(t.counts[status]));
        bool is_shown =
            status == TN_TEST_UPDATED ? update : status < TN_TEST_UPDATED || t.counts[status];
        if (is_shown && !wants_json)
            printf("%s%d %s", status ? ", " : "", t.counts[status], status_names[status]);
    }
    if (!wants_json)
        putchar('\n');
    json_object_set_new(summary, "tests", t.tests);
    finish_json(summary);
    return t.counts[TN_TEST_FAILED]       ? EXIT_DIFFERS
           : t.counts[TN_TEST_UNVERIFIED] ? EXIT_BEYOND_TENON
                                          : 0;
}

const command test_command = {
    .name = "test",
    .arguments = "FILE...",
    .help = "Tests the rules of .rules files, and runs the tests of .tn files",
    .example = "tenon test my_pass.rules my_pass.tn",
    .least_arguments = 1,
    .most_arguments = INT32_MAX,
    .options = options,
    .run = run_tests,
};
