/* As in checking circuits for equivalence: once two tensors are matched they count as one, so what
 * follows them is the same in structure again, and each site stays small. */
#include <math.h>

#include "verify/aligner.h"
#include "verify/runner.h"

enum { MOST_TRIED = 16 };

typedef struct back_edge {
    const tn_value *values[TN_SIDES];
} back_edge;

/* The first graph's nodes of one outline. */
typedef struct bucket {
    uint64_t outline;
    tn_nodes nodes;
    int first_free;
} bucket;

typedef struct aligner {
    tn_arena *arena;
    tn_alignment *result;
    tn_level level;
    tn_map buckets;
    bool *is_claimed; /* By the first graph's node id. */
    TN_VEC(back_edge) back_edges;
} aligner;

static tn_nodes in_order(tn_arena *arena, const tn_graph *graph)
{
    tn_nodes sorted;
    return tn_sort_nodes(arena, graph, &sorted) == TN_OK ? sorted : (tn_nodes){0};
}

static void number_in_graph(tn_congruence *c, tn_node *node)
{
    tn_number_node(c, node);
    if (node->kind == TN_CAPTURE)
        tn_merge(c, tn_output(node, 0),
                 node->graph->owner->captures.at[tn_int(node, "index")]->value);
}

static void number_all(tn_congruence *c, const tn_graph *graph)
{
    tn_nodes nodes = in_order(c->arena, graph);
    for (int n = 0; n < nodes.count; n++) {
        for (int i = 0; i < tn_node_body_count(nodes.at[n]); i++)
            number_all(c, tn_node_body(nodes.at[n], i));
        number_in_graph(c, nodes.at[n]);
    }
}

static bool is_matched(const aligner *a, const tn_value *value)
{
    tn_congruence *c = a->level.congruence;
    return tn_leader(c, value)->node->graph->model != c->second;
}

static bool is_back_edge(const tn_value *value)
{
    return value && value->node->kind == TN_NEXT_ITERATION;
}

/* The op and its operands, but for weights, which may have been folded, and back edges. */
static uint64_t outline_of(const aligner *a, const tn_node *node)
{
    uint64_t hash = tn_operation_hash(node);
    for (int i = 0; i < node->inputs.count; i++) {
        const tn_value *operand = tn_input(node, i);
        const tn_numbered *n =
            operand && !is_back_edge(operand) ? tn_numbered_of(a->level.congruence, operand) : NULL;
        hash += n && !n->is_fixed ? tn_mix((uintptr_t)n->leader) : 0;
    }
    return hash;
}

static bucket *bucket_of(aligner *a, const tn_node *node)
{
    uint64_t outline = outline_of(a, node);
    bucket *b = tn_map_get_bytes(&a->buckets, &outline, sizeof outline);
    if (b)
        return b;
    b = TN_DUP(a->arena, bucket, &(bucket){outline}, 1);
    return *tn_map_slot_bytes(a->arena, &a->buckets, &b->outline, sizeof outline) = b;
}

/* Inference does not read a sparse constant, so it is paired like an op. */
static bool is_source(const tn_node *node)
{
    return node->kind == TN_INPUT || node->kind == TN_CAPTURE ||
           (node->kind == TN_CONST && tn_output(node, 0)->desc.constant);
}

static void fill_buckets(aligner *a)
{
    TN_EACH_NODE (node, a->level.graphs[TN_FIRST]) {
        bucket *b = is_source(node) ? NULL : bucket_of(a, node);
        if (b)
            TN_PUSH(a->arena, b->nodes, node);
    }
}

static bool are_equal(const aligner *a, const tn_value *first, const tn_value *second)
{
    tn_congruence *c = a->level.congruence;
    if (tn_leader(c, first) == tn_leader(c, second))
        return true;
    return first && second && tn_numbered_of(c, first)->is_fixed &&
           tn_numbered_of(c, second)->is_fixed && tn_fold_alike(c, first, second);
}

