#include "graph/frames.h"

#include "graph/call.h"

typedef enum progress { UNSEEN, OPEN, PLACED } progress;

typedef struct visit {
    tn_turn turn;
    int next;
} visit;

typedef struct scheduler {
    tn_arena *arena;
    const bool *needed;
    tn_frame *root;
    tn_frame **home, **frame_of; /* By node id: where it runs, and where its results are. */
    char *progress;
    TN_VEC(visit) stack;
} scheduler;

bool tn_has_frames(const tn_graph *graph)
{
    bool may = tn_may_have(graph, TN_ENTER) || tn_may_have(graph, TN_EXIT) ||
               tn_may_have(graph, TN_NEXT_ITERATION);
    for (const tn_node *node = graph->first; node && may; node = node->next)
        if (node->kind == TN_ENTER || node->kind == TN_EXIT || node->kind == TN_NEXT_ITERATION)
            return true;
    return false;
}

bool tn_is_loop_merge(const tn_node *node)
{
    for (int i = 0; node->kind == TN_MERGE && i < node->inputs.count; i++)
        if (tn_producer(node, i, TN_NEXT_ITERATION))
            return true;
    return false;
}

static tn_status enter_frame(scheduler *s, tn_node *enter)
{
    tn_frame *outer = s->home[enter->id];
    if (outer->depth == TN_DEEPEST_FRAME)
        return tn_fail(TN_INVALID, "loops nest deeper than the limit of %d", TN_DEEPEST_FRAME);
    const char *name = tn_word(enter, "frame_name");
    tn_frame **inner = (tn_frame **)tn_map_slot(s->arena, &outer->inner, name);
    if (!*inner)
        *inner = TN_DUP(s->arena, tn_frame, (&(tn_frame){name, outer, outer->depth + 1}), 1);
    TN_PUSH(s->arena, (*inner)->enters, enter);
    s->frame_of[enter->id] = *inner;
    return TN_OK;
}

/* A node runs in the frame of its first input; check_frame looks at the others. */
static tn_status find_frame(scheduler *s, tn_node *node)
{
    tn_frame *home = NULL;
    for (int i = 0; i < tn_edge_count(node) && !home; i++) {
        const tn_node *source = tn_edge_source(node, i);
        home = source && source->kind != TN_NEXT_ITERATION ? s->frame_of[source->id] : NULL;
    }
    home = s->home[node->id] = s->frame_of[node->id] = home ? home : s->root;
    if (node->kind == TN_EXIT && home->outer)
        s->frame_of[node->id] = home->outer;
    return node->kind == TN_ENTER ? enter_frame(s, node) : TN_OK;
}

static const char *frame_text(tn_arena *arena, const tn_frame *frame)
{
    return frame->outer ? tn_format(arena, "the frame '%s'", frame->name) : "outside all frames";
}

static tn_status check_frame(const scheduler *s, const tn_node *node)
{
    const tn_frame *home = s->home[node->id];
    if ((node->kind == TN_EXIT || node->kind == TN_NEXT_ITERATION) && !home->outer)
        return tn_fail(TN_INVALID, "it is outside all frames");
    for (int i = 0; i < tn_edge_count(node); i++) {
        const tn_node *source = tn_edge_source(node, i);
        if (source && s->frame_of[source->id] != home)
            return tn_fail(TN_INVALID, "it mixes frames: one input comes from %s, and '%s' from %s",
                           frame_text(s->arena, home), tn_node_label(source),
                           frame_text(s->arena, s->frame_of[source->id]));
        if (source && source->kind == TN_NEXT_ITERATION && node->kind != TN_MERGE)
            return tn_fail(TN_INVALID, "only a Merge may follow the NextIteration '%s'",
                           tn_node_label(source));
    }
    return TN_OK;
}

static tn_turn turn_of_loop(tn_frame *frame)
{
    return (tn_turn){frame->enters.at[0], frame};
}

static tn_status open_turn(scheduler *s, tn_turn turn)
{
    char *state = turn.loop ? &turn.loop->progress : &s->progress[turn.node->id];
    if (*state == OPEN)
        return tn_fail(TN_INVALID, "the loop through node '%s' needs its own result to start",
                       tn_node_label(turn.node));
    if (*state == UNSEEN) {
        *state = OPEN;
        TN_PUSH(s->arena, s->stack, (visit){turn});
    }
    return TN_OK;
}

/* A loop needs its Enters, and what reads an Exit needs the whole loop. */
static tn_status open_prerequisite(scheduler *s, tn_turn turn, int index)
{
    if (turn.loop)
        return open_turn(s, (tn_turn){turn.loop->enters.at[index]});
    tn_node *source = tn_edge_source(turn.node, index);
    if (!source || source->kind == TN_NEXT_ITERATION || source->kind == TN_ENTER)
        return TN_OK;
    bool leaves_loop = s->frame_of[source->id] != s->home[source->id];
    return open_turn(s, leaves_loop ? turn_of_loop(s->home[source->id]) : (tn_turn){source});
}

static tn_status place(scheduler *s, tn_turn first)
{
    TN_TRY(open_turn(s, first));
    while (s->stack.count > 0) {
        visit *top = &TN_LAST(s->stack);
        tn_turn turn = top->turn;
        if (top->next < (turn.loop ? turn.loop->enters.count : tn_edge_count(turn.node))) {
            TN_TRY(open_prerequisite(s, turn, top->next++));
            continue;
        }
        s->stack.count--;
        *(turn.loop ? &turn.loop->progress : &s->progress[turn.node->id]) = PLACED;
        TN_PUSH(s->arena, s->home[turn.node->id]->turns, turn);
    }
    return TN_OK;
}

static tn_status schedule_frames(scheduler *s, const tn_nodes *sorted)
{
    for (int i = 0; i < sorted->count; i++)
        TN_TRY_NODE(find_frame(s, sorted->at[i]), sorted->at[i]);
    for (int i = 0; i < sorted->count; i++)
        if (!s->needed || s->needed[sorted->at[i]->id])
            TN_TRY_NODE(check_frame(s, sorted->at[i]), sorted->at[i]);
    for (int i = 0; i < sorted->count; i++) {
        tn_node *node = sorted->at[i];
        if (s->home[node->id]->outer)
            TN_TRY(place(s, turn_of_loop(s->home[node->id])));
        TN_TRY(place(s, (tn_turn){node}));
    }
    return TN_OK;
}

tn_status tn_schedule_graph(tn_arena *arena, const tn_graph *graph, const bool *needed,
                            tn_schedule *schedule)
{
    tn_nodes sorted;
    TN_TRY(tn_sort_nodes(arena, graph, &sorted));
    tn_frame *root = TN_NEW(arena, tn_frame);
    *schedule = (tn_schedule){root};
    if (tn_has_frames(graph)) {
        schedule->frame_of = TN_ARRAY(arena, tn_frame *, graph->node_ids);
        return schedule_frames(
            &(scheduler){arena, needed, root, TN_ARRAY(arena, tn_frame *, graph->node_ids),
                         schedule->frame_of, TN_ARRAY(arena, char, graph->node_ids)},
            &sorted);
    }
    root->turns.at = TN_ARRAY(arena, tn_turn, sorted.count);
    for (; root->turns.count < sorted.count; root->turns.count++)
        root->turns.at[root->turns.count].node = sorted.at[root->turns.count];
    return TN_OK;
}
