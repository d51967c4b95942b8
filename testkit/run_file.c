/* Runs the tests of a file, and rewrites their expectations if asked to. */
#include "base/file.h"
#include "testkit/test_file.h"

typedef struct file_run {
    tn_context *context;
    const char *path;
    tn_test_options options;
    void (*observe)(void *observer, const tn_test_outcome *outcome);
    void *observer;

    tn_arena *arena;
    tn_string text;
    tn_text rewritten;
    size_t copied; /* How much of the text `rewritten` covers. */
} file_run;

static void copy_up_to(file_run *run, const char *place)
{
    const char *from = run->text.data + run->copied;
    tn_text_bytes(&run->rewritten, from, (size_t)(place - from));
    run->copied += (size_t)(place - from);
}

static const char *newline_of(tn_string text)
{
    if (memmem(text.data, text.size, "\r\n", 2))
        return "\r\n";
    return memchr(text.data, '\n', text.size) ? "\n" : "\r";
}

static void replace_expectation(file_run *run, const tn_test_case *test, const char *lines)
{
    const char *newline = newline_of(run->text);
    copy_up_to(run, test->expectation);
    if (!tn_ends_line(test->expectation[-1]))
        tn_text_add(&run->rewritten, newline);
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        tn_text_printf(&run->rewritten, "%.*s%s", (int)(end - lines), lines, newline);
    run->copied += (size_t)(test->expectation_end - test->expectation);
}

static tn_status run_tests(file_run *run)
{
    tn_test_file file;
    tn_model *header;
    run->rewritten.arena = run->arena = tn_arena_new(run->context->arena);
    if (run->options.rules || tn_has_ending(run->path, ".rules"))
        return tn_test_rules(run->arena, run->context, run->path, run->options.rules, run->observe,
                             run->observer);
    TN_TRY(tn_open_test_file(run->arena, run->context, run->path, &file, &header));
    run->text = file.text;

    for (int i = 0; i < file.tests.count; i++) {
        tn_arena *scratch = tn_arena_new(run->arena);
        const char *update;
        tn_test_outcome outcome = tn_run_test_case(scratch, header, &file.tests.at[i], &update);
        if (run->options.update && update) {
            replace_expectation(run, &file.tests.at[i], update);
            outcome.status = TN_TEST_UPDATED;
        }
        run->observe(run->observer, &outcome);
        tn_arena_free(scratch);
    }
    if (run->copied == 0)
        return TN_OK;
    if (tn_is_piped(run->path))
        return tn_fail(TN_INVALID, "tests from a pipe cannot be updated; name their file");
    copy_up_to(run, run->text.data + run->text.size);
    return tn_write_file(run->arena, run->path,
                         (tn_bytes){(const uint8_t *)run->rewritten.data, run->rewritten.size});
}

static tn_status try_run_tests(file_run *run)
{
    TN_GUARDED(run_tests(run));
}

tn_status tn_run_test_file(tn_context *context, const char *path, const tn_test_options *options,
                           void (*observe)(void *observer, const tn_test_outcome *outcome),
                           void *observer)
{
    file_run run = {context, path, options ? *options : (tn_test_options){0}, observe, observer};
    tn_status status = try_run_tests(&run);
    tn_arena_free(run.arena);
    TN_TRY_AT(status, "%s", path);
    return TN_OK;
}
