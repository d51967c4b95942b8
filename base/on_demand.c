#include "base/on_demand.h"

#include <dlfcn.h>
#include <pthread.h>

static tn_status load(tn_on_demand *library, char *pointers)
{
    void *handle = dlopen(library->file, RTLD_NOW | RTLD_LOCAL), *function = handle;
    for (size_t i = 0; function && library->names[i]; i++) {
        function = dlsym(handle, library->names[i]);
        memcpy(pointers + i * sizeof function, &function, sizeof function);
    }
    if (!function)
        return tn_fail(TN_UNSUPPORTED, "this needs %s, which cannot be loaded: %s", library->file,
                       dlerror());
    library->is_loaded = true;
    return TN_OK;
}

tn_status tn_load_on_demand(tn_on_demand *library, void *pointers)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (library->is_loaded)
        return TN_OK;
    pthread_mutex_lock(&lock);
    tn_status status = library->is_loaded ? TN_OK : load(library, pointers);
    pthread_mutex_unlock(&lock);
    return status;
}
