/* Test files: each kind of check can fail, and --update mends only expectations. */
#include <stdio.h>
#include <string.h>

#include <tenon/test.h>

#define PATH "test_files.tn"

static char report[4096];

static void note(void *argument, const tn_test_outcome *outcome)
{
    static const char *const verbs[] = {"passed", "failed", "updated"};
    size_t size = strlen(report);
    snprintf(report + size, sizeof report - size, "%d %s %s: %s\n%s", outcome->line, outcome->name,
             verbs[outcome->status], outcome->message ? outcome->message : "",
             outcome->diff ? outcome->diff : "");
}

static char contents[4096];

/* Leaves the file's text in `contents`. */
static tn_status run(void **state, const char *text, bool update)
{
    FILE *file = fopen(PATH, "w");
    assert_true(fputs(text, file) >= 0 && fclose(file) == 0);
    report[0] = '\0';
    tn_status status =
        tn_run_test_file(tn_test_context(state), PATH, &(tn_test_options){update}, note, NULL);
    file = fopen(PATH, "r");
    contents[fread(contents, 1, sizeof contents - 1, file)] = '\0';
    assert_int_equal(fclose(file) | remove(PATH), 0);
    return status;
}

static tn_match drop_abs(tn_rewrite *rw, tn_node *abs)
{
    return tn_replace(rw, abs, tn_input(abs, 0));
}

static tn_match copy_once_a_run(tn_rewrite *rw, tn_node *node)
{
    bool *is_done = tn_pass_state(rw, sizeof *is_done), was_done = *is_done;
    *is_done = true;
    return was_done ? TN_NO_MATCH : tn_replace(rw, node, tn_output(tn_clone(rw, node), 0));
}

static void register_faulty_passes(void **state)
{
    static const tn_rule wrong[] = {{"drop-abs", TN_ABS, drop_abs}, {0}};
    static const tn_rule restless[] = {{"copy", TN_ABS, copy_once_a_run}, {0}};
    static const tn_pass_spec passes[] = {{"wrong", "", wrong}, {"restless", "", restless}};
    tn_assert_ok(tn_register_pass(tn_test_context(state), &passes[0]));
    tn_assert_ok(tn_register_pass(tn_test_context(state), &passes[1]));
}

#define GRAPH "test t\nx = input f32[8]; i = Identity(x); y = Abs(i)\n"

static void each_check_can_fail(void **state)
{
    static const char *const cases[][2] = {
        {GRAPH "passes identity\nunchanged", "the graph was changed\n  x = input f32[8]\n- i ="},
        {GRAPH "passes identity", "neither 'expect' nor 'unchanged'"},
        {GRAPH "passes identity\nexpect\nx = input f32[8]\ny = Neg(x)",
         "- y = Neg(x)\n+ y = Abs(x)"},
        {GRAPH "passes identity\nexpect\ny = Neg(", "line 5, column 9"},
        {GRAPH "passes identity\nfires cse", "nothing fired with 'cse'\nidentity/bypass-identity"},
        {GRAPH "passes cse\nunchanged\ndeclines too big", "nothing declined with 'too big'"},
        {GRAPH "passes wrong", "the passes changed the results"},
        {GRAPH "passes restless", "a second run"},
        {GRAPH "passes idenity", "did you mean 'identity'"},
        {GRAPH "c = Mystery(); z = Add(y, c)\npasses wrong", "the results were not compared"},
        {GRAPH "unchanged", "names no passes"},
        {GRAPH, "checks nothing"},
        {GRAPH "type y f32[?]", "'y' is f32[8], not f32[?]"},
        {GRAPH "feed x f32[8]{-1}\nresult y f32[8]{1,2,...}", "element 1 is f32(1), not f32(2)"},
        {GRAPH "fails boom", "it should fail with 'boom', but succeeded"},
        {"test t\ny = Relu()\nfails boom", "but gave: line 2, column 1: node 'y' (Relu): too few"},
        {"test t\n", "no graph"},
    };
    register_faulty_passes(state);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tn_assert_ok(run(state, cases[i][0], false));
        if (!strstr(report, "1 t failed") || !strstr(report, cases[i][1]))
            fail_msg("'%s' is not in: %s", cases[i][1], report);
    }
}

