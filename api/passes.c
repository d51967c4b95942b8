/* Registering and finding passes. */
#include "api/context.h"
#include "passes/rules/rules.h"

tn_status tn_register_pass(tn_context *context, const tn_pass_spec *spec)
{
    TN_GUARDED(tn_add_pass(context->passes, spec));
}

static tn_status spec_at(const tn_context *context, int index, const tn_pass_spec **spec)
{
    TN_GUARDED(tn_pass_spec_at(context->passes, index, spec));
}

const tn_pass_spec *tn_pass_at(const tn_context *context, int index)
{
    const tn_pass_spec *spec = NULL;
    bool exists = index >= 0 && index < context->passes->specs.count;
    return exists && spec_at(context, index, &spec) == TN_OK ? spec : NULL;
}

tn_status tn_find_pass(const tn_context *context, const char *name, const tn_pass_spec **spec)
{
    TN_GUARDED(tn_find_pass_spec(context->passes, name, spec));
}

tn_status tn_parse_rules(tn_context *context, const char *text)
{
    TN_GUARDED(
        tn_add_text_passes(context->passes, (tn_bytes){(const uint8_t *)text, strlen(text)}));
}

/* The file stays mapped, so that no output can replace it. */
static tn_status load_rules(tn_context *context, const char *path)
{
    tn_bytes text;
    TN_TRY_AT(tn_map_file(context->arena, path, &text), "%s", path);
    TN_TRY_AT(tn_add_text_passes(context->passes, text), "%s", path);
    return TN_OK;
}

tn_status tn_load_rules(tn_context *context, const char *path)
{
    TN_GUARDED(load_rules(context, path));
}

static tn_status register_function(tn_pass_registry *registry, const tn_rule_function *function)
{
    if (!function->name || !function->call || !function->arguments ||
        function->arguments[strspn(function->arguments, "vln?")] ||
        strlen(function->arguments) > TN_MOST_ARGUMENTS)
        return tn_fail(
            TN_INVALID,
            "a rule's function needs a name, a call, and a letter of 'vln?' for each argument");
    if (tn_find_rule_function(registry, function->name))
        return tn_fail(TN_INVALID, "the function %s is already registered", function->name);
    *tn_map_slot(registry->arena, &registry->functions, function->name) = (void *)function;
    return TN_OK;
}

tn_status tn_register_rule_function(tn_context *context, const tn_rule_function *function)
{
    TN_GUARDED(register_function(context->passes, function));
}
