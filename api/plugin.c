#include <dlfcn.h>

#include "api/context.h"

static void unload(void *library)
{
    dlclose(library);
}

static tn_status load(tn_context *context, const char *path)
{
    /* Without a slash, dlopen would search the system's folders instead of this one. */
    const char *file = strchr(path, '/') ? path : tn_format(context->arena, "./%s", path);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return tn_fail(TN_INVALID, "cannot load the plugin: %s", dlerror());
    tn_arena_defer(context->arena, unload, library);

    const tn_plugin *plugin = dlsym(library, "tn_this_plugin");
    if (!plugin)
        return tn_fail(TN_INVALID, "%s: it is no tenon plugin, as it lacks TN_PLUGIN", path);
    if (plugin->abi_version != TN_ABI_VERSION)
        return tn_fail(TN_INVALID,
                       "%s: the plugin was built for ABI version %d, and this tenon has %d; "
                       "build it again",
                       path, plugin->abi_version, TN_ABI_VERSION);
    for (int i = 0; i < context->plugins.count; i++)
        if (context->plugins.at[i] == plugin)
            return TN_OK;
    TN_TRY_AT(plugin->register_all(context), "%s", path);
    TN_PUSH(context->arena, context->plugins, plugin);
    return TN_OK;
}

tn_status tn_load_plugin(tn_context *context, const char *path)
{
    TN_GUARDED(load(context, path));
}
