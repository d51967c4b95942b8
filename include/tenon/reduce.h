/* Shrinking a model for as long as something goes on failing on it. */
#ifndef TENON_REDUCE_H
#define TENON_REDUCE_H

#include <tenon/run.h>

/* A model, and values for its inputs. An input that tenon cannot draw has none. */
typedef struct tn_candidate {
    tn_model *model;
    const tn_named_tensor *feeds;
    int feed_count;
} tn_candidate;

/* How a candidate fails. The strings must last until the next test. */
typedef struct tn_symptom {
    /* NULL if it does not. Two messages are the same failure if their words are, apart from
     * numbers, paths and the model's names. */
    const char *message;
    /* Or NULL for the message. A node, tensor or op that this names is tried first. */
    const char *details;
    bool is_other; /* It is not the original's failure, whatever its words. */
} tn_symptom;

/* Each callback gets a model of its own, which it may change, and which ends with the call. A
 * status other than TN_OK ends the reduction, with that status. */
typedef struct tn_reduce_options {
    /* If NULL, a candidate fails if tn_verify of it against itself does, which takes two devices or
     * runtimes in `run`. */
    tn_status (*test)(void *context, const tn_candidate *candidate, tn_symptom *symptom);
    /* Or NULL. Gets the original once it has failed twice, and then each smaller case. */
    tn_status (*observe)(void *context, const tn_candidate *best, int tests);
    void *context;
    /* The test may not read the feeds. Where plain inputs lose the failure, they then get their
     * values as defaults. */
    bool may_ignore_feeds;
    const tn_run_options *run; /* The original's inputs. With `test`, one set at most. */
    tn_tolerance tolerance;
} tn_reduce_options;

typedef enum tn_reduction_end {
    TN_REDUCED,      /* As far as it goes, which may be not at all. */
    TN_NEVER_FAILED, /* The original does not fail. */
    TN_FLAKY,        /* A case that had failed was tested again, and did not fail in that way. */
} tn_reduction_end;

typedef struct tn_reduction {
    tn_reduction_end end;
    tn_candidate best;         /* Free its model, to which the feeds and the strings belong. */
    const char *message;       /* Of its failure; or NULL. */
    const char *other_message; /* Of the latest failure of another kind; or NULL. */
    bool has_suspect;          /* The first failure named a node or an op of the model. */
    int tests, passes, other_failures;
} tn_reduction;

/* Drops nodes, turns tensors into inputs with the values that they had, and makes sizes smaller.
 * No candidate has a fault, as tn_model_check finds them, at a node that had none. */
TN_API tn_status tn_reduce(tn_model *model, const tn_reduce_options *options,
                           tn_reduction *reduction);

#endif
