/* What rules share about padding. */
#ifndef TN_PASSES_LIBRARY_PADS_H
#define TN_PASSES_LIBRARY_PADS_H

#include "passes/library/match.h"

/* Whether the node pads with that number in every run. */
bool tn_pads_with(const tn_node *pad, double fill);
/* `x` with those margins, filled as `like` does it; `x` itself if there are none. NULL unless all
 * of them are numbers. */
tn_value *tn_make_pad(tn_rewrite *rw, tn_value *x, const tn_node *like, const tn_dim *before,
                      const tn_dim *after);

/* Adds to the padding of a window, which is then explicit. False if it would crop, or pass
 * the limit. */
bool tn_widen(tn_window *window, int index, tn_dim before, tn_dim after);
/* The same with all the margins of a Pad. Returns NULL, or the reason why not. */
const char *tn_add_to_window(tn_window *window, const tn_node *pad);

#endif
