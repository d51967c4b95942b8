/* What the parts of tn_verify_graphs share. */
#ifndef TN_VERIFY_VERIFIER_H
#define TN_VERIFY_VERIFIER_H

#include "verify/alignment.h"
#include "verify/site_check.h"

/* A site whose window differs. */
typedef struct tn_suspect {
    const tn_site *site;
    const char *difference; /* NULL if nodes far outside the window may explain it. */
    const char *culprit;
    bool is_proved; /* Over the reals, so it overflows or breaks at some size. */
} tn_suspect;

/* What the sites of one alignment showed. */
typedef struct tn_tally {
    const tn_alignment *alignment;
    int proved, sampled, bounded;
    const char *doubt; /* Why the first that is not proved is not. */
    TN_VEC(tn_suspect) suspects;
    TN_VEC(const tn_site *) unproved; /* Apart from the suspects. */
} tn_tally;

/* What is known of where the graphs differ. Each part is worked out when it is first needed. */
typedef struct tn_examination {
    const tn_sketch *sketches[TN_SIDES]; /* Of the latest ordinary run in which they agreed, */
    bool have_agreed;                    /* or else of one in which they did not. */
    const tn_alignment *alignment;

    bool is_examined;
    tn_site_checker checker;
    tn_tally tally;
    tn_tally best; /* The same, unless larger windows around all suspects agree. */
} tn_examination;

typedef struct tn_verifier {
    tn_arena *arena;
    const tn_comparison *comparison;
    tn_verification *result;
    tn_program programs[TN_SIDES];   /* Their fetches correspond in order. */
    void *pair;                      /* Or NULL: for their runner's run_both. */
    tn_values outputs, counterparts; /* The first one's, and the second one's. */
    tn_examination *examination;

    const tn_inference *inference; /* That inputs are made for: the comparison's, or with ranks. */
    tn_nodes inputs;
    const tn_columns *columns;  /* Of the comparison's first graph, once inputs were drawn. */
    tn_input_set basis, latest; /* The first that both graphs ran on, and the last one. */

    tn_criterion criterion;
    int64_t max_iterations;
    const tn_tensor **held; /* See tn_perturbation. For the first graph. */

    const tn_value *handle; /* An output that is one. */
    bool saw_variety, saw_nan;
    bool saw_gross_noise; /* More than an amplified rounding that just misses the tolerance. */
    bool *is_filled;      /* By output: whether it has had elements, or never can. */
    bool saw_reals;       /* Whether the outputs have held more than counts and sizes. */
} tn_verifier;

static inline tn_run_request tn_latest_request(const tn_verifier *v)
{
    return (tn_run_request){v->latest.feeds, v->max_iterations, v->comparison->pool};
}

/* Then equal structure means equal results, and the runs only check the proofs. */
static inline bool tn_is_on_own_kernels(const tn_verifier *v)
{
    return v->comparison->site_runner == v->comparison->runners[TN_FIRST];
}

enum { TN_NEAR_MISS = 16 }; /* Tolerances. */

/* An output that differs. */
typedef struct tn_mismatch {
    int output;
    const tn_tensor *expected, *actual;
    tn_difference difference;
    bool is_local;      /* It is within the whole tensor's tolerance, but not the local one. */
    bool is_near_miss;  /* The first graph amplifies rounding to a few times the tolerance. */
    bool is_degenerate; /* An input holds one number throughout. */
    const char *excuse; /* Why it is taken for noise, if it is. */
} tn_mismatch;

/* input_search.c */

/* Tests the input sets that the comparison's current feeds call for. */
tn_status tn_test_feed_set(tn_verifier *v, bool is_last_set, tn_finding *finding);

/* differential.c */

/* Generates the latest input set, runs both graphs on it and compares. `spec` need not name the
 * options. */
tn_status tn_test_input_set(tn_verifier *v, tn_input_spec spec, tn_finding *finding);
void tn_release_latest(tn_verifier *v);
/* The first output that has been empty in every run, but need not be; or NULL. */
const tn_value *tn_unfilled_output(const tn_verifier *v);

/* preconditions.c */

/* Whether the whole graph could give a window the latest inputs, as far as sizes and the nodes of
 * the window show. It runs both sides again. */
bool tn_meets_preconditions(const tn_verifier *v);

/* noise.c */

/* TN_AGREE for a local mismatch that cancellation explains, TN_NOISY for one that may be rounding,
 * and else TN_DIFFER. It runs the graphs again, and may narrow the mismatch's difference. */
tn_finding tn_classify_mismatch(const tn_verifier *v, tn_mismatch *m, bool are_inputs_exact);

/* widen.c */

/* After noise: whether both graphs pass in a wider float dtype. If so, that becomes the result. */
bool tn_agree_when_widened(const tn_verifier *v, const tn_run_options *options);
/* On the latest inputs: TN_AGREE if the second graph's output is what the first one gives in
 * float64, and TN_NOISY if it is much nearer to that than the first one's own. */
tn_finding tn_hold_against_float64(const tn_verifier *v, const tn_mismatch *m);

/* attacks.c: both leave the finding TN_AGREE or TN_DIFFER, if it was TN_AGREE. */

/* Tries unusual inputs, as far as the budget goes. */
tn_status tn_run_attacks(tn_verifier *v, const tn_aim *aim, tn_finding *finding);
/* Tries other numbers and sizes, on any graph, while an output has only been empty. */
tn_status tn_fill_outputs(tn_verifier *v, tn_finding *finding);

/* examination.c */

/* NULL for a window, and for graphs of two formats. */
const tn_alignment *tn_alignment_of(const tn_verifier *v);
bool tn_has_suspects(const tn_verifier *v);
/* For attacks on the whole graphs, which carry a site's difference back to their inputs. */
tn_aim tn_aim_at_sites(const tn_verifier *v);
/* For an output whose mismatch was taken for noise: the result of a site on the way to it that
 * differs even on equal operands; or NULL. */
const tn_value *tn_blame_site(const tn_verifier *v, const tn_value *output);
/* Whether the first tensor to differ comes from a node that both graphs have, after sites that only
 * round differently. In an attack that need not be proved, if the node has steps. */
bool tn_only_amplifies(const tn_verifier *v, const tn_value *diverging, bool is_attack);
/* Whether every difference between the graphs lies in a site that has passed, or is proved. */
bool tn_rests_on_sites(const tn_verifier *v, bool needs_proofs);
/* Adds to the result what the sites showed. */
void tn_report_sites(const tn_verifier *v);

/* quantisers.c */

/* For an output whose mismatch was taken for noise: whether it starts with a fault, at a point up
 * to which both graphs have the same codes. */
bool tn_diverges_before_quantisers(const tn_verifier *v, const tn_value *output,
                                   bool are_inputs_exact);

/* divergence.c */

/* The value of that name that the program computes or has as a constant; or NULL. */
const tn_value *tn_counterpart_in(const tn_program *program, const tn_value *value);
/* Runs both on the latest inputs, in lockstep, and finds the first value on the way to `output`
 * that differs from its match in the second graph. `output` may be NULL. */
tn_status tn_find_divergence(const tn_verifier *v, const tn_value *output, tn_tensor_observer each,
                             const tn_value **diverging);

#endif
