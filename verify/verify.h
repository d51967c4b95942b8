/* Runs two graphs on the same inputs and compares them. */
#ifndef TN_VERIFY_VERIFY_H
#define TN_VERIFY_VERIFY_H

#include "exec/executor.h"
#include "verify/compare.h"
#include "verify/inputs.h"

typedef struct tn_tensor_observer {
    void (*observe)(void *observer, const tn_tensor_error *error); /* Or NULL. */
    void *observer;
} tn_tensor_observer;

/* The sets of sizes that a check runs at. */
enum { TN_FIRST_SIZES, TN_OTHER_SIZES, TN_LEAST_SIZES, TN_SIZE_SETS };

/* Unless they agree, the error's message says more. */
typedef enum tn_finding {
    TN_AGREE,
    TN_DIFFER,
    TN_NOISY,      /* They differ about as much as the first graph does from itself. */
    TN_ALL_NAN,    /* Other inputs may do better, */
    TN_REFUSED,    /* as here, where the first graph refused them, */
    TN_NO_INPUTS,  /* and here, where there were none. */
    TN_EMPTY,      /* No inputs were found that give the outputs elements. */
    TN_CANNOT_RUN, /* A kernel is missing. */
} tn_finding;

static inline bool tn_is_worth_retrying(tn_finding finding)
{
    return finding == TN_ALL_NAN || finding == TN_REFUSED || finding == TN_NO_INPUTS;
}

typedef enum tn_probing { TN_PROBE_IF_CHEAP, TN_PROBE_NEVER, TN_PROBE_ALWAYS } tn_probing;

/* Both models are inferred. */
typedef struct tn_comparison {
    tn_runtime *runtime;
    const tn_inference *inference; /* The first one's. */
    tn_graph *second;
    const tn_run_options *options;
    tn_tolerance tolerance;
    tn_tensor_observer each_tensor;

    bool is_window;      /* Outputs correspond in order, and the tolerance is tight. */
    tn_inference *whole; /* Of the graph that the window was cut from, */
    const tn_value *const *originals[2]; /* and its values, by side and id; NULL for new ones. */
    const tn_sizes *sizes; /* Or NULL: for each set, symbols that have theirs already. */
    tn_probing probing;
    tn_finding *finding; /* Or NULL. It is set if the graphs could be planned. */
} tn_comparison;

/* Running out of memory leaves it unverified. */
tn_status tn_verify_graphs(const tn_comparison *comparison, tn_verification *verification);

/* What to search from for that set of sizes. */
tn_size_hint tn_hint_for(int set, const tn_sizes *first);

#endif
