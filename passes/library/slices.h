/* What the rules on slices and on concatenations share, with each other and with transposes. */
#ifndef TN_PASSES_LIBRARY_SLICES_H
#define TN_PASSES_LIBRARY_SLICES_H

#include <tenon/pass.h>

enum {
    TN_MOST_PARTS = 64,    /* So that flattening a long chain does not take quadratic time. */
    TN_LEAST_RUN = 16,     /* Elements in a row from which a Gather copies as fast as a Slice. */
    TN_MOST_INDICES = 1024 /* That a Gather made by a rule may store. */
};

static inline tn_value *tn_make_gather(tn_rewrite *rw, tn_value *x, tn_value *indices, tn_dim axis)
{
    return tn_make_kind(rw, TN_GATHER, NULL, TN_ARGUMENTS({"axis", tn_integer(axis)}),
                        TN_INPUTS(x, indices));
}

/* pieces.c */
tn_match tn_slices_into_split(tn_rewrite *rw, tn_node *slice);
tn_match tn_rejoin_pieces(tn_rewrite *rw, tn_node *concat);
tn_match tn_restack(tn_rewrite *rw, tn_node *stack);
tn_match tn_take_part(tn_rewrite *rw, tn_node *node);

#endif
