/* Hashes by which a window is known again. */
#ifndef TN_VERIFY_FINGERPRINT_H
#define TN_VERIFY_FINGERPRINT_H

#include "verify/subgraph.h"

/* Of all but names; 0 for a window with weights or bodies, which is seldom seen twice. */
uint64_t tn_fingerprint_of(const tn_site_window *window);
/* Of all but fixed sizes and weights, on which no attack's result depends. It must be inferred. */
uint64_t tn_pattern_of(const tn_site_window *window, bool is_proved);

#endif
