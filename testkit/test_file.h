/* Tests that are written in the text form. docs/testing.md has the format. */
#ifndef TN_TESTKIT_TEST_FILE_H
#define TN_TESTKIT_TEST_FILE_H

#include <tenon/check.h>

#include "api/context.h"
#include "testkit/match.h"

typedef enum tn_directive_kind {
    TN_RULES_LINE, /* Before the first test. */
    TN_TEST_LINE,
    /* Settings; before the first test, they hold for all. */
    TN_PASSES_LINE,
    TN_TARGET_LINE,
    TN_MAX_GROWTH_LINE,
    TN_TOLERANCE_LINE,
    TN_VERIFY_EACH_LINE,
    TN_UNVERIFIED_LINE,
    /* Of one test. */
    TN_FEED_LINE,
    TN_EXPECT_LINE,
    TN_UNCHANGED_LINE,
    TN_FIRES_LINE,
    TN_DECLINES_LINE,
    TN_TYPE_LINE,
    TN_RESULT_LINE,
    TN_FAILS_LINE,
    TN_DIRECTIVE_KINDS,
} tn_directive_kind;

typedef struct tn_directive {
    tn_directive_kind kind;
    tn_scanner text; /* From after its word to the end of its line, or of its brackets. */
} tn_directive;

typedef struct tn_test_case {
    const char *name;
    int line;
    tn_scanner graph, expected; /* Their `end` is NULL if there is none. */
    TN_VEC(tn_directive) checks;

    const char *passes; /* NULL for none, and "default" for the default pipeline. */
    tn_optimise_options options;
    tn_tolerance tolerance;
    bool may_be_unverified, is_unchanged;
    const char *failure; /* Part of the message with which it should fail. */

    const char *expectation, *expectation_end; /* What --update replaces; empty if there is none. */
} tn_test_case;

typedef struct tn_test_file {
    tn_string text; /* All of it, if it came from tn_open_test_file. */
    tn_scanner header;
    TN_VEC(const char *) rule_files; /* As it spells them. */
    TN_VEC(tn_test_case) tests;
} tn_test_file;

tn_status tn_read_test_file(tn_scanner text, tn_test_file *file);
/* An empty model of the format that the file's tests have by default. */
tn_status tn_read_test_header(tn_arena *arena, tn_context *context, const tn_test_file *file,
                              tn_model **header);
/* Maps the file into `arena`, and does both. The header's context has the file's rules too. */
tn_status tn_open_test_file(tn_arena *arena, tn_context *context, const char *path,
                            tn_test_file *file, tn_model **header);

tn_status tn_scan_line_end(tn_scanner *s);
/* A directive's text up to any comment, or the contents of its quotes. */
tn_status tn_scan_phrase(tn_scanner *s, const char **phrase);

/* Everything it makes is in `arena`. `header` gives the format. `update` is set to the lines that
 * should replace the expectation, if that is the test's only fault. */
tn_test_outcome tn_run_test_case(tn_arena *arena, const tn_model *header, const tn_test_case *test,
                                 const char **update);

/* rules/ */

/* A copy of the context that lasts as long as `arena`, and whose passes are its own. */
tn_context *tn_context_within(tn_arena *arena, const tn_context *context);
/* Adds the passes of a .rules file to such a copy, and lists them. They hide any of their names.
 * The file is read only if `text` is NULL. */
tn_status tn_overlay_rules(tn_context *context, const char *path, const char *text,
                           tn_pass_specs *passes);
/* Tries each rule of a .rules file on instances of its own pattern. */
tn_status tn_test_rules(tn_arena *arena, tn_context *context, const char *path, const char *text,
                        void (*observe)(void *observer, const tn_test_outcome *outcome),
                        void *observer);

#endif
