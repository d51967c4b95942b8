/* What the rules on slices and on concatenations share, with each other and with transposes. */
#ifndef TN_PASSES_LIBRARY_SLICES_H
#define TN_PASSES_LIBRARY_SLICES_H

#include "passes/library/match.h"

enum {
    TN_MOST_PARTS = 64,    /* So that flattening a long chain does not take quadratic time. */
    TN_LEAST_RUN = 16,     /* Elements in a row from which a Gather copies as fast as a Slice. */
    TN_MOST_INDICES = 1024 /* That a Gather made by a rule may store. */
};

/* A range of numbers for each axis, if the node keeps the axes and can be written so. */
bool tn_read_ranges(const tn_node *slice, tn_slice_item *items);
/* From such ranges. */
tn_value *tn_make_slice(tn_rewrite *rw, tn_value *x, const tn_slice_item *items);

/* pieces.c */
tn_match tn_slices_into_split(tn_rewrite *rw, tn_node *slice);
tn_match tn_rejoin_pieces(tn_rewrite *rw, tn_node *concat);
tn_match tn_restack(tn_rewrite *rw, tn_node *stack);
tn_match tn_take_part(tn_rewrite *rw, tn_node *node);

#endif
