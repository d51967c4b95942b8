#include <strings.h>

#include "invocation.h"

static const option_spec options[] = {
    {"update", 0, FLAG, "Rewrite the expected graph of each test that has no other fault"},
    {"verbose", 'v', FLAG, "List the tests that pass too"},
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
    if (outcome->status == TN_TEST_PASSED && !is_given("verbose"))
        return;
    progress(NULL);
    say("%s:%d: %s: %s\n", printable(t->path), outcome->line,
        coloured(status_inks[outcome->status], status_names[outcome->status]),
        printable(outcome->name));
    if (outcome->message && outcome->status != TN_TEST_UPDATED)
        print_lines(4, outcome->message);
    if (outcome->diff)
        print_lines(4, outcome->diff);
    if (outcome->reproducer) { /* Its directives must start their lines. */
        say("    Saved as a .tn file, this test shows it again:\n\n");
        print_lines(0, outcome->reproducer);
        say("\n");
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

static int run_tests(tn_context *context, const char *const *paths, json_t *answer)
{
    tally t = {.tests = json_array()};
    bool update = is_given("update");
    json_put(answer, "tests", t.tests);
    offer_rules(context, paths);
    progress("testing");
    for (; (t.path = *paths); paths++) {
        const held_file *held = find_held(t.path);
        tn_test_options settings = {update, held ? held->bytes : NULL};
        check(tn_run_test_file(context, t.path, &settings, report, &t), NULL);
    }
    progress(NULL);

    for (int status = 0; status <= TN_TEST_UNVERIFIED; status++) {
        json_put(answer, status_names[status], json_integer(t.counts[status]));
        bool is_shown =
            status == TN_TEST_UPDATED ? update : status < TN_TEST_UPDATED || t.counts[status];
        if (is_shown)
            say("%s%d %s", status ? ", " : "", t.counts[status], status_names[status]);
    }
    say("\n");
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
