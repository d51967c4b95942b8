/* Passes that only one test file sees. */
#include "passes/rules/rules.h"
#include "testkit/test_file.h"

tn_context *tn_context_within(tn_arena *arena, const tn_context *context)
{
    tn_context *inner = TN_DUP(arena, tn_context, context, 1);
    inner->passes = TN_DUP(arena, tn_pass_registry, context->passes, 1);
    inner->passes->arena = arena;
    inner->passes->specs = (tn_pass_specs){0};
    inner->passes->heads = (tn_map){0};
    for (int i = 0; i < context->passes->specs.count; i++)
        TN_PUSH(arena, inner->passes->specs, context->passes->specs.at[i]);
    return inner;
}

tn_status tn_overlay_rules(tn_context *context, const char *path, const char *text,
                           tn_pass_specs *passes)
{
    tn_pass_registry *registry = context->passes;
    tn_bytes contents = {(const uint8_t *)text, text ? strlen(text) : 0};
    TN_TRY(text ? TN_OK : tn_map_file(registry->arena, path, &contents));
    TN_TRY(tn_read_rules(registry, contents, false, passes));
    for (int i = 0; i < passes->count; i++) {
        const char *name = passes->at[i]->name;
        if (tn_find_pass_spec(registry, name, &(const tn_pass_spec *){NULL}) != TN_OK)
            registry->loaded = tn_format(registry->arena, "%s,%s", registry->loaded, name);
        TN_PUSH(registry->arena, registry->specs, passes->at[i]);
    }
    return TN_OK;
}
