/* The guards and the errors of the rule language, and what a plugin adds to it. tests/rules/ has
 * the forms of patterns and replacements. */
#include <stdio.h>
#include <string.h>

#include <tenon/test.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* x is f32[N,2,3], c is 0.5 throughout, and y reduces over the last axis. */
static bool guard_holds(void **state, const char *guard)
{
    static int passes;
    char text[400], name[20];
    snprintf(name, sizeof name, "p%d", passes++);
    snprintf(text, sizeof text,
             "pass %s rule r y = ReduceSum(p = Pow(x, c)) where %s becomes \"Found\"(x)", name,
             guard);
    tn_assert_ok(tn_parse_rules(tn_test_context(state), text));
    tn_model *model = tn_test_parse(
        state, "x = input f32[N,2,3]; p = Pow(x, f32[0.5,0.5,0.5]); y = ReduceSum(p, i64[-1])");
    return tn_count_ops(tn_test_run_passes(state, model, name), "Found") == 1;
}

static void guards_that_hold(void **state)
{
    static const char *const guards[] = {
        "1 + 2 * 3 == 7, (1 + 2) * 3 == 9, 7 - 2 - 1 == 4, 1 / 4 == 0.25, -c == -0.5, 3-1 == 2",
        "0 < c < 1, c <= 0.5, c >= 0.5, c != 1, not c > 1",
        "false or true, not (true and false), true or false and false, (0 or 3) == 3",
        "constant(c), not constant(x), not scalar(x)",
        "rank(x) == 3, dtype(x) == f32, dtype(x) != i32, bits(x) == 32, kind(p) == \"Pow\"",
        "float(x), signed(x), real(x), not exact(x)",
        "users(p) == 1, output(y), not output(p)",
        "y.axes == [2], y.keep_dims, first(y.axes) == 2, count(y.axes) == 1",
        "shape(x)[-1] == 3, shape(x)[1:] == [2, 3], shape(x)[[2, 1]] == [3, 2]",
        "shape(x)[0] == shape(y)[0], shape(x)[0] >= 0, shape(x)[0] < shape(x)[0] + 1",
        "[1] ++ [2] == [1, 2], [1, 2] + 1 == [2, 3], [1, 2] * [3, 4] == [3, 8], [1, 2] > 0",
        "product(shape(x)[1:]) == 6, fixed(shape(x)[1:]), not fixed(shape(x))",
        "range(3) == [0, 1, 2], inverse([1, 2, 0]) == [2, 0, 1], either([0, 1], [1, 2]) == [0, 2]",
        "min(1, c) == 0.5, max(1, c) == 1, abs(-2) == 2, sqrt(4) == 2, finite(c)",
        "near(0.333333333, 1 / 3), not near(0.33, 1 / 3)",
        "format() == \"onnx\", target() == \"portable\"",
        "covers(x, p), trailing_axes(y), terms(y) == 3",
        "union([2, 0], [1, 2]) == [0, 1, 2], repeat(7, 2) == [7, 7], count(repeat(7, 0)) == 0",
        "equal([1, 2], [1, 3]) == [1, 0], choose([1, 0], [4, 5], 6) == [4, 6]",
        "may_round(y), may_merge(y), not after_product(x), not before_view(y)",
        "twice = 2 * c, twice == 1",
    };
    for (size_t i = 0; i < COUNT(guards); i++)
        if (!guard_holds(state, guards[i]))
            fail_msg("this does not hold: %s", guards[i]);
}

/* A claim about a size must hold at all sizes, and one about something unknown is false. */
static void guards_that_do_not_hold(void **state)
{
    static const char *const guards[] = {
        "false",
        "0 < c < 0.5",
        "shape(x)[0] > 0",
        "shape(x)[0] != 5",
        "shape(x)[0] == 5",
        "shape(x)[3] == 0",
        "shape(x)[3] != 0",
        "x > 0",
        "x <= 0",
        "[1, 2] > 1",
        "[1, 2] == [1, 2, 3]",
        "finite(1 / 0)",
        "covers(x, y)",
        "not covers(x, p)",
        "\"a word\"",
        "rank(1) == 0",
    };
    for (size_t i = 0; i < COUNT(guards); i++)
        if (guard_holds(state, guards[i]))
            fail_msg("this holds: %s", guards[i]);
}

