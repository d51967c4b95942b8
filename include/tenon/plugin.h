/* Shared objects that add ops, kernels and passes to a context. */
#ifndef TENON_PLUGIN_H
#define TENON_PLUGIN_H

#include <tenon/context.h>
#include <tenon/kinds.h>
#include <tenon/version.h>

/* A plugin loads only into a tenon with the same number, since it compiles in the sizes of structs
 * and the numbers of kinds. */
#define TN_ABI_VERSION ((TN_VERSION_MAJOR * 1000 + TN_VERSION_MINOR) * 1000 + TN_KIND_COUNT)

typedef struct tn_plugin {
    int abi_version;
    tn_status (*register_all)(tn_context *context);
} tn_plugin;

/* Defined by each plugin, once: `TN_PLUGIN(register_all);` */
TN_API const tn_plugin tn_this_plugin;
#define TN_PLUGIN(register_all) const tn_plugin tn_this_plugin = {TN_ABI_VERSION, register_all}

/* Runs the file's code. It stays loaded as long as the context lives, and loading it again does
 * nothing. A program that links tenon statically must export its symbols to the plugin. */
TN_API tn_status tn_load_plugin(tn_context *context, const char *path);

#endif
