/* Finding the CUDA back end. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/context.h"
#include "kernels/gpu/back_end.h"
#include "kernels/gpu/device.h"

#define LIBRARY "libtenon-cuda.so"

/* Of the program or the shared library that this code is in, with its last slash. */
static const char *own_folder(tn_arena *arena)
{
    static const char landmark;
    char path[PATH_MAX];
    struct link_map *object;
    if (!dladdr1(&landmark, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP) ||
        !realpath(*object->l_name ? object->l_name : "/proc/self/exe", path))
        return "/";
    return tn_strndup(arena, path, (size_t)(strrchr(path, '/') + 1 - path));
}

static tn_status find_library(tn_arena *arena, const char **path)
{
    const char *given = getenv("TENON_GPU_BACK_END"), *folder = own_folder(arena);
    if (given && *given) {
        *path = strchr(given, '/') ? given : tn_format(arena, "./%s", given);
        return access(*path, F_OK) == 0
                   ? TN_OK
                   : tn_fail(TN_UNSUPPORTED, "no GPU back end: %s does not exist", given);
    }
    const char *const places[] = {"", TN_LIBRARIES_FROM_COMMAND "/"};
    for (int i = 0; i < TN_COUNT(places); i++) {
        *path = tn_format(arena, "%s%s" LIBRARY, folder, places[i]);
        if (access(*path, F_OK) == 0)
            return TN_OK;
    }
    return tn_fail(TN_UNSUPPORTED,
                   "no GPU back end: " LIBRARY " is not in %s; it is built only where CMake "
                   "finds the CUDA toolkit and cuDNN",
                   folder);
}

static tn_status load(tn_context *context)
{
    if (tn_kernels_device(context->kernels, TN_GPU))
        return TN_OK;
    const char *path;
    TN_TRY(find_library(context->arena, &path));
    /* It is never unloaded, since CUDA's libraries start threads. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return tn_fail(TN_UNSUPPORTED,
                       "no GPU back end: it cannot be loaded (%s); the folders of cuBLAS and cuDNN "
                       "may have to be in LD_LIBRARY_PATH",
                       dlerror());
    const tn_back_end *back_end = dlsym(library, "tn_this_back_end");
    if (!back_end || back_end->version != TN_BACK_END_VERSION)
        return tn_fail(TN_UNSUPPORTED, "no GPU back end: %s was not built with this tenon", path);
    TN_TRY(back_end->find_gpu(tn_set_error));
    return tn_add_gpu(context->kernels, back_end);
}

tn_status tn_load_gpu(tn_context *context)
{
    TN_GUARDED(load(context));
}
