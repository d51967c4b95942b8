/* Finds the nodes that a failure needs, in about k log n tests for k of n nodes.
 *
 * The nodes stand in a row, of which some prefix is the shortest that fails. Its last node is
 * needed, and the nodes beyond it are not. The needed one moves to the front, its neighbours follow
 * it, and the search starts again. This is Kalhauge and Palsberg's binary reduction. */
#include "api/reduce/shrink.h"
#include "graph/dialect.h"

/* Nodes in the largest piece that is tried around a suspect before the search begins. */
enum { MOST_AROUND_SUSPECT = 16 };
/* Nodes for each op, from which it pays to try one of each. */
enum { LEAST_REPETITION = 4 };

typedef struct search {
    tn_shrinker *shrinker;
    tn_arena *arena;
    tn_candidate base; /* What all the pieces are cut from. */
    const tn_graph *graph;
    tn_nodes row;
    const tn_tensor **tensors; /* By value id, as far as they have been asked for. */
    const bool *best;          /* The nodes of the shrinker's best, */
    tn_map passed;             /* and those of pieces that did not fail. */
} search;

static search start_search(tn_shrinker *shrinker, const tn_graph *graph)
{
    tn_arena *arena = tn_arena_new(shrinker->arena);
    search s = {shrinker, arena, shrinker->best, graph,
                .tensors = TN_ARRAY(arena, const tn_tensor *, graph->value_ids)};
    graph->model->references++;
    for (int i = 0; i < s.base.feed_count && !graph->owner; i++)
        s.tensors[tn_lookup_value(graph, s.base.feeds[i].name)->id] = s.base.feeds[i].tensor;
    if (tn_sort_nodes(arena, graph, &s.row) != TN_OK)
        s.row.count = 0;
    int count = 0;
    for (int i = 0; i < s.row.count; i++)
        if (!tn_is_leaf(s.row.at[i]))
            s.row.at[count++] = s.row.at[i];
    s.row.count = count;
    return s;
}

static void end_search(search *s)
{
    tn_arena_free(s->arena);
    tn_model_release(s->graph->model);
}

/* The operand that a body's argument or capture first stands for, or NULL. */
static tn_value *outer_value(const tn_value *value)
{
    const tn_graph *body = value->node->graph;
    const tn_node *owner = body->owner;
    int64_t index;
    if (value->node->kind == TN_CAPTURE && tn_get_int64(value->node, "index", &index) == TN_OK)
        return owner->captures.at[index]->value;
    for (int i = owner->kind == TN_LOOP; i < body->inputs.count && owner->kind != TN_SCAN_LOOP; i++)
        if (body->inputs.at[i] == value->node && owner->inputs.count >= body->inputs.count)
            return tn_input(owner, owner->inputs.count - body->inputs.count + i);
    return NULL;
}

/* Where tenon cannot run that far, they are drawn in the end. */
static void compute_inputs(search *s, tn_values inputs)
{
    tn_values wanted = {0}, fetches = {0};
    for (int i = 0; i < inputs.count; i++) {
        tn_value *value = inputs.at[i], *fetch = s->graph->owner ? outer_value(value) : value;
        if (s->tensors[value->id] || !fetch || (fetch == value && value->node->kind == TN_INPUT))
            continue;
        TN_PUSH(s->arena, wanted, value);
        TN_PUSH(s->arena, fetches, fetch);
    }
    const tn_tensor **tensors = TN_ARRAY(s->arena, const tn_tensor *, fetches.count);
    if (fetches.count > 0 &&
        tn_compute_values(s->shrinker->run, s->base, fetches, tensors) == TN_OK)
        for (int i = 0; i < wanted.count; i++)
            s->tensors[wanted.at[i]->id] = tensors[i];
}

static tn_piece_spec spec_for(const search *s, const bool *is_kept)
{
    const tn_shrinker *shrinker = s->shrinker;
    bool is_for_file = shrinker->run, is_graphdef = s->graph->model->dialect->names_nodes;
    return (tn_piece_spec){s->graph,
                           is_kept,
                           s->tensors,
                           shrinker->is_pinned,
                           shrinker->needs_defaults,
                           .has_only_sinks = is_for_file && is_graphdef,
                           .guesses_types = is_for_file && !is_graphdef};
}

static bool try_piece(const search *s, tn_piece_spec spec)
{
    tn_candidate piece;
    if (tn_extract_piece(&spec, &piece) == TN_OK)
        return tn_try_candidate(s->shrinker, piece);
    tn_model_release(piece.model);
    return false;
}

/* The first cut that keeps the failure shows whether the test needs defaults. They cost a second
 * test, and so are tried on the least piece and on the largest. */
