/* What a fitted model tells of the numbers that it was fitted to. Ages or prices that are drawn
 * between -1 and 1 would all take one path through a tree, and saturate a classifier. */
#ifndef TN_VERIFY_TYPICAL_FEATURES_H
#define TN_VERIFY_TYPICAL_FEATURES_H

#include "verify/vocabulary.h"

/* Some numbers for each of the `width` features that the node reads; NULL if it tells of none. */
const tn_words *tn_typical_features(tn_arena *arena, const tn_node *node, int width);

#endif