/* The second node's body in the place that the first one's of that index has; or NULL. */
static tn_graph *body_like(const tn_node *first, const tn_node *second, int index)
{
    const tn_attr *attr = first->attrs.at;
    for (; attr->kind != TN_ATTR_GRAPH || index >= attr->count; attr++)
        index -= attr->kind == TN_ATTR_GRAPH ? attr->count : 0;
    const tn_attr *other = tn_own_attr(second, attr->name);
    return other && other->kind == TN_ATTR_GRAPH && index < other->count ? other->graphs[index] : 0;
}

static bool have_like_bodies(const tn_node *first, const tn_node *second)
{
    for (int i = 0; i < tn_node_body_count(first); i++) {
        const tn_graph *x = tn_node_body(first, i), *y = body_like(first, second, i);
        if (!y || x->is_deferred || y->is_deferred || x->inputs.count != y->inputs.count ||
            tn_graph_output_count(x) != tn_graph_output_count(y))
            return false;
    }
    return true;
}

static bool have_equal_operands(const aligner *a, const tn_node *first, const tn_node *second,
                                int swap)
{
    for (int i = 0; i < first->inputs.count; i++) {
        const tn_value *x = tn_input(first, i), *y = tn_input(second, i ^ swap);
        if (!(is_back_edge(x) && is_back_edge(y) && !swap) && !are_equal(a, x, y))
            return false;
    }
    return true;
}

static bool can_pair(const aligner *a, const tn_node *first, const tn_node *second)
{
    return !a->is_claimed[first->id] && tn_same_operation(first, second) &&
           have_like_bodies(first, second) &&
           (have_equal_operands(a, first, second, 0) ||
            (tn_commutes(first) && have_equal_operands(a, first, second, 1)));
}

/* For a node that is congruent to none: one with effects, bodies, a back edge or folded weights. */
static tn_node *partner_of(aligner *a, const tn_node *node)
{
    const tn_graph *graph = a->level.graphs[TN_FIRST];
    const tn_value *result = tn_output(node, 0),
                   *namesake =
                       result && *result->name ? tn_lookup_value(graph, result->name) : NULL;
    if (namesake && can_pair(a, namesake->node, node))
        return namesake->node;
    if (a->buckets.count == 0)
        fill_buckets(a);
    bucket *b = bucket_of(a, node);
    while (b->first_free < b->nodes.count && a->is_claimed[b->nodes.at[b->first_free]->id])
        b->first_free++;
    for (int i = b->first_free; i < tn_min(b->nodes.count, b->first_free + MOST_TRIED); i++)
        if (can_pair(a, b->nodes.at[i], node))
            return b->nodes.at[i];
    return NULL;
}

static const tn_value **align_graphs(const aligner *outer, tn_graph *const *graphs,
                                     const tn_values *outputs);

static void align_bodies(const aligner *a, const tn_node *first, const tn_node *second, int index)
{
    tn_graph *bodies[] = {tn_node_body(first, index), body_like(first, second, index)};
    tn_values outputs[TN_SIDES] = {0};
    for (int side = 0; side < TN_SIDES; side++)
        for (int i = 0; i < tn_graph_output_count(bodies[side]); i++)
            TN_PUSH(a->arena, outputs[side], tn_graph_output(bodies[side], i));
    for (int i = 0; i < bodies[TN_FIRST]->inputs.count; i++)
        tn_merge(a->level.congruence, tn_graph_input(bodies[TN_SECOND], i),
                 tn_graph_input(bodies[TN_FIRST], i));
    align_graphs(a, bodies, outputs);
}

static void pair_nodes(aligner *a, tn_node *first, tn_node *second)
{
    tn_congruence *c = a->level.congruence;
    a->is_claimed[first->id] = true;
    a->result->gaps += !tn_same_order(c, first, second);
    for (int i = 0; i < first->inputs.count; i++)
        if (is_back_edge(tn_input(first, i)))
            TN_PUSH(a->arena, a->back_edges,
                    (back_edge){{tn_input(first, i), tn_input(second, i)}});
    for (int i = 0; i < tn_node_body_count(first); i++)
        align_bodies(a, first, second, i);
    for (int i = 0; i < first->outputs.count; i++)
        tn_merge(c, second->outputs.at[i], first->outputs.at[i]);
    if (first->done && second->done)
        tn_merge(c, second->done, first->done);
}

