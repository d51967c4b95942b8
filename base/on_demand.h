/* Shared libraries that are loaded when first needed, because starting them would take longer than
 * many commands do. */
#ifndef TN_BASE_ON_DEMAND_H
#define TN_BASE_ON_DEMAND_H

#include <stdatomic.h>

#include "base/base.h"

typedef struct tn_on_demand {
    const char *file;
    const char *const *names; /* Ends with NULL. */
    atomic_bool is_loaded;
} tn_on_demand;

#define TN_POINTER_TO(function) __typeof__(function) *(function);
#define TN_NAME_OF(function) #function,

/* Defines `name`, with a pointer of the same name for each function that `LIST` applies its
 * argument to. They may be called once TN_LOAD(name) has succeeded. */
#define TN_ON_DEMAND(name, file, LIST) \
    static struct {                    \
        tn_on_demand library;          \
        LIST(TN_POINTER_TO)            \
    }(name) = {{file, (const char *const[]){LIST(TN_NAME_OF) NULL}}}

#define TN_LOAD(name) tn_load_on_demand(&(name).library, &(name).library + 1)

/* Safe on any thread. The library is never unloaded. */
tn_status tn_load_on_demand(tn_on_demand *library, void *pointers);

#endif
