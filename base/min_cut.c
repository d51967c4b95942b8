#include "base/min_cut.h"

enum { NONE = -1 };

/* Edge e runs against edge e ^ 1. */
typedef struct edge {
    int to, next;
    int64_t room;
} edge;

typedef struct network {
    int vertices;
    edge *edges;
    int *first, *current; /* By vertex: its edges, and those that may still lead to the sink. */
    int *distance;        /* To the sink, over edges with room; or NONE. */
    int *list;            /* A queue of vertices, or a path of edges. */
} network;

/* Returns whether the source reaches the sink. */
static bool measure_distances(const network *n)
{
    for (int v = 0; v < n->vertices; v++) {
        n->distance[v] = NONE;
        n->current[v] = n->first[v];
    }
    n->distance[n->list[0] = TN_SINK] = 0;
    for (int head = 0, tail = 1; head < tail; head++) {
        for (int v = n->list[head], e = n->first[v]; e != NONE; e = n->edges[e].next) {
            int before = n->edges[e].to;
            if (n->edges[e ^ 1].room > 0 && n->distance[before] == NONE)
                n->distance[n->list[tail++] = before] = n->distance[v] + 1;
        }
    }
    return n->distance[TN_SOURCE] != NONE;
}

static void augment(const network *n, int length)
{
    int64_t flow = TN_UNCUTTABLE;
    for (int i = 0; i < length; i++)
        flow = tn_min(flow, n->edges[n->list[i]].room);
    for (int i = 0; i < length; i++) {
        n->edges[n->list[i]].room -= flow;
        n->edges[n->list[i] ^ 1].room += flow;
    }
}

static void saturate_shortest_paths(const network *n)
{
    for (int length = 0;;) {
        int v = length ? n->edges[n->list[length - 1]].to : TN_SOURCE, e = n->current[v];
        if (v == TN_SINK) {
            augment(n, length);
            length = 0;
        } else if (e == NONE && length == 0) {
            return;
        } else if (e == NONE) {
            n->distance[v] = NONE;
            length--;
        } else if (n->edges[e].room > 0 && n->distance[n->edges[e].to] == n->distance[v] - 1) {
            n->list[length++] = e;
        } else {
            n->current[v] = n->edges[e].next;
        }
    }
}

bool *tn_min_cut(tn_arena *arena, int vertices, tn_arcs arcs)
{
    network n = {vertices,
                 TN_ARRAY(arena, edge, 2 * arcs.count),
                 TN_ARRAY(arena, int, vertices),
                 TN_ARRAY(arena, int, vertices),
                 TN_ARRAY(arena, int, vertices),
                 TN_ARRAY(arena, int, vertices)};
    for (int v = 0; v < vertices; v++)
        n.first[v] = NONE;
    for (int i = 0, e = 0; i < arcs.count; i++) {
        tn_arc arc = arcs.at[i];
        n.edges[e] = (edge){arc.to, n.first[arc.from], arc.capacity};
        n.first[arc.from] = e++;
        n.edges[e] = (edge){arc.from, n.first[arc.to]};
        n.first[arc.to] = e++;
    }
    while (measure_distances(&n))
        saturate_shortest_paths(&n);
    bool *with_source = TN_ARRAY(arena, bool, vertices);
    for (int v = 0; v < vertices; v++)
        with_source[v] = n.distance[v] == NONE;
    return with_source;
}
