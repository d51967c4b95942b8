/* tenon's own executor as a runner. */
#ifndef TN_VERIFY_RUNNERS_TENON_H
#define TN_VERIFY_RUNNERS_TENON_H

#include "kernels/job.h"
#include "verify/runner.h"

/* On that device, or the CPU if it is NULL. It has every optional ability, and its reference
 * prefers the plain kernels, which sum in float64. Both live as long as the runtime. */
const tn_runner *tn_tenon_runner(tn_runtime *runtime, const char *device);

#endif
