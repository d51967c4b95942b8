/* The passes of a context. */
#include "passes/library/library.h"
#include "passes/rules/rules.h"

#define INDEX(name) INDEX_OF_##name,
enum { TN_BUILTIN_PASSES(INDEX) BUILT_IN_COUNT };

tn_pass_registry *tn_pass_registry_new(tn_arena *arena, tn_ops *ops)
{
    tn_pass_registry registry = {arena, ops, .loaded = ""};
    for (const tn_pass_spec *const *spec = tn_builtin_passes; *spec; spec++)
        TN_PUSH(arena, registry.specs, *spec);
    return TN_DUP(arena, tn_pass_registry, &registry, 1);
}

/* A user's pass hides a built-in one of its name, so that a new release cannot take the name away.
 */
static int index_of(const tn_pass_registry *registry, const char *name)
{
    int index = registry->specs.count - 1;
    while (index >= 0 && !tn_streq(registry->specs.at[index]->name, name))
        index--;
    return index;
}

tn_status tn_add_pass(tn_pass_registry *registry, const tn_pass_spec *spec)
{
    if (!spec->name || !*spec->name || strpbrk(spec->name, ",=: "))
        return tn_fail(TN_INVALID,
                       "a pass needs a name without spaces, commas, colons or equals signs");
    if (!spec->run == !(spec->rules || spec->visit || spec->text))
        return tn_fail(TN_INVALID, "the pass %s must work either on nodes or on whole graphs",
                       spec->name);
    for (const tn_rule *rule = spec->rules; rule && rule->apply; rule++)
        if (!rule->name || rule->kind > TN_ANY_KIND)
            return tn_fail(TN_INVALID, "each rule of the pass %s needs a name and a kind",
                           spec->name);
    if (index_of(registry, spec->name) >= BUILT_IN_COUNT)
        return tn_fail(TN_INVALID, "the pass %s is already registered", spec->name);
    TN_PUSH(registry->arena, registry->specs, spec);
    return TN_OK;
}

tn_status tn_add_text_passes(tn_pass_registry *registry, tn_bytes text)
{
    tn_pass_specs specs = {0};
    TN_TRY(tn_read_rules(registry, text, false, &specs));
    tn_pass_registry extended = *registry;
    for (int i = 0; i < specs.count; i++) {
        const char *name = specs.at[i]->name;
        if (tn_streq(name, "default") || tn_streq(name, "rules") || tn_streq(name, "none"))
            return tn_fail(TN_INVALID,
                           "'%s' stands for a list of passes, so no pass may be called so", name);
        TN_TRY(tn_add_pass(&extended, specs.at[i]));
        extended.loaded = tn_format(registry->arena, "%s,%s", extended.loaded, name);
    }
    *registry = extended;
    return TN_OK;
}

static bool is_built_in(const tn_pass_spec *spec)
{
    const tn_pass_spec *const *known = tn_builtin_passes;
    while (*known && *known != spec)
        known++;
    return *known;
}

static tn_status parse_text(tn_pass_registry *registry, const tn_pass_spec **spec)
{
    const tn_pass_spec *own = *spec;
    tn_pass_specs parsed = {0};
    tn_bytes text = {(const uint8_t *)own->text, strlen(own->text)};
    TN_TRY_AT(tn_read_rules(registry, text, is_built_in(own), &parsed), "the text of the pass %s",
              own->name);
    TN_VEC(tn_rule) rules = {0};
    const tn_rule *lists[] = {parsed.at[0]->rules, own->rules};
    for (int i = 0; i < TN_COUNT(lists); i++)
        for (const tn_rule *rule = lists[i]; rule && rule->apply; rule++)
            TN_PUSH(registry->arena, rules, *rule);
    TN_PUSH(registry->arena, rules, (tn_rule){0});

    tn_pass_spec *whole = TN_DUP(registry->arena, tn_pass_spec, own, 1);
    whole->help = own->help ? own->help : parsed.at[0]->help;
    whole->options = own->options ? own->options : parsed.at[0]->options;
    whole->rules = rules.at;
    whole->text = NULL;
    *spec = whole;
    return TN_OK;
}

static tn_status skim_pass(tn_pass_registry *registry, int index, const tn_pass_spec **spec)
{
    TN_TRY(registry->specs.at[index]->text ? parse_text(registry, &registry->specs.at[index])
                                           : TN_OK);
    *spec = registry->specs.at[index];
    return TN_OK;
}

/* A text rule has no help until it has been read. */
static tn_status finish_pass(const tn_pass_spec *spec)
{
    for (tn_rule *rule = (tn_rule *)spec->rules; rule && rule->apply; rule++) {
        if (rule->apply != tn_apply_text_rule || rule->help)
            continue;
        tn_text_rule *text = (tn_text_rule *)rule->context;
        TN_TRY(text->unread ? tn_finish_rule(text) : TN_OK);
        rule->help = text->help;
    }
    return TN_OK;
}

tn_status tn_pass_spec_at(tn_pass_registry *registry, int index, const tn_pass_spec **spec)
{
    TN_TRY(skim_pass(registry, index, spec));
    return finish_pass(*spec);
}

tn_status tn_find_pass_to_run(tn_pass_registry *registry, const char *name,
                              const tn_pass_spec **spec)
{
    int index = index_of(registry, name);
    if (index >= 0)
        return skim_pass(registry, index, spec);
    tn_suggestions suggestions = {name};
    for (int i = 0; i < registry->specs.count; i++)
        tn_suggest(&suggestions, registry->specs.at[i]->name);
    return tn_fail_unknown("pass", &suggestions);
}

tn_status tn_find_built_in_pass(tn_pass_registry *registry, const char *name,
                                const tn_pass_spec **spec)
{
    tn_pass_registry built_in = *registry;
    built_in.specs.count = BUILT_IN_COUNT;
    return skim_pass(registry, index_of(&built_in, name), spec);
}

tn_status tn_find_pass_spec(tn_pass_registry *registry, const char *name, const tn_pass_spec **spec)
{
    TN_TRY(tn_find_pass_to_run(registry, name, spec));
    return finish_pass(*spec);
}
