/* The code in docs/ is that of examples/, and the graphs there are valid. */
#include "unit_arena.h"

#include <glob.h>

#include <tenon/tenon.h>

#include "base/file.h"

static char *contents_of(const char *path)
{
    tn_bytes bytes;
    assert_ok(tn_map_file(unit_arena, path, &bytes));
    return tn_strndup(unit_arena, bytes.data, bytes.size);
}

static tn_status write_text(FILE *file, void *text)
{
    fputs(text, file);
    return TN_OK;
}

static void demand_a_pass(void *argument, const tn_test_outcome *outcome)
{
    assert_string_equal(outcome->message ? outcome->message : "", "");
}

static void check_text_form(const char *block)
{
    if (!strstr(block, "\ntest ")) {
        unit_model(block);
        return;
    }
    tn_context *context;
    assert_ok(tn_context_create(&context));
    assert_ok(tn_replace_file(unit_arena, "from_docs.tn", write_text, (void *)block));
    assert_ok(tn_run_test_file(context, "from_docs.tn", NULL, demand_a_pass, NULL));
    assert_int_equal(remove("from_docs.tn"), 0);
    tn_context_free(context);
}

/* Returns how many blocks are copies: those after a line such as `<!-- examples/a.c -->`. */
static int check_page(char *rest)
{
    int copies = 0;
    for (char *line, *before = "", *end; (line = strsep(&rest, "\n")) && rest; before = line) {
        if (strncmp(line, "```", 3) != 0 || !(end = strstr(rest, "\n```")))
            continue;
        const char *block = tn_strndup(unit_arena, rest, (size_t)(end + 1 - rest));
        char source[256];
        rest = end + strlen("\n```");
        if (sscanf(before, "<!-- examples/%255s -->", source) == 1) {
            assert_string_equal(
                block, contents_of(tn_format(unit_arena, TN_SOURCE_DIR "/examples/%s", source)));
            copies++;
        } else if (tn_streq(line, "```tn")) {
            check_text_form(block);
        }
    }
    return copies;
}

static void the_docs_show_each_example_file_as_it_is(void **state)
{
    glob_t pages, examples;
    assert_int_equal(glob(TN_SOURCE_DIR "/docs/*.md", 0, NULL, &pages), 0);
    assert_int_equal(
        glob(TN_SOURCE_DIR "/examples/{api,pass,op,rules}/*.*", GLOB_BRACE, NULL, &examples), 0);
    int copies = 1; /* attention.tn is not shown. */
    for (size_t i = 0; i < pages.gl_pathc; i++)
        copies += check_page(contents_of(pages.gl_pathv[i]));
    assert_int_equal(copies, examples.gl_pathc);
    globfree(&pages);
    globfree(&examples);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(the_docs_show_each_example_file_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