static bool accepts_as_much(const aligner *a, const tn_value *first, const tn_value *second)
{
    tn_shape wide = first->desc.shape, shape = second->desc.shape;
    bool accepts = shape.rank < 0 || shape.rank == wide.rank;
    for (int i = 0; accepts && i < shape.rank; i++)
        accepts = !tn_dim_is_number(shape.dims[i]) || shape.dims[i] == wide.dims[i];
    return accepts && first->desc.dtype == second->desc.dtype &&
           first->is_optional == second->is_optional &&
           (!tn_input(first->node, 0) ||
            are_equal(a, tn_input(first->node, 0), tn_input(second->node, 0)));
}

static void match_input(aligner *a, const tn_value *input)
{
    const tn_value *first = tn_lookup_value(a->level.graphs[TN_FIRST], input->name);
    bool is_shared = first && first->node->kind == TN_INPUT;
    a->result->gaps += !is_shared || !accepts_as_much(a, first, input);
    if (is_shared)
        tn_merge(a->level.congruence, input, first);
}

/* A window has no control edges, and runs its nodes once. */
static bool is_self_contained(const aligner *a, const tn_nodes *nodes)
{
    for (int i = 0; i < nodes->count; i++)
        if (tn_is_ordered(a->level.congruence, nodes->at[i]))
            return false;
    return true;
}

static bool add_site(aligner *a, tn_value *first, tn_value *second)
{
    tn_site site;
    if (!tn_find_site(a->level.congruence, first, second, &site))
        return false;
    a->result->gaps += site.reads_state || !is_self_contained(a, &site.nodes[TN_FIRST]) ||
                       !is_self_contained(a, &site.nodes[TN_SECOND]);
    if (!site.reads_state)
        TN_PUSH(a->arena, a->result->sites, site);
    return true;
}

static tn_lineage lineage_from(const aligner *a, const tn_node *node)
{
    tn_congruence *c = a->level.congruence;
    tn_lineage merged = {0};
    for (int i = 0; i < node->inputs.count + node->captures.count; i++) {
        const tn_value *operand = tn_edge(node, i)->value;
        tn_lineage its = operand ? a->level.lineages[operand->id] : (tn_lineage){0};
        if (its.anchor && (!merged.anchor || tn_numbered_of(c, its.anchor)->order >
                                                 tn_numbered_of(c, merged.anchor)->order))
            merged.anchor = its.anchor;
        merged.drift = fmax(merged.drift, its.drift);
    }
    return merged;
}

static bool is_activation(const aligner *a, const tn_value *value)
{
    return !value->desc.elements && !tn_numbered_of(a->level.congruence, value)->is_fixed;
}

static void note_match(aligner *a, const tn_value *value)
{
    const tn_level *l = &a->level;
    const tn_value *leader = tn_leader(l->congruence, value);
    double distance = tn_distance_in(l, leader, value);
    l->lineages[value->id] =
        is_activation(a, value) ? (tn_lineage){leader, distance} : (tn_lineage){0};
    if (leader->node->graph != l->graphs[TN_FIRST])
        return;
    const tn_value **twin = &l->twins[leader->id];
    if (!*twin || distance < tn_distance_in(l, leader, *twin))
        *twin = value;
}

static void match_value(aligner *a, tn_value *value, tn_lineage lineage)
{
    tn_congruence *c = a->level.congruence;
    a->level.lineages[value->id] = is_activation(a, value) ? lineage : (tn_lineage){0};
    bool is_open = tn_leader(c, value) == value && value->use_count > 0 && is_activation(a, value);
    tn_value *candidate = is_open ? tn_candidate_for(&a->level, value) : NULL;
    if (candidate && add_site(a, candidate, value))
        tn_merge(c, value, candidate);
    if (is_matched(a, value))
        note_match(a, value);
}