/* The @ marks the place that the message must give. */
static void errors_give_their_line_and_column(void **state)
{
    static const char *const cases[][2] = {
        {"@rule r Relu(x) becomes x", "expected 'pass'"},
        {"pass p\n@Relu(x) becomes x", "expected 'rule'"},
        {"pass p\noption o @rule r Relu(x) becomes x", "expected a quoted string"},
        {"pass p @\"no end\nrule r Relu(x) becomes x", "the string is not closed"},
        {"pass p\nrule r\n  @x becomes x", "expected a pattern"},
        {"pass p\r\nrule r\r\n  @Rleu(x) becomes x",
         "no kind or op is called 'Rleu'; did you mean"},
        {"pass p # Relu(\nrule r Relu(x @becomes x", "expected ',' or ')'"},
        {"pass p\nrule r Relu(x) @x", "expected 'where' or 'becomes'"},
        {"pass p\nrule r Relu(x) where float(x) @real(x) becomes x", "expected ',' or 'becomes'"},
        {"pass p\nrule r Relu(x) where @becomes x", "expected an expression before 'becomes'"},
        {"pass p\nrule r Relu(x) becomes\n@", "expected an expression"},
        {"pass p\nrule r Relu(x) where rank(x) @= 1 becomes x", "expected ',' or 'becomes'"},
        {"pass p\nrule r Relu(x)\nbecomes @z", "the pattern has no 'z'"},
        {"pass p\nrule r Relu(x) where @rnak(x) becomes x", "did you mean 'rank'"},
        {"pass p\nrule r Relu(x) where @rank(x, x) becomes x", "another number of arguments"},
        {"pass p\nrule r Relu(x) where @Abs(x) becomes x", "a guard cannot have an op"},
        {"pass p\nrule r Relu(x) where @x.axis becomes x", "'x' names no node"},
        {"pass p\nrule r Relu(x) becomes @x(x)", "'x' names no node"},
        {"pass p\nrule r Softmax(x, @axes=1) becomes x", "did you mean 'axis'"},
        {"pass p\nrule r s = Softmax(x) where @s.axsi becomes x", "did you mean 'axis'"},
        {"pass p\nrule r Relu(@x + 1) becomes x", "expected an op, a name or a number"},
        {"pass p\nrule r y = @x becomes x", "expected an op"},
        {"pass p\nrule r Relu(x) becomes @Abs|Neg(x)", "only the kinds of a pattern"},
        {"pass p\nrule r Relu(x) becomes View@(x)", "is a family of kinds"},
        {"pass p\nrule r y = Relu(y = @Abs(x)) becomes x", "the name 'y' is already in use"},
        {"pass p\nrule r @y = Relu(y) becomes y", "'y' is a part of its own pattern"},
        {"pass p\nrule r @a = Abs(x) Relu(x) becomes x", "does not use 'a'"},
        {"pass p\nrule r Relu(x) becomes x\nrule @r Abs(x) becomes x", "two rules are called 'r'"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char text[200], place[40];
        const char *marked = cases[i][0], *mark = strchr(marked, '@'), *line_start = marked;
        int line = 1;
        for (const char *c = marked; c < mark; c++) {
            line += *c == '\n';
            line_start = *c == '\n' ? c + 1 : line_start;
        }
        snprintf(text, sizeof text, "%.*s%s", (int)(mark - marked), marked, mark + 1);
        snprintf(place, sizeof place, "line %d, column %d: ", line, (int)(mark - line_start) + 1);
        if (tn_parse_rules(tn_test_context(state), text) != TN_INVALID ||
            !strstr(tn_error(), place) || !strstr(tn_error(), cases[i][1]))
            fail_msg("%s\nshould give %s%s, not: %s", marked, place, cases[i][1], tn_error());
    }
}

static void a_rule_past_the_limits_is_refused(void **state)
{
    char text[2000];
    int size = snprintf(text, sizeof text, "pass p rule r ");
    for (int depth = 0; depth < 100; depth++)
        size += snprintf(text + size, sizeof text - size, "Relu(");
    tn_assert_fails(tn_parse_rules(tn_test_context(state), text), TN_INVALID, "too deep");
}

static void a_text_with_an_error_adds_no_pass(void **state)
{
    tn_context *context = tn_test_context(state);
    tn_assert_fails(
        tn_parse_rules(context, "pass a rule r Abs(x) becomes x pass a rule r Abs(x) becomes x"),
        TN_INVALID, "the pass a is already registered");
    tn_assert_ok(tn_parse_rules(context, "pass a rule r Abs(x) becomes x"));
}

static tn_datum is_even(tn_rewrite *rw, const tn_datum *arguments)
{
    return tn_integer((int64_t)arguments[0].number % 2 == 0);
}

static tn_datum absolute(tn_rewrite *rw, const tn_datum *arguments)
{
    return tn_datum_of(tn_make(rw, TN_ABS, TN_INPUTS(arguments[0].value)));
}

static void a_plugin_adds_functions(void **state)
{
    static const tn_rule_function even = {"even", "n", is_even, "the power is odd"},
                                  magnitude = {"magnitude", "v", absolute};
    tn_context *context = tn_test_context(state);
    tn_assert_ok(tn_register_rule_function(context, &even));
    tn_assert_ok(tn_register_rule_function(context, &magnitude));
    tn_assert_fails(tn_register_rule_function(context, &even), TN_INVALID, "already registered");
    tn_assert_ok(tn_parse_rules(context, "pass p rule r Pow(Neg(x), n) where even(n) "
                                         "becomes Pow(magnitude(x), n)"));

    tn_model *before = tn_test_parse(state, "x = input f32[4]; n = Neg(x); y = Pow(n, f32(4))"),
             *after = tn_test_run_passes(state, before, "p");
    tn_assert_graph(state, after, "x = input f32[4]; a = Abs(x); y = Pow(a, f32(4))");
    tn_assert_same_outputs(state, before, after, NULL);
    tn_test_run_passes(
        state, tn_test_parse(state, "x = input f32[4]; n = Neg(x); y = Pow(n, f32(5))"), "p");
    tn_assert_declined(state, "p/r: the power is odd");
}

static tn_match drop_abs_of_exp(tn_rewrite *rw, tn_node *node)
{
    return tn_producer(node, 0, TN_EXP) ? tn_replace(rw, node, tn_input(node, 0)) : TN_NO_MATCH;
}

static void a_pass_has_both_text_and_c(void **state)
{
    static const tn_rule rules[] = {{"in-c", TN_ABS, drop_abs_of_exp}, {0}};
    static const tn_pass_spec both = {"both", .rules = rules,
                                      .text = "pass both \"Its help\" option bold \"An option\" "
                                              "rule in-text Abs(Neg(x)) where bold becomes Abs(x)"},
                              broken = {"broken", .text = "pass broken\nrule r Abs(x) becomes z"};
    tn_context *context = tn_test_context(state);
    const tn_pass_spec *spec;
    tn_assert_ok(tn_register_pass(context, &both));
    tn_assert_ok(tn_find_pass(context, "both", &spec));
    assert_string_equal(spec->help, "Its help");
    tn_model *model =
        tn_test_parse(state, "x = input f32[4]; e = Exp(x); n = Neg(e); a = Abs(n); y = Log(a)");
    tn_assert_graph(state, tn_test_run_passes(state, model, "both=bold"),
                    "x = input f32[4]; e = Exp(x); y = Log(e)");

    tn_assert_ok(tn_register_pass(context, &broken));
    tn_assert_fails(tn_find_pass(context, "broken", &spec), TN_INVALID,
                    "the text of the pass broken: line 2, column 23");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(guards_that_hold),
        tn_test(guards_that_do_not_hold),
        tn_test(errors_give_their_line_and_column),
        tn_test(a_rule_past_the_limits_is_refused),
        tn_test(a_text_with_an_error_adds_no_pass),
        tn_test(a_plugin_adds_functions),
        tn_test(a_pass_has_both_text_and_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
