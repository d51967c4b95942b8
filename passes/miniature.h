/* A window of convolutions and elementwise ops does the same at every pixel, so a few pixels test
 * it as well as all of them do. */
#ifndef TN_PASSES_MINIATURE_H
#define TN_PASSES_MINIATURE_H

#include "graph/graph.h"

typedef struct tn_resizing {
    tn_dim from, to;
} tn_resizing;

typedef TN_VEC(tn_resizing) tn_miniature;

/* Smaller sizes for the inputs among `sources`, which `sides` read; none if they need the real
 * ones. Sizes that were equal stay equal, others stay apart, and each keeps its remainder by the
 * strides. */
tn_miniature tn_plan_miniature(tn_arena *arena, const tn_nodes sides[2], const tn_values *sources);
tn_shape tn_miniature_shape(tn_arena *arena, const tn_miniature *miniature, tn_shape shape);

#endif
