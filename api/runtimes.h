/* From a tn_runtime_spec to a runner. */
#ifndef TN_API_RUNTIMES_H
#define TN_API_RUNTIMES_H

#include "api/context.h"
#include "verify/runners/foreign.h"

static inline const tn_runtime_spec *tn_runtime_of_side(const tn_run_options *options, int side)
{
    return side > 0 && options->second_runtime ? options->second_runtime : options->runtime;
}

/* `spec` may be NULL. */
bool tn_is_own_runtime(const tn_runtime_spec *spec);
bool tn_is_same_runtime(const tn_runtime_spec *a, const tn_runtime_spec *b);
/* As --runtime spells it. */
const char *tn_runtime_label(tn_arena *arena, const tn_runtime_spec *spec);

/* For the incident's graph. It lives as long as the runtime, and so must the incident. A runtime
 * that cannot be loaded is TN_UNSUPPORTED. */
tn_status tn_choose_runner(tn_runtime *runtime, const tn_runtime_spec *spec, const char *device,
                           int threads, tn_incident *incident, const tn_runner **runner);

#endif
