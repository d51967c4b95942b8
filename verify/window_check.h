/* Checks a site's window at one width: it is proved if it can be, and attacked. */
#ifndef TN_VERIFY_WINDOW_CHECK_H
#define TN_VERIFY_WINDOW_CHECK_H

#include "verify/proof/proof.h"
#include "verify/site_check.h"

typedef struct tn_window_check {
    tn_site_checker *checker;
    tn_arena *scratch;
    tn_inference *whole;
    const tn_site *site;
    tn_site_window window;
    bool is_hasty; /* It gives up on a window that has no proof for all sizes at once. */

    /* Of the latest window. */
    tn_finding finding;
    tn_proof proof;
    const char *culprit;
    bool needs_surroundings; /* To rule out inputs on which it differs. */
} tn_window_check;

/* Cuts the window out with the margin that it asks for. */
tn_verification tn_check_window(tn_window_check *c);

#endif
