/* Checks one patch before it lands: the nodes that it removes run against those that it adds. */
#ifndef TN_VERIFY_PATCH_CHECK_H
#define TN_VERIFY_PATCH_CHECK_H

#include "verify/subgraph.h"
#include "verify/verify.h"

/* For the patches of one model. Start it with the first four fields. */
typedef struct tn_patch_checker {
    tn_arena *arena;
    const tn_runner *runner;
    tn_pool *pool;
    tn_run_options options; /* Those of the whole model, with one set of feeds. */

    /* Of the model's symbols, so that windows keep its constraints. Heavy ones get smaller ones. */
    tn_sizes sizes[TN_SIZE_SETS], small_sizes[TN_SIZE_SETS];
    bool has_sizes;
    tn_map probed; /* The structural hashes of windows that have passed their probes. */
} tn_patch_checker;

/* `whole` is the inference of the patch's model. The reason for TN_FAILED is the difference, and
 * lies in `scratch`; that for TN_UNVERIFIED is a static text about such patches in the plural. */
tn_verification tn_check_patch(tn_patch_checker *checker, tn_arena *scratch, tn_inference *whole,
                               const tn_proposal *proposal);

#endif
