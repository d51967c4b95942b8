/* When slices and transposes that reorder an axis become a Gather. */
#ifndef TN_PASSES_LIBRARY_SLICES_H
#define TN_PASSES_LIBRARY_SLICES_H

#include <tenon/pass.h>

enum {
    TN_LEAST_RUN = 16,     /* Elements in a row from which a Gather copies as fast as a Slice. */
    TN_MOST_INDICES = 1024 /* That a Gather made by a rule may store. */
};

static inline tn_value *tn_make_gather(tn_rewrite *rw, tn_value *x, tn_value *indices, tn_dim axis)
{
    return tn_make_kind(rw, TN_GATHER, NULL, TN_ARGUMENTS({"axis", tn_integer(axis)}),
                        TN_INPUTS(x, indices));
}

#endif