static bool try_with_real_values(search *s, const bool *is_kept, int count)
{
    tn_shrinker *shrinker = s->shrinker;
    tn_values inputs = tn_piece_inputs(s->arena, s->graph, is_kept);
    compute_inputs(s, inputs);
    bool cuts = false;
    for (int i = 0; i < inputs.count; i++)
        cuts |= s->tensors[inputs.at[i]->id] &&
                (inputs.at[i]->node->kind != TN_INPUT || s->graph->owner);
    tn_piece_spec spec = spec_for(s, is_kept);
    bool fails = try_piece(s, spec);
    if (!fails && cuts && shrinker->may_ignore_feeds && (count == 1 || count == s->row.count - 1)) {
        spec.has_defaults = true;
        fails = shrinker->needs_defaults = try_piece(s, spec);
        s->passed = fails ? (tn_map){0} : s->passed;
    }
    shrinker->may_ignore_feeds &= !(fails && cuts);
    return fails;
}

static bool prefix_fails(search *s, int count)
{
    size_t size = (size_t)s->graph->node_ids;
    const bool *is_kept = tn_close_piece(s->arena, s->graph, (tn_nodes){s->row.at, count});
    if (s->best && memcmp(s->best, is_kept, size) == 0)
        return true;
    if (s->shrinker->status != TN_OK || tn_map_get_bytes(&s->passed, is_kept, size))
        return false;
    bool fails = s->shrinker->run ? try_with_real_values(s, is_kept, count)
                                  : try_piece(s, spec_for(s, is_kept));
    if (fails)
        s->best = is_kept;
    else
        *tn_map_slot_bytes(s->arena, &s->passed, is_kept, size) = s;
    return fails;
}

/* A Switch or a list may bring a whole loop along, so it is the last resort. Returns where those
 * start. */
static int put_dependent_nodes_last(search *s, int first)
{
    tn_nodes last = {0};
    for (int i = first; i < s->row.count; i++)
        if (tn_stands_alone(s->row.at[i]))
            s->row.at[first++] = s->row.at[i];
        else
            TN_PUSH(s->arena, last, s->row.at[i]);
    tn_copy((void *)(s->row.at + first), (void *)last.at, (size_t)last.count * sizeof(tn_node *));
    return first;
}

static void reach(tn_nodes *queue, bool *is_waiting, tn_node *node)
{
    if (node && is_waiting[node->id]) {
        is_waiting[node->id] = false;
        queue->at[queue->count++] = node;
    }
}

/* Sorts the row by the distance from its first `count` nodes. */
static void sort_by_distance(search *s, int count)
{
    bool *is_waiting = TN_ARRAY(s->arena, bool, s->graph->node_ids);
    for (int i = count; i < s->row.count; i++)
        is_waiting[s->row.at[i]->id] = true;
    tn_nodes queue = {TN_DUP(s->arena, tn_node *, s->row.at, s->row.count), count};
    for (int n = 0; n < queue.count; n++) {
        const tn_node *node = queue.at[n];
        for (int i = 0; i < tn_edge_count(node); i++)
            reach(&queue, is_waiting, tn_edge_source(node, i));
        for (int i = 0; i < node->outputs.count; i++)
            TN_EACH_USE (use, node->outputs.at[i])
                reach(&queue, is_waiting, use->user);
    }
    for (int i = count; i < s->row.count; i++)
        reach(&queue, is_waiting, s->row.at[i]);
    s->row = queue;
    put_dependent_nodes_last(s, count);
}

static void move_forward(search *s, int from, int to)
{
    tn_node *node = s->row.at[from];
    memmove((void *)(s->row.at + to + 1), (void *)(s->row.at + to),
            (size_t)(from - to) * sizeof(tn_node *));
    s->row.at[to] = node;
}

/* Shortens the row, if some piece around the site fails. The pieces grow by `factor`. */
static bool try_around(search *s, tn_nodes site, int most, int factor)
{
    int count = 0;
    for (int n = 0; n < site.count; n++)
        for (int i = count; i < s->row.count; i++)
            if (s->row.at[i] == site.at[n])
                move_forward(s, i, count++);
    sort_by_distance(s, count);
    for (int more = 1; count > 0 && more <= most; more *= factor) {
        int size = (int)tn_min(count + more - 1, s->row.count);
        if (prefix_fails(s, size)) {
            s->row.count = size;
            return true;
        }
    }
    return false;
}