static void match_node(aligner *a, tn_node *node)
{
    const tn_value *result = node->outputs.count > 0 ? tn_output(node, 0) : node->done;
    number_in_graph(a->level.congruence, node);
    if (node->kind == TN_INPUT && !node->graph->owner)
        match_input(a, result);
    bool is_same = !is_source(node) && result && is_matched(a, result);
    for (int i = 1; i < node->outputs.count; i++)
        is_same &= is_matched(a, node->outputs.at[i]);
    tn_node *partner = is_source(node) || is_same ? NULL : partner_of(a, node);
    if (partner)
        pair_nodes(a, partner, node);
    a->result->same_nodes += is_same || partner;
    tn_lineage lineage = lineage_from(a, node);
    for (int i = 0; i < node->outputs.count; i++)
        match_value(a, node->outputs.at[i], lineage);
}

static void demand_equal(aligner *a, const tn_value *first, const tn_value *second)
{
    if (!are_equal(a, first, second))
        a->result->gaps += !add_site(a, (tn_value *)first, (tn_value *)second);
}

/* A table or a variable may be filled by a node that no output needs. */
static bool shares_unmatched_state(const aligner *a, const tn_node *node)
{
    const tn_value *handle = a->is_claimed[node->id] ? tn_output(node, 0) : NULL;
    if (handle && (handle->desc.dtype == TN_RESOURCE || handle->desc.dtype & TN_REF))
        TN_EACH_USE (use, handle)
            if (tn_node_has_effects(use->user) && !a->is_claimed[use->user->id])
                return true;
    return false;
}

/* Returns the twins. */
static const tn_value **align_graphs(const aligner *outer, tn_graph *const *graphs,
                                     const tn_values *outputs)
{
    tn_arena *arena = outer->arena;
    tn_graph *first = graphs[TN_FIRST], *second = graphs[TN_SECOND];
    aligner a = {arena,
                 outer->result,
                 {outer->level.congruence,
                  outer->level.pair,
                  {first, second},
                  .lineages = TN_ARRAY(arena, tn_lineage, second->value_ids),
                  .twins = TN_ARRAY(arena, const tn_value *, first->value_ids),
                  .visits = {TN_ARRAY(arena, int, first->value_ids),
                             TN_ARRAY(arena, int, second->value_ids)}},
                 .is_claimed = TN_ARRAY(arena, bool, first->node_ids)};
    for (int side = 0; side < TN_SIDES && !first->owner; side++)
        a.level.sketches[side] = a.level.pair->sketches[side];

    const bool *is_needed = tn_mark_fetched(arena, second, outputs[TN_SECOND]);
    tn_nodes nodes = in_order(arena, second);
    for (int i = 0; i < nodes.count; i++)
        if (is_needed[nodes.at[i]->id])
            match_node(&a, nodes.at[i]);
    for (int i = 0; i < outputs[TN_FIRST].count; i++)
        demand_equal(&a, outputs[TN_FIRST].at[i], outputs[TN_SECOND].at[i]);
    for (int i = 0; i < a.back_edges.count; i++)
        demand_equal(&a, a.back_edges.at[i].values[TN_FIRST], a.back_edges.at[i].values[TN_SECOND]);
    a.result->gaps += !tn_same_order(a.level.congruence, first->result, second->result);
    TN_EACH_NODE (node, first)
        a.result->gaps += shares_unmatched_state(&a, node);
    return a.level.twins;
}

tn_alignment tn_align(tn_arena *arena, const tn_graph_pair *pair)
{
    tn_congruence *c = TN_NEW(arena, tn_congruence);
    *c = (tn_congruence){arena, pair->evaluator, pair->graphs[TN_SECOND]->model,
                         .equalities = pair->equalities};
    number_all(c, pair->graphs[TN_FIRST]);
    tn_alignment result = {0};
    result.twins = align_graphs(&(aligner){arena, &result, {c, pair}}, pair->graphs, pair->outputs);
    return result;
}