static void tests_inherit_the_header_and_the_settings(void **state)
{
    tn_assert_ok(
        run(state,
            "\xef\xbb\xbftensorflow\r\npasses cse # all\r\n"
            "test one\r\ntype = input f32[?,2]\r\nresult = AddV2(type, type)\r\nunchanged\r\n"
            "type result f32[type_0,2]\r\n"
            "feed type f32[[1,2], # ]\r\n  [3,4]]\r\nresult result f32[2,2]{2,4,6,8}\r\n"
            "test \"#2\"\r\npasses none\r\n y = Relu()\r\nfails too few inputs",
            false));
    assert_string_equal(report, "3 one passed: \n11 #2 passed: \n");
}

static void a_malformed_file_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"x = input f32[]", "it holds no test"},
        {"x = input f32[]\n" GRAPH, "a graph belongs in a test"},
        {"\xff\xfet", "UTF-16"},
        {"unchanged\n", "'unchanged' belongs in a test"},
        {GRAPH "unchanged\nexpect\n", "one 'expect' or 'unchanged'"},
        {GRAPH "unchanged\ndecline this\n", "line 4, column 1: expected a directive"},
        {"test\xc2\xa0pasted\n", "line 1, column 5: expected a plain space after 'test'"},
        {GRAPH "target phone\n", "expected portable"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        tn_assert_fails(run(state, cases[i][0], false), TN_INVALID, cases[i][1]);
}

static void a_damaged_file_is_run_or_refused(void **state)
{
    static const char sample[] =
        "passes identity\n" GRAPH "feed x f32[8]{\n1} # \"\ntype y f32[8]\n"
        "expect\ny = Abs(x)\nresult y f32[8]{1}\nfires \"bypass\"\n";
    for (size_t i = 0; i < 6 * (sizeof sample - 1); i++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof sample);
        text[i / 6] = "\n \"[#"[i % 6];
        tn_status status = run(state, text, true);
        assert_true(status == TN_INVALID || (status == TN_OK && *report));
    }
}

#define EXPECTED "expect\n    x = input f32[8]\n    y = Abs(x)\n    output y\n"

static void update_rewrites_expectations_and_nothing_else(void **state)
{
    static const char *const cases[][2] = {
        {"passes identity\n" GRAPH "fires bypass\n\n# next\n" GRAPH "unchanged\ntype y f32[8]",
         "passes identity\n" GRAPH EXPECTED "fires bypass\n\n# next\n" GRAPH EXPECTED
         "type y f32[8]"},
        {GRAPH "passes cse\nexpect\n  old = Graph()\n\n# kept\n",
         GRAPH "passes cse\nunchanged\n\n# kept\n"},
        {GRAPH "passes identity\n", GRAPH EXPECTED "passes identity\n"},
        {"passes cse\r\ntest t\r\ny = A()", "passes cse\r\ntest t\r\ny = A()\r\nunchanged\r\n"},
        {"passes cse\rtest t\ry = A()\r", "passes cse\rtest t\ry = A()\runchanged\r"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tn_assert_ok(run(state, cases[i][0], true));
        assert_string_equal(contents, cases[i][1]);
        tn_assert_ok(run(state, cases[i][1], false));
        assert_null(strstr(report, "failed"));
    }
}

static void update_does_not_bless_wrong_results(void **state)
{
    register_faulty_passes(state);
    tn_assert_ok(run(state, GRAPH "passes wrong\n", true));
    assert_string_equal(contents, GRAPH "passes wrong\n");
    assert_non_null(strstr(report, "failed"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(register_faulty_passes),
        tn_test(each_check_can_fail),
        tn_test(tests_inherit_the_header_and_the_settings),
        tn_test(a_malformed_file_is_refused),
        tn_test(a_damaged_file_is_run_or_refused),
        tn_test(update_rewrites_expectations_and_nothing_else),
        tn_test(update_does_not_bless_wrong_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