static const char *signature_of(tn_arena *arena, const tn_node *node)
{
    tn_text text = {arena};
    tn_text_add(&text, node->op_name);
    for (int i = 0; i < node->inputs.count; i++)
        tn_text_printf(&text, " %d", tn_input(node, i) ? (int)tn_input(node, i)->desc.dtype : 0);
    return tn_text_string(&text);
}

/* Most failures are an op's, wherever it stands, and a model has far fewer ops than nodes. So this
 * tries the first node of each op and dtypes, and shortens the row to those if they fail. */
static void try_one_of_each(search *s)
{
    tn_map seen = {0};
    tn_nodes firsts = {0}, all = s->row;
    for (int i = 0; i < all.count; i++) {
        void **slot = tn_map_slot(s->arena, &seen, signature_of(s->arena, all.at[i]));
        if (!*slot && tn_stands_alone(all.at[i]))
            TN_PUSH(s->arena, firsts, all.at[i]);
        *slot = s;
    }
    s->row = firsts;
    bool fails = firsts.count <= all.count / LEAST_REPETITION && prefix_fails(s, firsts.count);
    s->row = fails ? firsts : all;
}

typedef enum expectation { ANYWHERE, NEAR_FRONT, AT_END } expectation;

/* The whole row fails. The result is at least `least`. */
static int shortest_failing_prefix(search *s, int least, expectation expected)
{
    int low = least, high = s->row.count;
    for (int step = 1; low < high; step *= 2) {
        int middle = (low + high) / 2;
        if (expected == NEAR_FRONT && step < s->row.count)
            middle = (int)tn_min(least + step - 1, middle);
        else if (expected == AT_END && high == s->row.count)
            middle = high - 1;
        if (prefix_fails(s, middle))
            high = middle;
        else
            low = middle + 1;
        step = (int)tn_min(step, s->row.count);
    }
    return high;
}

static void keep_needed_nodes(search *s)
{
    expectation expected = ANYWHERE;
    for (int needed = 0; needed < s->row.count && s->shrinker->status == TN_OK;) {
        bool had_defaults = s->shrinker->needs_defaults;
        int count = shortest_failing_prefix(s, (int)tn_max(needed, 1), expected);
        if (s->shrinker->needs_defaults != had_defaults) { /* What passed without may now fail. */
            s->row.count = count;
            needed = 0;
            continue;
        }
        expected = needed == 0 || count < s->row.count ? NEAR_FRONT : AT_END;
        s->row.count = count;
        if (count > needed)
            move_forward(s, count - 1, needed++);
        sort_by_distance(s, needed);
    }
}

/* Outputs that the nodes also read, and inputs and constants that they do not. */
static void drop_leftovers(search *s)
{
    const tn_graph *best = s->shrinker->best.model->graph;
    bool has_leftovers = false;
    TN_EACH_NODE (node, best) {
        has_leftovers |= tn_is_leaf(node) && node->use_count == 0;
        for (int i = 0; i < node->outputs.count; i++)
            has_leftovers |= node->outputs.at[i]->output_count > 0 &&
                             node->outputs.at[i]->output_count < node->outputs.at[i]->use_count;
    }
    tn_piece_spec spec = spec_for(s, s->best);
    spec.has_only_sinks = true;
    if (has_leftovers)
        try_piece(s, spec);
}

void tn_drop_nodes(tn_shrinker *shrinker, const tn_node *suspect)
{
    search s = start_search(shrinker, shrinker->best.model->graph);
    s.best = tn_close_piece(s.arena, s.graph, s.row);
    tn_nodes sorted = {TN_DUP(s.arena, tn_node *, s.row.at, s.row.count), s.row.count};
    if (!suspect || !try_around(&s, (tn_nodes){(tn_node **)&suspect, 1}, MOST_AROUND_SUSPECT, 4)) {
        s.row = sorted;
        put_dependent_nodes_last(&s, 0);
        try_one_of_each(&s);
    }
    keep_needed_nodes(&s);
    drop_leftovers(&s);
    end_search(&s);
}

bool tn_hoist_a_body(tn_shrinker *shrinker)
{
    TN_EACH_NODE (node, shrinker->best.model->graph) {
        for (int i = 0; i < tn_node_body_count(node); i++) {
            search s = start_search(shrinker, tn_node_body(node, i));
            bool fails =
                prefix_fails(&s, put_dependent_nodes_last(&s, 0)) || prefix_fails(&s, s.row.count);
            end_search(&s);
            if (fails)
                return true;
        }
    }
    return false;
}

bool tn_try_around(tn_shrinker *shrinker, tn_nodes site, int most)
{
    search s = start_search(shrinker, site.at[0]->graph);
    bool fails = try_around(&s, site, most, 2);
    end_search(&s);
    return fails;
}
