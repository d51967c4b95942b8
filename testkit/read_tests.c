/* Splits a test file into its tests. A directive starts in a line's first column; the other lines
 * are graphs, which are parsed when the test runs. */
#include <ctype.h>

#include "base/file.h"
#include "testkit/test_file.h"

static const tn_run_options default_run;

static const char *const directive_words[TN_DIRECTIVE_KINDS] = {
    "rules",       "test",       "passes", "target", "max-growth", "tolerance",
    "verify-each", "unverified", "feed",   "expect", "unchanged",  "fires",
    "declines",    "type",       "result", "fails",
};

typedef struct file_reader {
    tn_test_file *file;
    tn_test_case defaults, *test;
    tn_scanner *section; /* The graph that further lines belong to. */
    bool section_is_closed;
    int line;
} file_reader;

static const char *line_after(const char *at, const char *end)
{
    while (at < end && !tn_ends_line(*at))
        at++;
    at += at < end && *at == '\r';
    return at + (at < end && *at == '\n');
}

tn_status tn_scan_line_end(tn_scanner *s)
{
    return tn_scan_done(s) ? TN_OK : tn_scan_fail(s, "expected the end of the line");
}

tn_status tn_scan_phrase(tn_scanner *s, const char **phrase)
{
    char first = tn_scan_peek(s);
    if (first == '"')
        return tn_text_scan_name(s, phrase);
    const char *start = s->next, *end = start;
    for (; s->next < s->end && *s->next != '#'; s->next++)
        end = isspace((unsigned char)*s->next) ? end : s->next + 1;
    *phrase = tn_strndup(s->arena, start, (size_t)(end - start));
    return first ? TN_OK : tn_scan_fail(s, "expected some text on this line");
}

/* A word that a line of a graph defines, as in `type = ...`, is no directive. */
static bool accept_directive(tn_scanner *line, tn_directive_kind *kind)
{
    for (*kind = 0; !isspace((unsigned char)*line->next) && *kind < TN_DIRECTIVE_KINDS; (*kind)++) {
        tn_scanner rest = *line;
        if (tn_scan_accept(&rest, directive_words[*kind]) &&
            (rest.next == rest.end || isspace((unsigned char)*rest.next) || !isascii(*rest.next)) &&
            tn_scan_peek(&rest) != '=' && tn_scan_peek(&rest) != ',') {
            *line = rest;
            return true;
        }
    }
    return false;
}

/* A constant may go on over further lines, until its brackets are closed. */
static const char *end_of_brackets(tn_scanner s)
{
    const char *end = line_after(s.next, s.end);
    for (int depth = 0; !tn_scan_done(&s) && (depth > 0 || s.next < end);) {
        char c = *s.next;
        end = s.next < end ? end : line_after(s.next, s.end);
        depth += (c == '[' || c == '{') - (c == ']' || c == '}');
        if ((c != '"' && c != '\'') || tn_scan_string(&s, &(tn_text){s.arena}) != TN_OK)
            s.next++;
    }
    return end;
}

static tn_status read_target(tn_scanner *s, tn_target *target)
{
    for (*target = 0; *target < TN_TARGET_COUNT; (*target)++)
        if (tn_scan_accept(s, tn_target_name(*target)))
            return TN_OK;
    return tn_scan_fail(s, "expected portable, tensorflow, onnxruntime or tenon");
}

static tn_status start_test(file_reader *r, tn_scanner *s)
{
    TN_PUSH(s->arena, r->file->tests, r->defaults);
    r->test = &TN_LAST(r->file->tests);
    r->test->line = r->line;
    r->section = &r->test->graph;
    return tn_scan_phrase(s, &r->test->name);
}

static tn_status start_expectation(file_reader *r, tn_scanner *s, const char *line, bool unchanged)
{
    tn_test_case *test = r->test;
    if (test->is_unchanged || r->section == &test->expected || !test->graph.end)
        return tn_scan_fail(s, "a test has a graph, and then one 'expect' or 'unchanged'");
    test->is_unchanged = unchanged;
    test->expectation = line;
    test->expectation_end = s->end;
    r->section = unchanged ? r->section : &test->expected;
    return TN_OK;
}

static tn_status read_setting(tn_test_case *test, tn_directive_kind kind, tn_scanner *s)
{
    switch (kind) {
    case TN_PASSES_LINE:
        TN_TRY(tn_scan_phrase(s, &test->passes));
        test->passes = tn_streq(test->passes, "none") ? NULL : test->passes;
        return TN_OK;
    case TN_TARGET_LINE:
        return read_target(s, &test->options.target);
    case TN_MAX_GROWTH_LINE:
        test->options.has_max_growth = true;
        return tn_scan_integer(s, &test->options.max_growth);
    case TN_TOLERANCE_LINE:
        test->tolerance.has_rtol = true;
        return tn_scan_real(s, &test->tolerance.rtol);
    case TN_VERIFY_EACH_LINE:
        test->options.verify_each = &default_run;
        return TN_OK;
    case TN_UNVERIFIED_LINE:
        test->may_be_unverified = true;
        return TN_OK;
    default:
        return tn_scan_phrase(s, &test->failure);
    }
}

