/* The minimum cut of a directed graph, by Dinic's algorithm. */
#ifndef TN_BASE_MIN_CUT_H
#define TN_BASE_MIN_CUT_H

#include "base/base.h"

enum { TN_SOURCE, TN_SINK };
#define TN_UNCUTTABLE (INT64_MAX / 2)

typedef struct tn_arc {
    int from, to;
    int64_t capacity;
} tn_arc;

typedef TN_VEC(tn_arc) tn_arcs;

/* By vertex: whether it lies on the source's side, which is as large as a minimum cut allows. Some
 * cut must be finite. */
bool *tn_min_cut(tn_arena *arena, int vertices, tn_arcs arcs);

#endif
