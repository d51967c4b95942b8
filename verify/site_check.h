/* Checks one site, whether of a patch, of a rule's instance or between two graphs: its window is
 * proved if it can be, and attacked either way. */
#ifndef TN_VERIFY_SITE_CHECK_H
#define TN_VERIFY_SITE_CHECK_H

#include "verify/subgraph.h"
#include "verify/verify.h"

/* For the sites of one model. Start it with the first four fields. */
typedef struct tn_site_checker {
    tn_arena *arena;
    const tn_runner *runner;
    tn_pool *pool;
    tn_run_options options; /* Those of the whole model, with one set of feeds. */

    /* Of the model's symbols, so that windows keep its constraints. Heavy ones get smaller ones. */
    tn_sizes sizes[TN_SIZE_SETS], small_sizes[TN_SIZE_SETS];
    bool has_sizes;
    tn_map passed;   /* Windows, by their fingerprints. */
    tn_map attacked; /* The patterns of windows that have withstood the attacks. */
    tn_map margins;  /* By the ops of a site: how wide its window had to be for a proof. */
} tn_site_checker;

/* Its texts are static, or lie in the call's `scratch`. */
typedef struct tn_site_verdict {
    tn_verdict verdict;
    bool is_proved;
    /* For TN_FAILED the difference; for TN_UNVERIFIED a static text about such patches in the
     * plural; for one that passed without a proof, what stood in the way. */
    const char *reason;
    bool may_differ;          /* It failed, or would have but for nodes far outside the window. */
    bool is_equal_over_reals; /* Even so. */
    const char *culprit;      /* The attack that showed it, or NULL. Static. */
    bool is_bounded;          /* The proof holds at the sizes that were tried. */
} tn_site_verdict;

/* `whole` is the inference of the first side's model. */
tn_site_verdict tn_check_site(tn_site_checker *checker, tn_arena *scratch, tn_inference *whole,
                              const tn_site *site);
/* The same on given operands alone: a tensor for each input of the window. */
tn_site_verdict tn_check_window_on(tn_site_checker *checker, tn_arena *scratch, tn_inference *whole,
                                   const tn_site_window *window, tn_feeds operands);

#endif