static tn_status read_directive(file_reader *r, tn_directive d, const char *line)
{
    tn_scanner *s = &d.text;
    if (s->next < s->end && !isascii(*s->next)) /* As in text that was pasted from a web page. */
        return tn_scan_fail(s, "expected a plain space after '%s'", directive_words[d.kind]);
    if (d.kind > TN_UNVERIFIED_LINE && r->test == &r->defaults)
        return tn_scan_fail(s, "'%s' belongs in a test", directive_words[d.kind]);
    if (d.kind == TN_RULES_LINE && r->test != &r->defaults)
        return tn_scan_fail(s, "'rules' belongs before the first test");
    if (d.kind == TN_RULES_LINE) {
        TN_PUSH(s->arena, r->file->rule_files, NULL);
        TN_TRY(tn_scan_phrase(s, &TN_LAST(r->file->rule_files)));
    } else if (d.kind == TN_TEST_LINE) {
        TN_TRY(start_test(r, s));
    } else if (d.kind == TN_EXPECT_LINE || d.kind == TN_UNCHANGED_LINE) {
        TN_TRY(start_expectation(r, s, line, d.kind == TN_UNCHANGED_LINE));
    } else if (d.kind <= TN_UNVERIFIED_LINE || d.kind == TN_FAILS_LINE) {
        TN_TRY(read_setting(r->test, d.kind, s));
    } else {
        TN_PUSH(s->arena, r->test->checks, d);
        s->next = s->end;
    }
    r->section_is_closed = r->section->end != NULL;
    return tn_scan_line_end(s);
}

static tn_status read_graph_line(file_reader *r, tn_scanner line)
{
    if (tn_scan_done(&line))
        return TN_OK;
    if (r->section_is_closed)
        return tn_scan_fail(&line, "expected a directive, such as 'test' or 'expect'");
    *r->section = r->section->end ? *r->section : line;
    r->section->end = r->test->expectation_end = line.end;
    if (r->section == &r->test->graph)
        r->test->expectation = line.end;
    return TN_OK;
}

tn_status tn_read_test_file(tn_scanner text, tn_test_file *file)
{
    file_reader r = {file, .section = &file->header, .line = 1};
    r.test = &r.defaults;
    *file = (tn_test_file){0};
    TN_TRY(tn_text_check_encoding(text.next, (size_t)(text.end - text.next)));
    for (const char *at = text.next; at < text.end;) {
        tn_directive d = {.text = {text.arena, text.start, at, line_after(at, text.end)}};
        if (accept_directive(&d.text, &d.kind)) {
            if (d.kind == TN_FEED_LINE || d.kind == TN_RESULT_LINE)
                d.text.end = end_of_brackets((tn_scanner){text.arena, text.start, at, text.end});
            TN_TRY(read_directive(&r, d, at));
        } else {
            TN_TRY(read_graph_line(&r, d.text));
        }
        for (; at < d.text.end; at = line_after(at, text.end))
            r.line++;
    }
    if (file->tests.count == 0)
        return tn_fail(TN_INVALID, "it holds no test: no line starts with 'test NAME'");
    return TN_OK;
}

tn_status tn_read_test_header(tn_arena *arena, tn_context *context, const tn_test_file *file,
                              tn_model **header)
{
    tn_scanner text = file->header.end ? file->header : tn_scanner_of(arena, ""), start = text;
    TN_TRY(tn_text_scan_model(arena, context->ops, &text, (tn_read_options){0}, header));
    (*header)->context = context;
    return (*header)->graph->first ? tn_scan_fail(&start, "a graph belongs in a test") : TN_OK;
}

static const char *path_beside(tn_arena *arena, const char *file, const char *path)
{
    const char *slash = *path == '/' ? NULL : strrchr(file, '/');
    return slash ? tn_format(arena, "%.*s/%s", (int)(slash - file), file, path) : path;
}

tn_status tn_open_test_file(tn_arena *arena, tn_context *context, const char *path,
                            tn_test_file *file, tn_model **header)
{
    tn_bytes text;
    TN_TRY(tn_read_input(arena, tn_resolve_input(arena, path), &text));
    TN_TRY(tn_read_test_file(tn_scanner_over(arena, (const char *)text.data, text.size), file));
    file->text = (tn_string){(const char *)text.data, text.size};
    context = file->rule_files.count ? tn_context_within(arena, context) : context;
    for (int i = 0; i < file->rule_files.count; i++) {
        const char *rules = path_beside(arena, path, file->rule_files.at[i]);
        TN_TRY_AT(tn_overlay_rules(context, rules, NULL, &(tn_pass_specs){0}), "%s", rules);
    }
    return tn_read_test_header(arena, context, file, header);
}
