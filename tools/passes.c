#include "command.h"

static void add_entry(json_t *entries, const char *indent, const char *name, const char *help)
{
    json_put(entries, name, json_text(help));
    say("%s%-22s %s\n", indent, name, help ? help : "");
}

static json_t *describe_pass(const tn_pass_spec *spec)
{
    json_t *rules = json_object(), *options = json_object();
    say("%s: %s\n%s", spec->name, spec->help ? spec->help : "", spec->rules ? "rules:\n" : "");
    for (const tn_rule *rule = spec->rules; rule && rule->apply; rule++)
        add_entry(rules, "  ", rule->name, rule->help);
    if (spec->options)
        say("options:\n");
    for (const tn_option_spec *option = spec->options; option && option->name; option++)
        add_entry(options, "  ", option->name, option->help);
    return json_pack("{s:o, s:o, s:o, s:o}", "name", json_text(spec->name), "help",
                     json_text(spec->help), "rules", rules, "options", options);
}

static int list_passes(tn_context *context, const char *const *names, json_t *answer)
{
    const tn_pass_spec *spec;
    if (names[0]) {
        check(tn_find_pass(context, names[0], &spec), NULL);
        json_merge(answer, describe_pass(spec));
        return 0;
    }
    json_t *passes = json_object();
    for (int i = 0; (spec = tn_pass_at(context, i)); i++)
        add_entry(passes, "", spec->name, spec->help);
    say("\nThe default is -p %s\n", tn_default_passes(TN_TARGET_PORTABLE));
    json_merge(answer, json_pack("{s:o, s:s}", "passes", passes, "default",
                                 tn_default_passes(TN_TARGET_PORTABLE)));
    return 0;
}

const command passes_command = {
    .name = "passes",
    .arguments = "[NAME]",
    .help = "Lists the passes, or the rules and options of one",
    .example = "tenon passes constant-fold",
    .most_arguments = 1,
    .run = list_passes,
};
