/* The loops of TensorFlow 1. An Enter takes a tensor into a frame and an Exit takes one out; the
 * nodes between them run once in each iteration. */
#ifndef TN_GRAPH_FRAMES_H
#define TN_GRAPH_FRAMES_H

#include "graph/graph.h"

enum { TN_DEEPEST_FRAME = 100 };

typedef struct tn_frame tn_frame;

/* A node or, if `loop` is set, that whole loop, for which one of its Enters stands. */
typedef struct tn_turn {
    tn_node *node;
    tn_frame *loop;
} tn_turn;

struct tn_frame {
    const char *name;
    tn_frame *outer; /* NULL for the graph itself. */
    int depth;
    tn_nodes enters;       /* They take their turns in the outer frame; Exits do in this one. */
    TN_VEC(tn_turn) turns; /* Producers first. */
    tn_map inner;          /* By name. */
    char progress;         /* While it is scheduled. */
    bool is_visited;       /* By inference. */
};

typedef struct tn_schedule {
    tn_frame *root;
    tn_frame **frame_of; /* By node id: where its results are. NULL if the graph has no loops. */
} tn_schedule;

bool tn_has_frames(const tn_graph *graph);
/* Fails if one of the `needed` nodes, by id, mixes frames. NULL stands for all. */
tn_status tn_schedule_graph(tn_arena *arena, const tn_graph *graph, const bool *needed,
                            tn_schedule *schedule);

/* Whether it is a Merge with an input from the iteration before. */
bool tn_is_loop_merge(const tn_node *node);

#endif
