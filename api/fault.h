/* From results that differ to the patch at fault, and from there to a small test. */
#ifndef TN_API_FAULT_H
#define TN_API_FAULT_H

#include "api/context.h"

/* optimise.c: tn_optimise, but a fault gets no reproducer. `site` is NULL, or gets the nodes at
 * which the fault lies. */
tn_status tn_run_passes(tn_model *model, const tn_optimise_options *options,
                        tn_optimisation *summary, tn_nodes *site);

/* fault.c: the second half of tn_find_fault, for an original that differs after `patches`. */
tn_status tn_bisect(tn_model *original, const tn_optimise_options *options,
                    const tn_run_options *run, tn_tolerance tolerance, int64_t patches,
                    tn_fault **fault);

/* reproducer.c */

/* A test on which the fault's rule goes wrong too, cut from around `site` in a model that is about
 * to get that patch. NULL if none is found. */
const char *tn_reproducer_of(tn_arena *arena, const tn_fault *fault, tn_nodes site,
                             const tn_optimise_options *options);
/* A test for `tenon test`, which checks the passes on the model; NULL if the model has no text. */
const char *tn_test_of(tn_arena *arena, const tn_model *model, const char *pass, const char *rule,
                       const tn_optimise_options *options);

/* Adds a graph's lines as a test file has them. */
void tn_text_indented(tn_text *text, const char *graph);

#endif
