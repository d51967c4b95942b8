/* Showing how two graphs, or two tensors, differ. */
#include <math.h>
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
    int *table = TN_ARRAY(arena, int, width *(a.count + 1));
    for (int i = a.count - 1; i >= 0; i--)
        for (int j = b.count - 1; j >= 0; j--) {
            int *here = &table[i * width + j];
            *here = tn_streq(a.at[i], b.at[j]) ? here[width + 1] + 1
                                               : (int)tn_max(here[width], here[1]);
        }
    return table;
}

const char *tn_diff_lines(tn_arena *arena, const char *old, const char *fresh)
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
    return tn_diff_lines(arena, tn_expectation_text(arena, expected),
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

typedef union element {
    tn_string string;
    double parts[2];
} element;

static bool is_close(double expected, double actual, double rtol, double atol)
{
    return expected == actual || (isnan(expected) && isnan(actual)) ||
           (isfinite(expected) && fabs(expected - actual) <= atol + rtol * fabs(expected));
}

static bool elements_match(tn_dtype dtype, element a, element b, double rtol, double atol)
{
    if (dtype == TN_STRING)
        return a.string.size == b.string.size &&
               (!a.string.size || memcmp(a.string.data, b.string.data, a.string.size) == 0);
    if (!tn_dtype_in(dtype, TN_FLOATS | TN_COMPLEX))
        return memcmp(&a, &b, tn_dtype_size(dtype)) == 0;
    double x[2], y[2];
    tn_convert(TN_COMPLEX128, x, dtype, &a, 1);
    tn_convert(TN_COMPLEX128, y, dtype, &b, 1);
    return is_close(x[0], y[0], rtol, atol) && is_close(x[1], y[1], rtol, atol);
}

static tn_status check_tensor(tn_arena **arena, const tn_tensor *expected, const tn_tensor *actual,
                              double rtol, double atol)
{
    tn_text message = { *arena = tn_arena_new(NULL)};
    if (expected->dtype != actual->dtype || !tn_shape_equal(expected->shape, actual->shape))
        return tn_fail(TN_INVALID, "it is %s, not %s",
                       tn_type_text(*arena, actual->dtype, actual->shape),
                       tn_type_text(*arena, expected->dtype, expected->shape));
    for (int64_t i = 0; i < expected->count; i++) {
        element a, b;
        tn_tensor_read(expected, i, 1, &a);
        tn_tensor_read(actual, i, 1, &b);
        if (elements_match(expected->dtype, a, b, rtol, atol))
            continue;
        tn_text_constant(&message, &(tn_tensor){actual->dtype, .count = 1, .data = &b});
        tn_text_add(&message, ", not ");
        tn_text_constant(&message, &(tn_tensor){actual->dtype, .count = 1, .data = &a});
        return tn_fail(TN_INVALID, "element %" PRId64 " is %s", i, tn_text_string(&message));
    }
    return TN_OK;
}

static tn_status try_check_tensor(tn_arena **arena, const tn_tensor *expected,
                                  const tn_tensor *actual, double rtol, double atol)
{
    TN_GUARDED(check_tensor(arena, expected, actual, rtol, atol));
}

tn_status tn_tensor_check(const tn_tensor *expected, const tn_tensor *actual, double rtol,
                          double atol)
{
    tn_arena *arena = NULL;
    tn_status status = try_check_tensor(&arena, expected, actual, rtol, atol);
    tn_arena_free(arena);
    return status;
}
