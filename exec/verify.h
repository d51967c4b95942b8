/* Runs two graphs on the same inputs and compares them. */
#ifndef TN_EXEC_VERIFY_H
#define TN_EXEC_VERIFY_H

#include "exec/compare.h"
#include "exec/executor.h"
#include "exec/inputs.h"

/* Both models are inferred; `inference` is the first one's. */
tn_status tn_verify_graphs(tn_runtime *runtime, const tn_inference *inference, tn_graph *second,
                           const tn_run_options *options, tn_tolerance tolerance,
                           tn_verification *verification);

/* Runs both, already fed, in step with each other, and finds the first value of `first` that
 * differs from its namesake in `second`. NULL if none does. */
tn_status tn_find_divergence(tn_executor *first, tn_executor *second, tn_tolerance tolerance,
                             const tn_value **diverging);

#endif
