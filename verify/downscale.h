/* A window of convolutions and elementwise ops does the same at every pixel, so a few pixels test
 * it as well as all of them do. */
#ifndef TN_VERIFY_DOWNSCALE_H
#define TN_VERIFY_DOWNSCALE_H

#include "graph/graph.h"

typedef struct tn_resizing {
    tn_dim from, to;
} tn_resizing;

typedef TN_VEC(tn_resizing) tn_downscaling;

/* Smaller sizes for the inputs among `sources`, which `sides` read; none if they need the real
 * ones. Sizes that were equal stay equal, others stay apart, and each keeps its remainder by the
 * strides. */
tn_downscaling tn_choose_downscaling(tn_arena *arena, const tn_nodes sides[2],
                                     const tn_values *sources);
tn_shape tn_downscale_shape(tn_arena *arena, const tn_downscaling *downscaling, tn_shape shape);

#endif
