/* A built-in rule is read only once a graph has the kinds that a glance at its pattern found. */
#include <tenon/test.h>

#include "api/context.h"
#include "passes/rules/rules.h"

static bool includes(tn_kind_list all, tn_kind_list some)
{
    bool does = some.count > 0 || all.count == 0;
    for (int i = 0; all.count > 0 && i < some.count; i++)
        does &= tn_lists_kind(all, some.at[i]);
    return does;
}

static void assert_asks_no_more(const char *name, tn_text_rule skimmed, const tn_text_rule *read)
{
    if (!includes(skimmed.roots, read->roots))
        fail_msg("%s may start at more kinds", name);
    for (int i = 0; i < skimmed.needs.count; i++) {
        bool is_needed = false;
        for (int k = 0; k < read->needs.count; k++)
            is_needed |= includes(skimmed.needs.at[i], read->needs.at[k]);
        if (!is_needed)
            fail_msg("%s can do without a kind", name);
    }
}

static void skimming_keeps_no_rule_from_a_match(void **state)
{
    tn_pass_registry *registry = tn_test_context(state)->passes;
    for (const tn_pass_spec *const *own = tn_builtin_passes; *own; own++) {
        if (!(*own)->text)
            continue;
        tn_bytes text = {(const uint8_t *)(*own)->text, strlen((*own)->text)};
        tn_pass_specs both = {0};
        tn_assert_ok(tn_read_rules(registry, text, true, &both));
        tn_assert_ok(tn_read_rules(registry, text, false, &both));
        const tn_rule *skimmed = both.at[0]->rules, *read = both.at[1]->rules;
        for (; read->name; skimmed++, read++) {
            assert_string_equal(skimmed->name, read->name);
            assert_asks_no_more(read->name, *(const tn_text_rule *)skimmed->context, read->context);
        }
        assert_null(skimmed->name);
    }
}

static void a_rule_has_its_help_after_its_pass_has_run(void **state)
{
    tn_test_run_passes(state, tn_test_parse(state, "x = input f32[2]; y = Relu(x)"), "activations");
    const tn_pass_spec *pass;
    tn_assert_ok(tn_find_pass(tn_test_context(state), "activations", &pass));
    for (const tn_rule *rule = pass->rules; rule->name; rule++)
        assert_non_null(rule->help);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        tn_test(skimming_keeps_no_rule_from_a_match),
        tn_test(a_rule_has_its_help_after_its_pass_has_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
