/* Showing how two graphs differ. */
#include <tenon/check.h>

#include "testkit/match.h"

/* Past this many pairs of lines, no common ones are looked for. */
enum { LARGEST_TABLE = 1 << 24 };

typedef TN_VEC(const char *) lines;

static lines lines_of(tn_arena *arena, const char *text)
{
    lines all = {0};
    for (char *rest = tn_strdup(arena, text), *line; (line = strsep(&rest, "\n")) && rest;)
        TN_PUSH(arena, all, line);
    return all;
}

/* Entry (i, j) is the length of the longest common subsequence of a from i and b from j. */
static int *common_lengths(tn_arena *arena, lines a, lines b)
{
    int64_t width = b.count + 1;
    if (width * (a.count + 1) > LARGEST_TABLE)
        return NULL;
    int *table = TN_ARRAY(arena, int, (a.count + 1) * width);
    for (int i = a.count - 1; i >= 0; i--)
        for (int j = b.count - 1; j >= 0; j--) {
            int *here = &table[i * width + j];
            *here = tn_streq(a.at[i], b.at[j]) ? here[width + 1] + 1
                                               : (int)tn_max(here[width], here[1]);
        }
    return table;
}

static const char *diff_lines(tn_arena *arena, const char *old, const char *fresh)
{
    lines a = lines_of(arena, old), b = lines_of(arena, fresh);
    const int *table = common_lengths(arena, a, b);
    tn_text out = {arena};
    for (int64_t i = 0, j = 0, width = b.count + 1; i < a.count || j < b.count;) {
        bool both = i < a.count && j < b.count;
        if (both && tn_streq(a.at[i], b.at[j])) {
            tn_text_printf(&out, "  %s\n", a.at[i++]);
            j++;
        } else if (both ? !table || table[(i + 1) * width + j] >= table[i * width + j + 1]
                        : i < a.count) {
            tn_text_printf(&out, "- %s\n", a.at[i++]);
        } else {
            tn_text_printf(&out, "+ %s\n", b.at[j++]);
        }
    }
    return tn_text_string(&out);
}

const char *tn_expectation_text(tn_arena *arena, const tn_model *model)
{
    tn_text text = {arena};
    tn_print_options options = {.abbreviate = true, .inline_constants = true, .omit_header = true};
    (void)tn_text_write_model(&text, model, options); /* Abbreviating refuses nothing. */
    return tn_text_string(&text);
}

const char *tn_diff_models(tn_arena *arena, const tn_model *expected, const tn_model *actual)
{
    return diff_lines(arena, tn_expectation_text(arena, expected),
                      tn_expectation_text(arena, actual));
}

static tn_status diff_model(tn_model *model, const char *text, const char **diff)
{
    tn_arena *scratch = tn_arena_new(model->arena);
    tn_model *expected;
    *diff = NULL;
    tn_status status = tn_scan_expected(scratch, model, tn_scanner_of(scratch, text), &expected);
    if (status == TN_OK && tn_match_models(scratch, expected, model) != TN_OK) {
        const char *cause = tn_strdup(scratch, tn_error());
        *diff = tn_format(model->arena, "%s\n%s", cause, tn_diff_models(scratch, expected, model));
    }
    tn_arena_free(scratch);
    return status;
}

tn_status tn_model_diff(tn_model *model, const char *expected, const char **diff)
{
    TN_GUARDED(diff_model(model, expected, diff));
}
