/* Runs two graphs on the same inputs and compares them. */
#ifndef TN_EXEC_VERIFY_H
#define TN_EXEC_VERIFY_H

#include "exec/compare.h"
#include "exec/executor.h"
#include "exec/inputs.h"

typedef struct tn_tensor_observer {
    void (*observe)(void *observer, const tn_tensor_error *error); /* Or NULL. */
    void *observer;
} tn_tensor_observer;

/* Both models are inferred. */
typedef struct tn_trial {
    tn_runtime *runtime;
    const tn_inference *inference; /* The first one's. */
    tn_graph *second;
    const tn_run_options *options;
    tn_tolerance tolerance;
    tn_tensor_observer each_tensor;

    bool is_window;        /* Outputs correspond in order, and the tolerance is tight. */
    const tn_sizes *sizes; /* Or NULL: for each of two samples, symbols that have theirs already. */
    bool once;             /* One sample will do. */
} tn_trial;

tn_status tn_verify_graphs(const tn_trial *trial, tn_verification *verification);

/* Runs both, already fed, in step with each other, and finds the first value of `first` that
 * differs from its namesake in `second`; NULL if none does. With an observer, it goes on to the
 * end. */
tn_status tn_find_divergence(tn_executor *first, tn_executor *second, tn_tolerance tolerance,
                             tn_tensor_observer each, const tn_value **diverging);

#endif
