/* Comparing a graph with the one that a test expects. */
#ifndef TN_TESTKIT_MATCH_H
#define TN_TESTKIT_MATCH_H

#include "graph/text/text.h"

/* Reads an expected graph, which takes its format from `like` and may elide constants. */
tn_status tn_scan_expected(tn_arena *parent, const tn_model *like, tn_scanner text,
                           tn_model **expected);
/* Fails, naming the first difference, unless they have one structure. Inputs and outputs are
 * paired by name, and other nodes by their edges. Floats may differ by rounding. */
tn_status tn_match_models(tn_arena *scratch, const tn_model *expected, const tn_model *actual);

/* Without a header, as a test would have it. */
const char *tn_expectation_text(tn_arena *arena, const tn_model *model);
/* Both texts as one, each line marked with "- ", "+ " or, if both have it, "  ". */
const char *tn_diff_models(tn_arena *arena, const tn_model *expected, const tn_model *actual);

/* The tolerance for numbers that someone has typed, or computed in another order. */
double tn_written_rtol(tn_dtype dtype);

#endif
