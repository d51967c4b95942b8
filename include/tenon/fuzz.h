/* Tries passes on seeded random graphs. */
#ifndef TENON_FUZZ_H
#define TENON_FUZZ_H

#include <tenon/pass.h>

#define TN_FUZZ_ROUNDS 5000
#define TN_FUZZ_TIMEOUT 30

typedef struct tn_fuzz_options {
    const char *passes; /* As in tn_optimise_options. */
    tn_target target;
    uint64_t seed;
    int64_t rounds;                /* How many graphs to make; 0 is TN_FUZZ_ROUNDS. */
    const char *const *test_files; /* Most graphs are then variations on those of their tests. */
    int test_file_count;
    bool has_format; /* Without one, the graphs are of each that the target reads. */
    tn_format_id format;
    int timeout;        /* Seconds for one graph; 0 is TN_FUZZ_TIMEOUT. */
    const char *folder; /* If not NULL, the graphs are saved there, and no pass is tried. */
} tn_fuzz_options;

typedef struct tn_fuzz_rule {
    const char *pass, *rule;
    int64_t fired;
    const char *failure; /* The first, or NULL. */
} tn_fuzz_rule;

/* It belongs to the context. */
typedef struct tn_fuzz_report {
    int64_t valid; /* The graphs that were tried, or saved. */
    const tn_fuzz_rule *rules;
    int rule_count, failure_count;
    const char *tests; /* A test file with a shrunk graph for each rule that failed, or NULL. */
} tn_fuzz_report;

/* A rule that fails is a finding, not a failure of the call, even if it crashes or hangs: the
 * passes run in child processes, so what they do to the caller's memory is not seen. */
TN_API tn_status tn_fuzz(tn_context *context, const tn_fuzz_options *options,
                         tn_fuzz_report *report);

#endif
