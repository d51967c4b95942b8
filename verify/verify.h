/* Has two runners run two graphs on the same inputs, and compares the results. */
#ifndef TN_VERIFY_VERIFY_H
#define TN_VERIFY_VERIFY_H

#include "verify/compare.h"
#include "verify/inputs.h"
#include "verify/runner.h"
#include "verify/site.h"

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
    TN_NOISY,      /* They differ, but rounding may explain it. */
    TN_ALL_NAN,    /* The first graph gave nothing else. */
    TN_REFUSED,    /* The first graph does not run on these inputs. */
    TN_NO_INPUTS,  /* None could be generated. */
    TN_EMPTY,      /* No inputs were found that give the outputs elements. */
    TN_CANNOT_RUN, /* A runner lacks something, such as a kernel. */
} tn_finding;

static inline bool tn_is_worth_retrying(tn_finding finding)
{
    return finding == TN_ALL_NAN || finding == TN_REFUSED || finding == TN_NO_INPUTS;
}

/* How hard to attack, and where. */
typedef struct tn_aim {
    int64_t budget;              /* In elements of all tensors in all runs; 0 for no attack. */
    const tn_critical *critical; /* NULL for only those attacks that suit any graph. */
    const char *culprit;         /* Or NULL: the name of those to try first. */
    int runs;                    /* That the budget is raised to, for a large graph. */
} tn_aim;

/* Both models are inferred. */
typedef struct tn_comparison {
    tn_arena *arena; /* For the programs, and all else that lasts as long as the comparison. */
    tn_pool *pool;   /* For the inputs. */
    const tn_runner *runners[TN_SIDES];
    tn_inference *inference; /* The first one's. */
    tn_graph *second;
    const tn_run_options *options;
    tn_tolerance tolerance;
    tn_tensor_observer each_tensor;
    const tn_runner *site_runner;     /* For the windows where they differ; NULL for none. */
    struct tn_conversion *conversion; /* Or NULL. It judges the runs, and there are no attacks. */

    bool is_window;      /* Outputs correspond in order, and the tolerance is tight. */
    tn_inference *whole; /* Of the graph that the window was cut from, */
    const tn_value *const
        *originals[TN_SIDES]; /* and its values, by side and id; NULL for new ones. */
    const tn_sizes *sizes;    /* Or NULL: for each set, symbols that have theirs already. */
    tn_aim aim;
    const char **culprit;     /* Or NULL. It gets the name of an attack that shows a difference. */
    bool *needs_surroundings; /* Set if a window differs on inputs that its graph rules out. */
    tn_finding *finding;      /* Or NULL. It is set if the graphs could be loaded. */
} tn_comparison;

/* Running out of memory leaves it unverified. */
tn_status tn_verify_graphs(const tn_comparison *comparison, tn_verification *verification);

/* What to search from for that set of sizes. */
tn_size_hint tn_hint_for(int set, const tn_sizes *first);

#endif
