/* Running passes on a model. */
#ifndef TENON_OPTIMISE_H
#define TENON_OPTIMISE_H

#include <tenon/run.h>
#include <tenon/target.h>

/* A patch or, if it has a reason, a rule that declined. It is valid during the callback. */
typedef struct tn_event {
    int64_t number; /* Patches count from 1. */
    const char *pass, *rule, *reason;
    const tn_node *node;
    const tn_node *const *removed, *const *added;
    int removed_count, added_count;
    const char *doubt; /* With verify_each: why the patch is not proved, or NULL if it is. */
    bool is_bounded;   /* Its proof holds at the sizes tried, and not at all. */
} tn_event;

typedef struct tn_optimise_options {
    const char *passes; /* Such as "prune,cse,a=option:key=value"; NULL for the default pipeline. */
    tn_target target;
    bool has_max_growth, has_stop_after;
    int64_t max_growth; /* Bytes that folding may add; else a tenth of the file, or 128 KiB. */
    int64_t stop_after; /* The number of the last patch. */
    int threads;        /* For folding; 0 is one for each core. */
    bool time_passes;   /* Fills in the `seconds` of each tn_pass_record. */
    void (*observe)(void *observer, const tn_event *event);
    void *observer;
    const tn_run_options *verify_each; /* If not NULL, each patch is checked before it lands. */
    const char *skip; /* Passes and rules that do not run, such as "cse,arithmetic/drop-expand". */
    const tn_run_options
        *calibration; /* The feeds, ranges and seed for `float16` and `bfloat16`. */
} tn_optimise_options;

/* A patch that changes results. */
typedef struct tn_fault {
    int64_t patch;
    const char *pass, *rule, *node;
    const char *nodes;      /* A line for each that it removes (-) or adds (+). */
    const char *difference; /* The worst element. */
    const char *reproducer; /* A file on which `tenon test` fails, or NULL. */
} tn_fault;

/* How many patches could not be checked for one reason. */
typedef struct tn_unchecked {
    const char *reason;
    int64_t count;
} tn_unchecked;

typedef struct tn_pass_record {
    const char *name;
    int64_t patches, declines;
    double seconds;
} tn_pass_record;

/* A node that `float16` or `bfloat16` left in float32. */
typedef struct tn_kept_node {
    const char *node, *op;
    const char *cause; /* One word, such as "overflow". */
    const char *reason;
} tn_kept_node;

typedef struct tn_mixed_precision {
    tn_dtype dtype;
    int converted, casts; /* Nodes that now compute in it; casts that were added. */
    const tn_kept_node *kept;
    int kept_count;
    int masks;                             /* Constants whose huge negative numbers were raised. */
    int64_t weight_bytes, converted_bytes; /* Of all float constants; of those in that dtype. */
    double error;  /* |a - b| / |a| of the worst output, on the inputs that it ran on, */
    bool is_drawn; /* and whether some of those were drawn. */
} tn_mixed_precision;

/* It belongs to the model. */
typedef struct tn_optimisation {
    int64_t patches;
    const tn_pass_record *passes; /* Each pass once, in the order of its first run. */
    int pass_count;

    /* With verify_each. The passes stop at a fault, and that patch is not made. */
    int64_t checked;
    const tn_unchecked *unchecked;
    int unchecked_count;
    const tn_fault *fault;
    int64_t proved;         /* Among those that were checked, */
    int64_t bounded_proofs; /* and among these, only at the sizes tried. */

    const tn_mixed_precision *mixed_precision; /* NULL unless `float16` or `bfloat16` ran. */
} tn_optimisation;

/* Changes the model in place, and does not compare its outputs: keep a clone for tn_verify.
 * After a failure the model is still valid, with the patches made so far, unless memory ran out.
 * `summary` may be NULL. */
TN_API tn_status tn_optimise(tn_model *model, const tn_optimise_options *options,
                             tn_optimisation *summary);

/* For when a model fails verification after tn_optimise: optimises copies of the original again,
 * checking each patch, and then bisects. `*fault` belongs to the original; NULL if there is none.
 */
TN_API tn_status tn_find_fault(tn_model *original, const tn_optimise_options *options,
                               const tn_run_options *run, tn_tolerance tolerance,
                               const tn_fault **fault);

/* What `passes` is by default. */
TN_API const char *tn_default_passes(tn_target target);

#endif
